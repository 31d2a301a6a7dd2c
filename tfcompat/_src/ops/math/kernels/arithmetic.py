"""Element-wise sums, products, quotients, powers and extremes."""

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, broadcast_dims, merge_dims, merged_shape
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.elementwise import (
    binary,
    binary_function,
    conj,
    derivative,
    flushed,
    is_integral,
    operand_grads,
    quotient,
    scalar_like,
    sign,
    unary,
    unary_function,
)
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, is_concrete
from tfcompat._src.types.checks import require

Add = binary_function("Add", "add", "numeric|string", elementwise=True)
AddV2 = binary_function("AddV2", "add", "numeric", elementwise=True)
Sub = binary_function("Sub", "subtract", "numeric", elementwise=True)
Mul = binary_function("Mul", "multiply", "numeric", elementwise=True)
Maximum = binary_function("Maximum", "maximum", "real", elementwise=True)
Minimum = binary_function("Minimum", "minimum", "real", elementwise=True)
Neg = unary_function("Neg", "negative", "inexact|signed", elementwise=True)
Abs = unary_function("Abs", "absolute", "floating|signed", elementwise=True)
Sign = unary("inexact|signed", name="Sign", elementwise=True, monotonic=True)(sign)
Square = unary_function("Square", "square", "numeric", elementwise=True)
Floor = unary_function("Floor", "floor", "floating", elementwise=True, monotonic=True).no_gradient()
Ceil = unary_function("Ceil", "ceil", "floating", elementwise=True, monotonic=True).no_gradient()
Rint = unary_function("Rint", "rint", "floating", elementwise=True, monotonic=True).no_gradient()
NextAfter = binary_function(
    "NextAfter", "nextafter", "float32|float64 = float32", inputs="x1: T, x2: T", outputs="output: T"
)


@unary("inexact|signed", elementwise=True)
def Round(xp: ArrayModule, x: Array) -> Array:
    return x if is_integral(x) else xp.round(x)


@AddV2.gradient
@Add.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return operand_grads(node, lambda: grad, lambda: grad)


@Sub.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return operand_grads(node, lambda: grad, lambda: raw.Neg(grad))


@Mul.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    x, y = node.inputs
    return operand_grads(node, lambda: raw.Mul(grad, conj(y)), lambda: raw.Mul(conj(x), grad))


@Maximum.gradient
@Minimum.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    first_wins = (raw.GreaterEqual if node.binding.op is Maximum else raw.LessEqual)(*node.inputs)
    zero = scalar_like(0, grad)
    return operand_grads(
        node, lambda: raw.SelectV2(first_wins, grad, zero), lambda: raw.SelectV2(first_wins, zero, grad)
    )


Neg.gradient(lambda node, grad: [raw.Neg(grad)])


@Sign.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    x, direction = node.inputs[0], node.outputs[0]
    if not x.dtype.is_complex:
        return [raw.ZerosLike(x)]
    return [DivNoNan(grad - Square(direction) * conj(grad), 2 * raw.Cast(abs(x), DstT=x.dtype))]


NextAfter.gradient(lambda node, grad: operand_grads(node, lambda: grad, lambda: raw.ZerosLike(grad)))
derivative(Abs, lambda x, y: raw.Sign(x))
derivative(Square, lambda x, y: x * 2)
Round.no_gradient()


@binary("inexact|index", elementwise=True)
def SquaredDifference(xp: ArrayModule, x: Array, y: Array) -> Array:
    difference = xp.subtract(x, y)
    return difference * (xp.conj(difference) if x.dtype.kind == "c" else difference)


@SquaredDifference.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    x, y = node.inputs
    scaled = grad * 2 * (x - y)
    return operand_grads(node, lambda: scaled, lambda: -scaled)


def _require_nonzero(x: Array, divisor: Array) -> None:
    if x.size:
        require(divisor != 0, "Integer division by zero")


def _truncated_quotient(xp: ArrayModule, x: Array, y: Array) -> Array:
    _require_nonzero(x, y)
    return xp.floor_divide(x - xp.fmod(x, y), y)


def _divide(xp: ArrayModule, x: Array, y: Array) -> Array:
    return _truncated_quotient(xp, x, y) if is_integral(x) else quotient(xp, x, y)


Div = binary("numeric", name="Div", known="y", elementwise=True, fails_on_integers=True)(_divide)
RealDiv = binary("numeric", name="RealDiv", elementwise=True, fails_on_integers=True)(_divide)


@RealDiv.gradient
@Div.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    x, y = map(conj, node.inputs)
    divide = node.binding.op
    return operand_grads(node, lambda: divide(grad, y), lambda: grad * divide(divide(-x, y), y))


@binary("real", known="y")
def TruncateDiv(xp: ArrayModule, x: Array, y: Array) -> Array:
    return _truncated_quotient(xp, x, y) if is_integral(x) else xp.trunc(xp.divide(x, y))


@binary("real", known="y", exact=True, elementwise=True, fails_on_integers=True)
def FloorDiv(xp: ArrayModule, x: Array, y: Array) -> Array:
    if not is_integral(x):
        return xp.floor(xp.divide(x, y))
    _require_nonzero(x, y)
    return xp.floor_divide(x, y)


@binary("real", known="y", elementwise=True, fails_on_integers=True)
def FloorMod(xp: ArrayModule, x: Array, y: Array) -> Array:
    if is_integral(x):
        _require_nonzero(x, y)
        return xp.mod(x, y)
    rest = xp.fmod(x, y)
    return xp.where((rest != 0) & ((rest < 0) != (y < 0)), rest + y, rest)


@FloorMod.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return operand_grads(node, lambda: grad, lambda: grad * -raw.FloorDiv(*node.inputs))


