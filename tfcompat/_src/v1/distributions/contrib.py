"""Distributions that only `contrib.distributions` has."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.concat import stack
from tfcompat._src.ops.array.creation import one_hot, ones_like
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.matmul import matmul
from tfcompat._src.ops.math.reductions import reduce_logsumexp, reduce_sum
from tfcompat._src.ops.nn.activations import log_softmax
from tfcompat._src.ops.random import random
from tfcompat._src.types.dtypes import DType
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.v1.distributions.base import NOT_REPARAMETERIZED, Distribution, Parametric, RegisterKL, kl_divergence
from tfcompat._src.v1.distributions.continuous import _HALF_LOG_TAU, MultivariateNormalDiag, _Located
from tfcompat._src.v1.distributions.discrete import Bernoulli, Categorical, OneHotCategorical
from tfcompat._src.v1.layers.arguments import salted_seed


def _open_uniform(shape: Tensor, dtype: DType, seed: int | None) -> Tensor:
    return random.uniform(shape, np.finfo(dtype.as_numpy_dtype).tiny, 1.0, dtype, seed)


class Logistic(_Located):
    """The distribution whose CDF is `sigmoid((x - loc) / scale)`."""

    def _sample_n(self, n: int | Tensor, seed: int | None = None) -> Tensor:
        return self._quantile(_open_uniform(self._draws(n), self.dtype, seed))

    def _quantile(self, p: Tensor) -> Tensor:
        return (raw.Log(p) - raw.Log1p(-p)) * self.scale + self.loc

    def _log_prob(self, x: Tensor) -> Tensor:
        return -self._z(x) - 2 * raw.Softplus(-self._z(x)) - raw.Log(self.scale)

    def _log_cdf(self, x: Tensor) -> Tensor:
        return -raw.Softplus(-self._z(x))

    def _cdf(self, x: Tensor) -> Tensor:
        return raw.Sigmoid(self._z(x))

    def _log_survival_function(self, x: Tensor) -> Tensor:
        return -raw.Softplus(self._z(x))

    def _entropy(self) -> Tensor:
        return 2 + raw.Log(self.scale) + self._zero

    def _stddev(self) -> Tensor:
        return self.scale * (math.pi / math.sqrt(3)) + self._zero


class MultivariateNormalTriL(Parametric):
    """The Gaussian `loc + scale_tril @ noise`. Only the lower triangle of `scale_tril` counts."""

    _event_rank = 1

    def __init__(
        self,
        loc: TensorLike | None = None,
        scale_tril: TensorLike | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalTriL",
    ) -> None:
        self._take_scale(dict(locals()), scale_tril)

    def _take_scale(self, given: dict[str, Any], scale: TensorLike | None) -> None:
        loc = given["loc"]
        if loc is None and scale is None:
            raise ValueError("Must specify one or both of the location and the scale.")
        lower = raw.MatrixDiag(ones_like(loc)) if scale is None else raw.MatrixBandPart(scale, -1, 0)
        self._take(given, "", loc=0.0 if loc is None else loc, _diagonal=raw.MatrixDiagPart(lower))
        self._lower = lower + self._zero[..., None]
        self._log_determinant = reduce_sum(raw.Log(abs(self._diagonal + self._zero)), -1)

    def _whitened(self, columns: Tensor) -> Tensor:
        return raw.MatrixTriangularSolve(self._lower, columns)

    def _sample_n(self, n: int | Tensor, seed: int | None = None) -> Tensor:
        noise = random.normal(self._draws(n), dtype=self.dtype, seed=seed)
        return self.loc + reduce_sum(self._lower * noise[..., None, :], -1)

    def _log_prob(self, x: Tensor) -> Tensor:
        z = self._whitened((x - self._mean())[..., None])[..., 0]
        return reduce_sum(-0.5 * raw.Square(z) - _HALF_LOG_TAU, -1) - self._log_determinant

    def _entropy(self) -> Tensor:
        return reduce_sum(self._zero + (0.5 + _HALF_LOG_TAU), -1) + self._log_determinant

    def _mean(self) -> Tensor:
        return self.loc + self._zero

    _mode = _mean

    def _variance(self) -> Tensor:
        return reduce_sum(raw.Square(self._lower), -1)

    def _covariance(self) -> Tensor:
        return matmul(self._lower, self._lower, transpose_b=True)


class MultivariateNormalFullCovariance(MultivariateNormalTriL):
    """The Gaussian with mean `loc` and a positive definite `covariance_matrix`."""

    def __init__(
        self,
        loc: TensorLike | None = None,
        covariance_matrix: TensorLike | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalFullCovariance",
    ) -> None:
        self._take_scale(dict(locals()), None if covariance_matrix is None else raw.Cholesky(covariance_matrix))


def _gaussian_divergence(a: Any, b: Any, name: str | None = None) -> Tensor:
    a, b = (
        each
        if isinstance(each, MultivariateNormalTriL)
        else MultivariateNormalTriL(each.mean(), raw.MatrixDiag(each.stddev()))
        for each in (a, b)
    )
    spread, distance = (
        reduce_sum(raw.Square(b._whitened(columns)), [-2, -1])
        for columns in (a._lower, (b.mean() - a.mean())[..., None])
    )
    return b._log_determinant - a._log_determinant + 0.5 * (spread + distance - reduce_sum(a._zero + 1, -1))


RegisterKL(MultivariateNormalTriL, MultivariateNormalTriL)(_gaussian_divergence)
RegisterKL(MultivariateNormalTriL, MultivariateNormalDiag)(_gaussian_divergence)
RegisterKL(MultivariateNormalDiag, MultivariateNormalTriL)(_gaussian_divergence)


class Independent(Distribution):
    """Counts the last batch axes of `distribution`, by default all but the first, as part of one event."""

    def __init__(
        self,
        distribution: Distribution,
        reinterpreted_batch_ndims: int | None = None,
        validate_args: bool = False,
        name: str | None = None,
    ) -> None:
        given, inner = dict(locals()), distribution
        count = max(len(inner.batch_shape) - 1, 0) if reinterpreted_batch_ndims is None else reinterpreted_batch_ndims
        self.distribution, self.reinterpreted_batch_ndims = inner, count
        self._axes, self._cut = list(range(-count, 0)), -count or None
        super().__init__(
            inner.dtype, inner.reparameterization_type, validate_args, inner.allow_nan_stats, given, name=name
        )

    def _batch_shape(self) -> TensorShape:
        return self.distribution.batch_shape[: self._cut]

    def _event_shape(self) -> TensorShape:
        moved = self.distribution.batch_shape[self._cut :] if self._cut else TensorShape([])
        return moved.concatenate(self.distribution.event_shape)

    def _batch_shape_tensor(self) -> Tensor:
        return self.distribution.batch_shape_tensor()[: self._cut]

    def _sample_n(self, n: int | Tensor, seed: int | None = None) -> Tensor:
        return self.distribution.sample(n, seed)

    def _log_prob(self, x: Tensor) -> Tensor:
        return reduce_sum(self.distribution.log_prob(x), self._axes)

    def _entropy(self) -> Tensor:
        return reduce_sum(self.distribution.entropy(), self._axes)

    def _mean(self) -> Tensor:
        return self.distribution.mean()

    def _mode(self) -> Tensor:
        return self.distribution.mode()

    def _stddev(self) -> Tensor:
        return self.distribution.stddev()


@RegisterKL(Independent, Independent)
def _independent_divergence(a: Independent, b: Independent, name: str | None = None) -> Tensor:
    if a.reinterpreted_batch_ndims != b.reinterpreted_batch_ndims:
        raise NotImplementedError("KL between Independents with different event shapes not supported.")
    return reduce_sum(kl_divergence(a.distribution, b.distribution), a._axes)


class Mixture(Distribution):
    """Draws from the one of `components`, which are alike in shape, that the Categorical `cat` picks."""

    def __init__(
        self,
        cat: Categorical,
        components: Sequence[Distribution],
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        use_static_graph: bool = False,
        name: str = "Mixture",
    ) -> None:
        given = dict(locals())
        if not components or cat.logits.shape.as_list()[-1] not in (None, len(components)):
            raise ValueError(f"cat has {cat.logits.shape[-1]} classes, but there are {len(components)} components")
        self.cat, self.components, self.num_components = cat, list(components), len(components)
        super().__init__(components[0].dtype, NOT_REPARAMETERIZED, validate_args, allow_nan_stats, given, name=name)

    def _batch_shape(self) -> TensorShape:
        return self.components[0].batch_shape

    def _event_shape(self) -> TensorShape:
        return self.components[0].event_shape

    def _batch_shape_tensor(self) -> Tensor:
        return self.components[0].batch_shape_tensor()

    def _weighted(self, weights: Tensor, values: Sequence[Tensor]) -> Tensor:
        event = (None,) * len(self.event_shape)
        return raw.AddN([weights[(..., i, *event)] * value for i, value in enumerate(values)])

    def _sample_n(self, n: int | Tensor, seed: int | None = None) -> Tensor:
        picks = one_hot(self.cat.sample(n, seed), self.num_components, dtype=self.dtype)
        seeds = [None if seed is None else salted_seed(seed + i, "mixture") for i in range(self.num_components)]
        return raw.StopGradient(
            self._weighted(picks, [each.sample(n, own) for each, own in zip(self.components, seeds)])
        )

    def _log_prob(self, x: Tensor) -> Tensor:
        parts = stack([each.log_prob(x) for each in self.components], -1)
        return reduce_logsumexp(parts + log_softmax(self.cat.logits), -1)

    def _mean(self) -> Tensor:
        return self._weighted(self.cat.probs, [each.mean() for each in self.components])

    def _variance(self) -> Tensor:
        mean = self._mean()
        return self._weighted(
            self.cat.probs, [each.variance() + raw.Square(each.mean() - mean) for each in self.components]
        )


class _Relaxed(Parametric):
    def __init__(
        self,
        temperature: TensorLike,
        logits: TensorLike | None = None,
        probs: TensorLike | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str | None = None,
    ) -> None:
        given = dict(locals())
        with op_count.counted_as(39 + (not is_tensor(temperature))) if self._event_rank else contextlib.nullcontext():
            hard = (OneHotCategorical if self._event_rank else Bernoulli)(logits, probs, validate_args=validate_args)
            temperature = convert(temperature, hard.logits.dtype)
            self._take(given, "", logits=hard.logits, _heat=temperature[..., None] if self._event_rank else temperature)
        self.temperature, self.probs = temperature, hard.probs


class RelaxedBernoulli(_Relaxed):
    """A value between 0 and 1 that nears a Bernoulli draw as `temperature` falls, and has gradients."""

    def _logit(self) -> Logistic:
        return Logistic(self.logits / self._heat, 1 / self._heat)

    def _sample_n(self, n: int | Tensor, seed: int | None = None) -> Tensor:
        return raw.Sigmoid(self._logit()._sample_n(n, seed))

    def _log_prob(self, x: Tensor) -> Tensor:
        return self._logit().log_prob(raw.Log(x) - raw.Log1p(-x)) - raw.Log(x) - raw.Log1p(-x)


class ExpRelaxedOneHotCategorical(_Relaxed):
    """The logarithm of a RelaxedOneHotCategorical, which does not underflow at low temperatures."""

    _event_rank = 1

    def _sample_n(self, n: int | Tensor, seed: int | None = None) -> Tensor:
        op_count.add(9)  # 1.15 broadcasts and reshapes the logits, before the draw and after
        gumbel = -raw.Log(-raw.Log(_open_uniform(self._draws(n), self.dtype, seed)))
        op_count.add(9)
        return log_softmax((gumbel + self.logits) / self._heat)

    def _log_prob(self, x: Tensor) -> Tensor:
        classes = cast(raw.Shape(self.logits)[-1], self.dtype)
        constant = raw.Lgamma(classes) + (classes - 1) * raw.Log(self.temperature)
        return constant + reduce_sum(log_softmax(self.logits - x * self._heat), -1)


class RelaxedOneHotCategorical(ExpRelaxedOneHotCategorical):
    """Gumbel-softmax: probabilities that near a one-hot draw as `temperature` falls, and have gradients."""

    def _sample_n(self, n: int | Tensor, seed: int | None = None) -> Tensor:
        return raw.Exp(super()._sample_n(n, seed))

    def _log_prob(self, x: Tensor) -> Tensor:
        return super()._log_prob(raw.Log(x)) - reduce_sum(raw.Log(x), -1)
