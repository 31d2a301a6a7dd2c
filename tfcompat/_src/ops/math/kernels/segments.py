"""Reductions over segments of rows, with sorted or unsorted segment ids."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.gradient_tools import Grads, shape_of
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, merge_dim, with_rank, with_rank_at_least
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array.kernels.shape_checks import is_building, representable, scalar_int
from tfcompat._src.ops.array.kernels.where import trailing_dims
from tfcompat._src.ops.shared.shape_util import full_dims
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, NotCompilable, is_concrete, put_rows
from tfcompat._src.types.checks import require, require_each
from tfcompat._src.types.dtypes import DType

_LEAST_PRODUCT = 2**18
_FEWEST_BY_RANK, _NARROWEST_BY_RANK = 2**16, 8
_UFUNCS: dict[str, np.ufunc] = {"add": np.add, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}


def _identity_of(how: str, dtype: DType) -> Any:
    return dtype.max if how == "min" else dtype.min if how == "max" else int(how == "multiply")


def per_row(vector: Array, like: Array) -> Array:
    """`vector` shaped to broadcast along the first axis of `like`."""
    return vector.reshape(vector.shape + (1,) * (like.ndim - 1))


def reduce_rows(xp: ArrayModule, rows: Array, ids: Array, count: int, how: str = "add", start: Any = 0) -> Array:
    """Merges each row into the result row that `ids` names. Rows with a negative id are left out."""
    shape = representable((count, *rows.shape[1:]))
    if xp is not np:
        wide = np.float32 if rows.dtype.name in ("float16", "bfloat16") else rows.dtype
        result = xp.full(shape, np.array(start).astype(wide))
        if not result.size:
            return result.astype(rows.dtype)
        merge = getattr(result.at[ids], how)
        return merge(rows.astype(wide), mode="drop", wrap_negative_indices=False).astype(rows.dtype)
    result = np.full(shape, start, rows.dtype)
    if not rows.size:
        return result
    if ids.min() < 0:
        rows, ids = rows[ids >= 0], ids[ids >= 0]
    if how == "add" and start == 0 and is_worth_a_product(xp, rows, ids) and ids.max() < count:
        from scipy import sparse

        ones = sparse.csc_array((np.ones(len(ids), rows.dtype), ids, np.arange(len(ids) + 1)), (count, len(ids)))
        return (ones @ rows.reshape(len(ids), -1)).reshape(shape)
    if rows.ndim > 1:
        # NumPy's unbuffered ufuncs are many times faster on vectors than on rows.
        width = result[:1].size
        ids = (ids.astype(np.int64)[:, None] * width + np.arange(width)).ravel()
    _UFUNCS[how].at(result.reshape(-1), ids, rows.reshape(-1))
    return result


def is_worth_a_product(xp: ArrayModule, data: Array, ids: Array) -> bool:
    """Whether `sums_of_runs` serves for rows of `data`, and repays importing SciPy."""
    return xp is np and data.dtype.char in "fd" and data.ndim > 1 and len(ids) * data[:1].size >= _LEAST_PRODUCT


def sums_of_runs(data: Array, picks: Array, sorted_ids: Array, count: int) -> Array:
    """Adds up `data[picks]` by segment, in order, as a product with a sparse matrix of ones: no row is copied."""
    from scipy import sparse

    representable((count, *data.shape[1:]))
    edges = sorted_ids.searchsorted(np.arange(count + 1, dtype=sorted_ids.dtype))
    ones = sparse.csr_array((np.ones(len(picks), data.dtype), picks, edges), (count, len(data)))
    return (ones @ data.reshape(len(data), -1)).reshape(count, *data.shape[1:])


def _merged_runs(ufunc: np.ufunc, data: Array, sorted_ids: Array, result: Array) -> Array:
    """Fills in the segments that have rows, merged in order: all their second rows at once, then the third, and so on.

    The few runs that are far longer than the rest are reduced one by one.
    """
    edges = np.concatenate([[0], np.flatnonzero(sorted_ids[1:] != sorted_ids[:-1]) + 1, [len(data)]])
    longest_first = np.argsort(edges[:-1] - edges[1:])
    starts, lengths = edges.take(longest_first), np.diff(edges).take(longest_first)
    alone = int((np.append(lengths, 0) + np.arange(len(lengths) + 1)).argmin())  # the fewest calls in all
    merged = data.take(starts, 0)
    for at in range(alone):
        merged[at] = ufunc.reduce(data[starts[at] : starts[at] + lengths[at]], 0, data.dtype)
    ranks = np.arange(1, lengths[alone:].max(initial=0))
    for rank, end in zip(ranks.tolist(), (-lengths).searchsorted(-ranks).tolist()):
        ufunc(part := merged[alone:end], data[rank:].take(starts[alone:end], 0, mode="clip"), out=part)
    put_rows(result, sorted_ids.take(starts), merged)
    return result


def segment_sizes(xp: ArrayModule, ids: Array, count: int) -> Array:
    return reduce_rows(xp, xp.ones(ids.shape, np.int32), ids, count)


def segment_count(num_segments: Tensor) -> int | None:
    count = scalar_int(num_segments, "num_segments")
    if count is not None and count < 0:
        at_run = f"Input num_segments == {count} must not be negative: segment ids must be >= 0"
        raise ShapeError("Cannot specify a negative value for num_segments", at_run)
    return count


def _unsorted_shape(data: Tensor, segment_ids: Tensor, num_segments: Tensor) -> Dims:
    count, row = segment_count(num_segments), trailing_dims(data.dims, segment_ids.dims, ("data", "segment_ids"))
    return None if row is None else (count, *row)


def _unsorted_kernel(how: str) -> Callable[..., Array]:
    def kernel(xp: ArrayModule, data: Array, segment_ids: Array, num_segments: Array, *, T: DType) -> Array:
        count = num_segments.item()
        ids = segment_ids.astype(np.int32) if segment_ids.dtype.itemsize < 4 else segment_ids
        require_each(xp, ids < count, ids, lambda at, value: f"segment_ids{at} = {value} is out of range [0, {count})")
        rows = data.reshape((ids.size, *data.shape[ids.ndim :]))
        return reduce_rows(xp, rows, ids.reshape(-1), count, how, _identity_of(how, T))

    return kernel


def check_sorted(xp: ArrayModule, ids: Array, count: int | None) -> int:
    """Checks sorted segment ids, and returns the number of segments: `count`, or one more than the last id."""
    xp = np if is_concrete(ids) else xp
    if count is not None:
        require(ids[-1:] < count, "segment ids must be < num_segments")
    elif xp is not np:
        raise NotCompilable("The number of segments depends on the last segment id.")
    else:
        count = int(ids[-1]) + 1 if ids.size else 0
        require(count > 0 or not ids.size, "segment ids must be >= 0")
    rising = ids[1:] >= ids[:-1]
    if xp is np and ids.size and ids[0] >= 0 and rising.all():
        return count
    inside = (ids >= 0) & (ids < count)

    def misplaced(_: str, bad: Any) -> str:
        return f"Segment id {bad} out of range [0, {count}), possibly because 'segment_ids' input is not sorted."

    # Whichever fault comes first is the one reported.
    still_sorted = xp.concatenate([xp.ones(min(ids.size, 1), bool), xp.cumsum(~rising) == 0])
    require_each(xp, inside | ~still_sorted, ids, misplaced)
    require(rising, "segment ids are not increasing")
    return count


def _sorted_shape(data: Tensor, segment_ids: Tensor, num_segments: Any = None) -> Dims:
    dims = with_rank_at_least(data.dims, 1, "Shape must be at least rank 1")
    (length,) = with_rank(segment_ids.dims, 1, "segment_ids should be a vector.")
    if not is_building(data):
        merge_dim(full_dims(data)[0], length, "segment_ids should be the same size as dimension 0 of input.")
    return dims and (None if num_segments is None else segment_count(num_segments), *dims[1:])


def _reduce_sorted(xp: ArrayModule, data: Array, ids: Array, count: int | None, how: str, dtype: DType) -> Array:
    """Without a `count`, an empty segment's minimum and maximum are 0."""
    fills_with_zero, count = count is None and how in ("min", "max"), check_sorted(xp, ids, count)
    if how in ("add", "mean"):
        as_product = is_worth_a_product(xp, data, ids)
        total = sums_of_runs(data, np.arange(len(ids)), ids, count) if as_product else reduce_rows(xp, data, ids, count)
        if how == "add":
            return total
        sizes = per_row(xp.maximum(segment_sizes(xp, ids, count), 1), total)
        return xp.sign(total) * (xp.abs(total) // sizes) if dtype.is_integer else total / sizes.astype(total.dtype)
    empty = np.array(0 if fills_with_zero else _identity_of(how, dtype)).astype(data.dtype)
    if xp is np and data.size >= _FEWEST_BY_RANK and data[0].size >= _NARROWEST_BY_RANK:
        representable(shape := (count, *data.shape[1:]))
        return _merged_runs(_UFUNCS[how], data, ids, np.full(shape, empty))
    if how not in ("min", "max"):
        return reduce_rows(xp, data, ids, count, how, _identity_of(how, dtype))
    start = (np.inf if how == "min" else -np.inf) if dtype.is_floating else _identity_of(how, dtype)
    result = reduce_rows(xp, data, ids, count, how, start)
    return xp.where(per_row(segment_sizes(xp, ids, count) > 0, result), result, empty)


def _sorted_kernels(how: str) -> tuple[Callable[..., Array], Callable[..., Array]]:
    def kernel(xp: ArrayModule, data: Array, segment_ids: Array, *, T: DType) -> Array:
        return _reduce_sorted(xp, data, segment_ids, None, how, T)

    def counted(xp: ArrayModule, data: Array, segment_ids: Array, num_segments: Array, *, T: DType) -> Array:
        return _reduce_sorted(xp, data, segment_ids, num_segments.item(), how, T)

    return kernel, counted


def _for_each_row(node: Operation, per_segment: Tensor) -> Tensor:
    """Gives each input row its segment's entry, and zeros to a row that a negative id left out."""
    ids = node.inputs[1]
    if not node.type.startswith("Unsorted"):
        return raw.GatherV2(per_segment, ids, 0)
    blank = raw.Fill(raw.ConcatV2([[1], shape_of(per_segment)[1:]], 0), convert(0, per_segment.dtype))
    return raw.GatherV2(raw.ConcatV2([blank, per_segment], 0), raw.Maximum(ids, -1) + 1, 0)


def _per_segment(node: Operation, reduction: Any, values: Tensor) -> Tensor:
    return reduction(values, node.inputs[1], shape_of(node.outputs[0])[0])


def _sum_gradient(node: Operation, grad: Tensor) -> Any:
    return _for_each_row(node, grad)


def _mean_gradient(node: Operation, grad: Tensor) -> Any:
    sizes = _per_segment(node, raw.UnsortedSegmentSum, raw.OnesLike(node.inputs[0]))
    return _for_each_row(node, grad) / _for_each_row(node, sizes)


def _extreme_gradient(node: Operation, grad: Tensor) -> Any:
    """Rows that tie for the extreme share the gradient."""
    chosen = raw.Equal(node.inputs[0], _for_each_row(node, node.outputs[0]))
    ties = _per_segment(node, raw.UnsortedSegmentSum, raw.Cast(chosen, DstT=grad.dtype))
    shares = _for_each_row(node, grad / raw.Maximum(ties, 1))
    return raw.SelectV2(chosen, shares, raw.ZerosLike(shares))


def _product_gradient(node: Operation, grad: Tensor) -> Any:
    """The product of a segment's other rows, found without dividing by zero."""
    data = node.inputs[0]
    is_zero = raw.Equal(data, 0)
    nonzero = raw.SelectV2(is_zero, raw.OnesLike(data), data)
    zero_counts = _per_segment(node, raw.UnsortedSegmentSum, raw.Cast(is_zero, DstT="int32"))
    grad = raw.SelectV2(zero_counts > 1, raw.ZerosLike(grad), grad)
    at_zero = _for_each_row(node, _per_segment(node, raw.UnsortedSegmentProd, nonzero))
    return _for_each_row(node, grad) * raw.SelectV2(is_zero, at_zero, _for_each_row(node, node.outputs[0]) / nonzero)


def _define(reduction: str, how: str, types: str, data_gradient: Callable[[Operation, Tensor], Any]) -> None:
    def gradient(node: Operation, grad: Tensor) -> Grads:
        return [data_gradient(node, grad), None, None][: len(node.inputs)]

    inputs, attrs = "data: T, segment_ids: Tindices", f"T: {types}; Tindices: index"
    kernel, counted = _sorted_kernels(how)
    name = f"Segment{reduction}"
    define = op(name=name, inputs=inputs, outputs="output: T", attrs=attrs, known="segment_ids", shape=_sorted_shape)
    define(kernel).gradient(gradient)
    if how == "mean":
        return
    shared: dict[str, Any] = {
        "inputs": f"{inputs}, num_segments: Tnumsegments",
        "outputs": "output: T",
        "attrs": f"{attrs}{'|int16' if how == 'add' else ''}; Tnumsegments: index = int32",
        "static": "num_segments",
    }
    op(name=f"{name}V2", shape=_sorted_shape, **shared)(counted).gradient(gradient)
    weight = 1 if how == "add" else 3  # only sums have a quicker way than `ufunc.at`
    op(name=f"Unsorted{name}", shape=_unsorted_shape, weight=weight, **shared)(_unsorted_kernel(how)).gradient(gradient)


_define("Sum", "add", "numeric|quantized", _sum_gradient)
_define("Mean", "mean", "numeric|quantized", _mean_gradient)
_define("Prod", "multiply", "numeric|quantized", _product_gradient)
_define("Min", "min", "real", _extreme_gradient)
_define("Max", "max", "real", _extreme_gradient)
