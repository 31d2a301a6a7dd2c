"""Hue, saturation and contrast."""

from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, with_rank, with_rank_at_least
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.accumulating import total
from tfcompat._src.types.arrays import Array, ArrayModule, Dims


def _three_channels(images: Tensor) -> Dims:
    dims = with_rank_at_least(images.dims, 1, "input must be at least 1D")
    if dims is not None and dims[-1] not in (3, None):
        raise ShapeError(
            f"Dimension must be 3 but is {dims[-1]}", f"input must have 3 channels but instead has {dims[-1]} channels."
        )
    return dims and (*dims[:-1], 3)


def _hue_and_extremes(xp: ArrayModule, images: Array) -> tuple[Array, Array, Array]:
    """The hue in sixths of a turn, the brightest channel, and its lead over the darkest."""
    red, green, blue = (images[..., channel] for channel in range(3))
    value = xp.maximum(xp.maximum(red, green), blue)
    spread = value - xp.minimum(xp.minimum(red, green), blue)
    others = xp.where(green == value, (blue - red) / spread + 2, (red - green) / spread + 4)
    hue = xp.where(spread > 0, xp.where(red == value, (green - blue) / spread, others), 0)
    return xp.where(hue < 0, hue + 6, hue), value, spread


def _from_hue(xp: ArrayModule, hue: Array, value: Array, spread: Array) -> Array:
    ramps = xp.stack([xp.abs(hue - 3) - 1, 2 - xp.abs(hue - 2), 2 - xp.abs(hue - 4)], -1)
    return value[..., None] - spread[..., None] * (1 - xp.clip(ramps, 0, 1))


_CONVERSION: dict[str, Any] = {
    "inputs": "images: T",
    "outputs": "output: T",
    "attrs": "T: floating = float32",
    "shape": _three_channels,
    "weight": 3,
}


@op(**_CONVERSION)
def RGBToHSV(xp: ArrayModule, images: Array) -> Array:
    hue, value, spread = _hue_and_extremes(xp, images)
    return xp.stack([hue / 6, xp.where(value > 0, spread / value, 0), value], -1)


@RGBToHSV.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    """Ties go to the first of red, green and blue."""
    images, dtype = node.inputs[0], grad.dtype

    def marker(position: Tensor) -> Tensor:
        return raw.Cast(raw.Equal(position[..., None], np.arange(3)), DstT=dtype)

    brightest, darkest = marker(raw.ArgMax(images, -1)), marker(raw.ArgMin(images, -1))
    value, low = (raw.Sum(images * each, -1, keep_dims=True) for each in (brightest, darkest))
    turn = raw.Roll(brightest, 1, -1) - raw.Roll(brightest, 2, -1)
    lean = raw.DivNoNan(raw.Sum(images * turn, -1, keep_dims=True), value - low)
    by_hue = raw.DivNoNan(turn - lean * (brightest - darkest), 6 * (value - low))
    by_saturation = raw.DivNoNan(raw.DivNoNan(low, value) * brightest - darkest, value)
    return [grad[..., :1] * by_hue + grad[..., 1:2] * by_saturation + grad[..., 2:] * brightest]


@op(**_CONVERSION)
def HSVToRGB(xp: ArrayModule, images: Array) -> Array:
    hue, saturation, value = (images[..., channel] for channel in range(3))
    return _from_hue(xp, hue * 6, value, saturation * value)


def _adjusted_shape(images: Tensor, *amounts: Tensor) -> Dims:
    for amount in amounts:
        with_rank(amount.dims, 0, "contrast_factor must be scalar, as must delta and scale")
    return with_rank_at_least(images.dims, 3, "input must be at least 3-D. Shape must be at least rank 3")


def _require_rgb(images: Array) -> None:
    if images.shape[-1] != 3:
        raise ShapeError(f"input must have 3 channels but instead has {images.shape[-1]} channels.")


_ADJUSTMENT: dict[str, Any] = {
    "outputs": "output: T",
    "attrs": "T: float16|float32 = float32",
    "shape": _adjusted_shape,
}


@op(inputs="images: T, delta: float32", weight=4, **_ADJUSTMENT)
def AdjustHue(xp: ArrayModule, images: Array, delta: Array) -> Array:
    _require_rgb(images)
    hue, value, spread = _hue_and_extremes(xp, images)
    turned = hue + delta * 6
    return _from_hue(xp, turned - 6 * xp.floor(turned / 6), value, spread)  # `%` takes one element at a time


@op(inputs="images: T, scale: float32", weight=4, **_ADJUSTMENT)
def AdjustSaturation(xp: ArrayModule, images: Array, scale: Array) -> Array:
    _require_rgb(images)
    hue, value, spread = _hue_and_extremes(xp, images)
    return _from_hue(xp, hue, value, xp.clip(xp.where(value > 0, spread / value, 0) * scale, 0, 1) * value)


@op(inputs="images: T, contrast_factor: float32", one_pass=True, **_ADJUSTMENT)
def AdjustContrastv2(xp: ArrayModule, images: Array, contrast_factor: Array) -> Array:
    mean = total(xp, images, (-3, -2), keep_dims=True) / (images.shape[-3] * images.shape[-2])
    lines = images.reshape(*images.shape[:-2], images.shape[-2] * images.shape[-1])  # NumPy is slow along channels
    means = xp.tile(mean[..., 0, :], images.shape[-2])
    result = lines - means
    result *= contrast_factor
    result += means
    return result.reshape(images.shape)
