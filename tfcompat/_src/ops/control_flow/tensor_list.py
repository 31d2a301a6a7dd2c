"""TensorLists with Python shapes for arguments, as Keras and AutoGraph programs call them."""

from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import TensorOperators
from tfcompat._src.types import dtypes
from tfcompat._src.types.shapes import TensorShape


def _shape(shape: Any) -> Any:
    if isinstance(shape, TensorShape):
        shape = shape.static
    if isinstance(shape, (list, tuple)):
        return convert([-1 if size is None else size for size in shape], dtypes.int32)
    return shape if isinstance(shape, TensorOperators) else convert(-1 if shape is None else shape, dtypes.int32)


def empty_tensor_list(
    element_shape: Any, element_dtype: Any, max_num_elements: Any = None, name: str | None = None
) -> Any:
    limit = -1 if max_num_elements is None else max_num_elements
    return raw.EmptyTensorList(_shape(element_shape), limit, element_dtype=element_dtype, name=name)


def tensor_list_reserve(element_shape: Any, num_elements: Any, element_dtype: Any, name: str | None = None) -> Any:
    return raw.TensorListReserve(_shape(element_shape), num_elements, element_dtype=element_dtype, name=name)


def tensor_list_from_tensor(tensor: Any, element_shape: Any, name: str | None = None) -> Any:
    return raw.TensorListFromTensor(tensor, _shape(element_shape), name=name)


def tensor_list_get_item(
    input_handle: Any, index: Any, element_dtype: Any, element_shape: Any = None, name: str | None = None
) -> Any:
    return raw.TensorListGetItem(input_handle, index, _shape(element_shape), element_dtype=element_dtype, name=name)


def tensor_list_pop_back(input_handle: Any, element_dtype: Any, name: str | None = None) -> Any:
    return raw.TensorListPopBack(input_handle, -1, element_dtype=element_dtype, name=name)


def tensor_list_gather(
    input_handle: Any, indices: Any, element_dtype: Any, element_shape: Any = None, name: str | None = None
) -> Any:
    return raw.TensorListGather(input_handle, indices, _shape(element_shape), element_dtype=element_dtype, name=name)


def tensor_list_scatter(
    tensor: Any, indices: Any, element_shape: Any = None, input_handle: Any = None, name: str | None = None
) -> Any:
    if input_handle is not None:
        return raw.TensorListScatterIntoExistingList(input_handle, tensor, indices, name=name)
    return raw.TensorListScatterV2(tensor, indices, _shape(element_shape), -1, name=name)


def tensor_list_stack(
    input_handle: Any, element_dtype: Any, num_elements: int = -1, element_shape: Any = None, name: str | None = None
) -> Any:
    return raw.TensorListStack(
        input_handle, _shape(element_shape), element_dtype=element_dtype, num_elements=num_elements, name=name
    )


def tensor_list_concat(
    input_handle: Any, element_dtype: Any, element_shape: Any = None, name: str | None = None
) -> Any:
    no_sizes = convert([], dtypes.int64)
    return raw.TensorListConcatV2(
        input_handle, _shape(element_shape), no_sizes, element_dtype=element_dtype, name=name
    ).tensor


def tensor_list_split(tensor: Any, element_shape: Any, lengths: Any, name: str | None = None) -> Any:
    return raw.TensorListSplit(tensor, _shape(element_shape), lengths, name=name)
