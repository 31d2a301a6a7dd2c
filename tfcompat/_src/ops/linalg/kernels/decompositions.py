"""Cholesky, LU, QR, eigenvalue and singular value decompositions, and functions of matrices."""

import warnings
from functools import partial
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import is_full, merge_dims
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.math.kernels.matmul import adjoint as adjoint_array
from tfcompat._src.ops.shared.double_precision import in_double
from tfcompat._src.ops.shared.elementwise import conj, widened
from tfcompat._src.ops.shared.matrices import (
    NOT_INVERTIBLE,
    OF_MATRIX,
    TYPES,
    adjoint_of,
    as_column,
    as_row,
    cubic_cost,
    each_matrix,
    identity,
    matrix_dims,
    square_shape,
    times,
    transposed,
    without_last,
)
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, Sizes
from tfcompat._src.types.checks import invalid, require


def _cholesky_or_nan(matrix: Array) -> Array:
    try:
        return np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        if matrix.ndim == 2:
            return np.tril(np.full_like(matrix, np.nan))
        return each_matrix(_cholesky_or_nan, matrix.shape[-2:], matrix)


@op(outputs="output: T", shape=square_shape, **OF_MATRIX)
def Cholesky(xp: ArrayModule, input: Array) -> Array:
    if xp is np:
        return _cholesky_or_nan(input)
    return in_double(xp, partial(xp.linalg.cholesky, symmetrize_input=False), widened(input))


@Cholesky.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    factor = node.outputs[0]
    unit = identity(raw.Shape(factor)[-1], factor)
    inverse = raw.MatrixTriangularSolve(factor, unit)
    lower = raw.MatrixBandPart(times(factor, grad, True), -1, 0) * (1 - unit / 2)
    result = times(times(inverse, lower, True), inverse)
    return [(result + adjoint_of(result)) * 0.5]


def _factor_gradient_shape(factor: Tensor, grad: Tensor) -> Dims:
    return merge_dims(square_shape(factor), grad.dims)


@op(inputs="l: T, grad: T", outputs="output: T", attrs="T: floating", shape=_factor_gradient_shape, lapack=True)
def CholeskyGrad(xp: ArrayModule, factor: Array, grad: Array) -> Array:
    factor, grad = xp.tril(factor), xp.tril(grad)
    require(xp.all(xp.diagonal(factor, 0, -2, -1) != 0), "Input matrix is not invertible.")
    inverse = in_double(xp, xp.linalg.inv, factor)
    lower = xp.tril(adjoint_array(xp, factor) @ grad) * (1 - xp.eye(factor.shape[-1], dtype=factor.dtype) / 2)
    result = adjoint_array(xp, inverse) @ lower @ inverse
    return (result + adjoint_array(xp, result)) / 2


@op(
    inputs="input: T",
    outputs="lu: T, p: output_idx_type",
    attrs=f"{TYPES}; output_idx_type: index = int32",
    shape=lambda x: [square_shape(x), without_last(square_shape(x), 1)],
    cost=cubic_cost,
    lapack=True,
)
def Lu(xp: ArrayModule, input: Array) -> tuple[Array, Array]:
    if input.size == 0:
        return input, np.zeros(input.shape[:-1], np.int32)
    if xp is np:
        from scipy import linalg

        rows, lower, upper = linalg.lu(input, p_indices=True, check_finite=False)
        factors, order = np.tril(lower, -1) + upper, np.argsort(rows, -1).reshape(input.shape[:-1])
    else:
        from jax import lax

        factors, _, order = lax.linalg.lu(widened(input))
    require(xp.diagonal(factors, 0, -2, -1) != 0, NOT_INVERTIBLE)
    return factors, order


def _smaller(dims: Sizes) -> int | None:
    return min(sides) if is_full(sides := dims[-2:]) else None


def _qr_shape(input: Tensor, *, full_matrices: bool) -> list[Dims]:
    if (dims := matrix_dims(input)) is None:
        return [None, None]
    inner = dims[-2] if full_matrices else _smaller(dims)
    return [(*dims[:-1], inner), (*dims[:-2], inner, dims[-1])]


@op(outputs="q: T, r: T", shape=_qr_shape, **OF_MATRIX)
def Qr(xp: ArrayModule, input: Array, *, full_matrices: bool = False) -> tuple[Array, ...]:
    return tuple(in_double(xp, partial(xp.linalg.qr, mode="complete" if full_matrices else "reduced"), widened(input)))


def _static_size(node: Operation) -> tuple[int, int]:
    dims = node.inputs[0].dims
    if dims is None or not is_full(sides := dims[-2:]):
        raise NotImplementedError(f"{node.type}Grad not implemented with dynamic shapes of the matrices.")
    return sides[0], sides[1]


