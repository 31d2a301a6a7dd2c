"""The arithmetic of max and average pooling and their gradients, channels last."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tfcompat._src.ops.nn.kernels.precision import lowest
from tfcompat._src.ops.nn.kernels.tap_loops import stored
from tfcompat._src.ops.nn.kernels.windows import Window
from tfcompat._src.ops.shared.elementwise import masked
from tfcompat._src.types.arrays import Array, ArrayModule
from tfcompat._src.types.checks import is_compiled_alone

_MOST_UNROLLED_TAPS = 32
_FEWEST_IN_PASSES = 2**15
_FEWEST_LOOKED_UP, _NARROWEST_LOOKED_UP = 2**18, 8


def _pooled_shape(x: Array, window: Window) -> tuple[int, ...]:
    return (len(x), *window.out, x.shape[-1])


def _passes(window: Window, x: Array) -> tuple[Window, ...]:
    """Windows that do the work of this one in turn. Along the first axis alone, the runs in memory are long."""
    return window.split_first_axis() if x.size >= _FEWEST_IN_PASSES and len(window.shape) > 1 else (window,)


def _reduce(
    xp: ArrayModule,
    x: Array,
    window: Window,
    start: Array,
    numpy_combine: np.ufunc,
    combine: Callable[[Array, Array], Array],
) -> Array:
    if 0 in (shape := _pooled_shape(x, window)):
        return xp.zeros(shape, x.dtype)
    if xp is np and window.tap_count > _MOST_UNROLLED_TAPS:
        return numpy_combine.reduce(window.patches(np, x, start), -2)
    if xp is np:
        for part in _passes(window, x):
            x = functools.reduce(numpy_combine, part.views(np, x, start))
        return x
    pads = ((0, 0), *window.pads, (0, 0))
    return lax.reduce_window(x, start, combine, (1, *window.shape, 1), (1, *window.strides, 1), pads)


def _cpu_views(window: Window, x: Array, value: Array | float) -> list[Array]:
    """`window.views`. For a window that strides, looking its cells up is quicker than making a padded copy.

    Not in a longer step, where the copy is made along with the input and serves the gradient too.
    """
    is_copied = any(map(any, window.pads)) and is_compiled_alone()
    if not is_copied or max(window.strides) == 1 or x.size < _FEWEST_LOOKED_UP or x.shape[-1] < _NARROWEST_LOOKED_UP:
        return window.views(jnp, x, value)
    cells = x.reshape(len(x), -1, x.shape[-1])
    numbers = np.arange(cells.shape[1], dtype=np.int32).reshape(1, *window.sizes, 1)
    axes = lax.GatherDimensionNumbers((0, x.ndim - 1), (1,), (1,))

    def look_up(places: np.ndarray) -> Array:
        seen = lax.gather(cells, places.clip(0), axes, (len(x), 1, x.shape[-1]), mode="promise_in_bounds")
        return jnp.where(places < 0, value, seen) if places.min() < 0 else seen

    return [look_up(places[0]) for places in window.views(np, numbers, -1)]


def _plain_maximum(xp: ArrayModule, window: Window, x: Array) -> Array:
    return _reduce(xp, x, window, lowest(x.dtype), np.maximum, lax.max)


def _cpu_maximum(window: Window, x: Array) -> Array:
    """The library behind XLA's windows on a CPU skips NaN, and is several times slower than comparing the taps."""
    if window.tap_count <= _MOST_UNROLLED_TAPS:
        return functools.reduce(jnp.maximum, _cpu_views(window, x, lowest(x.dtype)))
    sizes = _reduce(jnp, jnp.abs(x), window, np.zeros((), x.dtype), np.add, lax.add)
    return jnp.where(jnp.isnan(sizes), np.nan, _plain_maximum(jnp, window, x))


def maximum(xp: ArrayModule, x: Array, window: Window) -> Array:
    plain = functools.partial(_plain_maximum, xp, window)
    if xp is np or x.dtype.kind in "iu" or 0 in _pooled_shape(x, window):
        return plain(x)
    return lax.platform_dependent(x, cpu=functools.partial(_cpu_maximum, window), default=plain)


def _cell_counts(window: Window, dtype: np.dtype) -> Array:
    """How many real cells, not padding, each position covers."""
    counts = []
    for axis, (size, extent) in enumerate(zip(window.sizes, window.shape)):
        starts = window.starts(axis)
        counts.append(np.minimum(starts + extent, size) - np.maximum(starts, 0))
    if not any(map(any, window.pads)):
        return np.array(window.tap_count, dtype)
    return functools.reduce(np.multiply.outer, counts).astype(dtype)[..., None]


def average(xp: ArrayModule, x: Array, window: Window) -> Array:
    def plain(x: Array) -> Array:
        return _reduce(xp, x, window, np.zeros((), x.dtype), np.add, lax.add)

    if xp is np or window.tap_count > _MOST_UNROLLED_TAPS or 0 in _pooled_shape(x, window):
        return plain(x) / _cell_counts(window, x.dtype)
    total = lax.platform_dependent(x, cpu=lambda x: functools.reduce(jnp.add, _cpu_views(window, x, 0)), default=plain)
    return total / _cell_counts(window, x.dtype)


