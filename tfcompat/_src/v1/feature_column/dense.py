"""Feature columns whose values are vectors."""

from __future__ import annotations

import dataclasses
import weakref
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.graph_collections import get_collection_ref
from tfcompat._src.graph.scopes import init_scope
from tfcompat._src.ops.array import concat, creation, gather
from tfcompat._src.ops.io.parsing_features import FixedLenFeature
from tfcompat._src.ops.math import ranges
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.nn.embedding import safe_embedding_lookup_sparse_v1
from tfcompat._src.saving.saver.checkpoint_initializers import init_from_checkpoint
from tfcompat._src.types import dtypes
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.v1.feature_column.categorical import SequenceCategoricalColumn, as_sparse
from tfcompat._src.v1.feature_column.protocol import (
    CategoricalColumn,
    DenseColumn,
    FeatureColumn,
    IdWeightPair,
    SequenceDenseColumn,
    TensorSequenceLengthPair,
)
from tfcompat._src.variables.initializers import initializers
from tfcompat._src.variables.scope import get_variable

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.graph import Graph
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.types.dtypes import DType, DTypeLike
    from tfcompat._src.v1.feature_column.protocol import Config, FeatureTransformationCache, ParseSpec
    from tfcompat._src.v1.feature_column.state import StateManager
    from tfcompat._src.variables.arguments import InitializerFn
    from tfcompat._src.variables.base import Variable

_TABLE = "embedding_weights"


@dataclasses.dataclass(unsafe_hash=True)
class NumericColumn(DenseColumn):
    key: str
    shape: tuple[int, ...]
    default_value: Any = dataclasses.field(hash=False)
    dtype: DType
    normalizer_fn: Callable[[Tensor], Tensor] | None

    @property
    def name(self) -> str:
        return self.key

    @property
    def variable_shape(self) -> TensorShape:
        return TensorShape(self.shape)

    @property
    def parse_example_spec(self) -> ParseSpec:
        return {self.key: FixedLenFeature(self.shape, self.dtype, self.default_value)}

    def transform_feature(self, cache: FeatureTransformationCache, state: StateManager) -> Tensor:
        values = cache.get(self.key, state)
        if isinstance(values, SparseTensor):
            raise ValueError(f"The corresponding Tensor of numerical column must be a Tensor. key: {self.key}")
        return cast(self.normalizer_fn(values) if self.normalizer_fn else values, dtypes.float32)


def numeric_column(
    key: str,
    shape: int | Sequence[int] = (1,),
    default_value: ArrayLike | None = None,
    dtype: DTypeLike = dtypes.float32,
    normalizer_fn: Callable[[Tensor], Tensor] | None = None,
) -> NumericColumn:
    """A column of numbers, with `shape` for each example. A model gets them as float32, after `normalizer_fn`.

    `default_value` serves only to parse `Example`s that lack the feature. A sparse feature is refused.

    >>> price = tf.feature_column.numeric_column("price", normalizer_fn=lambda x: x * 2)
    >>> tf.compat.v1.feature_column.input_layer({"price": [1, 4]}, [price]).numpy().tolist()
    [[2.0], [8.0]]
    """
    shape, dtype = tuple(np.atleast_1d(shape).tolist()), dtypes.as_dtype(dtype)
    if not all(isinstance(size, int) and size > 0 for size in shape):
        raise ValueError(f"shape dimensions must be integers greater than 0. shape: {shape}, key: {key}")
    if not (dtype.is_integer or dtype.is_floating):
        raise ValueError(f"dtype must be convertible to float. dtype: {dtype}, key: {key}")
    if normalizer_fn is not None and not callable(normalizer_fn):
        raise TypeError(f"normalizer_fn must be a callable. Given: {normalizer_fn}")
    if default_value is not None:
        if np.shape(default_value) not in ((), shape):
            raise ValueError(f"The shape of default_value must be equal to given shape {shape}. key: {key}")
        default_value = np.broadcast_to(default_value, shape).tolist()
    return NumericColumn(key, shape, default_value, dtype, normalizer_fn)


