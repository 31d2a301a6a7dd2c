"""`tf.random`'s stateful samplers."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.random.random_seed import seed_attrs
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import TensorShape

FLOATS = (dtypes.float16, dtypes.bfloat16, dtypes.float32, dtypes.float64)


def shape_tensor(shape: TensorLike) -> Tensor:
    if isinstance(shape, TensorShape) and shape.is_fully_defined():
        shape = shape.as_list()
    return convert(shape, dtypes.int32 if isinstance(shape, (list, tuple)) and not shape else None, "shape")


def accepted_dtype(dtype: DTypeLike, accepted: tuple[DType, ...], argument: str = "dtype") -> DType:
    dtype = dtypes.as_dtype(dtype).base_dtype
    if dtype not in accepted:
        raise ValueError(f"Argument `{argument}` got invalid value {dtype}. Accepted dtypes are {accepted}.")
    return dtype  # type: ignore[no-any-return]


def scaled_draw(
    draw: Callable[[Tensor, DType], Tensor],
    shape: TensorLike,
    mean: TensorLike,
    stddev: TensorLike,
    dtype: DTypeLike,
    name: str | None,
) -> Tensor:
    """`draw(shape, dtype) * stddev + mean`, for use inside the caller's name scope."""
    dtype = dtypes.as_dtype(dtype).base_dtype
    shape = shape_tensor(shape)
    mean, stddev = convert(mean, dtype, "mean"), convert(stddev, dtype, "stddev")
    return raw.AddV2(raw.Mul(draw(shape, dtype), stddev, name="mul"), mean, name=name)


