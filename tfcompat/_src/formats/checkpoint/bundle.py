"""TensorFlow's V2 checkpoint: a table in PREFIX.index that points into PREFIX.data-00000-of-0000N."""

import contextlib
import functools
import math
import os
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat._src.formats.checkpoint import contents, slices, table
from tfcompat._src.formats.checkpoint.contents import Item
from tfcompat._src.formats.checkpoint.slices import Extents, Shape
from tfcompat._src.formats.encoding import crc32c, mask, masked_crc, raw_bytes, read_varint, varint
from tfcompat._src.formats.files import paths, remote, staging
from tfcompat._src.formats.files.held_files import HeldFile, hold
from tfcompat._src.protos import messages
from tfcompat._src.types import dtypes, errors
from tfcompat._src.util.text import as_bytes

_VERSION = 1
# Small enough that the checksum finds the bytes still in the processor's cache.
_STEP_BYTES = 1 << 20
_SHARDS_HELD_OPEN = 128
_SMALL_BYTES = 1 << 14


def data_path(prefix: str, shard: int, shards: int) -> str:
    return f"{prefix}.data-{shard:05d}-of-{shards:05d}"


def write(prefix: str, shards: Sequence[Sequence[Item]]) -> None:
    """Writes one data file for each list of items, and the index, under a prefix that nobody reads yet."""
    shards = shards or [[]]
    entries = contents.organize(item for shard in shards for item in shard)
    shard_of = {id(item): number for number, shard in enumerate(shards) for item in shard}
    index: dict[bytes, Any] = {}
    queued: list[list[tuple[Any, Item]]] = [[] for _ in shards]
    for name, entry in entries.items():
        full = index[slices.encode_name(name)] = _record(entry.dtype, entry.shape)
        for extents, item in entry.pieces.items():
            record = full
            if item.slice_spec and slices.lengths(slices.resolve(extents, entry.shape)) != entry.shape:
                slices.fill_proto(full.slices.add(), extents)
                record = index[slices.table_key(name, extents)] = _record(entry.dtype, item.value.shape)
            record.shard_id = shard_of[id(item)]
            queued[record.shard_id].append((record, item))
    for number, queue in enumerate(queued):
        with open(data_path(prefix, number, len(shards)), "wb") as file:
            for record, item in queue:
                _write_value(file, record, contents.host_array(item, entries[item.name].dtype))
    _write_index(f"{prefix}.index", {key: record.SerializeToString() for key, record in index.items()}, len(shards))


def merge(readers: Sequence["BundleReader"], prefix: str) -> None:
    """Makes one bundle of several, with links to their data files, under a prefix that nobody reads yet."""
    contents.organize(item for reader in readers for item in reader.items())
    index: dict[bytes, Any] = {}
    files: list[str] = []
    for reader in readers:
        moved: dict[int, int] = {}
        for key, record in reader.records.items():
            if key in index:
                index[key].slices.extend(record.slices)
                continue
            index[key] = record
            if not record.slices:
                record.shard_id = moved.setdefault(record.shard_id, len(files) + len(moved))
        files += [data_path(reader.prefix, shard, reader.shards) for shard in moved]
    for number, source in enumerate(files):
        staging.duplicate(source, data_path(prefix, number, len(files)))
    _write_index(f"{prefix}.index", {key: record.SerializeToString() for key, record in index.items()}, len(files))


def _record(dtype: dtypes.DType, shape: Shape) -> Any:
    return messages.BundleEntryProto.FromString(_blank_record(dtype.as_datatype_enum, tuple(shape)))


@functools.lru_cache(maxsize=1024)
def _blank_record(dtype_enum: int, shape: Shape) -> bytes:
    record = messages.BundleEntryProto(dtype=dtype_enum, shape={"dim": [{"size": size} for size in shape]})
    return bytes(record.SerializeToString())


@functools.lru_cache(maxsize=1024)
def _described(dtype_enum: int, shape: bytes) -> tuple[dtypes.DType, Shape, Extents]:
    """A record's type, shape and whole extents. A model's many tensors have few different ones."""
    entry = contents.stored_entry(dtype_enum, (dim.size for dim in messages.TensorShapeProto.FromString(shape).dim))
    return entry.dtype, entry.shape, slices.whole(entry.shape)


