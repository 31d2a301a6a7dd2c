"""`tensor[key]`, `slice` and `strided_slice`."""

from __future__ import annotations

import builtins
import numbers
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from tfcompat._src.graph import op_count, overloads, raw
from tfcompat._src.graph import tensor as tensor_module
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert, from_array
from tfcompat._src.graph.overloads import overloadable
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.static_values import known_value, partial_values
from tfcompat._src.graph.tensor import EagerTensor, Tensor, TensorLike, TensorOperators
from tfcompat._src.graph.tensor_types import underlying
from tfcompat._src.ops.array import creation, gather
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType
from tfcompat._src.types.shapes import Dimension

newaxis = None
VALID_INDICES = (
    "Only integers, slices (`:`), ellipsis (`...`), tf.newaxis (`None`) and scalar tf.int32/tf.int64 tensors "
    "are valid indices"
)
_ALL = builtins.slice(None)
_INDEX_TYPES = (dtypes.int16, dtypes.int32, dtypes.int64)
_INT32_LIMIT = 2**31


def _index(value: object) -> int | Tensor:
    """A Python int, or a scalar tensor if the value is not at hand."""
    if isinstance(value, (numbers.Integral, Dimension)):
        return int(value)
    value = underlying(value)
    if isinstance(value, (TensorOperators, np.ndarray)) and dtypes.as_dtype(value.dtype).base_dtype in _INDEX_TYPES:
        tensor = (
            convert(value) if isinstance(value, TensorOperators) else EagerTensor(value, dtypes.as_dtype(value.dtype))
        )
        if not tensor.dims:
            return int(tensor) if type(tensor) is EagerTensor and known_value(tensor) is not None else tensor
    raise TypeError(f"{VALID_INDICES}, got {value!r}")


def _is_open(bound: object) -> bool:
    return bound is None or (type(bound) is Dimension and bound.value is None)


def _parse(key: Sequence[object]) -> tuple[list[list[Any]], dict[str, Any]]:
    """The `begin`, `end` and `strides` of an index expression, and its masks."""
    begin, end, strides = [], [], []
    start: int | Tensor
    stop: int | Tensor
    step: int | Tensor
    open_begin = open_end = ellipsis = new_axes = single = 0
    for position, entry in enumerate(key):
        bit, start, stop, step = 1 << position, 0, 0, 1
        if type(entry) is builtins.slice:
            if _is_open(entry.start):
                open_begin |= bit
            else:
                start = entry.start if type(entry.start) is int else _index(entry.start)
            if _is_open(entry.stop):
                open_end |= bit
            else:
                stop = entry.stop if type(entry.stop) is int else _index(entry.stop)
            if not _is_open(entry.step):
                step = _index(entry.step)
        elif entry is Ellipsis:
            ellipsis |= bit
        elif entry is None:
            new_axes |= bit
        else:
            start = entry if type(entry) is int else _index(entry)
            stop, single = start + 1, single | bit
        begin.append(start)
        end.append(stop)
        strides.append(step)
    masks = {"begin_mask": open_begin, "end_mask": open_end, "ellipsis_mask": ellipsis}
    return [begin, end, strides], masks | {"new_axis_mask": new_axes, "shrink_axis_mask": single}


def _vectors(bounds: list[list[Any]]) -> list[Tensor]:
    """The three lists as tensors of one dtype."""
    wide, plain = False, True
    for vector in bounds:
        for item in vector:
            if type(item) is not int:
                plain, wide = False, wide or item.dtype.base_dtype is dtypes.int64
            elif not -_INT32_LIMIT <= item < _INT32_LIMIT:
                wide = True
    dtype: DType = dtypes.int64 if wide else dtypes.int32
    if plain:
        return [from_array(np.array(vector, dtype.numpy), dtype, "stack") for vector in bounds]
    return [convert(vector, dtype, "stack") for vector in bounds]


def _is_moving(entry: object) -> bool:
    return isinstance(entry, TensorOperators) and not (isinstance(entry, Tensor) and known_value(entry) is not None)


def _has_bounds(entry: object) -> bool:
    return type(entry) is builtins.slice and not (_is_open(entry.start) and _is_open(entry.stop))


def _slice_by(tensor: Tensor, key: Sequence[object], eager: bool) -> Tensor:
    bounds, masks = _parse(key)
    if eager:
        return raw.StridedSlice(tensor, *_vectors(bounds), **masks)
    with op_scope(None, "strided_slice", [tensor]) as name:
        if any(map(_is_moving, key)) and any(map(_has_bounds, key)):
            # One op would get its fixed bounds and its run-time indices in one vector, and so could not be compiled.
            tensor = _slice_by(tensor, [_ALL if _is_moving(entry) else entry for entry in key], eager)
            kept = [entry for entry in key if _is_moving(entry) or not _is_index(entry)]
            bounds, masks = _parse([entry if _is_moving(entry) or entry is Ellipsis else _ALL for entry in kept])
        return raw.StridedSlice(tensor, *_vectors(bounds), name=name, **masks)


