"""Element-wise arithmetic, elementary functions, comparisons and logic."""

from collections.abc import Iterable
from typing import Any

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.dispatch import apply
from tfcompat._src.graph.overloads import overloadable
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import merge_dims
from tfcompat._src.graph.tensor import EagerTensor, Tensor, TensorOperators
from tfcompat._src.ops.shared.wrappers import of_x, of_x_and_y
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType
from tfcompat._src.types.shapes import TensorShape

subtract = of_x_and_y("subtract", "Sub")
multiply = of_x_and_y("multiply", "Mul")
realdiv = of_x_and_y("realdiv", "RealDiv")
truncatediv = of_x_and_y("truncatediv", "TruncateDiv")
truncatemod = of_x_and_y("truncatemod", "TruncateMod")
floor_div = of_x_and_y("floor_div", "FloorDiv")
floordiv = of_x_and_y("floordiv", "FloorDiv", "floordiv")
floormod = mod = of_x_and_y("floormod", "FloorMod")
multiply_no_nan = of_x_and_y("multiply_no_nan", "MulNoNan", "multiply_no_nan")
pow = of_x_and_y("pow", "Pow")
maximum = of_x_and_y("maximum", "Maximum")
minimum = of_x_and_y("minimum", "Minimum")
squared_difference = of_x_and_y("squared_difference", "SquaredDifference")
xdivy = of_x_and_y("xdivy", "Xdivy")
xlogy = of_x_and_y("xlogy", "Xlogy")
xlog1py = of_x_and_y("xlog1py", "Xlog1py", "xlog1py")
equal = of_x_and_y("equal", "Equal")
not_equal = of_x_and_y("not_equal", "NotEqual")
less = of_x_and_y("less", "Less")
less_equal = of_x_and_y("less_equal", "LessEqual")
greater = of_x_and_y("greater", "Greater")
greater_equal = of_x_and_y("greater_equal", "GreaterEqual")
logical_and = of_x_and_y("logical_and", "LogicalAnd")
logical_or = of_x_and_y("logical_or", "LogicalOr")
bitwise_and = of_x_and_y("bitwise_and", "BitwiseAnd")
bitwise_or = of_x_and_y("bitwise_or", "BitwiseOr")
bitwise_xor = of_x_and_y("bitwise_xor", "BitwiseXor")
left_shift = of_x_and_y("left_shift", "LeftShift")
right_shift = of_x_and_y("right_shift", "RightShift")

invert = of_x("invert", "Invert")
logical_not = of_x("logical_not", "LogicalNot")
negative = of_x("negative", "Neg")
sign = of_x("sign", "Sign")
square = of_x("square", "Square")
sqrt = of_x("sqrt", "Sqrt")
rsqrt = of_x("rsqrt", "Rsqrt")
reciprocal = of_x("reciprocal", "Reciprocal")
exp = of_x("exp", "Exp")
expm1 = of_x("expm1", "Expm1")
log = of_x("log", "Log")
log1p = of_x("log1p", "Log1p")
sigmoid = of_x("sigmoid", "Sigmoid")
sin = of_x("sin", "Sin")
cos = of_x("cos", "Cos")
tan = of_x("tan", "Tan")
asin = of_x("asin", "Asin")
acos = of_x("acos", "Acos")
atan = of_x("atan", "Atan")
sinh = of_x("sinh", "Sinh")
cosh = of_x("cosh", "Cosh")
tanh = of_x("tanh", "Tanh")
asinh = of_x("asinh", "Asinh")
acosh = of_x("acosh", "Acosh")
atanh = of_x("atanh", "Atanh")
floor = of_x("floor", "Floor")
ceil = of_x("ceil", "Ceil")
rint = of_x("rint", "Rint")
is_nan = of_x("is_nan", "IsNan")
is_inf = of_x("is_inf", "IsInf")
is_finite = of_x("is_finite", "IsFinite")


def dtype_of(*values: Any) -> Any:
    """The dtype of the first of `values` that is a tensor or a variable, or None."""
    for value in values:
        if isinstance(dtype := getattr(value, "dtype", None), DType):
            return dtype.base_dtype
    return None


def convert_pair(x: Any, y: Any) -> tuple[Any, Any]:
    """Two operands as tensors. A plain value takes the other's dtype."""
    if not isinstance(x, Tensor):
        x = convert(x, dtype_of(x, y), "x")
    return x, y if isinstance(y, Tensor) else convert(y, dtype_of(y, x), "y")


@overloadable
def add(x: Any, y: Any, name: str | None = None) -> Any:
    if isinstance(x, Tensor):
        return apply(raw.Add if x.dtype.base_dtype is dtypes.string else raw.AddV2, (x, y), {}, name or "Add")
    with op_scope(name, "Add", [x, y]) as name:
        return add(*convert_pair(x, y), name)


_QUOTIENT_DTYPES = {
    dtype: dtypes.float32 if dtype.size <= 2 else dtypes.float64
    for dtype in dtypes.BY_ENUM.values()
    if dtype.is_integer
}


