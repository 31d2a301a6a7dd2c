"""TensorFlow 1's `FileWriter`, and the cache that gives one for each folder."""

from __future__ import annotations

import os
import threading
import time
import warnings
from typing import TYPE_CHECKING, Any, ClassVar, Self, SupportsInt, cast

from tfcompat._src.formats.events import EventWriter
from tfcompat._src.formats.files import gfile
from tfcompat._src.formats.files.file_object import GFile
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.graph import Graph
from tfcompat._src.protos import messages
from tfcompat._src.saving.graphs.meta_graph import create_meta_graph_def
from tfcompat._src.summary import plugin_assets, writers
from tfcompat._src.types import dtypes

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.runtime.session.session import BaseSession

PLUGINS_DIR = "plugins"


class EventFileWriter:
    """Each event reaches the file at once, so the queue's size and the time between flushes have no effect."""

    def __init__(
        self, logdir: Path, max_queue: int = 10, flush_secs: float = 120, filename_suffix: str | None = None
    ) -> None:
        self._logdir, self._suffix = os.fsdecode(logdir), filename_suffix or ""
        self._file: EventWriter | None = None
        self.reopen()

    def get_logdir(self) -> str:
        return self._logdir

    def reopen(self) -> None:
        self._file = self._file or EventWriter(self._logdir, self._suffix)

    def add_event(self, event: Message) -> None:
        if file := self._file:
            file.write(event)
            file.flush()

    def flush(self) -> None:
        if file := self._file:
            file.flush()

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()


class _SessionEventWriter:
    """Writes through a resource of the session, whose file `contrib.summary`'s writers for that folder share."""

    def __init__(
        self, session: BaseSession, logdir: Path, max_queue: int, flush_secs: float, filename_suffix: str | None
    ) -> None:
        self._session, self._logdir, self._closed = session, os.fsdecode(logdir), True
        with session.graph.as_default(), session.graph.name_scope("filewriter"):
            writer: Any = writers.create_shared_file_writer(logdir, max_queue, int(flush_secs * 1000), filename_suffix)
            self._event = raw.Placeholder(dtype=dtypes.string, shape=())
            self._add = raw.ImportEvent(writer.handle, self._event)
            self._init, self._flush, self._close = writer.init(), writer.flush(), writer.close()
        self.reopen()

    def get_logdir(self) -> str:
        return self._logdir

    def reopen(self) -> None:
        self._session.run(self._init)
        self._closed = False

    def add_event(self, event: Message) -> None:
        if not self._closed:
            self._session.run(self._add, {self._event: event.SerializeToString()})

    def flush(self) -> None:
        self._session.run(self._flush)

    def close(self) -> None:
        if not self._closed:
            self._session.run(self._close)
            self._closed = True


