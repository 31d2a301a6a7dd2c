"""Sums of operators, in the most structured form that holds them."""

import functools
from collections.abc import Sequence

from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.linear_operators import simple
from tfcompat._src.linear_operators.base import LinearOperator

_MULTIPLES = (simple.LinearOperatorIdentity, simple.LinearOperatorScaledIdentity)
_DIAGONAL = (*_MULTIPLES, simple.LinearOperatorDiag)
_TRIANGULAR = (*_DIAGONAL, simple.LinearOperatorLowerTriangular)


def _sum(name: str, a: LinearOperator, b: LinearOperator) -> LinearOperator:
    definite = (a.is_positive_definite and b.is_positive_definite) or None
    hints = definite, (a.is_self_adjoint and b.is_self_adjoint) or None, definite
    if isinstance(a, _MULTIPLES) and isinstance(b, _MULTIPLES):
        total = a._scales() + b._scales()
        return simple.LinearOperatorScaledIdentity(a.range_dimension_tensor(), total, *hints, name=name)
    if isinstance(a, _DIAGONAL) and isinstance(b, _DIAGONAL):
        return simple.LinearOperatorDiag(a.diag_part() + b.diag_part(), *hints, name=name)
    is_triangular = isinstance(a, _TRIANGULAR) and isinstance(b, _TRIANGULAR)
    kind = simple.LinearOperatorLowerTriangular if is_triangular else simple.LinearOperatorFullMatrix
    return kind(a.add_to_tensor(b.to_dense()), *hints, name=name)


def add_operators(
    operators: Sequence[LinearOperator], operator_name: str | None = None, name: str | None = None
) -> list[LinearOperator]:
    """A list of one operator, the sum of `operators`. Sums of diagonal or triangular ones stay so."""
    if not operators:
        raise ValueError("Argument `operators` must contain at least one operator.")
    if not all(isinstance(each, LinearOperator) for each in operators):
        raise TypeError(f"Argument `operators` must contain only LinearOperator instances. Received: {operators}.")
    for each in operators:
        if not each.shape[-2:].is_compatible_with(operators[0].shape[-2:]):
            raise ValueError(f"All operators must have the same range and domain dimension. Received: {operators}.")
    with op_scope(name, "add_operators"):
        return [functools.reduce(functools.partial(_sum, operator_name or "Add"), operators)]
