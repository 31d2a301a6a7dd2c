"""Many strings laid end to end, so that NumPy or Arrow can work on all of them in one call.

Touching a Python object costs more than most string ops do, so each function here touches each one only once or twice.
Arrow is imported on first use, which takes about 0.1 s and 40 MB: callers ask for it only for large inputs.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tfcompat._src.process import heap

if TYPE_CHECKING:
    import pyarrow

FEWEST_FOR_ARROW = 1 << 14  # strings, where Arrow is only two or three times as quick as Python
_FEWEST_MARKED, _LONGEST_MARKED = 2048, 24


class Joined(NamedTuple):
    """Strings with a zero byte after each, and then enough of them to read a word anywhere."""

    data: bytes
    starts: np.ndarray
    lengths: np.ndarray

    @property
    def words(self) -> np.ndarray:
        """The little-endian uint64 at every offset."""
        return np.ndarray(len(self.data) - 7, "<u8", self.data, strides=(1,))


def _are_many_and_short(texts: Sequence[bytes]) -> bool:
    if len(texts) < _FEWEST_MARKED:
        return False
    sample = texts[:: len(texts) // 16]
    return sum(map(len, sample)) <= _LONGEST_MARKED * len(sample)


def joined(texts: Sequence[bytes]) -> Joined:
    """For short strings, finding the zeros is quicker than asking each for its length."""
    data = b"\0".join(texts) + bytes(8)
    if _are_many_and_short(texts):
        heap.expect_arrays_of(16 * len(texts))
        ends = np.flatnonzero(np.frombuffer(data, np.uint8, len(data) - 7) == 0)
        if len(ends) == len(texts):  # none holds a zero of its own
            starts = np.concatenate([[0], ends[:-1] + 1])
            return Joined(data, starts, ends - starts)
    sizes = np.fromiter(map(len, texts), np.int64, len(texts))
    return Joined(data, (sizes + 1).cumsum() - sizes - 1, sizes)


def lengths(texts: Sequence[bytes]) -> np.ndarray:
    return joined(texts).lengths if _are_many_and_short(texts) else np.fromiter(map(len, texts), np.int64, len(texts))


def to_arrow(texts: Sequence[bytes]) -> pyarrow.Array:
    """Typed as text, so that RE2 reads it as UTF-8, but not checked to be. `pyarrow.array` would import pandas."""
    import pyarrow

    buffers = np.concatenate([[0], lengths(texts).cumsum()]), b"".join(texts)
    return pyarrow.Array.from_buffers(pyarrow.large_string(), len(texts), [None, *map(pyarrow.py_buffer, buffers)])


def from_arrow(column: pyarrow.Array) -> np.ndarray:
    """A vector of bytes objects, bools or numbers. `to_numpy` would import pandas."""
    import pyarrow

    if column.type == pyarrow.large_string():
        return np.fromiter(column.view(pyarrow.large_binary()).to_pylist(), object, len(column))
    if column.type == pyarrow.bool_():
        return from_arrow(column.cast(pyarrow.uint8())).view(bool)
    return np.from_dlpack(column).copy()
