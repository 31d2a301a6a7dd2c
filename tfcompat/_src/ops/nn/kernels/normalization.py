"""Fused batch normalization and local response normalization."""

import math
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, bracketed, merge_dim, merge_dims, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.nn.kernels.precision import float_attr
from tfcompat._src.ops.nn.kernels.windows import channels_first, from_last, to_last
from tfcompat._src.ops.shared.accumulating import total
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, ArrayModule, Dims


def _other_axes(data_format: str) -> tuple[int, ...]:
    return to_last(range(len(data_format)), data_format)[:-1]  # type: ignore[no-any-return]


def _per_channel(vector: Array, data_format: str) -> Array:
    return vector.reshape(from_last((1,) * (len(data_format) - 1) + vector.shape, data_format))


def _channel_dims(x: Dims, data_format: str, **vectors: tuple[Dims, str]) -> tuple[Dims, Dims]:
    """The dims of the images and of a per-channel vector. Each of `vectors` is its dims and a preamble for errors."""
    dims = list(with_rank(x, len(data_format), f"input must be 4 or 5-dimensional: {bracketed(x)}"))
    axis = 1 if channels_first(data_format) else -1
    for name, (own, when) in vectors.items():
        (size,) = with_rank(own, 1, f"{name} must be 1-dimensional: {bracketed(own)}")
        at_run = f"{when}{name} must have the same number of elements as the channels of x, got {size} and {dims[axis]}"
        dims[axis] = merge_dim(dims[axis], size, at_run)
    return tuple(dims), (dims[axis],)


def _batch_norm(
    xp: ArrayModule,
    x: Array,
    scale: Array,
    offset: Array,
    mean: Array,
    variance: Array,
    *,
    epsilon: float = 0.0001,
    exponential_avg_factor: float = 1.0,
    data_format: str,
    is_training: bool = True,
) -> tuple[Array, ...]:
    axes = _other_axes(data_format)
    used_mean, used_variance = mean, variance
    if is_training:
        count = math.prod(x.shape[axis] for axis in axes)
        used_mean = total(xp, x, axes) / count
        used_variance = total(xp, xp.square(x - _per_channel(used_mean, data_format)), axes) / count
        unbiased = used_variance * (count / max(count - 1, 1))
        if (rate := float_attr(exponential_avg_factor)) == 1:
            mean, variance = used_mean, unbiased
        else:
            mean, variance = (1 - rate) * mean + rate * used_mean, (1 - rate) * variance + rate * unbiased
    factor = _per_channel(scale / xp.sqrt(used_variance + float_attr(epsilon)), data_format)
    y = (x - _per_channel(used_mean, data_format)) * factor + _per_channel(offset, data_format)
    return y, mean, variance, used_mean, used_variance


def _batch_norm_shapes(
    x: Tensor, scale: Tensor, offset: Tensor, mean: Tensor, variance: Tensor, **attrs: Any
) -> list[Dims]:
    vectors = {"scale": (scale.dims, ""), "offset": (offset.dims, "")}
    if not attrs["is_training"] or attrs["exponential_avg_factor"] != 1:
        when = "When exponential_avg_factor != 1, " if attrs["is_training"] else "When is_training=false, "
        vectors |= {"mean": (mean.dims, when), "variance": (variance.dims, when)}
    dims, channels = _channel_dims(x.dims, attrs["data_format"], **vectors)
    return [dims] + [channels] * 4


def _batch_norm_gradient(
    xp: ArrayModule,
    grad: Array,
    x: Array,
    scale: Array,
    mean: Array,
    variance: Array,
    *_: Array,
    epsilon: float = 0.0001,
    data_format: str,
    is_training: bool = True,
) -> tuple[Array, ...]:
    axes = _other_axes(data_format)
    inverse = 1 / xp.sqrt(variance + float_attr(epsilon))
    centred = x - _per_channel(mean, data_format)
    scale_grad, offset_grad = total(xp, grad * centred, axes) * inverse, total(xp, grad, axes)
    if is_training:
        count = math.prod(x.shape[axis] for axis in axes)
        through_variance = centred * _per_channel(scale_grad * inverse / count, data_format)
        grad = grad - _per_channel(offset_grad / count, data_format) - through_variance
    unused = xp.zeros(0, scale.dtype)
    return grad * _per_channel(scale * inverse, data_format), scale_grad, offset_grad, unused, unused


