"""Helpers for ops that take a shape as an argument, or read their inputs' shapes."""

from __future__ import annotations

from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.static_values import constant_value_as_shape
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor, TensorLike
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Shape, Sizes


def shape_tensor(shape: TensorLike) -> Tensor:
    """`shape` as an integer tensor, also when it is empty."""
    return convert(shape, dtypes.int32 if isinstance(shape, (list, tuple)) and not shape else None, "shape")


def maybe_set_static_shape(tensor: Tensor, shape: TensorLike) -> None:
    """Gives `tensor` whatever is known of the value of `shape`."""
    if isinstance(tensor, SymbolicTensor):
        tensor.set_shape(constant_value_as_shape(shape_tensor(shape)))


def ranked_dims(tensor: Tensor) -> Sizes:
    """The dims of a tensor whose rank the caller has made sure of."""
    return tensor.dims  # type: ignore[return-value]


def full_dims(tensor: Tensor) -> Shape:
    """The dims of a tensor whose sizes are all known, as in a cost function or in a shape rule at run time."""
    return tensor.dims  # type: ignore[return-value]
