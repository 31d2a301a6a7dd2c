"""Traces If, Case and While into XLA's own control flow, or raises NotCompilable."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun

from tfcompat._src.graph.control_flow_ops import LOOP_OPS, chosen_branch, truth
from tfcompat._src.graph.tensor_lists import StackedList, TensorList, is_fixed
from tfcompat._src.runtime import deadlines
from tfcompat._src.runtime.compile import open_ops, rows_at_once
from tfcompat._src.runtime.compile.kernel_calls import Value, as_traced
from tfcompat._src.runtime.compile.steps import Routine, Step
from tfcompat._src.runtime.compile.trip_count import (
    TripCount,
    count_trips,
    list_changes,
    moving_positions,
    trips_by_formula,
)
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array, NotCompilable, Opaque, is_concrete

if TYPE_CHECKING:
    from tfcompat._src.runtime.compile.trace import Status, Trace, TracedCell

# JAX cannot read a program of about 32 levels back from its cache, and at a few hundred XLA's stack overflows.
_DEEPEST_COMPILED = 24

Carried: TypeAlias = "tuple[Status, list[Array]]"  # the checks' status, and the values of the written variables
State: TypeAlias = "tuple[Sequence[Value], Carried]"  # a loop's variables that change, or a branch's results; and that
Tested: TypeAlias = "tuple[jax.Array, jax.Array | None, Sequence[Value], Carried]"  # whether to go on, a clock, a State


def _nests_deeper(step: Step, depth: int) -> bool:
    inner = (each for body in step.bodies for each in body.steps if each.bodies)
    return depth == 0 or any(_nests_deeper(each, depth - 1) for each in inner)


def run(trace: Trace, step: Step, arguments: list[Value]) -> list[Value]:
    if _nests_deeper(step, _DEEPEST_COMPILED):
        raise NotCompilable(f"its branches and loops are nested more than {_DEEPEST_COMPILED} deep")
    if step.node.type in LOOP_OPS:
        return (_one_trip if step.is_one_trip else _loop)(trace, step, arguments)
    arguments[0] = open_ops.as_array(arguments[0], step.node.inputs[0].dtype)
    if is_concrete(arguments[0]) or arguments[0].shape != ():
        branch = chosen_branch(step.node.type, arguments[0], len(step.bodies))
        return trace.run_routine(step.bodies[branch], arguments[1:])
    return _branch(trace, step, arguments[0], arguments[1:])


class _Effects:
    """Threads the status and the written variables through a body, as explicit values."""

    def __init__(self, trace: Trace, step: Step, arguments: Sequence[Value]) -> None:
        self.trace, self._status_before = trace, trace.status
        passed = dict(zip(step.inputs[::-1], arguments[::-1]))
        cells = [passed[slot] for slot in step.writes] + [trace.traced(cell) for cell in step.own_written_cells()]
        self.cells = cast("list[TracedCell]", list({id(cell): cell for cell in cells}.values()))
        if any(cell.value is None for cell in self.cells):
            raise NotCompilable("it may initialise a variable")

    def current(self) -> Carried:
        return self.trace.current_status(), [cell.value for cell in self.cells]

    def install(self, effects: Carried) -> None:
        self.trace.status = effects[0]
        for cell, value in zip(self.cells, effects[1]):
            cell.value = value

    def finish(self, effects: Carried) -> None:
        self.install(effects)
        if not self.trace.checks:
            self.trace.status = self._status_before

    @contextlib.contextmanager
    def isolated(self) -> Iterator[None]:
        """Undoes a body's effects on the trace, whose values belong to the inner JAX trace."""
        status, before = self.trace.status, [(cell, cell.value) for cell in self.trace.cells.values()]
        yield
        expected = set(map(id, self.cells))
        if any(cell.value is not value and id(cell) not in expected for cell, value in before):
            raise NotCompilable("it writes a variable that is chosen at run time")
        self.trace.status = status
        for cell, value in before:
            cell.value = value


def _as_leaves(value: Value, routine: Routine, slot: int) -> Value:
    if isinstance(value, TensorList):
        return value.stacked()
    value = open_ops.as_array(value, routine.tensors[slot].dtype) if slot else value
    if isinstance(value, Opaque) or (value is not None and value.dtype == object):
        raise NotCompilable("it passes on a resource or text")
    return as_traced(value)


def _layout(tree: object) -> object:
    leaves, structure = jax.tree.flatten(tree)
    return structure, [(leaf.shape, leaf.dtype) for leaf in leaves]


def _placeholders(routine: Routine) -> set[int]:
    return {step.outputs[0] for step in routine.steps if step.node.type == "FakeParam"}


