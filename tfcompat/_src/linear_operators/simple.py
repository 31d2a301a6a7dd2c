"""Full, triangular and diagonal operators, and multiples of the identity."""

from __future__ import annotations

from collections.abc import Callable

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.shape_rules import known_int, shape_value
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.linear_operators.base import Hints, LinearOperator, dense_product, kept_live
from tfcompat._src.linear_operators.composite import built_in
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


def _product_hints(a: LinearOperator, b: LinearOperator) -> Hints:
    """What is known of the product of two square operators that commute."""
    non_singular = False if False in (a.is_non_singular, b.is_non_singular) else a.is_non_singular and b.is_non_singular
    definite = a._can_use_cholesky() and b._can_use_cholesky()
    return non_singular, (a.is_self_adjoint and b.is_self_adjoint) or None, definite or None, True


def _size_argument(size: TensorLike, name: str) -> Tensor:
    size = convert(size, name=name)
    if not size.dtype.is_integer:
        raise TypeError(f"Argument {name} must be integer type.  Found: {size}")
    if size.dims or (known_int(size) or 0) < 0:
        raise ValueError(f"Argument {name} must be a 0-D Tensor and non-negative.  Found: {size}")
    return casting.cast(size, dtypes.int32)


def _filled_batch(batch_shape: TensorLike | None, value: int, dtype: DTypeLike | None) -> Tensor:
    """`value` once for each matrix of a batch."""
    batch = convert(() if batch_shape is None else batch_shape, name="batch_shape", hint=dtypes.int32)
    filled = raw.Fill(batch, casting.cast(convert(value), dtypes.as_dtype(dtype or dtypes.float32)))
    filled.set_shape(shape_value(batch))
    return filled


class FromDense(LinearOperator):
    """An operator whose subclass gives `_to_dense`."""

    def _shape_tensor(self) -> Tensor:
        return raw.Shape(self._to_dense())

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return dense_product(self._to_dense(), x, adjoint, adjoint_arg)


@built_in
class LinearOperatorFullMatrix(FromDense):
    """An operator for the dense float or complex `matrix`, [..., rows, columns].

    A variable is followed as it changes.
    """

    _composite_tensor_fields = ("matrix",)
    _experimental_parameter_ndims_to_matrix_ndims = {"matrix": 2}
    matrix = property(lambda self: self._matrix)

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


@built_in
class LinearOperatorLowerTriangular(_Triangular):
    """The upper triangle of `tril` is ignored."""

    _composite_tensor_fields = ("tril",)
    _experimental_parameter_ndims_to_matrix_ndims = {"tril": 2}
    tril = property(lambda self: self._tril)

    def __init__(
        self,
        tril: TensorLike,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str = "LinearOperatorLowerTriangular",
    ) -> None:
        self._tril = with_axes(tril, "tril", 2)
        super().__init__(self.tril.dtype, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name)

    def _shape(self) -> ShapeLike:
        return self.tril.shape

    def _to_dense(self) -> Tensor:
        return raw.MatrixBandPart(self.tril, -1, 0)

    def _diag_part(self) -> Tensor:
        return raw.MatrixDiagPart(self.tril)

    _get_tril, _get_diag = _to_dense, _diag_part

    def _linop_matmul(self, left_operator: LinearOperator, right_operator: LinearOperator) -> LinearOperator:
        if not isinstance(right_operator, LinearOperatorDiag):
            return super()._linop_matmul(left_operator, right_operator)
        product = left_operator.to_dense() * matrices.as_row(right_operator.diag_part())
        return LinearOperatorLowerTriangular(product, _product_hints(left_operator, right_operator)[0])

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

    def _assert_positive_definite(self) -> Operation | None:
        message = "Diagonal operator had non-positive diagonal entries, so it was not positive definite."
        return asserts.assert_positive(casting.real(self._diag_part()), message=message)

    def _mapped(self, function: Callable[[Tensor], Tensor], hints: Hints) -> LinearOperator:
        """The operator of this kind with `function` of the diagonal."""
        return LinearOperatorDiag(function(self._diag_part()), *hints)

    def _linop_adjoint(self) -> LinearOperator:
        return self._mapped(conj, self._hints)

    def _linop_inverse(self) -> LinearOperator:
        return self._mapped(raw.Reciprocal, self._hints)

    def _linop_cholesky(self) -> LinearOperator:
        return self._mapped(raw.Sqrt, (True, True, True, True))

    def _linop_matmul(self, left_operator: LinearOperator, right_operator: LinearOperator) -> LinearOperator:
        left, right = left_operator, right_operator
        if left._is_identity or right._is_identity:
            return super()._linop_matmul(left, right)
        hints = _product_hints(left, right)
        if isinstance(left, _Multiple) and isinstance(right, _Multiple):
            return LinearOperatorScaledIdentity(left._num_rows, left._scales() * right._scales(), *hints)
        if isinstance(right, _Diagonal):
            return LinearOperatorDiag(left.diag_part() * right.diag_part(), *hints)
        if isinstance(right, LinearOperatorLowerTriangular):
            return LinearOperatorLowerTriangular(left.matmul(right.to_dense()), hints[0])
        return super()._linop_matmul(left, right)