def _write_value(file: Any, record: Any, array: np.ndarray) -> None:
    record.offset = offset = file.tell()
    if array.dtype == object:
        strings = [as_bytes(value) for value in array.flat]
        lengths_sum, crc = _lengths_checksum([len(value) for value in strings])
        joined = b"".join(strings)
        file.write(b"".join(varint(len(value)) for value in strings) + lengths_sum + joined)
        crc = crc32c(joined, crc)
    elif array.nbytes <= _SMALL_BYTES:
        file.write(joined := array.tobytes())
        crc = crc32c(joined)
    else:
        data, crc = raw_bytes(array), 0
        for start in range(0, data.size, _STEP_BYTES):
            crc = crc32c(data[start : start + _STEP_BYTES], crc)
            file.write(data[start : start + _STEP_BYTES])
    record.size, record.crc32c = file.tell() - offset, mask(crc)


def _lengths_checksum(lengths: list[int]) -> tuple[bytes, int]:
    """The four bytes stored after a string tensor's lengths, and the running checksum after them."""
    crc = crc32c(b"".join(length.to_bytes(4 if length < 2**32 else 8, "little") for length in lengths))
    stored = struct.pack("<I", mask(crc))
    return stored, crc32c(stored, crc)


def publish(staged: str, prefix: str) -> list[str]:
    """Moves a bundle to `prefix` so that the index there describes a whole one at every moment. Returns its data files.

    A data file's name holds the number of shards. To replace files of the same names, the checkpoint first goes
    live as one with a spare shard, and then takes the old names.
    """
    count = _shard_count(staged)
    sources, final = ([data_path(each, shard, count) for shard in range(count)] for each in (staged, prefix))
    live = None
    with contextlib.suppress(errors.OpError):
        live = _shard_count(prefix)
    if live == count:
        for shard, source in enumerate(sources):
            staging.duplicate(source, data_path(prefix, shard, count + 1), flushed=True)
        _write_index(interim := f"{staged}.interim", dict(table.Table(f"{staged}.index")), count + 1)
        paths.flush(interim)
        os.replace(interim, f"{prefix}.index")
    for source, target in zip(sources, final, strict=True):
        os.replace(source, target)
    os.replace(f"{staged}.index", f"{prefix}.index")
    return final


def upload(staged: str, prefix: str) -> list[str]:
    """`publish` for an object store, in the same order: no data file changes while the index there names it."""
    count = _shard_count(staged)
    final = [data_path(prefix, shard, count) for shard in range(count)]
    live = None
    with contextlib.suppress(errors.NotFoundError, errors.DataLossError):
        live = _shard_count(prefix)
    first = [data_path(prefix, shard, count + 1) for shard in range(count)] if live == count else final
    for shard, target in enumerate(first):
        remote.upload(data_path(staged, shard, count), target)
    if live == count:
        _write_index(interim := f"{staged}.interim", dict(table.Table(f"{staged}.index")), count + 1)
        remote.upload(interim, f"{prefix}.index")
        for source, target in zip(first, final, strict=True):
            remote.copy(source, target)
    remote.upload(f"{staged}.index", f"{prefix}.index")
    return final


def _shard_count(prefix: str) -> int:
    from google.protobuf.message import DecodeError

    try:
        return int(messages.BundleHeaderProto.FromString(table.Table(f"{prefix}.index").get(b"") or b"").num_shards)
    except DecodeError as error:
        raise paths.data_loss(f"{prefix}.index", str(error)) from None


def _write_index(path: str, rows: dict[bytes, bytes], shards: int) -> None:
    header = messages.BundleHeaderProto(num_shards=shards, version={"producer": _VERSION})
    with open(path, "wb") as file:
        table.write(file, sorted({**rows, b"": header.SerializeToString()}.items()))


