"""One XLA program: some steps, compiled for one signature, with its variables passed in and donated."""

from __future__ import annotations

import gc
import itertools
import operator
import weakref
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import find_top_trace

from tfcompat._src.graph.context import state
from tfcompat._src.graph.tensor_lists import TensorList
from tfcompat._src.process.signals import signals_deferred
from tfcompat._src.runtime import deadlines
from tfcompat._src.runtime.compile.steps import Step
from tfcompat._src.runtime.compile.trace import Check, Trace, TracedCell
from tfcompat._src.runtime.compile.unfusing import unfused
from tfcompat._src.runtime.devices import backend
from tfcompat._src.runtime.execute import call_guard, shutdown
from tfcompat._src.runtime.stats import counts
from tfcompat._src.types import claims
from tfcompat._src.types.cell import Cell
from tfcompat._src.types.claims import cell_lock

_CALLS_ON_JAX_SLOW_PATH = 2
_FIRST = operator.itemgetter(0)
_VALUE, _SHARED, _FALSE = itertools.repeat("value"), itertools.repeat("shared"), itertools.repeat(False)
_x64 = jax.enable_x64
with jax.core.eval_context():
    _EVALUATING = find_top_trace(())


class Refused(Exception):
    """A step could not be traced, because XLA cannot express it or because it fails."""

    def __init__(self, step: Step, cause: BaseException, op_name: str) -> None:
        super().__init__(str(cause))
        self.step, self.cause, self.op_name = step, cause, op_name  # the op may be one inside the step's bodies


class Interface:
    """What a run of steps takes and gives, whatever the shapes.

    `static` inputs are compiled in by value, `cells` are inputs that hold variables, and `constants`
    are compiled in or, if they are cells, passed along with `own_cells`.
    """

    def __init__(
        self,
        steps: Sequence[Step],
        arrays: Sequence[int],
        variants: Sequence[int],
        static: Sequence[int],
        cells: Sequence[int],
        constants: dict[int, Any],
        outputs: Sequence[int],
    ) -> None:
        self.steps, self.arrays, self.variants, self.static, self.cells = steps, arrays, variants, static, cells
        self.dynamic = [*arrays, *variants]
        self.constants, self.outputs = constants, outputs
        own = [value for value in constants.values() if type(value) is Cell]
        self.own_cells = list({id(cell): cell for cell in own + [c for s in steps for c in s.own_cells()]}.values())

    def cells_in(self, values: Any) -> list[Any]:
        return self.own_cells + [values[slot] for slot in self.cells] if self.cells else self.own_cells

    def signature(self, values: Any) -> Any:
        """Everything that a program depends on, or None if some input cannot enter one."""
        key = [values[slot].shape for slot in self.arrays]
        for slot in self.variants:
            packed = values[slot].for_program() if isinstance(values[slot], TensorList) else None
            if packed is None:
                return None
            values[slot] = packed
            key.append(packed.signature())
        for slot in self.static:
            value = values[slot] = np.asarray(values[slot])
            key += (value.shape, value.tobytes())
        cells = self.cells_in(values)
        try:
            key += [None if cell.value is None else cell.value.shape for cell in cells]
        except AttributeError:
            return None  # a queue, a table, or a fed reference
        if self.cells:
            first: dict[int, int] = {}
            key += [(first.setdefault(id(cell), i), cell.dtype.name) for i, cell in enumerate(cells)]
        return tuple(key)