def _truncated_remainder(xp: ArrayModule, x: Array, y: Array) -> Array:
    if is_integral(x):
        _require_nonzero(x, y)
    return xp.fmod(x, y)


Mod = binary("floating|index", name="Mod", known="y")(_truncated_remainder)
TruncateMod = binary("floating|index", name="TruncateMod", known="y")(_truncated_remainder)
TruncateDiv.no_gradient()
FloorDiv.no_gradient()


@binary("inexact", elementwise=True)
def DivNoNan(xp: ArrayModule, x: Array, y: Array) -> Array:
    if x.dtype.kind == "c":  # a tiny divisor, whose squared size underflows, counts as zero
        return xp.where((y * xp.conj(y) == 0) | (x * xp.conj(y) == 0), 0, xp.divide(x, y))
    return xp.where(y == 0, 0, xp.divide(x, y))


@DivNoNan.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    x, y = map(conj, node.inputs)
    return operand_grads(node, lambda: DivNoNan(grad, y), lambda: grad * DivNoNan(DivNoNan(-x, y), y))


@binary("inexact")
def MulNoNan(xp: ArrayModule, x: Array, y: Array) -> Array:
    return xp.where(y == 0, 0, xp.multiply(x, y))


@MulNoNan.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    x, y = node.inputs
    return operand_grads(node, lambda: MulNoNan(grad, y), lambda: MulNoNan(x, grad))


@binary("inexact")
def Xdivy(xp: ArrayModule, x: Array, y: Array) -> Array:
    return xp.where(x == 0, 0, quotient(xp, x, y))


@binary("inexact", exact=True)
def Xlogy(xp: ArrayModule, x: Array, y: Array) -> Array:
    return xp.where(x == 0, 0, x * xp.log(flushed(xp, y)))


@binary("inexact", exact=True)
def Xlog1py(xp: ArrayModule, x: Array, y: Array) -> Array:
    return xp.where(x == 0, 0, x * xp.log1p(y))


@Xdivy.gradient
@Xlogy.gradient
@Xlog1py.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    x, y = node.inputs
    forward = node.binding.op

    def by_y() -> Tensor:
        return Xdivy(-x, y * y) if forward is Xdivy else Xdivy(x, y + 1 if forward is Xlog1py else y)

    nonzero = raw.Cast(raw.NotEqual(x, scalar_like(0, x)), DstT=x.dtype)
    return operand_grads(node, lambda: forward(nonzero, y) * grad, lambda: by_y() * grad)


def _integer_power(xp: ArrayModule, x: Array, y: Array) -> Array:
    """By squaring, with every bit of the exponent, so that overflow wraps as in NumPy."""
    bits = int(y.max(initial=0)).bit_length() if is_concrete(y) else 8 * y.dtype.itemsize - 1
    result = xp.ones(xp.broadcast_shapes(x.shape, y.shape), x.dtype)
    for bit in range(bits):
        result, x = xp.where((y >> bit) & 1, result * x, result), x * x
    return result


@binary("inexact|signed", known="y", elementwise=True, fails_on_integers=True, one_pass=True)
def Pow(xp: ArrayModule, x: Array, y: Array) -> Array:
    if is_integral(x):
        require(y >= 0, "Integers to negative integer powers are not allowed")
        return np.power(x, y) if xp is np else _integer_power(xp, x, y)
    if is_concrete(y) and y.ndim == 0 and y in (2, 3):  # far quicker than the general power, and as exact
        return x * x if y == 2 else x * x * x
    return xp.power(flushed(xp, x), flushed(xp, y))


@Pow.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    x, y = map(conj, node.inputs)

    def by_exponent() -> Tensor:
        zero = scalar_like(0, x)
        has_log = raw.NotEqual(x, zero) if x.dtype.is_complex else x > zero
        log = raw.SelectV2(has_log, raw.Log(raw.SelectV2(has_log, x, scalar_like(1, x))), zero)
        return grad * conj(node.outputs[0]) * log

    return operand_grads(node, lambda: grad * y * Pow(x, y - 1), by_exponent)


def _clipped_shape(t: Tensor, low: Tensor, high: Tensor) -> Dims:
    for bound in (low, high):
        if bound.dims != ():
            at_run = "clip_value_min and clip_value_max must be either of the same shape as input, or a scalar."
            merge_dims(t.dims, broadcast_dims(t.dims, bound.dims), at_run)
    return t.dims


@op(inputs="t: T, clip_value_min: T, clip_value_max: T", outputs="output: T", attrs="T: real", shape=_clipped_shape)
def ClipByValue(xp: ArrayModule, t: Array, clip_value_min: Array, clip_value_max: Array) -> Array:
    return xp.maximum(xp.minimum(t, clip_value_max), clip_value_min)


@ClipByValue.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    t, low, high = node.inputs
    below, above, zero = t < low, t > high, scalar_like(0, grad)
    return operand_grads(
        node,
        lambda: raw.SelectV2(below | above, zero, grad),
        lambda: raw.SelectV2(below, grad, zero),
        lambda: raw.SelectV2(above, grad, zero),
    )


def _accumulated_shape(inputs: list[Tensor], *, shape: Dims) -> Dims:
    if not inputs:
        raise ShapeError("AccumulateNV2 needs at least one input.")
    return merge_dims(merged_shape(*inputs), shape)


@op(inputs="inputs: N * T", outputs="sum: T", attrs="T: numeric; shape: shape", shape=_accumulated_shape)
def AccumulateNV2(xp: ArrayModule, inputs: list[Array]) -> Array:
    return sum(inputs[1:], inputs[0])


AccumulateNV2.gradient(lambda node, grad: [grad] * len(node.inputs))
