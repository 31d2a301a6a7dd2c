"""Counting how often each integer occurs."""

from typing import Any

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import (
    ShapeError,
    bracketed,
    element_count,
    known_value,
    merge_dims,
    with_rank,
    with_rank_at_most,
)
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array.kernels.shape_checks import is_building, scalar_int
from tfcompat._src.ops.math.kernels.segments import reduce_rows
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, combine_at
from tfcompat._src.types.checks import require

_WEIGHTS = "T: index|float32|float64"


def _bins(values: Tensor, size: Tensor, weights: Tensor, flat: bool = False) -> int | None:
    count = scalar_int(size, "size")
    if count is not None and count < 0:
        raise ShapeError(f"size ({count}) must be non-negative")
    if element_count(weights.dims) and not is_building(values):
        shapes = f"Received {bracketed(weights.dims)} and {bracketed(values.dims)}"
        given = (element_count(weights.dims),) if flat and len(values.dims or ()) == 1 else weights.dims
        merge_dims(values.dims, given, f"`weights` must be the same shape as `arr` or a length-0 `Tensor`. {shapes}")
    return count


def _count(xp: ArrayModule, values: Array, row: Array, rows: int, size: int, weights: Array, binary: bool) -> Array:
    """A histogram for each of `rows` rows; `row` says to which one each value belongs."""
    require(values >= 0, "Input arr must be non-negative!")
    if binary or not weights.size:
        weights = xp.ones(values.shape, weights.dtype)
    bins = row * size + values
    if xp is not np or values.max(initial=0) >= size:
        bins = xp.where(values < size, bins, -1)
    counts = reduce_rows(xp, weights.reshape(-1), bins.reshape(-1), rows * size).reshape(rows, size)
    return xp.minimum(counts, 1) if binary else counts


@op(
    inputs="arr: int32, size: int32, weights: T",
    outputs="bins: T",
    attrs=_WEIGHTS,
    static="size",
    shape=lambda arr, size, weights: (_bins(arr, size, weights),),
)
def Bincount(xp: ArrayModule, arr: Array, size: Array, weights: Array) -> Array:
    return _count(xp, arr, 0, 1, size.item(), weights, False)[0]


def _dense_shape(input: Tensor, size: Tensor, weights: Tensor) -> Dims:
    dims = with_rank_at_most(input.dims, 2, f"Shape must be at most rank 2 but is rank {input.ndim}")
    count = _bins(input, size, weights)
    return None if dims is None else (*dims[:-1], count)


_COUNTING: dict[str, Any] = {"outputs": "output: T", "attrs": f"Tidx: index; {_WEIGHTS}"}


@op(inputs="input: Tidx, size: Tidx, weights: T", static="size", shape=_dense_shape, **_COUNTING)
def DenseBincount(xp: ArrayModule, input: Array, size: Array, weights: Array, *, binary_output: bool = False) -> Array:
    if input.ndim < 2:
        return _count(xp, input, 0, 1, size.item(), weights, binary_output)[0]
    return _count(xp, input, xp.arange(len(input))[:, None], len(input), size.item(), weights, binary_output)


def _sparse_shape(indices: Tensor, values: Tensor, dense_shape: Tensor, size: Tensor, weights: Tensor) -> Dims:
    (rank,) = with_rank(dense_shape.dims, 1, "dense_shape must be a vector")
    at_run = "indices must be a matrix with a row for each value and a column for each dimension"
    merge_dims(indices.dims, (*with_rank(values.dims, 1, "values must be a vector"), rank), at_run)
    count, dims = _bins(values, size, weights), known_value(dense_shape)
    if rank not in (None, 1, 2):
        raise ShapeError("Input must be less than rank 2")
    return None if rank is None else (count,) if rank == 1 else (None if dims is None else int(dims[0]), count)


@op(
    inputs="indices: int64, values: Tidx, dense_shape: int64, size: Tidx, weights: T",
    static="dense_shape size",
    shape=_sparse_shape,
    **_COUNTING,
)
def SparseBincount(
    xp: ArrayModule,
    indices: Array,
    values: Array,
    dense_shape: Array,
    size: Array,
    weights: Array,
    *,
    binary_output: bool = False,
) -> Array:
    require(indices >= 0, "A sparse index is out of bounds: it is negative")
    if dense_shape.size == 1:
        return _count(xp, values, 0, 1, size.item(), weights, binary_output)[0]
    row, rows = indices[:, 0], int(dense_shape[0])
    require((row >= 0) & (row < rows), f"Index out of bound: the row of each value must be in [0, {rows})")
    return _count(xp, values, row, rows, size.item(), weights, binary_output)


def _ragged_shape(splits: Tensor, values: Tensor, size: Tensor, weights: Tensor) -> Dims:
    (length,) = with_rank(splits.dims, 1, "splits must be a vector")
    if length == 0:
        raise ShapeError("Splits must be non-empty")
    return length and length - 1, _bins(values, size, weights, flat=True)


@op(inputs="splits: int64, values: Tidx, size: Tidx, weights: T", static="size", shape=_ragged_shape, **_COUNTING)
def RaggedBincount(
    xp: ArrayModule, splits: Array, values: Array, size: Array, weights: Array, *, binary_output: bool = False
) -> Array:
    require(splits[0] == 0, "Splits must start with 0, not with {}", splits[0])
    require(
        splits[-1] == values.size,
        f"Splits must end with the number of values, got {{}} instead of {values.size}",
        splits[-1],
    )
    if xp is np and ((lengths := np.diff(splits)) >= 0).all():
        row = np.arange(len(lengths)).repeat(lengths).reshape(values.shape)
    else:
        ends = xp.clip(splits[1:], 0, values.size)
        row = combine_at(xp.zeros(values.size + 1, np.int32), ends, xp.ones_like(ends, np.int32))[:-1].cumsum()
        row = row.astype(splits.dtype).reshape(values.shape)
    return _count(xp, values, row, len(splits) - 1, size.item(), weights, binary_output)


for _each in (Bincount, DenseBincount, SparseBincount, RaggedBincount):
    _each.no_gradient()