class _Derived(FeatureColumn):
    """A column that reads its features through another."""

    suffix = ""
    source: Any

    @property
    def name(self) -> str:
        return f"{self.source.name}_{self.suffix}"

    @property
    def parse_example_spec(self) -> ParseSpec:
        return self.source.parse_example_spec


@dataclasses.dataclass(unsafe_hash=True)
class BucketizedColumn(_Derived, DenseColumn, CategoricalColumn):
    source_column: NumericColumn
    boundaries: tuple[float, ...]
    suffix = "bucketized"
    source = property(lambda self: self.source_column)
    variable_shape = property(lambda self: TensorShape([*self.source.shape, len(self.boundaries) + 1]))
    num_buckets = property(lambda self: self.variable_shape.num_elements())

    def transform_feature(self, cache: FeatureTransformationCache, state: StateManager) -> Tensor:
        return raw.Bucketize(cache.get(self.source_column, state), boundaries=self.boundaries)

    def get_dense_tensor(self, cache: FeatureTransformationCache, state: StateManager) -> Tensor:
        return creation.one_hot(cast(cache.get(self, state), dtypes.int64), len(self.boundaries) + 1, 1.0, 0.0)

    def get_sparse_tensors(self, cache: FeatureTransformationCache, state: StateManager) -> IdWeightPair:
        starts = ranges.range(self.source_column.shape[0], dtype=dtypes.int64) * (len(self.boundaries) + 1)
        return IdWeightPair(as_sparse(cast(cache.get(self, state), dtypes.int64) + starts), None)


def bucketized_column(source_column: NumericColumn, boundaries: Sequence[float]) -> BucketizedColumn:
    """A one-hot column that tells between which of the rising `boundaries` a numeric column's value lies.

    A value on a boundary belongs to the bucket above it. The column is categorical too, so it can be crossed.

    >>> age = tf.feature_column.bucketized_column(tf.feature_column.numeric_column("age"), [18, 65])
    >>> tf.compat.v1.feature_column.input_layer({"age": [3, 18]}, [age]).numpy().tolist()
    [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]
    """
    if not isinstance(source_column, NumericColumn) or len(source_column.shape) > 1:
        raise ValueError(
            f"source_column must be a one-dimensional column from numeric_column(). Given: {source_column}"
        )
    if not isinstance(boundaries, (list, tuple)) or not boundaries or (np.diff(boundaries) <= 0).any():
        raise ValueError("boundaries must be a sorted list.")
    return BucketizedColumn(source_column, tuple(boundaries))


def sequence_lengths(values: SparseTensor) -> Tensor:
    """For each row, one more than the last step that has a value."""
    ends = raw.UnsortedSegmentMax(values.indices[:, 1] + 1, values.indices[:, 0], values.dense_shape[0])
    return raw.Maximum(ends, 0)


class _OfIds(_Derived, DenseColumn, SequenceDenseColumn):
    """Makes a vector of the ids in the last dimension: one for each example, or for each step of a sequence."""

    categorical_column: CategoricalColumn
    source = property(lambda self: self.categorical_column)

    def _vectors(self, ids: SparseTensor, weights: SparseTensor | None, state: StateManager) -> Tensor:
        raise NotImplementedError

    def transform_feature(self, cache: FeatureTransformationCache, state: StateManager) -> Tensor:
        return self._vectors(*self.categorical_column.get_sparse_tensors(cache, state), state)

    def get_dense_tensor(self, cache: FeatureTransformationCache, state: StateManager) -> Tensor:
        if isinstance(self.categorical_column, SequenceCategoricalColumn):
            raise ValueError(
                f"In {self.suffix.removeprefix('shared_')}_column: {self.name}. categorical_column must not be of type "
                "SequenceCategoricalColumn. Give sequences to SequenceFeatures."
            )
        return super().get_dense_tensor(cache, state)

    def get_sequence_dense_tensor(
        self, cache: FeatureTransformationCache, state: StateManager
    ) -> tuple[Tensor, Tensor]:
        if not isinstance(self.categorical_column, SequenceCategoricalColumn):
            raise ValueError(
                f"In {self.suffix.removeprefix('shared_')}_column: {self.name}. categorical_column must be of type "
                "SequenceCategoricalColumn to use SequenceFeatures. Make it with a sequence_categorical_column_with_*."
            )
        ids, weights = self.categorical_column.get_sparse_tensors(cache, state)
        return TensorSequenceLengthPair(self._vectors(ids, weights, state), sequence_lengths(ids))