def _is_index(entry: object) -> bool:
    return not (entry is None or entry is Ellipsis or type(entry) is builtins.slice)


def _is_mask(key: object) -> bool:
    if isinstance(key, TensorOperators):
        return key.dtype.base_dtype is dtypes.bool
    return isinstance(key, (bool, np.bool_)) or (isinstance(key, np.ndarray) and key.dtype == bool)


def getitem(tensor: TensorOperators, key: Any) -> Tensor:
    """Python's indexing, for a tensor or a variable. A slice of a variable has an `assign` method."""
    try:
        return _getitem(tensor, key)
    except (TypeError, ValueError):
        if (result := overloads.ask(getitem_function, tensor, key)) is NotImplemented:
            raise
        return cast("Tensor", result)


@overloadable
def getitem_function(tensor: TensorLike, slice_spec: object, var: TensorOperators | None = None) -> Tensor:
    """`tensor[slice_spec]`, as a function. With `var`, whose value the tensor is, the slice can be assigned."""
    return _getitem(convert(tensor) if var is None else var, slice_spec)


def _getitem(tensor: TensorOperators, key: Any) -> Tensor:
    if type(key) is not tuple and type(key) is not list:
        if type(key) is not int and _is_mask(key):
            return gather.boolean_mask(tensor, key)
        key = (key,)
    if isinstance(tensor, Tensor):
        return _slice_by(tensor, key, executing_eagerly())
    result = _slice_by(convert(tensor), key, executing_eagerly())

    def assign(value: TensorLike, name: str | None = None) -> Tensor:
        bounds, masks = _parse(key)
        with op_scope(name, "strided_slice_assign", [tensor]) as scope:
            return tensor._strided_slice_assign(*_vectors(bounds), value, scope, **masks)

    result.assign = assign  # type: ignore[attr-defined]
    return result


@overloadable
def strided_slice(
    input_: TensorLike,
    begin: TensorLike,
    end: TensorLike,
    strides: TensorLike | None = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    var: Any = None,
    name: str | None = None,
) -> Tensor:
    """The op behind `tensor[key]`. Bit i of a mask says how to read entry i of `begin`, `end` and `strides`."""
    masks = {"begin_mask": begin_mask, "end_mask": end_mask, "ellipsis_mask": ellipsis_mask}
    masks |= {"new_axis_mask": new_axis_mask, "shrink_axis_mask": shrink_axis_mask}
    if strides is None:
        strides = creation.ones_like(begin)
    result = raw.StridedSlice(input_, begin, end, strides, name=name, **masks)

    def assign(value: TensorLike, name: str | None = None) -> Tensor:
        if var is None:
            raise ValueError("Sliced assignment is only supported for variables")
        return var._strided_slice_assign(begin, end, strides, value, name, **masks)

    result.assign = assign  # type: ignore[attr-defined]
    return result


def _explicit_sizes(input_: Tensor, begin: Tensor, size: Tensor) -> Tensor:
    """Works out each -1 whose start is known, so that no size depends on a `begin` that is known only in part."""
    starts, sizes = partial_values(begin), partial_values(size)
    if starts is None or sizes is None or None not in starts or -1 not in sizes or len(starts) != len(sizes):
        return size
    if input_.ndim not in (None, len(sizes)):
        return size
    explicit: list[int | Tensor] = []
    for axis, (start, length) in enumerate(zip(starts, sizes)):
        if length == -1 and start is not None:
            limit = input_.dims[axis] if input_.dims else None
            explicit.append((raw.Shape(input_, out_type=size.dtype)[axis] if limit is None else limit) - start)
        else:
            explicit.append(size[axis] if length is None else length)
    return convert(explicit, size.dtype, "size")


def slice(input_: TensorLike, begin: TensorLike, size: TensorLike, name: str | None = None) -> Tensor:
    """The block of `size` elements on each axis that starts at `begin`. A size of -1 reaches to the end.

    Unlike Python's slices, a block that does not fit is an error. With a fixed `size`, a computed `begin` stays inside
    one compiled program, which `x[i:i + n]` does not.

    >>> tf.slice([1, 2, 3, 4], [1], [2]).numpy()
    array([2, 3], dtype=int32)
    """
    if executing_eagerly():
        return raw.Slice(input_, begin, size)
    with op_scope(name, "Slice", [input_, begin, size]) as scope:
        input_ = convert(input_, None, "input")
        if isinstance(size, TensorOperators) and not isinstance(begin, TensorOperators):
            begin = convert(begin, None, "begin", size.dtype)
        begin = convert(begin, None, "begin", dtypes.int32 if isinstance(begin, (list, tuple)) and not begin else None)
        size = convert(size, None, "size", begin.dtype)
        with op_count.hidden():
            size = _explicit_sizes(input_, begin, size)
        return raw.Slice(input_, begin, size, name=scope)


tensor_module.getitem.fill(getitem)
