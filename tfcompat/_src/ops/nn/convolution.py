"""Convolutions in one to three dimensions, and their transposes."""

from __future__ import annotations

from collections.abc import Callable, Sequence, Sized
from contextlib import AbstractContextManager
from typing import Any

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.nn.arguments import (
    Padding,
    PerAxis,
    Size,
    is_channels_first,
    over_outer_axes,
    padding_attrs,
    per_axis,
)
from tfcompat._src.ops.nn.atrous import spatial_steps, with_space_to_batch
from tfcompat._src.types.shapes import TensorShape


def _batched(
    convolve: Callable[[TensorLike, str | None], Tensor],
    x: TensorLike,
    inner_rank: int,
    name: str | None,
    default_name: str,
) -> Tensor:
    """Calls `convolve(x, name)`, folding any extra leading axes into the batch."""
    dims = x.dims if isinstance(x, Tensor) else TensorShape(getattr(x, "shape", None)).static
    if dims is None or len(dims) <= inner_rank + 1:
        return convolve(x, name)
    with op_scope(name, default_name, [x]):
        return over_outer_axes(lambda flat: convolve(flat, None), convert(x), inner_rank)


def conv2d(
    input: TensorLike,
    filters: TensorLike,
    strides: PerAxis,
    padding: Padding | None,
    data_format: str = "NHWC",
    dilations: PerAxis = None,
    name: str | None = None,
) -> Tensor:
    """Slides `filters`, of [height, width, in, out], over a batch of images, without flipping them.

    `strides` and `dilations` are an int, or 1, 2 or 4 of them. `padding` is "VALID" (none), "SAME" (zeros, with an odd
    one at the end, so that the size is `ceil(size / stride)`), or a [before, after] for each of the four axes. If the
    input has a multiple of `in` channels, they are convolved in groups. Extra leading axes count as batch axes. Unlike
    in TensorFlow, "NCHW" works on any CPU; "NCHW_VECT_C" is refused.

    >>> images, filters = tf.ones([1, 3, 3, 1]), tf.ones([2, 2, 1, 1])
    >>> tf.nn.conv2d(images, filters, strides=2, padding="SAME")[0, :, :, 0].numpy().tolist()
    [[4.0, 2.0], [2.0, 1.0]]
    """
    first = is_channels_first(data_format)
    attrs = padding_attrs(padding)
    attrs.update(strides=per_axis(strides, 2, first, "strides"), dilations=per_axis(dilations, 2, first, "dilations"))
    return _batched(
        lambda x, name: raw.Conv2D(x, filters, data_format=data_format, name=name, **attrs), input, 3, name, "Conv2D"
    )


def conv3d(
    input: TensorLike,
    filters: TensorLike,
    strides: PerAxis,
    padding: Padding | None,
    data_format: str = "NDHWC",
    dilations: PerAxis = None,
    name: str | None = None,
) -> Tensor:
    """Slides `filters`, of [depth, height, width, in, out], over a batch of volumes.

    `strides` and `dilations` have five entries, with 1 for the batch and the channels. `padding` is "SAME" or "VALID",
    as in `conv2d`.
    """
    attrs = {"strides": strides, "padding": padding, "data_format": data_format, "dilations": dilations}
    return _batched(lambda x, name: raw.Conv3D(x, filters, name=name, **attrs), input, 4, name, "Conv3D")


def _as_planar(data_format: str | None, strides: PerAxis, dilations: PerAxis) -> tuple[bool, dict[str, Any]]:
    """Whether channels come first, and the attributes that run a 1-D convolution on images one pixel high."""
    if data_format not in (None, "NHWC", "NWC", "NCHW", "NCW"):
        raise ValueError(f"`data_format` must be 'NWC' or 'NCW'. Received: data_format={data_format}")
    first = is_channels_first(data_format)
    return first, {
        "data_format": "NCHW" if first else "NHWC",
        "strides": (1, *per_axis(strides, 1, first, "stride")),
        "dilations": (1, *per_axis(dilations, 1, first, "dilations")),
    }


