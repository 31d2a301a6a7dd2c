"""Joining ragged tensors and changing their axes."""

import typing
from collections.abc import Sequence
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import known_value
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import concat as joining
from tfcompat._src.ops.array.reshape import sizes_of
from tfcompat._src.ops.array.sorting import argsort
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.ragged.factories import as_rows
from tfcompat._src.ops.ragged.indexing import getitem, splits_dtype, take_rows
from tfcompat._src.ops.ragged.ragged_tensor import (
    RaggedLike,
    RaggedOrDense,
    RaggedTensor,
    as_dense_or_ragged,
    in_rows_of,
    known_dense,
    nested_in,
    positive_axis,
    rank_of,
    row_count,
)
from tfcompat._src.ops.ragged.row_partition import RowPartition, checked, count_up
from tfcompat._src.types.arrays import Dims
from tfcompat._src.types.dtypes import DType
from tfcompat._src.util.narrowing import not_none


def merge_dims(x: RaggedOrDense, outer: int, inner: int) -> RaggedOrDense:
    if outer == inner:
        return x
    if not isinstance(x, RaggedTensor):
        sizes = sizes_of(x)
        return raw.Reshape(x, [*sizes[:outer], raw.Prod(sizes[outer : inner + 1], 0), *sizes[inner + 1 :]])
    if outer == 0:
        return merge_dims(x.values, 0, inner - 1)
    if outer > 1:
        return x.with_values(merge_dims(x.values, outer - 1, inner - 1))
    rows = as_rows(x.values, x.partition.dtype)
    uniform = (
        x.uniform_row_length * rows.uniform_row_length
        if x.uniform_row_length is not None and rows.uniform_row_length is not None
        else None
    )
    partition = RowPartition(raw.GatherV2(rows.row_splits, x.row_splits, 0), uniform)
    return merge_dims(nested_in(rows.values, [partition]), 1, inner - 1)


def expand_dims(input: RaggedLike, axis: int) -> RaggedOrDense:
    x = as_dense_or_ragged(input)
    if not isinstance(x, RaggedTensor):
        return raw.ExpandDims(x, axis)
    axis = positive_axis(axis, x.dims and (*x.dims, 1))
    if axis > 1:
        return x.with_values(expand_dims(x.values, axis - 1))
    return getitem(x, [slice(None)] * axis + [None])


def _squeeze(x: RaggedOrDense, axis: int) -> RaggedOrDense:
    if not isinstance(x, RaggedTensor):
        return raw.Squeeze(x, squeeze_dims=[axis])
    if axis > 1:
        return x.with_values(_squeeze(x.values, axis - 1))
    lengths = x.row_lengths(axis)
    flat = checked(
        x.flat_values, [(raw.Equal(known_dense(lengths), 1), f"Can not squeeze dim[{axis}], expected a dimension of 1")]
    )
    return x.with_flat_values(flat).values


def squeeze(input: RaggedLike, axis: int | Sequence[int] | None = None) -> RaggedOrDense:
    x = as_dense_or_ragged(input)
    if axis is None:
        raise ValueError("Ragged.squeeze must have an axis argument.")
    for each in sorted({positive_axis(each, x.dims) for each in ([axis] if isinstance(axis, int) else axis)})[::-1]:
        x = _squeeze(x, each)
    return x


def _concat(parts: Sequence[RaggedOrDense], axis: int, dtype: DType) -> RaggedOrDense:
    if len(parts) == 1:
        return parts[0]
    if axis == 0 and not any(isinstance(part, RaggedTensor) for part in parts):
        return raw.ConcatV2(typing.cast("Sequence[Tensor]", parts), 0)
    rows = [as_rows(part, dtype) for part in parts]
    if axis == 0:
        return in_rows_of(_concat([x.values for x in rows], 0, dtype), raw.ConcatV2([x.row_lengths() for x in rows], 0))
    if axis == 1:
        fits = [(raw.Equal(rows[0].nrows(), x.nrows()), "Input tensors have incompatible shapes.") for x in rows[1:]]
        count = checked(rows[0].nrows(), fits)
        order = raw.Transpose(raw.Reshape(count_up(count * len(rows)), [len(rows), -1]), [1, 0])
        mixed = take_rows(_concat(rows, 0, dtype), raw.Reshape(order, [-1]))
        return nested_in(mixed.values, [RowPartition(mixed.row_splits[:: len(rows)])])
    same = [(raw.Equal(rows[0].row_splits, x.row_splits), "Inputs must have identical ragged splits") for x in rows[1:]]
    values = [x.values for x in rows]
    dense = not any(isinstance(each, RaggedTensor) for each in values)
    joined = raw.ConcatV2(typing.cast("list[Tensor]", values), axis - 1) if dense else _concat(values, axis - 1, dtype)
    return nested_in(joined, [RowPartition(checked(rows[0].row_splits, same), rows[0].uniform_row_length)])


