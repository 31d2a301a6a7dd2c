"""Runs many trips of a loop that Python drives as one XLA program, which serves any number of trips.

Its counters are arguments, and its lists have spare rows and a length that is an argument too. So a recurrent network
compiles once or twice, however many lengths its sentences have. The spare rows are never read. If its arrays grow, as a
decoder's cache does, they are padded too, and each stretch goes on until they have doubled.
"""

import dataclasses
from collections.abc import Hashable
from typing import cast

import jax
import numpy as np

from tfcompat._src.graph.tensor_lists import StackedList, TensorList
from tfcompat._src.runtime import failures, tiers
from tfcompat._src.runtime.compile.kernel_calls import Value
from tfcompat._src.runtime.compile.steps import EMPTY, Slots, Step
from tfcompat._src.runtime.compile.trip_count import Changes, list_changes, moving_positions
from tfcompat._src.runtime.devices import backend
from tfcompat._src.runtime.execute import buckets
from tfcompat._src.runtime.execute.device_program import program_for
from tfcompat._src.runtime.execute.interface import Interface, program_settings
from tfcompat._src.runtime.execute.notices import log
from tfcompat._src.runtime.execute.program import Program, Refused
from tfcompat._src.types.arrays import NotCompilable, Opaque, to_host
from tfcompat._src.types.cell import Cell
from tfcompat._src.types.checks import invalid

_FEWEST_ROWS = 32
_LEAST_GROWING = 3
_NO_SIZES = np.zeros(())  # stands for a list, whose length is an argument already
_MOST_TIMES_NEEDED = 8


def allows_stretches(step: Step) -> bool:
    """The condition is asked again after a stretch, so it must have no effects."""
    cond = step.bodies[0]
    has_effects = any(each.writes or (each.calls and each.calls.op.has_effects) for each in cond.steps)
    return not (step.host or has_effects or cond.own_written_cells())


