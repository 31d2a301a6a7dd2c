"""The tensors that one object puts in a checkpoint, by whichever protocol it offers them."""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.saving.checkpoint.graph_view import escape_local_name
from tfcompat._src.saving.saver import saveables
from tfcompat._src.types import dtypes, errors
from tfcompat._src.variables.delegating import DelegatingTrackableMixin
from tfcompat._src.variables.reference import RefVariable
from tfcompat._src.variables.resource import BaseResourceVariable, is_resource_variable
from tfcompat._src.variables.trackable import VARIABLE_VALUE_KEY, Trackable
from tfcompat._src.variables.variable import Variable

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Tensor

PYTHON_STATE = "py_state"
ALL_TENSORS = ".TENSORS"  # a SavedModel's name for the traces of `_serialize_to_tensors` and its inverse


class PythonState(Trackable, metaclass=abc.ABCMeta):
    """Subclasses keep state that is not a tensor in a checkpoint, as one string."""

    @abc.abstractmethod
    def serialize(self) -> str | bytes:
        """The state as a string."""

    @abc.abstractmethod
    def deserialize(self, string_value: bytes) -> None:
        """Takes back what `serialize` gave, as bytes."""


class Piece(NamedTuple):
    """A stored tensor or a slice of one. `read` gives its present value."""

    key: str
    slice_spec: str
    dtype: Any
    read: Callable[[], Any]


class SavedValue(NamedTuple):
    """Pieces that are restored together. `attributes` maps their names in the object graph to their keys."""

    owner: Any
    attributes: dict[str, str]
    pieces: list[Piece]
    restore: Callable[[Sequence[Any]], Any]


def legacy_saveable_name(name: str) -> Callable[[Any], Any]:
    """Class decorator: the keys of `_serialize_to_tensors` are suffixes of the one attribute `name`."""

    def mark(cls: Any) -> Any:
        cls._LEGACY_SAVEABLE_NAME = name
        return cls

    return mark


def is_variable(obj: object) -> bool:
    return isinstance(obj, Variable) or is_resource_variable(obj)


def is_plain_variable(obj: object) -> bool:
    """Whether restoring it is an assignment that cannot fail once shape and type are checked."""
    restore = getattr(type(obj), "_restore_from_tensors", None)
    return restore in (BaseResourceVariable._restore_from_tensors, RefVariable._restore_from_tensors)


def full_name(obj: Any) -> str:
    """The name under which a name-based checkpoint would hold a variable."""
    if not is_variable(obj):
        return ""
    part = getattr(obj, "_save_slice_info", None)
    return str(part.full_name if part else obj._shared_name)


def _serializes(obj: object) -> bool:
    """Of the two protocols, the one that the most derived class defines counts."""
    if isinstance(obj, DelegatingTrackableMixin):
        return _serializes(obj._trackable)
    for holder in (obj, *type(obj).__mro__):
        members = getattr(holder, "__dict__", {})
        if holder is not Trackable and "_serialize_to_tensors" in members:
            return True
        if "_gather_saveables_for_checkpoint" in members:
            # Keras 2's subclass of a distributed variable passes that call on, and gets nothing.
            return is_variable(obj) and not obj._gather_saveables_for_checkpoint()  # type: ignore[attr-defined]
    return False


def has_values(obj: Trackable) -> bool:
    return isinstance(obj, PythonState) or _serializes(obj) or bool(obj._gather_saveables_for_checkpoint())


def saved_values(obj: Trackable, key_of: Callable[[str], str]) -> list[SavedValue]:
    """What `obj` saves. `key_of` gives the checkpoint key for an attribute's name."""
    if isinstance(obj, PythonState):
        key = key_of(PYTHON_STATE)
        piece = Piece(key, "", dtypes.string, lambda: convert(obj.serialize(), dtypes.string))
        return [SavedValue(obj, {PYTHON_STATE: key}, [piece], lambda values: obj.deserialize(values[0].numpy()))]
    if not _serializes(obj):
        factories = obj._gather_saveables_for_checkpoint()
        return [_of_factory(obj, name, key_of(name), factory) for name, factory in factories.items()]
    if is_plain_variable(obj):
        return [of_variable(cast("Variable", obj), key_of(VARIABLE_VALUE_KEY))]
    return [_of_tensors(obj, key_of)]


