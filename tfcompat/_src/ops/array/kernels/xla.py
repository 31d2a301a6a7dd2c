"""XLA's own ops, which TensorFlow offers beside its usual ones."""

import numpy as np
from jax import lax

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, merge_dims
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types.arrays import Array, Dims


def _updated_shape(input: Tensor, update: Tensor, indices: Tensor) -> Dims:
    merge_dims(indices.dims, (input.ndim,), "indices must be a vector with an entry for each dimension")
    if input.dims is not None and update.dims is not None:
        sizes = [pair for pair in zip(update.dims, input.dims) if None not in pair]
        if update.ndim != input.ndim or any(part > whole for part, whole in sizes):  # type: ignore[operator]
            raise ShapeError(f"An update of shape {update.shape} does not fit in an input of shape {input.shape}")
    return input.dims


@op(
    inputs="input: T, update: T, indices: Tindices",
    outputs="output: T",
    attrs="Tindices: index",
    shape=_updated_shape,
    exact=True,
)
def XlaDynamicUpdateSlice(input: Array, update: Array, indices: Array) -> Array:
    return lax.dynamic_update_slice(input, update, list(indices), allow_negative_indices=False)


@XlaDynamicUpdateSlice.numpy
def _(input: Array, update: Array, indices: Array) -> Array:
    corner = np.clip(indices, 0, np.subtract(input.shape, update.shape, dtype=int))
    result = np.array(input)
    result[tuple(slice(start, start + size) for start, size in zip(corner, update.shape))] = update
    return result


@XlaDynamicUpdateSlice.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    input, update, indices = node.inputs
    whole, part = (raw.Shape(each, out_type=indices.dtype) for each in (input, update))
    corner = raw.Minimum(raw.Maximum(indices, 0), whole - part)
    return [raw.XlaDynamicUpdateSlice(grad, raw.ZerosLike(update), indices), raw.Slice(grad, corner, part), None]
