"""Samplers of negative classes, for losses over large vocabularies."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfcompat._src.formats.files.file_object import GFile
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import merge_dim, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.nn.kernels.philox_draws import Draws
from tfcompat._src.ops.shared import philox
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.cell import Cell
from tfcompat._src.types.checks import invalid

_BLOCKS_PER_SAMPLE = 512
_STREAM_WORDS = 6
Distribution = tuple[Callable[[Draws, int], Array], Callable[[Array], Array]]  # draws classes; gives their chances


def _true_dims(true_classes: Tensor, num_true: int) -> Dims:
    rows, columns = with_rank(true_classes.dims, 2, "true_classes must be a matrix")
    return rows, merge_dim(
        columns, num_true, f"true_classes must have num_true columns, expected: {num_true} was: {columns}"
    )


def _sampled_shapes(true_classes: Tensor, *, num_true: int, num_sampled: int) -> list[Dims]:
    if min(num_true, num_sampled) < 1:
        raise ValueError(f"num_true and num_sampled must be at least 1, but are {num_true} and {num_sampled}")
    rows, _ = with_rank(true_classes.dims, 2, "true_classes must be a matrix")
    return [(num_sampled,), (rows, num_true), (num_sampled,)]


def _sample(state: Cell, true_classes: Array, distribution: Distribution, attrs: dict[str, Any]) -> tuple[Array, ...]:
    (draw, chance), wanted, limit = distribution, attrs["num_sampled"], attrs["range_max"]
    _check_true(true_classes, attrs["num_true"])
    if limit < 1 or (attrs["unique"] and wanted > limit):
        raise invalid("Sampler's range is too small.")
    if true_classes.size and not 0 <= true_classes.min() <= true_classes.max() < limit:
        raise invalid(
            f"`true_candidate` out of range [0, {limit}), received {true_classes.min()} to {true_classes.max()}"
        )
    words = state.peek()
    stream = words[:_STREAM_WORDS]
    state.write(np.concatenate([philox.skipped(np, stream, wanted * _BLOCKS_PER_SAMPLE), words[_STREAM_WORDS:]]))
    draws, tries = Draws(stream), wanted
    sampled = draw(draws, wanted * (2 if attrs["unique"] else 1))
    if attrs["unique"]:
        while len(firsts := np.unique(sampled, return_index=True)[1]) < wanted:
            if len(sampled) > 2**12 * limit + 2**20:
                raise invalid(f"Could not draw {wanted} different classes: too few of them have a chance.")
            sampled = np.concatenate([sampled, draw(draws, len(sampled))])
        firsts = np.sort(firsts)[:wanted]
        sampled, tries = sampled[firsts], int(firsts[-1]) + 1

    def expected_count(classes: Array) -> Array:
        each = chance(classes).astype(np.float32)
        return each * wanted if tries == wanted else -np.expm1(tries * np.log1p(-each))

    return sampled, expected_count(true_classes), expected_count(sampled)


def _check_true(true_classes: Array, num_true: int) -> None:
    if true_classes.shape[1] != num_true:
        raise invalid(f"true_classes must have num_true columns, expected: {num_true} was: {true_classes.shape[1]}")


def _sampler(
    name: str, attrs: str = "range_max: int", state: Callable[..., Cell] = philox.stream_cell
) -> Callable[[Callable[..., tuple[Array, ...]]], None]:
    """Registers a kernel that takes every attribute by `**`."""

    def register(kernel: Callable[..., tuple[Array, ...]]) -> None:
        defined = op(
            name=name,
            inputs="true_classes: int64",
            outputs="sampled_candidates: int64, true_expected_count: float32, sampled_expected_count: float32",
            attrs=f"num_true: int; num_sampled: int; unique: bool; {attrs}; seed: int = 0; seed2: int = 0",
            shape=_sampled_shapes,
            state=state,
            host=True,
        )(kernel)
        defined.kernel_attr_names = defined.attrs_taken_by(kernel)
        defined.no_gradient()

    return register


@_sampler("UniformCandidateSampler")
def _uniform(state: Cell, true_classes: Array, **attrs: Any) -> tuple[Array, ...]:
    limit = attrs["range_max"]

    def draw(draws: Draws, count: int) -> Array:
        return philox.join_words(draws.words(2 * count)) % np.uint64(limit)

    return _sample(state, true_classes, (draw, lambda classes: np.full(classes.shape, 1 / limit)), attrs)


@_sampler("LogUniformCandidateSampler")
def _log_uniform(state: Cell, true_classes: Array, **attrs: Any) -> tuple[Array, ...]:
    limit = attrs["range_max"]
    span = math.log1p(max(limit, 0))

    def draw(draws: Draws, count: int) -> Array:
        return (np.exp(draws.doubles(count) * span).astype(np.int64) - 1) % limit

    return _sample(state, true_classes, (draw, lambda classes: np.log((classes + 2.0) / (classes + 1.0)) / span), attrs)


@_sampler("AllCandidateSampler", "")
def _all(state: Cell, true_classes: Array, **attrs: Any) -> tuple[Array, ...]:
    _check_true(true_classes, attrs["num_true"])
    return np.arange(attrs["num_sampled"]), np.ones(true_classes.shape), np.ones(attrs["num_sampled"])


def _counting_state(*, seed: int, seed2: int, range_max: int) -> Cell:
    """The stream, followed by a count for each class."""
    words = np.concatenate([philox.seeded_stream(seed, seed2), np.ones(max(range_max, 0), np.uint32)])
    return Cell(dtypes.uint32, words.shape, "class counts", words)


def _learned(state: Cell, true_classes: Array, **attrs: Any) -> tuple[Array, ...]:
    counts = state.peek()[_STREAM_WORDS:]
    running = np.cumsum(counts, dtype=np.int64)

    def draw(draws: Draws, count: int) -> Array:
        return np.searchsorted(running, draws.many_below(int(running[-1]), count), "right")

    results = _sample(state, true_classes, (draw, lambda classes: counts[classes] / running[-1]), attrs)
    words = state.peek().copy()
    np.add.at(words, true_classes.ravel() + _STREAM_WORDS, np.uint32(1))
    state.write(words)
    return results


_sampler("LearnedUnigramCandidateSampler", state=_counting_state)(_learned)
_sampler("ThreadUnsafeUnigramCandidateSampler", state=_counting_state)(_learned)


def _alias_table(weights: Array) -> tuple[Array, Array]:
    """Walker's alias method: each class keeps a share of its own slot, and gives the rest to one other."""
    shares = (weights.astype(np.float64) * len(weights) / weights.sum(dtype=np.float64)).tolist()
    others = list(range(len(shares)))
    light, heavy = [i for i in others if shares[i] < 1], [i for i in others if shares[i] >= 1]
    while light and heavy:
        taker, giver = light.pop(), heavy.pop()
        others[taker] = giver
        shares[giver] -= 1 - shares[taker]
        (light if shares[giver] < 1 else heavy).append(giver)
    return np.array(shares, np.float32), np.array(others)


