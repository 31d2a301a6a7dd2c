"""Decoding and encoding image files."""

from __future__ import annotations

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.image.colour import convert_image_dtype
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike


def decode_image(
    contents: TensorLike,
    channels: int | None = None,
    dtype: DTypeLike = dtypes.uint8,
    name: str | None = None,
    expand_animations: bool = True,
) -> Tensor:
    """The pixels of a JPEG, PNG, GIF, BMP or WebP file, whose format is told from its bytes.

    A still image is [height, width, channels]. A GIF has a leading axis of frames, so the rank is unknown in a graph,
    unless `expand_animations` is False, which keeps only the first frame. Values are scaled to the range of `dtype`.

    >>> tf.io.decode_image(tf.io.encode_png(tf.zeros([2, 4, 3], tf.uint8))).shape.as_list()
    [2, 4, 3]
    """
    with op_scope(name, "decode_image"):
        dtype = dtypes.as_dtype(dtype)
        direct = dtype in (dtypes.float32, dtypes.uint8, dtypes.uint16)
        with op_count.counted_as(10 if op_count.is_in_function() else 76):
            image = raw.DecodeImage(contents, channels, dtype if direct else dtypes.uint16, expand_animations)
        return image if direct else convert_image_dtype(image, dtype)


def decode_jpeg(
    contents: TensorLike,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: str = "",
    name: str | None = None,
) -> Tensor:
    """The pixels of a JPEG file, as uint8 of [height, width, channels]. It reads a PNG or a still GIF too.

    `channels` is 1, 3, or 0 for the file's own. `ratio` shrinks the image by 2, 4 or 8 while decoding. A file that is
    cut short raises InvalidArgumentError, unless `try_recover_truncated` is set and `acceptable_fraction` of its rows
    are there; the others are then grey, where TensorFlow fills them with noise.

    >>> tf.io.decode_jpeg(tf.io.encode_jpeg(tf.zeros([8, 16, 3], tf.uint8)), ratio=2).shape.as_list()
    [4, 8, 3]
    """
    options = channels, ratio, fancy_upscaling, try_recover_truncated, acceptable_fraction, dct_method
    return raw.DecodeJpeg(contents, *options, name=name)


def decode_and_crop_jpeg(
    contents: TensorLike,
    crop_window: TensorLike,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: str = "",
    name: str | None = None,
) -> Tensor:
    """The part of `decode_jpeg`'s result in `crop_window`: [top, left, height, width], which must lie inside it."""
    options = channels, ratio, fancy_upscaling, try_recover_truncated, acceptable_fraction, dct_method
    return raw.DecodeAndCropJpeg(contents, crop_window, *options, name=name)


def decode_png(
    contents: TensorLike, channels: int = 0, dtype: DTypeLike = dtypes.uint8, name: str | None = None
) -> Tensor:
    """The pixels of a PNG file, as uint8 or uint16 of [height, width, channels]. It reads a JPEG or a still GIF too.

    `channels` is 1, 3, 4, or 0 for the file's own.
    """
    return raw.DecodePng(contents, channels=channels, dtype=dtype, name=name)


def decode_gif(contents: TensorLike, name: str | None = None) -> Tensor:
    """Every frame of a GIF file, as uint8 of [frames, height, width, 3]."""
    return raw.DecodeGif(contents, name=name)


def decode_bmp(contents: TensorLike, channels: int = 0, name: str | None = None) -> Tensor:
    """The pixels of an uncompressed BMP file, as uint8 of [height, width, channels]. 0 keeps the file's channels."""
    return raw.DecodeBmp(contents, channels=channels, name=name)


def decode_webp(
    contents: TensorLike, channels: int = 0, dtype: DTypeLike = dtypes.uint8, name: str | None = None
) -> Tensor:
    """Every frame of a WebP file, as uint8 of [frames, height, width, channels]. 0 keeps the file's 3 or 4."""
    return raw.DecodeWebP(contents, channels=channels, dtype=dtype, name=name)


def extract_jpeg_shape(contents: TensorLike, output_type: DTypeLike = dtypes.int32, name: str | None = None) -> Tensor:
    """The height, width and channels of a JPEG file, read from its header without decoding the pixels."""
    return raw.ExtractJpegShape(contents, output_type=output_type, name=name)


def encode_jpeg(
    image: TensorLike,
    format: str = "",
    quality: int = 95,
    progressive: bool = False,
    optimize_size: bool = False,
    chroma_downsampling: bool = True,
    density_unit: str = "in",
    x_density: int = 300,
    y_density: int = 300,
    xmp_metadata: str = "",
    name: str | None = None,
) -> Tensor:
    """A JPEG file of one uint8 image of [height, width, 1 or 3], at a `quality` from 0 to 100.

    A `format` of "grayscale" or "rgb" must agree with the channels. The bytes may differ from TensorFlow's.
    """
    options = format, quality, progressive, optimize_size, chroma_downsampling
    return raw.EncodeJpeg(image, *options, density_unit, x_density, y_density, xmp_metadata, name=name)


def encode_png(image: TensorLike, compression: int = -1, name: str | None = None) -> Tensor:
    """A PNG file of a uint8 or uint16 image with 1 to 4 channels, or one for each image of a batch.

    `compression` is zlib's level, or -1 for its default. The bytes may differ from TensorFlow's; the pixels do not.
    """
    return raw.EncodePng(convert(image), compression=compression, name=name)


def is_jpeg(contents: TensorLike, name: str | None = None) -> Tensor:
    """Whether a string starts with the three bytes that mark a JPEG file. The rest is not checked."""
    with op_scope(name, "is_jpeg"):
        return raw.Equal(raw.Substr(contents, 0, 3), b"\xff\xd8\xff", name=name)
