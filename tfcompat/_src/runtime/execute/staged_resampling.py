"""Rewrites a resize of images of any size, so that the host only picks its samples and one program does the rest."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from tfcompat._src.graph import dispatch
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.registry import Op
from tfcompat._src.graph.shape_rules import is_full
from tfcompat._src.runtime.compile.kernel_calls import calls_of
from tfcompat._src.runtime.compile.steps import Routine, Step
from tfcompat._src.runtime.execute.open_sizes import any_is_open
from tfcompat._src.types.arrays import Array
from tfcompat._src.types.dtypes import DType

_MOVES = ("Slice", "StridedSlice", "ReverseV2", "ExpandDims")
_CROPS = ("Slice", "StridedSlice", "ReverseV2", "Squeeze")


def _trimmed(images: Array, size: Array) -> Array:
    return images[:, : size[0], : size[1]]


# Where the result's size changes too, the program makes one of a few larger sizes.
_TRIM = Op(_trimmed, inputs="images: T, size: int32", outputs="trimmed: T", host=True)


def with_stages(routine: Routine) -> Routine:
    """A copy in which each op that has `stages`, and takes images of an open size, is those steps."""
    staged = dataclasses.replace(routine, steps=[], initial=routine.initial.copy(), tensors=routine.tensors.copy())
    copies: dict[Step, Step] = {}
    for step in routine.steps:
        copies[step] = dataclasses.replace(step, after=[copies[each] for each in step.after if each in copies])
        staged.steps.append(copies[step])
    for step in copies.values():
        if step.calls and step.calls.op.stages and any_is_open(routine, step.inputs):
            _stage(staged, step)
    return staged


def _readers(routine: Routine, slot: int) -> list[Step]:
    return [step for step in routine.steps if step.calls and slot in step.inputs]


def _private_maker(routine: Routine, reader: Step) -> Step | None:
    """The step that gives `reader` its first input, if nothing else reads that."""
    slot = reader.inputs[0]
    if slot in routine.outputs or _readers(routine, slot) != [reader]:
        return None
    return next((step for step in routine.steps if step.calls and step.outputs == (slot,)), None)


def _skip(routine: Routine, step: Step) -> None:
    """Its readers get its first input, and it stays only to carry dependencies."""
    instead = {step.outputs[0]: step.inputs[0]}
    for reader in _readers(routine, step.outputs[0]):
        reader.inputs = tuple(instead.get(slot, slot) for slot in reader.inputs)
    routine.outputs = [instead.get(slot, slot) for slot in routine.outputs]
    step.calls, step.inputs, step.outputs, step.static = None, (), (), ()


def _rebind(step: Step, op: Op, dtypes: Sequence[DType], /, **attrs: object) -> None:
    graph = FuncGraph("stages")
    step.calls = calls_of(dispatch.bind(op, [graph.add_argument(dtype, ()) for dtype in dtypes], None, attrs))


def _images_moved(step: Step) -> tuple[int, ...]:
    """The positions of the inputs whose samples make up its result, if it does nothing else."""
    if step.node.type == "SelectV2" and step.node.inputs[0].dims == ():  # a random flip
        return 1, 2
    return (0,) if step.node.type in _MOVES else ()


def _take_out_arithmetic(routine: Routine, resize: Step) -> tuple[list[Step], DType]:
    """Removes the arithmetic on single samples that only leads up to `resize`, perhaps through crops and flips.

    It gives copies of those steps in their order, and the dtype that now arrives.
    """
    taken, dtype = list[Step](), resize.node.inputs[0].dtype.base_dtype
    sources, moves = {resize.inputs[0]}, list[Step]()
    for step in reversed(routine.steps):
        if not step.calls or sources.isdisjoint(step.outputs):
            continue
        slot = step.outputs[0]
        others = [each for each in _readers(routine, slot) if each is not resize and each not in moves]
        if step.derefs or slot in routine.outputs or not all(_asks_for_shape(each) for each in others):
            break
        moves += others
        if positions := _images_moved(step):
            moves.append(step)
            sources = sources - {slot} | {step.inputs[position] for position in positions}
        elif sources == {slot} and _treats_samples_alike(routine, step):
            sources, dtype = {step.inputs[0]}, step.calls.binding.in_dtypes[0]
            taken.insert(0, dataclasses.replace(step))
            _skip(routine, step)
            for move in moves:
                _retype(move, dtype)
        else:
            break
    return taken, dtype


def _asks_for_shape(step: Step) -> bool:
    return step.node.type in ("Shape", "Rank", "Size")


def _retype(step: Step, dtype: DType) -> None:
    assert step.calls
    binding, positions = step.calls.binding, _images_moved(step) or (0,)
    dtypes = [dtype if position in positions else own for position, own in enumerate(binding.in_dtypes)]
    _rebind(step, binding.op, dtypes, **(binding.attrs | {"T": dtype}))


def _treats_samples_alike(routine: Routine, step: Step) -> bool:
    if not step.calls or not step.calls.op.elementwise or step.host:
        return False
    may_fail = step.calls.op.fails_on_integers and not step.node.outputs[0].dtype.is_floating
    constants = [routine.initial[slot] for slot in step.inputs[1:]]
    return not may_fail and all(isinstance(value, np.ndarray) and not value.ndim for value in constants)


def _makes_a_batch(routine: Routine, step: Step) -> bool:
    return step.node.type == "ExpandDims" and np.array_equal(routine.initial[step.inputs[1]], 0)  # type: ignore[arg-type]


def _take_out_crops(routine: Routine, resize: Step) -> tuple[int, ...]:
    """Removes the fixed crops and flips that follow `resize`.

    If there are any, it gives the first of the rows that they keep, the step and the count; and the same for columns.
    """
    kept: tuple[int, ...] = ()
    if not is_full(dims := resize.node.outputs[0].dims) or not math.prod(dims):
        return kept
    numbers = np.arange(math.prod(dims), dtype=np.int32).reshape(dims)  # the crops are tried on these
    places, slot = numbers, resize.outputs[0]
    while slot not in routine.outputs and len(readers := _readers(routine, slot)) == 1:
        (step,), others = readers, [routine.initial[each] for each in readers[0].inputs[1:]]
        if step.node.type not in _CROPS or not all(isinstance(each, np.ndarray) for each in others):
            break
        if step.node.type == "Squeeze":
            if step.node.attrs["squeeze_dims"] != (0,) or places.ndim < 4:
                break
            places, slot = places[0], step.outputs[0]
            continue
        shape = step.node.outputs[0].dims  # if the graph knows it, it has checked the bounds
        if not (step.calls and is_full(shape) and len(shape) == places.ndim and math.prod(shape)):
            break
        moved = step.calls.op.kernel(np, places, *others, **step.calls.binding.kernel_attrs)
        grid = moved.reshape(-1, *moved.shape[-3:])
        rows, columns = np.unravel_index(grid[0, :, 0, 0], dims)[1], np.unravel_index(grid[0, 0, :, 0], dims)[2]
        if not np.array_equal(grid, numbers[:, rows][:, :, columns]):
            break
        places, kept = moved, (*_as_range(rows.tolist()), *_as_range(columns.tolist()))
        _skip(routine, step)
    return kept


def _as_range(places: list[int]) -> tuple[int, int, int]:
    return places[0], places[1] - places[0] if places[1:] else 1, len(places)


def _is_shared(routine: Routine, step: Step) -> bool:
    """Whether its result, or one that follows from it, has several readers."""
    readers = dict.fromkeys(step.outputs, 0)
    for each in routine.steps:
        if each.calls and (read := readers.keys() & each.inputs):
            readers |= {slot: readers[slot] + 1 for slot in read} | dict.fromkeys(each.outputs, 0)
    return max(readers.values()) > 1


def _stage(routine: Routine, step: Step) -> None:
    """`step` becomes the last stage. Only the samples that a crop keeps are picked, and arithmetic waits until then."""
    assert step.calls and step.calls.op.stages
    arithmetic, dtype = _take_out_arithmetic(routine, step)
    first, *middle, last = step.calls.op.stages(dtype, step.node.inputs[0].dims)
    is_padded = not is_full((step.node.outputs[0].dims or (None,) * 4)[1:3])
    attrs = step.calls.binding.attrs | {"is_single": False, "is_padded": is_padded}
    attrs["is_shared"] = not is_padded and _is_shared(routine, step)
    attrs["kept"] = _take_out_crops(routine, step)
    if (maker := _private_maker(routine, step)) and _makes_a_batch(routine, maker):
        _skip(routine, maker)
        attrs["is_single"], maker = True, _private_maker(routine, step)
    attrs["has_filler"] = "has_filler" in first.attrs and maker is not None and _add_filler(maker)
    graph, values, dtypes = FuncGraph("stages"), list(step.inputs), [dtype, *step.calls.binding.in_dtypes[1:]]
    added: list[Step] = []

    def bind(stage: Step, op: Op) -> None:
        stage.inputs, stage.after, stage.static = tuple(values[: len(op.inputs)]), added[-1:] or stage.after, ()
        _rebind(stage, op, dtypes[: len(op.inputs)], **{name: attrs[name] for name in op.attrs if name != "T"})

    def add(stage: Step, taken: int) -> None:
        """Its results replace the first `taken` values."""
        assert stage.calls
        dtypes[:taken] = stage.calls.binding.out_dtypes
        stage.outputs = tuple(routine.new_slot(graph.add_argument(x, ())) for x in stage.calls.binding.out_dtypes)
        values[:taken] = stage.outputs
        added.append(stage)

    for op in (first, *middle):
        bind(stage := dataclasses.replace(step), op)
        add(stage, len(op.inputs))
        step.derefs = ()
    added[0].host = "its input's size changes"
    for moved in arithmetic:
        moved.inputs, moved.after = (values[0], *moved.inputs[1:]), added[-1:]
        add(moved, 1)
    if is_padded:
        bind(stage := dataclasses.replace(step), last)
        add(stage, len(last.inputs))
        values, dtypes = [*values, step.inputs[1]], [*dtypes, step.calls.binding.in_dtypes[1]]
        last, step.host = _TRIM, "its size changes"
    bind(step, last)
    place = routine.steps.index(step)
    routine.steps[place:place] = added


def _add_filler(decoder: Step) -> bool:
    """Makes a decoder of RGB pixels one that may give a fourth byte, and says if it did."""
    if not (decoder.calls and (op := decoder.calls.op.with_filler) and decoder.calls.binding.attrs["channels"] == 3):
        return False
    _rebind(decoder, op, decoder.calls.binding.in_dtypes, **decoder.calls.binding.attrs)
    return True
