"""Element-wise arithmetic, elementary functions, comparisons and logic."""

from __future__ import annotations

from collections.abc import Iterable

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.dispatch import apply
from tfcompat._src.graph.overloads import Family, add_to_family, overloadable
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import merge_dims
from tfcompat._src.graph.tensor import EagerTensor, Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.shared.wrappers import of_x, of_x_and_y
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import ShapeLike, TensorShape

subtract = of_x_and_y(
    "subtract",
    "Sub",
    doc="""`x - y`, broadcast. Both must have one dtype; integers wrap around.

    >>> tf.subtract([5, 3], 1).numpy()
    array([4, 2], dtype=int32)
    """,
)
multiply = of_x_and_y(
    "multiply",
    "Mul",
    doc="""`x * y` element by element, broadcast. Both must have one dtype: nothing is promoted.

    >>> tf.multiply([[1], [2]], [10, 20]).numpy()
    array([[10, 20],
           [20, 40]], dtype=int32)
    """,
)
realdiv = of_x_and_y(
    "realdiv",
    "RealDiv",
    doc="`x / y` for floats and complex numbers, broadcast. A zero divisor gives an infinity or NaN.",
)
truncatediv = of_x_and_y(
    "truncatediv",
    "TruncateDiv",
    doc="`x / y` rounded toward zero, as in C: -7 and 2 give -3. An integer divisor of zero is an error.",
)
truncatemod = of_x_and_y("truncatemod", "TruncateMod", doc="What `truncatediv` leaves over. It has the sign of `x`.")
floor_div = of_x_and_y(
    "floor_div",
    "FloorDiv",
    doc="`x // y`, rounded down: -7 and 2 give -4. The same as `floordiv` but for the op's default name.",
)
floordiv = of_x_and_y(
    "floordiv",
    "FloorDiv",
    "floordiv",
    doc="`x // y`, rounded down: -7 and 2 give -4. Floats stay floats; an integer divisor of zero is an error.",
)
floormod = mod = of_x_and_y(
    "floormod",
    "FloorMod",
    doc="`x % y` as in Python: the result has the sign of `y`. An integer divisor of zero is an error.",
)
multiply_no_nan = of_x_and_y(
    "multiply_no_nan",
    "MulNoNan",
    "multiply_no_nan",
    doc="`x * y`, but 0 wherever `y` is 0, even beside an infinity or a NaN in `x`.",
)
pow = of_x_and_y(
    "pow",
    "Pow",
    doc="""`x ** y`, broadcast. An integer to a negative power is an error; a negative float to a fractional one is NaN.

    >>> tf.pow([2.0, 3.0], 2.0).numpy()
    array([4., 9.], dtype=float32)
    """,
)
maximum = of_x_and_y(
    "maximum",
    "Maximum",
    doc="""The larger of `x` and `y`, broadcast; NaN if either is. At a tie the whole gradient goes to `x`.

    >>> tf.maximum([-1, 2], 0).numpy()
    array([0, 2], dtype=int32)
    """,
)
minimum = of_x_and_y(
    "minimum",
    "Minimum",
    doc="""The smaller of `x` and `y`, broadcast; NaN if either is. At a tie the whole gradient goes to `x`.

    >>> tf.minimum([-1, 2], 0).numpy()
    array([-1,  0], dtype=int32)
    """,
)
squared_difference = of_x_and_y(
    "squared_difference",
    "SquaredDifference",
    doc="`(x - y) ** 2`, broadcast. For complex numbers, the difference times its conjugate.",
)
xdivy = of_x_and_y("xdivy", "Xdivy", doc="`x / y`, but 0 wherever `x` is 0, so that 0 / 0 is 0.")
xlogy = of_x_and_y("xlogy", "Xlogy", doc="`x * log(y)`, but 0 wherever `x` is 0, as an entropy needs.")
xlog1py = of_x_and_y("xlog1py", "Xlog1py", "xlog1py", doc="`x * log(1 + y)`, but 0 wherever `x` is 0.")
equal = of_x_and_y(
    "equal",
    "Equal",
    doc="""`x == y` as a bool tensor, broadcast. NaN equals nothing. Shapes that do not broadcast are an error.

    >>> tf.equal([1, 2], 2).numpy()
    array([False,  True])
    """,
)
not_equal = of_x_and_y(
    "not_equal", "NotEqual", doc="`x != y` as a bool tensor, broadcast. It is true wherever either is NaN."
)
less = of_x_and_y("less", "Less", doc="`x < y` as a bool tensor, broadcast. It is false wherever either is NaN.")
less_equal = of_x_and_y(
    "less_equal", "LessEqual", doc="`x <= y` as a bool tensor, broadcast. It is false wherever either is NaN."
)
greater = of_x_and_y(
    "greater", "Greater", doc="`x > y` as a bool tensor, broadcast. It is false wherever either is NaN."
)
greater_equal = of_x_and_y(
    "greater_equal", "GreaterEqual", doc="`x >= y` as a bool tensor, broadcast. It is false wherever either is NaN."
)
logical_and = of_x_and_y(
    "logical_and",
    "LogicalAnd",
    doc="True where both bool tensors are, broadcast. Unlike Python's `and`, it always computes both.",
)
logical_or = of_x_and_y(
    "logical_or",
    "LogicalOr",
    doc="True where either bool tensor is, broadcast. Unlike Python's `or`, it always computes both.",
)
bitwise_and = of_x_and_y(
    "bitwise_and", "BitwiseAnd", doc="The bits that are set in both of two integer tensors, broadcast."
)
bitwise_or = of_x_and_y(
    "bitwise_or", "BitwiseOr", doc="The bits that are set in either of two integer tensors, broadcast."
)
bitwise_xor = of_x_and_y(
    "bitwise_xor", "BitwiseXor", doc="The bits that are set in exactly one of two integer tensors, broadcast."
)
left_shift = of_x_and_y(
    "left_shift", "LeftShift", doc="`x << y` for integers, broadcast. Bits that leave the dtype are lost."
)
right_shift = of_x_and_y(
    "right_shift", "RightShift", doc="`x >> y` for integers, broadcast. A negative `x` stays negative."
)

