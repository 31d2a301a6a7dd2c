"""`legacy_seq2seq`: encoders, decoders and losses over Python lists of steps."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.concat import stack
from tfcompat._src.ops.array.creation import zeros
from tfcompat._src.ops.array.reshape import reshape
from tfcompat._src.ops.control_flow.cond import cond
from tfcompat._src.ops.math import arithmetic
from tfcompat._src.ops.math.arithmetic import tanh
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.matmul import tensordot
from tfcompat._src.ops.math.reductions import argmax, reduce_sum
from tfcompat._src.ops.nn import activations, cross_entropy
from tfcompat._src.ops.nn.embedding import embedding_lookup_v1
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.v1.contrib.rnn.cells import linear
from tfcompat._src.v1.contrib.rnn.wrappers import EmbeddingWrapper, OutputProjectionWrapper
from tfcompat._src.v1.rnn.base import Cell, State
from tfcompat._src.v1.rnn.static_rnn import static_rnn
from tfcompat._src.variables.arguments import ScopeLike
from tfcompat._src.variables.scope import get_variable, get_variable_scope, variable_scope

Decoded: TypeAlias = tuple[list[Tensor], State]  # each step's output, and the last state
LoopFunction: TypeAlias = Callable[[Tensor, int], Tensor]  # (the last output, the step's number) -> its input


def _steps(
    decoder_inputs: Iterable[Tensor], loop_function: LoopFunction | None, outputs: Sequence[Tensor]
) -> Iterator[Tensor]:
    """Each step's input, given the `outputs` so far. After the first step, variables are reused."""
    for number, given in enumerate(decoder_inputs):
        if number:
            get_variable_scope().reuse_variables()
            if loop_function is not None:
                with variable_scope("loop_function", reuse=True):
                    given = loop_function(outputs[-1], number)
        yield given


def rnn_decoder(
    decoder_inputs: Iterable[Tensor],
    initial_state: State,
    cell: Cell,
    loop_function: LoopFunction | None = None,
    scope: ScopeLike | None = None,
) -> Decoded:
    """The outputs and the last state. With `loop_function`, inputs after the first are made from outputs."""
    outputs: list[Tensor] = []
    with variable_scope(scope or "rnn_decoder"):
        state = initial_state
        for step in _steps(decoder_inputs, loop_function, outputs):
            output, state = cell(step, state)
            outputs.append(output)
    return outputs, state


def basic_rnn_seq2seq(
    encoder_inputs: Sequence[Tensor],
    decoder_inputs: Sequence[Tensor],
    cell: Cell,
    dtype: DTypeLike = dtypes.float32,
    scope: ScopeLike | None = None,
) -> Decoded:
    """Encodes with a copy of `cell`, then decodes from that state with `cell`. Gives the outputs and the last state."""
    with variable_scope(scope or "basic_rnn_seq2seq"):
        return rnn_decoder(decoder_inputs, static_rnn(copy.deepcopy(cell), encoder_inputs, dtype=dtype)[1], cell)


def tied_rnn_seq2seq(
    encoder_inputs: Sequence[Tensor],
    decoder_inputs: Sequence[Tensor],
    cell: Cell,
    loop_function: LoopFunction | None = None,
    dtype: DTypeLike = dtypes.float32,
    scope: ScopeLike | None = None,
) -> Decoded:
    """`basic_rnn_seq2seq` in which the encoder and the decoder share their variables."""
    with variable_scope("combined_tied_rnn_seq2seq") as outer:
        scope = scope or "tied_rnn_seq2seq"
        _, state = static_rnn(cell, encoder_inputs, dtype=dtype, scope=scope)
        outer.reuse_variables()
        return rnn_decoder(decoder_inputs, state, cell, loop_function, scope)


