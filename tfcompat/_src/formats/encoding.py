"""The byte-level pieces that TensorFlow's formats share: varints, masked CRC-32C and Snappy."""

from collections.abc import Sequence
from typing import Any

import google_crc32c
import numpy as np

_MASK_DELTA = 0xA282EAD8
_BEST_SNAPPY_RATIO = 22  # three bytes copy 64


def crc32c(data: Any, start: int = 0) -> int:
    """The checksum of bytes or a vector of uint8, going on from `start`."""
    return google_crc32c.extend(start, data)


def mask(crc: int) -> int:
    """The form in which a checksum is stored."""
    return (((crc >> 15) | (crc << 17)) + _MASK_DELTA) & 0xFFFFFFFF


def masked_crc(data: Any) -> int:
    return mask(google_crc32c.value(data))


def masked_crcs(parts: Sequence[bytes]) -> np.ndarray:
    crcs = np.fromiter(map(google_crc32c.value, parts), np.uint32, len(parts))
    return ((crcs >> 15) | (crcs << 17)) + np.uint32(_MASK_DELTA)


def raw_bytes(array: np.ndarray) -> np.ndarray:
    """The array's bytes in C order, as a view where it can be."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def varint(number: int) -> bytes:
    if number < 0x80:
        return number.to_bytes()
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def read_varint(data: bytes, position: int) -> tuple[int, int]:
    """The number at `position` and the position after it. Raises ValueError if there is none."""
    number = 0
    for index, byte in enumerate(data[position : position + 10]):
        number |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return number, position + index + 1
    raise ValueError("a number is cut short")


def snappy(data: bytes) -> bytes:
    """Compresses to a raw Snappy block."""
    import cramjam

    return bytes(cramjam.snappy.compress_raw(data))


def unsnappy(data: bytes) -> bytes:
    """Decompresses a raw Snappy block. The result grows with the input, whatever length the block claims."""
    import cramjam

    if read_varint(data, 0)[0] > _BEST_SNAPPY_RATIO * len(data):
        raise ValueError("a compressed block has the wrong length")
    try:
        return bytes(cramjam.snappy.decompress_raw(data))
    except cramjam.DecompressionError as error:
        raise ValueError(f"a compressed block is damaged ({error})") from None
