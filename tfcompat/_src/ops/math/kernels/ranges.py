"""Evenly spaced numbers, and the bins that numbers fall in."""

import math
from collections.abc import Sequence

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, known_int, known_value, merge_dims, same_shape, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.elementwise import is_integral, widened
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, array_dtype, combine_at
from tfcompat._src.types.checks import require
from tfcompat._src.types.dtypes import DType

_MOST_SOBOL_AXES = 21200


def _range_size(start: Array, limit: Array, delta: Array) -> int:
    if delta == 0:
        raise ShapeError("Requires delta != 0")
    if (start > limit) if delta > 0 else (start < limit):
        order, sign = ("<=", ">") if delta > 0 else (">=", "<")
        raise ShapeError(f"Requires start {order} limit when delta {sign} 0: {start.item():g}/{limit.item():g}")
    is_whole = start.dtype == object or is_integral(start)  # objects are a trace's open sizes
    if is_whole:
        size = -((start.item() - limit.item()) // delta.item())
    else:
        with np.errstate(all="ignore"):
            size = abs((widened(limit) - widened(start)) / widened(delta)).item()
    if not size < 2**63:
        raise ShapeError(f"Requires ((limit - start) / delta) <= {2**63 - 1}")
    return size if is_whole else math.ceil(size)


def _range_shape(start: Tensor, limit: Tensor, delta: Tensor) -> Dims:
    for name, bound in (("start", start), ("limit", limit), ("delta", delta)):
        if bound.dims and (bound.dims != (1,) or hasattr(bound, "op")):  # a running graph takes [n] for n
            with_rank(bound.dims, 0, f"{name} must be a scalar, not shape {list(bound.dims)}")
    values = [known_value(bound) for bound in (start, limit, delta)]
    return (None if any(value is None for value in values) else _range_size(*values),)


@op(
    inputs="start: Tidx, limit: Tidx, delta: Tidx",
    outputs="output: Tidx",
    attrs="Tidx: real = int32",
    static="start limit delta",
    shape=_range_shape,
)
def Range(xp: ArrayModule, start: Array, limit: Array, delta: Array, *, Tidx: DType) -> Array:
    size = _range_size(start, limit, delta)
    if start.dtype == object:
        start = xp.asarray(start.item(), array_dtype(Tidx))
    return start + xp.arange(size, dtype=start.dtype) * delta


def _linspace_shape(start: Tensor, stop: Tensor, num: Tensor) -> Dims:
    for name, argument in (("start", start), ("stop", stop), ("num", num)):
        with_rank(argument.dims, 0, f"{name} must be a scalar")
    if (count := known_int(num)) is not None and count <= 0:
        raise ShapeError(f"Requires num > 0: {count}")
    return (count,)


@op(
    inputs="start: T, stop: T, num: Tidx",
    outputs="output: T",
    attrs="T: floating; Tidx: index = int32",
    static="num",
    shape=_linspace_shape,
)
def LinSpace(xp: ArrayModule, start: Array, stop: Array, num: Array) -> Array:
    steps = int(num) - 1
    if steps == 0:
        return xp.reshape(start, 1)
    return xp.append(start + (stop - start) / steps * xp.arange(steps, dtype=start.dtype), stop)


Range.no_gradient()
LinSpace.no_gradient()


@op(inputs="input: T", outputs="output: int32", attrs="T: index|float32|float64", shape=same_shape)
def Bucketize(xp: ArrayModule, input: Array, *, boundaries: Sequence[float]) -> Array:
    edges = np.array(boundaries, np.float32)
    require(edges[:-1] <= edges[1:], "Expected sorted boundaries")
    kind = input.dtype if input.dtype.kind == "f" else np.float32
    return xp.searchsorted(edges.astype(kind), input.astype(kind), side="right")


def _histogram_shape(values: Tensor, value_range: Tensor, nbins: Tensor) -> Dims:
    merge_dims(with_rank(value_range.dims, 1, "value_range should be a vector."), (2,), "value_range needs 2 elements.")
    with_rank(nbins.dims, 0, "nbins should be a scalar.")
    if (count := known_int(nbins)) is not None and count <= 0:
        raise ShapeError(f"Requires nbins > 0: {count}", f"nbins should be a positive number, but got '{count}'")
    return (count,)


@op(
    inputs="values: T, value_range: T, nbins: int32",
    outputs="out: dtype",
    attrs="T: index|float32|float64; dtype: index = int32",
    static="nbins",
    shape=_histogram_shape,
    weight=4,
)
def HistogramFixedWidth(xp: ArrayModule, values: Array, value_range: Array, nbins: Array) -> Array:
    low, high = value_range.astype(array_dtype(dtypes.float64))
    require(low < high, "value_range should satisfy value_range[0] < value_range[1], but got '[{}, {}]'", low, high)
    require(xp.isfinite(low) & xp.isfinite(high), "value_range must be finite, but got '[{}, {}]'", low, high)
    require(~xp.any(xp.isnan(values)), "Histogram values must not contain NaN")
    count = int(nbins)
    bins = xp.clip((xp.ravel(values).astype(low.dtype) - low) / (high / count - low / count), 0, count - 1)
    return combine_at(xp.zeros(count, np.int32), bins.astype(np.int32), 1)


def _buckets_shapes(float_values: list[Tensor], bucket_boundaries: list[Tensor]) -> list[Dims]:
    for boundaries in bucket_boundaries:
        with_rank(boundaries.dims, 1)
    return [with_rank(values.dims, 1) for values in float_values]


@op(
    inputs="float_values: num_features * float32, bucket_boundaries: num_features * float32",
    outputs="buckets: num_features * int32",
    shape=_buckets_shapes,
    host=True,
)
def BoostedTreesBucketize(float_values: list[Array], bucket_boundaries: list[Array]) -> list[Array]:
    """The place of the first boundary that is not below each value, or the last place. tf.Transform uses it."""
    return [
        np.minimum(np.searchsorted(boundaries, values), max(len(boundaries) - 1, 0))
        for values, boundaries in zip(float_values, bucket_boundaries)
    ]


def _sobol_shape(dim: Tensor, num_results: Tensor, skip: Tensor) -> Dims:
    for each in (dim, num_results, skip):
        with_rank(each.dims, 0)
    return known_int(num_results), known_int(dim)


@op(
    inputs="dim: int32, num_results: int32, skip: int32",
    outputs="samples: dtype",
    attrs="dtype: float32|float64 = float32",
    shape=_sobol_shape,
    host=True,
)
def SobolSample(dim: Array, num_results: Array, skip: Array) -> Array:
    from scipy.stats import qmc

    require(1 <= dim <= _MOST_SOBOL_AXES, f"dim must be at least one and at most {_MOST_SOBOL_AXES}")
    require(num_results >= 1 and skip >= 0, "num_results must be at least one, and skip must be non-negative")
    require(int(num_results) + int(skip) < 2**31 - 1, "num_results+skip must be less than 2147483647")
    points = qmc.Sobol(int(dim), scramble=False, bits=32)
    return points.fast_forward(int(skip) + 1).random(int(num_results))  # TensorFlow leaves out the origin


SobolSample.no_gradient()
