"""Runs one op now, on NumPy or as an XLA program of its own."""

from collections.abc import Callable, Hashable, Sequence
from typing import cast

import numpy as np

from tfcompat._src.graph.binding import Binding
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import EagerTensor
from tfcompat._src.process import heap
from tfcompat._src.runtime import failures, tiers
from tfcompat._src.runtime.compile.kernel_calls import Value, calls_of
from tfcompat._src.runtime.compile.steps import EMPTY, Step
from tfcompat._src.runtime.devices import backend
from tfcompat._src.runtime.execute.interface import Interface
from tfcompat._src.runtime.execute.program import Program, Refused
from tfcompat._src.runtime.stats import counts

_LARGEST_KEY = 64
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

    def _run_on_xla(self, inputs: Sequence[Value], work: int, state: Value | None) -> list[Value] | None:
        if inputs and self.picks_from_host(inputs[0]):
            return None
        interface = self._interface = self._interface or self._make_interface(state is not None)
        values = [*inputs, EMPTY if state is None else state, *[EMPTY] * len(interface.outputs)]
        key = interface.signature(values)
        entry = None if key is None else self._signatures.get(key, 0)
        if isinstance(entry, int):
            on_accelerator = any(type(value) is not np.ndarray for value in inputs) and backend.has_accelerator()
            if tiers.always_xla or self.xla_only or on_accelerator or tiers.op_is_worth_compiling(work, entry):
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
            return Program(interface, values)
        except Refused as refusal:
            if self.xla_only or isinstance(refusal.cause, failures.DELIBERATE):
                raise refusal.cause from None
            failures.note_fallback(refusal.cause, refusal.op_name)
            return None

    def _make_interface(self, has_state: bool) -> Interface:
        """The op as a routine of one step, whose slots are the inputs, the state and the outputs."""
        binding = self.calls.binding
        count = len(binding.in_dtypes)
        inputs, outputs = tuple(range(count)), tuple(range(count + 1, count + 1 + len(binding.out_dtypes)))
        step = Step(_NO_NODE, self.calls, inputs, outputs, writes=binding.writes + (count,) * has_state)
        step.state_slot = count if has_state else None
        cells = [*binding.cells, *[count] * has_state]
        arrays = [i for i in inputs if i not in cells and i not in binding.static]
        return Interface([step], arrays, (), binding.static, cells, {}, outputs)


def runner_of(binding: Binding) -> OpRunner:
    if binding.runner is None:
        binding.runner = OpRunner(binding)
    return binding.runner
