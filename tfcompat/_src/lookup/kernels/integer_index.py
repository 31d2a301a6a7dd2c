"""Finds many integers at once among fixed ones, several times quicker than a dictionary does."""

import numpy as np

from tfcompat._src.types.arrays import Array

ABSENT, _CROWDED = -1, -2
_SPARE_BITS = 2
_GOLDEN = 0x9E3779B97F4A7C15
_MOST_LEVELS = 4


class IntegerIndex:
    """A hash table of the distinct keys in some rows of a vector. Those that would share a slot go into another."""

    def __init__(self, keys: Array, rows: Array, level: int = 1) -> None:
        self._keys, self._multiplier = keys, np.uint64(_GOLDEN**level % 2**64)
        self._bits = len(rows).bit_length() + _SPARE_BITS
        slots = self._slots(keys.take(rows))
        self._table = np.full(1 << self._bits, ABSENT, np.int32)
        self._table[slots] = rows
        self._table[slots[self._table[slots] != rows]] = _CROWDED
        crowded = rows[self._table[slots] == _CROWDED]
        self._crowded = crowded[keys[crowded].argsort()]
        self._rest = keys[self._crowded]
        self._next = IntegerIndex(keys, crowded, level + 1) if len(crowded) and level < _MOST_LEVELS else None

    def _slots(self, keys: Array) -> Array:
        slots = keys.astype(np.int64, copy=False).view(np.uint64) * self._multiplier
        slots >>= np.uint64(64 - self._bits)
        return slots.view(np.int64)

    def _candidates(self, wanted: Array) -> Array:
        rows = self._table.take(self._slots(wanted), mode="wrap")  # the quickest mode; all are inside
        if len(self._crowded) and len(again := np.flatnonzero(rows == _CROWDED)):
            if self._next:
                rows[again] = self._next._candidates(wanted.take(again))
            else:
                rows[again] = self._crowded.take(self._rest.searchsorted(wanted.take(again)), mode="clip")
        return rows

    def rows_of(self, wanted: Array) -> Array:
        """The row of each of a vector, or `ABSENT`."""
        rows = self._candidates(wanted)
        rows |= -(self._keys.take(rows, mode="clip") != wanted).view(np.int8)
        return rows
