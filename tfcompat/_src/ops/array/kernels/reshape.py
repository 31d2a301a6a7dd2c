"""Ops that give the same elements another shape or order of axes, and those that fill a shape."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads, shape_of, unbroadcast
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import (
    ShapeError,
    bracketed,
    element_count,
    known_value,
    partial_values,
    same_shape,
    with_rank,
)
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array.kernels.shape_checks import (
    ints,
    is_building,
    positive_axis,
    representable,
    requested_dims,
    zeros,
)
from tfcompat._src.ops.shared.shape_util import ranked_dims
from tfcompat._src.types.arrays import (
    Array,
    ArrayModule,
    Dims,
    NotCompilable,
    Opaque,
    Sizes,
    array_dtype,
    boxed,
    set_at,
)
from tfcompat._src.types.checks import invalid, require_each
from tfcompat._src.types.dtypes import DType


def _reshaped_shape(tensor: Tensor, shape: Tensor) -> Dims:
    if shape.dims is not None and len(shape.dims) != 1 and (shape.dims or is_building(shape)):
        with_rank(shape.dims, 1, f"sizes input must be 1-D, not {bracketed(shape.dims)}")
    sizes = partial_values(shape)
    if sizes is None:
        return None
    count, product, open_axes = element_count(tensor.dims), 1, []
    for axis, size in enumerate(sizes):
        if size is None or size == -1:
            open_axes.append(axis)
        elif size < 0:
            raise ShapeError(
                f"Dimension size must be >= -1, got {size}", f"Size {axis} must be non-negative, not {size}"
            )
        else:
            product *= size
    if not open_axes:
        if (count != product or len(sizes) > 8) and not is_building(shape):
            representable(sizes)
        if count is not None and count != product:
            raise ShapeError(
                f"Cannot reshape a tensor with {count} elements to shape {bracketed(sizes)} ({product} elements)",
                f"Input to reshape is a tensor with {count} values, but the requested shape has {product}",
            )
        return sizes
    if len(open_axes) > 1 and not is_building(shape):
        raise ShapeError(f"Only one input size may be -1, not both {open_axes[0]} and {open_axes[1]}")
    missing = None
    if len(open_axes) == 1 and count is not None and (product or sizes[open_axes[0]] == -1):
        missing = _missing_size(ranked_dims(tensor), sizes, count, product)
    return tuple(missing if axis in open_axes else size for axis, size in enumerate(sizes))


def _missing_size(dims: Sizes, sizes: Sizes, count: int, product: int) -> int:
    if not product:
        # The zeros cancel, so an empty batch keeps the size of its rows.
        count, product = math.prod(filter(None, dims)), -math.prod(filter(None, sizes))
        if 0 not in dims:
            raise ShapeError(f"Input to reshape is a tensor with {count} values, but the requested shape has 0")
    if count % product:
        raise ShapeError(
            f"Dimension size must be evenly divisible by {product} but is {count}",
            f"Input to reshape is a tensor with {count} values, "
            f"but the requested shape requires a multiple of {product}",
        )
    return count // product


@op(
    inputs="tensor: T, shape: Tshape",
    outputs="output: T",
    attrs="Tshape: index = int32",
    static="shape",
    shape=_reshaped_shape,
    exact=True,
    reshapes=True,
    passes_nan=True,
)
def Reshape(xp: ArrayModule, tensor: Array, shape: Array) -> Array:
    sizes = ints(shape)
    if 0 in sizes and -1 in sizes:
        sizes = tuple(_missing_size(tensor.shape, sizes, 0, 0) if size == -1 else size for size in sizes)
    return tensor if sizes == tensor.shape else tensor.reshape(sizes)


def _expanded_shape(input: Tensor, dim: Tensor) -> Dims:
    if element_count(dim.dims) not in (None, 1):
        raise ShapeError(
            "'dim' input must be a tensor with a single value", "'dim' must be a tensor with a single value"
        )
    value, dims = known_value(dim), input.dims
    if dims is None or value is None:
        return None
    at_run = f"Tried to expand dim index {{axis}} for tensor with {len(dims)} dimensions."
    message = f"dim {{axis}} not in the interval [{-len(dims) - 1}, {len(dims)}]."
    axis = positive_axis(value.item(), len(dims) + 1, message, at_run)
    return (*dims[:axis], 1, *dims[axis:])


@op(
    inputs="input: T, dim: Tdim",
    outputs="output: T",
    attrs="Tdim: index = int32",
    static="dim",
    shape=_expanded_shape,
    exact=True,
    reshapes=True,
    passes_nan=True,
)
def ExpandDims(xp: ArrayModule, input: Array, dim: Array) -> Array:
    axis = dim.item() % (input.ndim + 1)
    return input.reshape((*input.shape[:axis], 1, *input.shape[axis:]))


def _squeezed(dims: Dims, axes: Sequence[int]) -> Dims:
    if dims is None or not axes:
        return None if dims is None or None in dims else tuple(size for size in dims if size != 1)
    message = "squeeze_dims[{axis}] not in [-{rank},{rank})."
    at_run = "Tried to squeeze dim index {axis} for tensor with {rank} dimensions."
    dropped = {positive_axis(axis, len(dims), message, at_run) for axis in axes}
    for axis in dropped:
        if dims[axis] not in (None, 1):
            raise ShapeError(f"Can not squeeze dim[{axis}], expected a dimension of 1, got {dims[axis]}")
    return tuple(size for axis, size in enumerate(dims) if axis not in dropped)


@op(
    inputs="input: T",
    outputs="output: T",
    shape=lambda x, *, squeeze_dims: _squeezed(x.dims, squeeze_dims),
    exact=True,
    reshapes=True,
    passes_nan=True,
)
def Squeeze(xp: ArrayModule, input: Array, *, squeeze_dims: Sequence[int] = ()) -> Array:
    return input.reshape(_squeezed(input.shape, squeeze_dims))  # type: ignore[arg-type]


def _restore_shape(node: Operation, grad: Tensor) -> Grads:
    return [raw.Reshape(grad, shape_of(node.inputs[0])), None][: len(node.inputs)]


for _each in (Reshape, ExpandDims, Squeeze):
    _each.gradient(_restore_shape)


def _transposed_shape(x: Tensor, perm: Tensor) -> Dims:
    (length,) = with_rank(perm.dims, 1, f"perm must be rank 1, got shape {bracketed(perm.dims)}")
    dims = x.dims
    if dims is None:
        if length is None:
            return None
        dims = (None,) * length
    rank = len(dims)
    if length not in (None, rank):
        at_run = f"transpose expects a vector of size {rank}. But input(1) is a vector of size {length}"
        raise ShapeError(f"Dimension must be {rank} but is {length}", at_run)
    order = known_value(perm)
    if order is None:
        return (None,) * rank
    message, at_run = "perm dim {axis} is out of range of input rank {rank}", "{axis} is out of range [0 .. {rank})"
    axes = [positive_axis(axis, rank, message, at_run) for axis in order.tolist()]
    if len(set(axes)) < rank and not is_building(perm):
        raise ShapeError(f"{min(set(range(rank)) - set(axes))} is missing from {{{','.join(map(str, axes))}}}.")
    return tuple(dims[axis] for axis in axes)


_TRANSPOSING: dict[str, Any] = {
    "inputs": "x: T, perm: Tperm",
    "outputs": "y: T",
    "attrs": "Tperm: index = int32",
    "static": "perm",
    "shape": _transposed_shape,
    "exact": True,
}


@op(**_TRANSPOSING)
def Transpose(xp: ArrayModule, x: Array, perm: Array) -> Array:
    return x.transpose(perm.tolist())


@op(**_TRANSPOSING)
def ConjugateTranspose(xp: ArrayModule, x: Array, perm: Array) -> Array:
    return (xp.conj(x) if x.dtype.kind == "c" else x).transpose(perm.tolist())


def _inverse_order(perm: Tensor) -> Tensor | np.ndarray:
    order = known_value(perm)
    if order is None:
        return raw.InvertPermutation(raw.FloorMod(perm, raw.Size(perm, out_type=perm.dtype)))
    return np.argsort(order % max(order.size, 1)).astype(np.int32)


@Transpose.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [raw.Transpose(grad, _inverse_order(node.inputs[1])), None]


@ConjugateTranspose.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [raw.ConjugateTranspose(grad, _inverse_order(node.inputs[1])), None]


@op(
    inputs="x: T",
    outputs="y: T",
    attrs="T: index = int32",
    shape=lambda x: with_rank(x.dims, 1, "invert_permutation expects a 1D vector."),
)
def InvertPermutation(xp: ArrayModule, x: Array) -> Array:
    require_each(xp, (x >= 0) & (x < x.size), x, lambda _, value: f"{value} is not between 0 and {x.size}")
    positions = xp.arange(x.size, dtype=x.dtype)
    order = set_at(xp.full(x.size, -1, x.dtype), x, positions)
    if xp is not np or order.min(initial=0) < 0:
        require_each(xp, order[x] == positions, x, lambda _, value: f"{value} is duplicated in the input.")
    return order


def _filled_shape(dims: Tensor, value: Tensor) -> Dims:
    if value.dims and (is_building(value) or value.dims != (1,)):
        with_rank(value.dims, 0, f"value must represent a scalar, got shape {bracketed(value.dims)}")
    return requested_dims(dims, "dims")


@op(
    inputs="dims: index_type, value: T",
    outputs="output: T",
    attrs="index_type: index = int32",
    static="dims",
    shape=_filled_shape,
    exact=True,
)
def Fill(xp: ArrayModule, dims: Array, value: Array) -> Array:
    if isinstance(value, Opaque) and xp is not np:
        raise NotCompilable("it fills a tensor with variants")
    value = boxed(value)
    return xp.full(ints(dims), value.reshape(()), value.dtype)


@Fill.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [None, raw.Sum(raw.Reshape(grad, [-1]), 0)]


@op(
    inputs="shape: int32",
    outputs="output: dtype",
    attrs="init: bool = False",
    static="shape",
    shape=lambda shape: requested_dims(shape, "shape"),
)
def Empty(xp: ArrayModule, shape: Array, *, dtype: DType) -> Array:
    return zeros(xp, ints(shape), array_dtype(dtype))


@op(inputs="x: T", outputs="y: T", shape=same_shape, exact=True)
def DeepCopy(xp: ArrayModule, x: Array) -> Array:
    return x


@op(inputs="input: T", outputs="output: T", shape=same_shape, exact=True)
def GuaranteeConst(xp: ArrayModule, input: Array, *, T: DType) -> Array:
    if T.name == "resource":
        raise invalid("Input tensor cannot be a resource variable handle.")
    return input


def _broadcast_to_shape(input: Tensor, shape: Tensor) -> Dims:
    target, dims = requested_dims(shape, "shape"), input.dims
    if target is None or not dims:
        return target
    extra = len(target) - len(dims)
    if extra < 0:
        at_run = f"Rank of input ({len(dims)}) must be no greater than rank of output shape ({len(target)})."
        raise ShapeError(f"Shape must be at most rank {len(target)} but is rank {len(dims)}", at_run)
    sizes = list(target)
    for axis, size in enumerate(dims, extra):
        if size not in (None, 1):
            if sizes[axis] not in (None, size):
                at_run = f"Incompatible shapes: {bracketed(dims)} vs. {bracketed(target)}. "
                at_run += (
                    f"Unable to broadcast tensor of shape {bracketed(dims)} to tensor of shape {bracketed(target)}"
                )
                raise ShapeError(f"Dimensions must be equal, but are {size} and {sizes[axis]}", at_run)
            sizes[axis] = size
    return tuple(sizes)


@op(
    inputs="input: T, shape: Tidx",
    outputs="output: T",
    attrs="Tidx: index = int32",
    static="shape",
    shape=_broadcast_to_shape,
    exact=True,
)
def BroadcastTo(xp: ArrayModule, input: Array, shape: Array) -> Array:
    return xp.broadcast_to(input, ints(shape))


@BroadcastTo.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [unbroadcast(grad, node.inputs[0]), None]


def _bitcast_dims(dims: Dims, source: DType, target: DType) -> Dims:
    if dims is None or source.size == target.size:
        return dims
    if source.size > target.size:
        return (*dims, source.size // target.size)
    needed = target.size // source.size
    if not dims or dims[-1] not in (None, needed):
        message = f"Cannot bitcast from {source.name} to {target.name} due to shape {bracketed(dims)}: "
        raise ShapeError(f"{message}the last dimension must be {needed}")
    return dims[:-1]


@op(
    inputs="input: T",
    outputs="output: type",
    attrs="T: numeric|quantized; type: numeric|quantized",
    shape=lambda input, *, T, type: _bitcast_dims(input.dims, T, type),
    exact=True,
)
def Bitcast(xp: ArrayModule, input: Array, *, T: DType, type: DType) -> Array:
    if input.dtype.itemsize != T.size or array_dtype(type).itemsize != type.size:
        raise invalid("A bitcast from or to a 64-bit type needs jax_enable_x64.")
    return xp.ravel(input).view(type.numpy).reshape(_bitcast_dims(input.shape, T, type))


for _each in (Empty, DeepCopy, Bitcast):
    _each.no_gradient()
