"""Changing some rows of a variable in place, with repeated indices, in shapes that do not depend on the indices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfcompat._src.ops.shared.accumulating import running
from tfcompat._src.ops.shared.ordering import stable_order
from tfcompat._src.types.arrays import Array, ArrayModule, combine_at, put_rows

# Up to this many table rows for each index, marking the rows in a scratch vector is quicker than sorting.
_ROWS_PER_INDEX = 128
_FEWEST_AT_ONCE, _PARTS = 256, 32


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
    indices, count = xp.clip(indices, 0, length - 1), indices.shape[0]
    positions = xp.arange(count, dtype=np.int32)
    if isinstance(count, int) and length <= _ROWS_PER_INDEX * count:  # a trace may leave the count open
        first = xp.full(length, count, np.int32).at[indices].min(positions)[indices]
    else:
        order, starts = _runs(xp, indices)
        first = xp.zeros_like(positions).at[order].set(order[starts])
    return RowGroups(xp.where(first == positions, indices, length), first)


def _stable_order(xp: ArrayModule, keys: Array) -> Array:
    return stable_order(keys.astype(np.int64)) if xp is np else xp.argsort(keys, stable=True).astype(np.int32)


def _runs(xp: ArrayModule, keys: Array) -> tuple[Array, Array]:
    """The stable order of `keys`, and for each sorted position where its run of equal keys starts."""
    order = _stable_order(xp, keys)
    ordered, positions = keys[order], xp.arange(keys.shape[0], dtype=np.int32)
    starts = xp.where(ordered != xp.concatenate([ordered[:1], ordered[:-1]]), positions, 0)
    return order, running(xp, starts, 0, "maximum") if keys.size else starts


def merged(xp: ArrayModule, rows: Array, slots: Array, updates: Array, how: str) -> Array:
    """`rows` with each update merged into its slot by add, multiply, min or max, in order."""
    if xp is not np:
        return combine_at(rows, slots, updates, how)
    # ufunc.at is slow, so it gets only the repeats.
    combine = {"add": np.add, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}[how]
    first = np.empty(len(rows), np.intp)
    first[slots[::-1]] = np.arange(len(slots))[::-1]
    result = combine(rows, updates.take(first, 0))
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
    last = combine_at(xp.zeros(len(groups.targets), np.int32), groups.slots, positions, "max")
    return xp.asarray(updates).take(last, 0, mode="clip")


def in_turn(
    xp: ArrayModule, states: Sequence[Array], slots: Array, updates: Array, step: Callable[[Any, Array], Any]
) -> Sequence[Array]:
    """Runs `step(rows of each state, updates) -> new rows`; a repeated slot gets its updates one after another."""
    order, starts = _runs(xp, slots)
    turns = xp.arange(len(slots), dtype=np.int32) - starts
    by_turn = _stable_order(xp, turns)
    order, turns = order[by_turn], turns[by_turn]
    if xp is np:
        first, *later = np.split(order, np.flatnonzero(turns[1:] != turns[:-1]) + 1)
        stepped = step(states, updates.take(first, 0))  # the first turn has every slot, in order
        states = [np.require(rows, state.dtype, ("C", "W")) for state, rows in zip(states, stepped)]
        for now in later:
            at = slots.take(now)
            for state, rows in zip(states, step([state.take(at, 0) for state in states], updates.take(now, 0))):
                put_rows(state, at, rows)
        return states
    import jax

    most = min(len(slots), max(_FEWEST_AT_ONCE, len(slots) // _PARTS))

    def next_part(carry: tuple[Array, list[jax.Array]]) -> tuple[Array, list[jax.Array]]:
        """Takes as many updates of the current turn as fit, so that a late turn costs little."""
        done, states = carry
        places = done + xp.arange(most, dtype=np.int32)
        now, is_due = order.take(places, mode="clip"), turns.take(places, mode="fill", fill_value=-1) == turns[done]
        stepped = step([state[slots[now]] for state in states], xp.asarray(updates)[now])
        at = xp.where(is_due, slots[now], len(slots))
        states = [state.at[at].set(rows.astype(state.dtype), mode="drop") for state, rows in zip(states, stepped)]
        return done + is_due.sum(dtype=np.int32), states

    return jax.lax.while_loop(lambda carry: carry[0] < len(slots), next_part, (np.int32(0), list(states)))[1]
