"""`tf.contrib.lookup`'s functions whose arguments differ from their successors'."""

from __future__ import annotations

from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.lookup import static_tables
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType


def index_table_from_tensor(
    mapping: TensorLike,
    num_oov_buckets: int = 0,
    default_value: int = -1,
    hasher_spec: static_tables.HasherSpec = static_tables.FastHashSpec,
    dtype: DType = dtypes.string,
    name: str | None = None,
) -> static_tables.LookupInterface:
    """A table from each entry of `mapping` to its position.

    Other keys hash into `num_oov_buckets` further ids, or without buckets give `default_value`. In a graph, run
    `tables_initializer` first.
    """
    return static_tables.index_table_from_tensor(mapping, num_oov_buckets, default_value, hasher_spec, dtype, name)


def index_to_string_table_from_tensor(
    mapping: TensorLike, default_value: str = "UNK", name: str | None = None
) -> static_tables.LookupInterface:
    """A table from int64 positions to the entries of `mapping`. Other keys give `default_value`."""
    return static_tables.index_to_string_table_from_tensor(mapping, default_value, name)


def string_to_index(
    tensor: Tensor | SparseTensor, mapping: TensorLike, default_value: int = -1, name: str | None = None
) -> Tensor | SparseTensor:
    """The position of each string in `mapping`, or `default_value`. Each call makes a table, to be initialized."""
    return index_table_from_tensor(mapping, default_value=default_value, name=name).lookup(tensor)


def index_to_string(
    tensor: Tensor | SparseTensor, mapping: TensorLike, default_value: str = "UNK", name: str | None = None
) -> Tensor | SparseTensor:
    """The entry of `mapping` at each int64 position, or `default_value`. Each call makes a table, to be initialized."""
    return index_to_string_table_from_tensor(mapping, default_value, name).lookup(tensor)