def _tall_qr_gradient(q: Tensor, r: Tensor, q_grad: Tensor, r_grad: Tensor) -> Tensor:
    mixed = times(r, r_grad, False, True) - times(q_grad, q, True)
    lower, diagonal = raw.MatrixBandPart(mixed, -1, 0), raw.MatrixBandPart(mixed, 0, 0)
    hermitian = lower + adjoint_of(lower) - (diagonal + conj(diagonal)) * 0.5
    return adjoint_of(raw.MatrixTriangularSolve(r, adjoint_of(q_grad + times(q, hermitian)), lower=False))


@Qr.gradient
def _(node: Operation, q_grad: Tensor, r_grad: Tensor) -> Grads:
    (q, r), (rows, columns) = node.outputs, _static_size(node)
    if rows > columns and node.attrs["full_matrices"]:
        raise NotImplementedError("QrGrad not implemented when nrows > ncols and full_matrices is true.")
    if rows >= columns:
        return [_tall_qr_gradient(q, r, q_grad, r_grad)]
    rest, rest_grad = node.inputs[0][..., rows:], r_grad[..., rows:]
    square = _tall_qr_gradient(q, r[..., :rows], q_grad + times(rest, rest_grad, False, True), r_grad[..., :rows])
    return [raw.ConcatV2([square, times(q, rest_grad)], -1)]


def _eigen_shape(input: Tensor, *, compute_v: bool) -> list[Dims]:
    dims = square_shape(input)
    return [without_last(dims, 1), dims if compute_v else (0,)]


def _split_finite(xp: ArrayModule, matrices: Array) -> tuple[Array, Array]:
    """The matrices with zeros for those that are not finite, on which LAPACK may hang; and which ones are finite."""
    is_finite = xp.all(xp.isfinite(matrices), (-2, -1), keepdims=True)
    return xp.where(is_finite, widened(matrices), 0), is_finite


@op(outputs="e: T, v: T", shape=_eigen_shape, **OF_MATRIX)
def SelfAdjointEigV2(xp: ArrayModule, input: Array, *, compute_v: bool = True) -> tuple[Array, Array]:
    matrices, is_finite = _split_finite(xp, xp.tril(input))
    require(is_finite, "Self-adjoint eigen decomposition was not successful. The input might not be valid.")
    options = {} if xp is np else {"symmetrize_input": False}
    if compute_v:
        return tuple(in_double(xp, partial(xp.linalg.eigh, **options), matrices))
    return in_double(xp, partial(xp.linalg.eigvalsh, **options), matrices), np.zeros(0, input.dtype)


def _inverse_gaps(values: Tensor) -> Tensor:
    """`1 / (values[j] - values[i])` at (i, j), and zero where they coincide."""
    gaps = as_row(values) - as_column(values)
    return gaps * raw.Reciprocal(gaps * gaps + 1e-20)


@SelfAdjointEigV2.gradient
def _(node: Operation, values_grad: Tensor, vectors_grad: Tensor) -> Grads:
    middle = raw.MatrixDiag(values_grad)
    if node.attrs["compute_v"]:
        values, vectors = node.outputs
        middle += _inverse_gaps(values) * times(vectors, vectors_grad, True)
    else:
        vectors = SelfAdjointEigV2(node.inputs[0])[1]
    full = times(vectors, times(middle, vectors, False, True))
    lower = raw.MatrixBandPart(full + adjoint_of(full), -1, 0)  # only the lower triangle is read
    return [lower - 0.5 * raw.MatrixBandPart(lower, 0, 0)]


@op(
    inputs="input: T",
    outputs="e: Tout, v: Tout",
    attrs=f"{TYPES}; Tout: complex",
    shape=_eigen_shape,
    host=True,
    lapack=True,
)
def Eig(input: Array, *, compute_v: bool = True) -> tuple[Array, Array]:
    try:
        values, vectors = np.linalg.eig(input)
    except np.linalg.LinAlgError:
        raise invalid("Eigen decomposition was not successful. The input might not be valid.") from None
    if np.iscomplexobj(input):  # TensorFlow sorts these, but not a real matrix's
        order = np.argsort(np.abs(values), -1, kind="stable")
        values, vectors = np.take_along_axis(values, order, -1), np.take_along_axis(vectors, order[..., None, :], -1)
    return values, vectors if compute_v else np.zeros(0)


@Eig.gradient
def _(node: Operation, values_grad: Tensor, vectors_grad: Tensor) -> Grads:
    middle = raw.MatrixDiag(values_grad)
    if node.attrs["compute_v"]:
        values, vectors = node.outputs
        overlap = times(vectors, vectors_grad, True)
        along = raw.MatrixBandPart((overlap + raw.Conj(overlap)) * 0.5, 0, 0)  # the vectors keep unit length
        middle += raw.Conj(_inverse_gaps(values)) * (overlap - times(times(vectors, vectors, True), along))
    else:
        vectors = Eig(node.inputs[0], Tout=values_grad.dtype)[1]
    result = raw.MatrixSolve(vectors, times(middle, vectors, False, True), adjoint=True)
    return [raw.Cast(result, DstT=node.inputs[0].dtype)]


