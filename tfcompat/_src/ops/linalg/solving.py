"""Inverses, determinants and linear systems."""

from __future__ import annotations

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.overloads import overloadable
from tfcompat._src.graph.scopes import control_dependencies, op_scope
from tfcompat._src.graph.shape_rules import is_full
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.linalg import decompositions
from tfcompat._src.ops.linalg.kernels.solving import solve_normal_equations
from tfcompat._src.ops.math import casting
from tfcompat._src.ops.shared import matrices
from tfcompat._src.ops.shared.elementwise import conj
from tfcompat._src.types import dtypes


@overloadable
def adjoint(matrix: TensorLike, name: str | None = None) -> Tensor:
    """Swaps the last two axes, and conjugates complex numbers."""
    with op_scope(name, "adjoint", [matrix]):
        return matrices.adjoint_of(convert(matrix, name="matrix"))


@overloadable
def trace(x: TensorLike, name: str | None = None) -> Tensor:
    """The sum of the main diagonal of each matrix in the last two axes. They need not be square."""
    with op_scope(name, "Trace", [x]) as name:
        return raw.Sum(raw.MatrixDiagPart(convert(x, name="x")), [-1], name=name)


@overloadable
def inv(input: TensorLike, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The inverse of each square matrix, or with `adjoint` of its adjoint.

    An exactly singular matrix is an error, but a nearly singular one gives huge numbers. `solve` is more exact than
    multiplying by this.
    """
    return raw.MatrixInverse(input, adjoint=adjoint, name=name)


@overloadable
def det(input: TensorLike, name: str | None = None) -> Tensor:
    """The determinant of each square matrix. For large ones it soon overflows or vanishes, which `slogdet` does not."""
    return raw.MatrixDeterminant(input, name=name)


def slogdet(input: TensorLike, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The sign of each square matrix's determinant, and the logarithm of its magnitude."""
    return raw.LogMatrixDeterminant(input, name=name)


@overloadable
def logdet(matrix: TensorLike, name: str | None = None) -> Tensor:
    """For Hermitian positive definite matrices."""
    with op_scope(name, "logdet", [matrix]):
        return 2.0 * raw.Sum(raw.Log(casting.real(raw.MatrixDiagPart(raw.Cholesky(matrix)))), [-1])


@overloadable
def solve(matrix: TensorLike, rhs: TensorLike, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The `x` with `matrix @ x == rhs`, or with `adjoint` for the adjoint matrix. A singular matrix is an error.

    `rhs` is [..., n, k]: a vector needs a last axis of size 1.
    """
    return raw.MatrixSolve(matrix, rhs, adjoint=adjoint, name=name)


def triangular_solve(
    matrix: TensorLike, rhs: TensorLike, lower: bool = True, adjoint: bool = False, name: str | None = None
) -> Tensor:
    """The `x` with `matrix @ x == rhs`, reading only the lower triangle, or the upper one. Batch axes broadcast.

    `adjoint` solves for the adjoint of that triangle.
    """
    with op_scope(name, "triangular_solve", [matrix, rhs]):
        return raw.MatrixTriangularSolve(matrix, rhs, lower=lower, adjoint=adjoint)


def banded_triangular_solve(
    bands: TensorLike, rhs: TensorLike, lower: bool = True, adjoint: bool = False, name: str | None = None
) -> Tensor:
    """`triangular_solve` for a matrix given by its diagonals, the uppermost first, as the rows of `bands`.

    Rows are laid out as `diag_part` gives them with `align="LEFT_RIGHT"`.
    """
    with op_scope(name, "banded_triangular_solve", [bands, rhs]):
        return raw.BandedTriangularSolve(bands, rhs, lower=lower, adjoint=adjoint)


def cholesky_solve(chol: TensorLike, rhs: TensorLike, name: str | None = None) -> Tensor:
    """The `x` with `a @ x == rhs`, given `chol = cholesky(a)`."""
    with op_scope(name, "cholesky_solve", [chol, rhs]):
        return raw.MatrixTriangularSolve(chol, raw.MatrixTriangularSolve(chol, rhs), adjoint=True)


def lstsq(
    matrix: TensorLike, rhs: TensorLike, l2_regularizer: TensorLike = 0.0, fast: bool = True, name: str | None = None
) -> Tensor:
    """The `x` that makes `matrix @ x - rhs` least; of several, the shortest.

    With `fast` it solves the normal equations, with the ridge `l2_regularizer`, which needs a matrix of full rank or a
    ridge. Without it, any rank works and the ridge is not used.
    """
    with op_scope(name, "matrix_solve_ls", [matrix, rhs, l2_regularizer]):
        matrix = convert(matrix, name="matrix")
        rhs, ridge = convert(rhs, hint=matrix.dtype), convert(l2_regularizer, hint=dtypes.float64)
        if fast and (dims := matrices.matrix_dims(matrix)) is not None and is_full(sides := dims[-2:]):
            return solve_normal_equations(matrix, rhs, ridge, sides[0] >= sides[1])
        return raw.MatrixSolveLs(matrix, rhs, casting.cast(ridge, dtypes.float64), fast=fast)


def _real_matrix(a: TensorLike, validate_args: bool) -> Tensor:
    a = convert(a, name="a", hint=dtypes.float32 if not hasattr(a, "dtype") else None)
    if not a.dtype.is_floating:
        raise TypeError(f"Input `a` must have `float`-like `dtype` (saw {a.dtype.name}).")
    if a.dims is not None and len(a.dims) < 2:
        raise ValueError(f"Input `a` must have at least 2 dimensions (saw: {len(a.dims)}).")
    if a.dims is None and validate_args:
        with control_dependencies([asserts.assert_rank_at_least(a, 2, message="`a` must have at least 2 dimensions.")]):
            return raw.Identity(a)
    return a


def _rounding_level(a: Tensor) -> Tensor:
    return casting.cast(raw.Max(raw.Shape(a)[-2:], 0), a.dtype) * asserts.epsilon(a.dtype)


def matrix_rank(
    a: TensorLike, tol: TensorLike | None = None, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """How many singular values of each real matrix exceed `tol`, as int32.

    By default `tol` is the largest of them, times the longer side, times the dtype's epsilon.
    """
    with op_scope(name, "matrix_rank", [a]):
        a = _real_matrix(a, validate_args)
        values = decompositions.svd(a, compute_uv=False)
        if tol is None:
            tol = _rounding_level(a) * raw.Max(values, -1, keep_dims=True)
        return raw.Sum(casting.cast(values > tol, dtypes.int32), -1)


def pinv(
    a: TensorLike, rcond: TensorLike | None = None, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """The pseudo-inverse of each real matrix. Singular values up to `rcond` times the largest count as zero.

    By default `rcond` is ten times the longer side times the dtype's epsilon.
    """
    with op_scope(name, "pinv", [a]):
        a = _real_matrix(a, validate_args)
        rcond = 10.0 * _rounding_level(a) if rcond is None else convert(rcond, a.dtype.base_dtype, "rcond")
        values, left, right = decompositions.svd(a)
        is_kept = values > matrices.as_column(rcond * raw.Max(values, -1))
        return matrices.times(right / matrices.as_row(raw.SelectV2(is_kept, values, float("inf"))), left, False, True)


def _lu_arguments(lower_upper: TensorLike, perm: TensorLike) -> tuple[Tensor, Tensor, Tensor]:
    """The unit lower factor, the upper one, and the permutation as a matrix."""
    lower_upper, perm = convert(lower_upper, name="lower_upper"), convert(perm, name="perm", hint=dtypes.int32)
    matrices.square_shape(lower_upper)
    if lower_upper.ndim is not None and perm.ndim is not None and lower_upper.ndim != perm.ndim + 1:
        raise ValueError("`rank(lower_upper)` must equal `rank(perm) + 1`")
    size = raw.Shape(lower_upper)[-1]
    upper, unit = raw.MatrixBandPart(lower_upper, 0, -1), matrices.identity(size, lower_upper)
    return lower_upper - upper + unit, upper, raw.GatherV2(unit, perm, 0)


def lu_solve(
    lower_upper: TensorLike, perm: TensorLike, rhs: TensorLike, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """The `x` with `a @ x == rhs`, given `lower_upper, perm = lu(a)`. `validate_args` changes nothing."""
    with op_scope(name, "lu_solve", [lower_upper, perm, rhs]):
        lower, upper, permutation = _lu_arguments(lower_upper, perm)
        permuted = matrices.times(permutation, convert(rhs, name="rhs", hint=lower.dtype))
        return raw.MatrixTriangularSolve(upper, raw.MatrixTriangularSolve(lower, permuted), lower=False)


def lu_matrix_inverse(
    lower_upper: TensorLike, perm: TensorLike, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """The inverse of `a`, given `lower_upper, perm = lu(a)`. `validate_args` changes nothing."""
    with op_scope(name, "lu_matrix_inverse", [lower_upper, perm]):
        lower, upper, permutation = _lu_arguments(lower_upper, perm)
        return raw.MatrixTriangularSolve(upper, raw.MatrixTriangularSolve(lower, permutation), lower=False)


def lu_reconstruct(
    lower_upper: TensorLike, perm: TensorLike, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """The matrix `a`, given `lower_upper, perm = lu(a)`. `validate_args` changes nothing."""
    with op_scope(name, "lu_reconstruct", [lower_upper, perm]):
        lower, upper, permutation = _lu_arguments(lower_upper, perm)
        return matrices.times(permutation, matrices.times(lower, upper), True)


def compact_bands(diagonals: TensorLike, diagonals_format: str) -> Tensor:
    """The superdiagonal, the diagonal and the subdiagonal, as the rows of a matrix."""
    if diagonals_format == "compact":
        return convert(diagonals)
    if diagonals_format == "matrix":
        matrices.square_shape(diagonals := convert(diagonals))
        if diagonals.dims is None or diagonals.dims[-1] != 1:
            return raw.MatrixDiagPartV3(diagonals, [-1, 1], 0, align="LEFT_RIGHT")
        return raw.ConcatV2([diagonals] * 3, -2)
    if diagonals_format != "sequence":
        raise ValueError(f"Unrecognized diagonals_format: {diagonals_format}")
    if not isinstance(diagonals, (tuple, list)) or len(diagonals) != 3:
        raise ValueError("Expected diagonals to be a sequence of length 3.")
    above, main, below = map(convert, diagonals)
    size, edge = main.dims and main.dims[-1], raw.ZerosLike(main[..., :1])
    if size and above.dims and above.dims[-1] == size - 1:
        above = raw.ConcatV2([above, edge], -1)
    if size and below.dims and below.dims[-1] == size - 1:
        below = raw.ConcatV2([edge, below], -1)
    for band in (above, below):
        band.shape.assert_is_compatible_with(main.shape)
    return raw.Pack([above, main, below], axis=-2)


def tridiagonal_matmul(
    diagonals: TensorLike, rhs: TensorLike, diagonals_format: str = "compact", name: str | None = None
) -> Tensor:
    """A tridiagonal matrix times `rhs`, [..., n, k].

    `diagonals_format` is "matrix" for the whole matrix, "sequence" for the diagonals above, on and below the main one,
    or "compact" for those three as the rows of [..., 3, n]. The last element above and the first below are not used.
    """
    bands = raw.Split(-2, compact_bands(diagonals, diagonals_format), num_split=3)
    return raw.TridiagonalMatMul(*bands, rhs, name=name)


def tridiagonal_solve(
    diagonals: TensorLike,
    rhs: TensorLike,
    diagonals_format: str = "compact",
    transpose_rhs: bool = False,
    conjugate_rhs: bool = False,
    name: str | None = None,
    partial_pivoting: bool = True,
    perturb_singular: bool = False,
) -> Tensor:
    """Solves a tridiagonal system, given as for `tridiagonal_matmul`. `rhs` holds vectors or matrices.

    Unlike TensorFlow it always pivots, and refuses `perturb_singular=True`.
    """
    if perturb_singular and not partial_pivoting:
        raise ValueError("partial_pivoting must be True if perturb_singular is.")
    bands = compact_bands(diagonals, diagonals_format)
    rhs = convert(rhs, hint=bands.dtype)
    rhs = conj(rhs) if conjugate_rhs else rhs
    is_vector = bands.ndim is not None and rhs.ndim == bands.ndim - 1
    rhs = matrices.as_column(rhs) if is_vector else matrices.transposed(rhs) if transpose_rhs else rhs
    # A misfit is a ValueError in eager execution too.
    raw.TridiagonalSolve.shape(bands, rhs)  # type: ignore[misc]
    solution = raw.TridiagonalSolve(bands, rhs, partial_pivoting, perturb_singular, name=name)
    return solution[..., 0] if is_vector else solution
