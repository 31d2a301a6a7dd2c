"""Edges in an image, and how alike two images are."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import compatible
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.image.checks import checked
from tfcompat._src.ops.image.colour import convert_image_dtype
from tfcompat._src.ops.math import casting, reductions
from tfcompat._src.ops.nn.arguments import Number, Size
from tfcompat._src.types import dtypes

_SCALE_WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)  # Wang et al., 2003


def total_variation(images: TensorLike, name: str | None = None) -> Tensor:
    """The sum of absolute differences between neighbouring pixels: a scalar, or one for each image of a batch."""
    with op_scope(name, "total_variation"):
        images = convert(images)
        if images.ndim not in (3, 4):
            raise ValueError("'images' must be either 3 or 4-dimensional.")
        down, across = images[..., 1:, :, :] - images[..., :-1, :, :], images[..., 1:, :] - images[..., :-1, :]
        axes = list(range(images.ndim - 3, images.ndim))
        return raw.Sum(raw.Abs(down), axes) + raw.Sum(raw.Abs(across), axes)


def image_gradients(image: TensorLike) -> tuple[Tensor, Tensor]:
    """For NHWC images, the step to the next row and the step to the next column. The last of each is 0."""
    image = convert(image)
    if image.ndim != 4:
        raise ValueError(f"image_gradients expects a 4D tensor [batch_size, h, w, d], not {image.shape}.")
    down = raw.Pad(image[:, 1:] - image[:, :-1], [[0, 0], [0, 1], [0, 0], [0, 0]])
    return down, raw.Pad(image[:, :, 1:] - image[:, :, :-1], [[0, 0], [0, 0], [0, 1], [0, 0]])


def _filter_channels(images: Tensor, filters: Tensor) -> Tensor:
    """Applies filters of height, width, 1, count to each channel, at the positions that fit."""
    tiled = raw.Tile(filters, [1, 1, raw.Shape(images)[3], 1])
    return raw.DepthwiseConv2dNative(images, tiled, strides=(1, 1, 1, 1), padding="VALID")


def sobel_edges(image: TensorLike) -> Tensor:
    """The Sobel responses of float NHWC images, in a new last axis: down, then across. Edges are mirrored."""
    image = convert(image)
    vertical = np.outer([-1, 0, 1], [1, 2, 1])
    filters = casting.cast(convert(np.stack([vertical, vertical.T], -1)[:, :, None]), image.dtype)
    padded = raw.MirrorPad(image, [[0, 0], [1, 1], [1, 1], [0, 0]], mode="REFLECT")
    edges = raw.Reshape(_filter_channels(padded, filters), raw.ConcatV2([raw.Shape(image), [2]], 0))
    edges.set_shape(image.shape.concatenate([2]))
    return edges


def _comparable(first: TensorLike, second: TensorLike, max_val: TensorLike) -> tuple[Tensor, Tensor, Tensor]:
    """Both images and their largest value, in float32."""
    first, second = convert(first), convert(second)
    shapes = first.shape.with_rank_at_least(3), second.shape.with_rank_at_least(3)
    if first.dims and second.dims:
        batches = zip(reversed(first.dims[:-3]), reversed(second.dims[:-3]))
        if not compatible(first.dims[-3:], second.dims[-3:]) or any(len(set(pair) - {1, None}) > 1 for pair in batches):
            raise ValueError(f"Two images are not compatible: {shapes[0]} and {shapes[1]}")
    if not (first.dims and second.dims) or None in first.dims[-3:] + second.dims[-3:]:
        same = raw.All(raw.Equal(raw.Shape(first)[-3:], raw.Shape(second)[-3:]), 0)
        first = checked(first, [(same, "Two images must have the same height, width and channels.")])
    values = first, second, casting.cast(max_val, first.dtype)
    return tuple(convert_image_dtype(each, dtypes.float32) for each in values)  # type: ignore[return-value]


def psnr(a: TensorLike, b: TensorLike, max_val: TensorLike, name: str | None = None) -> Tensor:
    """The peak signal-to-noise ratio of each pair of images, in decibels, as float32.

    `max_val` is the range of the values, such as 1.0 or 255. Equal images give infinity.
    """
    with op_scope(name, "PSNR", [a, b]):
        a, b, peak = _comparable(a, b, max_val)
        op_count.add(21)
        error = raw.Mean(raw.SquaredDifference(a, b), [-3, -2, -1])
        return raw.Sub(20 / math.log(10) * raw.Log(peak), 10 / math.log(10) * raw.Log(error), name="psnr")


def _as_batch(function: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
    """Applies a function of a batch of images to any number of leading axes."""
    shape = raw.Shape(images)
    result = function(raw.Reshape(images, raw.ConcatV2([[-1], shape[-3:]], 0)))
    return raw.Reshape(result, raw.ConcatV2([shape[:-3], raw.Shape(result)[1:]], 0))


def _similarity_maps(
    x: Tensor, y: Tensor, peak: Tensor, filter_size: Size, filter_sigma: Number, k1: Number, k2: Number
) -> tuple[Tensor, Tensor]:
    """For each window, how alike the brightness is, and how alike contrast and structure are (Wang et al., 2004)."""
    x = checked(x, [(raw.All(raw.Shape(x)[-3:-1] >= filter_size, 0), "The images are smaller than filter_size.")])
    size = casting.cast(filter_size, dtypes.float32)
    offsets = raw.Range(0.0, size, 1.0) - (size - 1) / 2
    bell = raw.Softmax(-0.5 * raw.Square(offsets / filter_sigma))

    def blur(batch: Tensor) -> Tensor:
        return _filter_channels(_filter_channels(batch, bell[:, None, None, None]), bell[None, :, None, None])

    mean_x, mean_y, product, power = (_as_batch(blur, each) for each in (x, y, x * y, raw.Square(x) + raw.Square(y)))
    cross, squares = 2 * mean_x * mean_y, raw.Square(mean_x) + raw.Square(mean_y)
    c1, c2 = raw.Square(k1 * peak), raw.Square(k2 * peak)
    return (cross + c1) / (squares + c1), (2 * product - cross + c2) / (power - squares + c2)


def ssim(
    img1: TensorLike,
    img2: TensorLike,
    max_val: TensorLike,
    filter_size: Size = 11,
    filter_sigma: Number = 1.5,
    k1: Number = 0.01,
    k2: Number = 0.03,
    return_index_map: bool = False,
) -> Tensor:
    """The structural similarity of each pair of images, as float32: 1 for equal ones.

    It is averaged over the channels and over every Gaussian window that fits, so the images must be at least
    `filter_size` high and wide. `return_index_map` keeps a value for each window. `max_val` is the range of the values.
    """
    with op_scope(None, "SSIM", [img1, img2]):
        brightness, structure = _similarity_maps(*_comparable(img1, img2, max_val), filter_size, filter_sigma, k1, k2)
        return reductions.reduce_mean(brightness * structure, [-1] if return_index_map else [-3, -2, -1])


def _halved(batch: Tensor) -> Tensor:
    # Averaging only the real cells at an odd edge is the same as mirroring that edge.
    return raw.AvgPool(batch, ksize=(1, 2, 2, 1), strides=(1, 2, 2, 1), padding="SAME")


def ssim_multiscale(
    img1: TensorLike,
    img2: TensorLike,
    max_val: TensorLike,
    power_factors: Sequence[float] = _SCALE_WEIGHTS,
    filter_size: Size = 11,
    filter_sigma: Number = 1.5,
    k1: Number = 0.01,
    k2: Number = 0.03,
) -> Tensor:
    """Structural similarity over one scale for each of `power_factors`, each half the size of the last.

    The smallest must still be `filter_size` high and wide: with the defaults, the images need 161 pixels each way.
    """
    with op_scope(None, "MS-SSIM", [img1, img2]):
        x, y, peak = _comparable(img1, img2, max_val)
        scores = []
        for scale in range(len(power_factors)):
            if scale:
                x, y = _as_batch(_halved, x), _as_batch(_halved, y)
            brightness, structure = _similarity_maps(x, y, peak, filter_size, filter_sigma, k1, k2)
            scores.append(raw.Mean(brightness * structure if scale == len(power_factors) - 1 else structure, [-3, -2]))
        return raw.Mean(raw.Prod(raw.Relu(raw.Pack(scores, axis=-1)) ** power_factors, -1), -1)
