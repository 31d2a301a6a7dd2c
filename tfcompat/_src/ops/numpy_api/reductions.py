"""NumPy's sums, statistics, running totals and sorts."""

from __future__ import annotations

from collections.abc import Callable

from tfcompat._src.graph import raw
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import reshape as shapes
from tfcompat._src.ops.array import sorting
from tfcompat._src.ops.math import arithmetic, reductions
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.numpy_api import creation, elementwise, shaping
from tfcompat._src.ops.numpy_api.arguments import Axes, int_vector, known_rank, position, refuse
from tfcompat._src.ops.numpy_api.promotion import as_inexact, asarray, is_inexact, promoted, result_type
from tfcompat._src.ops.shared.wrappers import described
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike

Reduction = Callable[..., Tensor]
_ON_BOOLS = {
    reductions.reduce_sum: reductions.reduce_any,
    reductions.reduce_max: reductions.reduce_any,
    reductions.reduce_prod: reductions.reduce_all,
    reductions.reduce_min: reductions.reduce_all,
}


def _reduced(reduction: Reduction, a: Tensor, axis: Axes, keepdims: bool | None) -> Tensor:
    chosen = _ON_BOOLS.get(reduction, reduction) if a.dtype.is_bool else reduction
    return chosen(a, None if axis is None else int_vector(axis), bool(keepdims))


def _summand(a: TensorLike, dtype: DTypeLike | None) -> Tensor:
    """`a` in `dtype`, or without one in 64 bits if it holds integers or booleans."""
    a = asarray(a, dtype)
    return a if dtype is not None or is_inexact(a) else cast(a, dtypes.uint64 if a.dtype.is_unsigned else dtypes.int64)


def _total(name: str, reduction: Reduction, meaning: str, for_nan: int | None = None) -> Reduction:
    def function(
        a: TensorLike, axis: Axes = None, dtype: DTypeLike | None = None, keepdims: bool | None = None
    ) -> Tensor:
        a = asarray(a)
        if for_nan is not None and is_inexact(a):
            a = raw.SelectV2(elementwise.isnan(a), asarray(for_nan, a.dtype), a)
        return _reduced(reduction, _summand(a, dtype), axis, keepdims)

    return described(function, name, f"{meaning} over `axis`, or over all. Integers are taken in 64 bits by default.")


sum = _total("sum", reductions.reduce_sum, "The sum")
prod = _total("prod", reductions.reduce_prod, "The product")
nansum = _total("nansum", reductions.reduce_sum, "The sum of what is not NaN", for_nan=0)
nanprod = _total("nanprod", reductions.reduce_prod, "The product of what is not NaN", for_nan=1)


def all(a: TensorLike, axis: Axes = None, keepdims: bool | None = None) -> Tensor:
    """Whether every element over `axis` is true or not 0."""
    return _reduced(reductions.reduce_all, asarray(a, bool), axis, keepdims)


def any(a: TensorLike, axis: Axes = None, keepdims: bool | None = None) -> Tensor:
    """Whether some element over `axis` is true or not 0."""
    return _reduced(reductions.reduce_any, asarray(a, bool), axis, keepdims)


def max(a: TensorLike, axis: Axes = None, keepdims: bool | None = None) -> Tensor:
    """The largest element over `axis`, or of all."""
    return _reduced(reductions.reduce_max, asarray(a), axis, keepdims)


def min(a: TensorLike, axis: Axes = None, keepdims: bool | None = None) -> Tensor:
    """The smallest element over `axis`, or of all."""
    return _reduced(reductions.reduce_min, asarray(a), axis, keepdims)


def amax(a: TensorLike, axis: Axes = None, out: None = None, keepdims: bool | None = None) -> Tensor:
    """`max`, with NumPy's order of arguments."""
    refuse(out=out)
    return max(a, axis, keepdims)