def conv1d(
    input: TensorLike,
    filters: TensorLike,
    stride: PerAxis,
    padding: Padding | None,
    data_format: str | None = "NWC",
    dilations: PerAxis = None,
    name: str | None = None,
) -> Tensor:
    """Slides `filters`, of [width, in, out], along a batch of sequences.

    `stride` and `dilations` are an int, or 1 or 3 of them. It runs as `conv2d` on images one pixel high, and pads
    likewise.

    >>> tf.nn.conv1d([[[1.0], [2.0], [4.0]]], tf.ones([2, 1, 1]), 1, "VALID").numpy().tolist()
    [[[3.0], [6.0]]]
    """
    with op_scope(name, "conv1d", [input, filters]) as name:
        first, attrs = _as_planar(data_format, stride, dilations)
        height = -2 if first else -3
        if isinstance(padding, (list, tuple)) and len(padding) == 3:
            padding = [*padding[: height + 4], (0, 0), *padding[height + 4 :]]
        images, filters = raw.ExpandDims(input, height), raw.ExpandDims(filters, 0)
        result = conv2d(images, filters, padding=padding, name=name if images.ndim in (4, None) else None, **attrs)
        return raw.Squeeze(result, squeeze_dims=(height,))


def counted_as_dilated(rank: int, padding: Padding | None, is_sized: bool) -> AbstractContextManager[None]:
    """Counts a convolution with the SpaceToBatchND and BatchToSpaceND that 1.15 puts around it to dilate it."""
    planar = rank == 1
    ops = 12 + 5 * planar + (padding == "SAME") + (0 if is_sized else 25 + 19 * rank)
    return op_count.counted_as(ops, op_count.Backward(5 + 2 * planar, 3, 2 * planar))


def convolution(
    input: TensorLike,
    filters: TensorLike,
    strides: PerAxis = None,
    padding: Padding = "VALID",
    data_format: str | None = None,
    dilations: PerAxis = None,
    name: str | None = None,
) -> Tensor:
    """`conv1d`, `conv2d` or `conv3d`, according to the rank of `filters`.

    Strides and dilations cannot both exceed 1. Unlike in TensorFlow, dilating in one or two dimensions adds no
    `SpaceToBatchND` op to the graph.
    """
    with op_scope(name, "convolution", [input, filters]) as name:
        input, filters = convert(input, name="input"), convert(filters, name="filters")
        rank = filters.ndim or input.ndim
        if rank is None:
            raise ValueError(
                "When `num_spatial_dims` is not set, one of `input.shape.rank` or `filters.shape.rank` must be known."
            )
        spatial, first = rank - 2, is_channels_first(data_format)
        if spatial not in (1, 2, 3):
            raise ValueError(f"`num_spatial_dims` must be 1, 2, or 3. Received: num_spatial_dims={spatial}.")
        strides, dilations = (
            per_axis(strides, spatial, first, "strides"),
            per_axis(dilations, spatial, first, "dilations"),
        )
        data_format = ("NC{}" if first else "N{}C").format("DHW"[-spatial:]) if data_format is None else data_format
        convolve: Any = (conv1d, conv2d, conv3d)[spatial - 1]
        if set(dilations) == {1}:
            return convolve(input, filters, strides, padding, data_format, dilations, name)
        middle = slice(2, None) if first else slice(1, -1)
        spatial_steps(spatial, strides[middle], dilations[middle])
        if spatial < 3:
            with counted_as_dilated(spatial, padding, input.shape[middle].is_fully_defined()):
                return convolve(input, filters, strides, padding, data_format, dilations, name)

        def dense(x: Tensor, _: int, padding: Padding) -> Tensor:  # TensorFlow's own Conv3D cannot dilate on a CPU
            return conv3d(x, filters, strides, padding, data_format)

        def dilated(x: TensorLike, _: str | None) -> Tensor:
            return with_space_to_batch(x, dilations[middle], padding, dense, raw.Shape(filters), None, data_format)

        return _batched(dilated, input, 4, None, "Conv3D")


def atrous_conv2d(
    value: TensorLike, filters: TensorLike, rate: PerAxis, padding: Padding, name: str | None = None
) -> Tensor:
    """`conv2d` of NHWC images at stride 1, with the filters' taps `rate` pixels apart."""
    return convolution(value, filters, None, padding, None, rate, name)


def conv2d_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: TensorLike,
    strides: PerAxis,
    padding: Padding | None = "SAME",
    data_format: str = "NHWC",
    dilations: PerAxis = None,
    name: str | None = None,
) -> Tensor:
    """The gradient of `conv2d` in its input, used as a layer that enlarges images.

    `filters` is [height, width, out, in], the other way round from `conv2d`. Several sizes shrink to the same one, so
    `output_shape` says which is meant; it must be one that `conv2d` would turn into the shape of `input`.

    >>> tf.nn.conv2d_transpose(tf.ones([1, 2, 2, 3]), tf.ones([3, 3, 5, 3]), [1, 4, 4, 5], 2).shape.as_list()
    [1, 4, 4, 5]
    """
    first = is_channels_first(data_format)
    attrs = padding_attrs(padding)
    attrs.update(strides=per_axis(strides, 2, first, "strides"), dilations=per_axis(dilations, 2, first, "dilations"))
    return raw.Conv2DBackpropInput(
        output_shape, filters, input, data_format=data_format, name=name or "conv2d_transpose", **attrs
    )


