"""Solves a positive definite system with products alone, so that the matrix is never formed."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.control_flow.while_loop import while_loop
from tfcompat._src.ops.linalg.decompositions import norm
from tfcompat._src.ops.math import arithmetic, reductions

if TYPE_CHECKING:
    from tfcompat._src.linear_operators.base import LinearOperator


class CGState(NamedTuple):
    """The number of steps, the solution, its residual, the next direction, and the residual's weighted square."""

    i: Tensor
    x: Tensor
    r: Tensor
    p: Tensor
    gamma: Tensor


def _inner(a: Tensor, b: Tensor) -> Tensor:
    return reductions.reduce_sum((raw.Conj(a) if a.dtype.is_complex else a) * b, -1)


def conjugate_gradient(
    operator: LinearOperator,
    rhs: TensorLike,
    preconditioner: LinearOperator | None = None,
    x: TensorLike | None = None,
    tol: float = 1e-5,
    max_iter: TensorLike = 20,
    name: str = "conjugate_gradient",
) -> CGState:
    """Solves `operator.matvec(x) == rhs`, from the guess `x` or from zero. The result's field `x` is the solution.

    It stops after `max_iter` steps, or once every residual's norm is at most `tol` times that of its `rhs`.
    `preconditioner` approximates the operator's inverse.
    """
    if not (operator.is_self_adjoint and operator.is_positive_definite):
        raise ValueError("Expected a self-adjoint, positive definite operator.")

    def eased(residual: Tensor) -> Tensor:
        return residual if preconditioner is None else preconditioner.matvec(residual)

    def advance(state: CGState) -> list[CGState]:
        image = operator.matvec(state.p)
        stride = arithmetic.divide_no_nan(state.gamma, _inner(state.p, image))[..., None]
        residual = state.r - stride * image
        gamma = _inner(residual, direction := eased(residual))
        direction += arithmetic.divide_no_nan(gamma, state.gamma)[..., None] * state.p
        return [CGState(state.i + 1, state.x + stride * state.p, residual, direction, gamma)]

    def goes_on(state: CGState) -> Tensor:
        return (state.i < max_iter) & reductions.reduce_any(abs(norm(state.r, axis=-1)) > small_enough)

    with op_scope(name, "conjugate_gradient", [rhs]):
        rhs = convert(rhs, operator.dtype)
        blank = eased(operator.matvec(raw.ZerosLike(rhs)))  # which has every batch axis
        start = blank if x is None else blank + x
        residual, small_enough = rhs - operator.matvec(start), tol * abs(norm(rhs, axis=-1))
        first = CGState(convert(0), start, residual, eased(residual), _inner(residual, eased(residual)))
        return while_loop(goes_on, advance, [first])[0]  # type: ignore[no-any-return]
