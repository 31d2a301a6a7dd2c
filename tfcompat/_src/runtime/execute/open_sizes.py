"""Tells the steps on images whose size the graph does not know from those that can compile once for all sizes."""

import dataclasses
from collections.abc import Sequence

from tfcompat._src.graph import dispatch
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.runtime.compile.kernel_calls import calls_of
from tfcompat._src.runtime.compile.steps import Routine, Step


def _any_is_open(routine: Routine, slots: Sequence[int]) -> bool:
    shapes = [routine.tensors[slot].dims for slot in slots if slot in routine.tensors]
    return any(dims is None or (len(dims) > 2 and dims.count(None) > 1) for dims in shapes)


def steps_on_open_sizes(routine: Routine) -> set[Step]:
    """The steps on arrays whose height and width the graph does not know, and the arithmetic on those sizes."""
    found, made = set(), set[int]()
    for step in routine.steps:
        is_open = _any_is_open(routine, step.inputs)
        if step.calls and (is_open or (step.must_fold and not made.isdisjoint(step.inputs))):
            found.add(step)
            made.update(step.outputs)
    return found


def with_halved_ops(routine: Routine) -> Routine:
    """A copy in which each op that has `halves`, and goes from an open size to a known one, is those two steps."""
    halved = dataclasses.replace(routine, steps=[], initial=routine.initial.copy(), tensors=routine.tensors.copy())
    copies: dict[Step, Step] = {}
    for step in routine.steps:
        copy = copies[step] = dataclasses.replace(step, after=[copies[each] for each in step.after if each in copies])
        closes = _any_is_open(routine, step.inputs) and not _any_is_open(routine, step.outputs)
        if closes and step.calls and step.calls.op.halves:
            halved.steps.append(_split_off_first_half(halved, copy))
        halved.steps.append(copy)
    return halved


def _split_off_first_half(routine: Routine, step: Step) -> Step:
    """`step` becomes the second half."""
    assert step.calls and step.calls.op.halves
    (first, second), graph = step.calls.op.halves, FuncGraph("halves")
    binding = dispatch.bind(first, step.node.inputs, None, dict(step.calls.binding.attrs))
    between = [graph.add_argument(dtype, ()) for dtype in binding.out_dtypes]  # only their dtypes count
    slots = tuple(map(routine.new_slot, between))
    before = dataclasses.replace(step, calls=calls_of(binding), outputs=slots, host="its input's size changes")
    step.calls = calls_of(dispatch.bind(second, between, None, {}))
    step.inputs, step.after, step.static, step.derefs = slots, [before], (), ()
    return before
