"""Common shape rules, and the pieces that others are made of. Dims are tuples of int | None, or None."""

import math
from typing import TypeVar, overload

from tfcompat._src.graph.operation import bracketed
from tfcompat._src.graph.static_values import is_full, known_value, partial_values, shape_value
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types.arrays import Dims, Shape, Sizes
from tfcompat._src.types.cell import Handle
from tfcompat._src.types.checks import ShapeError

__all__ = ["ShapeError", "bracketed", "is_full", "known_value", "partial_values", "shape_value"]

_Same = TypeVar("_Same", bound=Dims)


def same_shape(first: Tensor, *_: object) -> Dims:
    return first.dims


def passed_on(first: Tensor, *_: object) -> Handle | Dims:
    """Like `same_shape`, and a resource or variant keeps its handle data."""
    return first.handle_data or first.dims


def scalar_shape(*_: object) -> Dims:
    return ()


def unknown_shape(*_: object) -> Dims:
    return None


def broadcast_shape(x: Tensor, y: Tensor) -> Dims:
    return x.dims if x.dims == y.dims else broadcast_dims(x.dims, y.dims)


def merged_shape(*tensors: Tensor) -> Dims:
    """All inputs, and the output, have one shape."""
    dims = tensors[0].dims
    for tensor in tensors[1:]:
        dims = merge_dims(dims, tensor.dims)
    return dims


@overload
def broadcast_dims(a: Shape, b: Shape) -> Shape: ...
@overload
def broadcast_dims(a: Sizes, b: Sizes) -> Sizes: ...
@overload
def broadcast_dims(a: Dims, b: Dims) -> Dims: ...
def broadcast_dims(a: Dims, b: Dims) -> Dims:
    if a is None or b is None:
        return None
    if not b or not a:
        return a or b
    result = []
    for m, n in zip((1,) * (len(b) - len(a)) + tuple(a), (1,) * (len(a) - len(b)) + tuple(b)):
        if m == n or n == 1:
            result.append(m)
        elif m == 1 or m is None:
            result.append(n)
        elif n is None:
            result.append(m)
        else:
            at_run = f"Incompatible shapes: {bracketed(a)} vs. {bracketed(b)}"
            raise ShapeError(f"Dimensions must be equal, but are {m} and {n}", at_run)
    return tuple(result)


def merge_dim(m: int | None, n: int | None, at_run: str | None = None) -> int | None:
    if m is not None and n is not None and m != n:
        raise ShapeError(f"Dimensions must be equal, but are {m} and {n}", at_run)
    return n if m is None else m


@overload
def merge_dims(a: Sizes, b: Dims, at_run: str | None = None) -> Sizes: ...
@overload
def merge_dims(a: Dims, b: Sizes, at_run: str | None = None) -> Sizes: ...
@overload
def merge_dims(a: Dims, b: Dims, at_run: str | None = None) -> Dims: ...
def merge_dims(a: Dims, b: Dims, at_run: str | None = None) -> Dims:
    """The most specific dims that agree with both."""
    if a is None or b is None or a == b:
        return b if a is None else a
    at_run = at_run or f"Inputs must have the same size and shape: {bracketed(a)} vs. {bracketed(b)}"
    if len(a) != len(b):
        raise ShapeError(f"Shapes must be equal rank, but are {len(a)} and {len(b)}", at_run)
    for axis, (m, n) in enumerate(zip(a, b)):
        if m is not None and n is not None and m != n:
            message = f"Dimension {axis} in both shapes must be equal, but are {m} and {n}. "
            raise ShapeError(f"{message}Shapes are {bracketed(a)} and {bracketed(b)}.", at_run)
    return tuple(n if m is None else m for m, n in zip(a, b))


def common_dims(a: Dims, b: Dims) -> Dims:
    """The most specific dims that both fit."""
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(m if m == n else None for m, n in zip(a, b))


def compatible(a: Dims, b: Dims) -> bool:
    if a is None or b is None or a == b:
        return True
    return len(a) == len(b) and all(m is None or n is None or m == n for m, n in zip(a, b))


def with_rank(dims: Dims, rank: int, at_run: str | None = None) -> Sizes:
    if dims is None:
        return (None,) * rank
    if len(dims) != rank:
        raise ShapeError(f"Shape must be rank {rank} but is rank {len(dims)}", at_run)
    return dims


def with_rank_at_least(dims: _Same, rank: int, at_run: str | None = None) -> _Same:
    if dims is not None and len(dims) < rank:
        raise ShapeError(f"Shape must be at least rank {rank} but is rank {len(dims)}", at_run)
    return dims


def with_rank_at_most(dims: _Same, rank: int, at_run: str | None = None) -> _Same:
    if dims is not None and len(dims) > rank:
        raise ShapeError(f"Shape must be at most rank {rank} but is rank {len(dims)}", at_run)
    return dims


def element_count(dims: Dims) -> int | None:
    return math.prod(dims) if is_full(dims) else None


def known_int(tensor: Tensor) -> int | None:
    """The value of a one-element integer tensor, if it is known."""
    value = known_value(tensor)
    return None if value is None or value.size != 1 else int(value.reshape(()))
