"""What a name-based checkpoint saves: objects that give tensors under names, and take them back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.scopes import device_v1
from tfcompat._src.graph.shape_rules import compatible
from tfcompat._src.graph.static_values import is_full
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import dtypes
from tfcompat._src.types.device_spec import DeviceSpecV2
from tfcompat._src.variables.reference import RefVariable
from tfcompat._src.variables.resource import BaseResourceVariable
from tfcompat._src.variables.trackable import VARIABLE_VALUE_KEY, Trackable
from tfcompat._src.variables.variable import Variable

if TYPE_CHECKING:
    from tfcompat._src.types.dtypes import DType

_VARIABLE_OPS = ("Variable", "VariableV2", "AutoReloadVariable", "VarHandleOp")


def set_cpu0(device_string: str | None) -> str:
    """The first CPU of the same task."""
    return DeviceSpecV2.from_string(device_string or "").replace(device_type="CPU", device_index=0).to_string()


class SaveSpec:
    """One tensor of a checkpoint, or a function that gives it only when a save needs it."""

    def __init__(
        self, tensor: Any, slice_spec: str, name: str, dtype: DType | None = None, device: str | None = None
    ) -> None:
        if callable(tensor) and (dtype is None or device is None):
            raise AssertionError("When passing a callable `tensor` to a SaveSpec, give its dtype and device too.")
        self._tensor, self.slice_spec, self.name = tensor, slice_spec, name
        self.dtype = tensor.dtype if dtype is None else dtype
        self.device = tensor.device if device is None else device

    @property
    def tensor(self) -> Any:
        return self._tensor() if callable(self._tensor) else self._tensor


class SaveableObject:
    """Subclasses list their tensors in `specs`, and take the stored ones in `restore`."""

    def __init__(self, op: Any, specs: Sequence[SaveSpec], name: str) -> None:
        self.op, self.specs, self.name = op, specs, name

    @property
    def device(self) -> str:
        return self.specs[0].device

    def restore(self, restored_tensors: Sequence[Any], restored_shapes: Sequence[Any] | None) -> Any:
        raise ValueError("Calling an abstract method.")


def _reshaped(restored_tensors: Sequence[Any], restored_shapes: Sequence[Any] | None) -> Tensor:
    return restored_tensors[0] if restored_shapes is None else raw.Reshape(restored_tensors[0], restored_shapes[0])


class ReferenceVariableSaveable(SaveableObject):
    def __init__(self, var: Any, slice_spec: str, name: str) -> None:
        super().__init__(var, [SaveSpec(var, slice_spec, name, var.dtype.base_dtype)], name)

    def restore(self, restored_tensors: Sequence[Any], restored_shapes: Sequence[Any] | None) -> Any:
        checked = restored_shapes is None and is_full(self.op.dims)
        return raw.Assign(self.op, _reshaped(restored_tensors, restored_shapes), validate_shape=checked)


class ResourceVariableSaveable(SaveableObject):
    """For a resource variable, or its handle, or a tensor that reads it."""

    def __init__(self, var: Any, slice_spec: str, name: str) -> None:
        if isinstance(var, Tensor):
            self.handle_op = var if var.dtype is dtypes.resource else var.op.inputs[0]
            dtype, self._dims = self.handle_op.handle_data
        else:
            self.handle_op, dtype, self._dims = var.handle, var.dtype, var.shape.static
        self._device = var.device

        def read() -> Tensor:
            with device_v1(self._device):
                op_count.add(-1)  # 1.15 saves the read that the variable came with
                value = raw.ReadVariableOp(self.handle_op, dtype=dtype)
            with device_v1(set_cpu0(self._device) if self._device else ""):
                return raw.Identity(value) if self._device else value

        super().__init__(var, [SaveSpec(read, slice_spec, name, dtype, self._device)], name)

    def restore(self, restored_tensors: Sequence[Any], restored_shapes: Sequence[Any] | None) -> Any:
        value = _reshaped(restored_tensors, restored_shapes)
        if not compatible(value.dims, self._dims):
            raise ValueError(
                f"Received incompatible tensor with shape {value.shape} when attempting to restore variable "
                f"with shape {self._dims} and name {self.name}."
            )
        with device_v1(self._device):
            return raw.AssignVariableOp(self.handle_op, raw.Identity(value))


class _TrackableSaveable(SaveableObject):
    """For an object that has `_serialize_to_tensors`."""

    def __init__(self, obj: Trackable, name: str, slice_spec: str = "") -> None:
        specs, self._keys = [], []
        for key, value in obj._serialize_to_tensors().items():
            full_name = name if key == VARIABLE_VALUE_KEY else f"{name}{key}" if key[:1] == "-" else f"{name}_{key}"
            for spec, tensor in value.items() if isinstance(value, dict) else [("", value)]:
                self._keys.append((key, spec))
                specs.append(SaveSpec(getattr(tensor, "tensor", tensor), spec or slice_spec, full_name))
        super().__init__(obj, specs, name)

    def restore(self, restored_tensors: Sequence[Any], restored_shapes: Sequence[Any] | None) -> Any:
        restored: dict[str, Any] = {}
        for (key, spec), tensor in zip(self._keys, restored_tensors):
            restored[key] = restored.get(key, {}) | {spec: tensor} if spec else tensor
        return self.op._restore_from_tensors(restored)


def is_saveable(item: object) -> bool:
    """Whether it acts as a SaveableObject. Tables and iterators have their own, from lower layers."""
    return isinstance(item, SaveableObject) or (hasattr(item, "specs") and hasattr(item, "restore"))


def _is_partitioned(item: object) -> bool:
    return hasattr(item, "_get_variable_list")


def _of_variable(variable: Any, slice_spec: str, name: str) -> SaveableObject:
    if isinstance(variable, RefVariable):
        return ReferenceVariableSaveable(variable._ref(), slice_spec, name)
    if not isinstance(variable, Tensor):
        return ResourceVariableSaveable(variable, slice_spec, name)
    if executing_eagerly() or variable.op.type not in (*_VARIABLE_OPS, "ReadVariableOp"):
        raise TypeError(f"names_to_saveables must map names to Variables. Not a variable: {variable}")
    return (ReferenceVariableSaveable if variable.dtype.is_ref else ResourceVariableSaveable)(
        variable, slice_spec, name
    )


def saveable_objects_for_op(op: Any, name: str) -> Iterator[Any]:
    """The saveables for one value of a Saver's dictionary."""
    if not isinstance(name, str):
        raise TypeError(f"names_to_saveables must be a dict mapping string names to variables. Name: {name!r}")
    if is_saveable(op):
        yield op
    elif isinstance(op, list | tuple) or _is_partitioned(op):
        yield from _of_slices(list(op), name)
    elif isinstance(op, Tensor | RefVariable) or (isinstance(op, BaseResourceVariable) and _saves_itself(op)):
        yield _of_variable(op, "", name)
    elif isinstance(op, Trackable):
        yield from _of_trackable(op, name)
    else:
        raise TypeError(f"names_to_saveables must map names to Variables. Not a variable: {op!r}")


