"""Max and average pooling in two and three dimensions, with their gradient ops."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads, shape_of
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import Op, op
from tfcompat._src.graph.shape_rules import ShapeError, bracketed, compatible, known_value, shape_value, with_rank
from tfcompat._src.graph.tensor import EagerTensor, Tensor, TensorLike
from tfcompat._src.ops.nn.kernels import pool_windows
from tfcompat._src.ops.nn.kernels.windows import (
    Ints,
    Window,
    array_from_last,
    array_to_last,
    explicit_pairs,
    from_last,
    output_sizes,
    to_last,
    unimplemented,
    window_over,
)
from tfcompat._src.ops.shared.accumulating import extreme
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, combine_at
from tfcompat._src.types.checks import require_each


class Pool(NamedTuple):
    """A pooling op's checked attributes, ordered as batch, space, channels."""

    ksize: Ints
    strides: Ints
    padding: Any
    data_format: str

    def output_dims(self, dims: Dims) -> Dims:
        rank = len(self.ksize)
        dims = to_last(with_rank(dims, rank, f"tensor_in must be {rank}-dimensional"), self.data_format)
        padding = self.padding if isinstance(self.padding, str) else ((0, 0), *self.padding, (0, 0))
        return from_last(output_sizes(dims, self.ksize, self.strides, (1,) * rank, padding), self.data_format)

    def check_pooled(self, input_dims: Dims, dims: Dims, name: str) -> None:
        with_rank(dims, len(self.ksize), f"{name} must be {len(self.ksize)}-dimensional")
        if not compatible(expected := self.output_dims(input_dims), dims):
            raise ShapeError(f"Expected {name} shape to be {bracketed(expected)}, but got {bracketed(dims)}")

    def window(self, dims: Ints) -> Window:
        if self.ksize[0] != 1 or self.strides[0] != 1:
            raise unimplemented("Pooling is not yet supported on the batch dimension.")
        if self.ksize[-1] != 1 or self.strides[-1] != 1:
            raise unimplemented("Non-spatial pooling is not yet supported by this op.")
        for pair, size in zip(() if isinstance(self.padding, str) else self.padding, self.ksize[1:]):
            for side, amount in zip(("Left", "Right"), pair):
                if amount >= size:
                    raise ShapeError(f"{side} padding {amount} needs to be smaller than the window size {size}")
        sizes = to_last(dims, self.data_format)[1:-1]
        return window_over(sizes, self.ksize[1:-1], self.strides[1:-1], (1,) * len(sizes), self.padding)

    def apply(self, function: Callable[..., Array], xp: ArrayModule, dims: Ints, *arrays: Array) -> Array:
        """Calls a function of `pool_windows` for an input of `dims`."""
        result = function(xp, *(array_to_last(x, self.data_format) for x in arrays), self.window(dims))
        return array_from_last(result, self.data_format)


@functools.lru_cache(maxsize=1024)
def _pool(rank: int, ksize: Ints, strides: Ints, padding: str, explicit_paddings: Ints, data_format: str) -> Pool:
    if data_format == "NCHW_VECT_C":
        raise ShapeError("The NCHW_VECT_C layout is not supported for CPU devices or any other; use NHWC or NCHW.")
    for name, values in (("strides", strides), ("ksize", ksize)):
        if len(values) != rank:
            raise ShapeError(
                f"The op requires the {name} attribute to contain {rank} values, but got: {len(values)}",
                f"Sliding window {name} field must specify {rank} dimensions",
            )
    if min(ksize) <= 0 or max(ksize) >= 2**31:
        raise ShapeError(f"Sliding window ksize must be positive. Each ksize must be a positive int32 value: {ksize}")
    ksize, pairs = to_last(ksize, data_format), explicit_pairs(padding, explicit_paddings, rank, data_format)
    return Pool(ksize, to_last(strides, data_format), pairs, data_format)


def _pool_of(rank: int, attrs: dict[str, Any]) -> Pool:
    explicit, data_format = attrs.get("explicit_paddings", ()), attrs.get("data_format", "NHWC")
    return _pool(rank, attrs["ksize"], attrs["strides"], attrs["padding"], explicit, data_format)


