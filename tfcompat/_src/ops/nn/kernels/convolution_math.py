"""The arithmetic of a grouped convolution and its two transposes, channels last, on NumPy and on XLA."""

import functools
import math
from collections.abc import Callable

import numpy as np
from jax import lax

from tfcompat._src.ops.nn.kernels import cpu_convolution, depthwise, xla_convolution
from tfcompat._src.ops.nn.kernels.windows import Ints, Window
from tfcompat._src.ops.shared.elementwise import widened
from tfcompat._src.types.arrays import Array, ArrayModule, NotCompilable

_PATCH_ELEMENTS = 1 << 21  # NumPy unrolls this many elements of patches at a time
_LOWERINGS = cpu_convolution, xla_convolution


def forward(xp: ArrayModule, x: Array, filters: Array, window: Window) -> Array:
    """`filters` is window..., channels of a group, outputs."""
    shape = (x.shape[0], *window.out, filters.shape[-1])
    if 0 in shape or not x.size or not filters.size:
        return xp.zeros(shape, x.dtype)
    if xp is not np:
        return _by_platform(cpu_convolution.forward, xla_convolution.forward, window, x, filters)
    if depthwise.applies(x.shape[-1], filters.shape, window):
        return depthwise.forward(np, window, x, filters)
    groups = x.shape[-1] // filters.shape[-2]
    matrices = _by_group(filters, groups)
    parts = [_patch_matrices(x[rows], window, groups) @ matrices for rows in _batches(x.shape, window)]
    return np.concatenate(parts, 1).transpose(1, 0, 2).reshape(shape)


def input_gradient(xp: ArrayModule, shape: Ints, filters: Array, grad: Array, window: Window) -> Array:
    if 0 in shape or not grad.size or not filters.size:
        return xp.zeros(shape, grad.dtype)
    result = _input_gradient(xp, shape, filters, grad, window)
    meets_zeros = filters.dtype.kind != "i" and cpu_convolution.multiplies_by_padding(shape[-1], filters.shape, window)
    if not meets_zeros or (xp is np and np.isfinite(filters).all()):
        return result
    # XLA multiplies the weights by the zeros around and between the gradients, so one bad weight spoils a channel.
    finite = xp.isfinite(filters).reshape(window.tap_count, filters.shape[-2], shape[-1] // filters.shape[-2], -1)
    return xp.where(finite.all((0, 3)).T.reshape(-1), result, np.nan)


def _input_gradient(xp: ArrayModule, shape: Ints, filters: Array, grad: Array, window: Window) -> Array:
    if xp is not np:
        _require_floats(grad)
        on_cpu, elsewhere = (functools.partial(each.input_gradient, shape) for each in _LOWERINGS)
        return _by_platform(on_cpu, elsewhere, window, filters, grad)
    if depthwise.applies(shape[-1], filters.shape, window):
        return depthwise.input_gradient(np, shape, window, filters, grad)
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
        _require_floats(grad)
        on_cpu, elsewhere = (functools.partial(each.filter_gradient, shape) for each in _LOWERINGS)
        return _by_platform(on_cpu, elsewhere, window, x, grad)
    if depthwise.applies(x.shape[-1], shape, window):
        return depthwise.filter_gradient(np, shape, window, x, grad)
    groups = x.shape[-1] // shape[-2]
    total: Array = sum(
        _patch_matrices(x[rows], window, groups).transpose(0, 2, 1) @ _by_group(grad[rows], groups)
        for rows in _batches(x.shape, window)
    )
    return total.transpose(1, 0, 2).reshape(shape)


def _require_floats(grad: Array) -> None:
    if grad.dtype.kind == "i":
        raise NotCompilable("JAX does not transpose a convolution of integers")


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


def _by_platform(
    on_cpu: Callable[[Window, Array, Array], Array],
    elsewhere: Callable[[Window, Array, Array], Array],
    window: Window,
    a: Array,
    b: Array,
) -> Array:
    def cpu(a: Array, b: Array) -> Array:
        return on_cpu(window, widened(a), widened(b)).astype(a.dtype)

    if a.dtype.kind == "i":
        return on_cpu(window, a, b)
    return lax.platform_dependent(a, b, cpu=cpu, default=functools.partial(elsewhere, window))
