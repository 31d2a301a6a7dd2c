"""SparseTensor: the positions and values of a tensor's non-zero elements."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat._src.composites import type_spec
from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.graph import overloads, raw
from tfcompat._src.graph.context import Runner
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.static_values import is_full, shape_value
from tfcompat._src.graph.tensor import EagerTensor, Feeds, Tensor, TensorLike, session_for
from tfcompat._src.types import dtypes, switches
from tfcompat._src.types.arrays import Dims, Sizes
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import ShapeLike, TensorShape

SparseTensorValue = collections.namedtuple("SparseTensorValue", ["indices", "values", "dense_shape"])
SparseTensorValue.__doc__ = (
    "A sparse tensor as three NumPy arrays: what a Session gives for one, and takes as its feed."
)


class SparseTensor(CompositeTensor, overloads.OwnOperators):
    """`values[i]` stands at `indices[i]` of a tensor of `dense_shape`. Most ops expect row-major order."""

    is_tensor_like = True
    __array_priority__ = 101

    def __init__(self, indices: TensorLike, values: TensorLike, dense_shape: TensorLike) -> None:
        with op_scope(None, "SparseTensor", [indices, values, dense_shape]):
            self._indices = convert(indices, dtypes.int64, "indices")
            self._values = convert(values, None, "values")
            self._dense_shape = convert(dense_shape, dtypes.int64, "dense_shape")
        count, rank = _dims_of_rank(self._indices, 2)
        for ours, part in ((count, self._values), (rank, self._dense_shape)):
            (theirs,) = _dims_of_rank(part, 1)
            if None not in (ours, theirs) and ours != theirs:
                raise ValueError(f"Dimensions {ours} and {theirs} are not compatible")
        self.dims: Dims = shape_value(self._dense_shape)
        if self.dims is not None:
            self.dims = tuple(None if size is None or size < 0 else size for size in self.dims)

    @classmethod
    def from_value(cls, sparse_tensor_value: SparseTensor | SparseTensorValue) -> SparseTensor:
        """A SparseTensor from another, or from a SparseTensorValue."""
        if not is_sparse(sparse_tensor_value):
            raise TypeError(
                f'Argument sparse_tensor_value="{sparse_tensor_value}" is neither a SparseTensor nor SparseTensorValue.'
            )
        return SparseTensor(sparse_tensor_value.indices, sparse_tensor_value.values, sparse_tensor_value.dense_shape)

    @property
    def indices(self) -> Tensor:
        return self._indices

    @property
    def values(self) -> Tensor:
        return self._values

    @property
    def dense_shape(self) -> Tensor:
        return self._dense_shape

    @property
    def parts(self) -> tuple[Tensor, Tensor, Tensor]:
        """Indices, values and dense shape, as raw ops take them."""
        return self._indices, self._values, self._dense_shape

    @property
    def dtype(self) -> DType:
        return self._values.dtype

    @property
    def shape(self) -> TensorShape:
        return TensorShape.of(self.dims)

    def get_shape(self) -> TensorShape:
        return self.shape

    def set_shape(self, shape: ShapeLike) -> None:
        """Adds to the static shape. `dense_shape` stays as it is."""
        self.dims = self.shape.merge_with(TensorShape(shape)).static

    @property
    def op(self) -> Operation:
        return self._values.op

    @property
    def graph(self) -> Graph:
        return self._indices.graph

    def with_values(self, new_values: TensorLike) -> SparseTensor:
        """A sparse tensor with the same positions and other values, of any dtype."""
        result = SparseTensor(self._indices, new_values, self._dense_shape)
        result.dims = self.dims
        return result

    def eval(self, feed_dict: Feeds | None = None, session: Runner | None = None) -> SparseTensorValue:
        """Runs the three parts in a Session, and gives a SparseTensorValue."""
        return session_for(self.graph, session, "evaluate tensor using `eval()`").run(self, feed_dict)

    def consumers(self) -> list[Operation]:
        return self._consumers()

    def _is_eager(self) -> bool:
        return all(isinstance(part, EagerTensor) for part in self.parts)

    def __mul__(self, dense: TensorLike) -> SparseTensor:
        with op_scope(None, "mul", [self._values, dense]) as name:
            return self.with_values(raw.SparseDenseCwiseMul(*self.parts, dense, name=name))

    __rmul__ = __mul__

    def __truediv__(self, dense: TensorLike) -> SparseTensor:
        with op_scope(None, "truediv", [self._values, dense]) as name:
            values, dense = self._values, convert(dense, self.dtype.base_dtype, "y")
            if self.dtype.is_integer:
                wide = dtypes.float32 if self.dtype.size < 4 else dtypes.float64
                values, dense = raw.Cast(values, DstT=wide), raw.Cast(dense, DstT=wide)
            return self.with_values(raw.SparseDenseCwiseDiv(self._indices, values, self._dense_shape, dense, name=name))

    def __div__(self, dense: TensorLike) -> SparseTensor:
        return self.with_values(raw.SparseDenseCwiseDiv(*self.parts, dense, name="div"))

    def __repr__(self) -> str:
        return f"SparseTensor(indices={self._indices!s}, values={self._values!s}, dense_shape={self._dense_shape!s})"

    @property
    def _type_spec(self) -> SparseTensorSpec:
        return SparseTensorSpec(self.shape, self.dtype)

    def _shape_invariant_to_type_spec(self, shape: TensorShape) -> SparseTensorSpec:
        """A loop's invariant for a sparse tensor is the shape of its `dense_shape`."""
        dims = shape.static
        if dims is not None and len(dims) != 1:
            raise ValueError(f"Expected a shape with 1 dimension. Obtained: {shape} which has {len(dims)} dimensions.")
        return SparseTensorSpec(None if dims is None or dims[0] is None else [None] * dims[0], self.dtype)

    def _value_from_components(self, arrays: Sequence[Any]) -> SparseTensorValue:
        return SparseTensorValue(*arrays)

    def _components_of_feed(self, value: SparseTensor | SparseTensorValue) -> list[Any]:
        return list(value.parts if isinstance(value, SparseTensor) else value)


