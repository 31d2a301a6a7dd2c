"""Decoding JPEG to TensorFlow's pixels. Pillow cannot pick its default fast transform, so simplejpeg decodes."""

import contextlib
import functools
import io

import numpy as np

from tfcompat._src.types.arrays import Array
from tfcompat._src.types.checks import invalid

END = b"\xff\xd9"
_MOST_BYTES = 2**29  # as in TensorFlow
_FILLER = b"\x55" * 512  # stands for any other continuation of a file that is cut short


def from_inks(inks: Array, is_inverted: bool, grey: bool) -> Array:
    left = (inks if is_inverted else 255 - inks).astype(np.uint16)
    rgb = (left[..., :3] * left[..., 3:] // 255).astype(np.uint8)
    return (rgb @ np.array([0.299, 0.587, 0.114]) + 0.5).astype(np.uint8)[..., None] if grey else rgb


def usual_shape(data: bytes) -> tuple[int, int, int] | None:
    """The height, width and channels of a grey or a YCbCr file. None for any other."""
    import simplejpeg

    try:
        height, width, space, _ = simplejpeg.decode_jpeg_header(data)
        return height, width, {"Gray": 1, "YCbCr": 3}[space]
    except (ValueError, KeyError):
        return None


def decode(
    data: bytes,
    channels: int,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1.0,
    dct_method: str = "",
    filler: bool = False,
    has_more_rows: bool = False,
) -> Array:
    """The pixels. A file that is cut short must hold `acceptable_fraction` of its rows, and the rest are black.

    With `try_recover_truncated` any share will do, and the rest is grey. With `filler`, RGB may get a fourth byte.
    A file that `has_more_rows` than its header says is no less sound for that.
    """
    import simplejpeg

    if channels not in (0, 1, 3):
        raise invalid("JPEG does not support 2 or 4 channels")
    if ratio not in (1, 2, 4, 8):
        raise invalid(f"ratio must be 1, 2, 4, or 8, got {ratio}")
    transform = {"fastdct": dct_method != "INTEGER_ACCURATE", "fastupsample": not fancy_upscaling}
    if ratio == 1 and (shape := usual_shape(data)) and shape[0] * shape[1] * 3 < _MOST_BYTES:
        wanted = "GRAY" if (channels or shape[2]) == 1 else "RGBX" if filler else "RGB"
        with contextlib.suppress(ValueError):  # a sound file of the usual kind needs no look from Pillow
            return simplejpeg.decode_jpeg(data, wanted, strict=not has_more_rows, **transform)
    from PIL.JpegImagePlugin import JpegImageFile

    with JpegImageFile(io.BytesIO(data + END * try_recover_truncated)) as image:
        grey, inked = channels == 1 or (channels == 0 and image.mode == "L"), image.mode == "CMYK"
        width, height = (-(-each // ratio) for each in image.size)
        if width * height * (1 if grey else 3) >= _MOST_BYTES:
            raise ValueError(f"Image too large: {width} by {height}")
        scaling = {"min_width": width, "min_height": height, "min_factor": ratio} if ratio > 1 else {}
        read = functools.partial(
            simplejpeg.decode_jpeg,
            colorspace="CMYK" if inked else "GRAY" if grey else "RGB",
            **transform,
            **scaling,
        )
        pixels, complaint = None, ""
        try:
            pixels = read(data)
        except ValueError as error:
            complaint = str(error)
            with contextlib.suppress(ValueError):
                pixels = read(data + END, strict=False)
        if pixels is None or pixels.shape[:2] != (height, width):  # a sampling or a scale that simplejpeg lacks
            # A program may have told Pillow to fill in such files.
            if not try_recover_truncated and data.rfind(END) < data.find(b"\xff\xda"):
                raise ValueError("the file ends early")
            mode = "L" if grey else "RGB"
            image.draft(mode, tuple(max(each // ratio, 1) for each in image.size))
            fitted = image if image.size == (width, height) else image.resize((width, height))
            return np.atleast_3d(np.asarray(fitted.convert(mode)))
        rows = height
        if complaint and not try_recover_truncated:
            unsure = np.flatnonzero((pixels != read(data + _FILLER + END, strict=False)).any((1, 2)))
            if len(unsure) or "Premature end of JPEG file" in complaint:
                tall = max(layer[2] for layer in image.layer)
                blends = tall > 1 and fancy_upscaling and not grey and ratio == 1  # a row then waits for the next band
                first, band = unsure[0] + blends if len(unsure) else height - 1, 8 * tall // ratio
                rows = max(first // band * band - 2 * blends, 0)
                if image.info.get("progressive"):
                    rows = 0
        if rows < height * min(acceptable_fraction, 1):
            raise ValueError(f"the file ends after {rows} of {height} rows")
        pixels = from_inks(pixels, "adobe" in image.info, grey) if inked else pixels
        pixels[rows:] = 0
        return pixels