def amin(a: TensorLike, axis: Axes = None, out: None = None, keepdims: bool | None = None) -> Tensor:
    """`min`, with NumPy's order of arguments."""
    refuse(out=out)
    return min(a, axis, keepdims)


def ptp(a: TensorLike, axis: Axes = None, keepdims: bool | None = None) -> Tensor:
    """The largest element less the smallest."""
    return max(a, axis, keepdims) - min(a, axis, keepdims)


def mean(
    a: TensorLike, axis: Axes = None, dtype: DTypeLike | None = None, out: None = None, keepdims: bool | None = None
) -> Tensor:
    """The mean over `axis`, or of all. Integers give float64 by default."""
    refuse(out=out)
    return _reduced(reductions.reduce_mean, as_inexact(a) if dtype is None else asarray(a, dtype), axis, keepdims)


def nanmean(a: TensorLike, axis: Axes = None, dtype: DTypeLike | None = None, keepdims: bool | None = None) -> Tensor:
    """The mean of what is not NaN."""
    if not is_inexact(a := asarray(a)):
        return mean(a, axis, dtype, keepdims=keepdims)
    total = nansum(a, axis, dtype, keepdims)
    return total / sum(~elementwise.isnan(a), axis, total.dtype, keepdims)


def _count(a: Tensor, axis: Axes) -> Tensor:
    return (
        shapes.size(a)
        if axis is None
        else raw.Prod(raw.GatherV2(shapes.shape(a), int_vector(axis) % shapes.rank(a), 0), 0)
    )


def var(
    a: TensorLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: None = None,
    ddof: int = 0,
    keepdims: bool | None = None,
) -> Tensor:
    """The variance over `axis`: the squared distances from the mean, summed and divided by their count less `ddof`."""
    refuse(out=out)
    a = as_inexact(a if dtype is None else asarray(a, result_type(a, dtype)))
    if not ddof:
        return asarray(_reduced(reductions.reduce_variance, a, axis, keepdims), dtype)
    distances = a - mean(a, axis, keepdims=True)
    squares = sum(raw.Square(arithmetic.abs(distances) if a.dtype.is_complex else distances), axis, None, keepdims)
    return asarray(squares / cast(_count(a, axis) - ddof, squares.dtype), dtype)


def std(a: TensorLike, axis: Axes = None, keepdims: bool | None = None) -> Tensor:
    """The square root of `var`."""
    return _reduced(reductions.reduce_std, as_inexact(a), axis, keepdims)


def _check_weights(weights: Tensor, wanted: Tensor) -> None:
    actual = shapes.shape(weights)
    raw.Assert(array_equal(actual, wanted), [asarray("The weights have the shape"), actual, asarray("and not"), wanted])


def average(
    a: TensorLike, axis: int | None = None, weights: TensorLike | None = None, returned: bool = False
) -> Tensor | tuple[Tensor, Tensor]:
    """The mean under `weights`, which have the shape of `a` or lie along `axis`. `returned` adds their sum."""
    a = asarray(a)
    if weights is None:
        result = mean(a, axis)
        weight = cast(_count(a, axis), result.dtype)
    else:
        dtype = result_type(a, weights) if is_inexact(a) else result_type(a, weights, float)
        a, weights = asarray(a, dtype), asarray(weights, dtype)
        if axis is not None and weights.ndim == 1 and known_rank(a) > 1:
            _check_weights(weights, shapes.shape(a)[axis][None])
            weights = weights[(slice(None), *[None] * (known_rank(a) - 1 - position(axis, known_rank(a))))]
            weight = sum(weights)
        else:
            _check_weights(weights, shapes.shape(a))
            weight = sum(weights, axis)
        result = sum(a * weights, axis) / weight
    return (result, shaping.broadcast_to(weight, shapes.shape(result))) if returned else result


def count_nonzero(a: TensorLike, axis: Axes = None) -> Tensor:
    """How many elements over `axis` are not 0."""
    return reductions.count_nonzero(asarray(a), axis)


