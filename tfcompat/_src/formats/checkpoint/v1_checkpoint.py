"""TensorFlow's V1 checkpoint: one table for each shard, with the values inside protocol buffers."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from tfcompat._src.formats.checkpoint import contents, slices, table
from tfcompat._src.formats.checkpoint.contents import Entry, Item
from tfcompat._src.formats.checkpoint.slices import Extents
from tfcompat._src.formats.files import paths
from tfcompat._src.protos import messages
from tfcompat._src.types import dtypes, errors, tensor_proto

_HEADER_BYTES = 1 << 10
# The most that one element can take in its varint field, where that is not its size in memory.
_WIDEST = {"uint8": 2, "quint8": 2, "uint16": 3, "quint16": 3, "float16": 3, "bfloat16": 3, "uint32": 5}


def write(path: str, items: Sequence[Item]) -> None:
    entries = contents.organize(items)
    meta = messages.SavedTensorSliceMeta(versions={"producer": 1})
    pieces = {}
    for name, entry in entries.items():
        shape = {"dim": [{"size": size} for size in entry.shape]}
        listed = meta.tensor.add(name=name, shape=shape, type=entry.dtype.as_datatype_enum)
        for extents, item in entry.pieces.items():
            _check_size(item, entry.dtype)
            slices.fill_proto(listed.slice.add(), extents)
            pieces[slices.table_key(name, extents)] = extents, item

    def rows() -> Iterator[tuple[bytes, bytes]]:
        yield b"", messages.SavedTensorSlices(meta=meta).SerializeToString()
        for key in sorted(pieces):
            extents, item = pieces[key]
            row, dtype = messages.SavedTensorSlices(data={"name": item.name, "data": {}}), entries[item.name].dtype
            slices.fill_proto(row.data.slice, extents)
            tensor_proto.append_values(row.data.data, contents.host_array(item, dtype), dtype)
            yield key, row.SerializeToString()

    with paths.replacing(path) as file:
        table.write(file, rows())


def _check_size(item: Item, dtype: dtypes.DType) -> None:
    widest = _WIDEST.get(dtype.name, 10 if dtype.is_integer or dtype.is_quantized or not dtype.size else dtype.size)
    estimate = _HEADER_BYTES + len(item.name) + widest * math.prod(item.value.shape)
    if dtype is dtypes.string:
        estimate += sum(map(len, np.asarray(item.value).flat))
    if estimate > tensor_proto.MAX_PROTO_BYTES:
        message = (
            f"Tensor slice is too large to serialize (conservative estimate: {estimate} bytes): {item.name}. "
            "The V1 format holds 2GB in a slice; partition the variable or use write_version=V2."
        )
        raise errors.InvalidArgumentError(None, None, message)


class SliceTableReader(contents.Reader):
    format = "v1"

    def __init__(self, pattern: str, files: Sequence[str]) -> None:
        from google.protobuf.message import DecodeError

        super().__init__(pattern, {})
        for path in files:
            try:
                self._add_shard(table.Table(path))
            except (ValueError, DecodeError) as error:
                raise paths.data_loss(path, str(error)) from None

    def _add_shard(self, shard: table.Table) -> None:
        header = messages.SavedTensorSlices.FromString(shard.get(b"") or b"")
        if not header.HasField("meta"):
            raise ValueError("it does not list its tensors")
        for listed in header.meta.tensor:
            claimed = contents.stored_entry(listed.type, (dim.size for dim in listed.shape.dim))
            entry: Entry = self.entries.setdefault(listed.name, claimed)
            if (entry.dtype, entry.shape) != (claimed.dtype, claimed.shape):
                raise ValueError(f"the shards disagree about {listed.name}")
            for extents in map(slices.from_proto, listed.slice):
                slices.resolve(extents, entry.shape)
                entry.pieces[extents] = shard

    def stored_bytes(self, name: str) -> int:
        return sum(shard.size for shard in set(self.entries[name].pieces.values()))

    def load(self, name: str, extents: Extents) -> np.ndarray:
        from google.protobuf.message import DecodeError

        entry = self.entries[name]
        shard = entry.pieces[extents]
        try:
            row = messages.SavedTensorSlices.FromString(shard.get(slices.table_key(name, extents)) or b"")
            values = tensor_proto.stored_values(row.data.data, entry.dtype)
            return np.require(values, requirements="W").reshape(slices.lengths(slices.resolve(extents, entry.shape)))
        except (ValueError, DecodeError) as error:
            raise paths.data_loss(shard.path, f"{error} (reading {name})") from None
