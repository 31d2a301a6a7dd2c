"""Feature columns whose values are ids."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.formats.files.file_object import GFile
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import control_dependencies, init_scope
from tfcompat._src.lookup import static_tables
from tfcompat._src.ops.array import gather, reshape
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.io.parsing_features import VarLenFeature
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.sparse import layout
from tfcompat._src.ops.sparse.arithmetic import cross_hashed
from tfcompat._src.types import dtypes, switches
from tfcompat._src.v1.feature_column.protocol import CategoricalColumn, IdWeightPair

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.types.dtypes import DType, DTypeLike
    from tfcompat._src.v1.feature_column.protocol import FeatureTransformationCache, ParseSpec
    from tfcompat._src.v1.feature_column.state import StateManager


def as_sparse(value: Tensor | SparseTensor, missing: str | int | None = None) -> SparseTensor:
    """A dense feature's missing entries are empty strings, or -1."""
    if isinstance(value, SparseTensor):
        return value
    if missing is None:
        missing = "" if value.dtype is dtypes.string else -1 if value.dtype.is_integer else 0
    places = gather.where(raw.NotEqual(value, convert(missing, value.dtype)))
    return SparseTensor(places, raw.GatherNd(value, places), reshape.shape(value, out_type=dtypes.int64))


class MappedColumn(CategoricalColumn):
    """Maps each value of one feature to an id."""

    key: str
    dtype: DType

    def _ids(self, values: Tensor, state: StateManager) -> Tensor:
        """Subclasses define it. A column that release 2a08c69 pickled is of this class, and holds a function."""
        return vars(self)["to_ids"](values)  # type: ignore[no-any-return]

    def __post_init__(self) -> None:
        if not isinstance(self.key, str):
            raise ValueError(f"key must be a string. Got: type {type(self.key)}. Given key: {self.key}.")
        if self.dtype is not dtypes.string and not self.dtype.is_integer:
            raise ValueError(f"column_name: {self.key} dtype must be string or integer. dtype: {self.dtype}.")
        if self.num_buckets is None or self.num_buckets < 1:
            raise ValueError(f"The column {self.key} needs at least 1 bucket or word, but has {self.num_buckets}.")

    @property
    def name(self) -> str:
        return self.key

    @property
    def parse_example_spec(self) -> ParseSpec:
        return {self.key: VarLenFeature(self.dtype)}

    def transform_feature(self, cache: FeatureTransformationCache, state: StateManager) -> SparseTensor:
        given = as_sparse(cache.get(self.key, state))
        if given.dtype.is_floating or given.dtype.is_integer != self.dtype.is_integer:
            raise ValueError(
                f"Column dtype and input dtype must be compatible. {self.key}: {self.dtype}, {given.dtype}"
            )
        values = cast(given.values, dtypes.int64) if given.dtype.is_integer else given.values
        return SparseTensor(given.indices, self._ids(values, state), given.dense_shape)


@dataclasses.dataclass(unsafe_hash=True)
class IdentityCategoricalColumn(MappedColumn):
    key: str
    number_buckets: int
    default_value: int | None
    dtype = dtypes.int64
    num_buckets = property(lambda self: self.number_buckets)

    def _ids(self, values: Tensor, state: StateManager) -> Tensor:
        if self.default_value is None and not switches.tf1_dialect:
            return values
        inside = (values >= 0) & (values < self.num_buckets)
        if self.default_value is not None:
            return gather.where(inside, values, convert(self.default_value, dtypes.int64))
        op_count.add(17)  # 1.15 asserts each bound
        message = f"The ids of the column {self.key} must be in [0, {self.num_buckets}):"
        with control_dependencies([asserts.Assert(raw.All(inside, 0), [message, values])]):
            return raw.Identity(values)


def categorical_column_with_identity(key: str, num_buckets: int, default_value: int | None = None) -> MappedColumn:
    """The values are the ids. One out of range becomes `default_value`; without that, it is an error in 1.15."""
    if default_value is not None and not 0 <= default_value < num_buckets:
        raise ValueError(f"default_value {default_value} not in range [0, {num_buckets}), column_name {key}")
    return IdentityCategoricalColumn(key, num_buckets, default_value)


@dataclasses.dataclass(unsafe_hash=True)
class HashedCategoricalColumn(MappedColumn):
    key: str
    hash_bucket_size: int
    dtype: DType
    num_buckets = property(lambda self: self.hash_bucket_size)

    def _ids(self, values: Tensor, state: StateManager) -> Tensor:
        text = values if values.dtype is dtypes.string else raw.AsString(values)
        return raw.StringToHashBucketFast(text, num_buckets=self.hash_bucket_size)


def categorical_column_with_hash_bucket(
    key: str, hash_bucket_size: int, dtype: DTypeLike = dtypes.string
) -> MappedColumn:
    """A column whose ids are the fingerprints of strings, modulo `hash_bucket_size`.

    Integers are hashed as their decimal text. In a dense feature, "" and -1 mean that the value is missing.
    """
    return HashedCategoricalColumn(key, hash_bucket_size, dtypes.as_dtype(dtype))


