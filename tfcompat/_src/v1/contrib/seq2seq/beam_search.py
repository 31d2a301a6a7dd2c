"""Beam search."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.static_values import constant_value
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import sorting
from tfcompat._src.ops.array.concat import stack, tile, unstack
from tfcompat._src.ops.array.creation import ones_like, zeros_like
from tfcompat._src.ops.array.gather import gather, where
from tfcompat._src.ops.array.reshape import expand_dims, reshape, sizes_of
from tfcompat._src.ops.control_flow.tensor_array import TensorArray
from tfcompat._src.ops.control_flow.while_loop import while_loop
from tfcompat._src.ops.math import ranges
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.reductions import cumsum, reduce_all, reduce_max, reduce_mean, reduce_sum
from tfcompat._src.ops.nn import activations
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.nest import Nest
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.util import logs
from tfcompat._src.v1.contrib.seq2seq.attention_wrapper import AttentionWrapperState
from tfcompat._src.v1.contrib.seq2seq.decoding import CellDecoder
from tfcompat._src.v1.contrib.seq2seq.helpers import Embedding, as_embedder, checked_tokens
from tfcompat._src.v1.layers.base import Layer
from tfcompat._src.v1.rnn.base import Cell, State


class BeamSearchDecoderState(NamedTuple):
    """The cell's state and, for each [batch, beam], its log-probability, length and whether it has ended."""

    cell_state: State
    log_probs: Tensor
    finished: Tensor
    lengths: Tensor
    accumulated_attention_probs: Any


class BeamSearchDecoderOutput(NamedTuple):
    """One step's [batch, beam] scores and tokens, and the beam that each token continues."""

    scores: Any
    predicted_ids: Any
    parent_ids: Any


class FinalBeamSearchDecoderOutput(NamedTuple):
    """The tokens of each whole beam, best beam first, and every step's `BeamSearchDecoderOutput`."""

    predicted_ids: Any
    beam_search_decoder_output: BeamSearchDecoderOutput


def tile_batch(t: Nest[TensorLike], multiplier: int | Tensor, name: str | None = None) -> Nest[TensorLike]:
    """Repeats each row of each tensor `multiplier` times, in place."""

    def repeated(x: TensorLike) -> Tensor:
        x = convert(x)
        if not x.dims:
            raise ValueError("t must have statically known rank")
        with op_count.counted_as(19 + 2 * is_tensor(multiplier)):
            rows, *rest = sizes_of(x)
            return reshape(tile(expand_dims(x, 1), [1, multiplier, *[1] * len(rest)]), [rows * multiplier, *rest])

    with op_scope(name, "tile_batch"):
        return nest.map_structure(repeated, t)


def _of_beams(x: TensorLike, beams: Tensor) -> Tensor:
    return gather(x, beams, axis=1, batch_dims=1)


def gather_tree(
    step_ids: TensorLike,
    parent_ids: TensorLike,
    max_sequence_lengths: TensorLike,
    end_token: TensorLike,
    name: str | None = None,
) -> Tensor:
    """The [time, batch, beam] tokens of each final beam, traced back through its parents and ended by `end_token`."""
    with op_scope(name, "GatherTree"):
        ids, parents, lengths = convert(step_ids), convert(parent_ids), expand_dims(max_sequence_lengths, 1)
        steps, rows, width = unstack(raw.Shape(ids), 3)

        def back(count: Tensor, beams: Tensor, tokens: TensorArray) -> tuple[Tensor, Tensor, TensorArray]:
            time = steps - 1 - count
            live = time < lengths
            tokens = tokens.write(time, where(live, _of_beams(ids[time], beams), end_token))
            return count + 1, where(live, _of_beams(parents[time], beams), beams), tokens

        loop = (
            0,
            tile(ranges.range(width)[None], [rows, 1]),
            TensorArray(ids.dtype, steps, element_shape=ids.shape[1:]),
        )
        shapes = (TensorShape([]), TensorShape([None, None]), None)
        tokens = while_loop(lambda count, *_: count < steps, back, loop, shapes)[2].stack()
        ended = cumsum(cast(raw.Equal(tokens, end_token), dtypes.int32), 0) > 0
        tokens = where(ended, end_token, tokens)
        tokens.set_shape(ids.shape)
        return tokens


