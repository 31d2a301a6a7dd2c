"""The base of all linear operators, and the operators that are made from any other."""

from __future__ import annotations

import contextlib
import functools
import operator as operations
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeAlias

from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import broadcast_dims, is_full, merge_dim
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.linear_operators.composite import built_in
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.linalg import decompositions, solving
from tfcompat._src.ops.math import casting
from tfcompat._src.ops.math import matmul as products
from tfcompat._src.ops.shared import matrices
from tfcompat._src.ops.shared.elementwise import conj
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import Dimension, ShapeLike, TensorShape
from tfcompat._src.variables.as_tensors import convert_variables_to_tensors
from tfcompat._src.variables.module import Module
from tfcompat._src.variables.trackable import Trackable

Hints: TypeAlias = tuple[bool | None, bool | None, bool | None, bool | None]  # in the constructors' order
# Release 2a08c69 stored these attributes without TensorFlow's leading underscore.
_RENAMED = frozenset(
    "base_operator col diag diag_update is_diag_update_positive multiplier operator operators perm reflection_axis "
    "row tril u v".split()
)


def kept_live(value: TensorLike, name: str, hint: DType | None = None) -> TensorOperators:
    """A tensor; but a variable, or a module that stands for a tensor, stays itself, so that the operator follows it."""
    may_change = isinstance(value, TensorOperators | Module) and not isinstance(value, Tensor)
    return value if may_change else convert(value, None, name, hint)  # type: ignore[return-value]


def batch_broadcast(x: Tensor, batch: TensorLike, inner: int = 2) -> Tensor:
    """`x` with the axes before its `inner` last ones broadcast against the shape tensor `batch`."""
    shape = raw.Shape(x)
    return raw.BroadcastTo(x, raw.ConcatV2([raw.BroadcastArgs(shape[:-inner], batch), shape[-inner:]], 0))


def broadcast_solve(matrix: Tensor, rhs: Tensor, adjoint: bool) -> Tensor:
    """`tf.linalg.solve`, with the batches broadcast."""
    matrix, rhs = batch_broadcast(matrix, raw.Shape(rhs)[:-2]), batch_broadcast(rhs, raw.Shape(matrix)[:-2])
    return raw.MatrixSolve(matrix, rhs, adjoint=adjoint)


def reshape_inner(x: Tensor, count: int, sizes: TensorLike) -> Tensor:
    """`x` with its last `count` axes reshaped to `sizes`."""
    return raw.Reshape(x, raw.ConcatV2([raw.Shape(x)[:-count], sizes], 0))


