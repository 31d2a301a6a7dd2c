"""Ops that treat the last axis of a tensor as a collection: set operations and edit distance."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, bracketed, merge_dim, shape_value, with_rank, with_rank_at_least
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.ordering import first_appearances, group_rows, stable_order
from tfcompat._src.ops.shared.sparse_tools import (
    checked_size,
    count_and_rank,
    flat_positions,
    listed,
    positions_in_rows,
    require_inside,
    require_ordered,
    sparse_dims,
    triple,
)
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.checks import invalid

_SET_TYPES = "T: signed|string|uint8|uint16"
_SET_OPERATIONS: dict[str, Callable[[Array, Array], Array]] = {  # of whether an item is in each set
    "a-b": operator.gt,
    "b-a": operator.lt,
    "intersection": operator.and_,
    "union": operator.or_,
}
_MOST_CELLS = 2**16  # of a batch of edit distances, for each step


class _Items(NamedTuple):
    """Values, the position of each along the leading axes, and those axes' sizes."""

    places: Array
    values: Array
    dims: list[int]


def _sparse_items(indices: Array, values: Array, shape: Array, validate: bool = False) -> _Items:
    if len(shape) < 2:
        raise invalid(f"Shape {listed(shape)} has rank {len(shape)} < 2")
    if validate:
        require_inside(np, indices, shape, "; expected < the shape")
        require_ordered(np, indices)
    else:
        require_inside(np, indices[:, :-1], shape[:-1], "; expected < the shape")
    return _Items(indices[:, :-1], values, shape[:-1].tolist())


def _dense_items(dense: Array) -> _Items:
    *dims, width = dense.shape
    return _Items(np.indices(dims).reshape(len(dims), -1).T.repeat(width, 0), dense.ravel(), dims)


def _distinct(places: Array, values: Array) -> tuple[Array, Array, Array]:
    """The distinct pairs of a place and a value, in order, and for each given pair its number among them."""
    if values.dtype != object:
        pairs, numbers = group_rows(np.column_stack([places, values]))
        return pairs[:, :-1], pairs[:, -1].astype(values.dtype), numbers
    first, numbers = first_appearances(values)
    order = values[first].argsort()
    places, ranks, numbers = _distinct(places, order.argsort()[numbers])
    return places, values[first[order[ranks]]], numbers


def _size_shape(indices: Tensor, values: Tensor, shape: Tensor) -> Dims:
    with_rank(shape.dims, 1, "Shape must be a 1D tensor.")
    count_and_rank(indices, values, shape)
    return None


@op(inputs=triple("set_"), outputs="size: int32", attrs=_SET_TYPES, shape=_size_shape, host=True)
def SetSize(*parts: Array, validate_indices: bool = True) -> Array:
    places, values, dims = _sparse_items(parts[0], parts[1], parts[2], validate_indices)
    size = checked_size(dims)
    return np.bincount(flat_positions(np, _distinct(places, values)[0], dims), minlength=size).reshape(dims)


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
        a, b = (
            _dense_items(each[0]) if len(each) == 1 else _sparse_items(each[0], each[1], each[2], validate_indices)
            for each in operands(inputs)
        )
        if a.dims != b.dims:
            raise invalid(f"Mismatched shapes {listed(a.dims)} vs {listed(b.dims)}")
        places, values, numbers = _distinct(np.concatenate([a.places, b.places]), np.concatenate([a.values, b.values]))
        in_a, in_b = (np.bincount(each, minlength=len(values)) > 0 for each in np.split(numbers, [len(a.values)]))
        kept = np.flatnonzero(operation(in_a, in_b))
        places = places.take(kept, 0)
        lengths = np.bincount(group_rows(places)[1])
        shape = np.array([*a.dims, lengths.max(initial=0)])
        return np.column_stack([places, positions_in_rows(lengths)]), values.take(kept), shape

    inputs = ", ".join(f"set{i}: T" if i <= dense_count else triple(f"set{i}_") for i in (1, 2))
    op(name=name, inputs=inputs, outputs=triple("result_"), attrs=_SET_TYPES, shape=shapes, host=True)(kernel)


_define_set_operation("DenseToDenseSetOperation", 2)
_define_set_operation("DenseToSparseSetOperation", 1)
_define_set_operation("SparseToSparseSetOperation", 0)


def _levenshtein(a: Array, a_lengths: Array, b: Array, b_lengths: Array) -> Array:
    """The distances between padded columns. Each step fills one anti-diagonal of every pair's table."""
    older, old, new = np.zeros((3, len(a) + 1, len(a_lengths)), np.int32)
    totals, distances, backwards = a_lengths + b_lengths, np.zeros(len(a_lengths), np.int32), b[::-1]
    ends = set(totals.tolist())
    for total in range(1, max(ends) + 1):
        low, high = max(total - len(b), 1), min(total - 1, len(a)) + 1  # lengths of a's prefix
        differs = a[low - 1 : high - 1] != backwards[len(b) - total + low : len(b) - total + high]
        cells = np.minimum(old[low - 1 : high - 1], old[low:high], out=new[low:high])
        cells += 1
        np.minimum(cells, older[low - 1 : high - 1] + differs, out=cells)
        new[0] = new[total : total + 1] = total
        if total in ends:
            done = np.flatnonzero(totals == total)
            distances[done] = new[a_lengths[done], done]
        older, old, new = old, new, older
    return distances


def _distances(values: Array, lengths: Array) -> Array:
    """`lengths` has two rows, for the pairs' first sequences and their second ones, which `values` holds in turn."""
    starts, distances = lengths.cumsum().reshape(lengths.shape) - lengths, np.zeros(lengths.shape[1], np.float32)
    sizes = np.frexp(lengths.max(0))[1]  # pairs of a like length go together
    for size in np.unique(sizes).tolist():
        alike = np.flatnonzero(sizes == size)
        for pairs in np.array_split(alike, min(len(alike), 1 + (len(alike) << size) // _MOST_CELLS)):
            a, b = (
                values.take(starts[side, pairs] + np.arange(lengths[side, pairs].max())[:, None], mode="clip")
                for side in (0, 1)
            )
            distances[pairs] = _levenshtein(a, lengths[0, pairs], b, lengths[1, pairs])
    return distances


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
    guesses, truths = (_sparse_items(parts[i], parts[i + 1], shape) for i in (0, 3))
    result = np.zeros(checked_size(truths.dims), np.float32)
    places, pairs = group_rows(np.concatenate([guesses.places, truths.places]))
    pairs[len(guesses.values) :] += len(places)
    lengths = np.bincount(pairs, minlength=2 * len(places)).reshape(2, -1)
    symbols = first_appearances(np.concatenate([guesses.values, truths.values]))[1].astype(np.int32)
    distances = _distances(symbols.take(stable_order(pairs)), lengths)
    result[flat_positions(np, places, truths.dims)] = (
        distances / lengths[1].astype(np.float32) if normalize else distances
    )
    return result.reshape(truths.dims)
