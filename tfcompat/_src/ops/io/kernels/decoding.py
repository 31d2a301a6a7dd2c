"""Decoding CSV records and serialized tensors."""

import base64
import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import compress, islice, pairwise, repeat

import numpy as np

from tfcompat._src.formats import packed_tensors
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import bracketed, same_shape, scalar_shape, with_rank, with_rank_at_most
from tfcompat._src.graph.signature import attr_text
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.sparse_tools import objects
from tfcompat._src.ops.strings.kernels.conversion import parse_number, plain_numbers
from tfcompat._src.protos import messages
from tfcompat._src.types import dtypes, errors, tensor_proto
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.checks import ShapeError, invalid
from tfcompat._src.types.dtypes import DType

_SPECIAL = re.compile(rb'["\r\n]')
_LINE_END = re.compile(rb"[\r\n]")
_QUOTED = re.compile(rb'"((?:[^"]++|"")*+)')
_CSV_TYPES = {"int32": "int32", "int64": "int64", "float32": "float", "float64": "double", "string": "string"}
_SHOWN_BYTES = 96
_FEWEST_BY_COLUMN = 4


def _fields(record: bytes, delimiter: bytes, quotes: bool) -> Iterator[bytes]:
    """A record's fields, one by one, so that faults after the last wanted column go unseen."""
    position, size = 0, len(record)
    while position < size:
        if record[position] in b"\r\n":
            position += 1
            continue
        if quotes and (quoted := _QUOTED.match(record, position)):
            end = quoted.end() + 1
            if end > size:
                raise ValueError("Quoted field has to end with quote followed by delim or end")
            if record[end : end + 1] not in (b"", delimiter):
                raise ValueError("Quote inside a string has to be escaped by another quote")
            yield quoted[1].replace(b'""', b'"')
        else:
            end = size if (found := record.find(delimiter, position)) < 0 else found
            if (_SPECIAL if quotes else _LINE_END).search(record, position, end):
                raise ValueError("Unquoted fields cannot have quotes/CRLFs inside")
            yield record[position:end]
        position = end + 1
    if record.endswith(delimiter):
        yield b""


def _row(index: int, record: bytes, delimiter: bytes, quotes: bool, chosen: Sequence[int], width: int) -> list[bytes]:
    if record and not _SPECIAL.search(record):
        fields = record.split(delimiter)
    else:
        try:
            fields = list(islice(_fields(record, delimiter, quotes), chosen[-1] + 1 if chosen else None))
        except ValueError as error:
            raise invalid(f"{error}, in record {index}: {record[:_SHOWN_BYTES]!r}") from None
    if chosen:
        fields = [fields[column] for column in chosen if column < len(fields)]
    if len(fields) != width:
        raise invalid(f"Expect {width} fields but have {len(fields)} in record {index}: {record[:_SHOWN_BYTES]!r}")
    return fields


def plain_columns(
    records: list[bytes], delimiter: bytes, chosen: Sequence[int], width: int
) -> list[list[bytes]] | None:
    """The fields by column, if no record has a quote or a line end and all have the right number of fields."""
    joined, counts = delimiter.join(records), set(map(bytes.count, records, repeat(delimiter)))
    if len(counts) != 1 or not all(records) or any(mark in joined for mark in b'"\r\n'):
        return None
    found = counts.pop() + 1
    if found <= chosen[-1] if chosen else found != width:
        return None
    fields = joined.split(delimiter)
    return [fields[column::found] for column in chosen or range(width)]


def plain_column(fields: Sequence[bytes], dtype: DType, default: Array, absent: bytes) -> Array | None:
    """A column's values, or None if some field needs a closer look."""
    given = None
    if not all(fields) or (absent and absent in fields):
        if not default.size:
            return None
        given = [bool(field) and field != absent for field in fields] if absent else list(map(bool, fields))
        fields = list(compress(fields, given))
    values = objects(fields) if dtype is dtypes.string else plain_numbers(fields, dtype)
    if values is None or given is None:
        return values
    filled = default.ravel().repeat(len(given))
    filled[np.array(given)] = values
    return filled


def _column(fields: Sequence[bytes], column: int, dtype: DType, default: Array, absent: bytes) -> Array:
    if len(fields) >= _FEWEST_BY_COLUMN and (whole := plain_column(fields, dtype, default, absent)) is not None:
        return whole
    values = []
    for index, field in enumerate(fields):
        value: object = field
        if not field or field == absent:
            if not default.size:
                raise invalid(f"Field {column} is required but missing in record {index}!")
            value = default.flat[0]
        elif dtype is not dtypes.string and (value := parse_number(field, dtype)) is None:
            shown = field[:_SHOWN_BYTES].decode(errors="replace")
            raise invalid(f"Field {column} in record {index} is not a valid {_CSV_TYPES[dtype.name]}: {shown}")
        values.append(value)
    return np.array(values, dtype.numpy)


