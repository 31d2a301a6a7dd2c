"""Datasets that read files: lines, TFRecords, fixed-size records, CSV, SQLite. After an error the next file follows."""

import contextlib
import dataclasses
import inspect
import io
import itertools
import re
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfcompat._src.data.kernels.chunks import Chunks
from tfcompat._src.data.kernels.columns import rows_of
from tfcompat._src.data.kernels.cursors import Cursor, Element, Run, State, cursor_over
from tfcompat._src.data.kernels.source import METADATA, Source, Table, dataset_op, positive, scalar
from tfcompat._src.formats import records
from tfcompat._src.formats.files import paths
from tfcompat._src.formats.records import FRAME_BYTES
from tfcompat._src.graph.binding import c_name
from tfcompat._src.graph.registry import op
from tfcompat._src.ops.io.kernels.decoding import plain_column, plain_columns
from tfcompat._src.ops.strings.kernels.conversion import parse_number
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

_FILES = "filenames: string, compression_type: string, buffer_size: int64"
_FIXED = "filenames: string, header_bytes: int64, record_bytes: int64, footer_bytes: int64, buffer_size: int64"
_CSV = (
    f"{_FILES}, header: bool, field_delim: string, use_quote_delim: bool, na_value: string, select_cols: int64, "
    "record_defaults: output_types"
)
_SKIP_BYTES = 1 << 20
_ROWS_AT_ONCE = 512
_TEXT = np.dtype(object)
_SQL_TYPES = {bytes: "BLOB", float: "REAL", int: "INTEGER"}
_PLAIN = np.array(b"", object)


@dataclasses.dataclass(slots=True)
class Place:
    """How much of a file has been given out: its bytes, after decompression, and for a CSV file its lines."""

    offset: int = 0
    lines: int = 0


def _reading(
    filenames: Array,
    read: Callable[[str, Place], Generator[Any]],
    parse: Callable[[Any], Element] | None = None,
    parse_many: Callable[[list[Any]], list[Element] | None] = lambda _: None,
) -> Source:
    """`read` starts at the place that it is given, and keeps it up to date."""
    if filenames.ndim > 1:
        raise invalid("`filenames` must be a scalar or a vector.")
    names = [paths.as_text(name) for name in filenames.ravel().tolist()]

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        index, place = (saved[0], Place(*saved[1:])) if saved else (0, Place())
        current: Generator[Any] | None = None

        def files() -> Iterator[Iterator[Any]]:
            nonlocal current, index, place
            while index < len(names):
                yield (current := read(names[index], place))
                index, place = index + 1, Place()

        def save() -> State:
            has_failed = current is not None and inspect.getgeneratorstate(current) == inspect.GEN_CLOSED
            return [index + 1] if has_failed else [index, place.offset, place.lines]

        found = itertools.chain.from_iterable(files())
        return (
            Chunks(found, parse, parse_many, lambda: _ROWS_AT_ONCE).cursor(save) if parse else cursor_over(found, save)
        )

    return Source(begin)


def _records(filenames: Array, read: Callable[[str, Place], Generator[bytes]]) -> Source:
    bare = _reading(filenames, read)

    def begin(run: Run, saved: State | None) -> Cursor[Element]:
        found = bare.begin(run, saved)
        return cursor_over(map(list, zip(map(np.asarray, found, itertools.repeat(_TEXT)))), found.describe[0])

    return Source(begin, table=Table.of_records(bare))


def _compression(kind: Array, buffer_size: Array) -> str:
    if scalar(buffer_size, "buffer_size") < -1:
        raise invalid("`buffer_size` must be >= 0 (0 == default)")
    if (name := scalar(kind, "compression_type").decode(errors="replace")) not in ("", "GZIP", "ZLIB"):
        raise invalid(f"Unsupported compression_type: {name!r}. Use '', 'GZIP' or 'ZLIB'.")
    return name  # type: ignore[no-any-return]


@contextlib.contextmanager
def _opened(path: str, compression: str, offset: int = 0) -> Iterator[Any]:
    try:
        with paths.os_errors(path), records.open_decompressed(path, compression) as file:
            if compression:
                for start in range(0, offset, _SKIP_BYTES):
                    file.read(min(_SKIP_BYTES, offset - start))
            elif offset:
                file.seek(offset)
            yield file
    except zlib.error as error:
        raise paths.data_loss(path, f"inflate() failed ({error}); is the compression_type right?") from None


@dataset_op(_FILES, METADATA, typed="")
def TextLineDataset(filenames: Array, compression_type: Array, buffer_size: Array) -> Source:
    compression = _compression(compression_type, buffer_size)

    def lines(path: str, place: Place) -> Generator[bytes]:
        with _opened(path, compression, place.offset) as file:
            for line in file:
                place.offset += len(line)
                if line := line.replace(b"\r", b""):  # TensorFlow drops them anywhere in a line
                    yield line.removesuffix(b"\n")

    return _records(filenames, lines)


