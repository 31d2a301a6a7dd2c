"""Distributions over real numbers and vectors."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.concat import stack
from tfcompat._src.ops.array.creation import ones_like, zeros_like
from tfcompat._src.ops.array.gather import where
from tfcompat._src.ops.math import arithmetic, clipping, special
from tfcompat._src.ops.math.arithmetic import exp, log, log1p, sqrt, square, xlogy
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.reductions import reduce_all, reduce_sum
from tfcompat._src.ops.math.special import digamma, lgamma
from tfcompat._src.ops.random import random
from tfcompat._src.types import dtypes
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.v1.distributions.base import Parametric, RegisterKL, checked
from tfcompat._src.v1.layers.arguments import salted_seed

_HALF_LOG_TAU = 0.5 * math.log(math.tau)


def _ndtr(z: Tensor) -> Tensor:
    return 0.5 * special.erfc(-z * math.sqrt(0.5))


def _log_ndtr(z: Tensor) -> Tensor:
    """Far to the left erfc underflows, and the asymptotic series takes over."""
    edge = -20.0 if z.dtype is dtypes.float64 else -10.0
    far = square(raw.Minimum(z, edge))
    series = -0.5 * far - 0.5 * log(far) - _HALF_LOG_TAU + log1p(-1 / far + 3 / far**2 - 15 / far**3)
    return where(z > 0, log1p(-_ndtr(-raw.Maximum(z, 0))), where(z > edge, log(_ndtr(raw.Maximum(z, edge))), series))


class _Located(Parametric):
    def __init__(
        self,
        loc: TensorLike,
        scale: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str | None = None,
    ) -> None:
        self._take(locals(), "loc scale", "scale")

    @classmethod
    def param_shapes(cls, sample_shape: TensorLike, name: str = "DistributionParamShapes") -> dict[str, Tensor]:
        return dict.fromkeys(("loc", "scale"), convert(sample_shape, dtypes.int32, name))

    @classmethod
    def param_static_shapes(cls, sample_shape: TensorShape | Sequence[int]) -> dict[str, TensorShape]:
        return dict.fromkeys(cls.param_shapes(sample_shape), TensorShape(sample_shape))

    def _z(self, x: Tensor) -> Tensor:
        return (x - self.loc) / self.scale

    def _mean(self) -> Tensor:
        return self.loc * ones_like(self.scale)

    _mode = _mean


class Normal(_Located):
    """The Gaussian with mean `loc` and standard deviation `scale`, which broadcast against each other.

    Gradients flow through samples. The scale is checked to be positive only with `validate_args`.

    >>> normal = tf.compat.v1.distributions.Normal([0.0, 1.0], 2.0)
    >>> print(normal.sample(3).shape, normal.variance().numpy(), float(normal.cdf(0.0)[0]))
    (3, 2) [4. 4.] 0.5
    """

    def _sample_n(self, n: int | Tensor, seed: int | None = None) -> Tensor:
        return random.normal(self._draws(n), dtype=self.dtype, seed=seed) * self.scale + self.loc

    def _log_prob(self, x: Tensor) -> Tensor:
        return -0.5 * square(self._z(x)) - (_HALF_LOG_TAU + log(self.scale))

    def _cdf(self, x: Tensor) -> Tensor:
        return _ndtr(self._z(x))

    def _log_cdf(self, x: Tensor) -> Tensor:
        return _log_ndtr(self._z(x))

    def _survival_function(self, x: Tensor) -> Tensor:
        return _ndtr(-self._z(x))

    def _log_survival_function(self, x: Tensor) -> Tensor:
        return _log_ndtr(-self._z(x))

    def _quantile(self, p: Tensor) -> Tensor:
        return special.ndtri(p) * self.scale + self.loc

    def _entropy(self) -> Tensor:
        return 0.5 + _HALF_LOG_TAU + log(self.scale * ones_like(self.loc))

    def _stddev(self) -> Tensor:
        return self.scale * ones_like(self.loc)


@RegisterKL(Normal, Normal)
def _normal_divergence(a: Normal, b: Normal, name: str | None = None) -> Tensor:
    spread = square(b.scale)
    ratio = square(a.scale) / spread
    return raw.SquaredDifference(a.loc, b.loc) / (2 * spread) + 0.5 * (ratio - 1 - log(ratio))


class MultivariateNormalDiag(Parametric):
    """Independent normals along the last axis. The scale is the sum of the two that are given, or 1."""

    _event_rank = 1

    def __init__(
        self,
        loc: TensorLike | None = None,
        scale_diag: TensorLike | None = None,
        scale_identity_multiplier: TensorLike | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalDiag",
    ) -> None:
        given = dict(locals())
        if loc is None and scale_diag is None:
            raise ValueError("Cannot infer `event_shape` unless `loc` or `scale_diag` is specified.")
        scales = [] if scale_diag is None else [convert(scale_diag)]
        if scale_identity_multiplier is not None:
            scales.append(convert(scale_identity_multiplier)[..., None])
        with op_count.counted_as(0):
            self._take(given, "", loc=0.0 if loc is None else loc, _scale=sum(scales) if scales else 1.0)
            self._parts = Normal(self.loc + self._zero, abs(self._scale))
        op_count.add(self._ops(40 + 3 * (self._zero.ndim != 1), 47, 58))

    def _ops(self, *counts: int) -> int:
        """One of 1.15's counts: if all shapes are known, if only the scale's is, or if that is not."""
        if not self._parts.scale.shape.is_fully_defined():
            return counts[2]
        return counts[not self._zero.shape.is_fully_defined()]

    def _sample_n(self, n: int | Tensor, seed: int | None = None) -> Tensor:
        op_count.add(self._ops(2, 4, 4))
        sample = self._parts._sample_n(n, seed)
        op_count.add(self._ops(40, 50, 55))
        return sample

    def _log_prob(self, x: Tensor) -> Tensor:
        with op_count.counted_as(self._ops(66, 81, 81)):
            return reduce_sum(self._parts.log_prob(x), -1)

    def _entropy(self) -> Tensor:
        return reduce_sum(self._parts.entropy(), -1)

    def _mean(self) -> Tensor:
        return self._parts.mean()

    _mode = _mean

    def _stddev(self) -> Tensor:
        return self._parts.stddev()

    def _covariance(self) -> Tensor:
        return raw.MatrixDiag(self.variance())


@RegisterKL(MultivariateNormalDiag, MultivariateNormalDiag)
def _diagonal_divergence(a: MultivariateNormalDiag, b: MultivariateNormalDiag, name: str | None = None) -> Tensor:
    return reduce_sum(_normal_divergence(a._parts, b._parts), -1)


class Laplace(_Located):
    """The density `exp(-|x - loc| / scale) / (2 * scale)`. Its standard deviation is `sqrt(2) * scale`."""

    def _sample_n(self, n: int | Tensor, seed: int | None = None) -> Tensor:
        kind = self.dtype.as_numpy_dtype
        u = random.uniform(self._draws(n), np.nextafter(kind(-1), kind(0)), 1.0, self.dtype, seed)
        return self.loc - self.scale * raw.Sign(u) * log1p(-abs(u))

    def _log_prob(self, x: Tensor) -> Tensor:
        return -abs(self._z(x)) - log(2 * self.scale)

    def _cdf(self, x: Tensor) -> Tensor:
        return 0.5 - 0.5 * raw.Sign(self._z(x)) * raw.Expm1(-abs(self._z(x)))

    def _log_cdf(self, x: Tensor) -> Tensor:
        z = self._z(x)
        return where(z < 0, z - math.log(2), log1p(-0.5 * exp(-abs(z))))

    def _log_survival_function(self, x: Tensor) -> Tensor:
        return self._log_cdf(2 * self.loc - x)

    def _entropy(self) -> Tensor:
        return 1 + log(2 * self.scale) + self._zero

    def _stddev(self) -> Tensor:
        return math.sqrt(2) * self.scale + self._zero


class StudentT(_Located):
    """Student's t with `df` degrees of freedom, stretched by `scale` and moved to `loc`.

    For `df <= 1` the mean and variance are NaN, or an error with `allow_nan_stats=False`. From there to `df = 2` the
    variance is infinite.
    """

    def __init__(
        self,
        df: TensorLike,
        loc: TensorLike,
        scale: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "StudentT",
    ) -> None:
        self._take(locals(), "df loc scale", "df")

    @classmethod
    def param_shapes(cls, sample_shape: TensorLike, name: str = "DistributionParamShapes") -> dict[str, Tensor]:
        return dict.fromkeys(("df", "loc", "scale"), convert(sample_shape, dtypes.int32, name))

    def _sample_n(self, n: int | Tensor, seed: int | None = None) -> Tensor:
        chi2 = random.gamma([n], 0.5 * self.df + self._zero, 0.5, self.dtype, salted_seed(seed, "student_t"))
        return (
            random.normal(self._draws(n), dtype=self.dtype, seed=seed) * raw.Rsqrt(chi2 / self.df) * self.scale
            + self.loc
        )

    def _log_norm(self) -> Tensor:
        return log(abs(self.scale)) + 0.5 * log(self.df * math.pi) + lgamma(0.5 * self.df) - lgamma(0.5 * (self.df + 1))

    def _log_prob(self, x: Tensor) -> Tensor:
        return -0.5 * (self.df + 1) * log1p(square(self._z(x)) / self.df) - self._log_norm()

    def _cdf(self, x: Tensor) -> Tensor:
        z = (x - self.loc) / abs(self.scale)
        share = self.df / (square(z) + self.df)
        tail = 0.5 * special.betainc(0.5 * self.df + zeros_like(share), 0.5 + zeros_like(share), share)
        return where(z < 0, tail, 1 - tail)

    def _entropy(self) -> Tensor:
        return (
            self._log_norm()
            + 0.5 * (self.df + 1) * (digamma(0.5 * (self.df + 1)) - digamma(0.5 * self.df))
            + self._zero
        )

    def _mean(self) -> Tensor:
        return self._where_defined(self.df > 1, self.loc)

    def _variance(self) -> Tensor:
        finite = square(self.scale) * self.df / where(self.df > 2, self.df - 2, ones_like(self.df))
        return self._where_defined(self.df > 1, where(self.df > 2, finite, convert(np.inf, self.dtype)))


class Uniform(Parametric):
    """A constant density from `low` up to, but not at, `high`. Their order is checked only with `validate_args`."""

    def __init__(
        self,
        low: TensorLike = 0.0,
        high: TensorLike = 1.0,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Uniform",
    ) -> None:
        self._take(locals(), "low high")
        if validate_args:
            self.low: Tensor = checked(
                self.low, self.low < self.high, "uniform not defined when low >= high: x < y did not hold."
            )

    def range(self, name: str = "range") -> Tensor:
        """`high - low`."""
        return raw.Sub(self.high, self.low, name=name)

    def _sample_n(self, n: int | Tensor, seed: int | None = None) -> Tensor:
        return self.low + random.uniform(self._draws(n), dtype=self.dtype, seed=seed) * self.range()

    def _prob(self, x: Tensor) -> Tensor:
        return where(raw.IsNan(x), x, cast((x >= self.low) & (x < self.high), self.dtype) / self.range())

    def _cdf(self, x: Tensor) -> Tensor:
        return clipping.clip_by_value((x - self.low) / self.range(), 0, 1)

    def _entropy(self) -> Tensor:
        return log(self.range())

    def _mean(self) -> Tensor:
        return (self.low + self.high) / 2

    def _stddev(self) -> Tensor:
        return self.range() / math.sqrt(12)


class Gamma(Parametric):
    """A density on x > 0 that goes as `x ** (concentration - 1) * exp(-rate * x)`.

    For `concentration <= 1` the mode is NaN, or an error with `allow_nan_stats=False`.
    """

    def __init__(
        self,
        concentration: TensorLike,
        rate: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Gamma",
    ) -> None:
        self._take(locals(), "concentration rate", "concentration rate")

    def _sample_n(self, n: int | Tensor, seed: int | None = None) -> Tensor:
        return random.gamma([n], self.concentration, self.rate, self.dtype, seed)

    def _log_prob(self, x: Tensor) -> Tensor:
        x = checked(x, x > 0, "Condition x > 0 did not hold.") if self.validate_args else x
        return (
            xlogy(self.concentration - 1, x)
            - self.rate * x
            - lgamma(self.concentration)
            + self.concentration * log(self.rate)
        )

    def _cdf(self, x: Tensor) -> Tensor:
        return special.igamma(self.concentration, self.rate * x)

    def _entropy(self) -> Tensor:
        shape = self.concentration
        return shape - log(self.rate) + lgamma(shape) + (1 - shape) * digamma(shape)

    def _mean(self) -> Tensor:
        return self.concentration / self.rate

    def _stddev(self) -> Tensor:
        return sqrt(self.concentration) / self.rate

    def _mode(self) -> Tensor:
        return self._where_defined(self.concentration > 1, (self.concentration - 1) / self.rate)


@RegisterKL(Gamma, Gamma)
def _gamma_divergence(a: Gamma, b: Gamma, name: str | None = None) -> Tensor:
    p, q = a.concentration, b.concentration
    return (p - q) * digamma(p) + lgamma(q) - lgamma(p) + q * (log(a.rate) - log(b.rate)) + p * (b.rate / a.rate - 1)


class Exponential(Gamma):
    """The density `rate * exp(-rate * x)`: a `Gamma` of concentration 1, with mean `1 / rate`."""

    def __init__(
        self, rate: TensorLike, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "Exponential"
    ) -> None:
        self._take(locals(), "rate", "rate", concentration=1.0)

    def _sample_n(self, n: int | Tensor, seed: int | None = None) -> Tensor:
        tiny = np.finfo(self.dtype.as_numpy_dtype).tiny
        return -log(random.uniform(self._draws(n), tiny, 1.0, self.dtype, seed)) / self.rate

    def _log_survival_function(self, x: Tensor) -> Tensor:
        return -self.rate * x


class Dirichlet(Parametric):
    """Vectors of positive numbers that sum to 1, along the last axis of `concentration`.

    Unless every concentration exceeds 1 the mode is NaN, or an error with `allow_nan_stats=False`.
    """

    _event_rank = 1

    def __init__(
        self,
        concentration: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Dirichlet",
    ) -> None:
        self._take(locals(), "concentration", "concentration")
        self.total_concentration = reduce_sum(self.concentration, -1)

    def _sample_n(self, n: int | Tensor, seed: int | None = None) -> Tensor:
        op_count.add(-1)
        parts = random.gamma([n], self.concentration, dtype=self.dtype, seed=seed)
        return parts / reduce_sum(parts, -1, True)

    def _log_prob(self, x: Tensor) -> Tensor:
        if self.validate_args:
            x = checked(x, x > 0, "samples must be positive")
            x = checked(x, abs(reduce_sum(x, -1) - 1) < 1e-5, "sample last-dimension must sum to `1`")
        return reduce_sum(xlogy(self.concentration - 1, x), -1) - special.lbeta(self.concentration)

    def _mean_log(self) -> Tensor:
        return digamma(self.concentration) - digamma(self.total_concentration)[..., None]

    def _entropy(self) -> Tensor:
        return special.lbeta(self.concentration) - reduce_sum((self.concentration - 1) * self._mean_log(), -1)

    def _mean(self) -> Tensor:
        return self.concentration / self.total_concentration[..., None]

    def _covariance(self) -> Tensor:
        return simplex_covariance(self._mean()) / (1 + self.total_concentration[..., None, None])

    def _variance(self) -> Tensor:
        return raw.MatrixDiagPart(self._covariance())

    def _mode(self) -> Tensor:
        excess = self.concentration - 1
        return self._where_defined(reduce_all(excess > 0, -1, True), excess / reduce_sum(excess, -1, True))


def simplex_covariance(probs: Tensor) -> Tensor:
    return raw.MatrixDiag(probs) - probs[..., None] * probs[..., None, :]


@RegisterKL(Dirichlet, Dirichlet)
def _dirichlet_divergence(a: Dirichlet, b: Dirichlet, name: str | None = None) -> Tensor:
    gaps = reduce_sum((a.concentration - b.concentration) * a._mean_log(), -1)
    return gaps - special.lbeta(a.concentration) + special.lbeta(b.concentration)


class Beta(Parametric):
    """A density on (0, 1) that goes as `x ** (concentration1 - 1) * (1 - x) ** (concentration0 - 1)`.

    Unless both exceed 1 the mode is NaN, or an error with `allow_nan_stats=False`.
    """

    def __init__(
        self,
        concentration1: TensorLike | None = None,
        concentration0: TensorLike | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Beta",
    ) -> None:
        with op_count.counted_as(3 - is_tensor(concentration1) - is_tensor(concentration0)):
            self._take(locals(), "concentration1 concentration0", "concentration1 concentration0")
            self._a, self._b = self.concentration1 + self._zero, self.concentration0 + self._zero
            self.total_concentration, self._pair = self._a + self._b, Dirichlet(stack([self._a, self._b], -1))

    def _sample_n(self, n: int | Tensor, seed: int | None = None) -> Tensor:
        op_count.add(8)  # 1.15 broadcasts the concentrations here
        first = random.gamma([n], self._a, dtype=self.dtype, seed=seed)
        return first / (first + random.gamma([n], self._b, dtype=self.dtype, seed=salted_seed(seed, "beta")))

    def _log_prob(self, x: Tensor) -> Tensor:
        if self.validate_args:
            x = checked(checked(x, x > 0, "sample must be positive"), x < 1, "sample must be less than `1`.")
        return xlogy(self._a - 1, x) + arithmetic.xlog1py(self._b - 1, -x) - special.lbeta(self._pair.concentration)

    def _cdf(self, x: Tensor) -> Tensor:
        return special.betainc(self._a + zeros_like(x), self._b + zeros_like(x), x + self._zero)

    def _entropy(self) -> Tensor:
        return self._pair.entropy()

    def _mean(self) -> Tensor:
        return self._a / self.total_concentration

    def _variance(self) -> Tensor:
        return self._mean() * (1 - self._mean()) / (1 + self.total_concentration)

    def _mode(self) -> Tensor:
        return self._where_defined((self._a > 1) & (self._b > 1), (self._a - 1) / (self.total_concentration - 2))


@RegisterKL(Beta, Beta)
def _beta_divergence(a: Beta, b: Beta, name: str | None = None) -> Tensor:
    return _dirichlet_divergence(a._pair, b._pair)
