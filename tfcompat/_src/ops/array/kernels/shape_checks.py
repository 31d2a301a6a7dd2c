"""Pieces that the array kernels, their shape rules and their gradients share."""

import math
from collections.abc import Sequence

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.shape_rules import ShapeError, bracketed, known_value, partial_values, with_rank
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor, TensorLike
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, Sizes

_MOST_DIMENSIONS = 64  # NumPy's limit
_MOST_ELEMENTS = 2**59  # in any dtype, their bytes can still be counted in an int64


def zero_of(dtype: np.dtype) -> Array:
    """A scalar zero of an array dtype: the empty string for strings."""
    return np.array(b"", object) if dtype == np.object_ else np.zeros((), dtype)


def zeros(xp: ArrayModule, shape: Sequence[int], dtype: np.dtype) -> Array:
    return np.full(shape, b"", object) if dtype == np.object_ else xp.zeros(shape, dtype)


def ints(array: Array) -> tuple[int, ...]:
    """The elements of a static input."""
    return tuple(array.ravel().tolist())


def is_building(tensor: Tensor) -> bool:
    """Whether a shape rule is being run for a new node. TensorFlow leaves some checks until the op runs."""
    return isinstance(tensor, SymbolicTensor)


def positive_axis(axis: int, rank: int, message: str, at_run: str | None = None) -> int:
    """`axis` counted from the front. The messages may use {axis} and {rank}."""
    if -rank <= axis < rank:
        return axis % rank
    raise ShapeError(message.format(axis=axis, rank=rank), at_run and at_run.format(axis=axis, rank=rank))


def replaced(dims: Sizes, axis: int, *sizes: int | None) -> Sizes:
    """`dims` with any number of sizes in place of the one at `axis`."""
    return (*dims[:axis], *sizes, *dims[axis + 1 :])


def scalar_int(tensor: Tensor, name: str) -> int | None:
    """The value, if it is known, of an input that must be a scalar."""
    if tensor.dims:
        with_rank(tensor.dims, 0, f"{name} must be a scalar, but has shape {bracketed(tensor.dims)}")
    value = known_value(tensor)
    return None if value is None else value.item()


def requested_dims(shape: Tensor, name: str) -> Dims:
    """The dims that a shape input asks for. A scalar counts as a vector once the op runs."""
    if shape.dims is not None and len(shape.dims) != 1 and (shape.dims or is_building(shape)):
        with_rank(shape.dims, 1, f"{name} must be a vector, but has shape {bracketed(shape.dims)}")
    dims = partial_values(shape)
    for size in dims or ():
        if size is not None and size < 0:
            raise ShapeError(f"Dimension {size} must be >= 0")
    return dims if dims is None or is_building(shape) else representable(dims)


def representable(dims: Sizes) -> Sizes:
    """Refuses a shape that no array can have, before anything is allocated for it."""
    if len(dims) > _MOST_DIMENSIONS:
        raise ShapeError(f"Shape has too many dimensions: {len(dims)}, but the limit is {_MOST_DIMENSIONS}")
    if math.prod(filter(None, dims)) >= _MOST_ELEMENTS:
        raise ShapeError(f"Encountered overflow when multiplying the sizes of {bracketed(dims)}: too many elements")
    return dims


def size_product(shape: TensorLike) -> Tensor:
    """The number of elements that a shape tensor stands for."""
    return raw.Prod(shape, 0)
