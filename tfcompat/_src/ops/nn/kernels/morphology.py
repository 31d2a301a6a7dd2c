"""Grayscale dilation, and cutting an image into patches."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads, shape_of
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import Op, op
from tfcompat._src.graph.shape_rules import ShapeError, merge_dim, merge_dims, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.nn.kernels.precision import lowest
from tfcompat._src.ops.nn.kernels.windows import Ints, Window, output_sizes, unimplemented, window_over
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, ArrayModule, Dims


def _check_lengths(rank: int, **lists: Sequence[int]) -> None:
    for name, values in lists.items():
        if len(values) != rank:
            raise ShapeError(f"The op requires the {name} attribute to contain {rank} values, but got: {len(values)}")


def _window(x: Array, shape: Ints, padding: str, **steps: Sequence[int]) -> Window:
    for name, values in steps.items():
        if values[0] != 1 or values[-1] != 1:
            raise unimplemented(f"Only support {name} across space.")
    rates = steps.get("rates", (1,) * x.ndim)
    return window_over(x.shape[1:-1], shape, tuple(steps["strides"][1:-1]), tuple(rates[1:-1]), padding)


def _dilated_shape(x: Tensor, filters: Tensor, *, strides: Ints, rates: Ints, padding: str) -> Dims:
    _check_lengths(4, strides=strides, rates=rates)
    batch, *sizes, depth = with_rank(x.dims, 4, "input must be 4-dimensional")
    *shape, own_depth = with_rank(filters.dims, 3, "filter must be 3-dimensional")
    depth = merge_dim(depth, own_depth, f"input and filter must have the same depth: {depth} vs {own_depth}")
    return (batch, *output_sizes(sizes, shape, strides[1:-1], rates[1:-1], padding), depth)


def _lifted_views(xp: ArrayModule, x: Array, filters: Array, window: Window) -> list[Array]:
    """What each tap sees plus its weight; the lowest finite value where it sees padding."""
    floor = lowest(x.dtype) if x.dtype.kind in "iu" else xp.nan_to_num(lowest(x.dtype))
    real = window.views(np, np.ones((1, *window.sizes, 1), bool), False)
    weights = filters.reshape(window.tap_count, -1)
    return [xp.where(real[tap], view + weights[tap], floor) for tap, view in enumerate(window.views(xp, x))]


_DILATION = "T: real; strides: list(int); rates: list(int); padding: 'SAME'|'VALID'"


@op(inputs="input: T, filter: T", outputs="output: T", attrs=_DILATION, shape=_dilated_shape)
def Dilation2D(xp: ArrayModule, input: Array, filter: Array, *, strides: Ints, rates: Ints, padding: str) -> Array:
    window = _window(input, filter.shape[:2], padding, strides=strides, rates=rates)
    return functools.reduce(xp.maximum, _lifted_views(xp, input, filter, window))


def _define_dilation_gradient(name: str, output: str, position: int) -> Op:
    def kernel(
        xp: ArrayModule, x: Array, filters: Array, grad: Array, *, strides: Ints, rates: Ints, padding: str
    ) -> Array:
        window = _window(x, filters.shape[:2], padding, strides=strides, rates=rates)
        choice = xp.stack(_lifted_views(xp, x, filters, window)).argmax(0)
        parts = [xp.where(choice == tap, grad, 0) for tap in range(window.tap_count)]
        return xp.stack(parts).sum((1, 2, 3)).reshape(filters.shape) if position else window.spread(xp, parts)

    def shape(x: Tensor, filters: Tensor, grad: Tensor, *, strides: Ints, rates: Ints, padding: str) -> Dims:
        expected = _dilated_shape(x, filters, strides=strides, rates=rates, padding=padding)
        merge_dims(expected, grad.dims, "out_backprop has incompatible size.")
        return (x, filters)[position].dims

    return op(name=name, inputs="input: T, filter: T, out_backprop: T", outputs=output, attrs=_DILATION, shape=shape)(
        kernel
    )


_DILATION_GRADIENTS = (
    _define_dilation_gradient("Dilation2DBackpropInput", "in_backprop: T", 0),
    _define_dilation_gradient("Dilation2DBackpropFilter", "filter_backprop: T", 1),
)


@Dilation2D.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [
        each(*node.inputs, grad, **node.attrs) if node.needs(i) else None for i, each in enumerate(_DILATION_GRADIENTS)
    ]


def _patches_shape(rank: int, x: Tensor, ksizes: Ints, strides: Ints, rates: Ints, padding: str) -> Dims:
    _check_lengths(rank, ksizes=ksizes, strides=strides, rates=rates)
    if min(ksizes) < 1:
        raise ShapeError(f"ksizes must be positive, got {list(ksizes)}")
    batch, *sizes, depth = with_rank(x.dims, rank, f"input must be {rank}-dimensional")
    out = output_sizes(sizes, ksizes[1:-1], strides[1:-1], rates[1:-1], padding)
    return (batch, *out, None if depth is None else depth * math.prod(ksizes[1:-1]))


def _patches(xp: ArrayModule, x: Array, padding: str, **steps: Ints) -> Array:
    window = _window(x, steps["ksizes"][1:-1], padding, **steps)
    return window.patches(xp, x).reshape(len(x), *window.out, window.tap_count * x.shape[-1])


@op(
    inputs="images: T",
    outputs="patches: T",
    attrs="ksizes: list(int); strides: list(int); rates: list(int); T: numeric|bool; padding: 'SAME'|'VALID'",
    shape=lambda x, *, ksizes, strides, rates, padding: _patches_shape(4, x, ksizes, strides, rates, padding),
    one_pass=True,
)
def ExtractImagePatches(
    xp: ArrayModule, images: Array, *, ksizes: Ints, strides: Ints, rates: Ints, padding: str
) -> Array:
    return _patches(xp, images, padding, ksizes=ksizes, strides=strides, rates=rates)


@op(
    inputs="input: T",
    outputs="patches: T",
    attrs="ksizes: list(int); strides: list(int); T: real; padding: 'SAME'|'VALID'",
    shape=lambda x, *, ksizes, strides, padding: _patches_shape(5, x, ksizes, strides, (1,) * 5, padding),
)
def ExtractVolumePatches(xp: ArrayModule, input: Array, *, ksizes: Ints, strides: Ints, padding: str) -> Array:
    return _patches(xp, input, padding, ksizes=ksizes, strides=strides)


@ExtractImagePatches.gradient
@ExtractVolumePatches.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    """Cuts an image of pixel numbers the same way, to learn where each value came from. Padding gets the number -1."""
    shape, rank = shape_of(node.inputs[0]), len(node.attrs["ksizes"])
    pixels = raw.Prod(shape[1:-1], 0)
    numbers = raw.Reshape(raw.Range(1, pixels + 1, 1), raw.ConcatV2([[1], shape[1:-1], [1]], 0))
    attrs = {name: value for name, value in node.attrs.items() if name != "T"}
    cut = ExtractImagePatches if rank == 4 else ExtractVolumePatches
    sources = raw.Reshape(raw.Cast(cut(numbers, **attrs), DstT=dtypes.int32), [-1]) - 1
    by_source = raw.Transpose(raw.Reshape(grad, [shape[0], raw.Size(sources), shape[-1]]), [1, 0, 2])
    return [raw.Reshape(raw.Transpose(raw.UnsortedSegmentSum(by_source, sources, pixels), [1, 0, 2]), shape)]