class LinearOperator(Module):
    """A batch of matrices. A subclass gives `_shape` and `_matmul`; the rest then works on the dense matrix.

    The `is_*` arguments are promises, which are not checked: True, False, or None for unknown.
    """

    # The subclass that `cholesky` returns. `simple` registers it when the package is imported.
    _triangular: ClassVar[Callable[..., LinearOperator]]
    _is_identity = _is_zero = False
    _parameters: Mapping[str, object] | None = None
    # The constructor's arguments that make up the composite tensor, and how many axes of each are no batch axes.
    _composite_tensor_fields: tuple[str, ...] = ()
    _composite_tensor_prefer_static_fields: tuple[str, ...] = ()
    _experimental_parameter_ndims_to_matrix_ndims: Any = {}

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)
        if hasattr(cls, "_type_spec"):
            CompositeTensor.register(cls)

    def __init__(
        self,
        dtype: DTypeLike,
        graph_parents: object = None,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str | None = None,
        parameters: Mapping[str, object] | None = None,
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
        vars(self)["_parameters"] = parameters  # not through tracking

    def __setstate__(self, state: dict[str, object]) -> None:
        renamed = {key for key in _RENAMED if isinstance(getattr(type(self), key, None), property)}
        vars(self).update({f"_{key}" if key in renamed else key: value for key, value in state.items()})

    def _lookup_dependency(
        self, name: str, cached_dependencies: Mapping[str, Trackable] | None = None
    ) -> Trackable | None:
        found = super()._lookup_dependency(name, cached_dependencies)
        return super()._lookup_dependency(f"_{name}") if found is None and name in _RENAMED else found

    @property
    def parameters(self) -> dict[str, Any]:
        """The arguments that the operator was built with."""
        return dict(self._parameters or {})

    @property
    def _hints(self) -> Hints:
        return self.is_non_singular, self.is_self_adjoint, self.is_positive_definite, self.is_square

    def _name_scope(self, name: str | None = None) -> contextlib.AbstractContextManager[object]:  # type: ignore[override]
        return op_scope(self.name if name is None else f"{self.name}/{name}", self.name)

    def _can_use_cholesky(self) -> bool:
        return bool(self.is_self_adjoint and self.is_positive_definite)

    def _convert_variables_to_tensors(self) -> LinearOperator:
        spec = self._type_spec  # type: ignore[attr-defined]
        return spec._from_components(convert_variables_to_tensors(spec._to_components(self)))

    def __getitem__(self, slices: object) -> LinearOperator:
        """The operator of some members of the batch."""
        key = slices if isinstance(slices, tuple) else (slices,)
        key = key if any(each is ... for each in key) else (*key, ...)
        return self._picked(self.batch_shape_tensor(), key)

    def _picked(self, batch: Tensor, key: tuple[object, ...]) -> LinearOperator:
        """This operator, broadcast to `batch` and then indexed."""

        def pick(part: TensorLike | LinearOperator, inner: int) -> Tensor | LinearOperator:
            if isinstance(part, LinearOperator):
                return part._picked(batch, key)
            whole = batch_broadcast(convert(part), batch, inner) if inner else raw.BroadcastTo(part, batch)
            return whole[(*key, *[slice(None)] * inner)]

        arguments = self.parameters
        for name, axes in self._experimental_parameter_ndims_to_matrix_ndims.items():
            if arguments.get(name, True) is not None:
                parts = getattr(self, name)
                picked = map(pick, nest.flatten(parts), nest.flatten(axes))
                arguments[name] = nest.pack_sequence_as(parts, list(picked))
        if "batch_shape" in arguments:
            arguments["batch_shape"] = raw.Shape(raw.Fill(batch, 0)[key])
        return type(self)(**arguments)

    __iter__ = None  # indexing would never end it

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
        self._check_input_dtype(x)
        if (dims := matrices.matrix_dims(x)) is not None:
            merge_dim(self._size(axis), dims[-1 if adjoint_arg else -2])
        return x

    def _check_input_dtype(self, arg: Tensor) -> None:
        if arg.dtype.base_dtype is not self.dtype:
            raise TypeError(f"Expected argument to have dtype {self.dtype}.  Found: {arg.dtype} in tensor {arg}")

    def _require_solvable(self) -> None:
        if self.is_non_singular is False:
            raise NotImplementedError("Exact solve not implemented for an operator that is expected to be singular.")
        self._require_square("Exact solve")

    def _linop_matmul(self, left_operator: LinearOperator, right_operator: LinearOperator) -> LinearOperator:
        left, right = left_operator, right_operator
        for one, other in ((left, right), (right, left)):
            if one._is_identity and one.batch_shape.rank == 0:
                return other
            if one._is_zero and one.is_square and other.is_square and other.batch_shape.rank == 0:
                return one
        return LinearOperatorComposition([left, right], is_square=(left.is_square and right.is_square) or None)

    def _linop_adjoint(self) -> LinearOperator:
        return LinearOperatorAdjoint(self)

    def _linop_inverse(self) -> LinearOperator:
        return LinearOperatorInversion(self)

    def _linop_cholesky(self) -> LinearOperator:
        return LinearOperator._triangular(raw.Cholesky(self.to_dense()), is_non_singular=True, is_self_adjoint=False)

    def _require_square(self, what: str) -> None:
        if self.is_square is False:
            raise NotImplementedError(f"{what} not implemented for an operator that is expected to not be square.")

    def matmul(
        self, x: TensorLike | LinearOperator, adjoint: bool = False, adjoint_arg: bool = False, name: str = "matmul"
    ) -> Any:
        """`self @ x`; `adjoint` and `adjoint_arg` take either one's adjoint first. An operator gives an operator."""
        if isinstance(x, LinearOperator):
            left, right = self.H if adjoint else self, x.H if adjoint_arg else x
            if not left.domain_dimension.is_compatible_with(right.range_dimension):
                raise ValueError(f"Operators are incompatible: their shapes are {left.shape} and {right.shape}.")
            with self._name_scope(name):
                return left._linop_matmul(left, right)
        with self._name_scope(name):
            x = self._operand(x, -2 if adjoint else -1, adjoint_arg)
            return self._matmul(x, adjoint=adjoint, adjoint_arg=adjoint_arg)

    def __matmul__(self, other: TensorLike | LinearOperator) -> Any:
        return self.matmul(other)

    def matvec(self, x: TensorLike, adjoint: bool = False, name: str = "matvec") -> Tensor:
        """The product with the vectors along the last axis of `x`."""
        with self._name_scope(name):
            return self._matvec(convert(x, hint=self.dtype), adjoint=adjoint)

    def _matvec(self, x: Tensor, adjoint: bool = False) -> Tensor:
        return raw.Squeeze(self.matmul(matrices.as_column(x), adjoint), squeeze_dims=[-1])

    def _solvevec(self, rhs: Tensor, adjoint: bool = False) -> Tensor:
        return raw.Squeeze(self.solve(matrices.as_column(rhs), adjoint), squeeze_dims=[-1])

    def _dense_solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        rhs, matrix = matrices.adjoint_of(rhs) if adjoint_arg else rhs, self.to_dense()
        if self._can_use_cholesky():
            return solving.cholesky_solve(raw.Cholesky(matrix), rhs)
        return broadcast_solve(matrix, rhs, adjoint)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._dense_solve(rhs, adjoint, adjoint_arg)

    def solve(
        self, rhs: TensorLike | LinearOperator, adjoint: bool = False, adjoint_arg: bool = False, name: str = "solve"
    ) -> Any:
        """The `x` with `self @ x == rhs`; `adjoint` and `adjoint_arg` take the adjoint of `self` and of `rhs` first."""
        self._require_solvable()
        if isinstance(rhs, LinearOperator):
            return self.inverse().matmul(rhs, adjoint, adjoint_arg)
        with self._name_scope(name):
            return self._solve(self._operand(rhs, -1, adjoint_arg), adjoint=adjoint, adjoint_arg=adjoint_arg)

    def solvevec(self, rhs: TensorLike, adjoint: bool = False, name: str = "solve") -> Tensor:
        """`solve` for the vectors along the last axis of `rhs`."""
        with self._name_scope(name):
            return self._solvevec(convert(rhs, hint=self.dtype), adjoint=adjoint)

    def _to_dense(self) -> Tensor:
        unit = matrices.identity(self.domain_dimension_tensor(), self)
        return self.matmul(batch_broadcast(unit, self.batch_shape_tensor()))

    def _determinant(self) -> Tensor:
        if self._can_use_cholesky():
            return casting.cast(raw.Exp(self.log_abs_determinant()), self.dtype)
        return raw.MatrixDeterminant(self.to_dense())

    def _log_abs_determinant(self) -> Tensor:
        if self._can_use_cholesky():
            return 2 * raw.Sum(raw.Log(raw.MatrixDiagPart(raw.Cholesky(self.to_dense()))), -1)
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
        with self._name_scope(name):
            dense = self._to_dense()
            dense.set_shape(self.shape)
            return dense

    def determinant(self, name: str = "det") -> Tensor:
        """The determinant of each matrix, which must be square."""
        self._require_square("Determinant")
        with self._name_scope(name):
            return self._determinant()

    def log_abs_determinant(self, name: str = "log_abs_det") -> Tensor:
        """The logarithm of the magnitude of each determinant."""
        self._require_square("Determinant")
        with self._name_scope(name):
            return self._log_abs_determinant()

    def diag_part(self, name: str = "diag_part") -> Tensor:
        """The main diagonal of each matrix."""
        with self._name_scope(name):
            return self._diag_part()

    def trace(self, name: str = "trace") -> Tensor:
        """The sum of each main diagonal."""
        with self._name_scope(name):
            return self._trace()

    def add_to_tensor(self, x: TensorLike, name: str = "add_to_tensor") -> Tensor:
        """The dense matrices plus `x`, broadcast."""
        with self._name_scope(name):
            return self._add_to_tensor(convert(x, self.dtype))

    def eigvals(self, name: str = "eigvals") -> Tensor:
        """The eigenvalues, in no promised order. It needs `is_self_adjoint=True`."""
        if not self.is_self_adjoint:
            raise NotImplementedError("Only self-adjoint matrices are supported.")
        with self._name_scope(name):
            return self._eigvals()

    def cond(self, name: str = "cond") -> Tensor:
        """The condition number: the largest singular value over the smallest."""
        with self._name_scope(name):
            values = decompositions.svd(self.to_dense(), compute_uv=False)
            return values[..., 0] / values[..., -1]

    def assert_non_singular(self, name: str = "assert_non_singular") -> Operation | None:
        """Checks that no matrix is singular. In a graph it returns the op that checks."""
        with self._name_scope(name):
            return self._assert_non_singular()

    def assert_self_adjoint(self, name: str = "assert_self_adjoint") -> Operation | None:
        """Checks that each matrix equals its adjoint exactly. In a graph it returns the op that checks."""
        with self._name_scope(name):
            return self._assert_self_adjoint()

    def _assert_self_adjoint(self) -> Operation | None:
        dense = self.to_dense()
        message = "Matrix was not equal to its adjoint: it is not self-adjoint."
        return asserts.assert_equal(dense, matrices.adjoint_of(dense), message=message)

    def assert_positive_definite(self, name: str = "assert_positive_definite") -> Operation | None:
        """Checks that each Hermitian part has only positive eigenvalues. In a graph it returns the op that checks."""
        with self._name_scope(name):
            return self._assert_positive_definite()

    def _assert_positive_definite(self) -> Operation | None:
        dense = self.to_dense()
        values = casting.real(decompositions.eigvalsh(dense + matrices.adjoint_of(dense)))
        return asserts.assert_positive(values, message="Matrix was not positive definite.")

    def adjoint(self, name: str = "adjoint") -> LinearOperator:
        """The operator of the conjugate transpose: this one, if it is self-adjoint."""
        with self._name_scope(name):
            return self if self.is_self_adjoint else self._linop_adjoint()

    H = property(adjoint)

    def inverse(self, name: str = "inverse") -> LinearOperator:
        """The operator that undoes this one. No inverse is computed."""
        if self.is_square is False or self.is_non_singular is False:
            kind = "does not represent a square" if self.is_square is False else "represents a singular"
            raise ValueError(f"Cannot take the Inverse: This operator {kind} matrix.")
        with self._name_scope(name):
            return self._linop_inverse()

    def cholesky(self, name: str = "cholesky") -> LinearOperator:
        """The lower Cholesky factor, as an operator. It needs `is_self_adjoint` and `is_positive_definite`."""
        if not self._can_use_cholesky():
            raise ValueError("Cannot take the Cholesky decomposition: Not a positive definite self adjoint matrix.")
        with self._name_scope(name):
            return self._linop_cholesky()


class _Derived(LinearOperator):
    """An operator that keeps the promises of the one it is made from."""

    _composite_tensor_fields = ("operator",)
    _experimental_parameter_ndims_to_matrix_ndims = {"operator": 0}
    operator = property(lambda self: self._operator)

    def __init__(
        self,
        operator: LinearOperator,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str | None = None,
    ) -> None:
        self._operator = operator
        given = [is_non_singular, is_self_adjoint, is_positive_definite, is_square]
        own = [operator.is_non_singular, operator.is_self_adjoint, operator.is_positive_definite, operator.is_square]
        if any(None not in pair and pair[0] != pair[1] for pair in zip(given, own)):
            raise ValueError(
                "The hints (non-singular, self-adjoint, positive definite, square) contradict the operator's."
            )
        non_singular, self_adjoint, definite, square = (a if b is None else b for a, b in zip(given, own))
        super().__init__(operator.dtype, None, non_singular, self_adjoint, definite, square, name)


@built_in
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

    def _linop_adjoint(self) -> LinearOperator:
        return self.operator

    def _log_abs_determinant(self) -> Tensor:
        return self.operator.log_abs_determinant()


@built_in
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

    def _linop_inverse(self) -> LinearOperator:
        return self.operator

    def _log_abs_determinant(self) -> Tensor:
        return -self.operator.log_abs_determinant()


class Combination(LinearOperator):
    """An operator made of several. `_sizes` gives its rows and columns from lists of theirs."""

    _inherited_hints: tuple[str, ...] = ("non_singular",)  # what holds of the whole if it does of `_deciding`
    _composite_tensor_fields = ("operators",)
    operators = property(lambda self: self._operators)
    _parts = property(lambda self: nest.flatten(self._operators))

    @property
    def _deciding(self) -> Sequence[LinearOperator]:
        return self._parts

    @property
    def _experimental_parameter_ndims_to_matrix_ndims(self) -> dict[str, object]:
        return {"operators": nest.map_structure(lambda _: 0, self._operators)}

    def __init__(
        self,
        operators: Sequence[LinearOperator],
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str | None = None,
    ) -> None:
        self._operators = list(operators)
        if not self._operators:
            raise ValueError("Expected a non-empty list of operators.")
        if len(found := {each.dtype for each in self._parts}) > 1:
            raise TypeError(f"Expected all operators to have the same dtype.  Found {found}")
        hints = {
            "non_singular": is_non_singular,
            "self_adjoint": is_self_adjoint,
            "positive_definite": is_positive_definite,
        }
        for hint in self._inherited_hints:
            if all(getattr(each, f"is_{hint}") for each in self._deciding):
                if hints[hint] is False:
                    words = hint.replace("_", "-")
                    raise ValueError(f"A combination of {words} operators is always {words}.")
                hints[hint] = True
        non_singular, self_adjoint, definite = hints.values()
        super().__init__(found.pop(), None, non_singular, self_adjoint, definite, is_square, name)

    def _sizes(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        raise NotImplementedError

    def _shape(self) -> ShapeLike:
        batch: Any = ()
        for each in self._parts:
            batch = broadcast_dims(batch, each.batch_shape.static)
        rows, columns = ([Dimension(each._size(axis)) for each in self._parts] for axis in (-2, -1))
        return None if batch is None else [*batch, *self._sizes(rows, columns)]

    def _shape_tensor(self) -> Tensor:
        shapes = [each.shape_tensor() for each in self._parts]
        batch = shapes[0][:-2]
        for shape in shapes[1:]:
            batch = raw.BroadcastArgs(batch, shape[:-2])
        return raw.ConcatV2([batch, self._sizes([each[-2] for each in shapes], [each[-1] for each in shapes])], 0)


@built_in
class LinearOperatorComposition(Combination):
    """The product of `operators`: the last is applied first."""

    @property
    def is_self_adjoint(self) -> bool | None:  # type: ignore[override]
        """As promised; and True for the product of an operator with its own adjoint."""
        return self._is_gram() or self._is_self_adjoint

    @property
    def is_positive_definite(self) -> bool | None:  # type: ignore[override]
        """As promised; and True for the product of a non-singular operator with its own adjoint."""
        return (self._is_gram() and self.is_non_singular) or self._is_positive_definite

    def _is_gram(self) -> bool:
        def are_adjoints(a: LinearOperator, b: LinearOperator) -> bool:
            return (a is b and bool(a.is_self_adjoint)) or (isinstance(a, LinearOperatorAdjoint) and a.operator is b)

        pairs = zip(self.operators, self.operators[::-1])
        return len(self.operators) % 2 == 0 and all(are_adjoints(a, b) or are_adjoints(b, a) for a, b in pairs)

    def _by_parts(self) -> bool:
        return all(each.is_square for each in self.operators)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        if not self._by_parts():
            return super()._solve(rhs, adjoint, adjoint_arg)
        for index, each in enumerate(self.operators[::-1] if adjoint else self.operators):
            rhs = each.solve(rhs, adjoint, adjoint_arg and index == 0)
        return rhs

    def _determinant(self) -> Tensor:
        if not self._by_parts():
            return super()._determinant()
        return functools.reduce(operations.mul, [each.determinant() for each in self.operators])

    def _log_abs_determinant(self) -> Tensor:
        if not self._by_parts():
            return super()._log_abs_determinant()
        return functools.reduce(operations.add, [each.log_abs_determinant() for each in self.operators])

    def _sizes(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        return [rows[0], columns[-1]]

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        for index, each in enumerate(self.operators if adjoint else self.operators[::-1]):
            x = each.matmul(x, adjoint, adjoint_arg and index == 0)
        return x


def dense_product(matrix: TensorLike, x: TensorLike, adjoint: bool, adjoint_arg: bool) -> Tensor:
    return products.matmul(matrix, x, adjoint_a=adjoint, adjoint_b=adjoint_arg)
