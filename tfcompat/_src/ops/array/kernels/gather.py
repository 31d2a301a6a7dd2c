"""Picking elements by index."""

import math
from typing import Any, cast

import numpy as np

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads, shape_of
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import (
    ShapeError,
    bracketed,
    is_full,
    known_int,
    merge_dim,
    with_rank,
    with_rank_at_least,
)
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.kernels.shape_checks import scalar_int, size_product, zero_of, zeros
from tfcompat._src.ops.shared.shape_util import ranked_dims
from tfcompat._src.ops.shared.sparse_tools import flat_positions
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, Shape
from tfcompat._src.types.checks import invalid, require_each, require_indices

_FEWEST_FILLED = 2**14  # from this size on, a one-hot array is quicker to fill than to compare
_FEWEST_FLATTENED = 2**12  # from this many indices on, `take` repays working out flat positions
POLICY = "bad_indices_policy: ''|'DEFAULT'|'ERROR'|'IGNORE' = ''"


def gathered_dims(params: Dims, indices: Dims, axis: int | None, batch_dims: int = 0) -> Dims:
    with_rank_at_least(params, 1, "params must be at least 1 dimensional")
    if params is None:
        return None
    if axis is not None:
        if not -len(params) <= axis < len(params):
            with_rank_at_least(params, axis + 1 if axis > 0 else -axis)
        axis %= len(params)
    if indices is None:
        return None
    if not -len(indices) <= batch_dims <= len(indices):
        raise ShapeError(f"Expected batch_dims in the range [{-len(indices)}, {len(indices)}], but got {batch_dims}")
    if batch_dims < 0:
        batch_dims += len(indices)
    if batch_dims >= len(params):
        raise ShapeError(f"batch_dims ({batch_dims}) must be less than rank(params) ({len(params)}).")
    if axis is None:
        return (None,) * (len(params) + len(indices) - 1 - batch_dims)
    if axis < batch_dims:
        raise ShapeError(f"batch_dims ({batch_dims}) must be less than or equal to axis ({axis}).")
    for i in range(batch_dims):
        merge_dim(
            params[i], indices[i], f"params.shape[{i}]: {params[i]} should be equal to indices.shape[{i}]: {indices[i]}"
        )
    return (*params[:axis], *indices[batch_dims:], *params[axis + 1 :])


def take(xp: ArrayModule, params: Array, indices: Array, axis: int, batch_dims: int = 0) -> Array:
    """The kernel of a gather, with its check of the indices."""
    shape, axis = params.shape, axis % params.ndim
    if not params.size or not indices.size:
        dims = cast(Shape, gathered_dims(shape, indices.shape, axis, batch_dims))
        if math.prod(dims):
            raise invalid(f"indices cannot be in [0, 0): params is empty along axis {axis}")
        return zeros(xp, dims, params.dtype)
    require_indices(xp, indices, shape[axis])
    batch_dims += indices.ndim if batch_dims < 0 else 0
    if not batch_dims:
        return params.take(indices, axis) if xp is np else xp.take(params, _wide(indices), axis, mode="clip")
    batch, outer = math.prod(shape[:batch_dims]), math.prod(shape[batch_dims:axis])
    blocks, picks = params.reshape(batch, outer, shape[axis], -1), _wide(indices).reshape(batch, 1, -1, 1)
    if xp is np:
        firsts = np.arange(0, batch * outer * shape[axis], shape[axis]).reshape(batch, outer, 1)
        picked = blocks.reshape(-1, blocks.shape[-1]).take(np.add(firsts, picks[..., 0], dtype=np.intp), 0)
    else:
        picked = xp.take_along_axis(blocks, picks, 2, mode="clip")
    return picked.reshape(cast(Shape, gathered_dims(shape, indices.shape, axis, batch_dims)))


def _wide(indices: Array) -> Array:
    return indices if indices.dtype.itemsize >= 4 else indices.astype(np.int32)


def _gather_shape(params: Tensor, indices: Tensor, axis: Tensor, *, batch_dims: int) -> Dims:
    return gathered_dims(params.dims, indices.dims, scalar_int(axis, "axis"), batch_dims)


@op(
    inputs="params: Tparams, indices: Tindices, axis: Taxis",
    outputs="output: Tparams",
    attrs="Tindices: int16|index; Taxis: index",
    static="axis",
    shape=_gather_shape,
    exact=True,
    picks=True,
)
def GatherV2(xp: ArrayModule, params: Array, indices: Array, axis: Array, *, batch_dims: int = 0) -> Array:
    return take(xp, params, indices, axis.item(), batch_dims)


