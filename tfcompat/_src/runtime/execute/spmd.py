"""One `shard_map` program for the steps of all replicas, with XLA collectives where their values meet.

A column is a tuple with one entry for each lane: slots, or cells. Every argument and result of the program is
a column of equal-shaped arrays, each on its lane's device, joined along their first axis without a copy.
"""

from __future__ import annotations

import dataclasses
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from tfcompat._src.runtime import failures
from tfcompat._src.runtime.compile import lanes
from tfcompat._src.runtime.compile.kernel_calls import Value, as_traced
from tfcompat._src.runtime.compile.lanes import Mismatch, Unit
from tfcompat._src.runtime.compile.preparing import prepared
from tfcompat._src.runtime.compile.steps import EMPTY, Slots, Step
from tfcompat._src.runtime.compile.trace import Status, Trace, TracedCell
from tfcompat._src.runtime.devices import backend, transfers, unread_checks
from tfcompat._src.runtime.execute import running_ahead
from tfcompat._src.runtime.execute.executable import Arguments, Executable, Results
from tfcompat._src.runtime.execute.interface import Interface
from tfcompat._src.runtime.execute.notices import announced_if_slow
from tfcompat._src.runtime.stats import counts
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, NotCompilable, to_host
from tfcompat._src.types.cell import Cell

AXIS = "replicas"
Column = tuple[int, ...]

compiled: weakref.WeakSet[ReplicatedProgram] = weakref.WeakSet()  # the live programs, for looking at their HLO
_launching = threading.Lock()  # devices that got two threads' collectives in different orders would wait for ever


def _lives_on_host(cell: Cell) -> bool:
    return backend.kind_of(backend.home_named(cell.device)) != backend.kind_of(backend.default_device())