def _dims_of_rank(tensor: Tensor, rank: int) -> Sizes:
    if tensor.dims is not None and len(tensor.dims) != rank:
        raise ValueError(f"Shape {tensor.shape} must have rank {rank}")
    return tensor.dims or (None,) * rank


@type_spec.register("tf.SparseTensorSpec")
class SparseTensorSpec(type_spec.BatchableTypeSpec):
    """The type of a SparseTensor: the dtype of its values, and what is known of its dense shape."""

    __slots__ = ("_dtype", "_shape")

    def __init__(self, shape: ShapeLike = None, dtype: DTypeLike = dtypes.float32) -> None:
        self._shape, self._dtype = TensorShape(shape), dtypes.as_dtype(dtype)

    @classmethod
    def from_value(cls, value: SparseTensor | SparseTensorValue) -> SparseTensorSpec:
        if isinstance(value, SparseTensor):
            return cls(value.shape, value.dtype)
        if not isinstance(value, SparseTensorValue):
            raise TypeError(f"Expected SparseTensor or SparseTensorValue. Received: {value}.")
        if isinstance(value.values, np.ndarray):
            return cls(value.dense_shape, value.values.dtype)
        return cls.from_value(SparseTensor.from_value(value))

    @property
    def shape(self) -> TensorShape:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def value_type(self) -> type:
        return SparseTensor

    def _serialize(self) -> tuple[TensorShape, DType]:
        return self._shape, self._dtype

    @property
    def _component_specs(self) -> list[TensorSpec]:
        rank = self._shape.rank
        return [TensorSpec([None, rank], "int64"), TensorSpec([None], self._dtype), TensorSpec([rank], "int64")]

    def _to_components(self, value: SparseTensor | SparseTensorValue) -> list[Any]:
        return list((SparseTensor.from_value(value) if isinstance(value, SparseTensorValue) else value).parts)

    def _from_components(self, components: Sequence[Any]) -> SparseTensor | SparseTensorValue:
        if not switches.tf2 and all(isinstance(part, np.ndarray) for part in components):
            return SparseTensorValue(*components)
        result = SparseTensor(*components)
        if self._shape.is_compatible_with(result.shape):
            result.set_shape(self._shape)
        return result

    @property
    def _flat_tensor_specs(self) -> list[TensorSpec]:
        return [TensorSpec(None, dtypes.variant)]

    def _to_tensor_list(self, value: Any) -> list[Any]:
        return [raw.SerializeSparse(*SparseTensor.from_value(value).parts, out_type=dtypes.variant)]

    def _to_batched_tensor_list(self, value: Any) -> list[Any]:
        value = SparseTensor.from_value(value)
        if self._shape.merge_with(value.shape).rank == 0:
            raise ValueError("Unbatching a sparse tensor is only supported for rank >= 1")
        return [raw.SerializeManySparse(*value.parts, out_type=dtypes.variant)]

    def _from_compatible_tensor_list(self, tensor_list: Sequence[Any]) -> SparseTensor | SparseTensorValue:
        indices, values, dense_shape = raw.DeserializeSparse(tensor_list[0], dtype=self._dtype)
        indices.set_shape([None, self._shape.rank])
        dense_shape.set_shape([self._shape.rank])
        if is_full(self._shape.static):
            dense_shape = convert(list(self._shape.static or ()), dtypes.int64, "shape")
        elif any(sizes := self._shape.static or ()):  # so that `tf.shape` of it knows these too
            found = raw.Unpack(dense_shape, num=len(sizes))
            dense_shape = raw.Pack(
                [each if size is None else convert(size, dtypes.int64) for each, size in zip(found, sizes)]
            )
        return self._from_components([indices, values, dense_shape])

    def _batch(self, batch_size: int | None) -> SparseTensorSpec:
        return SparseTensorSpec(TensorShape([batch_size]).concatenate(self._shape), self._dtype)

    def _unbatch(self) -> SparseTensorSpec:
        if self._shape.rank == 0:
            raise ValueError("Unbatching a tensor is only supported for rank >= 1")
        return SparseTensorSpec(self._shape[1:], self._dtype)

    def _to_legacy_output_types(self) -> DType:
        return self._dtype

    def _to_legacy_output_shapes(self) -> TensorShape:
        return self._shape


