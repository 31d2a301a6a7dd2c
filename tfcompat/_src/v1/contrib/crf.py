"""Linear-chain conditional random fields over [batch, time, tags] scores."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.concat import concat, stack
from tfcompat._src.ops.array.creation import zeros_like
from tfcompat._src.ops.array.gather import gather, gather_nd, sequence_mask, where
from tfcompat._src.ops.array.reshape import expand_dims, transpose
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.reductions import argmax, reduce_logsumexp, reduce_max, reduce_sum
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.v1.rnn.dynamic_rnn import reversed_in_time, scan_cell, transpose_batch_time
from tfcompat._src.variables.scope import get_variable


def _counted(inputs: TensorLike, *ops: int) -> AbstractContextManager[None]:
    """Counts as 1.15's `ops` for inputs whose sizes are known: all, all but the batch, all but the steps, neither."""
    batch, steps = (getattr(inputs, "dims", None) or (None, None))[:2]
    return op_count.counted_as(ops[(batch is None) + 2 * (steps is None)])


def _mask(lengths: TensorLike, like: TensorLike, dtype: DTypeLike) -> Tensor:
    return sequence_mask(lengths, raw.Shape(like)[1], dtype)


def _transitions(matrix: TensorLike, steps: TensorLike) -> Tensor:
    """A single step has no transition, and so no gradient for one."""
    return raw.StopGradient(matrix) if (convert(steps).dims or ())[1:2] == (1,) else convert(matrix)


def crf_unary_score(tag_indices: TensorLike, sequence_lengths: TensorLike, inputs: TensorLike) -> Tensor:
    """For each row, the sum of its tags' scores in [batch, time, tags] `inputs`, up to its length."""
    inputs = convert(inputs)
    scores = gather(inputs, expand_dims(tag_indices, 2), axis=2, batch_dims=2)[..., 0]
    return reduce_sum(scores * _mask(sequence_lengths, inputs, inputs.dtype), 1)


def crf_binary_score(tag_indices: TensorLike, sequence_lengths: TensorLike, transition_params: TensorLike) -> Tensor:
    """For each row, the sum of `transition_params[tag, next tag]` over its steps, up to its length."""
    tags, transitions = convert(tag_indices), _transitions(transition_params, tag_indices)
    scores = gather_nd(transitions, stack([tags[:, :-1], tags[:, 1:]], 2))
    return reduce_sum(scores * _mask(sequence_lengths, tags, scores.dtype)[:, 1:], 1)


def crf_sequence_score(
    inputs: TensorLike, tag_indices: TensorLike, sequence_lengths: TensorLike, transition_params: TensorLike
) -> Tensor:
    """Each row's unnormalized score for its tags: `crf_unary_score` plus `crf_binary_score`."""
    with _counted(inputs, 99, 99, 133, 133):
        return crf_unary_score(tag_indices, sequence_lengths, inputs) + crf_binary_score(
            tag_indices, sequence_lengths, transition_params
        )


def _later_steps(
    step: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]],
    inputs: Tensor,
    lengths: Tensor,
    dtype: DTypeLike | None = None,
) -> tuple[Tensor, Tensor]:
    """Scans all steps but the first, whose scores are the first state."""
    steps = transpose_batch_time(inputs)
    return scan_cell(step, inputs.shape.as_list()[2], steps[1:], steps[0], raw.Maximum(lengths - 1, 0), dtype)


def crf_log_norm(inputs: TensorLike, sequence_lengths: TensorLike, transition_params: TensorLike) -> Tensor:
    """The logarithm of the sum of all tag sequences' exponentiated scores; 0 for an empty row."""
    lengths, transitions = cast(sequence_lengths, dtypes.int32), _transitions(transition_params, inputs)

    def step(scores: Tensor, alphas: Tensor) -> tuple[Tensor, Tensor]:
        return (scores + reduce_logsumexp(alphas[:, :, None] + transitions, 1),) * 2

    with _counted(inputs, 163, 173, 195, 206):
        norms = reduce_logsumexp(_later_steps(step, convert(inputs), lengths)[1], 1)
        return where(lengths > 0, norms, zeros_like(norms))


def crf_multitag_sequence_score(
    inputs: TensorLike, tag_bitmap: TensorLike, sequence_lengths: TensorLike, transition_params: TensorLike
) -> Tensor:
    """`crf_log_norm` over the sequences that `tag_bitmap` allows."""
    inputs = convert(inputs)
    allowed = where(cast(tag_bitmap, dtypes.bool), inputs, convert(-np.inf, inputs.dtype))
    return crf_log_norm(allowed, sequence_lengths, transition_params)


def crf_log_likelihood(
    inputs: TensorLike,
    tag_indices: TensorLike,
    sequence_lengths: TensorLike,
    transition_params: TensorLike | None = None,
) -> tuple[Tensor, TensorLike]:
    """Each row's log-likelihood, and the transition matrix, which is a new variable unless given."""
    inputs = convert(inputs)
    if transition_params is None:
        transition_params = get_variable("transitions", [inputs.shape.as_list()[2]] * 2)
    score = crf_sequence_score(inputs, tag_indices, sequence_lengths, transition_params)
    return score - crf_log_norm(inputs, sequence_lengths, transition_params), transition_params


def crf_decode(
    potentials: TensorLike, transition_params: TensorLike, sequence_length: TensorLike
) -> tuple[Tensor, Tensor]:
    """The best tags, which are 0 past each row's length, and their score."""
    lengths, transitions = cast(sequence_length, dtypes.int32), _transitions(transition_params, potentials)

    def forward(scores: Tensor, best: Tensor) -> tuple[Tensor, Tensor]:
        paths = best[:, :, None] + transitions
        return argmax(paths, 1, dtypes.int32), scores + reduce_max(paths, 1)

    def backward(pointers: Tensor, tags: Tensor) -> tuple[Tensor, Tensor]:
        return (gather(pointers, tags, axis=1, batch_dims=1),) * 2

    with _counted(potentials, 271, 291, 291, 313):
        pointers, best = _later_steps(forward, convert(potentials), lengths, dtypes.int32)
        last, links = argmax(best, 1, dtypes.int32)[:, None], raw.Maximum(lengths - 1, 0)
        earlier, _ = scan_cell(backward, 1, reversed_in_time(pointers, links), last, links)
        return reversed_in_time(concat([last, transpose(earlier[..., 0])], 1), lengths, 1), reduce_max(best, 1)


def viterbi_decode(score: np.ndarray, transition_params: np.ndarray) -> tuple[list[np.intp], np.number]:
    """The best tags of one [time, tags] NumPy array, and their score."""
    best, pointers = score[0], []
    for row in score[1:]:
        paths = best[:, None] + transition_params
        pointers.append(paths.argmax(0).astype(np.int32))
        best = row + paths.max(0)
    tags = [np.argmax(best)]
    for row in pointers[::-1]:
        tags.append(row[tags[-1]])
    return tags[::-1], np.max(best)
