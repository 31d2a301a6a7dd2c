"""Picking rows and values of a ragged tensor: slices, gathers and masks."""

from typing import Any, overload

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import known_int
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import gather as gathering
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.ragged.factories import as_rows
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
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType


def splits_dtype(*values: RaggedOrDense) -> DType:
    """The dtype that the ragged ones among `values` have for their row splits."""
    found = {x.partition.dtype for x in values if isinstance(x, RaggedTensor)}
    if len(found) > 1:
        raise ValueError("Input RaggedTensors have mismatched row_splits dtypes; use with_row_splits_dtype().")
    return found.pop() if found else dtypes.int64


def take_ranges(values: RaggedOrDense, starts: Tensor, limits: Tensor, step: TensorLike) -> RaggedTensor:
    splits, positions = raw.RaggedRange(starts, limits, step, Tsplits=starts.dtype)
    return nested_in(take_rows(values, positions), [RowPartition(splits)])


@overload
def take_rows(x: RaggedTensor, rows: Tensor) -> RaggedTensor: ...
@overload
def take_rows(x: Tensor, rows: Tensor) -> Tensor: ...
def take_rows(x: RaggedOrDense, rows: Tensor) -> RaggedOrDense:
    """The rows of a dense or ragged tensor at a vector of indices."""
    if not isinstance(x, RaggedTensor):
        return raw.GatherV2(x, rows, 0)
    taken = take_ranges(x.values, raw.GatherV2(x.row_starts(), rows, 0), raw.GatherV2(x.row_limits(), rows, 0), 1)
    return nested_in(taken.values, [RowPartition(taken.row_splits, x.uniform_row_length)])


def _row_bounds(x: RaggedTensor, key: slice) -> tuple[Tensor, Tensor, Tensor]:
    """Where a slice of each row starts and stops among the values, and its step."""
    dtype, lengths = x.partition.dtype, x.partition.row_lengths()
    step = cast(1 if key.step is None else key.step, dtype)
    backwards = cast(step < 0, dtype)
    first, last = raw.ZerosLike(lengths) - backwards, lengths - backwards

    def bound(given: TensorLike | None, forward: Tensor, backward: Tensor) -> Tensor:
        if given is None:
            return raw.SelectV2(step < 0, backward, forward)
        given = cast(convert(given, None, None, dtype), dtype)
        return raw.Minimum(raw.Maximum(raw.SelectV2(given < 0, given + lengths, given), first), last)

    return x.row_starts() + bound(key.start, first, last), x.row_starts() + bound(key.stop, last, first), step


def _is_everything(key: object) -> bool:
    return isinstance(key, slice) and key.start is None and key.stop is None and key.step is None


def _without_ellipsis(keys: list[Any], rank: int | None) -> list[Any]:
    if not keys or keys[0] is not Ellipsis:
        return keys
    if rank is None:
        raise ValueError("Ellipsis not supported for unknown shape RaggedTensors")
    return [slice(None)] * (rank - sum(key is not None for key in keys[1:])) + keys[1:]


def _check_key(key: object) -> None:
    parts = (key.start, key.stop, key.step) if isinstance(key, slice) else (key,)
    for part in parts:
        if not (part is None or hasattr(part, "__index__") or (isinstance(part, Tensor) and part.dtype.is_integer)):
            raise TypeError(
                f"Only integers, slices, ellipsis, tf.newaxis and integer scalars are valid indices: {key!r}"
            )


def getitem(x: RaggedOrDense, keys: list[Any]) -> RaggedOrDense:
    if not isinstance(x, RaggedTensor):
        return x[tuple(keys)] if keys else x
    if x.dims is not None and sum(key is not None and key is not Ellipsis for key in keys) > rank_of(x):
        raise IndexError("Too many indices for RaggedTensor")
    if not (keys := _without_ellipsis(keys, x.shape.rank)):
        return x
    key, *rest = keys
    _check_key(key)
    if key is None:
        inner = getitem(x, rest)
        return _in_rows(inner, row_count(inner, x.partition.dtype), 1)
    if isinstance(key, slice):
        return _index_rows(x if _is_everything(key) else take_rows(x, count_up(x.nrows())[key]), rest)
    if executing_eagerly() and (count := x.partition.static_nrows) is not None and not -count <= int(key) < count:
        raise IndexError(f"Row key {key} out of bounds")
    return getitem(x.values[x.row_starts()[key] : x.row_limits()[key]], rest)


