"""Inverses, determinants and the solutions of linear systems."""

from functools import partial
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads, unbroadcast
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import broadcast_dims, is_full, merge_dim, merge_dims, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.math.kernels.matmul import adjoint as adjoint_array
from tfcompat._src.ops.shared.double_precision import in_double
from tfcompat._src.ops.shared.elementwise import widened
from tfcompat._src.ops.shared.matrices import (
    NOT_INVERTIBLE,
    OF_MATRIX,
    TYPES,
    as_column,
    each_matrix,
    identity,
    matrix_dims,
    square_shape,
    times,
    without_last,
)
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, set_at
from tfcompat._src.types.checks import invalid, require

_ROWS_DIFFER = "Input matrix and right-hand side must have the same number of rows."
_OF_SYSTEM: dict[str, Any] = OF_MATRIX | {"inputs": "matrix: T, rhs: T", "outputs": "output: T"}


def _solve(xp: ArrayModule, matrix: Array, rhs: Array, singular: str) -> Array:
    matrix, rhs = widened(matrix), widened(rhs)
    if rhs.size == 0:
        return rhs
    if xp is np:
        try:
            return np.linalg.solve(matrix, rhs)
        except np.linalg.LinAlgError:
            raise invalid(singular) from None
    from jax import lax

    def by_factors(matrix: Array, rhs: Array) -> tuple[Array, Array]:
        factors, _, order = lax.linalg.lu(matrix)
        rhs = xp.take_along_axis(rhs, order[..., None], -2)
        rhs = lax.linalg.triangular_solve(factors, rhs, left_side=True, lower=True, unit_diagonal=True)
        return lax.linalg.triangular_solve(factors, rhs, left_side=True), xp.diagonal(factors, 0, -2, -1) != 0

    solution, has_pivot = in_double(xp, by_factors, matrix, rhs)
    require(has_pivot, singular)
    return solution


@op(outputs="output: T", shape=square_shape, **OF_MATRIX)
def MatrixInverse(xp: ArrayModule, input: Array, *, adjoint: bool = False) -> Array:
    unit = xp.broadcast_to(xp.eye(input.shape[-1], dtype=input.dtype), input.shape)
    return _solve(xp, adjoint_array(xp, input) if adjoint else input, unit, NOT_INVERTIBLE)


@MatrixInverse.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    inverse, adjoint = node.outputs[0], node.attrs["adjoint"]
    return [-times(inverse, times(grad, inverse, adjoint, not adjoint), not adjoint)]


def _is_false_zero(xp: ArrayModule, result: Array, matrix: Array) -> Array:
    """LAPACK can take a pivot that is not finite for a zero."""
    return (result == 0) & ~xp.all(xp.isfinite(matrix), (-2, -1))


@op(outputs="output: T", shape=lambda x: without_last(square_shape(x), 2), **OF_MATRIX)
def MatrixDeterminant(xp: ArrayModule, input: Array) -> Array:
    determinant = in_double(xp, xp.linalg.det, widened(input))
    return xp.where(_is_false_zero(xp, determinant, input), xp.nan, determinant)


@op(outputs="sign: T, log_abs_determinant: T", shape=lambda x: [without_last(square_shape(x), 2)] * 2, **OF_MATRIX)
def LogMatrixDeterminant(xp: ArrayModule, input: Array) -> tuple[Array, ...]:
    sign, logarithm = in_double(xp, xp.linalg.slogdet, widened(input))
    return sign, xp.where(_is_false_zero(xp, sign, input), xp.nan, logarithm)


def _scaled_inverse(node: Operation, scale: Tensor) -> Grads:
    return [as_column(as_column(scale)) * MatrixInverse(node.inputs[0], adjoint=True)]


MatrixDeterminant.gradient(lambda node, grad: _scaled_inverse(node, grad * node.outputs[0]))
LogMatrixDeterminant.gradient(lambda node, _, grad: _scaled_inverse(node, grad))


def _solution_dims(matrix: Dims, rhs: Dims, batch: Any = merge_dims) -> Dims:
    if matrix is None or rhs is None:
        return None
    rows = merge_dim(matrix[-2], rhs[-2], _ROWS_DIFFER)
    return (*batch(matrix[:-2], rhs[:-2]), rows if matrix[-1] == matrix[-2] and rows else matrix[-1], rhs[-1])


