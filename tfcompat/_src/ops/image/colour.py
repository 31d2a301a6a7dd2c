"""Pixel dtypes, colour spaces, and adjustments of tone."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.image.checks import at_least_3d, checked
from tfcompat._src.ops.math import casting, matmul
from tfcompat._src.ops.nn.arguments import Number
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike

_TO_GREY = [0.2989, 0.5870, 0.1140]
_TO_YIQ = [[0.299, 0.59590059, 0.2115], [0.587, -0.27455667, -0.52273617], [0.114, -0.32134392, 0.31119955]]
_FROM_YIQ: list[list[float]] = [[1, 1, 1], [0.95598634, -0.27201283, -1.10674021], [0.6208248, -0.64720424, 1.70423049]]
_TO_YUV = [[0.299, -0.14714119, 0.61497538], [0.587, -0.28886916, -0.51496512], [0.114, 0.43601035, -0.10001026]]
_FROM_YUV: list[list[float]] = [[1, 1, 1], [0, -0.394642334, 2.03206185], [1.13988303, -0.58062185, 0]]


def convert_image_dtype(image: TensorLike, dtype: DTypeLike, saturate: bool = False, name: str | None = None) -> Tensor:
    """Changes the dtype and rescales: full intensity is 1 in floats, and the largest value in integers.

    Floats outside [0, 1] overflow an integer dtype unless `saturate` clips them. Between two float dtypes it only
    casts.

    >>> tf.image.convert_image_dtype([0.0, 0.5, 1.0], tf.uint8).numpy().tolist()
    [0, 127, 255]
    """
    image, dtype = convert(image, name="image"), dtypes.as_dtype(dtype).base_dtype
    if not dtype.is_floating and not dtype.is_integer:
        raise AttributeError("dtype must be either floating point or integer")
    own, cast = image.dtype.base_dtype, casting.saturate_cast if saturate else casting.cast
    if dtype is own:
        return raw.Identity(image, name=name)
    with op_scope(name, "convert_image", [image]) as name:
        if own.is_integer and dtype.is_integer:
            levels, new_levels = int(own.max) + 1, int(dtype.max) + 1
            if levels > new_levels:
                return cast(image // (levels // new_levels), dtype, name=name)
            return raw.Mul(cast(image, dtype), new_levels // levels, name=name)
        if own.is_integer:
            return raw.Mul(casting.cast(image, dtype), 1.0 / int(own.max), name=name)
        if dtype.is_floating:
            return casting.cast(image, dtype, name=name)
        return cast(image * (int(dtype.max) + 0.5), dtype, name=name)


def _in_floats(
    adjust: Callable[[Tensor], Tensor], image: TensorLike, name: str | None, default_name: str, saturate: bool
) -> Tensor:
    with op_scope(name, default_name, [image]):
        image = convert(image, name="image")
        usable = image.dtype.base_dtype in (dtypes.float16, dtypes.float32)
        return convert_image_dtype(
            adjust(image if usable else convert_image_dtype(image, dtypes.float32)), image.dtype, saturate
        )


def adjust_brightness(image: TensorLike, delta: TensorLike) -> Tensor:
    """Adds `delta` to each value, on a scale where full intensity is 1. Integers are clipped; floats are not."""
    return _in_floats(lambda x: x + casting.cast(delta, x.dtype), image, None, "adjust_brightness", True)


def adjust_contrast(images: TensorLike, contrast_factor: TensorLike) -> Tensor:
    """Multiplies each value's distance from its channel's mean by `contrast_factor`, image by image.

    Integers are clipped to their range; floats are not.
    """
    return _in_floats(lambda x: raw.AdjustContrastv2(x, contrast_factor), images, None, "adjust_contrast", True)


def adjust_gamma(image: TensorLike, gamma: Number = 1, gain: Number = 1) -> Tensor:
    """`gain * image ** gamma`, on a scale where full intensity is 1. `gamma` must not be negative."""

    def adjust(x: Tensor) -> Tensor:
        return gain * checked(x, [(gamma >= 0, "Gamma should be a non-negative real number.")]) ** gamma

    return _in_floats(adjust, image, None, "adjust_gamma", True)


def adjust_hue(image: TensorLike, delta: Number, name: str | None = None) -> Tensor:
    """Turns the hue of RGB images by `delta`, a share of the full circle in [-1, 1]. The dtype is kept."""
    if executing_eagerly() and (delta < -1 or delta > 1):
        raise ValueError("delta must be in the interval [-1, 1]")
    return _in_floats(lambda x: raw.AdjustHue(x, delta), image, name, "adjust_hue", False)


def adjust_saturation(image: TensorLike, saturation_factor: TensorLike, name: str | None = None) -> Tensor:
    """Multiplies the saturation of RGB images by `saturation_factor`, up to 1. The dtype is kept."""
    return _in_floats(lambda x: raw.AdjustSaturation(x, saturation_factor), image, name, "adjust_saturation", False)


def adjust_jpeg_quality(
    image: TensorLike, jpeg_quality: TensorLike, dct_method: str = "", name: str | None = None
) -> Tensor:
    """One image after being encoded as a JPEG of a quality from 0 to 100 and decoded, in its own dtype."""
    with op_scope(name, "adjust_jpeg_quality", [image]):
        image = convert(image, name="image")
        encoded = raw.EncodeJpegVariableQuality(convert_image_dtype(image, dtypes.uint8, True), jpeg_quality)
        decoded = raw.DecodeJpeg(encoded, channels=image.shape.as_list()[-1], dct_method=dct_method)
        return convert_image_dtype(decoded, image.dtype, True)


def per_image_standardization(image: TensorLike) -> Tensor:
    """Each image shifted and scaled to mean 0 and variance 1, as float32.

    The last three axes are one image. The divisor is at least `1 / sqrt(count)`, so a flat image gives zeros. Integers
    give floats in both dialects, where TensorFlow 1.15 converts back.
    """
    with op_scope(None, "per_image_standardization", [image]) as name:
        image = at_least_3d(image)
        op_count.add(5 + 8 * image.dtype.is_integer)
        image = casting.cast(image, dtypes.float32)
        centred = image - raw.Mean(image, [-3, -2, -1], keep_dims=True)
        deviation = raw.Sqrt(raw.Mean(raw.Square(centred), [-3, -2, -1], keep_dims=True))
        floor = raw.Rsqrt(casting.cast(raw.Prod(raw.Shape(image)[-3:], 0), dtypes.float32))
        return raw.RealDiv(centred, raw.Maximum(deviation, floor), name=name)


def rgb_to_grayscale(images: TensorLike, name: str | None = None) -> Tensor:
    """The luminance of RGB images, in the same dtype, with a last axis of size 1."""
    with op_scope(name, "rgb_to_grayscale", [images]) as name:
        images = convert(images, name="images")
        grey = matmul.tensordot(convert_image_dtype(images, dtypes.float32), _TO_GREY, [-1, -1])
        return convert_image_dtype(raw.ExpandDims(grey, -1), images.dtype, name=name)


def grayscale_to_rgb(images: TensorLike, name: str | None = None) -> Tensor:
    """Repeats the last axis, which must have size 1, three times."""
    with op_scope(name, "grayscale_to_rgb", [images]) as name:
        images = convert(images, name="images")
        rank, depth = (raw.Rank(images), None) if images.dims is None else (len(images.dims), (None, *images.dims)[-1])
        images = checked(images, [(rank >= 2, "A grayscale image must be at least two-dimensional.")])
        single = raw.Equal(raw.Shape(images)[-1], 1) if depth is None else depth == 1
        images = checked(images, [(single, "Last dimension of a grayscale image should be size 1.")])
        op_count.add(12)
        result = raw.ConcatV2([images] * 3, -1, name=name)
        result.set_shape(images.dims and (*images.dims[:-1], 3))
        return result


def rgb_to_hsv(images: TensorLike, name: str | None = None) -> Tensor:
    """Hue, saturation and value from float RGB in the last axis. All three are in [0, 1] if the input is."""
    return raw.RGBToHSV(images, name=name)


def hsv_to_rgb(images: TensorLike, name: str | None = None) -> Tensor:
    """Float RGB from hue, saturation and value in the last axis, each in [0, 1]."""
    return raw.HSVToRGB(images, name=name)


def _mixed(images: TensorLike, matrix: Sequence[Sequence[float]]) -> Tensor:
    images = convert(images, name="images")
    return matmul.tensordot(images, convert(matrix, images.dtype.base_dtype, "kernel"), [[-1], [0]])


def rgb_to_yiq(images: TensorLike) -> Tensor:
    """Luminance and NTSC's two colour signals, from float RGB in [0, 1] in the last axis."""
    return _mixed(images, _TO_YIQ)


def yiq_to_rgb(images: TensorLike) -> Tensor:
    """The inverse of `rgb_to_yiq`. The result is not clipped."""
    return _mixed(images, _FROM_YIQ)


def rgb_to_yuv(images: TensorLike) -> Tensor:
    """Luminance and two colour differences centred on 0, from float RGB in [0, 1] in the last axis."""
    return _mixed(images, _TO_YUV)


def yuv_to_rgb(images: TensorLike) -> Tensor:
    """The inverse of `rgb_to_yuv`. The result is not clipped."""
    return _mixed(images, _FROM_YUV)
