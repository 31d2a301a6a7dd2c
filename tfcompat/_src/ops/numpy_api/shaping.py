"""NumPy's functions that rearrange, join and split arrays."""

from __future__ import annotations

import functools
import itertools
import numbers
from collections.abc import Callable, Sequence

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.static_values import is_full
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import concat as joining
from tfcompat._src.ops.array import reshape as shapes
from tfcompat._src.ops.math import ranges
from tfcompat._src.ops.numpy_api.arguments import Axes, int_vector, known_rank, position, refuse
from tfcompat._src.ops.numpy_api.promotion import asarray, promoted
from tfcompat._src.types import dtypes
from tfcompat._src.types.shapes import TensorShape

Sections = int | Sequence[int]


def shape(a: TensorLike) -> TensorShape:
    """The static shape."""
    return asarray(a).shape


def ndim(a: TensorLike) -> int | None:
    """The static rank."""
    return asarray(a).ndim


def isscalar(num: TensorLike) -> bool:
    """Whether the rank is 0."""
    return ndim(num) == 0


def size(x: TensorLike, axis: int | None = None) -> int | np.integer | Tensor:
    """The number of elements, in all or along `axis`: an int if the shape is known, and else a tensor."""
    x = asarray(x)
    if axis is not None:
        return shapes.sizes_of(x)[position(axis, known_rank(x))]
    return np.prod(x.dims, dtype=int) if is_full(x.dims) else raw.Size(x)


def reshape(a: TensorLike, newshape: TensorLike, order: str = "C") -> Tensor:
    """The same elements in another shape, read and written by rows ("C") or by columns ("F")."""
    if order not in ("C", "F"):
        raise ValueError(f"Unsupported order argument {order}: use 'C' or 'F'.")
    if order == "F":
        return transpose(shapes.reshape(transpose(a), int_vector(newshape)[::-1]))
    return shapes.reshape(asarray(a), int_vector(newshape))


def ravel(a: TensorLike) -> Tensor:
    """The elements as a vector, row after row."""
    return shapes.reshape(asarray(a), [-1])


def flatten(a: TensorLike, order: str = "C") -> Tensor:
    """The elements as a vector: by columns for the order "F", and else by rows."""
    return reshape(a, -1, "C" if order in ("A", "K") else order)


def along(a: TensorLike, axis: int | None) -> tuple[Tensor, int]:
    """The array and the axis to work on, for a function that flattens when `axis` is None."""
    return (ravel(a), 0) if axis is None else (asarray(a), axis)


def expand_dims(a: TensorLike, axis: int | Sequence[int]) -> Tensor:
    """`a` with a new axis of size 1 at `axis`, or at each of several."""
    a = asarray(a)
    if not isinstance(axis, list | tuple):
        return shapes.expand_dims(a, axis)
    rank = known_rank(a) + len(axis)
    return functools.reduce(shapes.expand_dims, sorted(position(each, rank) for each in axis), a)


def squeeze(a: TensorLike, axis: int | Sequence[int] | None = None) -> Tensor:
    """`a` without the given axes of size 1, or without all such."""
    return shapes.squeeze(asarray(a), axis)


def transpose(a: TensorLike, axes: Axes = None) -> Tensor:
    """`a` with its axes in the order `axes`, or reversed."""
    return shapes.transpose(asarray(a), None if axes is None else int_vector(axes))


def swapaxes(a: TensorLike, axis1: int | Tensor, axis2: int | Tensor) -> Tensor:
    """`a` with two axes exchanged."""
    a = asarray(a)
    if a.dims is not None and isinstance(axis1, int) and isinstance(axis2, int):
        first, second = position(axis1, len(a.dims)), position(axis2, len(a.dims))
        return transpose(a, [{first: second, second: first}.get(axis, axis) for axis in range(len(a.dims))])
    rank = shapes.rank(a)
    pair = int_vector([axis1, axis2]) % rank
    return transpose(a, raw.TensorScatterUpdate(ranges.range(rank), pair[:, None], pair[::-1]))