def _gradient_shapes(
    grad: Tensor, x: Tensor, scale: Tensor, mean: Tensor, variance: Tensor, *_: Tensor, data_format: str
) -> list[Dims]:
    at_run = f"x and y_backprop must have same shape, but have {bracketed(x.dims)} and {bracketed(grad.dims)}"
    vectors = {"scale": (scale.dims, ""), "reserve_space_1": (mean.dims, ""), "reserve_space_2": (variance.dims, "")}
    dims, channels = _channel_dims(merge_dims(x.dims, grad.dims, at_run), data_format, **vectors)
    return [dims, channels, channels, (0,), (0,)]


def _second_gradient(
    node: Operation, x_cotangent: Tensor, scale_cotangent: Tensor, offset_cotangent: Tensor, *_: Tensor | None
) -> Grads:
    """The gradient of the gradient op. In training the statistics are functions of `x`."""
    data_format, epsilon = node.attrs["data_format"], node.attrs["epsilon"]
    axes, shape = list(_other_axes(data_format)), list(from_last([1] * (len(data_format) - 1) + [-1], data_format))
    grad, x, cotangent = (raw.Cast(each, DstT=dtypes.float32) for each in (*node.inputs[:2], x_cotangent))
    vectors = (*node.inputs[2:5], scale_cotangent, offset_cotangent)
    scale, mean, variance, scale_cotangent, offset_cotangent = (raw.Reshape(each, shape) for each in vectors)

    def average(values: Tensor) -> Tensor:
        return raw.Mean(values, axes, keep_dims=True)

    def project(values: Tensor) -> Tensor:
        return values - average(values) - unit * average(values * unit) if node.attrs["is_training"] else values

    if node.attrs["is_training"]:
        mean = average(x)
        variance = average(raw.SquaredDifference(x, mean))
    inverse = raw.Rsqrt(variance + epsilon)
    unit, factor = (x - mean) * inverse, scale * inverse
    by_grad = factor * project(cotangent) + scale_cotangent * unit + offset_cotangent
    overlap = cotangent * project(grad)
    if node.attrs["is_training"]:
        by_unit = scale_cotangent * grad - factor * (
            cotangent * average(grad * unit) + grad * average(cotangent * unit)
        )
        by_x = inverse * (project(by_unit) - factor * average(overlap) * unit)
    else:
        by_x = scale_cotangent * grad * inverse
    dtype = node.inputs[0].dtype
    results = raw.Cast(by_grad, DstT=dtype), raw.Cast(by_x, DstT=dtype), raw.Sum(overlap * inverse, axes)
    return *results, *[None] * (len(node.inputs) - 3)


def _batch_norm_v3(
    xp: ArrayModule,
    *arrays: Array,
    epsilon: float = 0.0001,
    exponential_avg_factor: float = 1.0,
    data_format: str,
    is_training: bool = True,
) -> tuple[Array, ...]:
    options: dict[str, Any] = {"exponential_avg_factor": exponential_avg_factor, "is_training": is_training}
    return *_batch_norm(xp, *arrays, epsilon=epsilon, data_format=data_format, **options), xp.zeros((), "float32")


def _define_batch_norm(version: str, types: str, statistic: str) -> None:
    spare = version == "V3"
    formats = "'NHWC'|'NCHW'|'NDHWC'|'NCDHW'" if spare else "'NHWC'|'NCHW'"
    attrs = f"{types}; epsilon: float = 0.0001; {{}}; data_format: {formats} = 'NHWC'"

    def typed(names: str) -> str:
        return ", ".join(f"{name}: {statistic}" for name in names.split())

    saved = typed("reserve_space_1 reserve_space_2" + " reserve_space_3" * spare)
    forward = op(
        name=f"FusedBatchNorm{version}",
        inputs=f"x: T, {typed('scale offset mean variance')}",
        outputs=f"y: T, {typed('batch_mean batch_variance')}, {saved}",
        attrs=attrs.format("exponential_avg_factor: float = 1"),
        shape=lambda *tensors, **attrs: _batch_norm_shapes(*tensors, **attrs) + [None] * spare,
    )(_batch_norm_v3 if spare else _batch_norm)
    unused = typed(f"reserve_space_{3 + spare} reserve_space_{4 + spare}")
    backward = op(
        name=f"FusedBatchNormGrad{version}",
        inputs=f"y_backprop: T, x: T, scale: {'float32' if version else 'T'}, {saved}",
        outputs=f"x_backprop: T, {typed('scale_backprop offset_backprop')}, {unused}",
        attrs=attrs.format(""),
        shape=_gradient_shapes,
    )(_batch_norm_gradient)

    @forward.gradient
    def _(node: Operation, grad: Tensor, *_: Tensor | None) -> Grads:
        statistics = node.outputs[3:5] if node.attrs["is_training"] else node.inputs[3:5]
        options = {name: node.attrs[name] for name in ("epsilon", "data_format", "is_training")}
        return *backward(grad, *node.inputs[:2], *statistics, *node.outputs[5:], **options)[:3], None, None

    backward.gradient(_second_gradient)


