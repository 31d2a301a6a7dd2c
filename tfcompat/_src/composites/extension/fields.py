"""The fields of an extension type: which annotations are allowed, and how a value is made to fit one."""

from __future__ import annotations

import collections
import enum
import types
import typing
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence
from typing import Self

from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.type_spec import TypeSpec
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorOperators
from tfcompat._src.types.dtypes import DType, as_dtype
from tfcompat._src.types.shapes import TensorShape

_RESERVED = frozenset(
    """self Spec value_type is_compatible_with most_specific_compatible_type _component_specs _consumers _deserialize
    _flat_tensor_specs _from_compatible_tensor_list _from_components _from_tensor_list _keras_mask _serialize
    _shape_invariant_to_type_spec _to_components _to_legacy_output_classes _to_legacy_output_shapes
    _to_legacy_output_types _to_tensor_list _type_spec _with_tensor_ranks_only""".split()
)
PLAIN_TYPES = (int, float, bool, str, bytes, types.NoneType)
_UNIONS = (typing.Union, types.UnionType)


class ImmutableDict(Mapping[object, object]):
    """What a field annotated as a Mapping holds."""

    def __init__(self, *args: Mapping[object, object] | Iterable[tuple[object, object]], **kwargs: object) -> None:
        self._dict: dict[object, object] = dict(*args)
        self._dict.update(kwargs.items())

    def __getitem__(self, key: object) -> object:
        return self._dict[key]

    def __iter__(self) -> Iterator[object]:
        return iter(self._dict)

    def __len__(self) -> int:
        return len(self._dict)

    def __repr__(self) -> str:
        return f"ImmutableDict({self._dict})"


class Role(enum.Enum):
    """What a converted value is for. A default stays as written, since it outlives any graph."""

    VALUE, SPEC, DEFAULT = range(3)


class _Missing:
    def __repr__(self) -> str:
        return "ExtensionTypeField.NO_DEFAULT"


class ExtensionTypeField(collections.namedtuple("ExtensionTypeField", "name value_type default")):
    """A field's name, checked annotation and default."""

    NO_DEFAULT = _Missing()

    def __new__(cls, name: str, value_type: object, default: object = NO_DEFAULT) -> Self:
        try:
            validate_field_value_type(value_type, allow_forward_references=True)
        except TypeError as error:
            raise TypeError(f"In field {name!r}: {error}") from None
        if default is not cls.NO_DEFAULT:
            default = fitted(default, value_type, (f"default value for {name}",), Role.DEFAULT)
        return super().__new__(cls, name, value_type, default)

    @staticmethod
    def is_reserved_name(name: str) -> bool:
        return name in _RESERVED or name.lower().startswith("_tf_extension_type")


def _is_composite_class(annotation: object) -> typing.TypeGuard[type]:
    """A resource variable is one too, though it does not inherit from CompositeTensor here."""
    if not isinstance(annotation, type) or issubclass(annotation, Tensor):
        return False
    is_variable = issubclass(annotation, TensorOperators) and hasattr(annotation, "assign")
    return is_variable or issubclass(annotation, CompositeTensor)


def validate_field_value_type(
    value_type: object, in_mapping_key: bool = False, allow_forward_references: bool = False
) -> None:
    """Raises TypeError unless a field may have this annotation."""
    origin, parts = typing.get_origin(value_type), typing.get_args(value_type)
    if isinstance(value_type, str | typing.ForwardRef):
        if not allow_forward_references:
            raise TypeError(f"Unresolved forward reference {value_type!r}")
    elif origin is tuple or origin is Mapping or origin in _UNIONS:
        for index, part in enumerate(parts):
            if part is not Ellipsis:
                is_key = in_mapping_key or (origin is Mapping and index == 0)
                validate_field_value_type(part, is_key, allow_forward_references)
    elif value_type is Tensor or value_type is TensorShape or _is_composite_class(value_type):
        if in_mapping_key:
            raise TypeError(f"Mapping had a key {value_type.__name__!r} with type {type(value_type).__name__!r}")
    elif value_type not in (*PLAIN_TYPES, None, DType):
        shown = value_type.__name__ if isinstance(value_type, type) else value_type
        raise TypeError(f"Unsupported type annotation {shown!r}")


