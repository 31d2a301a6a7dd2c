"""Small functions of standalone Keras's backend, layers and utilities."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence

import tf_keras
from tf_keras.src import backend

from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.keras_bridge.as_in_1_15.patching import tf
from tfcompat._src.process.standalone_keras import convert_kernel
from tfcompat._src.variables.base import Variable

_ORDERINGS = {"tf": "channels_last", "th": "channels_first"}


def image_dim_ordering() -> str:
    """Where images have their channels: "tf" for last, "th" for first."""
    return "tf" if backend.image_data_format() == "channels_last" else "th"


def set_image_dim_ordering(dim_ordering: str) -> None:
    """Sets what `image_dim_ordering` gives."""
    if dim_ordering not in _ORDERINGS:
        raise ValueError(f"Unknown dim_ordering: {dim_ordering!r}. It is 'tf' or 'th'.")
    backend.set_image_data_format(_ORDERINGS[dim_ordering])


def is_tensor(x: object) -> bool:
    """Whether TensorFlow's ops take it as it is."""
    return tf.is_tensor(x)


def is_variable(x: object) -> bool:
    """Whether it is a variable."""
    return isinstance(x, Variable)


def slice(x: Tensor, start: Sequence[int], size: Sequence[int]) -> Tensor:
    """The block of `x` that begins at `start`."""
    return tf.slice(x, start, size)


def size(x: Tensor, name: str | None = None) -> Tensor:
    """The number of elements."""
    return tf.size(x, name=name)


def transpose_shape(shape: Sequence[int], target_format: str, spatial_axes: Sequence[int]) -> Sequence[int]:
    """A list or tuple in the order of "channels_last", put in that of `target_format`."""
    if target_format not in _ORDERINGS.values():
        raise ValueError(f"The `data_format` is 'channels_first' or 'channels_last', not {target_format!r}.")
    if target_format == "channels_last":
        return shape
    moved = [*shape[: spatial_axes[0]], shape[-1], *(shape[axis] for axis in spatial_axes)]
    return moved if isinstance(shape, list) else tuple(moved)


def unpack_singleton(x: Sequence[object]) -> object:
    """The only item, or all of them."""
    return x[0] if len(x) == 1 else x


def legacy_get_updates_support(get_updates: Callable[..., object]) -> Callable[..., object]:
    """A decorator for an optimizer's method. It changes nothing, since Keras 2 passes today's arguments."""
    return get_updates


def relu6(x: Tensor) -> Tensor:
    """`relu`, up to 6."""
    return backend.relu(x, max_value=6)


def convert_all_kernels_in_model(model: tf_keras.Model) -> None:
    """Applies `convert_kernel` to the model's convolutions."""
    kinds = ("Conv1D", "Conv2D", "Conv3D", "Conv2DTranspose")
    kernels = [layer.kernel for layer in model.layers if type(layer).__name__ in kinds]
    backend.batch_set_value(list(zip(kernels, map(convert_kernel, backend.batch_get_value(kernels)))))


def deconv_length(
    dim_size: int | None,
    stride_size: int,
    kernel_size: int,
    padding: str,
    output_padding: int | None = None,
    dilation: int = 1,
) -> int | None:
    """The length of a transposed convolution's result."""
    length = tf_keras.src.utils.conv_utils.deconv_output_length
    return length(dim_size, kernel_size, padding, output_padding, stride_size, dilation)


def list_pictures(directory: str, ext: str | Sequence[str] = "jpg|jpeg|bmp|png|ppm|tif|tiff") -> list[str]:
    """The files below a folder that have one of these extensions."""
    pattern = re.compile(rf".*\.({ext if isinstance(ext, str) else '|'.join(ext)})", re.IGNORECASE)
    return [
        os.path.join(root, name) for root, _, names in os.walk(directory) for name in filter(pattern.fullmatch, names)
    ]


def AtrousConvolution1D(*args: object, atrous_rate: int = 1, **kwargs: object) -> tf_keras.layers.Layer:
    """A `Conv1D` whose `dilation_rate` is `atrous_rate`."""
    return tf_keras.layers.Conv1D(*args, dilation_rate=atrous_rate, **kwargs)


def AtrousConvolution2D(*args: object, atrous_rate: int = 1, **kwargs: object) -> tf_keras.layers.Layer:
    """A `Conv2D` whose `dilation_rate` is `atrous_rate`."""
    return tf_keras.layers.Conv2D(*args, dilation_rate=atrous_rate, **kwargs)
