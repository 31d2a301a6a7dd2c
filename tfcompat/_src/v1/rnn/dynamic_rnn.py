"""Recurrences as one loop in the graph."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.scopes import control_dependencies
from tfcompat._src.graph.static_values import constant_value
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.concat import concat, reverse, reverse_sequence
from tfcompat._src.ops.array.creation import zeros, zeros_like
from tfcompat._src.ops.array.gather import where_v1
from tfcompat._src.ops.array.reshape import transpose
from tfcompat._src.ops.control_flow.tensor_array import TensorArray
from tfcompat._src.ops.control_flow.while_loop import while_loop
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.math import ranges
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.reductions import reduce_all, reduce_max
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.nest import Nest
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.v1.rnn.base import Cell, CellSize, State, assert_like_rnncell, zero_tensors
from tfcompat._src.v1.rnn.counting import LoopCount
from tfcompat._src.variables.arguments import ScopeLike
from tfcompat._src.variables.scope import variable_scope

_Nested = TypeVar("_Nested")


def transpose_batch_time(x: TensorLike) -> Tensor:
    """Swaps the first two axes. A tensor known to have fewer is returned as it is."""
    x = convert(x)
    if x.dims is not None and len(x.dims) < 2:
        return x
    with op_count.counted_as(8):
        if x.dims is None:
            return transpose(x, concat([[1, 0], ranges.range(2, raw.Rank(x))], 0))
        return transpose(x, [1, 0, *range(2, len(x.dims))])


def best_effort_input_batch_size(flat_input: Sequence[Tensor]) -> int | Tensor:
    """The size of axis 1: an int if any of the tensors knows it."""
    for x in flat_input:
        if x.dims is not None and len(x.dims) < 2:
            raise ValueError(f"Input tensor should have rank >= 2. Received input={x}")
        if x.dims is not None and x.dims[1] is not None:
            return x.dims[1]
    return raw.Shape(flat_input[0])[1]


def first_state(cell: Cell, initial_state: State | None, batch_size: int | Tensor, dtype: DTypeLike | None) -> State:
    if initial_state is not None:
        return initial_state
    if not dtype:
        raise ValueError("If no initial_state is provided, argument `dtype` must be specified")
    if hasattr(cell, "get_initial_state"):
        return cell.get_initial_state(inputs=None, batch_size=batch_size, dtype=dtype)
    return cell.zero_state(batch_size, dtype)


def rows_or(finished: Tensor, old: State, new: _Nested) -> _Nested:
    """The new state, but the old one in finished rows. Scalars and arrays have no rows, and always move on."""

    def choose(before: Tensor, after: Tensor | TensorArray) -> Tensor | TensorArray:
        if isinstance(after, TensorArray) or (after := convert(after)).dims == ():
            return after
        return where_v1(finished, before, after)

    return nest.pack_sequence_as(
        new, [choose(*pair) for pair in zip(nest.flatten(old), nest.flatten(new), strict=True)]
    )


def as_loop_state(state: _Nested) -> _Nested:
    return nest.map_structure(lambda x: x if isinstance(x, TensorArray) else convert(x), state)


def shaped_like(old: _Nested, new: Nest[TensorLike | TensorArray]) -> _Nested:
    """`new` in the structure of `old`, and known to have the sizes that `old` has."""
    nest.assert_same_structure(old, new, check_types=False)
    leaves = nest.flatten(as_loop_state(new))
    for before, after in zip(nest.flatten(old), leaves):
        if not isinstance(after, TensorArray) and after.shape.is_compatible_with(before.shape):
            after.set_shape(before.shape)
    return nest.pack_sequence_as(old, leaves)


def rows_of(x: TensorLike) -> TensorArray:
    x = convert(x)
    return TensorArray(x.dtype, raw.Shape(x)[0], element_shape=x.shape[1:], clear_after_read=False).unstack(x)


def _checked_lengths(sequence_length: TensorLike, batch_size: int | Tensor) -> Tensor:
    lengths = cast(sequence_length, dtypes.int32)
    if lengths.dims is not None and len(lengths.dims) != 1:
        raise ValueError(
            f"Argument sequence_length must be a vector of length batch_size. Received shape: {lengths.shape}"
        )
    if isinstance(batch_size, int) and lengths.dims == (batch_size,):
        return lengths
    fits = reduce_all(raw.Equal(raw.Shape(lengths), [batch_size]))
    with control_dependencies(
        [
            asserts.Assert(
                fits, ["Expected shape for sequence_length is", [batch_size], "but saw shape:", raw.Shape(lengths)]
            )
        ]
    ):
        return raw.Identity(lengths, name="CheckSeqLen")


def _common_sizes(tensors: Sequence[Tensor]) -> list[int | None]:
    """The static numbers of steps and of rows."""
    lead = TensorShape([None, None])
    for x in tensors:
        if not x.shape.with_rank_at_least(3)[2:].is_fully_defined():
            raise ValueError("Input size (depth of inputs) must be accessible via shape inference, but saw value None.")
        lead = lead.merge_with(x.shape[:2])
    return lead.as_list()


def scan_cell(
    step: Callable[..., Sequence[Any]],
    output_size: CellSize,
    inputs: Nest[TensorLike],
    state: State,
    lengths: Tensor | None,
    dtype: DTypeLike | None = None,
) -> tuple[Any, Any]:
    """Runs `step` over time-major inputs: in a graph up to the longest row, and eagerly to the end."""
    flat, state = nest.flatten(inputs), as_loop_state(state)
    steps, rows = _common_sizes(flat)
    count = raw.Shape(flat[0])[0] if steps is None else steps
    sources, leaves = [rows_of(x) for x in flat], nest.flatten(state)
    dtype = dtype or (leaves[0] if leaves else flat[0]).dtype
    sizes = [TensorShape(constant_value(size) if is_tensor(size) else size) for size in nest.flatten(output_size)]
    sinks = [TensorArray(dtype, count, element_shape=TensorShape([rows]).concatenate(size)) for size in sizes]
    stops_early = lengths is not None and not executing_eagerly()
    limit = raw.Maximum(reduce_max(lengths), 1) if stops_early else count

    def body(time: Tensor, sinks: list[TensorArray], state: State) -> tuple[Tensor, list[TensorArray], State]:
        output, after = step(nest.pack_sequence_as(inputs, [source.read(time) for source in sources]), state)
        after = shaped_like(state, after)
        if lengths is not None:
            with op_count.counted_as(0, op_count.INVARIANT):
                blank = nest.map_structure(zeros_like, output)
            finished = time >= lengths
            output, after = rows_or(finished, blank, output), shaped_like(state, rows_or(finished, state, after))
        return time + 1, [sink.write(time, x) for sink, x in zip(sinks, nest.flatten(output), strict=True)], after

    # A bound that follows from shapes lets XLA compile the loop and its gradient into the surrounding program.
    _, sinks, state = while_loop(
        lambda time, *_: time < limit,
        body,
        (convert(0), sinks, state),
        maximum_iterations=count if stops_early else None,
    )
    outputs = [sink.stack() for sink in sinks]
    for output, size in zip(outputs, sizes):
        output.set_shape(TensorShape([steps, rows]).concatenate(size))
    return nest.pack_sequence_as(output_size, outputs), state


def dynamic_rnn(
    cell: Cell,
    inputs: Nest[TensorLike],
    sequence_length: TensorLike | None = None,
    initial_state: State | None = None,
    dtype: DTypeLike | None = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: ScopeLike | None = None,
) -> tuple[Any, Any]:
    """The cell's outputs at every step, and its last state. Past a row's length outputs are 0 and the state stays.

    `inputs` is [batch, time, ...], or a nest of such tensors, with known sizes after the first two. Give
    `initial_state` or `dtype`. `parallel_iterations` and `swap_memory` have no effect.

    >>> with tf.Graph().as_default():
    ...     cell = tf.compat.v1.nn.rnn_cell.GRUCell(4)
    ...     outputs, state = tf.compat.v1.nn.dynamic_rnn(cell, tf.ones([2, 5, 3]), [5, 2], dtype=tf.float32)
    ...     print(outputs.shape, state.shape)
    (2, 5, 4) (2, 4)
    """
    assert_like_rnncell("cell", cell)
    turned = convert if time_major else transpose_batch_time
    with variable_scope(scope or "rnn"):
        count = LoopCount(inputs, cell.output_size, time_major, sequence_length)
        inputs = nest.map_structure(turned, inputs)
        batch_size = best_effort_input_batch_size(nest.flatten(inputs))
        lengths = None if sequence_length is None else _checked_lengths(sequence_length, batch_size)
        count.before_state(_common_sizes(nest.flatten(inputs))[0] is not None, isinstance(batch_size, int))
        state = first_state(cell, initial_state, batch_size, dtype)
        outputs, state = scan_cell(count.counted(cell, state), cell.output_size, inputs, state, lengths, dtype)
        outputs = nest.map_structure(turned, outputs)
        count.finish()
        return outputs, state


def reversed_in_time(values: _Nested, lengths: TensorLike | None, time_axis: int = 0) -> _Nested:
    def flip(x: Tensor) -> Tensor:
        return reverse(x, [time_axis]) if lengths is None else reverse_sequence(x, lengths, time_axis, 1 - time_axis)

    return nest.map_structure(flip, values)


def bidirectional_dynamic_rnn(
    cell_fw: Cell,
    cell_bw: Cell,
    inputs: Nest[TensorLike],
    sequence_length: TensorLike | None = None,
    initial_state_fw: State | None = None,
    initial_state_bw: State | None = None,
    dtype: DTypeLike | None = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: ScopeLike | None = None,
) -> tuple[tuple[Any, Any], tuple[State, State]]:
    """The pair of outputs and the pair of last states of a forward and a backward run.

    The backward run starts at the end of each row's own length, and its outputs are put back in forward order.

    >>> with tf.Graph().as_default():
    ...     cells = [tf.compat.v1.nn.rnn_cell.GRUCell(size) for size in (4, 6)]
    ...     outputs, _ = tf.compat.v1.nn.bidirectional_dynamic_rnn(*cells, tf.ones([2, 5, 3]), dtype=tf.float32)
    ...     print(tf.concat(outputs, 2).shape)
    (2, 5, 10)
    """
    run = functools.partial(dynamic_rnn, sequence_length=sequence_length, dtype=dtype, time_major=time_major)
    flip: Callable[[Nest[TensorLike]], Nest[TensorLike]] = functools.partial(
        reversed_in_time, lengths=sequence_length, time_axis=0 if time_major else 1
    )
    with variable_scope(scope or "bidirectional_rnn"):
        with variable_scope("fw") as inner:
            forward, state_fw = run(cell_fw, inputs, initial_state=initial_state_fw, scope=inner)
        with variable_scope("bw") as inner:
            backward, state_bw = run(cell_bw, flip(inputs), initial_state=initial_state_bw, scope=inner)
    return (forward, flip(backward)), (state_fw, state_bw)


def _zero_rows(row: Tensor, count: int | Tensor) -> Tensor:
    rows = zeros(concat([[count], raw.Shape(row)], 0), row.dtype)
    rows.set_shape(TensorShape([count if isinstance(count, int) else None]).concatenate(row.shape))
    return rows


def raw_rnn(
    cell: Cell,
    loop_fn: Callable[..., tuple[Any, ...]],
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    scope: ScopeLike | None = None,
) -> tuple[Nest[TensorArray], State, State | None]:
    """A recurrence in which `loop_fn` chooses each input and state, what is emitted, and when rows finish."""
    assert_like_rnncell("cell", cell)
    if not callable(loop_fn):
        raise TypeError(f"Argument `loop_fn` must be a callable. Received: {loop_fn}.")
    with variable_scope(scope or "rnn"):
        start = convert(0)
        finished, inputs, state, model, extra = loop_fn(start, None, None, None)
        inputs, state = as_loop_state(inputs), as_loop_state(state)
        batch_size = next((x.dims[0] for x in nest.flatten(inputs) if x.dims and x.dims[0] is not None), None)
        batch_size = raw.Shape(nest.flatten(inputs)[0])[0] if batch_size is None else batch_size
        op_count.add(-2)  # as 1.15 makes the zeros, and below the next time
        if model is None:
            blank = zero_tensors(cell.output_size, batch_size, nest.flatten(state)[0].dtype)
        else:
            blank = nest.map_structure(lambda x: _zero_rows(x, batch_size), model)
        sinks = nest.map_structure(lambda x: TensorArray(x.dtype, 0, True, element_shape=x.shape), blank)

        def body(
            time: Tensor,
            finished: Tensor,
            inputs: Nest[TensorLike],
            sinks: Nest[TensorArray],
            state: State,
            carried: State,
        ) -> tuple[object, ...]:
            output, after = cell(inputs, state)
            done, following, after, emitted, changed = loop_fn(
                time + 1, output, after, None if extra is None else carried
            )
            op_count.add(-2)
            sinks = nest.map_structure(lambda sink, x: sink.write(time, x), sinks, rows_or(finished, blank, emitted))
            after = shaped_like(state, rows_or(finished, state, after))
            return (
                time + 1,
                shaped_like(finished, finished | done),
                shaped_like(inputs, following),
                sinks,
                after,
                carried if changed is None else changed,
            )

        loop = (start, convert(finished), inputs, sinks, state, start if extra is None else extra)
        *_, sinks, state, carried = while_loop(lambda _, finished, *rest: ~reduce_all(finished), body, loop)
        return sinks, state, None if extra is None else carried
