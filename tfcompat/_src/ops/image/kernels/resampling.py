"""Which source pixels, with which weights, make each resized pixel along one axis. All of it is float32 arithmetic."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tfcompat._src.types.arrays import Array, ArrayModule

_F = np.float32
_MOST_GATHERS = 12  # beyond this many taps, a matrix product is quicker
_LEAST_PADDING_STEP = 64
_CUBIC_TABLE_STEPS = 1024  # TensorFlow looks its bicubic weights up in a table


class Taps(NamedTuple):
    """`sources` and `weights` are outputs by taps, and `size` is the length of the source axis."""

    sources: Array
    weights: Array
    size: int

    def apply(self, xp: ArrayModule, x: Array, axis: int) -> Array:
        count, width = self.sources.shape
        if width > _MOST_GATHERS:
            matrix = np.zeros((self.size, count), x.dtype)
            np.add.at(matrix, (self.sources, np.arange(count)[:, None]), self.weights.astype(x.dtype))
            return xp.moveaxis(xp.moveaxis(x, axis, -1) @ matrix, -1, axis)
        weights = self.weights.astype(x.dtype).reshape(count, width, *(1,) * (x.ndim - axis - 1))
        return sum(xp.take(x, self.sources[:, tap], axis, mode="clip") * weights[:, tap] for tap in range(width))

    def only(self, first: int, step: int, count: int) -> "Taps":
        """For some of the outputs."""
        return Taps(self.sources[first::step][:count], self.weights[first::step][:count], self.size)

    def padded(self) -> "Taps":
        """With the last output repeated, up to a power of two or one and a half times that."""
        count = len(self.sources)
        step = max(1 << count.bit_length() >> 2, _LEAST_PADDING_STEP)
        outputs = np.arange(count + -count % step)
        return Taps(self.sources.take(outputs, 0, mode="clip"), self.weights.take(outputs, 0, mode="clip"), self.size)

    def transposed(self) -> "Taps":
        outputs, taps = np.nonzero(self.weights)
        order = np.argsort(self.sources[outputs, taps], kind="stable")
        outputs, taps = outputs[order], taps[order]
        owners = self.sources[outputs, taps]
        slots = np.arange(len(owners)) - np.searchsorted(owners, owners)
        sources = np.zeros((self.size, slots.max(initial=0) + 1), int)
        weights = np.zeros(sources.shape, _F)
        sources[owners] = outputs[:, None]  # unused slots point at a neighbour, so a distant NaN cannot leak in
        sources[owners, slots], weights[owners, slots] = outputs, self.weights[outputs, taps]
        return Taps(sources, weights, len(self.sources))


def _step(size: int, count: int, align_corners: bool) -> Array:
    return _F(size - 1) / _F(count - 1) if align_corners and count > 1 else _F(size) / _F(count)


def _centres(size: int, count: int, align_corners: bool, half_pixel_centers: bool) -> Array:
    outputs, step = np.arange(count, dtype=_F), _step(size, count, align_corners)
    return (outputs + 0.5) * step - 0.5 if half_pixel_centers else outputs * step


def nearest(size: int, count: int, align_corners: bool, half_pixel_centers: bool) -> Taps:
    centres = (np.arange(count, dtype=_F) + 0.5 * half_pixel_centers) * _step(size, count, align_corners)
    sources = np.floor(centres.astype(np.float64) + 0.5 * align_corners).astype(int)
    return Taps(np.minimum(sources, size - 1)[:, None], np.ones((count, 1), _F), size)


@functools.lru_cache(maxsize=512)
def bilinear(size: int, count: int, align_corners: bool, half_pixel_centers: bool) -> Taps:
    centres = _centres(size, count, align_corners, half_pixel_centers)
    fraction = centres - np.floor(centres)
    sources = np.stack([np.floor(centres), np.ceil(centres)], 1).astype(int).clip(0, size - 1)
    return Taps(sources, np.stack([1 - fraction, fraction], 1), size)


def _keys_cubic(x: Array, a: float = -0.5) -> Array:
    near, far = ((a + 2) * x - (a + 3)) * x * x + 1, ((a * x - 5 * a) * x + 8 * a) * x - 4 * a
    return np.where(x < 1, near, np.where(x < 2, far, 0))


def bicubic(size: int, count: int, align_corners: bool, half_pixel_centers: bool) -> Taps:
    centres = _centres(size, count, align_corners, half_pixel_centers)
    fraction = np.rint((centres - np.floor(centres)) * _CUBIC_TABLE_STEPS).astype(float) / _CUBIC_TABLE_STEPS
    offsets = np.arange(-1, 3)
    sources = np.floor(centres).astype(int)[:, None] + offsets
    weights = _keys_cubic(np.abs(offsets - fraction[:, None]), -0.5 if half_pixel_centers else -0.75).astype(_F)
    if half_pixel_centers:
        weights = _normalised(weights * ((sources >= 0) & (sources < size)))
    return Taps(sources.clip(0, size - 1), weights, size)


def _normalised(weights: Array) -> Array:
    totals = weights.sum(1, keepdims=True)
    return weights / np.where(np.abs(totals) >= 1000 * np.finfo(_F).tiny, totals, 1)


def area(size: int, count: int, align_corners: bool) -> Taps:
    step = _step(size, count, align_corners)
    edges = np.arange(count + 1, dtype=_F)[:, None] * step
    starts, ends = edges[:-1], edges[1:]
    sources = np.floor(starts) + np.arange(max(int((np.ceil(ends) - np.floor(starts)).max()), 1), dtype=_F)
    overlaps = np.maximum(np.minimum(sources + 1, ends) - np.maximum(sources, starts), 0)
    return Taps(sources.astype(int).clip(0, size - 1), overlaps / step, size)


def _lanczos(radius: int) -> tuple[float, Callable[[Array], Array]]:
    return radius, lambda x: np.where(x > radius, 0, np.where(x <= 1e-3, 1, np.sinc(x) * np.sinc(x / radius)))


def _mitchell(x: Array) -> Array:
    near, far = (7 / 6 * x - 2) * x * x + 8 / 9, ((-7 / 18 * x + 2) * x - 10 / 3) * x + 16 / 9
    return np.where(x < 1, near, np.where(x < 2, far, 0))


# Each filter's radius, and its weight at a distance.
FILTERS: dict[str, tuple[float, Callable[[Array], Array]]] = {
    "lanczos1": _lanczos(1),
    "lanczos3": _lanczos(3),
    "lanczos5": _lanczos(5),
    "gaussian": (1.5, lambda x: np.where(x < 1.5, np.exp(-2 * x * x), 0)),
    "box": (1, lambda x: (x < 0.5) + 0.5 * (x == 0.5)),
    "triangle": (1, lambda x: np.maximum(1 - x, 0)),
    "keyscubic": (2, _keys_cubic),
    "mitchellcubic": (2, _mitchell),
}


def filtered(size: int, count: int, scale: Array, shift: Array, kind: str, antialias: bool) -> Taps:
    radius, weigh = FILTERS[kind]
    step = _F(1 / float(scale))
    spread = max(step, _F(1)) if antialias else _F(1)
    centres = (np.arange(count, dtype=_F)[:, None] + 0.5) * step - step * shift
    first = np.ceil(centres - radius * spread - 0.5).clip(0, size - 1)
    last = np.floor(centres + radius * spread - 0.5).clip(0, size - 1)
    sources = first + np.arange(max(int((last - first).max()), 0) + 1, dtype=_F)
    used = (sources <= last) & (centres >= 0) & (centres <= size)
    weights = np.where(used, weigh(np.abs((sources + 0.5 - centres) * (1 / spread))), 0).astype(_F)
    return Taps(np.minimum(sources, last).astype(int), _normalised(weights), size)
