"""Matching a checkpoint's object graph with live objects, now and as they appear, and giving them their values."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.formats.checkpoint.contents import Reader
from tfcompat._src.formats.files import paths
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import device_v1, init_scope
from tfcompat._src.graph.shape_rules import compatible
from tfcompat._src.graph.tensor import EagerTensor
from tfcompat._src.protos import messages
from tfcompat._src.saving.checkpoint import graph_view, saved_tensors
from tfcompat._src.saving.checkpoint.saved_tensors import SavedValue
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.util import logs
from tfcompat._src.util.slots import Slot
from tfcompat._src.variables.containers import wrap_or_unwrap
from tfcompat._src.variables.trackable import (
    OBJECT_CONFIG_JSON_KEY,
    OBJECT_GRAPH_PROTO_KEY,
    VARIABLE_VALUE_KEY,
    Trackable,
)

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.graph.tensor import Tensor

uid = itertools.count(1).__next__  # later restores have larger numbers, and win
# Keras 2 fills it, to restore what Keras 3's objects wrote.
translate_object_graph: Slot[Callable[[messages.TrackableObjectGraph, str], None]] = Slot(
    "translate_object_graph", lambda proto, prefix: None
)


def read_object_graph(reader: Reader) -> messages.TrackableObjectGraph:
    from google.protobuf.message import DecodeError

    try:
        proto = messages.TrackableObjectGraph.FromString(reader.read(OBJECT_GRAPH_PROTO_KEY, "", dtypes.string).item())
    except (DecodeError, ValueError):
        raise paths.data_loss(reader.prefix, "its object graph cannot be parsed") from None
    if not graph_view.has_valid_edges(proto.nodes):
        raise paths.data_loss(reader.prefix, "its object graph refers to objects that it lacks")
    return proto


def check_shapes(reader: Reader, everything: Sequence[SavedValue]) -> None:
    for saved_value in everything:
        if (
            not saved_tensors.is_variable(saved_value.owner)
            or len(saved_value.pieces) != 1
            or saved_value.pieces[0].slice_spec
        ):
            continue
        key, variable = saved_value.pieces[0].key, saved_value.owner
        stored, shape = reader.entry(key).shape, TensorShape(variable.shape)
        if not compatible(stored, shape.static):
            raise ValueError(
                f"Received incompatible tensor with shape {TensorShape(stored)} when attempting to restore variable "
                f"with shape {shape} and name {variable.name}, from {key} in {reader.prefix}."
            )


def restore_now(reader: Reader, everything: Sequence[SavedValue]) -> None:
    """Reads and checks everything first. Objects with their own restoring code go before plain variables."""
    pieces = [piece for saved_value in everything for piece in saved_value.pieces]
    arrays = iter(reader.read_many([(piece.key, piece.slice_spec, piece.dtype) for piece in pieces]))
    loaded = [(each, [EagerTensor(next(arrays), piece.dtype) for piece in each.pieces]) for each in everything]
    with contextlib.ExitStack() as undo:
        for saved_value, values in loaded:
            if not saved_tensors.is_plain_variable(saved_value.owner):
                undo.callback(_put_back, saved_value, _present_values(saved_value))
                saved_value.restore(values)
        undo.pop_all()
    for saved_value, values in loaded:
        if saved_tensors.is_plain_variable(saved_value.owner):
            saved_value.restore(values)


def _present_values(saved_value: SavedValue) -> list[Any] | None:
    with contextlib.suppress(Exception):  # it may have no value yet
        return [convert(piece.read()) for piece in saved_value.pieces]
    return None


def _put_back(saved_value: SavedValue, values: list[Any] | None) -> None:
    with contextlib.suppress(Exception):  # the error that made this necessary is the one to raise
        if values is not None:
            saved_value.restore(values)


def restore_ops(
    prefix: str | Tensor, everything: Sequence[SavedValue], io_device: str | None = None
) -> list[list[Any]]:
    """The ops that restore each value. One op reads everything, so none assigns unless all was read."""
    pieces = [piece for saved_value in everything for piece in saved_value.pieces]
    if not pieces:
        return [[] for _ in everything]
    keys, specs, types, _ = map(list, zip(*pieces))
    with device_v1(io_device or "/cpu:0"):
        values = iter(raw.RestoreV2(prefix, keys, specs, dtypes=types))
    done = [nest.flatten(saved_value.restore([next(values) for _ in saved_value.pieces])) for saved_value in everything]
    return [[op for op in ops if op is not None] for ops in done]


class Report:
    """What a restore has matched. If it is dropped with values unused, it says so."""

    def __init__(self, nodes: Sequence[Message]) -> None:
        self.nodes = nodes
        self.matched: set[int] = set()
        self.unused: dict[int, list[str]] = {}
        self.expect_partial = False

    def unrestored(self) -> list[str]:
        missed = [number for number, node in enumerate(self.nodes) if node.attributes and number not in self.matched]
        names = graph_view.stored_paths(self.nodes) if missed or self.unused else {}
        return [names.get(number, "?") for number in (*missed, *self.unused)]

    def __del__(self) -> None:
        with contextlib.suppress(Exception):  # the interpreter may be shutting down
            if not self.expect_partial and (names := self.unrestored()):
                logs.warning(
                    "Values in a checkpoint were never restored: %s. If that is intended, call expect_partial() on "
                    "the status that restore() returns.",
                    ", ".join(names),
                )


class Restore:
    """One call of `restore`. It lives as long as its status, or an object that waits for a dependency."""

    def __init__(
        self,
        reader: Reader,
        view: graph_view.ObjectGraphView,
        make_ops: Callable[[Restore, list[SavedValue]], list[Any]],
        saved_values_of: Callable[[Any, dict[str, str]], list[SavedValue]],
        skip_slots: bool = False,
    ) -> None:
        self.reader, self.view, self._make_ops, self._saved_values_of = reader, view, make_ops, saved_values_of
        self.restore_uid, self.skips_slots = uid(), skip_slots
        self.object_graph_proto = read_object_graph(reader)
        translate_object_graph.call(self.object_graph_proto, reader.prefix)
        self.nodes = self.object_graph_proto.nodes
        self.report = Report(self.nodes)
        self.restore_ops: list[Any] = []
        self.feed_dict: dict[Any, Any] = {}
        self.new_restore_ops_callback: Callable[[list[Any]], Any] | None = None
        self._bound: dict[int, Callable[[], Any]] = {}
        self._slots: dict[int, list[tuple[int, Any]]] = {}  # by optimizer, and by variable
        for number, node in enumerate(self.nodes):
            for slot in node.slot_variables:
                if skip_slots:
                    self.report.matched.add(slot.slot_variable_node_id)
                    continue
                for end in {number, slot.original_variable_node_id}:
                    self._slots.setdefault(end, []).append((number, slot))
        self._pending: list[SavedValue] | None = None
        self._undo = contextlib.ExitStack()
        self._failed = False

    def bound(self, number: int) -> Any:
        return self._bound[number]() if number in self._bound else None

    def bound_objects(self) -> list[Any]:
        return [obj for reference in self._bound.values() if (obj := reference()) is not None]

    @contextlib.contextmanager
    def batch(self) -> Iterator[None]:
        """Everything matched within the block gets its value at the end, or nothing does."""
        if self._pending is not None:
            yield
            return
        pending: list[SavedValue] = []
        self._pending = pending
        is_first = not self._bound
        try:
            with init_scope(), contextlib.ExitStack() as self._undo:
                yield
                self._pending = None
                self._assign(pending)
                self._undo.pop_all()
        except BaseException:
            self._failed |= is_first
            self.report.expect_partial = True
            raise
        finally:
            self._pending = None
            self.reader.release()  # objects that are never made would keep the files open for good

    def _assign(self, everything: list[SavedValue]) -> None:
        check_shapes(self.reader, everything)
        if executing_eagerly():
            restore_now(self.reader, everything)
            return
        restore_now(self.reader, [each for each in everything if isinstance(each.owner, saved_tensors.PythonState)])
        ops = self._make_ops(
            self, [each for each in everything if not isinstance(each.owner, saved_tensors.PythonState)]
        )
        self.restore_ops += ops
        if ops and self.new_restore_ops_callback:
            self.new_restore_ops_callback(ops)

    def match(self, number: int, obj: Trackable) -> None:
        """Restores `obj` from a node, and its dependencies from that node's children."""
        if self._failed:
            return
        with self.batch():
            queue = [(number, obj)]
            for number, obj in queue:
                if self._bind(number, obj):
                    self._take_values(number, obj)
                    queue += self._children(number, obj)
                    self._match_slots(number)

    def _bind(self, number: int, obj: Trackable) -> bool:
        if (earlier := self.bound(number)) is not None:
            if earlier is not obj:
                name = graph_view.stored_paths(self.nodes).get(number)
                logs.warning("Inconsistent references: %s in the checkpoint matches two objects; one is left.", name)
            return False
        if prepare := getattr(type(obj), "_prepare_to_restore", None):
            prepare(obj, [edge.local_name for edge in self.nodes[number].children])
        obj._maybe_initialize_trackable()
        self._bound[number] = graph_view.weak(obj)
        self.report.matched.add(number)
        self._undo.callback(self._bound.pop, number)
        self._undo.callback(self.report.matched.discard, number)
        return True

    def _take_values(self, number: int, obj: Trackable) -> None:
        if obj._update_uid >= self.restore_uid:
            return
        self._undo.callback(object.__setattr__, obj, "_self_update_uid", obj._update_uid)
        object.__setattr__(obj, "_self_update_uid", self.restore_uid)
        node = self.nodes[number]
        if node.registered_saver.name:
            raise ValueError(f"{self.reader.prefix} needs the registered saver {node.registered_saver.name!r}.")
        stored = {each.name: each.checkpoint_key for each in node.attributes if each.name != OBJECT_CONFIG_JSON_KEY}
        found = self._saved_values_of(obj, stored) if stored else []
        found = [each for each in found if stored.keys() & each.attributes.keys()]
        assert self._pending is not None
        self._pending += found
        if unused := sorted(stored.keys() - {name for each in found for name in each.attributes}):
            self.report.unused[number] = unused

    def _children(self, number: int, obj: Trackable) -> list[tuple[int, Any]]:
        found = []
        attached = self.view.attached_to(obj)
        for edge in self.nodes[number].children:
            child = obj._lookup_dependency(edge.local_name)
            child = attached.get(edge.local_name) if child is None else wrap_or_unwrap(child)
            if isinstance(child, Trackable):
                found.append((edge.node_id, child))
            elif child is None and _leads_to_values(self.nodes[edge.node_id]):
                position = Position(self, edge.node_id)
                obj._deferred_dependencies.setdefault(edge.local_name, []).append(position)
                self._undo.callback(obj._deferred_dependencies[edge.local_name].remove, position)
        return found

    def _match_slots(self, number: int) -> None:
        for owner, slot in self._slots.get(number, ()):
            optimizer, variable = self.bound(owner), self.bound(slot.original_variable_node_id)
            if variable is not None and hasattr(optimizer, "_create_or_restore_slot_variable"):
                position = Position(self, slot.slot_variable_node_id)
                # Keras 2's optimizers return the slot for their caller to restore; others restore it themselves.
                found = optimizer._create_or_restore_slot_variable(
                    slot_variable_position=position, variable=variable, slot_name=slot.slot_name
                )
                if found is not None:
                    position.restore(found)


