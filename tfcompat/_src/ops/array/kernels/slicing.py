"""Slices, plain and strided. A start that is computed at run time compiles, if the size does not depend on it."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads, shape_of, unbroadcast
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import (
    ShapeError,
    bracketed,
    compatible,
    known_value,
    merge_dims,
    partial_values,
    with_rank,
)
from tfcompat._src.graph.tensor import EagerTensor, Tensor
from tfcompat._src.ops.array.kernels import slice_windows
from tfcompat._src.ops.array.kernels.shape_checks import ints, is_building, requested_dims
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, NotCompilable, is_concrete
from tfcompat._src.types.checks import require

_BOUNDS = "begin: Index, end: Index, strides: Index"
_STRIDED: dict[str, Any] = {"outputs": "output: T", "known": "begin end", "exact": True}


def _strided_shape(input: Tensor, begin: Tensor, end: Tensor, strides: Tensor, **attrs: Any) -> Dims:
    return slice_windows.sliced_dims(input.dims, begin, end, strides, slice_windows.masks_of(attrs))


@op(
    inputs=f"input: T, {_BOUNDS}",
    attrs="Index: index|int16",
    static="strides",
    shape=_strided_shape,
    picks=True,
    passes_nan=True,
    **_STRIDED,
)
def StridedSlice(
    xp: ArrayModule,
    input: Array,
    begin: Array,
    end: Array,
    strides: Array,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Array:
    masks = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
    return slice_windows.read_window(
        xp, input, slice_windows.find_window(input.shape, begin, end, strides, masks), begin
    )


def _masks(node: Operation) -> dict[str, Any]:
    return {name: node.attrs[name] for name in slice_windows.MASKS}


def _as_plain_slice(input: EagerTensor, *bounds: EagerTensor, **attrs: int) -> Tensor | None:
    """A loop over `x[i : i + n]` on an accelerator would otherwise compile for each `i`."""
    begin, end, strides = (each.host_array() for each in bounds)
    window = slice_windows.find_window(input.dims, begin, end, strides, slice_windows.masks_of(attrs))
    spans = [range(*each.indices(size)) for each, size in zip(window.slices, input.dims)]
    if not spans or any(span.step != 1 for span in spans):
        return None
    box = raw.Slice(input, np.array([span.start for span in spans]), np.array([len(span) for span in spans]))
    return box if box.dims == window.dims else raw.Reshape(box, np.array(window.dims, np.int64))


StridedSlice.for_any_offset = _as_plain_slice


@StridedSlice.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    bounds: Sequence[Tensor]
    input, *bounds = node.inputs
    if bounds[0].dtype.size < 4:
        bounds = [raw.Cast(each, DstT="int32") for each in bounds]
    return [raw.StridedSliceGrad(shape_of(input, bounds[0].dtype), *bounds, grad, **_masks(node)), None, None, None]


def _spread_shape(shape: Tensor, begin: Tensor, end: Tensor, strides: Tensor, dy: Tensor, **attrs: Any) -> Dims:
    dims = requested_dims(shape, "shape")
    expected = slice_windows.sliced_dims(dims, begin, end, strides, slice_windows.masks_of(attrs))
    if not is_building(dy) and not compatible(expected, dy.dims):
        raise ShapeError(f"shape of dy was {bracketed(dy.dims)} instead of {bracketed(expected)}")
    return dims


@op(
    inputs=f"shape: Index, {_BOUNDS}, dy: T",
    attrs="Index: index",
    static="shape strides",
    shape=_spread_shape,
    **_STRIDED,
)
def StridedSliceGrad(
    xp: ArrayModule,
    shape: Array,
    begin: Array,
    end: Array,
    strides: Array,
    dy: Array,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Array:
    masks = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
    window = slice_windows.find_window(ints(shape), begin, end, strides, masks)
    return slice_windows.spread_window(xp, ints(shape), window, begin, dy)


@StridedSliceGrad.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [None, None, None, None, raw.StridedSlice(grad, *node.inputs[1:4], **_masks(node))]


def _updated_shape(input: Tensor, begin: Tensor, end: Tensor, strides: Tensor, value: Tensor, **attrs: Any) -> Dims:
    if not is_building(input):
        slice_windows.check_assignable(value.dims, _strided_shape(input, begin, end, strides, **attrs))
    return input.dims


@op(inputs=f"input: T, {_BOUNDS}, value: T", attrs="Index: index", static="strides", shape=_updated_shape, **_STRIDED)
def TensorStridedSliceUpdate(
    xp: ArrayModule,
    input: Array,
    begin: Array,
    end: Array,
    strides: Array,
    value: Array,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Array:
    masks = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
    return slice_windows.write_window(
        xp, input, slice_windows.find_window(input.shape, begin, end, strides, masks), begin, value
    )


@TensorStridedSliceUpdate.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    _, *bounds, value = node.inputs
    inside = raw.StridedSlice(grad, *bounds, **_masks(node))
    outside = raw.TensorStridedSliceUpdate(grad, *bounds, raw.ZerosLike(inside), **_masks(node))
    return [outside, None, None, None, raw.Reshape(unbroadcast(inside, value), shape_of(value))]


def _slice_misfit(start: Any, *, axis: int, size: int, limit: int) -> str:
    if not limit:
        return f"Expected begin[{axis}] == 0 (got {start}) and size[{axis}] == 0 (got {size}) when the axis is empty"
    if not 0 <= start <= limit:
        return f"Expected begin[{axis}] in [0, {limit}], but got {start}"
    return f"Expected size[{axis}] in [0, {limit - start}], but got {size}"


def _slice_shape(input: Tensor, begin: Tensor, size: Tensor) -> Dims:
    dims, vector = input.dims, None if input.dims is None else (len(input.dims),)
    if not vector == begin.dims == size.dims or vector is None:
        at_run = f"Expected begin and size arguments to be 1-D tensors of size {input.ndim}, "
        at_run += f"but got shapes {bracketed(begin.dims)} and {bracketed(size.dims)} instead."
        (rank,) = merge_dims(with_rank(begin.dims, 1, at_run), with_rank(size.dims, 1, at_run), at_run)
        dims = dims if rank is None else with_rank(dims, rank, at_run)
    if dims is None:
        return None
    unknown, result = (None,) * len(dims), []
    for axis, (limit, start, length) in enumerate(
        zip(dims, partial_values(begin) or unknown, partial_values(size) or unknown)
    ):
        if length is not None and length < -1:
            at_run = f"Expected size[{axis}] in [0, {limit}], but got {length}"
            raise ShapeError(
                f"Out of bounds slicing on dimension {axis}: sizes vector cannot be < -1, but was {length}", at_run
            )
        if length == -1:
            length = None if start is None or limit is None else limit - start
        if length is not None and limit is not None and start is not None:
            fits = start >= 0 and 0 <= length <= limit - start
            if not fits and (length < 0 or not is_building(input)):
                raise ShapeError(_slice_misfit(start, axis=axis, size=length, limit=limit))
        result.append(length)
    return tuple(result)


@op(
    inputs="input: T, begin: Index, size: Index",
    outputs="output: T",
    attrs="Index: index",
    known="begin",
    static="size",
    shape=_slice_shape,
    exact=True,
    picks=True,
    passes_nan=True,
)
def Slice(xp: ArrayModule, input: Array, begin: Array, size: Array) -> Array:
    sizes = size.tolist()
    if is_concrete(begin):
        # The shape rule sees one `begin` for each set of shapes, not every one.
        for axis, (start, n, limit) in enumerate(zip(begin.tolist(), sizes, input.shape)):
            if not 0 <= start <= limit - max(n, 0):
                raise ShapeError(_slice_misfit(start, axis=axis, size=n, limit=limit))
        box: list[Any] = [slice(start, None if n == -1 else start + n) for start, n in zip(begin.tolist(), sizes)]
        return input[(*box, ...)]
    if any(not 0 <= length <= limit for length, limit in zip(sizes, input.shape)):
        raise NotCompilable("The size of this slice depends on where it begins.")
    from jax import lax

    corner = list(begin)
    for axis, (start, length, limit) in enumerate(zip(corner, sizes, input.shape)):
        message = functools.partial(_slice_misfit, axis=axis, size=length, limit=limit)
        require((start >= 0) & (start <= limit - length), message, start)
    return lax.dynamic_slice(input, corner, sizes, allow_negative_indices=False)


@Slice.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    input, begin, _ = node.inputs
    shape, size = shape_of(input, begin.dtype), shape_of(node.outputs[0], begin.dtype)
    if known_value(begin) is not None:
        return [raw.Pad(grad, raw.Pack([begin, shape - size - begin], axis=1)), None, None]
    # Padding by `begin` would make a shape depend on it. Instead pad by all the slack, on both sides, and slice.
    slack = shape - size
    return [raw.Slice(raw.Pad(grad, raw.Pack([slack, slack], axis=1)), slack - begin, shape), None, None]
