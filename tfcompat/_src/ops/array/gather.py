"""Picking and placing elements by index, mask or condition."""

from __future__ import annotations

from collections.abc import Sequence

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.overloads import overloadable
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import known_int
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import reshape
from tfcompat._src.types import dtypes, errors
from tfcompat._src.types.dtypes import DTypeLike


def _gather(
    params: TensorLike, indices: TensorLike, axis: TensorLike | None, batch_dims: int, name: str | None
) -> Tensor:
    if axis is None:
        axis = batch_dims
    if not isinstance(params, Tensor) and hasattr(params, "sparse_read"):
        if not batch_dims and (known_int(axis) if isinstance(axis, Tensor) else axis) == 0:
            return params.sparse_read(indices, name=name)
    if batch_dims:
        return raw.GatherV2(params, indices, axis, batch_dims=batch_dims, name=name)
    return raw.GatherV2(params, indices, axis, name=name)


@overloadable
def gather(
    params: TensorLike,
    indices: TensorLike,
    validate_indices: bool | None = None,
    axis: TensorLike | None = None,
    batch_dims: int = 0,
    name: str | None = None,
) -> Tensor:
    """The slices of `params` at `indices` along `axis`, which is replaced by the axes of `indices`.

    The first `batch_dims` axes of both are walked together, and `axis` is by default the one after them. An index that
    is negative or too large raises on every device, whatever `validate_indices` says. Along axis 0 the gradient is
    IndexedSlices.

    >>> tf.gather([10, 20, 30], [2, 0, 2]).numpy()
    array([30, 10, 30], dtype=int32)
    """
    return _gather(params, indices, axis, batch_dims, name)


@overloadable
def gather_v1(
    params: TensorLike,
    indices: TensorLike,
    validate_indices: bool | None = None,
    name: str | None = None,
    axis: TensorLike | None = None,
    batch_dims: int = 0,
) -> Tensor:
    """The slices of `params` at `indices` along `axis`: `tf.gather`, with `name` before `axis`.

    A bad index always raises.
    """
    return _gather(params, indices, axis, batch_dims, name)


@overloadable
def batch_gather(params: TensorLike, indices: TensorLike, name: str | None = None) -> Tensor:
    """A gather along the last axis of `indices`, with all earlier axes as batch axes."""
    with op_scope(name, "BatchGather", [params, indices]):
        indices, params = convert(indices, None, "indices"), convert(params, None, "params")
        if indices.dims is None:
            raise ValueError("batch_gather does not allow indices with unknown shape.")
        rank = len(indices.dims)
        with op_count.counted_as(2 if rank == 1 else 42 + 18 * (rank - 2), op_count.Backward(22) if rank > 1 else None):
            return _gather(params, indices, None, rank - 1, None)


def _with_batch_coordinates(indices: Tensor, batch_dims: int) -> Tensor:
    """Puts the position in the batch in front of each index vector."""
    shape, columns = raw.Shape(indices), []
    column_shape = raw.ConcatV2([shape[:-1], [1]], 0) if indices.dims is None else [*reshape.sizes_of(indices)[:-1], 1]
    for axis in range(batch_dims):
        line = raw.Reshape(raw.Range(0, shape[axis], 1), raw.OneHot(axis, reshape.rank(indices), -1, 1))
        columns.append(raw.BroadcastTo(raw.Cast(line, DstT=indices.dtype), column_shape))
    return raw.ConcatV2([*columns, indices], -1)


def batch_gather_nd(
    params: TensorLike,
    indices: TensorLike,
    batch_dims: int | Tensor,
    name: str | None = None,
    bad_indices_policy: str = "",
) -> Tensor:
    with op_scope(name, "BatchGatherND", [params, indices]):
        indices, params = convert(indices, None, "indices"), convert(params, None, "params")
        if not isinstance(batch_dims, int):
            raise TypeError(f"Argument `batch_dims` must be an int; got {batch_dims}")
        if batch_dims < 0:
            raise ValueError("tf.gather_nd does not allow negative batch_dims.")
        for label, tensor in (("indices", indices), ("params", params)):
            if tensor.dims is not None and batch_dims >= len(tensor.dims):
                raise ValueError(
                    f"Argument `batch_dims` = {batch_dims} must be less than rank({label}) = {tensor.ndim}"
                )
        if batch_dims:
            _check_batch(params, indices, batch_dims)
            indices = _with_batch_coordinates(indices, batch_dims)
        return raw.GatherNd(params, indices, bad_indices_policy=bad_indices_policy)