def normal(
    shape: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Normal numbers of the given `shape`; `mean` and `stddev` broadcast against it.

    Every call or run draws new ones. With `tf.random.set_seed` and `seed`, they are TensorFlow's numbers.

    >>> tf.random.normal([2, 3], stddev=0.1).shape
    TensorShape([2, 3])
    """

    def draw(shape: Tensor, dtype: DType) -> Tensor:
        return raw.RandomStandardNormal(shape, dtype=dtype, **seed_attrs(seed))

    with op_scope(name, "random_normal", [shape, mean, stddev]) as name:
        return scaled_draw(draw, shape, mean, stddev, dtype, name)


def truncated_normal(
    shape: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Normal numbers, drawn again where they fall over two standard deviations from the mean."""

    def draw(shape: Tensor, dtype: DType) -> Tensor:
        return raw.TruncatedNormal(shape, dtype=dtype, **seed_attrs(seed))

    with op_scope(name, "truncated_normal", [shape, mean, stddev]) as name:
        return scaled_draw(draw, shape, mean, stddev, dtype, name)


def parameterized_truncated_normal(
    shape: TensorLike,
    means: TensorLike = 0.0,
    stddevs: TensorLike = 1.0,
    minvals: TensorLike = -2.0,
    maxvals: TensorLike = 2.0,
    dtype: DTypeLike = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    parameters = {"means": means, "stddevs": stddevs, "minvals": minvals, "maxvals": maxvals}
    with op_scope(name, "parameterized_truncated_normal", [shape, *parameters.values()]):
        shape = shape_tensor(shape)
        tensors = [convert(value, dtypes.as_dtype(dtype), key) for key, value in parameters.items()]
        return raw.ParameterizedTruncatedNormal(shape, *tensors, **seed_attrs(seed))


def uniform(
    shape: TensorLike,
    minval: TensorLike = 0,
    maxval: TensorLike | None = None,
    dtype: DTypeLike = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Numbers in [minval, maxval). For floats `maxval` defaults to 1; integers need it, and take only scalar bounds.

    Every call or run draws new ones. With `tf.random.set_seed` and `seed`, they are TensorFlow's numbers.

    >>> tf.random.set_seed(1)
    >>> tf.random.uniform([4], 0, 10, tf.int32, seed=2).numpy()
    array([9, 5, 2, 9], dtype=int32)
    >>> tf.random.set_seed(None)
    """
    dtype = accepted_dtype(dtype, (*FLOATS, dtypes.int32, dtypes.int64))
    if maxval is None:
        if dtype.is_integer:
            raise ValueError(f"Must specify maxval for integer dtype {dtype!r}")
        maxval = 1
    from_zero, to_one = isinstance(minval, int) and minval == 0, isinstance(maxval, int) and maxval == 1
    with op_scope(name, "random_uniform", [shape, minval, maxval]) as name:
        shape = shape_tensor(shape)
        if from_zero and to_one and dtype.is_floating:
            with op_count.counted_as(6):
                op_count.add(2)  # 1.15 makes the bounds first, and scales by them
                return raw.RandomUniform(shape, dtype=dtype, **seed_attrs(seed))
        minval, maxval = convert(minval, dtype, "min"), convert(maxval, dtype, "max")
        if dtype.is_integer:
            return raw.RandomUniformInt(shape, minval, maxval, name=name, **seed_attrs(seed))
        units = raw.RandomUniform(shape, dtype=dtype, **seed_attrs(seed))
        if from_zero:
            op_count.add(2)
            return raw.Mul(units, maxval)
        return raw.AddV2(raw.Mul(units, raw.Sub(maxval, minval, name="sub"), name="mul"), minval, name=name)


def shuffle(value: TensorLike, seed: int | None = None, name: str | None = None) -> Tensor:
    """The rows of `value` in a random order. It has no gradient, and runs on the host, between XLA programs."""
    return raw.RandomShuffle(value, name=name, **seed_attrs(seed))


def index_dtype(dtype: DTypeLike | None) -> DType:
    return accepted_dtype(dtype or dtypes.int64, (dtypes.int32, dtypes.int64))


def categorical(
    logits: TensorLike,
    num_samples: TensorLike,
    dtype: DTypeLike | None = None,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Class indices of shape [batch, num_samples], from unnormalised log-probabilities [batch, classes]."""
    with op_scope(name, "categorical", [logits]):
        logits = convert(logits, None, "logits")
        return raw.Multinomial(logits, num_samples, output_dtype=index_dtype(dtype), **seed_attrs(seed))


def multinomial(
    logits: TensorLike,
    num_samples: TensorLike,
    seed: int | None = None,
    name: str | None = None,
    output_dtype: DTypeLike | None = None,
) -> Tensor:
    """The older form of `categorical`: class indices [batch, num_samples], drawn from `logits` [batch, classes]."""
    return categorical(logits, num_samples, output_dtype, seed, "multinomial" if name is None else name)


def rescaled_gamma(samples: Tensor, beta: Tensor) -> Tensor:
    """Standard gamma samples at the rate `beta`, kept above zero."""
    smallest = convert(np.finfo(samples.dtype.numpy).tiny, samples.dtype)
    return raw.Maximum(smallest, raw.RealDiv(samples, beta, name="truediv"))


def gamma(
    shape: TensorLike,
    alpha: TensorLike,
    beta: TensorLike | None = None,
    dtype: DTypeLike = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`shape` samples of each gamma distribution with concentration `alpha` and rate `beta`."""
    dtype = dtypes.as_dtype(dtype)
    with op_scope(name, "random_gamma", [shape, alpha, beta]):
        shape = convert(shape, dtypes.int32, "shape")
        alpha, beta = convert(alpha, dtype, "alpha"), convert(1 if beta is None else beta, dtype, "beta")
        with op_count.counted_as(2):
            both = None if beta.dims == () else raw.BroadcastArgs(raw.Shape(alpha), raw.Shape(beta))
            alphas = alpha if both is None else raw.BroadcastTo(alpha, both)
        return rescaled_gamma(raw.RandomGamma(shape, alphas, **seed_attrs(seed)), beta)


def poisson(
    shape: TensorLike,
    lam: TensorLike,
    dtype: DTypeLike = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`shape` samples of the Poisson distribution of each rate in `lam`."""
    with op_scope(name, "random_poisson", [lam, shape]):
        shape = convert(shape, dtypes.int32, "shape")
        seeds = seed_attrs(seed)
        return raw.RandomPoissonV2(shape, convert(lam, None, "lam"), dtype=dtype, **seeds)


def poisson_v1(
    lam: TensorLike,
    shape: TensorLike,
    dtype: DTypeLike = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`shape` samples of the Poisson distribution of each rate in `lam`: `tf.random.poisson`, with `lam` first."""
    return poisson(shape, lam, dtype, seed, name)
