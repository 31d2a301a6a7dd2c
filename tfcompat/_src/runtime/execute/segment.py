"""A run of steps that goes op by op until it is worth compiling for the shapes at hand."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from tfcompat._src.graph.context import state
from tfcompat._src.graph.control_flow_ops import LOOP_OPS
from tfcompat._src.graph.shape_rules import is_full
from tfcompat._src.runtime import deadlines, failures, placement, tiers
from tfcompat._src.runtime.compile.steps import Routine, Slots, Step, with_bodies
from tfcompat._src.runtime.devices import backend
from tfcompat._src.runtime.execute.device_program import program_for
from tfcompat._src.runtime.execute.executable import Executable
from tfcompat._src.runtime.execute.interface import interface_of
from tfcompat._src.runtime.execute.interpreter import Drive, Interpreter
from tfcompat._src.runtime.execute.notices import log
from tfcompat._src.runtime.execute.padded_segment import PaddedSegment, cannot_pad
from tfcompat._src.runtime.execute.program import Refused
from tfcompat._src.types.arrays import NotCompilable

FEW_STEPS = 8  # between host ops, this little small work is quicker on NumPy than as a call of its own
_MOST_CUTS = 3  # each costs a trace


class Planner(NamedTuple):
    """Plans nest, so a segment is handed these two functions of `plan.py`, which makes it."""

    cut: Callable[[Routine, Sequence[Step], set[Step], set[int]], list[Segment]]
    drive: Drive


class Signature:
    """What is known of a segment's runs on one set of shapes."""

    __slots__ = ("earlier_calls", "products", "program", "runs", "split", "work")

    def __init__(self, earlier_calls: int) -> None:
        self.earlier_calls = earlier_calls  # of the segment, on other shapes
        self.runs = self.work = 0
        self.products = 0  # the work of ops with a `cost` rule, but for convolutions: mostly matrix products
        self.program: Executable | None = None
        self.split: list[Segment] | None = None  # what runs instead, if the steps did not trace as one program


