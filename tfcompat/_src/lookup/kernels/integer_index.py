"""Finds many integers at once among fixed ones, several times quicker than a dictionary does."""

import numpy as np

from tfcompat._src.types.arrays import Array

_ABSENT, _CROWDED = -1, -2
_SPARE_BITS = 2
_GOLDEN = 0x9E3779B97F4A7C15
_MOST_LEVELS = 4


class IntegerIndex:
    """A hash table of distinct keys. Those that would share a slot go into another, with a hash of its own."""

    def __init__(self, keys: Array, level: int = 1) -> None:
        self._keys, self._multiplier = keys, np.uint64(_GOLDEN**level % 2**64)
        self._bits = len(keys).bit_length() + _SPARE_BITS
        slots = self._slots(keys)
        self._table = np.full(1 << self._bits, _ABSENT, np.int32)
        self._table[slots] = np.arange(len(keys))
        self._table[slots[self._table[slots] != np.arange(len(keys))]] = _CROWDED
        crowded = np.flatnonzero(self._table[slots] == _CROWDED)
        self._crowded = crowded[keys[crowded].argsort()]
        self._rest = keys[self._crowded]
        self._next = IntegerIndex(self._rest, level + 1) if len(crowded) and level < _MOST_LEVELS else None

    def _slots(self, keys: Array) -> Array:
        slots = keys.astype(np.uint64)
        slots *= self._multiplier
        slots >>= np.uint64(64 - self._bits)
        return slots.view(np.int64)

    def _candidates(self, wanted: Array) -> Array:
        places = self._table.take(self._slots(wanted))
        if len(again := np.flatnonzero(places == _CROWDED)):
            search = self._next._candidates if self._next else self._rest.searchsorted
            places[again] = self._crowded.take(search(wanted.take(again)), mode="clip")
        return places

    def places(self, wanted: Array) -> Array:
        """Where each of a vector stands among the keys, or -1."""
        places = self._candidates(wanted) + 1
        places *= self._keys.take(places - 1) == wanted
        return places - 1
