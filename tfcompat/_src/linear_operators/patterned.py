"""Square operators that a few vectors describe: reflections, permutations, Toeplitz and tridiagonal matrices."""

from __future__ import annotations

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.linear_operators.base import Hints, LinearOperator, batch_broadcast, dense_product, kept_live
from tfcompat._src.linear_operators.composite import built_in
from tfcompat._src.linear_operators.simple import FromDense, with_axes
from tfcompat._src.ops.linalg import solving
from tfcompat._src.ops.math import casting
from tfcompat._src.ops.shared import matrices
from tfcompat._src.ops.shared.elementwise import conj
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import ShapeLike


class _OfVector(FromDense):
    _vector: TensorOperators

    def __init__(
        self,
        vector: TensorOperators,
        dtype: DTypeLike,
        hints: Hints,
        name: str,
    ) -> None:
        if hints[-1] is False:
            raise ValueError(f"{type(self).__name__} is always square.")
        vars(self)["_vector"] = vector  # a subclass tracks it under its own name
        super().__init__(dtype, None, *hints[:-1], True, name)

    def _shape(self) -> ShapeLike:
        return self._vector.shape.concatenate(self._vector.shape[-1:])


@built_in
class LinearOperatorHouseholder(_OfVector):
    """The reflection in the hyperplane that is orthogonal to `reflection_axis`."""

    _composite_tensor_fields = ("reflection_axis",)
    _experimental_parameter_ndims_to_matrix_ndims = {"reflection_axis": 1}
    reflection_axis = property(lambda self: self._reflection_axis)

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
        self._reflection_axis = axis = with_axes(reflection_axis, "reflection_axis", 1)
        super().__init__(axis, axis.dtype, (True, True, False, is_square), name)

    def _to_dense(self) -> Tensor:
        column = matrices.as_column(convert(self.reflection_axis))
        outer = dense_product(column, column, False, True) / dense_product(column, column, True, False)
        return raw.MatrixDiag(raw.OnesLike(self.reflection_axis)) - 2 * outer

    def _linop_inverse(self) -> LinearOperator:
        return self


@built_in
class LinearOperatorPermutation(_OfVector):
    """Row `i` of a product is row `perm[i]` of the operand."""

    _composite_tensor_fields = ("perm", "dtype")
    _experimental_parameter_ndims_to_matrix_ndims = {"perm": 1}
    perm = property(lambda self: self._perm)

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
        self._perm = with_axes(perm, "perm", 1)
        if not self.perm.dtype.is_integer:
            raise TypeError(f"Argument perm must be integer dtype. Found: {self.perm.dtype}")
        if is_non_singular is False:
            raise ValueError("A Permutation operator is always non-singular.")
        hints = (is_non_singular, is_self_adjoint, is_positive_definite, is_square)
        super().__init__(self.perm, dtypes.as_dtype(dtype), hints, name)

    def _to_dense(self) -> Tensor:
        perm = casting.cast(self.perm, dtypes.int32)
        return casting.cast(raw.Equal(perm[..., None], raw.Range(0, raw.Shape(perm)[-1], 1)), self.dtype)


@built_in
class LinearOperatorToeplitz(_OfVector):
    """Constant along each diagonal, with first column `col` and first row `row`. `col` gives the main diagonal."""

    _composite_tensor_fields = ("col", "row")
    _experimental_parameter_ndims_to_matrix_ndims = {"col": 1, "row": 1}
    col = property(lambda self: self._col)
    row = property(lambda self: self._row)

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
        self._col, self._row = with_axes(col, "col", 1), with_axes(row, "row", 1)
        if not self.col.shape.is_compatible_with(self.row.shape):
            raise ValueError(f"Expected square matrix, got row and col with mismatched dimensions: {row!s} and {col!s}")
        hints = (is_non_singular, is_self_adjoint, is_positive_definite, is_square)
        super().__init__(self.col, self.col.dtype, hints, name)

    def _to_dense(self) -> Tensor:
        size = raw.Shape(self.col)[-1]
        steps = raw.Range(0, size, 1)
        diagonals = raw.ConcatV2([self.row[..., :0:-1], convert(self.col)], -1)
        return raw.GatherV2(diagonals, steps[:, None] - steps + size - 1, -1)


@built_in
class LinearOperatorTridiag(LinearOperator):
    """Matrices with three diagonals, given as for `tf.linalg.tridiagonal_matmul`. Products and solves take O(n)."""

    _composite_tensor_fields = ("diagonals", "diagonals_format")
    diagonals = property(lambda self: self._diagonals)
    diagonals_format = property(lambda self: self._diagonals_format)

    def __init__(
        self,
        diagonals: TensorLike,
        diagonals_format: str = "compact",
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str = "LinearOperatorTridiag",
    ) -> None:
        if diagonals_format not in ("compact", "matrix", "sequence"):
            raise ValueError(f"Argument `diagonals_format` must be compact, matrix or sequence: {diagonals_format}")
        self._diagonals_format = diagonals_format
        if diagonals_format == "sequence":
            self._diagonals = [kept_live(each, "diagonal") for each in diagonals]  # type: ignore[union-attr]
        else:
            self._diagonals = with_axes(diagonals, "diagonals", 2)  # type: ignore[assignment]
        dtype = nest.flatten(self._diagonals)[0].dtype
        super().__init__(dtype, None, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name)

    @property
    def _experimental_parameter_ndims_to_matrix_ndims(self) -> dict[str, object]:
        return {"diagonals": [1, 1, 1] if self.diagonals_format == "sequence" else 2}

    def _shape(self) -> ShapeLike:
        is_sequence = self.diagonals_format == "sequence"
        shape = self.diagonals[1].shape if is_sequence else self.diagonals.shape
        return shape[: -1 if is_sequence else -2].concatenate(shape[-1:]).concatenate(shape[-1:])

    def _shape_tensor(self) -> Tensor:
        shape = raw.Shape(self._diag_part())
        return raw.ConcatV2([shape, shape[-1:]], 0)

    def _diag_part(self) -> Tensor:
        return solving.compact_bands(self.diagonals, self.diagonals_format)[..., 1, :]

    def _aligned(self, x: Tensor, adjoint: bool, adjoint_arg: bool) -> tuple[Tensor, Tensor]:
        """The compact diagonals and the operand, with one batch shape."""
        bands = solving.compact_bands(self.diagonals, self.diagonals_format)
        if adjoint:
            above, main, below = raw.Unpack(conj(bands), num=3, axis=-2)
            bands = raw.Pack([raw.Roll(below, -1, -1), main, raw.Roll(above, 1, -1)], axis=-2)
        x = matrices.adjoint_of(x) if adjoint_arg else x
        return batch_broadcast(bands, raw.Shape(x)[:-2]), batch_broadcast(x, raw.Shape(bands)[:-2])

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return solving.tridiagonal_matmul(*self._aligned(x, adjoint, adjoint_arg))

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return raw.TridiagonalSolve(*self._aligned(rhs, adjoint, adjoint_arg))
