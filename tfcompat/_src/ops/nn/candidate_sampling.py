"""Candidate samplers, and the losses that use them in place of a full softmax."""

from __future__ import annotations

from collections.abc import Sequence

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.math import casting, reductions
from tfcompat._src.ops.nn import cross_entropy
from tfcompat._src.ops.nn.embedding import Table, embedding_lookup_v1
from tfcompat._src.ops.random.random_seed import seed_attrs
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType


def uniform_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Draws `num_sampled` classes below `range_max`, all equally likely.

    Returns them, then the expected counts of `true_classes` (int64, [batch, num_true]) and of the drawn classes. With
    `unique` no class comes twice, so `num_sampled` must not exceed `range_max`.
    """
    return raw.UniformCandidateSampler(
        true_classes, num_true, num_sampled, unique, range_max, name=name, **seed_attrs(seed)
    )


def log_uniform_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Draws `num_sampled` classes below `range_max`, favouring low numbers.

    Class `c` has a chance in proportion to `log((c + 2) / (c + 1))`, which suits a vocabulary sorted from frequent to
    rare. The results and `unique` are as in `uniform_candidate_sampler`.
    """
    return raw.LogUniformCandidateSampler(
        true_classes, num_true, num_sampled, unique, range_max, name=name, **seed_attrs(seed)
    )


def learned_unigram_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Draws classes in proportion to how often this op has seen them in `true_classes`.

    All start out equally likely, and the counts are not saved in checkpoints. The results and `unique` are as in
    `uniform_candidate_sampler`.
    """
    if range_max >= 2**31:
        raise ValueError(f"Value of range_max:{range_max} is too large to handle")
    return raw.LearnedUnigramCandidateSampler(
        true_classes, num_true, num_sampled, unique, range_max, name=name, **seed_attrs(seed)
    )


def fixed_unigram_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    vocab_file: str = "",
    distortion: float = 1.0,
    num_reserved_ids: int = 0,
    num_shards: int = 1,
    shard: int = 0,
    unigrams: Sequence[float] = (),
    seed: int | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Draws classes in proportion to given weights, each raised to the power `distortion`.

    The weights are `unigrams`, or else the last comma-separated field of each line of `vocab_file`. They follow
    `num_reserved_ids` classes of weight 0. The results and `unique` are as in `uniform_candidate_sampler`.
    """
    weights = vocab_file, distortion, num_reserved_ids, num_shards, shard, unigrams
    return raw.FixedUnigramCandidateSampler(
        true_classes, num_true, num_sampled, unique, range_max, *weights, name=name, **seed_attrs(seed)
    )


def all_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    seed: int | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Gives the classes 0 to `num_sampled - 1` in order, with expected counts of 1.

    With it, a sampled loss looks at every class.
    """
    return raw.AllCandidateSampler(true_classes, num_true, num_sampled, unique, name=name, **seed_attrs(seed))


def compute_accidental_hits(
    true_classes: TensorLike,
    sampled_candidates: TensorLike,
    num_true: int,
    seed: int | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Finds the sampled classes that are also true classes of a row.

    Returns three vectors: the rows, the positions in `sampled_candidates`, and the lowest float32 for each pair, to be
    added to its logit.
    """
    return raw.ComputeAccidentalHits(true_classes, sampled_candidates, num_true=num_true, name=name, **seed_attrs(seed))


def _accidental_hit_penalty(labels: Tensor, sampled: Tensor, dtype: DType) -> Tensor:
    """The lowest logit where a sampled class is also a true one, else 0.

    A dense mask keeps every shape fixed, so that a training step stays one compiled program.
    """
    positions = raw.Range(0, raw.Size(sampled), 1)
    repeats_later = raw.Equal(sampled[:, None], sampled) & (positions[:, None] < positions)
    hits = raw.Any(raw.Equal(labels[:, :, None], sampled), 1) & ~raw.Any(repeats_later, 1)
    return casting.cast(raw.SelectV2(hits, convert(dtypes.float32.min, dtypes.float32), 0.0), dtype)


