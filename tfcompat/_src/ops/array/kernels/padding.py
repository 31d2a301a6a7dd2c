"""Padding with a constant or a mirror image, reversing, and rolling."""

from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads, shape_of
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import (
    ShapeError,
    bracketed,
    known_value,
    merge_dim,
    merge_dims,
    partial_values,
    with_rank,
    with_rank_at_least,
    with_rank_at_most,
)
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array.kernels.shape_checks import (
    ints,
    is_building,
    positive_axis,
    replaced,
    representable,
    zero_of,
)
from tfcompat._src.ops.shared.shape_util import full_dims
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, combine_at
from tfcompat._src.types.checks import require_each


def padding_pairs(paddings: Tensor, rank: int) -> list[tuple[Any, ...]]:
    """The amounts before and after each axis, with None for those that are not known."""
    if (value := known_value(paddings)) is not None:
        return [tuple(pair) for pair in value.tolist()]
    node = paddings.op if is_building(paddings) else None
    if node is not None and node.type == "Pack":
        by_rows = node.attrs["axis"] in (0, -2)
        parts = [partial_values(part) or (None,) * (2 if by_rows else rank) for part in node.inputs]
        return parts if by_rows else list(zip(*parts))
    return [(None, None)] * rank


def _checked_paddings(input: Tensor, paddings: Tensor) -> Any:
    """Each axis's size, and its padding before and after; None if the rank is unknown."""
    dims, matrix = input.dims, paddings.dims
    if dims is None or matrix != (len(dims), 2):
        at_run = f"paddings must be a matrix with 2 columns: {bracketed(matrix)}"
        rank, columns = with_rank(matrix, 2, at_run)
        if columns not in (None, 2):
            raise ShapeError(f"Dimension must be 2 but is {columns}", at_run)
        if rank is not None:
            at_run = f"The first dimension of paddings must be the rank of inputs{bracketed(matrix)} {bracketed(dims)}"
            dims = with_rank(dims, rank, at_run)
        if dims is None:
            return None
    axes = [(size, *pair) for size, pair in zip(dims, padding_pairs(paddings, len(dims)))]
    for _, before, after in axes:
        if (before or 0) < 0 or (after or 0) < 0:
            raise ShapeError(f"Paddings must be non-negative: {before} {after}")
    return axes


def _padded_shape(input: Tensor, paddings: Tensor, constant_values: Any = None) -> Dims:
    if constant_values is not None and constant_values.dims:
        with_rank(
            constant_values.dims, 0, f"constant_values must be a scalar. Found: {bracketed(constant_values.dims)}"
        )
    axes = _checked_paddings(input, paddings)
    dims = None if axes is None else tuple(None if None in sizes else sum(sizes) for sizes in axes)
    return dims if dims is None or is_building(input) else representable(dims)


def pad_with(xp: ArrayModule, input: Array, pairs: Any, value: Array) -> Array:
    if xp is not np:
        from jax import lax

        return lax.pad(input, value, [(before, after, 0) for before, after in pairs])
    result = np.full([size + sum(pair) for size, pair in zip(input.shape, pairs)], value, input.dtype)
    inner: list[Any] = [slice(before, before + size) for size, (before, _) in zip(input.shape, pairs)]
    result[(*inner, ...)] = input
    return result


_PADDING: dict[str, Any] = {"outputs": "output: T", "static": "paddings"}
_PADDED = "input: T, paddings: Tpaddings"
_INDEX = "Tpaddings: index = int32"


@op(inputs=_PADDED, attrs=_INDEX, shape=_padded_shape, exact=True, **_PADDING)
def Pad(xp: ArrayModule, input: Array, paddings: Array) -> Array:
    return pad_with(xp, input, paddings.tolist(), zero_of(input.dtype))


@op(inputs=f"{_PADDED}, constant_values: T", attrs=_INDEX, shape=_padded_shape, exact=True, **_PADDING)
def PadV2(xp: ArrayModule, input: Array, paddings: Array, constant_values: Array) -> Array:
    return pad_with(xp, input, paddings.tolist(), constant_values)


def _pad_gradient(node: Operation, grad: Tensor) -> Grads:
    input, paddings = node.inputs[:2]
    before = raw.Unpack(paddings, num=2, axis=1)[0]
    return [raw.Slice(grad, before, shape_of(input, paddings.dtype)), None, None][: len(node.inputs)]


