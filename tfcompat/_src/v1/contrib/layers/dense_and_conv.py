"""Dense and convolution layers, each followed by a bias or a normalizer, and an activation."""

from __future__ import annotations

import functools
import inspect
import numbers
from collections.abc import Callable, Mapping
from typing import Any

from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.nn import activations
from tfcompat._src.ops.nn.convolution import depthwise_conv2d
from tfcompat._src.ops.nn.embedding import embedding_lookup_v1
from tfcompat._src.types import dtypes
from tfcompat._src.v1.contrib.arg_scope import add_arg_scope
from tfcompat._src.v1.contrib.layers.initializers import xavier_initializer
from tfcompat._src.v1.contrib.layers.layer_scopes import (
    VariablesCollections,
    channel_order,
    finished,
    layer_scope,
    parameter,
    two_element_tuple,
)
from tfcompat._src.v1.layers import convolutional
from tfcompat._src.v1.layers.arguments import Activation, Ints, with_rank
from tfcompat._src.v1.layers.base import Layer
from tfcompat._src.v1.layers.dense import ZEROS, Dense
from tfcompat._src.variables.arguments import CollectionKeys, InitializerLike, Regularizer, Reuse, ScopeLike
from tfcompat._src.variables.scope import variable_scope
from tfcompat._src.variables.scope_state import VariableScope

XAVIER = xavier_initializer()


def _ended(outputs: Tensor, given: dict[str, Any], scope: VariableScope) -> Tensor:
    if given["normalizer_fn"] is not None:
        outputs = given["normalizer_fn"](outputs, **given["normalizer_params"] or {})
    return finished(outputs, given["activation_fn"], given["outputs_collections"], scope)


def _run(
    layer_class: Callable[..., Layer], default_name: str, given: dict[str, Any], *args: Any, **options: Any
) -> Tensor:
    """Applies a class of `tf.layers` as the slim arguments in `given` say."""
    with layer_scope(given["scope"], default_name, given["reuse"], given["variables_collections"]) as scope:
        if "depth_multiplier" not in options:
            options.update(
                kernel_initializer=given["weights_initializer"], kernel_regularizer=given["weights_regularizer"]
            )
        layer = layer_class(
            int(given["num_outputs"]),
            *args,
            use_bias=not given["normalizer_fn"] and bool(given["biases_initializer"]),
            bias_initializer=given["biases_initializer"],
            bias_regularizer=given["biases_regularizer"],
            trainable=given["trainable"],
            name=scope.name,
            _scope=scope,
            _reuse=given["reuse"],
            **options,
        )
        return _ended(layer(convert(given["inputs"])), given, scope)


@add_arg_scope
def fully_connected(
    inputs: TensorLike,
    num_outputs: int,
    activation_fn: Activation | None = activations.relu,
    normalizer_fn: Callable[..., Tensor] | None = None,
    normalizer_params: Mapping[str, object] | None = None,
    weights_initializer: InitializerLike | None = XAVIER,
    weights_regularizer: Regularizer | None = None,
    biases_initializer: InitializerLike | None = ZEROS,
    biases_regularizer: Regularizer | None = None,
    reuse: Reuse = None,
    variables_collections: VariablesCollections | None = None,
    outputs_collections: CollectionKeys | str | None = None,
    trainable: bool = True,
    scope: ScopeLike | None = None,
) -> Tensor:
    """A dense layer over the last axis, then `normalizer_fn`, then `activation_fn`, which by default is ReLU.

    The model variables are named `weights` and `biases`. There are no biases with a normalizer, or with
    `biases_initializer=None`.

    >>> y = tf.contrib.layers.fully_connected(tf.ones([5, 3]), 2, scope="fc")
    >>> print(y.shape, [v.name for v in tf.model_variables()])
    (5, 2) ['fc/weights:0', 'fc/biases:0']
    """
    if not isinstance(num_outputs, numbers.Integral):
        raise ValueError(f"num_outputs type should be one of [int], got {type(num_outputs)}.")
    return _run(Dense, "fully_connected", locals())


def _activated(activation_fn: Activation | None) -> Callable[..., Tensor]:
    layer = functools.partial(fully_connected, activation_fn=activation_fn)
    after = f"`tf.nn.{activation_fn.__name__}`" if activation_fn else "no activation"
    layer.__doc__ = f"`fully_connected` with {after}, whatever activation an `arg_scope` gives."
    return layer


