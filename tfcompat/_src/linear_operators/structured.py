"""Block-diagonal operators, Kronecker products and low-rank updates."""

from __future__ import annotations

import functools
import operator
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.shape_rules import broadcast_dims
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.linear_operators.base import (
    Combination,
    LinearOperator,
    batch_broadcast,
    dense_product,
    kept_live,
)
from tfcompat._src.linear_operators.simple import FromDense
from tfcompat._src.ops.shared import matrices
from tfcompat._src.types.shapes import ShapeLike


class LinearOperatorBlockDiag(Combination):
    """`operators` along the diagonal, and zeros elsewhere. Each works on its own rows of an operand, one tensor."""

    def _sizes(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        return [functools.reduce(operator.add, sizes) for sizes in (rows, columns)]

    def _by_blocks(self, method: str, x: Tensor, axis: int, adjoint: bool, adjoint_arg: bool) -> Tensor:
        x = batch_broadcast(matrices.adjoint_of(x) if adjoint_arg else x, self.batch_shape_tensor())
        sizes = [each.shape_tensor()[axis] for each in self.operators]
        blocks = raw.SplitV(x, sizes, -2, num_split=len(sizes))
        return raw.ConcatV2([getattr(each, method)(block, adjoint) for each, block in zip(self.operators, blocks)], -2)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._by_blocks("matmul", x, -2 if adjoint else -1, adjoint, adjoint_arg)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._by_blocks("solve", rhs, -1, adjoint, adjoint_arg)

    def _determinant(self) -> Tensor:
        return functools.reduce(operator.mul, [each.determinant() for each in self.operators])

    def _log_abs_determinant(self) -> Tensor:
        return functools.reduce(operator.add, [each.log_abs_determinant() for each in self.operators])


def _kronecker(a: Tensor, b: Tensor) -> Tensor:
    product = a[..., :, None, :, None] * b[..., None, :, None, :]
    shape = raw.Shape(product)
    return raw.Reshape(product, raw.ConcatV2([shape[:-4], [shape[-4] * shape[-3], shape[-2] * shape[-1]]], 0))


class LinearOperatorKronecker(Combination):
    """Works on the dense product."""

    def _sizes(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        return [functools.reduce(operator.mul, sizes) for sizes in (rows, columns)]

    def _to_dense(self) -> Tensor:
        return functools.reduce(_kronecker, [each.to_dense() for each in self.operators])

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return dense_product(self.to_dense(), x, adjoint, adjoint_arg)


class LinearOperatorLowRankUpdate(FromDense):
    """`base_operator + u @ diag(diag_update) @ adjoint(v)`, where `v` is `u` by default. Works on the dense sum."""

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
        self.base_operator, self.u = base_operator, kept_live(u, "u", dtype)
        self.v = self.u if v is None else kept_live(v, "v", dtype)
        self.diag_update = None if diag_update is None else kept_live(diag_update, "diag_update", dtype)
        self.is_diag_update_positive = diag_update is None or is_diag_update_positive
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

    def _to_dense(self) -> Tensor:
        scaled = self.u if self.diag_update is None else self.u * matrices.as_row(self.diag_update)
        return self.base_operator.add_to_tensor(matrices.times(scaled, self.v, adjoint_b=True))
