"""RaggedTensorSpec: the static type of a ragged tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from tfcompat._src.composites import type_spec
from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor
from tfcompat._src.ops.ragged.ragged_tensor import RaggedLike, RaggedTensor, as_dense_or_ragged, is_ragged, nested_in
from tfcompat._src.ops.ragged.row_partition import RowPartition
from tfcompat._src.ops.ragged.value import RaggedTensorValue, value_of
from tfcompat._src.types import dtypes, switches
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import ShapeLike, TensorShape


@type_spec.register("tf.RaggedTensorSpec")
class RaggedTensorSpec(type_spec.BatchableTypeSpec):
    """With a `ragged_rank` of 0 it describes a dense tensor that is one row of a ragged one."""

    __slots__ = ("_dtype", "_ragged_rank", "_row_splits_dtype", "_shape")

    def __init__(
        self,
        shape: ShapeLike | None = None,
        dtype: DTypeLike = dtypes.float32,
        ragged_rank: int | None = None,
        row_splits_dtype: DTypeLike = dtypes.int64,
        flat_values_spec: None = None,
    ) -> None:
        if flat_values_spec is not None:
            raise NotImplementedError("The flat values of a RaggedTensor must be a dense tensor.")
        self._shape, self._dtype = TensorShape(shape), dtypes.as_dtype(dtype)
        self._row_splits_dtype, rank = dtypes.as_dtype(row_splits_dtype), self._shape.rank
        if ragged_rank is None:
            if rank is None:
                raise ValueError("Must specify ragged_rank or a shape with a known rank.")
            ragged_rank = rank - 1
        if not isinstance(ragged_rank, int):
            raise TypeError(f"Argument `ragged_rank` must be an int. Received {ragged_rank}.")
        if rank is not None and ragged_rank >= rank:
            raise ValueError(f"Argument `ragged_rank` ({ragged_rank}) must be less than rank ({rank}).")
        self._ragged_rank = ragged_rank

    @classmethod
    def from_value(cls, value: RaggedTensor | RaggedTensorValue) -> RaggedTensorSpec:
        return cls(value.shape, value.dtype, value.ragged_rank, value.row_splits.dtype)

    @property
    def shape(self) -> TensorShape:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def ragged_rank(self) -> int:
        return self._ragged_rank

    @property
    def row_splits_dtype(self) -> DType:
        return self._row_splits_dtype

    flat_values_spec = None

    @property
    def value_type(self) -> type:
        return RaggedTensor if self._ragged_rank > 0 else Tensor

    def is_compatible_with(self, spec_or_value: object) -> bool:
        if self._ragged_rank == 0 and isinstance(spec_or_value, (Tensor, TensorSpec)):
            return bool(TensorSpec(self._shape, self._dtype).is_compatible_with(spec_or_value))
        return super().is_compatible_with(spec_or_value)

    def _serialize(self) -> tuple[TensorShape, DType, int, DType]:
        return self._shape, self._dtype, self._ragged_rank, self._row_splits_dtype

    @property
    def _component_specs(self) -> list[TensorSpec]:
        dims, depth = self._shape.static, self._ragged_rank
        if depth <= 0:
            return [TensorSpec(dims, self._dtype)]
        lengths = [None if dims is None or dims[0] is None else dims[0] + 1, *[None] * (depth - 1)]
        flat = TensorSpec(dims and (None, *dims[depth + 1 :]), self._dtype)
        return [flat, *(TensorSpec([length], self._row_splits_dtype) for length in lengths)]

    def _to_components(self, value: Any) -> list[Any]:
        return [value.flat_values, *value.nested_row_splits] if is_ragged(value) else [value]

    def _from_components(self, components: Any) -> Any:
        if not switches.tf2 and all(isinstance(part, np.ndarray) for part in components):
            return value_of(components[0], components[1:])
        flat, *nested = parts = [*map(convert, components)]
        for part, spec in zip(parts, self._component_specs):
            if isinstance(part, SymbolicTensor) and part.shape.is_compatible_with(spec.shape):
                part.set_shape(spec.shape)
        lengths = self._shape.static[1:] if self._shape.static else [None] * len(nested)
        uniform = [
            None if length is None else convert(length, self._row_splits_dtype) for length in lengths[: len(nested)]
        ]
        return nested_in(flat, [*map(RowPartition, nested, uniform)])

    @property
    def _flat_tensor_specs(self) -> list[TensorSpec]:
        return [TensorSpec(None, dtypes.variant)]

    def _encoded(self, value: RaggedLike, batched: bool) -> list[Tensor]:
        flat, *nested = self._to_components(as_dense_or_ragged(value))
        if len(nested) != self._ragged_rank:
            raise ValueError(
                f"Ragged rank of value {len(nested)} does not match ragged rank of type {self._ragged_rank}."
            )
        return [raw.RaggedTensorToVariant(nested, flat, batched_input=batched)]

    def _to_tensor_list(self, value: object) -> list[Tensor]:
        return self._encoded(cast("RaggedLike", value), False)

    def _to_batched_tensor_list(self, value: object) -> list[Tensor]:
        return self._encoded(cast("RaggedLike", value), True)

    def _from_compatible_tensor_list(self, tensor_list: Sequence[Tensor]) -> Any:
        types: dict[str, Any] = {"Tvalues": self._dtype, "Tsplits": self._row_splits_dtype}
        nested, flat = raw.RaggedTensorFromVariant(
            tensor_list[0], input_ragged_rank=-1, output_ragged_rank=self._ragged_rank, **types
        )
        return self._from_components([flat, *nested])

    def _batch(self, batch_size: int | None) -> RaggedTensorSpec:
        shape = TensorShape([batch_size]).concatenate(self._shape)
        return RaggedTensorSpec(shape, self._dtype, self._ragged_rank + 1, self._row_splits_dtype)

    def _unbatch(self) -> RaggedTensorSpec:
        return RaggedTensorSpec(self._shape[1:], self._dtype, self._ragged_rank - 1, self._row_splits_dtype)

    def _to_legacy_output_types(self) -> DType:
        return self._dtype

    def _to_legacy_output_shapes(self) -> TensorShape:
        return self._shape

    def _to_legacy_output_classes(self) -> Any:
        return self


type_spec.register_type_spec_from_value_converter(RaggedTensorValue, RaggedTensorSpec.from_value)
