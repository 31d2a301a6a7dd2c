"""Gamma, Poisson, binomial and truncated normal samplers, which read the stream until they accept a draw."""

from collections.abc import Callable, Sequence

import numpy as np

from tfcompat._src.ops.shared import philox
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array
from tfcompat._src.types.dtypes import DType

_DIRECT_BELOW = 10  # under this mean, counting events is cheaper than rejection
_WIDE = 1.3  # bounds that reach so many deviations from the mean are met by drawing normal numbers


class _Lanes:
    """A position in the stream for each result."""

    def __init__(self, stream: Array, starts: Array) -> None:
        self._stream, self._offsets = stream, starts.astype(np.uint64)

    def block(self, lanes: Array) -> Array:
        offsets = self._offsets.take(lanes)
        self._offsets[lanes] = offsets + np.uint64(1)
        return philox.blocks_at(self._stream, offsets)

    def reader(self, convert: Callable[[Array, DType], Array]) -> Callable[..., Array]:
        """A function that gives some lanes' next number. Each block is used from its end."""
        spare, has_spare = np.empty(len(self._offsets)), np.zeros(len(self._offsets), bool)

        def read(lanes: Array) -> Array:
            numbers, is_empty = spare.take(lanes), ~has_spare.take(lanes)
            has_spare[lanes] = is_empty
            if len(empty := lanes[is_empty]):
                spare[empty], numbers[is_empty] = convert(self.block(empty), dtypes.float64).T
            return numbers

        return read


def _per_result(parameter: Array, samples: int) -> Array:
    """Results are numbered parameter by parameter, though they are stored sample by sample."""
    return np.repeat(parameter.ravel(), samples)


def _stored(results: Array, samples: int) -> Array:
    return results.reshape(-1, samples).T if results.size else results


def gamma(stream: Array, alpha: Array, samples: int) -> Array:
    """Marsaglia and Tsang's method."""
    alpha = _per_result(alpha, samples).astype(np.float64)
    lanes = _Lanes(stream, np.arange(len(alpha)) * philox.BLOCKS_PER_OUTPUT)
    uniform, normal = lanes.reader(philox.unit_floats), lanes.reader(lambda *args: philox.normal_floats(np, *args))
    results = np.full(len(alpha), np.nan)
    exponential = np.abs(alpha - 1) < np.finfo(np.float64).eps
    results[exponential] = -np.log(1 - uniform(np.flatnonzero(exponential)))
    offset = alpha + np.where(alpha < 1, 2 / 3, -1 / 3)
    rest = waiting = np.flatnonzero(~exponential & (offset > 0))
    while len(waiting):
        x = normal(waiting)
        root = 1 + x * (1 / 3 / np.sqrt(offset[waiting]))
        trying, x, v = waiting[root > 0], x[root > 0], root[root > 0] ** 3
        u, d = uniform(trying), offset[trying]
        accepted = (u < 1 - 0.0331 * x**2 * x**2) | (np.log(u) < 0.5 * x**2 + d * (1 - v + np.log(v)))
        results[trying[accepted]] = (d * v)[accepted]
        waiting = np.concatenate([waiting[root <= 0], trying[~accepted]])
    boosted = rest[alpha[rest] < 1]
    results[boosted] *= uniform(boosted) ** (1 / alpha[boosted])
    return _stored(results, samples)


def _log_factorial(k: Array) -> Array:
    from scipy import special

    return special.gammaln(k + 1)


def poisson(stream: Array, rate: Array, samples: int, dtype: DType) -> Array:
    """Knuth's product of uniforms for small rates, and Hörmann's transformed rejection for the others."""
    rate = _per_result(rate, samples).astype(np.float64)
    uniform = _Lanes(stream, np.arange(len(rate)) * philox.BLOCKS_PER_OUTPUT).reader(philox.unit_floats)
    results = np.where(np.isnan(rate), np.nan, 0)
    waiting = np.flatnonzero(rate < _DIRECT_BELOW)
    product, least, events = np.ones(len(waiting)), np.exp(-rate[waiting]), 0
    while len(waiting):
        product *= uniform(waiting)
        going_on, events = np.flatnonzero(product > least), events + 1
        waiting, product, least = waiting.take(going_on), product.take(going_on), least.take(going_on)
        results[waiting] = events
    results[rate >= dtype.max] = np.inf if dtype.is_floating else np.nextafter(float(dtype.max), 0)
    waiting = np.flatnonzero((rate >= _DIRECT_BELOW) & (rate < dtype.max))
    while len(waiting):
        results[waiting], accepted = _poisson_attempt(rate[waiting], uniform(waiting) - 0.5, uniform(waiting))
        waiting = waiting[~(accepted & (results[waiting] <= dtype.max))]
    return _stored(results, samples)