Pad.gradient(_pad_gradient)
PadV2.gradient(_pad_gradient)


def _check_mirror(size: Any, before: Any, after: Any, mode: str) -> None:
    if None not in (size, before, after) and max(before, after) > max(size - (mode == "REFLECT"), 0):
        relation = "less than" if mode == "REFLECT" else "no greater than"
        raise ShapeError(f"paddings must be {relation} the dimension size: {before}, {after} is not {relation} {size}")


def _mirrored_shape(input: Tensor, paddings: Tensor, *, mode: str) -> Dims:
    if not is_building(input):
        for sizes in _checked_paddings(input, paddings):
            _check_mirror(sizes[0], sizes[1], sizes[2], mode)
    return _padded_shape(input, paddings)


def _folded_shape(input: Tensor, paddings: Tensor, *, mode: str) -> Dims:
    axes = _checked_paddings(input, paddings)
    if axes is None:
        return None
    dims = tuple(None if None in sizes else sizes[0] - sizes[1] - sizes[2] for sizes in axes)
    for size, (_, before, after) in zip(dims, axes):
        if size is not None and size < 0:
            raise ShapeError(f"Negative dimension size caused by removing the paddings {before} and {after}")
        _check_mirror(size, before, after, mode)
    return dims


_MIRROR = f"{_INDEX}; mode: 'REFLECT'|'SYMMETRIC'"


@op(inputs=_PADDED, attrs=_MIRROR, shape=_mirrored_shape, exact=True, **_PADDING)
def MirrorPad(xp: ArrayModule, input: Array, paddings: Array, *, mode: str) -> Array:
    return xp.pad(input, paddings.tolist(), mode.lower()) if paddings.any() else input


@op(inputs=_PADDED, attrs=_MIRROR, shape=_folded_shape, **_PADDING)
def MirrorPadGrad(xp: ArrayModule, input: Array, paddings: Array, *, mode: str) -> Array:
    """Adds each margin onto the elements that it mirrors."""
    edge = int(mode == "REFLECT")
    for axis, (before, after) in enumerate(paddings.tolist()):
        size, outer = input.shape[axis] - before - after, (slice(None),) * axis
        head, input, tail = xp.split(input, [before, before + size], axis)
        if before:
            input = combine_at(input, (*outer, slice(edge, edge + before)), xp.flip(head, axis))
        if after:
            input = combine_at(input, (*outer, slice(size - edge - after, size - edge)), xp.flip(tail, axis))
    return input


@MirrorPad.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [raw.MirrorPadGrad(grad, node.inputs[1], mode=node.attrs["mode"]), None]


@MirrorPadGrad.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [raw.MirrorPad(grad, node.inputs[1], mode=node.attrs["mode"]), None]


def _reversed_shape(tensor: Tensor, axis: Tensor) -> Dims:
    dims, axes = tensor.dims, known_value(axis)
    with_rank(axis.dims, 1, f"'dims' must be 1-dimension, not {axis.ndim}")
    if dims is not None and axes is not None and (dims or is_building(tensor)):
        seen = set()
        for position, given in enumerate(axes.tolist()):
            message = f"'axis'[{position}] = {given} is out of valid range [{-len(dims)}, {len(dims) - 1}]"
            if (index := positive_axis(given, len(dims), message)) in seen:
                raise ShapeError(f"axis {index} specified more than once.")
            seen.add(index)
    return dims


@op(
    inputs="tensor: T, axis: Tidx",
    outputs="output: T",
    attrs="Tidx: index = int32; T: numeric|bool|string",
    static="axis",
    shape=_reversed_shape,
    exact=True,
)
def ReverseV2(xp: ArrayModule, tensor: Array, axis: Array) -> Array:
    return xp.flip(tensor, ints(axis)) if tensor.ndim else tensor


def _masked_reverse_shape(tensor: Tensor, dims: Tensor) -> Dims:
    (rank,) = with_rank(dims.dims, 1, f"'dims' must be 1-dimension, not {dims.ndim}")
    at_run = "'dims' must have the same number of values as 'input' has dimensions."
    return tensor.dims if rank is None else with_rank(tensor.dims, rank, at_run)