class FileWriter:
    """Writes summaries, graphs and logs to an event file in `logdir`.

    Unlike in TensorFlow, each event reaches the file at once, so `max_queue` and `flush_secs` have no effect unless
    a `session` is given. It is refused under eager execution.

    >>> with tf.Graph().as_default(), tf.compat.v1.summary.FileWriter("logs") as writer:
    ...     writer.add_summary(tf.compat.v1.Summary(value=[{"tag": "loss", "simple_value": 0.5}]), 7)
    >>> (path,) = tf.io.gfile.glob("logs/events.*")
    >>> list(tf.compat.v1.train.summary_iterator(path))[-1].step
    7
    """

    def __init__(
        self,
        logdir: Path,
        graph: Graph | Message | None = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        graph_def: Message | None = None,
        filename_suffix: str | None = None,
        session: BaseSession | None = None,
    ) -> None:
        if executing_eagerly():
            raise RuntimeError(
                "v1.summary.FileWriter is not compatible with eager execution. "
                "Use tf.summary.create_file_writer, or a `with tf.Graph().as_default():` block."
            )
        settings = logdir, max_queue, flush_secs, filename_suffix
        self.event_writer = EventFileWriter(*settings) if session is None else _SessionEventWriter(session, *settings)
        self._closed = False
        self._described_tags: set[str] = set()
        self._run_tags: set[str] = set()
        if graph is not None or graph_def is not None:
            written = self._add_graph(graph, None, graph_def)
            self._add(None, meta_graph_def=create_meta_graph_def(graph_def=written).SerializeToString())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def get_logdir(self) -> str:
        """The folder of the event file."""
        return self.event_writer.get_logdir()

    def add_event(self, event: Message) -> None:
        """Writes an `Event` as it is. A closed writer warns and drops it."""
        if self._closed:
            warnings.warn("Attempting to use a closed FileWriter: nothing is written until reopen().", stacklevel=2)
        self.event_writer.add_event(event)

    def _add(self, step: SupportsInt | None, **content: object) -> None:
        self.add_event(messages.Event(wall_time=time.time(), step=0 if step is None else int(step), **content))

    def add_summary(self, summary: bytes | Message, global_step: SupportsInt | None = None) -> None:
        """Takes a `Summary`, or the bytes that running a summary op gives."""
        if isinstance(summary, bytes):
            summary = messages.Summary.FromString(summary)
        for value in summary.value:  # TensorBoard reads only a tag's first metadata
            if value.tag in self._described_tags:
                value.ClearField("metadata")
            elif value.HasField("metadata"):
                self._described_tags.add(value.tag)
        self._add(global_step, summary=summary)

    def add_session_log(self, session_log: Message, global_step: SupportsInt | None = None) -> None:
        """Writes a `SessionLog`: a note that training started, saved or stopped."""
        self._add(global_step, session_log=session_log)

    def _add_graph(self, graph: Graph | Message | None, step: SupportsInt | None, graph_def: Message | None) -> Message:
        if graph is not None and graph_def is not None:
            raise ValueError("Please pass only graph, or graph_def (deprecated), but not both.")
        given = graph_def if graph is None else graph
        if isinstance(given, Graph):
            self._write_assets(given)
            given = given.as_graph_def(add_shapes=True)
        elif not isinstance(given, messages.GraphDef):
            raise TypeError("The passed graph must be an instance of `Graph` or the deprecated `GraphDef`")
        self._add(step, graph_def=given.SerializeToString())
        return given

    def _write_assets(self, graph: Graph) -> None:
        for plugin in plugin_assets.get_all_plugin_assets(graph):
            folder = gfile.join(self.get_logdir(), PLUGINS_DIR, cast(str, plugin.plugin_name))
            gfile.makedirs(folder)
            for name, content in plugin.assets().items():
                with GFile(gfile.join(folder, name), "w") as file:
                    file.write(content)

    def add_graph(
        self, graph: Graph | Message, global_step: SupportsInt | None = None, graph_def: Message | None = None
    ) -> None:
        """Writes a Graph, with its shapes and plugin assets, or a GraphDef."""
        self._add_graph(graph, global_step, graph_def)

    def add_meta_graph(self, meta_graph_def: Message, global_step: SupportsInt | None = None) -> None:
        """Writes a `MetaGraphDef`."""
        if not isinstance(meta_graph_def, messages.MetaGraphDef):
            raise TypeError(f"meta_graph_def must be type MetaGraphDef, saw type: {type(meta_graph_def)}")
        self._add(global_step, meta_graph_def=meta_graph_def.SerializeToString())

    def add_run_metadata(self, run_metadata: Message, tag: str, global_step: SupportsInt | None = None) -> None:
        """Writes a run's `RunMetadata`. Each `tag` can be used once."""
        if tag in self._run_tags:
            raise ValueError("The provided tag was already used for this event type")
        self._run_tags.add(tag)
        self._add(global_step, tagged_run_metadata={"tag": tag, "run_metadata": run_metadata.SerializeToString()})

    def flush(self) -> None:
        """Makes sure that every event so far is in the file."""
        if not self._closed:
            self.event_writer.flush()

    def close(self) -> None:
        """Closes the file; `reopen` starts another."""
        self.event_writer.close()
        self._closed = True

    def reopen(self) -> None:
        """Starts a new file, if the writer was closed."""
        self.event_writer.reopen()
        self._closed = False


class FileWriterCache:
    """One `FileWriter` for each folder."""

    writer_class: ClassVar[Any] = FileWriter
    _cache: ClassVar[dict[Path, FileWriter]] = {}
    _lock = threading.RLock()

    @staticmethod
    def get(logdir: Path) -> FileWriter:
        """The folder's writer. A new one starts with the default graph."""
        with FileWriterCache._lock:
            if logdir not in FileWriterCache._cache:
                FileWriterCache._cache[logdir] = FileWriterCache.writer_class(logdir, graph=get_default_graph())
            return FileWriterCache._cache[logdir]

    @staticmethod
    def clear() -> None:
        """Closes and forgets every writer."""
        with FileWriterCache._lock:
            while FileWriterCache._cache:
                FileWriterCache._cache.popitem()[1].close()
