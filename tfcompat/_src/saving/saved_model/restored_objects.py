"""The objects that a loaded SavedModel is made of. No class or code is taken from the file."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.functions.concrete import ConcreteFunction
from tfcompat._src.graph.context import eager_mode
from tfcompat._src.graph.conversion import convert
from tfcompat._src.runtime.execute.lifting import copy_subgraph
from tfcompat._src.saving.checkpoint.saved_tensors import ALL_TENSORS
from tfcompat._src.saving.saved_model import revived_types
from tfcompat._src.saving.saved_model.signatures import SignatureMap
from tfcompat._src.saving.saver.saveables import SaveableObject, SaveSpec
from tfcompat._src.types import dtypes
from tfcompat._src.variables.containers import DictWrapper, ListWrapper, NoDependency, TrackableDataStructure
from tfcompat._src.variables.module import AutoTrackable
from tfcompat._src.variables.tracked_resources import TrackableResource

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.protos import messages
    from tfcompat._src.variables.variable import Variable

# A list keeps a place for each element that was not saved, so its length is not bounded by the file's.
MAX_LIST_LENGTH = 2**24


class _UserObject(AutoTrackable):
    """An object of a class that is not there. It has the attributes that were saved."""


class _CallableObject(_UserObject):
    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        return vars(self)["__call__"](*args, **kwargs)


class RestoredOptimizer(_UserObject):
    """Keeps an optimizer's slot variables, so that they are restored and saved again."""

    def __init__(self) -> None:
        self._slots: Any = NoDependency({})

    def add_slot(self, variable: Variable, name: str, slot: Variable) -> None:
        self._slots[name, id(variable)] = slot

    def get_slot_names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self._slots))

    def get_slot(self, var: Variable, slot_name: str) -> Variable:
        return self._slots[slot_name, id(var)]

    def _create_or_restore_slot_variable(self, slot_variable_position: Any, slot_name: str, variable: Variable) -> None:
        if (slot := self._slots.get((slot_name, id(variable)))) is not None:
            slot_variable_position.restore(slot)


class RestoredResource(TrackableResource, AutoTrackable):
    """A resource whose methods are saved functions."""


def _set_element(values: ListWrapper, name: str, child: object) -> None:
    if not name.isdecimal():
        return  # a named tuple has each element under its field's name too
    if (length := int(name) + 1) > MAX_LIST_LENGTH:
        raise ValueError(f"The SavedModel holds a list of {length} elements; the limit is {MAX_LIST_LENGTH}.")
    values.extend([None] * (length - len(values)))
    values[length - 1] = child


def _register_container(identifier: str, make: Callable[[], object], setter: revived_types.Setter) -> None:
    def fits(obj: object) -> bool:
        return isinstance(obj, TrackableDataStructure | SignatureMap) and obj._object_identifier == identifier

    only_version = revived_types.VersionedTypeRegistration(lambda _: make(), 1, 0, 1, setter=setter)
    revived_types.register_revived_type(identifier, fits, [only_version])


_register_container("trackable_list_wrapper", lambda: ListWrapper([]), _set_element)
_register_container("trackable_tuple_wrapper", lambda: ListWrapper([]), _set_element)
_register_container("trackable_dict_wrapper", DictWrapper, operator.setitem)
_register_container("signature_map", SignatureMap, SignatureMap._add_trackable_child)


def user_object(node: messages.SavedObject) -> tuple[Any, revived_types.Setter]:
    """An object without children, and what gives it one."""
    if (revived := revived_types.deserialize(node.user_object)) is not None:
        return revived
    if node.slot_variables:
        return RestoredOptimizer(), set_child
    is_callable = any(each.local_name == "__call__" for each in node.children)
    return _CallableObject() if is_callable else _UserObject(), set_child


def set_child(obj: Any, name: str, child: object) -> None:
    if isinstance(obj, AutoTrackable) and not hasattr(getattr(type(obj), name, None), "__set__"):
        setattr(obj, name, child)
    elif hasattr(obj, "_add_trackable_child") and hasattr(child, "_update_uid"):
        obj._add_trackable_child(name, child)


def root_over(objects: dict[str, object]) -> Any:
    """A root that holds only these objects, under paths such as `root.encoder.kernel`."""
    root = _UserObject()
    for path, obj in sorted(objects.items()):
        holder, (*between, last) = root, path.split(".")[1:]
        for name in between:
            if not hasattr(holder, name):
                setattr(holder, name, _UserObject())
            holder = getattr(holder, name)
        if not hasattr(holder, last):
            setattr(holder, last, obj)
    return root


class _RestoredSaveable(SaveableObject):
    def __init__(self, save: ConcreteFunction, restore: ConcreteFunction, layout: list[Any], name: str) -> None:
        tensors = [each["tensor"] for each in save._call_flat([convert(name, dtypes.string)])]
        specs = [SaveSpec(tensor, spec, name + suffix) for tensor, (suffix, spec) in zip(tensors, layout)]
        super().__init__(None, specs, name)
        self._restore = restore

    def restore(self, restored_tensors: Sequence[Tensor], restored_shapes: object) -> Any:
        return self._restore._call_flat(restored_tensors)


def _layout(body: Any, save: ConcreteFunction) -> list[tuple[str, str]]:
    """The key's suffix and the slice of each tensor that a save function gives. It runs nothing with state."""
    results = save.function_type.output.from_tensors(iter(body.outputs))
    with eager_mode():
        mapping = {id(body.inputs[0]): convert("", dtypes.string)}
        texts = [copy_subgraph([each["name"], each["slice_spec"]], mapping, False) for each in results]
    return [(name.numpy().decode(), spec.numpy().decode()) for name, spec in texts]


def set_saveables(obj: Any, functions: dict[str, tuple[Any, ConcreteFunction, ConcreteFunction]]) -> None:
    """Gives `obj` its checkpoint protocol from the save function's body, the save and the restore function."""
    if ALL_TENSORS in functions:
        _, save, restore = functions[ALL_TENSORS]
        vars(obj).update(_serialize_to_tensors=lambda: save(), _restore_from_tensors=lambda tensors: restore(tensors))
        return
    obj._maybe_initialize_trackable()
    for name, (body, save, restore) in functions.items():
        factory = functools.partial(_RestoredSaveable, save, restore, _layout(body, save))
        obj._self_saveable_object_factories[name] = factory