class BundleReader(contents.Reader):
    format = "tensorflow"

    def __init__(self, prefix: str, index: HeldFile | None = None) -> None:
        from google.protobuf.message import DecodeError

        stored = dict(table.Table(f"{prefix}.index", index))
        try:
            if b"" not in stored:
                raise ValueError("it has no header")
            header = messages.BundleHeaderProto.FromString(stored.pop(b""))
            if header.endianness or header.version.min_consumer > _VERSION:
                raise ValueError("it is big-endian, or of a later version of the format")
            self.shards: int = header.num_shards
            self.records = dict(zip(stored, map(messages.BundleEntryProto.FromString, stored.values())))
            named = [(key.decode(errors="surrogateescape"), each) for key, each in self.records.items() if key[0]]
            super().__init__(prefix, {name: self._entry(name, record) for name, record in named})
        except (ValueError, DecodeError) as error:
            raise paths.data_loss(f"{prefix}.index", str(error)) from None
        self._files: dict[int, HeldFile] = {}
        for shard in range(min(self.shards, _SHARDS_HELD_OPEN)):
            with contextlib.suppress(errors.OpError):  # an index alone can be listed
                self._files[shard] = self._file(shard)

    def release(self) -> None:
        self._files = {}

    def _file(self, shard: int) -> HeldFile:
        return self._files.get(shard) or hold(data_path(self.prefix, shard, self.shards))

    def _entry(self, name: str, record: Any) -> contents.Entry:
        dtype, shape, everything = _described(record.dtype, record.shape.SerializeToString())
        pieces = {everything: record}
        if record.slices:
            listed = list(map(slices.from_proto, record.slices))
            for extents in listed:
                slices.resolve(extents, shape)
            pieces = {extents: self.records.get(slices.table_key(name, extents)) for extents in listed}
        for piece in pieces.values():
            if piece is None or not 0 <= piece.shard_id < self.shards:
                raise ValueError(f"a part of {name} is not listed")
        return contents.Entry(dtype, shape, pieces)

    def _read_small(self, name: str, slice_spec: str, dtype: dtypes.DType | None) -> np.ndarray | None:
        entry = self.entries.get(name)
        if entry is None or slice_spec or not (dtype is None or dtype is entry.dtype):
            return None
        record, kind = entry.pieces.get(slices.whole(entry.shape)), entry.dtype
        if record is None or len(entry.pieces) > 1 or kind is dtypes.string or not kind.is_numpy_compatible:
            return None
        file, offset, size = self._files.get(record.shard_id), record.offset, math.prod(entry.shape) * kind.size
        if file is None or size != record.size or size > _SMALL_BYTES or not 0 <= offset <= file.size - size:
            return None
        data = file.read(offset, size)
        return np.ndarray(entry.shape, kind.numpy, data).copy() if masked_crc(data) == record.crc32c else None

    def stored_bytes(self, name: str) -> int:
        sizes = {}
        for piece in self.entries[name].pieces.values():
            file = self._file(piece.shard_id)
            if not 0 <= piece.offset <= piece.offset + piece.size <= file.size:
                raise paths.data_loss(file.path, f"{name} lies past its end")
            sizes[piece.shard_id] = file.size
        return sum(sizes.values())

    def load(self, name: str, extents: Extents) -> np.ndarray:
        entry = self.entries[name]
        record = entry.pieces[extents]
        shape = slices.lengths(slices.resolve(extents, entry.shape))
        file = self._file(record.shard_id)
        try:
            if entry.dtype is dtypes.string:
                array, crc = _decode_strings(file.read(record.offset, record.size), shape)
            else:
                array, crc = _read_numbers(file, record.offset, record.size, shape, entry.dtype)
            if mask(crc) != record.crc32c:
                raise ValueError("Checksum does not match")
        except ValueError as error:
            raise paths.data_loss(file.path, f"{error} (reading {name})") from None
        return array


def _read_numbers(file: HeldFile, offset: int, size: int, shape: Shape, dtype: dtypes.DType) -> tuple[np.ndarray, int]:
    if size != math.prod(shape) * dtype.size:
        raise ValueError("the stored size does not fit the shape")
    array, crc = contents.aligned_empty(shape, dtype), 0
    data = raw_bytes(array)
    for start in range(0, size, _STEP_BYTES):
        part = data[start : start + _STEP_BYTES]
        file.fill(part, offset + start)
        crc = crc32c(part, crc)
    return array, crc


def _decode_strings(data: bytes, shape: Shape) -> tuple[np.ndarray, int]:
    lengths, position = [], 0
    for _ in range(math.prod(shape)):
        length, position = read_varint(data, position)
        lengths.append(length)
    if position + 4 + sum(lengths) != len(data):
        raise ValueError("the strings' lengths do not add up")
    lengths_sum, crc = _lengths_checksum(lengths)
    if data[position : position + 4] != lengths_sum:
        raise ValueError("the checksum of the strings' lengths does not match")
    joined = data[position + 4 :]
    return contents.split_strings(joined, lengths).reshape(shape), crc32c(joined, crc)
