"""Tells the steps on images whose size the graph does not know from those that can compile once for all sizes."""

from collections.abc import Sequence

from tfcompat._src.runtime.compile.steps import Routine, Step


def any_is_open(routine: Routine, slots: Sequence[int]) -> bool:
    shapes = [routine.tensors[slot].dims for slot in slots if slot in routine.tensors]
    return any(dims is None or (len(dims) > 2 and dims.count(None) > 1) for dims in shapes)


def steps_on_open_sizes(routine: Routine) -> set[Step]:
    """The steps on arrays whose height and width the graph does not know, and the arithmetic on those sizes."""
    found, made = set(), set[int]()
    for step in routine.steps:
        is_open = any_is_open(routine, step.inputs)
        if step.calls and (is_open or (step.must_fold and not made.isdisjoint(step.inputs))):
            found.add(step)
            made.update(step.outputs)
    return found
