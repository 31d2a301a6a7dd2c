"""Feature columns whose values are ids."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from tfcompat._src.composites.sparse_tensor import SparseTensor, SparseTensorValue
from tfcompat._src.formats.files.file_object import GFile
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import control_dependencies
from tfcompat._src.lookup import static_tables
from tfcompat._src.ops.array import gather, reshape
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.io.parsing_features import VarLenFeature
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.sparse.arithmetic import cross_hashed
from tfcompat._src.ops.sparse.layout import expand_dims
from tfcompat._src.types import dtypes

if TYPE_CHECKING:
    from collections.abc import Mapping

    from google.protobuf.message import Message

    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.ops.io.parsing_features import FixedLenFeature
    from tfcompat._src.types.dtypes import DType, DTypeLike

Features: TypeAlias = "Mapping[str, TensorLike | SparseTensor | SparseTensorValue]"


class FeatureColumn:
    """Says how a model reads one feature."""

    name: Any

    @property
    def parse_example_spec(self) -> dict[str, FixedLenFeature | VarLenFeature]:
        raise NotImplementedError

    @property
    def scope_name(self) -> str:
        return re.sub(r"[^A-Za-z0-9_.\-]", "_", self.name)


def feature(features: Features, key: str) -> Tensor | SparseTensor:
    """The feature as a tensor or sparse tensor with at least two dimensions."""
    if key not in features:
        raise ValueError(f"Feature {key} is not in features dictionary.")
    if isinstance(value := features[key], (SparseTensor, SparseTensorValue)):
        value = SparseTensor.from_value(value)
        return expand_dims(value, -1) if value.shape.rank == 1 else value
    value = convert(value)
    if value.dims == ():
        raise ValueError(f"Feature (key: {key}) cannot have rank 0. Given: {value}")
    if value.dims is None:
        return reshape.reshape(value, [reshape.shape(value)[0], -1])
    return reshape.expand_dims(value, -1) if len(value.dims) == 1 else value


def sparse_feature(features: Features, key: str, missing: str | int | None = None) -> SparseTensor:
    """A dense feature's missing entries are empty strings, or -1."""
    value = feature(features, key)
    if isinstance(value, SparseTensor):
        return value
    if missing is None:
        missing = "" if value.dtype is dtypes.string else -1 if value.dtype.is_integer else 0
    places = gather.where(raw.NotEqual(value, convert(missing, value.dtype)))
    return SparseTensor(places, raw.GatherNd(value, places), reshape.shape(value, out_type=dtypes.int64))


class CategoricalColumn(FeatureColumn):
    num_buckets: Any

    def ids_and_weights(self, features: Features) -> tuple[SparseTensor, SparseTensor | None]:
        raise NotImplementedError


@dataclasses.dataclass(frozen=True, eq=False)
class MappedColumn(CategoricalColumn):
    """Maps each value of one feature to an id."""

    key: str
    dtype: DType
    num_buckets: int
    to_ids: Callable[[Tensor], Tensor] = dataclasses.field(repr=False)
    is_hashed: bool = False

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
    def parse_example_spec(self) -> dict[str, FixedLenFeature | VarLenFeature]:
        return {self.key: VarLenFeature(self.dtype)}

    def ids_and_weights(self, features: Features) -> tuple[SparseTensor, None]:
        given = sparse_feature(features, self.key)
        if given.dtype.is_floating or given.dtype.is_integer != self.dtype.is_integer:
            raise ValueError(
                f"Column dtype and input dtype must be compatible. {self.key}: {self.dtype}, {given.dtype}"
            )
        values = cast(given.values, dtypes.int64) if given.dtype.is_integer else given.values
        return SparseTensor(given.indices, self.to_ids(values), given.dense_shape), None


def categorical_column_with_identity(key: str, num_buckets: int, default_value: int | None = None) -> MappedColumn:
    """The values are the ids. One out of range becomes `default_value`, or is an error."""
    if default_value is not None and not 0 <= default_value < num_buckets:
        raise ValueError(f"default_value {default_value} not in range [0, {num_buckets}), column_name {key}")

    def to_ids(values: Tensor) -> Tensor:
        inside = (values >= 0) & (values < num_buckets)
        if default_value is not None:
            return gather.where(inside, values, convert(default_value, dtypes.int64))
        message = f"The ids of the column {key} must be in [0, {num_buckets}):"
        with control_dependencies([asserts.Assert(raw.All(inside, 0), [message, values])]):
            return raw.Identity(values)

    return MappedColumn(key, dtypes.int64, num_buckets, to_ids)


