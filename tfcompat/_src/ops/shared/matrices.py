"""Shape rules, costs and gradient pieces for ops on batches of matrices."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.shape_rules import merge_dim, with_rank_at_least
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.shared.shape_util import full_dims
from tfcompat._src.types.arrays import Array, Dims

TYPES = "T: inexact"
NOT_INVERTIBLE = "Input is not invertible."
_CALL_COST = 2000  # a LAPACK call from Python, in element operations


def matrix_dims(x: Tensor) -> Dims:
    return with_rank_at_least(x.dims, 2, "Input tensor must have rank >= 2")


def square_shape(x: Tensor) -> Dims:
    if (dims := matrix_dims(x)) is None:
        return None
    size = merge_dim(dims[-2], dims[-1], "Input matrix must be square.")
    return (*dims[:-2], size, size)


def without_last(dims: Dims, count: int) -> Dims:
    return None if dims is None else dims[:-count]


def cubic_cost(matrix: Tensor, *others: Tensor) -> int:
    *batch, rows, columns = full_dims(matrix)
    work = math.prod(batch) * (rows * columns * min(rows, columns) + _CALL_COST)
    return work + sum(math.prod(full_dims(each)) * rows for each in others)


OF_MATRIX: dict[str, Any] = {"inputs": "input: T", "attrs": TYPES, "cost": cubic_cost, "lapack": True}


def each_matrix(function: Callable[..., Array], shape: tuple[int, ...], *arrays: Array) -> Array:
    """Maps a host function of matrices over their broadcast batch axes. Each result has `shape`."""
    batch = np.broadcast_shapes(*(each.shape[:-2] for each in arrays))
    result = np.zeros(batch + shape, arrays[0].dtype)
    if result.size and all(each.size for each in arrays):
        stretched = [np.broadcast_to(each, batch + each.shape[-2:]) for each in arrays]
        for index in np.ndindex(batch):
            result[index] = function(*(each[index] for each in stretched))
    return result


def times(a: TensorLike, b: TensorLike, adjoint_a: bool = False, adjoint_b: bool = False) -> Tensor:
    return raw.BatchMatMulV2(a, b, adj_x=adjoint_a, adj_y=adjoint_b)


def transposed(x: Tensor) -> Tensor:
    if x.dims is None:
        count = raw.Rank(x)
        return raw.Transpose(x, raw.ConcatV2([raw.Range(0, count - 2, 1), [count - 1, count - 2]], 0))
    matrix_dims(x)
    rank = len(x.dims)
    return raw.Transpose(x, [*range(rank - 2), rank - 1, rank - 2])


def adjoint_of(x: Tensor) -> Tensor:
    return raw.Conj(transposed(x)) if x.dtype.is_complex else transposed(x)


def as_column(x: TensorLike) -> Tensor:
    return raw.ExpandDims(x, -1)


def as_row(x: TensorLike) -> Tensor:
    return raw.ExpandDims(x, -2)


def identity(size: TensorLike, like: Any) -> Tensor:
    """The identity matrix in the dtype of `like`."""
    index = raw.Range(0, size, 1)
    return raw.Cast(raw.Equal(as_column(index), index), DstT=like.dtype)
