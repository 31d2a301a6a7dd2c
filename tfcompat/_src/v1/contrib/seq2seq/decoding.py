"""Decoders, the loop that runs one, and the loss of what it produced."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.static_values import constant_value
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.creation import zeros_like
from tfcompat._src.ops.array.gather import where
from tfcompat._src.ops.array.reshape import reshape, sizes_of
from tfcompat._src.ops.control_flow.tensor_array import TensorArray
from tfcompat._src.ops.control_flow.while_loop import while_loop
from tfcompat._src.ops.math.arithmetic import divide_no_nan
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.reductions import reduce_all, reduce_sum
from tfcompat._src.ops.nn import cross_entropy
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.nest import Nest
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.v1.contrib.seq2seq.helpers import Helper
from tfcompat._src.v1.layers.base import Layer
from tfcompat._src.v1.rnn.base import Cell, CellSize, State, assert_like_rnncell
from tfcompat._src.v1.rnn.dynamic_rnn import as_loop_state, rows_or, shaped_like, transpose_batch_time
from tfcompat._src.variables.arguments import ScopeLike
from tfcompat._src.variables.scope import variable_scope


class Decoder:
    """Subclasses give `initialize` and `step`, `batch_size`, `output_size` and `output_dtype`."""

    @property
    def tracks_own_finished(self) -> bool:
        return False

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Tensor) -> tuple[Nest[Tensor], State]:
        raise NotImplementedError


class BasicDecoderOutput(NamedTuple):
    """The cell's output after the output layer, and what the helper sampled from it."""

    rnn_output: Any
    sample_id: Any


class CellDecoder(Decoder):
    """A decoder that runs a cell and then, perhaps, a layer."""

    def __init__(self, cell: Cell, initial_state: State, output_layer: Layer | None) -> None:
        assert_like_rnncell("cell", cell)
        if output_layer is not None and not hasattr(output_layer, "compute_output_shape"):
            raise TypeError(f"output_layer must be a Layer, received: {type(output_layer)}")
        self._cell, self._initial_state, self._output_layer = cell, initial_state, output_layer

    def _rnn_output_size(self) -> CellSize:
        if self._output_layer is None:
            return self._cell.output_size
        batched = nest.map_structure(TensorShape([None]).concatenate, self._cell.output_size)
        return nest.map_structure(lambda shape: shape[1:], self._output_layer.compute_output_shape(batched))

    def _projected(self, outputs: Tensor) -> Tensor:
        return outputs if self._output_layer is None else self._output_layer(outputs)


class BasicDecoder(CellDecoder):
    """Samples from a cell's outputs, and picks its next inputs, as a helper says."""

    def __init__(self, cell: Cell, helper: Helper, initial_state: State, output_layer: Layer | None = None) -> None:
        super().__init__(cell, initial_state, output_layer)
        if not isinstance(helper, Helper):
            raise TypeError(f"helper must be a Helper, received: {type(helper)}")
        self._helper: Any = helper

    @property
    def batch_size(self) -> Tensor:
        return self._helper.batch_size

    @property
    def output_size(self) -> BasicDecoderOutput:
        return BasicDecoderOutput(self._rnn_output_size(), self._helper.sample_ids_shape)

    @property
    def output_dtype(self) -> BasicDecoderOutput:
        dtype = nest.flatten(self._initial_state)[0].dtype
        return BasicDecoderOutput(
            nest.map_structure(lambda _: dtype, self._rnn_output_size()), self._helper.sample_ids_dtype
        )

    def initialize(self, name: str | None = None) -> tuple[Tensor, Nest[Tensor], State]:
        """The first `(finished, inputs, state)`."""
        finished, inputs = self._helper.initialize()
        return finished, inputs, self._initial_state

    def step(
        self, time: Tensor, inputs: Nest[Tensor], state: State, name: str | None = None
    ) -> tuple[BasicDecoderOutput, State, Nest[Tensor], Tensor]:
        """Runs the cell once. Gives `(outputs, state, next inputs, finished)`."""
        with op_scope(name, "BasicDecoderStep"):
            outputs, state = self._cell(inputs, state)
            outputs = self._projected(outputs)
            ids = self._helper.sample(time=time, outputs=outputs, state=state)
            finished, inputs, state = self._helper.next_inputs(time=time, outputs=outputs, state=state, sample_ids=ids)
        return BasicDecoderOutput(outputs, ids), state, inputs, finished


