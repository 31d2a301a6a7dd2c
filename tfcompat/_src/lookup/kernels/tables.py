"""The ops that make, fill and query lookup tables."""

import itertools
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from tfcompat._src.formats.files import paths
from tfcompat._src.graph import context
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import bracketed, scalar_shape, unknown_shape, with_rank, with_rank_at_least
from tfcompat._src.graph.signature import attr_text
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.lookup.kernels.table_state import DenseTable, StaticTable, Table
from tfcompat._src.ops.shared.sparse_tools import objects
from tfcompat._src.ops.strings.kernels.conversion import parse_number, plain_numbers
from tfcompat._src.queues.kernels.readers import text_lines
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array
from tfcompat._src.types.cell import Cell, ResourceStore
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType
from tfcompat._src.variables.kernels.assign import ANONYMOUS

WHOLE_LINE, LINE_NUMBER = -2, -1

_HANDLE: dict[str, Any] = {"outputs": "table_handle: resource", "shape": scalar_shape}
_SHARING = "container: string = ''; shared_name: string = ''; use_node_name_sharing: bool = False"
_TYPES = "key_dtype: type; value_dtype: type"
_USER: dict[str, Any] = {"host": True, "stateful": True}


def _register_maker(name: str, attrs: str, kernel: Callable[..., Table], **options: Any) -> None:
    op(name=name, attrs=attrs, every_attr=True, **_HANDLE, **options)(kernel)


def _shared(store: ResourceStore, name: str, attrs: dict[str, Any], make: Callable[[], Table]) -> Table:
    table = store.named(attrs["container"], "" if name == ANONYMOUS else name, make)
    if not isinstance(table, Table):
        raise invalid(f"The resource '{name}' is not a lookup table.")
    table.check_types(attrs["key_dtype"], attrs["value_dtype"])
    return table


def _register_plain(name: str, kind: type[Table], extra: str = "") -> None:
    def new(**attrs: Any) -> Table:
        dims = attrs.get("value_shape", ())
        if extra and (dims is None or len(dims) != 1):
            raise invalid(f"Default value must be a vector, got shape {bracketed(dims)}")
        return kind(attrs["key_dtype"], attrs["value_dtype"], dims)

    def named(store: ResourceStore, node_name: str, **attrs: Any) -> Table:
        return _shared(store, attrs["shared_name"] or node_name, attrs, lambda: new(**attrs))

    _register_maker(f"{name}V2", f"{_SHARING}; {_TYPES}; {extra}", named, creates=True)
    _register_maker(f"Anonymous{name}", f"{_TYPES}; {extra}", new, **_USER)


_register_plain("HashTable", StaticTable)
_register_plain("MutableHashTable", Table)
_register_plain("MutableHashTableOfTensors", Table, "value_shape: shape = []")


def _new_dense(empty: Array, deleted: Array, **attrs: Any) -> Table:
    types = attrs["key_dtype"], attrs["value_dtype"], attrs["value_shape"]
    sizes = {"buckets": attrs["initial_num_buckets"], "max_load": attrs["max_load_factor"]}
    return DenseTable(*types, empty=empty, deleted=deleted, **sizes)


class _NodeTables(Cell):
    """Keeps the table of a node that has inputs, and so cannot be made before the graph runs."""

    def __init__(self) -> None:
        super().__init__(dtypes.int32)
        self.store = ResourceStore()


def _named_dense(own: _NodeTables, empty: Array, deleted: Array, **attrs: Any) -> Table:
    store = context.state.store if attrs["shared_name"] else own.store
    return _shared(store, attrs["shared_name"] or "own", attrs, lambda: _new_dense(empty, deleted, **attrs))


_DENSE = f"{_TYPES}; value_shape: shape = []; initial_num_buckets: int = 131072; max_load_factor: float = 0.8"
_DENSE_OPTIONS: dict[str, Any] = {"inputs": "empty_key: key_dtype, deleted_key: key_dtype", **_USER}
_register_maker("AnonymousMutableDenseHashTable", _DENSE, _new_dense, **_DENSE_OPTIONS)
_register_maker("MutableDenseHashTableV2", f"{_SHARING}; {_DENSE}", _named_dense, state=_NodeTables, **_DENSE_OPTIONS)


@op(
    inputs="table_handle: resource, keys: Tin, default_value: Tout",
    outputs="values: Tout",
    shape=unknown_shape,
    host=True,
)
def LookupTableFindV2(table: Table, keys: Array, default_value: Array, *, Tin: DType, Tout: DType) -> Array:
    table.check_types(Tin, Tout)
    return table.find(keys, default_value)


