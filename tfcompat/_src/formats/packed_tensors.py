"""A `TensorProto` with all its elements in `tensor_content`, written and read without copies through a message."""

from __future__ import annotations

import functools
import itertools
import math
from typing import TYPE_CHECKING

import numpy as np

from tfcompat._src.formats.encoding import raw_bytes, read_varint, varint
from tfcompat._src.protos import messages
from tfcompat._src.types import dtypes, errors, tensor_proto
from tfcompat._src.types.arrays import Array, Shape
from tfcompat._src.types.dtypes import DType

if TYPE_CHECKING:
    from google.protobuf.message import Message

_CONTENT_TAG = b"\x22"
_LEAST_UNCOPIED = 1 << 15  # bytes; fewer are copied quicker than a view of them is made


@functools.lru_cache(maxsize=1024)
def _header(dtype: DType, shape: Shape, size: int) -> bytes:
    """All that stands before `size` bytes of content."""
    if size >= tensor_proto.MAX_PROTO_BYTES:
        raise ValueError("Cannot create a tensor proto whose content is larger than 2GB.")
    proto = messages.TensorProto(dtype=dtype.as_datatype_enum, tensor_shape={"dim": [{"size": n} for n in shape]})
    return proto.SerializeToString() + (_CONTENT_TAG + varint(size) if size else b"")


def encode(array: Array, dtype: DType) -> bytes:
    """The bytes that TensorFlow writes for this tensor."""
    if dtype is dtypes.string:
        texts = array.ravel().tolist()
        content = b"".join([*map(varint, map(len, texts)), *texts])
        return _header(dtype, array.shape, len(content)) + content
    if dtype.numpy.hasobject:
        raise errors.UnimplementedError(None, None, f"A tensor of {dtype.name} cannot be serialized.")
    header = _header(dtype, array.shape, array.nbytes)
    return header + array.tobytes() if array.nbytes < _LEAST_UNCOPIED else b"".join([header, raw_bytes(array).data])


def strings_in(content: bytes, count: int) -> list[bytes]:
    """TensorFlow packs strings and variants as all their lengths, and then all their bytes."""
    lengths, position = [], 0
    for _ in range(count):
        length, position = read_varint(content, position)
        lengths.append(length)
    ends = list(itertools.accumulate(lengths, initial=position))
    if ends[-1] != len(content):
        raise ValueError("its strings have the wrong lengths")
    return [content[start:stop] for start, stop in itertools.pairwise(ends)]


def from_proto(proto: Message) -> Array:
    """As `tensor_proto.from_proto`, and packed strings too."""
    if not (proto.dtype == dtypes.string.as_datatype_enum and proto.tensor_content):
        return tensor_proto.from_proto(proto)
    shape = tuple(dim.size for dim in proto.tensor_shape.dim)
    return np.array(strings_in(proto.tensor_content, math.prod(shape)), object).reshape(shape)


class Decoder:
    """Reads many tensors. One that has the length and the header of an earlier one needs no parsing."""

    def __init__(self) -> None:
        self._by_length: dict[int, tuple[bytes, DType, Shape]] = {}

    def decode(self, data: bytes) -> tuple[Array, DType]:
        """The array may be a read-only view of `data`."""
        if (known := self._by_length.get(len(data))) and data.startswith(known[0]):
            header, dtype, shape = known
            return np.ndarray(shape, dtype.numpy, data, len(header)), dtype
        proto = messages.TensorProto.FromString(data)
        array, dtype = from_proto(proto), dtypes.as_dtype(proto.dtype)
        if dtype is not dtypes.string and array.nbytes < len(data):
            if len(header := _header(dtype, array.shape, array.nbytes)) + array.nbytes == len(data):
                self._by_length[len(data)] = header, dtype, array.shape
        return array, dtype
