"""Dropout, with the same mask as TensorFlow's for the same seed."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import Any, cast

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.overloads import Family, add_to_family, overloadable
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.static_values import constant_value
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import reshape
from tfcompat._src.ops.random import random, random_seed, random_stateless
from tfcompat._src.types import switches
from tfcompat._src.types.dtypes import DType
from tfcompat._src.types.shapes import ShapeLike, TensorShape
from tfcompat._src.util.decorators import deprecated_argument_lookup


def _mask_shape(x: Tensor, noise_shape: ShapeLike | Tensor) -> TensorLike:
    """An unknown size in `noise_shape` stands for the size of `x`."""
    if noise_shape is None:
        return reshape.shape(x) if switches.tf1_dialect else raw.Shape(x)
    if is_tensor(noise_shape):
        return cast("TensorLike", noise_shape)
    try:
        dims = TensorShape(noise_shape).static
    except (TypeError, ValueError):
        return cast("TensorLike", noise_shape)
    if dims is None or x.dims is None or len(dims) != len(x.dims):
        return cast("TensorLike", noise_shape)
    return cast("TensorLike", [own if size is None else size for size, own in zip(dims, x.dims)])


def _drop_as_1_15(x: Tensor, rate: Tensor, noise_shape: ShapeLike | Tensor, sample: Callable[..., Tensor]) -> Tensor:
    """1.15 multiplies by the mask, so a dropped infinity or NaN gives NaN, and it rounds the scale in `x`'s dtype."""
    rate.shape.assert_has_rank(0)
    if constant_value(rate) == 0:
        return x
    draws = sample(shape=_mask_shape(x, noise_shape), dtype=rate.dtype)
    scale, keep = 1 / (1 - rate), draws >= rate
    result = x * scale * raw.Cast(keep, DstT=rate.dtype.base_dtype)
    if not executing_eagerly():
        result.set_shape(x.dims)
    return result


def _drop(
    x: TensorLike,
    rate: Any,
    noise_shape: ShapeLike | Tensor,
    sample: Callable[..., Tensor],
    skip: Callable[[], object],
    name: str | None,
    default: str,
) -> Tensor:
    with op_scope(name, default, [x]):
        plain = isinstance(rate, numbers.Real)
        bad_rate = "`rate` must be a scalar tensor or a float in the range [0, 1). Received: rate={}"
        if (plain and not 0 <= rate < 1) or not (plain or is_tensor(rate)):
            raise ValueError(bad_rate.format(rate))
        x = convert(x, name="x")
        dtype = x.dtype.base_dtype
        if not dtype.is_floating:
            raise ValueError(f"`x.dtype` must be a floating point tensor, as `x` is scaled. Received: x_dtype={dtype}")
        if plain and rate == 0:
            skip()
            return x
        if switches.tf1_dialect:
            return _drop_as_1_15(x, convert(rate, dtype, "rate"), noise_shape, sample)
        if plain:
            scaled = raw.Mul(x, convert(1 / (1 - rate), dtype))
        else:
            rate.shape.assert_has_rank(0)
            if rate.dtype.base_dtype is not dtype:
                raise ValueError(
                    f"`x.dtype` must be compatible with `rate.dtype`. They are {dtype.name} and {rate.dtype.name}."
                )
            scaled = raw.RealDiv(x, raw.Sub(convert(1, dtype), rate))
        keep = raw.GreaterEqual(sample(shape=_mask_shape(x, noise_shape), dtype=dtype), rate)
        result = raw.SelectV2(keep, scaled, convert(0, dtype))
        if result.dims != x.dims and hasattr(type(result), "graph"):
            result.set_shape(x.dims)
        return result


@overloadable
def dropout(
    x: TensorLike,
    rate: TensorLike,
    noise_shape: ShapeLike | Tensor | None = None,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Zeroes each element with probability `rate`, and scales up the rest to keep the expected sum.

    `rate` is in [0, 1). The mask has the shape `noise_shape`, and broadcasts: an axis of size 1 is kept or dropped
    whole. With the same seeds, it is TensorFlow's mask.

    >>> sorted(set(tf.nn.dropout(tf.ones([100]), rate=0.5, seed=1).numpy().tolist()))
    [0.0, 2.0]
    """

    def sample(shape: TensorLike, dtype: DType) -> Tensor:
        return random.uniform(shape, dtype=dtype, seed=seed)

    # With a rate of 0 the seed is still drawn, so that later ops get the same seeds either way.
    return _drop(x, rate, noise_shape, sample, lambda: random_seed.get_seed(seed), name, "dropout")


@overloadable
def dropout_v1(
    x: TensorLike,
    keep_prob: TensorLike | None = None,
    noise_shape: ShapeLike | Tensor | None = None,
    seed: int | None = None,
    name: str | None = None,
    rate: TensorLike | None = None,
) -> Tensor:
    """Keeps each element with probability `keep_prob`, scaled by its inverse, and zeroes the rest.

    Give that or `rate`, which is `1 - keep_prob`; TensorFlow 2's second argument is the rate. The mask has the shape
    `noise_shape`, and broadcasts. In the 1.15 dialect a dropped infinity or NaN gives NaN.

    >>> tf.compat.v1.nn.dropout([1.0, 2.0], keep_prob=1.0).numpy().tolist()
    [1.0, 2.0]
    """
    try:
        from_keep = None if keep_prob is None else 1.0 - keep_prob  # type: ignore[operator]
    except TypeError:
        raise ValueError(
            f"`keep_prob` must be a floating point number or Tensor. Received: keep_prob={keep_prob}"
        ) from None
    rate = deprecated_argument_lookup("rate", rate, "keep_prob", from_keep)
    if rate is None:
        raise ValueError(f"`rate` must be provided. Received: rate={rate}")
    return dropout(x, rate, noise_shape, seed, name)


@overloadable
def stateless_dropout(
    x: TensorLike,
    rate: TensorLike,
    seed: TensorLike,
    rng_alg: str | int | None = None,
    noise_shape: ShapeLike | Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """`dropout` whose mask depends only on `seed`, a pair of integers, and on the algorithm `rng_alg`."""

    def sample(shape: TensorLike, dtype: DType) -> Tensor:
        return random_stateless.stateless_uniform(shape, seed, dtype=dtype, alg=rng_alg or "auto_select")

    return _drop(x, rate, noise_shape, sample, lambda: None, name, "stateless_dropout")


def general_dropout(
    x: TensorLike,
    rate: TensorLike,
    uniform_sampler: Callable[..., Tensor],
    noise_shape: ShapeLike | Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Dropout that draws its mask from `uniform_sampler(shape=, dtype=)`."""
    return _drop(x, rate, noise_shape, uniform_sampler, lambda: None, name, "general_dropout")


add_to_family(Family.UNARY, dropout, dropout_v1, stateless_dropout)