@dataset_op(_FILES, METADATA, typed="")
def TFRecordDataset(filenames: Array, compression_type: Array, buffer_size: Array) -> Source:
    compression = _compression(compression_type, buffer_size)

    def read(path: str, place: Place) -> Generator[bytes]:
        with paths.os_errors(path), contextlib.closing(records.RecordReader(path, compression)) as reader:
            if place.offset:
                reader.offset = place.offset
                reader.reopen()
            for record in itertools.chain.from_iterable(reader.blocks()):
                place.offset += len(record) + FRAME_BYTES
                yield record

    return _records(filenames, read)


def _fixed_length(
    filenames: Array, header: Array, record: Array, footer: Array, buffer_size: Array, compression_type: Array = _PLAIN
) -> Source:
    size, compression = positive(record, "`record_bytes` must be > 0"), _compression(compression_type, buffer_size)
    head, tail = scalar(header, "header_bytes"), scalar(footer, "footer_bytes")
    if min(head, tail) < 0:
        raise invalid(f"`{'header' if head < 0 else 'footer'}_bytes` must be >= 0")

    def read(path: str, place: Place) -> Generator[bytes]:
        place.offset = place.offset or head
        with _opened(path, compression, place.offset) as file:
            if not compression:
                body = file.seek(0, io.SEEK_END) - head - tail
                file.seek(place.offset)
                if body % size or body < 0:
                    raise invalid(
                        f'Excluding the header ({head} bytes) and footer ({tail} bytes), input file "{path}" has body '
                        f"length {body} bytes, which is not an exact multiple of the record length ({size} bytes)."
                    )
            held = file.read(tail)
            while len(held := held + file.read(size)) == size + tail:
                place.offset += size
                yield held[:size]
                held = held[size:]
            if len(held) > tail:
                raise paths.data_loss(path, f"it ends inside a record of {size} bytes")

    return _records(filenames, read)


dataset_op(_FIXED, METADATA, "FixedLengthRecordDataset", "")(_fixed_length)
dataset_op(f"{_FIXED}, compression_type: string", METADATA, "FixedLengthRecordDatasetV2", "")(_fixed_length)


class CsvDialect:
    """RFC 4180 with any one-byte delimiter. Lines end in LF, CRLF or CR, and a quoted field may hold them."""

    def __init__(self, delimiter: bytes, quotes: bool) -> None:
        self._delimiter, self._quotes = delimiter, quotes
        mark, quoted = re.escape(delimiter), rb'"(?:[^"]++|"")*+'
        self._field = re.compile(rb'(?:(%b)"|([^"%b]*+))(%b|\Z)' % (quoted, mark, mark))
        self._left_open = re.compile(rb'(?:(?:%b"|(?!"))[^%b]*+%b)*+%b\Z' % (quoted, mark, mark, quoted))

    def records(self, path: str, compression: str, place: Place | None = None) -> Iterator[tuple[str, int, bytes]]:
        """Each record from `place` on, with its file and the number of its first line."""
        place = place or Place()
        with _opened(path, compression, place.offset) as file:
            lines = (line.encode("latin-1") for line in io.TextIOWrapper(file, "latin-1", newline=""))
            for line in lines:
                number, parts = place.lines + 1, [line]
                is_open = self._quotes and b'"' in line and self._left_open.match(line)
                while is_open and (following := next(lines, None)):
                    parts.append(following)
                    is_open = self._left_open.match(b'"' + following)
                record = b"".join(parts)
                place.offset, place.lines = place.offset + len(record), place.lines + len(parts)
                yield path, number, record.removesuffix(b"\n").removesuffix(b"\r")

    def fields(self, record: bytes) -> list[bytes]:
        if not self._quotes or b'"' not in record:
            return record.split(self._delimiter)
        found, position = [], 0
        while match := self._field.match(record, position):
            found.append(match[2] if match[1] is None else match[1][1:].replace(b'""', b'"'))
            if not match[3]:
                return found
            position = match.end()
        if self._left_open.match(record, position):
            raise ValueError("Reached end of file without closing quoted field in record")
        if record.startswith(b'"', position):
            raise ValueError("Quote inside a string has to be escaped by another quote")
        raise ValueError("Unquoted fields cannot have quotes inside")


def _csv_value(column: int, field: bytes | None, default: Array, dtype: DType) -> Array:
    if not field:
        if not default.size:
            raise ValueError(f"Field {column} is required but missing in record!")
        return default.reshape(())
    value = field if dtype is dtypes.string else parse_number(field, dtype)
    if value is None:
        raise ValueError(f"Field {column} in record is not a valid {c_name(dtype)}: {field.decode(errors='replace')}")
    return np.array(value, dtype.numpy)