def _check_batch(params: Tensor, indices: Tensor, batch_dims: int) -> None:
    if not params.shape[:batch_dims].is_compatible_with(indices.shape[:batch_dims]):
        message = f"The first {batch_dims} dimensions of params {params.shape} and indices {indices.shape} must match."
        raise errors.InvalidArgumentError(None, None, message) if executing_eagerly() else ValueError(message)


@overloadable
def gather_nd(
    params: TensorLike,
    indices: TensorLike,
    batch_dims: int | Tensor = 0,
    name: str | None = None,
    bad_indices_policy: str = "",
) -> Tensor:
    """The elements or slices of `params` that the vectors along the last axis of `indices` point at."""
    if isinstance(batch_dims, Tensor) and (known := known_int(batch_dims)) is not None:
        batch_dims = known
    if isinstance(batch_dims, Tensor) or batch_dims != 0:
        return batch_gather_nd(params, indices, batch_dims, name, bad_indices_policy)
    if not bad_indices_policy and not isinstance(params, Tensor) and hasattr(params, "gather_nd"):
        return params.gather_nd(indices, name=name)
    return raw.GatherNd(params, indices, bad_indices_policy=bad_indices_policy, name=name)


def gather_nd_v1(
    params: TensorLike,
    indices: TensorLike,
    name: str | None = None,
    batch_dims: int | Tensor = 0,
    bad_indices_policy: str = "",
) -> Tensor:
    """The slices of `params` that the last axis of `indices` points at: `tf.gather_nd`, with `name` before
    `batch_dims`.
    """
    return gather_nd(params, indices, batch_dims, name, bad_indices_policy)


@overloadable
def boolean_mask(
    tensor: TensorLike, mask: TensorLike, axis: int | Tensor | None = None, name: str | None = "boolean_mask"
) -> Tensor:
    """The slices at which `mask` is true. The axes that it covers, from `axis` on, become one."""
    with op_scope(name, "boolean_mask", [tensor, mask]):
        tensor, mask = convert(tensor, None, "tensor"), convert(mask, None, "mask")
        if mask.dims == ():
            raise ValueError("mask cannot be scalar.")
        if mask.dims is None:
            raise ValueError("Number of mask dimensions must be specified, even if some dimensions are None.")
        axis = 0 if axis is None else axis
        start = known_int(axis) if isinstance(axis, Tensor) else axis
        if start is not None:
            axis = start = start + len(tensor.dims) if start < 0 and tensor.dims else start
            tensor.shape[start : start + len(mask.dims)].assert_is_compatible_with(mask.shape)
        with op_count.counted_as(27):
            if tensor.dims is not None and start is not None:
                sizes = reshape.sizes_of(tensor)
                merged: TensorLike = [*sizes[:start], reshape.size(mask), *sizes[start + len(mask.dims) :]]
            else:
                shape = raw.Shape(tensor)
                merged = raw.ConcatV2([shape[:axis], [reshape.size(mask)], shape[axis + len(mask.dims) :]], 0)
            kept = raw.Squeeze(raw.Where(raw.Reshape(mask, [-1])), squeeze_dims=(1,))
            return raw.GatherV2(raw.Reshape(tensor, merged), kept, axis)


def boolean_mask_v1(
    tensor: TensorLike, mask: TensorLike, name: str | None = "boolean_mask", axis: int | Tensor | None = None
) -> Tensor:
    """The slices at which `mask` is true: `tf.boolean_mask`, with `name` before `axis`."""
    return boolean_mask(tensor, mask, axis, name)


def _true_positions(condition: TensorLike, x: TensorLike | None, y: TensorLike | None, name: str | None) -> Tensor:
    if x is not None or y is not None:
        raise ValueError("x and y must both be non-None or both be None.")
    with op_scope(name, "Where", [condition]) as scope:
        return raw.Where(convert(condition, None, "condition", dtypes.bool), name=scope)


