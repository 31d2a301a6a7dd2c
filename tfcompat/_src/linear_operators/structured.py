"""Kronecker products and low-rank updates."""

from __future__ import annotations

import functools
import operator
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.shape_rules import broadcast_dims
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.linear_operators.base import (
    Combination,
    LinearOperator,
    broadcast_solve,
    kept_live,
    reshape_inner,
)
from tfcompat._src.linear_operators.composite import built_in
from tfcompat._src.linear_operators.simple import FromDense, LinearOperatorDiag, LinearOperatorIdentity
from tfcompat._src.ops.math import casting
from tfcompat._src.ops.shared import matrices
from tfcompat._src.ops.shared.elementwise import conj
from tfcompat._src.types.shapes import ShapeLike


def _kronecker(a: Tensor, b: Tensor) -> Tensor:
    product = a[..., :, None, :, None] * b[..., None, :, None, :]
    shape = raw.Shape(product)
    return raw.Reshape(product, raw.ConcatV2([shape[:-4], [shape[-4] * shape[-3], shape[-2] * shape[-1]]], 0))


@built_in
class LinearOperatorKronecker(Combination):
    """The Kronecker product of `operators`. Products, solves and determinants work on one factor at a time."""

    _inherited_hints = ("non_singular", "self_adjoint", "positive_definite")

    def _sizes(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        return [functools.reduce(operator.mul, sizes) for sizes in (rows, columns)]

    def _to_dense(self) -> Tensor:
        return functools.reduce(_kronecker, [each.to_dense() for each in self.operators])

    def _by_factors(self, method: str, x: Tensor, side: int, adjoint: bool, adjoint_arg: bool) -> Tensor:
        """Each factor in turn works on the leading part of the row index, which then moves behind the rest."""
        x = matrices.adjoint_of(x) if adjoint_arg else x
        columns = raw.Shape(x)[-1]
        for each in self.operators:
            shape, size = raw.Shape(x), each.shape_tensor()[side]
            x = reshape_inner(x, 2, [size, shape[-2] * shape[-1] // raw.Maximum(size, 1)])
            x = matrices.transposed(getattr(each, method)(x, adjoint))
        return matrices.transposed(reshape_inner(x, 2, [columns, self.shape_tensor()[-3 - side]]))

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._by_factors("matmul", x, -2 if adjoint else -1, adjoint, adjoint_arg)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._by_factors("solve", rhs, -1, adjoint, adjoint_arg)

    def _repeats(self, factor: LinearOperator) -> Tensor:
        return casting.cast(self.domain_dimension_tensor() // factor.domain_dimension_tensor(), self.dtype)

    def _determinant(self) -> Tensor:
        return functools.reduce(operator.mul, [each.determinant() ** self._repeats(each) for each in self.operators])

    def _log_abs_determinant(self) -> Tensor:
        terms = [each.log_abs_determinant() * self._repeats(each) for each in self.operators]
        return functools.reduce(operator.add, terms)

    def _diag_part(self) -> Tensor:
        if not all(each.is_square for each in self.operators):
            return super()._diag_part()
        return functools.reduce(_kronecker, [matrices.as_column(each.diag_part()) for each in self.operators])[..., 0]

    def _linop_adjoint(self) -> LinearOperator:
        return LinearOperatorKronecker([each.adjoint() for each in self.operators], *self._hints)

    def _linop_inverse(self) -> LinearOperator:
        return LinearOperatorKronecker([each.inverse() for each in self.operators], *self._hints)

    def _linop_cholesky(self) -> LinearOperator:
        if not all(each._can_use_cholesky() for each in self.operators):
            return super()._linop_cholesky()
        return LinearOperatorKronecker([each.cholesky() for each in self.operators], True)


@built_in
class LinearOperatorLowRankUpdate(FromDense):
    """`base_operator + u @ diag(diag_update) @ adjoint(v)`, where `v` is `u` by default.

    If the base is promised to be non-singular, solves and determinants need only its own and those of a small matrix.
    """

    _composite_tensor_fields = ("base_operator", "u", "diag_update", "v", "is_diag_update_positive")
    _experimental_parameter_ndims_to_matrix_ndims = {"base_operator": 0, "u": 2, "diag_update": 1, "v": 2}
    base_operator = property(lambda self: self._base_operator)
    u = property(lambda self: self._u)
    diag_update = property(lambda self: self._diag_update)
    v = property(lambda self: self._v)
    is_diag_update_positive = property(lambda self: self._is_diag_update_positive)

    def __init__(
        self,
        base_operator: LinearOperator,
        u: TensorLike,
        diag_update: TensorLike | None = None,
        v: TensorLike | None = None,
        is_diag_update_positive: bool | None = None,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str = "LinearOperatorLowRankUpdate",
    ) -> None:
        dtype = base_operator.dtype
        self._base_operator, self._u = base_operator, kept_live(u, "u", dtype)
        self._v = self.u if v is None else kept_live(v, "v", dtype)
        self._diag_update = None if diag_update is None else kept_live(diag_update, "diag_update", dtype)
        self._is_diag_update_positive = diag_update is None or is_diag_update_positive
        if v is None and base_operator.is_self_adjoint and not dtype.is_complex:
            is_self_adjoint = True
            if base_operator.is_positive_definite and self.is_diag_update_positive:
                is_positive_definite = True
        super().__init__(dtype, None, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name)

    def _shape(self) -> ShapeLike:
        shapes = [self.base_operator.batch_shape, self.u.shape[:-2], self.v.shape[:-2]]
        shapes += [] if self.diag_update is None else [self.diag_update.shape[:-1]]
        batch = functools.reduce(broadcast_dims, [shape.static for shape in shapes])
        return None if batch is None else [*batch, self.base_operator._size(-2), self.base_operator._size(-1)]

    @property
    def diag_operator(self) -> LinearOperator:
        """The operator of `diag_update`, or an identity."""
        if self.diag_update is None:
            return LinearOperatorIdentity(raw.Shape(self.u)[-1], dtype=self.dtype)
        return LinearOperatorDiag(self.diag_update, is_positive_definite=self.is_diag_update_positive)

    def _factors(self, adjoint: bool = False) -> tuple[TensorLike, TensorLike]:
        """The `a` and `b` for which the update, or its adjoint, is `a @ adjoint(b)`."""
        scaled = self.u if self.diag_update is None else self.u * matrices.as_row(self.diag_update)
        return (self.v, scaled) if adjoint else (scaled, self.v)

    def _to_dense(self) -> Tensor:
        return self.base_operator.add_to_tensor(matrices.times(*self._factors(), adjoint_b=True))

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        a, b = self._factors(adjoint)
        return self.base_operator.matmul(x, adjoint, adjoint_arg) + matrices.times(
            a, matrices.times(b, x, True, adjoint_arg)
        )

    def _diag_part(self) -> Tensor:
        if not self.is_square:
            return super()._diag_part()
        a, b = self._factors()
        return self.base_operator.diag_part() + raw.Sum(a * conj(convert(b)), -1)

    def _capacitance(self, adjoint: bool = False) -> tuple[Tensor, Tensor]:
        """The small matrix `1 + adjoint(b) @ inv(base) @ a` of Woodbury's identity, and `inv(base) @ a`."""
        a, b = self._factors(adjoint)
        solved = self.base_operator.solve(a, adjoint)
        return matrices.identity(raw.Shape(solved)[-1], self) + matrices.times(b, solved, True), solved

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        if not self.base_operator.is_non_singular:
            return super()._solve(rhs, adjoint, adjoint_arg)
        small, solved = self._capacitance(adjoint)
        plain = self.base_operator.solve(rhs, adjoint, adjoint_arg)
        projected = matrices.times(self._factors(adjoint)[1], plain, True)
        return plain - matrices.times(solved, broadcast_solve(small, projected, False))

    def _determinant(self) -> Tensor:
        if not self.base_operator.is_non_singular:
            return super()._determinant()
        return self.base_operator.determinant() * raw.MatrixDeterminant(self._capacitance()[0])

    def _log_abs_determinant(self) -> Tensor:
        if not self.base_operator.is_non_singular:
            return super()._log_abs_determinant()
        small = raw.LogMatrixDeterminant(self._capacitance()[0])[1]
        return self.base_operator.log_abs_determinant() + small
