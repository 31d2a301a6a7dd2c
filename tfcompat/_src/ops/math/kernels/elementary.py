"""Roots, exponentials, logarithms, and the trigonometric and hyperbolic functions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import Op
from tfcompat._src.graph.shape_rules import merged_shape
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.elementwise import (
    binary,
    conj,
    derivative,
    flushed,
    is_integral,
    operand_grads,
    quotient,
    unary,
    unary_function,
)
from tfcompat._src.types.arrays import Array, ArrayModule
from tfcompat._src.types.checks import require

# Each op's name, its function in both array modules, and its derivative from the input and the result.
_FUNCTIONS: list[tuple[str, str, Callable[[Any, Any], Any]]] = [
    ("Sin", "sin", lambda x, y: raw.Cos(x)),
    ("Cos", "cos", lambda x, y: -raw.Sin(x)),
    ("Tan", "tan", lambda x, y: raw.Square(raw.Reciprocal(raw.Cos(x)))),
    ("Asin", "arcsin", lambda x, y: raw.Reciprocal(raw.Sqrt(1 - raw.Square(x)))),
    ("Acos", "arccos", lambda x, y: -raw.Reciprocal(raw.Sqrt(1 - raw.Square(x)))),
    ("Cosh", "cosh", lambda x, y: raw.Sinh(x)),
    ("Acosh", "arccosh", lambda x, y: raw.Reciprocal(raw.Sinh(y))),
    ("Atanh", "arctanh", lambda x, y: raw.Reciprocal(1 - raw.Square(x))),
]
for _name, _function, _slope in _FUNCTIONS:
    derivative(unary_function(_name, _function, "inexact"), _slope)

Exp = unary_function("Exp", "exp", "inexact", elementwise=True, monotonic=True)
Expm1 = unary_function("Expm1", "expm1", "inexact", monotonic=True)
Log1p = unary_function("Log1p", "log1p", "inexact", elementwise=True)
Atan = unary_function("Atan", "arctan", "inexact", monotonic=True)
Sinh = unary_function("Sinh", "sinh", "inexact", monotonic=True)
Asinh = unary_function("Asinh", "arcsinh", "inexact", monotonic=True)
derivative(Exp, lambda x, y: y)
derivative(Expm1, lambda x, y: raw.Exp(x))
derivative(Log1p, lambda x, y: raw.Reciprocal(1 + x))
derivative(Atan, lambda x, y: raw.Reciprocal(1 + raw.Square(x)))
derivative(Sinh, lambda x, y: raw.Cosh(x))
derivative(Asinh, lambda x, y: raw.Reciprocal(raw.Cosh(y)))

Sqrt = unary_function("Sqrt", "sqrt", "inexact", elementwise=True)
Tanh = unary_function("Tanh", "tanh", "inexact", elementwise=True, monotonic=True)


@unary("inexact", elementwise=True)
def Log(xp: ArrayModule, x: Array) -> Array:
    return xp.log(x if xp is np else flushed(xp, x))


derivative(Log, lambda x, y: raw.Reciprocal(x))


def _reciprocal(xp: ArrayModule, x: Array) -> Array:
    if not is_integral(x):
        return quotient(xp, x.dtype.type(1), x) if x.dtype.kind == "c" else xp.reciprocal(x)
    require(x != 0, "Integer division by zero")
    return xp.where(xp.abs(x) == 1, x, 0)


Reciprocal = unary("inexact|signed", name="Reciprocal")(_reciprocal)
Inv = unary("inexact|signed", name="Inv")(_reciprocal)


@binary("floating", inputs="y: T, x: T", one_pass=True)
def Atan2(xp: ArrayModule, y: Array, x: Array) -> Array:
    return xp.arctan2(flushed(xp, y), flushed(xp, x))


@Atan2.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    y, x = node.inputs
    scaled = grad / (raw.Square(x) + raw.Square(y))
    return operand_grads(node, lambda: x * scaled, lambda: -y * scaled)


@unary("inexact", elementwise=True)
def Rsqrt(xp: ArrayModule, x: Array) -> Array:
    return 1 / xp.sqrt(x)


@unary("inexact", elementwise=True, monotonic=True)
def Sigmoid(xp: ArrayModule, x: Array) -> Array:
    odds = xp.exp(-x)
    return xp.where(xp.isinf(odds), 0, 1 / (1 + odds)) if x.dtype.kind == "c" else 1 / (1 + odds)


def _gradient_op(forward: Op, slope: Callable[[Any], Any], curvature: Callable[[Any], Any]) -> None:
    """Defines `forward`'s gradient as its own op. `slope(y)` is on arrays, and its derivative `curvature(y)` in ops."""

    @binary("inexact", name=f"{forward.name}Grad", inputs="y: T, dy: T", shape=merged_shape)
    def backward(xp: ArrayModule, y: Array, dy: Array) -> Array:
        result = dy * slope(xp.conj(y) if y.dtype.kind == "c" else y)
        return result if forward in (Tanh, Sigmoid) else xp.where(dy == 0, 0, result)  # a zero hides a pole

    @backward.gradient
    def _(node: Operation, grad: Tensor) -> Grads:
        y, dy = node.inputs
        return [conj(grad) * dy * conj(curvature(y)) if node.needs(0) else None, backward(conj(y), grad)]

    forward.gradient(lambda node, grad: [backward(node.outputs[0], grad)])


_gradient_op(Sqrt, lambda y: 0.5 / y, lambda y: -0.5 / raw.Square(y))
_gradient_op(Rsqrt, lambda y: -0.5 * y * y * y, lambda y: -1.5 * raw.Square(y))
_gradient_op(Tanh, lambda y: 1 - y * y, lambda y: -2 * y)
_gradient_op(Sigmoid, lambda y: y * (1 - y), lambda y: 1 - 2 * y)
_gradient_op(Reciprocal, lambda y: -y * y, lambda y: -2 * y)
_gradient_op(Inv, lambda y: -y * y, lambda y: -2 * y)
