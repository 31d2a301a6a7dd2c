"""Square operators that a vector or two describe: reflections, permutations and Toeplitz matrices."""

from __future__ import annotations

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.linear_operators.base import dense_product
from tfcompat._src.linear_operators.simple import FromDense, with_axes
from tfcompat._src.ops.math import casting
from tfcompat._src.ops.shared import matrices
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import ShapeLike


class _OfVector(FromDense):
    def __init__(
        self,
        vector: TensorOperators,
        dtype: DTypeLike,
        hints: tuple[bool | None, bool | None, bool | None, bool | None],
        name: str,
    ) -> None:
        if hints[-1] is False:
            raise ValueError(f"{type(self).__name__} is always square.")
        self._vector = vector
        super().__init__(dtype, None, *hints[:-1], True, name)

    def _shape(self) -> ShapeLike:
        return self._vector.shape.concatenate(self._vector.shape[-1:])


class LinearOperatorHouseholder(_OfVector):
    """The reflection in the hyperplane that is orthogonal to `reflection_axis`."""

    def __init__(
        self,
        reflection_axis: TensorLike,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str = "LinearOperatorHouseholder",
    ) -> None:
        if is_self_adjoint is False or is_positive_definite:
            raise ValueError("A Householder operator is always self adjoint and always non-positive definite.")
        self.reflection_axis = axis = with_axes(reflection_axis, "reflection_axis", 1)
        super().__init__(axis, axis.dtype, (True, True, False, is_square), name)

    def _to_dense(self) -> Tensor:
        column = matrices.as_column(convert(self.reflection_axis))
        outer = dense_product(column, column, False, True) / dense_product(column, column, True, False)
        return raw.MatrixDiag(raw.OnesLike(self.reflection_axis)) - 2 * outer


class LinearOperatorPermutation(_OfVector):
    """Row `i` of a product is row `perm[i]` of the operand."""

    def __init__(
        self,
        perm: TensorLike,
        dtype: DTypeLike = dtypes.float32,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str = "LinearOperatorPermutation",
    ) -> None:
        self.perm = with_axes(perm, "perm", 1)
        if not self.perm.dtype.is_integer:
            raise TypeError(f"Argument perm must be integer dtype. Found: {self.perm.dtype}")
        if is_non_singular is False:
            raise ValueError("A Permutation operator is always non-singular.")
        hints = (is_non_singular, is_self_adjoint, is_positive_definite, is_square)
        super().__init__(self.perm, dtypes.as_dtype(dtype), hints, name)

    def _to_dense(self) -> Tensor:
        perm = casting.cast(self.perm, dtypes.int32)
        return casting.cast(raw.Equal(perm[..., None], raw.Range(0, raw.Shape(perm)[-1], 1)), self.dtype)


class LinearOperatorToeplitz(_OfVector):
    """Constant along each diagonal, with first column `col` and first row `row`. `col` gives the main diagonal."""

    def __init__(
        self,
        col: TensorLike,
        row: TensorLike,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str = "LinearOperatorToeplitz",
    ) -> None:
        self.col, self.row = with_axes(col, "col", 1), with_axes(row, "row", 1)
        if not self.col.shape.is_compatible_with(self.row.shape):
            raise ValueError(f"Expected square matrix, got row and col with mismatched dimensions: {row!s} and {col!s}")
        hints = (is_non_singular, is_self_adjoint, is_positive_definite, is_square)
        super().__init__(self.col, self.col.dtype, hints, name)

    def _to_dense(self) -> Tensor:
        size = raw.Shape(self.col)[-1]
        steps = raw.Range(0, size, 1)
        diagonals = raw.ConcatV2([self.row[..., :0:-1], convert(self.col)], -1)
        return raw.GatherV2(diagonals, steps[:, None] - steps + size - 1, -1)
