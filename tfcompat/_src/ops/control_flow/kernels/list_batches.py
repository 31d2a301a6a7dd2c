"""Ops on tensors that hold several TensorLists, as NumPy arrays of objects."""

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import bracketed, compatible, merge_dims, same_shape
from tfcompat._src.graph.tensor_lists import TensorList
from tfcompat._src.types.arrays import Array, boxed
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType


def _extended(items: TensorList, more: list[Array], dtype: DType) -> TensorList:
    if not isinstance(items, TensorList) or items.dtype is not dtype:
        raise invalid(f"Expected a list with elements of dtype {dtype.name}, got {items!r}")
    for item in more:
        if item is not None and not compatible(items.dims, item.shape):
            raise invalid(f"Tried to append a tensor with incompatible shape {bracketed(item.shape)} to a list.")
    return items.with_items([*items.items(), *more])


@op(
    inputs="input_handles: variant, tensor: element_dtype",
    outputs="output_handles: variant",
    attrs="element_dtype: type",
    shape=lambda handles, tensor: same_shape(handles),
    host=True,
)
def TensorListPushBackBatch(input_handles: Array, tensor: Array, *, element_dtype: DType) -> Array:
    if input_handles.ndim != 1 or tensor.shape[:1] != input_handles.shape:
        shapes = f"{bracketed(input_handles.shape)} and {bracketed(tensor.shape)}"
        raise invalid(f"Expected a vector of lists and a tensor with a row for each, but saw shapes {shapes}")
    pushed = [_extended(items, [tensor[row, ...]], element_dtype) for row, items in enumerate(input_handles)]
    return np.array(pushed, object)


@op(
    inputs="input_a: variant, input_b: variant",
    outputs="output: variant",
    attrs="element_dtype: type",
    shape=lambda a, b: merge_dims(a.dims, b.dims),
    host=True,
)
def TensorListConcatLists(input_a: Array, input_b: Array, *, element_dtype: DType) -> Array:
    joined = [_extended(a, b.items(), element_dtype) for a, b in zip(boxed(input_a).flat, boxed(input_b).flat)]
    return np.array(joined, object).reshape(input_a.shape)
