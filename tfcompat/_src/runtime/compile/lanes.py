"""Finds the steps that every replica runs alike, so that one SPMD program can run them for all.

Each device is a lane. A unit is either one step from each lane, or a single step that is computed on all lanes.
"""

from __future__ import annotations

import collections
import heapq
from collections.abc import Hashable, Sequence

import numpy as np

from tfcompat._src.runtime.compile.kernel_calls import Value
from tfcompat._src.runtime.compile.steps import Routine, Slots, Step
from tfcompat._src.types.cell import Cell

Unit = tuple[Step, ...]


class Mismatch(Exception):
    """The replicas differ in a way that one program cannot express."""


def _operation(step: Step) -> Hashable:
    """What a step computes from its operands. Seeds are not part of it: they are in its state."""
    if step.calls is None:
        return None
    binding = step.calls.binding
    attrs = tuple(map(_outline, step.bodies)) or repr(binding.kernel_attrs)
    types = tuple(dtype.name for dtype in (*binding.in_dtypes, *binding.out_dtypes))
    return binding.op.name, attrs, types, binding.layout, step.derefs, step.must_fold


def _constant(value: Value) -> Hashable:
    if type(value) is np.ndarray and value.dtype != object:
        return value.shape, value.dtype.name, value.tobytes()
    return type(value).__name__


def _outline(routine: Routine) -> Hashable:
    steps = [(_operation(step), step.operands, step.outputs) for step in routine.steps]
    return tuple(map(_constant, routine.initial)), tuple(steps), tuple(routine.inputs), tuple(routine.outputs)


def matched(steps: Sequence[Step], lane_of: dict[Step, int], count: int) -> list[Unit]:
    """Pairs steps that the same line made from like operands. Only the first lane may have others."""
    # Value numbering: twins get one number, from their op, their line, their operands' numbers and their count so far.
    numbers: dict[Hashable, int] = {}
    seen: collections.Counter[Hashable] = collections.Counter()
    made: dict[tuple[int, int], Hashable] = {}
    twins: dict[int, dict[int, Step]] = collections.defaultdict(dict)
    for step in steps:
        if (lane := lane_of.get(step)) is not None:
            key = _operation(step), step.node.origin, tuple(made.get((lane, slot)) for slot in step.inputs)
            seen[lane, key] += 1
            number = numbers.setdefault((key, seen[lane, key]), len(numbers))
            twins[number][lane] = step
            made.update(((lane, slot), (number, i)) for i, slot in enumerate(step.outputs) if slot not in step.inputs)
    units = [tuple(found[lane] for lane in range(count)) for found in twins.values() if len(found) == count]
    paired = {step for unit in units for step in unit}
    for step in steps:
        if lane_of.get(step) and step not in paired:
            raise Mismatch(f"not every device has an op like {step.node.type} '{step.node.name}'")
    return units + [(step,) for step in steps if step not in paired]


def in_order(units: Sequence[Unit], steps: Sequence[Step], values: Slots) -> list[Unit]:
    """The units as near their first step's turn as values, and each variable's reads and writes, allow."""
    # A topological sort, in which a unit goes by the position of its first step.
    turn = {step: position for position, step in enumerate(steps)}
    by_turn = {min(turn[step] for step in unit): unit for unit in units}
    unit_of = {step: first for first, unit in by_turn.items() for step in unit}
    waits: dict[int, set[int]] = {first: set() for first in by_turn}
    makers: dict[int, int] = {}
    writers: dict[int, int] = {}
    readers: dict[int, list[int]] = collections.defaultdict(list)
    for step in steps:
        own = unit_of[step]
        waits[own].update(makers[slot] for slot in step.inputs if slot in makers)
        makers.update((slot, own) for slot in step.outputs if slot not in step.inputs)
        written = {id(values[slot]) for slot in step.writes}
        for cell in {id(values[slot]) for slot in step.operands if type(values[slot]) is Cell}:
            waits[own].update([writers[cell]] if cell in writers else ())
            if cell in written:
                waits[own].update(readers.pop(cell, ()))
                writers[cell] = own
            else:
                readers[cell].append(own)
    followers = collections.defaultdict(list)
    for first, before in waits.items():
        for other in before:
            followers[other].append(first)
    ready, order = sorted(first for first, before in waits.items() if not before), []
    while ready:
        first = heapq.heappop(ready)
        order.append(by_turn[first])
        for follower in followers[first]:
            waits[follower].remove(first)
            if not waits[follower]:
                heapq.heappush(ready, follower)
    if len(order) < len(units):
        raise Mismatch("one replica waits for another")
    return order