def conv3d_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: TensorLike,
    strides: PerAxis,
    padding: Padding | None = "SAME",
    data_format: str = "NDHWC",
    dilations: PerAxis = None,
    name: str | None = None,
) -> Tensor:
    """`conv2d_transpose` for volumes: `filters` is [depth, height, width, out, in]."""
    first = is_channels_first(data_format)
    attrs = {"strides": per_axis(strides, 3, first, "strides"), "dilations": per_axis(dilations, 3, first, "dilations")}
    name = name or "conv3d_transpose"
    return raw.Conv3DBackpropInputV2(
        output_shape, filters, input, padding=padding, data_format=data_format, name=name, **attrs
    )


def conv1d_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: Sequence[Size] | Tensor,
    strides: PerAxis,
    padding: Padding | None = "SAME",
    data_format: str | None = "NWC",
    dilations: PerAxis = None,
    name: str | None = None,
) -> Tensor:
    """`conv2d_transpose` for sequences: `filters` is [width, out, in]."""
    with op_scope(name, "conv1d_transpose", [input, filters, output_shape]) as name:
        first, attrs = _as_planar(data_format, strides, dilations)
        height = 2 if first else 1
        sizes: Tensor | list[Size]
        if is_tensor(output_shape):
            sizes = raw.ConcatV2([output_shape[:height], [1], output_shape[height:]], 0)
        else:
            op_count.add(4)  # 1.15 joins them with ops
            sizes = [*output_shape[:height], 1, *output_shape[height:]]
        images, filters = raw.ExpandDims(input, height), raw.ExpandDims(filters, 0)
        return raw.Squeeze(
            conv2d_transpose(images, filters, sizes, padding=padding, name=name, **attrs), squeeze_dims=(height,)
        )


def conv_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: Sequence[Size] | Tensor,
    strides: PerAxis,
    padding: Padding | None = "SAME",
    data_format: str | None = None,
    dilations: PerAxis = None,
    name: str | None = None,
) -> Tensor:
    """The transposed convolution in one, two or three dimensions, according to the length of `output_shape`."""
    with op_scope(name, "conv_transpose", [input, filters, output_shape]) as name:
        if not is_tensor(output_shape) and not isinstance(output_shape, Sized):
            raise ValueError(
                f"`output_shape` must be a tensor or sized collection. Received: output_shape={output_shape}"
            )
        rank = convert(output_shape).shape.as_list()[0] if is_tensor(output_shape) else len(output_shape)
        if rank not in (3, 4, 5):
            raise ValueError(f"`output_shape` must be of length 3, 4 or 5. Received: {output_shape} of length {rank}.")
        transpose: Any = (conv1d_transpose, conv2d_transpose, conv3d_transpose)[rank - 3]
        return transpose(input, filters, output_shape, strides, padding, data_format, dilations, name)


def atrous_conv2d_transpose(
    value: TensorLike,
    filters: TensorLike,
    output_shape: Sequence[Size] | Tensor,
    rate: int,
    padding: Padding | None,
    name: str | None = None,
) -> Tensor:
    """`conv2d_transpose` of NHWC images at stride 1, with the filters' taps `rate` pixels apart."""
    with op_scope(name, "atrous_conv2d_transpose", [value, filters, output_shape]):
        value, filters = convert(value, name="value"), convert(filters, name="filters")
        if not value.shape.with_rank(4)[3:].is_compatible_with(filters.shape.with_rank(4)[3:]):
            raise ValueError(
                f"`value` and `filters` must agree in their last dimension: {value.shape} and {filters.shape}."
            )
        if rate < 1:
            raise ValueError(f"`rate` cannot be less than one. Received: rate={rate}")
        if padding not in ("SAME", "VALID"):
            raise ValueError(f"`padding` must be either 'VALID' or 'SAME'. Received: padding={padding}")
        return conv2d_transpose(value, filters, output_shape, 1, padding, dilations=rate)


def _depthwise_attrs(
    strides: PerAxis, padding: Padding | None, data_format: str | None, dilations: PerAxis
) -> dict[str, Any]:
    return {"strides": strides, "data_format": data_format, "dilations": dilations, **padding_attrs(padding)}


