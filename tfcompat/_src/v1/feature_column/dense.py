"""Feature columns whose values are vectors, and the layers that combine columns."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.graph import raw
from tfcompat._src.graph.graph_collections import GraphKeys, get_collection_ref
from tfcompat._src.ops.array import concat, creation, gather, reshape
from tfcompat._src.ops.io.parsing_features import FixedLenFeature
from tfcompat._src.ops.math import arithmetic, ranges
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.nn.embedding import safe_embedding_lookup_sparse_v1
from tfcompat._src.ops.sparse import layout
from tfcompat._src.saving.saver.checkpoint_initializers import init_from_checkpoint
from tfcompat._src.types import dtypes
from tfcompat._src.v1.feature_column.categorical import CategoricalColumn, FeatureColumn, feature, sparse_feature
from tfcompat._src.variables.initializers import initializers
from tfcompat._src.variables.scope import get_variable, variable_scope

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.ops.io.parsing_features import VarLenFeature
    from tfcompat._src.types.dtypes import DType, DTypeLike
    from tfcompat._src.types.shapes import ShapeLike
    from tfcompat._src.v1.feature_column.categorical import Features
    from tfcompat._src.variables.arguments import CollectionKeys, InitializerFn
    from tfcompat._src.variables.base import Variable


class _Variables:
    """Makes the variables of one column, and remembers them."""

    def __init__(self, collections: CollectionKeys | None, trainable: bool) -> None:
        self._collections = [*(collections or ()), GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]
        self._trainable, self.made = trainable, list[Any]()

    def add(self, name: str, shape: ShapeLike, initializer: InitializerFn, trainable: bool = True) -> Any:
        options: Any = {"trainable": self._trainable and trainable, "collections": self._collections}
        self.made.append(get_variable(name, shape, dtypes.float32, initializer, **options))
        return self.made[-1]


class DenseColumn(FeatureColumn):
    width: Any

    def dense(self, features: Features, variables: _Variables) -> Tensor:
        raise NotImplementedError

    def matrix(self, features: Features, variables: _Variables) -> Tensor:
        values = self.dense(features, variables)
        return reshape.reshape(values, [reshape.shape(values)[0], self.width])


@dataclasses.dataclass(frozen=True)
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
    def width(self) -> int:
        return math.prod(self.shape)

    @property
    def parse_example_spec(self) -> dict[str, FixedLenFeature | VarLenFeature]:
        return {self.key: FixedLenFeature(self.shape, self.dtype, self.default_value)}

    def dense(self, features: Features, variables: _Variables | None = None) -> Tensor:
        values = feature(features, self.key)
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
    def parse_example_spec(self) -> dict[str, FixedLenFeature | VarLenFeature]:
        return self.source.parse_example_spec


@dataclasses.dataclass(frozen=True)
class BucketizedColumn(_Derived, DenseColumn, CategoricalColumn):
    source_column: NumericColumn
    boundaries: tuple[float, ...]
    suffix = "bucketized"
    source = property(lambda self: self.source_column)
    width = num_buckets = property(lambda self: self.source.width * (len(self.boundaries) + 1))

    def _buckets(self, features: Features) -> Tensor:
        return cast(raw.Bucketize(self.source_column.dense(features), boundaries=self.boundaries), dtypes.int64)

    def dense(self, features: Features, variables: _Variables) -> Tensor:
        return creation.one_hot(self._buckets(features), len(self.boundaries) + 1)

    def ids_and_weights(self, features: Features) -> tuple[SparseTensor, None]:
        starts = ranges.range(self.source_column.width, dtype=dtypes.int64) * (len(self.boundaries) + 1)
        return sparse_feature({"ids": self._buckets(features) + starts}, "ids"), None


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


@dataclasses.dataclass(frozen=True)
class IndicatorColumn(_Derived, DenseColumn):
    """How often, or with what weight, each id occurs in an example."""

    categorical_column: CategoricalColumn
    suffix = "indicator"
    source = property(lambda self: self.categorical_column)
    width = property(lambda self: self.source.num_buckets)

    def dense(self, features: Features, variables: _Variables) -> Tensor:
        ids, weights = self.categorical_column.ids_and_weights(features)
        amounts = creation.ones_like(ids.values, dtypes.float32) if weights is None else weights.values
        places = gather.where(ids.values >= 0, ids.indices[:, 0] * self.width + ids.values, -1)
        return reshape.reshape(
            raw.UnsortedSegmentSum(amounts, places, ids.dense_shape[0] * self.width), [-1, self.width]
        )


@dataclasses.dataclass(frozen=True)
class EmbeddingColumn(_Derived, DenseColumn):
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
    source = property(lambda self: self.categorical_column)
    width = property(lambda self: self.dimension)

    def __post_init__(self) -> None:
        if self.dimension is None or self.dimension < 1:
            raise ValueError(f"Invalid dimension {self.dimension}.")
        if (self.ckpt_to_load_from is None) != (self.tensor_name_in_ckpt is None):
            raise ValueError("Must specify both `ckpt_to_load_from` and `tensor_name_in_ckpt` or none of them.")

    def _table(self, variables: _Variables) -> Variable:
        initializer = self.initializer or initializers.TruncatedNormal(stddev=self.dimension**-0.5)
        shape = self.categorical_column.num_buckets, self.dimension
        table = variables.add("embedding_weights", shape, initializer, self.trainable)
        if self.ckpt_to_load_from is not None:
            init_from_checkpoint(self.ckpt_to_load_from, {self.tensor_name_in_ckpt: table})
        return table

    def dense(self, features: Features, variables: _Variables) -> Tensor:
        table = self._table(variables)
        ids, weights = self.categorical_column.ids_and_weights(features)
        return safe_embedding_lookup_sparse_v1(table, ids, weights, self.combiner, max_norm=self.max_norm)


@dataclasses.dataclass(frozen=True)
class SharedEmbeddingColumn(EmbeddingColumn):
    """The first of its group to be used in a graph makes the table, and leaves it in a collection for the others."""

    shared_embedding_collection_name: str = ""
    suffix = "shared_embedding"

    @property
    def scope_name(self) -> str:
        return self.shared_embedding_collection_name

    def _table(self, variables: _Variables) -> Variable:
        shared = get_collection_ref(self.shared_embedding_collection_name)
        if not shared:
            shared.append(super()._table(variables))
        if shared[0].shape != (self.categorical_column.num_buckets, self.dimension):
            raise ValueError(f"The collection {self.scope_name} holds a table of another shape, {shared[0].shape}.")
        return shared[0]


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


def _in_order(feature_columns: FeatureColumn | Iterable[FeatureColumn]) -> list[FeatureColumn]:
    if isinstance(feature_columns, dict):
        raise ValueError("Expected feature_columns to be iterable, found dict.")
    columns = [feature_columns] if isinstance(feature_columns, FeatureColumn) else list(feature_columns)
    if not columns:
        raise ValueError("feature_columns must not be empty.")
    for column in columns:
        if not isinstance(column, FeatureColumn):
            raise ValueError(f"Items of feature_columns must be a FeatureColumn. Given: {column!r}.")
    names = [column.name for column in columns]
    if len(set(names)) < len(names):
        raise ValueError(f"Duplicate feature column name found among {names}.")
    return sorted(columns, key=lambda column: column.name)


def input_layer(
    features: Features,
    feature_columns: FeatureColumn | Iterable[FeatureColumn],
    weight_collections: CollectionKeys | None = None,
    trainable: bool = True,
    cols_to_vars: dict[FeatureColumn | str, list[Variable]] | None = None,
    cols_to_output_tensors: dict[FeatureColumn, Tensor] | None = None,
) -> Tensor:
    """One row for each example: the columns side by side, in the order of their names."""
    outputs: dict[FeatureColumn, Tensor] = {}
    with variable_scope(None, "input_layer"):
        for column in _in_order(feature_columns):
            if not isinstance(column, DenseColumn):
                raise ValueError(f"{column.name} is not dense. Wrap it with an embedding_column or indicator_column.")
            variables = _Variables(weight_collections, trainable)
            with variable_scope(None, column.scope_name):
                outputs[column] = column.matrix(features, variables)
            if cols_to_vars is not None:
                cols_to_vars[column] = variables.made
    if cols_to_output_tensors is not None:
        cols_to_output_tensors.update(outputs)
    return concat.concat(list(outputs.values()), 1)


def _weighted_sum(column: Any, features: Features, units: int, combiner: str, variables: _Variables) -> Tensor:
    if not isinstance(column, CategoricalColumn):
        inputs = column.matrix(features, variables)
        return inputs @ variables.add("weights", (column.width, units), initializers.Zeros())
    table = variables.add("weights", (column.num_buckets, units), initializers.Zeros())
    ids, weights = [
        part if part is None or part.shape.rank == 2 else layout.reshape(part, [part.dense_shape[0], -1])
        for part in column.ids_and_weights(features)
    ]
    assert ids is not None  # only the weights are optional
    return safe_embedding_lookup_sparse_v1(table, ids, weights, combiner)


def linear_model(
    features: Features,
    feature_columns: FeatureColumn | Iterable[FeatureColumn],
    units: int = 1,
    sparse_combiner: str = "sum",
    weight_collections: CollectionKeys | None = None,
    trainable: bool = True,
    cols_to_vars: dict[FeatureColumn | str, list[Variable]] | None = None,
) -> Tensor:
    """A weighted sum of the columns, and a bias; the weights start at zero."""
    terms, made = [], {} if cols_to_vars is None else cols_to_vars
    with variable_scope(None, "linear_model"):
        for column in _in_order(feature_columns):
            variables = _Variables(weight_collections, trainable)
            with variable_scope(None, column.scope_name):
                terms.append(_weighted_sum(column, features, units, sparse_combiner, variables))
            made[column] = variables.made
        made["bias"] = [_Variables(weight_collections, trainable).add("bias_weights", [units], initializers.Zeros())]
        return raw.BiasAdd(arithmetic.add_n(terms), made["bias"][0], name="weighted_sum")


def make_parse_example_spec(feature_columns: Iterable[FeatureColumn]) -> dict[str, FixedLenFeature | VarLenFeature]:
    """What `parse_example` needs to read the columns' features."""
    spec: dict[str, FixedLenFeature | VarLenFeature] = {}
    for column in feature_columns:
        for key, value in column.parse_example_spec.items():
            if spec.setdefault(key, value) != value:
                raise ValueError(f"feature_columns contain different parse_spec for key {key}: {value}, {spec[key]}")
    return spec