@op(shape=lambda matrix, rhs: _solution_dims(square_shape(matrix), matrix_dims(rhs)), **_OF_SYSTEM)
def MatrixSolve(xp: ArrayModule, matrix: Array, rhs: Array, *, adjoint: bool = False) -> Array:
    return _solve(xp, adjoint_array(xp, matrix) if adjoint else matrix, rhs, "Input matrix is not invertible.")


def _matrix_gradient(node: Operation, rhs_grad: Tensor) -> Tensor:
    left, right = (node.outputs[0], rhs_grad) if node.attrs["adjoint"] else (rhs_grad, node.outputs[0])
    return -times(left, right, adjoint_b=True)


@MatrixSolve.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    rhs_grad = MatrixSolve(node.inputs[0], grad, adjoint=not node.attrs["adjoint"])
    return [_matrix_gradient(node, rhs_grad) if node.needs(0) else None, rhs_grad]


def _triangular_solve(xp: ArrayModule, matrix: Array, rhs: Array, lower: bool, adjoint: bool) -> Array:
    matrix, rhs = widened(matrix), widened(rhs)
    if xp is np:
        from scipy.linalg import get_blas_funcs

        solve = get_blas_funcs("trsm", dtype=matrix.dtype)
        return each_matrix(lambda a, b: solve(1, a, b, lower=lower, trans_a=2 * adjoint), rhs.shape[-2:], matrix, rhs)
    from jax import lax

    batch = np.broadcast_shapes(matrix.shape[:-2], rhs.shape[:-2])
    matrix, rhs = (xp.broadcast_to(each, batch + each.shape[-2:]) for each in (matrix, rhs))
    return lax.linalg.triangular_solve(
        matrix, rhs, left_side=True, lower=lower, transpose_a=adjoint, conjugate_a=adjoint
    )


@op(
    shape=lambda matrix, rhs: _solution_dims(square_shape(matrix), matrix_dims(rhs), broadcast_dims),
    weight=16,
    **_OF_SYSTEM,
)
def MatrixTriangularSolve(
    xp: ArrayModule, matrix: Array, rhs: Array, *, lower: bool = True, adjoint: bool = False
) -> Array:
    return _triangular_solve(xp, matrix, rhs, lower, adjoint)


@MatrixTriangularSolve.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    (matrix, rhs), lower = node.inputs, node.attrs["lower"]
    rhs_grad = MatrixTriangularSolve(matrix, grad, lower=lower, adjoint=not node.attrs["adjoint"])
    if not node.needs(0):
        return [None, unbroadcast(rhs_grad, rhs)]
    triangle = raw.MatrixBandPart(_matrix_gradient(node, rhs_grad), *((-1, 0) if lower else (0, -1)))
    return [unbroadcast(triangle, matrix), unbroadcast(rhs_grad, rhs)]


def _banded_shape(matrix: Tensor, rhs: Tensor) -> Dims:
    if (dims := matrix_dims(matrix)) is None:
        return None
    if dims[-2] == 0 or (is_full(sides := dims[-2:]) and sides[0] > sides[1]):
        raise ValueError(f"Number of bands must be positive and not exceed the size of the matrix: {dims[-2:]}")
    return _solution_dims((*dims[:-2], dims[-1], dims[-1]), matrix_dims(rhs), broadcast_dims)


@op(shape=_banded_shape, **_OF_SYSTEM)
def BandedTriangularSolve(
    xp: ArrayModule, matrix: Array, rhs: Array, *, lower: bool = True, adjoint: bool = False
) -> Array:
    count, size = matrix.shape[-2:]
    columns = np.arange(size) - np.arange(count)[:, None] + (0 if lower else count - 1)
    band, row = np.nonzero((columns >= 0) & (columns < size))
    dense = xp.zeros((*matrix.shape[:-2], size, size), matrix.dtype)
    dense = set_at(dense, (..., row, columns[band, row]), matrix[..., band, row])
    return _triangular_solve(xp, dense, rhs, lower, adjoint)


@BandedTriangularSolve.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    (bands, rhs), lower = node.inputs, node.attrs["lower"]
    rhs_grad = BandedTriangularSolve(bands, grad, lower=lower, adjoint=not node.attrs["adjoint"])
    reach = raw.Shape(bands)[-2] - 1
    dense = _matrix_gradient(node, rhs_grad)
    packed = raw.MatrixDiagPartV3(dense, [-reach, 0] if lower else [0, reach], 0, align="LEFT_RIGHT")
    shape = raw.ConcatV2([raw.Shape(grad)[:-2], raw.Shape(bands)[-2:]], 0)
    return [unbroadcast(raw.Reshape(packed, shape), bands), unbroadcast(rhs_grad, rhs)]


