"""The TensorList ops, which TensorArray and the gradients of loops are made of."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import (
    bracketed,
    compatible,
    is_full,
    merge_dims,
    scalar_shape,
    shape_value,
    with_rank,
    with_rank_at_least,
)
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.graph.tensor_lists import AllIndices, ItemList, StackedList, TensorList, is_fixed, zeros
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, NotCompilable, is_concrete, set_at
from tfcompat._src.types.cell import Handle
from tfcompat._src.types.checks import invalid, require, require_each
from tfcompat._src.types.dtypes import DType


def _as_dims(element_shape: Array) -> Dims:
    if not is_concrete(element_shape) or element_shape.ndim == 0:
        return None
    if element_shape.ndim > 1:
        raise invalid(f"Shape must be at most rank 1 but is rank {element_shape.ndim}")
    return tuple(None if size < 0 else size for size in element_shape.tolist())


def _held(handle: Tensor, dtype: DType, element_shape: Tensor | None = None) -> Dims:
    data = handle.handle_data
    if data is not None and data.dtype is not dtype and data.dtype is not dtypes.variant:
        raise ValueError(f"Invalid data types; op elements {dtype.name} but list elements {data.dtype.name}")
    dims = data and data.dims
    return dims if element_shape is None else merge_dims(dims, shape_value(element_shape))


def _element(handle: Tensor, dtype: DType, element_shape: Tensor) -> Dims | Handle:
    return () if dtype is dtypes.variant else _held(handle, dtype, element_shape)


def _list_like(handle: Tensor, *_: Tensor) -> Dims | Handle:
    return handle.handle_data or ()


def _with_item(handle: Tensor, dims: Dims, dtype: DType) -> Dims | Handle:
    if not compatible(held := _held(handle, dtype), dims):
        raise ValueError(
            f"Tried to set a tensor with incompatible shape at a list index. Item element shape: {bracketed(dims)} "
            f"list shape: {bracketed(held)}"
        )
    return _list_like(handle)


def _rows(count: int | None, dims: Dims) -> Dims:
    return None if dims is None else (count, *dims)


def _unset(xp: ArrayModule, items: TensorList, element_shape: Array) -> Array:
    dims = merge_dims(items.dims, _as_dims(element_shape))
    if not is_full(dims):
        dims = next((item.shape for item in items.items() if item is not None), dims)
    if not is_full(dims):
        if not is_concrete(element_shape):
            raise NotCompilable("an unset element takes its shape from a computed value")
        raise invalid(
            f"Trying to read an uninitialized tensor but element_shape is not fully defined: {bracketed(dims)}"
        )
    return zeros(xp, dims, items.dtype)


def _is_itemwise(xp: ArrayModule, items: TensorList, index: Array = 0) -> bool:
    return xp is np or (isinstance(items, ItemList) and is_concrete(index))


def _read(xp: ArrayModule, items: TensorList, index: Array, element_shape: Array) -> Array | TensorList:
    if isinstance(items, ItemList) and is_concrete(index):
        item = items.at(int(index))
    else:
        buffer, index = items.stacked().buffer, index if is_concrete(index) else xp.asarray(index)
        item = None if buffer is None or buffer.shape[0] == 0 else xp.asarray(buffer)[index, ...]
    return _unset(xp, items, element_shape) if item is None else item


def _buffer_for(xp: ArrayModule, items: StackedList, item: Array | TensorList, capacity: Callable[[], int]) -> Array:
    if isinstance(item, TensorList) or (items.buffer is not None and items.buffer.shape[1:] != item.shape):
        raise NotCompilable("a list holds lists, or elements of different shapes")
    return xp.zeros((capacity(), *item.shape), item.dtype) if items.buffer is None else xp.asarray(items.buffer)


def _whole(xp: ArrayModule, items: TensorList, element_shape: Array) -> Array:
    """All elements as one array."""
    if isinstance(items, ItemList) and xp is np:
        shapes = list(dict.fromkeys(item.shape for item in items.items() if item is not None))
        if len(shapes) > 1:
            raise invalid(f"Incompatible shapes during merge: {bracketed(shapes[0])} vs. {bracketed(shapes[1])}")
        if shapes:
            return np.stack([zeros(np, shapes[0], items.dtype) if item is None else item for item in items.items()])
    packed = items.stacked()
    length = packed.static_length()
    if packed.buffer is not None:
        return xp.asarray(packed.buffer)[:length]
    if length == 0 and not is_full(merge_dims(items.dims, _as_dims(element_shape))):
        raise invalid("Tried to stack elements of an empty list with non-fully-defined element_shape")
    return zeros(xp, (length, *_unset(np, items, element_shape).shape), items.dtype)


def _new_list(element_shape: Tensor, *_: Tensor, element_dtype: DType) -> Handle:
    return Handle(element_dtype, shape_value(element_shape))


_MAKER: dict[str, Any] = {"attrs": "element_dtype: type; shape_type: index", "exact": True}
_TYPED: dict[str, Any] = {"attrs": "element_dtype: type", "exact": True}


@op(
    inputs="element_shape: shape_type, max_num_elements: int32",
    outputs="handle: variant",
    shape=_new_list,
    static="element_shape max_num_elements",
    **_MAKER,
)
def EmptyTensorList(
    xp: ArrayModule, element_shape: Array, max_num_elements: Array, *, element_dtype: DType
) -> TensorList:
    if max_num_elements.shape != ():
        raise invalid(f"max_num_elements expected to be a scalar but got shape: {bracketed(max_num_elements.shape)}")
    return ItemList(element_dtype, _as_dims(element_shape), [], limit=max_num_elements.item())


@op(
    inputs="element_shape: shape_type, num_elements: int32",
    outputs="handle: variant",
    shape=_new_list,
    static="element_shape num_elements",
    **_MAKER,
)
def TensorListReserve(
    xp: ArrayModule, element_shape: Array, num_elements: Array, *, element_dtype: DType
) -> TensorList:
    if num_elements.shape != () or num_elements < 0:
        raise invalid(f"The num_elements to reserve must be a non negative scalar, but got {num_elements}")
    return StackedList(element_dtype, _as_dims(element_shape), None, num_elements.item())


def _from_tensor_shape(tensor: Tensor, element_shape: Tensor, *, element_dtype: DType) -> Handle:
    if tensor.dims == ():
        raise ValueError("Tensor must be at least a vector, but saw shape: []")
    merge_dims(tensor.dims and tensor.dims[1:], shape_value(element_shape))
    return Handle(element_dtype, shape_value(element_shape))


@op(
    inputs="tensor: element_dtype, element_shape: shape_type",
    outputs="output_handle: variant",
    shape=_from_tensor_shape,
    known="element_shape",
    **_MAKER,
)
def TensorListFromTensor(xp: ArrayModule, tensor: Array, element_shape: Array, *, element_dtype: DType) -> TensorList:
    return StackedList(element_dtype, _as_dims(element_shape), tensor, tensor.shape[0])


@op(inputs="input_handle: variant", outputs="length: int32", shape=scalar_shape, shape_only=True)
def TensorListLength(input_handle: TensorList) -> Array:
    length = input_handle.length
    return np.array(length, np.int32 if isinstance(length, int) else object) if is_fixed(length) else length


@op(inputs="input_handle: variant", outputs="element_shape: shape_type", attrs="shape_type: index", shape_only=True)
def TensorListElementShape(input_handle: TensorList) -> Array:
    return np.array(-1 if input_handle.dims is None else [-1 if size is None else size for size in input_handle.dims])


@op(
    inputs="input_handle: variant, tensor: element_dtype",
    outputs="output_handle: variant",
    shape=lambda handle, tensor: _with_item(handle, tensor.dims, tensor.dtype.base_dtype),
    **_TYPED,
)
def TensorListPushBack(xp: ArrayModule, input_handle: Any, tensor: Array | TensorList) -> TensorList:
    items = input_handle
    if items.limit >= 0:
        message = f"Tried to push item into a full list list size: {{}} max_num_elements: {items.limit}"
        require(np.True_ & (items.length < items.limit), message, items.length)
    if xp is np or is_fixed(items.length):
        return (items if isinstance(items, ItemList) else items.with_items(items.items())).appended(tensor)
    if not items.has_room:
        raise NotCompilable("a list of unknown length grows")
    buffer = set_at(_buffer_for(xp, items.stacked(), tensor, items.static_length), items.length, tensor)
    return items.with_buffer(buffer).with_length(items.length + 1)  # type: ignore[no-any-return]


@op(
    inputs="input_handle: variant, element_shape: int32",
    outputs="output_handle: variant, tensor: element_dtype",
    shape=lambda handle, dims, *, element_dtype: [_list_like(handle), _element(handle, element_dtype, dims)],
    known="element_shape",
    **_TYPED,
)
def TensorListPopBack(xp: ArrayModule, input_handle: Any, element_shape: Array) -> tuple[TensorList, Any]:
    length = input_handle.length if xp is not np else int(input_handle.length)
    if isinstance(length, int) and length == 0:
        raise invalid("Trying to pop from an empty list.")
    return input_handle.with_length(length - 1), _read(xp, input_handle, length - 1, element_shape)


def _require_index(xp: ArrayModule, items: TensorList, index: Array, verb: str) -> None:
    message = f"Trying to {verb} element {{}} in a list with {{}} elements."
    length = items.length if isinstance(items.length, int) else xp.asarray(items.length)
    require((index >= 0) & (index < length), message, index, length)


@op(
    inputs="input_handle: variant, index: int32, element_shape: Tshape",
    outputs="item: element_dtype",
    attrs="element_dtype: type; Tshape: index = int32",
    shape=lambda handle, index, dims, *, element_dtype: _element(handle, element_dtype, dims),
    known="index element_shape",
    exact=True,
)
def TensorListGetItem(
    xp: ArrayModule, input_handle: TensorList, index: Array, element_shape: Array
) -> Array | TensorList:
    _require_index(xp, input_handle, index, "access")
    return _read(xp, input_handle, index, element_shape)


@op(
    inputs="input_handle: variant, index: int32, item: element_dtype",
    outputs="output_handle: variant",
    shape=lambda handle, index, item: _with_item(handle, item.dims, item.dtype.base_dtype),
    known="index",
    **_TYPED,
)
def TensorListSetItem(
    xp: ArrayModule,
    input_handle: TensorList,
    index: Array,
    item: Array | TensorList,
    *,
    resize_if_index_out_of_bounds: bool = False,
) -> TensorList:
    items = input_handle
    with_rank(index.shape, 0, "index must be a scalar")
    if resize_if_index_out_of_bounds:
        if not is_concrete(index):
            raise NotCompilable("a list grows to a computed index")
        items = _resized(items, max(int(index) + 1, int(items.length)))
    _require_index(xp, items, index, "modify")
    if _is_itemwise(xp, items, index):
        store = items.items()
        store[int(index)] = item
        return items.with_items(store)
    packed = items.stacked()
    is_blank = packed.buffer is None and is_fixed(packed.length)
    if not isinstance(item, TensorList) and (is_blank or (packed.is_cleared and packed.shape_of_first() == item.shape)):
        result = packed.with_buffer(packed.buffer)
        result.only = index, item
        return result
    return packed.with_buffer(set_at(_buffer_for(xp, packed, item, packed.static_length), index, item))


def _resized(items: TensorList, size: int) -> TensorList:
    if size == items.length:
        return items
    return items.with_items((items.items() + [None] * size)[:size])


@op(inputs="input_handle: variant, size: int32", outputs="output_handle: variant", shape=_list_like, static="size")
def TensorListResize(xp: ArrayModule, input_handle: TensorList, size: Array) -> TensorList:
    if size.shape != () or size < 0:
        raise invalid(f"TensorListResize expects size to be a non-negative scalar. Got: {size}")
    return _resized(input_handle, int(size))


def _stack_shape(handle: Tensor, element_shape: Tensor, *, element_dtype: DType, num_elements: int) -> Dims:
    return _rows(None if num_elements < 0 else num_elements, _held(handle, element_dtype, element_shape))


@op(
    inputs="input_handle: variant, element_shape: int32",
    outputs="tensor: element_dtype",
    shape=_stack_shape,
    known="element_shape",
    **_TYPED,
)
def TensorListStack(
    xp: ArrayModule, input_handle: TensorList, element_shape: Array, *, num_elements: int = -1
) -> Array:
    result = _whole(xp, input_handle, element_shape)
    if num_elements not in (-1, result.shape[0]):
        raise invalid(
            f"Operation expected a list with {num_elements} elements but got a list with {len(result)} elements."
        )
    return result


def _gather_shape(handle: Tensor, indices: Tensor, element_shape: Tensor, *, element_dtype: DType) -> Dims:
    return _rows(indices.dims[0] if indices.dims else None, _held(handle, element_dtype, element_shape))


def _require_indices(xp: ArrayModule, indices: Array, length: Array | int) -> None:
    with_rank(indices.shape, 1, "indices must be a vector")
    ok = (indices >= 0) & (indices < length)
    require_each(
        np if is_concrete(ok) else xp, ok, indices, lambda _, value: f"Index {value} is out of the list's range."
    )


@op(
    inputs="input_handle: variant, indices: int32, element_shape: int32",
    outputs="values: element_dtype",
    shape=_gather_shape,
    known="indices element_shape",
    **_TYPED,
)
def TensorListGather(xp: ArrayModule, input_handle: TensorList, indices: Array, element_shape: Array) -> Array:
    items = input_handle
    _require_indices(xp, indices, items.length)
    if _is_itemwise(xp, items, indices):
        store = items.items()
        return _whole(xp, ItemList(items.dtype, items.dims, [store[i] for i in indices.tolist()]), element_shape)
    buffer = items.stacked().buffer
    return (_whole(xp, items, element_shape) if buffer is None else xp.asarray(buffer))[indices]


def _scattered(xp: ArrayModule, items: TensorList, tensor: Array, indices: Array) -> TensorList:
    if tensor.ndim == 0 or indices.shape != tensor.shape[:1]:
        raise invalid(
            f"Expected len(indices) == tensor.shape[0], but saw: {indices.size} and {bracketed(tensor.shape)}"
        )
    if isinstance(indices, AllIndices) and indices.size >= items.length:
        return StackedList(items.dtype, items.dims, tensor, indices.size, limit=items.limit)
    if not is_concrete(indices):
        raise NotCompilable("a list grows to computed indices")
    if indices.size and indices.min() < 0:
        raise invalid("Indices in TensorListScatter must all be non-negative.")
    length = max(
        int(indices.max(initial=-1)) + 1, items.stacked().static_length() if xp is not np else int(items.length)
    )
    if length == len(indices) and (indices == np.arange(length)).all():
        return StackedList(items.dtype, items.dims, tensor, length, limit=items.limit)
    items = _resized(items, length)
    if xp is not np:
        packed = items.stacked()
        return packed.with_buffer(set_at(_buffer_for(xp, packed, tensor[0], packed.static_length), indices, tensor))
    store = items.items()
    for row, index in enumerate(indices.tolist()):
        store[index] = tensor[row, ...]
    return items.with_items(store)


@op(
    inputs="input_handle: variant, tensor: element_dtype, indices: int32",
    outputs="output_handle: variant",
    shape=lambda handle, tensor, indices: _with_item(handle, tensor.dims and tensor.dims[1:], tensor.dtype.base_dtype),
    static="indices",
    **_TYPED,
)
def TensorListScatterIntoExistingList(
    xp: ArrayModule, input_handle: TensorList, tensor: Array, indices: Array
) -> TensorList:
    return _scattered(xp, input_handle, tensor, indices)


@op(
    inputs="tensor: element_dtype, indices: int32, element_shape: shape_type, num_elements: int32",
    outputs="output_handle: variant",
    shape=lambda tensor, indices, dims, count: _from_tensor_shape(tensor, dims, element_dtype=tensor.dtype.base_dtype),
    static="indices element_shape num_elements",
    **_MAKER,
)
def TensorListScatterV2(
    xp: ArrayModule, tensor: Array, indices: Array, element_shape: Array, num_elements: Array, *, element_dtype: DType
) -> TensorList:
    with_rank(num_elements.shape, 0, "num_elements must be a scalar")
    count, last = num_elements.item(), indices.size - 1 if isinstance(indices, AllIndices) else indices.max(initial=-1)
    if 0 <= count <= last:
        raise invalid(f"TensorListScatter: Trying to scatter at index {last} in list with size {count}")
    empty = StackedList(element_dtype, _as_dims(element_shape), None, max(count, 0))
    return _scattered(xp, empty, tensor, indices)


def _concat_shape(handle: Tensor, element_shape: Tensor, leading_dims: Tensor, *, element_dtype: DType) -> list[Dims]:
    dims = _held(handle, element_dtype, element_shape)
    if dims == ():
        raise ValueError("Concat requires elements to be at least vectors, found scalars instead.")
    return [dims and (None, *dims[1:]), (None,)]


@op(
    inputs="input_handle: variant, element_shape: shape_type, leading_dims: int64",
    outputs="tensor: element_dtype, lengths: int64",
    shape=_concat_shape,
    static="element_shape leading_dims",
    **_MAKER,
)
def TensorListConcatV2(
    xp: ArrayModule, input_handle: TensorList, element_shape: Array, leading_dims: Array
) -> tuple[Array, Array]:
    items = input_handle
    if isinstance(items, StackedList) and items.stacked().buffer is not None:
        whole = _whole(xp, items, element_shape)
        if whole.ndim < 2:
            raise invalid("Concat saw a scalar shape at index 0 but requires at least vectors.")
        return whole.reshape(len(whole) * whole.shape[1], *whole.shape[2:]), np.full(
            len(whole), whole.shape[1], np.int64
        )
    parts, dims = items.items(), merge_dims(items.dims, _as_dims(element_shape))
    if any(part is not None and part.ndim == 0 for part in parts):
        raise invalid("Concat saw a scalar shape at index 0 but requires at least vectors.")
    tails = list(dict.fromkeys(part.shape[1:] for part in parts if part is not None)) or [dims and dims[1:]]
    if len(tails) > 1 and len(tails[0]) != len(tails[1]):
        raise invalid(f"Incompatible ranks during merge: {len(tails[0]) + 1} vs. {len(tails[1]) + 1}")
    if len(tails) > 1:
        raise invalid(f"Incompatible shapes during merge: {bracketed(tails[0])} vs. {bracketed(tails[1])}")
    if not is_full(tails[0]):
        raise invalid("All except the first dimension must be fully defined when concating an empty tensor list.")
    for index, part in enumerate(parts):
        if part is None:
            rows = int(leading_dims[index]) if index < leading_dims.size else dims[0] if dims else None
            if rows is None:
                raise invalid(
                    f"List contains uninitialized tensor at index {index} whose leading dimension is unknown."
                )
            parts[index] = zeros(xp, (rows, *tails[0]), items.dtype)
    joined = xp.concatenate(parts) if parts else zeros(xp, (0, *tails[0]), items.dtype)
    return joined, np.array([len(part) for part in parts], np.int64)


def _split_shape(tensor: Tensor, element_shape: Tensor, lengths: Tensor) -> Handle:
    with_rank_at_least(tensor.dims, 1, "Tensor must be at least a vector, but saw shape: []")
    return Handle(tensor.dtype.base_dtype, shape_value(element_shape))


@op(
    inputs="tensor: element_dtype, element_shape: shape_type, lengths: int64",
    outputs="output_handle: variant",
    shape=_split_shape,
    static="element_shape lengths",
    **_MAKER,
)
def TensorListSplit(
    xp: ArrayModule, tensor: Array, element_shape: Array, lengths: Array, *, element_dtype: DType
) -> TensorList:
    if lengths.ndim != 1:
        raise invalid(f"Expected lengths to be a vector, received shape: {bracketed(lengths.shape)}")
    if lengths.min(initial=0) < 0:
        raise invalid(f"Invalid value in lengths: {lengths.min()}")
    if lengths.sum() > len(tensor):
        raise invalid(f"Attempting to slice [0, {lengths.sum()}] from tensor with length {len(tensor)}")
    if lengths.sum() < len(tensor):
        raise invalid(f"Unused values in tensor. Length of tensor: {len(tensor)} Values used: {lengths.sum()}")
    ends = np.cumsum(lengths).tolist()
    return ItemList(element_dtype, _as_dims(element_shape), [tensor[a:b] for a, b in zip([0, *ends], ends)])


for _each in (EmptyTensorList, TensorListReserve):
    _each.no_gradient()
