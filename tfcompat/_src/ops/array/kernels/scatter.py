"""Placing updates at index vectors."""

import math
from collections.abc import Callable

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import (
    ShapeError,
    bracketed,
    compatible,
    element_count,
    with_rank,
    with_rank_at_least,
)
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array.kernels.gather import POLICY, policy_of, rows_in_bounds
from tfcompat._src.ops.array.kernels.shape_checks import ints, is_building, requested_dims, zeros
from tfcompat._src.ops.shared.shape_util import full_dims
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, combine_at, set_at


def check_scatter(target: Dims, indices: Dims, updates: Dims, building: bool) -> None:
    """Requires `updates` to have the shape `indices[:-1] + target[indices[-1]:]`."""
    with_rank_at_least(indices, 1, f"Indices shape must have rank at least one. Found: {bracketed(indices)}")
    if not building:
        with_rank_at_least(target, 1, f"Output must be at least 1-D, got shape: {bracketed(target)}")
    if element_count(target) == 0 and (element_count(indices) or element_count(updates)):
        raise ShapeError(
            "Indices and updates specified for empty input", "Indices and updates specified for empty output"
        )
    if indices is None or updates is None or not updates and building:
        return
    if not building and element_count(indices) == element_count(updates) == 0:
        return
    outer, shapes = len(indices) - 1, f"of updates[shape={bracketed(updates)}]"
    if len(updates) < outer or not compatible(indices[:-1], updates[:outer]):
        raise ShapeError(
            f"Dimensions [0,{outer}) of indices[shape={bracketed(indices)}] must match dimensions [0,{outer}) {shapes}"
        )
    if target is None or (depth := indices[-1]) is None:
        return
    if depth > len(target):
        raise ShapeError(
            f"The innermost dimension of indices, {depth}, must be <= the rank of the output, {len(target)}"
        )
    if not compatible(target[depth:], updates[outer:]):
        raise ShapeError(
            f"Dimensions [{depth},{len(target)}) of input[shape={bracketed(target)}] = {bracketed(target[depth:])} "
            f"must match dimensions [{outer},{len(updates)}) {shapes} = {bracketed(updates[outer:])}. "
            "Inner dimensions of output shape must match inner dimensions of updates shape."
        )


def scatter(xp: ArrayModule, target: Array, indices: Array, updates: Array, how: str, policy: str = "") -> Array:
    """A copy of `target` after an update, add, sub, min or max. Of repeated updates the last counts."""
    if not updates.size:
        return target
    depth = indices.shape[-1]
    inside = xp.reshape(rows_in_bounds(xp, indices, target.shape, policy), -1)
    count = math.prod(target.shape[:depth])
    wide: type[np.signedinteger] = np.int32 if count < 2**31 else np.int64
    steps = np.array([math.prod(target.shape[axis + 1 : depth]) for axis in range(depth)], wide)
    positions = (indices.reshape(inside.shape[0], depth).astype(wide) * steps).sum(-1, dtype=wide)
    rows, updates = xp.reshape(target, (count, -1)), updates.reshape(inside.shape[0], -1)
    if how == "sub":
        how, updates = "add", updates if updates.dtype == bool else -updates
    if xp is np:
        positions, updates = positions[inside], updates[inside]
    else:
        positions = xp.where(inside, positions, count)  # XLA drops what lies past the end
        if how == "update" and positions.shape[0] > 1:
            positions = _last_of_each(xp, positions, count)
    return (set_at(rows, positions, updates) if how == "update" else combine_at(rows, positions, updates, how)).reshape(
        target.shape
    )


def _last_of_each(xp: ArrayModule, positions: Array, count: int) -> Array:
    """Moves all but the last of equal positions out of range: XLA may write repeated ones in any order."""
    order = xp.arange(positions.shape[0], dtype=np.int32)
    last = xp.zeros(count, np.int32).at[positions].max(order)
    return xp.where(last[positions] == order, positions, count)


def _scattered_shape(indices: Tensor, updates: Tensor, shape: Tensor) -> Dims:
    with_rank(shape.dims, 1, "Shape must be a vector")
    dims = requested_dims(shape, "shape")
    if not is_building(updates):
        with_rank_at_least(
            updates.dims, 1, f"Updates shape must have rank at least one. Found: {bracketed(updates.dims)}"
        )
    check_scatter(dims, indices.dims, updates.dims, is_building(updates))
    return dims