def _in_rows(values: RaggedOrDense, length: TensorLike, rows: TensorLike) -> RaggedTensor:
    length = cast(length, splits_dtype(values))
    return nested_in(values, [RowPartition.from_uniform_row_length(length, None, rows, False)])


def _index_rows(x: RaggedTensor, keys: list[Any]) -> RaggedOrDense:
    """Applies `keys` to each row."""
    if not (keys := _without_ellipsis(keys, None if x.dims is None else rank_of(x) - 1)):
        return x
    key, *rest = keys
    _check_key(key)
    if key is None:
        inner = _index_rows(x, rest)
        return _in_rows(inner, 1, row_count(inner))
    if not isinstance(key, slice):
        if (length := x.uniform_row_length) is None:
            raise ValueError("Cannot index into an inner ragged dimension.")
        return getitem(take_rows(x.values, x.row_starts() + count_up(length)[key]), [slice(None), *rest])
    if not _is_everything(key):
        length = None if x.uniform_row_length is None else raw.Size(count_up(x.uniform_row_length)[key])
        x = take_ranges(x.values, *_row_bounds(x, key))
        x = nested_in(
            x.values, [RowPartition(x.row_splits, length if length is None else cast(length, x.partition.dtype))]
        )
    return x.with_values(getitem(x.values, [slice(None), *rest])) if rest else x


def _shaped_like(values: RaggedOrDense, indices: Tensor) -> RaggedOrDense:
    """`values`, which has one row for each of the dense `indices`, arranged as they are."""
    if indices.dims == ():
        return values[0]
    shape = raw.Shape(indices, out_type=splits_dtype(values))
    for axis in reversed(range(1, rank_of(indices))):
        values = _in_rows(values, shape[axis], raw.Prod(shape[:axis], 0))
    return values


def _gather_rows(params: RaggedOrDense, indices: RaggedOrDense) -> RaggedOrDense:
    if isinstance(indices, RaggedTensor):
        return indices.with_values(_gather_rows(params, indices.values))
    if not isinstance(params, RaggedTensor):
        return raw.GatherV2(params, indices, 0)
    if indices.dims is None:
        raise ValueError("rank(indices) must be known statically")
    return _shaped_like(take_rows(params, raw.Reshape(indices, [-1])), indices)


def _per_row(column: Tensor, like: RaggedOrDense) -> Tensor:
    """A vector with a value for each row of `like`, spread over the flat values of that row."""
    for partition in getattr(like, "partitions", ()):
        column = raw.GatherV2(column, partition.value_rowids(), 0)
    flat = getattr(like, "flat_values", like)
    return raw.Reshape(column, [-1, *[1] * (rank_of(flat) - 1)])


def _gather_in_each_row(params: RaggedTensor, indices: RaggedOrDense) -> RaggedOrDense:
    flat = cast(indices.flat_values if isinstance(indices, RaggedTensor) else indices, params.partition.dtype)
    inside = (flat >= 0) & (flat < _per_row(params.partition.row_lengths(), indices))
    flat = checked(flat, [(inside, "An index is not in the bounds of its row")]) + _per_row(
        params.row_starts(), indices
    )
    return _gather_rows(params.values, indices.with_flat_values(flat) if isinstance(indices, RaggedTensor) else flat)


def _gather(params: RaggedOrDense, indices: RaggedOrDense, axis: int, batch_dims: int) -> RaggedOrDense:
    if not isinstance(params, RaggedTensor) and not isinstance(indices, RaggedTensor):
        return gathering.gather(params, indices, axis=axis, batch_dims=batch_dims)
    if axis == 0:
        return _gather_rows(params, indices)
    dtype = splits_dtype(params, indices)
    rows = as_rows(params, dtype)
    if batch_dims == 0:
        indices = _gather_rows(_with_outer_axis(indices, dtype), raw.Fill([rows.nrows()], 0))
    fits = raw.Equal(rows.nrows(), row_count(indices, dtype)), "The batch dimensions of params and indices differ"
    rows = nested_in(rows.values, [RowPartition(checked(rows.row_splits, [fits]), rows.uniform_row_length)])
    if axis == 1:
        return _gather_in_each_row(rows, indices)
    if batch_dims <= 1:
        return rows.with_values(_gather(rows.values, _gather_rows(indices, rows.value_rowids()), axis - 1, 1))
    indices = as_rows(indices, dtype)
    same = raw.Equal(rows.row_splits, indices.row_splits), "The batch dimensions of params and indices differ"
    inner = _gather(rows.values, indices.values, axis - 1, batch_dims - 1)
    return nested_in(inner, [RowPartition(checked(rows.row_splits, [same]), rows.uniform_row_length)])


