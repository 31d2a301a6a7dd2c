"""Chooses how a CPU computes a convolution: XLA's own kernel, or a form that avoids one of its slow cases."""

import itertools
import math

import jax.numpy as jnp
import numpy as np
from jax import lax

from tfcompat._src.ops.nn.kernels import depthwise, xla_convolution
from tfcompat._src.ops.nn.kernels.tap_loops import by_tap, padded, stored
from tfcompat._src.ops.nn.kernels.windows import Ints, Window
from tfcompat._src.process import xla_options
from tfcompat._src.types.arrays import Array

_MOST_UNROLLED = 49
_FEW_CHANNELS = 4
_MOST_JOINED_ROWS = 11
_SMALL_BATCH = 2


def forward(window: Window, x: Array, filters: Array) -> Array:
    channels = x.shape[-1]
    if depthwise.applies(channels, filters.shape, window):
        return depthwise.forward(jnp, window, x, filters)
    if filters.shape[-2] == channels:
        if window.covers:
            return (_tiles(window, x) @ filters.reshape(-1, filters.shape[-1])).reshape(x.shape[0], *window.out, -1)
        if _filter_is_larger(window, window.sizes):
            return _forward_by_position(window, x, filters)
        if channels <= _FEW_CHANNELS and x.ndim > 3 and 1 < window.shape[0] <= _MOST_JOINED_ROWS and not _for_onednn(x):
            return _forward_with_rows_as_channels(window, x, filters)
    return xla_convolution.forward(*_padded_if_skipped(window, x), filters)


def input_gradient(shape: Ints, window: Window, filters: Array, grad: Array) -> Array:
    if window.shape[-1] == window.sizes[-1] > 1 and window.pads[-1] == (0, 0) and filters.shape[-2] == shape[-1]:
        # A filter as wide as its input, as in text models: that axis joins the channels, and needs no padding.
        narrow = window._replace(sizes=(*window.sizes[:-1], 1), shape=(*window.shape[:-1], 1))
        filters = filters.reshape(*narrow.shape, -1, filters.shape[-1])
        return input_gradient((*shape[:-2], 1, filters.shape[-2]), narrow, filters, grad).reshape(shape)
    if depthwise.applies(shape[-1], filters.shape, window):
        return depthwise.input_gradient(jnp, shape, window, filters, grad)
    if filters.shape[-2] == shape[-1] and window.covers:
        return _untiled(window, grad.reshape(-1, grad.shape[-1]) @ filters.reshape(-1, grad.shape[-1]).T, shape)
    if filters.shape[-2] == shape[-1] and _filter_is_larger(window, window.out):
        return _input_gradient_by_position(window, filters, grad)
    return xla_convolution.input_gradient(shape, window, filters, grad)


def filter_gradient(shape: Ints, window: Window, x: Array, grad: Array) -> Array:
    if depthwise.applies(x.shape[-1], shape, window):
        return depthwise.filter_gradient(jnp, shape, window, x, grad)
    x, grad = stored(x), stored(grad)
    rows = grad.reshape(-1, grad.shape[-1])
    if shape[-2] == x.shape[-1] and window.covers:
        return (_tiles(window, x).T @ rows).reshape(shape)
    if shape[-2] == x.shape[-1] and window.tap_count <= (_MOST_UNROLLED if x.shape[0] <= _SMALL_BATCH else 1):
        # XLA's kernel first transposes both arrays, and then a small batch slows it as few channels do.
        return by_tap(window, x, lambda seen: seen.reshape(rows.shape[0], -1).T @ rows).reshape(shape)
    if shape[-2] == x.shape[-1] and _for_onednn(x):
        return _filter_gradient_by_eigen(window, x, grad)
    return xla_convolution.filter_gradient(shape, *_padded_if_skipped(window, x), grad)


def _padded_if_skipped(window: Window, x: Array) -> tuple[Window, Array]:
    """oneDNN and XLA's float64 loop skip the padding, where every other kernel makes NaN of an infinite weight."""
    return padded(jnp, window, x) if x.dtype == np.float64 or _for_onednn(x) else (window, x)