@op(
    inputs="indices: Tindices, updates: T, shape: Tindices",
    outputs="output: T",
    attrs=f"Tindices: index|int16; {POLICY}",
    static="shape",
    shape=_scattered_shape,
)
def ScatterNd(xp: ArrayModule, indices: Array, updates: Array, shape: Array, *, bad_indices_policy: str) -> Array:
    return scatter(xp, zeros(xp, ints(shape), updates.dtype), indices, updates, "add", bad_indices_policy)


@ScatterNd.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [None, raw.GatherNd(grad, node.inputs[0], **policy_of(node)), None]


def _updated_shape(tensor: Tensor, indices: Tensor, updates: Tensor) -> Dims:
    check_scatter(tensor.dims, indices.dims, updates.dims, is_building(tensor))
    return tensor.dims


def _picked(node: Operation, values: Tensor) -> Tensor:
    return raw.GatherNd(values, node.inputs[1], **policy_of(node))


def _update_gradient(node: Operation, grad: Tensor) -> Grads:
    _, indices, updates = node.inputs
    return [
        raw.TensorScatterUpdate(grad, indices, raw.ZerosLike(updates), **policy_of(node)),
        None,
        _picked(node, grad),
    ]


def _add_gradient(node: Operation, grad: Tensor) -> Grads:
    return [grad, None, _picked(node, grad)]


def _sub_gradient(node: Operation, grad: Tensor) -> Grads:
    return [grad, None, -_picked(node, grad)]


def _extreme_gradient(node: Operation, grad: Tensor) -> Grads:
    """The old value and the updates that tie for the result share the gradient."""
    (tensor, indices, updates), result = node.inputs, node.outputs[0]
    kept = raw.Cast(raw.Equal(tensor, result), DstT=grad.dtype)
    chosen = raw.Cast(raw.Equal(updates, _picked(node, result)), DstT=grad.dtype)
    shares = grad / raw.TensorScatterAdd(kept, indices, chosen, **policy_of(node))
    return [shares * kept, None, _picked(node, shares) * chosen]


def _define(
    name: str, how: str, gradient: Callable[..., Grads], first: str = "tensor", attrs: str = "Tindices: index"
) -> None:
    def kernel(xp: ArrayModule, tensor: Array, indices: Array, updates: Array, *, bad_indices_policy: str) -> Array:
        return scatter(xp, tensor, indices, updates, how, bad_indices_policy)

    inputs = f"{first}: T, indices: Tindices, updates: T"
    define = op(name=name, inputs=inputs, outputs="output: T", attrs=f"{attrs}; {POLICY}", shape=_updated_shape)
    define(kernel).gradient(gradient)


_define("TensorScatterUpdate", "update", _update_gradient, attrs="Tindices: index|int16|uint16")
_define("TensorScatterAdd", "add", _add_gradient)
_define("TensorScatterSub", "sub", _sub_gradient)
_define("TensorScatterMin", "min", _extreme_gradient)
_define("TensorScatterMax", "max", _extreme_gradient)
_define("ScatterNdNonAliasingAdd", "add", _add_gradient, "input", "T: numeric|quantized|bool; Tindices: index")


def _rows_shape(x: Tensor, i: Tensor, v: Tensor) -> Dims:
    if not is_building(x):
        with_rank(i.dims, 1, f"i must be a vector. {bracketed(i.dims)}")
        if not x.dims or x.ndim != v.ndim or x.dims[1:] != full_dims(v)[1:]:
            raise ShapeError(f"x and v shape doesn't match: {bracketed(x.dims)} vs. {bracketed(v.dims)}")
        if full_dims(i)[0] != full_dims(v)[0]:
            raise ShapeError(f"i and x shape doesn't match at index 0: {bracketed(i.dims)} vs. {bracketed(v.dims)}")
    return x.dims


def _define_on_rows(name: str, how: str) -> None:
    def kernel(xp: ArrayModule, x: Array, i: Array, v: Array) -> Array:
        return scatter(xp, x, (i % len(x))[:, None], v, how) if x.size else x

    attrs = "" if how == "update" else "T: numeric"
    op(name=name, inputs="x: T, i: int32, v: T", outputs="y: T", attrs=attrs, shape=_rows_shape)(kernel)


_define_on_rows("InplaceUpdate", "update")
_define_on_rows("InplaceAdd", "add")
_define_on_rows("InplaceSub", "sub")