def _least_squares_shape(matrix: Tensor, rhs: Tensor, l2_regularizer: Tensor) -> Dims:
    with_rank(l2_regularizer.dims, 0)
    dims = matrix_dims(matrix)
    solution = _solution_dims(dims, matrix_dims(rhs))
    return None if solution is None or dims is None else (*solution[:-2], dims[-1], solution[-1])


@op(
    inputs="matrix: T, rhs: T, l2_regularizer: float64",
    outputs="output: T",
    attrs=TYPES,
    shape=_least_squares_shape,
    lapack=True,
)
def MatrixSolveLs(xp: ArrayModule, matrix: Array, rhs: Array, l2_regularizer: Array, *, fast: bool = True) -> Array:
    rows, columns = matrix.shape[-2:]
    if not (matrix.size and rhs.size):
        return xp.zeros((*rhs.shape[:-2], columns, rhs.shape[-1]), rhs.dtype)
    if not fast:
        is_finite = xp.all(xp.isfinite(matrix), (-2, -1), keepdims=True)  # NumPy refuses the others
        invert = partial(xp.linalg.pinv, rtol=min(rows, columns) * np.finfo(matrix.dtype).eps)
        return xp.where(is_finite, in_double(xp, invert, xp.where(is_finite, matrix, 0)) @ rhs, np.nan)
    flipped = adjoint_array(xp, matrix)
    ridge = l2_regularizer.astype(matrix.dtype) * xp.eye(min(rows, columns), dtype=matrix.dtype)
    singular = "Input matrix was rank deficient or ill-conditioned. Try fast=False or an l2_regularizer > 0."
    if rows >= columns:
        return _solve(xp, flipped @ matrix + ridge, flipped @ rhs, singular)
    return flipped @ _solve(xp, matrix @ flipped + ridge, rhs, singular)


def _precise_product(a: Tensor, b: Tensor, adjoint_a: bool, adjoint_b: bool = False) -> Tensor:
    """The normal equations square the error, so they get the one product that never uses TensorFloat-32."""
    if a is b or (a.dims and b.dims and a.dims[:-2] == b.dims[:-2] and is_full(a.dims[:-2])):
        return raw.BatchMatMul(a, b, adj_x=adjoint_a, adj_y=adjoint_b)
    return times(a, b, adjoint_a, adjoint_b)  # only this one broadcasts


def solve_normal_equations(matrix: Tensor, rhs: Tensor, l2_regularizer: Tensor, is_tall: bool) -> Tensor:
    """Regularised least squares, in ops, through a Cholesky factor of the smaller Gram matrix."""
    gram = _precise_product(matrix, matrix, is_tall, not is_tall)
    factor = raw.Cholesky(gram + raw.Cast(l2_regularizer, DstT=gram.dtype) * identity(raw.Shape(gram)[-1], gram))
    half = MatrixTriangularSolve(factor, _precise_product(matrix, rhs, True) if is_tall else rhs)
    solved = MatrixTriangularSolve(factor, half, adjoint=True)
    return solved if is_tall else _precise_product(matrix, solved, True)


def _least_squares_grads(node: Operation, grad: Tensor, is_tall: bool, applies: Any = True) -> list[Any]:
    (a, b, ridge), x = node.inputs, node.outputs[0]
    gram = times(a, a, is_tall, not is_tall)
    unit = identity(raw.Shape(gram)[-1], a)
    gram = raw.SelectV2(applies, gram + raw.Cast(ridge, DstT=a.dtype) * unit, unit)
    if is_tall:
        z = MatrixSolve(gram, grad)
        b_grad, outer = times(a, z), times(b - times(a, x), z, False, True)
    else:
        b_grad = MatrixSolve(gram, times(a, grad))
        outer = times(MatrixSolve(gram, b), grad - times(a, b_grad, True), False, True)
    return [outer - times(b_grad, x, False, True), b_grad]


@MatrixSolveLs.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    if not node.attrs["fast"]:
        raise ValueError("Gradient not defined for fast=False")
    a = node.inputs[0]
    if a.dims is not None and is_full(sides := a.dims[-2:]):
        return [*_least_squares_grads(node, grad, sides[0] >= sides[1]), None]
    is_tall = raw.Shape(a)[-2] >= raw.Shape(a)[-1]
    both = zip(_least_squares_grads(node, grad, True, is_tall), _least_squares_grads(node, grad, False, ~is_tall))
    return [*(raw.SelectV2(is_tall, tall, wide) for tall, wide in both), None]
