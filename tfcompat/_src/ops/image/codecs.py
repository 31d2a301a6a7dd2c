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
    with op_scope(name, "decode_image"):
        dtype = dtypes.as_dtype(dtype)
        direct = dtype in (dtypes.float32, dtypes.uint8, dtypes.uint16)
        image = raw.DecodeImage(contents, channels, dtype if direct else dtypes.uint16, expand_animations)
        return image if direct else convert_image_dtype(image, dtype)


def encode_png(image: Any, compression: int = -1, name: str | None = None) -> Any:
    return raw.EncodePng(convert(image), compression=compression, name=name)


def is_jpeg(contents: Any, name: str | None = None) -> Any:
    with op_scope(name, "is_jpeg"):
        return raw.Equal(raw.Substr(contents, 0, 3), b"\xff\xd8\xff", name=name)
