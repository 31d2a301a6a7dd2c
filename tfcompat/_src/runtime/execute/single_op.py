"""Runs one op now, on NumPy or as an XLA program of its own."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import cast

import jax
import numpy as np

from tfcompat._src.graph import context
from tfcompat._src.graph.binding import Binding
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import EagerTensor
from tfcompat._src.process import blas_threads, heap, jax_threads
from tfcompat._src.runtime import failures, placement, tiers
from tfcompat._src.runtime.compile.kernel_calls import Value, calls_of
from tfcompat._src.runtime.compile.steps import EMPTY, Step
from tfcompat._src.runtime.devices import backend, transfers, unread_checks
from tfcompat._src.runtime.execute import padding
from tfcompat._src.runtime.execute.device_program import program_for
from tfcompat._src.runtime.execute.interface import Interface, new_interface
from tfcompat._src.runtime.execute.program import Program, Refused
from tfcompat._src.runtime.stats import counts
from tfcompat._src.types.cell import Cell

_LARGEST_KEY = 64
_HALF_WEIGHT = 4  # NumPy widens and rounds half precision one element at a time
_SMALL_MATRICES = range(2**10, 2**18 + 1)  # in elements; for fewer, BLAS seldom starts threads
_NO_NODE = cast(Operation, None)  # errors from its program then name the op alone, as eager ones do


class OpRunner:
    """Chooses the tier for each call of one binding, whether it is eager or a step of a segment that goes op by op."""

    def __init__(self, binding: Binding) -> None:
        self.calls = calls = calls_of(binding)
        op = binding.op
        self.counter = "host_ops" if op.host or binding.has_strings else "numpy_ops"
        self.host_only = op.host or calls.only_moves or calls.has_lists or binding.has_strings
        self.xla_only = op.numpy_kernel is None
        self._picks = op.picks
        self._padding = padding.Padding() if padding.can_pad(binding) else None
        self._is_elementwise = op.elementwise
        self._multiplies_floats = op.multiplies and binding.in_dtypes[0].name in ("float32", "float64")
        is_half = any(dtype.name in ("float16", "bfloat16") for dtype in (*binding.in_dtypes, *binding.out_dtypes))
        self._one_pass = op.one_pass and not is_half
        self._weight = _HALF_WEIGHT if is_half and not op.exact and op.cost is None else 1
        is_plain = not (op.host or binding.cells or calls.has_lists or binding.has_strings)
        self._watched = binding.static + binding.known if is_plain else None
        self._work: dict[Hashable, int] = {}
        self._interface: Interface | None = None
        self._signatures: dict[Hashable, int | Program | None] = {}  # a count of runs, a program, or None if refused

    def work_for(self, values: list[Value], tensors: Sequence[EagerTensor] | None = None) -> int:
        """`calls.measure`, remembered by what a shape rule can see: shapes, and the values of a few inputs."""
        if self._watched is None:
            return self.calls.measure(tensors or self.calls.operands(values))
        key: list[Hashable] = [value.shape for value in values]
        for position in self._watched:
            if type(value := values[position]) is not np.ndarray or value.size > _LARGEST_KEY:
                return self.calls.measure(tensors or self.calls.operands(values))
            key.append(value.tobytes())
        if (work := self._work.get(frozen := tuple(key))) is None:
            if len(self._work) >= tiers.REMEMBERED_SIGNATURES:
                self._work.clear()
            work = self._work[frozen] = self.calls.measure(tensors or self.calls.operands(values))
        return work

    def run(self, values: list[Value], work: int, state: Value | None = None) -> list[Value]:
        """`work` comes from `calls.measure`, which must have accepted these inputs."""
        work *= self._weight
        if (work >= tiers.SMALL_OP or tiers.always_xla or self.xla_only) and not self.host_only:
            results = self._run_on_xla(values, work, state)
            if results is not None:
                return results
            self._expect_results(values)
        counts[self.counter] += 1
        return self.calls.on_numpy(values, state)

    def bare_kernel(self) -> Callable[..., object] | None:
        """What may be called in place of `run` for small work, if anything. See `KernelCalls.bare_kernel`."""
        return None if self.xla_only or self.counter == "host_ops" else self.calls.bare_kernel()

    def _expect_results(self, inputs: Sequence[Value]) -> None:
        if not self._picks:  # the source may be a whole dataset
            heap.expect_arrays_of(max((value.nbytes for value in inputs if type(value) is np.ndarray), default=0))

    def picks_from_host(self, source: Value) -> bool:
        """Whether the op takes part of a large NumPy array, all of which an XLA call would have to copy first."""
        return self._picks and type(source) is np.ndarray and source.size >= tiers.SMALL_STEP and not tiers.always_xla

    def _streams_on_host(self, inputs: Sequence[Value]) -> bool:
        """Whether NumPy goes straight through arrays that are its own, which an XLA call might have to copy first."""
        if not self._one_pass or tiers.always_xla:
            return False
        arrays = [x for position, x in enumerate(inputs) if x.size > 1 and position not in self.calls.binding.static]
        broadcasts = self._is_elementwise and any(x.shape != arrays[0].shape for x in arrays)
        return not broadcasts and all(type(x) is np.ndarray and x.flags.c_contiguous for x in arrays)

    def _is_for_blas(self, inputs: Sequence[Value]) -> bool:
        """Whether it multiplies by one matrix, which NumPy's BLAS does as quickly as XLA and with no compile."""
        return self._multiplies_floats and inputs[1].ndim == 2 and not tiers.always_xla

    def _may_pad(self) -> bool:
        return not tiers.always_xla

    def _run_on_xla(self, inputs: Sequence[Value], work: int, state: Value | None) -> list[Value] | None:
        if inputs and (self.picks_from_host(inputs[0]) or self._streams_on_host(inputs) or self._is_for_blas(inputs)):
            return None
        interface = self._interface = self._interface or self._make_interface(state is not None)
        if self._padding and self._may_pad():
            if results := self._padding.run(inputs, work, lambda each: self._call(interface, each, 0, None, 0)):
                return results
        return self._call(interface, inputs, work, state)

    def _call(
        self, interface: Interface, inputs: Sequence[Value], work: int, state: Value | None, due_after: float = math.inf
    ) -> list[Value] | None:
        """The results of the program for these shapes. None if there is none yet, or the op does not trace."""
        values = [*inputs, EMPTY if state is None else state, *[EMPTY] * len(interface.outputs)]
        key = interface.signature(values)
        entry = None if key is None else self._signatures.get(key, 0)
        if isinstance(entry, int):
            if tiers.always_xla or self.xla_only or entry >= due_after or tiers.op_is_worth_compiling(work, entry):
                entry = self._compile(interface, values)
            else:
                entry += 1
            if len(self._signatures) >= tiers.REMEMBERED_SIGNATURES:
                self._signatures.pop(next(iter(self._signatures)), None)
            self._signatures[key] = entry
        if not isinstance(entry, Program):
            return None
        entry(values)
        return values[len(inputs) + 1 :]

    def _compile(self, interface: Interface, values: list[Value]) -> Program | None:
        try:
            return program_for(interface, values)
        except Refused as refusal:
            if self.xla_only or isinstance(refusal.cause, failures.DELIBERATE):
                raise refusal.cause from None
            failures.note_fallback(refusal.cause, refusal.op_name)
            return None

    def _make_interface(self, has_state: bool, also_static: tuple[int, ...] = ()) -> Interface:
        """The op as a routine of one step, whose slots are the inputs, the state and the outputs."""
        binding = self.calls.binding
        count = len(binding.in_dtypes)
        inputs, outputs = tuple(range(count)), tuple(range(count + 1, count + 1 + len(binding.out_dtypes)))
        step = Step(_NO_NODE, self.calls, inputs, outputs, writes=binding.writes + (count,) * has_state)
        step.state_slot = count if has_state else None
        cells = [*binding.cells, *[count] * has_state]
        static = binding.static + also_static
        arrays = [i for i in inputs if i not in cells and i not in static]
        return new_interface([step], arrays, (), static, cells, {}, outputs)


