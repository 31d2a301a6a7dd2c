"""Reductions over segments of a tensor's rows."""

from __future__ import annotations

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.overloads import overloadable
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import creation, reshape


def segment_sum(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """Row i is the sum of the rows of `data` whose id is i, or 0 if there are none.

    `segment_ids` must be sorted. Its last value sets the number of rows; `unsorted_segment_sum` takes that number.
    """
    return raw.SegmentSum(data, segment_ids, name=name)


def segment_mean(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """Row i is the mean of the rows of `data` whose id is i, or 0 if there are none. The ids must be sorted."""
    return raw.SegmentMean(data, segment_ids, name=name)


def segment_prod(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """Row i is the product of the rows of `data` whose id is i, or 1 if there are none. The ids must be sorted."""
    return raw.SegmentProd(data, segment_ids, name=name)


def segment_min(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """Row i is the minimum of the rows of `data` whose id is i, or 0 if there are none. The ids must be sorted.

    Any NaN in a segment gives NaN; in TensorFlow that depends on its position.
    """
    return raw.SegmentMin(data, segment_ids, name=name)


def segment_max(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """Row i is the maximum of the rows of `data` whose id is i, or 0 if there are none. The ids must be sorted.

    Any NaN in a segment gives NaN; in TensorFlow that depends on its position.
    """
    return raw.SegmentMax(data, segment_ids, name=name)


@overloadable
def unsorted_segment_sum(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Row i, of `num_segments`, is the sum of the slices of `data` whose id is i, or 0 if there are none.

    `segment_ids` has the shape of the first axes of `data`, in any order. A negative id drops its slice.

    >>> tf.math.unsorted_segment_sum([1, 2, 4, 8], [2, 0, 2, -1], 3).numpy()
    array([2, 0, 5], dtype=int32)
    """
    return raw.UnsortedSegmentSum(data, segment_ids, num_segments, name=name)


@overloadable
def unsorted_segment_prod(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Like `unsorted_segment_sum`, with products. An empty segment gives 1."""
    return raw.UnsortedSegmentProd(data, segment_ids, num_segments, name=name)


@overloadable
def unsorted_segment_min(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Like `unsorted_segment_sum`, with minima. An empty segment gives the dtype's largest finite value."""
    return raw.UnsortedSegmentMin(data, segment_ids, num_segments, name=name)


@overloadable
def unsorted_segment_max(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Like `unsorted_segment_sum`, with maxima. An empty segment gives the dtype's lowest finite value."""
    return raw.UnsortedSegmentMax(data, segment_ids, num_segments, name=name)


def _sums_and_sizes(data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike) -> tuple[Tensor, Tensor]:
    """Each segment's sum, and its number of rows (at least 1) in a shape that broadcasts against the sum."""
    data, ids, num_segments = convert(data), convert(segment_ids), convert(num_segments)
    sums = raw.UnsortedSegmentSum(data, ids, num_segments)
    sizes = raw.Maximum(raw.UnsortedSegmentSum(creation.ones_like(ids), ids, num_segments), 1)
    column = raw.OneHot(0, reshape.rank(sums), raw.Cast(num_segments, DstT="int32"), 1)
    return sums, raw.Reshape(raw.Cast(sizes, DstT=data.dtype), column)


@overloadable
def unsorted_segment_mean(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Like `unsorted_segment_sum`, with means. An empty segment gives 0."""
    with op_scope(name, "UnsortedSegmentMean", [data, segment_ids]):
        sums, sizes = _sums_and_sizes(data, segment_ids, num_segments)
        return sums / sizes


@overloadable
def unsorted_segment_sqrt_n(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Each segment's sum over the square root of its size."""
    with op_scope(name, "UnsortedSegmentSqrtN", [data, segment_ids]):
        sums, sizes = _sums_and_sizes(data, segment_ids, num_segments)
        return sums / raw.Sqrt(sizes)


def _sparse_segment(
    reduction: str, inputs: list[TensorLike], num_segments: TensorLike | None, name: str | None, sparse_gradient: bool
) -> Tensor:
    if num_segments is not None:
        reduction, inputs = f"{reduction}WithNumSegments", [*inputs, num_segments]
    return getattr(raw, f"SparseSegment{reduction}")(*inputs, sparse_gradient=sparse_gradient, name=name)


def sparse_segment_sum(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    num_segments: TensorLike | None = None,
    name: str | None = None,
    sparse_gradient: bool = False,
) -> Tensor:
    """`segment_sum` of the rows of `data` that `indices` picks. `segment_ids` must be sorted.

    `num_segments` fixes the number of rows. With `sparse_gradient`, the gradient of `data` is IndexedSlices.
    """
    return _sparse_segment("Sum", [data, indices, segment_ids], num_segments, name, sparse_gradient)


def sparse_segment_sum_v1(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    name: str | None = None,
    num_segments: TensorLike | None = None,
    sparse_gradient: bool = False,
) -> Tensor:
    """`segment_sum` of the rows of `data` that `indices` picks. Here `name` comes before `num_segments`."""
    return _sparse_segment("Sum", [data, indices, segment_ids], num_segments, name, sparse_gradient)


def sparse_segment_mean(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    num_segments: TensorLike | None = None,
    name: str | None = None,
    sparse_gradient: bool = False,
) -> Tensor:
    """`segment_mean` of the rows of `data` that `indices` picks. The arguments are those of `tf.sparse.segment_sum`."""
    return _sparse_segment("Mean", [data, indices, segment_ids], num_segments, name, sparse_gradient)


def sparse_segment_mean_v1(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    name: str | None = None,
    num_segments: TensorLike | None = None,
    sparse_gradient: bool = False,
) -> Tensor:
    """`segment_mean` of the rows of `data` that `indices` picks. Here `name` comes before `num_segments`."""
    return _sparse_segment("Mean", [data, indices, segment_ids], num_segments, name, sparse_gradient)


def sparse_segment_sqrt_n(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    num_segments: TensorLike | None = None,
    name: str | None = None,
    sparse_gradient: bool = False,
) -> Tensor:
    """`tf.sparse.segment_sum`, with each segment divided by the square root of its number of rows."""
    return _sparse_segment("SqrtN", [data, indices, segment_ids], num_segments, name, sparse_gradient)


def sparse_segment_sqrt_n_v1(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    name: str | None = None,
    num_segments: TensorLike | None = None,
    sparse_gradient: bool = False,
) -> Tensor:
    """`sparse_segment_sum`, with each segment divided by the square root of its number of rows."""
    return _sparse_segment("SqrtN", [data, indices, segment_ids], num_segments, name, sparse_gradient)