def depthwise_conv2d_native(
    input: TensorLike,
    filter: TensorLike,
    strides: PerAxis,
    padding: Padding | None,
    data_format: str | None = "NHWC",
    dilations: PerAxis = (1, 1, 1, 1),
    name: str | None = None,
) -> Tensor:
    """`depthwise_conv2d` as a single op, with four `strides` and four `dilations`.

    Unlike in TensorFlow, the dilations are honoured on every device.
    """
    return raw.DepthwiseConv2dNative(
        input, filter, name=name, **_depthwise_attrs(strides, padding, data_format, dilations)
    )


def depthwise_conv2d_backprop_input(
    input_sizes: TensorLike,
    filter: TensorLike,
    out_backprop: TensorLike,
    strides: PerAxis,
    padding: Padding | None,
    data_format: str = "NHWC",
    dilations: PerAxis = (1, 1, 1, 1),
    name: str | None = None,
) -> Tensor:
    """The gradient of a depthwise convolution in its input, whose shape is `input_sizes`."""
    attrs = _depthwise_attrs(strides, padding, data_format, dilations)
    return raw.DepthwiseConv2dNativeBackpropInput(input_sizes, filter, out_backprop, name=name, **attrs)


def depthwise_conv2d_backprop_filter(
    input: TensorLike,
    filter_sizes: TensorLike,
    out_backprop: TensorLike,
    strides: PerAxis,
    padding: Padding | None,
    data_format: str = "NHWC",
    dilations: PerAxis = (1, 1, 1, 1),
    name: str | None = None,
) -> Tensor:
    """The gradient of a depthwise convolution in its filter, whose shape is `filter_sizes`."""
    attrs = _depthwise_attrs(strides, padding, data_format, dilations)
    return raw.DepthwiseConv2dNativeBackpropFilter(input, filter_sizes, out_backprop, name=name, **attrs)


def depthwise_conv2d(
    input: TensorLike,
    filter: TensorLike,
    strides: PerAxis,
    padding: Padding,
    data_format: str | None = None,
    dilations: PerAxis = None,
    name: str | None = None,
) -> Tensor:
    """Convolves each channel by itself, with a `filter` of [height, width, channels, multiplier].

    The result has `channels * multiplier` channels, with those of one input channel next to each other. `strides` has
    four entries and `dilations` two.
    """
    with op_scope(name, "depthwise", [input, filter]) as name:
        input, filter = convert(input, name="tensor_in"), convert(filter, name="filter_in")

        def dense(x: Tensor, _: int, padding: Padding) -> Tensor:
            return depthwise_conv2d_native(x, filter, strides, padding, data_format, name=name)

        if dilations is None:
            op_count.add(2)
            return dense(input, 2, padding)
        if isinstance(dilations, (list, tuple)) and any(rate != 1 for rate in dilations):
            op_count.add(4 if input.shape.is_fully_defined() else 2 if input.shape[1:].is_fully_defined() else 39)
        return with_space_to_batch(input, dilations, padding, dense, raw.Shape(filter), None, data_format)


def separable_conv2d(
    input: TensorLike,
    depthwise_filter: TensorLike,
    pointwise_filter: TensorLike,
    strides: PerAxis,
    padding: Padding,
    data_format: str | None = None,
    dilations: PerAxis = None,
    name: str | None = None,
) -> Tensor:
    """`depthwise_conv2d`, and then a 1x1 convolution that mixes the channels.

    `pointwise_filter` is [1, 1, channels * multiplier, out]. Strides, padding and dilations apply to the first step.
    """
    with op_scope(name, "separable_conv2d", [input, depthwise_filter, pointwise_filter]) as name:
        input = convert(input, name="tensor_in")
        depthwise_filter = convert(depthwise_filter, name="depthwise_filter")
        pointwise_filter = convert(pointwise_filter, name="pointwise_filter")
        pointwise_filter.shape.with_rank(4)[:2].assert_is_compatible_with([1, 1])
        spread = depthwise_conv2d(input, depthwise_filter, strides, padding, data_format, dilations, "depthwise")
        return conv2d(spread, pointwise_filter, 1, "VALID", data_format or "NHWC", name=name)


def conv(
    input: TensorLike,
    filter: TensorLike,
    strides: Sequence[int],
    padding: str,
    explicit_paddings: Sequence[int] = (),
    data_format: str = "CHANNELS_LAST",
    dilations: Sequence[int] = (),
    batch_dims: int = 1,
    groups: int = 1,
    name: str | None = None,
) -> Tensor:
    """The `Conv` op: a convolution in two or three dimensions, after `batch_dims` batch axes."""
    return raw.Conv(
        input,
        filter,
        strides=strides,
        padding=padding,
        explicit_paddings=explicit_paddings,
        data_format=data_format,
        dilations=dilations,
        batch_dims=batch_dims,
        groups=groups,
        name=name,
    )
