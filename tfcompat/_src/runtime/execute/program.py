"""One XLA program: some steps, compiled for one signature, with its variables passed in and donated."""

from __future__ import annotations

import weakref
from collections.abc import Callable

import jax
import numpy as np

from tfcompat._src.graph.tensor_lists import TensorList
from tfcompat._src.process import garbage_collector
from tfcompat._src.runtime import deadlines
from tfcompat._src.runtime.compile import open_ops
from tfcompat._src.runtime.compile.kernel_calls import Value
from tfcompat._src.runtime.compile.preparing import prepared
from tfcompat._src.runtime.compile.steps import Slots, Step, with_bodies
from tfcompat._src.runtime.compile.trace import Trace, TracedCell
from tfcompat._src.runtime.devices import backend, transfers
from tfcompat._src.runtime.execute.executable import Arguments, Executable, Results
from tfcompat._src.runtime.execute.interface import Interface
from tfcompat._src.runtime.execute.notices import announced_if_slow
from tfcompat._src.runtime.stats import counts
from tfcompat._src.types import claims
from tfcompat._src.types.arrays import Array
from tfcompat._src.types.cell import Cell


class Refused(Exception):
    """A step could not be traced, because XLA cannot express it or because it fails."""

    def __init__(self, step: Step, cause: BaseException, op_name: str) -> None:
        super().__init__(str(cause))
        self.step, self.cause, self.op_name = step, cause, op_name  # the op may be one inside the step's bodies


