"""Ops that move a sparse tensor's entries: to a dense tensor, into order, into another shape, apart and together."""

import math
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, bracketed, compatible, merge_dim, shape_value, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.ordering import row_major_order, stable_order
from tfcompat._src.ops.shared.sparse_tools import (
    checked_size,
    count_and_rank,
    flat_positions,
    listed,
    ranked,
    require_inside,
    require_ordered,
    sparse_dims,
    triple,
    values_at,
)
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, set_at
from tfcompat._src.types.checks import invalid

_MOVES: dict[str, Any] = {"host": True, "exact": True}


def _dense_shape(indices: Tensor, shape: Tensor, values: Tensor, default: Tensor) -> Dims:
    (rank,) = with_rank(shape.dims, 1, f"output_shape must be rank 1, got shape {bracketed(shape.dims)}")
    if indices.dims is not None:
        if len(indices.dims) > 2:
            raise ShapeError(f"sparse_indices should be a scalar, vector, or matrix, got {bracketed(indices.dims)}")
        count, width = (*indices.dims, 1, 1)[:2]
        if None not in (rank, width) and rank != width:
            raise ShapeError(f"output_shape has incorrect number of elements: {rank} should be: {width}")
        if values.dims != () and not compatible(values.dims, (count,)):
            raise ShapeError(f"sparse_values has incorrect shape {bracketed(values.dims)}, should be [] or [{count}]")
    if default.dims:
        raise ShapeError("default_value should be a scalar.")
    return shape_value(shape)


@op(
    inputs="sparse_indices: Tindices, output_shape: Tindices, sparse_values: T, default_value: T",
    outputs="dense: T",
    attrs="Tindices: index",
    static="output_shape",
    shape=_dense_shape,
    exact=True,
    one_pass=True,
)
def SparseToDense(
    xp: ArrayModule, indices: Array, shape: Array, values: Array, default: Array, *, validate_indices: bool = True
) -> Array:
    dims = tuple(shape.tolist())
    indices = indices if indices.ndim == 2 else indices.reshape(-1, 1)
    require_inside(xp, indices, dims)
    size, places = checked_size(dims), flat_positions(xp, indices, dims)
    if validate_indices and not (xp is np and (places[1:] > places[:-1]).all()):
        require_ordered(xp, indices)
    dense = xp.broadcast_to(default, (size,))
    return (set_at(dense, places, values) if size and len(indices) else dense).reshape(dims)


@SparseToDense.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    indices, shape, values, _default = node.inputs
    picked = raw.GatherNd(grad, indices if indices.ndim == 2 else raw.Reshape(indices, [-1, raw.Size(shape)]))
    total = raw.Sum(picked, 0)
    return [None, None, total if values.dims == () else picked, raw.Sum(raw.Reshape(grad, [-1]), 0) - total]


def _reordered_shapes(*parts: Tensor) -> list[Dims]:
    count, rank = count_and_rank(*parts)
    return sparse_dims(rank, count)[:2]


@op(inputs=triple("input_"), outputs="output_indices: int64, output_values: T", shape=_reordered_shapes, **_MOVES)
def SparseReorder(indices: Array, values: Array, shape: Array) -> tuple[Array, Array]:
    order = row_major_order(indices)
    return indices.take(order, 0), values.take(order)


@SparseReorder.gradient
def _(node: Operation, _indices: Tensor | None, grad: Tensor) -> Grads:
    indices, values, shape = node.inputs
    _, order = raw.SparseReorder(indices, raw.Range(0, raw.Size(values), 1), shape)
    return [None, raw.GatherV2(grad, raw.InvertPermutation(order), 0), None]


def _reshaped_shapes(indices: Tensor, shape: Tensor, new_shape: Tensor) -> list[Dims]:
    count, _ = count_and_rank(indices, None, shape)
    (rank,) = ranked(new_shape, 1, "Target shape")
    return [(count, rank), (rank,)]


