"""A value that may be absent, such as the next element of an iterator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from tfcompat._src.composites import type_spec
from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.data import structure
from tfcompat._src.graph import raw
from tfcompat._src.types import dtypes

if TYPE_CHECKING:
    from tfcompat._src.composites.type_spec import TypeSpec
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.types.nest import Nest


class Optional(CompositeTensor):
    """A value that may be absent. Whether it is there may be known only when the graph runs.

    >>> int(tf.experimental.Optional.from_value(3).get_value())
    3
    """

    def __init__(self, variant_tensor: Tensor, element_spec: Nest[TypeSpec]) -> None:
        self._variant_tensor, self._element_spec = variant_tensor, element_spec

    @staticmethod
    def from_value(value: object) -> Optional:
        """An optional that holds `value`, a tensor or a nest of them."""
        value = structure.normalize_element(value)
        spec = structure.type_spec_from_value(value)
        return Optional(raw.OptionalFromValue(structure.to_tensor_list(spec, value)), spec)

    @staticmethod
    def empty(element_spec: Nest[TypeSpec]) -> Optional:
        """An optional with no value, of the type `element_spec`."""
        return Optional(raw.OptionalNone(), element_spec)

    none_from_structure = empty

    def has_value(self, name: str | None = None) -> Tensor:
        """Whether there is a value, as a scalar bool tensor."""
        return raw.OptionalHasValue(self._variant_tensor, name=name)

    def get_value(self, name: str | None = None) -> Any:
        """The value; an InvalidArgumentError if there is none."""
        flat = raw.OptionalGetValue(self._variant_tensor, name=name, **structure.flat_attrs(self._element_spec))
        return structure.from_compatible_tensor_list(self._element_spec, flat)

    @property
    def element_spec(self) -> Any:
        return self._element_spec

    value_structure = element_spec

    @property
    def _type_spec(self) -> OptionalSpec:
        return OptionalSpec(self._element_spec)


@type_spec.register("tf.OptionalSpec")
class OptionalSpec(type_spec.TypeSpec):
    """The type of an `Optional` whose value, if it has one, is of `element_spec`."""

    def __init__(self, element_spec: Nest[TypeSpec]) -> None:
        self._element_spec = element_spec

    @staticmethod
    def from_value(value: Optional) -> OptionalSpec:
        return value._type_spec

    @property
    def value_type(self) -> type:
        return Optional

    def _serialize(self) -> tuple[object, ...]:
        return (self._element_spec,)

    @property
    def _component_specs(self) -> list[TensorSpec]:
        return [TensorSpec((), dtypes.variant)]

    def _to_components(self, value: Optional) -> list[Tensor]:
        return [value._variant_tensor]

    def _from_components(self, components: Sequence[Tensor]) -> Optional:
        return Optional(components[0], self._element_spec)

    def _to_legacy_output_types(self) -> Self:
        return self

    _to_legacy_output_shapes = _to_legacy_output_classes = _to_legacy_output_types  # type: ignore[assignment]
