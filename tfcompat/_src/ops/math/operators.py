"""Python's operators on tensors and variables."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from tfcompat._src.graph import overloads, raw
from tfcompat._src.graph.context import executing_eagerly_outside_functions
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.dispatch import apply
from tfcompat._src.graph.overloads import OwnOperators, overloadable
from tfcompat._src.graph.registry import Op
from tfcompat._src.graph.tensor import EagerTensor, Tensor, TensorLike, TensorOperators, operator_named
from tfcompat._src.ops.math import arithmetic, matmul
from tfcompat._src.types import dtypes, switches

Operator = Callable[[Any, Any], Any]

_DENSE = (TensorOperators, np.ndarray, np.generic, int, float, complex, str, bytes, list, tuple)
_ADD, _ADD_STRINGS = raw.AddV2, raw.Add


def _after_refusal(name: str, x: object, y: object, error: Exception) -> Any:
    """Lets the overloads of the operator's public function try, and then the right operand's own operator."""
    if name in _PUBLIC and (result := overloads.ask(_PUBLIC[name], x, y)) is not NotImplemented:
        return result
    reflected = f"__r{name}__"
    if not isinstance(y, _DENSE) and isinstance(x, _DENSE) and hasattr(type(y), reflected):
        with contextlib.suppress(TypeError, ValueError):
            if (result := getattr(y, reflected)(x)) is not NotImplemented:
                return result
    raise error


def _of_op(op: Op, name: str, node_name: str | None) -> Operator:
    def operator(x: Any, y: Any) -> Any:
        if type(y) is not EagerTensor and isinstance(y, OwnOperators) and isinstance(x, _DENSE):
            return NotImplemented
        try:
            return apply(op, (x, y), {}, node_name)
        except (TypeError, ValueError) as error:
            return _after_refusal(name, x, y, error)

    return operator


def _of_function(function: Operator, name: str) -> Operator:
    def operator(x: Any, y: Any) -> Any:
        if type(y) is not EagerTensor and isinstance(y, OwnOperators) and isinstance(x, _DENSE):
            return NotImplemented
        try:
            return function(x, y)
        except (TypeError, ValueError) as error:
            return _after_refusal(name, x, y, error)

    return operator


def _left_of(y: Any, x: Any) -> Any:
    """The left operand of a stand-in for a tensor. It takes the stand-in's dtype now, as the call is kept for later."""
    return x if isinstance(x, TensorOperators) or not isinstance(x, _DENSE) else convert(x, y.dtype.base_dtype)


def _swapped(operator: Operator) -> Operator:
    return lambda y, x: operator(x if isinstance(y, _DENSE) else _left_of(y, x), y)


def _add(x: Any, y: Any) -> Any:
    if type(y) is not EagerTensor and isinstance(y, OwnOperators) and isinstance(x, _DENSE):
        return NotImplemented
    try:
        return apply(_ADD_STRINGS if x.dtype.base_dtype is dtypes.string else _ADD, (x, y), {}, "add")
    except (TypeError, ValueError) as error:
        if not (isinstance(y, (float, complex, list, tuple)) and isinstance(x, _DENSE)):
            return _after_refusal("add", x, y, error)
    return apply(_ADD, (x, convert(y)), {}, "add")  # for the error that TensorFlow gives: the two dtypes differ


def _radd(y: TensorOperators, x: TensorLike) -> Tensor:
    if not isinstance(y, _DENSE):
        return _add(_left_of(y, x), y)
    return apply(_ADD_STRINGS if y.dtype.base_dtype is dtypes.string else _ADD, (x, y), {}, "add")


