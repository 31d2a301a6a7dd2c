"""A few rows of a larger tensor: the form that the gradient of a gather takes."""

from __future__ import annotations

import collections
from collections.abc import Iterable, Sequence
from typing import Any

from tfcompat._src.composites import type_spec
from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.static_values import constant_value_as_shape
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import ShapeLike, TensorShape

IndexedSlicesValue = collections.namedtuple("IndexedSlicesValue", ["values", "indices", "dense_shape"])


class IndexedSlices(CompositeTensor):
    """Stands for a tensor of zeros in which `values[i]` is added to the row `indices[i]`, for each i."""

    is_tensor_like = True

    def __init__(self, values: Tensor, indices: Tensor, dense_shape: Tensor | None = None) -> None:
        self._values, self._indices, self._dense_shape = values, indices, dense_shape

    @property
    def values(self) -> Tensor:
        """The rows, one for each index."""
        return self._values

    @property
    def indices(self) -> Tensor:
        """Where each row belongs. An index may occur more than once."""
        return self._indices

    @property
    def dense_shape(self) -> Tensor | None:
        """The shape of the whole tensor, or None. Without it the slices cannot be made dense."""
        return self._dense_shape

    @property
    def shape(self) -> TensorShape:
        if self._dense_shape is None:
            return TensorShape(None)
        return constant_value_as_shape(convert(self._dense_shape))

    @property
    def dtype(self) -> DType:
        return self._values.dtype

    @property
    def name(self) -> str:
        return self._values.name

    @property
    def device(self) -> str:
        return self._values.device

    @property
    def op(self) -> Operation:
        return self._values.op

    @property
    def graph(self) -> Graph:
        return self._values.graph

    def consumers(self) -> list[Operation]:
        return self._consumers()

    def __neg__(self) -> IndexedSlices:
        return IndexedSlices(-self._values, self._indices, self._dense_shape)

    def __str__(self) -> str:
        shape = "" if self._dense_shape is None else f", dense_shape={self._dense_shape}"
        return f"IndexedSlices(indices={self._indices}, values={self._values}{shape})"

    def __tf_tensor__(self, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
        if dtype is not None and not dtypes.as_dtype(dtype).is_compatible_with(self.dtype):
            raise ValueError(
                f"Incompatible tensor conversion requested to `dtype` {dtypes.as_dtype(dtype).name} "
                f"for IndexedSlices ({self}) with dtype {self.dtype.name}"
            )
        if self._dense_shape is None:
            raise ValueError(f"Tensor conversion requested for IndexedSlices without dense_shape: {self}")
        return raw.UnsortedSegmentSum(self._values, self._indices, self._dense_shape[0], name=name)

    @property
    def _type_spec(self) -> IndexedSlicesSpec:
        values, indices = convert(self._values), convert(self._indices)
        shape = TensorShape([None]).concatenate(values.shape[1:]).merge_with(self.shape)
        shape_dtype = None if self._dense_shape is None else convert(self._dense_shape).dtype
        return IndexedSlicesSpec(
            shape, values.dtype, indices.dtype, shape_dtype, indices.shape.merge_with(values.shape[:1])
        )

    def _shape_invariant_to_type_spec(self, shape: TensorShape) -> IndexedSlicesSpec:
        """The invariant is that of `values`."""
        shape_dtype = None if self._dense_shape is None else self._dense_shape.dtype
        dense = TensorShape([None]).concatenate(shape[1:])
        return IndexedSlicesSpec(dense, self.dtype, self._indices.dtype, shape_dtype, shape[:1])

    def _value_from_components(self, arrays: list[Any]) -> IndexedSlicesValue:
        return IndexedSlicesValue(arrays[0], arrays[1], arrays[2] if len(arrays) > 2 else None)

    def _components_of_feed(self, value: Iterable[object]) -> list[Any]:
        return list(value)[: 2 if self._dense_shape is None else 3]


@type_spec.register("tf.IndexedSlicesSpec")
class IndexedSlicesSpec(type_spec.TypeSpec):
    """The type of an IndexedSlices. `dense_shape_dtype` is None for one without a `dense_shape`."""

    def __init__(
        self,
        shape: ShapeLike = None,
        dtype: DTypeLike = dtypes.float32,
        indices_dtype: DTypeLike = dtypes.int64,
        dense_shape_dtype: DTypeLike | None = None,
        indices_shape: ShapeLike = None,
    ) -> None:
        self._shape, self._indices_shape = TensorShape(shape), TensorShape(indices_shape).with_rank(1)
        self._values_dtype, self._indices_dtype = dtypes.as_dtype(dtype), dtypes.as_dtype(indices_dtype)
        self._dense_shape_dtype = None if dense_shape_dtype is None else dtypes.as_dtype(dense_shape_dtype)

    @property
    def value_type(self) -> type:
        return IndexedSlices

    def _serialize(self) -> tuple[object, ...]:
        return self._shape, self._values_dtype, self._indices_dtype, self._dense_shape_dtype, self._indices_shape

    @property
    def _component_specs(self) -> tuple[TensorSpec, ...]:
        values = TensorSpec(self._indices_shape.concatenate(self._shape[1:]), self._values_dtype)
        specs = values, TensorSpec(self._indices_shape, self._indices_dtype)
        if self._dense_shape_dtype is None:
            return specs
        return (*specs, TensorSpec([self._shape.rank], self._dense_shape_dtype))

    def _to_components(self, value: IndexedSlices | IndexedSlicesValue) -> tuple[Tensor, ...]:
        parts = value.values, value.indices
        return parts if value.dense_shape is None else (*parts, value.dense_shape)

    def _from_components(self, components: Sequence[Any]) -> IndexedSlices | IndexedSlicesValue:
        values, indices, *shape = components
        if all(type(part).__module__ == "numpy" for part in components):
            return IndexedSlicesValue(values, indices, shape[0] if shape else None)
        return IndexedSlices(values, indices, *shape)


def to_dense(value: object) -> Any:
    """A tensor in place of an IndexedSlices; anything else as it is."""
    return value.__tf_tensor__() if isinstance(value, IndexedSlices) else value


def convert_to_tensor_or_indexed_slices(value: object, dtype: DTypeLike | None = None, name: str | None = None) -> Any:
    """Like `convert_to_tensor`, but an IndexedSlices or another composite tensor is returned as it is.

    A `dtype` that such a value does not have raises ValueError.
    """
    wanted: DType | None = None if dtype is None else dtypes.as_dtype(dtype)
    if not isinstance(value, CompositeTensor) or hasattr(value, "read_value"):
        return convert(value, wanted, name)
    own = getattr(value, "dtype", None)
    if wanted is not None and own is not None and not wanted.is_compatible_with(own):
        raise ValueError(
            f"Incompatible tensor conversion requested to `dtype` {wanted.name} for `value` with dtype {own.name}."
        )
    return value


def convert_n_to_tensor_or_indexed_slices(
    values: Iterable[object], dtype: DTypeLike | None = None, name: str | None = None
) -> list[Any]:
    return [
        None if value is None else convert_to_tensor_or_indexed_slices(value, dtype, name and f"{name}_{index}")
        for index, value in enumerate(values)
    ]
