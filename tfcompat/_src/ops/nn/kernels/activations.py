"""Rectifiers, their smooth relatives, and adding a bias."""

from collections.abc import Callable

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import Op, op
from tfcompat._src.graph.shape_rules import (
    bracketed,
    merge_dim,
    merge_dims,
    same_shape,
    with_rank,
    with_rank_at_least,
)
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.nn.kernels.precision import float_attr
from tfcompat._src.ops.shared.accumulating import total
from tfcompat._src.types.arrays import Array, ArrayModule, Dims

_BY_SIGN = 3  # the weight of NumPy's choice, which the processor cannot predict
_SELU_SCALE = 1.0507009873554805
_SELU_FLOOR = 1.7580993408473768


def _backprop_shape(gradients: Tensor, other: Tensor) -> Dims:
    return merge_dims(gradients.dims, other.dims, "Inputs to the gradient must be the same size")


def _forward(dtypes: str, **traits: int) -> Callable[[Callable[..., Array]], Op]:
    return op(
        inputs="features: T",
        outputs="activations: T",
        attrs=f"T: {dtypes}",
        shape=same_shape,
        elementwise=True,
        **traits,
    )


def _backward(dtypes: str, saved: str = "features", weight: int = 1) -> Callable[[Callable[..., Array]], Op]:
    return op(
        inputs=f"gradients: T, {saved}: T",
        outputs="backprops: T",
        attrs=f"T: {dtypes}",
        shape=_backprop_shape,
        weight=weight,
        elementwise=True,
    )


@_forward("real|qint8", monotonic=True)
def Relu(xp: ArrayModule, features: Array) -> Array:
    return xp.maximum(features, 0)


@_backward("real")
def ReluGrad(xp: ArrayModule, gradients: Array, features: Array) -> Array:
    return gradients * (features > 0)


@_forward("real", monotonic=True)
def Relu6(xp: ArrayModule, features: Array) -> Array:
    return xp.minimum(xp.maximum(features, 0), 6)


@_backward("real")
def Relu6Grad(xp: ArrayModule, gradients: Array, features: Array) -> Array:
    return gradients * ((features > 0) & (features < 6))


@_forward("floating = float32", weight=_BY_SIGN)
def LeakyRelu(xp: ArrayModule, features: Array, *, alpha: float = 0.2) -> Array:
    return xp.where(features > 0, features, features * float_attr(alpha))


@_backward("floating = float32", weight=_BY_SIGN)
def LeakyReluGrad(xp: ArrayModule, gradients: Array, features: Array, *, alpha: float = 0.2) -> Array:
    return xp.where(features > 0, gradients, gradients * float_attr(alpha))


@_forward("floating", monotonic=True, weight=_BY_SIGN)
def Elu(xp: ArrayModule, features: Array) -> Array:
    return xp.where(features < 0, xp.expm1(features), features)


@_backward("floating", "outputs", weight=_BY_SIGN)
def EluGrad(xp: ArrayModule, gradients: Array, outputs: Array) -> Array:
    return xp.where(outputs < 0, (outputs + 1) * gradients, gradients)


@_forward("floating", monotonic=True, weight=_BY_SIGN)
def Selu(xp: ArrayModule, features: Array) -> Array:
    return xp.where(features < 0, _SELU_FLOOR * xp.expm1(features), _SELU_SCALE * features)


@_backward("floating", "outputs", weight=_BY_SIGN)
def SeluGrad(xp: ArrayModule, gradients: Array, outputs: Array) -> Array:
    return xp.where(outputs < 0, (outputs + _SELU_FLOOR) * gradients, _SELU_SCALE * gradients)


@_forward("floating", monotonic=True)
def Softplus(xp: ArrayModule, features: Array) -> Array:
    return xp.maximum(features, 0) + xp.log1p(xp.exp(-xp.abs(features)))


@_backward("floating")
def SoftplusGrad(xp: ArrayModule, gradients: Array, features: Array) -> Array:
    return gradients / (1 + xp.exp(-features))


@_forward("floating", monotonic=True)
def Softsign(xp: ArrayModule, features: Array) -> Array:
    return features / (1 + xp.abs(features))


@_backward("floating")
def SoftsignGrad(xp: ArrayModule, gradients: Array, features: Array) -> Array:
    return gradients / xp.square(1 + xp.abs(features))


def _slope_gradient(backward: Op, saved: str) -> Callable[[Operation, Tensor], Grads]:
    def gradient(node: Operation, grad: Tensor) -> Grads:
        return [backward(grad, getattr(node, saved)[0], **node.attrs)]

    return gradient


