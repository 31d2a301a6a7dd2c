"""The one way to call an XLA program, on one device or on several replicas."""

import abc
import gc
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import TypeAlias

from tfcompat._src.process import jax_threads, shutdown
from tfcompat._src.process.signals import signals_deferred
from tfcompat._src.runtime import deadlines
from tfcompat._src.runtime.compile.kernel_calls import Value
from tfcompat._src.runtime.compile.padded_calls import Results
from tfcompat._src.runtime.compile.steps import Slots
from tfcompat._src.runtime.compile.trace import Check
from tfcompat._src.runtime.execute import call_guard
from tfcompat._src.runtime.execute.interface import Interface
from tfcompat._src.runtime.stats import counts
from tfcompat._src.types import claims
from tfcompat._src.types.arrays import to_host
from tfcompat._src.types.cell import Cell
from tfcompat._src.types.claims import cell_lock

Arguments: TypeAlias = Sequence[Sequence[Value]]  # the donated variables, the kept ones, and the other inputs

_CALLS_ON_JAX_SLOW_PATH = 2
_FIRST = operator.itemgetter(0)
_VALUE, _SHARED, _FALSE = itertools.repeat("value"), itertools.repeat("shared"), itertools.repeat(False)


class Executable(abc.ABC):
    """Steps compiled for one signature. A subclass traces them, fills the fields below and gathers the arguments.

    A call sees to the rest: 64-bit types, other threads, signals, Python's exit, lack of memory and failed checks.
    """

    # Whether Python code runs between XLA's return and the storing of the variables, on every call.
    _unpacks_in_python = False

    def __init__(self, interface: Interface, device_count: int = 1, is_timed: bool = False) -> None:
        self._interface, self._is_timed, self._guard = interface, is_timed, call_guard.CallGuard(device_count)
        self._calls = 0
        self._changed: list[int] = []  # the cells that get new values, by position in `Interface.cells_in`
        self._checks: list[Check] = []
        self.device_outputs: list[int] = []  # the slots of the program's results
        self._host_outputs: dict[int, Value] = {}  # results that were known while tracing
        self._cell_outputs: dict[int, int] = {}  # results that are variables: slot -> position

    @abc.abstractmethod
    def _prepare(self, cells: list[Cell], dynamic: list[Value]) -> tuple[Callable[..., Results], Arguments]:
        """The function to call, and its arguments on their devices. The caller has the lock and has claimed `cells`."""

    def __call__(self, values: Slots) -> None:
        """Runs the program on the input slots, and fills the output slots. Raises the first check that failed."""
        if jax_threads.is_transforming():
            # Under the user's own `jax.jit`, tensors and variables still hold values.
            with jax_threads.outside_transformations():
                return self(values)
        cells = self._interface.cells_in(values)
        dynamic = [values[slot] for slot in self._interface.dynamic]
        callers_x64 = jax_threads.x64_of_thread()
        try:
            jax_threads.set_x64_of_thread(True)
            if self._calls < _CALLS_ON_JAX_SLOW_PATH or self._is_timed or self._unpacks_in_python:
                dynamic += [deadlines.milliseconds_left()] if self._is_timed else []
                with signals_deferred():  # Python code runs while the variables are donated
                    _, outputs, report = self._execute(cells, dynamic)
                self._calls += 1
            else:
                _, outputs, report = self._execute(cells, dynamic)
        finally:
            jax_threads.set_x64_of_thread(callers_x64)
        counts["xla_calls"] += 1
        for slot, value in zip(self.device_outputs, outputs):
            values[slot] = value
        if self._host_outputs or self._cell_outputs:
            for slot, value in self._host_outputs.items():
                values[slot] = value
            for slot, position in self._cell_outputs.items():
                values[slot] = cells[position]
        # Reading the report waits for the program. One with no checks has none, and runs ahead of Python.
        if report is not None and (report := to_host.call(report))[0]:
            raise self._checks[report[0] - 1].failure(report[1:])

    def _execute(self, cells: list[Cell], dynamic: list[Value]) -> Results:
        if shutdown.started:
            shutdown.hold_daemon_thread()
        try:
            # The claim outlasts the lock, so the call holds up only the threads that need these variables.
            with cell_lock:
                claims.take(cells, self._changed)
                function, arguments = self._prepare(cells, dynamic)
            changed = [cells[position] for position in self._changed]
            if not self._guard.is_needed:
                return self._call_and_store(function, arguments, changed)
            with self._guard.around(function, arguments, changed):
                return self._call_and_store(function, arguments, changed)
        except call_guard.XLA_FAILURES as error:
            raise call_guard.as_op_error(error) from None
        finally:
            try:
                claims.release()
            except BaseException:  # from a signal's handler
                claims.release()
                raise

    def _call_and_store(self, function: Callable[..., Results], arguments: Arguments, changed: list[Cell]) -> Results:
        """Calls the program and gives the cells their new values, all in C.

        A signal's handler runs wherever Python code does, even in a callback of the collector. Between the call and
        the stores it would find the variables donated, and could neither save them nor leave them whole by raising.
        So the work is laid out as lazy iterators, which one list display then drains.
        """
        results, returned = itertools.tee(itertools.starmap(function, [arguments]))
        stores = map(setattr, changed, _VALUE, itertools.chain.from_iterable(map(_FIRST, results)))
        was_collecting = gc.isenabled()
        try:
            if was_collecting:
                gc.disable()
            return [*itertools.chain(stores, map(setattr, changed, _SHARED, _FALSE), returned)][-1]  # type: ignore[return-value]
        finally:
            if was_collecting:
                gc.enable()
