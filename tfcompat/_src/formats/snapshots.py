"""The folder of a saved dataset, as TensorFlow lays it out.

`snapshot.metadata` names the finished run, whose files are `RUN/SHARD.shard/PART.snapshot`. Each is a TFRecord file
with one TensorProto for each part of each element. The metadata is written last, so a reader sees only whole runs.
"""

from __future__ import annotations

import contextlib
import io
import os
import time
import zlib
from collections.abc import Sequence
from typing import IO, TYPE_CHECKING

from tfcompat._src.formats import records
from tfcompat._src.formats.encoding import snappy, unsnappy
from tfcompat._src.formats.files import gfile, paths, remote
from tfcompat._src.protos import messages
from tfcompat._src.types import errors
from tfcompat._src.types.dtypes import DType

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

VERSION = 2
_METADATA = "snapshot.metadata"
_BLOCK_BYTES = 1 << 17  # TensorFlow reads no Snappy block of over 256 KiB, compressed or not


class _SnappyBlocks:
    """A compressor with zlib's methods. Each block follows its compressed size, in four big-endian bytes."""

    def __init__(self) -> None:
        self._pending = b""

    def _blocks(self, size: int) -> bytes:
        ready, self._pending = self._pending[:size], self._pending[size:]
        blocks = (snappy(ready[start : start + _BLOCK_BYTES]) for start in range(0, size, _BLOCK_BYTES))
        return b"".join(len(block).to_bytes(4, "big") + block for block in blocks)

    def compress(self, data: bytes) -> bytes:
        self._pending += data
        return self._blocks(len(self._pending) // _BLOCK_BYTES * _BLOCK_BYTES)

    def flush(self, mode: int = zlib.Z_FINISH) -> bytes:
        return b"" if mode == zlib.Z_NO_FLUSH else self._blocks(len(self._pending))


class _FromSnappyBlocks(io.RawIOBase):
    def __init__(self, path: str) -> None:
        self._path, self._block = path, io.BytesIO()
        self._file: IO[bytes] = io.BytesIO()
        self._file = records.open_decompressed(path)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: WriteableBuffer) -> int:
        while not (count := self._block.readinto(buffer)) and (header := self._file.read(4)):
            try:
                self._block = io.BytesIO(unsnappy(self._file.read(int.from_bytes(header, "big"))))
            except ValueError as error:
                raise paths.data_loss(self._path, f"{error}; is the compression right?") from None
        return count

    def close(self) -> None:
        self._file.close()
        super().close()


class _SnappyReader(records.RecordReader):
    def reopen(self) -> None:
        self.close()
        self._file = io.BufferedReader(_FromSnappyBlocks(self._path), _BLOCK_BYTES)
        self._compressed, self._astray = True, self.offset > 0


class _SnappyWriter(records.TFRecordWriter):
    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._compressor = _SnappyBlocks()


def _record_compression(compression: str) -> str:
    """As in TensorFlow, any other name, such as the "NONE" of its manual, means no compression."""
    return compression if compression in ("GZIP", "ZLIB") else ""


def open_part(path: str, compression: str, offset: int = 0) -> records.RecordReader:
    """The records of one file, from `offset` on."""
    reader = (_SnappyReader if compression == "SNAPPY" else records.RecordReader)(
        path, _record_compression(compression)
    )
    if offset:
        reader.offset = offset
        reader.reopen()
    return reader


def finished_run(folder: str) -> messages.SnapshotMetadataRecord | None:
    """What the folder says of its last finished run, if it has one."""
    from google.protobuf.message import DecodeError

    if not gfile.exists(path := os.path.join(folder, _METADATA)):
        return None
    try:
        metadata = messages.SnapshotMetadataRecord.FromString(paths.read_bytes(path))
    except DecodeError:
        raise paths.data_loss(path, "it does not describe a saved dataset") from None
    if metadata.finalized and metadata.version != VERSION:
        message = f"{folder} holds a dataset in format {metadata.version}, and only format {VERSION} can be read."
        raise errors.UnimplementedError(None, None, message)
    return metadata if metadata.finalized else None


def _entries(folder: str, suffix: str) -> list[str]:
    names = (name.rstrip("/") for name in gfile.listdir(folder)) if gfile.isdir(folder) else ()
    return [os.path.join(folder, name) for name in sorted(names) if name.endswith(suffix)]


def shards_of(folder: str, run_id: str) -> list[str]:
    return _entries(os.path.join(folder, run_id), ".shard")


def parts_of(shard: str) -> list[str]:
    return _entries(shard, ".snapshot")


class RunWriter:
    """Writes a new run, or goes on from the place that `keep` gave. A run that nothing can go on with is removed."""

    def __init__(self, folder: str, compression: str, place: Sequence[int] | None = None) -> None:
        self._is_kept = place is not None
        self._files: dict[int, records.TFRecordWriter] = {}
        self._id, self._part, self.count = place or (int.from_bytes(os.urandom(7)), 0, 0)
        self._folder, self._compression, self._own = folder, compression, os.path.join(folder, str(self._id))
        self._stale_parts_may_exist = place is not None

    def _name(self) -> str:
        return f"{self._part:08d}.snapshot"

    def _drop_stale_parts(self) -> None:
        """Removes what the interrupted writer added after the place that this one starts from."""
        if self._stale_parts_may_exist:
            for shard in shards_of(self._folder, str(self._id)):
                for part in parts_of(shard):
                    if os.path.basename(part) >= self._name():
                        gfile.remove(part)
        self._stale_parts_may_exist = False

    def write(self, shard: int, encoded: Sequence[bytes]) -> None:
        """Adds one element to a shard."""
        if (file := self._files.get(shard)) is None:
            self._drop_stale_parts()
            gfile.makedirs(folder := os.path.join(self._own, f"{shard % 2**64:08d}.shard"))
            path, kind = os.path.join(folder, self._name()), _record_compression(self._compression)
            is_snappy = self._compression == "SNAPPY"
            file = self._files[shard] = _SnappyWriter(path) if is_snappy else records.TFRecordWriter(path, kind)
        for record in encoded:
            file.write(record)
        self.count += 1

    def _close_files(self) -> None:
        self._part += bool(self._files)
        while self._files:
            self._files.popitem()[1].close()

    def keep(self) -> list[int]:
        """Completes the open files, and returns the place from which another writer can go on."""
        self._close_files()
        self._is_kept = True
        return [self._id, self._part, self.count]

    def finish(self, types: Sequence[DType], fingerprint: str = "") -> None:
        """Makes this run the one that readers get."""
        self._drop_stale_parts()
        self._close_files()
        metadata = messages.SnapshotMetadataRecord(
            graph_hash=fingerprint,
            run_id=str(self._id),
            creation_timestamp=time.time_ns() // 1000,
            version=VERSION,
            dtype=[dtype.as_datatype_enum for dtype in types],
            num_elements=self.count,
            finalized=True,
        )
        gfile.makedirs(self._folder)
        self._is_kept, path = True, os.path.join(self._folder, _METADATA)
        if self.count and gfile.exists(path) and not remote.is_url(own := paths.located(self._own)):
            with paths.os_errors(own):
                paths.flush_all(own)  # a crash of the machine must not cost the run that this one replaces
        paths.write_atomically(path, metadata.SerializeToString())

    def discard(self) -> None:
        """Removes the run, unless it is finished or was kept."""
        if not self._is_kept and self._files:
            with contextlib.suppress(errors.OpError):
                self._close_files()
            with contextlib.suppress(errors.OpError):
                gfile.rmtree(self._own)

    __del__ = discard
