"""Learning rates that decay with the global step. In eager execution each gives a function of no arguments."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.random import random
from tfcompat._src.types import dtypes, nest

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.v1.train.arguments import Scalar, Schedule


def _scheduled(name: str | None, default_name: str, global_step: TensorLike, compute: Callable[[], Tensor]) -> Schedule:
    if global_step is None:
        raise ValueError(f"global_step is required for {default_name}.")
    if executing_eagerly():
        return functools.partial(compute)
    with op_scope(name, default_name) as scope:
        op_count.add(-1)
        return raw.Identity(compute(), name=scope)


def _in_rate_dtype(learning_rate: TensorLike, *others: TensorLike) -> list[Tensor]:
    rate = convert(learning_rate, name="initial_learning_rate")
    return [rate, *(cast(other, rate.dtype.base_dtype) for other in others)]


def _periods(step: Tensor, steps: Tensor, staircase: bool) -> Tensor:
    return raw.Floor(step / steps) if staircase else step / steps


def exponential_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    decay_rate: TensorLike,
    staircase: bool = False,
    name: str | None = None,
) -> Schedule:
    """`learning_rate * decay_rate ** (global_step / decay_steps)`; `staircase` rounds the exponent down.

    Like every schedule here, it gives a tensor in a graph, and eagerly a function that reads the step when called.

    >>> rate = tf.compat.v1.train.exponential_decay(1.0, tf.Variable(25), 10, 0.5, staircase=True)
    >>> float(rate())
    0.25
    """

    def compute() -> Tensor:
        rate, step, steps, decay = _in_rate_dtype(learning_rate, global_step, decay_steps, decay_rate)
        return rate * raw.Pow(decay, _periods(step, steps, staircase))

    return _scheduled(name, "ExponentialDecay", global_step, compute)


def natural_exp_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    decay_rate: TensorLike,
    staircase: bool = False,
    name: str | None = None,
) -> Schedule:
    """`learning_rate * exp(-decay_rate * global_step / decay_steps)`; `staircase` rounds the quotient down."""
    return exponential_decay(learning_rate, global_step, decay_steps, raw.Exp(raw.Neg(decay_rate)), staircase, name)


def inverse_time_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    decay_rate: TensorLike,
    staircase: bool = False,
    name: str | None = None,
) -> Schedule:
    """`learning_rate / (1 + decay_rate * global_step / decay_steps)`; `staircase` rounds the quotient down."""

    def compute() -> Tensor:
        rate, step, steps, decay = _in_rate_dtype(learning_rate, global_step, decay_steps, decay_rate)
        op_count.add(1)
        return rate / (1 + decay * _periods(step, steps, staircase))

    return _scheduled(name, "InverseTimeDecay", global_step, compute)


def piecewise_constant(
    x: TensorLike, boundaries: Iterable[TensorLike], values: Iterable[TensorLike], name: str | None = None
) -> Schedule:
    """`values[i]` while `x` is at most `boundaries[i]`, and the last value after the last boundary.

    There is one more value than there are boundaries. Eagerly it gives a function of no arguments.

    >>> float(tf.compat.v1.train.piecewise_constant(tf.Variable(10), [10, 20], [1.0, 0.5, 0.25])())
    1.0
    """
    limits, levels = [convert(each) for each in boundaries], [convert(each) for each in nest.flatten(list(values))]
    dtype = convert(x).dtype.base_dtype
    if len(limits) != len(levels) - 1:
        raise ValueError("The length of boundaries should be 1 less than the length of values")
    for limit in limits:
        if limit.dtype.base_dtype is not dtype and (limit.dtype.base_dtype, dtype) != (dtypes.int32, dtypes.int64):
            raise ValueError(f"Boundaries ({limit.dtype.base_dtype}) must have the same dtype as x ({dtype}).")
    if len({level.dtype.base_dtype for level in levels}) > 1:
        raise ValueError(f"Values must have elements all with the same dtype: {[each.dtype for each in levels]}.")

    def compute() -> Tensor:
        op_count.add(len(limits) ** 2 + 9 * len(limits) + 25)  # 1.15 nests a branch for each boundary
        position, level = convert(x), levels[-1]
        for limit, earlier in reversed(list(zip(limits, levels))):
            level = raw.Select(position <= cast(limit, dtype), earlier, level)
        return level

    return _scheduled(name, "PiecewiseConstant", x, compute)


def polynomial_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    end_learning_rate: TensorLike = 0.0001,
    power: TensorLike = 1.0,
    cycle: bool = False,
    name: str | None = None,
) -> Schedule:
    """Falls from `learning_rate` to `end_learning_rate` as `(1 - global_step / decay_steps) ** power`, and stays
    there.

    With `cycle`, `decay_steps` grows to its first multiple that is not below the step, so the rate jumps up and
    falls again.

    >>> float(tf.compat.v1.train.polynomial_decay(1.0, tf.Variable(5), 10, end_learning_rate=0.5)())
    0.75
    """

    def compute() -> Tensor:
        rate, step, steps, end, exponent = _in_rate_dtype(
            learning_rate, global_step, decay_steps, end_learning_rate, power
        )
        if cycle:
            steps = steps * raw.Maximum(raw.Ceil(step / steps), 1)
        op_count.add(7 if cycle else 1)
        return (rate - end) * raw.Pow(1 - raw.Minimum(step, steps) / steps, exponent) + end

    return _scheduled(name, "PolynomialDecay", global_step, compute)


def _cosine(fraction: Tensor, alpha: Scalar) -> Tensor:
    return (1 - alpha) * (0.5 * (1.0 + raw.Cos(math.pi * fraction))) + alpha


def cosine_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    alpha: Scalar = 0.0,
    name: str | None = None,
) -> Schedule:
    """Falls along half a cosine from `learning_rate` to `alpha * learning_rate` at `decay_steps`, and stays there."""

    def compute() -> Tensor:
        rate, step, steps = _in_rate_dtype(learning_rate, global_step, decay_steps)
        return rate * _cosine(raw.Minimum(step, steps) / steps, alpha)

    return _scheduled(name, "CosineDecay", global_step, compute)


def cosine_decay_restarts(
    learning_rate: TensorLike,
    global_step: TensorLike,
    first_decay_steps: TensorLike,
    t_mul: TensorLike = 2.0,
    m_mul: TensorLike = 1.0,
    alpha: Scalar = 0.0,
    name: str | None = None,
) -> Schedule:
    """Cosine decays in a row, each `t_mul` times as long as the one before and starting `m_mul` times as high."""

    def compute() -> Tensor:
        rate, step, first, longer, higher, floor = _in_rate_dtype(
            learning_rate, global_step, first_decay_steps, t_mul, m_mul, alpha
        )
        elapsed, even = step / first, raw.Equal(longer, 1)
        ratio = raw.Select(even, longer + 1, longer)  # keeps the unused branch finite
        restarts = raw.Floor(raw.Select(even, elapsed, raw.Log(1.0 - elapsed * (1.0 - ratio)) / raw.Log(ratio)))
        length = raw.Pow(longer, restarts)
        fraction = (elapsed - raw.Select(even, restarts, (1.0 - length) / (1.0 - ratio))) / length
        return rate * ((1 - floor) * (0.5 * raw.Pow(higher, restarts) * (1.0 + raw.Cos(math.pi * fraction))) + floor)

    return _scheduled(name, "SGDRDecay", global_step, compute)


def _linear_cosine(noise: Callable[[Tensor], Scalar], *arguments: TensorLike) -> Tensor:
    rate, step, steps, periods, alpha, beta = _in_rate_dtype(*arguments)
    step = raw.Minimum(step, steps)
    cosine = 0.5 * (1.0 + raw.Cos(math.pi * (2.0 * periods * (step / steps))))
    return rate * ((alpha + ((steps - step) / steps + noise(step))) * cosine + beta)


def linear_cosine_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    num_periods: TensorLike = 0.5,
    alpha: Scalar = 0.0,
    beta: TensorLike = 0.001,
    name: str | None = None,
) -> Schedule:
    """`learning_rate * ((alpha + left) * wave + beta)`, constant after `decay_steps`.

    `left` falls in a line from 1 to 0, while `wave` is a cosine between 1 and 0 that goes through `num_periods`.
    """
    arguments = learning_rate, global_step, decay_steps, num_periods, alpha, beta
    return _scheduled(name, "LinearCosineDecay", global_step, lambda: _linear_cosine(lambda step: 0.0, *arguments))


def noisy_linear_cosine_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    initial_variance: TensorLike = 1.0,
    variance_decay: TensorLike = 0.55,
    num_periods: TensorLike = 0.5,
    alpha: Scalar = 0.0,
    beta: TensorLike = 0.001,
    name: str | None = None,
) -> Schedule:
    """`linear_cosine_decay` with normal noise on its linear part, drawn anew each time.

    The noise's variance is `initial_variance / (1 + step) ** variance_decay`.
    """

    def noise(step: Tensor) -> Tensor:
        variance = cast(initial_variance, step.dtype) / raw.Pow(1.0 + step, cast(variance_decay, step.dtype))
        return random.normal([], stddev=raw.Sqrt(variance), dtype=step.dtype)

    arguments = learning_rate, global_step, decay_steps, num_periods, alpha, beta
    return _scheduled(name, "NoisyLinearCosineDecay", global_step, lambda: _linear_cosine(noise, *arguments))