class Stretches:
    """The programs of one loop, by the shapes of its variables and of its lists' elements."""

    def __init__(self, step: Step) -> None:
        cond, body = step.bodies
        self._step, self._moving, self._changes = step, moving_positions(body), list_changes(body)
        self._read = set(self._moving)
        for routine, results in ((cond, cond.outputs), (body, [body.outputs[i] for i in self._moving])):
            slots = {*results, *(slot for each in routine.steps if each.calls for slot in each.inputs)}
            self._read.update(i for i, slot in enumerate(routine.inputs) if slot in slots)
        self._static = [i for i in self._read if step.inputs[i] in step.static and i not in self._moving]
        self._own_cells = step.own_cells()
        self._trips: dict[Hashable, int] = {}  # driven from Python so far
        self._is_refused = False
        self.overhead = 0  # the work of padding the last stretch's variables, and of copying them in and out
        self._most_rows: dict[int, int] = {}
        self._programs: dict[Hashable, tuple[Program, buckets.Bucket | None]] = {}
        self._open: dict[Hashable, buckets.Changes] = {}  # of its sizes, if they grow

    def advance(self, before: list[Value], arguments: list[Value], trips: int, work: int) -> list[Value] | None:
        """The loop's variables when it ends or its room is used up, or None if Python should go on.

        Python has driven `trips` of `work` each since it last asked, from the variables `before`. At least one has
        shown what the lists hold.
        """
        if self._is_refused or (kinds := self._kinds(arguments)) is None:
            return None
        if len(self._trips) + len(self._open) >= tiers.REMEMBERED_SIGNATURES:
            for remembered in (self._trips, self._programs, self._open):
                remembered.clear()
        arrays = [i for i in self._dynamic(arguments) if not isinstance(arguments[i], Opaque)]
        numbers = [size for i in arrays for size in arguments[i].shape]
        formulas, sizes = None, list[int]()
        key: Hashable = (kinds, *numbers)
        if any(before[i].shape != arguments[i].shape for i in self._moving):
            changes = self._open.get(kinds) or self._open.setdefault(kinds, buckets.Changes(numbers))
            if all(before[i].ndim == arguments[i].ndim for i in arrays):  # that tells what grows from what stays
                changes.formulas_for([size for i in arrays for size in before[i].shape])
            formulas = changes.formulas_for(numbers)
            if min(sizes := formulas.sizes(numbers), default=0) < _LEAST_GROWING:
                return None
            key = (kinds, formulas, *map(_doubled, sizes))
        trips = self._trips[key] = self._trips.get(key, 0) + trips
        rows = self._rows(arguments, likely_trips=4 * trips)
        if not tiers.loop_is_worth_compiling(work, trips, len(self._step.bodies[1].steps)):
            return None
        try:
            values = self._padded(arguments, rows)
            key = (key, *(np.shape(value.buffer) for value in values if isinstance(value, StackedList)))
            if key not in self._programs:
                self._programs[key] = self._compiled(values, formulas, sizes)
        except (NotCompilable, Refused) as refusal:
            if isinstance(refusal, Refused) and not sizes:
                failures.note_fallback(refusal.cause, refusal.op_name)
            elif isinstance(refusal, Refused):
                failures.pass_on_signal(refusal.cause)
            log(f"Python goes on driving {self._step.node.type} '{self._step.node.name}': {refusal}")
            self._is_refused = True
            return None
        return self._run(*self._programs[key], arguments, values, sizes)

    def _run(
        self, program: Program, bucket: buckets.Bucket | None, arguments: list[Value], values: Slots, sizes: list[int]
    ) -> list[Value]:
        results, count = list(arguments), len(arguments)
        if bucket:
            values = bucket.padded(values, sizes)
        self.overhead = 3 * sum(np.size(leaf) for leaf in jax.tree.leaves([values[i] for i in self._moving]))
        program(values)
        for number, position in enumerate(self._moving):
            results[position] = _as_on_host(values[count + position], values[position])
            if bucket and (example := bucket.call.examples.get(number + 1)) is not None:
                results[position] = buckets.cropped(results[position], example, to_host.call(values[-1]).tolist())
        return results

    def _dynamic(self, arguments: list[Value]) -> list[int]:
        """The program's arguments, with those that change first."""
        fixed = self._read.difference(self._moving, self._static)
        return [*self._moving, *(i for i in fixed if type(arguments[i]) is not Cell)]

    def _kinds(self, arguments: list[Value]) -> Hashable | None:
        """What a program depends on, apart from its arrays' sizes and its lists' rows."""
        key: list[Hashable] = [(arguments[i].shape, to_host.call(arguments[i]).tobytes()) for i in self._static]
        key += program_settings() if backend.may_accelerate else ()
        cells: dict[int, int] = {}
        for position in self._read:
            value = arguments[position]
            if isinstance(value, TensorList):
                key.append((value.dtype.name, value.dims, value.limit, value.shape_of_first()))
            elif type(value) is Cell and position not in self._moving and value.value is not None:
                key.append((cells.setdefault(id(value), position), value.value.shape, value.dtype.name))
            elif value is None or isinstance(value, Opaque) or value.dtype == object:
                return None
            else:
                key.append(value.ndim)
        return *key, *(None if cell.value is None else cell.value.shape for cell in self._own_cells)

    def _rows(self, arguments: list[Value], likely_trips: int) -> dict[int, int]:
        """For each list, the most rows that it has needed, so that short runs share the long ones' program.

        A list that grows will probably get as long as the longest one, such as the input.
        """
        lengths = {i: int(value.length) for i in self._read if isinstance(value := arguments[i], TensorList)}
        longest, rows = max(lengths.values(), default=0), {}
        for position, length in lengths.items():
            pushes, pops, _ = self._changes.get(position, Changes())
            most = self._most_rows.get(position, 0)
            needed = max(2 * (length + pushes), min(longest, max(likely_trips, most))) if pushes else length + pops
            needed = max(1 << (needed - 1).bit_length(), _FEWEST_ROWS)
            most = self._most_rows[position] = max(most, needed)
            rows[position] = most if most <= _MOST_TIMES_NEEDED * needed else needed
        return rows

    def _padded(self, arguments: list[Value], rows: dict[int, int]) -> Slots:
        """The program's slots."""
        values = [value if i in self._read else EMPTY for i, value in enumerate(arguments)]
        for position, count in rows.items():
            pushes = self._changes.get(position, Changes()).pushes
            values[position] = cast(TensorList, values[position]).padded(count, has_room=bool(pushes))
        return values + [EMPTY] * (len(values) + 1)

    def _compiled(
        self, values: Slots, formulas: buckets.Formulas | None, sizes: list[int]
    ) -> tuple[Program, buckets.Bucket | None]:
        """The loop as a routine of one step, whose slots are its variables before and after."""
        outer, count, dynamic = self._step, len(self._step.inputs), self._dynamic(values)
        cells = [i for i in self._read if type(values[i]) is Cell]
        step = dataclasses.replace(
            outer,
            inputs=tuple(range(count)),
            outputs=tuple(range(count, 2 * count + 1)),
            writes=tuple(i for i in cells if outer.inputs[i] in outer.writes),
            is_stretch=True,
            is_one_trip=formulas is not None,
        )
        unread, outputs = {i: EMPTY for i in range(count) if i not in self._read}, [count + i for i in self._moving]
        if formulas is None:
            program, bucket = (
                program_for(Interface([step], dynamic, (), self._static, cells, unread, outputs), values),
                None,
            )
        else:
            most = list(map(_doubled, sizes))
            least = [_LEAST_GROWING if size == _FEWEST_ROWS else size // 2 for size in most]
            inputs = {i: _NO_SIZES if isinstance(values[i], Opaque) else values[i] for i in dynamic}
            bucket = buckets.Bucket.of(formulas, inputs, least, most)
            arrays, outputs = [len(values), *dynamic], [len(values), *outputs, 2 * count]
            interface = Interface([step], arrays, (), self._static, cells, unread, outputs)
            interface.around = bucket.call.while_it_fits
            program = program_for(interface, bucket.padded(values, sizes))
        limit = f", up to sizes {bucket.call.most}" if bucket else ""
        log(f"compiled {outer.node.type} '{outer.node.name}' for any number of trips{limit}")
        return program, bucket


def _doubled(size: int) -> int:
    """The next power of two, which leaves room to grow."""
    return max(1 << size.bit_length(), _FEWEST_ROWS)


def _as_on_host(value: Value, before: Value) -> Value:
    if not isinstance(value, StackedList):
        return value
    if (length := int(to_host.call(value.length))) < 0:
        raise invalid("Trying to pop from an empty list.")
    changed = cast(StackedList, before) if value.buffer is None else value  # one that was only popped is not given back
    return changed.with_length(length, has_room=False)