def _operands(values: RaggedLike | Sequence[RaggedLike]) -> tuple[list[RaggedOrDense], Dims]:
    """The tensors to join, and the dims of one whose rank is known."""
    values = values if isinstance(values, (list, tuple)) else [typing.cast("RaggedLike", values)]
    if not values:
        raise ValueError("rt_inputs may not be empty.")
    hint = next((x.dtype for x in values if isinstance(x, RaggedTensor)), None)
    parts = [as_dense_or_ragged(x, None, hint) for x in values]
    dims: Any = next((x.dims for x in parts if x.dims is not None), None)
    for part in parts if dims is not None else ():
        part.shape.assert_has_rank(len(dims))
    return parts, dims


def concat(values: RaggedLike | Sequence[RaggedLike], axis: int) -> RaggedOrDense:
    parts, dims = _operands(values)
    return parts[0] if len(parts) == 1 else _concat(parts, positive_axis(axis, dims), splits_dtype(*parts))


def stack(values: RaggedLike | Sequence[RaggedLike], axis: int = 0, name: str | None = None) -> RaggedOrDense:
    """Like `tf.stack`, for tensors that may differ in size."""
    with op_scope(name, "RaggedConcat"):
        parts, dims = _operands(values)
        axis, dtype = positive_axis(axis, None if dims is None else (*dims, 1)), splits_dtype(*parts)
        if dims == ():
            return raw.Pack(typing.cast("list[Tensor]", parts))
        if axis == 0:
            joined = _concat([as_rows(x, dtype) if rank_of(x) > 1 else x for x in parts], 0, dtype)
            return in_rows_of(joined, raw.Pack([row_count(x, dtype) for x in parts]))
        expanded = [expand_dims(x if rank_of(x) == 1 else as_rows(x, dtype), axis) for x in parts]
        return _concat(expanded, axis, dtype)


def _tile(x: RaggedOrDense, multiples: Tensor, once: list[bool]) -> RaggedOrDense:
    if not isinstance(x, RaggedTensor):
        return raw.Tile(x, multiples)
    values = _tile(x.values, raw.ConcatV2([[1], multiples[2:]], 0), [True, *once[2:]])
    x = nested_in(values, [x.partition])
    if not once[1]:
        repeated = take_rows(x, count_up(x.nrows() * multiples[1]) // raw.Maximum(multiples[1], 1))
        x = in_rows_of(repeated.values, x.row_lengths() * multiples[1])
    return x if once[0] else take_rows(x, raw.Tile(count_up(x.nrows()), multiples[:1]))


def tile(input: RaggedLike, multiples: TensorLike) -> RaggedOrDense:
    x = as_dense_or_ragged(input)
    multiples = cast(convert(multiples), splits_dtype(x))
    known = known_value(multiples)
    return _tile(x, multiples, [False] * (x.ragged_rank + 2) if known is None else (known == 1).tolist())


def reverse(tensor: RaggedLike, axis: TensorLike) -> RaggedOrDense:
    x = as_dense_or_ragged(tensor)
    axes = {positive_axis(each, x.dims) for each in known_value(convert(axis)).tolist()}
    return getitem(x, [slice(None, None, -1 if each in axes else None) for each in range(rank_of(x))])


def stack_dynamic_partitions(
    data: RaggedLike, partitions: RaggedLike, num_partitions: TensorLike, name: str | None = None
) -> RaggedTensor:
    """Row i of the result holds the slices of `data` whose partition is i."""
    with op_scope(name, "SegmentStack", [data, partitions, num_partitions]):
        data, ids = as_dense_or_ragged(data), as_dense_or_ragged(partitions)
        if ids.dims is None:
            raise ValueError("partitions must have known rank.")
        if ids.dims == ():
            data, ids = expand_dims(data, 0), raw.ExpandDims(known_dense(ids), 0)
        data, ids = (
            merge_dims(data, 0, rank_of(ids) - 1),
            cast(known_dense(merge_dims(ids, 0, rank_of(ids) - 1)), splits_dtype(data)),
        )
        order = argsort(
            checked(ids, [(raw.Equal(row_count(data), row_count(ids)), "data and partitions differ in shape")]),
            stable=True,
        )
        partition = RowPartition.from_value_rowids(raw.GatherV2(ids, order, 0), num_partitions)
        return nested_in(take_rows(data, order), [partition])


def split(
    value: RaggedLike, num_or_size_splits: TensorLike, axis: int = 0, num: int | None = None
) -> list[RaggedOrDense]:
    x = as_dense_or_ragged(value)
    axis = positive_axis(axis, x.dims)
    if not isinstance(x, RaggedTensor):
        return [*joining.split(x, num_or_size_splits, axis, num)]
    if isinstance(num_or_size_splits, int) and num_or_size_splits == 1:
        return [x]
    if axis > 1:
        return [x.with_values(part) for part in split(x.values, num_or_size_splits, axis - 1, num)]
    if axis == 0:
        return [take_rows(x, rows) for rows in joining.split(count_up(x.nrows()), num_or_size_splits, 0, num)]
    if not x.partition.is_uniform():
        raise ValueError("Cannot split a ragged dimension.")
    places = raw.Reshape(count_up(x.partition.nvals()), [x.nrows(), not_none(x.uniform_row_length)])
    return [
        RaggedTensor.from_uniform_row_length(
            take_rows(x.values, raw.Reshape(part, [-1])), raw.Shape(part, out_type=part.dtype)[1], x.nrows()
        )
        for part in joining.split(places, num_or_size_splits, 1, num)
    ]
