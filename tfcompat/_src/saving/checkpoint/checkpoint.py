"""`tf.train.Checkpoint`."""

from __future__ import annotations

import contextlib
import os
import time
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tfcompat._src.formats.checkpoint import checkpoints
from tfcompat._src.formats.files import paths
from tfcompat._src.graph.context import executing_eagerly, inside_function
from tfcompat._src.graph.scopes import device_v1, init_scope
from tfcompat._src.process import garbage_collector
from tfcompat._src.process.signals import signals_deferred
from tfcompat._src.saving import metrics, saved_model_paths
from tfcompat._src.saving.checkpoint.graph_view import ObjectGraphView
from tfcompat._src.saving.checkpoint.options import run_write_callbacks
from tfcompat._src.saving.checkpoint.saver import TrackableSaver, as_prefix
from tfcompat._src.saving.checkpoint.status import get_session
from tfcompat._src.saving.saver import checkpoint_state
from tfcompat._src.types import dtypes, errors
from tfcompat._src.variables.containers import NoDependency, is_function
from tfcompat._src.variables.initializers import initializers
from tfcompat._src.variables.module import AutoTrackable
from tfcompat._src.variables.trackable import Trackable, TrackableReference, WeakTrackableReference
from tfcompat._src.variables.variable import VariableV1

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.context import Runner
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.saving.checkpoint.options import CheckpointOptions
    from tfcompat._src.saving.checkpoint.status import RestoreStatus
    from tfcompat._src.types.dtypes import DTypeLike
    from tfcompat._src.types.shapes import ShapeLike
    from tfcompat._src.variables.variable import Variable

_CHECKPOINT_V1, _CHECKPOINT_V2 = "checkpoint_v1", "checkpoint_v2"
_last_write = time.time()


def _make_variable(name: str, shape: ShapeLike | None, dtype: DTypeLike, initializer: Any, trainable: bool) -> Variable:
    dtype = dtypes.as_dtype(dtype)
    if initializer is None:
        initializer = initializers.GlorotUniform() if dtype.is_floating else initializers.Zeros()
    if callable(initializer):
        make = initializer() if isinstance(initializer, type) else initializer
        initializer = lambda: make(shape, dtype=dtype)  # noqa: E731
    elif shape is not None:
        raise ValueError("If initializer is a constant, do not specify shape.")
    return VariableV1(initializer, name=name, dtype=dtype, trainable=trainable, use_resource=True)


def add_variable(
    trackable: Trackable,
    name: str,
    shape: ShapeLike | None = None,
    dtype: DTypeLike = dtypes.float32,
    initializer: Any = None,
    trainable: bool = True,
) -> Variable:
    """Makes a variable that is the dependency `name` of `trackable`."""
    return trackable._add_variable_with_custom_getter(
        name=name, shape=shape, dtype=dtype, initializer=initializer, getter=_make_variable, trainable=trainable
    )


def _trackable(value: Any, name: str) -> Any:
    value = value() if isinstance(value, weakref.ref) else value
    if not isinstance(value, Trackable) and not is_function(value):
        raise ValueError(
            f"`Checkpoint` was expecting {name} to be a trackable object (such as a variable, a module, or a list or "
            f"dict of them), got {value!r}."
        )
    return value


def _microseconds_since(start: float) -> int:
    return max(round((time.time() - start) * 1e6), 0)


class _Checkpoint(AutoTrackable):
    _label: str

    def __init__(self, root: Trackable | None, dependencies: dict[str, Any]) -> None:
        self._save_counter: Any = None
        self._count_op: Any = None
        owner = self if root is None else _trackable(root, "root")
        attached = []
        if root is not None:
            dependencies = dependencies | {"root": root}
            self._save_counter = NoDependency(owner._lookup_dependency("save_counter"))
        for name, given in sorted(dependencies.items()):
            setattr(self, name, given)
            value = _trackable(getattr(self, name), name)
            if root is None or not isinstance(value, Trackable):
                continue
            if (existing := owner._lookup_dependency(name)) is None:
                attached.append(
                    (TrackableReference if isinstance(value, tuple) else WeakTrackableReference)(name, value)
                )
            elif existing is not value:
                raise ValueError(
                    f"Cannot create a Checkpoint with keyword argument {name} if root.{name} already exists."
                )
        self._saver = TrackableSaver(ObjectGraphView(owner, attached))

    @property
    def save_counter(self) -> Variable:
        """How many times `save` was called: an int64 variable that is saved too."""
        if self._save_counter is None:
            with init_scope(), device_v1("/cpu:0"):
                counter = add_variable(self, "save_counter", dtype=dtypes.int64, initializer=0, trainable=False)
            self._save_counter = NoDependency(counter)
            view = self._saver._graph_view
            if view.root is not self:
                view.attached_dependencies.append(TrackableReference("save_counter", counter))
                view.root._handle_deferred_dependencies("save_counter", counter)
        return self._save_counter

    def _count(self, session: Runner | None = None) -> int:
        """Adds one to the save counter and returns it."""
        if executing_eagerly():
            return int(self.save_counter.assign_add(1).numpy())
        if inside_function():
            raise NotImplementedError(
                "Calling tf.train.Checkpoint.save() from a function is not supported, as it numbers checkpoints in "
                "Python. Use tf.train.Checkpoint.write(), or call save() outside the function."
            )
        session, counter = get_session(session), self.save_counter
        if self._count_op is None:
            self._count_op = NoDependency(counter.assign_add(1))
        if not session.run(counter._is_initialized_op):
            session.run(counter.initializer)
        return int(session.run(self._count_op))

    def _write(
        self,
        file_prefix: Path | Tensor,
        session: Runner | None,
        options: CheckpointOptions | None,
        record: Callable[[str], None] | None = None,
    ) -> Any:
        """Writes the checkpoint, has `record` list it, and runs the callbacks: on another thread if asked to."""
        self._saver.sync()
        started = time.time()

        def note(path: str) -> None:
            _count_write(self._label, path, started)
            if record is not None:
                record(path)

        # A signal's handler that saves or exits finds no checkpoint written and not yet listed.
        with signals_deferred(), garbage_collector.paused():
            if options and options.enable_async and executing_eagerly():
                path = as_prefix(file_prefix)
                self._saver.save_in_background(
                    path, options, lambda: note(path), lambda: run_write_callbacks(options, path)
                )
                return path
            path = self._saver.save(file_prefix, session=session, options=options)
            if isinstance(path, str):
                note(path)
        run_write_callbacks(options, path)
        return path

    def _save(self, file_prefix: Path | Tensor, session: Runner | None, options: CheckpointOptions | None) -> str:
        self._saver.sync()
        path: str = self._write(f"{as_prefix(file_prefix)}-{self._count(session)}", session, options, _list_as_latest)
        return path

    def _read(self, save_path: Path | Tensor | None, options: CheckpointOptions | None) -> RestoreStatus:
        self._saver.sync()
        started = time.time()
        with garbage_collector.paused():
            status = self._saver.restore(save_path, options)
        metrics.AddCheckpointReadDuration(api_label=self._label, microseconds=_microseconds_since(started))
        return status