def _define(
    name: str,
    rank: int,
    inputs: str,
    attrs: str,
    compute: Callable[..., Array],
    shape: Callable[..., Dims],
    static: str = "",
) -> Op:
    """`compute` and `shape` take the Pool first. A V2 op has its ksize and strides as its last two inputs."""
    dynamic = name.endswith("V2")

    def settle(values: Sequence[Any], attrs: dict[str, Any]) -> Pool:
        return _pool_of(rank, attrs | {key: tuple(v.tolist()) for key, v in zip(("ksize", "strides"), values)})

    def kernel(xp: ArrayModule, *arrays: Array, **attrs: Any) -> Array:
        if dynamic:
            return compute(settle(arrays[-2:], attrs), xp, *arrays[:-2])
        return compute(_pool_of(rank, attrs), xp, *arrays)

    def rule(*tensors: Tensor, **attrs: Any) -> Dims:
        if not dynamic:
            return shape(_pool_of(rank, attrs), *tensors)
        for each in tensors[-2:]:
            with_rank(each.dims, 1)
        values = [known_value(each) for each in tensors[-2:]]
        return (None,) * rank if any(v is None for v in values) else shape(settle(values, attrs), *tensors[:-2])

    if dynamic:
        inputs, static = f"{inputs}, ksize: int32, strides: int32", "ksize strides"
    else:
        attrs = f"ksize: list(int); strides: list(int); {attrs}"
    defined = op(name=name, inputs=inputs, outputs="output: T", attrs=attrs, shape=rule, static=static)(kernel)
    defined.kernel_attr_names = defined.attrs_taken_by(kernel)
    return defined


def _pooled_shape(pool: Pool, x: Tensor) -> Dims:
    dims = pool.output_dims(x.dims)
    # A graph refuses a window that is larger than its input, though running gives an empty result.
    if pool.padding == "VALID" and x.dims is not None and not isinstance(x, EagerTensor):
        for size, extent in zip(to_last(x.dims, pool.data_format)[1:-1], pool.ksize[1:]):
            if size is not None and size < extent:
                raise ShapeError(f"Negative dimension size caused by subtracting {extent} from {size}")
    return dims


