"""Choosing by condition, and the ops whose results' sizes depend on values: where, unique, partitions."""

from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.gradient_tools import Grads, shape_of, unbroadcast
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import (
    ShapeError,
    bracketed,
    broadcast_dims,
    known_value,
    merge_dim,
    merge_dims,
    with_rank,
    with_rank_at_least,
)
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array.kernels.shape_checks import positive_axis, replaced, zeros
from tfcompat._src.ops.shared.ordering import first_appearances
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, NotCompilable, is_concrete
from tfcompat._src.types.checks import invalid, require_indices

_FEWEST_FLATTENED = 2048


def _selected_shape(condition: Tensor, t: Tensor, e: Tensor) -> Dims:
    dims, mask = t.dims, condition.dims
    if dims != e.dims:
        at_run = f"'then' and 'else' must have the same size.  but received: {bracketed(dims)} vs. {bracketed(e.dims)}"
        dims = merge_dims(dims, e.dims, at_run)
    if not mask or mask == dims:
        return dims
    if len(mask) == 1 and dims != ():
        at_run = f"Number of batches of 'then' must match size of 'cond', but saw: {bracketed(dims)} vs. {mask[0]}"
        return dims and (merge_dim(dims[0], mask[0], at_run), *dims[1:])
    return merge_dims(dims, mask)


_SELECTING: dict[str, Any] = {"inputs": "condition: bool, t: T, e: T", "outputs": "output: T", "exact": True}


@op(shape=_selected_shape, **_SELECTING)
def Select(xp: ArrayModule, condition: Array, t: Array, e: Array) -> Array:
    if condition.ndim == 1 and t.ndim > 1:
        condition = condition.reshape(condition.shape + (1,) * (t.ndim - 1))
    return xp.where(condition, t, e)


@Select.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    condition, nothing = node.inputs[0], raw.ZerosLike(grad)
    return [
        None,
        raw.Select(condition, grad, nothing) if node.needs(1) else None,
        raw.Select(condition, nothing, grad) if node.needs(2) else None,
    ]


@op(
    shape=lambda condition, t, e: broadcast_dims(condition.dims, broadcast_dims(t.dims, e.dims)),
    elementwise=True,
    weight=2,
    **_SELECTING,
)
def SelectV2(xp: ArrayModule, condition: Array, t: Array, e: Array) -> Array:
    if xp is np and not condition.ndim and t.shape == e.shape:
        return t if condition else e
    return xp.where(condition, t, e)


@SelectV2.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    (condition, t, e), zero = node.inputs, convert(0, grad.dtype)
    return [
        None,
        unbroadcast(raw.SelectV2(condition, grad, zero), t) if node.needs(1) else None,
        unbroadcast(raw.SelectV2(condition, zero, grad), e) if node.needs(2) else None,
    ]


@op(
    inputs="input: T",
    outputs="index: int64",
    attrs="T: numeric|quantized|bool = bool",
    shape=lambda input: (None, input.ndim),
    host=True,
)
def Where(input: Array) -> Array:
    if input.ndim == 1:
        return input.nonzero()[0][:, None]
    if input.size < _FEWEST_FLATTENED:
        return np.argwhere(input)
    places = np.flatnonzero(input)  # NumPy has a quick way only for a vector
    indices = np.empty((len(places), input.ndim), np.int64)
    for axis in range(input.ndim - 1, 0, -1):
        outer = places // input.shape[axis]
        indices[:, axis], places = places - outer * input.shape[axis], outer
    indices[:, 0] = places
    return indices


