"""Sums, extremes and running totals of arrays, computed so that NumPy and XLA agree on them."""

import math
from collections.abc import Callable

import numpy as np

from tfcompat._src.types.arrays import Array, ArrayModule

Axes = tuple[int, ...]

_MOST_ADDED_IN_TURN = 128
_WIDER = {np.dtype(np.float32): np.float64, np.dtype(np.complex64): np.complex128}


def total(xp: ArrayModule, x: Array, axes: Axes, keep_dims: bool = False) -> Array:
    """The sum over `axes`, in the dtype of `x`."""
    if xp is not np:
        return xp.sum(x, axes, keepdims=keep_dims, promote_integers=False)
    dtype = x.dtype
    if x.size > _MOST_ADDED_IN_TURN and dtype in _WIDER and _added_in_turn(x, axes) > _MOST_ADDED_IN_TURN:
        return xp.add.reduce(x, axes, _WIDER[dtype], keepdims=keep_dims).astype(dtype)
    return xp.add.reduce(x, axes, dtype, keepdims=keep_dims)


def _added_in_turn(x: Array, axes: Axes) -> int:
    """NumPy adds in pairs only along memory. Across it the error grows with the count: 1% for a million rows."""
    summed = {axis % x.ndim for axis in axes}
    if x.flags.c_contiguous:
        last = x.ndim - 1
        while last in summed:
            summed.remove(last)
            last -= 1
    return math.prod([x.shape[axis] for axis in summed])


def extreme(xp: ArrayModule, x: Array, axes: Axes, keep_dims: bool, *, largest: bool) -> Array:
    """The maximum or minimum over `axes`, which is NaN if any of the values is."""
    reduce = xp.max if largest else xp.min
    if x.dtype.kind in "iu":
        limits = np.iinfo(x.dtype)
        return reduce(x, axes, keepdims=keep_dims, initial=x.dtype.type(limits.min if largest else limits.max))
    result = reduce(x, axes, keepdims=keep_dims, initial=-np.inf if largest else np.inf)
    if xp is np:
        return result
    # The library behind XLA's large reductions skips NaN. Its sum finds one in a third of the time of `any`.
    return xp.where(xp.isnan(xp.sum(xp.abs(x), axes, keepdims=keep_dims)), np.nan, result)


def running(xp: ArrayModule, x: Array, axis: int, how: str = "add") -> Array:
    """Running results of `add`, `multiply` or `logaddexp` along an axis that is not empty."""
    if xp is np:
        return getattr(np, how).accumulate(x, axis, x.dtype)
    from jax import lax

    trees = {"add": lax.cumsum, "multiply": lax.cumprod, "logaddexp": lax.cumlogsumexp}
    # A tree of partial sums can fall where the values are not negative. On a CPU it is the slower way too.
    return lax.platform_dependent(
        x, cpu=lambda x: _in_turn(xp, x, axis, getattr(xp, how)), default=lambda x: trees[how](x, axis)
    )


def _in_turn(xp: ArrayModule, x: Array, axis: int, combine: Callable[[Array, Array], Array]) -> Array:
    from jax import lax

    rows = xp.moveaxis(x, axis, 0)
    rest = lax.scan(lambda so_far, row: (combine(so_far, row),) * 2, rows[0], rows[1:])[1]
    return xp.moveaxis(xp.concatenate([rows[:1], rest]), 0, axis)