def _branch(trace: Trace, step: Step, selector: Array, arguments: list[Value]) -> list[Value]:
    effects = _Effects(trace, step, [selector, *arguments])

    def traced(routine: Routine) -> tuple[list[Value | None], Carried]:
        unused = _placeholders(routine)
        with effects.isolated():
            results = trace.run_routine(routine, arguments)
            outputs = [
                None if slot in unused else _as_leaves(v, routine, slot) for slot, v in zip(routine.outputs, results)
            ]
            return outputs, effects.current()

    # Each branch is traced once, by itself, to learn its outputs' shapes; `filled` then pads them to a common form.
    branches = [jax.make_jaxpr(lambda body=body: traced(body), return_shape=True)() for body in step.bodies]
    merged = [_common_shape(options) for options in zip(*(shapes[0] for _, shapes in branches))]
    if any(_layout(shapes[1]) != _layout(effects.current()) for _, shapes in branches):
        raise NotCompilable("a branch changes a variable's shape")

    def filled(jaxpr: ClosedJaxpr, shapes: object) -> Callable[[], State]:
        def branch() -> State:
            outputs, after = jax.tree.unflatten(jax.tree.structure(shapes), jaxpr_as_fun(jaxpr)())
            blank = [jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shape) for shape in merged]
            return [own if jax.tree.leaves(own) else other for own, other in zip(outputs, blank)], after

        return branch

    if step.node.type.endswith("If"):
        index = jnp.where(selector != 0, 0, 1)
    else:  # any index out of range means the last branch, and JAX would clamp a negative one to the first
        index = jnp.where(selector < 0, len(branches), selector)
    outputs, after = jax.lax.switch(index, [filled(*branch) for branch in branches])
    effects.finish(after)
    return outputs


def _common_shape(options: Sequence[Any]) -> Any:
    """The one layout of an output; a branch that gives nothing, or a list with nothing set, gets zeros."""
    present = [option for option in options if option is not None]
    if not present:
        return None
    fullest = max(present, key=lambda option: len(jax.tree.leaves(option)))
    for option in present:
        is_blank = isinstance(option, StackedList) and option.buffer is None and option.length == fullest.length
        if not is_blank and _layout(option) != _layout(fullest):
            raise NotCompilable("its branches give different shapes")
    return fullest


def _goes_on(trace: Trace, step: Step, variables: list[Value]) -> jax.Array:
    cond, body = step.bodies
    (result,) = trace.run_routine(cond, variables)
    result = open_ops.as_array(result, cond.tensors[cond.outputs[0]].dtype)
    go = jnp.asarray(truth(result) if result.shape != () else result != 0)
    for position, (pushes, _, _) in list_changes(body).items() if step.is_stretch else ():
        items = cast(StackedList, variables[position])
        go &= items.length + pushes <= len(items.buffer) if pushes else True
    # After a failed check the values are meaningless, and might never end the loop.
    return go & trace.current_status().ok


def _trip(trace: Trace, body: Routine, variables: list[Value]) -> list[Value]:
    """The loop variables that change, after one trip."""
    results = trace.run_routine(body, variables)
    return [_as_leaves(results[i], body, body.outputs[i]) for i in moving_positions(body)]


def _one_trip(trace: Trace, step: Step, arguments: list[Value]) -> list[Value]:
    body, variables = step.bodies[1], list(arguments)
    for position, value in zip(moving_positions(body), _trip(trace, body, arguments)):
        variables[position] = value
    return [*variables, _goes_on(trace, step, variables)]