_define_batch_norm("", "T: float32", "T")
_define_batch_norm("V2", "T: bfloat16|float16|float32; U: float32", "U")
_define_batch_norm("V3", "T: bfloat16|float16|float32; U: bfloat16|float32", "U")


def _global_shape(t: Tensor, *vectors: Tensor) -> Dims:
    return _channel_dims(t.dims, "NHWC", **{f"input {i}": (each.dims, "") for i, each in enumerate(vectors, 1)})[0]


@op(inputs="t: T, m: T, v: T, beta: T, gamma: T", outputs="result: T", attrs="T: floating", shape=_global_shape)
def BatchNormWithGlobalNormalization(
    xp: ArrayModule,
    t: Array,
    m: Array,
    v: Array,
    beta: Array,
    gamma: Array,
    *,
    variance_epsilon: float,
    scale_after_normalization: bool,
) -> Array:
    """The batch norm of the oldest frozen graphs, such as Inception's."""
    return (t - m) * ((gamma if scale_after_normalization else 1) / xp.sqrt(v + float_attr(variance_epsilon))) + beta


@BatchNormWithGlobalNormalization.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    t, m, v, _, gamma = node.inputs
    inverse, scaled = raw.Rsqrt(v + node.attrs["variance_epsilon"]), node.attrs["scale_after_normalization"]
    factor = inverse * gamma if scaled else inverse
    summed, moment = raw.Sum(grad, [0, 1, 2]), raw.Sum(grad * (t - m), [0, 1, 2])
    gamma_grad = moment * inverse if scaled else raw.ZerosLike(gamma)
    return grad * factor, -summed * factor, -0.5 * moment * factor * raw.Square(inverse), summed, gamma_grad


def _neighbour_sums(xp: ArrayModule, x: Array, radius: int) -> Array:
    depth = x.shape[-1]
    radius = min(radius, depth)
    padded = xp.pad(x, [(0, 0)] * 3 + [(radius, radius)])
    return sum(padded[..., start : start + depth] for start in range(2 * radius + 1))


def _lrn_shape(*tensors: Tensor, depth_radius: int) -> Dims:
    if depth_radius < 0:
        raise ShapeError(f"depth_radius must not be negative, got {depth_radius}")
    dims = None
    for tensor in tensors:
        own = with_rank(tensor.dims, 4, "inputs must be 4-dimensional")
        dims = merge_dims(dims, own, "input_grads, input_image, and out_image should have the same shape")
    return dims


_LRN: dict[str, Any] = {
    "outputs": "output: T",
    "attrs": "depth_radius: int = 5; bias: float = 1; alpha: float = 1; beta: float = 0.5;"
    "T: bfloat16|float16|float32 = float32",
    "shape": _lrn_shape,
    "weight": 3,
}


def _inverse_power(xp: ArrayModule, x: Array, beta: float) -> Array:
    """x ** -beta. Roots are several times quicker than a power, and cover the usual choices."""
    if beta in (0.5, 0.75):
        root = xp.sqrt(x)
        return 1 / (root if beta == 0.5 else root * xp.sqrt(root))
    return x**-beta


@op(inputs="input: T", **_LRN)
def LRN(xp: ArrayModule, input: Array, *, depth_radius: int, bias: float, alpha: float, beta: float) -> Array:
    return input * _inverse_power(xp, bias + alpha * _neighbour_sums(xp, input * input, depth_radius), beta)


@op(inputs="input_grads: T, input_image: T, output_image: T", **_LRN)
def LRNGrad(
    xp: ArrayModule, grad: Array, x: Array, y: Array, *, depth_radius: int, bias: float, alpha: float, beta: float
) -> Array:
    norm = bias + alpha * _neighbour_sums(xp, x * x, depth_radius)
    shared = _neighbour_sums(xp, grad * y / norm, depth_radius)
    return grad * _inverse_power(xp, norm, beta) - 2 * alpha * beta * x * shared


@LRN.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [LRNGrad(grad, node.inputs[0], node.outputs[0], **node.attrs)]
