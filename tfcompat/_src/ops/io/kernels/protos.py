"""Ops that take the fields of any protocol buffer message apart into tensors, and put them together."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import DecodeError, Message

from tfcompat._src.formats.files import paths
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, compatible
from tfcompat._src.graph.signature import attr_text
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.protos.pool import POOL
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType, as_dtype

_F = descriptor_pb2.FieldDescriptorProto
_READ_AS = {_F.TYPE_MESSAGE: _F.TYPE_BYTES, _F.TYPE_STRING: _F.TYPE_BYTES, _F.TYPE_ENUM: _F.TYPE_INT32}
_DTYPES = {
    FieldDescriptor.CPPTYPE_DOUBLE: ("float64",),
    FieldDescriptor.CPPTYPE_FLOAT: ("float32", "float64"),
    FieldDescriptor.CPPTYPE_INT32: ("int32", "int64"),
    FieldDescriptor.CPPTYPE_INT64: ("int64",),
    FieldDescriptor.CPPTYPE_UINT32: ("uint32", "uint64"),
    FieldDescriptor.CPPTYPE_UINT64: ("uint64",),
    FieldDescriptor.CPPTYPE_BOOL: ("bool",),
    FieldDescriptor.CPPTYPE_ENUM: ("int32",),
    FieldDescriptor.CPPTYPE_STRING: ("string",),
    FieldDescriptor.CPPTYPE_MESSAGE: ("string",),
}


class _Field(NamedTuple):
    declared: FieldDescriptor
    alone: type[Message]  # has only this field, as the list `values`, so it shows each value that the bytes hold
    default: object
    is_repeated: bool


def _pools(source: str) -> list[descriptor_pool.DescriptorPool]:
    if source in ("local://", ""):
        return [POOL, descriptor_pool.Default()]
    data = attr_text(source).removeprefix(b"bytes://") if source.startswith("bytes://") else paths.read_bytes(source)
    pool = descriptor_pool.DescriptorPool()
    try:
        for file in descriptor_pb2.FileDescriptorSet.FromString(data).file:
            pool.Add(file)
    except (DecodeError, TypeError) as error:
        raise invalid(f"descriptor_source is not a whole FileDescriptorSet: {error}") from None
    return [pool]


@functools.lru_cache(maxsize=64)
def _message(message_type: str, source: str) -> Descriptor:
    for pool in _pools(source):
        try:
            return pool.FindMessageTypeByName(message_type)
        except KeyError:
            continue
    raise invalid(f"No descriptor found for message type {message_type}")


@functools.lru_cache(maxsize=1024)
def _field(message: Descriptor, name: str, dtype: DType) -> _Field:
    extensions = {each.full_name: each for each in message.file.pool.FindAllExtensions(message)}
    if (field := message.fields_by_name.get(name) or extensions.get(name)) is None:
        raise invalid(f"Unknown field: {name} in message type {message.full_name}")
    if dtype.name not in _DTYPES[field.cpp_type] or field.type == _F.TYPE_GROUP:
        raise invalid(f"Unexpected type for {field.full_name}: it cannot be {dtype.name}")
    file = descriptor_pb2.FileDescriptorProto(name="alone.proto")
    values = file.message_type.add(name="Alone").field.add(name="values", number=field.number, label=_F.LABEL_REPEATED)
    values.type, values.options.packed = _READ_AS.get(field.type, field.type), field.is_packed
    described = descriptor_pool.DescriptorPool().AddSerializedFile(file.SerializeToString())
    default = field.default_value if field.has_default_value else b"" if dtype.name == "string" else 0
    if field.enum_type and not field.has_default_value:
        default = field.enum_type.values[0].number
    alone = message_factory.GetMessageClass(described.message_types_by_name["Alone"])
    return _Field(
        field, alone, default.encode() if isinstance(default, str) else default, isinstance(field.default_value, list)
    )


def _decoded_shapes(records: Tensor, *, field_names: Sequence[str], output_types: Sequence[DType]) -> list[Dims]:
    if len(field_names) != len(output_types):
        raise ShapeError("field_names and output_types attributes must have the same length")
    sizes = [len(field_names), *[None] * len(field_names)]
    return [None if records.dims is None else (*records.dims, size) for size in sizes]


def _rewritten(record: bytes, message: Descriptor, is_text: bool) -> bytes:
    kind = message_factory.GetMessageClass(message)
    return (text_format.Parse(record, kind()) if is_text else kind.FromString(record)).SerializePartialToString()


@op(
    inputs="bytes: string",
    outputs="sizes: int32, values: output_types",
    attrs="output_types: list(type)",
    shape=_decoded_shapes,
    host=True,
)
def DecodeProtoV2(
    records: Array,
    *,
    message_type: str,
    field_names: Sequence[str],
    output_types: Sequence[DType],
    descriptor_source: str = "local://",
    message_format: str = "binary",
    sanitize: bool = False,
) -> tuple[Array, list[Array]]:
    """Of a field that is not repeated, the last value counts. A result has at least one column."""
    if message_format not in ("binary", "text"):
        raise invalid("format must be one of binary or text")
    message, texts = _message(message_type, descriptor_source), records.ravel().tolist()
    fields = [_field(message, name, dtype) for name, dtype in zip(field_names, output_types)]
    try:
        if sanitize or message_format == "text":
            texts = [_rewritten(text, message, message_format == "text") for text in texts]
        found = [[each.values[:] for each in map(field.alone.FromString, texts)] for field in fields]
    except (DecodeError, text_format.ParseError, UnicodeDecodeError) as error:
        raise errors.DataLossError(None, None, f"Unable to parse a {message_type}: {error}") from None
    sizes, results = np.zeros((len(texts), len(fields)), np.int32), []
    for column, (field, dtype, rows) in enumerate(zip(fields, output_types, found)):
        rows = rows if field.is_repeated else [row[-1:] for row in rows]
        sizes[:, column] = counts = np.fromiter(map(len, rows), np.int32, len(rows))
        values = np.empty((len(rows), counts.max(initial=1)), dtype.as_numpy_dtype)
        values.fill(field.default)
        is_given = np.arange(values.shape[1]) < counts[:, None]
        values[is_given] = np.fromiter(itertools.chain.from_iterable(rows), values.dtype)
        results.append(values.reshape(*records.shape, values.shape[1]))
    return sizes.reshape(*records.shape, len(fields)), results


def _encoded_shape(sizes: Tensor, values: list[Tensor], *, field_names: Sequence[str]) -> Dims:
    if len(values) != len(field_names):
        raise ShapeError("Length of inputs list must match field_names")
    if sizes.dims is None:
        return None
    if not compatible(sizes.dims[-1:], (len(values),)):
        raise ShapeError("sizes should be batch_size + [len(field_names)]")
    if not all(compatible(each.dims, (*sizes.dims[:-1], None)) for each in values):
        raise ShapeError("Values must match sizes up to the last dimension")
    return sizes.dims[:-1]


@op(
    inputs="sizes: int32, values: Tinput_types",
    outputs="bytes: string",
    attrs="Tinput_types: list(type)",
    shape=_encoded_shape,
    host=True,
)
def EncodeProto(
    sizes: Array,
    values: list[Array],
    *,
    field_names: Sequence[str],
    message_type: str,
    descriptor_source: str = "local://",
) -> Array:
    """The fields are written in the order of their numbers."""
    message = _message(message_type, descriptor_source)
    fields = [_field(message, name, as_dtype(each.dtype)) for name, each in zip(field_names, values)]
    records = np.full(sizes.shape[:-1], b"", object)
    for column in sorted(range(len(fields)), key=lambda column: fields[column].declared.number):
        if sizes[..., column].max(initial=0) > values[column].shape[-1]:
            raise invalid(f"Size to write must not be larger than value tensor, for {field_names[column]}")
        for index in np.ndindex(records.shape):
            row = values[column][index][: max(sizes[index][column], 0)].tolist()
            try:
                records[index] += fields[column].alone(values=row).SerializeToString()
            except ValueError as error:
                raise invalid(f"A value does not fit {field_names[column]}: {error}") from None
    return records