def _loop(trace: Trace, step: Step, arguments: list[Value]) -> list[Value]:
    """A `scan` if the trips can be counted, which JAX can differentiate under `to_jax`; otherwise a `while_loop`.

    Only the loop variables that change are carried. The rest stay what they are: constants, cells or outer tracers.
    """
    cond, body = step.bodies
    moving = moving_positions(body)
    effects = _Effects(trace, step, arguments)
    has_lists = any(isinstance(arguments[i], TensorList) for i in moving)
    by_formula = trace.open_sizes is not None and trips_by_formula(cond, body, arguments)
    counted = by_formula or count_trips(cond, body, arguments, moving, want_bound=has_lists)
    if counted.exact and counted.trips == 0:
        return arguments

    if trace.milliseconds_left is None and not by_formula and rows_at_once.fills_lists_by_row(step, arguments, counted):
        return _rows(trace, step, arguments, counted)

    def merged(carried: Sequence[Value]) -> list[Value]:
        values = list(arguments)
        for position, value in zip(moving, carried):
            values[position] = value
        return values

    def advance(carried: Sequence[Value], before: Carried) -> State:
        with effects.isolated():
            effects.install(before)
            return _trip(trace, body, merged(carried)), effects.current()

    def same_shaped(state: State) -> State:
        following = advance(*state)
        if _layout(following) != _layout(state):
            raise NotCompilable("a shape changes from one iteration to the next")
        return following

    def going(carried: Sequence[Value], before: Carried, clock: jax.Array | None = None) -> tuple[jax.Array, Carried]:
        with effects.isolated():
            effects.install(before)
            if clock is not None:
                trace.step = step
                trace.require(clock[0] > 0, deadlines.MESSAGE, (), errors.DeadlineExceededError)
            return _goes_on(trace, step, merged(carried)), effects.current()

    def tested(state: Tested) -> Tested:
        """The body and then the condition, which may write or fail, as XLA's own condition may not."""
        carried, after = same_shaped(state[2:])
        clock = deadlines.tick(state[1], trace.milliseconds_left) if is_timed else None
        go, after = going(carried, after, clock)
        return go, clock, carried, after

    start, growth = [_as_leaves(arguments[i], body, body.inputs[i]) for i in moving], [0] * len(moving)
    if has_lists:  # XLA's shapes are fixed, so a trial iteration shows what the lists hold and how they grow
        known_checks = len(trace.checks)
        first = jax.eval_shape(advance, start, effects.current())[0]
        del trace.checks[known_checks:]
        start, growth = map(list, zip(*(_with_room(a, b, counted) for a, b in zip(start, first))))
    is_timed = trace.milliseconds_left is not None and (counted.trips is None or counted.trips > deadlines.FIRST_STRIDE)
    if counted.exact and not is_timed:
        rows, length = (jnp.arange(counted.trips), None) if by_formula else (None, counted.trips)  # only ints serve
        state = jax.lax.scan(lambda s, _: (same_shaped(s), None), (start, effects.current()), rows, length)[0]
    else:
        go, before = going(start, effects.current())
        clock = deadlines.new_clock() if is_timed else None
        state = jax.lax.while_loop(lambda s: s[0], tested, (go, clock, start, before))[2:]
    effects.finish(state[1])
    results = merged(state[0])
    for position, change in zip(moving, growth):
        if change:
            first, last = cast("tuple[StackedList, StackedList]", (arguments[position], results[position]))
            final = first.length + change * (counted.trips or 0) if counted.exact else last.length
            results[position] = last.with_length(final, has_room=False)
    for position, changes in list_changes(body).items() if step.is_stretch else ():
        if not (changes.pushes or changes.sets):  # Python still has the buffer, and a result would be a copy
            results[position] = cast(StackedList, results[position]).with_buffer(None)
    # The counters' last values are known, so later shapes may depend on them.
    for position, value in counted.final_values.items() if counted.exact else ():
        results[position] = value
    return results


def _rows(trace: Trace, step: Step, arguments: list[Value], counted: TripCount) -> list[Value]:
    """A loop in which every counter is the row's number, and each trip sets that row of each list."""
    body, effects = step.bodies[1], _Effects(trace, step, arguments)
    lists = [i for i in moving_positions(body) if i not in counted.final_values]

    def row(index: jax.Array) -> tuple[list[Array], Status]:
        given = [index if i in counted.final_values else x for i, x in enumerate(arguments)]
        with effects.isolated():
            results = cast("list[StackedList]", trace.run_routine(body, given))
            return [only[1] for i in lists if (only := results[i].only)], trace.current_status()

    assert counted.trips
    buffers, statuses = rows_at_once.mapped(row, counted.trips)
    effects.finish((jax.tree.map(lambda each: each[jnp.argmin(statuses.ok)], statuses), []))
    results = dict(counted.final_values)
    for position, buffer in zip(lists, buffers, strict=True):
        results[position] = cast(StackedList, arguments[position]).with_buffer(buffer)
    return [results.get(i, value) for i, value in enumerate(arguments)]


def _with_room(start: Value, first: StackedList, counted: TripCount) -> tuple[Value, int]:
    """A list's starting value with a buffer for the whole loop, and how much each iteration lengthens it."""
    if not isinstance(start, StackedList):
        return start, 0
    if not is_fixed(start.length):
        if np.shape(first.buffer) != np.shape(start.buffer):
            raise NotCompilable("a list of unknown length grows")
        return start, 0
    if not is_fixed(first.length):
        raise NotCompilable("a list's length depends on computed values")
    change = first.static_length() - start.static_length()
    if change > 0 and counted.trips is None:
        raise NotCompilable("it keeps values from an unbounded number of iterations; set maximum_iterations")
    if first.buffer is not None:
        capacity = start.length + max(change, 0) * (counted.trips or 0)
        buffer = jnp.zeros((max(capacity, 1) if change else capacity, *first.buffer.shape[1:]), first.buffer.dtype)
        if start.buffer is not None:
            buffer = buffer.at[: start.length].set(start.buffer[: start.length])
        start = start.with_buffer(buffer)
    return (start.with_length(jnp.asarray(start.length, np.int32), has_room=change > 0) if change else start), change
