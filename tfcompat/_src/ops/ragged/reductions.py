"""Reductions over a ragged tensor's axes and over segments of its rows."""

from collections.abc import Callable
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.shape_rules import known_value
from tfcompat._src.graph.tensor import TensorLike
from tfcompat._src.ops.math import reductions
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.ragged.elementwise import broadcast_apply, map_flat_values
from tfcompat._src.ops.ragged.factories import as_rows
from tfcompat._src.ops.ragged.ragged_tensor import (
    RaggedLike,
    RaggedOrDense,
    RaggedTensor,
    as_dense_or_ragged,
    nested_in,
    positive_axis,
    rank_of,
)
from tfcompat._src.ops.ragged.row_partition import RowPartition, checked
from tfcompat._src.ops.ragged.shaping import expand_dims
from tfcompat._src.types import dtypes


def by_segments(combine: Callable[..., Any], data: RaggedLike, ids: RaggedLike, count: TensorLike) -> RaggedOrDense:
    """`combine` is a dense unsorted segment function. A segment's row is as long as its longest member."""
    data, ids = as_dense_or_ragged(data), as_dense_or_ragged(ids)
    if isinstance(ids, RaggedTensor):
        data = as_rows(data, ids.partition.dtype)
        same = raw.Equal(data.row_splits, ids.row_splits), "segment_ids.shape must be a prefix of data.shape"
        return by_segments(combine, data.values, ids.with_flat_values(checked(ids.flat_values, [same])).values, count)
    if not isinstance(data, RaggedTensor):
        return combine(data, ids, count)
    rows = data.partition
    ids = cast(ids, rows.dtype)
    lengths = raw.Maximum(raw.UnsortedSegmentMax(rows.row_lengths(), ids, count), 0)
    merged = RowPartition.from_row_lengths(lengths, False)
    segments = raw.GatherV2(ids, rows.value_rowids(), 0)
    places = raw.GatherV2(merged.row_splits(), raw.Maximum(segments, 0), 0) + rows.offsets_in_rows()
    places = raw.SelectV2(segments < 0, segments, places)
    return nested_in(by_segments(combine, data.values, places, merged.nvals()), [merged])


def _reduce_axis(dense: Callable[..., Any], combine: Callable[..., Any], x: RaggedOrDense, axis: int) -> RaggedOrDense:
    if not isinstance(x, RaggedTensor):
        return dense(x, axis)
    if axis == 0:
        return by_segments(combine, x, raw.Fill([x.nrows()], 0), 1)[0]
    if axis == 1:
        return by_segments(combine, x.values, x.value_rowids(), x.nrows())
    return x.with_values(_reduce_axis(dense, combine, x.values, axis - 1))


def reduce(
    dense: Callable[..., Any],
    combine: Callable[..., Any],
    x: RaggedLike,
    axis: TensorLike | None,
    keepdims: bool | None,
) -> RaggedOrDense:
    """`dense(x, axis)` reduces a dense tensor, and `combine` does the same over unsorted segments."""
    x = as_dense_or_ragged(x)
    if axis is None:
        result = dense(x.flat_values, None)
        return raw.Reshape(result, [1] * rank_of(x)) if keepdims else result
    if (axes := known_value(convert(axis, None, None, dtypes.int32))) is None:
        raise ValueError("axis must be known at graph construction time.")
    for each in sorted({positive_axis(each, x.dims) for each in axes.ravel().tolist()}, reverse=True):
        x = _reduce_axis(dense, combine, x, each)
        x = expand_dims(x, each) if keepdims else x
    return x


def _reducer(dense: Callable[..., Any], op_name: str) -> Callable[..., Any]:
    def reducer(
        input_tensor: RaggedLike, axis: TensorLike | None = None, keepdims: bool | None = False
    ) -> RaggedOrDense:
        return reduce(dense, getattr(raw, op_name), input_tensor, axis, keepdims)

    return reducer


reduce_sum = _reducer(reductions.reduce_sum, "UnsortedSegmentSum")
reduce_prod = _reducer(reductions.reduce_prod, "UnsortedSegmentProd")
reduce_min = _reducer(reductions.reduce_min, "UnsortedSegmentMin")
reduce_max = _reducer(reductions.reduce_max, "UnsortedSegmentMax")


def reduce_mean(
    input_tensor: RaggedLike, axis: TensorLike | None = None, keepdims: bool | None = False
) -> RaggedOrDense:
    return reduce_sum(input_tensor, axis, keepdims) / reduce_sum(
        map_flat_values(raw.OnesLike, input_tensor), axis, keepdims
    )


def reduce_variance(
    input_tensor: RaggedLike, axis: TensorLike | None = None, keepdims: bool | None = False
) -> RaggedOrDense:
    x = as_dense_or_ragged(input_tensor)
    if x.dtype.is_complex:
        raise ValueError("reduce_variance is not supported for RaggedTensors with complex dtypes.")
    mean = reduce_mean(x, axis, keepdims)
    return map_flat_values(raw.Maximum, reduce_mean(x * x, axis, keepdims) - mean * mean, 0)


def reduce_std(
    input_tensor: RaggedLike, axis: TensorLike | None = None, keepdims: bool | None = False
) -> RaggedOrDense:
    return map_flat_values(raw.Sqrt, reduce_variance(input_tensor, axis, keepdims))


def reduce_all(
    input_tensor: RaggedLike, axis: TensorLike | None = None, keepdims: bool | None = False
) -> RaggedOrDense:
    return map_flat_values(cast, reduce_prod(map_flat_values(cast, input_tensor, dtypes.int32), axis, keepdims), "bool")


def reduce_any(
    input_tensor: RaggedLike, axis: TensorLike | None = None, keepdims: bool | None = False
) -> RaggedOrDense:
    return map_flat_values(cast, reduce_sum(map_flat_values(cast, input_tensor, dtypes.int32), axis, keepdims), "bool")


def segment_mean(
    data: RaggedLike, segment_ids: RaggedLike, num_segments: TensorLike, sqrt_n: bool = False
) -> RaggedOrDense:
    totals = by_segments(raw.UnsortedSegmentSum, data, segment_ids, num_segments)
    counts = by_segments(raw.UnsortedSegmentSum, map_flat_values(raw.OnesLike, data), segment_ids, num_segments)
    return totals / (map_flat_values(raw.Sqrt, counts) if sqrt_n else counts)


def softmax(logits: RaggedLike, axis: TensorLike | None = None) -> RaggedOrDense:
    axis = -1 if axis is None else axis
    powers = map_flat_values(raw.Exp, broadcast_apply(raw.Sub, logits, reduce_max(logits, axis, True)))
    return powers / reduce_sum(powers, axis, True)
