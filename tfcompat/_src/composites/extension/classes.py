"""ExtensionType, and what happens when a class derives from it."""

from __future__ import annotations

import abc
import inspect
import typing
from typing import ClassVar, TypeVar

from tfcompat._src.composites import type_spec
from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.extension import fields, records
from tfcompat._src.composites.extension.fields import ExtensionTypeField
from tfcompat._src.composites.extension.specs import BatchableExtensionTypeSpec, ExtensionTypeSpec
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import nest

Kind = TypeVar("Kind", bound="ExtensionType")
_IS_BASE = "_tf_extension_type_do_not_transform_this_class"
_FIELDS, _SPEC = "_tf_extension_type_cached_fields", "_tf_extension_type_cached_type_spec"


class ExtensionTypeMetaclass(abc.ABCMeta):
    """Gives each new extension type its constructor and its `Spec`."""

    def __init__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, object]) -> None:
        super().__init__(name, bases, namespace)
        if not namespace.get(_IS_BASE):
            kind = typing.cast("type[ExtensionType]", cls)
            _check_members(kind)
            records.give_constructor(kind)
            kind.Spec = _spec_class(kind)
            if "__name__" in namespace:
                type_spec.register(f"{namespace['__name__']}.Spec")(kind.Spec)


class ExtensionType(records.Record, CompositeTensor, metaclass=ExtensionTypeMetaclass):
    """Base of immutable values made of tensors, which functions, loops, datasets and SavedModels take whole.

    Annotate the fields, as in a dataclass: with `tf.Tensor`, a composite tensor, `tf.TensorShape`, `tf.DType`, a plain
    Python type, or a tuple, Mapping or Union of those. The constructor converts its arguments to fit and then calls
    `__validate__`. A class that goes into a SavedModel needs a `__name__` such as "project.Masked".

    >>> class Masked(tf.experimental.ExtensionType):
    ...     values: tf.Tensor
    ...     mask: tf.Tensor
    >>> total = tf.function(lambda x: tf.reduce_sum(x.values[x.mask]))
    >>> int(total(Masked([1, 2, 3], [True, False, True])))
    4
    """

    _tf_extension_type_do_not_transform_this_class = True
    _tf_extension_type_role = fields.Role.VALUE
    _tf_extension_type_noun = "ExtensionType"
    Spec: ClassVar[type[ExtensionTypeSpec]]

    def __init__(self, *args: object, **kwargs: object) -> None:
        if type(self) is ExtensionType:
            raise AssertionError("ExtensionType is an abstract base class: derive a class that annotates its fields.")

    @classmethod
    def _tf_extension_type_fields(cls) -> tuple[ExtensionTypeField, ...]:
        if _FIELDS in vars(cls):
            return vars(cls)[_FIELDS]
        annotated = [base for base in reversed(cls.__mro__) if base not in ExtensionType.__mro__]
        written = {name: hint for base in annotated for name, hint in inspect.get_annotations(base).items()}
        try:
            hints = typing.get_type_hints(cls)
        except (NameError, AttributeError):  # it names a class that is not defined yet
            hints = written
        found = tuple(
            ExtensionTypeField(name, hints[name], getattr(cls, name, ExtensionTypeField.NO_DEFAULT)) for name in written
        )
        if hints is not written:
            setattr(cls, _FIELDS, found)
        return found

    @property
    def _type_spec(self) -> ExtensionTypeSpec:
        if _SPEC not in vars(self):
            vars(self)[_SPEC] = self.Spec.from_value(self)
        return vars(self)[_SPEC]

    def __eq__(self, other: object) -> bool | Tensor:  # type: ignore[override]
        """False for another spec; else a scalar tensor that says whether all the tensors are equal."""
        if type(other) is not type(self) or other._type_spec != self._type_spec:
            return False
        equal = convert(True)
        for pair in zip(nest.flatten(self, expand_composites=True), nest.flatten(other, expand_composites=True)):
            for ours, theirs in (map(raw.Shape, pair), pair):
                matches = raw.Equal(ours, theirs, incompatible_shape_error=False)
                equal = raw.LogicalAnd(equal, raw.All(raw.Reshape(matches, [-1]), 0))
        return equal

    def __ne__(self, other: object) -> bool | Tensor:  # type: ignore[override]
        equal = self == other
        return raw.LogicalNot(equal) if isinstance(equal, Tensor) else not equal


