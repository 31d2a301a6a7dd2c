"""Two-dimensional convolutions rearranged for XLA's CPU kernels. They add up the same products.

Those kernels share out only the rows and columns of one matrix product, in tiles of 64 or more. A convolution's
rows are the cells of one image row, and its filter gradient's are the taps of one filter row, so most run on one
core. Here the batch goes inside the width, which makes a row of the whole batch one product.
"""

import itertools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tfcompat.core.arrays import Array
from tfcompat.kernels.nn.windows import Ints, Window

_LAYOUT = ("NHWC", "HWIO", "NHWC")
_TWO_TILES = 128
_LEAST_PRODUCTS = 2**26  # below this, a second core gains less than the transposes cost


def _is_large(window: Window, array: Array, filter_channels: int) -> bool:
    products = len(array) * math.prod(window.out) * window.tap_count * filter_channels
    return len(window.shape) == 2 and array.dtype == np.float32 and products >= _LEAST_PRODUCTS


def _is_strided(window: Window) -> bool:
    return max(window.strides) > 1


def _gains_tiles(width: int, batch: int, summed: int, made: int) -> bool:
    """Whether one image's row is too little to share out, and has enough channels to repay the transposes."""
    return width < _TWO_TILES <= width * batch and made <= _TWO_TILES and summed >= 16 and max(summed, made) >= 32


def suits_forward(window: Window, x: Array, filters: Array) -> bool:
    channels, outputs = filters.shape[-2:]
    if not _is_large(window, x, channels * outputs) or window.tap_count == 1 or _is_strided(window):
        return False
    return _gains_tiles(window.out[1], len(x), channels, outputs)


def suits_input_gradient(window: Window, filters: Array, grad: Array) -> bool:
    channels, outputs = filters.shape[-2:]
    if not _is_large(window, grad, channels * outputs) or window.tap_count == 1:
        return False
    if _is_strided(window):
        return window.tap_count >= 16 and channels >= 32 and max(window.dilations) == 1
    return _gains_tiles(window.sizes[1], len(grad), outputs, channels)


def suits_filter_gradient(window: Window, x: Array, grad: Array) -> bool:
    channels, outputs = x.shape[-1], grad.shape[-1]
    if not _is_large(window, x, channels * outputs) or _is_strided(window):
        return False
    few_outputs = outputs < _TWO_TILES or window.tap_count == 1
    return len(x) * window.out[1] >= 3 * _TWO_TILES and channels >= 16 and outputs >= 32 and few_outputs


def _batch_inside(x: Array) -> Array:
    return x.transpose(1, 2, 0, 3)


def _convolve(x: Array, filters: Array, pads: Any, dilations: Ints) -> Array:
    """With no stride. `x` and the result are height, width, batch, channels."""
    height, width, batch, channels = x.shape
    pads = (pads[0], (pads[1][0] * batch, pads[1][1] * batch))
    rows = x.reshape(1, height, width * batch, channels)
    result = lax.conv_general_dilated(rows, filters, (1, 1), pads, None, (dilations[0], dilations[1] * batch), _LAYOUT)
    return result.reshape(result.shape[1], -1, batch, filters.shape[-1])


def forward(window: Window, x: Array, filters: Array) -> Array:
    """For a window with no stride."""
    return _convolve(_batch_inside(x), filters, window.pads, window.dilations).transpose(2, 0, 1, 3)


def input_gradient(window: Window, filters: Array, grad: Array) -> Array:
    """Cells a stride apart meet the same taps, so each such phase of the input is a convolution with no stride.

    The window has strides or dilations, but not both.
    """
    grad, filters = _batch_inside(grad), filters.swapaxes(2, 3)
    counts = [-(-size // stride) for size, stride in zip(window.sizes, window.strides)]
    phases = []
    for phase in itertools.product(*map(range, window.strides)):
        taps, pads = [], []
        for axis, offset in enumerate(phase):
            skipped, first = divmod(offset + window.pads[axis][0], window.strides[axis])
            taps.append(slice(first, None, window.strides[axis]))
            reach = (len(range(window.shape[axis])[taps[-1]]) - 1) * window.dilations[axis]
            pads.append((reach - skipped, counts[axis] + skipped - window.out[axis]))
        part = filters[*taps]
        if part.size:
            phases.append(_convolve(grad, part[::-1, ::-1], pads, window.dilations))
        else:
            phases.append(jnp.zeros((*counts, grad.shape[2], filters.shape[-1]), grad.dtype))
    joined = jnp.stack(phases).reshape(*window.strides, *phases[0].shape).transpose(4, 2, 0, 3, 1, 5)
    joined = joined.reshape(len(joined), *np.multiply(counts, window.strides), -1)
    return joined[:, : window.sizes[0], : window.sizes[1]]


def filter_gradient(window: Window, x: Array, grad: Array) -> Array:
    """For a window with no stride. One product for each row of the output keeps its patches in the cache."""
    batch, channels, outputs = len(x), x.shape[-1], grad.shape[-1]
    height, row = window.out[0], window.out[1] * batch
    x = window.pad(jnp, x).transpose(1, 3, 2, 0).reshape(window.padded_sizes[0], channels, -1)
    starts = np.arange(window.shape[1], dtype=np.uint32) * np.uint32(window.dilations[1] * batch)
    reach = window.reaches[0]

    def add_row(total: Array, part: tuple[Array, Array]) -> tuple[Array, None]:
        top, grad_row = part
        seen = lax.slice_in_dim(lax.dynamic_slice_in_dim(x, top, reach), 0, reach, window.dilations[0])
        patches = jax.vmap(lambda start: lax.dynamic_slice_in_dim(seen, start, row, 2))(starts)
        return total + patches.reshape(-1, row) @ grad_row, None

    parts = np.arange(height, dtype=np.uint32), _batch_inside(grad).reshape(height, row, outputs)
    total, _ = lax.scan(add_row, jnp.zeros((window.tap_count * channels, outputs), grad.dtype), parts)
    return total.reshape(*window.shape[::-1], channels, outputs).swapaxes(0, 1)
