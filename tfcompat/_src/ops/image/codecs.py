"""Image files whose functions do more than apply one op."""

from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.ops.image.colour import convert_image_dtype
from tfcompat._src.types import dtypes


def decode_image(
    contents: Any,
    channels: int | None = None,
    dtype: Any = dtypes.uint8,
    name: str | None = None,
    expand_animations: bool = True,
) -> Any:
    """The pixels of a JPEG, PNG, GIF, BMP or WebP file, whose format is told from its bytes.

    A still image is [height, width, channels]. A GIF has a leading axis of frames, so the rank is unknown in a graph,
    unless `expand_animations` is False, which keeps only the first frame. Values are scaled to the range of `dtype`.

    >>> tf.io.decode_image(tf.io.encode_png(tf.zeros([2, 4, 3], tf.uint8))).shape.as_list()
    [2, 4, 3]
    """
    with op_scope(name, "decode_image"):
        dtype = dtypes.as_dtype(dtype)
        direct = dtype in (dtypes.float32, dtypes.uint8, dtypes.uint16)
        image = raw.DecodeImage(contents, channels, dtype if direct else dtypes.uint16, expand_animations)
        return image if direct else convert_image_dtype(image, dtype)


def encode_png(image: Any, compression: int = -1, name: str | None = None) -> Any:
    """A PNG file of a uint8 or uint16 image with 1 to 4 channels, or one for each image of a batch.

    `compression` is zlib's level, or -1 for its default. The bytes may differ from TensorFlow's; the pixels do not.
    """
    return raw.EncodePng(convert(image), compression=compression, name=name)


def is_jpeg(contents: Any, name: str | None = None) -> Any:
    """Whether a string starts with the three bytes that mark a JPEG file. The rest is not checked."""
    with op_scope(name, "is_jpeg"):
        return raw.Equal(raw.Substr(contents, 0, 3), b"\xff\xd8\xff", name=name)