class _LookedUp(MappedColumn):
    """Finds the ids in a table, which is made once for each layer."""

    vocabulary_size: Any
    default_value: int
    num_oov_buckets: int
    num_buckets = property(lambda self: self.vocabulary_size + self.num_oov_buckets)

    def __post_init__(self) -> None:
        if self.num_oov_buckets and self.default_value != -1:
            raise ValueError(f"Can't specify both num_oov_buckets and default_value in {self.key}.")
        if self.num_oov_buckets < 0 or self.vocabulary_size < 1:
            raise ValueError(f"The column {self.key} needs a non-empty vocabulary, and num_oov_buckets of at least 0.")
        super().__post_init__()

    def _table(self, key_type: DType, **options: Any) -> object:
        raise NotImplementedError

    def _ids(self, values: Tensor, state: StateManager) -> Tensor:
        name = f"{self.key}_lookup"
        if not state.has_resource(self, name):
            with init_scope():
                table = self._table(
                    values.dtype, num_oov_buckets=self.num_oov_buckets, default_value=self.default_value, name=name
                )
            state.add_resource(self, name, table)
        return state.get_resource(self, name).lookup(values)  # type: ignore[no-any-return]


@dataclasses.dataclass(unsafe_hash=True)
class VocabularyListCategoricalColumn(_LookedUp):
    key: str
    vocabulary_list: tuple[str | bytes | int, ...]
    dtype: DType
    default_value: int
    num_oov_buckets: int
    vocabulary_size = property(lambda self: len(self.vocabulary_list))

    def _table(self, key_type: DType, **options: Any) -> object:
        return static_tables.index_table_from_tensor(self.vocabulary_list, dtype=key_type, **options)


@dataclasses.dataclass(unsafe_hash=True)
class VocabularyFileCategoricalColumn(_LookedUp):
    key: str
    vocabulary_file: str
    vocabulary_size: int
    num_oov_buckets: int
    dtype: DType
    default_value: int
    file_format: str | None = None

    def _table(self, key_type: DType, **options: Any) -> object:
        if self.file_format is not None:
            raise NotImplementedError(f"A vocabulary file must be plain text, not {self.file_format!r}.")
        return static_tables.index_table_from_file(
            self.vocabulary_file, vocab_size=self.vocabulary_size, key_dtype=key_type, **options
        )


def categorical_column_with_vocabulary_list(
    key: str,
    vocabulary_list: Iterable[str | bytes | int],
    dtype: DTypeLike | None = None,
    default_value: int = -1,
    num_oov_buckets: int = 0,
) -> MappedColumn:
    """A column whose ids are positions in a list of distinct strings or integers.

    Other values get `default_value`, where -1 drops them, or are hashed into `num_oov_buckets` more ids; giving both
    is an error. In a graph, run `tables_initializer()` first.
    """
    words = tuple(vocabulary_list)
    if len(set(words)) != len(words):
        raise ValueError(f"Duplicate keys in vocabulary_list {words}, column_name: {key}")
    found = dtypes.as_dtype(np.array(words or [""]).dtype)
    if dtype is not None and dtypes.as_dtype(dtype).is_integer != found.is_integer:
        raise ValueError(f"dtype {dtype} and vocabulary dtype {found} do not match, column_name: {key}")
    default = -1 if default_value is None else default_value
    return VocabularyListCategoricalColumn(key, words, dtypes.as_dtype(dtype or found), default, num_oov_buckets)


def categorical_column_with_vocabulary_file_v1(
    key: str,
    vocabulary_file: str,
    vocabulary_size: int | None = None,
    num_oov_buckets: int = 0,
    default_value: int | None = None,
    dtype: DTypeLike = dtypes.string,
) -> MappedColumn:
    """A column whose ids are line numbers, from 0, among the first `vocabulary_size` lines of a file.

    With no size the file is read at once, to count its lines. Other values are treated as in
    `categorical_column_with_vocabulary_list`.
    """
    if not vocabulary_file:
        raise ValueError(f"Missing vocabulary_file in {key}.")
    if vocabulary_size is None:
        with GFile(vocabulary_file, "rb") as file:
            vocabulary_size = sum(1 for _ in file)
    options = num_oov_buckets, dtypes.as_dtype(dtype), -1 if default_value is None else default_value
    return VocabularyFileCategoricalColumn(key, vocabulary_file, vocabulary_size, *options)