@op(inputs="table_handle: resource, keys: Tin, values: Tout", **_USER)
def LookupTableInsertV2(table: Table, keys: Array, values: Array, *, Tin: DType, Tout: DType) -> None:
    table.check_types(Tin, Tout)
    with table.lock:
        table.insert(keys, values)


def _rows_of(table: Tensor, keys: Tensor, values: Tensor) -> None:
    for tensor in (keys, values):
        with_rank_at_least(tensor.dims, 1)


@op(inputs="table_handle: resource, keys: Tin, values: Tout", shape=_rows_of, **_USER)
def LookupTableImportV2(table: Table, keys: Array, values: Array, *, Tin: DType, Tout: DType) -> None:
    table.check_types(Tin, Tout)
    with table.lock:
        table.load(keys, values)


@op(inputs="table_handle: resource, keys: Tin", **_USER)
def LookupTableRemoveV2(table: Table, keys: Array, *, Tin: DType) -> None:
    table.check_types(Tin)
    with table.lock:
        table.remove(keys)


@op(inputs="table_handle: resource", outputs="size: int64", shape=scalar_shape, host=True)
def LookupTableSizeV2(table: Table) -> Array:
    with table.lock:
        return np.array(len(table.rows), np.int64)


@op(inputs="table_handle: resource", outputs="keys: Tkeys, values: Tvalues", shape=lambda _: [None, None], host=True)
def LookupTableExportV2(table: Table, *, Tkeys: DType, Tvalues: DType) -> tuple[Array, Array]:
    table.check_types(Tkeys, Tvalues)
    with table.lock:
        return table.export()


def _vectors(table: Tensor, keys: Tensor, values: Tensor) -> None:
    for tensor in (keys, values):
        with_rank(tensor.dims, 1)


@op(inputs="table_handle: resource, keys: Tkey, values: Tval", shape=_vectors, **_USER)
def InitializeTableV2(table: StaticTable, keys: Array, values: Array, *, Tkey: DType, Tval: DType) -> None:
    table.check_types(Tkey, Tval)
    with table.lock:
        table.load(keys, values)


def _column(path: str, lines: list[bytes], index: int, delimiter: bytes, dtype: DType, offset: int) -> Array:
    if index == LINE_NUMBER:
        return np.arange(offset, offset + len(lines)).astype(dtype.numpy)
    fields = lines
    if index != WHOLE_LINE:
        fields = []
        for number, line in enumerate(lines, 1):
            if index >= len(parts := line.split(delimiter, index + 1)):
                problem = f"Invalid number of columns: expected at least {index + 1}, got {len(parts)}"
                raise invalid(f"{problem}, in {path} at line {number}")
            fields.append(parts[index])
    if dtype is dtypes.string:
        return objects(fields)
    if (values := plain_numbers(fields, dtype)) is None:
        if None in (numbers := [parse_number(field, dtype) for field in fields]):
            field = fields[at := numbers.index(None)].decode(errors="replace")
            raise invalid(f"Field {field} is not a valid {dtype.name}, in {path} at line {at + 1}")
        values = np.array(numbers, dtype.numpy)
    return values + offset if dtype is dtypes.int32 else values


def _first_lines(path: str, size: int) -> list[bytes]:
    lines = list(itertools.islice(text_lines(path), size if size >= 0 else None))
    if not all(lines):
        raise invalid(f"Invalid content: the line is empty, in {path} at line {lines.index(b'') + 1}")
    if len(lines) < size:
        raise invalid(f"Invalid vocab_size in {path}: expected {size} but got {len(lines)}")
    return lines


def _one_file(table: Tensor, filename: Tensor) -> None:
    with_rank(filename.dims, 0, f"filename should be a single string, but got {bracketed(filename.dims)}")


@op(inputs="table_handle: resource, filename: string", shape=_one_file, **_USER)
def InitializeTableFromTextFileV2(
    table: StaticTable,
    filename: Array,
    *,
    key_index: int,
    value_index: int,
    vocab_size: int = -1,
    delimiter: str = "\t",
    offset: int = 0,
) -> None:
    path, separator = paths.as_text(cast(bytes, filename[()])), attr_text(delimiter)
    if len(separator) != 1 or min(key_index, value_index) < WHOLE_LINE:
        raise invalid("delimiter should be only 1 char, and a column's index at least -2")
    with table.lock:
        if not table.initialized:
            lines = _first_lines(path, vocab_size)
            keys = _column(path, lines, key_index, separator, table.key_dtype, offset)
            table.load(keys, _column(path, lines, value_index, separator, table.value_dtype, offset), f" in {path}")


LookupTableFindV2.no_gradient()
LookupTableExportV2.no_gradient()
