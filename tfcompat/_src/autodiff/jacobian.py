"""Jacobians: the backward pass is traced once, and run for each element of the target."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tfcompat._src.autodiff.backprop import UnconnectedGradients
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.gradient_tools import shape_of
from tfcompat._src.graph.shape_rules import compatible, element_count, is_full
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.arrays import Dims
from tfcompat._src.types.dtypes import DType
from tfcompat._src.types.nest import Nest
from tfcompat._src.util.slots import Slot

if TYPE_CHECKING:
    from tfcompat._src.autodiff.tape import GradientTape

# Stacks the results of a function of an index, for each index below a count.
pfor: Slot[Callable[[Callable[[Tensor], Any], TensorLike], Any]] = Slot("pfor")


def _unit_vector(index: Tensor, length: Tensor | int, dtype: DType) -> Tensor:
    return raw.Cast(raw.Equal(raw.Range(0, length, 1), index), DstT=dtype)


def _reshaped(rows: Tensor, outer: Tensor, outer_dims: Dims, skipped: int) -> Tensor:
    """`rows` with its first `skipped` dimensions replaced by the shape `outer`."""
    result = raw.Reshape(rows, raw.ConcatV2([outer, shape_of(rows)[skipped:]], 0))
    if outer_dims is not None and rows.dims is not None:
        result.set_shape((*outer_dims, *rows.dims[skipped:]))
    return result


def _stop_unless_persistent(tape: "GradientTape") -> None:
    """`gradient` would stop the tape inside the traced function, and leaving that would start it again."""
    if tape._tape is None:
        tape.gradient([], [])  # raises the error for a tape that is used up
    if tape._recording and not tape._persistent:
        tape._pop_tape()


def jacobian(
    tape: "GradientTape",
    target: Tensor,
    sources: Nest[TensorOperators],
    unconnected_gradients: UnconnectedGradients | str,
) -> Nest[Tensor | None]:
    """For each source, a tensor of shape `target.shape + source.shape`."""
    _stop_unless_persistent(tape)
    flat, shape = nest.flatten(sources), shape_of(target)
    count = element_count(target.dims)
    size = raw.Size(target) if count is None else count

    def row(index: Tensor) -> list[Tensor | None]:
        seed = raw.Reshape(_unit_vector(index, size, target.dtype), shape)
        grads = tape.gradient(target, flat, [seed], unconnected_gradients)
        return [None if grad is None else _shaped_like(convert(grad), source) for grad, source in zip(grads, flat)]

    found = [None if rows is None else _reshaped(rows, shape, target.dims, 1) for rows in pfor.call(row, size)]
    return nest.pack_sequence_as(sources, found)


def _shaped_like(grad: Tensor, source: TensorOperators) -> Tensor:
    grad.set_shape(source.shape)
    return grad


def batch_jacobian(
    tape: "GradientTape", target: Tensor, source: Tensor, unconnected_gradients: UnconnectedGradients | str
) -> Tensor:
    """The Jacobian of each row of `target` by the same row of `source`, which must be all that it depends on."""
    _stop_unless_persistent(tape)
    ranks = [len(dims) for dims in (target.dims, source.dims) if dims is not None]
    if min(ranks, default=2) < 2 or not compatible(target.dims and target.dims[:1], source.dims and source.dims[:1]):
        raise ValueError(
            f"Need first dimension of target shape ({target.shape}) and source shape ({source.shape}) to match, "
            "and each must have rank at least 2."
        )
    shape = shape_of(target)
    row_dims = None if target.dims is None else target.dims[1:]
    size = math.prod(row_dims) if is_full(row_dims) else raw.Prod(shape[1:], 0)

    def column(index: Tensor) -> Tensor:
        seed = raw.BroadcastTo(raw.Reshape(_unit_vector(index, size, target.dtype), shape[1:]), shape)
        seed.set_shape(target.shape)
        grad = tape.gradient(target, source, [seed], unconnected_gradients)
        return raw.ZerosLike(source) if grad is None else _shaped_like(convert(grad), source)

    columns = pfor.call(column, size)
    later_axes = raw.Range(2, raw.Rank(columns) if columns.dims is None else len(columns.dims), 1)
    order = raw.ConcatV2([convert([1, 0], dtypes.int32), later_axes], 0)
    return _reshaped(raw.Transpose(columns, order), shape, target.dims, 2)
