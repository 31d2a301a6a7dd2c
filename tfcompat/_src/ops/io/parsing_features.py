"""How a program describes the features of an Example, and the sparse and ragged values made from several of them."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import Any, Self

from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.graph import raw
from tfcompat._src.graph.scopes import control_dependencies
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array import concat, gather, reshape
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.math import casting, reductions
from tfcompat._src.ops.ragged.ragged_tensor import RaggedTensor
from tfcompat._src.ops.sparse import layout
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike


class VarLenFeature(collections.namedtuple("VarLenFeature", "dtype")):
    """Any number of values, parsed to a SparseTensor."""


class FixedLenFeature(collections.namedtuple("FixedLenFeature", "shape dtype default_value", defaults=[None])):
    """A dense tensor. Without a default it is required."""


class FixedLenSequenceFeature(
    collections.namedtuple("FixedLenSequenceFeature", "shape dtype allow_missing default_value", defaults=[False, None])
):
    """Any number of tensors of one shape, padded to the longest in the batch."""


class SparseFeature(
    collections.namedtuple("SparseFeature", "index_key value_key dtype size already_sorted", defaults=[False])
):
    """A SparseTensor whose indices and values are separate features."""


class RaggedFeature(collections.namedtuple("RaggedFeature", "dtype value_key partitions row_splits_dtype validate")):
    """A RaggedTensor: one feature of values, cut by `partitions`, outermost first."""

    RowSplits = collections.namedtuple("RowSplits", "key")
    RowLengths = collections.namedtuple("RowLengths", "key")
    RowStarts = collections.namedtuple("RowStarts", "key")
    RowLimits = collections.namedtuple("RowLimits", "key")
    ValueRowIds = collections.namedtuple("ValueRowIds", "key")
    UniformRowLength = collections.namedtuple("UniformRowLength", "length")

    def __new__(
        cls,
        dtype: DTypeLike,
        value_key: str | None = None,
        partitions: Sequence[tuple[str] | tuple[int]] = (),
        row_splits_dtype: DTypeLike = dtypes.int32,
        validate: bool = False,
    ) -> Self:
        dtype, row_splits_dtype = dtypes.as_dtype(dtype), dtypes.as_dtype(row_splits_dtype)
        if value_key is not None and not (isinstance(value_key, str) and value_key):
            raise ValueError(f"Argument `value_key` must be a string that is not empty; got {value_key!r}")
        if dtype not in (dtypes.int64, dtypes.float32, dtypes.string):
            raise ValueError(f"Argument `dtype` must be int64, float32, or bytes; got {dtype!r}")
        if row_splits_dtype not in (dtypes.int32, dtypes.int64):
            raise ValueError(f"Argument `row_splits_dtype` must be int32 or int64; got {row_splits_dtype!r}")
        if not isinstance(partitions, (list, tuple)) or any(type(each) not in _CUTS for each in partitions):
            raise TypeError(f"Argument `partitions` must be a list of RaggedFeature partitions; got {partitions!r}")
        if not isinstance(validate, bool):
            raise TypeError(f"Argument `validate` must be a bool; got {validate!r}")
        return super().__new__(cls, dtype, value_key, partitions, row_splits_dtype, validate)


_CUTS: dict[type, Any] = {
    RaggedFeature.RowSplits: RaggedTensor.from_row_splits,
    RaggedFeature.RowLengths: RaggedTensor.from_row_lengths,
    RaggedFeature.RowStarts: RaggedTensor.from_row_starts,
    RaggedFeature.RowLimits: RaggedTensor.from_row_limits,
    RaggedFeature.ValueRowIds: RaggedTensor.from_value_rowids,
    RaggedFeature.UniformRowLength: RaggedTensor.from_uniform_row_length,
}


def assemble_sparse(feature: SparseFeature, parts: dict[str, SparseTensor]) -> SparseTensor:
    keys = feature.index_key
    indices = parts[keys] if isinstance(keys, str) else [parts[key] for key in keys]
    return layout.merge(indices, parts[feature.value_key], feature.size, already_sorted=feature.already_sorted)


def assemble_ragged(key: str, feature: RaggedFeature, parts: dict[str, Any]) -> Tensor | RaggedTensor:
    """`parts` has each feature's values: a vector, or ragged by record, by step or by both."""
    values = parts[feature.value_key or key]
    if isinstance(values, RaggedTensor) and values.ragged_rank > 1:
        checks = [
            asserts.assert_equal(
                values.row_splits,
                parts[partition.key].row_splits,
                message=f"Feature {key}: values and partitions are not aligned",
            )
            for partition in feature.partitions
            if feature.validate and hasattr(partition, "key")
        ]
        with control_dependencies(checks):
            inner = {name: part.values for name, part in parts.items()}
            splits = raw.Identity(values.row_splits)
        return RaggedTensor.from_row_splits(assemble_ragged(key, feature, inner), splits, validate=feature.validate)
    cut = _cut_each_row if isinstance(values, RaggedTensor) else _cut
    for partition in reversed(feature.partitions):
        given = partition.length if isinstance(partition, RaggedFeature.UniformRowLength) else parts[partition.key]
        values = cut(values, type(partition), given, feature)
    return values


def _cut(
    values: Tensor | RaggedTensor, kind: type, given: Tensor | int, feature: RaggedFeature
) -> Tensor | RaggedTensor:
    if kind is RaggedFeature.UniformRowLength and not isinstance(values, RaggedTensor):
        return reshape.reshape(values, concat.concat([[-1, given], reshape.shape(values)[1:]], 0))
    return _CUTS[kind](values, casting.cast(given, feature.row_splits_dtype), validate=feature.validate)


def _cut_each_row(rows: RaggedTensor, kind: type, given: Any, feature: RaggedFeature) -> RaggedTensor:
    """Each row has a partition of its own. Moved to where the row starts, together they cut all the values."""
    dtype, validate = feature.row_splits_dtype, feature.validate
    if kind is RaggedFeature.UniformRowLength:
        splits = rows.row_splits // casting.cast(given, dtype)
        return RaggedTensor.from_row_splits(_cut(rows.values, kind, given, feature), splits, validate=validate)
    numbers, counts, owners = casting.cast(given.values, dtype), given.row_lengths(), given.value_rowids()
    if kind is RaggedFeature.ValueRowIds:
        counts = raw.Maximum(raw.UnsortedSegmentMax(numbers + 1, owners, rows.nrows()), 0)
        numbers += gather.gather(reductions.cumsum(counts, exclusive=True), owners)
    elif kind is not RaggedFeature.RowLengths:
        numbers += gather.gather(rows.row_starts(), owners)
    if kind is RaggedFeature.RowSplits:
        is_limit = raw.NotEqual(gather.gather(given.row_starts(), owners), raw.Range(0, given.row_splits[-1], 1))
        numbers, counts = gather.boolean_mask(numbers, is_limit), raw.Maximum(counts - 1, 0)
        kind = RaggedFeature.RowLimits
    return RaggedTensor.from_row_lengths(_cut(rows.values, kind, numbers, feature), counts, validate=validate)