def _leads_to_values(node: Message) -> bool:
    if node.HasField("has_checkpoint_values"):
        return bool(node.has_checkpoint_values.value)
    return bool(node.children or node.attributes or node.slot_variables)


def stored_values(obj: Trackable, stored: dict[str, str]) -> list[SavedValue]:
    """What `obj` restores, under the keys that a checkpoint has for its attributes."""
    folder = next(iter(stored.values())).rpartition(f"/{graph_view.ATTRIBUTES}/")[0]
    return saved_tensors.saved_values(obj, lambda name: stored.get(name) or graph_view.checkpoint_key(folder, name))


class Position:
    """A node of a checkpoint that waits for its object."""

    def __init__(self, checkpoint: Restore, proto_id: int) -> None:
        self.checkpoint, self.proto_id, self.restore_uid = checkpoint, proto_id, checkpoint.restore_uid

    @property
    def object_proto(self) -> Message:
        return self.checkpoint.nodes[self.proto_id]

    def restore(self, trackable: Trackable) -> None:
        self.checkpoint.match(self.proto_id, trackable)

    def is_simple_variable(self) -> bool:
        node = self.object_proto
        return [each.name for each in node.attributes] == [VARIABLE_VALUE_KEY] and not node.children

    def value_shape(self) -> list[int] | None:
        keys = (each.checkpoint_key for each in self.object_proto.attributes if each.name == VARIABLE_VALUE_KEY)
        return next((list(self.checkpoint.reader.entry(key).shape) for key in keys), None)

    def value_tensors(self, shape_and_slices: dict[str, str] | None = None) -> dict[str, Any]:
        reader, specs = self.checkpoint.reader, shape_and_slices or {}
        return {
            each.name: EagerTensor(
                reader.read(each.checkpoint_key, specs.get(each.name, "")), reader.entry(each.checkpoint_key).dtype
            )
            for each in self.object_proto.attributes
        }