class Segment:
    """Steps that may become one XLA program, or with `is_host` steps that never do.

    `needed_after` holds the slots that outlast it; other values are dropped after their last use. `is_alone` says that
    it is its plan's only segment.
    """

    few_steps = FEW_STEPS
    in_loop = False
    may_pad = True
    cuts = 0  # how often the steps around it have been cut at one that cannot be padded
    work = 0  # of the last run that was measured
    sizes_change = False  # then no op is compiled by itself, unless it is as costly as a convolution

    def __init__(
        self,
        routine: Routine,
        steps: list[Step],
        needed_after: set[int],
        is_host: bool,
        is_alone: bool,
        planner: Planner,
    ) -> None:
        self.planner = planner
        self.routine, self.steps, self.needed_after, self.is_alone = routine, steps, needed_after, is_alone
        self._interpreter = Interpreter(steps, needed_after, planner.drive)
        self._runners = self._interpreter.runners
        computes = any(runner is None or not runner.calls.only_moves for runner in self._runners)
        self._interface = interface_of(routine, steps, needed_after) if computes and not is_host else None
        self._xla_first = any(runner is not None and runner.xla_only for runner in self._runners)
        self._has_loops = any(step.node.type in LOOP_OPS for step in steps)
        self._has_bodies = None in self._runners
        self._may_loop = any(step.node.type in LOOP_OPS for step in with_bodies(steps))
        self._signatures: dict[Hashable, Signature] = {}
        self._calls = 0
        self._splits: dict[Step, list[Segment]] = {}

    @property
    def has_changing_shapes(self) -> bool:
        return len(self._signatures) > tiers.STEADY_SIGNATURES

    def keep_to_one_core(self) -> None:
        if self._interface is not None:
            self._interface.on_one_core = True

    def run(self, values: Slots) -> None:
        key = self._interface and self._interface.signature(values)
        if key is None:
            self._interpret(values, validate=True)
            return
        if self._may_loop and state.deadline is not None:
            key = (key, "timed")  # watching the clock slows a loop, so runs without a timeout get their own program
        seen = self._signatures.get(key) or self._remember(key)
        self._calls += 1
        if seen.program is None and seen.split is None:
            if len(self._signatures) > tiers.STEADY_SIGNATURES and self._run_padded(seen, values):
                return
            if (self._should_compile(seen) and not self._batches(values)) or (
                backend.may_accelerate and self._belongs_on_accelerator(values)
            ):
                with deadlines.paused():
                    self._compile(seen, values, self._may_loop and state.deadline is not None)
        if seen.program is not None:
            seen.program(values)
        elif seen.split is not None:
            for segment in seen.split:
                segment.run(values)
        else:
            # Shapes need to pass the rules only once, but a branch or a loop may give others each time.
            validate = not seen.runs or self._has_bodies
            self.work = seen.work = max(seen.work, self._interpret(values, validate))
            if validate:
                seen.products = self._interpreter.products - self._interpreter.convolutions
            seen.runs += 1

    @functools.cached_property
    def _padded(self) -> PaddedSegment | list[Segment] | None:
        """What serves changing shapes: padded programs, or parts that may have them."""
        assert self._interface is not None
        if not self.may_pad or self.sizes_change or self.in_loop or tiers.always_xla:
            return None
        stubborn = {step for step in self.steps if cannot_pad(self.routine, step)}
        if stubborn:
            log(f"its shapes keep changing, and it cannot pad {', '.join({step.node.type for step in stubborn})}")
        return self._cut_at(stubborn) if stubborn else PaddedSegment(self.routine, self._interface)

    @functools.cached_property
    def _traced_steps(self) -> int:
        return sum(step.calls is not None for step in with_bodies(self.steps))

    def _cut_at(self, stubborn: set[Step]) -> list[Segment]:
        parts = self.planner.cut(self.routine, with_links(self.routine, self.steps), stubborn, self.needed_after)
        for part in parts:
            part.cuts = self.cuts + 1
        return parts

    def _run_padded(self, seen: Signature, values: Slots) -> bool:
        """Whether it has run. A set of shapes that keeps coming still gets its own program, though later."""
        is_forced = backend.may_accelerate and self._belongs_on_accelerator(values)
        if not is_forced and tiers.is_too_small_to_pad(self.work, len(self.steps)):
            return False
        if (padded := self._padded) is None or state.deadline is not None or self._should_compile(seen):
            return False
        if isinstance(padded, list):
            if is_forced:
                return False
            for segment in padded:
                segment.run(values)
            seen.work = self.work // 2
        else:
            measured = self._interpreter
            cost = tiers.StepCost(
                self.work, measured.products, measured.convolutions, len(self.steps), self._traced_steps
            )
            measured.compiles_ops = not cost.gains_from_fusing
            try:
                if not padded.run(values, cost, is_forced):
                    return False
            except Refused as refusal:
                failures.pass_on_signal(refusal.cause)
                log(f"cannot pad {refusal.op_name} '{refusal.step.node.name}': {refusal}")
                self._padded = self._cut_at({refusal.step}) if self.cuts < _MOST_CUTS else None
                measured.compiles_ops = True
                return False
            except NotCompilable as refusal:
                log(f"cannot pad a program of {len(self.steps)} ops: {refusal}")
                self._padded, measured.compiles_ops = None, True
                return False
        seen.runs += 1
        return True

    def _remember(self, key: Hashable) -> Signature:
        if len(self._signatures) >= tiers.REMEMBERED_SIGNATURES:  # a count is cheaper to lose than a program
            idle = (old for old, seen in list(self._signatures.items()) if seen.program is None)
            self._signatures.pop(next(idle, None) or next(iter(self._signatures)), None)
        return self._signatures.setdefault(key, Signature(self._calls))

    @functools.cached_property
    def _excess_compile(self) -> int:
        kinds = list(_kinds(self.steps))
        return tiers.excess_compile(len(kinds), len(set(kinds)))

    def _should_compile(self, seen: Signature) -> bool:
        # An op with no NumPy kernel costs a compile anyway, which may as well cover the rest, if that is short.
        if tiers.always_xla or (self._xla_first and len(self._signatures) == 1 and not self._excess_compile):
            return True
        if (
            len(self.steps) <= self.few_steps
            and seen.work < tiers.SMALL_STEP
            and not (self.is_alone or self._has_loops)
        ):
            return False
        if seen.runs == 0:  # its work is not known yet, and an initializer runs only once
            return False
        if not (self.is_alone or self._has_bodies) and self._mostly_passes_arrays(seen.work):
            return False
        if self.in_loop:
            return tiers.has_cost_a_compile(seen.work, seen.runs, len(self.steps))
        if self.has_changing_shapes or tiers.are_rare(seen.runs, self._calls - seen.earlier_calls):
            return tiers.has_cost_a_compile(max(seen.work - seen.products, 0), seen.runs, len(self.steps))
        return tiers.segment_is_worth_compiling(seen.work, seen.runs, len(self.steps), self._excess_compile)

    def _belongs_on_accelerator(self, values: Slots) -> bool:
        assert self._interface is not None
        inputs = [values[slot] for slot in self._interface.dynamic]
        return placement.compiles_at_once(self.steps, inputs, self._interface.cells_in(values))

    def _mostly_passes_arrays(self, work: int) -> bool:
        assert self._interface is not None
        arrays = len(self._interface.arrays) + len(self._interface.outputs)
        return tiers.passing_costs_more(arrays, work - self._untouched, len(self.steps))

    @functools.cached_property
    def _untouched(self) -> int:
        """What `work` counts though NumPy only reshapes it or picks from it, as far as the graph knows the sizes."""
        slots = [step.inputs[0] for step in self.steps if step.calls and step.calls.op.picks]
        slots += [step.inputs[0] for step in self.steps if step.calls and step.calls.op.reshapes] * 2
        shapes = (self.routine.tensors[slot].dims for slot in slots if slot in self.routine.tensors)
        return sum(math.prod(dims) for dims in shapes if is_full(dims))

    def _batches(self, values: Slots) -> bool:
        """Whether this is a few ops that cut a batch from the user's arrays, as Keras's `fit` does."""
        return len(self.steps) <= self.few_steps and any(
            runner is not None and step.inputs and runner.picks_from_host(values[step.inputs[0]])
            for step, runner in zip(self.steps, self._runners)
        )

    def _compile(self, seen: Signature, values: Slots, is_timed: bool) -> None:
        assert self._interface is not None
        try:
            seen.program = program_for(self._interface, values, is_timed)
            log(f"compiled a program of {len(self.steps)} ops")
        except Refused as refusal:
            # On the host the step either runs, or raises its error in its proper turn.
            step = refusal.step
            failures.note_fallback(refusal.cause, refusal.op_name)
            kind = "" if isinstance(refusal.cause, NotCompilable) else f"{type(refusal.cause).__name__}: "
            log(f"{step.node.type} '{step.node.name}' moves to the host: {kind}{refusal}")
            if step not in self._splits:
                self._splits[step] = self.planner.cut(
                    self.routine, with_links(self.routine, self.steps), {step}, self.needed_after
                )
            seen.split = self._splits[step]

    def _interpret(self, values: Slots, validate: bool) -> int:
        """Runs the steps one by one. With `validate` it checks their shapes, and returns their work."""
        if validate:
            return self._interpreter.measure(values, self.sizes_change)
        self._interpreter.repeat(values, self.sizes_change)
        return 0


def _kinds(steps: Sequence[Step]) -> Iterator[Hashable]:
    """For each op, those in bodies too, what it shares with the ops that compile to the same code."""
    for step in steps:
        if step.bodies:
            for body in step.bodies:
                yield from _kinds(body.steps)
        elif step.calls is not None:
            yield step.calls, *(tensor.dims for tensor in step.node.outputs[:1])


def with_links(routine: Routine, steps: list[Step]) -> list[Step]:
    """`steps`, with the empty steps that carry dependencies between them."""
    chosen = set(steps)
    return [step for step in routine.steps if step in chosen or step.calls is None]
