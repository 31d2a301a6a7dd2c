"""Saving and restoring what a root object reaches, eagerly, in a function or with a Session."""

from __future__ import annotations

import functools
import os
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tfcompat._src.formats.checkpoint import checkpoint_writer, checkpoints
from tfcompat._src.formats.checkpoint.checkpoint_writer import Action
from tfcompat._src.formats.checkpoint.write_threads import WriteThread
from tfcompat._src.formats.files import paths
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly, get_default_graph, inside_function
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import control_dependencies, init_scope
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.saving.checkpoint import restoring, saved_tensors, status, writing
from tfcompat._src.saving.checkpoint.graph_view import ObjectGraphView
from tfcompat._src.saving.checkpoint.options import CheckpointOptions
from tfcompat._src.saving.checkpoint.saved_tensors import SavedValue
from tfcompat._src.types import dtypes, errors
from tfcompat._src.variables.trackable import OBJECT_GRAPH_PROTO_KEY

if TYPE_CHECKING:
    from tfcompat._src.formats.checkpoint.contents import Reader
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.context import Runner
    from tfcompat._src.protos import messages
    from tfcompat._src.variables.trackable import Trackable
    from tfcompat._src.variables.variable import Variable

# Not an attribute, since savers are copied and pickled with their checkpoints.
_background_writes: weakref.WeakKeyDictionary[TrackableSaver, WriteThread | None] = weakref.WeakKeyDictionary()


def as_prefix(path: Path | Tensor) -> str:
    return os.fsdecode(path.numpy()) if isinstance(path, Tensor) else paths.as_text(path)


class _GraphOps:
    """The ops made in one graph, kept so that saving or restoring again adds none."""

    def __init__(self) -> None:
        self.graph = get_default_graph()
        self._saved_values: dict[Any, tuple[Any, list[SavedValue]]] = {}
        self._saves: dict[Any, Any] = {}
        self._restores: dict[int, list[Any]] = {}
        self._states: dict[str, Any] = {}

    @functools.cached_property
    def prefix(self) -> Tensor:
        return convert("model", dtypes.string)

    def _remembered(
        self, make: Callable[..., list[SavedValue]], obj: Trackable, where: str | dict[str, str]
    ) -> list[SavedValue]:
        key = id(obj), str(where)
        if key not in self._saved_values:
            self._saved_values[key] = obj, make(obj, where)
        return self._saved_values[key][1]

    def stored_values(self, obj: Trackable, stored: dict[str, str]) -> list[SavedValue]:
        return self._remembered(restoring.stored_values, obj, stored)

    def save(self, view: ObjectGraphView, prefix: str, session: Runner, options: CheckpointOptions) -> Any:
        proto, everything = writing.describe(view.graph(), functools.partial(self._remembered, writing.saved_values_at))
        callback = options.experimental_sharding_callback
        key = proto.SerializeToString(), tuple(map(id, everything)), options.experimental_io_device, id(callback)
        feeds = {self.prefix: prefix}
        everything = [self._fed(each, feeds) for each in everything] + [writing.object_graph_value(proto)]
        if key not in self._saves:
            self._saves[key] = writing.write(self.prefix, everything, callback, options.experimental_io_device)
        with writing.format_for(callback):
            session.run(self._saves[key], feeds)

    def _fed(self, saved_value: SavedValue, feeds: dict[Any, Any]) -> SavedValue:
        """Python state is new at each save, so it is fed."""
        if not isinstance(saved_value.owner, saved_tensors.PythonState):
            return saved_value
        (piece,) = saved_value.pieces
        if piece.key not in self._states:
            self._states[piece.key] = convert("", dtypes.string)
        feeds[self._states[piece.key]] = saved_value.owner.serialize()
        return saved_value._replace(pieces=[piece._replace(read=lambda: self._states[piece.key])])

    def restore_ops(self, io_device: str | None, restore: restoring.Restore, everything: list[SavedValue]) -> list[Any]:
        restore.feed_dict[self.prefix] = restore.reader.prefix
        new = [each for each in everything if id(each) not in self._restores]
        self._restores.update(zip(map(id, new), restoring.restore_ops(self.prefix, new, io_device)))
        return [op for each in everything for op in self._restores[id(each)]]


