"""Reading and writing JPEG, PNG, GIF, BMP and WebP. As in TensorFlow, the bytes decide the format, not the op."""

import contextlib
import io
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tfcompat._src.graph.registry import Op, op
from tfcompat._src.graph.shape_rules import (
    ShapeError,
    bracketed,
    merge_dim,
    partial_values,
    with_rank,
    with_rank_at_least,
)
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.image.kernels import jpeg, jpeg_crops, png
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, Dims, Sizes
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

_SIGNATURES = {"JPEG": b"\xff\xd8\xff", "PNG": png.SIGNATURE, "GIF": b"GIF8", "BMP": b"BM", "WEBP": b"RIFF"}
_GREY_WEIGHTS = np.array([9797, 19234, 3737])  # of red, green and blue, out of 2**15
_MOST_ANIMATION_BYTES = 2**31


def _format_of(data: bytes) -> str:
    if not data:
        raise invalid("Input is empty.")
    for name, signature in _SIGNATURES.items():
        if data.startswith(signature):
            return name
    raise invalid("Unknown image file format. One of JPEG, PNG, GIF, BMP, WebP required.")


@contextlib.contextmanager
def _reading(kind: str, data: bytes) -> Iterator[None]:
    from PIL import Image

    try:
        yield
    except (
        OSError,
        ValueError,
        SyntaxError,
        EOFError,
        IndexError,
        struct.error,
        zlib.error,
        Image.DecompressionBombError,
    ) as error:
        what = "JPEG data or crop window" if kind == "JPEG" else f"{kind} data"
        raise invalid(f"Invalid {what}, data size {len(data)}: {error}") from None


def _opened(kind: str, data: bytes) -> Any:
    """Not by `Image.open`, whose limit on pixels is far below TensorFlow's."""
    from PIL import GifImagePlugin, JpegImagePlugin, WebPImagePlugin

    readers = {"GIF": GifImagePlugin.GifImageFile, "WEBP": WebPImagePlugin.WebPImageFile}
    return readers.get(kind, JpegImagePlugin.JpegImageFile)(io.BytesIO(data))


def _with_channels(pixels: Array, channels: int) -> Array:
    own = pixels.shape[-1]
    if channels in (0, own):
        return pixels
    colour = pixels[..., : 3 if own >= 3 else 1]
    if channels >= 3:
        colour = np.broadcast_to(colour, (*pixels.shape[:-1], 3))
    elif own >= 3:
        colour = ((colour @ _GREY_WEIGHTS + (pixels.dtype == np.uint16) * 2**14) >> 15).astype(pixels.dtype)[..., None]
    if channels % 2:
        return np.ascontiguousarray(colour)
    alpha = np.full_like(pixels[..., :1], np.iinfo(pixels.dtype).max) if own % 2 else pixels[..., -1:]
    return np.concatenate([colour, alpha], -1)


def _frames(kind: str, data: bytes, channels: int, every: bool) -> Array:
    from PIL import ImageSequence

    if channels not in (0, 3, 4 if kind == "WEBP" else 3):
        raise invalid("WebP only supports 3 or 4 channels" if kind == "WEBP" else "channels must be 0 or 3 for GIF")
    with _opened(kind, data) as image:
        if (image.n_frames if every else 1) * image.width * image.height * 4 > _MOST_ANIMATION_BYTES:
            raise ValueError(f"its frames would take more than {_MOST_ANIMATION_BYTES} bytes")
        frames = np.stack(
            [np.asarray(frame.convert("RGBA")) for frame in (ImageSequence.Iterator(image) if every else [image])]
        )
        if kind == "GIF":
            return frames[..., :3] * (frames[..., 3:] > 0)
        return _with_channels(frames, channels or len(image.getbands()))


