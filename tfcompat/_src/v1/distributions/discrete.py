"""Distributions over classes and counts."""

from __future__ import annotations

from typing import Any

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.concat import concat
from tfcompat._src.ops.array.creation import one_hot, ones, ones_like, zeros, zeros_like
from tfcompat._src.ops.array.reshape import reshape, transpose
from tfcompat._src.ops.math import arithmetic, ranges, special
from tfcompat._src.ops.math.arithmetic import sigmoid
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.reductions import argmax, reduce_max, reduce_sum
from tfcompat._src.ops.nn import activations, cross_entropy
from tfcompat._src.ops.random import random
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.v1.distributions.base import NOT_REPARAMETERIZED, Parametric, RegisterKL, checked
from tfcompat._src.v1.distributions.continuous import Dirichlet, simplex_covariance
from tfcompat._src.v1.layers.arguments import salted_seed


class _ByLogits(Parametric):
    def _take_odds(self, given: dict[str, Any], over_classes: bool) -> None:
        if (given["logits"] is None) == (given["probs"] is None):
            raise ValueError("Must pass probs or logits, but not both.")
        if given["probs"] is None:
            logits = convert(given["logits"])
            probs = activations.softmax(logits) if over_classes else sigmoid(logits)
        else:
            probs = convert(given["probs"])
            if given["validate_args"]:
                probs = checked(probs, probs >= 0, "Condition x >= 0 did not hold for probs.")
                valid = abs(reduce_sum(probs, -1) - 1) < 1e-5 if over_classes else probs <= 1
                probs = checked(
                    probs, valid, "probs does not sum to 1." if over_classes else "probs has components greater than 1."
                )
            op_count.add(not over_classes)
            logits = raw.Log(probs) if over_classes else raw.Log(probs) - raw.Log1p(-probs)
        self._take(given, "", kind=NOT_REPARAMETERIZED, logits=logits, probs=probs)


class Bernoulli(_ByLogits):
    """1 with probability `probs`, and otherwise 0. Give either `probs` or its log-odds `logits`."""

    def __init__(
        self,
        logits: TensorLike | None = None,
        probs: TensorLike | None = None,
        dtype: DTypeLike = dtypes.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Bernoulli",
    ) -> None:
        self._take_odds(locals(), False)

    def _sample_n(self, n: int | Tensor, seed: int | None = None) -> Tensor:
        return cast(random.uniform(self._draws(n), dtype=self.probs.dtype, seed=seed) < self.probs, self.dtype)

    def _log_prob(self, x: Tensor) -> Tensor:
        x = cast(x, self.logits.dtype)
        x = (
            checked(x, raw.Equal(x * x, x), "Elements must be non-negative and cannot exceed 1.")
            if self.validate_args
            else x
        )
        logits = self.logits
        if not (x.shape.is_fully_defined() and x.dims == logits.dims):
            x, logits = x * ones_like(logits), logits * ones_like(x)
        return -cross_entropy.sigmoid_cross_entropy_with_logits(x, logits)

    def _entropy(self) -> Tensor:
        return -self.logits * (sigmoid(self.logits) - 1) + raw.Softplus(-self.logits)

    def _mean(self) -> Tensor:
        return self.probs

    def _variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def _mode(self) -> Tensor:
        return cast(self.probs > 0.5, self.dtype)


@RegisterKL(Bernoulli, Bernoulli)
def _bernoulli_divergence(a: Bernoulli, b: Bernoulli, name: str | None = None) -> Tensor:
    return sum(
        sigmoid(sign * a.logits) * (raw.Softplus(-sign * b.logits) - raw.Softplus(-sign * a.logits)) for sign in (1, -1)
    )  # type: ignore[return-value]


def _classes(logits: Tensor, n: int | Tensor, seed: int | None) -> Tensor:
    """[n, *batch] draws."""
    with op_count.counted_as(0 if logits.ndim == 2 else 3):
        rows = reshape(logits, [-1, raw.Shape(logits)[-1]])
    draws = random.categorical(rows, n, dtypes.int32, seed)
    with op_count.counted_as(7):
        return reshape(transpose(draws), concat([[n], raw.Shape(logits)[:-1]], 0))


class OneHotCategorical(_ByLogits):
    """One class of the last axis of `logits` or `probs`, as a one-hot vector. Give only one of the two."""

    _event_rank = 1

    def __init__(
        self,
        logits: TensorLike | None = None,
        probs: TensorLike | None = None,
        dtype: DTypeLike = dtypes.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str | None = None,
    ) -> None:
        self._take_odds(locals(), True)
        known = self.logits.dims and self.logits.dims[-1]
        with op_count.counted_as(2 + (1 if known else 7) + (1 if self.batch_shape.is_fully_defined() else 4)):
            self.event_size = convert(known) if known else raw.Shape(self.logits)[-1]

    def _encoded(self, classes: Tensor) -> Tensor:
        return one_hot(classes, self.event_size, dtype=self.dtype)

    def _sample_n(self, n: int | Tensor, seed: int | None = None) -> Tensor:
        return self._encoded(_classes(self.logits, n, seed))

    def _log_prob(self, x: Tensor) -> Tensor:
        return reduce_sum(
            arithmetic.multiply_no_nan(activations.log_softmax(self.logits), cast(x, self.logits.dtype)), -1
        )

    def _entropy(self) -> Tensor:
        return -reduce_sum(activations.log_softmax(self.logits) * self.probs, -1)

    def _mode(self) -> Tensor:
        return self._encoded(argmax(self.logits, -1))