@dataclasses.dataclass(unsafe_hash=True)
class IndicatorColumn(_OfIds):
    """How often, or with what weight, each id occurs in an example."""

    categorical_column: CategoricalColumn
    suffix = "indicator"
    variable_shape = property(lambda self: TensorShape([1, self.source.num_buckets]))

    def _vectors(self, ids: SparseTensor, weights: SparseTensor | None, state: StateManager) -> Tensor:
        width = self.categorical_column.num_buckets
        op_count.add(-16)
        known = (ids.values >= 0) & (ids.values < width)
        amounts = cast(known, dtypes.float32) if weights is None else gather.where(known, weights.values, 0.0)
        places = concat.concat([ids.indices[:, :-1], gather.where(known, ids.values, 0)[:, None]], 1)
        counts = raw.ScatterNd(places, amounts, concat.concat([ids.dense_shape[:-1], [width]], 0))
        counts.set_shape(ids.shape[:-1].concatenate([width]))
        return counts


@dataclasses.dataclass(unsafe_hash=True)
class EmbeddingColumn(_OfIds):
    """A dense column that looks up a categorical column's ids in a table of `dimension` columns.

    An example's rows are combined by "mean", "sum" or "sqrtn"; one with no ids gets zeros. By default the table
    starts from a truncated normal with a deviation of 1 / sqrt(dimension).
    """

    categorical_column: CategoricalColumn
    dimension: int
    combiner: str = "mean"
    initializer: InitializerFn | None = None
    ckpt_to_load_from: Path | None = None
    tensor_name_in_ckpt: str | None = None
    max_norm: float | None = None
    trainable: bool = True
    use_safe_embedding_lookup: bool = True  # the safe lookup gives the same rows wherever the other is valid
    suffix = "embedding"
    variable_shape = property(lambda self: TensorShape([self.dimension]))

    def __post_init__(self) -> None:
        if self.dimension is None or self.dimension < 1:
            raise ValueError(f"Invalid dimension {self.dimension}.")
        if (self.ckpt_to_load_from is None) != (self.tensor_name_in_ckpt is None):
            raise ValueError("Must specify both `ckpt_to_load_from` and `tensor_name_in_ckpt` or none of them.")

    @property
    def _initializer(self) -> InitializerFn:
        return self.initializer or initializers.TruncatedNormal(stddev=self.dimension**-0.5)

    def get_config(self) -> Config:
        return FeatureColumn.get_config(dataclasses.replace(self, initializer=self._initializer))

    def create_state(self, state_manager: StateManager) -> None:
        shape = self.categorical_column.num_buckets, self.dimension
        options: Config = {"dtype": dtypes.float32, "trainable": self.trainable, "initializer": self._initializer}
        self._warm_start(state_manager.create_variable(self, name=_TABLE, shape=shape, **options))

    def _warm_start(self, table: Variable) -> Variable:
        if self.ckpt_to_load_from is not None:
            init_from_checkpoint(self.ckpt_to_load_from, {self.tensor_name_in_ckpt: table})
        return table

    def _table(self, state: StateManager) -> Variable:
        return state.get_variable(self, _TABLE)

    def _vectors(self, ids: SparseTensor, weights: SparseTensor | None, state: StateManager) -> Tensor:
        return safe_embedding_lookup_sparse_v1(self._table(state), ids, weights, self.combiner, max_norm=self.max_norm)