def _bmp(data: bytes, channels: int) -> Array:
    """The stored bytes, as TensorFlow gives them. Pillow would apply a palette, and drop a fourth byte."""
    (start,), (width, height, _, bits) = struct.unpack_from("<i", data, 10), struct.unpack_from("<iiHH", data, 18)
    depth = bits // 8
    if depth not in (1, 3, 4):
        raise invalid(f"Number of channels inherent in the image must be 1, 3 or 4, was {depth}")
    if width <= 0 or height == 0:
        raise invalid("Width must be positive, and height nonzero")
    row_bytes = (bits * width + 31) // 32 * 4
    stored = np.frombuffer(data + bytes(row_bytes - width * depth), np.uint8, row_bytes * abs(height), start)
    pixels = stored.reshape(-1, row_bytes)[:: -1 if height > 0 else 1, : width * depth].reshape(-1, width, depth)
    return _with_channels(pixels[..., [2, 1, 0, 3][:depth]] if depth > 1 else pixels.copy(), channels)


def _decode(
    contents: Array, op_name: str, channels: int, dtype: DType = dtypes.uint8, animate: bool = False, **options: Any
) -> Array:
    data = contents.item()
    kind = _format_of(data)
    if channels not in (0, 1, 3, 4):
        raise invalid(f"`channels` must be 0, 1, 3 or 4 but got {channels}")
    if op_name == "DecodeAndCropJpeg" and kind != "JPEG":
        raise invalid(f"DecodeAndCropJpeg operation can run on JPEG only, but detected {kind}.")
    if op_name == "DecodeBmp" and kind != "BMP":
        raise invalid(f"Trying to decode {kind} format using DecodeBmp op. Use `decode_image` instead.")
    if kind == "BMP" and op_name not in ("DecodeBmp", "DecodeImage"):
        raise invalid(
            f"Trying to decode BMP format using a wrong op. "
            f"Use `decode_bmp` or `decode_image` instead. Op used: {op_name}"
        )
    with _reading(kind, data):
        if kind in ("GIF", "WEBP"):
            pixels = _frames(kind, data, channels, animate or op_name != "DecodeImage")
            if not animate and len(pixels) > 1:
                raise invalid(
                    f"Got {len(pixels)} frames, but animations can only be decoded by decode_gif or decode_image"
                )
            pixels = pixels if animate else pixels[0]
        elif kind == "PNG":
            pixels = _with_channels(png.decode(data, channels == 4), channels)
        else:
            pixels = jpeg.decode(data, channels, **options) if kind == "JPEG" else _bmp(data, channels)
    if op_name in ("DecodeGif", "DecodeWebP") and pixels.ndim == 3:
        pixels = pixels[None]
    return _as_dtype(pixels, dtype, kind)


def _as_dtype(pixels: Array, dtype: DType, kind: str) -> Array:
    if pixels.dtype == dtype.numpy:
        return pixels
    if dtype is dtypes.uint8:
        return pixels >> 8
    if kind == "WEBP":
        raise invalid("WebP only supports uint8")
    if pixels.dtype == np.uint8 and (kind == "PNG" or dtype is dtypes.uint16):
        pixels = pixels * np.uint16(257 if kind == "PNG" else 256)
    return pixels if dtype is dtypes.uint16 else pixels * np.float32(1 / np.iinfo(pixels.dtype).max)


def _image_shape(contents: Tensor, *, channels: int = 3) -> Sizes:
    with_rank(contents.dims, 0, f"`contents` must be scalar but got shape {bracketed(contents.dims)}")
    if channels < 0:
        raise ShapeError(f"channels must be non-negative, got {channels}")
    return None, None, channels or None


def _cropped_shape(contents: Tensor, crop_window: Tensor, *, channels: int) -> Dims:
    merge_dim(with_rank(crop_window.dims, 1, "crop_window must be 1-D")[0], 4, "crop_size must have four elements")
    sizes = (partial_values(crop_window) or (None,) * 4)[2:]
    return *(size if size and size > 0 else None for size in sizes), _image_shape(contents, channels=channels)[2]


