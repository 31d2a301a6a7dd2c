"""Convolution layers: plain, transposed and separable."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from tfcompat._src.graph import op_count
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.concat import pad, stack
from tfcompat._src.ops.array.reshape import expand_dims, sizes_of, squeeze
from tfcompat._src.ops.nn import convolution
from tfcompat._src.types.shapes import ShapeLike, TensorShape
from tfcompat._src.v1.layers import arguments
from tfcompat._src.v1.layers.arguments import ActivationLike, Ints, RankedTensor
from tfcompat._src.v1.layers.base import Layer, functional
from tfcompat._src.v1.layers.dense import ZEROS, KernelLayer
from tfcompat._src.v1.layers.input_spec import InputSpec
from tfcompat._src.variables.arguments import Constraint, InitializerLike, Regularizer

_Item = TypeVar("_Item")


class _Windowed(KernelLayer):
    rank: int

    def _configure(self, given: dict[str, Any]) -> None:
        Layer.__init__(self, given["trainable"], given["name"], **given["kwargs"])
        self._keep(given)
        self.kernel_size, self.strides, self.dilation_rate = (
            arguments.normalize_tuple(given.get(key, 1), self.rank, key)
            for key in ("kernel_size", "strides", "dilation_rate")
        )
        self.filters, self.padding = int(given["filters"]), arguments.normalize_padding(given["padding"])
        self.data_format = arguments.normalize_data_format(given["data_format"])
        self.input_spec = InputSpec(ndim=self.rank + 2)
        self._layout = arguments.convert_data_format(self.data_format, self.rank + 2)
        if self.padding == "causal" and self.rank != 1:
            raise ValueError("Causal padding is only supported for `Conv1D` and `SeparableConv1D`.")

    def _channels(self, input_shape: ShapeLike) -> int:
        axis = self._layout.index("C")
        channels = TensorShape(input_shape).as_list()[axis]
        if channels is None:
            raise ValueError("The channel dimension of the inputs should be defined. Found `None`.")
        self.input_spec = InputSpec(ndim=self.rank + 2, axes={axis: channels})
        return channels

    def _laid_out(self, batch: _Item, space: Iterable[_Item], channels: _Item) -> list[_Item]:
        return [batch, *space, channels] if self.data_format == "channels_last" else [batch, channels, *space]

    def _padded(self, inputs: Tensor) -> tuple[Tensor, str]:
        if self.padding != "causal":
            return inputs, self.padding.upper()
        return pad(
            inputs, self._laid_out([0, 0], [[self.dilation_rate[0] * (self.kernel_size[0] - 1), 0]], [0, 0])
        ), "VALID"

    def _finish(self, outputs: Tensor) -> Tensor:
        return self._activate(outputs, "NHWC" if self.data_format == "channels_last" else "NCHW")


class _Conv(_Windowed):
    def __init__(
        self,
        filters: int,
        kernel_size: Ints,
        strides: Ints = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        dilation_rate: Ints = 1,
        activation: ActivationLike | None = None,
        use_bias: bool = True,
        kernel_initializer: InitializerLike | None = None,
        bias_initializer: InitializerLike | None = ZEROS,
        kernel_regularizer: Regularizer | str | None = None,
        bias_regularizer: Regularizer | str | None = None,
        activity_regularizer: Regularizer | str | None = None,
        kernel_constraint: Constraint | None = None,
        bias_constraint: Constraint | None = None,
        trainable: bool = True,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        self._configure(locals())

    def build(self, input_shape: ShapeLike) -> None:
        self.kernel = self._weight("kernel", [*self.kernel_size, self._channels(input_shape), self.filters])
        self._finish_build(self.filters)
        op_count.add(1)  # 1.15 makes a constant of the dilation rate

    def call(self, inputs: Tensor) -> Tensor:
        if max(self.strides) > 1 and max(self.dilation_rate) > 1:
            raise ValueError("strides > 1 not supported in conjunction with dilation_rate > 1")
        inputs, padding = self._padded(inputs)
        convolve = getattr(convolution, f"conv{self.rank}d")
        strides, rates = (self._laid_out(1, each, 1) for each in (self.strides, self.dilation_rate))
        dilated = max(self.dilation_rate) > 1
        is_sized = inputs.shape[1:].is_fully_defined()
        with convolution.counted_as_dilated(self.rank, padding, is_sized) if dilated else contextlib.nullcontext():
            outputs = convolve(inputs, self.kernel, strides, padding, self._layout, rates)
        op_count.add(-1 if dilated else 0)
        return self._finish(outputs)


class _ConvTranspose(_Windowed):
    def __init__(
        self,
        filters: int,
        kernel_size: Ints,
        strides: Ints = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        activation: ActivationLike | None = None,
        use_bias: bool = True,
        kernel_initializer: InitializerLike | None = None,
        bias_initializer: InitializerLike | None = ZEROS,
        kernel_regularizer: Regularizer | str | None = None,
        bias_regularizer: Regularizer | str | None = None,
        activity_regularizer: Regularizer | str | None = None,
        kernel_constraint: Constraint | None = None,
        bias_constraint: Constraint | None = None,
        trainable: bool = True,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        self._configure(locals())

    def build(self, input_shape: ShapeLike) -> None:
        self.kernel = self._weight("kernel", [*self.kernel_size, self.filters, self._channels(input_shape)])
        self._finish_build(self.filters)

    def _output_sizes(self, sizes: Sequence[Any]) -> list[Any]:
        space = sizes[1:-1] if self.data_format == "channels_last" else sizes[2:]
        grown = (
            arguments.deconv_output_length(size, window, self.padding, stride)
            for size, window, stride in zip(space, self.kernel_size, self.strides)
        )
        return self._laid_out(sizes[0], grown, self.filters)

    def call(self, inputs: RankedTensor) -> Tensor:
        convolve = getattr(convolution, f"conv{self.rank}d_transpose")
        with op_count.counted_as(7 + self.rank * (6 if self.padding == "same" else 8) + 4 * (self.rank == 2)):
            shape, strides = stack(self._output_sizes(sizes_of(inputs))), self._laid_out(1, self.strides, 1)
        outputs = convolve(inputs, self.kernel, shape, strides, self.padding.upper(), self._layout)
        outputs.set_shape(self._output_sizes(inputs.dims))
        return self._finish(outputs)


class _SeparableConv(_Windowed):
    def __init__(
        self,
        filters: int,
        kernel_size: Ints,
        strides: Ints = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        dilation_rate: Ints = 1,
        depth_multiplier: int = 1,
        activation: ActivationLike | None = None,
        use_bias: bool = True,
        depthwise_initializer: InitializerLike | None = None,
        pointwise_initializer: InitializerLike | None = None,
        bias_initializer: InitializerLike | None = ZEROS,
        depthwise_regularizer: Regularizer | str | None = None,
        pointwise_regularizer: Regularizer | str | None = None,
        bias_regularizer: Regularizer | str | None = None,
        activity_regularizer: Regularizer | str | None = None,
        depthwise_constraint: Constraint | None = None,
        pointwise_constraint: Constraint | None = None,
        bias_constraint: Constraint | None = None,
        trainable: bool = True,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        self._configure(locals())
        self.depth_multiplier = depth_multiplier

    def build(self, input_shape: ShapeLike) -> None:
        channels, times = self._channels(input_shape), self.depth_multiplier
        self.depthwise_kernel = self._weight("depthwise_kernel", [*self.kernel_size, channels, times], "depthwise")
        self.pointwise_kernel = self._weight(
            "pointwise_kernel", [1] * self.rank + [channels * times, self.filters], "pointwise"
        )
        self._finish_build(self.filters)

    def call(self, inputs: Tensor) -> Tensor:
        inputs, padding = self._padded(inputs)
        kernels: list[TensorLike] = [self.depthwise_kernel, self.pointwise_kernel]
        strides, rates = [*self.strides], [*self.dilation_rate]
        height = self._layout.index("W")
        if self.rank == 1:
            inputs, kernels = expand_dims(inputs, height), [expand_dims(kernel, 0) for kernel in kernels]
            strides, rates = strides * 2, [1, *rates]
        layout = arguments.convert_data_format(self.data_format, 4)
        outputs = convolution.separable_conv2d(
            inputs, kernels[0], kernels[1], self._laid_out(1, strides, 1), padding, layout, rates
        )
        return self._finish(squeeze(outputs, [height]) if self.rank == 1 else outputs)


class Conv1D(_Conv):
    """A convolution over one axis.

    Inputs are [batch, steps, channels] by default. With `padding="causal"` an output sees no later step.
    """

    rank = 1


class Conv2D(_Conv):
    """A convolution over images.

    Inputs are [batch, height, width, channels] by default, with a known number of channels. Strides and dilation cannot
    both exceed 1.

    >>> with tf.Graph().as_default():
    ...     print(tf.compat.v1.layers.conv2d(tf.ones([1, 8, 8, 3]), 4, 3, strides=2, padding="same").shape)
    (1, 4, 4, 4)
    """

    rank = 2


class Conv3D(_Conv):
    """A convolution over volumes.

    Inputs are [batch, depth, height, width, channels] by default. Strides and dilation cannot both exceed 1.
    """

    rank = 3


class Conv2DTranspose(_ConvTranspose):
    """The transpose of a convolution over images.

    Each side grows by its stride; with "valid" padding, also by what the kernel exceeds the stride. The kernel is
    [height, width, filters, input channels].
    """

    rank = 2


class Conv3DTranspose(_ConvTranspose):
    """The transpose of a convolution over volumes."""

    rank = 3


class SeparableConv1D(_SeparableConv):
    """Convolves each channel over one axis, then mixes the channels."""

    rank = 1


class SeparableConv2D(_SeparableConv):
    """Convolves each channel of an image, then mixes the channels."""

    rank = 2


conv1d, conv2d, conv3d = functional(Conv1D, "conv1d"), functional(Conv2D, "conv2d"), functional(Conv3D, "conv3d")
conv2d_transpose = functional(Conv2DTranspose, "conv2d_transpose")
conv3d_transpose = functional(Conv3DTranspose, "conv3d_transpose")
separable_conv1d = functional(SeparableConv1D, "separable_conv1d")
separable_conv2d = functional(SeparableConv2D, "separable_conv2d")