class Categorical(OneHotCategorical):
    """The number of one class of the last axis of `logits` or `probs`. Give only one of the two.

    As in TensorFlow 1, `cdf(k)` leaves out class `k` itself.
    """

    def _event_shape(self) -> TensorShape:
        return TensorShape([])

    def _event_shape_tensor(self) -> Tensor:
        return zeros([0], dtypes.int32)

    def _encoded(self, classes: Tensor) -> Tensor:
        return cast(classes, self.dtype)

    def _log_prob(self, x: Tensor) -> Tensor:
        classes, logits = cast(x, dtypes.int32), self.logits
        if not (classes.shape.is_fully_defined() and classes.dims == self.batch_shape.static):
            logits *= ones_like(classes[..., None], logits.dtype)
            classes *= ones(raw.Shape(logits)[:-1], dtypes.int32)
        return -cross_entropy.sparse_softmax_cross_entropy_with_logits(classes, logits)

    def _cdf(self, x: Tensor) -> Tensor:
        """The probability of the classes below `x`, which excludes `x` as TensorFlow 1 does."""
        below = cast(ranges.range(self.event_size), x.dtype) < x[..., None]
        return reduce_sum(self.probs * cast(below, self.probs.dtype), -1)


@RegisterKL(OneHotCategorical, OneHotCategorical)
def _categorical_divergence(a: OneHotCategorical, b: OneHotCategorical, name: str | None = None) -> Tensor:
    gaps = activations.log_softmax(a.logits) - activations.log_softmax(b.logits)
    return reduce_sum(activations.softmax(a.logits) * gaps, -1)


class _Counts(_ByLogits):
    _event_rank = 1

    def _count(self, total_count: TensorLike) -> None:
        self.total_count = convert(total_count, self.dtype)
        self._zero = self._zero + zeros_like(self.total_count)[..., None]

    def _tallied(self, logits: Tensor, n: int | Tensor, seed: int | None) -> Tensor:
        """[n, *logits.shape] counts."""
        total = cast(self.total_count, dtypes.int32)
        most = reduce_max(total)
        hits = one_hot(_classes(logits, n * most, seed), raw.Shape(logits)[-1], dtype=self.dtype)
        hits = reshape(hits, concat([[n, most], raw.Shape(logits)], 0))
        trials = reshape(ranges.range(most), concat([[-1], ones([raw.Rank(logits)], dtypes.int32)], 0))
        return reduce_sum(hits * cast(trials < total[..., None], self.dtype), 1)

    def _log_orderings(self, counts: Tensor) -> Tensor:
        if self.validate_args:
            counts = checked(
                counts, (counts >= 0) & raw.Equal(counts, raw.Floor(counts)), "counts must be non-negative integers."
            )
            counts = checked(
                counts, raw.Equal(reduce_sum(counts, -1), self.total_count), "counts must sum to `self.total_count`"
            )
        return raw.Lgamma(self.total_count + 1) - reduce_sum(raw.Lgamma(counts + 1), -1)

    def _variance(self) -> Tensor:
        return raw.MatrixDiagPart(self._covariance())


class Multinomial(_Counts):
    """How often each class comes up in `total_count` draws from `logits` or `probs`.

    Counts are floats. Sampling takes memory in proportion to `total_count` times the number of classes.
    """

    def __init__(
        self,
        total_count: TensorLike,
        logits: TensorLike | None = None,
        probs: TensorLike | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Multinomial",
    ) -> None:
        self._take_odds(locals(), True)
        self._count(total_count)

    def _sample_n(self, n: int | Tensor, seed: int | None = None) -> Tensor:
        return self._tallied(self.logits + self._zero, n, seed)

    def _log_prob(self, counts: Tensor) -> Tensor:
        return reduce_sum(counts * activations.log_softmax(self.logits), -1) + self._log_orderings(counts)

    def _mean(self) -> Tensor:
        return self.total_count[..., None] * self.probs

    def _covariance(self) -> Tensor:
        return self.total_count[..., None, None] * simplex_covariance(self.probs)


class DirichletMultinomial(_Counts):
    """The counts of a `Multinomial` whose probabilities are drawn anew from a `Dirichlet` for each sample."""

    def __init__(
        self,
        total_count: TensorLike,
        concentration: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "DirichletMultinomial",
    ) -> None:
        self._take(locals(), "concentration", "concentration", NOT_REPARAMETERIZED)
        self._count(total_count)
        self._prior, self.total_concentration = (
            Dirichlet(self.concentration + self._zero),
            reduce_sum(self.concentration, -1),
        )

    def _sample_n(self, n: int | Tensor, seed: int | None = None) -> Tensor:
        return self._tallied(raw.Log(self._prior._sample_n(n, seed)), 1, salted_seed(seed, "dirichlet_multinomial"))[0]

    def _log_prob(self, counts: Tensor) -> Tensor:
        return (
            special.lbeta(self.concentration + counts) - special.lbeta(self.concentration) + self._log_orderings(counts)
        )

    def _mean(self) -> Tensor:
        return self.total_count[..., None] * self._prior.mean()

    def _covariance(self) -> Tensor:
        return (self.total_count * (self.total_count + self.total_concentration))[
            ..., None, None
        ] * self._prior.covariance()
