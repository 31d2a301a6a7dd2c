"""NumPy's functions of each element: arithmetic, comparisons, logic and elementary functions."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import creation
from tfcompat._src.ops.control_flow.while_loop import while_loop
from tfcompat._src.ops.math import arithmetic, casting, clipping, reductions
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.numpy_api.arguments import refuse
from tfcompat._src.ops.numpy_api.promotion import as_inexact, asarray, is_inexact, promoted
from tfcompat._src.ops.numpy_api.shaping import broadcast_arrays
from tfcompat._src.ops.shared.wrappers import described
from tfcompat._src.types import dtypes, switches

Rule = Callable[..., Tensor]


def _unary(name: str, rule: Rule, meaning: str, prepare: Callable[[TensorLike], Tensor] = asarray) -> Rule:
    def function(x: TensorLike) -> Tensor:
        return rule(prepare(x))

    return described(function, name, f"{meaning}, for each element.")


def _inexact(name: str, rule: Rule, meaning: str) -> Rule:
    return _unary(name, rule, f"{meaning} (integers are read as float64)", as_inexact)


def _binary(name: str, rule: Rule, meaning: str, on_bools: Rule | None = None) -> Rule:
    def function(x1: TensorLike, x2: TensorLike) -> Tensor:
        x, y = promoted(x1, x2)
        return (on_bools if on_bools and x.dtype.is_bool else rule)(x, y)

    return described(function, name, f"{meaning}, for each pair of elements, with NumPy's broadcasting and promotion.")


def _in_int8(rule: Rule) -> Rule:
    return lambda *operands: rule(*(cast(each, dtypes.int8) for each in operands))


def _in_floats(rule: Rule) -> Rule:
    return lambda *operands: rule(*map(as_inexact, operands))


def _as_bool(value: TensorLike) -> Tensor:
    return asarray(value, bool)


def _in_bools(rule: Rule) -> Rule:
    return lambda *operands: rule(*map(_as_bool, operands))


def _is_negative(x: Tensor) -> Tensor:
    return raw.Less(x, 0)


def _quotient(x: Tensor, y: Tensor) -> Tensor:
    if x.dtype.is_bool or (x.dtype.is_integer and not switches.allow_float64):
        x, y = as_inexact(x), as_inexact(y)
    return arithmetic.truediv(x, y)


def _exp2(x: Tensor) -> Tensor:
    return raw.Pow(convert(2, x.dtype), x)


def _sinc(x: Tensor) -> Tensor:
    at_zero = raw.Equal(x, 0)
    turned = raw.SelectV2(at_zero, convert(1, x.dtype), x) * math.pi  # keeps 0/0 out of the gradient
    return raw.SelectV2(at_zero, convert(1, x.dtype), raw.Sin(turned) / turned)


def _cbrt(x: Tensor) -> Tensor:
    root = raw.Pow(raw.Abs(x), 1 / 3)
    return raw.SelectV2(_is_negative(x), -root, root)


def _to_base(base: int, logarithm: Tensor) -> Tensor:
    """As in TensorFlow, the divisor is a float64, which widens the result once operators promote."""
    return true_divide(logarithm, np.log(base)) if switches.numpy_promotion else logarithm / math.log(base)


def _log_of_sum(exponential: Rule, rebase: Rule) -> Rule:
    def rule(x: Tensor, y: Tensor) -> Tensor:
        gap = x - y
        finite = add(raw.Maximum(x, y), rebase(raw.Log1p(exponential(-raw.Abs(gap)))))
        return raw.SelectV2(raw.IsNan(gap), cast(x + y, finite.dtype), finite)

    return _in_floats(rule)


def _step(x: Tensor, at_zero: Tensor) -> Tensor:
    above = raw.SelectV2(raw.Greater(x, 0), convert(1, x.dtype), at_zero)
    return raw.SelectV2(_is_negative(x), convert(0, x.dtype), above)


def _one_for_zero(x: Tensor) -> Tensor:
    return raw.SelectV2(raw.Equal(x, 0), convert(1, x.dtype), x)


def _magnitude(x: Tensor) -> Tensor:
    return x if x.dtype.is_unsigned or x.dtype.is_bool else arithmetic.abs(x)


def _gcd(x: Tensor, y: Tensor) -> Tensor:
    if not x.dtype.is_integer:
        raise ValueError(f"Arguments to gcd must be integers; got {x.dtype.name}.")

    def euclid(larger: Tensor, smaller: Tensor) -> list[Tensor]:
        return [raw.SelectV2(raw.Equal(smaller, 0), larger, smaller), raw.FloorMod(larger, _one_for_zero(smaller))]

    start = broadcast_arrays(_magnitude(x), _magnitude(y))
    return while_loop(lambda _, rest: reductions.reduce_any(raw.NotEqual(rest, 0)), euclid, start)[0]


def _lcm(x: Tensor, y: Tensor) -> Tensor:
    return _magnitude(x) * raw.FloorDiv(_magnitude(y), _one_for_zero(_gcd(x, y)))


def _in_either_part(test: Rule) -> Rule:
    return lambda x: test(casting.real(x)) | test(casting.imag(x)) if x.dtype.is_complex else test(x)


sin = _inexact("sin", raw.Sin, "The sine")
cos = _inexact("cos", raw.Cos, "The cosine")
tan = _inexact("tan", raw.Tan, "The tangent")
sinh = _inexact("sinh", raw.Sinh, "The hyperbolic sine")
cosh = _inexact("cosh", raw.Cosh, "The hyperbolic cosine")
tanh = _inexact("tanh", raw.Tanh, "The hyperbolic tangent")
arcsin = _inexact("arcsin", raw.Asin, "The inverse sine")
arccos = _inexact("arccos", raw.Acos, "The inverse cosine")
arctan = _inexact("arctan", raw.Atan, "The inverse tangent")
arcsinh = _inexact("arcsinh", raw.Asinh, "The inverse hyperbolic sine")
arccosh = _inexact("arccosh", raw.Acosh, "The inverse hyperbolic cosine")
arctanh = _inexact("arctanh", raw.Atanh, "The inverse hyperbolic tangent")
sinc = _inexact("sinc", _sinc, "sin(pi x) / (pi x), and 1 at 0")
deg2rad = _inexact("deg2rad", lambda x: multiply(x, math.pi / 180), "Degrees as radians")
rad2deg = _inexact("rad2deg", lambda x: multiply(x, 180 / math.pi), "Radians as degrees")
exp = _inexact("exp", raw.Exp, "e to the power x")
exp2 = _inexact("exp2", _exp2, "2 to the power x")
expm1 = _inexact("expm1", raw.Expm1, "exp(x) - 1, accurate near 0")
log = _inexact("log", raw.Log, "The natural logarithm")
log2 = _inexact("log2", lambda x: _to_base(2, raw.Log(x)), "The logarithm to base 2")
log10 = _inexact("log10", lambda x: _to_base(10, raw.Log(x)), "The logarithm to base 10")
log1p = _inexact("log1p", raw.Log1p, "log(1 + x), accurate near 0")
sqrt = _inexact("sqrt", raw.Sqrt, "The square root")
cbrt = _inexact("cbrt", _cbrt, "The real cube root")
ceil = _inexact("ceil", raw.Ceil, "The nearest whole number above")
floor = _inexact("floor", raw.Floor, "The nearest whole number below")
fix = _inexact("fix", lambda x: raw.SelectV2(_is_negative(x), raw.Ceil(x), raw.Floor(x)), "Rounding towards 0")

absolute = _unary("absolute", _magnitude, "The magnitude, which is real for a complex number")
conjugate = _unary("conjugate", casting.conj, "The complex conjugate")
negative = _unary("negative", raw.Neg, "-x")
positive = _unary("positive", lambda x: x, "+x")
reciprocal = _unary("reciprocal", raw.Reciprocal, "1 / x, in the dtype of x")
square = _unary("square", raw.Square, "x * x")
bitwise_not = _unary("bitwise_not", lambda x: ~x, "Every bit flipped")
logical_not = _unary("logical_not", raw.LogicalNot, "Whether it is 0 or False", _as_bool)
signbit = _unary("signbit", lambda x: _is_negative(as_inexact(x)), "Whether it is below 0")
isnan = _unary("isnan", _in_either_part(raw.IsNan), "Whether it is NaN", as_inexact)
isinf = _unary("isinf", _in_either_part(raw.IsInf), "Whether it is an infinity", as_inexact)
isfinite = _unary("isfinite", lambda x: ~(isnan(x) | isinf(x)), "Whether it is neither NaN nor an infinity")
isposinf = _unary("isposinf", lambda x: raw.Equal(x, math.inf), "Whether it is +inf", as_inexact)
isneginf = _unary("isneginf", lambda x: raw.Equal(x, -math.inf), "Whether it is -inf", as_inexact)
iscomplex = _unary("iscomplex", lambda x: _as_bool(casting.imag(x)), "Whether it has an imaginary part")
isreal = _unary("isreal", lambda x: ~iscomplex(x), "Whether its imaginary part is 0")

add = _binary("add", arithmetic.add, "The sum", raw.LogicalOr)
subtract = _binary("subtract", raw.Sub, "The difference")
multiply: Rule = _binary("multiply", raw.Mul, "The product", raw.LogicalAnd)
true_divide = _binary("true_divide", _quotient, "The quotient, as a float")
floor_divide = _binary("floor_divide", raw.FloorDiv, "The quotient, rounded down", _in_int8(raw.FloorDiv))
mod = _binary("mod", raw.FloorMod, "The remainder, with the divisor's sign", _in_int8(raw.FloorMod))
power = _binary("power", raw.Pow, "x1 to the power x2")
minimum = _binary("minimum", raw.Minimum, "The smaller", raw.LogicalAnd)
_maximum = _binary("maximum", raw.Maximum, "The larger", raw.LogicalOr)
arctan2 = _binary("arctan2", _in_floats(raw.Atan2), "The angle of the point (x2, x1)")
nextafter = _binary("nextafter", _in_floats(raw.NextAfter), "The float next to x1 on the way to x2")
heaviside = _binary("heaviside", _in_floats(_step), "0 below 0, x2 at 0 and 1 above")
logaddexp = _binary("logaddexp", _log_of_sum(raw.Exp, positive), "log(exp(x1) + exp(x2)), without overflow")
logaddexp2 = _binary(
    "logaddexp2", _log_of_sum(_exp2, lambda x: _to_base(2, x)), "log2(2**x1 + 2**x2), without overflow"
)
gcd = _binary("gcd", _gcd, "The greatest common divisor")
lcm = _binary("lcm", _lcm, "The least common multiple")
bitwise_and = _binary("bitwise_and", raw.BitwiseAnd, "The bits set in both", raw.LogicalAnd)
bitwise_or = _binary("bitwise_or", raw.BitwiseOr, "The bits set in either", raw.LogicalOr)
bitwise_xor = _binary("bitwise_xor", raw.BitwiseXor, "The bits set in just one", raw.NotEqual)
logical_and = _binary("logical_and", _in_bools(raw.LogicalAnd), "Whether both are true")
logical_or = _binary("logical_or", _in_bools(raw.LogicalOr), "Whether either is true")
logical_xor = _binary("logical_xor", _in_bools(raw.NotEqual), "Whether just one is true")
equal = _binary("equal", raw.Equal, "x1 == x2")
not_equal = _binary("not_equal", raw.NotEqual, "x1 != x2")
less = _binary("less", raw.Less, "x1 < x2", _in_int8(raw.Less))
less_equal = _binary("less_equal", raw.LessEqual, "x1 <= x2", _in_int8(raw.LessEqual))
greater = _binary("greater", raw.Greater, "x1 > x2", _in_int8(raw.Greater))
greater_equal = _binary("greater_equal", raw.GreaterEqual, "x1 >= x2", _in_int8(raw.GreaterEqual))


def maximum(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The larger of each pair. `maximum(tensor, 0)` is `relu`: it keeps the dtype, and its gradient at 0 is 0."""
    is_zero = isinstance(x2, numbers.Real) and x2 is not False and x2 == 0
    return raw.Relu(x1) if is_zero and isinstance(x1, Tensor) and not x1.dtype.is_bool else _maximum(x1, x2)


