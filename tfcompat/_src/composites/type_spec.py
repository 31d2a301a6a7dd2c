"""TypeSpec: the static type of a tensor-like value, and how to take such a value apart."""

from __future__ import annotations

import abc
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, Protocol, Self, TypeGuard, TypeVar, runtime_checkable

import numpy as np

from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import nest, nest_containers
from tfcompat._src.types.dtypes import DType
from tfcompat._src.types.shapes import TensorShape

SpecClass = TypeVar("SpecClass", bound=type)


@runtime_checkable
class SupportsTracingProtocol(Protocol):
    """An object that tells `tf.function` its own `TraceType`, and so decides when a call is traced anew."""

    @abc.abstractmethod
    def __tf_tracing_type__(self, context: object) -> TraceType: ...


class TraceType(metaclass=abc.ABCMeta):
    """What `tf.function` knows of an argument. A trace serves every call whose types are subtypes of its own."""

    __slots__ = ()

    @abc.abstractmethod
    def is_subtype_of(self, other: object) -> bool: ...

    @abc.abstractmethod
    def most_specific_common_supertype(self, others: Sequence[Any]) -> TraceType | None: ...

    @abc.abstractmethod
    def placeholder_value(self, placeholder_context: object) -> Any:
        """What the traced function gets for such an argument."""

    def to_tensors(self, value: object) -> list[Any]:
        return []

    def from_tensors(self, tensors: Iterator[Any]) -> Any:
        return self.placeholder_value(None)

    def flatten(self) -> list[Any]:
        return []

    def cast(self, value: object, cast_context: object) -> Any:
        return value


class _Unrelated(Exception):
    """Two serializations that no one type covers."""


