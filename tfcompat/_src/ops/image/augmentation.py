"""Random changes to images. Each comes in a form with an op seed, and a stateless one with a seed tensor."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.control_flow import cond
from tfcompat._src.ops.image import colour
from tfcompat._src.ops.image.checks import at_least_3d, checked
from tfcompat._src.ops.nn.arguments import Number
from tfcompat._src.ops.random import random, random_seed, random_stateless
from tfcompat._src.types import dtypes
from tfcompat._src.util.narrowing import not_none

Uniform = Callable[..., Any]  # takes shape, minval, maxval and dtype by keyword


def _stateful(seed: int | None) -> Uniform:
    return functools.partial(random.uniform, seed=seed)


def _stateless(seed: TensorLike) -> Uniform:
    return functools.partial(random_stateless.stateless_uniform, seed=seed)


def _flip(image: TensorLike, axis: int, uniform: Uniform, name: str) -> Tensor:
    with op_scope(None, name, [image]) as scope:
        image = at_least_3d(image)
        if image.ndim not in (3, 4, None):
            raise ValueError(f"'image' (shape {image.shape}) must have either 3 or 4 dimensions.")

        def each_of_batch() -> Tensor:
            """TensorFlow flips on a high draw in a batch, and on a low one for a single image."""
            with op_count.counted_as(7):
                size = raw.Shape(image)[:1]
            high = uniform(shape=size, minval=0, maxval=1.0) > 0.5
            op_count.add(6)  # 1.15 blends
            return raw.Reshape(high, [-1, 1, 1, 1])

        def single() -> Tensor:
            op_count.add(1)
            low = uniform(shape=[], minval=0, maxval=1.0) < 0.5
            op_count.add(-1 if op_count.is_in_function() else 6)  # 1.15 branches
            return low

        if image.ndim is None and op_count.is_on():
            flips = single()  # 1.15 takes it for one image
        elif image.ndim is None:
            flips = cond.cond(raw.Equal(raw.Rank(image), 3), single, each_of_batch)
        else:
            flips = single() if image.ndim == 3 else each_of_batch()
        result = raw.SelectV2(flips, raw.ReverseV2(image, [axis]), image, name=scope)
        result.set_shape(image.dims)
        return result


def random_flip_left_right(image: TensorLike, seed: int | None = None) -> Tensor:
    """Mirrors an image with probability one half. Each image of a batch has a draw of its own."""
    return _flip(image, -2, _stateful(seed), "random_flip_left_right")


def random_flip_up_down(image: TensorLike, seed: int | None = None) -> Tensor:
    """Reverses an image's rows with probability one half. Each image of a batch has a draw of its own."""
    return _flip(image, -3, _stateful(seed), "random_flip_up_down")


def stateless_random_flip_left_right(image: TensorLike, seed: TensorLike) -> Tensor:
    """`random_flip_left_right`, decided by `seed` alone: a pair of integers."""
    return _flip(image, -2, _stateless(seed), "stateless_random_flip_left_right")


def stateless_random_flip_up_down(image: TensorLike, seed: TensorLike) -> Tensor:
    """`random_flip_up_down`, decided by `seed` alone: a pair of integers."""
    return _flip(image, -3, _stateless(seed), "stateless_random_flip_up_down")


def _delta(uniform: Uniform, max_delta: Number, limit: float | None = None) -> Tensor:
    if limit is not None and max_delta > limit:
        raise ValueError(f"max_delta must be <= {limit}.")
    if max_delta < 0:
        raise ValueError("max_delta must be non-negative.")
    return uniform(shape=[], minval=-max_delta, maxval=max_delta)


def _factor(uniform: Uniform, lower: Number, upper: Number) -> Tensor:
    if upper <= lower:
        raise ValueError("upper must be > lower.")
    if lower < 0:
        raise ValueError("lower must be non-negative.")
    return uniform(shape=[], minval=lower, maxval=upper)