def _settled_shape(old: list[int], new: list[int]) -> list[int]:
    size, shapes = checked_size(old), f"input_shape={listed(old)} output_shape={listed(new)}"
    if new.count(-1) > 1:
        raise invalid(f"only one output dimension may be -1: {shapes}")
    known = checked_size([dim for dim in new if dim != -1])
    if -1 in new and known == 0:
        raise invalid("reshape cannot infer the missing input size unless all specified input sizes are non-zero")
    if size % known if -1 in new else size != known:
        wanted = f"requires a multiple of {known}" if -1 in new else f"has {known}"
        raise invalid(
            f"Input to reshape is a tensor with {size} dense values, but the requested shape {wanted}. {shapes}"
        )
    return [size // known if dim == -1 else dim for dim in new]


@op(
    inputs="input_indices: int64, input_shape: int64, new_shape: int64",
    outputs="output_indices: int64, output_shape: int64",
    shape=_reshaped_shapes,
    host=True,
)
def SparseReshape(indices: Array, shape: Array, new_shape: Array) -> tuple[Array, Array]:
    old = shape.tolist()
    new = _settled_shape(old, new_shape.tolist())
    if old == new:
        return indices, shape
    if len(indices) and 0 in new:
        raise invalid(f"Input tensor has {len(indices)} non zero elements but its shape {listed(old)} is empty.")
    flat = flat_positions(np, indices, old)
    result = np.empty((len(indices), len(new)), np.int64)
    for axis in range(len(new)):
        result[:, axis], flat = np.divmod(flat, math.prod(new[axis + 1 :]))
    return result, np.array(new, np.int64)


def _concatenated_shapes(indices: list[Tensor], values: list[Tensor], shapes: list[Tensor]) -> list[Dims]:
    counts, rank = [], None
    for parts in zip(indices, values, shapes):
        count, own_rank = count_and_rank(*parts)
        counts.append(count)
        rank = merge_dim(rank, own_rank, "Ranks of all input tensors must match")
    return sparse_dims(rank, None if None in counts else sum(counts))


@op(
    inputs="indices: N * int64, values: N * T, shapes: N * int64",
    outputs=triple("output_"),
    shape=_concatenated_shapes,
    **_MOVES,
)
def SparseConcat(
    indices: list[Array], values: list[Array], shapes: list[Array], *, concat_dim: int
) -> tuple[Array, ...]:
    rank = len(shapes[0])
    if not -rank <= concat_dim < rank:
        raise invalid(f"Concat dimension must be in range [{-rank}, {rank}), got {concat_dim}")
    along, moved, end = np.arange(rank) == concat_dim % rank, [], 0
    for own_indices, shape in zip(indices, shapes):
        checked_size(shape.tolist())
        if (shape != shapes[0])[~along].any():
            raise invalid(f"Input shapes must match: expected {listed(shapes[0])} but got {listed(shape)}")
        moved.append(own_indices + along * end)
        end += shape[concat_dim]
    shape = np.where(along, end, shapes[0])
    return *SparseReorder.kernel(np.concatenate(moved), np.concatenate(values), shape), shape


def _sliced_shapes(indices: Tensor, values: Tensor, shape: Tensor, start: Tensor, size: Tensor) -> list[Dims]:
    _, rank = count_and_rank(indices, values, shape)
    for name, vector in (("start", start), ("size", size)):
        merge_dim(rank, ranked(vector, 1, f"Input {name}")[0], f"Expected {name} to be a vector of length {rank}")
    return sparse_dims(rank)


@op(inputs=f"{triple()}, start: int64, size: int64", outputs=triple("output_"), shape=_sliced_shapes, **_MOVES)
def SparseSlice(indices: Array, values: Array, shape: Array, start: Array, size: Array) -> tuple[Array, ...]:
    if (size < 0).any():
        raise invalid(f"The size of a slice must not be negative, but it is {listed(size)}.")
    inside = np.ones(len(indices), bool)
    for column, first, count in zip(indices.T, start, size):
        inside &= (column - first).view(np.uint64) < np.uint64(count)  # a negative distance is a huge one
    kept = np.flatnonzero(inside)
    moved = indices.take(kept, 0)
    for column, first in zip(moved.T, start):
        column -= first
    return moved, values.take(kept), np.clip(shape - start, 0, size)


def _slice_grad_shape(grad: Tensor, indices: Tensor, start: Tensor, sliced: Tensor) -> Dims:
    count_and_rank(sliced, grad, start)
    return (count_and_rank(indices, None, start)[0],)


@op(
    inputs="backprop_val_grad: T, input_indices: int64, input_start: int64, output_indices: int64",
    outputs="val_grad: T",
    shape=_slice_grad_shape,
    **_MOVES,
)
def SparseSliceGrad(grad: Array, indices: Array, start: Array, sliced: Array) -> Array:
    return values_at(indices, sliced + start, grad)


@SparseSlice.gradient
def _(node: Operation, _indices: Tensor | None, grad: Tensor, _shape: Tensor | None) -> Grads:
    return [None, raw.SparseSliceGrad(grad, node.inputs[0], node.inputs[3], node.outputs[0]), None, None, None]


def _split_shapes(axis: Tensor, *parts: Tensor, num_split: int) -> list[Dims]:
    return [dims for dims in sparse_dims(count_and_rank(*parts)[1]) for _ in range(num_split)]


@op(
    inputs=f"split_dim: int64, {triple()}",
    outputs="output_indices: num_split * int64, output_values: num_split * T, output_shape: num_split * int64",
    shape=_split_shapes,
    **_MOVES,
)
def SparseSplit(axis: Array, indices: Array, values: Array, shape: Array, *, num_split: int) -> tuple[Any, ...]:
    rank = len(shape)
    if axis.ndim:
        raise invalid(f"Input axis should be a scalar but received shape {bracketed(axis.shape)}")
    if not -rank <= axis < rank:
        raise invalid(f"Input axis should be in range [{-rank}, {rank}), got {axis}")
    if not 1 <= num_split <= shape[axis]:
        raise invalid(f"Input num_split should be between 1 and the splitting dimension size ({shape[axis]})")
    require_inside(np, indices, shape)
    along, (each, extra) = np.arange(rank) == axis % rank, divmod(shape[axis], num_split)
    pieces = [
        SparseSlice.kernel(
            indices, values, shape, along * (i * each + min(i, extra)), np.where(along, each + (i < extra), shape)
        )
        for i in range(num_split)
    ]
    return tuple(map(list, zip(*pieces)))


def _filled_shapes(indices: Tensor, values: Tensor, shape: Tensor, default: Tensor) -> list[Dims]:
    count, rank = count_and_rank(indices, values, shape)
    ranked(default, 0, "default_value")
    if rank == 0:
        raise ShapeError("Dense shape cannot be empty.")
    return [(None, rank), (None,), (shape_value(shape) or (None,))[:1], (count,)]


@op(
    inputs="indices: int64, values: T, dense_shape: int64, default_value: T",
    outputs="output_indices: int64, output_values: T, empty_row_indicator: bool, reverse_index_map: int64",
    shape=_filled_shapes,
    **_MOVES,
)
def SparseFillEmptyRows(indices: Array, values: Array, shape: Array, default: Array) -> tuple[Array, ...]:
    rows = indices[:, 0]
    if len(bad := np.flatnonzero((rows < 0) | (rows >= shape[0]))):
        raise invalid(f"indices({bad[0]}, 0) is invalid: {rows[bad[0]]} is not in [0, {shape[0]})")
    empty = np.bincount(rows, minlength=checked_size([int(shape[0])])) == 0
    added = np.zeros((empty.sum(), indices.shape[1]), np.int64)
    added[:, 0] = np.flatnonzero(empty)
    indices, values = np.concatenate([indices, added]), np.concatenate([values, np.broadcast_to(default, len(added))])
    order = stable_order(indices[:, 0])
    places = set_at(order, order, np.arange(len(order)))
    return indices.take(order, 0), values.take(order), empty, places[: len(rows)]


def _fill_grad_shapes(positions: Tensor, grad: Tensor) -> list[Dims]:
    with_rank(grad.dims, 1, f"grad_values must be a vector, saw: {bracketed(grad.dims)}")
    return [with_rank(positions.dims, 1, f"reverse_index_map must be a vector, saw: {bracketed(positions.dims)}"), ()]


@op(
    inputs="reverse_index_map: int64, grad_values: T",
    outputs="d_values: T, d_default_value: T",
    shape=_fill_grad_shapes,
    host=True,
)
def SparseFillEmptyRowsGrad(positions: Array, grad: Array) -> tuple[Array, Array]:
    if len(bad := positions[(positions < 0) | (positions >= len(grad))]):
        raise invalid(f"Elements in reverse index must be in [0, {len(grad)}) but got {bad[0]}")
    return grad[positions], np.delete(grad, positions).sum()


@SparseFillEmptyRows.gradient
def _(node: Operation, _indices: Tensor | None, grad: Tensor, *_others: Tensor | None) -> Grads:
    by_values, by_default = raw.SparseFillEmptyRowsGrad(node.outputs[3], grad)
    return [None, by_values, None, by_default]


SparseConcat.no_gradient()
