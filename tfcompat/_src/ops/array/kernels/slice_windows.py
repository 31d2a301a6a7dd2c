"""Turns a strided slice's arguments into a window on an array, and reads and writes through that window."""

import functools
from typing import Any, NamedTuple

import numpy as np

from tfcompat._src.graph.shape_rules import ShapeError, bracketed, partial_values
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array.kernels.shape_checks import zeros
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, NotCompilable, Shape, Sizes, is_concrete, set_at
from tfcompat._src.types.checks import invalid, require

MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
MASK_ATTRS = "; ".join(f"{name}: int = 0" for name in MASKS)
Masks = tuple[int, int, int, int, int]
Bounds = tuple[int | None, ...]  # None stands for a value that is not known yet


class Window(NamedTuple):
    """The part of an array that a slice selects."""

    dims: tuple[Any, ...]  # of the result; a size may be None only in a shape rule
    slices: tuple[Any, ...]  # one for each axis of the array; None where a bound is not known
    moving: tuple[tuple[int, int], ...]  # (axis, position in `begin`) of each single index that is not known


class _Span(NamedTuple):
    """The positions that a slice selects, in ascending order. Unlike a `range`, it takes a trace's open sizes."""

    first: int
    length: int
    step: int

    @classmethod
    def of(cls, part: slice, size: int) -> "_Span":
        step = part.step or 1
        low, high = (0, size) if step > 0 else (-1, size - 1)
        start, stop = (
            default if bound is None else max(bound + size, low) if bound < 0 else min(bound, high)
            for bound, default in zip((part.start, part.stop), (low, high) if step > 0 else (high, low))
        )
        length = max(-((start - stop) // step), 0)
        return cls(start if step > 0 else start + (length - 1) * step, length, abs(step))

    @property
    def end(self) -> int:
        return self.first + (self.length - 1) * self.step + 1


def _out_of_bounds(index: Any, axis: int) -> str:
    return f"slice index {index} of dimension {axis} out of bounds."


def _check_entries(rank: int, count: int, ellipsis: int, new_axes: int) -> int:
    """Returns how many axes the ellipsis, given or implied, stands for."""
    if ellipsis & (ellipsis - 1):
        raise ShapeError("Multiple ellipses in slice spec not allowed")
    indexed = count - ((ellipsis | new_axes) & ((1 << count) - 1)).bit_count()
    if indexed > rank:
        message = f"Index out of range using input dim {rank}; input has only {rank} dims"
        raise ShapeError(message, message if rank else f"Attempting to slice scalar input. {message}")
    return rank - indexed


@functools.lru_cache(maxsize=4096)
def window_of(dims: Sizes, begin: Bounds, end: Bounds, strides: Bounds, masks: Masks) -> Window:
    open_begin, open_end, ellipsis, new_axes, single = masks
    skipped = _check_entries(len(dims), len(strides), ellipsis, new_axes)
    result: list[int | None] = []
    slices: list[Any] = []
    moving = []
    for position, (start, stop, step) in enumerate(zip(begin, end, strides)):
        bit, axis = 1 << position, len(slices)
        if ellipsis & bit:
            result += dims[axis : axis + skipped]
            slices += [slice(None)] * skipped
            continue
        if new_axes & bit:
            result.append(1)
            continue
        size = dims[axis]
        if step == 0:
            raise ShapeError(f"strides[{axis}] must be non-zero")
        if single & bit:
            if step is not None and step < 0:
                raise ShapeError("only stride 1 allowed on non-range indexing.")
            if start is None:
                moving.append((axis, position))
            elif size is not None and not -size <= start < size:
                raise ShapeError(_out_of_bounds(start, axis))
            slices.append(slice(None) if start is None else slice(start, start + 1 or None))
        elif step is None or (start is None and not open_begin & bit) or (stop is None and not open_end & bit):
            result.append(None)
            slices.append(None)
        else:
            slices.append(slice(None if open_begin & bit else start, None if open_end & bit else stop, step))
            result.append(None if size is None else _Span.of(slices[-1], size).length)
    result += dims[len(slices) :]
    slices += [slice(None)] * (len(dims) - len(slices))
    return Window(tuple(result), tuple(slices), tuple(moving))


def sliced_dims(dims: Dims, begin: Tensor, end: Tensor, strides: Tensor, masks: Masks) -> Dims:
    """The shape rule of a strided slice."""
    shape = strides.dims
    if not begin.dims == end.dims == shape or shape is None or len(shape) != 1 or shape[0] is None:
        shapes = [begin.dims, end.dims, shape]
        lengths = {each[0] for each in shapes if each and each[0] is not None}
        if len(lengths) > 1 or any(each is not None and len(each) != 1 for each in shapes):
            described = f"{bracketed(shapes[0])}, {bracketed(shapes[1])}, and {bracketed(shape)}"
            message = "Expected begin, end, and strides to be 1D equal size tensors"
            raise ShapeError(f"{message}, but got shapes {described} instead.")
        if not lengths:
            return None
        shape = tuple(lengths)
    if dims is None:
        return None
    unknown = (None,) * (shape[0] or 0)
    return window_of(dims, *[partial_values(each) or unknown for each in (begin, end, strides)], masks).dims


def masks_of(attrs: dict[str, Any]) -> Any:
    return tuple([attrs[name] for name in MASKS])


def _bounds(array: Array) -> Bounds:
    if array.ndim != 1:
        raise invalid("Expected begin, end, and strides to be 1D equal size tensors")
    return tuple(array.tolist()) if is_concrete(array) else (None,) * array.shape[0]


def find_window(shape: Shape, begin: Array, end: Array, strides: Array, masks: Masks) -> Window:
    """For a kernel, whose `begin` and `end` may be traced."""
    window = window_of(shape, _bounds(begin), _bounds(end), _bounds(strides), masks)
    if None in window.slices:
        raise NotCompilable("The size of this slice depends on a value that is computed at run time.")
    return window


def _moving_box(shape: Shape, window: Window, begin: Array) -> tuple[list[Any], Shape]:
    """The corner and the shape of the box that the run-time indices leave of the array."""
    import jax.numpy as jnp

    corner, box = [np.zeros((), begin.dtype)] * len(shape), list(shape)
    for axis, position in window.moving:
        index, size = begin[position], shape[axis]
        if not size:
            raise NotCompilable("An empty axis has no element to index.")
        require((index >= -size) & (index < size), functools.partial(_out_of_bounds, axis=axis), index)
        corner[axis], box[axis] = jnp.where(index < 0, index + size, index), 1
    return corner, tuple(box)


def _spans(shape: Shape, window: Window) -> tuple[list[_Span], list[int]]:
    """The selected positions on each axis in ascending order, and the axes that are read backwards."""
    backwards = [axis for axis, each in enumerate(window.slices) if (each.step or 1) < 0]
    return list(map(_Span.of, window.slices, shape)), backwards


def read_window(xp: ArrayModule, array: Array, window: Window, begin: Array) -> Array:
    if xp is np:
        return array[(*window.slices, ...)].reshape(window.dims)
    from jax import lax

    if window.moving:
        array = lax.dynamic_slice(array, *_moving_box(array.shape, window, begin), allow_negative_indices=False)
    if 0 in window.dims:
        return xp.zeros(window.dims, array.dtype)
    spans, backwards = _spans(array.shape, window)
    part = lax.slice(array, [s.first for s in spans], [s.end for s in spans], [s.step for s in spans])
    return (lax.rev(part, backwards) if backwards else part).reshape(window.dims)


def _with_all_axes(values: Array, shape: Shape, window: Window) -> Array:
    return values.reshape([span.length for span in _spans(shape, window)[0]])


def spread_window(xp: ArrayModule, shape: Shape, window: Window, begin: Array, values: Array) -> Array:
    """An array of zeros that holds `values` in the window."""
    if xp is np:
        result = zeros(np, shape, values.dtype)
        view = result[(*window.slices, ...)]
        view[...] = values.reshape(view.shape)
        return result
    from jax import lax

    corner, box = _moving_box(shape, window, begin)
    if not values.size:
        return xp.zeros(shape, values.dtype)
    spans, backwards = _spans(box, window)
    part = _with_all_axes(values, box, window)
    gaps = [(span.first, size - span.end, span.step - 1) for span, size in zip(spans, box)]
    part = lax.pad(lax.rev(part, backwards) if backwards else part, np.zeros((), values.dtype), gaps)
    if not window.moving:
        return part
    return lax.dynamic_update_slice(xp.zeros(shape, values.dtype), part, corner, allow_negative_indices=False)


def check_assignable(value: Dims, target: Dims) -> None:
    """Requires that a value's shape broadcasts to that of the slice."""
    if value is None or target is None:
        return
    extra = max(len(value) - len(target), 0)
    pairs = zip(reversed(value), (*reversed(target), *(1,) * extra))
    if any(None not in (size, wanted) and size not in (1, wanted) for size, wanted in pairs):
        raise ShapeError(f"Cannot broadcast input shape {bracketed(value)} into final shape {bracketed(target)}")


def write_window(xp: ArrayModule, array: Array, window: Window, begin: Array, values: Array) -> Array:
    """A copy of `array` with `values`, which are broadcast, in the window."""
    check_assignable(values.shape, window.dims)
    values = values.reshape(values.shape[max(values.ndim - len(window.dims), 0) :])
    array, values = xp.asarray(array), xp.broadcast_to(values, window.dims)
    if not window.moving:
        return set_at(array, (*window.slices, ...), _with_all_axes(values, array.shape, window))
    from jax import lax

    corner, box = _moving_box(array.shape, window, begin)
    part = lax.dynamic_slice(array, corner, box, allow_negative_indices=False)
    part = part.at[window.slices].set(_with_all_axes(values, box, window))
    return lax.dynamic_update_slice(array, part, corner, allow_negative_indices=False)
