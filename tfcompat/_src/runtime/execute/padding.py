"""Lets one op's programs serve sizes that keep changing, by padding its inputs with zeros to a few sizes.

The padding changes no result: it is either cut off again, or adds zeros to a sum.
"""

import dataclasses
import math
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from tfcompat._src.graph.binding import Binding
from tfcompat._src.runtime import tiers
from tfcompat._src.runtime.compile.kernel_calls import Value
from tfcompat._src.types import claims, dtypes
from tfcompat._src.types.arrays import XLA_ALIGNMENT, Array, Shape, aligned_empty
from tfcompat._src.types.cell import Cell
from tfcompat._src.types.claims import cell_lock

_NEAR_MISSES = 2  # a model's layers differ in size by factors, and batches by a few rows


@dataclasses.dataclass
class Rows:
    """A call, seen as one on `count` rows."""

    count: int
    widths: Sequence[Shape | None]  # of each input's rows; None for an input that is taken whole
    leading: Shape | None  # the result's axes that count rows; None if it sums over them


@dataclasses.dataclass
class _Family:
    """The calls that differ only in their number of rows."""

    counts: set[int] = dataclasses.field(default_factory=set)
    sizes: set[int] = dataclasses.field(default_factory=set)
    compiled: set[int] = dataclasses.field(default_factory=set)
    credit: int = 0  # the work so far that has not yet paid for a compile


def can_pad(binding: Binding) -> bool:
    op = binding.op
    gains = op.flips is not None or (op.elementwise and op.weight > 1)
    return gains and op.single and all(dtype is dtypes.float32 for dtype in binding.in_dtypes)


class Padding:
    def __init__(self, binding: Binding) -> None:
        self._flips = binding.op.flips and [binding.attrs[name] for name in binding.op.flips]
        self._families: dict[Hashable, _Family] = {}

    def rows(self, inputs: Sequence[Array]) -> Rows | None:
        if not self._flips:
            shape = max((x.shape for x in inputs), key=len)
            widths = [() if x.shape else None for x in inputs]
            return Rows(math.prod(shape), widths, shape) if all(x.shape in (shape, ()) for x in inputs) else None
        a, b = inputs
        if b.ndim == 2 and not self._flips[0]:
            return Rows(math.prod(a.shape[:-1]), [a.shape[-1:], None], a.shape[:-1])
        return Rows(len(a), [a.shape[1:], b.shape[1:]], None) if a.ndim == b.ndim == 2 and not self._flips[1] else None

    def run(
        self, inputs: Sequence[Array], rows: Rows, work: int, compiled: Callable[[list[Value]], list[Value] | None]
    ) -> list[Value] | None:
        """The op's results, or None unless its sizes keep changing and have paid for this one's program."""
        key = tuple((x.shape,) if width is None else width for x, width in zip(inputs, rows.widths))
        if key not in self._families and len(self._families) >= tiers.REMEMBERED_SIGNATURES:
            self._families.clear()
        family, size = self._families.setdefault(key, _Family()), tiers.padded_size(rows.count, bool(self._flips))
        family.credit += work
        if len(family.counts) < len(family.sizes) + _NEAR_MISSES:
            family.counts.add(rows.count)
            family.sizes.add(size)
            return None
        if size not in family.compiled:
            if family.credit < (price := tiers.compile_of_op(is_product=bool(self._flips))):
                return None
            family.credit -= price
            family.compiled.add(size)
        results = compiled([x if w is None else _padded(x, size, w) for x, w in zip(inputs, rows.widths)])
        if results is None or rows.leading is None:
            return results
        whole = np.asarray(results[0])
        return [whole[: rows.count].reshape(*rows.leading, *whole.shape[1:])]


def align(cells: Sequence[Cell]) -> None:
    """Moves large weights to where XLA takes them as they are. Each op's call would otherwise copy them."""
    for cell in cells:
        with cell_lock:
            array = cell.value
            is_large = type(array) is np.ndarray and array.dtype == np.float32 and array.size >= tiers.SMALL_STEP
            if is_large and array.ctypes.data % XLA_ALIGNMENT and not claims.held:
                cell.write(_padded(array, len(array), array.shape[1:]))


def _padded(x: Array, size: int, width: Shape) -> np.ndarray:
    flat = aligned_empty((size * math.prod(width),), x.dtype)
    flat[: x.size].reshape(x.shape)[...] = x
    flat[x.size :] = 0
    return flat.reshape(size, *width)