type_spec.register_type_spec_from_value_converter(SparseTensorValue, SparseTensorSpec.from_value)


def is_sparse(x: object) -> bool:
    return isinstance(x, (SparseTensor, SparseTensorValue))


def as_sparse(value: object) -> SparseTensor:
    """A sparse argument, which may be a fetched value."""
    if isinstance(value, SparseTensor):
        return value
    if not isinstance(value, SparseTensorValue):
        raise TypeError("Input must be a SparseTensor.")
    return SparseTensor.from_value(value)


def convert_to_tensor_or_sparse_tensor(
    value: object, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor | SparseTensor:
    """Like `convert_to_tensor`, but a SparseTensor stays one, and a SparseTensorValue becomes one.

    A `dtype` that a sparse value does not have raises RuntimeError.
    """
    dtype = None if dtype is None else dtypes.as_dtype(dtype)
    if not is_sparse(value):
        return convert(value, dtype, name)
    value = as_sparse(value)
    if dtype is not None and not dtype.is_compatible_with(value.dtype):
        raise RuntimeError(f"Sparse dtype mismatch. Requested: {dtype.name}, Actual: {value.dtype.name}")
    return value


def _on_values(call: overloads.Call) -> object:
    x, *others = call.args
    if not isinstance(x, SparseTensor):
        return NotImplemented
    return x.with_values(call.api(x.values, *others, **call.kwargs))


overloads.register(overloads.Family.KEEPS_ZERO, (SparseTensor,), _on_values)
