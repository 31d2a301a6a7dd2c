"""The ops behind a `Saver`: added to the graph once, or run at once when eager."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from tfcompat._src.formats.checkpoint.contents import Reader
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import constant
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import control_dependencies, device_v1, name_scope_v1
from tfcompat._src.graph.shape_rules import bracketed, compatible
from tfcompat._src.graph.static_values import is_full, known_value
from tfcompat._src.ops.control_flow.group import count_devices
from tfcompat._src.protos import messages
from tfcompat._src.saving.saver import saveables as saveable_objects
from tfcompat._src.types import dtypes, errors

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.saving.saver.saveables import SaveableObject

V1, V2 = 1, 2


class BaseSaverBuilder:
    """Subclasses may override `save_op` and `bulk_restore`."""

    SaveSpec = saveable_objects.SaveSpec
    SaveableObject = saveable_objects.SaveableObject
    VariableSaveable = saveable_objects.ReferenceVariableSaveable
    ResourceVariableSaveable = saveable_objects.ResourceVariableSaveable
    OpListToDict = staticmethod(saveable_objects.op_list_to_dict)

    def __init__(self, write_version: int = V2) -> None:
        self._write_version = write_version

    def save_op(self, filename_tensor: str | Tensor, saveables: Sequence[Any]) -> Operation:
        if self._write_version not in (V1, V2):
            raise RuntimeError(f"Unexpected write_version: {self._write_version}")
        specs = [spec for saveable in saveables for spec in saveable.specs]
        save = raw.SaveV2 if self._write_version == V2 else raw.SaveSlices
        return save(filename_tensor, *_names_and_slices(specs), [spec.tensor for spec in specs])

    def bulk_restore(
        self, filename_tensor: str | Tensor, saveables: Sequence[Any], preferred_shard: int, restore_sequentially: bool
    ) -> list[Tensor]:
        """One op reads everything, so a missing or damaged tensor stops the restore before any assignment."""
        specs = [spec for saveable in saveables for spec in saveable.specs]
        return raw.RestoreV2(filename_tensor, *_names_and_slices(specs), [spec.dtype.base_dtype for spec in specs])

    def save(self, filename: str | Tensor, saveables: Sequence[Any], sharded: bool) -> Tensor:
        """Saves, and gives the checkpoint's name. Everything goes into one shard."""
        target = name = filename
        if sharded and self._write_version == V1:
            target, name = raw.ShardedFilename(filename, 0, 1), raw.ShardedFilespec(filename, 1)
        saved = self.save_op(target, saveables)
        with control_dependencies([saved]):
            return raw.Identity(name, name="control_dependency")

    def restore(self, filename: str | Tensor, saveables: Sequence[Any], reshape: bool) -> Operation | None:
        with device_v1("/cpu:0"):
            stored = iter(self.bulk_restore(filename, saveables, -1, False))
        work = []
        for saveable in saveables:
            tensors = [next(stored) for _ in saveable.specs]
            shapes = [_shape_of(spec.tensor) for spec in saveable.specs] if reshape else None
            if executing_eagerly():
                _check_fit(saveable, tensors[0] if shapes is None else raw.Reshape(tensors[0], shapes[0]))
            work.append((saveable, tensors, shapes))
        done = [saveable.restore(tensors, shapes) for saveable, tensors, shapes in work]
        if executing_eagerly():
            return None
        flat = [each for item in done for each in (item if isinstance(item, list | tuple) else [item])]
        count_devices([each.op for each in saveables])
        with control_dependencies([each for each in flat if each is not None]):
            return raw.NoOp(name="restore_all")

    def build(
        self,
        names_to_saveables: Any,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        filename: Any = "model",
    ) -> messages.SaverDef:
        """Adds the ops to the variables' graph, and returns the `SaverDef` that names them."""
        saveables = saveable_objects.validate_and_slice_inputs(names_to_saveables)
        with name_scope_v1(name, "save", [saveable.op for saveable in saveables]):
            default = raw.PlaceholderWithDefault(filename or "model", shape=(), name="filename")
            # Programs feed "save/Const:0" by name.
            filename = raw.PlaceholderWithDefault(default, shape=(), name="Const")
            op_count.add(9 * sharded)
            saved, restored = self.save(filename, saveables, sharded), self.restore(filename, saveables, reshape)
        return messages.SaverDef(
            filename_tensor_name=filename.name,
            save_tensor_name=saved.name,
            restore_op_name=cast("Operation", restored).name,
            max_to_keep=max_to_keep or 0,
            sharded=sharded,
            keep_checkpoint_every_n_hours=keep_checkpoint_every_n_hours,
            version=self._write_version,
        )


def _names_and_slices(specs: Sequence[Any]) -> tuple[list[str], list[str]]:
    return [spec.name for spec in specs], [spec.slice_spec or "" for spec in specs]


def _shape_of(tensor: Tensor) -> Tensor:
    return constant(tensor.dims, dtypes.int32) if is_full(tensor.dims) else raw.Shape(tensor)


def _check_fit(saveable: SaveableObject, value: Tensor) -> None:
    if isinstance(saveable.op, saveable_objects.Variable) and not compatible(value.dims, saveable.op.shape.static):
        raise ValueError(
            f"Received incompatible tensor with shape {value.shape} when attempting to restore variable "
            f"with shape {saveable.op.shape} and name {saveable.name}."
        )


def check_restore(restore_op: Operation, reader: Reader) -> None:
    """Raises what the restore would, before any variable has changed. It reads the ops, so imported ones count."""
    waiting, seen = [restore_op], {restore_op}
    while waiting:
        node = waiting.pop()
        waiting += [other for other in node.control_inputs if other not in seen]
        seen.update(node.control_inputs)
        if node.type in ("Assign", "AssignVariableOp"):
            _check_assignment(node, reader)


def _check_assignment(node: Operation, reader: Reader) -> None:
    variable, value = node.inputs
    reshaped = False
    while value.op.type in ("Identity", "Reshape"):
        reshaped |= value.op.type == "Reshape"
        value = value.op.inputs[0]
    if value.op.type != "RestoreV2" or (names := known_value(value.op.inputs[1])) is None:
        return
    name = names[value.value_index].decode(errors="surrogateescape")
    stored = reader.entry(name).shape
    if node.type == "Assign":
        dims: Any = variable.dims if node.attrs["validate_shape"] or reshaped else None
    else:
        dims = variable.handle_data and variable.handle_data.dims
    is_slice = (specs := known_value(value.op.inputs[2])) is None or specs[value.value_index]
    if reshaped and is_full(dims):
        fits = math.prod(stored) == math.prod(dims)
    else:
        fits = reshaped or compatible(stored, dims)
    if not (fits or is_slice):
        message = (
            f"Assign requires shapes of both tensors to match. lhs shape= {bracketed(dims)} rhs shape= "
            f"{bracketed(stored)}: the variable {variable.op.name} and the tensor {name} in {reader.prefix}"
        )
        raise errors.InvalidArgumentError(None, node, message)
