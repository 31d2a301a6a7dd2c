"""Jacobians of tensors that are already in a graph."""

from __future__ import annotations

from collections.abc import Callable

from tfcompat._src.autodiff.gradients import gradients_v1
from tfcompat._src.graph import raw
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array.concat import concat
from tfcompat._src.ops.array.creation import one_hot
from tfcompat._src.ops.array.reshape import reshape, transpose
from tfcompat._src.ops.control_flow.vectorized_map import pfor
from tfcompat._src.ops.math.reductions import reduce_prod
from tfcompat._src.types import nest
from tfcompat._src.types.nest import Nest


def _rows(output: Tensor, inputs: list[Tensor], count: Tensor, seed: Callable[[Tensor], Tensor]) -> list[Tensor | None]:
    """The gradients for `count` seeds, stacked."""
    return pfor(lambda i: gradients_v1(output, inputs, seed(i)), count)


def jacobian(
    output: Tensor, inputs: Nest[Tensor], use_pfor: bool = True, parallel_iterations: int | None = None
) -> Nest[Tensor | None]:
    """For each input, the derivatives of shape `output.shape + input.shape`; None if `output` does not depend on it."""
    sources, shape, size = nest.flatten(inputs), raw.Shape(output), raw.Size(output)
    found = _rows(output, sources, size, lambda i: reshape(one_hot(i, size, dtype=output.dtype), shape))
    for index, (rows, source) in enumerate(zip(found, sources)):
        if rows is not None:
            found[index] = rows = reshape(rows, concat([shape, raw.Shape(source)], 0))
            rows.set_shape(output.shape.concatenate(source.shape))
    return nest.pack_sequence_as(inputs, found)


def batch_jacobian(
    output: Tensor, inp: Tensor, use_pfor: bool = True, parallel_iterations: int | None = None
) -> Tensor | None:
    """For each row of a batch whose rows are independent, the derivatives of its output in its input."""
    shape = raw.Shape(output)
    size = reduce_prod(shape[1:])

    def seed(i: Tensor) -> Tensor:
        return raw.BroadcastTo(reshape(one_hot(i, size, dtype=output.dtype), shape[1:]), shape)

    (rows,) = _rows(output, [inp], size, seed)
    if rows is None:
        return None
    by_row = transpose(reshape(rows, [size, shape[0], -1]), [1, 0, 2])
    result = reshape(by_row, concat([shape, raw.Shape(inp)[1:]], 0))
    result.set_shape(output.shape.concatenate(inp.shape[1:]))
    return result
