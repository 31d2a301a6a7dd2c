"""A routine cut into segments, each of which runs as one XLA program or op by op."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat._src.graph.context import state
from tfcompat._src.graph.control_flow_ops import LOOP_OPS, chosen_branch, truth
from tfcompat._src.runtime import deadlines, failures, tiers
from tfcompat._src.runtime.compile import staging
from tfcompat._src.runtime.compile.lowering import may_hold_cell
from tfcompat._src.runtime.compile.steps import Routine, Step, dereferenced
from tfcompat._src.runtime.devices import backend
from tfcompat._src.runtime.execute.program import Interface, Program, Refused
from tfcompat._src.runtime.execute.single_op import runner_of
from tfcompat._src.runtime.stats import counts
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import NotCompilable

_LOGGING = "plan" in os.environ.get("TFCOMPAT_LOG", "").split(",")
_FEW_STEPS = 8  # between host ops, this little small work is quicker on NumPy than as a call of its own


def log(text: str) -> None:
    if _LOGGING:
        print(f"tfcompat plan: {text}", file=sys.stderr)


class Plan:
    """With `lists_on_host`, as in a loop driven from Python, lists that come from outside never enter a program."""

    def __init__(self, routine: Routine, lists_on_host: bool = False) -> None:
        counts["plans"] += 1
        self.routine = routine
        on_host = _steps_on_outer_lists(routine) if lists_on_host else set()
        self.segments = _segments(routine, routine.steps, on_host, set(routine.outputs))

    def expect_host_results(self) -> None:
        """For a plan that runs once an element: waiting for an XLA call costs as much as many small NumPy ops."""
        for segment in self.segments:
            segment.is_alone, segment.few_steps = False, 3 * _FEW_STEPS

    def expect_few_runs(self) -> None:
        """For a loop's body: that it has run twice does not mean, as it does for a step, that it will run often."""
        for segment in self.segments:
            segment.in_loop = True

    def run(self, arguments: Sequence[Any]) -> list[Any]:
        values = self.routine.start(arguments)
        for segment in self.segments:
            segment.run(values)
        return self.routine.results(values)


def _steps_on_outer_lists(routine: Routine) -> set[Step]:
    lists = {slot for slot in routine.inputs if routine.tensors[slot].dtype is dtypes.variant}
    found = set()
    for step in routine.steps:
        if step.calls and not lists.isdisjoint(step.inputs):
            found.add(step)
            lists.update(slot for slot in step.outputs if routine.tensors[slot].dtype is dtypes.variant)
    return found


def _segments(routine: Routine, steps: Sequence[Step], on_host: set[Step], needed_after: set[int]) -> list[Segment]:
    make: Any = Segment
    if (backend.several_devices or backend.has_accelerator()) and any(step.device or step.bodies for step in steps):
        from tfcompat._src.runtime.execute import placed

        make, on_host = placed.segment, on_host | placed.spanning_steps(steps)
    groups = staging.cut(steps, lambda step: bool(step.host) or step in on_host)
    segments, needed = [], set(needed_after)
    for is_host, group in reversed(groups):
        kept = {slot for step in group for slot in (*step.inputs, *step.outputs) if slot in needed}
        segments.append(make(routine, group, kept, is_host, len(groups) == 1))
        needed.update(slot for step in group for slot in step.inputs)
    for is_host, group in groups if _LOGGING else ():
        reasons = [f"{step.node.type} '{step.node.name}' ({step.host or 'with its list'})" for step in group[:8]]
        log(f"host, {len(group)} ops: {', '.join(reasons)}" if is_host else f"program, {len(group)} ops")
    return segments[::-1]


class _Signature:
    """What is known of a segment's runs on one set of shapes."""

    __slots__ = ("program", "runs", "split", "work")

    def __init__(self) -> None:
        self.runs = self.work = 0
        self.program: Program | None = None
        self.split: list[Segment] | None = None