def extract_argmax_and_embed(
    embedding: TensorLike, output_projection: tuple[TensorLike, TensorLike] | None = None, update_embedding: bool = True
) -> LoopFunction:
    """The loop function that feeds a decoder its likeliest token."""

    def loop_function(previous: Tensor, _: int) -> Tensor:
        logits = previous if output_projection is None else activations.xw_plus_b(previous, *output_projection)
        embedded = embedding_lookup_v1(embedding, argmax(logits, 1))
        return embedded if update_embedding else raw.StopGradient(embedded)

    return loop_function


def _embedded(
    tokens: Sequence[Tensor],
    shape: list[int],
    projection: tuple[TensorLike, TensorLike] | None,
    feed_previous: bool,
    update_embedding: bool,
) -> tuple[Iterator[Tensor], LoopFunction | None]:
    table = get_variable("embedding", shape)
    loop_function = extract_argmax_and_embed(table, projection, update_embedding) if feed_previous else None
    return (embedding_lookup_v1(table, step) for step in tokens), loop_function


def embedding_rnn_decoder(
    decoder_inputs: Sequence[Tensor],
    initial_state: State,
    cell: Cell,
    num_symbols: int,
    embedding_size: int,
    output_projection: tuple[TensorLike, TensorLike] | None = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    scope: ScopeLike | None = None,
) -> Decoded:
    """`rnn_decoder` over token ids, which it looks up in a variable `embedding`.

    With `feed_previous` only the first input is read, and each later one is the likeliest token of the last output.
    """
    with variable_scope(scope or "embedding_rnn_decoder"):
        steps, loop_function = _embedded(
            decoder_inputs,
            [num_symbols, embedding_size],
            output_projection,
            feed_previous,
            update_embedding_for_previous,
        )
        return rnn_decoder(steps, initial_state, cell, loop_function)


def _by_feeding(feed_previous: bool | Tensor, decode: Callable[[bool, bool], Decoded]) -> Decoded:
    """`decode(feed, update_embedding)`, in two branches that share variables if `feed_previous` is a tensor."""
    if isinstance(feed_previous, bool):
        return decode(feed_previous, True)

    def branch(feed: bool) -> Decoded:
        with variable_scope(get_variable_scope(), reuse=None if feed else True):
            return decode(feed, False)

    return cond(feed_previous, lambda: branch(True), lambda: branch(False))


def embedding_rnn_seq2seq(
    encoder_inputs: Sequence[Tensor],
    decoder_inputs: Sequence[Tensor],
    cell: Cell,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    output_projection: tuple[TensorLike, TensorLike] | None = None,
    feed_previous: bool | Tensor = False,
    dtype: DTypeLike | None = None,
    scope: ScopeLike | None = None,
) -> Decoded:
    """An encoder and a decoder over token ids, each with its own embedding. Gives the outputs and the last state.

    The outputs are logits, unless `output_projection` is given, which the caller then applies. `feed_previous` is a
    bool or a tensor.
    """
    with variable_scope(scope or "embedding_rnn_seq2seq", dtype=dtype) as opened:
        encoder = EmbeddingWrapper(copy.deepcopy(cell), num_encoder_symbols, embedding_size)
        _, state = static_rnn(encoder, encoder_inputs, dtype=opened.dtype)
        cell = OutputProjectionWrapper(cell, num_decoder_symbols) if output_projection is None else cell
        decode = functools.partial(
            embedding_rnn_decoder, decoder_inputs, state, cell, num_decoder_symbols, embedding_size, output_projection
        )
        return _by_feeding(feed_previous, decode)