relu, relu6, elu, linear = map(_activated, (activations.relu, activations.relu6, activations.elu, None))


@add_arg_scope
def convolution(
    inputs: TensorLike,
    num_outputs: int,
    kernel_size: Ints,
    stride: Ints = 1,
    padding: str = "SAME",
    data_format: str | None = None,
    rate: Ints = 1,
    activation_fn: Activation | None = activations.relu,
    normalizer_fn: Callable[..., Tensor] | None = None,
    normalizer_params: Mapping[str, object] | None = None,
    weights_initializer: InitializerLike | None = XAVIER,
    weights_regularizer: Regularizer | None = None,
    biases_initializer: InitializerLike | None = ZEROS,
    biases_regularizer: Regularizer | None = None,
    reuse: Reuse = None,
    variables_collections: VariablesCollections | None = None,
    outputs_collections: CollectionKeys | str | None = None,
    trainable: bool = True,
    scope: ScopeLike | None = None,
    conv_dims: int | None = None,
) -> Tensor:
    """A convolution over 1, 2 or 3 axes, as the rank of `inputs` says.

    By default the padding is "SAME" and a ReLU follows. Variables and normalizers are as in `fully_connected`.

    >>> print(tf.contrib.slim.conv2d(tf.ones([1, 8, 8, 3]), 16, [3, 3], stride=2).shape)
    (1, 4, 4, 16)
    """
    inputs = with_rank(inputs, 3, "Convolution not supported for this input.")
    rank = len(inputs.dims) - 2
    if rank > 3 or conv_dims not in (None, rank):
        raise ValueError(f"Convolution expects input with rank {(conv_dims or 3) + 2}, got {rank + 2}")
    return _run(
        getattr(convolutional, f"Conv{rank}D"),
        "Conv",
        locals(),
        kernel_size,
        stride,
        padding,
        channel_order(data_format),
        rate,
    )


def _of_rank(rank: int) -> Callable[..., Tensor]:
    @functools.wraps(inspect.unwrap(convolution))
    def fixed(*args: Any, **kwargs: Any) -> Tensor:
        return convolution(*args, **kwargs, conv_dims=rank)

    fixed.__name__ = fixed.__qualname__ = f"convolution{rank}d"
    fixed.__doc__ = f"`convolution` for inputs of rank {rank + 2} only.\n\n{inspect.getdoc(convolution)}"
    return add_arg_scope(fixed)


convolution1d, convolution2d, convolution3d = map(_of_rank, (1, 2, 3))


def _transposed(rank: int, layout: str) -> Callable[..., Tensor]:
    def transposed(
        inputs: TensorLike,
        num_outputs: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: str = "SAME",
        data_format: str = layout,
        activation_fn: Activation | None = activations.relu,
        normalizer_fn: Callable[..., Tensor] | None = None,
        normalizer_params: Mapping[str, object] | None = None,
        weights_initializer: InitializerLike | None = XAVIER,
        weights_regularizer: Regularizer | None = None,
        biases_initializer: InitializerLike | None = ZEROS,
        biases_regularizer: Regularizer | None = None,
        reuse: Reuse = None,
        variables_collections: VariablesCollections | None = None,
        outputs_collections: CollectionKeys | str | None = None,
        trainable: bool = True,
        scope: ScopeLike | None = None,
    ) -> Tensor:
        """A transposed convolution, which with "SAME" padding multiplies each side by `stride`.

        By default a ReLU follows. Variables and normalizers are as in `fully_connected`.
        """
        return _run(
            getattr(convolutional, f"Conv{rank}DTranspose"),
            f"Conv{rank}d_transpose",
            locals(),
            kernel_size,
            stride,
            padding,
            channel_order(data_format),
        )

    transposed.__name__ = transposed.__qualname__ = f"convolution{rank}d_transpose"
    return add_arg_scope(transposed)


convolution2d_transpose, convolution3d_transpose = _transposed(2, "NHWC"), _transposed(3, "NDHWC")