def _svd_shape(input: Tensor, *, compute_uv: bool, full_matrices: bool) -> list[Dims]:
    if (dims := matrix_dims(input)) is None:
        return [None] * 3
    inner = _smaller(dims)
    sides = [(*dims[:-2], size, size if full_matrices else inner) if compute_uv else (0,) for size in dims[-2:]]
    return [(*dims[:-2], inner), *sides]


@op(outputs="s: T, u: T, v: T", shape=_svd_shape, **OF_MATRIX)
def Svd(xp: ArrayModule, input: Array, *, compute_uv: bool = True, full_matrices: bool = False) -> tuple[Array, ...]:
    matrices, is_finite = _split_finite(xp, input)
    if compute_uv:
        left, values, right = in_double(xp, partial(xp.linalg.svd, full_matrices=full_matrices), matrices)
        sides = [xp.where(is_finite, each, np.nan) for each in (left, adjoint_array(xp, right))]
    else:
        values, sides = in_double(xp, xp.linalg.svdvals, matrices), [np.zeros(0, input.dtype)] * 2
    return xp.where(is_finite[..., 0], values, np.nan), *sides


@Svd.gradient
def _(node: Operation, s_grad: Any, u_grad: Any, v_grad: Any) -> Grads:
    if not node.attrs["compute_uv"]:
        _, u, v = Svd(node.inputs[0])
        return [times(u * as_row(s_grad), v, False, True)]
    (s, u, v), (rows, columns) = node.outputs, _static_size(node)
    if is_tall := rows > columns:
        rows, columns, u, v, u_grad, v_grad = columns, rows, v, u, v_grad, u_grad
    if node.attrs["full_matrices"] and columns - rows > 1:
        raise NotImplementedError("svd gradient is not implemented for abs(m - n) > 1 when full_matrices is True.")
    extra, extra_grad, v, v_grad = v[..., rows:], v_grad[..., rows:], v[..., :rows], v_grad[..., :rows]
    gaps, inverse = _inverse_gaps(s * s), s / (s * s + 1e-20)
    from_u, from_v = times(u, u_grad, True), times(v, v_grad, True)
    middle = raw.MatrixDiag(s_grad) + gaps * (from_u - adjoint_of(from_u)) * as_row(s)
    middle += as_column(s) * gaps * (from_v - adjoint_of(from_v))
    if s.dtype.is_complex:
        phases = raw.MatrixBandPart(from_v, 0, 0)
        middle += (raw.Conj(phases) - phases) * 0.5 * as_row(inverse)
    right = times(middle, v, False, True)
    if rows < columns:
        outside = v_grad - times(v, from_v)
        if node.attrs["full_matrices"]:
            outside -= times(extra, times(extra_grad, v, True))
        right += as_column(inverse) * adjoint_of(outside)
    return [times(right, u, True, True) if is_tall else times(u, right)]


def _matrix_function(name: str, function: str, types: str) -> Any:
    @op(
        name=name,
        inputs="input: T",
        outputs="output: T",
        attrs=f"T: {types}",
        shape=square_shape,
        host=True,
        lapack=True,
    )
    def kernel(input: Array) -> Array:
        from scipy import linalg

        def of_one(matrix: Array) -> Array:
            result = getattr(linalg, function)(matrix) if np.isfinite(matrix).all() else np.nan
            return np.nan if np.iscomplexobj(result) and not np.iscomplexobj(matrix) else result

        with warnings.catch_warnings(action="ignore"):  # SciPy finds any float32 logarithm inaccurate
            return each_matrix(of_one, input.shape[-2:], input)

    return kernel


MatrixExponential = _matrix_function("MatrixExponential", "expm", "inexact")
MatrixLogarithm = _matrix_function("MatrixLogarithm", "logm", "complex")
MatrixSquareRoot = _matrix_function("MatrixSquareRoot", "sqrtm", "inexact")


@MatrixSquareRoot.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    """Solves `root' X + X root' = grad` as one linear system in the elements of X."""
    root, shape = node.outputs[0], raw.Shape(grad)
    unit, count = identity(shape[-1], grad), shape[-1] * shape[-1]
    system = raw.Einsum([transposed(root), unit], equation="...ik,jl->...ijkl")
    system += raw.Einsum([root, unit], equation="...jl,ik->...ijkl")
    system = raw.Reshape(system, raw.ConcatV2([shape[:-2], [count, count]], 0))
    return [raw.Reshape(raw.MatrixSolve(system, raw.Reshape(grad, raw.ConcatV2([shape[:-2], [count, 1]], 0))), shape)]