def _any_image_shape(contents: Tensor, *, channels: int, expand_animations: bool) -> Dims:
    dims = _image_shape(contents, channels=channels)
    return None if expand_animations else dims


_DECODER: dict[str, Any] = {"inputs": "contents: string", "host": True}
_JPEG_ATTRS = (
    "channels: int = 0; ratio: int = 1; fancy_upscaling: bool = True; try_recover_truncated: bool = False;"
    "acceptable_fraction: float = 1; dct_method: ''|'INTEGER_FAST'|'INTEGER_ACCURATE' = ''"
)


def _decoder(**definition: Any) -> Callable[[Callable[..., Array]], Op]:
    """Registers a kernel that takes all its attributes by keyword, and `filler`. See `Op.with_filler`."""
    definition |= {"host": True, "slow": True, "every_attr": True}

    def register(kernel: Callable[..., Array]) -> Op:
        def with_filler(*inputs: Array, **attrs: Any) -> Array:
            return kernel(*inputs, filler=True, **attrs)

        registered = op(**definition)(kernel)
        registered.with_filler = Op(with_filler, name=kernel.__name__, **definition)
        return registered

    return register


@_decoder(inputs="contents: string", outputs="image: uint8", attrs=_JPEG_ATTRS, shape=_image_shape)
def DecodeJpeg(contents: Array, **options: Any) -> Array:
    return _decode(contents, "DecodeJpeg", **options)


@_decoder(
    inputs="contents: string, crop_window: int32", outputs="image: uint8", attrs=_JPEG_ATTRS, shape=_cropped_shape
)
def DecodeAndCropJpeg(contents: Array, crop_window: Array, **options: Any) -> Array:
    data = contents.item()
    top, left, height, width = window = crop_window.tolist()
    short = jpeg_crops.shortened(data, top + height + 2) if options["ratio"] == 1 else data  # a row blends the next in
    pixels = _decode(np.array(short, object), "DecodeAndCropJpeg", has_more_rows=short is not data, **options)
    if min(top, left, height - 1, width - 1) < 0 or top + height > pixels.shape[0] or left + width > pixels.shape[1]:
        raise invalid(f"Invalid JPEG data or crop window: {crop_window} is not inside the image")
    if options["fancy_upscaling"] and pixels.shape[2] > 1:
        jpeg_crops.redo_edges(short, pixels, window, options["ratio"], options["dct_method"])
    return pixels[top : top + height, left : left + width]


@op(
    outputs="image: dtype",
    attrs="channels: int = 0; dtype: uint16|uint8 = uint8",
    shape=_image_shape,
    slow=True,
    **_DECODER,
)
def DecodePng(contents: Array, *, channels: int, dtype: DType) -> Array:
    return _decode(contents, "DecodePng", channels, dtype)


@op(outputs="image: uint8", shape=_image_shape, **_DECODER)
def DecodeBmp(contents: Array, *, channels: int = 0) -> Array:
    return _decode(contents, "DecodeBmp", channels)


@op(outputs="image: uint8", shape=lambda contents: (None, *_image_shape(contents)), **_DECODER)
def DecodeGif(contents: Array) -> Array:
    return _decode(contents, "DecodeGif", 3, animate=True)


@op(
    outputs="image: dtype",
    attrs="channels: int = 0; dtype: uint8 = uint8",
    shape=lambda contents, *, channels: (None, *_image_shape(contents, channels=channels)),
    **_DECODER,
)
def DecodeWebP(contents: Array, *, channels: int) -> Array:
    if channels not in (0, 3, 4):
        raise invalid("WebP only supports 3 or 4 channels")
    return _decode(contents, "DecodeWebP", channels, animate=True)