class _Layout:
    """Which columns a program takes. Cells go by their position in `interface.cells_in`."""

    def __init__(self, interface: Interface, units: Sequence[Unit], count: int, values: Slots) -> None:
        self.count, cells = count, interface.cells_in(values)
        position = {id(cell): index for index, cell in reversed(list(enumerate(cells)))}
        slots = {slot for step in interface.steps for slot in step.operands}
        self.cell_at = {slot: position[id(values[slot])] for slot in slots if id(values[slot]) in position}
        self.own_at = {id(cell): position[id(cell)] for cell in interface.own_cells}
        known = interface.compiled_in(values)
        self.known = {slot: value for slot, value in known.items() if slot not in self.cell_at}
        self.homes: dict[int, Column] = {}  # the column that holds each cell
        self.written: set[int] = set()
        self.templates = [Cell(cell.dtype, cell.dims, cell.name) for cell in cells]
        if backend.may_accelerate and any(_lives_on_host(cell) for cell in cells):
            raise Mismatch("a variable is placed on the CPU")
        if interface.variants or any(cell.value is None for cell in cells):
            raise Mismatch("it takes a list or an uninitialised variable")
        arrays, taken = set(interface.arrays), {}
        for unit in units:
            self._add_cells(unit)
            for column in self.columns(unit):
                for each in [column] if arrays.issuperset(column) else [(slot,) * count for slot in column]:
                    taken[each] = each[0] in arrays
        self.arrays = [column for column, is_taken in taken.items() if is_taken]
        self.homes |= {index: (index,) * count for index in position.values() if index not in self.homes}
        columns = list(dict.fromkeys(self.homes.values()))
        self.donated = [column for column in columns if not self.written.isdisjoint(column)]
        self.kept = [column for column in columns if self.written.isdisjoint(column)]
        for parts in self.arguments(values, cells):
            if any(len({(part.shape, part.dtype) for part in column}) > 1 for column in parts):
                raise Mismatch("the replicas' shapes differ")

    def columns(self, unit: Unit) -> list[Column]:
        return list(zip(*(step.operands for step in unit * (self.count // len(unit)))))

    def own_columns(self, unit: Unit) -> list[Column]:
        """The cells that the unit's branches or loop bodies hold."""
        rows = [[self.own_at[id(cell)] for cell in step.own_cells()] for step in unit]
        return list(zip(*rows * (self.count // len(unit))))

    def _add_cells(self, unit: Unit) -> None:
        written = {self.own_at[id(cell)] for step in unit for cell in step.own_written_cells()}
        for step in unit:
            handles = [s for s, d in zip(step.inputs, step.calls.binding.in_dtypes) if d is dtypes.resource]  # type: ignore[union-attr]
            if any(slot not in self.cell_at for slot in (*handles, *step.writes)):
                raise Mismatch("a variable is chosen at run time")
            written.update(self.cell_at[slot] for slot in step.writes)
        self.written |= written
        held = [tuple(map(self.cell_at.get, column)) for column in self.columns(unit)] + self.own_columns(unit)
        for column in held if len(unit) > 1 else ():
            if len(set(column)) == 1 and column[0] not in written:
                continue
            if None in column or len(set(column)) < self.count:
                raise Mismatch("several replicas write one variable")
            if any(self.homes.setdefault(index, column) != column for index in column):  # type: ignore[arg-type]
                raise Mismatch("the replicas use different variables")

    def arguments(self, values: Slots | Mapping[int, Value], cells: Sequence[Cell]) -> list[list[list[Array]]]:
        held = [[[cells[index].value for index in column] for column in group] for group in (self.donated, self.kept)]
        return [*held, [[values[slot] for slot in column] for column in self.arrays]]


class _LaneTrace:
    """Runs the units as one lane sees them."""

    def __init__(self, layout: _Layout, held: dict[Column, Array], arrays: dict[Column, Value]) -> None:
        self.layout, self.trace, self.values = layout, Trace(), arrays
        self.cells = {column: TracedCell(self.trace, layout.templates[column[0]], v) for column, v in held.items()}
        self.trace.cells = {id(cell): cell for cell in self.cells.values()}
        self.made: dict[int, Column] = {}
        self._agreed = 0

    def run(self, unit: Unit) -> None:
        step, layout = unit[0], self.layout
        outputs = list(zip(*(each.outputs for each in unit * (layout.count // len(unit)))))
        column = self.made.get(step.inputs[0], ()) if step.node.type == "AddN" and len(unit) == 1 else ()
        # A sum of one value from each lane is an all-reduce, which moves far less than gathering them would.
        if len(set(column)) > 1 and sorted(column) == sorted(step.inputs):
            results = [jax.lax.psum(as_traced(self.values[column]), AXIS)]
        else:
            results = self._run_step(unit)
        for column, value in zip(outputs, results):
            if not isinstance(value, Cell) and column[0] not in step.inputs:
                self.values[column] = value
                self.made.update(dict.fromkeys(column, column))

    def _run_step(self, unit: Unit) -> list[Value]:
        step, layout = unit[0], self.layout
        borrowed: dict[int, tuple[TracedCell, Array]] = {}
        if step.writes:
            self.agree()
        arguments = [
            self._cell(tuple(layout.cell_at[slot] for slot in column), borrowed)
            if column[0] in layout.cell_at
            else self._array(column)
            for column in layout.columns(unit)
        ]
        for cell, column in zip(step.own_cells(), layout.own_columns(unit)):
            self.trace.cells[id(cell)] = self._cell(column, borrowed)
        count, values = len(arguments), arguments + [EMPTY] * len(step.outputs)
        # The step's slots are one lane's, so it runs on a list of its own operands instead.
        numbered = dataclasses.replace(
            step,
            inputs=tuple(range(len(step.inputs))),
            outputs=tuple(range(count, len(values))),
            writes=tuple(position for position, slot in enumerate(step.operands) if slot in step.writes),
            state_slot=None if step.state_slot is None else count - 1,
        )
        self.trace.run_step(numbered, values)
        for index, (cell, before) in borrowed.items():
            if cell.value is not before:
                home = layout.homes[index]
                if cell.value.shape != before.shape:
                    raise NotCompilable("one replica's variable changes its shape")
                is_its_lane = jax.lax.axis_index(AXIS) == home.index(index)
                self.cells[home].value = jnp.where(is_its_lane, cell.value, self.cells[home].value)
        return values[count:]

    def _cell(self, column: Column, borrowed: dict[int, tuple[TracedCell, Array]]) -> TracedCell:
        """The column's cell; or, for one lane's cell that all lanes use, a copy to write back afterwards."""
        if column in self.cells:
            return self.cells[column]
        index = column[0]
        if index not in borrowed:
            home = self.layout.homes[index]
            value = jax.lax.all_gather(self.cells[home].value, AXIS)[home.index(index)]
            borrowed[index] = TracedCell(self.trace, self.layout.templates[index], value), value
        return borrowed[index][0]

    def _array(self, column: Column) -> Value:
        if column not in self.values:
            self.values[column] = self._everywhere(column[0]) if len(set(column)) == 1 else self._own_of(column)
        return self.values[column]

    def _everywhere(self, slot: int) -> Value:
        """One lane's value, on every lane."""
        if slot in self.layout.known:
            return self.layout.known[slot]
        value = self.values[self.made[slot]]
        if type(value) is np.ndarray:  # what is known while tracing is the same on every lane
            return value
        if not isinstance(value, jax.Array):
            raise NotCompilable("a list passes between replicas")
        return jax.lax.all_gather(value, AXIS)[self.made[slot].index(slot)]

    def _own_of(self, column: Column) -> Value:
        """On each lane, the value of that lane's slot, for slots that no one unit made."""
        parts = [self._array((slot,) * len(column)) for slot in column]
        if all(part is parts[0] for part in parts) or getattr(parts[0], "dtype", None) == np.object_:
            return parts[0]  # inside a program, text is only ever an assertion's message
        if not all(isinstance(part, np.ndarray | jax.Array) and part.shape == parts[0].shape for part in parts):
            raise NotCompilable("the replicas' shapes differ")
        if all(type(part) is np.ndarray for part in parts) and len({np.asarray(part).tobytes() for part in parts}) == 1:
            return parts[0]
        return jnp.stack([as_traced(part) for part in parts])[jax.lax.axis_index(AXIS)]

    def agree(self) -> None:
        """Tells every lane of any lane's failed check, so that their copies of a variable stay equal."""
        if self.trace.status is not None and len(self.trace.checks) > self._agreed:
            reports = jax.lax.all_gather(self.trace.status.report, AXIS)
            report = reports[jnp.argmax(reports[:, 0] != 0)]
            ok = self.trace.status.ok & (report[0] == 0)  # an earlier step's failure is in no report of this one
            self.trace.status, self._agreed = Status(ok, report), len(self.trace.checks)


class ReplicatedProgram(Executable):
    """The steps of all replicas as one program."""

    _unpacks_in_python = True

    def __init__(
        self, interface: Interface, lane_of: dict[Step, int], devices: Sequence[jax.Device], values: Slots
    ) -> None:
        """Traces the steps for inputs like `values`, or raises Mismatch."""
        self._devices, count = list(devices), len(devices)
        super().__init__(interface, count)
        self._is_ahead = backend.is_accelerator(devices[0])
        self._gates = [running_ahead.NO_FAILURE] * self._is_ahead  # one more column, after the inputs
        self._units = lanes.in_order(lanes.matched(interface.steps, lane_of, count), interface.steps, values)
        self._layout = _Layout(interface, self._units, count, values)
        self._changed = [index for column in self._layout.donated for index in dict.fromkeys(column)]
        mesh, spec = Mesh(self._devices, (AXIS,)), PartitionSpec(AXIS)
        self._sharding = NamedSharding(mesh, spec)
        parts = self._layout.arguments(values, interface.cells_in(values))
        parts[2] += [[gate] for gate in self._gates]
        self._shapes = [[column[0].shape for column in group] for group in parts]
        self._examples = [[self._abstract(column[0]) for column in group] for group in parts]
        held = weakref.proxy(self)  # so that dropping the program frees it at once

        def replicas(*arguments: list[Array]) -> list[Array]:
            return held._trace(arguments)

        mapped = jax.shard_map(prepared(replicas), mesh=mesh, in_specs=spec, out_specs=spec, check_vma=False)
        self._function = jax.jit(mapped, donate_argnums=0, compiler_options=backend.compiler_options())
        try:
            with jax.enable_x64(True), announced_if_slow("tracing"):
                self._function.trace(*self._examples)
        except Mismatch:
            raise
        except Exception as cause:
            failures.note_fallback(cause, "the replicas' step as one program")
            raise Mismatch(str(cause)) from None
        counts["compiles"] += 1
        compiled.add(self)

    def hlo(self) -> str:
        """The compiled program as text."""
        with jax.enable_x64(True):
            return self._function.lower(*self._examples).compile().as_text()

    def _abstract(self, part: Array) -> jax.ShapeDtypeStruct:
        """The shape of a column of such parts, joined. A scalar counts as a vector of one."""
        first, *rest = part.shape or (1,)
        return jax.ShapeDtypeStruct((first * len(self._devices), *rest), part.dtype, sharding=self._sharding)

    def _trace(self, arguments: Sequence[list[Array]]) -> list[Array]:
        layout = self._layout
        donated, kept, arrays = (list(map(jnp.reshape, *pair)) for pair in zip(arguments, self._shapes))
        lane = _LaneTrace(
            layout, dict(zip(layout.donated + layout.kept, donated + kept)), dict(zip(layout.arrays, arrays))
        )
        with lane.trace.active():
            if self._is_ahead:
                running_ahead.stop_writes_at(arrays[-1], lane.trace)
            for unit in self._units:
                lane.run(unit)
            lane.agree()
        if not all(slot in lane.made for slot in self._interface.outputs):
            raise NotCompilable("it gives a variable as a result")
        results = {lane.made[slot]: lane.values[lane.made[slot]] for slot in self._interface.outputs}
        known = {column: value for column, value in results.items() if type(value) is np.ndarray}
        self._outputs = [column for column, value in results.items() if isinstance(value, jax.Array)]
        if len(known) + len(self._outputs) < len(results):
            raise NotCompilable("it gives a list as a result")
        self._host_outputs = {slot: value for column, value in known.items() for slot in column}
        self.device_outputs = [slot for column in self._outputs for slot in dict.fromkeys(column)]
        self._checks = lane.trace.checks
        flat = [lane.cells[column].value for column in layout.donated] + [results[column] for column in self._outputs]
        flat += [lane.trace.current_status().report] if self._checks else []
        self._is_scalar = [value.shape == () for value in flat]
        return [jnp.atleast_1d(value) for value in flat]

    def _joined(self, parts: Sequence[Array], example: jax.ShapeDtypeStruct) -> Array:
        if self._is_ahead:
            placed = [transfers.kept_on(part, device) for part, device in zip(parts, self._devices)]
            placed = [part if part.shape else part.reshape(1) for part in placed]
        elif parts[0].shape == ():
            return np.array([to_host.call(part) for part in parts])
        else:
            placed = [transfers.on_device(part, device) for part, device in zip(parts, self._devices)]
        return jax.make_array_from_single_device_arrays(example.shape, self._sharding, placed)

    def _split(self, array: jax.Array, is_scalar: bool) -> list[Array]:
        if is_scalar and not self._is_ahead:
            return [np.array(part) for part in np.asarray(array)]
        parts = [array.addressable_data(lane) for lane in range(len(self._devices))]
        return [part.reshape(()) for part in parts] if is_scalar else parts

    def _settle(self, cells: Sequence[Cell]) -> None:
        """Moves each copy of a variable to its lane's device, in a buffer of its own if it will be donated."""
        for columns, is_donated in ((self._layout.donated, True), (self._layout.kept, False)):
            for column in columns:
                for index, device in zip(dict.fromkeys(column), self._devices):
                    cell = cells[index]
                    if not (cell.value.shape or self._is_ahead):
                        continue
                    if (is_donated and cell.shared) or not transfers.is_on(cell.value, device):
                        transfers.renew([cell], device)

    def _prepare(self, cells: list[Cell], dynamic: list[Value]) -> tuple[Callable[..., Results], Arguments]:
        self._settle(cells)
        parts = self._layout.arguments(dict(zip(self._interface.dynamic, dynamic)), cells)
        parts[2] += [[running_ahead.gate_on(device) for device in self._devices] for _ in self._gates]
        return self._function, [list(map(self._joined, *pair)) for pair in zip(parts, self._examples)]

    def _execute(self, cells: list[Cell], dynamic: list[Value]) -> Results:
        if not self._is_ahead:
            unread_checks.read_all()
            return super()._execute(cells, dynamic)
        return running_ahead.without_report(super()._execute(cells, dynamic), self._checks, self._interface)

    def _call_and_store(self, function: Callable[..., Results], arguments: Arguments, changed: list[Cell]) -> Results:
        def call(*joined: Sequence[Array]) -> Results:
            with _launching:
                flat = function(*joined)
            return self._by_lane(list(map(self._split, flat, self._is_scalar)))

        return super()._call_and_store(call, arguments, changed)

    def _by_lane(self, results: list[list[Array]]) -> Results:
        """Each result's parts in the order of `_changed` and `_device_outputs`. A repeated entry takes one part."""
        columns = (*self._layout.donated, *self._outputs)
        flat = [part for column, parts in zip(columns, results) for part in parts[: len(set(column))]]
        count = len(self._changed)
        return flat[:count], flat[count:], results[-1][0] if self._checks else None