def _quality(uniform: Uniform, lowest: int, highest: int) -> Tensor:
    if not (0 <= lowest <= 100 and 0 <= highest <= 100):
        raise ValueError("jpeg encoding range must be between 0 and 100.")
    if lowest >= highest:
        raise ValueError("`min_jpeg_quality` must be less than `max_jpeg_quality`.")
    return uniform(shape=[], minval=lowest, maxval=highest, dtype=dtypes.int32)


def random_brightness(image: TensorLike, max_delta: Number, seed: int | None = None) -> Tensor:
    """`adjust_brightness` by a uniform draw from [-max_delta, max_delta). A batch shares one draw."""
    return colour.adjust_brightness(image, _delta(_stateful(seed), max_delta))


def stateless_random_brightness(image: TensorLike, max_delta: Number, seed: TensorLike) -> Tensor:
    """`random_brightness`, decided by `seed` alone: a pair of integers."""
    return colour.adjust_brightness(image, _delta(_stateless(seed), max_delta))


def random_hue(image: TensorLike, max_delta: Number, seed: int | None = None) -> Tensor:
    """`adjust_hue` by a uniform draw from [-max_delta, max_delta), at most 0.5. A batch shares one draw."""
    return colour.adjust_hue(image, _delta(_stateful(seed), max_delta, 0.5))


def stateless_random_hue(image: TensorLike, max_delta: Number, seed: TensorLike) -> Tensor:
    """`random_hue`, decided by `seed` alone: a pair of integers."""
    return colour.adjust_hue(image, _delta(_stateless(seed), max_delta, 0.5))


def random_contrast(image: TensorLike, lower: Number, upper: Number, seed: int | None = None) -> Tensor:
    """`adjust_contrast` by a uniform draw from [lower, upper), not below 0. A batch shares one draw."""
    return colour.adjust_contrast(image, _factor(_stateful(seed), lower, upper))


def stateless_random_contrast(image: TensorLike, lower: Number, upper: Number, seed: TensorLike) -> Tensor:
    """`random_contrast`, decided by `seed` alone: a pair of integers."""
    return colour.adjust_contrast(image, _factor(_stateless(seed), lower, upper))


def random_saturation(image: TensorLike, lower: Number, upper: Number, seed: int | None = None) -> Tensor:
    """`adjust_saturation` by a uniform draw from [lower, upper), not below 0. A batch shares one draw."""
    return colour.adjust_saturation(image, _factor(_stateful(seed), lower, upper))


def stateless_random_saturation(
    image: TensorLike, lower: Number, upper: Number, seed: TensorLike | None = None
) -> Tensor:
    """`random_saturation`, decided by `seed` alone: a pair of integers."""
    return colour.adjust_saturation(image, _factor(_stateless(not_none(seed)), lower, upper))


def random_jpeg_quality(
    image: TensorLike, min_jpeg_quality: int, max_jpeg_quality: int, seed: int | None = None
) -> Tensor:
    """`adjust_jpeg_quality` at a random quality, from the lower bound to just below the upper one."""
    return colour.adjust_jpeg_quality(image, _quality(_stateful(seed), min_jpeg_quality, max_jpeg_quality))


def stateless_random_jpeg_quality(
    image: TensorLike, min_jpeg_quality: int, max_jpeg_quality: int, seed: TensorLike
) -> Tensor:
    """`random_jpeg_quality`, decided by `seed` alone: a pair of integers."""
    return colour.adjust_jpeg_quality(image, _quality(_stateless(seed), min_jpeg_quality, max_jpeg_quality))


def _crop(value: TensorLike, size: TensorLike, uniform: Uniform, name: str | None) -> Tensor:
    with op_scope(name, "random_crop", [value, size]) as name:
        value, size = convert(value, name="value"), convert(size, dtypes.int32, "size")
        shape = raw.Shape(value)
        room = checked(shape - size + 1, [(raw.All(shape >= size, 0), "Need value.shape >= size")])
        offset = uniform(shape=raw.Shape(shape), dtype=dtypes.int32, maxval=dtypes.int32.max) % room
        return raw.Slice(value, offset, size, name=name)