def moveaxis(a: TensorLike, source: int | Sequence[int], destination: int | Sequence[int]) -> Tensor:
    """`a` with the axes `source` at the places `destination`, and the others in their old order."""
    a = asarray(a)
    rank = known_rank(a)
    moved, places = ([position(axis, rank) for axis in np.ravel(axes)] for axes in (source, destination))
    if len(moved) != len(places):
        raise ValueError(f"The lengths of source and destination must equal; got {source} and {destination}.")
    arrivals, others = dict(zip(places, moved)), (axis for axis in range(rank) if axis not in moved)
    if len(arrivals) != len(places) or len(set(moved)) != len(moved):
        raise ValueError(f"An axis is repeated in source {source} or destination {destination}.")
    order = [arrivals[place] if place in arrivals else next(others) for place in range(rank)]
    return a if order == sorted(order) else transpose(a, order)


def flip(m: TensorLike, axis: Axes = None) -> Tensor:
    """`m` reversed along `axis`, or along every axis."""
    m = asarray(m)
    return raw.ReverseV2(m, ranges.range(shapes.rank(m)) if axis is None else int_vector(axis))


def flipud(m: TensorLike) -> Tensor:
    """`m` with its rows in reverse order."""
    return flip(m, 0)


def fliplr(m: TensorLike) -> Tensor:
    """`m` with its columns in reverse order."""
    return flip(m, 1)