def fitted(value: object, annotation: object, path: tuple[str, ...], role: Role = Role.VALUE) -> object:
    """`value` as a field with this annotation holds it. `path` names the field in the TypeError for a misfit."""

    def misfit(wanted: str) -> TypeError:
        return TypeError(f"{''.join(path)}: expected {wanted}, got {type(value).__name__!r}")

    def part_fitted(part: object, kind: object, step: str) -> object:
        return fitted(part, kind, (*path, f"[{step}]"), role)

    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in _UNIONS:
        for option in parts:
            try:
                return fitted(value, option, path, role)
            except TypeError:
                continue
        raise misfit(repr(annotation))
    if origin is Mapping:
        if not isinstance(value, Mapping):
            raise misfit("mapping")
        return ImmutableDict(
            (part_fitted(key, parts[0], "<key>"), part_fitted(item, parts[1], repr(key))) for key, item in value.items()
        )
    if origin is tuple:
        if not isinstance(value, Sequence):
            raise misfit("tuple")
        kinds = parts[:1] * len(value) if parts[1:] == (Ellipsis,) else parts
        if len(kinds) != len(value):
            raise misfit(f"tuple with length {len(kinds)}")
        return tuple(part_fitted(item, kinds[index], str(index)) for index, item in enumerate(value))
    kind = types.NoneType if annotation is None else annotation
    if kind is Tensor and role is Role.DEFAULT:
        return value
    if role is Role.SPEC and (kind is Tensor or _is_composite_class(kind)):
        if not (isinstance(value, TypeSpec) and issubclass(value.value_type, kind)):
            raise misfit("a TensorSpec" if kind is Tensor else f"a TypeSpec for {kind.__name__!r}")
        return value
    if kind in _CONVERTERS:
        converter, wanted, refusals = _CONVERTERS[kind]
        try:
            return converter(value)
        except refusals as error:
            raise misfit(wanted) from error
    if not (kind in PLAIN_TYPES or _is_composite_class(kind)):
        raise TypeError(f"{''.join(path)}: Unsupported type annotation {annotation!r}")
    if not isinstance(value, kind):
        raise misfit(repr(kind.__name__))
    return value


_CONVERTERS: dict[object, tuple[typing.Callable[..., object], str, tuple[type[Exception], ...]]] = {
    Tensor: (convert, "a Tensor", (TypeError, ValueError)),
    TensorShape: (TensorShape, "'tf.TensorShape'", (TypeError,)),
    DType: (as_dtype, "'tf.DType'", (TypeError,)),
}


def convert_fields(
    fields: Sequence[ExtensionTypeField], field_values: MutableMapping[str, object], role: Role = Role.VALUE
) -> None:
    """Fits each of `field_values` to its field, in place."""
    names = {field.name for field in fields}
    if extra := field_values.keys() - names:
        raise ValueError(f"Got unexpected fields: {extra}")
    if missing := names - field_values.keys():
        raise ValueError(f"Missing required fields: {missing}")
    field_values.update({name: fitted(field_values[name], kind, (name,), role) for name, kind, _ in fields})


def convert_fields_for_spec(fields: Sequence[ExtensionTypeField], field_values: MutableMapping[str, object]) -> None:
    convert_fields(fields, field_values, Role.SPEC)


def with_mappings_as(kind: type, value: object) -> object:
    """`value` with each mapping in it, at any depth of mappings and tuples, rebuilt as a `kind`."""
    if isinstance(value, Mapping):
        return kind({key: with_mappings_as(kind, item) for key, item in value.items()})
    return tuple(with_mappings_as(kind, item) for item in value) if isinstance(value, tuple) else value