@built_in
class LinearOperatorDiag(_Diagonal):
    """Matrices with `diag`, [..., n], on the diagonal. Products and solves only scale rows. A variable is followed."""

    _composite_tensor_fields = ("diag",)
    _experimental_parameter_ndims_to_matrix_ndims = {"diag": 1}
    diag = property(lambda self: self._diag)

    def __init__(
        self,
        diag: TensorLike,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str = "LinearOperatorDiag",
    ) -> None:
        self._diag = with_axes(diag, "diag", 1)
        super().__init__(self.diag.dtype, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name)

    def _shape(self) -> ShapeLike:
        return self.diag.shape.concatenate(self.diag.shape[-1:])

    def _diag_part(self) -> Tensor:
        return convert(self.diag)


class _Multiple(_Diagonal):
    """A multiple of the identity."""

    _multiplier: TensorOperators
    _num_rows: Tensor

    def _scales(self) -> Tensor:
        return convert(self._multiplier)

    def _shape(self) -> ShapeLike:
        return self._multiplier.shape.concatenate([known_int(self._num_rows)] * 2)

    def _diag_part(self) -> Tensor:
        return matrices.as_column(self._scales()) * raw.Fill([self._num_rows], convert(1, self.dtype))

    def _mapped(self, function: Callable[[Tensor], Tensor], hints: Hints) -> LinearOperator:
        if self._is_identity:
            return self
        return LinearOperatorScaledIdentity(self._num_rows, function(self._scales()), *hints)


@built_in
class LinearOperatorScaledIdentity(_Multiple):
    """Shapes are always checked, so `assert_proper_shapes` changes nothing."""

    _composite_tensor_fields = ("num_rows", "multiplier", "assert_proper_shapes")
    _experimental_parameter_ndims_to_matrix_ndims = {"multiplier": 0}
    _composite_tensor_prefer_static_fields = ("num_rows",)
    multiplier = property(lambda self: self._multiplier)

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
        self._multiplier, self._num_rows = kept_live(multiplier, "multiplier"), _size_argument(num_rows, "num_rows")
        super().__init__(self.multiplier.dtype, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name)


@built_in
class LinearOperatorIdentity(_Multiple):
    """Identity matrices of `num_rows` rows, float32 by default. An operand is broadcast against `batch_shape`."""

    _composite_tensor_fields = ("num_rows", "batch_shape", "dtype", "assert_proper_shapes")
    _composite_tensor_prefer_static_fields = ("num_rows", "batch_shape")
    _is_identity = True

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
        self._multiplier, self._num_rows = _filled_batch(batch_shape, 1, dtype), _size_argument(num_rows, "num_rows")
        super().__init__(self._multiplier.dtype, True, True, True, True, name)

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update({"_multiplier" if key == "multiplier" else key: value for key, value in state.items()})


@built_in
class LinearOperatorZeros(FromDense):
    """Matrices of zeros, float32 and square by default. An operand is broadcast against `batch_shape`."""

    _composite_tensor_fields = ("num_rows", "num_columns", "batch_shape", "dtype", "assert_proper_shapes")
    _composite_tensor_prefer_static_fields = ("num_rows", "num_columns", "batch_shape")
    _is_zero = True

    def __init__(
        self,
        num_rows: TensorLike,
        num_columns: TensorLike | None = None,
        batch_shape: TensorLike | None = None,
        dtype: DTypeLike | None = None,
        is_non_singular: bool | None = False,
        is_self_adjoint: bool | None = True,
        is_positive_definite: bool | None = False,
        is_square: bool | None = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorZeros",
    ) -> None:
        if is_non_singular or is_positive_definite:
            raise ValueError("A zero operator is always singular and always not positive-definite.")
        if is_square and not is_self_adjoint:
            raise ValueError("A zero operator is always self adjoint.")
        self._num_rows = _size_argument(num_rows, "num_rows")
        self._num_columns = self._num_rows if num_columns is None else _size_argument(num_columns, "num_columns")
        self._zeros = _filled_batch(batch_shape, 0, dtype)
        super().__init__(self._zeros.dtype, None, False, is_self_adjoint, False, is_square, name)
        if is_square and not self.range_dimension.is_compatible_with(self.domain_dimension):
            raise ValueError(f"LinearOperatorZeros initialized as is_square=True, but got the shape {self.shape}.")

    def _shape(self) -> ShapeLike:
        return self._zeros.shape.concatenate([known_int(self._num_rows), known_int(self._num_columns)])

    def _to_dense(self) -> Tensor:
        return self._zeros[..., None, None] * raw.Fill([self._num_rows, self._num_columns], convert(0, self.dtype))

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        one_row = raw.Sum(raw.ZerosLike(matrices.transposed(x) if adjoint_arg else x), -2, keep_dims=True)
        column = raw.Fill([self._num_columns if adjoint else self._num_rows, 1], convert(0, self.dtype))
        return self._zeros[..., None, None] + column + one_row

    def _determinant(self) -> Tensor:
        return self._zeros