def categorical_column_with_hash_bucket(
    key: str, hash_bucket_size: int, dtype: DTypeLike = dtypes.string
) -> MappedColumn:
    """A column whose ids are the fingerprints of strings, modulo `hash_bucket_size`.

    Integers are hashed as their decimal text. In a dense feature, "" and -1 mean that the value is missing.
    """

    def to_ids(values: Tensor) -> Tensor:
        text = values if values.dtype is dtypes.string else raw.AsString(values)
        return raw.StringToHashBucketFast(text, num_buckets=hash_bucket_size)

    return MappedColumn(key, dtypes.as_dtype(dtype), hash_bucket_size, to_ids, is_hashed=True)


def _looked_up(
    key: str, dtype: DType, size: int, default: int | None, buckets: int, table: Callable[..., Any]
) -> MappedColumn:
    if buckets and default not in (None, -1):
        raise ValueError(f"Can't specify both num_oov_buckets and default_value in {key}.")
    if buckets < 0 or size < 1:
        raise ValueError(f"The column {key} needs a non-empty vocabulary, and num_oov_buckets must not be negative.")
    options = {"num_oov_buckets": buckets, "default_value": -1 if default is None else default, "name": f"{key}_lookup"}
    return MappedColumn(key, dtype, size + buckets, lambda values: table(values.dtype, options).lookup(values))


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

    def table(key_type: DType, options: Message) -> Any:
        return static_tables.index_table_from_tensor(words, dtype=key_type, **options)

    return _looked_up(key, dtypes.as_dtype(dtype or found), len(words), default_value, num_oov_buckets, table)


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

    def table(key_type: DType, options: Message) -> Any:
        return static_tables.index_table_from_file(
            vocabulary_file, vocab_size=vocabulary_size, key_dtype=key_type, **options
        )

    return _looked_up(key, dtypes.as_dtype(dtype), vocabulary_size, default_value, num_oov_buckets, table)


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


@dataclasses.dataclass(frozen=True)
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
    def parse_example_spec(self) -> dict[str, FixedLenFeature | VarLenFeature]:
        return {**self.categorical_column.parse_example_spec, self.weight_feature_key: VarLenFeature(self.dtype)}

    def ids_and_weights(self, features: Features) -> tuple[SparseTensor, SparseTensor]:
        weights = sparse_feature(features, self.weight_feature_key, missing=0)
        if weights.dtype != self.dtype:
            raise ValueError(f"Bad dtype, expected {self.dtype}, but got {weights.dtype}.")
        return self.categorical_column.ids_and_weights(features)[0], cast(weights, dtypes.float32)


@dataclasses.dataclass(frozen=True)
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
    def parse_example_spec(self) -> dict[str, FixedLenFeature | VarLenFeature]:
        specs = [
            {key: VarLenFeature(dtypes.string)} if isinstance(key, str) else key.parse_example_spec for key in self.keys
        ]
        return {key: value for spec in specs for key, value in spec.items()}

    def ids_and_weights(self, features: Features) -> tuple[SparseTensor, None]:
        leaves = self._leaves()
        parts = [feature(features, key) if isinstance(key, str) else key.ids_and_weights(features)[0] for key in leaves]
        return cross_hashed(parts, self.hash_bucket_size, self.hash_key), None


def crossed_column(
    keys: Sequence[str | CategoricalColumn], hash_bucket_size: int, hash_key: int | None = None
) -> CrossedColumn:
    """One hashed id for each combination of the values of several features or categorical columns."""
    if not hash_bucket_size or hash_bucket_size < 1:
        raise ValueError(f"hash_bucket_size must be > 1. hash_bucket_size: {hash_bucket_size}")
    if not keys or len(keys) < 2:
        raise ValueError(f"keys must be a list with length > 1. Given: {keys}")
    for key in keys:
        weighted_or_hashed = isinstance(key, WeightedCategoricalColumn) or getattr(key, "is_hashed", False)
        if weighted_or_hashed or not isinstance(key, (str, CategoricalColumn)):
            raise ValueError(f"Only names and categorical columns without hashing or weights can be crossed: {key}")
    return CrossedColumn(tuple(keys), hash_bucket_size, hash_key)
