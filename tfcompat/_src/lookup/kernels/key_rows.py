"""Which row of a table's arrays holds which key."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from tfcompat._src.lookup.kernels.integer_index import ABSENT, IntegerIndex
from tfcompat._src.types.arrays import Array

_FEWEST_INDEXED = 512


def hashable(keys: Array) -> Sequence[object]:
    """The items of a vector, or the rows of a matrix, as Python values."""
    return keys.tolist() if keys.ndim == 1 else list(zip(*keys.T.tolist()))


class KeyRows:
    """A dictionary, and for many integers at once an index of it. That may lack the newest keys."""

    def __init__(self) -> None:
        self.by_key: dict[object, int] = {}
        self._index: IntegerIndex | None = None
        self._indexed = 0  # keys in the index
        self._spent = 0  # look-ups in the dictionary that a new index would have spared

    def __len__(self) -> int:
        return len(self.by_key)

    def add(self, pairs: Iterable[tuple[object, int]]) -> None:
        self.by_key.update(pairs)

    def remove(self, keys: Array) -> list[int]:
        """Returns the rows that are free now."""
        freed = [self.by_key.pop(key) for key in hashable(keys) if key in self.by_key]
        if freed:
            self._index = None
        return freed

    def in_use(self) -> Array:
        """In the order in which the keys were added."""
        return np.fromiter(self.by_key.values(), np.intp, len(self))

    def _one_by_one(self, wanted: Array) -> Array:
        return np.fromiter(map(self.by_key.get, hashable(wanted), itertools.repeat(ABSENT)), np.intp, len(wanted))

    def find(self, wanted: Array, held: Array) -> Array:
        """The row of each wanted key in `held`, or `ABSENT`."""
        if len(wanted) < _FEWEST_INDEXED or wanted.ndim > 1 or wanted.dtype.kind != "i" or not self:
            return self._one_by_one(wanted)
        if self._index is None:
            self._spent += len(wanted)
        if self._spent >= len(self):  # a key costs about as much to index as to look up
            self._index, self._indexed, self._spent = IntegerIndex(held, self.in_use()), len(self), 0
        if self._index is None:
            return self._one_by_one(wanted)
        rows = self._index.rows_of(wanted)
        if self._indexed < len(self):
            missed = np.flatnonzero(rows == ABSENT)
            rows[missed] = self._one_by_one(wanted[missed])
            self._spent += len(missed)
        return rows
