"""The 64-bit hashes of bytes that TensorFlow's buckets and feature crosses are defined by.

The arithmetic takes Python's integers and arrays of uint64 alike.
"""

import struct
import sys
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from tfcompat._src.ops.shared import farm_hash
from tfcompat._src.types.arrays import Array

Word: TypeAlias = int | Array
Hash: TypeAlias = Callable[[Sequence[Word], Word], Word]  # of little-endian words, and the length in bytes

_MASK = 2**64 - 1
_MURMUR = 0xC6A4A7935BD1E995
_FEWEST_AT_ONCE = 32
DEFAULT_HASH_KEY = 0xDECAFCAFFE


def farm_fingerprints(texts: Sequence[bytes]) -> np.ndarray:
    """FarmHash's Fingerprint64 of each string, as a vector of uint64."""
    if sys.version_info >= (3, 14):  # as in pyproject.toml
        return farm_hash.fingerprints(texts)
    import farmhash

    return np.fromiter(map(farmhash.Fingerprint64, texts), np.uint64, len(texts))


def _mix(value: Word) -> Word:
    value = value & _MASK
    return value ^ value >> 47


def _words(data: bytes) -> tuple[int, ...]:
    """The whole words, and the bytes left over as one more."""
    count = len(data) // 8
    return *struct.unpack_from(f"<{count}Q", data), int.from_bytes(data[8 * count :], "little")


def hashed(function: Hash, data: bytes) -> int:
    return int(function(_words(data), len(data)))


def each_hashed(function: Hash, strings: Array) -> Array:
    """The hash of each string. Those with as many words go through `function` together."""
    if (texts := strings.ravel()).size < _FEWEST_AT_ONCE:
        return np.array([hashed(function, text) for text in texts], np.uint64).reshape(strings.shape)
    lengths, hashes = np.fromiter(map(len, texts.tolist()), np.int64, len(texts)), np.empty(len(texts), np.uint64)
    counts = lengths >> 3
    order = counts.argsort()
    for places in np.split(order, np.flatnonzero(np.diff(counts[order])) + 1):
        if len(places) < _FEWEST_AT_ONCE:
            hashes[places] = each_hashed(function, texts[places])
        else:
            words = texts[places].astype(f"S{8 * counts[places[0]] + 8}").view("<u8").reshape(len(places), -1)
            hashes[places] = function(list(words.T), lengths[places].astype(np.uint64))
    return hashes.reshape(strings.shape)


def murmur(words: Sequence[Word], length: Word) -> Word:
    """MurmurHash64A."""
    state = DEFAULT_HASH_KEY ^ length * _MURMUR & _MASK
    for word in words[:-1]:
        state = (state ^ _mix(word * _MURMUR) * _MURMUR) * _MURMUR & _MASK
    has_tail = ((length & 7) + 7) >> 3
    return _mix(_mix((state ^ words[-1]) * (1 + has_tail * (_MURMUR - 1))) * _MURMUR)


def combine(first: Word, second: Word) -> Word:
    """One fingerprint for an ordered pair of them."""
    return _mix(_mix((first ^ _MURMUR ^ _mix(second * _MURMUR) * _MURMUR) * _MURMUR) * _MURMUR)


def _rotated(value: Word, bits: int) -> Word:
    return (value << bits | value >> 64 - bits) & _MASK


def _sip_rounds(count: int, a: Word, b: Word, c: Word, d: Word) -> tuple[Word, Word, Word, Word]:
    for _ in range(count):
        a, c = a + b & _MASK, c + d & _MASK
        b, d = _rotated(b, 13) ^ a, _rotated(d, 16) ^ c
        a, c = _rotated(a, 32) + d & _MASK, c + b & _MASK
        b, d, c = _rotated(b, 17) ^ c, _rotated(d, 21) ^ a, _rotated(c, 32)
    return a, b, c, d


def sip(key: Sequence[int], words: Sequence[Word], length: Word) -> Word:
    """SipHash-2-4."""
    start = struct.unpack(">4Q", b"somepseudorandomlygeneratedbytes")
    a, b, c, d = (word ^ key[i % 2] & _MASK for i, word in enumerate(start))
    for word in (*words[:-1], words[-1] | (length & 255) << 56):
        a, b, c, d = _sip_rounds(2, a, b, c, d ^ word)
        a = a ^ word
    a, b, c, d = _sip_rounds(4, a, b, c ^ 0xFF, d)
    return a ^ b ^ c ^ d
