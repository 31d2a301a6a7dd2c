"""TFRecord files, plain or compressed: each record is a length, its checksum, the bytes and their checksum."""

from __future__ import annotations

import dataclasses
import functools
import io
import itertools
import os
import struct
import sys
import zlib
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from tfcompat._src.formats.encoding import masked_crc, masked_crcs
from tfcompat._src.formats.files import paths, remote_streams
from tfcompat._src.types import errors
from tfcompat._src.util import text

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path

_HEADER = struct.Struct("<QI")
FRAME_BYTES = _HEADER.size + 4  # what a file adds to each record
_BUFFER_BYTES = 1 << 17
_LARGEST_IN_A_BLOCK = _BUFFER_BYTES // 8
_STEP_BYTES = 1 << 20
_GZIP_BITS = 16


class TFRecordCompressionType:
    """The numbers for a TFRecord file's compression. The strings "", "ZLIB" and "GZIP" do as well."""

    NONE = 0
    ZLIB = 1
    GZIP = 2


@dataclasses.dataclass(eq=False)
class TFRecordOptions:
    """How a file is compressed. The buffer sizes do not change what is written."""

    compression_type_map: ClassVar[dict[int, str]] = {0: "", 1: "ZLIB", 2: "GZIP"}

    compression_type: Any = None
    flush_mode: int | None = None
    input_buffer_size: int | None = None
    output_buffer_size: int | None = None
    window_bits: int | None = None
    compression_level: int | None = None
    compression_method: int | None = None
    mem_level: int | None = None
    compression_strategy: int | None = None

    def __post_init__(self) -> None:
        self.get_compression_type_string(self)

    @classmethod
    def get_compression_type_string(cls, options: Any) -> str:
        if isinstance(options, TFRecordOptions):
            return cls.get_compression_type_string(options.compression_type)
        name = cls.compression_type_map.get(options or 0, options)
        name = name.decode() if isinstance(name, bytes) else name
        if name not in cls.compression_type_map.values():
            raise ValueError(f'Not a valid compression_type: "{options}"')
        return name


def _compressor(options: TFRecordOptions) -> Any:
    kind = options.get_compression_type_string(options)
    if not kind:
        return None
    chosen = (options.compression_level, options.compression_method, options.window_bits, options.mem_level)
    defaults = (zlib.Z_DEFAULT_COMPRESSION, zlib.DEFLATED, zlib.MAX_WBITS + _GZIP_BITS * (kind == "GZIP"), 9)
    settings = [default if value is None else value for value, default in zip(chosen, defaults, strict=True)]
    return zlib.compressobj(*settings, options.compression_strategy or zlib.Z_DEFAULT_STRATEGY)  # type: ignore


class TFRecordWriter:
    """Writes records to a new file, replacing any that is there. `options` may be just "GZIP" or "ZLIB".

    >>> with tf.io.TFRecordWriter("data.tfrecord") as writer:
    ...     writer.write(b"one")
    >>> list(tf.compat.v1.io.tf_record_iterator("data.tfrecord"))
    [b'one']
    """

    def __init__(self, path: Path, options: Any = None) -> None:
        self._file: Any = None
        options = options if isinstance(options, TFRecordOptions) else TFRecordOptions(options)
        self._path: Any = path  # shown in errors as it was given
        self._compressor, self._flush_mode = _compressor(options), options.flush_mode
        with paths.os_errors(path):
            self._file = paths.open_file(path, "wb")
        if paths.is_remote(path):
            remote_streams.before_exit(self, "_finish_for_now")

    def _check_open(self) -> None:
        if self._file is None:
            raise errors.FailedPreconditionError(None, None, f"Writer is closed: {self._path}")

    def write(self, record: str | bytes) -> None:
        """Appends one record. Text is written as UTF-8."""
        self._check_open()
        record = text.as_bytes(record)
        length = struct.pack("<Q", len(record))
        data = length + struct.pack("<I", masked_crc(length)) + record + struct.pack("<I", masked_crc(record))
        if self._compressor:
            data = self._compressor.compress(data) + self._compressor.flush(self._flush_mode or zlib.Z_NO_FLUSH)
        try:
            self._file.write(data)
        except OSError as error:
            raise paths.translated(error, self._path) from None

    def flush(self) -> None:
        """Hands what was written to the operating system or the object store, so that readers see it."""
        self._check_open()
        with paths.os_errors(self._path):
            if self._compressor:
                self._file.write(self._compressor.flush(zlib.Z_SYNC_FLUSH))
            self._file.flush()

    def _finish_for_now(self) -> None:
        """At exit, when a later handler may still write. A compressed file is not whole until it is closed."""
        if self._file is not None:
            self.close() if self._compressor else self.flush()

    def _finish(self) -> None:
        """Uses no name of this module, since at exit they may be gone before the writer is."""
        file, self._file = self._file, None
        if file is not None:
            with file:
                if self._compressor:
                    file.write(self._compressor.flush())

    def close(self) -> None:
        """Completes the file. Writing after that raises FailedPreconditionError."""
        with paths.os_errors(self._path):
            self._finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self._finish()


class _Inflated(io.RawIOBase):
    """The decompressed bytes of a file, of one gzip member or several."""

    def __init__(self, file: IO[bytes], window_bits: int) -> None:
        self._file, self._window_bits = file, window_bits
        self._stream = zlib.decompressobj(window_bits)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            pending = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail
            pending = pending or self._file.read(1 << 16)
            if self._stream.eof:
                if not pending:
                    return 0
                self._stream = zlib.decompressobj(self._window_bits)
            data = self._stream.decompress(pending, len(buffer))
            if data or not pending:
                buffer[: len(data)] = data
                return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()


