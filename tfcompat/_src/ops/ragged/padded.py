"""Ragged ops that pad their operands with zeros, run the dense op, and cut the result back."""

from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.math import matmul as products
from tfcompat._src.ops.math import reductions
from tfcompat._src.ops.ragged.factories import as_rows
from tfcompat._src.ops.ragged.indexing import splits_dtype
from tfcompat._src.ops.ragged.ragged_tensor import (
    RaggedLike,
    RaggedOrDense,
    RaggedTensor,
    as_dense_or_ragged,
    known_dense,
    positive_axis,
    rank_of,
)
from tfcompat._src.ops.ragged.row_partition import checked

_TURNS = ("transpose", "adjoint")


def cumsum(x: RaggedLike, axis: int = 0, exclusive: bool = False, reverse: bool = False) -> RaggedOrDense:
    x = as_dense_or_ragged(x)
    axis = positive_axis(axis, x.dims)
    if not isinstance(x, RaggedTensor):
        return reductions.cumsum(x, axis, exclusive, reverse)
    if axis > 1:
        return x.with_values(cumsum(x.values, axis - 1, exclusive, reverse))
    sums = reductions.cumsum(x.to_tensor(), axis, exclusive, reverse)
    places = x.with_flat_values(raw.Range(0, raw.Shape(x.flat_values)[0], 1)).to_sparse().indices
    return x.with_flat_values(raw.GatherNd(sums, places))


def _matrix_sizes(x: RaggedTensor, turned: bool) -> tuple[Tensor, Tensor]:
    """The numbers of rows and of columns of each matrix in a batch."""
    rows = x.partition.row_lengths()
    widths = as_rows(x.values, rows.dtype).row_lengths()
    columns = raw.Maximum(raw.UnsortedSegmentMax(widths, x.value_rowids(), x.nrows()), 0)
    even = raw.Equal(widths, raw.GatherV2(columns, x.value_rowids(), 0))
    columns = checked(columns, [(even, "The matrices in `a` and `b` may not be ragged in their innermost dimension.")])
    return (columns, rows) if turned else (rows, columns)


def _batch_matmul(a: RaggedTensor, b: RaggedTensor, options: dict[str, Any]) -> RaggedTensor:
    turn_a, turn_b = (any(options.get(f"{turn}_{side}") for turn in _TURNS) for side in "ab")
    (rows, inner), (other_inner, columns) = _matrix_sizes(a, turn_a), _matrix_sizes(b, turn_b)
    empty = raw.Equal(a.row_lengths() * b.row_lengths(), 0)  # a matrix without rows does not tell its width
    rows = checked(rows, [(raw.Equal(inner, other_inner) | empty, "Matrix size-incompatible in a ragged batch")])
    product = RaggedTensor.from_tensor(
        products.matmul(a.to_tensor(), b.to_tensor(), **options), lengths=rows, row_splits_dtype=rows.dtype
    )
    if not turn_b and not isinstance(b.values, RaggedTensor):
        return product
    widths = raw.GatherV2(columns, product.value_rowids(), 0)
    return product.with_values(
        RaggedTensor.from_tensor(known_dense(product.values), lengths=widths, row_splits_dtype=rows.dtype)
    )


def matmul(a: RaggedLike, b: RaggedLike, **options: Any) -> RaggedOrDense:
    """The matrices of a batch may differ in size, but each is rectangular."""
    a, b = as_dense_or_ragged(a), as_dense_or_ragged(b)
    if not (isinstance(a, RaggedTensor) or isinstance(b, RaggedTensor)):
        return products.matmul(a, b, **options)
    if a.dtype != b.dtype:
        raise ValueError("`a` and `b` must have the same dtype.")
    ranks = {x.shape.rank for x in (a, b)} - {None}
    if len(ranks) != 1:
        plain = isinstance(a, RaggedTensor) and not any(options.get(f"{turn}_a") for turn in _TURNS)
        if plain and not isinstance(b, RaggedTensor) and b.shape.rank == 2 and rank_of(a.flat_values) >= 2:
            return a.with_flat_values(products.matmul(a.flat_values, b, **options))
        raise ValueError("`a` and `b` must have the same rank. The rank of at least one must be known.")
    rank, dtype = ranks.pop(), splits_dtype(a, b)
    a, b = as_rows(a, dtype), as_rows(b, dtype)
    if rank == 2:
        a, b = (RaggedTensor.from_row_lengths(x, [x.nrows()]) for x in (a, b))
        return _batch_matmul(a, b, options).values
    batches = [x.nrows() if rank == 3 else raw.ConcatV2([[x.nrows()], x.row_lengths()], 0) for x in (a, b)]
    same = raw.Equal(*batches, incompatible_shape_error=False)
    splits = checked(a.row_splits, [(same, "Batch dimensions of `a` and `b` do not have the same size.")])
    a = RaggedTensor.from_row_splits(a.values, splits, validate=False)
    return _batch_matmul(a, b, options) if rank == 3 else a.with_values(matmul(a.values, b.values, **options))
