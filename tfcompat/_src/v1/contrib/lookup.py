"""`tf.contrib.lookup`'s functions whose arguments differ from their successors'."""

from typing import Any

from tfcompat._src.lookup import static_tables
from tfcompat._src.types import dtypes


def index_table_from_tensor(
    mapping: Any,
    num_oov_buckets: int = 0,
    default_value: Any = -1,
    hasher_spec: static_tables.HasherSpec = static_tables.FastHashSpec,
    dtype: Any = dtypes.string,
    name: str | None = None,
) -> Any:
    """A table from each entry of `mapping` to its position.

    Other keys hash into `num_oov_buckets` further ids, or without buckets give `default_value`. In a graph, run
    `tables_initializer` first.
    """
    return static_tables.index_table_from_tensor(mapping, num_oov_buckets, default_value, hasher_spec, dtype, name)


def index_to_string_table_from_tensor(mapping: Any, default_value: Any = "UNK", name: str | None = None) -> Any:
    """A table from int64 positions to the entries of `mapping`. Other keys give `default_value`."""
    return static_tables.index_to_string_table_from_tensor(mapping, default_value, name)


def string_to_index(tensor: Any, mapping: Any, default_value: Any = -1, name: str | None = None) -> Any:
    """The position of each string in `mapping`, or `default_value`. Each call makes a table, to be initialized."""
    return index_table_from_tensor(mapping, default_value=default_value, name=name).lookup(tensor)


def index_to_string(tensor: Any, mapping: Any, default_value: Any = "UNK", name: str | None = None) -> Any:
    """The entry of `mapping` at each int64 position, or `default_value`. Each call makes a table, to be initialized."""
    return index_to_string_table_from_tensor(mapping, default_value, name).lookup(tensor)
