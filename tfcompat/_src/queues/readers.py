"""TensorFlow 1's readers, which turn a queue of file names into (key, value) records."""

from __future__ import annotations

from typing import cast

from tfcompat._src.formats.records import TFRecordOptions
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.queues.queues import QueueBase


def _queue_ref(queue: QueueBase | Tensor) -> Tensor:
    return cast("Tensor", getattr(queue, "queue_ref", queue))


class ReaderBase:
    """Reads (key, value) records from the files that a queue names, and keeps its place between runs.

    Readers work only in graphs: making one eagerly raises RuntimeError.
    """

    def __init__(self, reader_ref: Tensor, supports_serialize: bool = False) -> None:
        if executing_eagerly():
            raise RuntimeError("Readers are not supported when eager execution is enabled. Use tf.data instead.")
        self._reader_ref, self._supports_serialize = reader_ref, supports_serialize

    reader_ref = property(lambda self: self._reader_ref)
    supports_serialize = property(lambda self: self._supports_serialize)

    def read(self, queue: QueueBase | Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
        """The next key and value. It takes another file name from `queue` when it needs one."""
        return raw.ReaderReadV2(self._reader_ref, _queue_ref(queue), name=name)

    def read_up_to(
        self, queue: QueueBase | Tensor, num_records: TensorLike, name: str | None = None
    ) -> tuple[Tensor, Tensor]:
        """Vectors of keys and values, which are shorter at the end of a file."""
        return raw.ReaderReadUpToV2(self._reader_ref, _queue_ref(queue), num_records, name=name)

    def num_records_produced(self, name: str | None = None) -> Tensor:
        """How many records it has given, as an int64 scalar."""
        return raw.ReaderNumRecordsProducedV2(self._reader_ref, name=name)

    def num_work_units_completed(self, name: str | None = None) -> Tensor:
        """How many files it has read to the end, as an int64 scalar."""
        return raw.ReaderNumWorkUnitsCompletedV2(self._reader_ref, name=name)

    def serialize_state(self, name: str | None = None) -> Tensor:
        """Its place as a string for `restore_state`, if it `supports_serialize`."""
        return raw.ReaderSerializeStateV2(self._reader_ref, name=name)

    def restore_state(self, state: TensorLike, name: str | None = None) -> Operation | None:
        """An op that returns it to a place that `serialize_state` gave."""
        return raw.ReaderRestoreStateV2(self._reader_ref, state, name=name)

    def reset(self, name: str | None = None) -> Operation | None:
        """An op that drops the current file and sets the counts to 0."""
        return raw.ReaderResetV2(self._reader_ref, name=name)


class IdentityReader(ReaderBase):
    """Gives each queued string as both key and value."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(raw.IdentityReaderV2(name=name), supports_serialize=True)


class WholeFileReader(ReaderBase):
    """Gives each file's name and contents."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(raw.WholeFileReaderV2(name=name), supports_serialize=True)


class TextLineReader(ReaderBase):
    """Gives lines, with keys like `file:1`."""

    def __init__(self, skip_header_lines: int | None = None, name: str | None = None) -> None:
        super().__init__(raw.TextLineReaderV2(skip_header_lines=skip_header_lines, name=name))


class TFRecordReader(ReaderBase):
    """Gives records, keyed by file and offset."""

    def __init__(self, name: str | None = None, options: TFRecordOptions | str | int | None = None) -> None:
        compression = TFRecordOptions.get_compression_type_string(options)
        super().__init__(raw.TFRecordReaderV2(compression_type=compression, name=name))


class FixedLengthRecordReader(ReaderBase):
    """Gives records of one size that start `hop_bytes` apart, or one after another."""

    def __init__(
        self,
        record_bytes: int,
        header_bytes: int | None = None,
        footer_bytes: int | None = None,
        hop_bytes: int | None = None,
        name: str | None = None,
        encoding: str | None = None,
    ) -> None:
        sizes = {"header_bytes": header_bytes, "footer_bytes": footer_bytes, "hop_bytes": hop_bytes}
        super().__init__(
            raw.FixedLengthRecordReaderV2(record_bytes=record_bytes, encoding=encoding, name=name, **sizes)
        )
