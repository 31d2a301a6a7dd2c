"""Ops that sample distributions with tensors of parameters: gamma, Poisson, binomial and truncated normal."""

import math
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads, unbroadcast
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, bracketed, broadcast_shape, element_count
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.random.kernels import rejection_sampling as rejection
from tfcompat._src.ops.random.kernels.stateful import SEEDS, requested_shape
from tfcompat._src.ops.random.kernels.stateless import check_seed, stream_of_key, stream_of_seed, take_from_variable
from tfcompat._src.ops.shared import philox
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.cell import Cell
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

_FLOAT = "float16|float32|float64"
_NUMBER = f"index|{_FLOAT}"
# Truncated normals that are drawn one after another, as TensorFlow does until it splits the work among threads.
_MOST_IN_TURN = 256


def _samples_shape(shape: Tensor, parameter: Tensor) -> Dims:
    outer = requested_shape(shape)
    dims = None if outer is None or parameter.dims is None else outer + parameter.dims
    if (element_count(dims) or 0) >= 2**63:
        raise ShapeError(f"The shape {bracketed(dims)} would overflow the number of elements.")
    return dims


def _seeded_shape(shape: Tensor, seed: Tensor, *_: Tensor) -> Dims:
    check_seed(seed)
    return requested_shape(shape)


def _samples_in(shape: Array, parameter: Array) -> int:
    """How many samples of each parameter a result of `shape` holds."""
    dims = tuple(shape.tolist())
    if parameter.ndim > len(dims) or dims[len(dims) - parameter.ndim :] != parameter.shape:
        raise invalid("Shape passed in must end with broadcasted shape.")
    return math.prod(dims[: len(dims) - parameter.ndim])


def _reserve(state: Cell, shape: Array, parameter: Array) -> tuple[Array, Array, int]:
    samples = math.prod(shape.tolist())
    return philox.take(np, state, samples * parameter.size * philox.BLOCKS_PER_OUTPUT), parameter, samples


_STATEFUL: dict[str, Any] = {"shape": _samples_shape, "state": philox.stream_cell, "host": True}
_STATELESS: dict[str, Any] = {"outputs": "output: dtype", "shape": _seeded_shape, "host": True}


@op(inputs="shape: S, alpha: T", outputs="output: T", attrs=f"{SEEDS}; S: index; T: {_FLOAT}", **_STATEFUL)
def RandomGamma(state: Cell, shape: Array, alpha: Array) -> Array:
    return rejection.gamma(*_reserve(state, shape, alpha)).reshape((*shape.tolist(), *alpha.shape))


@op(
    inputs="shape: T, seed: Tseed, alpha: dtype", attrs=f"dtype: {_FLOAT}; T: index; Tseed: index = int64", **_STATELESS
)
def StatelessRandomGammaV2(shape: Array, seed: Array, alpha: Array) -> Array:
    return rejection.gamma(stream_of_seed(np, seed), alpha, _samples_in(shape, alpha)).reshape(shape.tolist())


@op(
    inputs="shape: shape_dtype, key: uint64, counter: uint64, alg: int32, alpha: dtype",
    outputs="output: dtype",
    attrs=f"dtype: {_FLOAT}; shape_dtype: index = int32",
    shape=requested_shape,
    host=True,
)
def StatelessRandomGammaV3(shape: Array, key: Array, counter: Array, alg: Array, alpha: Array) -> Array:
    stream = stream_of_key(np, key, counter, alg)
    return rejection.gamma(stream, alpha, _samples_in(shape, alpha)).reshape(shape.tolist())


@op(inputs="alpha: T, sample: T", outputs="output: T", attrs="T: float32|float64", shape=broadcast_shape)
def RandomGammaGrad(alpha: Array, sample: Array) -> Array:
    import jax

    return jax.lax.random_gamma_grad(*jax.numpy.broadcast_arrays(alpha, sample))


def _gamma_gradient(node: Operation, grad: Tensor) -> Grads:
    *others, alpha = node.inputs
    return [*[None] * len(others), unbroadcast(grad * raw.RandomGammaGrad(alpha, node.outputs[0]), alpha)]


for _each in (RandomGamma, StatelessRandomGammaV2, StatelessRandomGammaV3):
    _each.gradient(_gamma_gradient)


@op(
    inputs="shape: S, rate: R",
    outputs="output: dtype",
    attrs=f"{SEEDS}; S: index; R: {_NUMBER} = float64; dtype: {_NUMBER} = int64",
    **_STATEFUL,
)
def RandomPoissonV2(state: Cell, shape: Array, rate: Array, *, dtype: DType) -> Array:
    return rejection.poisson(*_reserve(state, shape, rate), dtype).reshape((*shape.tolist(), *rate.shape))


@op(inputs="shape: S, rate: dtype", outputs="output: dtype", attrs=f"{SEEDS}; S: index; dtype: {_FLOAT}", **_STATEFUL)
def RandomPoisson(state: Cell, shape: Array, rate: Array, *, dtype: DType) -> Array:
    return RandomPoissonV2.kernel(state, shape, rate, dtype=dtype)


@op(
    inputs="shape: T, seed: Tseed, lam: Rtype",
    attrs=f"Rtype: {_NUMBER}; dtype: {_NUMBER}; T: index; Tseed: index = int64",
    **_STATELESS,
)
def StatelessRandomPoisson(shape: Array, seed: Array, lam: Array, *, dtype: DType) -> Array:
    return rejection.poisson(stream_of_seed(np, seed), lam, _samples_in(shape, lam), dtype).reshape(shape.tolist())


def _broadcast(*parameters: Array) -> Any:
    try:
        return np.broadcast_arrays(*parameters)
    except ValueError:
        shapes = " vs. ".join(bracketed(each.shape) for each in parameters)
        raise invalid(f"The parameters must have compatible batch dimensions: {shapes}") from None


