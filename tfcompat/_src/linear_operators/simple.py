"""Full, triangular and diagonal operators, and multiples of the identity."""

from __future__ import annotations

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.shape_rules import known_int, shape_value
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.linear_operators.base import LinearOperator, dense_product, kept_live
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.math import casting
from tfcompat._src.ops.shared import matrices
from tfcompat._src.ops.shared.elementwise import conj
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import ShapeLike


def with_axes(value: TensorLike, name: str, least: int) -> TensorOperators:
    value = kept_live(value, name)
    if value.shape.rank is not None and value.shape.rank < least:
        raise ValueError(f"Argument {name} must have at least {least} dimension{'s' * (least > 1)}.  Found: {value}")
    return value


class FromDense(LinearOperator):
    """An operator whose subclass gives `_to_dense`."""

    def _shape_tensor(self) -> Tensor:
        return raw.Shape(self._to_dense())

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return dense_product(self._to_dense(), x, adjoint, adjoint_arg)


class LinearOperatorFullMatrix(FromDense):
    """An operator for the dense float or complex `matrix`, [..., rows, columns].

    A variable is followed as it changes.
    """

    def __init__(
        self,
        matrix: TensorLike,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str = "LinearOperatorFullMatrix",
    ) -> None:
        self._matrix = with_axes(matrix, "matrix", 2)
        if not (self._matrix.dtype.is_floating or self._matrix.dtype.is_complex):
            raise TypeError(f"Argument matrix must have a floating or complex dtype.  Found: {self._matrix.dtype}")
        super().__init__(
            self._matrix.dtype, None, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name
        )

    def _shape(self) -> ShapeLike:
        return self._matrix.shape

    def _to_dense(self) -> Tensor:
        return convert(self._matrix)


class _Triangular(FromDense):
    """An operator whose determinant is the product of its diagonal."""

    def __init__(
        self,
        dtype: DType,
        non_singular: bool | None,
        self_adjoint: bool | None,
        definite: bool | None,
        square: bool | None,
        name: str,
    ) -> None:
        if square is False:
            raise ValueError(f"Only square operators are supported: {type(self).__name__} is always square.")
        super().__init__(dtype, None, non_singular, self_adjoint, definite, True, name)

    def _determinant(self) -> Tensor:
        return raw.Prod(self._diag_part(), -1)

    def _log_abs_determinant(self) -> Tensor:
        return casting.cast(raw.Sum(raw.Log(abs(self._diag_part())), -1), self.dtype)

    def _assert_non_singular(self) -> Operation | None:
        message = "Singular operator:  Diagonal contained zero values."
        return asserts.assert_positive(abs(self._diag_part()), message=message)


class LinearOperatorLowerTriangular(_Triangular):
    """The upper triangle of `tril` is ignored."""

    def __init__(
        self,
        tril: TensorLike,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str = "LinearOperatorLowerTriangular",
    ) -> None:
        self.tril = with_axes(tril, "tril", 2)
        super().__init__(self.tril.dtype, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name)

    def _shape(self) -> ShapeLike:
        return self.tril.shape

    def _to_dense(self) -> Tensor:
        return raw.MatrixBandPart(self.tril, -1, 0)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return raw.MatrixTriangularSolve(self.tril, matrices.adjoint_of(rhs) if adjoint_arg else rhs, adjoint=adjoint)


LinearOperator._triangular = LinearOperatorLowerTriangular


class _Diagonal(_Triangular):
    """An operator whose subclass gives `_diag_part`."""

    def __init__(
        self,
        dtype: DType,
        non_singular: bool | None,
        self_adjoint: bool | None,
        definite: bool | None,
        square: bool | None,
        name: str,
    ) -> None:
        if not dtype.is_complex and self_adjoint is False:
            raise ValueError("A real diagonal operator is always self adjoint.")
        super().__init__(dtype, non_singular, self_adjoint if dtype.is_complex else True, definite, square, name)

    def _shape_tensor(self) -> Tensor:
        shape = raw.Shape(self._diag_part())
        return raw.ConcatV2([shape, shape[-1:]], 0)

    def _to_dense(self) -> Tensor:
        return raw.MatrixDiag(self._diag_part())

    def _column(self, adjoint: bool) -> Tensor:
        return matrices.as_column(conj(self._diag_part()) if adjoint else self._diag_part())

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._column(adjoint) * (matrices.adjoint_of(x) if adjoint_arg else x)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return (matrices.adjoint_of(rhs) if adjoint_arg else rhs) / self._column(adjoint)

    def _eigvals(self) -> Tensor:
        return self._diag_part()


class LinearOperatorDiag(_Diagonal):
    """Matrices with `diag`, [..., n], on the diagonal. Products and solves only scale rows. A variable is followed."""

    def __init__(
        self,
        diag: TensorLike,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str = "LinearOperatorDiag",
    ) -> None:
        self.diag = with_axes(diag, "diag", 1)
        super().__init__(self.diag.dtype, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name)

    def _shape(self) -> ShapeLike:
        return self.diag.shape.concatenate(self.diag.shape[-1:])

    def _diag_part(self) -> Tensor:
        return convert(self.diag)


class LinearOperatorScaledIdentity(_Diagonal):
    """Shapes are always checked, so `assert_proper_shapes` changes nothing."""

    def __init__(
        self,
        num_rows: TensorLike,
        multiplier: TensorLike,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorScaledIdentity",
    ) -> None:
        self.multiplier, rows = kept_live(multiplier, "multiplier"), convert(num_rows, name="num_rows")
        if not rows.dtype.is_integer:
            raise TypeError(f"Argument num_rows must be integer type.  Found: {rows}")
        if rows.dims or (known_int(rows) or 0) < 0:
            raise ValueError(f"Argument num_rows must be a 0-D Tensor and non-negative.  Found: {rows}")
        self._num_rows = casting.cast(rows, dtypes.int32)
        super().__init__(self.multiplier.dtype, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name)

    def _shape(self) -> ShapeLike:
        return self.multiplier.shape.concatenate([known_int(self._num_rows)] * 2)

    def _diag_part(self) -> Tensor:
        return matrices.as_column(self.multiplier) * raw.Fill([self._num_rows], convert(1, self.dtype))


class LinearOperatorIdentity(LinearOperatorScaledIdentity):
    """Identity matrices of `num_rows` rows, float32 by default. An operand is broadcast against `batch_shape`."""

    def __init__(
        self,
        num_rows: TensorLike,
        batch_shape: TensorLike | None = None,
        dtype: DTypeLike | None = None,
        is_non_singular: bool | None = True,
        is_self_adjoint: bool | None = True,
        is_positive_definite: bool | None = True,
        is_square: bool | None = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorIdentity",
    ) -> None:
        if not (is_non_singular and is_self_adjoint and is_positive_definite and is_square):
            raise ValueError("An identity operator is always non-singular, self-adjoint, positive-definite and square.")
        batch = convert(() if batch_shape is None else batch_shape, name="batch_shape", hint=dtypes.int32)
        ones = raw.Fill(batch, convert(1, dtypes.as_dtype(dtype or dtypes.float32)))
        ones.set_shape(shape_value(batch))
        super().__init__(num_rows, ones, True, True, True, True, assert_proper_shapes, name)
