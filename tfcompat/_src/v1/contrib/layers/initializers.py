"""The initializers of `contrib.layers`."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import SupportsInt, cast

from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.random import random
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.variables.arguments import InitializerFn
from tfcompat._src.variables.initializers.initializers import compute_fans


def variance_scaling_initializer(
    factor: float = 2.0,
    mode: str = "FAN_IN",
    uniform: bool = False,
    seed: int | None = None,
    dtype: DTypeLike = dtypes.float32,
) -> InitializerFn:
    """Weights whose variance is `factor` over the number of inputs, of outputs, or their mean."""
    if not dtypes.as_dtype(dtype).is_floating:
        raise TypeError("Cannot create initializer for non-floating point type.")
    if mode not in ("FAN_IN", "FAN_OUT", "FAN_AVG"):
        raise TypeError(f"Unknown mode {mode} [FAN_IN, FAN_OUT, FAN_AVG]")

    def initializer(shape: Iterable[SupportsInt], dtype: DTypeLike = dtype, partition_info: object = None) -> Tensor:
        fan_in, fan_out = compute_fans([int(size) for size in shape])
        variance = factor / {"FAN_IN": fan_in, "FAN_OUT": fan_out, "FAN_AVG": (fan_in + fan_out) / 2}[mode]
        if uniform:
            return random.uniform(
                cast("TensorLike", shape), -math.sqrt(3 * variance), math.sqrt(3 * variance), dtype, seed
            )
        return random.truncated_normal(cast("TensorLike", shape), 0.0, math.sqrt(1.3 * variance), dtype, seed)

    return initializer


def xavier_initializer(
    uniform: bool = True, seed: int | None = None, dtype: DTypeLike = dtypes.float32
) -> InitializerFn:
    """An initializer whose variance is `2 / (fan_in + fan_out)`: uniform, or else a truncated normal.

    >>> kernel = tf.get_variable("kernel", [4, 2], initializer=tf.contrib.layers.xavier_initializer())
    >>> with tf.Session() as session:
    ...     session.run(kernel.initializer)
    ...     print(abs(session.run(kernel)).max() <= 1)
    True
    """
    return variance_scaling_initializer(1.0, "FAN_AVG", uniform, seed, dtype)