def _maximum(pool: Pool, xp: ArrayModule, x: Array) -> Array:
    if (depth := pool.ksize[-1]) == 1:
        return pool.apply(pool_windows.maximum, xp, x.shape, x)
    x = array_to_last(x, pool.data_format)
    if set(pool.ksize[:-1] + pool.strides[:-1]) != {1}:
        raise unimplemented("MaxPooling supports exactly one of pooling across depth or pooling across width/height.")
    if x.shape[-1] % depth:
        raise unimplemented("Depthwise max pooling requires the depth window to evenly divide the input depth")
    if pool.strides[-1] != depth:
        raise unimplemented("Depthwise max pooling requires the depth window to equal the depth stride")
    groups = x.reshape(*x.shape[:-1], x.shape[-1] // depth, depth)
    return array_from_last(extreme(xp, groups, (-1,), False, largest=True), pool.data_format)


def _maximum_gradient(pool: Pool, xp: ArrayModule, x: Array, pooled: Array, grad: Array) -> Array:
    return pool.apply(pool_windows.maximum_gradient, xp, x.shape, x, grad)


def _maximum_gradient_shape(pool: Pool, x: Tensor, pooled: Tensor, grad: Tensor) -> Dims:
    pool.check_pooled(x.dims, pooled.dims, "orig_output")
    pool.check_pooled(x.dims, grad.dims, "grad")
    return with_rank(x.dims, len(pool.ksize))


def _at_maximum(pool: Pool, xp: ArrayModule, x: Array, pooled: Array, grad: Array) -> Array:
    def pick(xp: ArrayModule, x: Array, grad: Array, window: Window) -> Array:
        return pool_windows.take_positions(xp, grad, pool_windows.maximum_positions(xp, x, window))

    return pool.apply(pick, xp, x.shape, x, grad) if pooled.size else pooled


def _at_maximum_shape(pool: Pool, x: Tensor, pooled: Tensor, grad: Tensor) -> Dims:
    pool.check_pooled(x.dims, pooled.dims, "orig_output")
    if not compatible(x.dims, grad.dims):
        raise ShapeError(f"Expected grad shape to be {bracketed(x.dims)}, but got {bracketed(grad.dims)}")
    return pool.output_dims(x.dims)


def _call(target: Op, node: Operation, *inputs: TensorLike) -> Tensor:
    """Applies `target` with the window of `node`."""
    if node.attrs["padding"] == "EXPLICIT" and "explicit_paddings" not in target.attrs:
        raise LookupError(f"{node.type} with explicit padding has no gradient.")
    attrs = {key: value for key, value in node.attrs.items() if key in target.attrs and key[0] != "T"}
    return target(*inputs, *node.inputs[len(node.inputs) - len(target.inputs) + len(inputs) :], **attrs)


def _max_pool_family(names: str, rank: int, attrs: Sequence[str]) -> None:
    forward_name, backward_name, second_name = names.split()
    saved = "orig_input: {0}, orig_output: {0}, grad: T"
    mixed = saved.format("TInput" if "TInput" in attrs[1] else "T")
    forward = _define(forward_name, rank, "input: T", attrs[0], _maximum, _pooled_shape)
    backward = _define(backward_name, rank, mixed, attrs[1], _maximum_gradient, _maximum_gradient_shape)
    second = _define(second_name, rank, saved.format("T"), attrs[2], _at_maximum, _at_maximum_shape)
    for_window = [None] * (len(forward.inputs) - 1)

    def transposed_by(other: Op) -> Callable[[Operation, Tensor], Grads]:
        def gradient(node: Operation, grad: Tensor) -> Grads:
            x, pooled = node.inputs[:2]
            return raw.ZerosLike(x), raw.ZerosLike(pooled), _call(other, node, x, pooled, grad), *for_window

        return gradient

    forward.gradient(lambda node, grad: [_call(backward, node, node.inputs[0], node.outputs[0], grad), *for_window])
    backward.gradient(transposed_by(second))
    second.gradient(transposed_by(backward))


_PLANAR = "padding: 'SAME'|'VALID'; data_format: 'NHWC'|'NCHW' = 'NHWC'"
_EXPLICIT = _PLANAR.replace("'VALID'", "'VALID'|'EXPLICIT'; explicit_paddings: list(int) = []")
_SOLID = "padding: 'SAME'|'VALID'; data_format: 'NDHWC'|'NCDHW' = 'NDHWC'"
_POOLABLE = "T: floating|signed|qint8|uint16|uint8 = float32"
_max_pool_family(
    "MaxPool MaxPoolGrad MaxPoolGradGrad",
    4,
    [f"{_EXPLICIT}; {_POOLABLE}", f"{_EXPLICIT}; T: real = float32", f"{_PLANAR}; T: real"],
)
_max_pool_family(
    "MaxPoolV2 MaxPoolGradV2 MaxPoolGradGradV2",
    4,
    [f"{_PLANAR}; {_POOLABLE}", f"{_PLANAR}; T: real = float32", f"{_PLANAR}; T: real"],
)
_max_pool_family(
    "MaxPool3D MaxPool3DGrad MaxPool3DGradGrad",
    5,
    [f"{_SOLID}; T: floating", f"{_SOLID}; T: floating = float32; TInput: floating = float32", f"{_SOLID}; T: real"],
)


def _average(pool: Pool, xp: ArrayModule, x: Array) -> Array:
    return pool.apply(pool_windows.average, xp, x.shape, x)


def _average_gradient(pool: Pool, xp: ArrayModule, sizes: Array, grad: Array) -> Array:
    if (sizes < 0).any():
        raise ShapeError(f"Dimension {sizes.min()} must be >= 0")
    pool.check_pooled(dims := tuple(sizes.tolist()), grad.shape, "grad")
    return pool.apply(pool_windows.average_gradient, xp, dims, grad)


def _average_gradient_shape(pool: Pool, sizes: Tensor, grad: Tensor) -> Dims:
    at_run = f"orig_input_shape must be 1-dimensional and {len(pool.ksize)} elements"
    with_rank(sizes.dims, 1, at_run)
    return with_rank(shape_value(sizes), len(pool.ksize), at_run)


def _average_pool_family(name: str, rank: int, input_name: str, attrs: str) -> None:
    attrs, inputs = f"{attrs}; T: floating", "orig_input_shape: int32, grad: T"
    forward = _define(name, rank, f"{input_name}: T", attrs, _average, _pooled_shape)
    backward = _define(
        f"{name}Grad", rank, inputs, attrs, _average_gradient, _average_gradient_shape, "orig_input_shape"
    )
    forward.gradient(lambda node, grad: [_call(backward, node, shape_of(node.inputs[0]), grad)])
    backward.gradient(lambda node, grad: [None, _call(forward, node, grad)])


_average_pool_family("AvgPool", 4, "value", _PLANAR)
_average_pool_family("AvgPool3D", 5, "input", _SOLID)

_WITH_ARGMAX = (
    "ksize: list(int); strides: list(int); Targmax: index{}; padding: 'SAME'|'VALID'; "
    "include_batch_in_index: bool = False; T: real"
)


def _image_offsets(shape: Ints) -> Array:
    return np.arange(shape[0]).reshape(-1, 1, 1, 1) * math.prod(shape[1:])


@op(
    inputs="input: T",
    outputs="output: T, argmax: Targmax",
    attrs=_WITH_ARGMAX.format(" = int64"),
    shape=lambda x, **attrs: [_pool_of(4, attrs).output_dims(x.dims)] * 2,
)
def MaxPoolWithArgmax(
    xp: ArrayModule,
    input: Array,
    *,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: str,
    include_batch_in_index: bool,
) -> tuple[Array, Array]:
    window = _pool(4, ksize, strides, padding, (), "NHWC").window(input.shape)
    pooled = pool_windows.maximum(xp, input, window)
    positions = pool_windows.maximum_positions(xp, input, window) if pooled.size else pooled
    return pooled, positions + _image_offsets(input.shape) if include_batch_in_index else positions


def _flat_positions(xp: ArrayModule, x: Array, argmax: Array, include_batch: bool) -> Array:
    flat = argmax if include_batch else argmax + _image_offsets(x.shape)
    require_each(xp, (flat >= 0) & (flat < x.size), flat, lambda _, index: f"Invalid output gradient index: {index}")
    return flat


def _argmax_gradient_shape(x: Tensor, grad: Tensor, argmax: Tensor, **attrs: Any) -> Dims:
    _pool_of(4, attrs).check_pooled(x.dims, grad.dims, "grad")
    _pool_of(4, attrs).check_pooled(x.dims, argmax.dims, "argmax")
    return with_rank(x.dims, 4)


def _at_argmax_shape(x: Tensor, grad: Tensor, argmax: Tensor, **attrs: Any) -> Dims:
    _pool_of(4, attrs).check_pooled(x.dims, argmax.dims, "argmax")
    return _at_maximum_shape(_pool_of(4, attrs), x, argmax, grad)


_BY_ARGMAX: dict[str, Any] = {
    "inputs": "input: T, grad: T, argmax: Targmax",
    "outputs": "output: T",
    "attrs": _WITH_ARGMAX.format(""),
}


@op(shape=_argmax_gradient_shape, **_BY_ARGMAX)
def MaxPoolGradWithArgmax(
    xp: ArrayModule, input: Array, grad: Array, argmax: Array, *, include_batch_in_index: bool
) -> Array:
    flat = _flat_positions(xp, input, argmax, include_batch_in_index)
    return combine_at(xp.zeros(input.size, grad.dtype), flat, grad).reshape(input.shape)


@op(shape=_at_argmax_shape, **_BY_ARGMAX)
def MaxPoolGradGradWithArgmax(
    xp: ArrayModule, input: Array, grad: Array, argmax: Array, *, include_batch_in_index: bool
) -> Array:
    return grad.reshape(-1)[_flat_positions(xp, input, argmax, include_batch_in_index)]


@MaxPoolWithArgmax.gradient
def _(node: Operation, grad: Tensor, argmax_grad: Tensor | None) -> Grads:
    return [_call(MaxPoolGradWithArgmax, node, node.inputs[0], grad, node.outputs[1])]


@MaxPoolGradWithArgmax.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return None, _call(MaxPoolGradGradWithArgmax, node, node.inputs[0], grad, node.inputs[2]), None


@MaxPoolGradGradWithArgmax.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return None, _call(MaxPoolGradWithArgmax, node, node.inputs[0], grad, node.inputs[2]), None
