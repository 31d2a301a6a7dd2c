"""The resource behind `tf.summary.create_file_writer`, and the ops that write through it."""

from __future__ import annotations

import itertools
import os
import threading
import time
import weakref
from typing import TYPE_CHECKING, Any

from tfcompat._src.formats.events import EventWriter
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import scalar_shape
from tfcompat._src.protos import messages
from tfcompat._src.summary.kernels import summaries
from tfcompat._src.summary.kernels.summaries import only
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array, Opaque
from tfcompat._src.types.cell import ResourceStore
from tfcompat._src.types.dtypes import DType
from tfcompat._src.variables.kernels.assign import ANONYMOUS

if TYPE_CHECKING:
    from google.protobuf.message import Message

_file_numbers = itertools.count()


class _QueuedFile:
    """An event file that is written once more than `max_queue` events wait, or the oldest flush is too long ago."""

    def __init__(self, logdir: bytes, suffix: bytes, max_queue: int, flush_millis: int) -> None:
        ending = f".{os.getpid()}.{next(_file_numbers)}{os.fsdecode(suffix)}"
        self._file = EventWriter(os.fsdecode(logdir), ending)
        self._max_queue, self._patience = max_queue, flush_millis / 1000
        self._waiting: list[Message | bytes] = []
        self._flushed_at = time.monotonic()
        self._lock = threading.RLock()

    def add(self, event: Message | bytes) -> None:
        with self._lock:
            self._waiting.append(event)
            if len(self._waiting) > self._max_queue or time.monotonic() - self._flushed_at > self._patience:
                self.flush()

    def flush(self) -> None:
        with self._lock:
            for event in self._waiting:
                self._file.write(event)
            self._waiting.clear()
            self._file.flush()
            self._flushed_at = time.monotonic()

    def close(self) -> None:
        self.flush()
        self._file.close()


class Writer(Opaque):
    def __init__(self, name: str) -> None:
        self._name = name
        self._file: _QueuedFile | None = None
        self._close: Any = None

    def open(self, *settings: Any) -> None:
        if self._file is None:
            self._file = _QueuedFile(*settings)
            self._close = weakref.finalize(self, self._file.close)  # also at exit, so that no event is lost

    @property
    def file(self) -> _QueuedFile:
        if self._file is None:
            message = f"Resource {self._name} does not exist: the summary writer is closed, or its init() never ran."
            raise errors.NotFoundError(None, None, message)
        return self._file

    def add(self, step: Array, **content: object) -> None:
        self.file.add(messages.Event(wall_time=time.time(), step=only(step, "step"), **content))

    def release(self) -> None:
        if self._file is not None:
            self._file = None
            self._close()


@op(outputs="writer: resource", shape=scalar_shape, creates=True)
def SummaryWriter(store: ResourceStore, node_name: str, *, shared_name: str = "", container: str = "") -> Any:
    key = "" if shared_name == ANONYMOUS else shared_name or node_name
    return store.named(container, key, lambda: Writer(key or "SummaryWriter"))


def _writing(inputs: str = "", attrs: str = "", **options: Any) -> Any:
    return op(inputs=f"writer: resource{inputs and ', '}{inputs}", attrs=attrs, host=True, stateful=True, **options)


@_writing("logdir: string, max_queue: int32, flush_millis: int32, filename_suffix: string")
def CreateSummaryFileWriter(
    writer: Writer, logdir: Array, max_queue: Array, flush_millis: Array, filename_suffix: Array
) -> None:
    limits = only(max_queue, "max_queue"), only(flush_millis, "flush_millis")
    writer.open(only(logdir, "logdir"), only(filename_suffix, "filename_suffix"), *limits)


@_writing()
def FlushSummaryWriter(writer: Writer) -> None:
    writer.file.flush()


@_writing()
def CloseSummaryWriter(writer: Writer) -> None:
    writer.release()


@_writing("step: int64, tensor: T, tag: string, summary_metadata: string", exact=True)
def WriteSummary(writer: Writer, step: Array, tensor: Array, tag: Array, summary_metadata: Array, *, T: DType) -> None:
    writer.add(step, summary=summaries.tensor_summary(tag, tensor, T, summary_metadata))


@_writing("step: int64, tensor: string")
def WriteRawProtoSummary(writer: Writer, step: Array, tensor: Array) -> None:
    merged = messages.Summary()
    for index, data in enumerate(tensor.flat):
        if (summary := summaries.parsed_summary(data)) is None:
            raise errors.DataLossError(
                None, None, f"Bad tf.compat.v1.Summary binary proto tensor string at index {index}"
            )
        merged.MergeFrom(summary)
    writer.add(step, summary=merged)


@_writing("step: int64, tag: string, value: T", "T: real")
def WriteScalarSummary(writer: Writer, step: Array, tag: Array, value: Array) -> None:
    writer.add(step, summary=summaries.scalar_summary(tag, value.reshape(()) if value.size == 1 else value))


@_writing("step: int64, tag: string, values: T", "T: real|bool = float32")
def WriteHistogramSummary(writer: Writer, step: Array, tag: Array, values: Array) -> None:
    writer.add(step, summary=summaries.histogram_summary(tag, values))


@_writing(
    "step: int64, tag: string, tensor: T, bad_color: uint8",
    "max_images: int = 3; T: float16|float32|float64|uint8 = float32",
)
def WriteImageSummary(
    writer: Writer, step: Array, tag: Array, tensor: Array, bad_color: Array, *, max_images: int
) -> None:
    writer.add(step, summary=summaries.image_summary(tag, tensor, max_images, bad_color))


@_writing("step: int64, tag: string, tensor: float32, sample_rate: float32")
def WriteAudioSummary(
    writer: Writer, step: Array, tag: Array, tensor: Array, sample_rate: Array, *, max_outputs: int = 3
) -> None:
    writer.add(step, summary=summaries.audio_summary(tag, tensor, sample_rate, max_outputs))


@_writing("step: int64, tensor: string")
def WriteGraphSummary(writer: Writer, step: Array, tensor: Array) -> None:
    writer.add(step, graph_def=only(tensor, "tensor"))


@_writing("event: string")
def ImportEvent(writer: Writer, event: Array) -> None:
    writer.file.add(only(event, "event"))