def _poisson_attempt(mean: Array, u: Array, v: Array) -> tuple[Array, Array]:
    """Candidates, and which are accepted. Only those outside a box that lies under the curve need the costly test."""
    b = 0.931 + 2.53 * np.sqrt(mean)
    a, edge = -0.059 + 0.02483 * b, 0.5 - np.abs(u)
    candidates = np.floor((2 * a / edge + b) * u + mean + 0.43)
    accepted = (edge >= 0.07) & (v <= 0.9277 - 3.6224 / (b - 2))
    doubtful = np.flatnonzero(~accepted)
    mean, v, a, b, edge, k = (each.take(doubtful) for each in (mean, v, a, b, edge, candidates))
    height = np.log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / edge**2 + b))
    hopeless = (k < 0) | ((edge < 0.013) & (v > edge))
    accepted[doubtful] = ~hopeless & (height <= -mean + k * np.log(mean) - _log_factorial(k))
    return candidates, accepted


def binomial(stream: Array, counts: Array, probs: Array, samples: int) -> Array:
    """Sums of geometric gaps for small means, and Hörmann's BTRS for the others."""
    counts, probs = (_per_result(each, samples) for each in (counts, probs))
    n, p = counts.astype(np.float64), np.minimum(probs, 1 - probs).astype(np.float64)
    by_gaps = n * p < _DIRECT_BELOW
    lanes = _Lanes(stream, np.arange(len(n)) * np.where(by_gaps, 42, philox.BLOCKS_PER_OUTPUT))
    uniform, proper = lanes.reader(philox.unit_floats), (n > 0) & (p > 0) & np.isfinite(n)
    results, waiting = np.zeros(len(n)), np.flatnonzero(proper & by_gaps)
    trials = np.zeros(len(waiting))
    while len(waiting):
        trials = trials + np.ceil(np.log(uniform(waiting)) / np.log1p(-p[waiting]))
        waiting, trials = waiting[trials <= n[waiting]], trials[trials <= n[waiting]]
        results[waiting] += 1
    waiting = np.flatnonzero(proper & ~by_gaps)
    while len(waiting):
        u, v = uniform(waiting) - 0.5, uniform(waiting)
        results[waiting], accepted = _binomial_attempt(n[waiting], p[waiting], u, v)
        waiting = waiting[~accepted]
    results = np.where(probs > 0.5, n - results, results)
    return _stored(np.where(n <= 0, 0, np.where(np.isnan(n * p), np.nan, results)), samples)


def _binomial_attempt(n: Array, p: Array, u: Array, v: Array) -> tuple[Array, Array]:
    spread = np.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * p
    edge = 0.5 - np.abs(u)
    candidates = np.floor((2 * a / edge + b) * u + n * p + 0.5)
    accepted = (edge >= 0.07) & (v <= 0.92 - 4.2 / b)
    doubtful = np.flatnonzero(~accepted)
    n, p, v, a, b, edge, spread, k = (each.take(doubtful) for each in (n, p, v, a, b, edge, spread, candidates))
    mode = np.floor((n + 1) * p)
    height = np.log(v * (2.83 + 5.1 / b) * spread / (a / edge**2 + b))
    curve = _log_factorial(mode) + _log_factorial(n - mode) - _log_factorial(k) - _log_factorial(n - k)
    accepted[doubtful] = (k >= 0) & (k <= n) & (height <= curve + (k - mode) * np.log(p / (1 - p)))
    return candidates, accepted


def _normal_attempts(words: Array, low: Array, high: Array, dtype: DType) -> tuple[Array, Array]:
    """Candidates between standardised bounds and which are accepted, with a row for each round of draws."""
    if (low < -_WIDE and high >= 0) or (high > _WIDE and low <= 0):
        z = philox.normal_floats(np, words, dtype)
        return z, (z >= low) & (z <= high)
    units, root = philox.unit_floats(words, dtype), np.sqrt(low * low + 4)
    if high - low < 2 * np.exp(0.5 + low * (low - root) / 4) / (low + root):  # a flat envelope is the tighter one
        z = units[::2] * (high - low) + low
        return z, units[1::2] <= np.exp((np.maximum(low, 0) ** 2 - z * z) / 2)
    rate = (low + root) / 2
    z = low - np.log(units[:, ::2]) / rate
    return z, (units[:, 1::2] <= np.exp(-((rate - z) ** 2) / 2)) & (z < high)


def truncated_normal(stream: Array, parameters: Sequence[Array], samples: int, dtype: DType) -> Array | None:
    """Robert's sampler, with all results reading one stream in turn. None if bounds are too extreme for it."""
    columns, position = [], 0
    for mean, stddev, low, high in zip(*(each.ravel() for each in parameters)):
        if low == -np.inf or high < mean:
            low, high, stddev = high, low, -stddev
        for count in (2 * (samples * dtype.size // 28 + 32), *((2 * samples + 64) * 4**more for more in range(3))):
            words = philox.blocks_at(stream, np.arange(position, position + count))
            z, accepted = _normal_attempts(words, (low - mean) / stddev, (high - mean) / stddev, dtype)
            if len(found := np.flatnonzero(accepted)[:samples]) == samples:
                break
        else:
            return None
        position += (found[-1] // z.shape[1] + 1) * (count // len(z))
        columns.append(z.ravel()[found] * stddev + mean)
    return np.stack(columns, -1)