def _csv(filenames: Array, kind: Array, buffer_size: Array, *inputs: Any, output_types: Sequence[DType]) -> Source:
    header, delimiter, quotes, absent = map(
        scalar, inputs[:4], ("header", "field_delim", "use_quote_delim", "na_value")
    )
    chosen, defaults, excluded = inputs[4].tolist(), inputs[5], inputs[6].tolist() if inputs[6:] else []
    if len(delimiter) != 1:
        raise invalid("field_delim should be only 1 char")
    for name, columns in (("select_cols", chosen), ("exclude_cols", excluded)):
        if any(a >= b for a, b in itertools.pairwise(columns)) or min(columns, default=0) < 0:
            raise invalid(f"{name} should be strictly increasing indices, and non-negative")
    if chosen and (excluded or len(chosen) != len(defaults)):
        raise invalid(
            "Either select_cols or exclude_cols should be empty" if excluded else "select_cols should match output size"
        )
    for column, default in enumerate(defaults):
        if default.ndim > 1 or default.size > 1:
            raise invalid(f"There should only be 1 default per field but field {column} has {default.size}")
    dialect, compression = CsvDialect(delimiter, quotes), _compression(kind, buffer_size)

    def read(path: str, place: Place) -> Generator[tuple[str, int, bytes]]:
        found = dialect.records(path, compression, place)
        if header and not place.offset and next(found, None) is None:
            raise invalid(f"Can't read header of file {path}")
        yield from found

    def parse(located: tuple[str, int, bytes]) -> Element:
        path, line, record = located
        try:
            fields = dialect.fields(record)
            if chosen:
                fields = [fields[column] for column in chosen if column < len(fields)]
            elif excluded:
                fields = [field for column, field in enumerate(fields) if column not in excluded]
            if len(fields) != len(defaults):
                have = "more" if len(fields) > len(defaults) else len(fields)
                raise ValueError(f"Expect {len(defaults)} fields but have {have} in record")
            present = [None if field == absent else field for field in fields]
            return [*map(_csv_value, itertools.count(), present, defaults, output_types)]
        except ValueError as error:
            raise invalid(f"{error} (line {line} of {path})") from None

    def parse_many(located: list[tuple[str, int, bytes]]) -> list[Element] | None:
        fields = None if excluded else plain_columns([each[2] for each in located], delimiter, chosen, len(defaults))
        columns = [plain_column(*each, absent) for each in zip(fields or (), output_types, defaults)]
        parsed = [rows_of(column) for column in columns if column is not None]
        return list(map(list, zip(*parsed))) if len(parsed) == len(defaults) else None

    return _reading(filenames, read, parse, parse_many)


dataset_op(_CSV, name="CSVDataset")(_csv)
dataset_op(f"{_CSV}, exclude_cols: int64", name="CSVDatasetV2")(_csv)


def _sql_rows(path: str, query: str, types: Sequence[DType]) -> Generator[Element]:
    """SQLite itself converts a value that is not of its column's type, and NULL is zero or an empty string."""
    import sqlite3

    wanted = [bytes if dtype is dtypes.string else float if dtype.is_floating else int for dtype in types]
    try:
        uri = f"{Path(path).absolute().as_uri()}?mode=ro"
        with contextlib.closing(sqlite3.connect(uri, uri=True, check_same_thread=False)) as database:
            database.text_factory = bytes

            def converted(value: object, kind: type, dtype: DType) -> Array:
                if type(value) is not kind:
                    (value,) = database.execute(f"SELECT CAST(? AS {_SQL_TYPES[kind]})", [value]).fetchone()
                return np.array(value or kind(), _TEXT if kind is bytes else kind).astype(dtype.numpy)

            rows = database.execute(query)
            if (width := len(rows.description or ())) != len(types):
                counts = f"query ({width}) must match the number of elements in output_types ({len(types)})"
                raise invalid(f"The number of columns in {counts}.")
            for row in rows:
                yield list(map(converted, row, wanted, types))
    except sqlite3.Error as error:
        raise invalid(f"SQLite cannot run {query!r} on {path}: {error}") from None


@dataset_op("driver_name: string, data_source_name: string, query: string")
def SqlDataset(driver_name: Array, data_source_name: Array, query: Array, *, output_types: Sequence[DType]) -> Source:
    if (driver := scalar(driver_name, "driver_name").decode()) != "sqlite":
        raise invalid(f"The database type, {driver}, is not supported by SqlDataset. Only sqlite is.")
    if not all(x.is_integer or x in (dtypes.string, dtypes.bool, dtypes.float64) for x in output_types):
        raise invalid("Each of `output_types` must be string, bool, float64 or an integer type.")
    text = scalar(query, "query").decode()

    def read(path: str, place: Place) -> Generator[Element]:
        for element in itertools.islice(_sql_rows(path, text, output_types), place.offset, None):
            place.offset += 1
            yield element

    return _reading(np.array(scalar(data_source_name, "data_source_name"), object), read)


@op(inputs="input_dataset: variant, filename: string, compression_type: string", host=True, stateful=True)
def DatasetToTFRecord(source: Source, filename: Array, compression_type: Array) -> None:
    kind = _compression(compression_type, np.array(0))
    with records.TFRecordWriter(scalar(filename, "filename"), kind) as writer:
        for element in source.open(source.new_run()):
            writer.write(scalar(element[0], "A record"))
