"""How element-wise ops are declared, and what their gradients share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.gradient_tools import Grads, unbroadcast
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import Op, op
from tfcompat._src.graph.shape_rules import broadcast_shape, same_shape
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.types.arrays import Array, ArrayModule

Define = Callable[[Callable[..., Any]], Op]

_IN_ONE_PASS = frozenset(
    "add subtract multiply negative absolute square floor ceil rint less less_equal greater greater_equal".split()
    + ["tan"]  # XLA calls the C library for each element
)


def unary(types: str, **options: Any) -> Define:
    """Decorator for the kernel of `y = f(x)`."""
    return op(**{"inputs": "x: T", "outputs": "y: T", "attrs": f"T: {types}", "shape": same_shape, **options})


def binary(types: str, **options: Any) -> Define:
    """Decorator for the kernel of `z = f(x, y)`, which broadcasts."""
    defaults = {"inputs": "x: T, y: T", "outputs": "z: T", "attrs": f"T: {types}", "shape": broadcast_shape}
    return op(**{**defaults, **options})


def unary_function(name: str, function: str, types: str, **options: Any) -> Op:
    """An op that is the function of that name in both array modules."""
    return unary(types, name=name, one_pass=function in _IN_ONE_PASS, **options)(lambda xp, x: getattr(xp, function)(x))


def binary_function(name: str, function: str, types: str, **options: Any) -> Op:
    return binary(types, name=name, one_pass=function in _IN_ONE_PASS, **options)(
        lambda xp, x, y: getattr(xp, function)(x, y)
    )


def is_integral(array: Array) -> bool:
    return array.dtype.kind in "iu"


def widened(array: Array) -> Array:
    """Half types as float32, for a kernel of several steps that must round only once."""
    return array.astype(np.float32) if array.dtype.name in ("float16", "bfloat16") else array


def masked(xp: ArrayModule, x: Array, mask: Array) -> Array:
    """`where(mask, x, 0)`, even of NaN. NumPy's own branches at each element, and takes several times as long."""
    return (x.view(f"i{x.dtype.itemsize}") * mask).view(x.dtype) if xp is np else xp.where(mask, x, 0)


def flushed(xp: ArrayModule, x: Array) -> Array:
    """Denormals as zeros. The processor takes them for that, but `pow`, `log` and `atan2` read their bits."""
    if x.dtype.kind == "c" or x.dtype == np.float16:
        return x
    if xp is np:
        return x * x.dtype.type(1)
    bits, sign = x.view(f"u{x.dtype.itemsize}"), np.array(-0.0, x.dtype).view(f"u{x.dtype.itemsize}")
    exponent = np.array(np.inf, x.dtype).view(sign.dtype)
    return xp.where(bits & exponent == 0, bits & sign, bits).view(x.dtype)


def quotient(xp: ArrayModule, x: Array, y: Array) -> Array:
    """`x / y`. TensorFlow divides complex numbers 32 bytes at a time, where a zero gives NaN; the rest get infinity."""
    result = xp.divide(x, y)
    if result.dtype.kind != "c":
        return result
    together = result.size - result.size % (32 // result.dtype.itemsize)
    is_together = xp.arange(result.size).reshape(result.shape) < together
    return xp.where((y == 0) & is_together, result.dtype.type(complex(np.nan, np.nan)), result)


def sign(xp: ArrayModule, x: Array) -> Array:
    """That of -0 is 0, as in NumPy and TensorFlow. XLA's is -0."""
    return xp.sign(x) if xp is np else xp.where(x == 0, 0, xp.sign(x))


def conj(x: Tensor) -> Tensor:
    return raw.Conj(x) if x.dtype.is_complex else x


def scalar_like(value: TensorLike, x: Tensor) -> Tensor:
    """A constant of the dtype of `x`."""
    return convert(value, x.dtype.base_dtype)


def derivative(defined: Op, slope: Callable[[Tensor, Tensor], Tensor]) -> None:
    """Gives a unary op the gradient whose derivative is `slope(x, y)`."""
    defined.gradient(lambda node, grad: [grad * conj(slope(node.inputs[0], node.outputs[0]))])


def operand_grads(node: Operation, *parts: Callable[[], Any] | None) -> Grads:
    """For each input that needs a gradient: its `part()`, summed over the axes that the input was broadcast along."""
    inputs, grads = node.inputs, []
    arrays = sum(x.dims != () for x in inputs)
    for index, (x, part) in enumerate(zip(inputs, parts)):
        grad = part() if part is not None and node.needs(index) else None
        was_stretched = arrays > (x.dims != ())
        grads.append(unbroadcast(grad, x) if grad is not None and was_stretched else grad)
    return grads