def _has_rows(x: Tensor | TensorArray) -> bool:
    if not isinstance(x, TensorArray) and x.dims is None:
        raise ValueError(f"Expected tensor ({x}) to have known rank, but ndims == None.")
    return not isinstance(x, TensorArray) and bool(x.dims)


def _attention_of(state: State) -> Tensor:
    states = [
        each
        for each in (state, *(state if isinstance(state, tuple) else ()))
        if isinstance(each, AttentionWrapperState)
    ]
    if not states:
        raise ValueError("coverage_penalty_weight must be 0.0 if no cell is attentional.")
    return reduce_mean(stack([reduce_mean(stack(nest.flatten(each.alignments)), 0) for each in states]), 0)


class BeamSearchDecoder(CellDecoder):
    """Keeps the `beam_width` best continuations of each row. The state must be tiled with `tile_batch`."""

    def __init__(
        self,
        cell: Cell,
        embedding: Embedding,
        start_tokens: TensorLike,
        end_token: TensorLike,
        initial_state: State,
        beam_width: int,
        output_layer: Layer | None = None,
        length_penalty_weight: TensorLike = 0.0,
        coverage_penalty_weight: TensorLike = 0.0,
        reorder_tensor_arrays: bool = True,
    ) -> None:
        super().__init__(cell, initial_state, output_layer)
        self._embedding_fn, self._beam_width = as_embedder(embedding), beam_width
        start, self._end_token = checked_tokens(start_tokens, end_token)
        self._rows, self._start_tokens = sizes_of(start)[0], tile(start[:, None], [1, beam_width])
        self._length_weight, self._coverage_weight = length_penalty_weight, coverage_penalty_weight
        self._uses_coverage = constant_value(convert(coverage_penalty_weight)) != 0
        self._reorder_tensor_arrays = reorder_tensor_arrays
        self._initial_cell_state, self._start_inputs = (
            self._split(initial_state),
            self._embedding_fn(self._start_tokens),
        )

    batch_size = property(lambda self: convert(self._rows))
    tracks_own_finished = property(lambda self: True)
    output_size = property(lambda self: BeamSearchDecoderOutput(*[TensorShape([self._beam_width])] * 3))

    @property
    def output_dtype(self) -> BeamSearchDecoderOutput:
        return BeamSearchDecoderOutput(nest.flatten(self._initial_cell_state)[0].dtype, dtypes.int32, dtypes.int32)

    def _split(self, values: State) -> Any:
        return nest.map_structure(
            lambda x: reshape(x, [self._rows, self._beam_width, *sizes_of(x)[1:]]) if _has_rows(x) else x, values
        )

    def _merged(self, values: State) -> Any:
        return nest.map_structure(
            lambda x: reshape(x, [self._rows * self._beam_width, *sizes_of(x)[2:]]) if _has_rows(x) else x, values
        )

    def initialize(self, name: str | None = None) -> tuple[Tensor, Tensor, BeamSearchDecoderState]:
        """The first `(finished, inputs, state)`."""
        lengths, dtype = zeros_like(self._start_tokens, dtypes.int64), self.output_dtype.scores
        # Only the first beam is live at the start, or all of them would pick the same tokens.
        finished = lengths + ranges.range(self._beam_width, dtype=dtypes.int64) > 0
        log_probs = where(finished, convert(-np.inf, dtype), convert(0, dtype))
        covered = _attention_of(self._initial_cell_state) if self._uses_coverage else ()
        state = BeamSearchDecoderState(self._initial_cell_state, log_probs, finished, lengths, covered)
        return finished, self._start_inputs, state

    def step(
        self, time: Tensor, inputs: Tensor, state: BeamSearchDecoderState, name: str | None = None
    ) -> tuple[BeamSearchDecoderOutput, BeamSearchDecoderState, Tensor, Tensor]:
        """Extends the beams by one token. Gives `(outputs, state, next inputs, finished)`."""
        with op_scope(name, "BeamSearchDecoderStep"):
            outputs, inner = self._split(tuple(self._cell(self._merged(inputs), self._merged(state.cell_state))))
            output, state = self._best(self._projected(outputs), state._replace(cell_state=inner))
            tokens = where(reduce_all(state.finished), self._start_tokens, output.predicted_ids)
            return output, state, self._embedding_fn(tokens), state.finished

    def _best(
        self, logits: Tensor, state: BeamSearchDecoderState
    ) -> tuple[BeamSearchDecoderOutput, BeamSearchDecoderState]:
        dtype, words = logits.dtype, sizes_of(logits)[-1]
        is_end, finished = raw.Equal(ranges.range(words), self._end_token), state.finished[..., None]
        only_end = where(is_end, convert(0, dtype), convert(dtype.min, dtype))
        totals = state.log_probs[..., None] + where(finished, only_end, activations.log_softmax(logits))
        lengths = cast(state.lengths[..., None] + cast(~finished & ~is_end, dtypes.int64), dtype)
        scores = totals / ((5.0 + lengths) ** self._length_weight / cast(6.0, dtype) ** self._length_weight)
        if self._uses_coverage:
            covered = state.accumulated_attention_probs + _attention_of(state.cell_state) * cast(~finished, dtype)
            state = state._replace(accumulated_attention_probs=covered)
            penalty = reduce_sum(
                raw.Log(raw.Minimum(where(raw.Equal(covered, 0), ones_like(covered), covered), 1.0)), 2, True
            )
            scores += penalty * cast(finished, dtype) * self._coverage_weight
        flat = [self._rows, self._beam_width * words]
        scores, best = sorting.top_k(reshape(scores, flat), self._beam_width)
        tokens, parents = best % words, best // words
        kept = nest.map_structure(lambda x: _of_beams(x, parents) if _has_rows(x) else x, state)
        state = kept._replace(
            log_probs=_of_beams(reshape(totals, flat), best),
            finished=kept.finished | raw.Equal(tokens, self._end_token),
            lengths=kept.lengths + cast(~kept.finished, dtypes.int64),
        )
        return BeamSearchDecoderOutput(scores, tokens, parents), state

    def _in_beam_order(self, array: Tensor | TensorArray, parents: Tensor, lengths: Tensor) -> Tensor | TensorArray:
        if not isinstance(array, TensorArray):
            return array
        dims = array.element_shape.static
        if not dims or (isinstance(self._rows, int) and dims[0] is not None and dims[1:2] != (None,)):
            # TensorFlow leaves these as they are, and programs written for it go on to stack them.
            logs.warning("A TensorArray with elements of shape %s is not put in beam order.", array.element_shape)
            return array
        values, steps, width = array.stack(), raw.Shape(parents)[0], self._beam_width
        own, live = zeros_like(parents) + ranges.range(width), ranges.range(steps)[:, None, None] < lengths
        traced = gather_tree(own, parents, reduce_max(lengths, 1), width + 1)
        by_beam = reshape(values, [steps, self._rows, width, -1])
        return reshape(gather(by_beam, where(live, traced, own), axis=2, batch_dims=2), raw.Shape(values))

    def finalize(
        self, outputs: BeamSearchDecoderOutput, final_state: BeamSearchDecoderState, sequence_lengths: Tensor
    ) -> tuple[FinalBeamSearchDecoderOutput, BeamSearchDecoderState]:
        """Traces each beam back through its parents. Gives a `FinalBeamSearchDecoderOutput` and the last state."""
        lengths = cast(final_state.lengths, dtypes.int32)
        tokens = gather_tree(outputs.predicted_ids, outputs.parent_ids, reduce_max(lengths, 1), self._end_token)
        if self._reorder_tensor_arrays:
            inner = nest.map_structure(
                lambda x: self._in_beam_order(x, outputs.parent_ids, lengths), final_state.cell_state
            )
            final_state = final_state._replace(cell_state=inner)
        return FinalBeamSearchDecoderOutput(tokens, outputs), final_state