def dynamic_decode(
    decoder: Decoder,
    output_time_major: bool = False,
    impute_finished: bool = False,
    maximum_iterations: TensorLike | None = None,
    parallel_iterations: int = 32,
    swap_memory: bool = False,
    scope: ScopeLike | None = None,
) -> tuple[Nest[Tensor], State, Tensor]:
    """Steps a decoder until every row is finished. Gives its outputs, its last state and the rows' lengths.

    Finished rows go on computing until the last one ends; with `impute_finished` their outputs are 0 and their state
    stays. `parallel_iterations` and `swap_memory` have no effect.
    """
    if not isinstance(decoder, Decoder):
        raise TypeError(f"Expected decoder to be type Decoder, but saw: {type(decoder)}")
    stepper: Any = decoder
    with variable_scope(scope, "decoder"):
        finished, inputs, state = as_loop_state(tuple(stepper.initialize()))
        limit = None if maximum_iterations is None else convert(maximum_iterations, dtypes.int32)
        with op_count.hidden():
            rows = constant_value(convert(stepper.batch_size))
        blanks = len(nest.flatten(stepper.output_size))  # 1.15 makes zeros for each
        op_count.add(blanks * (10 if is_tensor(stepper.batch_size) else 9) + 3 * (limit is not None))

        def sink(size: Any, dtype: DTypeLike) -> TensorArray:
            shape = None if is_tensor(size) else TensorShape([None if rows is None else int(rows)]).concatenate(size)
            return TensorArray(dtype, 0, True, element_shape=shape)

        def body(
            time: Tensor,
            sinks: Nest[TensorArray],
            state: State,
            inputs: Nest[Tensor],
            finished: Tensor,
            lengths: Tensor,
        ) -> tuple[object, ...]:
            outputs, after, following, done = stepper.step(time, inputs, state)
            if impute_finished:
                with op_count.counted_as(blanks, op_count.INVARIANT):
                    blank = nest.map_structure(zeros_like, outputs)
                outputs, after = rows_or(finished, blank, outputs), rows_or(finished, state, after)
            sinks = nest.map_structure(lambda array, x: array.write(time, x), sinks, outputs)
            done = done if stepper.tracks_own_finished else done | finished
            op_count.add(3)
            moved = (after, following, done, where(finished, lengths, time + 1))
            return time + 1, sinks, *shaped_like((state, inputs, finished, lengths), moved)

        sinks = nest.map_structure(sink, stepper.output_size, stepper.output_dtype)
        loop = (convert(0), sinks, state, inputs, finished, zeros_like(finished, dtypes.int32))
        _, sinks, state, _, _, lengths = while_loop(
            lambda *values: ~reduce_all(values[4]), body, loop, maximum_iterations=limit
        )
        outputs = nest.map_structure(lambda array: array.stack(), sinks)
        with contextlib.suppress(NotImplementedError):
            outputs, state = stepper.finalize(outputs, state, lengths)
        return outputs if output_time_major else nest.map_structure(transpose_batch_time, outputs), state, lengths


def sequence_loss(
    logits: TensorLike,
    targets: TensorLike,
    weights: TensorLike,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    sum_over_timesteps: bool = False,
    sum_over_batch: bool = False,
    softmax_loss_function: Callable[..., Tensor] | None = None,
    name: str | None = None,
) -> Tensor:
    """The weighted cross entropy of [batch, time, classes] logits, averaged over the chosen axes."""
    logits, targets, weights = convert(logits), convert(targets), convert(weights)
    for label, x, rank in (("Logits", logits, 3), ("Targets", targets, 2), ("Weights", weights, 2)):
        if len(x.dims or ()) != rank:
            raise ValueError(f"{label} must be a tensor of rank {rank}, but has shape {x.shape}")
    averaged = [axis for axis, wanted in enumerate((average_across_batch, average_across_timesteps)) if wanted]
    summed = [axis for axis, wanted in enumerate((sum_over_batch, sum_over_timesteps)) if wanted]
    if averaged and summed:
        raise ValueError("The average_across_* and sum_over_* options cannot be set to True at same time.")
    with op_scope(name, "sequence_loss", [logits, targets, weights]):
        measure = softmax_loss_function or cross_entropy.sparse_softmax_cross_entropy_with_logits
        with op_count.counted_as(8):
            rows = reshape(logits, [-1, sizes_of(logits)[2]])
        losses = measure(labels=reshape(targets, [-1]), logits=rows) * reshape(weights, [-1])
        axes = averaged or summed
        if len(axes) < 2:
            with op_count.counted_as(6):
                losses = reshape(losses, sizes_of(logits)[:2])
        if not axes:
            return losses
        counted = weights if averaged else cast(raw.NotEqual(weights, 0), losses.dtype)
        op_count.add(not averaged)
        return divide_no_nan(reduce_sum(losses, axes if len(axes) < 2 else None), reduce_sum(counted, axes))
