"""Pieces that the kernels of sparse tensors share."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tfcompat._src.graph.shape_rules import ShapeError, bracketed, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.ordering import group_rows
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, Sizes
from tfcompat._src.types.checks import invalid, require


def triple(prefix: str = "", values: str = "T", indices: str = "int64") -> str:
    """The signature of one sparse tensor."""
    return f"{prefix}indices: {indices}, {prefix}values: {values}, {prefix}shape: {indices}"


def ranked(tensor: Tensor, rank: int, what: str) -> Sizes:
    if tensor.dims is not None and len(tensor.dims) == rank:
        return tensor.dims
    kind = ("scalar", "vector", "matrix")[rank]
    return with_rank(tensor.dims, rank, f"{what} should be a {kind} but received shape {bracketed(tensor.dims)}")


def count_and_rank(indices: Tensor, values: Tensor | None, shape: Tensor) -> tuple[Any, Any]:
    """Checks that the three parts of a sparse tensor fit together."""
    count, rank = ranked(indices, 2, "Input indices")
    value_count = None if values is None else ranked(values, 1, "Input values")[0]
    (shape_rank,) = ranked(shape, 1, "Input shapes")
    if None not in (count, value_count) and count != value_count:
        raise ShapeError(f"Number of elements in indices ({count}) and values ({value_count}) do not match")
    if None not in (rank, shape_rank) and rank != shape_rank:
        raise ShapeError(f"Index rank ({rank}) and shape rank ({shape_rank}) do not match")
    return value_count if count is None else count, shape_rank if rank is None else rank


def sparse_dims(rank: int | None, count: int | None = None) -> list[Dims]:
    return [(count, rank), (count,), (rank,)]


def listed(index: Iterable[object]) -> str:
    return f"[{','.join(map(str, index))}]"


def require_rows(xp: ArrayModule, ok: Array, indices: Array, problem: str) -> None:
    """Reports the first row of `indices` that is not `ok`."""
    if len(indices) and not (isinstance(ok, np.ndarray) and ok.all()):
        row = xp.argmin(ok)
        require(ok, lambda row, index: f"indices[{row}] = {listed(index)} {problem}", row, indices[row])


def require_inside(xp: ArrayModule, indices: Array, shape: Sequence[int] | Array, note: str = "") -> None:
    if xp is np and indices.size and indices.min() >= 0 and all(c.max() < n for c, n in zip(indices.T, shape)):
        return  # column by column is far quicker than broadcasting over short rows
    inside = xp.all((indices >= 0) & (indices < np.array(shape, indices.dtype)), axis=1)
    require_rows(xp, inside, indices, f"is out of bounds: need 0 <= index < {listed(shape)}{note}")


def require_ordered(xp: ArrayModule, indices: Array) -> None:
    """Requires strictly increasing row-major order."""
    if len(indices) > 1 and indices.shape[1]:
        if xp is np:
            rises = np.False_
            for column in indices.T[::-1]:
                rises = (column[1:] > column[:-1]) | (rises & (column[1:] == column[:-1]))
            if rises.all():
                return
        steps = xp.concatenate([xp.ones_like(indices[:1]), indices[1:] - indices[:-1]])
        first = xp.take_along_axis(steps, xp.argmax(steps != 0, axis=1)[:, None], axis=1)[:, 0]
        advice = "Many sparse ops require sorted indices. Use `tf.sparse.reorder` to create a correctly ordered copy."
        require_rows(xp, first >= 0, indices, f"is out of order. {advice}")
        require_rows(xp, first != 0, indices, "is repeated")


def checked_size(shape: Sequence[int]) -> int:
    if min(shape, default=0) < 0:
        raise invalid(f"The dense shape {listed(shape)} has a dimension that is not non-negative.")
    if (size := math.prod(shape)) >= 2**63:
        raise invalid(f"Encountered overflow: the shape {listed(shape)} has more than 2**63 - 1 elements.")
    return size


def values_at(wanted: Array, indices: Array, values: Array) -> Array:
    """What a sparse tensor holds at each row of `wanted`; zero where it holds nothing."""
    distinct, groups = group_rows(np.concatenate([indices, wanted]))
    table = np.zeros(len(distinct), values.dtype)
    table[groups[: len(indices)]] = values
    return table[groups[len(indices) :]]


def objects(items: Sequence[Any], shape: int | Sequence[int] = -1) -> Array:
    """An object array of exactly these items, whatever they are."""
    return np.fromiter(items, object, len(items)).reshape(shape)


def positions_in_rows(lengths: Array) -> Array:
    """0, 1, ... within each row, for rows of these lengths laid end to end."""
    return runs_from(0, lengths)


def runs_from(starts: Array | int, lengths: Array) -> Array:
    """For each of `starts`, that many of the numbers from it on, laid end to end."""
    runs = (starts + lengths - lengths.cumsum()).repeat(lengths)
    runs += np.arange(len(runs))
    return runs


def row_start_indices(lengths: Array) -> Array:
    """Each value's row and its place in that row, for rows of these lengths laid end to end."""
    firsts = np.empty((len(lengths), 2), np.int64)
    firsts[:, 0], firsts[:, 1] = np.arange(len(lengths)), lengths - lengths.cumsum()
    indices = firsts.repeat(lengths, 0)
    indices[:, 1] += np.arange(len(indices))
    return indices


def at_row_starts(values: Array, lengths: Array) -> tuple[Array, Array, Array]:
    """A sparse matrix whose rows start with that many of `values` each."""
    return row_start_indices(lengths), values, np.array([len(lengths), lengths.max(initial=0)])


def flat_positions(xp: ArrayModule, indices: Array, dims: Sequence[int]) -> Array:
    """Where each row of `indices` stands in a dense tensor of `dims`. By columns: NumPy is slow along short rows."""
    places = indices[:, 0] if dims else xp.zeros(len(indices), indices.dtype)
    for axis in range(1, len(dims)):
        places = places * dims[axis]
        places += indices[:, axis]
    return places


def sparse_rows(rows: Sequence[Sequence[Any]], dtype: np.dtype | type = object) -> tuple[Array, Array, Array]:
    """A sparse matrix with each row's items at its start."""
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    return at_row_starts(np.fromiter(itertools.chain.from_iterable(rows), dtype, lengths.sum()), lengths)
