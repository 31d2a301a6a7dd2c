"""FarmHash's Fingerprint64, for a Python that has no cityhash wheel.

Each formula is written once. It runs on Python's integers for one string, and on vectors of uint64 for many strings
of about one length. `read(offset, size)` gives the little-endian number at an offset, in each of them.
"""

import bisect
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from tfcompat._src.ops.shared import string_columns

Word = TypeVar("Word", int, np.ndarray)
Read = Callable[[Word | int, int], Word]

_MASK = 2**64 - 1
_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_FEWEST_IN_A_VECTOR = 24  # below it, NumPy's calls cost more than they save


def _turned(value: Word, bits: int) -> Word:
    value = value & _MASK
    return (value >> bits | value << 64 - bits) & _MASK


def _mixed(value: Word) -> Word:
    value = value & _MASK
    return value ^ value >> 47


def _joined(first: Word, second: Word, factor: Word) -> Word:
    return _mixed((second ^ _mixed((first ^ second) * factor)) * factor) * factor & _MASK


def _up_to_3(read: Read[Word], length: Word) -> Word:
    front, back = read(0, 1) + (read(length >> 1, 1) << 8), length + (read(length - 1, 1) << 2)
    return _mixed(front * _K2 ^ back * _K0) * _K2 & _MASK


def _up_to_7(read: Read[Word], length: Word) -> Word:
    return _joined(length + (read(0, 4) << 3), read(length - 4, 4), _K2 + 2 * length)


def _up_to_16(read: Read[Word], length: Word) -> Word:
    factor, first, last = _K2 + 2 * length, read(0, 8) + _K2, read(length - 8, 8)
    return _joined(_turned(last, 37) * factor + first, (_turned(first, 25) + last) * factor, factor)


def _four_joined(a: Word, b: Word, c: Word, d: Word, salt: Word | int, factor: Word) -> tuple[Word, Word]:
    total = _turned(a + b, 43) + _turned(c, 30) + d
    return total, _joined(total, a + _turned(b + salt, 18) + c, factor)


def _up_to_32(read: Read[Word], length: Word) -> Word:
    factor = _K2 + 2 * length
    ends = read(length - 8, 8) * factor, read(length - 16, 8) * _K2
    return _four_joined(read(0, 8) * _K1, read(8, 8), *ends, _K2, factor)[1]


def _up_to_64(read: Read[Word], length: Word) -> Word:
    factor, first = _K2 + 2 * length, read(0, 8) * _K2
    total, outer = _four_joined(
        first, read(8, 8), read(length - 8, 8) * factor, read(length - 16, 8) * _K2, _K2, factor
    )
    ends = (total + read(length - 32, 8)) * factor, (outer + read(length - 24, 8)) * factor
    return _four_joined(read(16, 8) * factor, read(24, 8), *ends, first, factor)[1]


def _absorbed(words: Sequence[Word], first: Word, second: Word) -> tuple[Word, Word]:
    first = first + words[0]
    total = first + words[1] + words[2]
    return total + words[3] & _MASK, _turned(second + first + words[3], 21) + _turned(total, 44) + first & _MASK


def _after_block(state: list[Word], words: list[Word], factor: Word | int, weight: int) -> list[Word]:
    x, y, z, v0, v1, w0, w1 = state
    x = (_turned(x + y + v0 + words[1], 37) * factor ^ w1 * weight) & _MASK
    y = _turned(y + v1 + words[6], 42) * factor + v0 * weight + words[5] & _MASK
    z = _turned(z + w0, 33) * factor & _MASK
    v0, v1 = _absorbed(words[:4], v1 * factor, x + w0)
    w0, w1 = _absorbed(words[4:], z + w1, y + words[2])
    return [z, y, x, v0, v1, w0, w1]


def _long(read: Read[Word], length: Word, blocks: int) -> Word:
    """Whole blocks of 64 bytes, and then the last 64 bytes."""
    zero, places = length * 0, range(0, 64, 8)
    y = zero + (81 * _K1 + 113 & _MASK)
    state = [read(0, 8) + (81 * _K2 & _MASK), y, _mixed(y * _K2 + 113) * _K2, zero, zero, zero, zero]
    for start in range(0, 64 * blocks, 64):
        state = _after_block(state, [read(start + place, 8) for place in places], _K1, 1)
    x, y, z, v0, v1, w0, w1 = state
    factor, w0 = _K1 + ((z & 0xFF) << 1), w0 + (length - 1 & 63)
    last = [read(length - 64 + place, 8) for place in places]
    x, y, z, v0, v1, w0, w1 = _after_block([x, y, z, v0 + w0, v1, v0 + 2 * w0, w1], last, factor, 9)
    return _joined(_joined(v0, w0, factor) + _mixed(y) * _K0 + z, _joined(v1, w1, factor) + x, factor)


_LONGEST = (0, 3, 7, 16, 32, 64)


def _of_kind(kind: int, read: Read[Word], length: Word) -> Word:
    """A kind is a place in `_LONGEST`, and one more for each further block."""
    if kind >= len(_LONGEST):
        return _long(read, length, kind - len(_LONGEST) + 1)
    return (_up_to_3, _up_to_7, _up_to_16, _up_to_32, _up_to_64)[kind - 1](read, length) if kind else length + _K2


def fingerprint(data: bytes) -> int:
    kind = bisect.bisect_left(_LONGEST, len(data)) + max(len(data) - 65, 0) // 64
    return _of_kind(kind, lambda start, size: int.from_bytes(data[start : start + size], "little"), len(data))


def fingerprints(texts: Sequence[bytes]) -> np.ndarray:
    """A vector of uint64, with one for each string."""
    if len(texts) < _FEWEST_IN_A_VECTOR:
        return np.fromiter(map(fingerprint, texts), np.uint64, len(texts))
    column = string_columns.joined(texts)
    words, lengths = column.words, column.lengths
    starts, lengths_as_words = column.starts.view(np.uint64), lengths.view(np.uint64)

    def of_members(kind: int, members: np.ndarray) -> np.ndarray | list[int]:
        if len(members) < _FEWEST_IN_A_VECTOR:
            return [fingerprint(texts[member]) for member in members]
        own = starts[members]
        return _of_kind(kind, lambda start, size: words[own + start] & (1 << 8 * size) - 1, lengths_as_words[members])

    kinds, result = np.searchsorted(_LONGEST, lengths) + np.maximum(lengths - 65, 0) // 64, np.empty_like(starts)
    order = kinds.argsort()
    for members in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1):
        result[members] = of_members(int(kinds[members[0]]), members)
    return result
