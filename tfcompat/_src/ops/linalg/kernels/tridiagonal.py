"""Products with, and solutions of, tridiagonal systems."""

from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import merge_dims
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.elementwise import conj
from tfcompat._src.ops.shared.matrices import as_row, cubic_cost, each_matrix, matrix_dims, transposed
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array, ArrayModule, Dims
from tfcompat._src.types.checks import invalid

_TYPES = "T: complex|float32|float64"


def _fitting_shape(rhs: Tensor, count: int, *bands: Tensor) -> Dims:
    dims = matrix_dims(rhs)
    for band in bands:
        merge_dims(matrix_dims(band), dims and (*dims[:-2], count, dims[-2]))
    return dims


@op(
    inputs="superdiag: T, maindiag: T, subdiag: T, rhs: T",
    outputs="output: T",
    attrs=_TYPES,
    shape=lambda above, main, below, rhs: _fitting_shape(rhs, 1, above, main, below),
)
def TridiagonalMatMul(xp: ArrayModule, superdiag: Array, maindiag: Array, subdiag: Array, rhs: Array) -> Array:
    above, main, below = (xp.swapaxes(each, -1, -2) for each in (superdiag, maindiag, subdiag))
    edge = xp.zeros_like(rhs[..., :1, :])
    from_next = xp.concatenate([above[..., :-1, :] * rhs[..., 1:, :], edge], -2)
    return main * rhs + from_next + xp.concatenate([edge, below[..., 1:, :] * rhs[..., :-1, :]], -2)


def _next_rows(x: Tensor) -> Tensor:
    return raw.ConcatV2([x[..., 1:, :], raw.ZerosLike(x[..., :1, :])], -2)


def _previous_rows(x: Tensor) -> Tensor:
    return raw.ConcatV2([raw.ZerosLike(x[..., :1, :]), x[..., :-1, :]], -2)


def _band_grads(grad: Tensor, x: Tensor) -> list[Any]:
    """The three diagonals of `grad @ adjoint(x)`, each as one row."""
    x = conj(x)
    return [as_row(raw.Sum(grad * rows, -1)) for rows in (_next_rows(x), x, _previous_rows(x))]


def _adjoint_bands(above: Tensor, main: Tensor, below: Tensor) -> list[Any]:
    above, below = transposed(_next_rows(transposed(below))), transposed(_previous_rows(transposed(above)))
    return [conj(above), conj(main), conj(below)]


@TridiagonalMatMul.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    *bands, rhs = node.inputs
    return [*_band_grads(grad, rhs), TridiagonalMatMul(*_adjoint_bands(*bands), grad)]


def _solve_one(diagonals: Array, rhs: Array) -> Array:
    from scipy.linalg import get_lapack_funcs

    above, main, below = diagonals
    if main.size == 1:
        return rhs / main if main[0] != 0 else np.nan
    *_, solution, failed = get_lapack_funcs("gtsv", dtype=rhs.dtype)(below[1:], main, above[:-1], rhs)
    return np.nan if failed else solution


@op(
    inputs="diagonals: T, rhs: T",
    outputs="output: T",
    attrs=_TYPES,
    shape=lambda diagonals, rhs: _fitting_shape(rhs, 3, diagonals),
    cost=cubic_cost,
)
def TridiagonalSolve(
    xp: ArrayModule, diagonals: Array, rhs: Array, *, partial_pivoting: bool = True, perturb_singular: bool = False
) -> Array:
    if perturb_singular:
        if not partial_pivoting:
            raise invalid("Setting perturb_singular requires also setting partial_pivoting.")
        raise errors.UnimplementedError(None, None, "tfcompat does not implement perturb_singular.")
    if xp is np:
        return each_matrix(_solve_one, rhs.shape[-2:], diagonals, rhs)
    if rhs.size == 0:
        return rhs
    from jax import lax

    above, main, below = xp.moveaxis(diagonals, -2, 0)
    return lax.linalg.tridiagonal_solve(below.at[..., 0].set(0), main, above.at[..., -1].set(0), rhs)


@TridiagonalSolve.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    bands = raw.Split(-2, node.inputs[0], num_split=3)
    rhs_grad = TridiagonalSolve(raw.ConcatV2(_adjoint_bands(*bands), -2), grad)
    return [-raw.ConcatV2(_band_grads(rhs_grad, node.outputs[0]), -2), rhs_grad]
