"""NumPy's functions that make arrays: filled ones, ranges, grids, diagonals and triangles."""

from __future__ import annotations

import math

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.static_values import known_value
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import creation, diagonals
from tfcompat._src.ops.array import reshape as shapes
from tfcompat._src.ops.math import ranges
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.numpy_api import elementwise, shaping
from tfcompat._src.ops.numpy_api.arguments import int_vector, known_rank, refuse
from tfcompat._src.ops.numpy_api.promotion import asarray, default_float_type, promoted, result_type
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType, DTypeLike

_MOST_AXES = 32


def array(val: TensorLike, dtype: DTypeLike | None = None, copy: bool = True, ndmin: int = 0) -> Tensor:
    """`asarray`, with at least `ndmin` axes. With `copy` it is a new tensor, also when `val` is one."""
    if ndmin > _MOST_AXES:
        raise ValueError(f"ndmin bigger than allowable number of dimensions: {_MOST_AXES}.")
    tensor = shaping.with_rank_at_least(asarray(val, dtype), ndmin) if ndmin else asarray(val, dtype)
    return raw.Identity(tensor) if copy else tensor


def copy(a: TensorLike) -> Tensor:
    """A new tensor with the values of `a`."""
    return array(a)


def ascontiguousarray(a: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """`asarray`, with at least one axis."""
    return array(a, dtype, ndmin=1)


def _or_float(dtype: DTypeLike | None) -> DType:
    return result_type(default_float_type() if dtype is None else dtype)


def zeros(shape: TensorLike, dtype: DTypeLike | None = float) -> Tensor:
    """An array of zeros, float64 by default. `empty` is the same."""
    return creation.zeros(int_vector(shape), _or_float(dtype))


def ones(shape: TensorLike, dtype: DTypeLike | None = float) -> Tensor:
    """An array of ones, float64 by default."""
    return creation.ones(int_vector(shape), _or_float(dtype))


def full(shape: TensorLike, fill_value: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """`fill_value` broadcast to `shape`."""
    return shaping.broadcast_to(asarray(fill_value, dtype), shape)


def zeros_like(a: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """Zeros in the shape of `a`, and by default its dtype. `empty_like` is the same."""
    return creation.zeros_like(asarray(a), None if dtype is None else result_type(dtype))


def ones_like(a: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """Ones in the shape of `a`, and by default its dtype."""
    return creation.ones_like(asarray(a), None if dtype is None else result_type(dtype))


def full_like(
    a: TensorLike,
    fill_value: TensorLike,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: TensorLike | None = None,
) -> Tensor:
    """`fill_value` in the shape and dtype of `a`, unless others are given."""
    refuse(order=None if order == "K" else order, subok=None if subok else subok)
    a = asarray(a)
    return full(shapes.shape(a) if shape is None else shape, fill_value, a.dtype if dtype is None else dtype)


def arange(
    start: TensorLike, stop: TensorLike | None = None, step: TensorLike = 1, dtype: DTypeLike | None = None
) -> Tensor:
    """The values from `start` up to but without `stop`. A range that runs the wrong way is empty."""
    if not isinstance(step, Tensor) and not step:
        raise ValueError("step must be non-zero.")
    bounds = [0, start, step] if stop is None else [start, stop, step]
    # As in TensorFlow, Python's floats are counted in float32 whatever the result's dtype.
    counted = max((convert(each).dtype for each in bounds), key=lambda own: (own.is_floating, own.size))
    counted = dtypes.int32 if counted.is_integer and counted.size < 4 else counted
    first, last, stride = (cast(convert(each, hint=counted), counted) for each in bounds)
    last = raw.SelectV2(raw.Greater(stride, 0), raw.Maximum(first, last), raw.Minimum(first, last))
    return asarray(ranges.range(first, last, stride), result_type(bounds) if dtype is None else dtype)


def _spaced(start: TensorLike, stop: TensorLike, num: int, endpoint: bool, axis: int) -> tuple[Tensor, Tensor]:
    if num < 0:
        raise ValueError(f"Argument `num` (number of samples) must be a non-negative integer. Received: num={num}")
    first, last = promoted(start, stop, 1.0)[:2]
    gaps = num - 1 if endpoint else num
    step = (last - first) / gaps if gaps > 0 else convert(math.nan)
    return ranges.linspace(first, last if endpoint or num < 2 else last - step, num, axis=axis), step


def linspace(
    start: TensorLike,
    stop: TensorLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = float,
    axis: int = 0,
) -> Tensor | tuple[Tensor, Tensor]:
    """`num` evenly spaced values, and with `retstep` their distance. An integer `dtype` rounds them down."""
    values, step = _spaced(start, stop, num, endpoint, axis)
    if dtype is not None and dtype is not float:
        values = asarray(raw.Floor(values) if result_type(dtype).is_integer else values, dtype)
    return (values, step) if retstep else values


def logspace(
    start: TensorLike,
    stop: TensorLike,
    num: int = 50,
    endpoint: bool = True,
    base: TensorLike = 10.0,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Tensor:
    """`base` to the powers that `linspace` gives."""
    powers, _ = _spaced(start, stop, num, endpoint, axis)
    return asarray(raw.Pow(asarray(base, powers.dtype), powers), dtype)


def geomspace(
    start: TensorLike,
    stop: TensorLike,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Tensor:
    """`num` values from `start` to `stop`, each a fixed multiple of the one before."""
    dtype = result_type(start, stop, default_float_type()) if dtype is None else result_type(dtype)
    ends = [asarray(each, result_type(dtype, np.float32)) for each in (start, stop)]
    both_negative = raw.Less(elementwise.real(ends[0]), 0) & raw.Less(elementwise.real(ends[1]), 0)
    sign = 1 - 2 * cast(both_negative, ends[0].dtype)
    first, last = (elementwise.log10(sign * each) for each in ends)
    return cast(shaping.moveaxis(elementwise.multiply(sign, logspace(first, last, num, endpoint)), 0, axis), dtype)


def meshgrid(*xi: TensorLike, **kwargs: object) -> list[Tensor]:
    """For each vector, its values over the grid of them all. `indexing` is "xy" (the default) or "ij"."""
    indexing, is_sparse = kwargs.pop("indexing", "xy"), kwargs.pop("sparse", False)
    kwargs.pop("copy", None)  # tensors never change, so a view and a copy are the same
    refuse(**kwargs)
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij'; got {indexing!r}.")
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    lines = [shaping.reshape(x, [-1 if i == axis else 1 for i in range(len(xi))]) for x, axis in zip(xi, axes)]
    return lines if is_sparse else shaping.broadcast_arrays(*lines)


def _diagonal_numbers(rows: TensorLike, columns: TensorLike) -> Tensor:
    """For each place of a matrix, how far it lies above the main diagonal."""
    down, across = (ranges.range(asarray(size, dtypes.int32)) for size in (rows, columns))
    return across - down[:, None]


def eye(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike | None = float) -> Tensor:
    """An N by M matrix with ones on the diagonal `k` places above the main one."""
    return cast(elementwise.equal(_diagonal_numbers(N, N if M is None else M), k), _or_float(dtype))


def identity(n: int, dtype: DTypeLike | None = float) -> Tensor:
    """The n by n unit matrix."""
    return eye(n, dtype=dtype)


def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike | None = None) -> Tensor:
    """An N by M matrix with ones on and below the diagonal `k`."""
    below = elementwise.less_equal(_diagonal_numbers(N, N if M is None else M), k)
    return asarray(below, float if dtype is None else dtype)


def _triangle(m: TensorLike, k: int, keep: elementwise.Rule) -> Tensor:
    m = asarray(m)
    if known_rank(m) < 2:
        raise ValueError(f"A triangle needs an array of rank at least 2; got shape {m.shape}.")
    return raw.SelectV2(keep(_diagonal_numbers(*shapes.sizes_of(m)[-2:]), k), m, creation.zeros([], m.dtype))


def tril(m: TensorLike, k: int = 0) -> Tensor:
    """`m` with zeros above the diagonal `k`."""
    return _triangle(m, k, elementwise.less_equal)


def triu(m: TensorLike, k: int = 0) -> Tensor:
    """`m` with zeros below the diagonal `k`."""
    return _triangle(m, k, elementwise.greater_equal)


def diagonal(a: TensorLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """The elements `offset` places above the diagonal of two axes, along a new last axis."""
    matrices = shaping.moveaxis(a, (axis1, axis2), (-2, -1))
    if offset:
        matrices = matrices[..., offset:] if offset > 0 else matrices[..., -offset:, :]
    if 0 in matrices.shape.as_list()[-2:]:
        return zeros([*shapes.sizes_of(matrices)[:-2], 0], matrices.dtype)
    return diagonals.diag_part(matrices)


def diag(v: TensorLike, k: int = 0) -> Tensor:
    """Of a matrix, its diagonal `k`; of a vector, the square matrix that has it there."""
    v = asarray(v)
    if known_rank(v) not in (1, 2):
        raise ValueError(f"diag needs a vector or a matrix; got shape {v.shape}.")
    if v.ndim == 2:
        return diagonal(v, k)
    return zeros([abs(k)] * 2, v.dtype) if v.dims == (0,) else diagonals.diag(v, k=k)


def diagflat(v: TensorLike, k: int = 0) -> Tensor:
    """The square matrix with the elements of `v` on the diagonal `k`."""
    return diag(shaping.ravel(v), k)


def diag_indices(n: int, ndim: int = 2) -> tuple[Tensor, ...]:
    """The index of the main diagonal of an array with `ndim` axes of size `n`."""
    if n < 0 or ndim < 0:
        raise ValueError(f"The arguments of diag_indices must be nonnegative; got n={n} and ndim={ndim}.")
    return (ranges.range(n),) * ndim


def vander(x: TensorLike, N: int | Tensor | None = None, increasing: bool = False) -> Tensor:
    """For each element of a vector, a row of its first `N` powers: by default the highest first."""
    x = asarray(x)
    if x.ndim not in (1, None):
        raise ValueError("x must be a one-dimensional array")
    count = asarray(shapes.size(x) if N is None else N, dtypes.int32)
    if (known_value(count) or 0) < 0:
        raise ValueError("N must be nonnegative")
    powers = cast(ranges.range(count), x.dtype)
    return raw.Pow(x[:, None], powers if increasing else powers[::-1])
