"""Decompositions, norms and functions of matrices."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.overloads import overloadable
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.math import casting, reductions
from tfcompat._src.ops.shared import matrices
from tfcompat._src.ops.shared.elementwise import conj
from tfcompat._src.ops.signal.kernels.fft import complex_dtype
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.util.decorators import deprecated_argument_lookup

# The [13/13] Padé approximant of exp is good to double precision up to this 1-norm (Higham, 2005).
_PADE_DEGREE, _PADE_REACH = 13, 5.37
_MOST_SQUARINGS = 64


@overloadable
def cholesky(input: TensorLike, name: str | None = None) -> Tensor:
    """The lower triangular `L` with `L @ adjoint(L) == input`, for each matrix. Only the lower triangle is read.

    A matrix that is not positive definite gives NaN, and no error.
    """
    return raw.Cholesky(input, name=name)


def lu(input: TensorLike, output_idx_type: DTypeLike = dtypes.int32, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The LU factors of each square matrix, packed into one, and the permutation of its rows as a vector.

    The lower factor's diagonal of ones is left out. A singular matrix is an error. `lu_solve` takes both results.
    """
    return raw.Lu(input, output_idx_type=output_idx_type, name=name)


def qr(input: TensorLike, full_matrices: bool = False, name: str | None = None) -> tuple[Tensor, Tensor]:
    """`q, r` with `q @ r == input`: orthonormal columns, and an upper triangle. `full_matrices` makes `q` square."""
    return raw.Qr(input, full_matrices=full_matrices, name=name)


def svd(tensor: TensorLike, full_matrices: bool = False, compute_uv: bool = True, name: str | None = None) -> Any:
    """`s, u, v`, in that order and with `v` not transposed; or only `s`."""
    values, left, right = raw.Svd(tensor, compute_uv=compute_uv, full_matrices=full_matrices, name=name)
    return (casting.real(values), left, right) if compute_uv else casting.real(values)


def eigh(tensor: TensorLike, name: str | None = None) -> tuple[Tensor, ...]:
    """The eigenvalues, ascending, and the eigenvectors, as columns, of Hermitian matrices.

    Only the lower triangle is read. A vector's sign or phase may differ from TensorFlow's.
    """
    return tuple(raw.SelfAdjointEigV2(tensor, name=name))


def eigvalsh(tensor: TensorLike, name: str | None = None) -> Tensor:
    """The eigenvalues, ascending, of Hermitian matrices. Only the lower triangle is read."""
    return raw.SelfAdjointEigV2(tensor, compute_v=False, name=name)[0]


def eigh_tridiagonal(
    alpha: TensorLike,
    beta: TensorLike,
    eigvals_only: bool = True,
    select: str = "a",
    select_range: Any = None,
    tol: float | None = None,
    name: str | None = None,
) -> Any:
    """For the diagonal `alpha` and superdiagonal `beta`. It works on the dense matrix, to full precision."""
    if select not in ("a", "i", "v"):
        raise ValueError("select must have a value in {'a', 'i', 'v'}.")
    if select != "a" and select_range[0] > select_range[1]:
        raise ValueError("Got empty range in select_range.")
    with op_scope(name, "eigh_tridiagonal", [alpha, beta]):
        alpha = convert(alpha, name="alpha")
        beta = convert(beta, alpha.dtype.base_dtype, "beta")
        values, vectors = eigh(raw.MatrixDiag(alpha) + raw.Pad(raw.MatrixDiag(conj(beta)), [[1, 0], [0, 1]]))
        values = casting.real(values)
        if select != "a":
            low, high = select_range
            chosen = (
                raw.Range(low, high + 1, 1) if select == "i" else raw.Where((values > low) & (values <= high))[:, 0]
            )
            values, vectors = raw.GatherV2(values, chosen, 0), raw.GatherV2(vectors, chosen, 1)
        return values if eigvals_only else (values, vectors)


def eig(tensor: TensorLike, name: str | None = None) -> tuple[Tensor, ...]:
    """The eigenvalues and the right eigenvectors, as columns, of square matrices. Both are always complex.

    Their order, and a vector's phase, may differ from TensorFlow's. It runs on the host, between XLA programs.
    """
    tensor = convert(tensor)
    return tuple(raw.Eig(tensor, Tout=complex_dtype(tensor.dtype), name=name))


def eigvals(tensor: TensorLike, name: str | None = None) -> Tensor:
    """The eigenvalues of square matrices, always complex. Their order may differ from TensorFlow's.

    It runs on the host, between XLA programs.
    """
    tensor = convert(tensor)
    return raw.Eig(tensor, Tout=complex_dtype(tensor.dtype), compute_v=False, name=name)[0]


def sqrtm(input: TensorLike, name: str | None = None) -> Tensor:
    """For each square matrix, the principal root `r` with `r @ r == input`.

    It runs on the host, between XLA programs.
    """
    return raw.MatrixSquareRoot(input, name=name)


def logm(input: TensorLike, name: str | None = None) -> Tensor:
    """The principal logarithm of complex square matrices: the inverse of `expm`.

    It runs on the host, between XLA programs.
    """
    return raw.MatrixLogarithm(input, name=name)


def _pade_exponential(x: Tensor) -> Tensor:
    power = matrices.identity(raw.Shape(x)[-1], x)
    even_and_odd = [power, raw.ZerosLike(x)]
    for k in range(1, _PADE_DEGREE + 1):
        power = matrices.times(power, x)
        even_and_odd[k % 2] += math.comb(_PADE_DEGREE, k) / math.perm(2 * _PADE_DEGREE, k) * power
    even, odd = even_and_odd
    return raw.MatrixSolve(even - odd, even + odd)


