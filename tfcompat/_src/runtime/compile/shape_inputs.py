"""Arranges that every value which decides a shape is on the host when its consumer is traced."""

import math

from tfcompat._src.graph.control_flow_ops import BRANCH_OPS
from tfcompat._src.graph.static_values import is_full
from tfcompat._src.runtime.compile.steps import Routine, Step
from tfcompat._src.types import dtypes

_LARGEST_KEY = 64


def _is_small(routine: Routine, slot: int) -> bool:
    tensor = routine.tensors[slot]
    if not is_full(tensor.dims):
        return bool(tensor.dims is None and tensor.dtype.is_integer and slot in routine.inputs)
    return tensor.dtype is not dtypes.variant and math.prod(tensor.dims) <= _LARGEST_KEY


def mark_shape_inputs(routine: Routine) -> None:
    """Follows each static input back.

    Arithmetic on shapes and on small values runs while tracing. Anything bigger moves to the host, which
    ends the program before it. What is reached at the edge becomes part of the program's signature.
    """
    producers: dict[int, Step] = {}
    # Slots that tracing knows from constants and shapes alone, however large they are.
    from_shapes = {slot for slot, value in enumerate(routine.initial) if value is not None}
    wanted: list[int] = []
    for step in routine.steps:
        if step.calls is None:
            continue
        producers.update((slot, step) for slot in step.outputs if slot not in step.inputs)
        if step.host:
            continue
        if step.calls.op.shape_only or (step.is_foldable and all(slot in from_shapes for slot in step.inputs)):
            from_shapes.update(step.outputs)
        if step.node.type in BRANCH_OPS and _is_flag(routine, step.inputs[0], producers):
            step.static += (step.inputs[0],)
        if step.node.type.startswith("StridedSlice"):  # its bounds decide a shape too, if they can be had
            known = (step.inputs[i] for i in step.calls.binding.known)
            step.static += tuple(slot for slot in known if slot in from_shapes and routine.initial[slot] is None)
        wanted += step.static
    seen = set()
    while wanted:
        slot = wanted.pop()
        if slot in seen:
            continue
        seen.add(slot)
        producer = producers.get(slot)
        if producer is None:
            routine.static_inputs.add(slot)
        elif not (producer.host or (producer.calls and producer.calls.op.shape_only)):
            if producer.is_foldable and all(s in from_shapes or _is_small(routine, s) for s in producer.inputs):
                producer.must_fold = True
                wanted += producer.inputs
            else:
                producer.host = "a shape depends on its value"


def _is_flag(routine: Routine, slot: int, producers: dict[int, Step]) -> bool:
    """A fed switch such as `is_training`: one program for each setting beats a branch inside one."""
    while slot in producers and producers[slot].node.type == "Squeeze":
        slot = producers[slot].inputs[0]
    tensor = routine.tensors[slot]
    return slot not in producers and tensor.dtype is dtypes.bool_ and not tensor.graph.building_function