def sampled_logits(
    weights: Table,
    biases: Table,
    labels: TensorLike,
    inputs: TensorLike,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Sequence[TensorLike] | None = None,
    subtract_log_q: bool = True,
    remove_accidental_hits: bool = False,
    partition_strategy: str = "mod",
    name: str | None = None,
    seed: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The logits of the true classes followed by those of the sampled ones, and the matching targets."""
    with op_scope(name, "compute_sampled_logits", [weights, biases, inputs, labels]):
        labels, inputs = casting.cast(convert(labels), dtypes.int64), convert(inputs)
        flat_labels = raw.Reshape(labels, [-1])
        if sampled_values is None:
            sampled_values = log_uniform_candidate_sampler(labels, num_true, num_sampled, True, num_classes, seed)
        sampled, true_counts, sampled_counts = (raw.StopGradient(each) for each in sampled_values)
        sampled = casting.cast(sampled, dtypes.int64)
        ids, true_total = raw.ConcatV2([flat_labels, sampled], 0), raw.Size(flat_labels)
        rows, offsets = (
            casting.cast(embedding_lookup_v1(each, ids, partition_strategy), inputs.dtype) for each in (weights, biases)
        )
        true_rows = raw.Reshape(rows[:true_total], [-1, num_true, raw.Shape(rows)[1]])
        true_logits = raw.Sum(inputs[:, None] * true_rows, 2) + raw.Reshape(offsets[:true_total], [-1, num_true])
        other_logits = raw.MatMul(inputs, rows[true_total:], transpose_b=True) + offsets[true_total:]
        if remove_accidental_hits:
            other_logits += _accidental_hit_penalty(raw.Reshape(labels, [-1, num_true]), sampled, inputs.dtype)
        if subtract_log_q:
            true_logits -= casting.cast(raw.Log(true_counts), inputs.dtype)
            other_logits -= casting.cast(raw.Log(sampled_counts), inputs.dtype)
        targets = raw.ConcatV2([raw.OnesLike(true_logits) / num_true, raw.ZerosLike(other_logits)], 1)
        return raw.ConcatV2([true_logits, other_logits], 1), targets


def nce_loss_v1(
    weights: Table,
    biases: Table,
    labels: TensorLike,
    inputs: TensorLike,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Sequence[TensorLike] | None = None,
    remove_accidental_hits: bool = False,
    partition_strategy: str = "mod",
    name: str | None = "nce_loss",
) -> Tensor:
    """Each example's logistic loss for telling its `labels` from `num_sampled` random classes.

    `weights` is [num_classes, dim], `biases` is [num_classes], `labels` is [batch, num_true] and `inputs` is [batch,
    dim]. Shards are read by `partition_strategy`, as in `embedding_lookup`. Without `sampled_values` the classes come
    from `log_uniform_candidate_sampler`.
    """
    problem = weights, biases, labels, inputs, num_sampled, num_classes, num_true, sampled_values
    logits, targets = sampled_logits(*problem, True, remove_accidental_hits, partition_strategy, name)
    op_count.add(33)
    return reductions.reduce_sum(cross_entropy.sigmoid_cross_entropy_with_logits(targets, logits, "sampled_losses"), 1)


def nce_loss(
    weights: Table,
    biases: Table,
    labels: TensorLike,
    inputs: TensorLike,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Sequence[TensorLike] | None = None,
    remove_accidental_hits: bool = False,
    name: str | None = "nce_loss",
) -> Tensor:
    """Each example's logistic loss for telling its `labels` from `num_sampled` random classes.

    `weights` is [num_classes, dim] or a list of shards of consecutive rows, `biases` is [num_classes], `labels` is
    [batch, num_true] and `inputs` is [batch, dim]. Without `sampled_values` the classes come from
    `log_uniform_candidate_sampler`, so number them from frequent to rare.
    """
    problem = weights, biases, labels, inputs, num_sampled, num_classes, num_true, sampled_values
    return nce_loss_v1(*problem, remove_accidental_hits, "div", name)


def sampled_softmax_loss_v1(
    weights: Table,
    biases: Table,
    labels: TensorLike,
    inputs: TensorLike,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Sequence[TensorLike] | None = None,
    remove_accidental_hits: bool = True,
    partition_strategy: str = "mod",
    name: str | None = "sampled_softmax_loss",
    seed: int | None = None,
) -> Tensor:
    """Each example's softmax cross-entropy over its `labels` and `num_sampled` random classes alone.

    It is a cheap estimate for training. The shapes, `partition_strategy` and the default sampler are as in `nce_loss`.
    """
    problem = weights, biases, labels, inputs, num_sampled, num_classes, num_true, sampled_values
    logits, targets = sampled_logits(*problem, True, remove_accidental_hits, partition_strategy, name, seed)
    op_count.add(12)
    return cross_entropy.softmax_cross_entropy_with_logits(
        raw.StopGradient(targets, name="labels_stop_gradient"), logits
    )


def sampled_softmax_loss(
    weights: Table,
    biases: Table,
    labels: TensorLike,
    inputs: TensorLike,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Sequence[TensorLike] | None = None,
    remove_accidental_hits: bool = True,
    seed: int | None = None,
    name: str | None = "sampled_softmax_loss",
) -> Tensor:
    """Each example's softmax cross-entropy over its `labels` and `num_sampled` random classes alone.

    It is a cheap estimate for training. The shapes and the default sampler are as in `nce_loss`. A sampled class that
    is one of the row's labels is left out, unless `remove_accidental_hits` is False.
    """
    problem = weights, biases, labels, inputs, num_sampled, num_classes, num_true, sampled_values
    return sampled_softmax_loss_v1(*problem, remove_accidental_hits, "div", name, seed)
