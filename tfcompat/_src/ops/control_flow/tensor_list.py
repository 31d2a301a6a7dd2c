"""TensorLists with Python shapes for arguments, as Keras and AutoGraph programs call them."""

from __future__ import annotations

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import ShapeLike, TensorShape


def _shape(shape: ShapeLike | TensorOperators) -> TensorOperators:
    if isinstance(shape, TensorShape):
        shape = shape.static
    if isinstance(shape, (list, tuple)):
        return convert([-1 if size is None else size for size in shape], dtypes.int32)
    return shape if isinstance(shape, TensorOperators) else convert(-1 if shape is None else shape, dtypes.int32)


def empty_tensor_list(
    element_shape: ShapeLike | TensorOperators,
    element_dtype: DTypeLike,
    max_num_elements: TensorLike | None = None,
    name: str | None = None,
) -> Tensor:
    limit = -1 if max_num_elements is None else max_num_elements
    return raw.EmptyTensorList(_shape(element_shape), limit, element_dtype=element_dtype, name=name)


def tensor_list_reserve(
    element_shape: ShapeLike | TensorOperators,
    num_elements: TensorLike,
    element_dtype: DTypeLike,
    name: str | None = None,
) -> Tensor:
    return raw.TensorListReserve(_shape(element_shape), num_elements, element_dtype=element_dtype, name=name)


def tensor_list_from_tensor(
    tensor: TensorLike, element_shape: ShapeLike | TensorOperators, name: str | None = None
) -> Tensor:
    return raw.TensorListFromTensor(tensor, _shape(element_shape), name=name)


def tensor_list_get_item(
    input_handle: Tensor,
    index: TensorLike,
    element_dtype: DTypeLike,
    element_shape: ShapeLike | TensorOperators | None = None,
    name: str | None = None,
) -> Tensor:
    return raw.TensorListGetItem(input_handle, index, _shape(element_shape), element_dtype=element_dtype, name=name)


def tensor_list_pop_back(
    input_handle: Tensor, element_dtype: DTypeLike, name: str | None = None
) -> tuple[Tensor, Tensor]:
    return raw.TensorListPopBack(input_handle, -1, element_dtype=element_dtype, name=name)


def tensor_list_gather(
    input_handle: Tensor,
    indices: TensorLike,
    element_dtype: DTypeLike,
    element_shape: ShapeLike | TensorOperators | None = None,
    name: str | None = None,
) -> Tensor:
    return raw.TensorListGather(input_handle, indices, _shape(element_shape), element_dtype=element_dtype, name=name)


def tensor_list_scatter(
    tensor: TensorLike,
    indices: TensorLike,
    element_shape: ShapeLike | TensorOperators | None = None,
    input_handle: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    if input_handle is not None:
        return raw.TensorListScatterIntoExistingList(input_handle, tensor, indices, name=name)
    return raw.TensorListScatterV2(tensor, indices, _shape(element_shape), -1, name=name)


def tensor_list_stack(
    input_handle: Tensor,
    element_dtype: DTypeLike,
    num_elements: int = -1,
    element_shape: ShapeLike | TensorOperators | None = None,
    name: str | None = None,
) -> Tensor:
    return raw.TensorListStack(
        input_handle, _shape(element_shape), element_dtype=element_dtype, num_elements=num_elements, name=name
    )


def tensor_list_concat(
    input_handle: Tensor,
    element_dtype: DTypeLike,
    element_shape: ShapeLike | TensorOperators | None = None,
    name: str | None = None,
) -> Tensor:
    no_sizes = convert([], dtypes.int64)
    return raw.TensorListConcatV2(
        input_handle, _shape(element_shape), no_sizes, element_dtype=element_dtype, name=name
    ).tensor


def tensor_list_split(
    tensor: TensorLike, element_shape: ShapeLike | TensorOperators, lengths: TensorLike, name: str | None = None
) -> Tensor:
    return raw.TensorListSplit(tensor, _shape(element_shape), lengths, name=name)