def open_decompressed(path: Path, compression: TFRecordOptions | str | bytes | int | None = None) -> Any:
    """A binary file to read, through "GZIP" or "ZLIB" if asked. Reading damaged data raises `zlib.error`."""
    kind = TFRecordOptions.get_compression_type_string(compression)
    with paths.os_errors(path):
        file = paths.open_file(path, "rb", _BUFFER_BYTES)
    return (
        io.BufferedReader(_Inflated(file, zlib.MAX_WBITS + _GZIP_BITS * (kind == "GZIP")), _BUFFER_BYTES)
        if kind
        else file
    )


@functools.lru_cache(maxsize=4096)
def _length_in(header: bytes) -> int:
    """The length of the record that follows, or -1 if the header is damaged or cut short."""
    if len(header) < _HEADER.size:
        return -1
    length, crc = _HEADER.unpack(header)
    return min(length, sys.maxsize) if masked_crc(header[:8]) == crc else -1


def _whole_records(data: bytes) -> list[bytes]:
    """The records at the start of `data`, up to the first that is damaged or cut short. No Python runs for each."""
    read = io.BytesIO(data).read
    lengths = iter(map(_length_in, map(read, itertools.repeat(_HEADER.size))).__next__, -1)
    parts = list(map(read, itertools.chain.from_iterable(zip(lengths, itertools.repeat(4)))))
    checksums = b"".join(parts[1::2])
    found = parts[: len(checksums) // 4 * 2 : 2]
    damaged = np.frombuffer(checksums, "<u4", len(found)) != masked_crcs(found)
    return found[: min(damaged.nonzero()[0], default=None)]


class RecordReader:
    """Iterates over a file's records. After the end, or a record cut short, it goes on if the file has grown."""

    def __init__(self, path: Path, options: Any = None) -> None:
        self._file: Any = None
        self._path, self._options = paths.as_text(path), options
        self._compressed = bool(TFRecordOptions.get_compression_type_string(options))
        self.offset = 0
        self.reopen()

    def reopen(self) -> None:
        self.close()
        self._file, self._astray = open_decompressed(self._path, self._options), self.offset > 0

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    __del__ = close

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> bytes:
        if self._file is None:
            raise errors.FailedPreconditionError(None, None, f"Reader is closed: {self._path}")
        try:
            if self._astray:
                self._return_to_offset()
            self._astray = True
            record = self._read_record()
        except zlib.error as error:
            raise self._not_inflated(error) from None
        self._astray = False
        if record is None:
            raise StopIteration
        self.offset += len(record) + FRAME_BYTES
        return record

    def blocks(self) -> Iterator[list[bytes]]:
        """The rest of the records, as many at a time as one read of the file brings."""
        for record in self:
            yield [record]
            if len(record) < _LARGEST_IN_A_BLOCK:
                try:
                    found = _whole_records(self._file.peek())
                except zlib.error as error:
                    raise self._not_inflated(error) from None
                self.offset += len(self._file.read(sum(map(len, found)) + FRAME_BYTES * len(found)))
                yield found

    def _not_inflated(self, error: zlib.error) -> errors.DataLossError:
        return self._damaged(f"inflate() failed ({error}), so there is no")

    def _return_to_offset(self) -> None:
        if not self._compressed:
            self._file.seek(self.offset)
            return
        self.reopen()
        for start in range(0, self.offset, _STEP_BYTES):
            self._file.read(min(_STEP_BYTES, self.offset - start))

    def _damaged(self, how: str) -> errors.DataLossError:
        hint = "" if self.offset else " (Is it a TFRecord file, and is the compression_type right?)"
        return errors.DataLossError(None, None, f"{how} record at {self.offset} in {self._path}{hint}")

    def _read_record(self) -> bytes | None:
        header = self._file.read(_HEADER.size)
        if not header:
            return None
        if len(header) < _HEADER.size:
            raise self._damaged("truncated")
        if (length := _length_in(header)) < 0:
            raise self._damaged("corrupted")
        record = self._file.read(length) if length <= _STEP_BYTES else self._read_long(length)
        footer = self._file.read(4)
        if len(record) < length or len(footer) < 4:
            raise self._damaged("truncated")
        if masked_crc(record) != int.from_bytes(footer, "little"):
            raise self._damaged("corrupted")
        return record

    def _read_long(self, length: int) -> bytes:
        """Allocates no more than the file really holds, whatever length it claims."""
        if not (self._compressed or paths.is_remote(self._path)):
            return self._file.read(length) if length <= os.fstat(self._file.fileno()).st_size else b""
        parts = []
        while length and (part := self._file.read(min(length, _STEP_BYTES))):
            parts.append(part)
            length -= len(part)
        return b"".join(parts)

    def read(self, offset: int) -> tuple[bytes, int]:
        """The record that starts at `offset`, and the offset of the next."""
        self.offset, self._astray = offset, True
        for record in self:
            return record, self.offset
        raise IndexError(f"Out of range at reading offset {offset}")


def tf_record_iterator(path: Path, options: Any = None) -> Iterator[bytes]:
    """The records of a TFRecord file, as bytes. One that is damaged or cut short raises DataLossError."""
    return RecordReader(path, options)


def tf_record_random_reader(path: Path) -> RecordReader:
    return RecordReader(path)
