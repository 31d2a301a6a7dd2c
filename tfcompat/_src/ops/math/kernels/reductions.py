"""Reductions over axes, and the positions of extremes."""

import functools
import math
from collections.abc import Callable
from typing import Any, cast

import ml_dtypes

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.gradient_tools import Grads, shape_of
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import Op, op
from tfcompat._src.graph.shape_rules import ShapeError, bracketed, is_full, known_int, known_value, with_rank_at_most
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.accumulating import Axes, extreme, first_extreme, product, total
from tfcompat._src.ops.shared.elementwise import conj, is_integral
from tfcompat._src.ops.shared.shape_util import ranked_dims
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, Shape, Sizes, array_dtype


@functools.lru_cache(maxsize=4096)
def _reduced_dims(dims: Sizes, axes: Axes, keep_dims: bool) -> Sizes:
    rank = len(dims)
    for axis in axes:
        if not -rank <= axis < rank:
            at_run = f"Invalid reduction dimension ({axis} for input with {rank} dimension(s)"
            raise ShapeError(f"Invalid reduction dimension {axis} for input with {rank} dimensions.", at_run)
    reduced = {axis % rank for axis in axes}
    return tuple(1 if axis in reduced else size for axis, size in enumerate(dims) if keep_dims or axis not in reduced)


def _reduced_shape(input: Tensor, indices: Tensor, *, keep_dims: bool) -> Dims:
    with_rank_at_most(indices.dims, 1)
    if input.dims is None:
        return None
    if (axes := known_value(indices)) is None:
        return (None,) * len(input.dims) if keep_dims else None
    return _reduced_dims(input.dims, tuple(axes.ravel().tolist()), keep_dims)


def _reduction(types: str, name: str | None = None, one_pass: bool = False) -> Callable[[Callable[..., Array]], Op]:
    """Decorator that makes an op of `function(xp, input, axes, keep_dims)`."""

    def define(function: Callable[..., Array]) -> Op:
        def kernel(xp: ArrayModule, input: Array, reduction_indices: Array, *, keep_dims: bool = False) -> Array:
            axes = tuple(reduction_indices.ravel().tolist())
            if len(axes) > 1 and len({axis % input.ndim for axis in axes}) < len(axes):
                raise ShapeError(f"Invalid reduction arguments: Axes contains duplicate dimension: {list(axes)}")
            return function(xp, input, axes, keep_dims) if axes or function.__name__ == "EuclideanNorm" else input

        kind = "bool" if types == "bool" else "T"
        return op(
            name=name or function.__name__,
            inputs=f"input: {kind}, reduction_indices: Tidx",
            outputs=f"output: {kind}",
            attrs=("" if types == "bool" else f"T: {types}; ") + "Tidx: index = int32",
            static="reduction_indices",
            shape=_reduced_shape,
            one_pass=one_pass,
        )(kernel)

    return define


@_reduction("numeric", one_pass=True)
def Sum(xp: ArrayModule, x: Array, axes: Axes, keep_dims: bool) -> Array:
    return total(xp, x, axes, keep_dims)


@_reduction("numeric", one_pass=True)
def Mean(xp: ArrayModule, x: Array, axes: Axes, keep_dims: bool) -> Array:
    count = math.prod([x.shape[axis] for axis in axes])
    if not is_integral(x):
        return total(xp, x, axes, keep_dims) / count
    whole = total(xp, x.astype(array_dtype(dtypes.uint64 if x.dtype.kind == "u" else dtypes.int64)), axes, keep_dims)
    return (whole - xp.fmod(whole, max(count, 1))) // max(count, 1)


@_reduction("numeric")
def Prod(xp: ArrayModule, x: Array, axes: Axes, keep_dims: bool) -> Array:
    return product(xp, x, axes, keep_dims)


@_reduction("numeric")
def EuclideanNorm(xp: ArrayModule, x: Array, axes: Axes, keep_dims: bool) -> Array:
    return xp.sqrt(total(xp, x * xp.conj(x), axes, keep_dims))


@_reduction("real|quantized", one_pass=True)
def Max(xp: ArrayModule, x: Array, axes: Axes, keep_dims: bool) -> Array:
    return extreme(xp, x, axes, keep_dims, largest=True)


@_reduction("real|quantized", one_pass=True)
def Min(xp: ArrayModule, x: Array, axes: Axes, keep_dims: bool) -> Array:
    return extreme(xp, x, axes, keep_dims, largest=False)


@_reduction("bool", one_pass=True)
def All(xp: ArrayModule, x: Array, axes: Axes, keep_dims: bool) -> Array:
    return xp.all(x, axes, keepdims=keep_dims)


@_reduction("bool", name="Any", one_pass=True)
def AnyOf(xp: ArrayModule, x: Array, axes: Axes, keep_dims: bool) -> Array:
    return xp.any(x, axes, keepdims=keep_dims)


def _known_axes(node: Operation) -> Axes | None:
    x, indices = node.inputs
    if x.dims is None or (axes := known_value(indices)) is None:
        return None
    return tuple(axis % len(x.dims) for axis in axes.ravel().tolist())


def _axes_tensor(node: Operation) -> Tensor:
    """The reduced axes as a vector of non-negative int32."""
    x, indices = node.inputs
    return raw.Reshape(raw.Cast(indices, DstT=dtypes.int32), [-1]) % raw.Maximum(raw.Rank(x), 1)