class Segment:
    few_steps = _FEW_STEPS
    in_loop = False

    def __init__(
        self, routine: Routine, steps: list[Step], needed_after: set[int], is_host: bool, is_alone: bool
    ) -> None:
        self.routine, self.steps, self.needed_after, self.is_alone = routine, steps, needed_after, is_alone
        self._runners = [None if step.bodies else runner_of(step.calls.binding) for step in steps if step.calls]
        self._freed = _last_uses(steps, needed_after)
        computes = any(runner is None or not runner.calls.only_moves for runner in self._runners)
        self._interface = _interface(routine, steps, needed_after) if computes and not is_host else None
        self._xla_first = any(runner is not None and runner.xla_only for runner in self._runners)
        self._has_loops = any(step.node.type in LOOP_OPS for step in steps)
        self._may_loop = _holds_loop(steps)
        self._signatures: dict[Any, _Signature] = {}
        self._splits: dict[Step, list[Segment]] = {}

    def run(self, values: list[Any]) -> None:
        key = self._interface and self._interface.signature(values)
        if key is None:
            self._interpret(values, validate=True)
            return
        if self._may_loop and state.deadline is not None:
            key = (key, "timed")
        seen = self._signatures.get(key) or self._remember(key)
        if seen.program is None and seen.split is None and self._should_compile(seen) and not self._batches(values):
            with deadlines.paused():
                self._compile(seen, values, self._may_loop and state.deadline is not None)
        if seen.program is not None:
            seen.program(values)
        elif seen.split is not None:
            for segment in seen.split:
                segment.run(values)
        else:
            validate = not seen.runs or seen.work >= tiers.SMALL_OP or self._xla_first
            seen.work = max(seen.work, self._interpret(values, validate))
            seen.runs += 1

    def _remember(self, key: Any) -> _Signature:
        if len(self._signatures) >= tiers.REMEMBERED_SIGNATURES:
            idle = (old for old, seen in list(self._signatures.items()) if seen.program is None)
            self._signatures.pop(next(idle, None) or next(iter(self._signatures)), None)
        return self._signatures.setdefault(key, _Signature())

    def _should_compile(self, seen: _Signature) -> bool:
        if tiers.always_xla or (self._xla_first and len(self._signatures) == 1):
            return True
        if (
            len(self.steps) <= self.few_steps
            and seen.work < tiers.SMALL_STEP
            and not (self.is_alone or self._has_loops)
        ):
            return False
        if seen.runs == 0:
            return False
        if seen.work >= tiers.SMALL_STEP and backend.has_accelerator() and seen.runs > 1:
            return True
        if self.in_loop:
            return tiers.has_cost_a_compile(seen.work, seen.runs, len(self.steps))
        return tiers.segment_is_worth_compiling(seen.work, seen.runs, len(self.steps), len(self._signatures))

    def _batches(self, values: list[Any]) -> bool:
        """Whether this is a few ops that cut a batch from the user's arrays, as Keras's `fit` does."""
        return len(self.steps) <= self.few_steps and any(
            runner is not None and step.inputs and runner.picks_from_host(values[step.inputs[0]])
            for step, runner in zip(self.steps, self._runners)
        )

    def _compile(self, seen: _Signature, values: list[Any], is_timed: bool) -> None:
        assert self._interface is not None
        try:
            seen.program = Program(self._interface, values, is_timed)
            log(f"compiled a program of {len(self.steps)} ops")
        except Refused as refusal:
            # On the host the step either runs, or raises its error in its proper turn.
            step = refusal.step
            failures.note_fallback(refusal.cause, refusal.op_name)
            kind = "" if isinstance(refusal.cause, NotCompilable) else f"{type(refusal.cause).__name__}: "
            log(f"{step.node.type} '{step.node.name}' moves to the host: {kind}{refusal}")
            if step not in self._splits:
                self._splits[step] = _segments(
                    self.routine, with_links(self.routine, self.steps), {step}, self.needed_after
                )
            seen.split = self._splits[step]

    def _interpret(self, values: list[Any], validate: bool) -> int:
        """Runs the steps one by one, and returns their work. Without `validate` they are known to be small."""
        total = 0
        try:
            for step, runner, freed in zip(self.steps, self._runners, self._freed):
                arguments = [values[slot] for slot in step.inputs]
                if step.derefs:
                    dereferenced(arguments, step.derefs)
                if runner is None:
                    results, work = _drive(step, arguments)
                else:
                    work = runner.work_for(runner.calls.operands(arguments), arguments) if validate else 0
                    results = runner.run(arguments, work, None if step.state_slot is None else values[step.state_slot])
                total += work
                for slot, value in zip(step.outputs, results):
                    values[slot] = value
                for slot in freed:
                    values[slot] = None
        except Exception as error:
            raise failures.located(error, step.node.type, step.node)  # noqa: B904 - it sets the cause
        return total


