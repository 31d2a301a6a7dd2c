"""Part of a graph as a pure function of arrays, which JAX can transform."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax

from tfcompat.core.arrays import NotCompilable, is_concrete, narrowed
from tfcompat.core.cell import Cell, ResourceStore, eager_store
from tfcompat.runtime.lowering import lower
from tfcompat.runtime.steps import Routine, Step
from tfcompat.runtime.trace import Trace, TracedCell


def _host_steps(routine: Routine) -> list[Step]:
    found = []
    for step in routine.steps:
        found += [inner for body in step.bodies for inner in _host_steps(body)] or [step] * bool(step.host)
    return found


def _described(step: Step, why: Any) -> str:
    return f"  {step.node.type} '{step.node.name}' ({why}), made at {step.node.origin}"


class PureFunction:
    """Call it with a value for each of `cells` and the unbound feeds; it returns the fetches and the cells' new values.

    `cells` holds the variables and the random streams (those with no name). Checks on traced values are
    dropped, as JAX has no way to raise. It follows the caller's x64 setting.
    """

    def __init__(self, routine: Routine, bound: Mapping[int, Any]) -> None:
        if blockers := _host_steps(routine):
            listed = "\n".join(_described(step, step.host) for step in blockers)
            raise ValueError(
                f"This computation cannot become a JAX function, because these ops run on the host:\n{listed}"
            )
        self._routine, self._bound = routine, dict(bound)
        cells = [value for value in self._bound.values() if type(value) is Cell] + routine.own_cells()
        self.cells = list({id(cell): cell for cell in cells}.values())
        written = routine.written_slots()
        changed = [self._bound.get(i) for i, slot in enumerate(routine.inputs) if slot in written]
        self.written = set(map(id, changed + routine.own_written_cells()))  # ids of the cells that it changes

    def __call__(self, cell_values: Sequence[Any], arguments: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        trace, given = Trace(checking=False), iter(arguments)
        trace.cells = {id(cell): TracedCell(trace, cell, value) for cell, value in zip(self.cells, cell_values)}
        inputs = [self._bound[i] if i in self._bound else next(given) for i in range(len(self._routine.inputs))]
        with narrowed(not jax.config.jax_enable_x64), trace.active():
            try:
                outputs = trace.run_routine(self._routine, inputs)
            except NotCompilable as cause:
                raise ValueError(
                    f"This computation cannot become a JAX function:\n{_described(trace.step, cause)}"
                ) from None
        outputs = [jax.numpy.asarray(value) if is_concrete(value) else value for value in outputs]
        return outputs, [trace.cells[id(cell)].value for cell in self.cells]


def pure_function(
    feeds: Sequence[Any],
    fetches: Sequence[Any],
    targets: Sequence[Any] = (),
    store: ResourceStore = eager_store,
    bound: Mapping[int, Any] | None = None,
) -> PureFunction:
    """`bound` gives the values of some feeds by position: for a function graph, each capture's `.array`."""
    return PureFunction(lower(feeds, fetches, targets, store), bound or {})
