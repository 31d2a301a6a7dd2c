"""The 64-bit hashes of bytes that TensorFlow's buckets and feature crosses are defined by."""

import struct
import sys
from collections.abc import Sequence

import numpy as np

from tfcompat._src.ops.shared import farm_hash

_MASK = 2**64 - 1
_MURMUR = 0xC6A4A7935BD1E995
DEFAULT_HASH_KEY = 0xDECAFCAFFE


def farm_fingerprints(texts: Sequence[bytes]) -> np.ndarray:
    """FarmHash's Fingerprint64 of each string, as a vector of uint64."""
    if sys.version_info >= (3, 14):  # as in pyproject.toml
        return farm_hash.fingerprints(texts)
    import farmhash

    return np.fromiter(map(farmhash.Fingerprint64, texts), np.uint64, len(texts))


def _mix(value: int) -> int:
    value &= _MASK
    return value ^ value >> 47


def _words(data: bytes) -> tuple[tuple[int, ...], int]:
    """The whole little-endian words, and the bytes left over as one more."""
    count = len(data) // 8
    return struct.unpack_from(f"<{count}Q", data), int.from_bytes(data[8 * count :], "little")


def murmur(data: bytes) -> int:
    """MurmurHash64A."""
    words, tail = _words(data)
    state = DEFAULT_HASH_KEY ^ len(data) * _MURMUR & _MASK
    for word in words:
        state = (state ^ _mix(word * _MURMUR) * _MURMUR) * _MURMUR & _MASK
    if len(data) % 8:
        state = (state ^ tail) * _MURMUR
    return _mix(_mix(state) * _MURMUR)


def combine(first: int, second: int) -> int:
    """One fingerprint for an ordered pair of them."""
    return _mix(_mix((first ^ _MURMUR ^ _mix(second * _MURMUR) * _MURMUR) * _MURMUR) * _MURMUR)


def _rotated(value: int, bits: int) -> int:
    return (value << bits | value >> 64 - bits) & _MASK


def _sip_rounds(count: int, a: int, b: int, c: int, d: int) -> tuple[int, int, int, int]:
    for _ in range(count):
        a, c = a + b & _MASK, c + d & _MASK
        b, d = _rotated(b, 13) ^ a, _rotated(d, 16) ^ c
        a, c = _rotated(a, 32) + d & _MASK, c + b & _MASK
        b, d, c = _rotated(b, 17) ^ c, _rotated(d, 21) ^ a, _rotated(c, 32)
    return a, b, c, d


def sip(key: Sequence[int], data: bytes) -> int:
    """SipHash-2-4."""
    start = struct.unpack(">4Q", b"somepseudorandomlygeneratedbytes")
    a, b, c, d = (word ^ key[i % 2] & _MASK for i, word in enumerate(start))
    words, tail = _words(data)
    for word in (*words, tail | len(data) % 256 << 56):
        a, b, c, d = _sip_rounds(2, a, b, c, d ^ word)
        a ^= word
    a, b, c, d = _sip_rounds(4, a, b, c ^ 0xFF, d)
    return a ^ b ^ c ^ d
