"""The arithmetic of a grouped convolution and its two transposes, channels last, on NumPy and on XLA."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tfcompat.core.arrays import Array, ArrayModule
from tfcompat.kernels.nn.precision import widened
from tfcompat.kernels.nn.windows import Ints, Window

_PATCH_ELEMENTS = 1 << 21  # NumPy unrolls this many elements of patches at a time
_MOST_UNROLLED_TAPS = 49


def forward(xp: ArrayModule, x: Array, filters: Array, window: Window) -> Array:
    """`filters` is window..., channels of a group, outputs."""
    shape = (len(x), *window.out, filters.shape[-1])
    if 0 in shape or not x.size or not filters.size:
        return xp.zeros(shape, x.dtype)
    if xp is not np:
        return _by_platform(_cpu_forward, _xla_forward, window, x, filters)
    groups = x.shape[-1] // filters.shape[-2]
    matrices = _by_group(filters, groups)
    parts = [_patch_matrices(x[rows], window, groups) @ matrices for rows in _batches(x.shape, window)]
    return np.concatenate(parts, 1).transpose(1, 0, 2).reshape(shape)


def input_gradient(xp: ArrayModule, shape: Ints, filters: Array, grad: Array, window: Window) -> Array:
    if 0 in shape or not grad.size or not filters.size:
        return xp.zeros(shape, grad.dtype)
    if xp is not np:
        on_cpu, elsewhere = (functools.partial(each, shape) for each in (_cpu_input_gradient, _xla_input_gradient))
        return _by_platform(on_cpu, elsewhere, window, filters, grad)
    groups = shape[-1] // filters.shape[-2]
    matrices = _by_group(filters, groups).transpose(0, 2, 1)
    parts = []
    for rows in _batches(shape, window):
        patches = (_by_group(grad[rows], groups) @ matrices).reshape(groups, -1, window.tap_count, filters.shape[-2])
        parts.append(
            window.spread(np, patches.transpose(2, 1, 0, 3).reshape(window.tap_count, -1, *window.out, shape[-1]))
        )
    return np.concatenate(parts)


def filter_gradient(xp: ArrayModule, shape: Ints, x: Array, grad: Array, window: Window) -> Array:
    if 0 in shape or not grad.size or not x.size:
        return xp.zeros(shape, grad.dtype)
    if xp is not np:
        on_cpu, elsewhere = (functools.partial(each, shape) for each in (_cpu_filter_gradient, _xla_filter_gradient))
        return _by_platform(on_cpu, elsewhere, window, x, grad)
    groups = x.shape[-1] // shape[-2]
    total: Array = sum(
        _patch_matrices(x[rows], window, groups).transpose(0, 2, 1) @ _by_group(grad[rows], groups)
        for rows in _batches(x.shape, window)
    )
    return total.transpose(1, 0, 2).reshape(shape)


def _batches(shape: Ints, window: Window) -> list[slice]:
    step = max(_PATCH_ELEMENTS // (math.prod(window.out) * window.tap_count * shape[-1]), 1)
    return [slice(start, start + step) for start in range(0, shape[0], step)]


def _by_group(x: Array, groups: int) -> Array:
    return x.reshape(-1, groups, x.shape[-1] // groups).transpose(1, 0, 2)


def _patch_matrices(x: Array, window: Window, groups: int) -> Array:
    """For each group, a row for each position that holds its taps' channels."""
    depth = x.shape[-1] // groups
    patches = window.patches(np, x).reshape(-1, window.tap_count, groups, depth)
    return patches.transpose(2, 0, 1, 3).reshape(groups, -1, window.tap_count * depth)


def _by_platform(on_cpu: Any, elsewhere: Any, window: Window, a: Array, b: Array) -> Array:
    def cpu(a: Array, b: Array) -> Array:
        return on_cpu(window, widened(a), widened(b)).astype(a.dtype)

    if a.dtype.kind == "i":
        return on_cpu(window, a, b)
    return lax.platform_dependent(a, b, cpu=cpu, default=functools.partial(elsewhere, window))


def _xla_forward(window: Window, x: Array, filters: Array) -> Array:
    space = "DHW"[-len(window.shape) :]
    return lax.conv_general_dilated(
        x,
        filters,
        window.strides,
        window.pads,
        rhs_dilation=window.dilations,
        dimension_numbers=(f"N{space}C", f"{space}IO", f"N{space}C"),
        feature_group_count=x.shape[-1] // filters.shape[-2],
    )


def _transposed(function: Any, shape: Ints, grad: Array) -> Array:
    return jax.linear_transpose(function, jax.ShapeDtypeStruct(shape, grad.dtype))(grad)[0]


def _xla_input_gradient(shape: Ints, window: Window, filters: Array, grad: Array) -> Array:
    return _transposed(lambda x: _xla_forward(window, x, filters), shape, grad)


def _xla_filter_gradient(shape: Ints, window: Window, x: Array, grad: Array) -> Array:
    return _transposed(lambda filters: _xla_forward(window, x, filters), shape, grad)


def _is_depthwise(channels: int, filter_shape: Ints, window: Window) -> bool:
    """XLA's CPU code for these is far slower than a sum over the taps."""
    return filter_shape[-2] == 1 and channels > 1 and window.tap_count <= _MOST_UNROLLED_TAPS


def _cpu_forward(window: Window, x: Array, filters: Array) -> Array:
    if not _is_depthwise(x.shape[-1], filters.shape, window):
        return _xla_forward(window, x, filters)
    x = jnp.repeat(x, filters.shape[-1] // x.shape[-1], -1)
    weights = filters.reshape(window.tap_count, -1)
    return sum(view * weights[tap] for tap, view in enumerate(window.views(jnp, x)))


def _cpu_input_gradient(shape: Ints, window: Window, filters: Array, grad: Array) -> Array:
    if window.shape[-1] == window.sizes[-1] > 1 and window.pads[-1] == (0, 0) and filters.shape[-2] == shape[-1]:
        # A filter as wide as its input, as in text models: that axis joins the channels, and needs no padding.
        narrow = window._replace(sizes=(*window.sizes[:-1], 1), shape=(*window.shape[:-1], 1))
        filters = filters.reshape(*narrow.shape, -1, filters.shape[-1])
        return _xla_input_gradient((*shape[:-2], 1, filters.shape[-2]), narrow, filters, grad).reshape(shape)
    if not _is_depthwise(shape[-1], filters.shape, window):
        return _xla_input_gradient(shape, window, filters, grad)
    weights = filters.reshape(window.tap_count, -1)
    total = window.spread(jnp, [grad * weights[tap] for tap in range(window.tap_count)])
    return total.reshape(*shape, -1).sum(-1)


def _cpu_filter_gradient(shape: Ints, window: Window, x: Array, grad: Array) -> Array:
    if not _is_depthwise(x.shape[-1], shape, window):
        return _xla_filter_gradient(shape, window, x, grad)
    x = jnp.repeat(x, shape[-1] // x.shape[-1], -1)
    return jnp.stack([(view * grad).reshape(-1, shape[-1]).sum(0) for view in window.views(jnp, x)]).reshape(shape)
