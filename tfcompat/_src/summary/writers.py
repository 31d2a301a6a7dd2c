"""TensorFlow 2's summary writers."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly, executing_eagerly_outside_functions, get_default_graph
from tfcompat._src.graph.graph_collections import add_to_collection, get_collection
from tfcompat._src.graph.scopes import control_dependencies, init_scope, op_scope
from tfcompat._src.graph.tensor import SymbolicTensor
from tfcompat._src.summary import recording
from tfcompat._src.variables.kernels.assign import ANONYMOUS

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.summary.recording import Step

INITIALIZERS = "_SUMMARY_WRITER_V2"


class SummaryWriter:
    """Where summaries go while it is the default."""

    def set_as_default(self, step: Step | None = None) -> None:
        """Makes this the thread's default writer from now on, and `step`, if given, its default step."""
        recording.state.writer = self
        if step is not None:
            recording.state.step = step

    @contextlib.contextmanager
    def as_default(self, step: Step | None = None) -> Iterator[SummaryWriter | None]:
        """Makes this the thread's default writer for a block, and flushes at its end."""
        with recording.setting(writer=self, **({} if step is None else {"step": step})):
            try:
                yield self
            finally:
                self.flush()

    def init(self) -> Operation | None:
        """The op that opens the file in a graph. Eagerly it is open already."""
        raise NotImplementedError

    def flush(self) -> Operation | None:
        """Writes the events that wait. In a graph, gives the op that does."""
        raise NotImplementedError

    def close(self) -> Operation | None:
        """Flushes and closes the file. In a graph, gives the op that does."""
        raise NotImplementedError


class ResourceSummaryWriter(SummaryWriter):
    """Writes an event file. In a graph, run `init()` first."""

    def __init__(
        self,
        shared_name: str,
        logdir: str | bytes | Tensor,
        max_queue: int | Tensor | None,
        flush_millis: int | Tensor | None,
        suffix: str | Tensor | None,
    ) -> None:
        self.handle = raw.SummaryWriter(shared_name=shared_name)
        self._closed = False
        self._init_op = raw.CreateSummaryFileWriter(
            self.handle,
            logdir,
            10 if max_queue is None else max_queue,
            120_000 if flush_millis is None else flush_millis,
            ".v2" if suffix is None else suffix,
        )
        if not executing_eagerly():
            add_to_collection(INITIALIZERS, self._init_op)

    def _require_open(self) -> None:
        if self._closed:
            raise RuntimeError(f"SummaryWriter {self!r} is already closed")

    def set_as_default(self, step: Step | None = None) -> None:
        self._require_open()
        super().set_as_default(step)

    def as_default(self, step: Step | None = None) -> AbstractContextManager[SummaryWriter | None]:  # type: ignore[override]
        self._require_open()
        return super().as_default(step)

    def init(self) -> Operation | None:
        self._require_open()
        return self._init_op

    def flush(self) -> Operation | None:
        return None if self._closed else raw.FlushSummaryWriter(self.handle)

    def close(self) -> Operation | None:
        with control_dependencies([self.flush()] if not self._closed else []):
            self._closed = executing_eagerly()
            return raw.CloseSummaryWriter(self.handle)


class NoopSummaryWriter(SummaryWriter):
    """Writes nothing, and leaves the default writer as it is."""

    def set_as_default(self, step: Step | None = None) -> None:
        return None

    def as_default(self, step: Step | None = None) -> AbstractContextManager[SummaryWriter | None]:  # type: ignore[override]
        return contextlib.nullcontext()

    def init(self) -> None:
        return None

    flush = close = init


def create_noop_writer() -> SummaryWriter:
    """A writer that makes no file. Its `as_default` leaves the current default writer in force."""
    return NoopSummaryWriter()


def create_file_writer(
    logdir: Path | Tensor,
    max_queue: int | Tensor | None = None,
    flush_millis: int | Tensor | None = None,
    filename_suffix: str | Tensor | None = None,
    name: str | None = None,
    experimental_trackable: bool = False,
    experimental_mesh: object = None,
) -> SummaryWriter:
    """A writer with a new event file in `logdir`.

    Events wait until there are more than `max_queue` (10) of them, or one comes `flush_millis` (two minutes) after
    the last flush; the rest are written at exit. Unlike TensorFlow, it refuses `experimental_trackable` and
    `experimental_mesh`.
    """
    if logdir is None:
        raise ValueError("Argument `logdir` cannot be None")
    if experimental_trackable or experimental_mesh is not None:
        raise NotImplementedError("A summary writer cannot be saved in a SavedModel or placed on a mesh.")
    settings: dict[str, Any] = {
        "logdir": logdir,
        "max_queue": max_queue,
        "flush_millis": flush_millis,
        "suffix": filename_suffix,
    }
    if executing_eagerly_outside_functions():
        for key, value in settings.items():
            if isinstance(value, SymbolicTensor):
                raise ValueError(f"Invalid graph Tensor argument '{key}={value}': a writer is made outside functions.")
    with op_scope(name, "create_file_writer") as scope, init_scope():
        shared_name = ANONYMOUS if executing_eagerly() else get_default_graph().unique_name(f"{scope}writer")
        return ResourceSummaryWriter(shared_name, **{**settings, "logdir": _as_text(logdir)})


def _as_text(logdir: Path | Tensor) -> Any:
    return logdir.__fspath__() if hasattr(logdir, "__fspath__") else logdir


def create_shared_file_writer(
    logdir: Path | Tensor | None,
    max_queue: int | Tensor | None = None,
    flush_millis: int | Tensor | None = None,
    filename_suffix: str | Tensor | None = None,
    name: str | None = None,
) -> SummaryWriter:
    """`contrib.summary`'s writer: those with one name (by default, one `logdir`) share a file."""
    if logdir is None:
        return NoopSummaryWriter()
    logdir = _as_text(logdir)
    with init_scope():
        return ResourceSummaryWriter(name or f"logdir:{logdir}", logdir, max_queue, flush_millis, filename_suffix)


def flush(writer: SummaryWriter | None = None, name: str | None = None) -> Operation | None:
    """Writes the waiting events of `writer`, by default the default writer. With neither, it does nothing."""
    writer = recording.state.writer if writer is None else writer
    if writer is None:
        return raw.NoOp()
    if not isinstance(writer, SummaryWriter):
        raise ValueError(f"Invalid argument to flush(): {writer!r}")
    return writer.flush()


def summary_writer_initializer_op() -> list[Operation]:
    """The ops that open the default graph's summary writers. Refused under eager execution."""
    if executing_eagerly():
        raise RuntimeError("summary_writer_initializer_op is only supported in graph mode.")
    return get_collection(INITIALIZERS)