@add_arg_scope
def separable_convolution2d(
    inputs: TensorLike,
    num_outputs: int | None,
    kernel_size: Ints,
    depth_multiplier: int = 1,
    stride: Ints = 1,
    padding: str = "SAME",
    data_format: str = "NHWC",
    rate: Ints = 1,
    activation_fn: Activation | None = activations.relu,
    normalizer_fn: Callable[..., Tensor] | None = None,
    normalizer_params: Mapping[str, object] | None = None,
    weights_initializer: InitializerLike | None = XAVIER,
    pointwise_initializer: InitializerLike | None = None,
    weights_regularizer: Regularizer | None = None,
    biases_initializer: InitializerLike | None = ZEROS,
    biases_regularizer: Regularizer | None = None,
    reuse: Reuse = None,
    variables_collections: VariablesCollections | None = None,
    outputs_collections: CollectionKeys | str | None = None,
    trainable: bool = True,
    scope: ScopeLike | None = None,
) -> Tensor:
    """A convolution of each channel and then, unless `num_outputs` is None, one that mixes the channels."""
    given, order = dict(locals()), channel_order(data_format)
    if num_outputs is not None:
        return _run(
            convolutional.SeparableConv2D,
            "SeparableConv2d",
            given,
            kernel_size,
            stride,
            padding,
            order,
            rate,
            depth_multiplier=depth_multiplier,
            depthwise_initializer=weights_initializer,
            pointwise_initializer=pointwise_initializer or weights_initializer,
            depthwise_regularizer=weights_regularizer,
            pointwise_regularizer=weights_regularizer,
        )
    with layer_scope(scope, "SeparableConv2d", reuse, variables_collections) as opened:
        inputs, steps = convert(inputs), two_element_tuple(stride)
        sizes = inputs.shape.as_list()
        channels, strides = (sizes[1], [1, 1, *steps]) if order == "channels_first" else (sizes[3], [1, *steps, 1])
        shape = [*two_element_tuple(kernel_size), channels, depth_multiplier]
        kernel = parameter(
            "depthwise_weights", shape, inputs.dtype, weights_initializer, None, trainable, weights_regularizer
        )
        outputs = depthwise_conv2d(inputs, kernel, strides, padding, data_format, list(two_element_tuple(rate)))
        if normalizer_fn is None and biases_initializer is not None:
            biases = parameter(
                "biases",
                [channels * depth_multiplier],
                inputs.dtype,
                biases_initializer,
                None,
                trainable,
                biases_regularizer,
            )
            outputs = activations.bias_add(outputs, biases, data_format)
        return _ended(outputs, given, opened)


@add_arg_scope
def bias_add(
    inputs: TensorLike,
    activation_fn: Activation | None = None,
    initializer: InitializerLike | None = ZEROS,
    regularizer: Regularizer | None = None,
    reuse: Reuse = None,
    variables_collections: VariablesCollections | None = None,
    outputs_collections: CollectionKeys | str | None = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: ScopeLike | None = None,
) -> Tensor:
    """Adds a new variable `biases`, with one entry for each channel, and then applies `activation_fn`."""
    with variable_scope(scope, "BiasAdd", [inputs], reuse=reuse) as opened:
        inputs = with_rank(inputs, 2, "A bias cannot be added to this input.")
        channels = inputs.dims[1 if channel_order(data_format) == "channels_first" else -1]
        if channels is None:
            raise ValueError("`C` dimension must be known but is None")
        biases = parameter(
            "biases", [channels], inputs.dtype, initializer, variables_collections, trainable, regularizer
        )
        return finished(activations.bias_add(inputs, biases, data_format), activation_fn, outputs_collections, opened)


def embed_sequence(
    ids: TensorLike,
    vocab_size: int | None = None,
    embed_dim: int | None = None,
    unique: bool = False,
    initializer: InitializerLike | None = None,
    regularizer: Regularizer | None = None,
    trainable: bool = True,
    scope: ScopeLike | None = None,
    reuse: Reuse = None,
) -> Tensor:
    """The embeddings of `ids`. `unique` only saves work in TensorFlow, and gives the same values."""
    if not (reuse or (vocab_size and embed_dim)):
        raise ValueError(
            f"Must specify vocab size and embedding dimension when not reusing. Got {vocab_size} and {embed_dim}"
        )
    with variable_scope(scope, "EmbedSequence", [ids], reuse=reuse):
        shape = [vocab_size, embed_dim] if vocab_size and embed_dim else None
        return embedding_lookup_v1(
            parameter("embeddings", shape, dtypes.float32, initializer, None, trainable, regularizer), ids
        )
