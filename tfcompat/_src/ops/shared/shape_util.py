"""Helpers for ops that take a shape as an argument."""

from typing import Any

from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.static_values import constant_value_as_shape
from tfcompat._src.graph.tensor import SymbolicTensor
from tfcompat._src.types import dtypes


def shape_tensor(shape: Any) -> Any:
    """`shape` as an integer tensor, also when it is empty."""
    return convert(shape, dtypes.int32 if isinstance(shape, (list, tuple)) and not shape else None, "shape")


def maybe_set_static_shape(tensor: Any, shape: Any) -> None:
    """Gives `tensor` whatever is known of the value of `shape`."""
    if isinstance(tensor, SymbolicTensor):
        tensor.set_shape(constant_value_as_shape(shape_tensor(shape)))
