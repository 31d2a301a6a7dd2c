"""Where a static table's entries come from: tensors or a text file."""

from __future__ import annotations

import os
from typing import Any, Protocol

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly, inside_function
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys, add_to_collection, get_collection
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import init_scope, op_scope
from tfcompat._src.graph.static_values import known_value
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor, TensorLike
from tfcompat._src.lookup.kernels import tables
from tfcompat._src.ops.control_flow import group
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.variables.trackable import Trackable
from tfcompat._src.variables.tracked_resources import Asset


class Table(Protocol):
    """What an initializer asks of the table that it fills."""

    @property
    def key_dtype(self) -> DType: ...
    @property
    def value_dtype(self) -> DType: ...
    @property
    def resource_handle(self) -> Tensor: ...


def is_in_function(value: object) -> bool:
    return isinstance(value, SymbolicTensor) and value.graph.building_function


def lifted(value: TensorLike, dtype: DType | None, name: str) -> Tensor:
    """`value` as a tensor outside any function or loop, unless it is only known inside."""
    if is_in_function(value):
        known = known_value(value := convert(value, dtype, name))
        if known is None:
            return value
        value, dtype = known, value.dtype
    with init_scope():
        return convert(value, dtype, name)


def check_table_dtypes(table: Table, key_dtype: DType, value_dtype: DType) -> None:
    for what, held, given in (("key", table.key_dtype, key_dtype), ("value", table.value_dtype, value_dtype)):
        if given.base_dtype != held:
            raise TypeError(f"Invalid {what} dtype for table, expected {held} but got {given}.")


def registered(init_op: Operation | None) -> Operation | None:
    if not (executing_eagerly() or inside_function()):
        add_to_collection(GraphKeys.TABLE_INITIALIZERS, init_op)
    return init_op


def tables_initializer(name: str = "init_all_tables") -> Operation | None:
    """An op that fills every table of the default graph."""
    initializers = get_collection(GraphKeys.TABLE_INITIALIZERS)
    return group.group(*initializers, name=name) if initializers else group.no_op(name=name)


class TableInitializerBase(Trackable):
    """The source of a static table's entries. A subclass gives the two dtypes and defines `initialize`."""

    _shared_name = ""
    _sources: tuple[Any, ...] = ()

    def __init__(self, key_dtype: DTypeLike, value_dtype: DTypeLike) -> None:
        self._key_dtype, self._value_dtype = dtypes.as_dtype(key_dtype), dtypes.as_dtype(value_dtype)

    key_dtype = property(lambda self: self._key_dtype)
    value_dtype = property(lambda self: self._value_dtype)

    def initialize(self, table: Table) -> Operation | None:
        """Fills `table`, and returns the op that does so."""
        raise NotImplementedError


class KeyValueTensorInitializer(TableInitializerBase):
    """A table's entries from two vectors of the same length.

    Their dtypes are the table's, unless `key_dtype` or `value_dtype` asks for a conversion. A key that comes twice with
    different values is an error.
    """

    def __init__(
        self,
        keys: TensorLike,
        values: TensorLike,
        key_dtype: DTypeLike | None = None,
        value_dtype: DTypeLike | None = None,
        name: str | None = None,
    ) -> None:
        types = [None if dtype is None else dtypes.as_dtype(dtype) for dtype in (key_dtype, value_dtype)]
        self._sources = self._keys, self._values = lifted(keys, types[0], "keys"), lifted(values, types[1], "values")
        self._name = name or "key_value_init"
        super().__init__(self._keys.dtype.base_dtype, self._values.dtype.base_dtype)

    def initialize(self, table: Table) -> Operation | None:
        """Fills `table`, and returns the op that does so."""
        check_table_dtypes(table, self._keys.dtype, self._values.dtype)
        with op_scope(self._name):
            return registered(raw.LookupTableImportV2(table.resource_handle, self._keys, self._values))