@overloadable
def add(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x + y`, as a function."""
    return arithmetic.add(x, y, name=name or "add")


def _unary(name: str, function: Callable[[Any], Tensor]) -> Callable[[Any], Tensor]:
    return lambda x: function(x) if isinstance(x, _DENSE) else _PUBLIC[name](x)


def _logical_or_bitwise(name: str, logical: Callable[..., Any], bitwise: Op) -> Operator:
    return lambda x, y: (logical if arithmetic.dtype_of(x, y) is dtypes.bool_ else bitwise)(x, y, name=name)


def _compares_values(x: TensorOperators) -> bool:
    if not switches.tensor_equality:
        return False
    if type(x) is EagerTensor:
        return True
    graph = getattr(x, "graph", None)
    return executing_eagerly_outside_functions() and (graph is None or graph.building_function)


def _equality(op: Op, when_same: bool) -> Operator:
    def operator(x: Any, y: Any) -> Any:
        if y is None or not _compares_values(x):
            return (x is y) == when_same
        if type(y) is not EagerTensor and isinstance(y, OwnOperators) and isinstance(x, _DENSE):
            return NotImplemented
        try:
            return apply(op, (x, y), {"incompatible_shape_error": False}, None)
        except (TypeError, ValueError) as error:
            return _after_refusal("eq" if when_same else "ne", x, y, error)

    return operator


_equals = _equality(raw.Equal, when_same=True)
_differs = _equality(raw.NotEqual, when_same=False)


@overloadable
def tensor_equals(self: TensorLike, other: TensorLike) -> Tensor | bool:
    """`self == other`, as a function."""
    return _equals(self, other)


@overloadable
def tensor_not_equals(self: TensorLike, other: TensorLike) -> Tensor | bool:
    """`self != other`, as a function."""
    return _differs(self, other)


# The function under whose name other types overload each operator, and Keras 2 stores it.
_PUBLIC: dict[str, Callable[..., Any]] = {
    "add": add,
    "sub": arithmetic.subtract,
    "mul": arithmetic.multiply,
    "truediv": arithmetic.truediv,
    "floordiv": arithmetic.floordiv,
    "mod": arithmetic.floormod,
    "pow": arithmetic.pow,
    "and": arithmetic.logical_and,
    "or": arithmetic.logical_or,
    "lt": arithmetic.less,
    "le": arithmetic.less_equal,
    "gt": arithmetic.greater,
    "ge": arithmetic.greater_equal,
    "eq": tensor_equals,
    "ne": tensor_not_equals,
    "neg": arithmetic.negative,
    "invert": arithmetic.logical_not,
}

_FUNCTIONS: dict[str, Operator] = {
    "truediv": arithmetic.true_quotient,
    "div": arithmetic.div,
    "matmul": lambda x, y: matmul.matmul(x, y, name="matmul"),
    "and": _logical_or_bitwise("and", raw.LogicalAnd, raw.BitwiseAnd),
    "or": _logical_or_bitwise("or", raw.LogicalOr, raw.BitwiseOr),
    "xor": _logical_or_bitwise("xor", arithmetic.logical_xor, raw.BitwiseXor),
}
_OPS = {"sub": raw.Sub, "mul": raw.Mul, "floordiv": raw.FloorDiv, "mod": raw.FloorMod, "pow": raw.Pow}
_BINARY = {name: _of_function(function, name) for name, function in _FUNCTIONS.items()}
_BINARY |= {name: _of_op(op, name, name) for name, op in _OPS.items()}

OPERATORS: dict[str, Callable[..., Any]] = {
    **{f"__{name}__": operator for name, operator in _BINARY.items()},
    **{f"__r{name}__": _swapped(operator) for name, operator in _BINARY.items()},
    "__add__": _add,
    "__radd__": _radd,
    "__lt__": _of_op(raw.Less, "lt", None),
    "__le__": _of_op(raw.LessEqual, "le", None),
    "__gt__": _of_op(raw.Greater, "gt", None),
    "__ge__": _of_op(raw.GreaterEqual, "ge", None),
    "__eq__": _equals,
    "__ne__": _differs,
    "__neg__": _unary("neg", lambda x: apply(raw.Neg, (x,), {}, None)),
    "__abs__": arithmetic.abs,
    "__invert__": _unary("invert", lambda x: (raw.LogicalNot if x.dtype.is_bool else raw.Invert)(x)),
}

operator_named.fill(OPERATORS.__getitem__)