def attention_decoder(
    decoder_inputs: Sequence[Tensor],
    initial_state: State,
    attention_states: Tensor,
    cell: Cell,
    output_size: int | None = None,
    num_heads: int = 1,
    loop_function: LoopFunction | None = None,
    dtype: DTypeLike | None = None,
    scope: ScopeLike | None = None,
    initial_state_attention: bool = False,
) -> Decoded:
    """A decoder that reads `attention_states` with additive attention at each step."""
    if not decoder_inputs or num_heads < 1:
        raise ValueError("An attention decoder needs at least 1 input and 1 head.")
    if (size := attention_states.shape.as_list()[2]) is None:
        raise ValueError(f"Shape[2] of attention_states must be known: {attention_states.shape}")
    outputs: list[Tensor] = []
    with variable_scope(scope or "attention_decoder", dtype=dtype) as opened:
        heads, is_sized = [], attention_states.shape[1:2].is_fully_defined()
        op_count.add(7 if is_sized else 15)  # 1.15 reads the sizes and makes the states an image
        for number in range(num_heads):
            kernel = get_variable(f"AttnW_{number}", [1, 1, size, size])
            with op_count.counted_as(1, op_count.Backward(5, gates=3)):
                keys = tensordot(attention_states, reshape(kernel, [size, size]), 1)
            heads.append((keys, get_variable(f"AttnV_{number}", [size])))

        def attend(state: State) -> list[Tensor]:
            contexts = []
            for number, (keys, v) in enumerate(heads):
                with variable_scope(f"Attention_{number}"):
                    query = linear(state, size, True)
                with op_count.counted_as(15 if is_sized else 18):
                    scores = reduce_sum(v * tanh(keys + query[:, None]), 2)
                    contexts.append(reduce_sum(raw.Softmax(scores)[..., None] * attention_states, 1))
            return contexts

        state = initial_state
        with op_count.counted_as(2 + 2 * num_heads):
            contexts = [zeros([raw.Shape(decoder_inputs[0])[0], size], opened.dtype)] * num_heads
        contexts = attend(state) if initial_state_attention else contexts
        for step in _steps(decoder_inputs, loop_function, outputs):
            output, state = cell(linear([step, *contexts], step.shape.as_list()[1], True), state)
            with variable_scope(
                get_variable_scope(), reuse=initial_state_attention or None, auxiliary_name_scope=False
            ):
                contexts = attend(state)
            with variable_scope("AttnOutputProjection"):
                outputs.append(linear([output, *contexts], output_size or cell.output_size, True))
    return outputs, state


def embedding_attention_decoder(
    decoder_inputs: Sequence[Tensor],
    initial_state: State,
    attention_states: Tensor,
    cell: Cell,
    num_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_size: int | None = None,
    output_projection: tuple[TensorLike, TensorLike] | None = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    dtype: DTypeLike | None = None,
    scope: ScopeLike | None = None,
    initial_state_attention: bool = False,
) -> Decoded:
    """`attention_decoder` over token ids, embedded and fed back as in `embedding_rnn_decoder`."""
    with variable_scope(scope or "embedding_attention_decoder", dtype=dtype):
        steps, loop_function = _embedded(
            decoder_inputs,
            [num_symbols, embedding_size],
            output_projection,
            feed_previous,
            update_embedding_for_previous,
        )
        return attention_decoder(
            list(steps),
            initial_state,
            attention_states,
            cell,
            output_size,
            num_heads,
            loop_function,
            initial_state_attention=initial_state_attention,
        )


def embedding_attention_seq2seq(
    encoder_inputs: Sequence[Tensor],
    decoder_inputs: Sequence[Tensor],
    cell: Cell,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_projection: tuple[TensorLike, TensorLike] | None = None,
    feed_previous: bool | Tensor = False,
    dtype: DTypeLike | None = None,
    scope: ScopeLike | None = None,
    initial_state_attention: bool = False,
) -> Decoded:
    """`embedding_rnn_seq2seq` whose decoder attends to all of the encoder's outputs."""
    with variable_scope(scope or "embedding_attention_seq2seq", dtype=dtype) as opened:
        encoder = EmbeddingWrapper(copy.deepcopy(cell), num_encoder_symbols, embedding_size)
        encoded, state = static_rnn(encoder, encoder_inputs, dtype=opened.dtype)
        cell = OutputProjectionWrapper(cell, num_decoder_symbols) if output_projection is None else cell
        with op_count.counted_as(2 * len(encoded) + 2):
            states = stack(encoded, 1)
        decode = functools.partial(
            embedding_attention_decoder,
            decoder_inputs,
            state,
            states,
            cell,
            num_decoder_symbols,
            embedding_size,
            num_heads,
            None,
            output_projection,
            initial_state_attention=initial_state_attention,
        )
        return _by_feeding(feed_previous, decode)


