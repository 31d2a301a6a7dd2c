"""What a SavedModel gives back for an extension type whose class has not been imported."""

from __future__ import annotations

from collections.abc import Mapping

from tfcompat._src.composites import type_spec
from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.extension.classes import ExtensionType
from tfcompat._src.composites.extension.fields import PLAIN_TYPES, ExtensionTypeField, ImmutableDict, Role
from tfcompat._src.composites.extension.records import Record
from tfcompat._src.composites.extension.specs import ExtensionTypeSpec
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types.dtypes import DType
from tfcompat._src.types.shapes import TensorShape


def _frozen(value: object, role: Role) -> object:
    if isinstance(value, Mapping):
        return ImmutableDict((_frozen(key, role), _frozen(item, role)) for key, item in value.items())
    if isinstance(value, tuple):
        return tuple(_frozen(item, role) for item in value)
    parts = (type_spec.TypeSpec,) if role is Role.SPEC else (Tensor, CompositeTensor)
    if not isinstance(value, (*PLAIN_TYPES, DType, TensorShape, *parts)):
        raise ValueError(f"Cannot convert anonymous fields from an unsupported `value` argument: {value!r}.")
    return value


class _Unannotated(Record):
    """Its fields are whichever it was given."""

    def __init__(self, **fields: object) -> None:
        for name in fields:
            if ExtensionTypeField.is_reserved_name(name) or name[:2] == name[-2:] == "__":
                raise ValueError(f"Reserved field name {name} was encountered in an {type(self).__name__}.")
        vars(self).update(fields)
        self._tf_extension_type_finish()

    def _tf_extension_type_names(self) -> list[str]:
        return [name for name in vars(self) if not ExtensionTypeField.is_reserved_name(name)]

    def _tf_extension_type_finish(self) -> None:
        for name in self._tf_extension_type_names():
            vars(self)[name] = _frozen(vars(self)[name], self._tf_extension_type_role)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"Cannot set attribute `{name}`. {type(self).__name__} instances are immutable.")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"Cannot delete attribute `{name}`. {type(self).__name__} instances are immutable.")


class AnonymousExtensionType(_Unannotated, ExtensionType):
    """The fields of an extension type, without its methods."""

    _tf_extension_type_do_not_transform_this_class = True


@type_spec.register("tf.AnonymousExtensionType.Spec")
class AnonymousExtensionTypeSpec(_Unannotated, ExtensionTypeSpec):
    """The spec of an AnonymousExtensionType."""

    value_type = AnonymousExtensionType


AnonymousExtensionType.Spec = AnonymousExtensionTypeSpec
