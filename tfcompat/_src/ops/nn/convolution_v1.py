"""TensorFlow 1's signatures for the convolutions. `use_cudnn_on_gpu` cannot change a result, and is unused."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from tfcompat._src.graph import raw
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.nn import convolution as v2
from tfcompat._src.ops.nn.arguments import Padding, PerAxis, padding_attrs
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.util.decorators import deprecated_argument_lookup as either
from tfcompat._src.util.narrowing import not_none


def conv1d(
    value: TensorLike | None = None,
    filters: TensorLike | None = None,
    stride: PerAxis = None,
    padding: Padding | None = None,
    use_cudnn_on_gpu: bool | None = None,
    data_format: str | None = None,
    name: str | None = None,
    input: TensorLike | None = None,
    dilations: PerAxis = None,
) -> Tensor:
    """Slides `filters`, of [width, in, out], along a batch of sequences, padding as `conv2d` does.

    `input` is another name for `value`. `use_cudnn_on_gpu` has no effect.
    """
    return v2.conv1d(
        not_none(either("input", input, "value", value)),
        not_none(filters),
        stride,
        padding,
        data_format,
        dilations,
        name,
    )


def conv2d(
    input: TensorLike,
    filter: TensorLike | None = None,
    strides: PerAxis = None,
    padding: Padding | None = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: PerAxis = (1, 1, 1, 1),
    name: str | None = None,
    filters: TensorLike | None = None,
) -> Tensor:
    """Slides `filter`, of [height, width, in, out], over a batch of images, without flipping it.

    `strides` and `dilations` are an int, or 1, 2 or 4 of them. `padding` is "VALID" (none), "SAME" (zeros, so that the
    size is `ceil(size / stride)`), or a [before, after] for each of the four axes. `filters` is another name for
    `filter`, and `use_cudnn_on_gpu` has no effect. Unlike in TensorFlow, "NCHW" works on any CPU.

    >>> tf.compat.v1.nn.conv2d(tf.ones([8, 28, 28, 1]), tf.ones([5, 5, 1, 32]), [1, 2, 2, 1], "SAME").shape.as_list()
    [8, 14, 14, 32]
    """
    return v2.conv2d(
        input, not_none(either("filters", filters, "filter", filter)), strides, padding, data_format, dilations, name
    )


def conv3d(
    input: TensorLike,
    filter: TensorLike | None = None,
    strides: PerAxis = None,
    padding: Padding | None = None,
    data_format: str = "NDHWC",
    dilations: PerAxis = (1, 1, 1, 1, 1),
    name: str | None = None,
    filters: TensorLike | None = None,
) -> Tensor:
    """Slides `filter` (or `filters`), of [depth, height, width, in, out], over a batch of volumes.

    `strides` and `dilations` have five entries, and `padding` is "SAME" or "VALID".
    """
    return v2.conv3d(
        input, not_none(either("filters", filters, "filter", filter)), strides, padding, data_format, dilations, name
    )


def convolution(
    input: TensorLike,
    filter: TensorLike | None = None,
    padding: Padding | None = None,
    strides: PerAxis = None,
    dilation_rate: PerAxis = None,
    name: str | None = None,
    data_format: str | None = None,
    filters: TensorLike | None = None,
    dilations: PerAxis = None,
) -> Tensor:
    """`conv1d`, `conv2d` or `conv3d`, according to the rank of `filter`.

    Strides and dilations cannot both exceed 1. `filters` and `dilations` are other names for `filter` and
    `dilation_rate`.
    """
    filters = not_none(either("filters", filters, "filter", filter))
    dilations = either("dilations", dilations, "dilation_rate", dilation_rate)
    return v2.convolution(input, filters, strides, cast(Padding, padding), data_format, dilations, name)


class Convolution:
    """`convolution` with its settings chosen ahead, as layers keep it."""

    def __init__(
        self,
        input_shape: Sequence[int | None] | TensorShape | None,
        filter_shape: Sequence[int | None] | TensorShape | None,
        padding: Padding,
        strides: PerAxis = None,
        dilation_rate: PerAxis = None,
        name: str | None = None,
        data_format: str | None = None,
        num_spatial_dims: int | None = None,
    ) -> None:
        self.num_batch_dims = len(input_shape) - len(filter_shape) + 1 if input_shape and filter_shape else 1
        self._settings = strides, padding, data_format, dilation_rate, name

    def __call__(self, inp: TensorLike, filter: TensorLike) -> Tensor:
        return v2.convolution(inp, filter, *self._settings)


def conv2d_transpose(
    value: TensorLike | None = None,
    filter: TensorLike | None = None,
    output_shape: TensorLike | None = None,
    strides: PerAxis = None,
    padding: Padding = "SAME",
    data_format: str = "NHWC",
    name: str | None = None,
    input: TensorLike | None = None,
    filters: TensorLike | None = None,
    dilations: PerAxis = None,
) -> Tensor:
    """The gradient of `conv2d` in its input, used as a layer that enlarges images.

    `filter` is [height, width, out, in]. `output_shape` must be one that `conv2d` would turn into the shape of `value`.
    `input` and `filters` are other names for `value` and `filter`.
    """
    input, filters = either("input", input, "value", value), either("filters", filters, "filter", filter)
    return v2.conv2d_transpose(
        not_none(input), not_none(filters), not_none(output_shape), strides, padding, data_format, dilations, name
    )


def conv3d_transpose(
    value: TensorLike | None = None,
    filter: TensorLike | None = None,
    output_shape: TensorLike | None = None,
    strides: PerAxis = None,
    padding: Padding = "SAME",
    data_format: str = "NDHWC",
    name: str | None = None,
    input: TensorLike | None = None,
    filters: TensorLike | None = None,
    dilations: PerAxis = None,
) -> Tensor:
    """`conv2d_transpose` for volumes: `filter` (or `filters`) is [depth, height, width, out, in]."""
    input, filters = either("input", input, "value", value), either("filters", filters, "filter", filter)
    return v2.conv3d_transpose(
        not_none(input), not_none(filters), not_none(output_shape), strides, padding, data_format, dilations, name
    )


def conv2d_backprop_input(
    input_sizes: TensorLike,
    filter: TensorLike | None = None,
    out_backprop: TensorLike | None = None,
    strides: PerAxis = None,
    padding: Padding | None = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: PerAxis = (1, 1, 1, 1),
    name: str | None = None,
    filters: TensorLike | None = None,
) -> Tensor:
    """The gradient of `conv2d` in its input, of shape `input_sizes`, given that of its result."""
    attrs = {"strides": strides, "data_format": data_format, "dilations": dilations, **padding_attrs(padding)}
    return raw.Conv2DBackpropInput(
        input_sizes, not_none(either("filters", filters, "filter", filter)), not_none(out_backprop), name=name, **attrs
    )


def conv2d_backprop_filter(
    input: TensorLike,
    filter_sizes: TensorLike,
    out_backprop: TensorLike,
    strides: PerAxis,
    padding: Padding,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: PerAxis = (1, 1, 1, 1),
    name: str | None = None,
) -> Tensor:
    """The gradient of `conv2d` in its filter, of shape `filter_sizes`, given that of its result."""
    attrs = {"strides": strides, "data_format": data_format, "dilations": dilations, **padding_attrs(padding)}
    return raw.Conv2DBackpropFilter(input, filter_sizes, out_backprop, name=name, **attrs)


def conv3d_backprop_filter(
    input: TensorLike,
    filter_sizes: TensorLike,
    out_backprop: TensorLike,
    strides: PerAxis,
    padding: Padding,
    data_format: str = "NDHWC",
    dilations: PerAxis = (1, 1, 1, 1, 1),
    name: str | None = None,
) -> Tensor:
    """The gradient of `conv3d` in its filter, of shape `filter_sizes`, given that of its result."""
    attrs = {"strides": strides, "padding": padding, "data_format": data_format, "dilations": dilations}
    return raw.Conv3DBackpropFilterV2(input, filter_sizes, out_backprop, name=name, **attrs)


def depthwise_conv2d(
    input: TensorLike,
    filter: TensorLike,
    strides: PerAxis,
    padding: Padding,
    rate: PerAxis = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: PerAxis = None,
) -> Tensor:
    """Convolves each channel by itself, with a `filter` of [height, width, channels, multiplier].

    The result has `channels * multiplier` channels. `strides` has four entries, and `rate` (or `dilations`) two.
    """
    return v2.depthwise_conv2d(
        input, filter, strides, padding, data_format, either("dilations", dilations, "rate", rate), name
    )


def separable_conv2d(
    input: TensorLike,
    depthwise_filter: TensorLike,
    pointwise_filter: TensorLike,
    strides: PerAxis,
    padding: Padding,
    rate: PerAxis = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: PerAxis = None,
) -> Tensor:
    """`depthwise_conv2d`, and then a 1x1 convolution that mixes the channels.

    Strides, padding and `rate` (or `dilations`) apply to the first step.
    """
    dilations = either("dilations", dilations, "rate", rate)
    return v2.separable_conv2d(
        input, depthwise_filter, pointwise_filter, strides, padding, data_format, dilations, name
    )