def sequence_loss_by_example(
    logits: Sequence[Tensor],
    targets: Sequence[Tensor],
    weights: Sequence[Tensor],
    average_across_timesteps: bool = True,
    softmax_loss_function: Callable[..., Tensor] | None = None,
    name: str | None = None,
) -> Tensor:
    """Each row's weighted cross entropy, summed or averaged over the steps."""
    if not len(logits) == len(targets) == len(weights):
        raise ValueError(
            f"Lengths of logits, weights, and targets must be the same {len(logits)}, {len(weights)}, {len(targets)}."
        )

    def measure(scores: Tensor, labels: Tensor) -> Tensor:
        if softmax_loss_function is not None:
            return softmax_loss_function(labels=labels, logits=scores)
        return cross_entropy.sparse_softmax_cross_entropy_with_logits(reshape(labels, [-1]), scores)

    with op_scope(name, "sequence_loss_by_example"):
        losses = arithmetic.add_n(
            [measure(scores, labels) * weight for scores, labels, weight in zip(logits, targets, weights)]
        )
        return (
            losses / (arithmetic.add_n([convert(each, losses.dtype) for each in weights]) + 1e-12)
            if average_across_timesteps
            else losses
        )


def sequence_loss(
    logits: Sequence[Tensor],
    targets: Sequence[Tensor],
    weights: Sequence[Tensor],
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    softmax_loss_function: Callable[..., Tensor] | None = None,
    name: str | None = None,
) -> Tensor:
    """The sum of `sequence_loss_by_example`, divided by the batch size if `average_across_batch`."""
    with op_scope(name, "sequence_loss"):
        cost = reduce_sum(
            sequence_loss_by_example(logits, targets, weights, average_across_timesteps, softmax_loss_function)
        )
        return cost / cast(raw.Shape(targets[0])[0], cost.dtype) if average_across_batch else cost


def model_with_buckets(
    encoder_inputs: Sequence[Tensor],
    decoder_inputs: Sequence[Tensor],
    targets: Sequence[Tensor],
    weights: Sequence[Tensor],
    buckets: Sequence[tuple[int, int]],
    seq2seq: Callable[[Sequence[Tensor], Sequence[Tensor]], Decoded],
    softmax_loss_function: Callable[..., Tensor] | None = None,
    per_example_loss: bool = False,
    name: str | None = None,
) -> tuple[list[list[Tensor]], list[Tensor]]:
    """The outputs and the loss of one model for each (encoder length, decoder length), all sharing variables."""
    for label, steps, side in (("encoder_inputs", encoder_inputs, 0), ("targets", targets, 1), ("weights", weights, 1)):
        if len(steps) < buckets[-1][side]:
            raise ValueError(
                f"Length of {label} ({len(steps)}) must be at least that of last bucket ({buckets[-1][side]})."
            )
    measure: Callable[..., Tensor] = sequence_loss_by_example if per_example_loss else sequence_loss
    outputs: list[list[Tensor]] = []
    losses = []
    with op_scope(name, "model_with_buckets"):
        for read, written in buckets:
            with variable_scope(get_variable_scope(), reuse=bool(outputs) or None):
                outputs.append(seq2seq(encoder_inputs[:read], decoder_inputs[:written])[0])
                losses.append(
                    measure(
                        outputs[-1], targets[:written], weights[:written], softmax_loss_function=softmax_loss_function
                    )
                )
    return outputs, losses
