"""Lets a few programs serve a costly element-wise op whose size keeps changing: its inputs are flattened and padded."""

import math
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from tfcompat._src.graph.binding import Binding
from tfcompat._src.runtime import tiers
from tfcompat._src.runtime.compile.kernel_calls import Value
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, aligned_empty

_NEAR_MISSES = 2  # a model's layers differ in size by factors, and batches by a few rows


def can_pad(binding: Binding) -> bool:
    op = binding.op
    return op.elementwise and op.weight > 1 and op.single and all(each is dtypes.float32 for each in binding.in_dtypes)


class Padding:
    def __init__(self) -> None:
        self._counts: set[int] = set()
        self._sizes: set[int] = set()
        self._compiled: set[Hashable] = set()
        self._credit = 0  # the work so far that has not yet paid for a compile

    def run(
        self, inputs: Sequence[Array], work: int, compiled: Callable[[list[Value]], list[Value] | None]
    ) -> list[Value] | None:
        """The op's results, or None unless its sizes keep changing and have paid for this one's program."""
        shape = max((x.shape for x in inputs), key=len)
        if not all(x.shape in (shape, ()) for x in inputs):
            return None
        count = math.prod(shape)
        size = 1 << (count - 1).bit_length()
        self._credit += work
        if len(self._counts) < len(self._sizes) + _NEAR_MISSES:
            self._counts.add(count)
            self._sizes.add(size)
            return None
        if (key := (size, *(x.ndim > 0 for x in inputs))) not in self._compiled:
            if self._credit < tiers.COMPILE:
                return None
            self._credit -= tiers.COMPILE
            self._compiled.add(key)
        results = compiled([_padded(x, size) if x.shape else x for x in inputs])
        return results and [np.asarray(results[0])[:count].reshape(shape)]


def _padded(x: Array, size: int) -> np.ndarray:
    flat = aligned_empty((size,), x.dtype)
    flat[: x.size].reshape(x.shape)[...] = x
    flat[x.size :] = 0
    return flat
