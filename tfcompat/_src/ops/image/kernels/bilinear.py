"""The bilinear resize's arithmetic: picking the four samples around each of the result's, and blending them."""

import numpy as np

from tfcompat._src.ops.image.kernels.resampling import Taps
from tfcompat._src.ops.nn.kernels.tap_loops import stored
from tfcompat._src.types.arrays import Array, ArrayModule, aligned_empty

_WORD = np.dtype("<u4")


def blend(low: Array, high: Array, weights: Array) -> Array:
    """In this form a flat region stays exactly flat."""
    low = low.astype(np.float32, copy=False)
    result = high.astype(np.float32, copy=False) - low
    result *= weights
    result += low
    return result


def _beside(images: Array, rows: Taps, columns: Taps) -> tuple[Array, Array]:
    """The left and right samples of the rows in use, as batch by row by 2 by sample, and which rows to blend.

    It works on whole rows of samples: a loop over three channels is many times slower.
    """
    (count, height, width, channels), sources, samples = images.shape, rows.sources.T, columns.sources.T
    lines = images.reshape(count, height, width * channels)
    if height > sources.size:  # not every row is used
        lines, sources = lines.take(sources.ravel(), 1), np.arange(sources.size).reshape(2, -1)
    if channels > 1:
        samples = (samples * channels).repeat(channels, 1) + np.arange(len(columns.sources) * channels) % channels
    return lines.take(samples, 2, mode="wrap"), sources


def resized(images: Array, rows: Taps, columns: Taps) -> Array:
    """All of it on NumPy."""
    (pairs, sources), channels = _beside(images, rows, columns), images.shape[3]
    lines = blend(pairs[:, :, 0], pairs[:, :, 1], columns.weights[:, 1].repeat(channels))
    lines = blend(lines.take(sources[0], 1), lines.take(sources[1], 1), rows.weights[:, 1:])
    return lines.reshape(*lines.shape[:2], len(columns.sources), channels)


def corners(images: Array, rows: Taps, columns: Taps) -> tuple[Array, Array, Array]:
    """The samples, as batch by 2 by row by 2 by sample, and the weights across and down."""
    pairs, sources = _beside(images, rows, columns)
    picked = aligned_empty((len(pairs), *sources.shape, *pairs.shape[2:]), pairs.dtype)
    pairs.take(sources, 1, picked, mode="wrap")
    return picked, columns.weights[:, 1:].repeat(images.shape[3], 1), rows.weights[:, 1:].copy()


def as_words(images: Array) -> Array:
    """Up to four channels of bytes as one channel of words, which NumPy picks in a third of the time."""
    images = np.ascontiguousarray(images)
    if (channels := images.shape[3]) >= _WORD.itemsize:
        return images.view(_WORD)
    data, words = images.reshape(-1), np.empty(images.size // channels, _WORD)
    whole = max(len(words) - 3, 0)  # the last ones would reach past the end
    words[:whole] = np.ndarray(whole, _WORD, data, strides=(channels,))
    words[whole:].view(np.uint8).reshape(-1, 4)[:, :channels] = data[whole * channels :].reshape(-1, channels)
    return words.reshape(*images.shape[:3], 1)


def from_words(xp: ArrayModule, words: Array, pixel: Array) -> Array:
    """Adds an axis of channels, which is as long as `pixel`."""
    return (words[..., None] >> xp.arange(len(pixel), dtype=np.uint32) * 8).astype(np.uint8)


def blended(xp: ArrayModule, corners: Array, across: Array, down: Array, stays: Array, *, is_shared: bool) -> Array:
    """The result, from corners with or without an axis of channels. If the size `stays`, it is a copy.

    One that `is_shared` is stored, or XLA would compute it again for each reader.
    """
    weights = across.reshape(-1) if corners.ndim == 5 else across
    top, bottom = (blend(corners[:, i, :, 0], corners[:, i, :, 1], weights) for i in (0, 1))
    lines = blend(top, bottom, down.reshape(-1, *(1,) * weights.ndim))
    if corners.dtype.kind not in "iu":  # an infinity stays one only if it is copied
        lines = xp.where(stays, corners[:, 0, :, 0].astype(np.float32), lines)
    result = lines.reshape(*lines.shape[:2], *across.shape) if corners.ndim == 5 else lines
    return stored(result) if is_shared else result