def rot90(m: TensorLike, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Tensor:
    """`m` after `k` quarter turns, from the first of `axes` towards the second."""
    turned = asarray(m)
    for _ in range(k % 4):
        turned = swapaxes(flip(turned, axes[1]), *axes)
    return turned


def roll(a: TensorLike, shift: TensorLike, axis: Axes = None) -> Tensor:
    """`a` with its elements moved on by `shift`, and those that fall off brought round. No `axis` means flattened."""
    a = asarray(a)
    if axis is None:
        return shapes.reshape(joining.roll(ravel(a), shift, 0), shapes.shape(a))
    shifts, axes = broadcast_arrays(int_vector(shift), int_vector(axis))
    return joining.roll(a, shifts, axes)


def broadcast_to(array: TensorLike, shape: TensorLike) -> Tensor:
    """`array` repeated to fill `shape`."""
    return shapes.broadcast_to(asarray(array), int_vector(shape))


def broadcast_arrays(*args: TensorLike, **kwargs: object) -> list[Tensor]:
    """The arrays, each broadcast to their common shape."""
    refuse(subok=kwargs.pop("subok", None) or None, **kwargs)
    arrays = [asarray(each) for each in args]
    if all(is_full(each.dims) and each.dims == arrays[0].dims for each in arrays):
        return arrays
    common = functools.reduce(shapes.broadcast_dynamic_shape, map(shapes.shape, arrays))
    static = functools.reduce(shapes.broadcast_static_shape, [each.shape for each in arrays])
    results = [shapes.broadcast_to(each, common) for each in arrays]
    for result in results:
        result.set_shape(static)
    return results


def _led_by_ones(vector: Tensor, length: int | Tensor) -> Tensor:
    return raw.ConcatV2([raw.Fill([raw.Maximum(length - shapes.size(vector), 0)], 1), vector], 0)


def with_rank_at_least(a: TensorLike, rank: int) -> Tensor:
    """`a` with axes of size 1 in front, if it has fewer than `rank`."""
    a = asarray(a)
    if a.dims is None:
        return shapes.reshape(a, _led_by_ones(raw.Shape(a), rank))
    return a if len(a.dims) >= rank else a[(None,) * (rank - len(a.dims))]


def _with_depth(a: TensorLike) -> Tensor:
    a = with_rank_at_least(a, 2)
    return a[..., None] if known_rank(a) == 2 else a


def _each(change: Callable[[TensorLike], Tensor], arrays: Sequence[TensorLike]) -> Tensor | list[Tensor]:
    return change(arrays[0]) if len(arrays) == 1 else list(map(change, arrays))


def atleast_1d(*arys: TensorLike) -> Tensor | list[Tensor]:
    """Each array with at least one axis. Several arrays give a list."""
    return _each(lambda a: with_rank_at_least(a, 1), arys)


def atleast_2d(*arys: TensorLike) -> Tensor | list[Tensor]:
    """Each array with at least two axes: a vector becomes a row. Several arrays give a list."""
    return _each(lambda a: with_rank_at_least(a, 2), arys)


def atleast_3d(*arys: TensorLike) -> Tensor | list[Tensor]:
    """Each array with at least three axes: shape (n,) becomes (1, n, 1), and (m, n) becomes (m, n, 1)."""
    return _each(_with_depth, arys)


def concatenate(arys: Sequence[TensorLike], axis: int | None = 0) -> Tensor:
    """The arrays joined along an existing axis, in their common dtype."""
    arrays = arys if isinstance(arys, list | tuple) else [arys]
    if not arrays:
        raise ValueError("Need at least one array to concatenate.")
    return joining.concat(promoted(*(map(ravel, arrays) if axis is None else arrays)), 0 if axis is None else axis)


def append(arr: TensorLike, values: TensorLike, axis: int | None = None) -> Tensor:
    """`arr` with `values` after it. Without an `axis`, both are flattened."""
    return concatenate([arr, values], axis)


def stack(arrays: Sequence[TensorLike] | Tensor, axis: int = 0) -> Tensor:
    """The arrays joined along a new axis, in their common dtype."""
    if isinstance(arrays, Tensor):
        return arrays if axis == 0 else moveaxis(arrays, 0, axis)
    if not len(arrays):
        raise ValueError("Need at least one array to stack.")
    return joining.stack(promoted(*arrays), axis)


def hstack(tup: Sequence[TensorLike]) -> Tensor:
    """The arrays side by side: joined along the second axis, or the only one."""
    arrays = [with_rank_at_least(each, 1) for each in tup]
    return concatenate(arrays, 0 if not arrays or known_rank(arrays[0]) == 1 else 1)


def vstack(tup: Sequence[TensorLike]) -> Tensor:
    """The arrays one below the other, with a vector as a row."""
    return concatenate([with_rank_at_least(each, 2) for each in tup], 0)


def dstack(tup: Sequence[TensorLike]) -> Tensor:
    """The arrays joined along the third axis, after `atleast_3d`."""
    return concatenate([_with_depth(each) for each in tup], 2)


def split(ary: TensorLike, indices_or_sections: Sections, axis: int = 0) -> list[Tensor]:
    """`ary` in a number of equal parts, or cut before each of a list of positions."""
    ary = asarray(ary)
    axis = position(axis, known_rank(ary))
    if isinstance(indices_or_sections, numbers.Integral | int):
        if (ary.shape.as_list()[axis] or 0) % indices_or_sections:
            raise ValueError("array split does not result in an equal division")
        return joining.split(ary, int(indices_or_sections), axis)
    cuts = itertools.pairwise([None, *map(int, indices_or_sections), None])
    return [ary[(*[slice(None)] * axis, slice(start, stop))] for start, stop in cuts]


def vsplit(ary: TensorLike, indices_or_sections: Sections) -> list[Tensor]:
    """`split` along the first axis."""
    return split(ary, indices_or_sections, 0)


def hsplit(ary: TensorLike, indices_or_sections: Sections) -> list[Tensor]:
    """`split` along the second axis, or the only one."""
    return split(ary, indices_or_sections, 0 if ndim(ary) == 1 else 1)


def dsplit(ary: TensorLike, indices_or_sections: Sections) -> list[Tensor]:
    """`split` along the third axis."""
    return split(ary, indices_or_sections, 2)


def tile(a: TensorLike, reps: TensorLike) -> Tensor:
    """`a` laid out `reps` times along each axis. The shorter of its shape and `reps` is led by ones."""
    a, reps = asarray(a), int_vector(reps)
    sizes = _led_by_ones(shapes.shape(a), shapes.size(reps))
    return raw.Tile(shapes.reshape(a, sizes), _led_by_ones(reps, shapes.rank(a)))


def repeat(a: TensorLike, repeats: TensorLike, axis: int | None = None) -> Tensor:
    """Each element or slice of `a` repeated: all equally often, or each by its own count."""
    a, axis = along(a, axis)
    return joining.repeat(with_rank_at_least(a, 1), asarray(repeats, dtypes.int32), axis)


def pad(array: TensorLike, pad_width: TensorLike, mode: str, **kwargs: TensorLike) -> Tensor:
    """`array` with borders: "constant" (of `constant_values`), "reflect" or "symmetric"."""
    if mode not in ("constant", "reflect", "symmetric"):
        raise ValueError(f"Unsupported padding mode: {mode}")
    array, widths = asarray(array), asarray(pad_width, dtypes.int32)
    filler = asarray(kwargs.pop("constant_values", 0), array.dtype)
    refuse(**kwargs)
    if array.dims is not None and widths.dims != (len(array.dims), 2):
        widths = broadcast_to(widths, [len(array.dims), 2])
    return joining.pad(array, widths, mode.upper(), filler)