@op(
    inputs="params: Tparams, indices: Tindices",
    outputs="output: Tparams",
    attrs="validate_indices: bool = True; Tindices: index",
    shape=lambda params, indices: gathered_dims(params.dims, indices.dims, 0),
    exact=True,
    picks=True,
)
def Gather(xp: ArrayModule, params: Array, indices: Array) -> Array:
    return take(xp, params, indices, 0)


def row_slices(grad: Tensor, indices: Tensor, shape: Tensor, dims: Dims) -> IndexedSlices:
    """The gradient of a gather of rows from an array that has the shape tensor `shape` and the static `dims`."""
    if indices.ndim == 1:
        return IndexedSlices(grad, indices, shape)
    if is_full(indices.dims) and dims is not None and is_full(row := dims[1:]):
        rows: TensorLike = [math.prod(indices.dims), *row]
    else:
        rows = raw.ConcatV2([raw.Pack([raw.Size(indices, out_type=shape.dtype)]), shape[1:]], 0)
    return IndexedSlices(raw.Reshape(grad, rows), raw.Reshape(indices, [-1]), shape)


def dense_gather_gradient(grad: Tensor, indices: Tensor, shape: Tensor, axis: Any, batch_dims: Any) -> Tensor:
    """The gradient of any gather from an array with the int32 shape tensor `shape`. No axis here is negative."""
    batch, outer = size_product(shape[:batch_dims]), size_product(shape[batch_dims:axis])
    size, inner = shape[axis], size_product(shape[axis + 1 :])
    picks = size_product(shape_of(indices)[batch_dims:])
    rows = raw.Transpose(raw.Reshape(grad, [batch, outer, picks, inner]), [0, 2, 1, 3])
    offsets = raw.Reshape(raw.Range(0, batch, 1) * size, [batch, 1])
    targets = raw.Reshape(raw.Cast(indices, DstT="int32"), [batch, picks]) + offsets
    summed = raw.Reshape(raw.UnsortedSegmentSum(rows, targets, batch * size), [batch, size, outer, inner])
    return raw.Reshape(raw.Transpose(summed, [0, 2, 1, 3]), shape)


def _rank(x: Tensor) -> Any:
    return raw.Rank(x) if x.dims is None else len(x.dims)


@GatherV2.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    params, indices, given_axis = node.inputs
    axis, batch_dims = known_int(given_axis), node.attrs["batch_dims"]
    if axis == 0:
        return [row_slices(grad, indices, shape_of(params), params.dims), None, None]
    axis = (raw.Cast(given_axis, DstT="int32") if axis is None else axis) % _rank(params)
    batch_dims += _rank(indices) if batch_dims < 0 else 0
    return [dense_gather_gradient(grad, indices, shape_of(params), axis, batch_dims), None, None]


@Gather.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    params, indices = node.inputs
    return [row_slices(grad, indices, shape_of(params), params.dims), None]


def gathered_nd_dims(params: Dims, indices: Dims) -> Dims:
    with_rank_at_least(indices, 1, "indices must be at least a vector")
    if params is None or indices is None or indices[-1] is None:
        return None
    if indices[-1] > len(params):
        raise ShapeError(
            f"indices.shape[-1] must be <= params.rank, but saw indices shape: {bracketed(indices)} "
            f"and params shape: {bracketed(params)}",
            f"index innermost dimension length must be <= params rank; saw: {indices[-1]} vs. {len(params)}",
        )
    return (*indices[:-1], *params[indices[-1] :])


def rows_in_bounds(xp: ArrayModule, indices: Array, shape: Shape, policy: str, noun: str = "shape") -> Array:
    """Which index vectors lie inside `shape`. Unless the policy ignores them, any other is an error."""
    indices = _wide(indices)
    limits = [min(size, np.iinfo(indices.dtype).max) for size in shape[: indices.shape[-1]]]
    inside = xp.ones(indices.shape[:-1], bool)
    for axis, limit in enumerate(limits):  # NumPy is slow along short rows
        inside &= indices[..., axis].view(f"u{indices.dtype.itemsize}") < int(limit)  # a negative one is huge
    if policy != "IGNORE":

        def misfit(position: str, row: Any) -> str:
            return f"indices{position} = {np.asarray(row).tolist()} does not index into {noun} {bracketed(shape)}"

        require_each(xp, inside, indices, misfit)
    return inside


