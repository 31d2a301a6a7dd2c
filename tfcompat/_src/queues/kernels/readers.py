"""Readers: they take file names from a queue, and give one record after another."""

import contextlib
import itertools
import threading
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tfcompat._src.formats import records
from tfcompat._src.formats.files import paths
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import scalar_shape, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.protos import messages
from tfcompat._src.queues.kernels.queue_state import Queue
from tfcompat._src.queues.kernels.waiting import acquire
from tfcompat._src.types import dtypes, errors
from tfcompat._src.types.arrays import Array, Dims, Opaque
from tfcompat._src.types.cell import ResourceStore
from tfcompat._src.types.checks import invalid

Record = tuple[bytes, bytes]
_CHUNK_BYTES = 1 << 16


def text_lines(path: Any) -> Iterator[bytes]:
    """A file's lines without their LF or CRLF. A byte-order mark stays, as it does in TensorFlow."""
    with paths.os_errors(path), paths.open_file(path, "rb") as file:
        while block := file.read(_CHUNK_BYTES) + file.readline():
            lines = block.replace(b"\r\n", b"\n").split(b"\n")
            last = lines.pop().removesuffix(b"\r")
            yield from lines
            if last:
                yield last


def _lines(path: bytes, *, skip_header_lines: int) -> Iterator[Record]:
    for number, line in itertools.islice(enumerate(text_lines(path), 1), skip_header_lines, None):
        yield b"%b:%d" % (path, number), line


def _tf_records(path: bytes, *, compression_type: str) -> Iterator[Record]:
    with contextlib.closing(records.RecordReader(path, compression_type)) as reader:
        start = 0
        for record in reader:
            yield b"%b:%d" % (path, start), record
            start = reader.offset


def _fixed_records(
    path: bytes, *, header_bytes: int, record_bytes: int, footer_bytes: int, hop_bytes: int, encoding: str
) -> Iterator[Record]:
    if record_bytes <= 0 or min(header_bytes, footer_bytes, hop_bytes) < 0:
        raise invalid("record_bytes must be positive, and header_bytes, footer_bytes and hop_bytes at least 0.")
    with records.open_decompressed(path, encoding) as file:
        held, start = bytearray(), header_bytes  # where the next record starts, within what is held
        for number in itertools.count():
            while len(held) < start + record_bytes + footer_bytes:
                passed = min(start, len(held))
                del held[:passed]
                start -= passed
                try:
                    chunk = file.read(_CHUNK_BYTES)
                except zlib.error as error:
                    raise paths.data_loss(paths.as_text(path), f"record {number} cannot be inflated: {error}") from None
                if not chunk:
                    return
                held += chunk
            yield b"%b:%d" % (path, number), bytes(held[start : start + record_bytes])
            start += hop_bytes or record_bytes


def _whole_file(path: bytes) -> Iterator[Record]:
    yield path, paths.read_bytes(path)


def _identity(work: bytes) -> Iterator[Record]:
    yield work, work


class Reader(Opaque):
    """With `single`, each unit of work is one record, so the counts are all the state there is."""

    def __init__(self, label: str, open_work: Callable[[bytes], Iterator[Record]], single: bool) -> None:
        self._label, self._open_work, self._single = label, open_work, single
        self._lock = threading.Lock()
        self.reset()

    def reset(self) -> None:
        self.records_produced = self.units_completed = 0
        self._records: Iterator[Record] | None = None
        self._damage: errors.OpError | None = None

    def read(self, queue: Queue, count: int) -> list[Record]:
        """At least one record and at most `count`, all from one unit of work."""
        queue.check_types([dtypes.string])
        acquire(self._lock)
        try:
            found: list[Record] = []
            while count > 0 and not found:
                if self._damage is not None:
                    raise errors.DataLossError(None, None, self._damage.message)
                if self._records is None:
                    self._records = self._open_work(np.asarray(queue.dequeue()[0], object).item())
                found = self._take(self._records, count)
            self.records_produced += len(found)
            return found
        finally:
            self._lock.release()

    def _take(self, source: Iterator[Record], count: int) -> list[Record]:
        self._records = None
        try:
            found = list(itertools.islice(source, count))
        except errors.DataLossError as error:
            self._damage = error  # going on would drop the rest of the file in silence
            raise
        if self._single or len(found) < count:
            self.units_completed += 1
        else:
            self._records = source
        return found

    def _require_single(self) -> None:
        if not self._single:
            raise errors.UnimplementedError(None, None, f"{self._label} cannot save or restore its state.")

    def state(self) -> bytes:
        self._require_single()
        units = {"work_started": self.units_completed, "work_finished": self.units_completed}
        return messages.ReaderBaseState(num_records_produced=self.records_produced, **units).SerializeToString()

    def restore(self, data: bytes) -> None:
        from google.protobuf.message import DecodeError

        self._require_single()
        self.reset()
        try:
            state = messages.ReaderBaseState.FromString(data)
        except DecodeError:
            raise invalid(f"Could not parse state for {self._label}: {data[:80]!r}") from None
        if not 0 <= state.work_finished <= state.work_started:
            raise invalid(f"Inconsistent work started vs. finished when restoring in {self._label}")
        self.records_produced, self.units_completed = state.num_records_produced, state.work_finished


