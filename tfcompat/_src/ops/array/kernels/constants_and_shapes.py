"""Constants, placeholders, identities, and the ops that read shapes."""

import math
from typing import Any

import numpy as np

from tfcompat._src.graph.binding import c_name
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import (
    ShapeError,
    bracketed,
    broadcast_dims,
    compatible,
    is_full,
    merge_dims,
    passed_on,
    scalar_shape,
    with_rank,
)
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, array_dtype
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType


@op(outputs="output: dtype", shape=lambda *, value: value.shape, exact=True, only_moves=True)
def Const(xp: ArrayModule, *, value: Array) -> Array:
    return value


@op(outputs="output: dtype", shape=lambda *, shape: shape, host=True)
def Placeholder(*, dtype: DType, shape: Dims = None) -> Array:
    raise invalid(
        f"You must feed a value for placeholder tensor with dtype {c_name(dtype)} and shape {bracketed(shape)}"
    )


def _default_shape(input: Tensor, *, shape: Dims) -> Dims:
    merge_dims(input.dims, shape)
    return shape


@op(
    inputs="input: dtype",
    outputs="output: dtype",
    attrs="shape: shape",
    shape=_default_shape,
    exact=True,
    forwards=True,
    passes_nan=True,
    stand_in=True,
)
def PlaceholderWithDefault(xp: ArrayModule, input: Array) -> Array:
    return input


@op(
    inputs="input: T", outputs="output: T", shape=passed_on, exact=True, elementwise=True, aliases=True, passes_nan=True
)
def Identity(xp: ArrayModule, input: Array) -> Array:
    return input


@op(inputs="input: T", outputs="output: T", shape=passed_on, exact=True, only_moves=True)
def Snapshot(xp: ArrayModule, input: Array) -> Array:
    return input


@op(
    inputs="input: T",
    outputs="output: T",
    attrs="T: list(type)",
    shape=lambda xs: [*map(passed_on, xs)],
    exact=True,
    forwards=True,
)
def IdentityN(xp: ArrayModule, input: list[Array]) -> list[Array]:
    return input


def _ensured_shape(input: Tensor, *, shape: Dims) -> Dims:
    if not compatible(input.dims, shape):
        at_run = f"Shape of tensor {bracketed(input.dims)} is not compatible with expected shape {bracketed(shape)}."
        merge_dims(input.dims, shape, at_run)
    return merge_dims(input.dims, shape)


@op(
    inputs="input: T",
    outputs="output: T",
    attrs="shape: shape",
    shape=_ensured_shape,
    exact=True,
    only_moves=True,
    reshapes=True,
)
def EnsureShape(xp: ArrayModule, input: Array) -> Array:
    return input


def _pass_gradients(node: Operation, *grads: Any) -> Grads:
    return grads


for _identity in (PlaceholderWithDefault, Identity, Snapshot, IdentityN, EnsureShape):
    _identity.gradient(_pass_gradients, keeps_slices=True)


@op(inputs="input: T", outputs="output: T", shape=passed_on, exact=True, elementwise=True, aliases=True)
def StopGradient(xp: ArrayModule, input: Array) -> Array:
    return input


@op(inputs="input: T", outputs="output: T", attrs="message: string = ''", shape=passed_on, exact=True, aliases=True)
def PreventGradient(xp: ArrayModule, input: Array) -> Array:
    return input


@PreventGradient.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    raise LookupError(f"Gradient explicitly disabled. Reason: {node.attrs['message']}")


@op(forwards=True)
def NoOp(xp: ArrayModule) -> tuple[()]:
    return ()


def _sizes(sizes: Any, out_type: DType) -> Array:
    if out_type is dtypes.int32 and max(sizes if isinstance(sizes, tuple) else [sizes], default=0) >= 2**31:
        raise invalid(f"The size {sizes} does not fit in int32; ask for out_type=tf.int64.")
    return np.array(sizes, array_dtype(out_type))


_SHAPE_OP: dict[str, Any] = {"attrs": "out_type: index = int32", "shape_only": True, "exact": True}


@op(inputs="input: T", outputs="output: out_type", shape=lambda x: (x.ndim,), **_SHAPE_OP)
def Shape(input: Array, *, out_type: DType) -> Array:
    return _sizes(input.shape, out_type)


@op(inputs="input: N * T", outputs="output: N * out_type", shape=lambda xs: [(x.ndim,) for x in xs], **_SHAPE_OP)
def ShapeN(input: list[Array], *, out_type: DType) -> list[Array]:
    return [_sizes(each.shape, out_type) for each in input]


@op(inputs="input: T", outputs="output: out_type", shape=scalar_shape, **_SHAPE_OP)
def Size(input: Array, *, out_type: DType) -> Array:
    return _sizes(math.prod(input.shape), out_type)


@op(inputs="input: T", outputs="output: int32", shape=scalar_shape, shape_only=True, exact=True)
def Rank(input: Array) -> Array:
    return np.array(input.ndim, np.int32)


def _broadcast_args_shape(s0: Tensor, s1: Tensor) -> Dims:
    lengths = with_rank(s0.dims, 1) + with_rank(s1.dims, 1)
    return (max(lengths) if is_full(lengths) else None,)


_ON_SHAPES: dict[str, Any] = {"inputs": "s0: T, s1: T", "attrs": "T: index = int32", "static": "s0 s1"}


@op(outputs="r0: T", shape=_broadcast_args_shape, **_ON_SHAPES)
def BroadcastArgs(xp: ArrayModule, s0: Array, s1: Array) -> Array:
    return np.array(broadcast_dims(tuple(s0.tolist()), tuple(s1.tolist())), s0.dtype)


@op(outputs="r0: T, r1: T", shape=lambda s0, s1: [(None,), (None,)], **_ON_SHAPES)
def BroadcastGradientArgs(xp: ArrayModule, s0: Array, s1: Array) -> tuple[Array, ...]:
    """The axes to sum over, to bring a broadcast result back to each shape."""
    shapes = s0.tolist(), s1.tolist()
    if s0.ndim != 1 or s1.ndim != 1:
        raise ShapeError("Both shapes must be vectors.")
    rank = len(broadcast_dims(*map(tuple, shapes)))
    padded = [[1] * (rank - len(shape)) + shape for shape in shapes] if shapes[0] != shapes[1] else [[], []]
    return tuple(np.array([axis for axis, size in enumerate(shape) if size == 1], s0.dtype) for shape in padded)


StopGradient.no_gradient()
Const.no_gradient()
Placeholder.no_gradient()
