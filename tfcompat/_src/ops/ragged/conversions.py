"""Ragged tensors from dense and sparse ones, and dense ones from ragged."""

from typing import Any

import numpy as np

from tfcompat._src.composites.sparse_tensor import as_sparse, is_sparse
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import creation
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.ragged.factories import as_rows
from tfcompat._src.ops.ragged.indexing import take_ranges
from tfcompat._src.ops.ragged.ragged_tensor import RaggedTensor, nested_in, rank_of
from tfcompat._src.ops.ragged.row_partition import RowPartition, checked, count_up, index_tensor
from tfcompat._src.types.dtypes import DType
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.util.narrowing import not_none


def _unpadded_lengths(tensor: Tensor, padding: TensorLike, dtype: DType) -> Tensor:
    padding = convert(padding, tensor.dtype, "padding")
    if tensor.dims is not None:
        padding.shape.assert_is_compatible_with(tensor.shape[2:])
    filled = raw.Any(raw.NotEqual(tensor, padding), raw.Range(2, raw.Rank(tensor), 1))
    ends = cast(filled, dtype) * (count_up(raw.Shape(tensor, out_type=dtype)[1]) + 1)
    return raw.Maximum(raw.Max(ends, 1), 0)


def _cut(rows: RaggedTensor, lengths: TensorLike) -> RaggedTensor:
    """The starts of rows that are equally long."""
    lengths = cast(index_tensor(lengths, "lengths"), rows.partition.dtype)
    starts = rows.row_starts()
    starts.shape.assert_is_compatible_with(lengths.shape)
    return take_ranges(rows.values, starts, starts + raw.Minimum(lengths, not_none(rows.uniform_row_length)), 1)


def from_tensor(
    tensor: Tensor, lengths: Any, padding: TensorLike | None, ragged_rank: int, dtype: DType
) -> RaggedTensor:
    if lengths is not None and padding is not None:
        raise ValueError("Specify argument `lengths` or `padding`, but not both.")
    if not isinstance(ragged_rank, int):
        raise TypeError(f"Argument `ragged_rank` must be an int. Received {ragged_rank}.")
    if ragged_rank <= 0:
        raise ValueError(f"Argument `ragged_rank` must be greater than 0. Received {ragged_rank}.")
    tensor.shape.with_rank_at_least(ragged_rank + 1)
    rows = as_rows(tensor, dtype)
    if isinstance(lengths, (list, tuple)) and lengths and not isinstance(lengths[0], (int, float, np.integer)):
        if ragged_rank not in (1, len(lengths)):
            raise ValueError("If `lengths` is a tuple of row_lengths, then `ragged_rank` must be len(lengths).")
        rows = _cut(rows, lengths[0])
        return rows.with_values(from_tensor(rows.flat_values, lengths[1:], None, 1, dtype)) if lengths[1:] else rows
    if ragged_rank > 1:
        return rows.with_values(from_tensor(rows.flat_values, lengths, padding, ragged_rank - 1, dtype))
    lengths = lengths if padding is None else _unpadded_lengths(tensor, padding, dtype)
    return rows if lengths is None else _cut(rows, lengths)


def from_sparse(st_input: object, dtype: DType) -> RaggedTensor:
    if not is_sparse(st_input):
        raise TypeError(f"Argument `st_input` must be of type SparseTensor, but is of type {type(st_input).__name__}.")
    x = as_sparse(st_input)
    if 2 not in (x.shape.rank, x.indices.dims and x.indices.dims[1]):
        raise ValueError("rank(st_input) must be 2.")
    rows = x.indices[:, 0]
    partition = RowPartition.from_value_rowids(rows, x.dense_shape[0], False)
    fits = raw.Equal(partition.offsets_in_rows(), x.indices[:, 1]) & raw.Equal(partition.value_rowids(), rows)
    return nested_in(checked(x.values, [(fits, "SparseTensor is not right-ragged")]), [partition.with_dtype(dtype)])


def to_tensor(x: RaggedTensor, default_value: TensorLike | None, shape: Any) -> Tensor:
    dtype = x.partition.dtype
    default = creation.zeros([], x.dtype) if default_value is None else convert(default_value, x.dtype, "default_value")
    if not isinstance(shape, Tensor):
        wanted = shape.static if isinstance(shape, TensorShape) else shape
        if wanted is not None and x.dims is not None and len(wanted) != rank_of(x):
            raise ValueError(f"rt_input.shape and shape={wanted} are incompatible: their ranks differ")
        known = x.dims or (None,) * len(wanted or ())
        sizes = [own if size is None else size for size, own in zip(wanted or known, known)]
        shape = [
            -1 if size is None else cast(size, dtype) if isinstance(size, Tensor) else size for size in sizes
        ] or -1
    kinds = ["ROW_SPLITS"] * x.ragged_rank
    inputs = convert(shape, None, "shape", dtype), x.flat_values, default, list(x.nested_row_splits)
    return raw.RaggedTensorToTensor(*inputs, row_partition_types=kinds)
