"""Learning rates that decay with the global step. In eager execution each gives a function of no arguments."""

import functools
import math
from collections.abc import Callable
from typing import Any

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.random import random
from tfcompat._src.types import dtypes, nest


def _scheduled(name: str | None, default_name: str, global_step: Any, compute: Callable[[], Any]) -> Any:
    if global_step is None:
        raise ValueError(f"global_step is required for {default_name}.")
    if executing_eagerly():
        return functools.partial(compute)
    with op_scope(name, default_name) as scope:
        op_count.add(-1)
        return raw.Identity(compute(), name=scope)


def _in_rate_dtype(learning_rate: Any, *others: Any) -> list[Any]:
    rate = convert(learning_rate, name="initial_learning_rate")
    return [rate, *(cast(other, rate.dtype.base_dtype) for other in others)]


def _periods(step: Any, steps: Any, staircase: bool) -> Any:
    return raw.Floor(step / steps) if staircase else step / steps


def exponential_decay(
    learning_rate: Any, global_step: Any, decay_steps: Any, decay_rate: Any, staircase: bool = False, name: Any = None
) -> Any:
    def compute() -> Any:
        rate, step, steps, decay = _in_rate_dtype(learning_rate, global_step, decay_steps, decay_rate)
        return rate * raw.Pow(decay, _periods(step, steps, staircase))

    return _scheduled(name, "ExponentialDecay", global_step, compute)


def natural_exp_decay(
    learning_rate: Any, global_step: Any, decay_steps: Any, decay_rate: Any, staircase: bool = False, name: Any = None
) -> Any:
    return exponential_decay(learning_rate, global_step, decay_steps, raw.Exp(raw.Neg(decay_rate)), staircase, name)


def inverse_time_decay(
    learning_rate: Any, global_step: Any, decay_steps: Any, decay_rate: Any, staircase: bool = False, name: Any = None
) -> Any:
    def compute() -> Any:
        rate, step, steps, decay = _in_rate_dtype(learning_rate, global_step, decay_steps, decay_rate)
        return rate / (1 + decay * _periods(step, steps, staircase))

    return _scheduled(name, "InverseTimeDecay", global_step, compute)


def piecewise_constant(x: Any, boundaries: Any, values: Any, name: str | None = None) -> Any:
    """`values[i]` while `x` is at most `boundaries[i]`, and the last value after the last boundary."""
    limits, levels = [convert(each) for each in boundaries], [convert(each) for each in nest.flatten(list(values))]
    dtype = convert(x).dtype.base_dtype
    if len(limits) != len(levels) - 1:
        raise ValueError("The length of boundaries should be 1 less than the length of values")
    for limit in limits:
        if limit.dtype.base_dtype is not dtype and (limit.dtype.base_dtype, dtype) != (dtypes.int32, dtypes.int64):
            raise ValueError(f"Boundaries ({limit.dtype.base_dtype}) must have the same dtype as x ({dtype}).")
    if len({level.dtype.base_dtype for level in levels}) > 1:
        raise ValueError(f"Values must have elements all with the same dtype: {[each.dtype for each in levels]}.")

    def compute() -> Any:
        position, level = convert(x), levels[-1]
        for limit, earlier in reversed(list(zip(limits, levels))):
            level = raw.Select(position <= cast(limit, dtype), earlier, level)
        return level

    return _scheduled(name, "PiecewiseConstant", x, compute)


def polynomial_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    end_learning_rate: Any = 0.0001,
    power: Any = 1.0,
    cycle: bool = False,
    name: str | None = None,
) -> Any:
    def compute() -> Any:
        rate, step, steps, end, exponent = _in_rate_dtype(
            learning_rate, global_step, decay_steps, end_learning_rate, power
        )
        if cycle:
            steps = steps * raw.Maximum(raw.Ceil(step / steps), 1)
        return (rate - end) * raw.Pow(1 - raw.Minimum(step, steps) / steps, exponent) + end

    return _scheduled(name, "PolynomialDecay", global_step, compute)


def _cosine(fraction: Any, alpha: Any) -> Any:
    return (1 - alpha) * (0.5 * (1.0 + raw.Cos(math.pi * fraction))) + alpha


def cosine_decay(learning_rate: Any, global_step: Any, decay_steps: Any, alpha: Any = 0.0, name: Any = None) -> Any:
    def compute() -> Any:
        rate, step, steps = _in_rate_dtype(learning_rate, global_step, decay_steps)
        return rate * _cosine(raw.Minimum(step, steps) / steps, alpha)

    return _scheduled(name, "CosineDecay", global_step, compute)


def cosine_decay_restarts(
    learning_rate: Any,
    global_step: Any,
    first_decay_steps: Any,
    t_mul: Any = 2.0,
    m_mul: Any = 1.0,
    alpha: Any = 0.0,
    name: str | None = None,
) -> Any:
    """Cosine decays in a row, each `t_mul` times as long as the one before and starting `m_mul` times as high."""

    def compute() -> Any:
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


def _linear_cosine(noise: Callable[[Any], Any], *arguments: Any) -> Any:
    rate, step, steps, periods, alpha, beta = _in_rate_dtype(*arguments)
    step = raw.Minimum(step, steps)
    cosine = 0.5 * (1.0 + raw.Cos(math.pi * (2.0 * periods * (step / steps))))
    return rate * ((alpha + ((steps - step) / steps + noise(step))) * cosine + beta)


def linear_cosine_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    num_periods: Any = 0.5,
    alpha: Any = 0.0,
    beta: Any = 0.001,
    name: str | None = None,
) -> Any:
    arguments = learning_rate, global_step, decay_steps, num_periods, alpha, beta
    return _scheduled(name, "LinearCosineDecay", global_step, lambda: _linear_cosine(lambda step: 0.0, *arguments))


def noisy_linear_cosine_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    initial_variance: Any = 1.0,
    variance_decay: Any = 0.55,
    num_periods: Any = 0.5,
    alpha: Any = 0.0,
    beta: Any = 0.001,
    name: str | None = None,
) -> Any:
    def noise(step: Any) -> Any:
        variance = cast(initial_variance, step.dtype) / raw.Pow(1.0 + step, cast(variance_decay, step.dtype))
        return random.normal([], stddev=raw.Sqrt(variance), dtype=step.dtype)

    arguments = learning_rate, global_step, decay_steps, num_periods, alpha, beta
    return _scheduled(name, "NoisyLinearCosineDecay", global_step, lambda: _linear_cosine(noise, *arguments))