class TextFileIndex:
    """In place of a column's number: the whole line, or the line's number from 0."""

    WHOLE_LINE = tables.WHOLE_LINE
    LINE_NUMBER = tables.LINE_NUMBER


class TextFileInitializer(TableInitializerBase):
    """One entry for each line of a file, or for its first `vocab_size` lines."""

    def __init__(
        self,
        filename: str | os.PathLike[str] | Tensor | Asset | None,
        key_dtype: DTypeLike,
        key_index: int,
        value_dtype: DTypeLike,
        value_index: int,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = None,
        value_index_offset: int = 0,
    ) -> None:
        super().__init__(key_dtype, value_dtype)
        if not isinstance(filename, Tensor) and not filename:
            raise ValueError("`filename` argument required for tf.lookup.TextFileInitializer")
        for what, index, dtype in (("key", key_index, self.key_dtype), ("value", value_index, self.value_dtype)):
            if index < tables.WHOLE_LINE:
                raise ValueError(f"`{what}_index` should be >= -2, received: {index}.")
            if index == tables.LINE_NUMBER and dtype is not dtypes.int64:
                raise ValueError(f"`{what}_dtype` must be int64 for a line number, received: {dtype}")
            if index == tables.WHOLE_LINE and not (dtype.is_integer or dtype is dtypes.string):
                raise ValueError(f"`{what}_dtype` should be an integer or string for a whole line, received: {dtype}")
        if vocab_size is not None and vocab_size <= 0:
            raise ValueError(f"`vocab_size` should be > 0, received: {vocab_size}")
        self._name = name
        self._layout: dict[str, Any] = {
            "key_index": key_index,
            "value_index": value_index,
            "vocab_size": vocab_size or -1,
        }
        self._layout |= {"delimiter": delimiter, "offset": value_index_offset}
        parts = (filename, vocab_size or None, key_index, value_index, value_index_offset or None)
        self._shared_name = "_".join(["hash_table", *(str(part) for part in parts if part is not None)])
        if isinstance(filename, Tensor):
            filename, self._shared_name = lifted(filename, dtypes.string, "asset_path"), ""
        self._filename = self._track_trackable(
            filename if isinstance(filename, Asset) else Asset(filename), "_filename"
        )
        self._sources = (self._filename.asset_path,)

    def initialize(self, table: Table) -> Operation | None:
        """Fills `table` from the file, and returns the op that does so."""
        check_table_dtypes(table, self.key_dtype, self.value_dtype)
        with op_scope(self._name, "text_file_init"):
            filename = convert(self._filename, dtypes.string)
            init_op = raw.InitializeTableFromTextFileV2(table.resource_handle, filename, **self._layout)
        if not (executing_eagerly() or inside_function()) and known_value(filename) is not None:
            add_to_collection(GraphKeys.ASSET_FILEPATHS, filename)
        return registered(init_op)


class TextFileStringTableInitializer(TextFileInitializer):
    """From ids to strings: by default from each line's number to its text."""

    def __init__(
        self,
        filename: str | os.PathLike[str] | Tensor | Asset | None,
        key_column_index: int = tables.LINE_NUMBER,
        value_column_index: int = tables.WHOLE_LINE,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = "text_file_string_table_init",
    ) -> None:
        columns = dtypes.int64, key_column_index, dtypes.string, value_column_index
        super().__init__(filename, *columns, vocab_size, delimiter, name)


class TextFileIdTableInitializer(TextFileInitializer):
    """From words to ids: by default from each line's text to its number."""

    def __init__(
        self,
        filename: str | os.PathLike[str] | Tensor | Asset | None,
        key_column_index: int = tables.WHOLE_LINE,
        value_column_index: int = tables.LINE_NUMBER,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = "text_file_id_table_init",
        key_dtype: DTypeLike = dtypes.string,
    ) -> None:
        columns = key_dtype, key_column_index, dtypes.int64, value_column_index
        super().__init__(filename, *columns, vocab_size, delimiter, name)
