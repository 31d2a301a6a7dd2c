"""TensorSpec: a dense tensor's shape and dtype."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np

from tfcompat._src.composites import type_spec
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import EagerTensor, SymbolicTensor, Tensor, TensorLike, TensorOperators
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Dims
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import ShapeLike, TensorShape


class DenseSpec(type_spec.TypeSpec):
    """What the specs of tensors and of variables share."""

    __slots__ = ("_dtype", "_name", "_shape")

    def __init__(self, shape: ShapeLike, dtype: DTypeLike = dtypes.float32, name: str | None = None) -> None:
        self._shape = shape if type(shape) is TensorShape else TensorShape(shape)
        self._dtype, self._name = dtypes.as_dtype(dtype), name

    @property
    def shape(self) -> TensorShape:
        return self._shape

    @property
    def dims(self) -> Dims:
        return self._shape.static

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def name(self) -> str | None:
        return self._name

    def is_compatible_with(self, spec_or_value: object) -> bool:
        if not isinstance(spec_or_value, (DenseSpec, self.value_type)):
            return False
        other = cast("DenseSpec | Tensor", spec_or_value)
        return self._dtype.is_compatible_with(other.dtype) and self._shape.is_compatible_with(other.shape)

    def _serialize(self) -> tuple[object, ...]:
        return self._shape, self._dtype, self._name

    def _to_legacy_output_types(self) -> DType:
        return self._dtype

    def _to_legacy_output_shapes(self) -> TensorShape:
        return self._shape

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return False
        return (self.dims, self._dtype, self._name) == (other.dims, other.dtype, other.name)

    def __hash__(self) -> int:
        return hash((self.dims, self._dtype))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self._shape}, dtype={self._dtype!r}, name={self._name!r})"


@type_spec.register("tf.TensorSpec")
class TensorSpec(DenseSpec, type_spec.BatchableTypeSpec):
    """Describes a tensor, for signatures and the elements of datasets. None stands for an unknown size or rank.

    >>> tf.TensorSpec([None, 2]).is_compatible_with(tf.zeros([5, 2]))
    True
    """

    __slots__ = ()

    @property
    def value_type(self) -> type:
        return Tensor

    @classmethod
    def from_spec(cls, spec: DenseSpec, name: str | None = None) -> TensorSpec:
        """A spec with the shape and dtype of another, and its name unless one is given."""
        return cls(spec.shape, spec.dtype, name or spec.name)

    @classmethod
    def from_tensor(cls, tensor: Tensor, name: str | None = None) -> TensorSpec:
        """The spec of a tensor. A graph's tensor lends its op's name, unless one is given."""
        if isinstance(tensor, EagerTensor):
            return TensorSpec(tensor.shape, tensor.dtype, name)
        if isinstance(tensor, SymbolicTensor):
            return TensorSpec(tensor.shape, tensor.dtype, name or tensor.op.name)
        raise ValueError(f"`tensor` should be a tf.Tensor, but got type {type(tensor)}.")

    def is_subtype_of(self, other: object) -> bool:
        return (
            isinstance(other, TensorSpec)
            and (not self._name or self._name == other.name)
            and self._dtype is other.dtype
            and self._shape.is_subtype_of(other.shape)
        )

    def _without_tensor_names(self) -> TensorSpec:
        return self if self._name is None else TensorSpec(self._shape, self._dtype)

    def placeholder_value(self, placeholder_context: Any) -> Tensor | TensorSpec:
        return self if placeholder_context is None else placeholder_context.placeholder(self)

    def to_tensors(self, value: object) -> list[Any]:
        return [self.cast(value, None)]

    def from_tensors(self, tensors: Iterator[Any]) -> Tensor:
        tensor = next(tensors)
        if isinstance(tensor, SymbolicTensor):
            tensor.set_shape(self._shape)
        return tensor

    def flatten(self) -> list[Any]:
        return [self]

    def cast(self, value: object, cast_context: object) -> Tensor | TensorSpec:
        if isinstance(value, TensorSpec):
            found = value
        else:
            value = convert(value, None if isinstance(value, TensorOperators) else self._dtype)
            found = TensorSpec(value.shape, value.dtype.base_dtype)
        if found.dtype is not self._dtype.base_dtype or not found.shape.is_compatible_with(self._shape):
            raise TypeError(f"Can not cast {found!r} to {self!r}")
        return value

    @property
    def _component_specs(self) -> TensorSpec:
        return self

    def _to_components(self, value: object) -> Tensor:
        tensor = convert(value, self._dtype)
        if not self._shape.is_compatible_with(tensor.shape):
            raise ValueError(
                f"Value {value} is not convertible to a tensor with dtype {self._dtype} and shape {self._shape}."
            )
        return tensor

    def _from_components(self, components: Tensor) -> Tensor:
        return components

    @property
    def _flat_tensor_specs(self) -> list[Any]:
        return [TensorSpec(self._shape, self._dtype)]

    def _to_tensor_list(self, value: object) -> list[Tensor]:
        return [self._to_components(value)]

    def _from_compatible_tensor_list(self, tensor_list: Sequence[Tensor]) -> Tensor:
        (tensor,) = tensor_list
        tensor.set_shape(self._shape)
        return tensor

    def _to_batched_tensor_list(self, value: object) -> list[Tensor]:
        tensor = self._to_components(value)
        if tensor.dims == ():
            raise ValueError("Unbatching a tensor is only supported for rank >= 1")
        return [tensor]

    def _batch(self, batch_size: int | None) -> TensorSpec:
        return TensorSpec(TensorShape([batch_size]).concatenate(self._shape), self._dtype)

    def _unbatch(self) -> TensorSpec:
        if self.dims == ():
            raise ValueError("Unbatching a tensor is only supported for rank >= 1")
        return TensorSpec(self._shape[1:], self._dtype)


@type_spec.register("tf.BoundedTensorSpec")
class BoundedTensorSpec(TensorSpec):
    """A TensorSpec with inclusive bounds on the values."""

    __slots__ = ("_maximum", "_minimum")

    def __init__(
        self, shape: ShapeLike, dtype: DTypeLike, minimum: TensorLike, maximum: TensorLike, name: str | None = None
    ) -> None:
        super().__init__(shape, dtype, name)
        self._minimum, self._maximum = self._bound("minimum", minimum), self._bound("maximum", maximum)

    def _bound(self, which: str, value: object) -> np.ndarray[Any, Any]:
        if value is None:
            raise ValueError(f"`{which}` can not be None.")
        bound = np.array(value, self._dtype.numpy)
        bound.setflags(write=False)
        for size, own in zip(bound.shape[::-1], (self.dims or ())[::-1]):
            if size != own and 1 not in (size, own) and own is not None:
                raise ValueError(f"`{which}` {value} is not compatible with shape {self._shape}.")
        return bound

    @classmethod
    def from_spec(cls, spec: DenseSpec, name: str | None = None) -> TensorSpec:
        dtype = dtypes.as_dtype(spec.dtype)
        bounds = getattr(spec, "minimum", dtype.min), getattr(spec, "maximum", dtype.max)
        return BoundedTensorSpec(spec.shape, dtype, *bounds, name or spec.name)

    @property
    def minimum(self) -> np.ndarray[Any, Any]:
        return self._minimum

    @property
    def maximum(self) -> np.ndarray[Any, Any]:
        return self._maximum

    def _serialize(self) -> tuple[object, ...]:
        return self._shape, self._dtype, self._minimum, self._maximum, self._name

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, BoundedTensorSpec)
            and super().__eq__(other)
            and np.allclose(self._minimum, other.minimum)
            and np.allclose(self._maximum, other.maximum)
        )

    __hash__ = TensorSpec.__hash__

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, minimum={self._minimum!r}, maximum={self._maximum!r})"


def type_spec_from_value(value: object) -> type_spec.TypeSpec:
    """The spec of a value, or of the tensor that it would convert to."""
    if (spec := type_spec.composite_spec(value)) is not None:
        return spec
    dense = type_spec.dense_value(value)
    return TensorSpec(dense.shape, dense.dtype)


def sanitize_spec_name(name: str) -> str:
    """`name` as one that a spec, a parameter and a node may all have."""
    cleaned = "".join(letter if letter.isalnum() else "_" for letter in name.lower()) or "unknown"
    return cleaned if cleaned[0].isalpha() else f"tensor_{cleaned}"
