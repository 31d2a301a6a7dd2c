"""A program in a process that may have accelerators: it is bound to one device, and brings its arguments there."""

from __future__ import annotations

from collections.abc import Callable

import jax
import numpy as np

from tfcompat._src.runtime.compile.kernel_calls import Value
from tfcompat._src.runtime.compile.steps import Slots
from tfcompat._src.runtime.compile.trace import Trace
from tfcompat._src.runtime.devices import backend, transfers, unread_checks
from tfcompat._src.runtime.execute import running_ahead
from tfcompat._src.runtime.execute.executable import Arguments, Results
from tfcompat._src.runtime.execute.interface import Interface
from tfcompat._src.runtime.execute.program import Program
from tfcompat._src.types.arrays import Array, Opaque
from tfcompat._src.types.cell import Cell


class DeviceProgram(Program):
    """For the current device, which is part of its signature. On an accelerator, a call waits for nothing."""

    def __init__(self, interface: Interface, values: Slots, is_timed: bool = False) -> None:
        self._device = backend.current_device()
        self._sharding = transfers.sharding_on(self._device)
        self._is_ahead = backend.is_accelerator(self._device)
        self._writes = interface.writes_variables()
        # A variable with no value yet has none to keep, so such a program waits for the earlier checks instead.
        is_filled = all(cell.initialized for cell in interface.cells_in(values))
        self._is_gated = self._is_ahead and self._writes and is_filled
        super().__init__(interface, values, is_timed)

    def _jit_options(self) -> dict[str, object]:
        return super()._jit_options() | {"out_shardings": self._sharding}

    def _examples(self, values: Slots) -> list[Value]:
        inputs = super()._examples(values) + [running_ahead.NO_FAILURE] * self._is_gated
        return jax.tree.map(self._like, inputs)

    def _like(self, array: Array) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct(array.shape, array.dtype, sharding=self._sharding)

    def _new_trace(self, dynamic: list[Value]) -> Trace:
        trace = super()._new_trace(dynamic)
        if self._is_gated:
            running_ahead.stop_writes_at(dynamic[len(self._interface.dynamic)], trace)
        return trace

    def _execute(self, cells: list[Cell], dynamic: list[Value]) -> Results:
        if self._writes and not self._is_gated:
            unread_checks.read_all()
        device = self._device
        dynamic = [
            jax.tree.map(lambda part: transfers.kept_on(part, device), value)
            if isinstance(value, Opaque)
            else transfers.kept_on(value, device)
            for value in dynamic
        ]
        if self._is_gated:
            dynamic.insert(len(self._interface.dynamic), running_ahead.gate_on(device))
        results = super()._execute(cells, dynamic)
        return running_ahead.without_report(results, self._checks, self._interface) if self._is_ahead else results

    def _prepare(self, cells: list[Cell], dynamic: list[Value]) -> tuple[Callable[..., Results], Arguments]:
        donated, kept, sharding = [], [], self._sharding
        for position in self._donated:
            cell = cells[position]
            if cell.shared or getattr(cell.value, "sharding", None) != sharding:
                transfers.renew([cell], self._device)
            donated.append(cell.value)
        for position in self._kept:
            value = cells[position].value
            kept.append(value if getattr(value, "sharding", None) == sharding else self._brought(cells[position]))
        return self._function, (donated, kept, dynamic)

    def _brought(self, cell: Cell) -> jax.Array:
        """A variable moves only to its home. A program elsewhere reads a copy."""
        home = backend.home_named(cell.device)
        if home is self._device or type(cell.value) is np.ndarray:  # NumPy's may change in place, under a copy
            transfers.renew([cell], home if self._is_ahead else self._device)
        return transfers.kept_on(cell.value, self._device)


program_for: type[Program] = DeviceProgram if backend.may_accelerate else Program
