"""PNG files as arrays. Pillow does the work; it has no mode for 16-bit colour, so those are moved a byte at a time."""

import io
import struct
import zlib
from collections.abc import Iterator

import numpy as np

from tfcompat._src.process.library_logging import no_debug_lines
from tfcompat._src.types.arrays import Array

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by number of channels
_CHANNELS = {colour_type: channels for channels, colour_type in _COLOUR_TYPES.items()}
_PALETTE = 3
_LONGEST_SIDE = 1_000_000  # libpng's limit, and so TensorFlow's
_BEST_COMPRESSION = 1032  # that Deflate can reach
_INTERLACED_PASSES = ((0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2))


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Each chunk that bears on the pixels, with its length and checksum. Pillow does not test those of the pixels."""
    view, position, kind = memoryview(data), len(SIGNATURE), b""
    while kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", data, position) if position + 12 <= len(data) else (0, b"")
        if position + length + 12 > len(data):
            raise ValueError("the file ends early")
        chunk = view[position : position + length + 12]
        position += len(chunk)
        is_critical = kind[:1].isupper()
        if is_critical or kind == b"tRNS":
            if zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:]):
                yield kind, chunk
            elif is_critical:
                raise ValueError(f"the checksum of its {kind.decode('latin-1')} chunk does not match")


def _stored_size(width: int, height: int, pixel_bits: int, interlaced: int) -> int:
    """The bytes of all rows, each with its filter's number."""
    passes = _INTERLACED_PASSES if interlaced else ((0, 0, 1, 1),)
    sizes = [(len(range(left, width, across)), len(range(top, height, down))) for left, top, across, down in passes]
    return sum(rows * (1 + (columns * pixel_bits + 7) // 8) for columns, rows in sizes if columns)


def _require_all_rows(stream: bytes, size: int) -> None:
    inflater = zlib.decompressobj()
    for start in range(0, len(stream), 2**14):
        size -= len(inflater.decompress(stream[start : start + 2**14]))
        if size <= 0:
            return
    raise ValueError("not enough image data")


def _wide_pixels(stream: bytes, size: tuple[int, int], colour_type: int, interlaced: int) -> Array:
    from PIL import Image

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
    from PIL import PngImagePlugin

    chunks = list(_chunks(data))
    data = b"".join([SIGNATURE, *(chunk for _, chunk in chunks)])
    stream = b"".join(chunk[8:-4] for kind, chunk in chunks if kind == b"IDAT")
    with (
        no_debug_lines(PngImagePlugin.__name__),
        PngImagePlugin.PngImageFile(io.BytesIO(data)) as image,  # `Image.open` refuses large images
    ):
        width, height, bits, colour_type, _, _, interlaced = struct.unpack_from(">IIBBBBB", data, 16)
        if max(width, height) > _LONGEST_SIDE or width * height >= 2**29:
            raise ValueError(f"PNG size too large: {width} by {height}")
        size = _stored_size(width, height, bits * _CHANNELS.get(colour_type, 1), interlaced)
        if size > len(stream) * _BEST_COMPRESSION:
            raise ValueError("not enough image data")
        if bits == 16:
            pixels = _wide_pixels(stream, image.size, colour_type, interlaced)
        else:
            keyed = "transparency" in image.info and (with_alpha or colour_type == _PALETTE)
            mode = {0: "L", 4: "LA", 6: "RGBA"}.get(colour_type, "RGB") + "A" * keyed
            pixels = np.atleast_3d(np.asarray(image if image.mode == mode else image.convert(mode)))
    # Pillow leaves missing rows blank without a word, so only a last row of one colour calls for a count.
    if interlaced or (pixels[-1] == pixels[-1, 0]).all():
        _require_all_rows(stream, size)
    return pixels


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