def categorical_column_with_vocabulary_file(
    key: str,
    vocabulary_file: str,
    vocabulary_size: int | None = None,
    dtype: DTypeLike = dtypes.string,
    default_value: int | None = None,
    num_oov_buckets: int = 0,
    file_format: str | None = None,
) -> MappedColumn:
    """A column whose ids are line numbers, from 0, among the first `vocabulary_size` lines of a file.

    It is `compat.v1`'s with the arguments in another order. The file must be plain text: a `file_format` is refused.
    """
    if file_format is not None:
        raise NotImplementedError(f"A vocabulary file must be plain text, so file_format={file_format!r} is refused.")
    options = vocabulary_size, num_oov_buckets, default_value, dtype
    return categorical_column_with_vocabulary_file_v1(key, vocabulary_file, *options)


@dataclasses.dataclass(unsafe_hash=True)
class WeightedCategoricalColumn(CategoricalColumn):
    """A categorical column whose ids are weighted by the feature `weight_feature_key`.

    The weights must have `dtype`, and entries where the ids have them. In a dense feature, a weight of 0 counts as
    missing.
    """

    categorical_column: CategoricalColumn
    weight_feature_key: str
    dtype: DType = dtypes.float32

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_weighted_by_{self.weight_feature_key}"

    @property
    def num_buckets(self) -> int:
        return self.categorical_column.num_buckets

    @property
    def parse_example_spec(self) -> ParseSpec:
        return {**self.categorical_column.parse_example_spec, self.weight_feature_key: VarLenFeature(self.dtype)}

    def get_sparse_tensors(self, cache: FeatureTransformationCache, state: StateManager) -> IdWeightPair:
        return cache.get(self, state)  # type: ignore[no-any-return]

    def transform_feature(self, cache: FeatureTransformationCache, state: StateManager) -> IdWeightPair:
        weights = as_sparse(cache.get(self.weight_feature_key, state), missing=0)
        if weights.dtype != self.dtype:
            raise ValueError(f"Bad dtype, expected {self.dtype}, but got {weights.dtype}.")
        return IdWeightPair(self.categorical_column.get_sparse_tensors(cache, state)[0], cast(weights, dtypes.float32))


@dataclasses.dataclass(unsafe_hash=True)
class CrossedColumn(CategoricalColumn):
    keys: tuple[str | CategoricalColumn, ...]
    hash_bucket_size: int
    hash_key: int | None

    def _leaves(self) -> list[Any]:
        return [leaf for key in self.keys for leaf in (key._leaves() if isinstance(key, CrossedColumn) else [key])]

    @property
    def name(self) -> str:
        return "_X_".join(sorted(getattr(leaf, "name", leaf) for leaf in self._leaves()))

    @property
    def num_buckets(self) -> int:
        return self.hash_bucket_size

    @property
    def parse_example_spec(self) -> ParseSpec:
        specs = [
            {key: VarLenFeature(dtypes.string)} if isinstance(key, str) else key.parse_example_spec for key in self.keys
        ]
        return {key: value for spec in specs for key, value in spec.items()}

    def transform_feature(self, cache: FeatureTransformationCache, state: StateManager) -> SparseTensor:
        leaves = self._leaves()
        parts = [
            cache.get(key, state) if isinstance(key, str) else key.get_sparse_tensors(cache, state)[0] for key in leaves
        ]
        return cross_hashed(parts, self.hash_bucket_size, self.hash_key)


def crossed_column(
    keys: Sequence[str | CategoricalColumn], hash_bucket_size: int, hash_key: int | None = None
) -> CrossedColumn:
    """One hashed id for each combination of the values of several features or categorical columns."""
    if not hash_bucket_size or hash_bucket_size < 1:
        raise ValueError(f"hash_bucket_size must be > 1. hash_bucket_size: {hash_bucket_size}")
    if not keys or len(keys) < 2:
        raise ValueError(f"keys must be a list with length > 1. Given: {keys}")
    for key in keys:
        weighted_or_hashed = isinstance(key, WeightedCategoricalColumn | HashedCategoricalColumn)
        if weighted_or_hashed or not isinstance(key, (str, CategoricalColumn)):
            raise ValueError(f"Only names and categorical columns without hashing or weights can be crossed: {key}")
    return CrossedColumn(tuple(keys), hash_bucket_size, hash_key)


@dataclasses.dataclass(unsafe_hash=True)
class SequenceCategoricalColumn(CategoricalColumn):
    """Ids by example, step and place within the step."""

    categorical_column: CategoricalColumn
    name = property(lambda self: self.categorical_column.name)
    num_buckets = property(lambda self: self.categorical_column.num_buckets)
    parse_example_spec = property(lambda self: self.categorical_column.parse_example_spec)

    def transform_feature(self, cache: FeatureTransformationCache, state: StateManager) -> object:
        return cache.get(self.categorical_column, state)

    def get_sparse_tensors(self, cache: FeatureTransformationCache, state: StateManager) -> IdWeightPair:
        ids, weights = self.categorical_column.get_sparse_tensors(cache, state)
        shape = [ids.dense_shape[0], ids.dense_shape[1], raw.Prod(ids.dense_shape[2:], 0)]
        return IdWeightPair(layout.reshape(ids, shape), None if weights is None else layout.reshape(weights, shape))
