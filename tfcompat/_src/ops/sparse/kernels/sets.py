"""Ops that treat the last axis of a tensor as a collection: set operations, edit distance and feature crosses."""

import collections
import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, bracketed, merge_dim, shape_value, with_rank, with_rank_at_least
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared import hashing
from tfcompat._src.ops.shared.sparse_tools import (
    checked_size,
    count_and_rank,
    listed,
    ranked,
    require_inside,
    require_ordered,
    sparse_dims,
    sparse_rows,
    triple,
)
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.checks import invalid

Groups = dict[tuple[int, ...], list[Any]]

_SET_TYPES = "T: signed|string|uint8|uint16"
_SET_OPERATIONS = {
    "a-b": operator.sub,
    "b-a": lambda a, b: b - a,
    "intersection": operator.and_,
    "union": operator.or_,
}


def _sparse_groups(indices: Array, values: Array, shape: Array, validate: bool = False) -> tuple[Groups, list[int]]:
    """The values under each position of the leading axes, and those axes' sizes."""
    if len(shape) < 2:
        raise invalid(f"Shape {listed(shape)} has rank {len(shape)} < 2")
    if validate:
        require_inside(np, indices, shape, "; expected < the shape")
        require_ordered(np, indices)
    else:
        require_inside(np, indices[:, :-1], shape[:-1], "; expected < the shape")
    groups: Groups = collections.defaultdict(list)
    for place, value in zip(indices[:, :-1].tolist(), values.tolist()):
        groups[tuple(place)].append(value)
    return groups, shape[:-1].tolist()


def _dense_groups(dense: Array) -> tuple[Groups, list[int]]:
    return {place: dense[place].tolist() for place in np.ndindex(dense.shape[:-1])}, list(dense.shape[:-1])


def _size_shape(indices: Tensor, values: Tensor, shape: Tensor) -> Dims:
    with_rank(shape.dims, 1, "Shape must be a 1D tensor.")
    count_and_rank(indices, values, shape)
    return None


@op(inputs=triple("set_"), outputs="size: int32", attrs=_SET_TYPES, shape=_size_shape, host=True)
def SetSize(*parts: Array, validate_indices: bool = True) -> Array:
    groups, dims = _sparse_groups(parts[0], parts[1], parts[2], validate_indices)
    sizes = np.zeros(dims, np.int32)
    for place, values in groups.items():
        sizes[place] = len(set(values))
    return sizes


def _define_set_operation(name: str, dense_count: int) -> None:
    def operands(inputs: Sequence[Any]) -> list[Sequence[Any]]:
        middle = 1 if dense_count else 3
        return [inputs[:middle], inputs[middle:]]

    def shapes(*inputs: Tensor) -> list[Dims]:
        ranks = [count_and_rank(*each)[1] if len(each) == 3 else each[0].ndim for each in operands(inputs)]
        rank = merge_dim(ranks[0], ranks[1], f"Mismatched ranks {ranks[0]} and {ranks[1]}")
        with_rank_at_least(None if rank is None else (None,) * rank, 2, f"The sets have rank {rank} < 2")
        return sparse_dims(rank)

    def kernel(*inputs: Array, set_operation: str, validate_indices: bool = True) -> tuple[Array, ...]:
        if (operation := _SET_OPERATIONS.get(set_operation.lower())) is None:
            raise invalid(f"Invalid set_operation {set_operation}.")
        (a, dims), (b, other_dims) = (
            _dense_groups(each[0]) if len(each) == 1 else _sparse_groups(each[0], each[1], each[2], validate_indices)
            for each in operands(inputs)
        )
        if dims != other_dims:
            raise invalid(f"Mismatched shapes {listed(dims)} vs {listed(other_dims)}")
        places = sorted(a.keys() | b.keys())
        rows = [sorted(operation(set(a.get(place, ())), set(b.get(place, ())))) for place in places]
        indices, values, (_, longest) = sparse_rows(rows, inputs[0 if dense_count else 1].dtype)
        leading = np.array(places, np.int64).reshape(-1, len(dims))[indices[:, 0]]
        return np.concatenate([leading, indices[:, 1:]], axis=1), values, np.array([*dims, longest])

    inputs = ", ".join(f"set{i}: T" if i <= dense_count else triple(f"set{i}_") for i in (1, 2))
    op(name=name, inputs=inputs, outputs=triple("result_"), attrs=_SET_TYPES, shape=shapes, host=True)(kernel)


_define_set_operation("DenseToDenseSetOperation", 2)
_define_set_operation("DenseToSparseSetOperation", 1)
_define_set_operation("SparseToSparseSetOperation", 0)


