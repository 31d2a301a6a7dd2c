"""Flipping, turning, cropping and padding images."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import cast

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import is_full
from tfcompat._src.graph.static_values import known_value
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.control_flow import cond
from tfcompat._src.ops.image.checks import around, at_least_3d, checked, one_or_batch
from tfcompat._src.ops.math import casting
from tfcompat._src.ops.nn.arguments import Number, Size
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Sizes
from tfcompat._src.util.decorators import deprecated_argument_lookup


def _flip(image: TensorLike, axis: int, name: str) -> Tensor:
    with op_scope(None, name, [image]):
        op_count.add(1)
        return raw.ReverseV2(at_least_3d(image), [axis])


def flip_left_right(image: TensorLike) -> Tensor:
    """Reverses the columns of an image of [height, width, channels], or of each in a batch."""
    return _flip(image, -2, "flip_left_right")


def flip_up_down(image: TensorLike) -> Tensor:
    """Reverses the rows of an image of [height, width, channels], or of each in a batch."""
    return _flip(image, -3, "flip_up_down")


def _turned(image: Tensor, name: str | None = None) -> Tensor:
    if image.ndim not in (3, 4, None):
        raise ValueError(f"'image' (shape {image.shape}) must have either 3 or 4 dimensions.")
    if image.ndim is None:
        rank = raw.Rank(image)
        return raw.Transpose(image, raw.ConcatV2([raw.Range(0, rank - 3, 1), rank + [-2, -3, -1]], 0), name=name)
    return raw.Transpose(image, [0, 2, 1, 3] if image.ndim == 4 else [1, 0, 2], name=name)


def transpose(image: TensorLike, name: str | None = None) -> Tensor:
    """Swaps the height and the width of an image, or of each in a batch."""
    with op_scope(name, "transpose", [image]):
        image = at_least_3d(image)
        with op_count.counted_as(3):
            return _turned(image, name)


def rot90(image: TensorLike, k: TensorLike = 1, name: str | None = None) -> Tensor:
    """Turns an image, or each in a batch, counter-clockwise by `k` quarters. A negative `k` turns clockwise."""
    with op_scope(name, "rot90", [image, k]) as name:
        image, k = at_least_3d(image), convert(k, dtypes.int32, "k")
        k.shape.assert_has_rank(0)
        turns = [
            lambda: image,
            lambda: _turned(raw.ReverseV2(image, [-2])),
            lambda: raw.ReverseV2(image, [-3, -2]),
            lambda: raw.ReverseV2(_turned(image), [-2]),
        ]
        known = known_value(k)
        with op_count.counted_as(20 if op_count.is_in_function() else 62):
            return cond.switch_case(k % 4, turns, name=name) if known is None else turns[known % 4]()


def _counted_as_box(
    image: Tensor, conditions: Sequence[tuple[bool | Tensor, str]], ops: int
) -> AbstractContextManager[None]:
    """1.15 makes one image into a batch, asserts each condition, makes `ops` for the box, and crops or pads."""
    return op_count.counted_as(3 * (image.ndim == 3) + 3 * sum(is_tensor(holds) for holds, _ in conditions) + ops + 2)


def _crop(image: Tensor, top: Size, left: Size, height: Size, width: Size) -> Tensor:
    cropped = raw.Slice(image, around(image, 0, top, left), around(image, -1, height, width))
    cropped.set_shape(_with_size(image, height, width))
    return cropped


def _with_size(image: Tensor, *sizes: Size) -> list[int | None]:
    """The dims of `image` with another height and width."""
    dims = cast(Sizes, image.dims)
    return [*dims[:-3], *(None if is_tensor(size) else int(size) for size in sizes), dims[-1]]


def crop_to_bounding_box(
    image: TensorLike, offset_height: Size, offset_width: Size, target_height: Size, target_width: Size
) -> Tensor:
    """The part of an image or a batch that has the target size and its top left corner at the offsets.

    A box that does not fit raises ValueError, or InvalidArgumentError if that takes a tensor's value to see.
    """
    with op_scope(None, "crop_to_bounding_box", [image]):
        image, height, width = one_or_batch(image)
        conditions = [
            (offset_width >= 0, "offset_width must be >= 0."),
            (offset_height >= 0, "offset_height must be >= 0."),
            (target_width > 0, "target_width must be > 0."),
            (target_height > 0, "target_height must be > 0."),
            (width >= target_width + offset_width, "width must be >= target + offset."),
            (height >= target_height + offset_height, "height must be >= target + offset."),
        ]
        boxes = (offset_height, offset_width), (target_height, target_width)
        stacks = sum(1 + (4 - tensors) * bool(tensors) for tensors in (sum(map(is_tensor, pair)) for pair in boxes))
        with _counted_as_box(image, conditions, stacks):
            return _crop(checked(image, conditions), offset_height, offset_width, target_height, target_width)


def pad_to_bounding_box_internal(
    image: TensorLike,
    offset_height: Size,
    offset_width: Size,
    target_height: Size,
    target_width: Size,
    check_dims: bool,
) -> Tensor:
    with op_scope(None, "pad_to_bounding_box", [image]):
        image, height, width = one_or_batch(image)
        below, right = target_height - offset_height - height, target_width - offset_width - width
        conditions = []
        if check_dims:
            conditions = [
                (offset_height >= 0, "offset_height must be >= 0"),
                (offset_width >= 0, "offset_width must be >= 0"),
                (right >= 0, "width must be <= target - offset"),
                (below >= 0, "height must be <= target - offset"),
            ]
        tensors = sum(map(is_tensor, (offset_height, below, offset_width, right)))
        with _counted_as_box(image, conditions, 3 + (8 - tensors) * bool(tensors)):
            image = checked(image, [(ok, f"{text}. Paddings must be non-negative.") for ok, text in conditions])
            padded = raw.Pad(image, around(image, [0, 0], [offset_height, below], [offset_width, right]))
        padded.set_shape(_with_size(image, target_height, target_width))
        return padded


def pad_to_bounding_box(
    image: TensorLike, offset_height: Size, offset_width: Size, target_height: Size, target_width: Size
) -> Tensor:
    """Puts an image or a batch at the offsets on a canvas of zeros of the target size. It must fit."""
    return pad_to_bounding_box_internal(image, offset_height, offset_width, target_height, target_width, True)


def central_crop(image: TensorLike, central_fraction: Number) -> Tensor:
    """The middle of an image or a batch: `central_fraction`, in (0, 1], of its height and of its width.

    Both sides lose the same whole number of pixels, rounded down, so the result may be a little larger.
    """
    with op_scope(None, "central_crop", [image]):
        image = convert(image, name="image")
        known = known_value(convert(central_fraction)) if is_tensor(central_fraction) else central_fraction
        fraction = casting.cast(central_fraction, dtypes.float64) if known is None else float(known)
        image = checked(image, [((fraction > 0) & (fraction <= 1), "central_fraction must be within (0, 1]")])
        if known == 1:
            return image
        image, *sizes = one_or_batch(image)

        def margin(size: Size) -> Size:
            if not is_tensor(size) and not is_tensor(fraction):
                return int((size - size * fraction) / 2)
            size = casting.cast(size, dtypes.float64)
            return casting.cast((size - size * fraction) / 2, dtypes.int32)

        op_count.add(1 + 8 * all(map(is_tensor, sizes)))
        top, left = map(margin, sizes)
        return _crop(image, top, left, sizes[0] - 2 * top, sizes[1] - 2 * left)


def _positive_part(x: Size) -> Size:
    return raw.Maximum(x, 0) if is_tensor(x) else max(x, 0)


def resize_with_crop_or_pad(image: TensorLike, target_height: Size, target_width: Size) -> Tensor:
    """Brings an image or a batch to the target size around its centre, without scaling.

    Each axis is cropped or padded with zeros. An odd pixel is taken from the end, or added there.

    >>> tf.image.resize_with_crop_or_pad([[[1], [2], [3], [4]]], 2, 2)[:, :, 0].numpy().tolist()
    [[2, 3], [0, 0]]
    """
    image = convert(image, name="image")
    dims = image.dims or (None,) * 3
    ops = 11 if is_full(dims) else 85 if is_full(dims[-3:-1]) else 173 + 2 * (dims[-1] is None)
    ops += 8 * (is_tensor(target_height) + is_tensor(target_width))
    with op_scope(None, "resize_image_with_crop_or_pad", [image]), op_count.counted_as(ops + 3 * (len(dims) == 3)):
        image, height, width = one_or_batch(image)
        image = checked(
            image, [(target_width > 0, "target_width must be > 0."), (target_height > 0, "target_height must be > 0.")]
        )
        excess = height - target_height, width - target_width
        kept = (size - _positive_part(extra) for size, extra in zip((height, width), excess))
        cropped = _crop(image, *(_positive_part(extra // 2) for extra in excess), *kept)
        top, left = (_positive_part(-extra // 2) for extra in excess)
        return pad_to_bounding_box_internal(cropped, top, left, target_height, target_width, False)


def extract_patches(
    images: TensorLike,
    sizes: Sequence[int],
    strides: Sequence[int],
    rates: Sequence[int],
    padding: str,
    name: str | None = None,
) -> Tensor:
    """Each window of NHWC images, flattened into the last axis by row, column and channel.

    `sizes`, `strides` and `rates` (the dilations) are each [1, rows, columns, 1]. "SAME" pads with zeros.
    """
    return raw.ExtractImagePatches(images, ksizes=sizes, strides=strides, rates=rates, padding=padding, name=name)


def extract_image_patches(
    images: TensorLike,
    ksizes: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    rates: Sequence[int] | None = None,
    padding: str | None = None,
    name: str | None = None,
    sizes: Sequence[int] | None = None,
) -> Tensor:
    """Each window of NHWC images, flattened into the last axis by row, column and channel.

    `ksizes` (or `sizes`), `strides` and `rates` are each [1, rows, columns, 1]. "SAME" pads with zeros.
    """
    sizes = deprecated_argument_lookup("sizes", sizes, "ksizes", ksizes)
    return raw.ExtractImagePatches(images, ksizes=sizes, strides=strides, rates=rates, padding=padding, name=name)


def extract_volume_patches(
    input: TensorLike, ksizes: Sequence[int], strides: Sequence[int], padding: str, name: str | None = None
) -> Tensor:
    """Each window of NDHWC volumes, flattened into the last axis by plane, row, column and channel.

    `ksizes` and `strides` are each [1, planes, rows, columns, 1]. "SAME" pads with zeros.
    """
    return raw.ExtractVolumePatches(input, ksizes=ksizes, strides=strides, padding=padding, name=name)


def extract_glimpse(
    input: TensorLike,
    size: TensorLike,
    offsets: TensorLike,
    centered: bool = True,
    normalized: bool = True,
    noise: str = "uniform",
    name: str | None = None,
) -> Tensor:
    """A window of `size` from each image of a batch, placed by that image's (y, x) in `offsets`.

    `normalized` offsets are shares of the image's size, and `centered` ones count from its middle. What lies outside
    the image is filled as `noise` says: "uniform", "gaussian" or "zero".
    """
    return raw.ExtractGlimpseV2(input, size, offsets, centered, normalized, False, noise, name=name)


def extract_glimpse_v1(
    input: TensorLike,
    size: TensorLike,
    offsets: TensorLike,
    centered: bool = True,
    normalized: bool = True,
    uniform_noise: bool = True,
    name: str | None = None,
) -> Tensor:
    """A window of `size` from each image of a batch, placed by that image's (y, x) in `offsets`.

    `normalized` offsets are shares of the image's size, and `centered` ones count from its middle. What lies outside
    the image is filled with uniform noise, or else with Gaussian noise.
    """
    return raw.ExtractGlimpse(input, size, offsets, centered, normalized, uniform_noise, name=name)
