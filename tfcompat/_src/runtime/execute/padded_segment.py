"""Runs a segment whose sizes keep changing as a few padded programs, each for a range of them."""

import dataclasses
from collections.abc import Hashable, Sequence
from typing import cast

import numpy as np

from tfcompat._src.graph.tensor_lists import StackedList
from tfcompat._src.runtime import tiers
from tfcompat._src.runtime.compile import open_dims, open_ops
from tfcompat._src.runtime.compile.steps import Routine, Slots, Step
from tfcompat._src.runtime.execute import buckets
from tfcompat._src.runtime.execute.device_program import program_for
from tfcompat._src.runtime.execute.interface import Interface, new_interface
from tfcompat._src.runtime.execute.notices import log
from tfcompat._src.runtime.execute.program import Program
from tfcompat._src.types.arrays import Shape, to_host

_BLANK = np.zeros(())


def cannot_pad(routine: Routine, step: Step) -> bool:
    """Whether the step needs sizes that the graph does not know, as far as can be told before tracing."""
    if step.bodies:
        return any(cannot_pad(body, each) for body in step.bodies for each in body.steps if each.calls)
    assert step.calls is not None
    if step.calls.has_lists:
        return not open_ops.takes_open_sizes(step.calls.op, has_lists=True)
    shapes = (routine.tensors[slot].dims for slot in (*step.inputs, *step.outputs) if slot in routine.tensors)
    return not open_ops.takes_open_sizes(step.calls.op) and any(dims and None in dims for dims in shapes)


@dataclasses.dataclass
class _Served:
    bucket: buckets.Bucket
    program: Program


@dataclasses.dataclass
class _Family:
    """The calls that differ only in the open sizes."""

    served: list[_Served] = dataclasses.field(default_factory=list)
    # By their own bucket, the calls since the last compile: how many, and how much slower than in its program each was.
    losses: dict[Shape, tuple[int, int]] = dataclasses.field(default_factory=dict)

    def saving(self, least: Sequence[int], most: Shape, cost: tiers.StepCost) -> int:
        """What a program for these sizes would have saved them."""
        return sum(
            runs * max(loss + cost.padded(1) - cost.padded(buckets.growth(sizes, most)), 0)
            for sizes, (runs, loss) in list(self.losses.items())
            if all(low <= size <= high for low, size, high in zip(least, sizes, most))
        )


class PaddedSegment:
    def __init__(self, routine: Routine, interface: Interface) -> None:
        self._interface = interface
        self._counted = [slot for slot in interface.static if routine.tensors[slot].dtype.is_integer]
        self._changes: dict[Hashable, buckets.Changes] = {}
        self._families: dict[Hashable, _Family] = {}

    def run(self, values: Slots, cost: tiers.StepCost, is_forced: bool) -> bool:
        """Whether a program has run. Raises Refused or NotCompilable if there can be none.

        `cost` is that of an earlier run, op by op. With `is_forced`, only another compile could take this run's place.
        """
        interface, rest = self._interface, values.copy()
        parts = [buckets.numbers_of(values[slot]) for slot in interface.dynamic]
        parts += [to_host.call(values[slot]).ravel().tolist() for slot in self._counted]
        for slot in (*interface.arrays, *self._counted):
            rest[slot] = _BLANK
        for slot in interface.variants:
            items = cast(StackedList, values[slot])
            rest[slot] = StackedList(items.dtype, items.dims, None if items.buffer is None else _BLANK, 0)
        lengths = tuple(map(len, parts))
        key = lengths, *(values[slot].shape for slot in self._counted), interface.signature(rest)
        if key not in self._changes and len(self._changes) >= tiers.REMEMBERED_SIGNATURES:
            self._changes.clear()
            self._families.clear()
        numbers = [number for part in parts for number in part]
        changes = self._changes.get(key) or self._changes.setdefault(key, buckets.Changes(numbers))
        formulas = changes.formulas_for(numbers)
        sizes = formulas.sizes(numbers)
        if not sizes or min(sizes) < tiers.LEAST_OPEN_SIZE:
            return False
        family = self._families.setdefault((key, formulas), _Family())
        fitting = (each for each in family.served if each.bucket.holds(sizes))
        best = min(fitting, key=lambda each: buckets.growth(sizes, each.bucket.call.most), default=None)
        now = cost.padded(buckets.growth(sizes, best.bucket.call.most)) if best else cost.op_by_op
        if now > cost.op_by_op and not is_forced:
            best, now = None, cost.op_by_op
        most = tuple(map(tiers.bucket_for, sizes))
        if not (best and best.bucket.call.most == most):
            runs, loss = family.losses.get(most, (0, 0))[0] + 1, now - cost.padded(buckets.growth(sizes, most))
            family.losses[most], least = (runs, loss), list(map(tiers.least_in_bucket, sizes, most))
            if is_forced or tiers.bucket_is_worth_compiling(family.saving(least, most, cost), cost):
                best = self._compiled(values, formulas, lengths, sizes, least, most)
                family.served.append(best)
                family.losses.clear()
                log(f"compiled a program of {len(interface.steps)} ops for sizes up to {list(most)}")
        if best is None:
            return False
        padded = best.bucket.padded(values, sizes)
        best.program(padded)
        for slot in interface.outputs:
            values[slot] = padded[slot]
        for slot, example in zip(best.program.device_outputs, best.bucket.call.outputs):
            values[slot] = buckets.cropped(padded[slot], example, sizes)
        return True

    def _compiled(
        self,
        values: Slots,
        formulas: buckets.Formulas,
        lengths: tuple[int, ...],
        sizes: list[int],
        least: list[int],
        most: Shape,
    ) -> _Served:
        exact, count = self._interface, len(self._interface.dynamic)
        inputs = {slot: values[slot] for slot in exact.dynamic}
        bucket = buckets.Bucket.of(formulas, inputs, least, most)
        constants = exact.compiled_in(values)
        for slot, numbers in zip(
            self._counted, buckets.regrouped(formulas.numbers(bucket.call.symbols), lengths)[count:]
        ):
            if open_dims.is_any_open(numbers):
                constants[slot] = np.array(numbers, object).reshape(values[slot].shape)
        interface = new_interface(
            exact.steps, [len(values), *exact.dynamic], (), (), exact.cells, constants, exact.outputs
        )
        interface.on_one_core, interface.around = exact.on_one_core, bucket.call.once
        return _Served(bucket, program_for(interface, bucket.padded(values, sizes)))