@_decoder(
    inputs="contents: string",
    outputs="image: dtype",
    attrs="channels: int = 0; dtype: float32|uint16|uint8 = uint8; expand_animations: bool = True",
    shape=_any_image_shape,
)
def DecodeImage(contents: Array, **options: Any) -> Array:
    return _decode(contents, "DecodeImage", animate=options.pop("expand_animations"), **options)


@op(
    outputs="image_shape: output_type",
    attrs="output_type: index = int32",
    shape=lambda x: _image_shape(x) and (3,),
    **_DECODER,
)
def ExtractJpegShape(contents: Array) -> Array:
    if shape := jpeg.usual_shape(contents.item()):
        return np.array(shape)
    with _reading("JPEG", contents.item()), _opened("JPEG", contents.item()) as image:
        return np.array([image.height, image.width, len(image.getbands())])


def _encoded_jpeg_shape(image: Tensor, *quality: Tensor) -> Dims:
    with_rank(image.dims, 3, f"image must be 3-dimensional: {bracketed(image.dims)}")
    for each in quality:
        with_rank(each.dims, 0, "quality must be scalar")
    return ()


@op(
    inputs="image: uint8",
    outputs="contents: string",
    attrs="format: ''|'grayscale'|'rgb' = ''; quality: int = 95; progressive: bool = False;"
    "optimize_size: bool = False; chroma_downsampling: bool = True; density_unit: 'in'|'cm' = 'in'",
    shape=_encoded_jpeg_shape,
    host=True,
)
def EncodeJpeg(
    image: Array,
    *,
    format: str = "",
    quality: int = 95,
    progressive: bool = False,
    optimize_size: bool = False,
    chroma_downsampling: bool = True,
    density_unit: str = "in",
    x_density: int = 300,
    y_density: int = 300,
    xmp_metadata: str = "",
) -> Array:
    from PIL import Image

    if not 0 <= quality <= 100:
        raise invalid(f"quality must be in [0,100], got {quality}")
    if image.shape[2] not in {"": (1, 3), "grayscale": (1,), "rgb": (3,)}[format] or not image.size:
        raise invalid(f"image must have pixels, and 1 or 3 channels as format '{format}' says, got {image.shape}")
    buffer = io.BytesIO()
    Image.fromarray(image[..., 0] if image.shape[2] == 1 else image).save(
        buffer,
        "JPEG",
        quality=quality,
        progressive=progressive,
        optimize=optimize_size,
        subsampling=-1 if chroma_downsampling else 0,
        dpi=(x_density, y_density),
        xmp=xmp_metadata.encode(),
    )
    data = bytearray(buffer.getvalue())
    if density_unit == "cm":
        data[13] = 2  # the unit's place in the JFIF header
    return np.array(bytes(data), object)


@op(inputs="images: uint8, quality: int32", outputs="contents: string", shape=_encoded_jpeg_shape, host=True)
def EncodeJpegVariableQuality(images: Array, quality: Array) -> Array:
    return EncodeJpeg.kernel(images, quality=int(quality))


def _encoded_png_shape(image: Tensor) -> Dims:
    dims = with_rank_at_least(image.dims, 3, f"Image must be at least 3-dimensional: {bracketed(image.dims)}")
    return dims and dims[:-3]


@op(
    inputs="image: T",
    outputs="contents: string",
    attrs="compression: int = -1; T: uint16|uint8 = uint8",
    shape=_encoded_png_shape,
    host=True,
)
def EncodePng(image: Array, *, compression: int) -> Array:
    if not -1 <= compression <= 9:
        raise invalid(f"compression should be in [-1,9], got {compression}")
    if image.shape[-1] not in (1, 2, 3, 4) or 0 in image.shape[-3:]:
        raise invalid(f"Invalid image provided: it must have pixels, and 1, 2, 3, or 4 channels, got {image.shape}")
    encoded = np.empty(image.shape[:-3], object)
    for index in np.ndindex(encoded.shape):
        encoded[index] = png.encode(image[index], compression)
    return encoded