def _with_outer_axis(x: RaggedOrDense, dtype: DType) -> RaggedOrDense:
    return _in_rows(x, row_count(x, dtype), 1) if isinstance(x, RaggedTensor) else raw.ExpandDims(x, 0)


def gather(
    params: RaggedLike, indices: RaggedLike, axis: int | Tensor | None = None, batch_dims: int = 0
) -> RaggedOrDense:
    params, indices = as_dense_or_ragged(params), as_dense_or_ragged(indices)
    if batch_dims != indices.shape.rank:
        batch_dims = positive_axis(batch_dims, indices.dims, "batch_dims")
    axis = batch_dims if axis is None else known_int(axis) if isinstance(axis, Tensor) else axis
    axis = positive_axis(axis, params.dims)
    if axis < batch_dims:
        raise ValueError("axis must be greater than or equal to batch_dims")
    return _gather(params, indices, axis, batch_dims)


def gather_nd(params: RaggedLike, indices: RaggedLike, batch_dims: int = 0) -> RaggedOrDense:
    if batch_dims:
        raise ValueError("batch_dims != 0 is not supported for ragged gather yet.")
    params, indices = as_dense_or_ragged(params), as_dense_or_ragged(indices)
    if isinstance(indices, RaggedTensor):
        if indices.flat_values.dims is None or rank_of(indices.flat_values) < 2:
            raise ValueError("The innermost dimension of indices may not be ragged")
        return indices.with_flat_values(gather_nd(params, indices.flat_values))
    if not indices.dims or not indices.dims[-1]:
        raise ValueError("indices.shape[-1] must be statically known and positive")
    if not isinstance(params, RaggedTensor):
        return raw.GatherNd(params, indices)
    dtype = params.partition.dtype
    positions, *columns = raw.Unpack(cast(indices, dtype), num=indices.dims[-1], axis=-1)
    for column in columns:
        rows = as_rows(params, dtype)
        inside = (column >= 0) & (column < raw.GatherV2(rows.row_lengths(), positions, 0))
        column = checked(column, [(inside, "An index is not in the bounds of its row")])
        params, positions = rows.values, raw.GatherV2(rows.row_starts(), positions, 0) + column
    return _gather_rows(params, positions)


def _mask(data: RaggedOrDense, mask: RaggedOrDense, dtype: DType) -> RaggedOrDense:
    if not isinstance(mask, RaggedTensor) and rank_of(mask) == 1:
        fits = raw.Equal(row_count(data), row_count(mask)), "The mask must have the shape of the data's first axes"
        return take_rows(data, raw.Reshape(raw.Where(checked(mask, [fits])), [-1]))
    data, mask = as_rows(data, dtype), as_rows(mask, dtype)
    same = raw.Equal(data.row_splits, mask.row_splits), "Inputs must have identical ragged splits"
    partition = RowPartition(checked(mask.row_splits, [same]), mask.uniform_row_length)
    kept = _mask(data.values, mask.values, dtype)
    if rank_of(mask) > 2:
        return nested_in(kept, [partition])
    return in_rows_of(
        kept, raw.UnsortedSegmentSum(cast(known_dense(mask.values), dtype), partition.value_rowids(), mask.nrows())
    )


def boolean_mask(data: RaggedLike, mask: RaggedLike, name: str | None = None) -> RaggedOrDense:
    """Drops what is false along the mask's last axis, and keeps every axis."""
    with op_scope(name, "RaggedMask", [data, mask]):
        data, mask = as_dense_or_ragged(data, name="data"), as_dense_or_ragged(mask, dtypes.bool_, name="mask")
        if not mask.dims:
            raise ValueError(
                "mask.shape.ndims must be known statically." if mask.dims is None else "mask cannot be scalar."
            )
        return _mask(data, mask, splits_dtype(data, mask))