def _register(kind: str, read: Callable[..., Iterator[Record]], attrs: str = "") -> None:
    def make(
        store: ResourceStore, node_name: str, *, container: str = "", shared_name: str = "", **options: Any
    ) -> Any:
        reader = Reader(f"{kind} '{node_name}'", lambda work: read(work, **options), single=not attrs)
        return store.named(container, shared_name or node_name, lambda: reader)

    op(
        name=f"{kind}V2",
        outputs="reader_handle: resource",
        attrs=attrs,
        shape=scalar_shape,
        creates=True,
        every_attr=True,
    )(make)


_register("IdentityReader", _identity)
_register("WholeFileReader", _whole_file)
_register("TextLineReader", _lines, "skip_header_lines: int = 0")
_register("TFRecordReader", _tf_records, "compression_type: string = ''")
_register(
    "FixedLengthRecordReader",
    _fixed_records,
    "header_bytes: int = 0; record_bytes: int; footer_bytes: int = 0; hop_bytes: int = 0; encoding: string = ''",
)

_READER = "reader_handle: resource"


@op(
    inputs=f"{_READER}, queue_handle: resource",
    outputs="key: string, value: string",
    shape=lambda *_: [(), ()],
    host=True,
)
def ReaderReadV2(reader: Reader, queue: Queue) -> Record:
    return reader.read(queue, 1)[0]


def _batch_shapes(reader: Tensor, queue: Tensor, count: Tensor) -> list[Dims]:
    with_rank(count.dims, 0)
    return [(None,), (None,)]


@op(
    inputs=f"{_READER}, queue_handle: resource, num_records: int64",
    outputs="keys: string, values: string",
    shape=_batch_shapes,
    host=True,
)
def ReaderReadUpToV2(reader: Reader, queue: Queue, num_records: Array) -> tuple[Array, ...]:
    return tuple(np.array(reader.read(queue, int(num_records)), object).reshape(-1, 2).T)


@op(inputs=_READER, outputs="records_produced: int64", shape=scalar_shape, host=True)
def ReaderNumRecordsProducedV2(reader: Reader) -> Array:
    return np.array(reader.records_produced, np.int64)


@op(inputs=_READER, outputs="units_completed: int64", shape=scalar_shape, host=True)
def ReaderNumWorkUnitsCompletedV2(reader: Reader) -> Array:
    return np.array(reader.units_completed, np.int64)


@op(inputs=_READER, outputs="state: string", shape=scalar_shape, host=True)
def ReaderSerializeStateV2(reader: Reader) -> Array:
    return np.array(reader.state(), object)


def _one_state(reader: Tensor, state: Tensor) -> None:
    with_rank(state.dims, 0)


@op(inputs=f"{_READER}, state: string", shape=_one_state, host=True)
def ReaderRestoreStateV2(reader: Reader, state: Array) -> None:
    reader.restore(state.item())


@op(inputs=_READER, host=True)
def ReaderResetV2(reader: Reader) -> None:
    reader.reset()