class Program(Executable):
    """Steps as a program for one device. Variables that it writes are donated, so XLA updates them in place."""

    def __init__(self, interface: Interface, values: Slots, is_timed: bool = False) -> None:
        """Traces the steps for inputs like `values`, or raises Refused. If `is_timed`, its loops watch the deadline."""
        super().__init__(interface, is_timed=is_timed)
        cells = interface.cells_in(values)
        first: dict[int, int] = {}  # a buffer may be donated only once, so a cell goes by its first position
        for position, cell in enumerate(cells):
            first.setdefault(id(cell), position)
        written = {id(values[slot]) for step in interface.steps for slot in step.writes}
        written |= {id(cell) for step in interface.steps for cell in step.own_written_cells()}
        # An uninitialised variable is no argument. If a step assigns it, it is among the results all the same.
        filled = [position for position in first.values() if cells[position].value is not None]
        self._donated = [position for position in filled if id(cells[position]) in written]
        self._kept = [position for position in filled if id(cells[position]) not in written]
        # What the trace needs of this call's inputs; a later trace, under other JAX settings, needs it again.
        self._compiled_in = interface.compiled_in(values)
        self._templates = [Cell(cell.dtype, cell.dims, cell.name) for cell in cells]
        self._first = [first[id(cell)] for cell in cells]
        function = interface.around(_bound(self)) if interface.around else _bound(self)
        self._function = jax.jit(prepared(function), donate_argnums=0, **self._jit_options())
        # Tracing now finds a refusal before any buffer is donated; JAX keeps the trace for the first call.
        with jax.enable_x64(True), claims.reading(cells), announced_if_slow("tracing"), garbage_collector.paused():
            arguments = [[cells[i].value for i in self._donated], [cells[i].value for i in self._kept]]
            dynamic = self._examples(values)
            self._function.trace(*arguments, [*dynamic, deadlines.milliseconds_left()] if is_timed else dynamic)
        counts["compiles"] += 1

    def _jit_options(self) -> dict[str, object]:
        convolves = any(step.calls and step.calls.op.convolves for step in with_bodies(self._interface.steps))
        return {"compiler_options": backend.compiler_options(self._interface.on_one_core, convolves)}

    def _examples(self, values: Slots) -> list[Value]:
        return [values[slot] for slot in self._interface.dynamic]

    def _new_trace(self, dynamic: list[Value]) -> Trace:
        trace = Trace()
        trace.open_sizes = dynamic[0] if self._interface.around else None
        trace.milliseconds_left = dynamic[-1] if self._is_timed else None
        return trace

    def _trace(self, donated: list[Array], kept: list[Array], dynamic: list[Value]) -> Results:
        """The function that JAX compiles. It also notes where each result belongs, which only running it shows."""
        interface, trace = self._interface, self._new_trace(dynamic)
        given = dict(zip(self._donated + self._kept, donated + kept))
        traced = {i: TracedCell(trace, self._templates[i], given.get(i)) for i in dict.fromkeys(self._first)}
        # A traced cell stands for itself, since bodies get it as an argument, and for the real one that they hold.
        trace.cells = {id(cell): cell for cell in traced.values()}
        trace.cells |= {id(cell): traced[i] for i, cell in enumerate(interface.own_cells)}
        values = {slot: trace.traced(value) for slot, value in self._compiled_in.items()}
        values |= zip(interface.cells, (traced[i] for i in self._first[len(interface.own_cells) :]))
        values |= zip(interface.dynamic, dynamic)
        with trace.active():
            for step in interface.steps:
                try:
                    trace.run_step(step, values)
                except Exception as cause:
                    assert trace.step and trace.step.calls
                    raise Refused(step, cause, trace.step.calls.op.name) from None
        positions = {id(cell): i for i, cell in traced.items()}
        results = {slot: values[slot] for slot in interface.outputs}
        for step in interface.steps if interface.around else ():
            for slot, dtype in zip(step.outputs, step.node.binding.out_dtypes):
                if slot in results:
                    results[slot] = open_ops.as_array(results[slot], dtype)
        self._cell_outputs = {slot: positions[id(v)] for slot, v in results.items() if isinstance(v, Cell)}
        self.device_outputs = [slot for slot, v in results.items() if isinstance(v, (jax.Array, TensorList))]
        self._host_outputs = {s: v for s, v in results.items() if not isinstance(v, (jax.Array, TensorList, Cell))}
        others = [i for i, cell in traced.items() if cell.value is not given.get(i) and i not in self._donated]
        self._changed, self._checks = self._donated + others, trace.checks
        report = trace.status.report if trace.status and trace.checks else None
        return [traced[i].value for i in self._changed], [results[slot] for slot in self.device_outputs], report

    def _prepare(self, cells: list[Cell], dynamic: list[Value]) -> tuple[Callable[..., Results], Arguments]:
        # Someone else may hold a shared array, so a copy is donated. NumPy's are uploaded once, not at every call.
        copied = [cells[i] for i in self._donated if cells[i].shared or type(cells[i].value) is np.ndarray]
        copied += [cells[i] for i in self._kept if type(cells[i].value) is np.ndarray]
        if copied:
            transfers.renew(copied)
        arguments = [cells[i].value for i in self._donated], [cells[i].value for i in self._kept], dynamic
        return self._placed(cells, arguments) if backend.several_devices else (self._function, arguments)

    def _placed(self, cells: list[Cell], arguments: Arguments) -> tuple[Callable[..., Results], Arguments]:
        """Brings the arguments to the device of the open `tf.device` block, or else to the default one."""
        device = backend.current_device()
        arguments = jax.tree.map(lambda array: transfers.on_device(array, device), arguments)
        for position, value in zip(self._kept, arguments[1]):
            held: jax.Array = cells[position].value
            if value is not held and not held.committed:  # one that was placed on purpose stays there
                cells[position].write(value)

        def call(*arguments: list[Value]) -> Results:
            with jax.default_device(device):
                return self._function(*arguments)

        # Donated variables take the program to their device, and must meet no Python code after it.
        return self._function if self._donated else call, arguments


def _bound(program: Program) -> Callable[..., Results]:
    """The function to compile. It holds its program weakly, so that dropping one frees it at once."""
    held = weakref.proxy(program)

    def step(donated: list[Array], kept: list[Array], dynamic: list[Value]) -> Results:
        return held._trace(donated, kept, dynamic)

    return step