class TrackableSaver:
    """Writes and reads checkpoints of the objects in a view."""

    def __init__(self, graph_view: ObjectGraphView) -> None:
        self._graph_view = graph_view
        self._ops: _GraphOps | None = None

    def _graph_ops(self) -> _GraphOps:
        if self._ops is None or self._ops.graph is not get_default_graph():
            self._ops = _GraphOps()
        return self._ops

    def save(
        self,
        file_prefix: Path | Tensor,
        checkpoint_number: int | Tensor | Variable | None = None,
        session: Runner | None = None,
        options: CheckpointOptions | None = None,
    ) -> Any:
        """Returns the prefix: as a tensor in a function, and otherwise as a string."""
        options = options or CheckpointOptions()
        if checkpoint_number is not None:
            file_prefix = f"{as_prefix(file_prefix)}-{int(checkpoint_number)}"
        if not executing_eagerly() and not inside_function():
            session = status.get_session(session)
            prefix = as_prefix(session.run(file_prefix) if isinstance(file_prefix, Tensor) else file_prefix)
            self._graph_ops().save(self._graph_view, prefix, session, options)
            return prefix
        everything = self._everything()
        settings = options.experimental_sharding_callback, options.experimental_io_device
        if executing_eagerly():
            writing.write(as_prefix(file_prefix), everything, *settings)
            return as_prefix(file_prefix)
        tensor = file_prefix if isinstance(file_prefix, Tensor) else convert(as_prefix(file_prefix), dtypes.string)
        with control_dependencies([writing.write(tensor, everything, *settings)]):
            return raw.Identity(tensor)

    def _everything(self) -> list[SavedValue]:
        proto, everything = writing.describe(self._graph_view.graph())
        return [*everything, writing.object_graph_value(proto)]

    def save_in_background(self, prefix: str, options: CheckpointOptions, record: Action, afterwards: Action) -> None:
        """Takes the present values of eager objects. Another thread writes them, then calls the two functions."""
        callback = options.experimental_sharding_callback
        shards = writing.snapshot(self._everything(), callback)
        with writing.format_for(callback):
            _background_writes[self] = checkpoint_writer.write_in_background(prefix, shards, record, afterwards)

    def sync(self) -> None:
        """Waits for the last write in the background, and raises its error if it failed."""
        if (thread := _background_writes.get(self)) is not None:
            thread.finish()

    def restore(
        self, save_path: Path | Tensor | None, options: CheckpointOptions | None = None
    ) -> status.RestoreStatus:
        options, view = options or CheckpointOptions(), self._graph_view
        if save_path is None:
            return status.InitializationOnlyStatus(view, restoring.uid())
        reader = checkpoints.open_reader(as_prefix(save_path))
        with init_scope():
            if OBJECT_GRAPH_PROTO_KEY not in reader.entries:
                return status.NameBasedSaverStatus(reader, view)
            restore = self.begin(reader, options)
            restore.match(0, view.root)
        return status.CheckpointLoadStatus(restore)

    def begin(self, reader: Reader, options: CheckpointOptions) -> restoring.Restore:
        """A restore that has matched nothing yet."""
        skip_slots = options.experimental_skip_slot_variables
        if executing_eagerly():
            return restoring.Restore(reader, self._graph_view, _no_graph, restoring.stored_values, skip_slots)
        ops = self._graph_ops()
        make_ops = functools.partial(ops.restore_ops, options.experimental_io_device)
        return restoring.Restore(reader, self._graph_view, make_ops, ops.stored_values, skip_slots)


def _no_graph(restore: restoring.Restore, everything: list[SavedValue]) -> list[Any]:
    raise RuntimeError(f"{restore.reader.prefix} was restored eagerly, so it cannot restore objects made in a graph.")


def object_metadata(save_path: Path | Tensor) -> messages.TrackableObjectGraph:
    """A checkpoint's `TrackableObjectGraph` message."""
    try:
        reader = checkpoints.open_reader(as_prefix(save_path))
        reader.entry(OBJECT_GRAPH_PROTO_KEY)
    except errors.NotFoundError as error:
        raise ValueError(f"{save_path!s} is not an object-based checkpoint: {error.message}") from None
    return restoring.read_object_graph(reader)