def _levenshtein(a: list[Any], b: list[Any]) -> int:
    others, steps = np.array(b, object), np.arange(len(b) + 1)
    costs = steps
    for number, item in enumerate(a, 1):
        unequal = others != np.array(item, object)
        best = np.concatenate([[number], np.minimum(costs[1:] + 1, costs[:-1] + unequal)])
        costs = np.minimum.accumulate(best - steps) + steps  # a run of insertions costs one a step
    return int(costs[-1])


def _distance_shape(*parts: Tensor) -> Dims:
    for which, name, own in (("Hypothesis ", "hypothesis", parts[:3]), ("", "truth", parts[3:])):
        if (rank := count_and_rank(*own)[1]) is not None and rank < 2:
            raise ShapeError(f"Input {which}SparseTensors must have rank at least 2, but {name}_shape rank is: {rank}")
    a, b = shape_value(parts[2]), shape_value(parts[5])
    if a is None or b is None:
        return None
    if len(a) != len(b):
        raise ShapeError(f"Expected truth and hypothesis to have matching ranks: {bracketed(b)} and {bracketed(a)}")
    return tuple(None if x is None or y is None else max(x, y) for x, y in zip(a[:-1], b[:-1]))


@op(inputs=f"{triple('hypothesis_')}, {triple('truth_')}", outputs="output: float32", shape=_distance_shape, host=True)
def EditDistance(*parts: Array, normalize: bool = True) -> Array:
    shape = np.maximum(parts[2], parts[5])
    (guesses, dims), (truths, _) = (_sparse_groups(parts[i], parts[i + 1], shape) for i in (0, 3))
    distances = np.zeros(checked_size(dims), np.float32).reshape(dims)
    for place in guesses.keys() | truths.keys():
        distance = np.float32(_levenshtein(guesses[place], truths[place]))
        distances[place] = distance / np.float32(len(truths[place])) if normalize else distance
    return distances


def crossed_text(columns: Sequence[Sequence[Sequence[Any]]], separator: bytes) -> list[list[bytes]]:
    """For each row, every way to pick one feature from each column, joined."""

    def texts(features: Sequence[Any]) -> list[bytes]:
        return [each if isinstance(each, bytes) else b"%d" % each for each in features]

    return [[*map(separator.join, itertools.product(*map(texts, row)))] for row in zip(*columns)]


def crossed_hashes(
    columns: Sequence[Sequence[Sequence[Any]]],
    key: int,
    buckets: int,
    combine: Callable[[int, int], int] = hashing.combine,
) -> list[list[int]]:
    texts = list({each for column in columns for row in column for each in row if isinstance(each, bytes)})
    fingerprints = dict(zip(texts, hashing.farm_fingerprints(texts).tolist()))

    def numbers(features: Sequence[Any]) -> list[int]:
        return [fingerprints[each] if isinstance(each, bytes) else each % 2**64 for each in features]

    def bucket(picked: Sequence[int]) -> int:
        return functools.reduce(combine, picked, key % 2**64) % (buckets or 2**63 - 1)

    return [[*map(bucket, itertools.product(*map(numbers, row)))] for row in zip(*columns)]


def sparse_column(indices: Array, values: Array, shape: Array) -> list[list[Any]]:
    groups, (rows,) = _sparse_groups(indices, values, shape)
    return [groups[row,] for row in range(rows)]


def _columns(indices: list[Array], values: list[Array], shapes: list[Array], dense: list[Array]) -> list[Any]:
    columns = [*map(sparse_column, indices, values, shapes), *(each.tolist() for each in dense)]
    for position, column in enumerate(columns):
        if len(column) != len(columns[0]):
            raise invalid(f"Expected batch size {len(columns[0])} got {len(column)} at position {position}")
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
        return sparse_rows(crossed_hashes(_columns(*inputs), hash_key, num_buckets), np.int64)
    return sparse_rows(crossed_text(_columns(*inputs), b"_X_"))


@op(
    inputs=f"{_CROSS_INPUTS}, sep: string",
    outputs=triple("output_", "string"),
    attrs=_CROSS_TYPES,
    shape=_cross_shapes,
    host=True,
)
def SparseCrossV2(*inputs: Any) -> tuple[Array, ...]:
    return sparse_rows(crossed_text(_columns(*inputs[:4]), inputs[4].item()))


def _first_combine(a: int, b: int) -> int:
    return (a ^ (b + 0x9E3779B97F4A7800 + (a << 10) + (a >> 4))) % 2**64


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
        return sparse_rows(crossed, np.int64)
    return sparse_rows(crossed_text(_columns(*inputs), b"_X_"))