def _saves_itself(variable: Variable) -> bool:
    return variable._gather_saveables_for_checkpoint().get(VARIABLE_VALUE_KEY) is variable


def _of_slices(parts: list[Any], name: str) -> Iterator[Any]:
    for part in parts:
        if is_saveable(part):
            yield part
            continue
        if not isinstance(part, Variable) or not part._save_slice_info:
            raise ValueError(f"Slices must all be slices of a Variable: {part!r}")
        if part._save_slice_info.full_name != parts[0]._save_slice_info.full_name:
            raise ValueError(f"Slices must all be from the same tensor: {parts[0].name} and {part.name} are not.")
        if isinstance(part, BaseResourceVariable) and not _saves_itself(part):  # it has a copy on each replica
            yield _TrackableSaveable(part, name, part._save_slice_info.spec)
        else:
            yield _of_variable(part, part._save_slice_info.spec, name)


def _of_trackable(obj: Trackable, name: str) -> Iterator[Any]:
    factories = obj._gather_saveables_for_checkpoint()
    serializes = type(obj)._serialize_to_tensors is not Trackable._serialize_to_tensors
    if serializes and (not factories or factories.get(VARIABLE_VALUE_KEY) is obj):
        yield _TrackableSaveable(obj, name)
        return
    for key, factory in factories.items():
        full_name = name if key == VARIABLE_VALUE_KEY else f"{name}_{key}"
        made = factory(name=full_name) if callable(factory) else factory
        yield from [_of_variable(obj, "", name)] if made is obj else saveable_objects_for_op(made, full_name)


def op_list_to_dict(op_list: Any, convert_variable_to_tensor: bool = True) -> dict[str, Any]:
    """Gives each variable or saveable its checkpoint name. The slices of a variable share one."""
    if not isinstance(op_list, list | tuple | set):
        raise TypeError(f"Variables to save should be passed in a dict or a list. Got {op_list!r}")
    named: dict[str, Any] = {}
    for item in _flattened(op_list):
        if isinstance(item, Variable) and item._save_slice_info:
            name = item._save_slice_info.full_name
            if not isinstance(parts := named.setdefault(name, []), list):
                raise ValueError(f"Mixing slices and non-slices with the same name: {name}")
            parts += [] if any(part is item for part in parts) else [item]
            continue
        if not isinstance(getattr(item, "name", None), str):
            raise TypeError(f"Variable to save is not a Variable: {item!r}")
        if isinstance(item, Tensor):
            name = (item.op.inputs[0] if item.op.type == "ReadVariableOp" else item).op.name
        else:
            name = item.name if is_saveable(item) else item.name.removesuffix(":0")
        if named.setdefault(name, item) is not item:
            raise ValueError(f"At least two variables have the same name: {name}")
    return named


def _flattened(items: Any) -> Iterator[Any]:
    for item in items:
        yield from _flattened(item) if isinstance(item, list | tuple | set) else [item]


def validate_and_slice_inputs(names_to_saveables: Any) -> list[Any]:
    """The saveables for a Saver's `var_list`, in order of name."""
    named = names_to_saveables if hasattr(names_to_saveables, "items") else op_list_to_dict(names_to_saveables)
    saveables, owners = [], set()
    for name, item in sorted(named.items(), key=lambda pair: pair[0]):
        for saveable in saveable_objects_for_op(item, name):
            if saveable.op is not None and id(saveable.op) in owners:
                raise ValueError(f"The same saveable will be restored with two names: {saveable.name}")
            owners.add(id(saveable.op))
            saveables.append(saveable)
    return saveables
