"""Runs a branch or a loop from Python. Its bodies are plans of their own, compiled when that pays."""

from collections.abc import Sequence
from typing import Protocol

from tfcompat._src.graph.context import state
from tfcompat._src.graph.control_flow_ops import chosen_branch, truth
from tfcompat._src.runtime import deadlines, tiers
from tfcompat._src.runtime.compile.kernel_calls import Value
from tfcompat._src.runtime.compile.steps import Step
from tfcompat._src.runtime.execute import placed
from tfcompat._src.runtime.execute.stretches import Stretches, allows_stretches


class Body(Protocol):
    """A Plan, which holds these drivers."""

    @property
    def work(self) -> int: ...

    def run(self, arguments: Sequence[Value]) -> list[Value]: ...


class Branch:
    def __init__(self, step: Step, bodies: Sequence[Body]) -> None:
        self._type, self._bodies = step.node.type, bodies

    def __call__(self, arguments: list[Value]) -> tuple[list[Value], int]:
        return self._bodies[chosen_branch(self._type, arguments[0], len(self._bodies))].run(arguments[1:]), 0


class Loop:
    def __init__(self, step: Step, bodies: Sequence[Body]) -> None:
        self._cond, self._body = bodies
        self._overhead = len(step.bodies[1].steps) * tiers.STEP_OVERHEAD
        self._stretches = Stretches(step) if allows_stretches(step) and placed.is_on_default_device([step]) else None

    def __call__(self, arguments: list[Value]) -> tuple[list[Value], int]:
        trips = reported = work = 0
        before = arguments
        while truth(self._cond.run(arguments)[0]):
            deadlines.check()
            if self._stretches and trips > 2 * reported and state.deadline is None:  # ever less often, while it says no
                advanced = self._stretches.advance(before, arguments, trips - reported, self._body.work)
                before = advanced or arguments
                trips, reported = (trips, trips) if advanced is None else (0, 0)
                if advanced is not None:
                    work += self._stretches.overhead
                    arguments = advanced
                    continue
            results = self._body.run(arguments)
            # Nothing computes a loop variable that nobody needs.
            arguments = [old if new is None else new for old, new in zip(arguments, results)]
            trips, work = trips + 1, work + self._overhead + self._body.work
        return arguments, work
