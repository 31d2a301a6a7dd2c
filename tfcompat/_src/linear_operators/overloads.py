"""What `tf.matmul` and the functions of `tf.linalg` do with an operator."""

import functools

from tfcompat._src.graph.overloads import Api, Call, register
from tfcompat._src.linear_operators.base import LinearOperator
from tfcompat._src.ops.array import diagonals
from tfcompat._src.ops.linalg import decompositions, solving
from tfcompat._src.ops.math import matmul


def _method(name: str, call: Call) -> object:
    operator, *_ = call.arguments.values()
    if unsupported := call.arguments.keys() & {"k", "padding_value", "align"}:
        raise ValueError(f"{sorted(unsupported)} cannot be used with a LinearOperator.")
    result = getattr(operator, name)()
    return result.adjoint() if call.arguments.get("adjoint") else result


def _logdet(call: Call) -> object:
    if not (operator := call.arguments["matrix"])._can_use_cholesky():
        raise ValueError("Expected matrix to be self-adjoint positive definite.")
    return operator.log_abs_determinant()


def _matmul(call: Call) -> object:
    given = call.arguments
    if any(map(given.get, ("transpose_a", "transpose_b", "a_is_sparse", "b_is_sparse"))):
        raise ValueError("Transposing and sparse methods are not supported for a LinearOperator.")
    a, b, adjoint_a, adjoint_b = given["a"], given["b"], given.get("adjoint_a", False), given.get("adjoint_b", False)
    if isinstance(a, LinearOperator):
        return a.matmul(b, adjoint_a, adjoint_b)
    return solving.adjoint(b.matmul(a, not adjoint_b, not adjoint_a))


def _solve(call: Call) -> object:
    given = call.arguments
    if not isinstance(given["matrix"], LinearOperator):
        raise ValueError("Passing in `matrix` as a Tensor and `rhs` as a LinearOperator is not supported.")
    return given["matrix"].solve(given["rhs"], given.get("adjoint", False))


register(solving.logdet, (LinearOperator,), _logdet)
register(matmul.matmul, (LinearOperator,), _matmul)
register(solving.solve, (LinearOperator,), _solve)
_METHODS: dict[Api, str] = {
    solving.adjoint: "adjoint",
    solving.det: "determinant",
    solving.inv: "inverse",
    solving.trace: "trace",
    decompositions.cholesky: "cholesky",
    diagonals.diag_part: "diag_part",
}
for _function, _name in _METHODS.items():
    register(_function, (LinearOperator,), functools.partial(_method, _name))