invert = of_x("invert", "Invert", doc="Flips every bit of an integer tensor; for a signed dtype that gives `-x - 1`.")
logical_not = of_x("logical_not", "LogicalNot", doc="The opposite of each element of a bool tensor.")
negative = of_x("negative", "Neg", doc="`-x`. The lowest value of a signed integer dtype stays itself.")
sign = of_x(
    "sign",
    "Sign",
    doc="-1, 0 or 1 in the dtype of `x`; NaN stays NaN. For a complex number other than 0 it is `x / abs(x)`.",
)
square = of_x(
    "square",
    "Square",
    doc="""`x * x` for each element, in the dtype of `x`.

    >>> tf.square([-2, 3]).numpy()
    array([4, 9], dtype=int32)
    """,
)
sqrt = of_x(
    "sqrt",
    "Sqrt",
    doc="""The square root of floats or complex numbers. A negative float gives NaN, and the gradient at 0 is infinite.

    >>> tf.sqrt([4.0, -1.0]).numpy()
    array([ 2., nan], dtype=float32)
    """,
)
rsqrt = of_x("rsqrt", "Rsqrt", doc="`1 / sqrt(x)`: infinite at 0, and NaN for a negative float.")
reciprocal = of_x(
    "reciprocal",
    "Reciprocal",
    doc="`1 / x`; a float zero gives an infinity. Unlike TensorFlow's, it takes integers too.",
)
exp = of_x(
    "exp",
    "Exp",
    doc="""e to the power `x`, for floats and complex numbers. float32 overflows to infinity above about 88.7.

    >>> tf.exp([0.0, -np.inf]).numpy()
    array([1., 0.], dtype=float32)
    """,
)
expm1 = of_x("expm1", "Expm1", doc="`exp(x) - 1`, without the loss of digits that this has near 0.")
log = of_x(
    "log",
    "Log",
    doc="""The natural logarithm of floats or complex numbers: minus infinity at 0, and NaN for a negative float.

    >>> tf.math.log([1.0, 0.0]).numpy()
    array([  0., -inf], dtype=float32)
    """,
)
log1p = of_x("log1p", "Log1p", doc="`log(1 + x)`, without the loss of digits that this has near 0.")
sigmoid = of_x(
    "sigmoid",
    "Sigmoid",
    doc="""`1 / (1 + exp(-x))`. It rounds to exactly 0 or 1 far from zero, so use `log_sigmoid` for its logarithm.

    >>> tf.sigmoid([-200.0, 0.0, 200.0]).numpy()
    array([0. , 0.5, 1. ], dtype=float32)
    """,
)
sin = of_x("sin", "Sin", doc="The sine of `x` radians. An infinity gives NaN.")
cos = of_x("cos", "Cos", doc="The cosine of `x` radians. An infinity gives NaN.")
tan = of_x("tan", "Tan", doc="The tangent of `x` radians. An infinity gives NaN.")
asin = of_x("asin", "Asin", doc="The angle in [-pi/2, pi/2] whose sine is `x`. A float outside [-1, 1] gives NaN.")
acos = of_x("acos", "Acos", doc="The angle in [0, pi] whose cosine is `x`. A float outside [-1, 1] gives NaN.")
atan = of_x("atan", "Atan", doc="The angle in [-pi/2, pi/2] whose tangent is `x`. `atan2` tells the quadrants apart.")
sinh = of_x("sinh", "Sinh", doc="The hyperbolic sine, `(exp(x) - exp(-x)) / 2`.")
cosh = of_x("cosh", "Cosh", doc="The hyperbolic cosine, `(exp(x) + exp(-x)) / 2`.")
tanh = of_x(
    "tanh",
    "Tanh",
    doc="""The hyperbolic tangent. It rounds to exactly -1 or 1 far from zero, where its gradient is then 0.

    >>> tf.tanh([-50.0, 0.0, 50.0]).numpy()
    array([-1.,  0.,  1.], dtype=float32)
    """,
)
asinh = of_x("asinh", "Asinh", doc="The inverse of `sinh`, defined for every float.")
acosh = of_x("acosh", "Acosh", doc="The inverse of `cosh` that is not negative. A float below 1 gives NaN.")
atanh = of_x("atanh", "Atanh", doc="The inverse of `tanh`: infinite at -1 and 1, and NaN for a float beyond them.")
floor = of_x("floor", "Floor", doc="Rounds floats down, keeping their dtype. No gradient flows through it.")
ceil = of_x("ceil", "Ceil", doc="Rounds floats up, keeping their dtype. No gradient flows through it.")
rint = of_x(
    "rint", "Rint", doc="Rounds floats to the nearest whole number, and halves to the even one, keeping their dtype."
)
is_nan = of_x("is_nan", "IsNan", doc="True where a float tensor holds NaN.")
is_inf = of_x("is_inf", "IsInf", doc="True where a float tensor holds an infinity of either sign; false for NaN.")
is_finite = of_x("is_finite", "IsFinite", doc="True where a float tensor holds neither an infinity nor NaN.")