@overloadable
def where(
    condition: TensorLike, x: TensorLike | None = None, y: TensorLike | None = None, name: str | None = None
) -> Tensor:
    """`x` where the condition holds and `y` elsewhere, broadcast.

    Without them, the int64 indices where it holds, one a row. Both sides are computed, so a NaN or an infinite slope in
    the side that is not chosen can still make a gradient NaN.

    >>> tf.where([True, False], [1, 2], 0).numpy()
    array([1, 0], dtype=int32)
    >>> tf.where([False, True, True]).numpy()
    array([[1],
           [2]])
    """
    if x is None or y is None:
        return _true_positions(condition, x, y, name)
    return raw.SelectV2(condition, x, y, name=name)


@overloadable
def where_v1(
    condition: TensorLike, x: TensorLike | None = None, y: TensorLike | None = None, name: str | None = None
) -> Tensor:
    """Like `where`, but nothing is broadcast, and a vector condition chooses whole rows."""
    if x is None or y is None:
        return _true_positions(condition, x, y, name)
    return raw.Select(condition, x, y, name=name)


def sequence_mask(
    lengths: TensorLike, maxlen: TensorLike | None = None, dtype: DTypeLike = dtypes.bool, name: str | None = None
) -> Tensor:
    """A new last axis whose first `lengths` elements are true."""
    with op_scope(name, "SequenceMask", [lengths, maxlen]):
        lengths = convert(lengths)
        if maxlen is None:
            with op_count.counted_as(4 + 3 * (lengths.dims is None)):
                maxlen = raw.Maximum(raw.Max(raw.Reshape(lengths, [-1]), 0), convert(0, lengths.dtype))
        maxlen = convert(maxlen)
        if maxlen.dims:
            raise ValueError(f"Argument `maxlen` must be scalar for sequence_mask, received shape {maxlen.shape}.")
        if maxlen.dtype.size < 4:
            maxlen = raw.Cast(maxlen, DstT=dtypes.int32 if maxlen.dtype.is_integer else dtypes.float32)
        steps = raw.Range(convert(0, maxlen.dtype), maxlen, convert(1, maxlen.dtype))
        mask = raw.Less(steps, raw.Cast(raw.ExpandDims(lengths, -1), DstT=maxlen.dtype))
        return mask if dtype is None or dtypes.as_dtype(dtype).is_bool else raw.Cast(mask, DstT=dtype)


def unique(x: TensorLike, out_idx: DTypeLike = dtypes.int32, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The distinct elements in order of first appearance, and each element's place among them."""
    return raw.Unique(x, out_idx=out_idx, name=name)


def unique_with_counts(
    x: TensorLike, out_idx: DTypeLike = dtypes.int32, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """A vector's distinct elements in order of first appearance, each element's place among them, and their counts."""
    return raw.UniqueWithCounts(x, out_idx=out_idx, name=name)


def setdiff1d(
    x: TensorLike, y: TensorLike, index_dtype: DTypeLike = dtypes.int32, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The elements of `x` that are not in `y`, and their indices."""
    return raw.ListDiff(x, y, out_idx=index_dtype, name=name)


@overloadable
def dynamic_partition(
    data: TensorLike, partitions: TensorLike, num_partitions: int, name: str | None = None
) -> list[Tensor]:
    """A list of `num_partitions` tensors: the i-th holds, in order, the slices of `data` where `partitions` is i."""
    return raw.DynamicPartition(data, partitions, num_partitions=num_partitions, name=name)


def dynamic_stitch(indices: Sequence[TensorLike], data: Sequence[TensorLike], name: str | None = None) -> Tensor:
    """One tensor in which the slices of each `data[m]` stand at the rows `indices[m]`.

    Of repeated rows, the last counts.
    """
    return raw.DynamicStitch(indices, data, name=name)


def sparse_mask(a: IndexedSlices, mask_indices: TensorLike, name: str | None = None) -> IndexedSlices:
    """The IndexedSlices `a` without the rows in `mask_indices`."""
    with op_scope(name, "sparse_mask", [a, mask_indices]) as scope:
        indices, kept = raw.ListDiff(a.indices, mask_indices)
        return IndexedSlices(raw.GatherV2(a.values, kept, 0, name=scope), indices, a.dense_shape)


def unravel_index(indices: TensorLike, dims: TensorLike, name: str | None = None) -> Tensor:
    """The coordinates, in a row-major array of the shape `dims`, of flat `indices`: one row for each axis."""
    return raw.UnravelIndex(indices, dims, name=name)