def take_nd(xp: ArrayModule, params: Array, indices: Array, policy: str = "") -> Array:
    """The kernel of `gather_nd`, with its check of the indices."""
    dims, depth = cast(Shape, gathered_nd_dims(params.shape, indices.shape)), indices.shape[-1]
    if not params.size and math.prod(indices.shape[:-1]):
        raise invalid(f"Requested more than 0 entries, but params is empty.  Params shape: {bracketed(params.shape)}")
    if not depth or not indices.size:
        return xp.broadcast_to(params, dims) if not depth else zeros(xp, dims, params.dtype)
    inside = rows_in_bounds(xp, indices, params.shape, policy, "param shape")
    if policy == "IGNORE":
        indices = xp.where(inside[..., None], indices, 0)
    if xp is np and params.flags.c_contiguous and indices.size >= _FEWEST_FLATTENED:
        rows = flat_positions(np, indices.reshape(-1, depth).astype(np.int64, copy=False), params.shape[:depth])
        picked = params.reshape(-1, *params.shape[depth:]).take(rows, 0).reshape(dims)
    else:
        picked = xp.asarray(params)[(*[_wide(indices)[..., axis] for axis in range(depth)], ...)]
    if policy == "IGNORE":
        picked = xp.where(
            xp.reshape(inside, inside.shape + (1,) * (params.ndim - depth)), picked, zero_of(params.dtype)
        )
    return picked


@op(
    inputs="params: Tparams, indices: Tindices",
    outputs="output: Tparams",
    attrs=f"Tindices: int16|index; {POLICY}",
    shape=lambda params, indices: gathered_nd_dims(params.dims, indices.dims),
    exact=True,
    picks=True,
)
def GatherNd(xp: ArrayModule, params: Array, indices: Array, *, bad_indices_policy: str) -> Array:
    return take_nd(xp, params, indices, bad_indices_policy)


def policy_of(node: Operation) -> dict[str, str]:
    return {"bad_indices_policy": node.attrs["bad_indices_policy"]}


@GatherNd.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    indices: Tensor
    params, indices = node.inputs
    if indices.dtype.size < 4:
        indices = raw.Cast(indices, DstT="int32")
    shape = shape_of(params, indices.dtype)
    if indices.ndim == 2 and ranked_dims(indices)[1] == 1 and node.attrs["bad_indices_policy"] != "IGNORE":
        return [IndexedSlices(grad, raw.Squeeze(indices, squeeze_dims=(1,)), shape), None]
    return [raw.ScatterNd(indices, grad, shape, **policy_of(node)), None]


def _one_hot_shape(indices: Tensor, depth: Tensor, on_value: Tensor, off_value: Tensor, *, axis: int) -> Dims:
    size, dims = scalar_int(depth, "depth"), indices.dims
    for name, value in (("on_value", on_value), ("off_value", off_value)):
        if value.dims:
            with_rank(value.dims, 0, f"{name} must be a scalar, but got: {bracketed(value.dims)}")
    if size is not None and size < 0:
        message = f"Dimension size, given by scalar input 1, must be non-negative but is {size}"
        raise ShapeError(message, f"depth must be non-negative, got: {size}")
    if axis < -1 or (dims is not None and axis > len(dims)):
        raise ShapeError(
            f"Expected axis to be -1 or between [0, {'rank' if dims is None else len(dims) + 1}). But received: {axis}"
        )
    if dims is None:
        return None
    return (*dims, size) if axis == -1 else (*dims[:axis], size, *dims[axis:])


@op(
    inputs="indices: TI, depth: int32, on_value: T, off_value: T",
    outputs="output: T",
    attrs="TI: index|int8|uint8 = int64",
    static="depth",
    shape=_one_hot_shape,
    exact=True,
)
def OneHot(
    xp: ArrayModule, indices: Array, depth: Array, on_value: Array, off_value: Array, *, axis: int = -1
) -> Array:
    indices, trailing = _wide(indices), 0 if axis == -1 else indices.ndim - axis
    if xp is np and not trailing and indices.size * depth.item() >= _FEWEST_FILLED:
        result, flat = np.full((*indices.shape, depth.item()), off_value), indices.ravel()
        rows = np.flatnonzero((flat >= 0) & (flat < depth.item()))
        result.reshape(len(flat), -1)[rows, flat[rows]] = on_value
        return result
    classes = xp.arange(depth.item(), dtype=indices.dtype).reshape((depth.item(), *(1,) * trailing))
    return xp.where(xp.expand_dims(indices, axis) == classes, on_value, off_value)


OneHot.no_gradient()
