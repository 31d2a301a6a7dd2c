"""What extension types and their specs have in common: fields that only a constructor may set."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, TypeVar

from tfcompat._src.composites.extension import fields
from tfcompat._src.composites.extension.fields import ExtensionTypeField

Kind = TypeVar("Kind", bound="Record")
_UNDER_CONSTRUCTION = "_tf_extension_type_in_constructor"


def record_of(kind: type[Kind], values: Mapping[str, object] | Iterable[tuple[str, object]]) -> Kind:
    """An instance with these fields, made with no constructor and no checks."""
    record = object.__new__(kind)
    vars(record).update(values)
    return record


def values_of(record: Record) -> dict[str, Any]:
    """The fields by name, in the order in which their tensors are listed."""
    return {name: vars(record)[name] for name in record._tf_extension_type_names()}


class Record:
    """An immutable holder of annotated fields."""

    _tf_extension_type_role: ClassVar[fields.Role]
    _tf_extension_type_noun: ClassVar[str]

    @classmethod
    def _tf_extension_type_fields(cls) -> tuple[ExtensionTypeField, ...]:
        raise NotImplementedError

    def _tf_extension_type_names(self) -> list[str]:
        return [field.name for field in self._tf_extension_type_fields()]

    def _tf_extension_type_finish(self) -> None:
        fields.convert_fields(self._tf_extension_type_fields(), vars(self), self._tf_extension_type_role)
        self.__validate__()

    def _tf_extension_type_check_change(self, name: str) -> None:
        if name != "_keras_mask" and not (
            _UNDER_CONSTRUCTION in vars(self) and name in self._tf_extension_type_names()
        ):
            raise AttributeError(
                f"Cannot mutate attribute `{name}` outside the custom constructor of {self._tf_extension_type_noun}."
            )

    def __validate__(self) -> None:
        """Called once the fields are set and converted. Override it to refuse bad combinations."""

    def __setattr__(self, name: str, value: object) -> None:
        self._tf_extension_type_check_change(name)
        vars(self)[name] = value

    def __delattr__(self, name: str) -> None:
        self._tf_extension_type_check_change(name)
        object.__delattr__(self, name)

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={value!r}" for name, value in self._tf_extension_type_shown())
        return f"{type(self).__qualname__}({listed})"

    def _tf_extension_type_shown(self) -> Iterable[tuple[str, object]]:
        return values_of(self).items()


def _finishing(constructor: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(constructor)
    def __init__(self: Record, *args: object, **kwargs: object) -> None:
        if _UNDER_CONSTRUCTION in vars(self):  # a subclass's constructor called this one, and will finish
            return constructor(self, *args, **kwargs)
        vars(self)[_UNDER_CONSTRUCTION] = True
        constructor(self, *args, **kwargs)
        del vars(self)[_UNDER_CONSTRUCTION]
        self._tf_extension_type_finish()

    return __init__


def _parameters(kind: type[Record]) -> Iterable[inspect.Parameter]:
    """A field without a default makes itself and all later ones keyword-only, if an earlier one has a default."""
    passing: inspect._ParameterKind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    seen_default = False
    for name, annotation, default in kind._tf_extension_type_fields():
        if kind._tf_extension_type_role is fields.Role.SPEC:
            yield inspect.Parameter(name, passing)
        elif default is ExtensionTypeField.NO_DEFAULT:
            passing = inspect.Parameter.KEYWORD_ONLY if seen_default else passing
            yield inspect.Parameter(name, passing, annotation=annotation)
        else:
            seen_default = True
            yield inspect.Parameter(name, passing, default=default, annotation=annotation)


def give_constructor(kind: type[Record]) -> None:
    """Has the class's own `__init__` end by converting the fields, or gives it one with a parameter for each."""
    if "__init__" in vars(kind):
        kind.__init__ = _finishing(vars(kind)["__init__"])  # type: ignore[method-assign]
        return
    this = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    signature = inspect.Signature([this, *_parameters(kind)], return_annotation=kind)

    def __init__(self: Record, *args: object, **kwargs: object) -> None:
        given = signature.bind(self, *args, **kwargs)
        given.apply_defaults()
        del given.arguments["self"]
        vars(self).update(given.arguments)

    vars(__init__)["__signature__"] = signature
    kind.__init__ = _finishing(__init__)  # type: ignore[method-assign]
    del kind.__init__.__wrapped__  # type: ignore[attr-defined]