def of_variable(variable: Variable, key: str) -> SavedValue:
    def read() -> Tensor | None:
        """None, so that nothing is saved, for an eager variable that has no value."""
        try:
            return variable.read_value()
        except errors.FailedPreconditionError:
            return None

    piece = Piece(key, "", variable.dtype.base_dtype, read)
    return SavedValue(
        variable,
        {VARIABLE_VALUE_KEY: key},
        [piece],
        lambda values: variable._restore_from_tensors({VARIABLE_VALUE_KEY: values[0]}),
    )


def _piece(key: str, slice_spec: str, value: Any) -> Piece:
    if hasattr(value, "slice_spec"):
        return Piece(key, slice_spec or value.slice_spec, value.dtype.base_dtype, lambda: value.tensor)
    if callable(value):
        return Piece(key, slice_spec, value.dtype, value)
    value = value if is_variable(value) else convert(value)
    return Piece(key, slice_spec, dtypes.as_dtype(value.dtype).base_dtype, lambda: value)


def _shared_attribute(obj: object, tensors: dict[str, Any]) -> str | None:
    is_table = tensors and all(name.startswith("-") for name in tensors)
    return getattr(obj, "_LEGACY_SAVEABLE_NAME", "table" if is_table else None)


def serializes_by_name(obj: Trackable) -> bool:
    """Whether each key of its `_serialize_to_tensors` is an attribute of its own."""
    return _serializes(obj) and _shared_attribute(obj, obj._serialize_to_tensors()) is None


def _of_tensors(obj: Trackable, key_of: Callable[[str], str]) -> SavedValue:
    tensors = obj._serialize_to_tensors()
    shared = _shared_attribute(obj, tensors)
    attributes = {name: key_of(name) for name in ([shared] if shared else tensors)}
    names, pieces = [], []
    for name, value in tensors.items():
        key = attributes[shared] + escape_local_name(name) if shared else attributes[name]
        for slice_spec, part in value.items() if isinstance(value, dict) else [("", value)]:
            names.append(name)
            pieces.append(_piece(key, slice_spec, part))

    def restore(values: Sequence[Any]) -> object:
        restored: dict[str, Any] = {}
        for name, piece, value in zip(names, pieces, values, strict=True):
            restored[name] = restored.get(name, {}) | {piece.slice_spec: value} if piece.slice_spec else value
        return obj._restore_from_tensors(restored)

    return SavedValue(obj, attributes, pieces, restore)


def _of_factory(obj: Trackable, name: str, key: str, factory: Any) -> SavedValue:
    made = factory(name=key) if callable(factory) and not is_variable(factory) else factory
    if is_plain_variable(made):
        return of_variable(made, key)._replace(attributes={name: key})
    parts = made if isinstance(made, list | tuple) and all(map(saveables.is_saveable, made)) else None
    return of_saveables(obj, {name: key}, list(parts or saveables.saveable_objects_for_op(made, key)))


def of_saveables(owner: object, attributes: dict[str, str], parts: Sequence[Any]) -> SavedValue:
    def restore(values: Sequence[Any]) -> list[Any]:
        remaining = iter(values)
        return [part.restore([next(remaining) for _ in part.specs], None) for part in parts]

    return SavedValue(
        owner, attributes, [_piece(spec.name, "", spec) for part in parts for spec in part.specs], restore
    )


class _AllTensors(saveables.SaveableObject):
    """An object's tensors in the older protocol. Each spec is named by `name` followed by its own key."""

    def __init__(self, obj: Trackable, name: str = "") -> None:
        (self._saved,) = saved_values(obj, lambda attribute: name + escape_local_name(attribute))
        specs = [
            saveables.SaveSpec(each.read, each.slice_spec, each.key, each.dtype, "") for each in self._saved.pieces
        ]
        super().__init__(obj, specs, name)

    def restore(self, restored_tensors: Sequence[Tensor], restored_shapes: object) -> Any:
        done = self._saved.restore(restored_tensors)
        return raw.NoOp() if done is None else done


def saveable_objects_from_trackable(obj: Trackable) -> dict[str, Any]:
    """What `obj` itself saves, as functions of a checkpoint key that make `SaveableObject`s, by attribute."""
    if isinstance(obj, PythonState) or _serializes(obj):
        return {PYTHON_STATE if isinstance(obj, PythonState) else ALL_TENSORS: functools.partial(_AllTensors, obj)}
    return obj._gather_saveables_for_checkpoint()