for _activation, _slope in ((Relu, ReluGrad), (Relu6, Relu6Grad), (Elu, EluGrad), (Selu, SeluGrad)):
    _activation.gradient(_slope_gradient(_slope, "outputs"))
for _activation, _slope in ((LeakyRelu, LeakyReluGrad), (Softsign, SoftsignGrad)):
    _activation.gradient(_slope_gradient(_slope, "inputs"))


def _piecewise_linear_gradient(backward: Op) -> Callable[[Operation, Tensor], Grads]:
    return lambda node, grad: [backward(grad, node.inputs[1], **node.attrs), raw.ZerosLike(node.inputs[1])]


def _exponential_tail_gradient(backward: Op) -> Callable[[Operation, Tensor], Grads]:
    def gradient(node: Operation, grad: Tensor) -> Grads:
        gradients, outputs = node.inputs
        return backward(grad, outputs), raw.SelectV2(raw.Less(outputs, 0), grad * gradients, raw.ZerosLike(outputs))

    return gradient


for _slope in (ReluGrad, Relu6Grad, LeakyReluGrad):
    _slope.gradient(_piecewise_linear_gradient(_slope))
for _slope in (EluGrad, SeluGrad):
    _slope.gradient(_exponential_tail_gradient(_slope))


@Softplus.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [grad * raw.Sigmoid(node.inputs[0])]


@SoftplusGrad.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    gradients, features = node.inputs
    return SoftplusGrad(grad, features), grad * gradients * raw.Sigmoid(features) * raw.Sigmoid(-features)


@SoftsignGrad.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    features = node.inputs[1]
    return SoftsignGrad(grad, features), -2 * grad * node.outputs[0] * raw.Sign(features) / (1 + raw.Abs(features))


def _channel_axis(data_format: str) -> int:
    return 1 if data_format == "NCHW" else -1


def _biased_shape(value: Tensor, bias: Tensor, *, data_format: str = "NHWC") -> Dims:
    dims, axis = value.dims, _channel_axis(data_format)
    if dims is not None and len(dims) > 1 and bias.dims == (dims[axis],):
        return dims
    with_rank_at_least(dims, 2, f"Input tensor must be at least 2D: {bracketed(dims)}")
    (size,) = with_rank(bias.dims, 1, f"Biases must be 1D: {bracketed(bias.dims)}")
    if dims is None:
        return None
    at_run = "Must provide as many biases as the last dimension of the input tensor: "
    merged = list(dims)
    merged[axis] = merge_dim(dims[axis], size, f"{at_run}{bracketed(bias.dims)} vs. {bracketed(dims)}")
    return tuple(merged)


_BIAS_ATTRS = "T: numeric|quantized; data_format: 'NHWC'|'NCHW' = 'NHWC'"


@op(inputs="value: T, bias: T", outputs="output: T", attrs=_BIAS_ATTRS, shape=_biased_shape)
def BiasAdd(xp: ArrayModule, value: Array, bias: Array, *, data_format: str) -> Array:
    return value + (bias.reshape(bias.shape + (1,) * (value.ndim - 2)) if data_format == "NCHW" else bias)


@op(inputs="value: T, bias: T", outputs="output: T", attrs="T: numeric|quantized", shape=_biased_shape)
def BiasAddV1(xp: ArrayModule, value: Array, bias: Array) -> Array:
    return value + bias


def _bias_shape(out_backprop: Tensor, *, data_format: str) -> Dims:
    dims = with_rank_at_least(out_backprop.dims, 2, "Input tensor must be at least 2D")
    return (None if dims is None else dims[_channel_axis(data_format)],)


@op(inputs="out_backprop: T", outputs="output: T", attrs=_BIAS_ATTRS, shape=_bias_shape)
def BiasAddGrad(xp: ArrayModule, out_backprop: Array, *, data_format: str) -> Array:
    others = np.delete(np.arange(out_backprop.ndim), _channel_axis(data_format))
    return total(xp, out_backprop, tuple(others.tolist()))


@BiasAddV1.gradient
@BiasAdd.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return grad, BiasAddGrad(grad, data_format=node.attrs.get("data_format")) if node.needs(1) else None


@BiasAddGrad.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    zeros = raw.ZerosLike(node.inputs[0])
    return [BiasAdd(zeros, grad, data_format=node.attrs["data_format"])]