class _PlacingRunner(OpRunner):
    """In a process that may have accelerators: asks `placement` first, and leaves to the tiers what stays here."""

    _by_value: Interface | None = None

    def bare_kernel(self) -> Callable[..., object] | None:
        return super().bare_kernel() if context.state.in_pipeline else None

    def run(self, values: list[Value], work: int, state: Value | None = None) -> list[Value]:
        binding = self.calls.binding
        if not self.host_only or self._is_assignment_to_gate(values):
            if (device := placement.device_of_op(binding, values)) != context.state.device:
                with context.setting(device=device):
                    return self.run(values, work, state)
            if (runs := placement.runs_before_op_moves(binding, [*values, state], work)) is not None:
                earlier = unread_checks.of_thread()
                if (results := self._run_there(values, work, state, runs)) is not None:
                    if len(unread_checks.of_thread()) > len(earlier):  # eager code has no steps to end a delay
                        unread_checks.read(earlier)
                    return results
        if placement.must_wait_for_checks(binding):
            unread_checks.read_all()
        if binding.op.forwards and context.state.device:
            values = [self._moved(value) for value in values]
        return super().run(values, work, state)

    def _may_pad(self) -> bool:
        """The padding is cut off on the host."""
        return super()._may_pad() and not placement.is_accelerated()

    def _is_assignment_to_gate(self, values: list[Value]) -> bool:
        """An assignment only passes a value on, unless a check that may have failed must be able to stop it."""
        binding = self.calls.binding
        if not (binding.op.only_moves and binding.writes and unread_checks.of_thread()) or binding.has_strings:
            return False
        cell, value = values
        return (
            type(cell) is Cell and isinstance(cell.value, (np.ndarray, jax.Array)) and cell.value.shape == value.shape
        )

    def _run_there(self, inputs: list[Value], work: int, state: Value | None, runs: int) -> list[Value] | None:
        interface = self._interface = self._interface or self._make_interface(state is not None)
        results, known = self._call(interface, inputs, work, state, runs), self.calls.binding.known
        if results is not None or runs or not known or any(inputs[i].size > _LARGEST_KEY for i in known):
            return results
        # The result's size depends on a few values, such as a slice's bounds. At worst, they are compiled in.
        if (other_way := self.calls.op.for_any_offset) is not None:
            with context.setting(eager=True, recorders=()):
                if (result := other_way(*self.calls.operands(inputs), **self.calls.binding.kernel_attrs)) is not None:
                    return [result.array]
        self._by_value = self._by_value or self._make_interface(state is not None, known)
        return self._call(self._by_value, inputs, work, state, runs)

    def _moved(self, value: Value) -> Value:
        """`tf.identity` in a `tf.device` block copies to that device. As in TensorFlow, int32 stays on the host."""
        if not isinstance(value, (np.ndarray, jax.Array)) or value.dtype in (object, np.int32):
            return value
        if not placement.is_accelerated():
            return transfers.to_host(value) if transfers.is_on_accelerator(value) else value
        with jax.enable_x64(True), jax_threads.outside_transformations():
            return transfers.kept_on(value, backend.current_device())


class _LapackRunner(OpRunner):
    """For an op whose small matrices are quicker on one thread."""

    def run(self, values: list[Value], work: int, state: Value | None = None) -> list[Value]:
        if work < _SMALL_MATRICES.start or max(math.prod(x.shape[-2:]) for x in values) not in _SMALL_MATRICES:
            return super().run(values, work, state)
        with blas_threads.only_one():
            return super().run(values, work, state)


class _PlacingLapackRunner(_PlacingRunner, _LapackRunner):
    """The same, for what stays on the host."""


def runner_of(binding: Binding) -> OpRunner:
    if binding.runner is None:
        kinds = (_LapackRunner, _PlacingLapackRunner) if binding.op.lapack else (OpRunner, _PlacingRunner)
        binding.runner = kinds[backend.may_accelerate](binding)
    return binding.runner
