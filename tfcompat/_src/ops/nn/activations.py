"""Activations, softmax and biases."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeVar

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.overloads import Family, add_to_family, overloadable
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.math import matmul
from tfcompat._src.ops.nn.dropout import dropout as dropout
from tfcompat._src.ops.nn.dropout import dropout_v1 as dropout_v1
from tfcompat._src.types import dtypes, errors
from tfcompat._src.util.decorators import deprecated_argument_lookup

Result = TypeVar("Result", Tensor, tuple[Tensor, ...])


@overloadable
def relu(features: TensorLike, name: str | None = None) -> Tensor:
    """`max(features, 0)` for each element, of floats or integers.

    NaN stays NaN, and the gradient at 0 is 0.

    >>> tf.nn.relu([-2.0, 0.0, 3.0]).numpy().tolist()
    [0.0, 0.0, 3.0]
    """
    return raw.Relu(features, name=name)


@overloadable
def elu(features: TensorLike, name: str | None = None) -> Tensor:
    """Positive elements as they are, and `exp(x) - 1` for the others. Takes floats only."""
    return raw.Elu(features, name=name)


@overloadable
def selu(features: TensorLike, name: str | None = None) -> Tensor:
    """A scaled `elu`: about `1.0507 * x` above 0, and `1.7581 * (exp(x) - 1)` below. Takes floats only."""
    return raw.Selu(features, name=name)


@overloadable
def softplus(features: TensorLike, name: str | None = None) -> Tensor:
    """`log(1 + exp(x))` for each element, computed so that a large `x` does not overflow."""
    return raw.Softplus(features, name=name)


@overloadable
def softsign(features: TensorLike, name: str | None = None) -> Tensor:
    """`x / (1 + abs(x))` for each element, which lies between -1 and 1."""
    return raw.Softsign(features, name=name)


@overloadable
def relu6(features: TensorLike, name: str | None = None) -> Tensor:
    """Each element clipped to [0, 6]. The gradient is 0 at both ends."""
    return raw.Relu6(features, name=name)


@overloadable
def leaky_relu(features: TensorLike, alpha: float | TensorOperators = 0.2, name: str | None = None) -> Tensor:
    """Positive elements as they are, and the others times `alpha`.

    Integers become float32. If `alpha` is a tensor or a variable, the result is `max(alpha * x, x)`, and has a gradient
    in `alpha` too.

    >>> tf.nn.leaky_relu([-2.0, 3.0], alpha=0.25).numpy().tolist()
    [-0.5, 3.0]
    """
    with op_scope(name, "LeakyRelu", [features, alpha]) as name:
        features = convert(features, name="features")
        if features.dtype.is_integer:
            features = raw.Cast(features, DstT=dtypes.float32)
        if isinstance(alpha, TensorOperators):
            return raw.Maximum(convert(alpha, features.dtype.base_dtype, "alpha") * features, features, name=name)
        return raw.LeakyRelu(features, alpha=alpha, name=name)


def crelu(features: TensorLike, axis: int | Tensor = -1, name: str | None = None) -> Tensor:
    """The positive and the negative parts, side by side along `axis`."""
    with op_scope(name, "CRelu", [features]) as name:
        features = convert(features, name="features")
        return raw.Relu(raw.ConcatV2([features, -features], axis, name=name))


def crelu_v1(features: TensorLike, name: str | None = None, axis: int | Tensor = -1) -> Tensor:
    """`relu(x)` and `relu(-x)` side by side, so that `axis` doubles in size."""
    return crelu(features, axis, name)


@overloadable
def gelu(features: TensorLike, approximate: bool = False, name: str | None = None) -> Tensor:
    """`x` times the standard normal distribution function of `x`.

    With `approximate`, a formula in `tanh` stands in for that function. Integers raise ValueError.
    """
    with op_scope(name, "Gelu", [features]):
        x = convert(features, name="features")
        if not x.dtype.is_floating:
            raise ValueError(f"`features.dtype` must be a floating point tensor. Received:features.dtype={x.dtype}")
        if approximate:
            return 0.5 * x * (1.0 + raw.Tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * raw.Square(x))))
        return 0.5 * x * raw.Erfc(-x * math.sqrt(0.5))


@overloadable
def swish(features: TensorLike, beta: TensorLike = 1.0) -> Tensor:
    """`x * sigmoid(beta * x)` for each element, also known as SiLU."""
    features = convert(features, name="features")
    if isinstance(beta, (int, float)) and beta == 1:
        with op_count.counted_as(4, op_count.Backward(9)):
            return features * raw.Sigmoid(features)
    beta = convert(beta, name="beta", hint=features.dtype)
    return features * raw.Sigmoid(raw.Cast(beta, DstT=features.dtype) * features)


def along_axis(
    last_axis_op: Callable[..., Result], logits: TensorLike, axis: int | Tensor | None, name: str | None
) -> Result:
    """Applies an op that works on the last axis, and keeps the shape, to another axis."""
    if axis is None or (type(axis) is int and axis == -1):
        return last_axis_op(logits, name=name)
    logits = convert(logits)
    rank = logits.ndim
    order: list[int] | Tensor
    if isinstance(axis, Tensor) and executing_eagerly():
        axis = int(axis)  # type: ignore[call-overload]
    if rank is not None and not isinstance(axis, Tensor):
        if not -rank <= axis < rank:
            message = (
                f"`dim` must be in the range [{-rank}, {rank}) where {rank} is the number of dimensions in the input."
            )
            raise errors.InvalidArgumentError(None, None, f"{message} Received: dim={axis}")
        if axis % rank == rank - 1:
            return last_axis_op(logits, name=name)
        order = list(range(rank))
        order[axis], order[-1] = order[-1], order[axis]
        op_count.add(26)  # 1.15 computes the order with ops, twice
    else:
        count = raw.Rank(logits)
        axis, axes = raw.FloorMod(axis, count), raw.Range(0, count, 1)
        order = raw.SelectV2(raw.Equal(axes, axis), count - 1, raw.SelectV2(raw.Equal(axes, count - 1), axis, axes))

    def swapped_back(result: Tensor) -> Tensor:
        result = raw.Transpose(result, order, name=name)
        result.set_shape(logits.dims)
        return result

    results = last_axis_op(raw.Transpose(logits, order), name=None)
    return tuple(map(swapped_back, results)) if isinstance(results, tuple) else swapped_back(results)


@overloadable
def softmax(logits: TensorLike, axis: int | Tensor | None = None, name: str | None = None) -> Tensor:
    """`exp(logits)`, scaled to sum to 1 along `axis`, which is the last by default.

    Large logits do not overflow. A logit of minus infinity gets 0, but a row of nothing else gives NaN.

    >>> tf.nn.softmax([[0.0, 0.0], [1000.0, 0.0]]).numpy().tolist()
    [[0.5, 0.5], [1.0, 0.0]]
    """
    return along_axis(raw.Softmax, logits, axis, name)


def log_softmax(logits: TensorLike, axis: int | Tensor | None = None, name: str | None = None) -> Tensor:
    """The logarithm of `softmax` along `axis`, the last by default. It stays finite where that rounds to 0."""
    return along_axis(raw.LogSoftmax, logits, axis, name)


@overloadable
def softmax_v1(
    logits: TensorLike, axis: int | Tensor | None = None, name: str | None = None, dim: int | Tensor | None = None
) -> Tensor:
    """`exp(logits)`, scaled to sum to 1 along `axis`, the last by default. `dim` is the old name of `axis`."""
    return softmax(logits, deprecated_argument_lookup("axis", axis, "dim", dim), name)


def log_softmax_v1(
    logits: TensorLike, axis: int | Tensor | None = None, name: str | None = None, dim: int | Tensor | None = None
) -> Tensor:
    """The logarithm of `softmax` along `axis`, the last by default. `dim` is the old name of `axis`."""
    return log_softmax(logits, deprecated_argument_lookup("axis", axis, "dim", dim), name)


def bias_add(value: TensorLike, bias: TensorLike, data_format: str | None = None, name: str | None = None) -> Tensor:
    """Adds the vector `bias` along the channel axis of `value`.

    That is the last axis, or axis 1 if `data_format` starts with "NC". The sizes must match: a bias of length 1 does
    not broadcast.

    >>> tf.nn.bias_add([[1, 2], [3, 4]], [10, 20]).numpy().tolist()
    [[11, 22], [13, 24]]
    """
    if data_format is not None:
        if data_format.startswith("NC"):
            data_format = "NCHW"
        elif data_format.startswith("N") and data_format.endswith("C"):
            data_format = "NHWC"
        else:
            raise ValueError(
                f"`data_format` must be of the form `N...C` or `NC...`. Received: data_format={data_format}"
            )
    if executing_eagerly():
        return raw.BiasAdd(value, bias, data_format=data_format)
    with op_scope(name, "BiasAdd", [value, bias]) as name:
        value = convert(value, name="input")
        return raw.BiasAdd(value, convert(bias, value.dtype.base_dtype, "bias"), data_format=data_format, name=name)


def bias_add_v1(value: TensorLike, bias: TensorLike, name: str | None = None) -> Tensor:
    return raw.BiasAddV1(value, bias, name=name)


def xw_plus_b(x: TensorLike, weights: TensorLike, biases: TensorLike, name: str | None = None) -> Tensor:
    """`matmul(x, weights) + biases`, where `biases` is a vector with one value for each column."""
    with op_scope(name, "xw_plus_b", [x, weights, biases]) as name:
        x, weights, biases = convert(x, name="x"), convert(weights, name="weights"), convert(biases, name="biases")
        return bias_add(matmul.matmul(x, weights), biases, name=name)


def relu_layer(x: TensorLike, weights: TensorLike, biases: TensorLike, name: str | None = None) -> Tensor:
    """`relu(matmul(x, weights) + biases)`, for two matrices and a vector."""
    with op_scope(name, "relu_layer", [x, weights, biases]) as name:
        x, weights, biases = convert(x, name="x"), convert(weights, name="weights"), convert(biases, name="biases")
        return raw.Relu(bias_add(raw.MatMul(x, weights), biases), name=name)


def in_top_k(targets: TensorLike, predictions: TensorLike, k: TensorLike, name: str | None = None) -> Tensor:
    """For each row of `predictions`, whether the class in `targets` has one of the `k` highest scores.

    Classes that tie for the last place all count. A target out of range, or a row with a score that is not finite,
    gives False.
    """
    with op_scope(name, "in_top_k"):
        return raw.InTopKV2(predictions, targets, k, name=name)


def in_top_k_v1(predictions: TensorLike, targets: TensorLike, k: TensorLike, name: str | None = None) -> Tensor:
    """For each row of `predictions`, whether the class in `targets` has one of the `k` highest scores.

    Classes that tie for the last place all count. TensorFlow 2 takes the first two arguments the other way round.
    """
    return in_top_k(targets, predictions, k, name)


add_to_family(Family.UNARY, relu, elu, selu, softplus, softsign, relu6, leaky_relu, gelu, swish)