def random_crop(value: TensorLike, size: TensorLike, seed: int | None = None, name: str | None = None) -> Tensor:
    """A block of shape `size` from a random place in `value`.

    `size` has an entry for every axis, channels included. One that is larger than `value` raises InvalidArgumentError.

    >>> tf.image.random_crop(tf.zeros([32, 32, 3]), [24, 24, 3]).shape.as_list()
    [24, 24, 3]
    """
    return _crop(value, size, _stateful(seed), name)


def stateless_random_crop(value: TensorLike, size: TensorLike, seed: TensorLike, name: str | None = None) -> Tensor:
    """`random_crop`, decided by `seed` alone: a pair of integers."""
    return _crop(value, size, _stateless(seed), name)


def sample_distorted_bounding_box_v1(
    image_size: TensorLike,
    bounding_boxes: TensorLike,
    seed: int | None = None,
    seed2: int | None = None,
    min_object_covered: TensorLike = 0.1,
    aspect_ratio_range: Sequence[float] | None = None,
    area_range: Sequence[float] | None = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """A random crop that holds at least `min_object_covered` of one of `bounding_boxes`.

    Returns `begin` and `size` for `tf.slice`, and the crop as a box of [1, 1, 4]. Boxes are [top, left, bottom, right]
    in [0, 1]. After `max_attempts` failures it gives the whole image. Only `seed` and `seed2` seed it; the graph's seed
    does not.
    """
    if not seed and not seed2 and random_seed.is_op_determinism_enabled():
        raise ValueError(
            'sample_distorted_bounding_box requires "seed" or "seed2" to be non-zero when determinism is enabled.'
        )
    limits = aspect_ratio_range, area_range, max_attempts, use_image_if_no_bounding_boxes
    with op_scope(name, "sample_distorted_bounding_box"):
        return raw.SampleDistortedBoundingBoxV2(
            image_size, bounding_boxes, min_object_covered, seed, seed2, *limits, name=name
        )


def sample_distorted_bounding_box(
    image_size: TensorLike,
    bounding_boxes: TensorLike,
    seed: int | None = 0,
    min_object_covered: TensorLike = 0.1,
    aspect_ratio_range: Sequence[float] | None = None,
    area_range: Sequence[float] | None = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """A random crop that holds at least `min_object_covered` of one of `bounding_boxes`.

    Returns `begin` and `size` for `tf.slice`, and the crop as a box of [1, 1, 4]. Boxes are [top, left, bottom, right]
    in [0, 1]. After `max_attempts` failures it gives the whole image. With a `seed` of 0 it is unseeded, whatever the
    global seed.
    """
    if not seed and random_seed.is_op_determinism_enabled():
        raise ValueError(
            "sample_distorted_bounding_box requires a non-zero seed to be passed in when determinism is enabled."
        )
    limits = aspect_ratio_range, area_range, max_attempts, use_image_if_no_bounding_boxes
    first, second = random_seed.get_seed(seed) if seed else (0, 0)
    return sample_distorted_bounding_box_v1(
        image_size, bounding_boxes, first, second, min_object_covered, *limits, name
    )


def stateless_sample_distorted_bounding_box(
    image_size: TensorLike,
    bounding_boxes: TensorLike,
    seed: TensorLike,
    min_object_covered: TensorLike = 0.1,
    aspect_ratio_range: Sequence[float] | None = None,
    area_range: Sequence[float] | None = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """`sample_distorted_bounding_box`, decided by `seed` alone: a pair of integers."""
    limits = aspect_ratio_range, area_range, max_attempts, use_image_if_no_bounding_boxes
    with op_scope(name, "stateless_sample_distorted_bounding_box"):
        return raw.StatelessSampleDistortedBoundingBox(
            image_size, bounding_boxes, min_object_covered, seed, *limits, name=name
        )
