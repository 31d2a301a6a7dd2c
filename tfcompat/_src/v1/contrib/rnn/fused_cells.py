"""Fused cells, which take a whole time-major sequence, and stacks of bidirectional layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from tfcompat._src.graph import op_count
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.concat import concat, stack, unstack
from tfcompat._src.ops.array.reshape import sizes_of
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.v1.layers.base import Layer
from tfcompat._src.v1.layers.input_spec import InputSpec
from tfcompat._src.v1.rnn.base import Cell, LSTMStateTuple, State
from tfcompat._src.v1.rnn.cells import LSTMBlockCell
from tfcompat._src.v1.rnn.dynamic_rnn import (
    bidirectional_dynamic_rnn,
    dynamic_rnn,
    first_state,
    reversed_in_time,
    scan_cell,
)
from tfcompat._src.v1.rnn.static_rnn import static_bidirectional_rnn, static_rnn
from tfcompat._src.variables.arguments import Reuse, ScopeLike
from tfcompat._src.variables.scope import variable_scope
from tfcompat._src.variables.scope_state import VariableScope

Steps: TypeAlias = Tensor | list[Tensor]  # time-major


class FusedRNNCell:
    """Called with `(inputs, initial_state, dtype, sequence_length, scope)`; gives all outputs and the last state."""


class FusedRNNCellAdaptor(FusedRNNCell):
    """Runs an ordinary cell over a time-major tensor or a list of steps, and gives outputs of the same kind.

    The steps are unrolled unless `use_dynamic_rnn` is set.
    """

    def __init__(self, cell: Cell, use_dynamic_rnn: bool = False) -> None:
        self._cell, self._use_dynamic_rnn = cell, use_dynamic_rnn

    def __call__(
        self,
        inputs: Steps,
        initial_state: State | None = None,
        dtype: DTypeLike | None = None,
        sequence_length: TensorLike | None = None,
        scope: ScopeLike | None = None,
    ) -> tuple[Steps, State]:
        listed = isinstance(inputs, list)
        if self._use_dynamic_rnn:
            outputs, state = dynamic_rnn(
                self._cell,
                stack(inputs) if listed else inputs,
                sequence_length,
                initial_state,
                dtype,
                time_major=True,
                scope=scope,
            )
            return unstack(outputs) if listed else outputs, state
        steps = inputs if isinstance(inputs, list) else unstack(inputs)
        outputs, state = static_rnn(self._cell, steps, initial_state, dtype, sequence_length, scope)
        return outputs if listed else stack(outputs), state


class TimeReversedFusedRNN(FusedRNNCell):
    """Runs a fused cell backwards from the end of each row, and puts the outputs back in forward order."""

    def __init__(self, cell: Callable[..., tuple[Steps, State]]) -> None:
        self._cell = cell

    def __call__(
        self,
        inputs: Steps,
        initial_state: State | None = None,
        dtype: DTypeLike | None = None,
        sequence_length: TensorLike | None = None,
        scope: ScopeLike | None = None,
    ) -> tuple[Steps, State]:
        def flip(values: Steps) -> Steps:
            if isinstance(values, list):
                return unstack(flip(stack(values)))
            return reversed_in_time(values, sequence_length)

        outputs, state = self._cell(
            flip(inputs), initial_state=initial_state, dtype=dtype, sequence_length=sequence_length, scope=scope
        )
        return flip(outputs), state


class LSTMBlockFusedCell(LSTMBlockCell):
    """LSTMBlockCell over a whole sequence."""

    def __init__(
        self,
        num_units: int,
        forget_bias: TensorLike = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        reuse: Reuse = None,
        dtype: DTypeLike | None = None,
        name: str = "lstm_fused_cell",
    ) -> None:
        super().__init__(num_units, forget_bias, cell_clip, use_peephole, dtype, reuse, name)
        self.input_spec = InputSpec(ndim=3)

    num_units = property(lambda self: self._num_units)

    def __call__(self, inputs: Steps, *args: Any, **kwargs: Any) -> tuple[Steps, State]:  # type: ignore[override]
        listed = isinstance(inputs, list)
        outputs, state = Layer.__call__(self, stack(inputs) if listed else inputs, *args, **kwargs)
        return unstack(outputs) if listed else outputs, state

    def call(  # type: ignore[override]
        self,
        inputs: Tensor,
        initial_state: Sequence[Tensor] | None = None,
        dtype: DTypeLike | None = None,
        sequence_length: TensorLike | None = None,
    ) -> tuple[Tensor, State]:
        if initial_state is not None and len(initial_state) != 2:
            raise ValueError("Expecting initial_state to be a tuple with length 2 or None")
        with op_count.counted_as(24 + 29 * (sequence_length is not None)):
            state = LSTMStateTuple(*first_state(self, initial_state, sizes_of(inputs)[1], dtype))
            lengths = None if sequence_length is None else cast(sequence_length, dtypes.int32)
            return scan_cell(self._step, self._num_units, inputs, state, lengths)


def _stacked(
    run: Callable[..., tuple[Any, ...]],
    cells_fw: Sequence[Cell],
    cells_bw: Sequence[Cell],
    inputs: Steps,
    states_fw: Sequence[State] | None,
    states_bw: Sequence[State] | None,
    scope: ScopeLike | None,
) -> tuple[Any, ...]:
    if not cells_fw or not cells_bw or len(cells_fw) != len(cells_bw):
        raise ValueError("Forward and Backward cells must be lists of the same depth, at least 1.")
    starts: list[Sequence[State | None]] = [states or [None] * len(cells_fw) for states in (states_fw, states_bw)]
    ends = []
    with variable_scope(scope or "stack_bidirectional_rnn"):
        for number, (fw, bw, start_fw, start_bw) in enumerate(zip(cells_fw, cells_bw, *starts, strict=True)):
            with variable_scope(f"cell_{number}") as inner:
                inputs, *states = run(fw, bw, inputs, inner, initial_state_fw=start_fw, initial_state_bw=start_bw)
            ends.append(states)
    return inputs, *zip(*ends)


def stack_bidirectional_rnn(
    cells_fw: Sequence[Cell],
    cells_bw: Sequence[Cell],
    inputs: list[Tensor],
    initial_states_fw: Sequence[State] | None = None,
    initial_states_bw: Sequence[State] | None = None,
    dtype: DTypeLike | None = None,
    sequence_length: TensorLike | None = None,
    scope: ScopeLike | None = None,
) -> tuple[list[Tensor], tuple[State, ...], tuple[State, ...]]:
    """Layers of `static_bidirectional_rnn`: the last outputs, and each direction's states."""

    def run(fw: Cell, bw: Cell, x: list[Tensor], inner: VariableScope, **starts: Any) -> tuple[Any, ...]:
        return static_bidirectional_rnn(fw, bw, x, dtype=dtype, sequence_length=sequence_length, scope=inner, **starts)

    return _stacked(run, cells_fw, cells_bw, inputs, initial_states_fw, initial_states_bw, scope)


def stack_bidirectional_dynamic_rnn(
    cells_fw: Sequence[Cell],
    cells_bw: Sequence[Cell],
    inputs: Tensor,
    initial_states_fw: Sequence[State] | None = None,
    initial_states_bw: Sequence[State] | None = None,
    dtype: DTypeLike | None = None,
    sequence_length: TensorLike | None = None,
    parallel_iterations: int | None = None,
    time_major: bool = False,
    scope: ScopeLike | None = None,
    swap_memory: bool = False,
) -> tuple[Tensor, tuple[State, ...], tuple[State, ...]]:
    """Layers of `bidirectional_dynamic_rnn`: the last outputs, and each direction's states."""

    def run(fw: Cell, bw: Cell, x: Tensor, _: VariableScope, **starts: Any) -> tuple[Any, ...]:
        outputs, states = bidirectional_dynamic_rnn(
            fw, bw, x, sequence_length, dtype=dtype, time_major=time_major, **starts
        )
        return concat(list(outputs), 2), *states

    return _stacked(run, cells_fw, cells_bw, inputs, initial_states_fw, initial_states_bw, scope)