def reduced_shape(input_shape: Any, axes: Any) -> Any:
    """The shape tensor `input_shape`, with 1 at each of `axes`."""
    input_shape = convert(input_shape, hint=dtypes.int32)
    rank = raw.Size(input_shape)
    axes = raw.Reshape(raw.Cast(axes, DstT=dtypes.int32), [-1, 1]) % raw.Maximum(rank, 1)
    return raw.SelectV2(AnyOf(raw.Equal(axes, raw.Range(0, rank, 1)), 0), 1, input_shape)


def _with_kept_axes(node: Operation, result: Tensor) -> Tensor:
    """A tensor shaped like the node's output, made ready to broadcast against its input."""
    x, axes = node.inputs[0], _known_axes(node)
    if node.attrs["keep_dims"] or (axes is not None and sorted(axes) == list(range(len(axes)))):
        return result
    if axes is not None and is_full(x.dims):
        return raw.Reshape(result, list(cast(Shape, _reduced_dims(x.dims, axes, True))))
    if axes is not None and len(axes) == 1:
        return raw.ExpandDims(result, axes[0])
    return raw.Reshape(result, reduced_shape(raw.Shape(x), node.inputs[1]))


def _spread(node: Operation, result: Tensor) -> Tensor:
    return raw.BroadcastTo(_with_kept_axes(node, result), shape_of(node.inputs[0]))


Sum.gradient(lambda node, grad: [_spread(node, grad), None])


@Mean.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    x, axes = node.inputs[0], _known_axes(node)
    if axes is not None and is_full(sizes := tuple(ranked_dims(x)[axis] for axis in axes)):
        count = convert(max(math.prod(sizes), 1), grad.dtype.base_dtype)
    else:
        results = raw.Size(node.outputs[0], out_type=dtypes.int64)
        count = raw.Cast(raw.Size(x, out_type=dtypes.int64) // raw.Maximum(results, 1), DstT=grad.dtype)
    return [_spread(node, raw.RealDiv(grad, count)), None]


@Max.gradient
@Min.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    """Ties share the gradient equally."""
    x, indices = node.inputs
    chosen = raw.Cast(raw.Equal(x, _with_kept_axes(node, node.outputs[0])), DstT=grad.dtype)
    return [chosen / Sum(chosen, indices, keep_dims=True) * _with_kept_axes(node, grad), None]


@Prod.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    """The product of the others, from scans in both directions: dividing would fail at zeros."""
    x, axes = node.inputs[0], _known_axes(node)

    def others(rows: Tensor, axis: int) -> Tensor:
        return raw.Cumprod(rows, axis, exclusive=True) * raw.Cumprod(rows, axis, exclusive=True, reverse=True)

    if axes is not None and len(axes) == 1:
        product = others(x, axes[0])
    else:
        reduced = _axes_tensor(node)
        is_kept = All(raw.NotEqual(raw.ExpandDims(reduced, 1), raw.Range(0, raw.Rank(x), 1)), 0)
        # A stable sort of the flags puts the reduced axes first.
        order = raw.TopKV2(-raw.Cast(is_kept, DstT=dtypes.int32), raw.Rank(x))[1]
        moved = raw.Transpose(x, order)
        rows = raw.Reshape(moved, [Prod(raw.GatherV2(raw.Shape(x), reduced, 0), 0), raw.Size(grad)])
        product = raw.Transpose(raw.Reshape(others(rows, 0), raw.Shape(moved)), raw.InvertPermutation(order))
    return [raw.Reshape(_with_kept_axes(node, grad) * conj(product), shape_of(x)), None]


@EuclideanNorm.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [node.inputs[0] / _with_kept_axes(node, node.outputs[0] / grad), None]


def _position_shape(input: Tensor, dimension: Tensor) -> Dims:
    if input.dims is None:
        return None
    rank, axis = len(input.dims), known_int(dimension)
    if dimension.dims not in (None, (), (1,)):
        raise ShapeError(f"dim must be a scalar, but received tensor of shape: {bracketed(dimension.dims)}")
    if axis is None or (rank <= 1 and hasattr(input, "op")):
        return (None,) * max(rank - 1, 0)
    if not -rank <= axis < rank:
        message = f"Dimension ({axis}) must be in the range [{-rank}, {rank}), where {rank} is the number of "
        at_run = f"Expected dimension in the range [{-rank}, {rank}), but got {axis}"
        raise ShapeError(f"{message}dimensions in the input.", at_run)
    return _reduced_dims(input.dims, (axis,), False)


def _position_of_extreme(name: str, largest: bool) -> None:
    @op(
        name=name,
        inputs="input: T, dimension: Tidx",
        outputs="output: output_type",
        attrs="T: real|quantized|bool; Tidx: index|int16 = int32; output_type: index|int16|uint16 = int64",
        static="dimension",
        shape=_position_shape,
    )
    def kernel(xp: ArrayModule, input: Array, dimension: Array) -> Array:
        axis = dimension.item()
        if input.shape[axis] == 0:
            raise ShapeError(f"Reduction axis {axis} is empty in shape {bracketed(input.shape)}")
        if input.dtype.kind not in "iub":  # NaN never wins in TensorFlow, and always does in NumPy
            limits = ml_dtypes.finfo(input.dtype)
            input = xp.fmax(input, limits.min) if largest else xp.fmin(input, limits.max)
        return first_extreme(xp, input, axis, largest=largest)


_position_of_extreme("ArgMax", largest=True)
_position_of_extreme("ArgMin", largest=False)
