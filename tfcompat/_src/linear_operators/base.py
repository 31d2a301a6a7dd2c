"""The base of all linear operators, and the operators that are made from any other."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import broadcast_dims, is_full, merge_dim
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.linalg import decompositions
from tfcompat._src.ops.math import casting
from tfcompat._src.ops.math import matmul as products
from tfcompat._src.ops.shared import matrices
from tfcompat._src.ops.shared.elementwise import conj
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import Dimension, ShapeLike, TensorShape
from tfcompat._src.variables.module import Module


def kept_live(value: TensorLike, name: str, hint: DType | None = None) -> TensorOperators:
    """A tensor; but a variable stays itself, so that the operator follows its value."""
    return (
        value
        if isinstance(value, TensorOperators) and not isinstance(value, Tensor)
        else convert(value, None, name, hint)
    )


def batch_broadcast(x: Tensor, batch: TensorLike, inner: int = 2) -> Tensor:
    """`x` with the axes before its `inner` last ones broadcast against the shape tensor `batch`."""
    shape = raw.Shape(x)
    return raw.BroadcastTo(x, raw.ConcatV2([raw.BroadcastArgs(shape[:-inner], batch), shape[-inner:]], 0))


class LinearOperator(Module):
    """A batch of matrices. A subclass gives `_shape` and `_matmul`; the rest then works on the dense matrix.

    The `is_*` arguments are promises, which are not checked: True, False, or None for unknown.
    """

    # The subclass that `cholesky` returns. `simple` registers it when the package is imported.
    _triangular: ClassVar[Callable[..., LinearOperator]]

    def __init__(
        self,
        dtype: DTypeLike,
        graph_parents: object = None,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str | None = None,
        parameters: object = None,
    ) -> None:
        if is_positive_definite and is_non_singular is False:
            raise ValueError("A positive definite matrix is always non-singular.")
        is_non_singular = is_positive_definite or is_non_singular
        if is_square is False and (is_non_singular or is_self_adjoint):
            raise ValueError(f"A {'non-singular' if is_non_singular else 'self-adjoint'} matrix is always square.")
        self._is_square = True if is_non_singular or is_self_adjoint else is_square
        self._is_non_singular, self._is_self_adjoint = is_non_singular, is_self_adjoint
        self._is_positive_definite = is_positive_definite
        self._dtype = dtype and dtypes.as_dtype(dtype).base_dtype
        self._name = name or type(self).__name__

    dtype = property(lambda self: self._dtype)
    name = property(lambda self: self._name)
    is_non_singular = property(lambda self: self._is_non_singular)
    is_self_adjoint = property(lambda self: self._is_self_adjoint)
    is_positive_definite = property(lambda self: self._is_positive_definite)
    shape = property(lambda self: TensorShape(self._shape()))
    batch_shape = property(lambda self: self.shape[:-2])
    tensor_rank = property(lambda self: self.shape.rank)
    range_dimension = property(lambda self: Dimension(self._size(-2)))
    domain_dimension = property(lambda self: Dimension(self._size(-1)))

    @property
    def is_square(self) -> bool | None:
        """Whether the matrices are square, by the promise or by the static shape; None if neither tells."""
        sizes = self._size(-2), self._size(-1)
        return self._is_square if self._is_square is not None or None in sizes else sizes[0] == sizes[1]

    def _size(self, axis: int) -> int | None:
        return (self.shape.static or (None, None))[axis]

    def _shape(self) -> ShapeLike:
        raise NotImplementedError("_shape is not implemented.")

    def _shape_tensor(self) -> Tensor:
        raise NotImplementedError("_shape_tensor is not implemented.")

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        raise NotImplementedError("_matmul is not implemented.")

    def shape_tensor(self, name: str = "shape_tensor") -> Tensor:
        """The shape [..., rows, columns] as an int32 vector, with the sizes known only at run time."""
        dims = self.shape.static
        return convert(list(dims), dtypes.int32, name) if is_full(dims) else self._shape_tensor()

    def batch_shape_tensor(self, name: str = "batch_shape_tensor") -> Tensor:
        """The sizes before the last two, as an int32 vector."""
        return self.shape_tensor(name)[:-2]

    def tensor_rank_tensor(self, name: str = "tensor_rank_tensor") -> Tensor:
        """The number of axes, the batch's included, as a scalar tensor."""
        return raw.Size(self.shape_tensor(name))

    def range_dimension_tensor(self, name: str = "range_dimension_tensor") -> Tensor:
        """The number of rows, as a scalar tensor."""
        return self.shape_tensor(name)[-2]

    def domain_dimension_tensor(self, name: str = "domain_dimension_tensor") -> Tensor:
        """The number of columns, as a scalar tensor."""
        return self.shape_tensor(name)[-1]

    def _operand(self, x: TensorLike, axis: int, adjoint_arg: bool = False) -> Tensor:
        x = convert(x, name="x", hint=self.dtype)
        if x.dtype.base_dtype is not self.dtype:
            raise TypeError(f"Expected argument to have dtype {self.dtype}.  Found: {x.dtype} in tensor {x}")
        if (dims := matrices.matrix_dims(x)) is not None:
            merge_dim(self._size(axis), dims[-1 if adjoint_arg else -2])
        return x

    def _require_square(self, what: str) -> None:
        if self.is_square is False:
            raise NotImplementedError(f"{what} not implemented for an operator that is expected to not be square.")

    def matmul(
        self, x: TensorLike | LinearOperator, adjoint: bool = False, adjoint_arg: bool = False, name: str = "matmul"
    ) -> Any:
        """`self @ x`; `adjoint` and `adjoint_arg` take either one's adjoint first. An operator gives a composition."""
        if isinstance(x, LinearOperator):
            return LinearOperatorComposition([self.H if adjoint else self, x.H if adjoint_arg else x])
        with op_scope(name, "matmul", [x]):
            x = self._operand(x, -2 if adjoint else -1, adjoint_arg)
            return self._matmul(x, adjoint=adjoint, adjoint_arg=adjoint_arg)

    def __matmul__(self, other: TensorLike | LinearOperator) -> Any:
        return self.matmul(other)

    def matvec(self, x: TensorLike, adjoint: bool = False, name: str = "matvec") -> Tensor:
        """The product with the vectors along the last axis of `x`."""
        return self.matmul(matrices.as_column(convert(x, hint=self.dtype)), adjoint, name=name)[..., 0]

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        rhs, matrix = matrices.adjoint_of(rhs) if adjoint_arg else rhs, self.to_dense()
        matrix, rhs = batch_broadcast(matrix, raw.Shape(rhs)[:-2]), batch_broadcast(rhs, raw.Shape(matrix)[:-2])
        return raw.MatrixSolve(matrix, rhs, adjoint=adjoint)

    def solve(
        self, rhs: TensorLike | LinearOperator, adjoint: bool = False, adjoint_arg: bool = False, name: str = "solve"
    ) -> Any:
        """The `x` with `self @ x == rhs`; `adjoint` and `adjoint_arg` take the adjoint of `self` and of `rhs` first."""
        if self.is_non_singular is False:
            raise NotImplementedError("Exact solve not implemented for an operator that is expected to be singular.")
        self._require_square("Exact solve")
        if isinstance(rhs, LinearOperator):
            return self.inverse().matmul(rhs, adjoint, adjoint_arg)
        with op_scope(name, "solve", [rhs]):
            return self._solve(self._operand(rhs, -1, adjoint_arg), adjoint=adjoint, adjoint_arg=adjoint_arg)

    def solvevec(self, rhs: TensorLike, adjoint: bool = False, name: str = "solve") -> Tensor:
        """`solve` for the vectors along the last axis of `rhs`."""
        return self.solve(matrices.as_column(convert(rhs, hint=self.dtype)), adjoint, name=name)[..., 0]

    def _to_dense(self) -> Tensor:
        unit = matrices.identity(self.domain_dimension_tensor(), self)
        return self.matmul(batch_broadcast(unit, self.batch_shape_tensor()))

    def _determinant(self) -> Tensor:
        return raw.MatrixDeterminant(self.to_dense())

    def _log_abs_determinant(self) -> Tensor:
        return raw.LogMatrixDeterminant(self.to_dense())[1]

    def _diag_part(self) -> Tensor:
        return raw.MatrixDiagPart(self.to_dense())

    def _trace(self) -> Tensor:
        return raw.Sum(self.diag_part(), -1)

    def _add_to_tensor(self, x: Tensor) -> Tensor:
        return self.to_dense() + x

    def _eigvals(self) -> Tensor:
        return decompositions.eigvalsh(self.to_dense())

    def _assert_non_singular(self) -> Operation | None:
        values = decompositions.svd(self.to_dense(), compute_uv=False)
        level = casting.cast(raw.Maximum(self.domain_dimension_tensor(), 100), values.dtype)
        floor = values[..., 0] * level * asserts.epsilon(values.dtype)
        return asserts.assert_greater(values[..., -1], floor, message="Singular matrix up to precision epsilon.")

    def to_dense(self, name: str = "to_dense") -> Tensor:
        """The matrices as one tensor."""
        with op_scope(name, "to_dense"):
            dense = self._to_dense()
            dense.set_shape(self.shape)
            return dense

    def determinant(self, name: str = "det") -> Tensor:
        """The determinant of each matrix, which must be square."""
        self._require_square("Determinant")
        with op_scope(name, "det"):
            return self._determinant()

    def log_abs_determinant(self, name: str = "log_abs_det") -> Tensor:
        """The logarithm of the magnitude of each determinant."""
        self._require_square("Determinant")
        with op_scope(name, "log_abs_det"):
            return self._log_abs_determinant()

    def diag_part(self, name: str = "diag_part") -> Tensor:
        """The main diagonal of each matrix."""
        with op_scope(name, "diag_part"):
            return self._diag_part()

    def trace(self, name: str = "trace") -> Tensor:
        """The sum of each main diagonal."""
        with op_scope(name, "trace"):
            return self._trace()

    def add_to_tensor(self, x: TensorLike, name: str = "add_to_tensor") -> Tensor:
        """The dense matrices plus `x`, broadcast."""
        with op_scope(name, "add_to_tensor", [x]):
            return self._add_to_tensor(convert(x, self.dtype))

    def eigvals(self, name: str = "eigvals") -> Tensor:
        """The eigenvalues, in no promised order. It needs `is_self_adjoint=True`."""
        if not self.is_self_adjoint:
            raise NotImplementedError("Only self-adjoint matrices are supported.")
        with op_scope(name, "eigvals"):
            return self._eigvals()

    def cond(self, name: str = "cond") -> Tensor:
        """The condition number: the largest singular value over the smallest."""
        with op_scope(name, "cond"):
            values = decompositions.svd(self.to_dense(), compute_uv=False)
            return values[..., 0] / values[..., -1]

    def assert_non_singular(self, name: str = "assert_non_singular") -> Operation | None:
        """Checks that no matrix is singular. In a graph it returns the op that checks."""
        with op_scope(name, "assert_non_singular"):
            return self._assert_non_singular()

    def assert_self_adjoint(self, name: str = "assert_self_adjoint") -> Operation | None:
        """Checks that each matrix equals its adjoint exactly. In a graph it returns the op that checks."""
        dense = self.to_dense()
        message = "Matrix was not equal to its adjoint: it is not self-adjoint."
        return asserts.assert_equal(dense, matrices.adjoint_of(dense), message=message, name=name)

    def assert_positive_definite(self, name: str = "assert_positive_definite") -> Operation | None:
        """Checks that each Hermitian part has only positive eigenvalues. In a graph it returns the op that checks."""
        dense = self.to_dense()
        values = casting.real(decompositions.eigvalsh(dense + matrices.adjoint_of(dense)))
        return asserts.assert_positive(values, message="Matrix was not positive definite.", name=name)

    def adjoint(self, name: str = "adjoint") -> LinearOperator:
        """The operator of the conjugate transpose: this one, if it is self-adjoint."""
        return self if self.is_self_adjoint else LinearOperatorAdjoint(self)

    H = property(adjoint)

    def inverse(self, name: str = "inverse") -> LinearOperator:
        """The operator that undoes this one. No inverse is computed."""
        if self.is_square is False or self.is_non_singular is False:
            kind = "does not represent a square" if self.is_square is False else "represents a singular"
            raise ValueError(f"Cannot take the Inverse: This operator {kind} matrix.")
        return LinearOperatorInversion(self)

    def cholesky(self, name: str = "cholesky") -> LinearOperator:
        """The lower Cholesky factor, as an operator. It needs `is_self_adjoint` and `is_positive_definite`."""
        if not (self.is_self_adjoint and self.is_positive_definite):
            raise ValueError("Cannot take the Cholesky decomposition: Not a positive definite self adjoint matrix.")
        return LinearOperator._triangular(raw.Cholesky(self.to_dense()), is_non_singular=True)


