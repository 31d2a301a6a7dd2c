"""The 64-bit hashes of bytes that TensorFlow's buckets and feature crosses are defined by.

The arithmetic takes Python's integers and arrays of uint64 alike.
"""

import struct
import sys
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from tfcompat._src.ops.shared import farm_hash, string_columns
from tfcompat._src.types.arrays import Array

Word: TypeAlias = int | Array
Hash: TypeAlias = Callable[[Sequence[Word], Word], Word]  # of little-endian words, and the length in bytes

_MASK = 2**64 - 1
_MURMUR = 0xC6A4A7935BD1E995
_FEWEST_AT_ONCE, _MOST_AT_ONCE = 32, 1 << 14  # more would not stay in the cache
_FIRST_BYTES = np.array([256**count - 1 for count in range(8)], np.uint64)
DEFAULT_HASH_KEY = 0xDECAFCAFFE


def farm_fingerprints(texts: Sequence[bytes]) -> np.ndarray:
    """FarmHash's Fingerprint64 of each string, as a vector of uint64."""
    if sys.version_info >= (3, 14):  # as in pyproject.toml
        return farm_hash.fingerprints(texts)
    import farmhash

    return np.fromiter(map(farmhash.Fingerprint64, texts), np.uint64, len(texts))


def _wrapped(value: Word) -> Word:
    return value & _MASK if isinstance(value, int) else value


def _mix(value: Word) -> Word:
    value = _wrapped(value)
    return value ^ value >> 47


def _words(data: bytes) -> tuple[int, ...]:
    """The whole words, and the bytes left over as one more."""
    count = len(data) // 8
    return *struct.unpack_from(f"<{count}Q", data), int.from_bytes(data[8 * count :], "little")


def hashed(function: Hash, data: bytes) -> int:
    return int(function(_words(data), len(data)))


def each_hashed(function: Hash, strings: Array) -> Array:
    """The hash of each string. Those with as many words go through `function` together."""
    if len(texts := strings.ravel().tolist()) < _FEWEST_AT_ONCE:
        return np.array([hashed(function, text) for text in texts], np.uint64).reshape(strings.shape)
    column, hashes = string_columns.joined(texts), np.empty(len(texts), np.uint64)
    for start in range(0, len(texts), _MOST_AT_ONCE):
        counts = column.lengths[start : start + _MOST_AT_ONCE] >> 3
        for count in np.flatnonzero(np.bincount(counts)).tolist():
            if len(places := np.flatnonzero(counts == count) + start) < _FEWEST_AT_ONCE:
                hashes[places] = [hashed(function, texts[place]) for place in places.tolist()]
            else:
                starts, lengths = column.starts.take(places), column.lengths.take(places)
                words = [column.words[8 * number :][starts] for number in range(count + 1)]
                words[-1] &= _FIRST_BYTES.take(lengths & 7)
                hashes[places] = function(words, lengths.view(np.uint64))
    return hashes.reshape(strings.shape)


def buckets(hashes: Array, count: int) -> Array:
    """NumPy divides by one number several times quicker than it takes the remainder."""
    return (hashes - hashes // np.uint64(count) * np.uint64(count)).view(np.int64)


def murmur(words: Sequence[Word], length: Word) -> Word:
    """MurmurHash64A."""
    state = DEFAULT_HASH_KEY ^ _wrapped(length * _MURMUR)
    for word in words[:-1]:
        state = _wrapped((state ^ _mix(word * _MURMUR) * _MURMUR) * _MURMUR)
    has_tail = ((length & 7) + 7) >> 3
    return _mix(_mix((state ^ words[-1]) * (1 + has_tail * (_MURMUR - 1))) * _MURMUR)


def combine(first: Word, second: Word) -> Word:
    """One fingerprint for an ordered pair of them."""
    return _mix(_mix((first ^ _MURMUR ^ _mix(second * _MURMUR) * _MURMUR) * _MURMUR) * _MURMUR)


def _rotated(value: Word, bits: int) -> Word:
    if isinstance(value, int):
        value &= _MASK
    result = value << bits
    result |= value >> 64 - bits
    return result


def _sip_rounds(count: int, a: Word, b: Word, c: Word, d: Word) -> tuple[Word, Word, Word, Word]:
    """Changes arrays in place. Python's integers may carry bits above the 64th, which each rotation drops."""
    for _ in range(count):
        for bits_of_b, bits_of_d in ((13, 16), (17, 21)):
            a += b
            c += d
            b, d = _rotated(b, bits_of_b), _rotated(d, bits_of_d)
            b ^= a
            d ^= c
            a, c = c, _rotated(a, 32)
    return a, b, c, d


def sip(key: Sequence[int], words: Sequence[Word], length: Word) -> Word:
    """SipHash-2-4."""
    start = struct.unpack(">4Q", b"somepseudorandomlygeneratedbytes")
    zero = length * 0
    a, b, c, d = (zero + (word ^ key[i % 2] & _MASK) for i, word in enumerate(start))
    for word in (*words[:-1], words[-1] | (length & 255) << 56):
        a, b, c, d = _sip_rounds(2, a, b, c, d ^ word)
        a = a ^ word
    a, b, c, d = _sip_rounds(4, a, b, c ^ 0xFF, d)
    return _wrapped(a ^ b ^ c ^ d)
