"""Runs steps on JAX tracers, keeping the variables' values and the first failed check as it goes."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfcompat._src.runtime import failures
from tfcompat._src.runtime.compile import compiled_flow, folding, open_dims, open_ops
from tfcompat._src.runtime.compile.kernel_calls import Value, as_traced
from tfcompat._src.runtime.compile.steps import Routine, Slots, Step, dereferenced
from tfcompat._src.runtime.devices import backend
from tfcompat._src.types import checks
from tfcompat._src.types.arrays import Array, NotCompilable, is_concrete
from tfcompat._src.types.cell import Cell
from tfcompat._src.types.errors import OpError

REPORT_WORDS = 33  # a failed check's number, and its details
_AS_IT_IS = contextlib.nullcontext()


class Check(NamedTuple):
    """What the host needs to raise a failure that a program reports by number."""

    step: Step
    message: checks.Message
    details: list[Array | jax.ShapeDtypeStruct]  # a host value, or the shape and dtype of a traced one
    error: type[OpError]

    def failure(self, words: np.ndarray) -> BaseException:
        values = []
        for detail in self.details:
            if isinstance(detail, jax.ShapeDtypeStruct):
                carrier = _carrier(detail.dtype)
                count = detail.size * carrier.itemsize // 4
                detail, words = words[:count].view(carrier).astype(detail.dtype).reshape(detail.shape), words[count:]
            values.append(detail)
        assert self.step.calls is not None
        error = self.error(None, None, checks.describe(self.message, values))
        return failures.located(error, self.step.calls.op.name, self.step.node)


def _with_sizes(message: checks.Message, sizes: Array, *details: Array) -> str:
    return open_dims.with_numbers(checks.describe(message, details), sizes.tolist())


def _carrier(dtype: np.dtype) -> np.dtype:
    if dtype.itemsize >= 4:
        return np.dtype(dtype)
    return np.dtype(np.float32 if jnp.issubdtype(dtype, jnp.floating) else np.int32)


def _as_words(value: Array) -> Array:
    """Its bits as int32, so that every check's details fit one report of a fixed shape."""
    if jnp.iscomplexobj(value):
        value = jnp.stack([value.real, value.imag], -1)
    return jax.lax.bitcast_convert_type(value.astype(_carrier(value.dtype)), np.int32).ravel()


class TracedCell(Cell):
    """Stands for a Cell inside a program. A write after a failed check leaves the value as it was."""

    __slots__ = ("trace",)

    def __init__(self, trace: Trace, cell: Cell, value: Array) -> None:
        super().__init__(cell.dtype, cell.dims, cell.name, value)
        self.trace = trace

    def peek(self) -> Array:
        return super().peek() if self.value is None else self.value

    read = peek

    def write(self, value: Array, shared: bool = False) -> None:
        value = as_traced(value)
        if not isinstance(value, jax.Array):
            raise NotCompilable("a variable holds something that is not an array")
        value = value.astype(jax.dtypes.canonicalize_dtype(self.dtype.numpy))
        if self.trace.status is not None:
            if self.value is None or self.value.shape != value.shape:
                raise NotCompilable("a variable gets its shape after a check that may fail")
            value = jnp.where(self.trace.status.ok, value, self.value)
        self.value = value

    def write_rows(self, indices: Array, rows: Array) -> None:
        value: jax.Array = self.peek()
        if self.trace.status is not None:  # out of range, and so dropped: cheaper than choosing between whole tables
            indices = jnp.where(self.trace.status.ok, indices, len(value))
        self.value = value.at[indices].set(rows.astype(value.dtype), mode="drop")


class Status(NamedTuple):
    ok: Array
    report: Array  # the first failed check's number, from 1, and then its details


class Trace:
    """With `checking` off, as under `to_jax`, checks on traced values are dropped."""

    open_sizes: Array | None = None  # their values, in a program that serves a range of them

    def __init__(self, checking: bool = True) -> None:
        self.checking = checking
        self.cells: dict[int, TracedCell] = {}
        self.checks: list[Check] = []
        self.status: Status | None = None
        self.step: Step | None = None  # the innermost one being traced
        self.milliseconds_left: Array | None = None  # of a run with a timeout

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        before, checks.tracing.trace = checks.tracing.trace, self
        try:
            with backend.kernel_settings():
                yield
        finally:
            checks.tracing.trace = before

    def traced(self, value: Value) -> Value:
        return self.cells[id(value)] if type(value) is Cell else value

    def current_status(self) -> Status:
        return self.status or Status(jnp.array(True), jnp.zeros(REPORT_WORDS, np.int32))

    def require(self, ok: Array, message: checks.Message, details: Sequence[Array], error: type[OpError]) -> None:
        if is_concrete(ok):
            raise NotCompilable("a check always fails")
        if not self.checking:
            return
        if self.open_sizes is not None:
            message, details = functools.partial(_with_sizes, message), [self.open_sizes, *details]
        traced = [detail for detail in details if isinstance(detail, jax.Array)]
        kept = [jax.ShapeDtypeStruct(d.shape, d.dtype) if isinstance(d, jax.Array) else d for d in details]
        assert self.step is not None
        self.checks.append(Check(self.step, message, kept, error))
        words = jnp.concatenate([jnp.array([len(self.checks)], np.int32), *map(_as_words, traced)])
        if len(words) > REPORT_WORDS:
            raise NotCompilable("its error message needs more values than a program reports")
        # Only the first failure is reported: later ones may come from the bad values that it let through.
        ok, before = jnp.all(ok), self.current_status()
        report = jnp.where(before.ok & ~ok, jnp.pad(words, (0, REPORT_WORDS - len(words))), before.report)
        self.status = Status(before.ok & ok, report)

    def run_routine(self, routine: Routine, arguments: Sequence[Value]) -> list[Value]:
        values = [self.traced(value) for value in routine.start(arguments)]
        for step in routine.steps:
            if step.calls is not None:
                self.run_step(step, values)
        return routine.results(values)

    def run_step(self, step: Step, values: Slots | dict[int, Value]) -> None:
        self.step = step
        arguments = dereferenced([values[slot] for slot in step.inputs], step.derefs)
        if step.bodies:
            results = compiled_flow.run(self, step, arguments)
        else:
            state = None if step.state_slot is None else values[step.state_slot]
            with backend.product_precision() if step.calls and step.calls.op.tensor_float_32 else _AS_IT_IS:
                results = self._run_kernel(step, arguments, state)
        for slot, value in zip(step.outputs, results):
            values[slot] = value

    def _run_kernel(self, step: Step, arguments: list[Value], state: Value | None) -> list[Value]:
        calls = step.calls
        assert calls is not None
        if self.open_sizes is not None and open_ops.meets_open_sizes(arguments):
            return open_ops.run(calls, arguments, state)
        if not all(is_concrete(arguments[position]) for position in calls.binding.static):
            raise NotCompilable("a shape depends on a computed value")
        allowed = math.inf if step.must_fold and not calls.has_lists else folding.work_allowed_in_program(calls.binding)
        if (results := folding.fold(calls.binding, arguments, allowed)) is not None:
            return results
        work = calls.measure(calls.operands(arguments))
        if calls.op.has_effects and state is None and work <= allowed and all(type(v) is np.ndarray for v in arguments):
            return calls.on_numpy(arguments)  # an assertion that is settled now leaves no check in the program
        return calls.on_jax(arguments, state)