def _untile(xp: ArrayModule, tiles: Array, window: Window) -> Array:
    """From batch, position 0, tap 0, position 1, tap 1, ..., channels to the unpadded input's shape."""
    covered = [count * size for count, size in zip(window.out, window.shape)]
    joined = tiles.reshape(len(tiles), *covered, tiles.shape[-1])
    missing = [(0, size - done) for size, done in zip(window.padded_sizes, covered)]
    return (xp.pad(joined, [(0, 0), *missing, (0, 0)]) if any(map(any, missing)) else joined)[window.interior]


def _per_tile(x: Array) -> Array:
    return x.reshape(len(x), *(size for count in x.shape[1:-1] for size in (count, 1)), x.shape[-1])


def _tile_numbers(window: Window) -> Array:
    return np.arange(window.tap_count, dtype=np.int32).reshape(*(n for size in window.shape for n in (1, size)), 1)


def average_gradient(xp: ArrayModule, grad: Array, window: Window) -> Array:
    shape = (len(grad), *window.sizes, grad.shape[-1])
    if not grad.size:
        return xp.zeros(shape, grad.dtype)
    if window.tiles:
        shares = _per_tile(grad / _cell_counts(window, grad.dtype))
        tiled = np.broadcast_shapes(shares.shape, _tile_numbers(window).shape)
        return _untile(xp, xp.broadcast_to(shares, tiled), window)

    def by_taps(grad: Array) -> Array:
        shares = grad / _cell_counts(window, grad.dtype)
        for part in reversed(_passes(window, grad)):
            shares = part.spread(xp, [stored(shares)] * part.tap_count)
        return shares

    def transposed(grad: Array) -> Array:
        return jax.vjp(lambda x: average(jnp, x, window), jnp.zeros(shape, grad.dtype))[1](grad)[0]

    if xp is np:
        return by_taps(grad)
    if window.tap_count > _MOST_UNROLLED_TAPS:
        return transposed(grad)
    return lax.platform_dependent(grad, cpu=by_taps, default=transposed)


def first_maximum(xp: ArrayModule, x: Array, window: Window) -> Array:
    """For each position, the number of the first tap that holds its maximum. It is never one in the padding."""
    floor = lowest(x.dtype)
    firsts = np.meshgrid(*(-window.starts(axis) for axis in range(len(window.out))), indexing="ij")
    first_real = np.asarray(np.ravel_multi_index(firsts, window.shape, mode="clip"), np.int32)[..., None]
    if window.tap_count > _MOST_UNROLLED_TAPS:
        patches = window.patches(xp, x, floor)
        return xp.maximum(patches.argmax(-2).astype(np.int32), first_real)
    best, *others = window.views(xp, x, floor)
    choice = xp.broadcast_to(first_real if first_real.any() else np.int32(0), best.shape)
    for number, view in enumerate(others, 1):
        choice = xp.maximum(choice, (view > best) * np.int32(number))
        best = xp.maximum(best, view)
    return choice


def _route_to_maximum(xp: ArrayModule, window: Window, x: Array, grad: Array) -> Array:
    choice = first_maximum(xp, x, window)
    if window.tiles:
        return _untile(xp, masked(xp, _per_tile(grad), _per_tile(choice) == _tile_numbers(window)), window)
    return window.spread(xp, [masked(xp, grad, choice == number) for number in range(window.tap_count)])


def maximum_gradient(xp: ArrayModule, x: Array, grad: Array, window: Window) -> Array:
    if not grad.size or not x.size:
        return xp.zeros(x.shape, grad.dtype)
    if window.tap_count > _MOST_UNROLLED_TAPS and x.dtype.kind == "f":
        x = xp.nan_to_num(x, nan=np.inf, posinf=np.inf)  # so that XLA's choice is that of `argmax`, and never padding
    by_taps = functools.partial(_route_to_maximum, xp, window)
    if xp is np or x.dtype.kind in "iu" or x.dtype != grad.dtype:
        return by_taps(x, grad)

    def select_and_scatter(x: Array, grad: Array) -> Array:
        return jax.vjp(lambda x: _plain_maximum(jnp, window, x), x)[1](grad)[0]

    if window.tap_count > _MOST_UNROLLED_TAPS:
        return select_and_scatter(x, grad)
    # XLA's select-and-scatter is a scalar loop on the CPU, some fifty times slower than masks.
    return lax.platform_dependent(x, grad, cpu=by_taps, default=select_and_scatter)


def maximum_positions(xp: ArrayModule, x: Array, window: Window) -> Array:
    """For each output element, the flat index of its first maximum within its own image."""
    choice = first_maximum(xp, x, window)
    flat = 0
    for axis, offset in enumerate(xp.unravel_index(choice, window.shape)):
        starts = window.starts(axis).reshape(-1, *(1,) * (len(window.out) - axis))
        flat = flat * window.sizes[axis] + starts + offset
    return flat * x.shape[-1] + np.arange(x.shape[-1])


def take_positions(xp: ArrayModule, values: Array, positions: Array) -> Array:
    if not positions.size:
        return xp.zeros(positions.shape, values.dtype)
    count = len(values)
    return xp.take_along_axis(values.reshape(count, -1), positions.reshape(count, -1), 1).reshape(positions.shape)
