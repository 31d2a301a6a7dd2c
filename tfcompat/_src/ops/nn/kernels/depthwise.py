"""Depthwise convolutions on a CPU, as sums over the taps: far quicker than NumPy's or XLA's grouped products."""

import jax.numpy as jnp
import numpy as np

from tfcompat._src.ops.nn.kernels.tap_loops import by_tap, padded, stored
from tfcompat._src.ops.nn.kernels.windows import Ints, Window
from tfcompat._src.types.arrays import Array, ArrayModule

_MOST_TAPS = 49
_MOST_SLICES = 8


def applies(channels: int, filter_shape: Ints, window: Window) -> bool:
    return filter_shape[-2] == 1 and channels > 1 and window.tap_count <= _MOST_TAPS


def forward(xp: ArrayModule, window: Window, x: Array, filters: Array) -> Array:
    window, x = padded(xp, window, _for_each_output(x, filters.shape))
    weights = filters.reshape(window.tap_count, -1)
    return stored(sum(view * weights[tap] for tap, view in enumerate(window.views(xp, stored(x)))))


def input_gradient(xp: ArrayModule, shape: Ints, window: Window, filters: Array, grad: Array) -> Array:
    weights, grad = filters.reshape(window.tap_count, -1), stored(grad)
    total = stored(window.spread(xp, (grad * weights[tap] for tap in range(window.tap_count))))
    return total if total.shape == shape else total.reshape(*shape, -1).sum(-1)


def filter_gradient(xp: ArrayModule, shape: Ints, window: Window, x: Array, grad: Array) -> Array:
    x, grad = _for_each_output(stored(x), shape), stored(grad)
    if xp is not np:
        return by_tap(window, x, lambda seen: _channel_totals(seen * grad)).reshape(shape)
    rows = (np.einsum("...wc,...wc->...c", seen, grad).reshape(-1, shape[-1]) for seen in window.views(np, x))
    return np.stack([each.sum(0) for each in rows]).reshape(shape)


def _for_each_output(x: Array, filter_shape: Ints) -> Array:
    return x if x.shape[-1] == filter_shape[-1] else x.repeat(filter_shape[-1] // x.shape[-1], -1)


def _channel_totals(x: Array) -> Array:
    """XLA stores what it sums, so the loop that makes `x` first adds a few slices of it."""
    counts = range(1, _MOST_SLICES + 1)
    count, axis = max((n, -axis) for axis, size in enumerate(x.shape[:-1]) for n in counts if size % n == 0)
    parts: list[Array] = jnp.split(x, count, -axis)
    return sum(parts[1:], parts[0]).reshape(-1, x.shape[-1]).sum(0)