@dataclasses.dataclass(unsafe_hash=True)
class SharedEmbeddingColumn(EmbeddingColumn):
    """The first of its group to be used in a graph makes the table, and leaves it in a collection for the others."""

    shared_embedding_collection_name: str = ""
    suffix = "shared_embedding"

    @property
    def _scope_name(self) -> str:
        return self.shared_embedding_collection_name

    def create_state(self, state_manager: StateManager) -> None:
        shared = get_collection_ref(self.shared_embedding_collection_name)
        if not shared:
            super().create_state(state_manager)
            shared.append(super()._table(state_manager))
        if shared[0].shape != (self.categorical_column.num_buckets, self.dimension):
            raise ValueError(f"The collection {self._scope_name} holds a table of another shape, {shared[0].shape}.")

    def _table(self, state: StateManager) -> Variable:
        return get_collection_ref(self.shared_embedding_collection_name)[0]  # type: ignore[no-any-return]


@dataclasses.dataclass(unsafe_hash=True)
class SharedEmbeddingColumnV2(SharedEmbeddingColumn):
    """Its group keeps a table for each graph, which belongs to no layer and bears the group's name."""

    tables: weakref.WeakKeyDictionary[Graph, Variable] = dataclasses.field(
        default_factory=weakref.WeakKeyDictionary, compare=False, repr=False
    )

    def get_config(self) -> Config:
        raise NotImplementedError(f"The column {self.name} shares its table with others, so it has no config.")

    def create_state(self, state_manager: StateManager) -> None:
        """The table is made when it is first used."""

    def _table(self, state: StateManager) -> Variable:
        with init_scope():
            graph = get_default_graph()
        if graph not in self.tables:
            shape = self.categorical_column.num_buckets, self.dimension
            table = get_variable(self._scope_name, shape, dtypes.float32, self._initializer, trainable=self.trainable)
            self.tables[graph] = self._warm_start(table)
        return self.tables[graph]


def shared_embedding_columns(
    categorical_columns: Collection[CategoricalColumn],
    dimension: int,
    combiner: str = "mean",
    initializer: InitializerFn | None = None,
    shared_embedding_collection_name: str | None = None,
    ckpt_to_load_from: Path | None = None,
    tensor_name_in_ckpt: str | None = None,
    max_norm: float | None = None,
    trainable: bool = True,
    use_safe_embedding_lookup: bool = True,
) -> list[SharedEmbeddingColumn]:
    """An embedding column for each categorical one, all with one table."""
    if len(sizes := {column.num_buckets for column in categorical_columns}) != 1:
        raise ValueError(f"Columns that share an embedding must have the same number of buckets, not {sorted(sizes)}.")
    names = sorted(column.name for column in categorical_columns)
    shown = names if len(names) <= 3 else [*names[:3], f"plus_{len(names) - 3}_others"]
    shared = shared_embedding_collection_name or "_".join([*shown, "shared_embedding"])
    options = dimension, combiner, initializer, ckpt_to_load_from, tensor_name_in_ckpt, max_norm, trainable
    return [SharedEmbeddingColumn(each, *options, use_safe_embedding_lookup, shared) for each in categorical_columns]


def shared_embeddings(
    categorical_columns: Collection[CategoricalColumn],
    dimension: int,
    combiner: str = "mean",
    initializer: InitializerFn | None = None,
    shared_embedding_collection_name: str | None = None,
    ckpt_to_load_from: Path | None = None,
    tensor_name_in_ckpt: str | None = None,
    max_norm: float | None = None,
    trainable: bool = True,
    use_safe_embedding_lookup: bool = True,
) -> list[SharedEmbeddingColumnV2]:
    """An embedding column for each categorical one, all with one table, for Keras layers in a graph."""
    if executing_eagerly():
        raise RuntimeError("shared_embedding_columns are not supported when eager execution is enabled.")
    options = shared_embedding_collection_name, ckpt_to_load_from, tensor_name_in_ckpt, max_norm, trainable
    columns = shared_embedding_columns(
        categorical_columns, dimension, combiner, initializer, *options, use_safe_embedding_lookup
    )
    tables: weakref.WeakKeyDictionary[Graph, Variable] = weakref.WeakKeyDictionary()
    return [SharedEmbeddingColumnV2(**vars(each), tables=tables) for each in columns]