class _Derived(LinearOperator):
    """An operator that keeps the promises of the one it is made from."""

    def __init__(
        self,
        operator: LinearOperator,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str | None = None,
    ) -> None:
        self.operator = operator
        given = [is_non_singular, is_self_adjoint, is_positive_definite, is_square]
        own = [operator.is_non_singular, operator.is_self_adjoint, operator.is_positive_definite, operator.is_square]
        if any(None not in pair and pair[0] != pair[1] for pair in zip(given, own)):
            raise ValueError(
                "The hints (non-singular, self-adjoint, positive definite, square) contradict the operator's."
            )
        non_singular, self_adjoint, definite, square = (a if b is None else b for a, b in zip(given, own))
        super().__init__(operator.dtype, None, non_singular, self_adjoint, definite, square, name)


class LinearOperatorAdjoint(_Derived):
    """The conjugate transpose of `operator`, which is never formed. The `is_*` promises may not contradict its own."""

    def _shape(self) -> ShapeLike:
        dims = self.operator.shape.static
        return dims and (*dims[:-2], dims[-1], dims[-2])

    def _shape_tensor(self) -> Tensor:
        shape = self.operator.shape_tensor()
        return raw.ConcatV2([shape[:-2], shape[-1:], shape[-2:-1]], 0)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self.operator.matmul(x, not adjoint, adjoint_arg)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self.operator.solve(rhs, not adjoint, adjoint_arg)

    def _determinant(self) -> Tensor:
        return conj(self.operator.determinant())

    def _log_abs_determinant(self) -> Tensor:
        return self.operator.log_abs_determinant()


