"""Recurrences over Python lists, with one copy of the cell's ops for each step."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from tfcompat._src.autodiff.branch_gradients import as_output
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.graph.control_flow_ops import BRANCH_OPS
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import control_dependencies
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.concat import concat, stack, unstack
from tfcompat._src.ops.array.creation import zeros_like
from tfcompat._src.ops.control_flow.cond import cond
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.reductions import reduce_max
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.nest import Nest
from tfcompat._src.v1.rnn.base import Cell, State, assert_like_rnncell, zero_tensors
from tfcompat._src.v1.rnn.dynamic_rnn import first_state, reversed_in_time, rows_or
from tfcompat._src.variables.arguments import ScopeLike
from tfcompat._src.variables.scope import variable_scope


def _check_steps(inputs: Sequence[Nest[TensorLike]]) -> None:
    if not nest.is_nested(inputs):
        raise TypeError(f"Argument `inputs` must be a sequence. Received: {inputs}")
    if not inputs:
        raise ValueError("Argument `inputs` must not be empty.")


def _masked_step(cell: Cell, step: Nest[TensorLike], state: State, finished: Tensor) -> tuple[Any, Any]:
    output, after = cell(step, state)
    results = nest.flatten((output, after))
    ops = 8 + 2 * len(set(map(id, results))) + 3 * len(results) + len(nest.flatten(output))  # 1.15 branches again
    with op_count.counted_as(ops):
        return rows_or(finished, nest.map_structure(zeros_like, output), output), rows_or(finished, state, after)


def _branch(is_needed: Tensor, run: Callable[[], tuple[Any, Any]], skipped: tuple[Any, Any]) -> tuple[Any, Any]:
    """Later steps, which only run if this one does, may use the tensors that the cell makes in it."""
    graph = get_default_graph()
    first = len(graph.nodes)
    results = cond(is_needed, run, lambda: skipped)
    for node in graph.nodes[first:]:
        if node.type in BRANCH_OPS and node.inputs[0] is is_needed:
            node.bodies[0].let_out = functools.partial(as_output, node)
    return results


def static_rnn(
    cell: Cell,
    inputs: Sequence[Nest[TensorLike]],
    initial_state: State | None = None,
    dtype: DTypeLike | None = None,
    sequence_length: TensorLike | None = None,
    scope: ScopeLike | None = None,
) -> tuple[list[Any], State]:
    """A list of the cell's outputs, and its last state. Past a row's length outputs are 0 and the state stays."""
    assert_like_rnncell("cell", cell)
    _check_steps(inputs)
    with variable_scope(scope or "rnn") as opened:
        first = convert(nest.flatten(inputs[0])[0])
        batch_size = raw.Shape(first)[0] if not first.dims or first.dims[0] is None else first.dims[0]
        state, outputs = first_state(cell, initial_state, batch_size, dtype), []
        lengths = None if sequence_length is None else cast(sequence_length, dtypes.int32)
        if lengths is not None and lengths.dims is not None and len(lengths.dims) != 1:
            raise ValueError(f"Argument `sequence_length` must be a vector of length batch_size. Received: {lengths}")
        longest: Any = None if lengths is None else reduce_max(lengths)
        if lengths is not None:
            with op_count.counted_as(2 + 8 * len(nest.flatten(cell.output_size))):
                blank = zero_tensors(cell.output_size, batch_size, dtype or nest.flatten(state)[0].dtype)
        for time in range(len(inputs)):
            step = inputs[time]
            if time:
                opened.reuse_variables()
            if lengths is None:
                output, state = cell(step, state)
            else:
                run = functools.partial(_masked_step, cell, step, state, lengths <= time)
                passed = len(nest.flatten((blank, state)))  # 1.15 builds the branch that skips the step first
                op_count.add(passed)
                output, state = _branch(longest > time, run, (blank, state))
                op_count.add(-passed)
            outputs.append(output)
        return outputs, state


def static_state_saving_rnn(
    cell: Cell,
    inputs: Sequence[Nest[TensorLike]],
    state_saver: Any,
    state_name: Nest[str],
    sequence_length: TensorLike | None = None,
    scope: ScopeLike | None = None,
) -> tuple[list[Any], State]:
    """`static_rnn` from the state that `state_saver` holds; its last output saves the new one."""
    names = nest.flatten(state_name)
    if nest.is_nested(state_name) != nest.is_nested(cell.state_size) or len(names) != len(
        nest.flatten(cell.state_size)
    ):
        raise ValueError(f"state_name should be the same type as cell.state_size: {state_name}, {cell.state_size}")
    start = nest.pack_sequence_as(cell.state_size, [state_saver.state(name) for name in names])
    outputs, state = static_rnn(cell, inputs, start, sequence_length=sequence_length, scope=scope)
    with control_dependencies([state_saver.save_state(*pair) for pair in zip(names, nest.flatten(state))]):
        outputs[-1], state = nest.map_structure(raw.Identity, (outputs[-1], state))
    return outputs, state


def _backwards(steps: Sequence[Nest[TensorLike]], lengths: TensorLike | None) -> list[Nest[TensorLike]]:
    if lengths is None:
        return [*reversed(steps)]
    columns = [
        unstack(reversed_in_time(stack(list(column)), lengths), len(steps))
        for column in zip(*[nest.flatten(step) for step in steps])
    ]
    return [nest.pack_sequence_as(steps[0], list(row)) for row in zip(*columns)]


def static_bidirectional_rnn(
    cell_fw: Cell,
    cell_bw: Cell,
    inputs: Sequence[Nest[TensorLike]],
    initial_state_fw: State | None = None,
    initial_state_bw: State | None = None,
    dtype: DTypeLike | None = None,
    sequence_length: TensorLike | None = None,
    scope: ScopeLike | None = None,
) -> tuple[list[Any], State, State]:
    """The joined outputs of a forward and a backward run, and the last state of each."""
    _check_steps(inputs)
    with variable_scope(scope or "bidirectional_rnn"):
        with variable_scope("fw") as inner:
            forward, state_fw = static_rnn(cell_fw, inputs, initial_state_fw, dtype, sequence_length, inner)
        with variable_scope("bw") as inner:
            backward, state_bw = static_rnn(
                cell_bw, _backwards(inputs, sequence_length), initial_state_bw, dtype, sequence_length, inner
            )
    joined = nest.map_structure(lambda *pair: concat(list(pair), -1), forward, _backwards(backward, sequence_length))
    return joined, state_fw, state_bw
