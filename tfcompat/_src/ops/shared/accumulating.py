"""Sums, extremes and running totals of arrays, computed so that NumPy and XLA agree on them."""

import functools
import itertools
import math
from collections.abc import Callable

import numpy as np

from tfcompat._src.types.arrays import Array, ArrayModule

Axes = tuple[int, ...]

_MOST_ADDED_IN_TURN = 128
_FEWEST_REGROUPED, _LONG_ROW, _ROWS_JOINED = 2**12, 8, 128
_SLICES, _WIDE_ROW = 8, 256
_SEARCHED_LENGTHS = range(64, 2**24)  # float32 holds these positions
_WIDER = {np.dtype(np.float32): np.float64, np.dtype(np.complex64): np.complex128}


def total(xp: ArrayModule, x: Array, axes: Axes, keep_dims: bool = False) -> Array:
    """The sum over `axes`, in the dtype of `x`."""
    if xp is not np:
        return xp.sum(x, axes, keepdims=keep_dims, promote_integers=False)
    dtype = x.dtype
    if x.size >= _FEWEST_REGROUPED and (result := _regrouped(np.add, x, axes, keep_dims, 0)) is not None:
        return result
    if x.size > _MOST_ADDED_IN_TURN and dtype in _WIDER and _added_in_turn(x, axes) > _MOST_ADDED_IN_TURN:
        return xp.add.reduce(_partly_added(x, axes), axes, _WIDER[dtype], keepdims=keep_dims).astype(dtype)
    return xp.add.reduce(x, axes, dtype, keepdims=keep_dims)


def _partly_added(x: Array, axes: Axes) -> Array:
    """`x` summed along a short one of `axes` in its own precision, which is several times quicker than widening it."""
    short = [axis for axis in axes if _LONG_ROW <= x.shape[axis] <= _MOST_ADDED_IN_TURN]
    return np.add.reduce(x, short[0], keepdims=True) if short and x.size >= _FEWEST_REGROUPED else x


def _regrouped(ufunc: np.ufunc, x: Array, axes: Axes, keep_dims: bool, start: float) -> Array | None:
    """NumPy takes as long for a short row as for dozens of elements. None unless this is along or across such rows."""
    if x.ndim < 2 or not axes or not x.flags.c_contiguous or not 1 < (width := x.shape[-1]) < _LONG_ROW:
        return None
    reduced, rows = {axis % x.ndim for axis in axes}, x.reshape(-1, width)
    if reduced == {x.ndim - 1}:
        result = np.full(len(rows), start, x.dtype)
        for column in rows.T:
            ufunc(result, column, out=result)
    elif reduced == set(range(first := min(reduced), x.ndim - 1)) and math.prod(x.shape[first:-1]) >= 2 * _ROWS_JOINED:
        rows = x.reshape(math.prod(x.shape[:first]), -1, width)
        batch, count = rows.shape[:2]
        whole, wide = count - count % _ROWS_JOINED, _WIDER.get(x.dtype, x.dtype) if ufunc is np.add else x.dtype
        joined = ufunc.reduce(rows[:, :whole].reshape(batch, -1, _ROWS_JOINED * width), 1, wide)
        parts = np.concatenate([joined.reshape(batch, -1, width), rows[:, whole:]], 1)
        result = ufunc.reduce(parts, 1, wide, initial=start).astype(x.dtype)
    else:
        return None
    return result.reshape([1 if i in reduced else n for i, n in enumerate(x.shape) if keep_dims or i not in reduced])


def _added_in_turn(x: Array, axes: Axes) -> int:
    """NumPy adds in pairs only along memory. Across it the error grows with the count: 1% for a million rows."""
    summed = {axis % x.ndim for axis in axes}
    if x.flags.c_contiguous:
        last = x.ndim - 1
        while last in summed:
            summed.remove(last)
            last -= 1
    return math.prod([x.shape[axis] for axis in summed])


def product(xp: ArrayModule, x: Array, axes: Axes, keep_dims: bool) -> Array:
    """The product over `axes`. XLA multiplies along a row one element at a time, but whole slices in vectors."""
    if xp is not np and x.size >= _FEWEST_REGROUPED and x.shape[axes[-1]] % _SLICES**2 == 0:
        x = functools.reduce(xp.multiply, xp.split(x, _SLICES, axes[-1]))
    return xp.prod(x, axes, x.dtype, keepdims=keep_dims)


def extreme(xp: ArrayModule, x: Array, axes: Axes, keep_dims: bool, *, largest: bool) -> Array:
    """The maximum or minimum over `axes`, which is NaN if any of the values is."""
    reduce = xp.max if largest else xp.min
    limits = np.iinfo(x.dtype) if x.dtype.kind in "iu" else None
    start = x.dtype.type(limits.min if largest else limits.max) if limits else -np.inf if largest else np.inf
    if xp is np and x.size >= _FEWEST_REGROUPED:
        if (result := _regrouped(np.maximum if largest else np.minimum, x, axes, keep_dims, start)) is not None:
            return result
    result = reduce(x, axes, keepdims=keep_dims, initial=start)
    if xp is np or limits:
        return result
    # The library behind XLA's large reductions skips NaN. Its sum finds one in a third of the time of `any`.
    return xp.where(xp.isnan(xp.sum(xp.abs(x), axes, keepdims=keep_dims)), np.nan, result)


def first_extreme(xp: ArrayModule, x: Array, axis: int, *, largest: bool) -> Array:
    """Where the maximum or minimum first stands along an axis that holds no NaN."""
    plain = functools.partial(xp.argmax if largest else xp.argmin, axis=axis)
    if xp is np or x.dtype != np.float32 or x.size < _FEWEST_REGROUPED or x.shape[axis] not in _SEARCHED_LENGTHS:
        return plain(x)
    from jax import lax

    def by_reductions(x: Array) -> Array:
        """XLA's own search is a scalar loop on a CPU, eight times slower."""
        is_best = x == (xp.max if largest else xp.min)(x, axis, keepdims=True)
        places = lax.broadcasted_iota(x.dtype, x.shape, axis % x.ndim)
        return xp.where(is_best, places, np.inf).min(axis).astype(int)

    return lax.platform_dependent(x, cpu=by_reductions, default=plain)


def running(xp: ArrayModule, x: Array, axis: int, how: str = "add") -> Array:
    """Running results of `add`, `multiply`, `maximum` or `logaddexp` along an axis that is not empty."""
    if xp is np and math.prod(x.shape[axis + 1 :]) < _WIDE_ROW:
        return getattr(np, how).accumulate(x, axis, x.dtype)
    if xp is np:  # `accumulate` would go down each column by itself
        result = x.copy()
        for so_far, row in itertools.pairwise(np.moveaxis(result, axis, 0)):
            getattr(np, how)(so_far, row, out=row)
        return result
    from jax import lax

    trees = {"add": lax.cumsum, "multiply": lax.cumprod, "logaddexp": lax.cumlogsumexp, "maximum": lax.cummax}
    # A tree of partial sums can fall where the values are not negative. On a CPU it is the slower way too.
    return lax.platform_dependent(
        x, cpu=lambda x: _in_turn(xp, x, axis, getattr(xp, how)), default=lambda x: trees[how](x, axis)
    )


def _in_turn(xp: ArrayModule, x: Array, axis: int, combine: Callable[[Array, Array], Array]) -> Array:
    from jax import lax

    rows = xp.moveaxis(x, axis, 0)
    rest = lax.scan(lambda so_far, row: (combine(so_far, row),) * 2, rows[0], rows[1:])[1]
    return xp.moveaxis(xp.concatenate([rows[:1], rest]), 0, axis)