@functools.lru_cache(maxsize=8)
def _fixed_distribution(
    range_max: int,
    vocab_file: str,
    distortion: float,
    num_reserved_ids: int,
    num_shards: int,
    shard: int,
    unigrams: Sequence[float],
) -> Distribution:
    if bool(vocab_file) == bool(unigrams):
        raise invalid(f"Must {'only ' if vocab_file else ''}provide one of vocab_file and unigrams.")
    if num_reserved_ids < 0 or not 0 <= shard < num_shards:
        raise invalid("num_reserved_ids may not be negative, and shard must lie in [0, num_shards).")
    if vocab_file:
        with GFile(vocab_file, "rb") as lines:
            try:
                unigrams = [float(line.rsplit(b",", 1)[-1]) for line in lines if line.strip()]
            except ValueError as error:
                raise invalid(f"Wrong vocabulary format in {vocab_file}: {error}") from None
    weights = np.concatenate(
        [np.zeros(num_reserved_ids, np.float32), np.array(unigrams, np.float32) ** np.float32(distortion)]
    )
    weights = weights[shard::num_shards]
    if len(weights) != range_max or not range_max:
        raise invalid(f"range is {range_max} must be equal to weights size {len(weights)}")
    (shares, others), total = _alias_table(weights), np.cumsum(weights)[-1]

    def draw(draws: Draws, count: int) -> Array:
        words = draws.words(2 * count)
        while len(biased := np.flatnonzero(words[1::2] < 2**32 % range_max)):  # such a word is drawn again
            words = np.concatenate([np.delete(words, 2 * biased[0] + 1), draws.words(1)])
        slots = words[1::2] % range_max
        return np.where(philox.unit_floats(words[::2], dtypes.float32) < shares[slots], slots, others[slots])

    return draw, lambda classes: weights[classes] / total


@_sampler(
    "FixedUnigramCandidateSampler",
    "range_max: int; vocab_file: string = ''; distortion: float = 1; num_reserved_ids: int = 0; num_shards: int = 1;"
    "shard: int = 0; unigrams: list(float) = []",
)
def _fixed(state: Cell, true_classes: Array, **attrs: Any) -> tuple[Array, ...]:
    names = ("range_max", "vocab_file", "distortion", "num_reserved_ids", "num_shards", "shard", "unigrams")
    return _sample(state, true_classes, _fixed_distribution(*(attrs[name] for name in names)), attrs)


def _hits_shapes(true_classes: Tensor, sampled_candidates: Tensor, *, num_true: int) -> list[Dims]:
    _true_dims(true_classes, num_true)
    with_rank(sampled_candidates.dims, 1, "sampled_candidates must be a vector")
    return [(None,)] * 3


@op(
    inputs="true_classes: int64, sampled_candidates: int64",
    outputs="indices: int32, ids: int64, weights: float32",
    attrs="num_true: int; seed: int = 0; seed2: int = 0",
    shape=_hits_shapes,
    host=True,
)
def ComputeAccidentalHits(true_classes: Array, sampled_candidates: Array) -> tuple[Array, ...]:
    position = {candidate: index for index, candidate in enumerate(sampled_candidates.tolist())}
    rows, columns = np.nonzero(np.isin(true_classes, sampled_candidates))
    ids = np.array([position[each] for each in true_classes[rows, columns].tolist()], np.int64)
    return rows, ids, np.full(len(rows), np.finfo(np.float32).min)


ComputeAccidentalHits.no_gradient()