class TypeSpec(TraceType):
    """A subclass gives `value_type`, `_serialize`, `_component_specs`, `_to_components` and `_from_components`."""

    __slots__ = ("__weakref__",)

    @property
    @abc.abstractmethod
    def value_type(self) -> type: ...

    @abc.abstractmethod
    def _serialize(self) -> Any:
        """The constructor's arguments: a nest of shapes, dtypes, specs, arrays and plain values."""

    @property
    @abc.abstractmethod
    def _component_specs(self) -> Any: ...

    @abc.abstractmethod
    def _to_components(self, value: Any) -> Any: ...

    @abc.abstractmethod
    def _from_components(self, components: Any) -> Any: ...

    @classmethod
    def _deserialize(cls, serialization: Sequence[Any]) -> Self:
        return cls(*serialization)

    def is_subtype_of(self, other: object) -> bool:
        """Whether every value of this type is also one of `other`."""

        def narrower(ours: TypeSpec | TensorShape | DType, theirs: object) -> bool:
            return bool(ours.is_subtype_of(theirs))

        return type(self) is type(other) and _all_pairs(narrower, self._serialize(), other._serialize())

    def is_compatible_with(self, spec_or_value: object) -> bool:
        """Whether some value could have both this type and that of `spec_or_value`."""

        other = spec_or_value if isinstance(spec_or_value, TypeSpec) else composite_spec(spec_or_value)
        if other is None:
            dense_value(spec_or_value)  # raises for a value that has no spec at all
            return False
        return type(self) is type(other) and self.__is_compatible(self._serialize(), other._serialize())

    # Libraries' specs call these two by their mangled names.

    @staticmethod
    def __is_compatible(ours: object, theirs: object) -> bool:
        return _all_pairs(lambda a, b: bool(a.is_compatible_with(b)), ours, theirs)

    def __make_cmp_key(self, value: object) -> Hashable:
        return _frozen(value)

    def most_specific_common_supertype(self, others: Sequence[Any]) -> Self | None:
        """The narrowest type that covers this one and all `others`; None if there is none."""
        if any(type(other) is not type(self) for other in others):
            return None
        try:
            return self._deserialize(_widen(self._serialize(), [other._serialize() for other in others]))
        except _Unrelated:
            return None

    def most_specific_compatible_type(self, other: TypeSpec) -> Self:
        if (common := self.most_specific_common_supertype([other])) is None:
            raise ValueError(f"No TypeSpec is compatible with both {self} and {other}")
        return common

    def _relaxed(self, change: Callable[[Any], Any]) -> Self:
        return self._deserialize(nest.map_structure(change, self._serialize()))

    def _with_tensor_ranks_only(self) -> Self:
        def forget_sizes(field: object) -> object:
            if isinstance(field, TensorShape) and field.static is not None:
                return TensorShape.of((None,) * len(field.static))
            return field._with_tensor_ranks_only() if isinstance(field, TypeSpec) else field

        return self._relaxed(forget_sizes)

    def _without_tensor_names(self) -> TypeSpec:
        return self._relaxed(lambda field: field._without_tensor_names() if isinstance(field, TypeSpec) else field)

    # As an argument of a traced function.

    def __tf_tracing_type__(self, context: object) -> TypeSpec:
        return self

    def placeholder_value(self, placeholder_context: object) -> Any:
        parts = nest.map_structure(lambda spec: spec.placeholder_value(placeholder_context), self._component_specs)
        return self._from_components(parts)

    def to_tensors(self, value: object) -> list[Any]:
        if isinstance(value, TypeSpec):
            return value.flatten()
        specs = self._component_specs
        parts = nest.flatten_up_to(specs, self._to_components(value), check_types=False)
        return [tensor for spec, part in zip(nest.flatten(specs), parts) for tensor in spec.to_tensors(part)]

    def from_tensors(self, tensors: Iterator[Any]) -> Any:
        return self._from_components(nest.map_structure(lambda spec: spec.from_tensors(tensors), self._component_specs))

    def flatten(self) -> list[Any]:
        return [leaf for spec in nest.flatten(self._component_specs) for leaf in spec.flatten()]

    def cast(self, value: object, cast_context: object) -> Any:
        if isinstance(value, TypeSpec):
            return value
        if not isinstance(value, self.value_type) and not hasattr(value, "_type_spec"):
            if type(_registered_spec(value)) is type(self):  # such as a SparseTensorValue
                return self._from_components(self._to_components(value))
        return value

    # As a flat list of tensors, which is how datasets hold their elements.

    @property
    def _flat_tensor_specs(self) -> list[Any]:
        return [flat for spec in nest.flatten(self._component_specs) for flat in spec._flat_tensor_specs]

    def _to_tensor_list(self, value: object) -> list[Tensor]:
        specs = self._component_specs
        parts = nest.flatten_up_to(specs, self._to_components(value), check_types=False)
        return [tensor for spec, part in zip(nest.flatten(specs), parts) for tensor in spec._to_tensor_list(part)]

    def _from_tensor_list(self, tensor_list: Sequence[Tensor]) -> Any:
        specs = self._flat_tensor_specs
        if len(tensor_list) != len(specs):
            raise ValueError(
                f"Cannot create a {self.value_type.__name__} from the tensor list because the TypeSpec expects "
                f"{len(specs)} items, but the provided tensor list has {len(tensor_list)} items."
            )
        for index, (spec, tensor) in enumerate(zip(specs, tensor_list)):
            if not spec.is_compatible_with(tensor):
                raise ValueError(
                    f"Cannot create a {self.value_type.__name__} from the tensor list because item {index} "
                    f"({tensor!r}) is incompatible with the expected TypeSpec {spec}."
                )
        return self._from_compatible_tensor_list(tensor_list)

    def _from_compatible_tensor_list(self, tensor_list: Sequence[Tensor]) -> Any:
        remaining = iter(tensor_list)

        def take(spec: TypeSpec) -> object:
            return spec._from_compatible_tensor_list([next(remaining) for _ in spec._flat_tensor_specs])

        return self._from_components(nest.map_structure(take, self._component_specs))

    @property
    def _flat_shapes(self) -> list[TensorShape]:
        return [spec.shape for spec in self._flat_tensor_specs]

    @property
    def _flat_types(self) -> list[DType]:
        return [spec.dtype for spec in self._flat_tensor_specs]

    def _to_legacy_output_types(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__}._to_legacy_output_types()")

    def _to_legacy_output_shapes(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__}._to_legacy_output_shapes()")

    def _to_legacy_output_classes(self) -> type:
        return self.value_type

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and _frozen(self._serialize()) == _frozen(other._serialize())

    def __hash__(self) -> int:
        return hash((type(self), _frozen(self._serialize())))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self)._deserialize, (self._serialize(),)

    def __repr__(self) -> str:
        return f"{type(self).__name__}{self._serialize()!r}"


class BatchableTypeSpec(TypeSpec):
    """A type whose values can be stacked along a new first dimension."""

    __slots__ = ()

    @abc.abstractmethod
    def _batch(self, batch_size: int | None) -> BatchableTypeSpec: ...

    @abc.abstractmethod
    def _unbatch(self) -> BatchableTypeSpec: ...

    def _to_batched_tensor_list(self, value: object) -> list[Tensor]:
        """Like `_to_tensor_list`, but row i of every tensor is the encoding of row i of `value`."""
        tensors = self._to_tensor_list(value)
        if any(tensor.dims == () for tensor in tensors):
            raise ValueError(f"While converting {value} to a list of tensors for batching, found a scalar item.")
        return tensors


def _frozen(field: object) -> Hashable:
    """A serialization as something that hashes and compares."""
    if isinstance(field, TensorShape):
        return TensorShape, field.static
    if isinstance(field, np.ndarray):
        return np.ndarray, field.shape, tuple(field.ravel().tolist())
    if isinstance(field, dict):
        return dict, tuple((key, _frozen(field[key])) for key in sorted(field))
    if isinstance(field, (list, tuple)):
        kind = (type(field).__name__, field._fields) if hasattr(field, "_fields") else isinstance(field, list)
        return kind, tuple(map(_frozen, field))
    return field


