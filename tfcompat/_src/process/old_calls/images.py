"""The image functions that `scipy.misc` had until SciPy 1.2, on Pillow."""

from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

__all__ = ["bytescale", "fromimage", "imread", "imresize", "imrotate", "imsave", "toimage"]

_RESAMPLING = {
    "nearest": Image.Resampling.NEAREST,
    "lanczos": Image.Resampling.LANCZOS,
    "bilinear": Image.Resampling.BILINEAR,
    "bicubic": Image.Resampling.BICUBIC,
    "cubic": Image.Resampling.BICUBIC,
}


def bytescale(
    data: np.ndarray, cmin: float | None = None, cmax: float | None = None, high: int = 255, low: int = 0
) -> np.ndarray:
    """Stretches values from `cmin`..`cmax` (by default their own range) to `low`..`high`. Bytes stay as they are."""
    if data.dtype == np.uint8:
        return data
    if not 0 <= low <= high <= 255:
        raise ValueError(f"bytescale needs 0 <= low <= high <= 255, got low={low} and high={high}.")
    smallest = data.min() if cmin is None else cmin
    span = (data.max() if cmax is None else cmax) - smallest
    if span < 0:
        raise ValueError("`cmax` should be larger than `cmin`.")
    stretched = (data - smallest) * (float(high - low) / (span or 1)) + low
    return (np.clip(stretched, low, high) + 0.5).astype(np.uint8)


def toimage(
    arr: ArrayLike,
    high: int = 255,
    low: int = 0,
    cmin: float | None = None,
    cmax: float | None = None,
    mode: str | None = None,
    channel_axis: int | None = None,
) -> Image.Image:
    """A Pillow image of an array of rank 2, or of rank 3 with an axis of 3 or 4 channels."""
    data = np.asarray(arr)
    if data.ndim == 3 and {3, 4} & set(data.shape):
        if channel_axis is None:
            channel_axis = data.shape.index(3 if 3 in data.shape else 4)
        data = np.moveaxis(data, channel_axis, -1)
        mode = mode or {3: "RGB", 4: "RGBA"}[data.shape[-1]]
        if Image.getmodebands(mode) != data.shape[-1]:
            raise ValueError(f"Invalid array shape {data.shape} for mode {mode!r}.")
    elif data.ndim != 2:
        raise ValueError(f"'arr' does not have a suitable array shape for any mode: {data.shape}.")
    elif mode == "F":
        return Image.fromarray(data.astype(np.float32))
    elif mode not in (None, "L"):
        raise ValueError(f"tfcompat's scipy.misc makes one-channel images in modes 'L' and 'F' only, not {mode!r}.")
    pixels = bytescale(data, cmin, cmax, high, low)
    return Image.frombytes(mode or "L", (data.shape[1], data.shape[0]), pixels.tobytes())


def fromimage(im: Image.Image, flatten: bool = False, mode: str | None = None) -> np.ndarray:
    if mode is None and im.mode == "P":
        mode = "RGBA" if "transparency" in im.info else "RGB"
    im = im.convert(mode) if mode else im
    if flatten or im.mode == "1":
        im = im.convert("F" if flatten else "L")
    return np.array(im)


def imread(name: str | IO[bytes], flatten: bool = False, mode: str | None = None) -> np.ndarray:
    with Image.open(name) as image:
        return fromimage(image, flatten, mode)


def imsave(name: str | IO[bytes], arr: ArrayLike, format: str | None = None) -> None:
    toimage(arr, channel_axis=2).save(name, format)


def imresize(arr: ArrayLike, size: Any, interp: str = "bilinear", mode: str | None = None) -> np.ndarray:
    """Resizes to a percentage (int), a fraction (float) or `(rows, columns)`."""
    image = toimage(arr, mode=mode)
    if np.ndim(size) == 0:
        factor = size / 100 if isinstance(size, int | np.integer) else size
        size = image.height * factor, image.width * factor
    rows, columns, mode = int(size[0]), int(size[1]), image.mode
    if mode == "RGBA" and interp != "nearest" and (columns, rows) != image.size:
        image = image.convert("RGBa")
    # Each pass rounds, and today's Pillow may choose the other order.
    for step in ((columns, image.height), (columns, rows)):
        image = image.resize(step, _RESAMPLING[interp])
    return fromimage(image, mode=mode)


def imrotate(arr: ArrayLike, angle: float, interp: str = "bilinear") -> np.ndarray:
    return fromimage(toimage(arr).rotate(angle, _RESAMPLING[interp]))
