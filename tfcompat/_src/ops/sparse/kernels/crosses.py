"""Feature crosses: for each row, every way to pick one feature from each column."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, bracketed
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared import hashing
from tfcompat._src.ops.shared.ordering import stable_order
from tfcompat._src.ops.shared.sparse_tools import (
    at_row_starts,
    count_and_rank,
    objects,
    ranked,
    require_inside,
    runs_from,
    sparse_dims,
    triple,
)
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.checks import invalid


class Features(NamedTuple):
    """A column: its rows laid end to end, and their lengths."""

    values: Array
    lengths: Array


def sparse_column(indices: Array, values: Array, shape: Array) -> Features:
    require_inside(np, indices[:, :1], shape[:1], "; expected < the shape")
    return Features(values.take(stable_order(indices[:, 0])), np.bincount(indices[:, 0], minlength=shape[0]))


def dense_column(dense: Array) -> Features:
    return Features(dense.ravel(), np.full(len(dense), dense.shape[1]))


def _crossed(first: Features, second: Features, join: Callable[[Array, Array], Array]) -> Features:
    counts, starts = (each.repeat(first.lengths) for each in (second.lengths, second.lengths.cumsum() - second.lengths))
    joined = join(first.values.repeat(counts), second.values.take(runs_from(starts, counts)))
    return Features(joined, first.lengths * second.lengths)


def _nothing(dtype: type) -> Features:
    return Features(np.empty(0, dtype), np.empty(0, np.int64))


def crossed_text(columns: Sequence[Features], separator: bytes) -> Features:
    def texts(values: Array) -> Array:
        return values if values.dtype == object else objects([*map(b"%d".__mod__, values.tolist())])

    if not columns:
        return _nothing(object)
    result = Features(texts(columns[0].values), columns[0].lengths)
    for values, lengths in columns[1:]:
        result = _crossed(result, Features(objects([separator]) + texts(values), lengths), np.add)
    return result


def crossed_hashes(
    columns: Sequence[Features], key: int, buckets: int, combine: Callable[[Array, Array], Array] = hashing.combine
) -> Features:
    def numbers(values: Array) -> Array:
        if values.dtype != object:
            return values.astype(np.uint64)
        return hashing.farm_fingerprints(values.tolist())

    if not columns:
        return _nothing(np.int64)
    rows = len(columns[0].lengths)
    result = Features(np.full(rows, key % 2**64, np.uint64), np.ones(rows, np.int64))
    for values, lengths in columns:
        result = _crossed(result, Features(numbers(values), lengths), combine)
    return Features(hashing.buckets(result.values, buckets or 2**63 - 1), result.lengths)


def _columns(indices: list[Array], values: list[Array], shapes: list[Array], dense: list[Array]) -> list[Features]:
    columns = [*map(sparse_column, indices, values, shapes), *map(dense_column, dense)]
    for position, (_, lengths) in enumerate(columns):
        if len(lengths) != len(columns[0].lengths):
            raise invalid(f"Expected batch size {len(columns[0].lengths)} got {len(lengths)} at position {position}")
    return columns


def _cross_shapes(indices: list[Tensor], values: list[Tensor], shapes: list[Tensor], *rest: Any) -> list[Dims]:
    for own_indices, own_values, shape in zip(indices, values, shapes, strict=True):
        for part, rank, what in ((own_indices, 2, "indices"), (own_values, 1, "values"), (shape, 1, "shapes")):
            if part.ndim not in (None, rank):
                kind = "matrix" if rank == 2 else "vector"
                raise ShapeError(f"Input {what} should be a {kind} but received shape {bracketed(part.dims)}")
        if own_indices.dims is not None and own_indices.dims[1] not in (None, 2):
            raise ShapeError(f"Expected D2 of index to be 2 got {own_indices.dims[1]}")
        count_and_rank(own_indices, own_values, shape)
    for dense in rest[0]:
        if dense.ndim not in (None, 2):
            raise ShapeError(f"Dense inputs should be a matrix but received shape {bracketed(dense.dims)}")
    for separator in rest[1:]:
        ranked(separator, 0, "Input separator")
    return sparse_dims(2)


_CROSS_INPUTS = "indices: N * int64, values: sparse_types, shapes: N * int64, dense_inputs: dense_types"
_CROSS_TYPES = "sparse_types: list(type); dense_types: list(type)"


@op(
    inputs=_CROSS_INPUTS,
    outputs=triple("output_", "out_type"),
    attrs=f"hashed_output: bool; num_buckets: int; hash_key: int; {_CROSS_TYPES}; "
    "out_type: int64|string; internal_type: int64|string",
    shape=_cross_shapes,
    host=True,
)
def SparseCross(*inputs: list[Array], hashed_output: bool, num_buckets: int, hash_key: int) -> tuple[Array, ...]:
    if hashed_output:
        return at_row_starts(*crossed_hashes(_columns(*inputs), hash_key, num_buckets))
    return at_row_starts(*crossed_text(_columns(*inputs), b"_X_"))


@op(
    inputs=f"{_CROSS_INPUTS}, sep: string",
    outputs=triple("output_", "string"),
    attrs=_CROSS_TYPES,
    shape=_cross_shapes,
    host=True,
)
def SparseCrossV2(*inputs: Any) -> tuple[Array, ...]:
    return at_row_starts(*crossed_text(_columns(*inputs[:4]), inputs[4].item()))


def _first_combine(a: Array, b: Array) -> Array:
    return a ^ (b + 0x9E3779B97F4A7800 + (a << 10) + (a >> 4))


@op(
    inputs=_CROSS_INPUTS.replace("dense_inputs", "dense"),
    outputs=triple("output_", "out_type"),
    attrs=f"{_CROSS_TYPES}; out_type: int64|string; internal_type: int64|string",
    shape=_cross_shapes,
    host=True,
)
def SparseFeatureCross(*inputs: list[Array], hashed_output: bool, num_buckets: int) -> tuple[Array, ...]:
    """The cross of contrib's wide models, which combines hashes in its own way."""
    if hashed_output:
        crossed = crossed_hashes(_columns(*inputs), hashing.DEFAULT_HASH_KEY, num_buckets, _first_combine)
        return at_row_starts(*crossed)
    return at_row_starts(*crossed_text(_columns(*inputs), b"_X_"))
