"""The specs of extension types, and how batchable ones are encoded for `tf.data` and `map_fn`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self, cast

from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.extension import fields
from tfcompat._src.composites.extension.records import Record, record_of, values_of
from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.composites.type_spec import BatchableTypeSpec, TypeSpec
from tfcompat._src.graph.tensor import Tensor, TensorOperators
from tfcompat._src.types import nest
from tfcompat._src.types.nest import Nest
from tfcompat._src.types.shapes import TensorShape


def _spec_or_plain(leaf: object) -> object:
    if isinstance(leaf, Tensor):
        return TensorSpec(leaf.shape, leaf.dtype)
    return leaf._spec_as_field() if isinstance(leaf, TensorOperators) else getattr(leaf, "_type_spec", leaf)


def _mapped(change: Callable[[Any], object], record: Record) -> dict[str, object]:
    return {name: nest.map_structure(change, field) for name, field in values_of(record).items()}


class ExtensionTypeSpec(Record, TypeSpec):
    """Base of the class `Spec` that each ExtensionType gets: the same fields, with a spec in each tensor's place."""

    _tf_extension_type_role = fields.Role.SPEC
    _tf_extension_type_noun = "ExtensionTypeSpec"

    @classmethod
    def _tf_extension_type_fields(cls) -> tuple[fields.ExtensionTypeField, ...]:
        return cast("type[Record]", cls.value_type)._tf_extension_type_fields()

    @classmethod
    def from_value(cls, value: Record) -> Self:
        """The narrowest spec of `value`."""
        return record_of(cls, _mapped(_spec_or_plain, value))

    def _serialize(self) -> tuple[tuple[str, object], ...]:
        return tuple((name, fields.with_mappings_as(dict, field)) for name, field in values_of(self).items())

    _tf_extension_type_shown = _serialize

    @classmethod
    def _deserialize(cls, serialization: Iterable[tuple[str, object]]) -> Self:
        return record_of(cls, {name: fields.with_mappings_as(fields.ImmutableDict, of) for name, of in serialization})

    def __reduce__(self) -> tuple[object, ...]:
        return spec_of_class, (self.value_type, self._serialize())

    @property
    def _component_specs(self) -> tuple[TypeSpec, ...]:
        return tuple(leaf for leaf in nest.flatten(list(values_of(self).values())) if isinstance(leaf, TypeSpec))

    def _to_components(self, value: object) -> tuple[object, ...]:
        leaves = nest.flatten([getattr(value, name) for name in self._tf_extension_type_names()])
        return tuple(leaf for leaf in leaves if isinstance(leaf, TensorOperators | CompositeTensor))

    def _from_components(self, components: Iterable[object]) -> Any:
        given = list(components)
        if len(given) != (wanted := len(self._component_specs)):
            amount = "more" if len(given) > wanted else "fewer"
            raise ValueError(
                f"Cannot build an ExtensionType instance from components because {amount} components are provided "
                f"than the number expected by the type spec ({len(given)}, not {wanted})."
            )
        remaining = iter(given)
        filled = _mapped(lambda leaf: next(remaining) if isinstance(leaf, TypeSpec) else leaf, self)
        return record_of(self.value_type, filled)

    def _to_legacy_output_shapes(self) -> TensorShape:
        if not hasattr(self, "shape"):
            raise NotImplementedError(f"tf.data needs {type(self).__qualname__} to have a `shape` property.")
        return self.shape


def spec_of_class(value_type: type, serialization: Iterable[tuple[str, object]]) -> ExtensionTypeSpec:
    """How a pickle rebuilds a spec, whose own class it cannot name."""
    return vars(value_type)["Spec"]._deserialize(serialization)


class ExtensionTypeBatchEncoder:
    """How a BatchableExtensionType is stacked: by default, each tensor and TensorShape gains a first dimension.

    For another way, set an instance of a subclass as the type's `__batch_encoder__`.
    """

    def batch(self, spec: ExtensionTypeSpec, batch_size: int | None) -> ExtensionTypeSpec:
        """The spec of `batch_size` values of `spec`, stacked."""

        def grown(leaf: object) -> object:
            if isinstance(leaf, TensorShape):
                return TensorShape([batch_size]).concatenate(leaf)
            return leaf._batch(batch_size) if isinstance(leaf, BatchableTypeSpec) else leaf

        return record_of(type(spec), _mapped(grown, spec))

    def unbatch(self, spec: ExtensionTypeSpec) -> ExtensionTypeSpec:
        """The spec of one row of `spec`."""

        def row(leaf: object) -> object:
            if isinstance(leaf, TensorShape):
                return leaf[1:]
            return leaf._unbatch() if isinstance(leaf, BatchableTypeSpec) else leaf

        return record_of(type(spec), _mapped(row, spec))

    def encode(self, spec: ExtensionTypeSpec, value: object, minimum_rank: int = 0) -> Nest[object]:
        """`value` as a nest of tensors and batchable composites, whose rows stand for its rows."""
        return spec._to_components(value)

    def decode(self, spec: ExtensionTypeSpec, encoded_value: Sequence[object]) -> object:
        """The value that `encode` was given."""
        return spec._from_components(encoded_value)

    def encoding_specs(self, spec: ExtensionTypeSpec) -> Nest[TypeSpec]:
        """The specs of what `encode` returns."""
        return spec._component_specs


class BatchableExtensionTypeSpec(ExtensionTypeSpec, BatchableTypeSpec):
    """The spec of a BatchableExtensionType. Its `__batch_encoder__` decides how it is stacked."""

    __batch_encoder__ = ExtensionTypeBatchEncoder()

    def _batch(self, batch_size: int | None) -> Self:
        return cast(Self, self.__batch_encoder__.batch(self, batch_size))

    def _unbatch(self) -> Self:
        return cast(Self, self.__batch_encoder__.unbatch(self))

    @property
    def _flat_tensor_specs(self) -> list[TensorSpec]:
        parts = nest.flatten(self.__batch_encoder__.encoding_specs(self))
        return [flat for part in parts for flat in part._flat_tensor_specs]

    def _tf_extension_type_encoded(self, value: object, minimum_rank: int) -> Iterator[Tensor]:
        specs = self.__batch_encoder__.encoding_specs(self)
        encoded = self.__batch_encoder__.encode(self, value, minimum_rank)
        for spec, part in zip(nest.flatten(specs), nest.flatten_up_to(specs, encoded, check_types=False)):
            by_rows = minimum_rank and isinstance(spec, BatchableTypeSpec)
            yield from spec._to_batched_tensor_list(part) if by_rows else spec._to_tensor_list(part)

    def _to_tensor_list(self, value: object) -> list[Tensor]:
        return list(self._tf_extension_type_encoded(value, 0))

    def _to_batched_tensor_list(self, value: object) -> list[Tensor]:
        return list(self._tf_extension_type_encoded(value, 1))

    def _from_compatible_tensor_list(self, tensor_list: Sequence[Tensor]) -> object:
        remaining = iter(tensor_list)
        parts = nest.map_structure(
            lambda spec: spec._from_compatible_tensor_list([next(remaining) for _ in spec._flat_tensor_specs]),
            self.__batch_encoder__.encoding_specs(self),
        )
        return self.__batch_encoder__.decode(self, parts)