@op(
    inputs="tensor: T, dims: bool",
    outputs="output: T",
    attrs="T: numeric|bool|string",
    static="dims",
    shape=_masked_reverse_shape,
    exact=True,
)
def Reverse(xp: ArrayModule, tensor: Array, dims: Array) -> Array:
    return xp.flip(tensor, ints(np.flatnonzero(dims))) if tensor.ndim else tensor


@ReverseV2.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [raw.ReverseV2(grad, node.inputs[1]), None]


@Reverse.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [raw.Reverse(grad, node.inputs[1]), None]


def _sequences_shape(input: Tensor, seq_lengths: Tensor, *, seq_dim: int, batch_dim: int) -> Dims:
    (count,), dims = with_rank(seq_lengths.dims, 1, f"seq_lengths must be 1-dim, not {seq_lengths.ndim}"), input.dims
    for name, axis in (("batch_dim", batch_dim), ("seq_dim", seq_dim)):
        if axis < 0:
            raise ShapeError(f"Invalid {name} {axis}: it must be >= 0")
        if dims is not None and axis >= len(dims):
            raise ShapeError(f"{name} must be < input rank: {axis} vs. {len(dims)}")
    if dims is None:
        return None
    if seq_dim == batch_dim and not is_building(input):
        raise ShapeError(f"batch_dim == seq_dim == {seq_dim}")
    at_run = f"Length of seq_lengths != input.dims({batch_dim}), ({count} vs. {dims[batch_dim]})"
    return replaced(dims, batch_dim, merge_dim(dims[batch_dim], count, at_run))


@op(
    inputs="input: T, seq_lengths: Tlen",
    outputs="output: T",
    attrs="Tlen: index = int64",
    shape=_sequences_shape,
    exact=True,
)
def ReverseSequence(xp: ArrayModule, input: Array, seq_lengths: Array, *, seq_dim: int, batch_dim: int = 0) -> Array:
    longest = input.shape[seq_dim]

    def misfit(position: str, length: Any) -> str:
        return f"seq_lens({position[1:-1]}) " + ("< 0" if length < 0 else f"> input.dims({seq_dim})")

    require_each(xp, (seq_lengths >= 0) & (seq_lengths <= longest), seq_lengths, misfit)
    steps, lengths = xp.arange(longest), seq_lengths[:, None]
    sources = xp.where(steps < lengths, lengths - 1 - steps, steps)
    rows = xp.moveaxis(input, (batch_dim, seq_dim), (0, 1))
    return (
        xp.moveaxis(rows[xp.arange(rows.shape[0])[:, None], sources], (0, 1), (batch_dim, seq_dim))
        if input.size
        else input
    )


@ReverseSequence.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    axes = {name: node.attrs[name] for name in ("seq_dim", "batch_dim")}
    return [raw.ReverseSequence(grad, node.inputs[1], **axes), None]


def _rolled_shape(input: Tensor, shift: Tensor, axis: Tensor) -> Dims:
    with_rank_at_least(input.dims, 1, "input must be 1-D or higher")
    with_rank_at_most(shift.dims, 1, f"shift must be a scalar or a 1-D vector. Found: {bracketed(shift.dims)}")
    with_rank_at_most(axis.dims, 1, f"axis must be a scalar or a 1-D vector. Found: {bracketed(axis.dims)}")
    merge_dims(shift.dims, axis.dims, "shift and axis must have the same size")
    if not is_building(input):
        for each in ints(known_value(axis)):
            positive_axis(each, len(full_dims(input)), "axis {axis} is out of range")
    return input.dims


@op(
    inputs="input: T, shift: Tshift, axis: Taxis",
    outputs="output: T",
    attrs="Tshift: index; Taxis: index",
    known="shift",
    static="axis",
    shape=_rolled_shape,
    exact=True,
    one_pass=True,
)
def Roll(xp: ArrayModule, input: Array, shift: Array, axis: Array) -> Array:
    for amount, each in zip(shift.reshape(-1), ints(axis)):
        input = xp.roll(input, amount, each) if input.size else input
    return input


@Roll.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [raw.Roll(grad, -node.inputs[1], node.inputs[2]), None, None]