class Program:
    def __init__(self, interface: Interface, values: Any, is_timed: bool = False) -> None:
        """Traces the steps for inputs like `values`, or raises Refused. If `is_timed`, its loops watch the deadline."""
        self._interface, self._is_timed, self._guard = interface, is_timed, call_guard.CallGuard()
        cells = interface.cells_in(values)
        first: dict[int, int] = {}
        for position, cell in enumerate(cells):
            first.setdefault(id(cell), position)
        written = {id(values[slot]) for step in interface.steps for slot in step.writes}
        written |= {id(cell) for step in interface.steps for cell in step.own_written_cells()}
        filled = [position for position in first.values() if cells[position].value is not None]
        self._donated = [position for position in filled if id(cells[position]) in written]
        self._kept = [position for position in filled if id(cells[position]) not in written]
        self._calls = 0
        self._checks: list[Check] = []
        self._changed: list[int] = []
        self._host_outputs: dict[int, Any] = {}
        self._cell_outputs: dict[int, int] = {}
        self._device_outputs: list[int] = []
        # What the trace needs of this call's inputs; a later trace, under other JAX settings, needs it again.
        self._compiled_in = interface.constants | {slot: values[slot].copy() for slot in interface.static}
        self._templates = [Cell(cell.dtype, cell.dims, cell.name) for cell in cells]
        self._first = [first[id(cell)] for cell in cells]
        self._function = jax.jit(unfused(_bound(self)), donate_argnums=0, compiler_options=backend.compiler_options())
        with jax.enable_x64(True), claims.turn(cells, writing=False):
            arguments = [[cells[i].value for i in self._donated], [cells[i].value for i in self._kept]]
            dynamic = [values[slot] for slot in interface.dynamic]
            self._function.trace(*arguments, [*dynamic, deadlines.milliseconds_left()] if is_timed else dynamic)
        counts["compiles"] += 1

    def _trace(self, donated: list[Any], kept: list[Any], dynamic: list[Any]) -> tuple[Any, ...]:
        interface, trace = self._interface, Trace()
        trace.milliseconds_left = dynamic[-1] if self._is_timed else None
        given = dict(zip(self._donated + self._kept, donated + kept))
        traced = {i: TracedCell(trace, self._templates[i], given.get(i)) for i in dict.fromkeys(self._first)}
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
                    raise Refused(step, cause, trace.step.calls.op.name) from None
        positions = {id(cell): i for i, cell in traced.items()}
        results = {slot: values[slot] for slot in interface.outputs}
        self._cell_outputs = {slot: positions[id(v)] for slot, v in results.items() if isinstance(v, Cell)}
        self._device_outputs = [slot for slot, v in results.items() if isinstance(v, (jax.Array, TensorList))]
        self._host_outputs = {s: v for s, v in results.items() if not isinstance(v, (jax.Array, TensorList, Cell))}
        others = [i for i, cell in traced.items() if cell.value is not given.get(i) and i not in self._donated]
        self._changed, self._checks = self._donated + others, trace.checks
        report = trace.status.report if trace.status and trace.checks else None
        return [traced[i].value for i in self._changed], [results[slot] for slot in self._device_outputs], report

    def __call__(self, values: Any) -> None:
        if find_top_trace(()) is not _EVALUATING:
            with jax.core.eval_context():  # under the user's own `jax.jit`, tensors and variables still hold values
                return self(values)
        cells = self._interface.cells_in(values)
        dynamic = [values[slot] for slot in self._interface.dynamic]
        callers_x64 = _x64.get_local()
        try:
            _x64.set_local(True)  # not `with`: Ctrl-C inside its Python code would leave the user's JAX in 64 bits
            if self._calls < _CALLS_ON_JAX_SLOW_PATH or self._is_timed:
                dynamic += [deadlines.milliseconds_left()] if self._is_timed else []
                with signals_deferred():  # Python code runs while the variables are donated
                    outputs, report = self._execute(cells, dynamic)
                self._calls += 1
            else:
                outputs, report = self._execute(cells, dynamic)
        finally:
            _x64.set_local(callers_x64)
        counts["xla_calls"] += 1
        for slot, value in zip(self._device_outputs, outputs):
            values[slot] = value
        if self._host_outputs or self._cell_outputs:
            for slot, value in self._host_outputs.items():
                values[slot] = value
            for slot, position in self._cell_outputs.items():
                values[slot] = cells[position]
        if report is not None and (report := np.asarray(report))[0]:
            raise self._checks[report[0] - 1].failure(report[1:])

    def _execute(self, cells: list[Cell], dynamic: list[Any]) -> tuple[Any, Any]:
        if shutdown.started:
            shutdown.hold_daemon_thread()
        try:
            with cell_lock:
                claims.take(cells, self._changed)
                function, arguments = self._function, (*self._buffers(cells), dynamic)
                if backend.several_devices:
                    function, arguments = self._placed(cells, arguments)
            changed = [cells[position] for position in self._changed]
            if not self._guard.is_needed:
                return _call_and_store(function, arguments, changed)[1:]
            with self._guard.around(function, arguments, changed):
                return _call_and_store(function, arguments, changed)[1:]
        except call_guard.XLA_FAILURES as error:
            raise call_guard.as_op_error(error) from None
        finally:
            try:
                claims.release()
            except BaseException:  # from a signal's handler
                claims.release()
                raise

    def _buffers(self, cells: list[Cell]) -> tuple[list[Any], list[Any]]:
        donated, kept = [], []
        for position in self._donated:
            cell = cells[position]
            if cell.shared or type(cell.value) is np.ndarray:
                cell.write(backend.to_device(cell.value))
            donated.append(cell.value)
        for position in self._kept:
            cell = cells[position]
            if type(cell.value) is np.ndarray:
                cell.write(backend.to_device(cell.value))
            kept.append(cell.value)
        return donated, kept

    def _placed(self, cells: list[Cell], arguments: Any) -> tuple[Any, Any]:
        """Brings the arguments to the device of the open `tf.device` block, or else to the default one."""
        device = backend.device_named(state.device) or backend.default_device()
        arguments = jax.tree.map(lambda array: backend.on_device(array, device), arguments)
        for position, value in zip(self._kept, arguments[1]):
            if value is not cells[position].value and not cells[position].value.committed:
                cells[position].write(value)

        def call(*arguments: Any) -> Any:
            with jax.default_device(device):
                return self._function(*arguments)

        # Donated variables take the program to their device, and must meet no Python code after it.
        return self._function if self._donated else call, arguments


def _call_and_store(function: Any, arguments: Any, changed: list[Cell]) -> Any:
    """Calls a program and gives the cells their new values, all in C.

    A signal's handler runs wherever Python code does, even in a callback of the collector. Between the call and the
    stores it would find the variables donated, and could neither save them nor leave them whole by raising.
    """
    results, returned = itertools.tee(itertools.starmap(function, [arguments]))
    stores = map(setattr, changed, _VALUE, itertools.chain.from_iterable(map(_FIRST, results)))
    was_collecting = gc.isenabled()
    try:
        if was_collecting:
            gc.disable()
        return [*itertools.chain(stores, map(setattr, changed, _SHARED, _FALSE), returned)][-1]
    finally:
        if was_collecting:
            gc.enable()


def _bound(program: Program) -> Any:
    """The function to compile. It holds its program weakly, so that dropping one frees it at once."""
    reference: Any = weakref.ref(program)

    def step(donated: list[Any], kept: list[Any], dynamic: list[Any]) -> Any:
        return reference()._trace(donated, kept, dynamic)

    return step