class LinearOperatorInversion(_Derived):
    """The inverse of `operator`, which is never formed: a product with it is a solve, and a solve is a product."""

    def _shape(self) -> ShapeLike:
        return self.operator.shape

    def _shape_tensor(self) -> Tensor:
        return self.operator.shape_tensor()

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self.operator.solve(x, adjoint, adjoint_arg)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self.operator.matmul(rhs, adjoint, adjoint_arg)

    def _determinant(self) -> Tensor:
        return 1 / self.operator.determinant()

    def _log_abs_determinant(self) -> Tensor:
        return -self.operator.log_abs_determinant()


class Combination(LinearOperator):
    """An operator made of several. `_sizes` gives its rows and columns from lists of theirs."""

    def __init__(
        self,
        operators: Sequence[LinearOperator],
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str | None = None,
    ) -> None:
        self.operators = list(operators)
        if not self.operators:
            raise ValueError("Expected a non-empty list of operators.")
        if len(found := {each.dtype for each in operators}) > 1:
            raise TypeError(f"Expected all operators to have the same dtype.  Found {found}")
        if all(each.is_non_singular for each in operators):
            if is_non_singular is False:
                raise ValueError("A combination of non-singular operators is always non-singular.")
            is_non_singular = True
        super().__init__(found.pop(), None, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name)

    def _sizes(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        raise NotImplementedError

    def _shape(self) -> ShapeLike:
        batch: Any = ()
        for each in self.operators:
            batch = broadcast_dims(batch, each.batch_shape.static)
        rows, columns = ([Dimension(each._size(axis)) for each in self.operators] for axis in (-2, -1))
        return None if batch is None else [*batch, *self._sizes(rows, columns)]

    def _shape_tensor(self) -> Tensor:
        shapes = [each.shape_tensor() for each in self.operators]
        batch = shapes[0][:-2]
        for shape in shapes[1:]:
            batch = raw.BroadcastArgs(batch, shape[:-2])
        return raw.ConcatV2([batch, self._sizes([each[-2] for each in shapes], [each[-1] for each in shapes])], 0)


class LinearOperatorComposition(Combination):
    """The product of `operators`: the last is applied first."""

    def _sizes(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        return [rows[0], columns[-1]]

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        for index, each in enumerate(self.operators if adjoint else self.operators[::-1]):
            x = each.matmul(x, adjoint, adjoint_arg and index == 0)
        return x


def dense_product(matrix: TensorLike, x: TensorLike, adjoint: bool, adjoint_arg: bool) -> Tensor:
    return products.matmul(matrix, x, adjoint_a=adjoint, adjoint_b=adjoint_arg)