_BINOMIAL_TYPES = f"T: {_NUMBER} = float64; dtype: {_NUMBER} = int64"


@op(
    inputs="shape: S, seed: Tseed, counts: T, probs: T",
    attrs=f"S: index; Tseed: index = int64; {_BINOMIAL_TYPES}",
    **_STATELESS,
)
def StatelessRandomBinomial(shape: Array, seed: Array, counts: Array, probs: Array) -> Array:
    counts, probs = _broadcast(counts, probs)
    samples = _samples_in(shape, counts)
    return rejection.binomial(stream_of_seed(np, seed), counts, probs, samples).reshape(shape.tolist())


@op(
    inputs="resource: resource, algorithm: int64, shape: S, counts: T, probs: T",
    outputs="output: dtype",
    attrs=f"S: index; {_BINOMIAL_TYPES}",
    shape=lambda resource, algorithm, shape, *_: requested_shape(shape),
    writes="resource",
    host=True,
)
def StatefulRandomBinomial(resource: Cell, algorithm: Array, shape: Array, counts: Array, probs: Array) -> Array:
    counts, probs = _broadcast(counts, probs)
    samples = _samples_in(shape, counts)
    reserved = counts.size * 50 * (samples + 3) * philox.BLOCKS_PER_OUTPUT
    stream = take_from_variable(np, resource, algorithm, np.uint64(reserved))
    return rejection.binomial(stream, counts, probs, samples).reshape(shape.tolist())


def _check_truncation(means: Array, stddevs: Array, low: Array, high: Array) -> None:
    if not np.all((stddevs > 0) & (low < high) & np.isfinite(means)):
        raise invalid("Invalid parameters: a truncated normal needs stddev > 0, minval < maxval and a finite mean.")


def _between(stream: Array, dims: tuple[int, ...], means: Array, stddevs: Array, low: Array, high: Array) -> Array:
    """Inverts the distribution function in logarithms, which keeps its precision far into the tails."""
    from scipy import special

    means, stddevs, low, high = (each.astype(np.float64) for each in (means, stddevs, low, high))
    _check_truncation(means, stddevs, low, high)
    a, b = (low - means) / stddevs, (high - means) / stddevs
    mirrored = a > -b
    a, b = np.where(mirrored, -b, a), np.where(mirrored, -a, b)
    u = philox.uniform(np, stream, dims, dtypes.float64) + 2.0**-53
    u = np.where(mirrored, 1 - u, u)
    standard = special.ndtri_exp(np.logaddexp(special.log_ndtr(a) + np.log1p(-u), special.log_ndtr(b) + np.log(u)))
    return np.clip(np.where(mirrored, -standard, standard) * stddevs + means, low, high)


@op(
    inputs="shape: T, means: dtype, stdevs: dtype, minvals: dtype, maxvals: dtype",
    outputs="output: dtype",
    attrs=f"{SEEDS}; dtype: floating; T: index",
    shape=requested_shape,
    state=philox.stream_cell,
    host=True,
)
def ParameterizedTruncatedNormal(state: Cell, shape: Array, *parameters: Array) -> Array:
    dims = tuple(shape.tolist())
    if not dims or any(each.ndim > 1 or each.size not in (1, dims[0]) for each in parameters):
        raise invalid("Each parameter must be a scalar, or a vector with one value for each batch in shape[0].")
    columns = [each.reshape(-1, *[1] * (len(dims) - 1)) for each in parameters]
    return _between(philox.take(np, state, math.prod(dims)), dims, *columns)


@op(
    inputs="shape: S, seed: Tseed, means: dtype, stddevs: dtype, minvals: dtype, maxvals: dtype",
    attrs=f"S: index; Tseed: index = int64; dtype: {_FLOAT}",
    **_STATELESS,
)
def StatelessParameterizedTruncatedNormal(shape: Array, seed: Array, *parameters: Array, dtype: DType) -> Array:
    stream, dims, spread = stream_of_seed(np, seed), tuple(shape.tolist()), _broadcast(*parameters)
    samples = _samples_in(shape, spread[0])
    if samples and 0 < spread[0].size <= _MOST_IN_TURN and dtype.size > 2:
        _check_truncation(*parameters)
        if (drawn := rejection.truncated_normal(stream, spread, samples, dtype)) is not None:
            return drawn.reshape(dims)
    return _between(stream, dims, *parameters)


@StatelessParameterizedTruncatedNormal.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    """Moves each sample so that its quantile stays the same."""
    mean, stddev, low, high = parameters = node.inputs[2:]
    x, a, b = ((value - mean) / stddev for value in (node.outputs[0], low, high))
    below_x, below_a, below_b = (raw.Erfc(value * -math.sqrt(0.5)) for value in (x, a, b))
    limits = np.finfo(grad.dtype.numpy)
    quantile = raw.Minimum(raw.Maximum((below_x - below_a) / (below_b - below_a), limits.tiny), 1 - limits.eps)
    by_low = raw.Exp(0.5 * (x * x - a * a) + raw.Log1p(-quantile))
    by_high = raw.Exp(0.5 * (x * x - b * b) + raw.Log(quantile))
    slopes = 1 - by_low - by_high, x - raw.MulNoNan(a, by_low) - raw.MulNoNan(b, by_high), by_low, by_high
    return [None, None, *(unbroadcast(grad * slope, each) for slope, each in zip(slopes, parameters))]


for _each in (RandomPoisson, RandomPoissonV2, StatelessRandomPoisson):
    _each.no_gradient()
for _each in (StatelessRandomBinomial, StatefulRandomBinomial, ParameterizedTruncatedNormal):
    _each.no_gradient()
