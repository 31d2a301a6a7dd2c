"""A routine cut into segments, each of which runs as one XLA program or op by op."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence

from tfcompat._src.graph.control_flow_ops import LOOP_OPS
from tfcompat._src.runtime import placement
from tfcompat._src.runtime.compile import staging
from tfcompat._src.runtime.compile.kernel_calls import Value
from tfcompat._src.runtime.compile.steps import Routine, Step
from tfcompat._src.runtime.devices import backend, unread_checks
from tfcompat._src.runtime.execute import driving, open_sizes, placed, staged_resampling
from tfcompat._src.runtime.execute.notices import LOGGING, log
from tfcompat._src.runtime.execute.segment import FEW_STEPS, Planner, Segment
from tfcompat._src.runtime.stats import counts
from tfcompat._src.types import dtypes


class Plan:
    """What runs one set of feeds and fetches, whatever their shapes.

    With `lists_on_host`, as in a loop driven from Python, lists that come from outside never enter a program: each
    length would be another signature, and each call would copy the whole list.
    """

    def __init__(self, routine: Routine, lists_on_host: bool = False) -> None:
        counts["plans"] += 1
        self.routine = routine
        on_host = _steps_on_outer_lists(routine) if lists_on_host else set()
        self.segments = _segments(routine, routine.steps, on_host, set(routine.outputs))

    def expect_host_results(self) -> None:
        """For a plan that runs once an element: waiting for an XLA call costs as much as many small NumPy ops."""
        for segment in self.segments:
            segment.is_alone, segment.few_steps = False, 3 * FEW_STEPS
            if any(step.calls and step.calls.op.stages for step in segment.steps):
                segment.may_pad = False  # `apart_from_image_sizes` is about to replace it

    def apart_from_image_sizes(self) -> Plan | None:
        """Once sizes have kept changing: a plan that leaves the ops on whole images out of its programs.

        What follows a resize or a crop then compiles once, not once for each size. A model keeps its plan.
        """
        if not any(segment.has_changing_shapes for segment in self.segments):
            return None
        apart = copy.copy(self)
        is_model = any(step.calls and step.calls.op.has_cells and not step.host for step in self.routine.steps)
        routine = staged_resampling.with_stages(self.routine)
        if not is_model and (on_host := open_sizes.steps_on_open_sizes(routine)):
            apart.routine, apart.segments = routine, _segments(routine, routine.steps, on_host, set(routine.outputs))
            apart.expect_host_results()
            for segment in apart.segments:
                segment.sizes_change = not on_host.isdisjoint(segment.steps)
                segment.may_pad = False
                segment.keep_to_one_core()  # threads decode the images, and each goes on with its own
        return apart

    def expect_few_runs(self) -> None:
        """For a loop's body: that it has run twice does not mean, as it does for a step, that it will run often."""
        for segment in self.segments:
            segment.in_loop = True

    @property
    def work(self) -> int:
        """That of the last run that was measured."""
        return sum(segment.work for segment in self.segments)

    def run(self, arguments: Sequence[Value]) -> list[Value]:
        values = self.routine.start(arguments)
        for segment in self.segments:
            segment.run(values)
        return self.routine.results(values)


class _PlanAhead(Plan):
    """A whole step, in a process that may have accelerators. It ends by reading the checks of the steps before it."""

    def __init__(self, routine: Routine) -> None:
        placement.keep_host_tables_there(routine)
        super().__init__(routine)
        self._writes = any(set(step.writes) - {step.state_slot} or step.own_written_cells() for step in routine.steps)

    def run(self, arguments: Sequence[Value]) -> list[Value]:
        earlier = unread_checks.of_thread()
        results = super().run(arguments)
        unread_checks.read(earlier)
        # No later fetch stands for a step that gives only host values, or that does nothing but check.
        if unread_checks.of_thread() and not placement.any_on_accelerator(results):
            if not self._writes or any(result is not None for result in results):
                unread_checks.read_all()
        return results


plan_of_step: Callable[[Routine], Plan] = _PlanAhead if backend.may_accelerate else Plan


def _steps_on_outer_lists(routine: Routine) -> set[Step]:
    lists = {slot for slot in routine.inputs if routine.tensors[slot].dtype is dtypes.variant}
    found = set()
    for step in routine.steps:
        if step.calls and not lists.isdisjoint(step.inputs):
            found.add(step)
            lists.update(slot for slot in step.outputs if routine.tensors[slot].dtype is dtypes.variant)
    return found


def _segments(routine: Routine, steps: Sequence[Step], on_host: set[Step], needed_after: set[int]) -> list[Segment]:
    """`steps` as segments in running order. `needed_after` holds the slots that must outlast them."""
    make: Callable[..., Segment] = Segment
    if (backend.several_devices or backend.may_accelerate) and any(step.device or step.bodies for step in steps):
        make, on_host = placed.segment, on_host | placed.spanning_steps(steps)
    groups = staging.cut(steps, lambda step: bool(step.host) or step in on_host)
    segments, needed = [], set(needed_after)
    for is_host, group in reversed(groups):  # backwards, since a segment gives only what later ones read
        kept = {slot for step in group for slot in (*step.inputs, *step.outputs) if slot in needed}
        segments.append(make(routine, group, kept, is_host, len(groups) == 1, _PLANNER))
        needed.update(slot for step in group for slot in step.inputs)
    for is_host, group in groups if LOGGING else ():
        reasons = [f"{step.node.type} '{step.node.name}' ({step.host or 'with its list'})" for step in group[:8]]
        log(f"host, {len(group)} ops: {', '.join(reasons)}" if is_host else f"program, {len(group)} ops")
    return segments[::-1]


def _drive(step: Step, arguments: list[Value]) -> tuple[list[Value], int]:
    if step.driver is None:
        is_loop = step.node.type in LOOP_OPS
        plans = [Plan(body, lists_on_host=True) for body in step.bodies]
        for plan in plans if is_loop else ():
            plan.expect_few_runs()
        step.driver = (driving.Loop if is_loop else driving.Branch)(step, plans)
    return step.driver(arguments)


_PLANNER = Planner(_segments, _drive)