def _csv_shapes(records: Tensor, defaults: list[Tensor], *, field_delim: str, select_cols: Sequence[int]) -> list[Dims]:
    if len(attr_text(field_delim)) != 1:
        raise ValueError("field_delim should be only 1 char")
    if select_cols and (len(select_cols) != len(defaults) or any(a >= b for a, b in pairwise((-1, *select_cols)))):
        raise ValueError("select_cols should be strictly increasing indices, one for each record default")
    for column, default in enumerate(defaults):
        if default.dtype.base_dtype.name not in _CSV_TYPES:
            raise TypeError(f"A CSV column is one of {', '.join(_CSV_TYPES)}, not {default.dtype.name}.")
        dims = with_rank_at_most(default.dims, 1, "Each record default should be at most rank 1")
        if dims and (dims[0] or 0) > 1:
            at_run = f"There should only be 1 default per field but field {column} has {dims[0]}"
            raise ShapeError("Shape of a default must be a length-0 or length-1 vector, or a scalar.", at_run)
    return [records.dims] * len(defaults)


@op(
    inputs="records: string, record_defaults: OUT_TYPE",
    outputs="output: OUT_TYPE",
    attrs="OUT_TYPE: list(type)",
    shape=_csv_shapes,
    host=True,
)
def DecodeCSV(
    records: Array,
    record_defaults: list[Array],
    *,
    OUT_TYPE: Sequence[DType],
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    select_cols: Sequence[int] = (),
) -> list[Array]:
    delimiter, absent, width, texts = (
        attr_text(field_delim),
        attr_text(na_value),
        len(OUT_TYPE),
        records.ravel().tolist(),
    )
    columns = plain_columns(texts, delimiter, select_cols, width) if len(texts) >= _FEWEST_BY_COLUMN else None
    if columns is None:
        rows = [_row(index, text, delimiter, use_quote_delim, select_cols, width) for index, text in enumerate(texts)]
        columns = [[row[column] for row in rows] for column in range(width)]
    return [
        _column(fields, column, dtype, default, absent).reshape(records.shape)
        for column, (fields, dtype, default) in enumerate(zip(columns, OUT_TYPE, record_defaults))
    ]


@op(inputs="tensor: T", outputs="serialized: string", shape=scalar_shape, host=True, exact=True)
def SerializeTensor(tensor: Array, *, T: DType) -> Array:
    if T is dtypes.string:
        return np.array(tensor_proto.to_proto(tensor, T).SerializeToString(), object)
    return np.array(packed_tensors.encode(tensor, T), object)


def _parsed_shape(serialized: Tensor) -> None:
    with_rank(serialized.dims, 0, f"Expected `serialized` to be a scalar, got shape: {bracketed(serialized.dims)}")


@op(inputs="serialized: string", outputs="output: out_type", shape=_parsed_shape, host=True, exact=True)
def ParseTensor(serialized: Array, *, out_type: DType) -> Array:
    from google.protobuf.message import DecodeError

    try:
        proto = messages.TensorProto.FromString(serialized[()])
    except DecodeError:
        shown = base64.urlsafe_b64encode(serialized.item()[:_SHOWN_BYTES]).decode()
        raise invalid(f"Could not parse `serialized` as TensorProto, base64: {shown}") from None
    try:
        if (found := dtypes.as_dtype(proto.dtype)) is not out_type:
            raise invalid(f"Type mismatch between parsed tensor ({found.name}) and dtype ({out_type.name})")
        return packed_tensors.from_proto(proto)
    except (TypeError, ValueError) as error:
        raise invalid(f"Cannot parse tensor from proto: {error}") from None


DecodeCSV.no_gradient()
SerializeTensor.no_gradient()


@op(
    inputs="bytes: string",
    outputs="output: string",
    attrs="compression_type: ''|'ZLIB'|'GZIP' = ''",
    shape=same_shape,
    host=True,
)
def DecodeCompressed(data: Array, *, compression_type: str) -> Array:
    if not compression_type:
        return data
    window = zlib.MAX_WBITS + 16 * (compression_type == "GZIP")
    try:
        return np.array([zlib.decompress(each, window) for each in data.flat], object).reshape(data.shape)
    except zlib.error as error:
        raise errors.DataLossError(None, None, f"inflate() failed: {error}") from None
