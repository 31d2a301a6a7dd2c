"""PNG files as arrays. Pillow does the work; it has no mode for 16-bit colour, so those are moved a byte at a time."""

import io
import struct
import zlib
from collections.abc import Iterator

import numpy as np

from tfcompat.core.arrays import Array

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by number of channels
_PALETTE = 3


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    position = len(SIGNATURE)
    while position + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, position)
        yield kind, data[position + 8 : position + 8 + length]
        position += length + 12


def _wide_pixels(data: bytes, size: tuple[int, int], colour_type: int, interlaced: int) -> Array:
    from PIL import Image

    stream = b"".join(body for kind, body in _chunks(data) if kind == b"IDAT")

    def unpacked(mode: str, layout: str) -> Array:
        return np.asarray(Image.frombytes(mode, size, stream, "zip", layout, interlaced))

    if colour_type == _COLOUR_TYPES[1]:
        return unpacked("I;16", "I;16B")[..., None]
    if colour_type == _COLOUR_TYPES[2]:
        return unpacked("RGBA", "RGBA").view(">u2").astype(np.uint16)
    mode = "RGB" if colour_type == _COLOUR_TYPES[3] else "RGBA"
    return unpacked(mode, f"{mode};16B").astype(np.uint16) << 8 | unpacked(mode, f"{mode};16L")


def decode(data: bytes, with_alpha: bool) -> Array:
    """Height, width and the file's own channels, as uint8 or uint16. `with_alpha` also reads a transparent colour."""
    from PIL import Image

    with Image.open(io.BytesIO(data), formats=["PNG"]) as image:
        bits, colour_type, _, _, interlaced = data[24:29]
        if bits == 16:
            return _wide_pixels(data, image.size, colour_type, interlaced)
        keyed = "transparency" in image.info and (with_alpha or colour_type == _PALETTE)
        mode = {0: "L", 4: "LA", 6: "RGBA"}.get(colour_type, "RGB") + "A" * keyed
        return np.atleast_3d(np.asarray(image.convert(mode)))


def _chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def encode(pixels: Array, compression: int) -> bytes:
    from PIL import Image

    height, width, channels = pixels.shape
    if pixels.dtype == np.uint8:
        buffer = io.BytesIO()
        Image.fromarray(pixels[..., 0] if channels == 1 else pixels).save(buffer, "PNG", compress_level=compression)
        return buffer.getvalue()
    octets = np.ascontiguousarray(pixels, ">u2").view(np.uint8)
    # Row filters 1 and 2 subtract the pixel to the left and the one above; each row takes the one that leaves less.
    filtered = np.stack([np.diff(octets, axis=axis, prepend=np.uint8(0)).reshape(height, -1) for axis in (1, 0)])
    choice = np.abs(filtered.view(np.int8).astype(int)).sum(2).argmin(0)
    rows = np.column_stack([(choice + 1).astype(np.uint8), filtered[choice, np.arange(height)]])
    header = struct.pack(">IIBBBBB", width, height, 16, _COLOUR_TYPES[channels], 0, 0, 0)
    body = zlib.compress(rows.tobytes(), compression)
    return SIGNATURE + _chunk(b"IHDR", header) + _chunk(b"IDAT", body) + _chunk(b"IEND", b"")
