"""Comparisons, tests of floating-point values, logic, and operations on bits."""

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import broadcast_dims, broadcast_shape, merge_dims, same_shape
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.elementwise import binary, binary_function, unary, unary_function
from tfcompat._src.types.arrays import Array, ArrayModule, Dims

binary_function("Less", "less", "real", outputs="z: bool", elementwise=True)
binary_function("LessEqual", "less_equal", "real", outputs="z: bool", elementwise=True)
binary_function("Greater", "greater", "real", outputs="z: bool", elementwise=True)
binary_function("GreaterEqual", "greater_equal", "real", outputs="z: bool", elementwise=True)
unary_function("IsNan", "isnan", "floating", outputs="y: bool")
unary_function("IsInf", "isinf", "floating", outputs="y: bool")
unary_function("IsFinite", "isfinite", "floating", outputs="y: bool")
binary_function("BitwiseAnd", "bitwise_and", "integer")
binary_function("BitwiseOr", "bitwise_or", "integer")
binary_function("BitwiseXor", "bitwise_xor", "integer")
unary_function("Invert", "invert", "integer")


def _compared_shape(x: Tensor, y: Tensor, *, incompatible_shape_error: bool) -> Dims:
    try:
        return broadcast_shape(x, y)
    except ValueError:
        if incompatible_shape_error:
            raise
        return ()


def _can_broadcast(x: Array, y: Array) -> bool:
    try:
        broadcast_dims(x.shape, y.shape)
    except ValueError:
        return False
    return True


@binary("type", outputs="z: bool", shape=_compared_shape, elementwise=True)
def Equal(xp: ArrayModule, x: Array, y: Array, *, incompatible_shape_error: bool = True) -> Array:
    return xp.equal(x, y) if incompatible_shape_error or _can_broadcast(x, y) else np.array(False)


@binary("type", outputs="z: bool", shape=_compared_shape, elementwise=True)
def NotEqual(xp: ArrayModule, x: Array, y: Array, *, incompatible_shape_error: bool = True) -> Array:
    return xp.not_equal(x, y) if incompatible_shape_error or _can_broadcast(x, y) else np.array(True)


def _equal_shape(x: Tensor, y: Tensor) -> Dims:
    return merge_dims(x.dims, y.dims, f"x and y must be of the same shape. x shape: {x.dims}. y shape: {y.dims}")


@binary("numeric", outputs="z: bool", shape=_equal_shape)
def ApproximateEqual(xp: ArrayModule, x: Array, y: Array, *, tolerance: float = 1e-05) -> Array:
    return xp.abs(x - y) <= tolerance


@op(inputs="x: bool, y: bool", outputs="z: bool", shape=broadcast_shape, elementwise=True)
def LogicalAnd(xp: ArrayModule, x: Array, y: Array) -> Array:
    return xp.logical_and(x, y)


@op(inputs="x: bool, y: bool", outputs="z: bool", shape=broadcast_shape, elementwise=True)
def LogicalOr(xp: ArrayModule, x: Array, y: Array) -> Array:
    return xp.logical_or(x, y)


@op(inputs="x: bool", outputs="y: bool", shape=same_shape, elementwise=True)
def LogicalNot(xp: ArrayModule, x: Array) -> Array:
    return xp.logical_not(x)


def _shift_count(xp: ArrayModule, y: Array) -> Array:
    return xp.clip(y, 0, 8 * y.dtype.itemsize - 1)


@binary("integer")
def LeftShift(xp: ArrayModule, x: Array, y: Array) -> Array:
    return xp.left_shift(x, _shift_count(xp, y))


@binary("integer")
def RightShift(xp: ArrayModule, x: Array, y: Array) -> Array:
    return xp.right_shift(x, _shift_count(xp, y))


@unary("integer", outputs="y: uint8")
def PopulationCount(xp: ArrayModule, x: Array) -> Array:
    return xp.bitwise_count(x.astype(f"u{x.dtype.itemsize}"))