def hypot(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The length of (x1, x2), for each pair of elements. As in TensorFlow, each is squared in its own dtype."""
    return sqrt(add(square(x1), square(x2)))


def divmod(x1: TensorLike, x2: TensorLike) -> tuple[Tensor, Tensor]:
    """`floor_divide` and `mod` together."""
    return floor_divide(x1, x2), mod(x1, x2)


def sign(x: TensorLike, out: None = None, where: None = None, **kwargs: None) -> Tensor:
    """-1, 0 or 1 for each element; for a complex number, the one of magnitude 1 in its direction."""
    refuse(out=out, where=where, **kwargs)
    return raw.Sign(asarray(x))


def real(val: TensorLike) -> Tensor:
    """The real part of each element."""
    return casting.real(asarray(val))


def imag(val: TensorLike) -> Tensor:
    """The imaginary part of each element, which is 0 for a real dtype."""
    return casting.imag(asarray(val))


def angle(z: TensorLike, deg: bool = False) -> Tensor:
    """The argument of each complex number. For real numbers it is 0 or pi, in float32 as in TensorFlow."""
    z = as_inexact(z)
    radians = casting.angle(z) if z.dtype.is_complex else raw.SelectV2(_is_negative(z), math.pi, 0.0)
    return rad2deg(radians) if deg else radians


def iscomplexobj(x: TensorLike) -> bool:
    """Whether the dtype is complex."""
    return asarray(x).dtype.is_complex


def isrealobj(x: TensorLike) -> bool:
    """Whether the dtype is not complex."""
    return not iscomplexobj(x)


def around(a: TensorLike, decimals: int = 0) -> Tensor:
    """Each element rounded to `decimals` places, with halves going to the even digit. The dtype stays."""
    a = asarray(a)
    wide = as_inexact(a)
    scale = cast(10.0**decimals, wide.dtype)  # by way of float32, as in TensorFlow
    return cast(raw.Round(wide * scale) / scale, a.dtype)


def clip(a: TensorLike, a_min: TensorLike | None, a_max: TensorLike | None) -> Tensor:
    """Each element moved into the range. One of the bounds may be None."""
    if a_min is not None and a_max is not None:
        values, low, high = broadcast_arrays(*promoted(a, a_min, a_max))
        return clipping.clip_by_value(values, low, high)
    if a_min is not None:
        return maximum(a, a_min)
    if a_max is None:
        raise ValueError("Not more than one of `a_min` and `a_max` may be `None`.")
    return minimum(a, a_max)


def isclose(a: TensorLike, b: TensorLike, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False) -> Tensor:
    """Whether `abs(a - b) <= atol + rtol * abs(b)` for each pair. Integers must be equal."""
    a, b = promoted(a, b)
    if not is_inexact(a):
        return raw.Equal(a, b)
    near = raw.LessEqual(arithmetic.abs(a - b), raw.AddV2(atol, raw.Mul(rtol, arithmetic.abs(b))))
    return near | (isnan(a) & isnan(b)) if equal_nan else near


def polyval(p: TensorLike, x: TensorLike) -> Tensor:
    """The polynomial with coefficients `p`, the highest power first, at each element of `x`."""
    p, x = promoted(p, x)
    terms = [p] if p.dims == () else list(p)
    total = creation.zeros_like(x) + (terms[0] if terms else 0)
    for term in terms[1:]:
        total = term + total * x
    return total