def _list_as_latest(path: str) -> None:
    checkpoint_state.update_checkpoint_state_internal(os.path.dirname(path), path, [path], save_relative_paths=True)


def _count_write(label: str, path: str, started: float) -> None:
    global _last_write
    metrics.AddCheckpointWriteDuration(api_label=label, microseconds=_microseconds_since(started))
    metrics.AddTrainingTimeSaved(api_label=label, microseconds=_microseconds_since(_last_write))
    with contextlib.suppress(FileNotFoundError, errors.NotFoundError):  # another writer has replaced it
        metrics.RecordCheckpointSize(api_label=label, filesize=_stored_size(path))
    _last_write = time.time()


def _stored_size(prefix: str) -> int:
    """In megabytes, rounded down to a multiple of 100."""
    files = checkpoints.files(prefix)
    files += [os.path.join(folder, name) for each in files for folder, _, names in os.walk(each) for name in names]
    return sum(map(paths.size, files)) // 10**8 * 100


class Checkpoint(_Checkpoint):
    """Saves and restores the objects given to it, and all that they depend on, by their paths from `root`.

    Variables' own names play no part. A save that fails leaves the last good checkpoint.

    >>> step = tf.Variable(1)
    >>> checkpoint = tf.train.Checkpoint(step=step)
    >>> path = checkpoint.save("run/ckpt")
    >>> _ = step.assign(2)
    >>> _ = checkpoint.restore(path).assert_consumed()
    >>> path, int(step)
    ('run/ckpt-1', 1)
    """

    _label = _CHECKPOINT_V2

    def __init__(self, root: Trackable | None = None, **kwargs: object) -> None:
        super().__init__(root, kwargs)

    def write(self, file_prefix: Path | Tensor, options: CheckpointOptions | None = None) -> str | Tensor:
        """Writes a checkpoint at exactly this prefix, without numbering or listing it."""
        return self._write(file_prefix, None, options)

    def save(self, file_prefix: Path | Tensor, options: CheckpointOptions | None = None) -> str:
        """Writes the next numbered checkpoint, and makes it the folder's latest."""
        return self._save(file_prefix, None, options)

    def read(self, save_path: Path | Tensor | None, options: CheckpointOptions | None = None) -> RestoreStatus:
        """Restores what `write` wrote."""
        return self._read(save_path, options)

    def restore(self, save_path: Path | Tensor | None, options: CheckpointOptions | None = None) -> RestoreStatus:
        """Restores from a checkpoint or a SavedModel. Objects that are added later get their values then."""
        path = given = None if save_path is None else as_prefix(save_path)
        if path is not None and saved_model_paths.contains_saved_model(path):
            path = saved_model_paths.get_variables_path(path)
        try:
            status = self.read(path, options)
        except errors.NotFoundError as error:
            message = f"Error when restoring from checkpoint or SavedModel at {given}: {error.message}"
            raise errors.NotFoundError(None, None, message) from None
        _ = self.save_counter
        return status

    def sync(self) -> None:
        """Waits for a write with `enable_async`, and raises its error if it failed."""
        self._saver.sync()


class CheckpointV1(_Checkpoint):
    """TensorFlow 1's checkpoint, whose methods take a session."""

    _label = _CHECKPOINT_V1

    def __init__(self, **kwargs: object) -> None:
        super().__init__(None, kwargs)

    def write(
        self, file_prefix: Path | Tensor, session: Runner | None = None, options: CheckpointOptions | None = None
    ) -> str | Tensor:
        """Writes a checkpoint at exactly this prefix, without numbering or listing it."""
        return self._write(file_prefix, session, options)

    def save(
        self, file_prefix: Path | Tensor, session: Runner | None = None, options: CheckpointOptions | None = None
    ) -> str:
        """Writes the next numbered checkpoint, makes it the folder's latest, and returns its prefix."""
        return self._save(file_prefix, session, options)

    def restore(self, save_path: Path | Tensor | None) -> RestoreStatus:
        """Restores at once under eager execution. In a graph, call `run_restore_ops` on the result."""
        status = self._read(save_path, None)
        _ = self.save_counter
        return status