def _same_dtype(x: Any, y: Any) -> tuple[Any, Any]:
    x, y = convert_pair(x, y)
    if x.dtype.base_dtype is not y.dtype.base_dtype:
        raise TypeError(f"`x` and `y` must have the same dtype, got {x.dtype.base_dtype!r} != {y.dtype.base_dtype!r}.")
    return x, y


def _as_fractional(x: Any, y: Any) -> tuple[Any, Any]:
    x, y = _same_dtype(x, y)
    if floating := _QUOTIENT_DTYPES.get(x.dtype):
        return raw.Cast(x, DstT=floating), raw.Cast(y, DstT=floating)
    return x, y


def true_quotient(x: Any, y: Any, name: str | None = None) -> Any:
    if type(x) is EagerTensor and x.dtype.is_floating and (type(y) is float or getattr(y, "dtype", 0) is x.dtype):
        return apply(raw.RealDiv, (x, y), {}, name or "truediv")
    with op_scope(name, "truediv", [x, y]) as name:
        return raw.RealDiv(*_as_fractional(x, y), name=name)


@overloadable
def divide_no_nan(x: Any, y: Any, name: str | None = None) -> Any:
    with op_scope(name, "div_no_nan", [x, y]) as name:
        return raw.DivNoNan(*_as_fractional(x, y), name=name)


@overloadable
def truediv(x: Any, y: Any, name: str | None = None) -> Any:
    """`x / y` as Python 3 divides: integers are first made floats."""
    return true_quotient(x, y, name)


@overloadable
def divide(x: Any, y: Any, name: str | None = None) -> Any:
    return true_quotient(x, y, name)


@overloadable
def div(x: Any, y: Any, name: str | None = None) -> Any:
    """`x / y` as Python 2 divides: integers round down."""
    with op_scope(name, "div", [x, y]) as name:
        x, y = _same_dtype(x, y)
        return (raw.FloorDiv if x.dtype.is_integer else raw.RealDiv)(x, y, name=name)


@overloadable
def abs(x: Any, name: str | None = None) -> Any:
    with op_scope(name, "Abs", [x]) as name:
        x = convert(x, name="x")
        return raw.ComplexAbs(x, Tout=x.dtype.real_dtype, name=name) if x.dtype.is_complex else raw.Abs(x, name=name)


@overloadable
def round(x: Any, name: str | None = None) -> Any:
    """Rounds halves to the even neighbour."""
    x = convert(x, name="x")
    return x if x.dtype.is_integer else raw.Round(x, name=name)


@overloadable
def atan2(y: Any, x: Any, name: str | None = None) -> Any:
    return raw.Atan2(y, x, name=name)


@overloadable
def nextafter(x1: Any, x2: Any, name: str | None = None) -> Any:
    return raw.NextAfter(x1, x2, name=name)


@overloadable
def logical_xor(x: Any, y: Any, name: str | None = "LogicalXor") -> Any:
    return raw.LogicalAnd(raw.LogicalOr(x, y), raw.LogicalNot(raw.LogicalAnd(x, y)), name=name)


@overloadable
def log_sigmoid(x: Any, name: str | None = None) -> Any:
    with op_scope(name, "LogSigmoid", [x]) as name:
        return raw.Neg(raw.Softplus(-convert(x, name="x")), name=name)


@overloadable
def reciprocal_no_nan(x: Any, name: str | None = None) -> Any:
    with op_scope(name, "reciprocal_no_nan", [x]) as name:
        x = convert(x, name="x")
        return raw.DivNoNan(convert(1, x.dtype.base_dtype, "one"), x, name=name)


@overloadable
def scalar_mul(scalar: Any, x: Any, name: str | None = None) -> Any:
    """Scales a tensor, or IndexedSlices without making them dense."""
    scalar = convert(scalar, dtype_of(x), "scalar")
    if scalar.dims != ():
        raise ValueError(f"The input scalar must be a 0-D value. Received shape {scalar.shape}.")
    if isinstance(x, IndexedSlices):
        return IndexedSlices(raw.Mul(scalar, x.values, name=name), x.indices, x.dense_shape)
    return raw.Mul(scalar, x, name=name)


def _summands(inputs: Any) -> list[Any]:
    if isinstance(inputs, TensorOperators) or not isinstance(inputs, Iterable) or not (inputs := list(inputs)):
        raise ValueError(
            "Inputs must be an iterable of at least one Tensor/IndexedSlices with the same dtype and shape."
        )
    return [convert(each) for each in inputs]


@overloadable
def add_n(inputs: Any, name: str | None = None) -> Any:
    tensors = _summands(inputs)
    if len(tensors) == 1:
        return raw.Identity(tensors[0], name=name) if name else tensors[0]
    return raw.AddN(tensors, name=name)


def accumulate_n(inputs: Any, shape: Any = None, tensor_dtype: Any = None, name: str | None = None) -> Any:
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


def polyval(coeffs: Any, x: Any, name: str | None = None) -> Any:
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
