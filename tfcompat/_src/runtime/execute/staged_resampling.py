"""Rewrites a resize of images of any size, so that the host only picks its samples and one program does the rest."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from tfcompat._src.graph import dispatch
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.registry import Op
from tfcompat._src.runtime.compile.kernel_calls import KernelCalls, calls_of
from tfcompat._src.runtime.compile.steps import Routine, Step
from tfcompat._src.runtime.execute.open_sizes import any_is_open


def with_stages(routine: Routine) -> Routine:
    """A copy in which each op that has `stages`, and goes from an open size to a known one, is those steps."""
    staged = dataclasses.replace(routine, steps=[], initial=routine.initial.copy(), tensors=routine.tensors.copy())
    copies: dict[Step, Step] = {}
    for step in routine.steps:
        copies[step] = dataclasses.replace(step, after=[copies[each] for each in step.after if each in copies])
        staged.steps.append(copies[step])
    for step in copies.values():
        closes = any_is_open(routine, step.inputs) and not any_is_open(routine, step.outputs)
        if closes and step.calls and step.calls.op.stages:
            _stage(staged, step)
    return staged


def _private_maker(routine: Routine, reader: Step) -> Step | None:
    """The step that gives `reader` its first input, if nothing else waits for it."""
    slot = reader.inputs[0]
    maker = next((step for step in routine.steps if step.calls and step.outputs == (slot,)), None)
    if maker is None or slot in routine.outputs or slot in reader.inputs[1:] or maker.derefs:
        return None
    others = (step for step in routine.steps if step is not reader)
    return None if any(slot in step.inputs or maker in step.after for step in others) else maker


def _treats_samples_alike(routine: Routine, step: Step) -> bool:
    if not step.calls or not step.calls.op.elementwise or step.host:
        return False
    may_fail = step.calls.op.fails_on_integers and not step.node.outputs[0].dtype.is_floating
    constants = [routine.initial[slot] for slot in step.inputs[1:]]
    return not may_fail and all(isinstance(value, np.ndarray) and not value.ndim for value in constants)


def _makes_a_batch(routine: Routine, step: Step) -> bool:
    return step.node.type == "ExpandDims" and np.array_equal(routine.initial[step.inputs[1]], 0)  # type: ignore[arg-type]


def _is_shared(routine: Routine, step: Step) -> bool:
    """Whether its result, or one that follows from it, has several readers."""
    readers = dict.fromkeys(step.outputs, 0)
    for each in routine.steps:
        if each.calls and (read := readers.keys() & each.inputs):
            readers |= {slot: readers[slot] + 1 for slot in read} | dict.fromkeys(each.outputs, 0)
    return max(readers.values()) > 1


def _stage(routine: Routine, step: Step) -> None:
    """`step` becomes the last stage. Arithmetic on single samples that leads up to it moves behind their picking."""
    assert step.calls and step.calls.op.stages
    chain, maker = [step], _private_maker(routine, step)
    if is_single := bool(maker and _makes_a_batch(routine, maker)):
        chain.insert(0, maker)  # type: ignore[arg-type]
    while (maker := _private_maker(routine, chain[0])) and _treats_samples_alike(routine, maker):
        chain.insert(0, maker)
    inputs = (chain[0].inputs[0], *step.inputs[1:])
    first, *middle, last = step.calls.op.stages(chain[0].node.inputs[0])
    attrs = step.calls.binding.attrs | {"is_single": is_single, "is_shared": _is_shared(routine, step)}
    attrs["has_filler"] = "has_filler" in first.attrs and maker is not None and _add_filler(maker)
    added, graph = list[Step](), FuncGraph("stages")

    def bound(op: Op, slots: Sequence[int]) -> KernelCalls:
        own = {name: attrs[name] for name in op.kernel_attr_names}
        return calls_of(dispatch.bind(op, [routine.tensors[slot] for slot in slots], None, own))

    def add(like: Step, calls: KernelCalls, slots: Sequence[int]) -> list[int]:
        between = [graph.add_argument(dtype, ()) for dtype in calls.binding.out_dtypes]  # only their dtypes count
        outputs = tuple(map(routine.new_slot, between))
        added.append(Step(like.node, calls, tuple(slots), outputs, added[-1:], device=like.device))
        return list(outputs)

    values = add(step, bound(first, inputs), inputs)
    added[0].host, added[0].derefs = "its input's size changes", step.derefs
    added[0].after = [each for waiter in chain for each in waiter.after if each not in chain]
    for op in middle:
        taken = values[: len(op.inputs)]
        values[: len(taken)] = add(step, bound(op, taken), taken)
    for moved in chain[: -1 - is_single]:
        assert moved.calls
        values[:1] = add(moved, moved.calls, (values[0], *moved.inputs[1:]))
    step.calls, step.inputs, step.after = bound(last, values), tuple(values), added[-1:]
    step.static = step.derefs = ()
    routine.steps = [each for each in routine.steps if each not in chain[:-1]]
    place = routine.steps.index(step)
    routine.steps[place:place] = added


def _add_filler(decoder: Step) -> bool:
    """Makes a decoder of RGB pixels one that may give a fourth byte, and says if it did."""
    if not (decoder.calls and decoder.calls.op.with_filler and decoder.calls.binding.attrs["channels"] == 3):
        return False
    attrs = dict(decoder.calls.binding.attrs)
    decoder.calls = calls_of(dispatch.bind(decoder.calls.op.with_filler, decoder.node.inputs, None, attrs))
    return True