def _holds_loop(steps: Sequence[Step]) -> bool:
    nested = (step for step in steps if step.bodies)
    return any(step.node.type in LOOP_OPS or any(_holds_loop(body.steps) for body in step.bodies) for step in nested)


def with_links(routine: Routine, steps: list[Step]) -> list[Step]:
    """`steps`, with the empty steps that carry dependencies between them."""
    chosen = set(steps)
    return [step for step in routine.steps if step in chosen or step.calls is None]


def _last_uses(steps: list[Step], needed_after: set[int]) -> list[tuple[int, ...]]:
    freed, seen = [], set(needed_after)
    for step in reversed(steps):
        freed.append(tuple([slot for slot in dict.fromkeys(step.inputs) if slot not in seen]))
        seen.update(step.inputs)
    return freed[::-1]


def _interface(routine: Routine, steps: list[Step], needed_after: set[int]) -> Interface:
    made: dict[int, None] = {}
    taken: dict[int, None] = {}
    static: set[int] = set()
    for step in steps:
        used = step.inputs if step.state_slot is None else (*step.inputs, step.state_slot)
        taken.update((slot, None) for slot in used if slot not in made)
        made.update((slot, None) for slot in step.outputs if slot not in taken)
        static.update(step.inputs if step.must_fold else step.static)
    kinds: dict[str, list[int]] = {"arrays": [], "variants": [], "static": [], "cells": []}
    constants = {}
    for slot in taken:
        value, tensor = routine.initial[slot], routine.tensors[slot]
        is_bulky = type(value) is np.ndarray and value.size > tiers.LARGEST_EMBEDDED_CONSTANT and any(value.strides)
        if slot == 0 or (value is not None and (slot in static or not is_bulky)):
            constants[slot] = value
        elif tensor.dtype is dtypes.resource or (may_hold_cell(tensor) and _is_reference(routine, slot)):
            kinds["cells"].append(slot)
        else:
            kinds["static" if slot in static else "variants" if tensor.dtype is dtypes.variant else "arrays"].append(
                slot
            )
    outputs = [slot for slot in made if slot in needed_after]
    return Interface(steps, constants=constants, outputs=outputs, **kinds)


def _is_reference(routine: Routine, slot: int) -> bool:
    """Whether a slot really holds a cell: a Session's feed in a reference's place is a plain array."""
    return slot in routine.inputs and routine.tensors[slot].graph.building_function


def _drive(step: Step, arguments: list[Any]) -> tuple[list[Any], int]:
    """Runs a branch or a loop from Python. Its bodies are plans of their own, compiled when that pays."""
    is_loop = step.node.type in LOOP_OPS
    if step.plans is None:
        step.plans = [Plan(body, lists_on_host=True) for body in step.bodies]
        for plan in step.plans if is_loop else ():
            plan.expect_few_runs()
    if not is_loop:
        return step.plans[chosen_branch(step.node.type, arguments[0], len(step.plans))].run(arguments[1:]), 0
    cond, body = step.plans
    rounds = 0
    while truth(cond.run(arguments)[0]):
        deadlines.check()
        results = body.run(arguments)
        arguments = [old if new is None else new for old, new in zip(arguments, results)]
        rounds += 1
    return arguments, rounds * len(body.routine.steps) * tiers.STEP_OVERHEAD