def trace(a: TensorLike, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None) -> Tensor:
    """The sum of `diagonal`. As in TensorFlow, only the main diagonal of the last two axes keeps a narrow dtype."""
    a = asarray(a, dtype)
    rank = known_rank(a)
    is_plain = (offset, position(axis1, rank), position(axis2, rank)) == (0, rank - 2, rank - 1) and not a.dtype.is_bool
    return sum(creation.diagonal(a, offset, axis1, axis2), -1, a.dtype if is_plain else dtype)


def allclose(a: TensorLike, b: TensorLike, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False) -> Tensor:
    """Whether `isclose` holds everywhere."""
    return all(elementwise.isclose(a, b, rtol, atol, equal_nan))


def array_equal(a1: TensorLike, a2: TensorLike) -> Tensor:
    """Whether the two have the same shape and elements."""
    a, b = promoted(a1, a2)
    if not a.shape.is_compatible_with(b.shape):
        return asarray(False)
    pairs = [(raw.Rank(a), raw.Rank(b)), (raw.Shape(a), raw.Shape(b)), (a, b)]
    return all([all(raw.Equal(*pair, incompatible_shape_error=False)) for pair in pairs])


def _running(scan: Reduction, a: TensorLike, axis: int | None, dtype: DTypeLike | None) -> Tensor:
    a, axis = shaping.along(a, axis)
    if dtype is None and not is_inexact(a):
        dtype = result_type(a, int)
    return scan(shaping.with_rank_at_least(asarray(a, dtype), 1), axis)


def cumsum(a: TensorLike, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """The running sum along `axis`, or of the flattened array."""
    return _running(reductions.cumsum, a, axis, dtype)


def cumprod(a: TensorLike, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """The running product along `axis`, or of the flattened array."""
    return _running(reductions.cumprod, a, axis, dtype)


def diff(a: TensorLike, n: int = 1, axis: int = -1) -> Tensor:
    """The differences of neighbours along `axis`, taken `n` times."""
    if n < 0:
        raise ValueError(f"The order `n` must be a non-negative integer; got {n}.")
    a = asarray(a)
    before = [slice(None)] * position(axis, known_rank(a))
    for _ in range(n):
        a = (raw.NotEqual if a.dtype.is_bool else raw.Sub)(a[*before, 1:], a[*before, :-1])
    return a


def _sortable(a: TensorLike, axis: int | None) -> tuple[Tensor, int]:
    a, axis = shaping.along(a, axis)
    return shaping.with_rank_at_least(cast(a, dtypes.int32) if a.dtype.is_bool else a, 1), axis


def argmax(a: TensorLike, axis: int | None = None) -> Tensor:
    """Where the largest element first stands along `axis`, or in the flattened array."""
    return reductions.argmax(*_sortable(a, axis))


def argmin(a: TensorLike, axis: int | None = None) -> Tensor:
    """Where the smallest element first stands along `axis`, or in the flattened array."""
    return reductions.argmin(*_sortable(a, axis))


def _check_sort(kind: str | None, order: None) -> None:
    refuse(order=order, kind=None if kind in ("quicksort", "mergesort", "heapsort", "stable") else kind)


def sort(a: TensorLike, axis: int | None = -1, kind: str | None = "quicksort", order: None = None) -> Tensor:
    """`a` in ascending order along `axis`, or flattened for None."""
    _check_sort(kind, order)
    a = asarray(a)
    return cast(sorting.sort(*_sortable(a, axis)), a.dtype)


def argsort(a: TensorLike, axis: int | None = -1, kind: str | None = "quicksort", order: None = None) -> Tensor:
    """The positions that put `a` in ascending order. Equal elements keep theirs, whatever `kind` is."""
    _check_sort(kind, order)
    return cast(sorting.argsort(*_sortable(a, axis), stable=True), dtypes.int64)