def _same_container(ours: Any, theirs: Any) -> bool:
    if not nest.is_nested(theirs) or not nest.same_type(ours, theirs):
        return False
    if nest.is_mapping(ours):
        return bool(ours.keys() == theirs.keys())
    return len(_parts(ours)) == len(_parts(theirs))


def _parts(container: object) -> list[Any]:
    return list(nest_containers.children(container, nest_containers.kind_of(container)))


def _is_type(field: object) -> TypeGuard[TypeSpec | TensorShape | DType]:
    return isinstance(field, (TypeSpec, TensorShape, DType))


def _all_pairs(related: Callable[[Any, Any], bool], ours: object, theirs: object) -> bool:
    """Whether two serializations match, with `related` deciding for shapes, dtypes and specs."""
    if nest.is_nested(ours):
        return _same_container(ours, theirs) and all(
            _all_pairs(related, *pair) for pair in zip(_parts(ours), _parts(theirs))
        )
    if _is_type(ours):
        return (isinstance(theirs, type(ours)) or isinstance(ours, type(theirs))) and related(ours, theirs)
    return bool(_frozen(ours) == _frozen(theirs))


def _widen(ours: object, others: list[Any]) -> Any:
    if nest.is_nested(ours):
        if not all(_same_container(ours, other) for other in others):
            raise _Unrelated
        columns = zip(_parts(ours), *map(_parts, others))
        return nest_containers.rebuild(ours, [_widen(first, rest) for first, *rest in columns])
    if _is_type(ours):
        common = ours.most_specific_common_supertype(others) if all(map(_is_type, others)) else None
        if common is None:
            raise _Unrelated
        return common
    if any(_frozen(ours) != _frozen(other) for other in others):
        raise _Unrelated
    return ours


_converters: list[tuple[type, Callable[[Any], Any], bool]] = []


def register_type_spec_from_value_converter(
    type_object: type, converter_fn: Callable[[Any], Any], allow_subclass: bool = False
) -> None:
    _converters.append((type_object, converter_fn, allow_subclass))


def _registered_spec(value: object) -> TypeSpec | None:
    for kind, converter, allow_subclass in reversed(_converters):
        if type(value) is kind or (allow_subclass and isinstance(value, kind)):
            return converter(value)
    return None


def composite_spec(value: object) -> TypeSpec | None:
    """The spec that a value names itself, or that is registered for its class. None for what is just a tensor."""
    if isinstance(value, (Tensor, np.ndarray)):
        return None
    if hasattr(type(value), "_type_spec"):
        return value._type_spec  # type: ignore[attr-defined]
    if isinstance(value, list) and value:
        first, *rest = map(composite_spec, value)
        if isinstance(first, BatchableTypeSpec) and first.value_type is not Tensor and None not in rest:
            if (common := first.most_specific_common_supertype(rest)) is not None:
                return common._batch(len(value))
    return _registered_spec(value)


def dense_value(value: object) -> Tensor | np.ndarray:
    """What gives its shape and dtype to a value that has no `composite_spec`."""
    try:
        return value if isinstance(value, np.ndarray) else convert(value)
    except (TypeError, ValueError) as error:
        message = f"Could not build a TypeSpec for {value} of unsupported type {type(value)}."
        raise TypeError(message) from error


_classes_by_name: dict[str, type] = {}
_names_by_class: dict[type, str] = {}


def register(name: str) -> Callable[[SpecClass], SpecClass]:
    """Class decorator: the name, as `project.TypeName`, under which saved files refer to a spec class."""
    if not isinstance(name, str):
        raise TypeError(f"Expected `name` to be a string; got {name!r}")
    if not re.fullmatch(r"(\w+\.)+\w+", name):
        raise ValueError(f"Registered name must have the form '{{project_name}}.{{type_name}}'; got {name!r}.")

    def remember(cls: SpecClass) -> SpecClass:
        if not (isinstance(cls, type) and issubclass(cls, TypeSpec)):
            raise TypeError(f"Expected `cls` to be a TypeSpec; got {cls!r}")
        if cls in _names_by_class:
            raise ValueError(
                f"Class {cls.__module__}.{cls.__name__} has already been registered with name {get_name(cls)}."
            )
        if (other := _classes_by_name.setdefault(name, cls)) is not cls:
            raise ValueError(f"Name {name} has already been registered for class {other.__module__}.{other.__name__}.")
        _names_by_class[cls] = name
        return cls

    return remember


def get_name(cls: type) -> str:
    if not (isinstance(cls, type) and issubclass(cls, TypeSpec)):
        raise TypeError(f"Expected `cls` to be a TypeSpec; got {cls!r}")
    if cls in _names_by_class:
        return _names_by_class[cls]
    raise ValueError(f"TypeSpec {cls.__module__}.{cls.__name__} has not been registered.")


def lookup(name: str) -> type[TypeSpec]:
    if not isinstance(name, str):
        raise TypeError(f"Expected `name` to be a string; got {name!r}")
    if name not in _classes_by_name:
        raise ValueError(f"No TypeSpec has been registered with name {name!r}")
    return _classes_by_name[name]