def expm(input: TensorLike, name: str | None = None) -> Tensor:
    """The matrix exponential, by scaling and squaring. A matrix that is not finite gives NaN."""
    from tfcompat._src.ops.control_flow.while_loop import while_loop

    with op_scope(name, "matrix_exponential", [input]):
        given = convert(input, name="input")
        dims = matrices.square_shape(given)
        x = casting.cast(given, dtypes.float32) if given.dtype.size == 2 else given
        size = raw.StopGradient(raw.Max(raw.Sum(abs(x), -2, keep_dims=True), -1, keep_dims=True))
        is_usable = size < _PADE_REACH * 2.0**_MOST_SQUARINGS
        squarings = raw.Ceil(raw.Log(raw.Maximum(raw.SelectV2(is_usable, size, 0) / _PADE_REACH, 1)) / math.log(2))
        scaled = _pade_exponential(raw.SelectV2(is_usable, x, 0) * casting.cast(0.5**squarings, x.dtype))
        most = reductions.reduce_max(squarings)

        def square(done: Tensor, result: Tensor) -> tuple[Tensor, Tensor]:
            squared = raw.SelectV2(done < squarings, matrices.times(result, result), result)
            return done + 1, raw.EnsureShape(squared, shape=result.dims)

        start = (convert(0, size.dtype), scaled)
        _, result = while_loop(lambda done, _: done < most, square, start, maximum_iterations=_MOST_SQUARINGS)
        result = casting.cast(raw.SelectV2(is_usable, result, math.nan), given.dtype)
        result.set_shape(dims)
        return result


def _checked_axes(ord: Any, axis: Any) -> tuple[int, ...] | None:
    if isinstance(axis, (tuple, list)) and len(axis) == 2:
        if not all(isinstance(each, int) for each in axis) or axis[0] == axis[1]:
            raise ValueError(f"'axis' must be None, an integer, or a tuple of 2 unique integers, got {axis}")
        if ord not in ("euclidean", "fro", 1, 2, np.inf):
            raise ValueError(f"'ord' must be a supported matrix norm: 'euclidean', 'fro', 1, 2 or inf, got {ord}")
        return tuple(axis)
    if not (axis is None or isinstance(axis, int)):
        raise ValueError(f"'axis' must be None, an integer, or a tuple of 2 unique integers, got {axis}")
    if ord != "euclidean" and (isinstance(ord, str) or not np.isreal(ord) or ord <= 0):
        raise ValueError(f"'ord' must be a supported vector norm, got {ord}")
    return None if axis is None else (axis,)


def _spectral_norm(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    """The largest singular value, with both axes kept."""
    rank = raw.Rank(x)
    last = convert(list(axes)) % rank
    order = raw.ConcatV2([raw.ListDiff(raw.Range(0, rank, 1), last)[0], last], 0)
    largest = raw.Max(svd(raw.Transpose(x, order), compute_uv=False), -1, keep_dims=True)
    result = raw.Transpose(matrices.as_column(largest), raw.InvertPermutation(order))
    if x.dims is not None:
        result.set_shape(
            [1 if axis in axes or axis - len(x.dims) in axes else size for axis, size in enumerate(x.dims)]
        )
    return casting.cast(result, x.dtype)


def norm(
    tensor: TensorLike,
    ord: Any = "euclidean",
    axis: int | Sequence[int] | None = None,
    keepdims: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """A vector norm along an integer `axis`, or a matrix norm over a pair of axes.

    By default all elements are one vector. For vectors `ord` is "euclidean", `np.inf` or any positive number. For
    matrices it is "euclidean" or "fro", 1 (the largest column sum), `np.inf` (the largest row sum) or 2 (the largest
    singular value). The Euclidean norm's gradient at zero is NaN.

    >>> tf.norm([[3.0, 4.0], [0.0, 1.0]], axis=1).numpy()
    array([5., 1.], dtype=float32)
    """
    axes = _checked_axes(ord, axis)
    with op_scope(name, "norm", [tensor]):
        x = convert(tensor)
        if axes is not None and len(axes) == 2 and ord == 2:
            result = _spectral_norm(x, axes)
        elif ord in ("euclidean", "fro", 2):
            result = raw.Sqrt(reductions.reduce_sum(x * conj(x), axes, True))
        elif axes is not None and len(axes) == 2:
            summed, largest = axes if ord == 1 else axes[::-1]
            result = raw.Max(raw.Sum(abs(x), summed, keep_dims=True), largest, keep_dims=True)
        elif ord in (1, np.inf):
            result = (reductions.reduce_sum if ord == 1 else reductions.reduce_max)(abs(x), axes, True)
        else:
            result = reductions.reduce_sum(abs(x) ** ord, axes, True) ** (1.0 / ord)
        if keepdims:
            return result
        if axes is not None:
            return raw.Squeeze(result, squeeze_dims=axes)
        with op_count.counted_as(1):
            return raw.Reshape(result, convert([], dtypes.int32))


def norm_v1(
    tensor: TensorLike,
    ord: Any = "euclidean",
    axis: int | Sequence[int] | None = None,
    keepdims: bool | None = None,
    name: str | None = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """A vector or matrix norm, as `tf.norm` describes. `keep_dims` is an older name for `keepdims`."""
    return norm(tensor, ord, axis, deprecated_argument_lookup("keepdims", keepdims, "keep_dims", keep_dims), name)


def normalize(
    tensor: TensorLike, ord: Any = "euclidean", axis: int | Sequence[int] | None = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """`tensor` over its `norm`, and that norm with its axes kept. A norm of zero gives NaN."""
    with op_scope(name, "normalize", [tensor]):
        x = convert(tensor)
        size = casting.cast(norm(x, ord, axis, keepdims=True), x.dtype)
        return x / size, size
