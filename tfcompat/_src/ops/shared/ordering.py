"""Sorting and grouping on the host. NumPy's plain sort of integers is ten times quicker than its stable ones."""

import math

import numpy as np

from tfcompat._src.ops.shared import string_columns
from tfcompat._src.types.arrays import Array

_FEWEST_PACKED = 256
_TABLE_ROWS_PER_KEY = 4


def row_keys(rows: Array) -> Array | None:
    """For each row of an integer matrix, a number from 0 that sorts as the row does; None if they need 63 bits."""
    keys = np.zeros(len(rows), np.int64)
    if not rows.size:
        return keys
    if rows.dtype == np.uint64:
        return None
    columns = np.ascontiguousarray(rows.T)
    lows = columns.min(1).tolist()
    spans = [high - low + 1 for low, high in zip(lows, columns.max(1).tolist())]
    if math.prod(spans) >= 2**63:
        return None
    for column, low, span in zip(columns, lows, spans):  # what wraps around on the way comes back
        keys *= span
        keys += column
        keys -= low
    return keys


def stable_order(keys: Array) -> Array:
    """As a stable `argsort` of a vector of int64."""
    count, bits = len(keys), len(keys).bit_length()
    if count < _FEWEST_PACKED:
        return keys.argsort(kind="stable")
    descents = np.count_nonzero(keys[1:] < keys[:-1])
    if descents < 4 or keys.min() < 0 or int(keys.max()).bit_length() + bits > 63:  # a merge of few runs is quick
        return keys.argsort(kind="stable") if descents else np.arange(count)
    packed = keys << bits
    packed |= np.arange(count)
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def row_major_order(indices: Array) -> Array:
    keys = row_keys(indices) if len(indices) >= _FEWEST_PACKED or not indices.size else None
    return np.lexsort(indices.T[::-1]) if keys is None else stable_order(keys)


def _numbered(order: Array, starts: Array) -> Array:
    """For each item the number of its run, given where the runs start in sorted order."""
    numbers = np.empty(len(order), np.int64)
    numbers[order] = starts.cumsum() - 1
    return numbers


def group_rows(indices: Array) -> tuple[Array, Array]:
    """The distinct rows in row-major order, and for each given row the number of its group."""
    order = row_major_order(indices)
    ordered = indices.take(order, 0)
    starts = np.zeros(len(indices), bool)
    starts[:1] = True
    for column in ordered.T:
        starts[1:] |= column[1:] != column[:-1]
    return ordered.compress(starts, 0), _numbered(order, starts)


def _small_numbers(keys: Array) -> Array:
    """Numbers below a few times the count, equal where the items or the rows of `keys` are. No NaN equals another."""
    if keys.dtype == object and keys.ndim == 1 and len(keys) >= string_columns.FEWEST_FOR_ARROW:
        return string_columns.from_arrow(string_columns.to_arrow(keys.tolist()).dictionary_encode().indices).astype(int)
    if keys.dtype == object:
        items = keys.tolist() if keys.ndim == 1 else list(map(tuple, keys.tolist()))
        return np.fromiter(map(dict[object, int]().setdefault, items, range(len(items))), np.int64, len(items))
    if keys.dtype.kind in "biu" and (packed := row_keys(keys.reshape(len(keys), -1))) is not None:
        if packed.max() < _TABLE_ROWS_PER_KEY * len(keys):
            return packed
        keys = packed
    if keys.ndim == 2:
        return np.unique(keys, return_inverse=True, axis=0, equal_nan=False)[1].reshape(-1)
    if keys.dtype.name == "bfloat16":  # its own sort does not move NaN aside
        keys = keys.astype(np.float32)
    ordered = keys.take(order := keys.argsort())
    return _numbered(order, np.concatenate([[True], ordered[1:] != ordered[:-1]]))


def first_appearances(keys: Array) -> tuple[Array, Array]:
    """For a vector or the rows of a matrix: where each distinct one first stands, and each one's number among those."""
    count = len(keys)
    if not keys.size:
        return np.arange(min(count, 1)), np.zeros(count, np.int64)
    numbers = _small_numbers(keys)
    table = np.full(numbers.max() + 1, count)
    np.minimum.at(table, numbers, np.arange(count))
    first = np.sort(table[table < count])
    table[numbers.take(first)] = np.arange(len(first))
    return first, table.take(numbers)
