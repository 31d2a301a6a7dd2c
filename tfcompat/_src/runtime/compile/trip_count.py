"""Finds how often a loop runs, by running just its counters on the host while it is being traced."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tfcompat._src.graph.control_flow_ops import truth
from tfcompat._src.runtime.compile import folding, open_ops
from tfcompat._src.runtime.compile.kernel_calls import Value
from tfcompat._src.runtime.compile.open_dims import holds_open, is_any_open
from tfcompat._src.runtime.compile.steps import EMPTY, Routine, Step

_MOST_TRIPS_COUNTED = 20_000
_LARGEST_COUNTER = 64
_ON_ONE_LIST = ("TensorListPushBack", "TensorListPopBack", "TensorListSetItem")


class TripCount(NamedTuple):
    trips: int | None  # an upper bound, unless `exact`
    exact: bool
    final_values: dict[int, Value]  # of the counters, by position


def moving_positions(body: Routine) -> list[int]:
    """The loop variables that change, and that somebody needs."""
    return [i for i, (out, given) in enumerate(zip(body.outputs, body.inputs)) if out not in (0, given)]


class Changes(NamedTuple):
    """How often a trip does each thing to a list."""

    pushes: int = 0
    pops: int = 0
    sets: int = 0


def list_changes(body: Routine) -> dict[int, Changes]:
    """By position. A list that passes through other ops is left out."""
    producers = {step.outputs[0]: step for step in body.steps if step.calls and step.node.type in _ON_ONE_LIST}
    found = {}
    for position in moving_positions(body):
        slot, passed = body.outputs[position], []
        while slot in producers:
            passed.append(producers[slot].node.type)
            slot = producers[slot].inputs[0]
        if passed and slot == body.inputs[position]:
            found[position] = Changes(*map(passed.count, _ON_ONE_LIST))
    return found


def _is_counter(value: Value) -> bool:
    return type(value) is np.ndarray and value.dtype.kind in "iub" and value.size <= _LARGEST_COUNTER


def _foldable_steps(routine: Routine, outputs: Sequence[int]) -> list[Step]:
    needed, steps = set(outputs), []
    for step in reversed(routine.steps):
        if step.is_foldable and not needed.isdisjoint(step.outputs):
            needed.update(step.inputs)
            steps.append(step)
    return steps[::-1]


def _evaluate(routine: Routine, steps: list[Step], arguments: Sequence[Value]) -> tuple[list[Value], bool]:
    """The outputs that follow from what is known, with None for the rest, and whether an `and` may yet end it."""
    values, may_end = routine.start(arguments), False
    for step in steps:
        assert step.calls is not None
        inputs = [values[slot] for slot in step.inputs]
        if open_ops.meets_open_sizes(inputs):
            continue
        known = [value for value in inputs if type(value) is np.ndarray and value.size <= _LARGEST_COUNTER]
        is_cheap = not step.calls.has_lists and (len(known) == len(inputs) or step.calls.op.shape_only)
        # This runs once a trip, and tracing the body checks the shapes anyway.
        results = folding.fold(step.calls.binding, inputs, validate=False) if is_cheap else None
        if results is not None:
            for slot, value in zip(step.outputs, results):
                values[slot] = value
        elif step.node.type == "LogicalAnd" and known and known[0].shape == ():
            may_end = True
            values[step.outputs[0]] = EMPTY if known[0] else known[0]
    return [values[slot] for slot in routine.outputs], may_end


def count_trips(
    cond: Routine, body: Routine, arguments: Sequence[Value], moving: list[int], want_bound: bool
) -> TripCount:
    """`moving` holds the positions of the loop variables that change.

    With `want_bound`, a condition such as `i < n and unknown` counts as ending at `n`, which is enough to size a list.
    """
    values = list(arguments)
    for position in moving:
        values[position] = values[position] if _is_counter(values[position]) else EMPTY
    cond_steps = _foldable_steps(cond, cond.outputs)
    body_steps = _foldable_steps(body, [body.outputs[i] for i in moving if values[i] is not None])
    exact = not any(step.calls and step.calls.op.has_effects for step in cond.steps)
    for count in range(_MOST_TRIPS_COUNTED):
        (go,), may_end = _evaluate(cond, cond_steps, values)
        if type(go) is not np.ndarray:
            exact = False
            if not (may_end and want_bound):
                break
        elif not truth(go):
            return TripCount(count, exact, {i: values[i] for i in moving if values[i] is not None})
        results, _ = _evaluate(body, body_steps, values)
        for position in moving:
            still_known = values[position] is not None and _is_counter(results[position])
            values[position] = results[position] if still_known else EMPTY
    return TripCount(None, False, {})


def trips_by_formula(cond: Routine, body: Routine, arguments: Sequence[Value]) -> TripCount | None:
    """For a loop that counts up in ones to an open size. Any other term of its condition makes that an upper bound."""
    starts = {i: arguments[i].item() for i in _counters(body) if type(arguments[i]) is np.ndarray}  # type: ignore[union-attr]
    moving = moving_positions(body)
    known = cond.start([EMPTY if i in moving else value for i, value in enumerate(arguments)])
    makers = {step.outputs[0]: step for step in cond.steps if step.calls and step.outputs}
    counters = {cond.inputs[i]: start for i, start in starts.items()}
    limits, terms = [], list(cond.outputs)
    exact = not any(step.calls and step.calls.op.has_effects for step in cond.steps)
    while terms:
        step = makers.get(terms.pop())
        kind = step and step.node.type
        if step and kind in ("LogicalAnd", "Squeeze"):
            terms += step.inputs
        elif step and kind == "Less" and step.inputs[0] in counters and _is_number(limit := known[step.inputs[1]]):
            limits.append(np.asarray(limit).item() - counters[step.inputs[0]])
        else:
            exact = False
    if not is_any_open(limits):
        return None
    trips = max(min(limits), 0)
    ends: dict[int, Value] = {
        i: open_ops.on_host(start + trips, body.tensors[body.inputs[i]].dtype) for i, start in starts.items()
    }
    return TripCount(trips, exact, ends)


def _is_number(value: Value) -> bool:
    return type(value) is np.ndarray and value.shape == () and (value.dtype.kind == "i" or holds_open(value))


def _counters(body: Routine) -> list[int]:
    """The loop variables that are integer scalars, and rise by one."""
    adds = {step.outputs[0]: step.inputs for step in body.steps if step.calls and step.node.type in ("Add", "AddV2")}
    return [
        position
        for position, (given, out) in enumerate(zip(body.inputs, body.outputs))
        if out in adds and adds[out][0] == given and body.tensors[given].dims == ()
        if _is_number(one := body.initial[adds[out][1]]) and one == 1
    ]
