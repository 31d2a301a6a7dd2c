"""Stacking, concatenating and tiling, and the ops that undo them."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat._src.composites.indexed_slices import IndexedSlices, to_dense
from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads, shape_of
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import (
    ShapeError,
    bracketed,
    is_full,
    known_int,
    merge_dims,
    partial_values,
    with_rank,
    with_rank_at_least,
)
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array.kernels.shape_checks import ints, is_building, positive_axis, replaced, representable
from tfcompat._src.ops.shared.shape_util import ranked_dims
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, Opaque
from tfcompat._src.types.checks import invalid

_BAD_AXIS = "Invalid axis: {axis}; must be in [-{rank},{rank})", "axis = {axis} not in [-{rank}, {rank})"


def _packed_shape(values: list[Tensor], *, axis: int) -> Dims:
    if not values:
        raise ShapeError("List argument 'values' to 'Pack' Op with length 0 shorter than minimum length 1.")
    dims = values[0].dims
    for index, value in enumerate(values):
        if value.dims != dims:
            at_run = f"values[0].shape = {bracketed(dims)} != values[{index}].shape = {bracketed(value.dims)}"
            dims = merge_dims(dims, value.dims, f"Shapes of all inputs must match: {at_run}")
    if dims is None:
        return None
    axis = positive_axis(axis, len(dims) + 1, *_BAD_AXIS)
    return (*dims[:axis], len(values), *dims[axis:])


@op(inputs="values: N * T", outputs="output: T", shape=_packed_shape, exact=True, passes_nan=True)
def Pack(xp: ArrayModule, values: list[Array], *, axis: int = 0) -> Array:
    if isinstance(values[0], Opaque):
        return np.fromiter(values, object, len(values))
    if xp is np and axis == 0 and values[0].dtype != object:
        return np.array(values)
    return xp.stack(values, axis)


@Pack.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return raw.Unpack(grad, num=len(node.inputs), axis=node.attrs["axis"])  # type: ignore[no-any-return]


@op(
    inputs="values: N * T",
    outputs="output: T",
    attrs="shape: shape",
    shape=lambda values, *, shape: merge_dims(shape, _joined_dims(values, 0)),
    exact=True,
)
def ParallelConcat(xp: ArrayModule, values: list[Array]) -> Array:
    return xp.concatenate(values)


def _unpacked_shapes(value: Tensor, *, num: int, axis: int) -> list[Dims]:
    if value.dims is None:
        return [None] * num
    axis = positive_axis(axis, len(value.dims), *_BAD_AXIS)
    if value.dims[axis] not in (None, num):
        at_run = f"Input shape axis {axis} must equal {num}, got shape {bracketed(value.dims)}"
        raise ShapeError(f"Dimension must be {num} but is {value.dims[axis]}", at_run)
    return [replaced(value.dims, axis)] * num


@op(inputs="value: T", outputs="output: num * T", shape=_unpacked_shapes, exact=True, passes_nan=True)
def Unpack(xp: ArrayModule, value: Array, *, num: int, axis: int = 0) -> list[Array]:
    if xp is not np:
        return list(xp.unstack(value, axis=axis)) if num else []
    before: tuple[Any, ...] = (slice(None),) * (axis % value.ndim)
    return [value[(*before, index, ...)] for index in range(num)]


@Unpack.gradient
def _(node: Operation, *grads: Tensor) -> Grads:
    return [raw.Pack(grads, axis=node.attrs["axis"])]


def _joined_dims(values: list[Tensor], axis: int | None) -> Dims:
    known = [value.dims for value in values if value.dims is not None]
    if not known:
        return None
    first, rank = known[0], len(known[0])
    if not rank:
        raise ShapeError("Can't concatenate scalars (use tf.stack instead)")
    for index, dims in enumerate(known):
        if len(dims) != rank:
            shapes = f"shape[0] = {bracketed(first)} vs. shape[{index}] = {bracketed(dims)}"
            with_rank(dims, rank, f"ConcatOp : Ranks of all input tensors should match: {shapes}")
    if axis is None:
        return (None,) * rank
    if not -rank <= axis < rank:
        at_run = f"ConcatOp : Expected concatenating dimensions in the range [{-rank}, {rank}), but got {axis}"
        with_rank_at_least(first, axis + 1 if axis > 0 else -axis, at_run)
    axis %= rank
    rest, sizes = first[:axis] + first[axis + 1 :], tuple([dims[axis] for dims in known])
    for index, dims in enumerate(known):
        if (other := dims[:axis] + dims[axis + 1 :]) != rest:
            wrong = next(i for i in range(rank) if i != axis and dims[i] != first[i]) if dims != first else 0
            shapes = f"shape[0] = {bracketed(first)} vs. shape[{index}] = {bracketed(dims)}"
            rest = merge_dims(rest, other, f"ConcatOp : Dimension {wrong} in both shapes must be equal: {shapes}")
    return (*rest[:axis], sum(sizes) if is_full(sizes) and len(known) == len(values) else None, *rest[axis:])


def _concat_shape(values: list[Tensor], axis: Tensor) -> Dims:
    if len(values) < 2:
        raise ShapeError(f"List argument 'values' with length {len(values)} shorter than minimum length 2.")
    if axis.dims and (is_building(axis) or axis.dims != (1,)):
        with_rank(axis.dims, 0, f"ConcatOp : Concat dim tensor should be a scalar integer, got {bracketed(axis.dims)}")
    return _joined_dims(values, known_int(axis))


@op(
    inputs="values: N * T, axis: Tidx",
    outputs="output: T",
    attrs="Tidx: index = int32",
    static="axis",
    shape=_concat_shape,
    exact=True,
    passes_nan=True,
)
def ConcatV2(xp: ArrayModule, values: list[Array], axis: Array) -> Array:
    return xp.concatenate(values, axis.item())


@op(
    inputs="concat_dim: int32, values: N * T",
    outputs="output: T",
    static="concat_dim",
    shape=lambda concat_dim, values: _concat_shape(values, concat_dim),
    exact=True,
    passes_nan=True,
)
def Concat(xp: ArrayModule, concat_dim: Array, values: list[Array]) -> Array:
    return xp.concatenate(values, concat_dim.item())


def _size_along(value: Tensor, axis: Tensor) -> Any:
    index = known_int(axis)
    if index is not None and value.dims is not None and value.dims[index] is not None:
        return value.dims[index]
    return raw.Shape(value)[axis if index is None else index]


def _split_slices(grad: IndexedSlices, sizes: list[Any], axis: int) -> list[IndexedSlices]:
    if axis:
        return [
            IndexedSlices(part, grad.indices) for part in raw.SplitV(grad.values, sizes, axis, num_split=len(sizes))
        ]
    parts, start = [], raw.Cast(0, DstT=grad.indices.dtype)
    for size in sizes:
        stop = start + raw.Cast(size, DstT=start.dtype)
        rows = raw.Reshape(raw.Where(raw.LogicalAnd(grad.indices >= start, grad.indices < stop)), [-1])
        parts.append(IndexedSlices(raw.GatherV2(grad.values, rows, 0), raw.GatherV2(grad.indices, rows, 0) - start))
        start = stop
    return parts


def _split_gradient(values: Sequence[Tensor], axis: Tensor, grad: Any) -> Grads:
    sizes, index = [_size_along(value, axis) for value in values], known_int(axis)
    if isinstance(grad, IndexedSlices) and index is not None and (index >= 0 or values[0].dims):
        parts = _split_slices(grad, sizes, index if index >= 0 else index + len(ranked_dims(values[0])))
        return [IndexedSlices(part.values, part.indices, shape_of(value)) for part, value in zip(parts, values)]
    split_dim = raw.Cast(axis, DstT="int32") if index is None else index
    return raw.SplitV(to_dense(grad), sizes, split_dim, num_split=len(values))  # type: ignore[no-any-return]


@ConcatV2.gradient(keeps_slices=True)
def _(node: Operation, grad: Any) -> Grads:
    return [*_split_gradient(node.inputs[:-1], node.inputs[-1], grad), None]


@Concat.gradient(keeps_slices=True)
def _(node: Operation, grad: Any) -> Grads:
    return [None, *_split_gradient(node.inputs[1:], node.inputs[0], grad)]


def _spaced(sizes: Array) -> str:
    return f"[{' '.join(map(str, sizes))}]"


@op(
    inputs="concat_dim: int32, shape: N * shape_type",
    outputs="offset: N * shape_type",
    attrs="shape_type: index = int32",
    static="concat_dim shape",
    shape=lambda concat_dim, shapes: [each.dims for each in shapes],
)
def ConcatOffset(xp: ArrayModule, concat_dim: Array, shape: list[Array]) -> list[Array]:
    """Where each input of a concatenation starts in the result."""
    first, offsets, start = shape[0], [], 0
    if concat_dim.size != 1:
        raise invalid(f"Concat dim tensor should be a scalar integer, but got shape {bracketed(concat_dim.shape)}")
    for index, sizes in enumerate(shape):
        if sizes.ndim != 1:
            raise invalid(f"input {index} should be a vector, but got shape {bracketed(sizes.shape)}")
        if not -first.size <= concat_dim.item() < first.size:
            raise invalid(f"Concat dim is out of range: {concat_dim.item()} vs. {first.size}")
        if sizes.size != first.size:
            raise invalid(f"input {index} should contain {first.size} elements, but got {sizes.size}")
        on_axis = np.arange(first.size) == concat_dim.item() % first.size
        if ((sizes != first) & ~on_axis).any():
            raise invalid(
                f"All dimensions except {concat_dim.item() % first.size} must match. "
                f"Input {index} has shape {_spaced(sizes)} and doesn't match input 0 with shape {_spaced(first)}."
            )
        offsets.append((on_axis * start).astype(first.dtype))
        start += sizes[concat_dim.item()]
    return offsets


def _split_axis(dims: Dims, split_dim: Tensor, num_split: int) -> int | None:
    if num_split < 1:
        raise ShapeError(f"Number of ways to split should be > 0, but got {num_split}")
    if split_dim.dims:
        with_rank(split_dim.dims, 0, "split_dim must be a scalar: it must have exactly one element")
    axis = known_int(split_dim)
    if dims == ():
        raise ShapeError("Can't split scalars: the input's rank must be at least 1")
    if axis is None or dims is None:
        return None
    message = "Dimension size, given by scalar input {axis} must be in range [-{rank}, {rank})"
    return positive_axis(
        axis, len(dims), message, "-input rank(-{rank}) <= split_dim < input rank ({rank}), but got {axis}"
    )


def _split_shapes(split_dim: Tensor, value: Tensor, *, num_split: int) -> list[Dims]:
    dims = value.dims
    if (axis := _split_axis(dims, split_dim, num_split)) is None or dims is None:
        return [dims and (None,) * len(dims)] * num_split
    size = dims[axis]
    if size is not None and size % num_split:
        reason = "Number of ways to split should evenly divide the split dimension"
        raise ShapeError(
            f"Dimension size must be evenly divisible by {num_split} but is {size}. {reason}",
            f"{reason}, but got split_dim {axis} (size = {size}) and num_split {num_split}",
        )
    return [replaced(dims, axis, size and size // num_split)] * num_split


def _cut(xp: ArrayModule, value: Array, sizes: Sequence[Any], axis: int) -> list[Array]:
    stops = list(itertools.accumulate(sizes))
    if xp is not np:
        return list(xp.split(value, stops[:-1], axis))
    before: tuple[Any, ...] = (slice(None),) * (axis % value.ndim)
    return [value[(*before, slice(stop - size, stop))] for size, stop in zip(sizes, stops)]


@op(
    inputs="split_dim: int32, value: T",
    outputs="output: num_split * T",
    static="split_dim",
    shape=_split_shapes,
    exact=True,
)
def Split(xp: ArrayModule, split_dim: Array, value: Array, *, num_split: int) -> list[Array]:
    return _cut(xp, value, [value.shape[split_dim.item()] // num_split] * num_split, split_dim.item())


def _part_sizes(sizes: Sequence[Any], total: int | None) -> Sequence[Any]:
    """The sizes of the parts, with the one that is -1 worked out."""
    if sizes.count(-1) > 1:
        raise ShapeError("size_splits can only have one -1", "There can only be one -1 in the input.")
    for index, size in enumerate(sizes):
        if size is not None and size < -1:
            raise ShapeError(f"Split size at index {index} must be >= 0. Got: {size}")
    if total is None or None in sizes:
        return [None if size == -1 else size for size in sizes]
    rest = total - sum(size for size in sizes if size != -1)
    if rest < 0 or (rest and -1 not in sizes):
        raise ShapeError(
            f"can't split axis of size {total} into pieces of size {bracketed(sizes)}: each must be >= 0",
            "Determined shape must either match input shape along split_dim exactly if fully specified, or be less "
            f"than the size of the input along split_dim if not fully specified.  Got: {total - rest}",
        )
    return [rest if size == -1 else size for size in sizes]


def _split_v_shapes(value: Tensor, size_splits: Tensor, split_dim: Tensor, *, num_split: int) -> list[Dims]:
    dims, sizes = value.dims, partial_values(size_splits)
    if (sizes is not None and len(sizes) != num_split) or size_splits.ndim not in (None, 1):
        at_run = f"size of the split_tensor must be 1-D and have the same elements as outputs, {num_split}"
        raise ShapeError("Length of size_splits should be equal to num_outputs", at_run)
    if (axis := _split_axis(dims, split_dim, num_split)) is None or dims is None:
        return [dims and (None,) * len(dims)] * num_split
    return [replaced(dims, axis, size) for size in _part_sizes(sizes or (None,) * num_split, dims[axis])]


@op(
    inputs="value: T, size_splits: Tlen, split_dim: int32",
    outputs="output: num_split * T",
    attrs="num_split: int; Tlen: index|int8 = int64",
    static="size_splits split_dim",
    shape=_split_v_shapes,
    exact=True,
)
def SplitV(xp: ArrayModule, value: Array, size_splits: Array, split_dim: Array) -> list[Array]:
    return _cut(xp, value, _part_sizes(ints(size_splits), value.shape[split_dim.item()]), split_dim.item())


def _rejoined(grads: Sequence[Tensor], axis: Tensor) -> Tensor:
    return grads[0] if len(grads) == 1 else raw.ConcatV2(grads, axis)


@Split.gradient
def _(node: Operation, *grads: Tensor) -> Grads:
    return [None, _rejoined(grads, node.inputs[0])]


@SplitV.gradient
def _(node: Operation, *grads: Tensor) -> Grads:
    return [_rejoined(grads, node.inputs[2]), None, None]


def _tiled_shape(input: Tensor, multiples: Tensor) -> Dims:
    at_run = f"Expected multiples to be 1-D, but got shape {bracketed(multiples.dims)}"
    (length,), dims = with_rank(multiples.dims, 1, at_run), input.dims
    if length is not None:
        at_run = f"Expected multiples argument to be a vector of length {input.ndim} but got length {length}"
        dims = with_rank(dims, length, at_run)
    if dims is None:
        return None
    counts = partial_values(multiples) or (None,) * len(dims)
    for axis, count in enumerate(counts):
        if count is not None and count < 0:
            raise ShapeError(f"Expected multiples[{axis}] >= 0, but got {count}")
    tiled = tuple(0 if 0 in (m, n) else None if m is None or n is None else m * n for m, n in zip(dims, counts))
    return tiled if is_building(input) else representable(tiled)


@op(
    inputs="input: T, multiples: Tmultiples",
    outputs="output: T",
    attrs="Tmultiples: index = int32",
    static="multiples",
    shape=_tiled_shape,
    exact=True,
)
def Tile(xp: ArrayModule, input: Array, multiples: Array) -> Array:
    return xp.tile(input, ints(multiples)) if input.ndim else input


@Tile.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    input, multiples = node.inputs
    interleaved = raw.Reshape(raw.Pack([multiples, shape_of(input, multiples.dtype)], axis=1), [-1])
    copies = (
        raw.Range(0, raw.Size(interleaved), 2)
        if input.dims is None
        else np.arange(0, 2 * len(input.dims), 2, dtype=np.int32)
    )
    return [raw.Reshape(raw.Sum(raw.Reshape(grad, interleaved), copies), shape_of(input)), None]
