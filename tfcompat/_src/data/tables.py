"""Lookup tables that are filled from a dataset."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.data import stages
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.lookup.initializers import Table, TableInitializerBase, check_table_dtypes, registered
from tfcompat._src.lookup.static_tables import (
    FastHashSpec,
    HasherSpec,
    HashTable,
    IdTableWithHashBuckets,
    check_index_arguments,
    id_table,
)
from tfcompat._src.types import dtypes

if TYPE_CHECKING:
    from tfcompat._src.data.dataset import DatasetV2
    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.graph.tensor import TensorLike
    from tfcompat._src.types.dtypes import DType


class DatasetInitializer(TableInitializerBase):
    """A static table's entries from a dataset of (key, value) pairs of scalars."""

    def __init__(self, dataset: DatasetV2) -> None:
        spec = dataset.element_spec
        is_pair = isinstance(spec, tuple) and len(spec) == 2
        if not (is_pair and all(isinstance(part, TensorSpec) and not part.shape.rank for part in spec)):
            raise ValueError(f"A table's dataset must give (key, value) pairs of scalar tensors, but it gives {spec}.")
        self.dataset = dataset
        super().__init__(spec[0].dtype, spec[1].dtype)

    def initialize(self, table: Table) -> Operation | None:
        check_table_dtypes(table, self.key_dtype, self.value_dtype)
        return registered(raw.InitializeTableFromDataset(table.resource_handle, self.dataset._variant_tensor))


def table_from_dataset(
    dataset: DatasetV2 | None = None,
    num_oov_buckets: int = 0,
    vocab_size: TensorLike | None = None,
    default_value: TensorLike | None = None,
    hasher_spec: HasherSpec = FastHashSpec,
    key_dtype: DType = dtypes.string,
    name: str | None = None,
) -> HashTable | IdTableWithHashBuckets:
    """A table of a dataset's (key, value) pairs, or of the first `vocab_size`, of which there must be that many.

    Another key gets `default_value` (-1 for numbers), or one of `num_oov_buckets` further ids by its hash.
    """
    if dataset is None:
        raise ValueError("`dataset` must be specified.")
    check_index_arguments(num_oov_buckets, key_dtype)
    if vocab_size is not None:
        if isinstance(vocab_size, int) and vocab_size < 1:
            raise ValueError(f"`vocab_size` must be greater than 0, got {vocab_size}.")
        size = raw.Cast(convert(vocab_size), DstT=dtypes.int64)
        dataset = stages.derive(dataset.take(size), raw.AssertCardinalityDataset, size)
    with op_scope(name, "string_to_index"):
        initializer = DatasetInitializer(dataset)
        if default_value is None and not (initializer.value_dtype.is_integer or initializer.value_dtype.is_floating):
            raise ValueError(f"`default_value` must be specified for values of type {initializer.value_dtype.name}.")
        default = -1 if default_value is None else default_value
        return id_table(initializer, default, num_oov_buckets, hasher_spec, key_dtype)


def index_table_from_dataset(
    dataset: DatasetV2 | None = None,
    num_oov_buckets: int = 0,
    vocab_size: TensorLike | None = None,
    default_value: TensorLike = -1,
    hasher_spec: HasherSpec = FastHashSpec,
    key_dtype: DType = dtypes.string,
    name: str | None = None,
) -> HashTable | IdTableWithHashBuckets:
    """A table from each element of a dataset of keys to its position. See `table_from_dataset` for the rest."""
    pairs = dataset and dataset.enumerate().map(lambda position, key: (key, position))
    return table_from_dataset(pairs, num_oov_buckets, vocab_size, default_value, hasher_spec, key_dtype, name)
