"""Python's operators on tensors and variables."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly_outside_functions
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.dispatch import apply
from tfcompat._src.graph.overloads import OwnOperators
from tfcompat._src.graph.registry import Op
from tfcompat._src.graph.tensor import EagerTensor, Tensor, TensorLike, TensorOperators, operator_named
from tfcompat._src.ops.math import arithmetic, matmul
from tfcompat._src.types import dtypes, switches

Operator = Callable[[Any, Any], Any]

_DENSE = (TensorOperators, np.ndarray, np.generic, int, float, complex, str, bytes, list, tuple)
_ADD, _ADD_STRINGS = raw.AddV2, raw.Add


def _reflected_or_raise(x: object, y: object, reflected: str, error: Exception) -> Any:
    """After a refusal, lets the right operand try: it may be of a user's class."""
    if not isinstance(y, _DENSE) and hasattr(type(y), reflected):
        with contextlib.suppress(TypeError, ValueError):
            if (result := getattr(y, reflected)(x)) is not NotImplemented:
                return result
    raise error


def _of_op(op: Op, name: str | None, reflected: str = "") -> Operator:
    def operator(x: Any, y: Any) -> Any:
        if type(y) is not EagerTensor and isinstance(y, OwnOperators):
            return NotImplemented
        try:
            return apply(op, (x, y), {}, name)
        except (TypeError, ValueError) as error:
            return _reflected_or_raise(x, y, reflected, error)

    return operator


def _of_function(function: Operator, reflected: str) -> Operator:
    def operator(x: Any, y: Any) -> Any:
        if type(y) is not EagerTensor and isinstance(y, OwnOperators):
            return NotImplemented
        try:
            return function(x, y)
        except (TypeError, ValueError) as error:
            return _reflected_or_raise(x, y, reflected, error)

    return operator


def _swapped(operator: Operator) -> Operator:
    return lambda y, x: operator(x, y)


def _add(x: Any, y: Any) -> Any:
    if type(y) is not EagerTensor and isinstance(y, OwnOperators):
        return NotImplemented
    try:
        return apply(_ADD_STRINGS if x.dtype.base_dtype is dtypes.string else _ADD, (x, y), {}, "add")
    except (TypeError, ValueError) as error:
        if not isinstance(y, (float, complex, list, tuple)):
            return _reflected_or_raise(x, y, "__radd__", error)
    return apply(_ADD, (x, convert(y)), {}, "add")  # for the error that TensorFlow gives: the two dtypes differ


def _radd(y: TensorOperators, x: TensorLike) -> Tensor:
    return apply(_ADD_STRINGS if y.dtype.base_dtype is dtypes.string else _ADD, (x, y), {}, "add")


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
        if type(y) is not EagerTensor and isinstance(y, OwnOperators):
            return NotImplemented
        try:
            return apply(op, (x, y), {"incompatible_shape_error": False}, None)
        except (TypeError, ValueError) as error:
            return _reflected_or_raise(x, y, "", error)

    return operator


tensor_equals = _equality(raw.Equal, when_same=True)
tensor_not_equals = _equality(raw.NotEqual, when_same=False)

_FUNCTIONS: dict[str, Operator] = {
    "truediv": arithmetic.true_quotient,
    "div": arithmetic.div,
    "matmul": lambda x, y: matmul.matmul(x, y, name="matmul"),
    "and": _logical_or_bitwise("and", raw.LogicalAnd, raw.BitwiseAnd),
    "or": _logical_or_bitwise("or", raw.LogicalOr, raw.BitwiseOr),
    "xor": _logical_or_bitwise("xor", arithmetic.logical_xor, raw.BitwiseXor),
}
_OPS = {"sub": raw.Sub, "mul": raw.Mul, "floordiv": raw.FloorDiv, "mod": raw.FloorMod, "pow": raw.Pow}
_BINARY = {name: _of_function(function, f"__r{name}__") for name, function in _FUNCTIONS.items()}
_BINARY |= {name: _of_op(op, name, f"__r{name}__") for name, op in _OPS.items()}

OPERATORS: dict[str, Callable[..., Any]] = {
    **{f"__{name}__": operator for name, operator in _BINARY.items()},
    **{f"__r{name}__": _swapped(operator) for name, operator in _BINARY.items()},
    "__add__": _add,
    "__radd__": _radd,
    "__lt__": _of_op(raw.Less, None),
    "__le__": _of_op(raw.LessEqual, None),
    "__gt__": _of_op(raw.Greater, None),
    "__ge__": _of_op(raw.GreaterEqual, None),
    "__eq__": tensor_equals,
    "__ne__": tensor_not_equals,
    "__neg__": lambda x: apply(raw.Neg, (x,), {}, None),
    "__abs__": arithmetic.abs,
    "__invert__": lambda x: (raw.LogicalNot if x.dtype.is_bool else raw.Invert)(x),
}

operator_named.fill(OPERATORS.__getitem__)