class BatchableExtensionType(ExtensionType):
    """An ExtensionType that `Dataset.batch`, `unbatch`, `map_fn` and Keras can stack and take rows of.

    By default every tensor in it has the batch as its first dimension; see `ExtensionTypeBatchEncoder`.
    """

    _tf_extension_type_do_not_transform_this_class = True


def _check_members(kind: type[ExtensionType]) -> None:
    annotated, members = inspect.get_annotations(kind), dict(vars(kind))
    invalid = f"The field annotations for {kind.__name__} are invalid."
    if "Spec" in members:
        if not isinstance(spec := members.pop("Spec"), type):
            raise ValueError(f"{kind.__qualname__}.Spec must be a nested class; got {spec}.")
        if spec.__bases__ not in ((object,), (type_spec.TypeSpec,)):
            raise ValueError(f"{kind.__qualname__}.Spec must be directly subclassed from tf.TypeSpec.")
    for name in filter(ExtensionTypeField.is_reserved_name, [*members, *annotated]):
        raise ValueError(f"{invalid} Field '{name}' is reserved.")
    for name, member in members.items():
        is_behaviour = callable(member) or isinstance(member, property | classmethod | staticmethod)
        if not (is_behaviour or name in annotated or name.startswith("_abc_") or name[:2] == name[-2:] == "__"):
            raise ValueError(f"{invalid} Field {name} is missing a type annotation.")


def _spec_class(kind: type[ExtensionType]) -> type[ExtensionTypeSpec]:
    """The class `kind.Spec`, with the members of the nested class of that name if the user wrote one."""
    title = f"{kind.__qualname__}.Spec"
    members = dict(vars(vars(kind)["Spec"])) if "Spec" in vars(kind) else {}
    for name in members:
        if ExtensionTypeField.is_reserved_name(name):
            raise ValueError(f"TypeSpec {title} uses reserved name '{name}'.")
        if any(name == field.name for field in kind._tf_extension_type_fields()):
            raise ValueError(
                f"TypeSpec {title} defines a variable '{name}' which shadows a field in {kind.__qualname__}"
            )
    for name in ("__dict__", "__weakref__"):
        members.pop(name, None)
    if hasattr(kind, "__batch_encoder__"):
        members.setdefault("__batch_encoder__", kind.__batch_encoder__)
    is_batchable = issubclass(kind, BatchableExtensionType)
    if "__batch_encoder__" in members and not is_batchable:
        raise ValueError("__batch_encoder__ should only be defined for BatchableExtensionType classes.")
    members |= {"value_type": kind, "__module__": kind.__module__, "__qualname__": title}
    spec = type(f"{kind.__name__}.Spec", (BatchableExtensionTypeSpec if is_batchable else ExtensionTypeSpec,), members)
    records.give_constructor(spec)
    return spec


def as_dict(value: ExtensionType) -> dict[str, object]:
    """The fields of an extension type's value, by name."""
    return records.values_of(value)


def reinterpret(value: ExtensionType, new_type: type[Kind]) -> Kind:
    """The same fields as a value of another extension type, which converts and validates them."""
    if not isinstance(value, ExtensionType):
        raise ValueError(f"reinterpret expects `value` to be a tf.ExtensionType instance; got {value!r}")
    if not (isinstance(new_type, type) and issubclass(new_type, ExtensionType)):
        raise ValueError(f"reinterpret expects `new_type` to be a subclass of tf.ExtensionType; got {new_type!r}")
    result = records.record_of(new_type, as_dict(value))
    result._tf_extension_type_finish()
    return result