def _for_onednn(x: Array) -> bool:
    return x.dtype == np.float32 and xla_options.uses_onednn()


def _filter_gradient_by_eigen(window: Window, x: Array, grad: Array) -> Array:
    """oneDNN is slow with filters as large as an image. XLA keeps from it a convolution whose filter is reversed."""
    space, letters = tuple(range(1, x.ndim - 1)), "DHW"[-len(window.shape) :]
    filters = lax.rev(stored(lax.rev(grad.transpose(*space, 0, x.ndim - 1), (0,))), (0,))
    axes = zip(window.pads, window.sizes, window.reaches, window.out, window.strides)
    pads = [(before, reach + (count - 1) * stride - size - before) for (before, _), size, reach, count, stride in axes]
    layouts = f"N{letters}C", f"{letters}IO", f"N{letters}C"
    result = lax.conv_general_dilated(x.swapaxes(0, -1), filters, window.dilations, pads, None, window.strides, layouts)
    return jnp.moveaxis(result, 0, -2)


def multiplies_by_padding(channels: int, filter_shape: Ints, window: Window) -> bool:
    """Whether `input_gradient` may multiply the weights by zeros around and between the gradients."""
    return not (depthwise.applies(channels, filter_shape, window) or (filter_shape[-2] == channels and window.covers))


def _tiles(window: Window, x: Array) -> Array:
    """A row for each position."""
    split = x.reshape(x.shape[0], *itertools.chain(*zip(window.out, window.shape)), x.shape[-1])
    return split.transpose(_positions_first(window)).reshape(-1, window.tap_count * x.shape[-1])


def _untiled(window: Window, rows: Array, shape: Ints) -> Array:
    split = rows.reshape(shape[0], *window.out, *window.shape, shape[-1])
    return split.transpose(np.argsort(_positions_first(window)).tolist()).reshape(shape)


def _positions_first(window: Window) -> Ints:
    last = 2 * len(window.shape) + 1
    return 0, *range(1, last, 2), *range(2, last, 2), last


def _filter_is_larger(window: Window, image: Ints) -> bool:
    """XLA swaps such an image and filter, and then has only a scalar loop for them, some forty times slower."""
    return math.prod(image) < window.tap_count and math.prod(window.out) <= _MOST_UNROLLED


def _forward_by_position(window: Window, x: Array, filters: Array) -> Array:
    whole, patches = window.pad(jnp, x), []
    for position in np.ndindex(window.out):
        first = np.multiply(position, window.strides).tolist()
        ends = np.add(first, window.reaches).tolist()
        patches.append(lax.slice(whole, (0, *first, 0), (x.shape[0], *ends, x.shape[-1]), (1, *window.dilations, 1)))
    return jnp.stack(patches, 1).reshape(x.shape[0], *window.out, -1) @ filters.reshape(-1, filters.shape[-1])


def _input_gradient_by_position(window: Window, filters: Array, grad: Array) -> Array:
    patches = grad.reshape(-1, grad.shape[-1]) @ filters.reshape(-1, filters.shape[-1]).T
    patches = patches.reshape(grad.shape[0], -1, *filters.shape[:-1])
    placed = []
    for number, position in enumerate(np.ndindex(window.out)):
        before = [int(window.starts(axis)[index]) for axis, index in enumerate(position)]
        axes = zip(before, window.sizes, window.reaches, window.dilations)
        gaps = [(start, size - start - reach, dilation - 1) for start, size, reach, dilation in axes]
        placed.append(lax.pad(patches[:, number], np.zeros((), grad.dtype), [(0, 0, 0), *gaps, (0, 0, 0)]))
    return sum(placed)


def _forward_with_rows_as_channels(window: Window, x: Array, filters: Array) -> Array:
    """XLA's kernel gathers its patches a cell's channels at a time, so with few channels that is most of its work."""
    down, across = window.split_first_axis()
    x = jnp.concatenate(down.views(jnp, x), -1)
    filters = jnp.moveaxis(filters, 0, -3).reshape(1, *window.shape[1:], -1, filters.shape[-1])
    return xla_convolution.forward(*_padded_if_skipped(across, x), filters)
