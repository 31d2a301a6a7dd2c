"""Evenly spaced numbers, and histograms over evenly spaced bins."""

from __future__ import annotations

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import known_int
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.graph.tensor_types import underlying
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike

_WIDENING = [dtypes.int32, dtypes.int64, dtypes.float16, dtypes.bfloat16, dtypes.float32, dtypes.float64]


def range(
    start: TensorLike,
    limit: TensorLike | None = None,
    delta: TensorLike = 1,
    dtype: DTypeLike | None = None,
    name: str | None = "range",
) -> Tensor:
    """The numbers from `start` up to `limit`, which is left out, `delta` apart. One argument is the limit, from 0.

    The dtype is by default the widest of the arguments'. A `delta` of 0, or one that leads away from `limit`, is an
    error.

    >>> tf.range(2, 9, 3).numpy()
    array([2, 5, 8], dtype=int32)
    """
    if limit is None:
        start, limit = 0, start
    dtype = None if dtype is None else dtypes.as_dtype(dtype).base_dtype
    with op_scope(name, "Range", [start, limit, delta]) as name:
        bounds = [
            convert(value, None if isinstance(underlying(value), TensorOperators) else dtype, label)
            for value, label in ((start, "start"), (limit, "limit"), (delta, "delta"))
        ]
        if dtype is None:
            found = [bound.dtype.base_dtype for bound in bounds]
            if not all(each in _WIDENING for each in found):
                raise TypeError(f"range cannot infer a dtype from {found}; pass `dtype`.")
            dtype = max(found, key=_WIDENING.index)
        return raw.Range(*[cast(bound, dtype) for bound in bounds], name=name)


def linspace(
    start: TensorLike, stop: TensorLike, num: TensorLike, name: str | None = None, axis: TensorLike = 0
) -> Tensor:
    """`num` values from `start` to `stop`, both exact, along a new `axis`."""
    constants = sum(not isinstance(each, Tensor) for each in (start, stop, num))
    with op_scope(name, "linspace", [start, stop]), op_count.counted_as(1 + constants):
        start = convert(start, name="start")
        stop, num = convert(stop, start.dtype.base_dtype, "stop"), convert(num, name="num", hint=dtypes.int32)
        num = cast(num, dtypes.int32)
        rank = None if start.dims is None or stop.dims is None else max(len(start.dims), len(stop.dims))
        span = raw.ExpandDims(stop - start, axis)
        shape = raw.BroadcastArgs(raw.Shape(start), raw.Shape(stop))
        first, last = (raw.ExpandDims(raw.BroadcastTo(end, shape), axis) for end in (start, stop))
        step = span / cast(raw.Maximum(num - 1, 1), span.dtype)
        first, last = cast(first, step.dtype), cast(last, step.dtype)
        count = raw.Rank(span) if rank is None else rank + 1
        along = raw.SelectV2(raw.Equal(range(count), cast(axis, dtypes.int32) % count), num, 1)
        index = raw.Reshape(range(num), along)
        inner = first + step * cast(index, step.dtype)
        result = raw.SelectV2(raw.Equal(index, 0), first, raw.SelectV2(raw.Equal(index, num - 1), last, inner))
        if span.dims is not None and (position := known_int(convert(axis))) is not None:
            dims = list(span.dims)
            dims[position] = known_int(num)
            result.set_shape(dims)
        return result


def histogram_fixed_width(
    values: TensorLike,
    value_range: TensorLike,
    nbins: TensorLike = 100,
    dtype: DTypeLike = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """Counts `values` in `nbins` equal bins over `value_range`. Those outside it count in the first or the last bin."""
    with op_scope(name, "histogram_fixed_width", [values, value_range, nbins]) as name:
        return raw.HistogramFixedWidth(values, value_range, nbins, dtype=dtype, name=name)


def histogram_fixed_width_bins(
    values: TensorLike,
    value_range: TensorLike,
    nbins: TensorLike = 100,
    dtype: DTypeLike = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """The bin of each value. As in TensorFlow, the result is int32 whatever `dtype` says."""
    with op_scope(name, "histogram_fixed_width_bins", [values, value_range, nbins]):
        values = convert(values, name="values")
        value_range = convert(value_range, name="value_range", hint=values.dtype)
        nbins = convert(nbins, dtypes.int32, "nbins")
        if (count := known_int(nbins)) is not None and count <= 0:
            raise ValueError(f"nbins should be a positive number, but got {count}.")
        scaled = (values - value_range[0]) / (value_range[1] - value_range[0])
        bins = cast(nbins, scaled.dtype)
        return cast(raw.Maximum(raw.Minimum(raw.Floor(bins * scaled), bins - 1), 0), dtypes.int32)


def sobol_sample(
    dim: TensorLike,
    num_results: TensorLike,
    skip: TensorLike = 0,
    dtype: DTypeLike = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """`num_results` points of Sobol's sequence in the unit cube of `dim` axes, after the first `skip`.

    >>> tf.math.sobol_sample(2, 3).numpy().tolist()
    [[0.5, 0.5], [0.75, 0.25], [0.25, 0.75]]
    """
    return raw.SobolSample(dim, num_results, skip, dtype=dtypes.as_dtype(dtype), name=name)