def _unique(x: Array, axis: Any = ()) -> tuple[Array, Array, Array]:
    along = int(axis[0]) if len(axis) else 0
    keys = x if x.ndim == 1 else np.moveaxis(x, along, 0).reshape(x.shape[along], x.size // max(x.shape[along], 1))
    first, numbers = first_appearances(keys)
    return x.take(first, along), numbers, np.bincount(numbers)


def _unique_shapes(x: Tensor, axis: Any = None) -> list[Dims]:
    axes, dims = np.zeros(0, np.int32), x.dims
    if axis is not None:
        if axis.ndim not in (None, 1):
            raise ShapeError("axis expects a 1D vector.")
        if (axes := known_value(axis)) is None:
            return [dims and (None,) * len(dims), (None,), (None,)]
    if axes.size > 1:
        raise ShapeError("axis does not support input tensors larger than 1 elements")
    if not axes.size:
        if axis is not None and x.ndim not in (None, 1):
            raise ShapeError("x expects a 1D vector.")
        return [(None,), with_rank(dims, 1, "unique expects a 1D vector."), (None,)]
    if dims is None:
        return [None, (None,), (None,)]
    along = positive_axis(axes.item(), len(dims), "axis expects to be in the range [-{rank}, {rank})")
    return [replaced(dims, along, None), (dims[along],), (None,)]


_UNIQUE: dict[str, Any] = {"inputs": "x: T", "attrs": "out_idx: index = int32", "host": True}
_UNIQUE_V2 = _UNIQUE | {"inputs": "x: T, axis: Taxis", "attrs": "Taxis: index = int64; out_idx: index = int32"}


@op(outputs="y: T, idx: out_idx", shape=lambda x: _unique_shapes(x)[:2], **_UNIQUE)
def Unique(x: Array) -> tuple[Array, ...]:
    return _unique(x)[:2]


@op(outputs="y: T, idx: out_idx", shape=lambda x, axis: _unique_shapes(x, axis)[:2], **_UNIQUE_V2)
def UniqueV2(x: Array, axis: Array) -> tuple[Array, ...]:
    return _unique(x, axis)[:2]


@op(outputs="y: T, idx: out_idx, count: out_idx", shape=_unique_shapes, **_UNIQUE)
def UniqueWithCounts(x: Array) -> tuple[Array, ...]:
    return _unique(x)


@op(outputs="y: T, idx: out_idx, count: out_idx", shape=_unique_shapes, **_UNIQUE_V2)
def UniqueWithCountsV2(x: Array, axis: Array) -> tuple[Array, ...]:
    return _unique(x, axis)


def _difference_shapes(x: Tensor, y: Tensor) -> list[Dims]:
    with_rank(x.dims, 1, "x should be a 1D vector.")
    with_rank(y.dims, 1, "y should be a 1D vector.")
    return [(None,), (None,)]


@op(
    inputs="x: T, y: T",
    outputs="out: T, idx: out_idx",
    attrs="out_idx: index = int32",
    shape=_difference_shapes,
    host=True,
)
def ListDiff(x: Array, y: Array) -> tuple[Array, Array]:
    first, numbers = first_appearances(np.concatenate([y, x]))
    kept = np.flatnonzero(numbers[len(y) :] >= first.searchsorted(len(y)))
    return x[kept], kept


def trailing_dims(data: Dims, prefix: Dims, names: tuple[str, str]) -> Dims:
    """What is left of `data`'s dims after those of the indices, which they must start with."""
    if data is None or prefix is None:
        return None
    if data[: len(prefix)] != prefix:
        at_run = f"{names[0]}.shape = {bracketed(data)} does not start with {names[1]}.shape = {bracketed(prefix)}"
        merge_dims(with_rank_at_least(data, len(prefix), at_run)[: len(prefix)], prefix, at_run)
    return data[len(prefix) :]


def _partition_shapes(data: Tensor, partitions: Tensor, *, num_partitions: int) -> list[Dims]:
    if num_partitions < 1:
        raise ShapeError(f"Attr 'num_partitions' of 'DynamicPartition' Op passed {num_partitions} less than minimum 1.")
    row = trailing_dims(data.dims, partitions.dims, ("data", "partitions"))
    return [None if row is None else (None, *row)] * num_partitions


@op(
    inputs="data: T, partitions: int32",
    outputs="outputs: num_partitions * T",
    known="partitions",
    shape=_partition_shapes,
    exact=True,
)
def DynamicPartition(xp: ArrayModule, data: Array, partitions: Array, *, num_partitions: int) -> list[Array]:
    if not is_concrete(partitions):
        raise NotCompilable("The sizes of the partitions depend on values.")
    require_indices(np, partitions, num_partitions, "partitions")
    rows = data.reshape((partitions.size, *data.shape[partitions.ndim :]))
    ends = np.cumsum(np.bincount(partitions.ravel(), minlength=num_partitions))
    return [rows[part] for part in np.split(np.argsort(partitions, axis=None, kind="stable"), ends[:-1])]


@DynamicPartition.gradient
def _(node: Operation, *grads: Tensor) -> Grads:
    data, partitions = node.inputs
    positions = raw.Reshape(raw.Range(0, raw.Size(partitions), 1), shape_of(partitions))
    sources = raw.DynamicPartition(positions, partitions, num_partitions=len(grads))
    return [raw.Reshape(raw.DynamicStitch(sources, grads), shape_of(data)), None]


def _stitched_shape(indices: list[Tensor], data: list[Tensor]) -> Dims:
    row: Dims = None
    length: int | None = 0
    for i, (positions, part) in enumerate(zip(indices, data)):
        own = trailing_dims(part.dims, positions.dims, (f"data[{i}]", f"indices[{i}]"))
        row = merge_dims(row, own, f"Need all data to have one shape after that of its indices, but data[{i}] differs")
        value = known_value(positions)
        length = None if value is None or length is None else max(length, int(value.max(initial=-1)) + 1)
    return None if row is None else (length, *row)


def _stitch(xp: ArrayModule, indices: list[Array], data: list[Array]) -> Array:
    if not all(map(is_concrete, indices)):
        raise NotCompilable("The size of the stitched result depends on values.")
    row = data[0].shape[indices[0].ndim :]
    targets = np.concatenate([each.ravel() for each in indices])
    if targets.min(initial=0) < 0:
        raise invalid(f"indices[{np.argmin(targets)}] is out of range")
    # Each result row comes from the last one given for it, or from a row of zeros at the end.
    sources = np.full(targets.max(initial=-1) + 1, len(targets))
    sources[targets] = np.arange(len(targets))
    rows = [part.reshape((each.size, *row)) for each, part in zip(indices, data)]
    return xp.concatenate([*rows, zeros(xp, (1, *row), data[0].dtype)])[sources]


def _stitch_gradient(node: Operation, grad: Tensor) -> Grads:
    count = len(node.inputs) // 2
    return [None] * count + [raw.GatherV2(grad, indices, 0) for indices in node.inputs[:count]]


for _name in ("DynamicStitch", "ParallelDynamicStitch"):
    _inputs = "indices: N * int32, data: N * T"
    _define = op(name=_name, inputs=_inputs, outputs="merged: T", known="indices", shape=_stitched_shape, exact=True)
    _define(_stitch).gradient(_stitch_gradient)