def dtype_of(*values: object) -> DType | None:
    """The dtype of the first of `values` that is a tensor or a variable, or None."""
    for value in values:
        if isinstance(dtype := getattr(value, "dtype", None), DType):
            return dtype.base_dtype
    return None


def convert_pair(x: TensorLike, y: TensorLike) -> tuple[Tensor, Tensor]:
    """Two operands as tensors. A plain value takes the other's dtype."""
    if not isinstance(x, Tensor):
        x = convert(x, dtype_of(x, y), "x")
    return x, y if isinstance(y, Tensor) else convert(y, dtype_of(y, x), "y")


@overloadable
def add(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x + y`, broadcast; strings are joined.

    A Python number takes the other operand's dtype, but two tensors must have the same one.

    >>> tf.add([1, 2], 10).numpy()
    array([11, 12], dtype=int32)
    """
    if isinstance(x, Tensor):
        return apply(raw.Add if x.dtype.base_dtype is dtypes.string else raw.AddV2, (x, y), {}, name or "Add")
    with op_scope(name, "Add", [x, y]) as name:
        return add(*convert_pair(x, y), name)


_QUOTIENT_DTYPES = {
    dtype: dtypes.float32 if dtype.size <= 2 else dtypes.float64
    for dtype in dtypes.BY_ENUM.values()
    if dtype.is_integer
}


def _same_dtype(x: TensorLike, y: TensorLike) -> tuple[Tensor, Tensor]:
    x, y = convert_pair(x, y)
    if x.dtype.base_dtype is not y.dtype.base_dtype:
        raise TypeError(f"`x` and `y` must have the same dtype, got {x.dtype.base_dtype!r} != {y.dtype.base_dtype!r}.")
    return x, y


def _as_fractional(x: TensorLike, y: TensorLike) -> tuple[Tensor, Tensor]:
    x, y = _same_dtype(x, y)
    if floating := _QUOTIENT_DTYPES.get(x.dtype):
        return raw.Cast(x, DstT=floating), raw.Cast(y, DstT=floating)
    return x, y


def true_quotient(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    if type(x) is EagerTensor and x.dtype.is_floating and (type(y) is float or getattr(y, "dtype", 0) is x.dtype):
        return apply(raw.RealDiv, (x, y), {}, name or "truediv")
    with op_scope(name, "truediv", [x, y]) as name:
        return raw.RealDiv(*_as_fractional(x, y), name=name)


@overloadable
def divide_no_nan(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x / y`, but 0 wherever `y` is 0. Integers are first made floats, as in `truediv`."""
    with op_scope(name, "div_no_nan", [x, y]) as name:
        return raw.DivNoNan(*_as_fractional(x, y), name=name)


@overloadable
def truediv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x / y` as Python 3 divides. Integers of up to 16 bits give float32, and wider ones float64."""
    return true_quotient(x, y, name)


@overloadable
def divide(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x / y`, broadcast. Integers of up to 16 bits give float32, and wider ones float64.

    >>> tf.divide([1, 3], 2).numpy()
    array([0.5, 1.5])
    """
    return true_quotient(x, y, name)


@overloadable
def div(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x / y` as Python 2 divides: integers round down."""
    with op_scope(name, "div", [x, y]) as name:
        x, y = _same_dtype(x, y)
        return (raw.FloorDiv if x.dtype.is_integer else raw.RealDiv)(x, y, name=name)


@overloadable
def abs(x: TensorLike, name: str | None = None) -> Tensor:
    """The magnitude of each element. A complex tensor gives a real one. The gradient at 0 is 0.

    >>> tf.abs([-2, 3]).numpy()
    array([2, 3], dtype=int32)
    """
    with op_scope(name, "Abs", [x]) as name:
        x = convert(x, name="x")
        return raw.ComplexAbs(x, Tout=x.dtype.real_dtype, name=name) if x.dtype.is_complex else raw.Abs(x, name=name)


@overloadable
def round(x: TensorLike, name: str | None = None) -> Tensor:
    """Rounds halves to the even neighbour."""
    x = convert(x, name="x")
    return x if x.dtype.is_integer else raw.Round(x, name=name)


@overloadable
def atan2(y: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """The angle of the point (x, y), in [-pi, pi]. Mind that `y` comes first."""
    return raw.Atan2(y, x, name=name)


@overloadable
def nextafter(x1: TensorLike, x2: TensorLike, name: str | None = None) -> Tensor:
    """The float next to `x1` on the side of `x2`, broadcast."""
    return raw.NextAfter(x1, x2, name=name)


@overloadable
def logical_xor(x: TensorLike, y: TensorLike, name: str | None = "LogicalXor") -> Tensor:
    """True where exactly one of two bool tensors is, broadcast."""
    return raw.LogicalAnd(raw.LogicalOr(x, y), raw.LogicalNot(raw.LogicalAnd(x, y)), name=name)


@overloadable
def log_sigmoid(x: TensorLike, name: str | None = None) -> Tensor:
    """`log(sigmoid(x))`, computed so that a very negative `x` gives about `x` and not minus infinity."""
    with op_scope(name, "LogSigmoid", [x]) as name:
        return raw.Neg(raw.Softplus(-convert(x, name="x")), name=name)


@overloadable
def reciprocal_no_nan(x: TensorLike, name: str | None = None) -> Tensor:
    """`1 / x`, but 0 wherever `x` is 0."""
    with op_scope(name, "reciprocal_no_nan", [x]) as name:
        x = convert(x, name="x")
        return raw.DivNoNan(convert(1, x.dtype.base_dtype, "one"), x, name=name)


@overloadable
def scalar_mul(scalar: TensorLike, x: TensorLike, name: str | None = None) -> Tensor | IndexedSlices:
    """Scales a tensor, or IndexedSlices without making them dense."""
    scalar = convert(scalar, dtype_of(x), "scalar")
    if scalar.dims != ():
        raise ValueError(f"The input scalar must be a 0-D value. Received shape {scalar.shape}.")
    if isinstance(x, IndexedSlices):
        return IndexedSlices(raw.Mul(scalar, x.values, name=name), x.indices, x.dense_shape)
    return raw.Mul(scalar, x, name=name)


def _summands(inputs: Iterable[TensorLike]) -> list[Tensor]:
    if isinstance(inputs, TensorOperators) or not isinstance(inputs, Iterable) or not (inputs := list(inputs)):
        raise ValueError(
            "Inputs must be an iterable of at least one Tensor/IndexedSlices with the same dtype and shape."
        )
    return [convert(each) for each in inputs]


@overloadable
def add_n(inputs: Iterable[TensorLike], name: str | None = None) -> Tensor:
    """The sum of a list of tensors of one shape and dtype. Nothing is broadcast, and IndexedSlices are made dense.

    >>> tf.add_n([[1, 2], [10, 20], [100, 200]]).numpy()
    array([111, 222], dtype=int32)
    """
    tensors = _summands(inputs)
    if len(tensors) == 1:
        return raw.Identity(tensors[0], name=name) if name else tensors[0]
    return raw.AddN(tensors, name=name)


def accumulate_n(
    inputs: Iterable[TensorLike],
    shape: ShapeLike = None,
    tensor_dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """`add_n`, which also checks the tensors against `shape` and `tensor_dtype`. It saves no memory over `add_n`."""
    tensors = _summands(inputs)
    dtype, dims = tensors[0].dtype.base_dtype, TensorShape(shape).static
    for tensor in tensors:
        if tensor.dtype.base_dtype is not dtype:
            raise ValueError("inputs must be a list of at least one Tensor with the same dtype and shape")
        dims = merge_dims(dims, tensor.dims)
    if tensor_dtype is not None and tensor_dtype != dtype:
        raise TypeError(f"The `tensor_dtype` argument is {tensor_dtype}, but `input` is of type {dtype}.")
    total = add_n(tensors, name)
    total.set_shape(dims)
    return total


def polyval(coeffs: list[TensorLike], x: TensorLike, name: str | None = None) -> Tensor:
    """The polynomial with `coeffs`, highest power first, by Horner's rule."""
    if not isinstance(coeffs, list):
        raise ValueError(f"Argument coeffs must be list type. Received type {type(coeffs)}.")
    with op_scope(name, "polyval", [*coeffs, x]):
        x = convert(x, name="x")
        terms = [convert(each, name=f"coeff_{index}", hint=x.dtype) for index, each in enumerate(coeffs)]
        result = terms[0] if terms else raw.ZerosLike(x)
        for term in terms[1:]:
            result = term + result * x
        return result


add_to_family(Family.UNARY, abs, round, log_sigmoid, reciprocal_no_nan)
add_to_family(Family.BINARY, add, divide_no_nan, truediv, divide, div, atan2, logical_xor, scalar_mul)
add_to_family(Family.KEEPS_ZERO, abs, negative, sign, sqrt, square, tanh)
