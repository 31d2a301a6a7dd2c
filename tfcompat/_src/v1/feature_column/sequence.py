"""Feature columns with a value for each step of a sequence."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.ops.array import concat, reshape
from tfcompat._src.ops.io.parsing_features import VarLenFeature
from tfcompat._src.ops.sparse import layout
from tfcompat._src.types import dtypes
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.v1.feature_column import categorical, dense
from tfcompat._src.v1.feature_column.categorical import SequenceCategoricalColumn
from tfcompat._src.v1.feature_column.protocol import SequenceDenseColumn, TensorSequenceLengthPair

if TYPE_CHECKING:
    from tfcompat._src.composites.sparse_tensor import SparseTensor
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.types.dtypes import DType, DTypeLike
    from tfcompat._src.v1.feature_column.protocol import FeatureTransformationCache, ParseSpec
    from tfcompat._src.v1.feature_column.state import StateManager


def sequence_categorical_column_with_identity(
    key: str, num_buckets: int, default_value: int | None = None
) -> SequenceCategoricalColumn:
    """`categorical_column_with_identity` for each step of a sequence."""
    return SequenceCategoricalColumn(categorical.categorical_column_with_identity(key, num_buckets, default_value))


def sequence_categorical_column_with_hash_bucket(
    key: str, hash_bucket_size: int, dtype: DTypeLike = dtypes.string
) -> SequenceCategoricalColumn:
    """`categorical_column_with_hash_bucket` for each step of a sequence."""
    return SequenceCategoricalColumn(categorical.categorical_column_with_hash_bucket(key, hash_bucket_size, dtype))


def sequence_categorical_column_with_vocabulary_list(
    key: str,
    vocabulary_list: Iterable[str | bytes | int],
    dtype: DTypeLike | None = None,
    default_value: int = -1,
    num_oov_buckets: int = 0,
) -> SequenceCategoricalColumn:
    """`categorical_column_with_vocabulary_list` for each step of a sequence."""
    options = dtype, default_value, num_oov_buckets
    return SequenceCategoricalColumn(
        categorical.categorical_column_with_vocabulary_list(key, vocabulary_list, *options)
    )


def sequence_categorical_column_with_vocabulary_file(
    key: str,
    vocabulary_file: str,
    vocabulary_size: int | None = None,
    num_oov_buckets: int = 0,
    default_value: int | None = None,
    dtype: DTypeLike = dtypes.string,
) -> SequenceCategoricalColumn:
    """`categorical_column_with_vocabulary_file` for each step of a sequence."""
    options = vocabulary_file, vocabulary_size, num_oov_buckets, default_value, dtype
    return SequenceCategoricalColumn(categorical.categorical_column_with_vocabulary_file_v1(key, *options))


@dataclasses.dataclass(unsafe_hash=True)
class SequenceNumericColumn(SequenceDenseColumn):
    key: str
    shape: tuple[int, ...]
    default_value: float
    dtype: DType
    normalizer_fn: Callable[[SparseTensor], SparseTensor] | None
    name = property(lambda self: self.key)
    variable_shape = property(lambda self: TensorShape(self.shape))

    @property
    def parse_example_spec(self) -> ParseSpec:
        return {self.key: VarLenFeature(self.dtype)}

    def transform_feature(self, cache: FeatureTransformationCache, state: StateManager) -> SparseTensor:
        values: SparseTensor = cache.get(self.key, state)
        return self.normalizer_fn(values) if self.normalizer_fn else values

    def get_sequence_dense_tensor(
        self, cache: FeatureTransformationCache, state: StateManager
    ) -> tuple[Tensor, Tensor]:
        """A matrix of values is cut into steps of `shape`. With more dimensions, the second counts the steps."""
        values = cache.get(self, state)
        padded = layout.to_dense(values, self.default_value)
        per_step = self.variable_shape.num_elements() if values.shape.rank == 2 else 1
        lengths = (dense.sequence_lengths(values) + (per_step - 1)) // per_step
        return TensorSequenceLengthPair(reshape.reshape(padded, [reshape.shape(padded)[0], -1, *self.shape]), lengths)


def sequence_numeric_column(
    key: str,
    shape: int | Sequence[int] = (1,),
    default_value: float = 0.0,
    dtype: DTypeLike = dtypes.float32,
    normalizer_fn: Callable[[SparseTensor], SparseTensor] | None = None,
) -> SequenceNumericColumn:
    """Numbers of `shape` for each step, from a sparse feature. Short sequences are padded with `default_value`."""
    checked = dense.numeric_column(key, shape, None, dtype, normalizer_fn)  # type: ignore[arg-type]
    return SequenceNumericColumn(key, checked.shape, default_value, checked.dtype, normalizer_fn)


def concatenate_context_input(context_input: Tensor, sequence_input: Tensor) -> Tensor:
    """Appends each example's context vector to every one of its steps."""
    context, steps = convert(context_input, dtypes.float32), convert(sequence_input, dtypes.float32)
    repeats: list[Tensor | int] = [1, reshape.shape(steps)[1], 1]
    return concat.concat([steps, raw.Tile(reshape.expand_dims(context, 1), repeats)], 2)
