"""Changing some rows of a variable in place, with repeated indices, in shapes that do not depend on the indices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfcompat._src.types.arrays import Array, ArrayModule, combine_at

# Up to this many table rows for each index, marking the rows in a scratch vector is quicker than sorting.
_ROWS_PER_INDEX = 128


class RowGroups(NamedTuple):
    """The rows that a vector of indices touches.

    `targets` names each row once. Compiled code keeps it as long as the indices, filled up with the table's length,
    which `Cell.write_rows` skips. `slots` gives each index's position in `targets`.
    """

    targets: Array
    slots: Array

    def rows_of(self, xp: ArrayModule, table: Array) -> Array:
        return table.take(self.targets, 0) if xp is np else xp.take(table, self.targets, 0, mode="clip")


def group_rows(xp: ArrayModule, indices: Array, length: int) -> RowGroups:
    if xp is np:
        return RowGroups(*np.unique(indices, return_inverse=True))
    indices, count = xp.clip(indices, 0, length - 1), len(indices)
    positions = xp.arange(count, dtype=np.int32)
    if length <= _ROWS_PER_INDEX * count:
        first = xp.full(length, count, np.int32).at[indices].min(positions)[indices]
    else:
        order, starts = _runs(xp, indices)
        first = xp.zeros_like(positions).at[order].set(order[starts])
    return RowGroups(xp.where(first == positions, indices, length), first)


def _runs(xp: ArrayModule, keys: Array) -> tuple[Array, Array]:
    """The stable order of `keys`, and for each sorted position where its run of equal keys starts."""
    order = xp.argsort(keys, stable=True).astype(np.int32)
    ordered, positions = keys[order], xp.arange(len(keys), dtype=np.int32)
    return order, xp.maximum.accumulate(xp.where(ordered != xp.roll(ordered, 1), positions, 0))


def merged(xp: ArrayModule, rows: Array, slots: Array, updates: Array, how: str) -> Array:
    """`rows` with each update merged into its slot by add, multiply, min or max, in order."""
    if xp is not np:
        return combine_at(rows, slots, updates, how)
    # ufunc.at is slow, so it gets only the repeats.
    combine = {"add": np.add, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}[how]
    first = np.empty(len(rows), np.intp)
    first[slots[::-1]] = np.arange(len(slots))[::-1]
    result = combine(rows, updates[first])
    if len(slots) > len(rows):
        repeats = np.ones(len(slots), bool)
        repeats[first] = False
        width = result[0].size
        flat = (slots[repeats, None] * width + np.arange(width)).ravel()
        combine.at(result.reshape(-1), flat, updates[repeats].ravel())
    return result


def last_updates(xp: ArrayModule, groups: RowGroups, updates: Array) -> Array:
    """For each target, the last update that names it."""
    positions = xp.arange(len(groups.slots), dtype=np.int32)
    return xp.asarray(updates)[combine_at(xp.zeros(len(groups.targets), np.int32), groups.slots, positions, "max")]


def in_turn(
    xp: ArrayModule, states: Sequence[Array], slots: Array, updates: Array, step: Callable[[Any, Array], Any]
) -> Sequence[Array]:
    """Runs `step(rows of each state, updates) -> new rows`; a repeated slot gets its updates one after another."""
    order, starts = _runs(xp, slots)
    turns = combine_at(xp.zeros_like(order), order, xp.arange(len(slots), dtype=np.int32) - starts)
    if xp is np:
        by_turn = np.argsort(turns, kind="stable")
        for now in np.split(by_turn, np.cumsum(np.bincount(turns))[:-1]):
            for state, rows in zip(states, step([state[slots[now]] for state in states], updates[now])):
                state[slots[now]] = rows
        return states
    import jax

    def one_turn(turn: Array, states: list[jax.Array]) -> list[jax.Array]:
        where = xp.where(turns == turn, slots, len(slots))
        stepped = step([state[slots] for state in states], updates)
        return [state.at[where].set(rows.astype(state.dtype), mode="drop") for state, rows in zip(states, stepped)]

    return jax.lax.fori_loop(np.int32(0), turns.max() + 1, one_turn, list(states))  # type: ignore[no-any-return]
