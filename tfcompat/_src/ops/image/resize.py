"""Resizing images, in TensorFlow 1's convention and in TensorFlow 2's."""

from __future__ import annotations

from collections.abc import Callable

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.overloads import overloadable
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.static_values import partial_values
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.image.checks import checked, one_or_batch
from tfcompat._src.ops.image.geometry import pad_to_bounding_box
from tfcompat._src.ops.math import casting
from tfcompat._src.ops.nn.arguments import Size, sizes_of
from tfcompat._src.types import dtypes
from tfcompat._src.util.decorators import deprecated_argument_lookup
from tfcompat._src.util.narrowing import not_none


class ResizeMethodV1:
    """The methods of TensorFlow 1's `resize_images`, which are numbers."""

    BILINEAR = 0
    NEAREST_NEIGHBOR = 1
    BICUBIC = 2
    AREA = 3


class ResizeMethod:
    """The methods of `tf.image.resize`. Each is a string, which may be passed in its place."""

    BILINEAR = "bilinear"
    NEAREST_NEIGHBOR = "nearest"
    BICUBIC = "bicubic"
    AREA = "area"
    LANCZOS3 = "lanczos3"
    LANCZOS5 = "lanczos5"
    GAUSSIAN = "gaussian"
    MITCHELLCUBIC = "mitchellcubic"


def resize_bilinear(
    images: TensorLike,
    size: TensorLike,
    align_corners: bool = False,
    name: str | None = None,
    half_pixel_centers: bool = False,
) -> Tensor:
    """Resizes NHWC images to `size`, a height and a width, by linear interpolation. The result is float32.

    By default the top left pixels line up, which shifts the picture. `align_corners` lines up all four corner pixels;
    `half_pixel_centers` lines up the outer edges, as TensorFlow 2 does. They cannot both be set.
    """
    return raw.ResizeBilinear(
        images, size, align_corners=align_corners, half_pixel_centers=half_pixel_centers, name=name
    )


def resize_bicubic(
    images: TensorLike,
    size: TensorLike,
    align_corners: bool = False,
    name: str | None = None,
    half_pixel_centers: bool = False,
) -> Tensor:
    """Like `resize_bilinear`, by cubic interpolation. The float32 result may overshoot the input's range."""
    return raw.ResizeBicubic(
        images, size, align_corners=align_corners, half_pixel_centers=half_pixel_centers, name=name
    )


def resize_nearest_neighbor(
    images: TensorLike,
    size: TensorLike,
    align_corners: bool = False,
    name: str | None = None,
    half_pixel_centers: bool = False,
) -> Tensor:
    """Like `resize_bilinear`, but copies the nearest pixel, and so keeps the dtype."""
    return raw.ResizeNearestNeighbor(
        images, size, align_corners=align_corners, half_pixel_centers=half_pixel_centers, name=name
    )


def resize_area(images: TensorLike, size: TensorLike, align_corners: bool = False, name: str | None = None) -> Tensor:
    """Resizes NHWC images to `size`. Each new pixel is the float32 mean of the area that it covers."""
    return raw.ResizeArea(images, size, align_corners=align_corners, name=name)


_BY_NUMBER: dict[int | str, Callable[..., Tensor]] = dict(
    enumerate([resize_bilinear, resize_nearest_neighbor, resize_bicubic, resize_area])
)
_BY_NAME: dict[int | str, Callable[..., Tensor]] = dict(
    zip(["bilinear", "nearest", "bicubic", "area"], _BY_NUMBER.values())
)
_ANTIALIASED = {"bilinear": "triangle", "bicubic": "keyscubic"}


def _floats(*values: Size) -> Tensor:
    return raw.Pack([casting.cast(value, dtypes.float32) for value in values])


def _resized(
    images: TensorLike,
    size: TensorLike,
    preserve_aspect_ratio: bool,
    name: str | None,
    resample: Callable[[Tensor, Tensor], Tensor],
    skip_if_same: bool,
) -> Tensor:
    with op_scope(name, "resize", [images, size]):
        images = convert(images, name="images")
        if images.dims is None:
            raise ValueError("'images' contains no shape.")
        if images.ndim not in (3, 4):
            raise ValueError("'images' must have either 3 or 4 dimensions.")
        try:
            size = convert(size, dtypes.int32, "size")
        except (TypeError, ValueError):
            raise ValueError("'size' must be a 1-D int32 Tensor") from None
        if not size.shape.is_compatible_with([2]):
            raise ValueError("'size' must be a 1-D Tensor of 2 elements: new_height, new_width")
        if preserve_aspect_ratio:
            current = _floats(*sizes_of(images)[-3:-1])
            scale = raw.Min(casting.cast(size, dtypes.float32) / current, 0)
            size = casting.cast(raw.Round(scale * current), dtypes.int32)
        if skip_if_same and None not in images.dims[-3:-1] and partial_values(size) == images.dims[-3:-1]:
            return images
        if images.ndim == 4:
            return resample(images, size)
        return raw.Squeeze(resample(raw.ExpandDims(images, 0), size), squeeze_dims=(0,))


@overloadable
def resize_v1(
    images: TensorLike,
    size: TensorLike,
    method: int | str = ResizeMethodV1.BILINEAR,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> Tensor:
    """Resizes an image or a batch to `size`, a height and a width, with TensorFlow 1's sampling.

    The top left pixels line up, or all corners with `align_corners`, so the values differ from TensorFlow 2's. The
    result is float32, but the nearest neighbour keeps the dtype, and images known to have that size already come back
    as they are.
    """

    def resample(batch: Tensor, size: Tensor) -> Tensor:
        if (function := _BY_NUMBER.get(method) or _BY_NAME.get(method)) is None:
            raise ValueError(f"Resize method is not implemented: {method}")
        return function(batch, size, align_corners)

    return _resized(images, size, preserve_aspect_ratio, name, resample, True)


@overloadable
def resize(
    images: TensorLike,
    size: TensorLike,
    method: str = ResizeMethod.BILINEAR,
    preserve_aspect_ratio: bool = False,
    antialias: bool = False,
    name: str | None = None,
) -> Tensor:
    """Resizes an image or a batch to `size`, a height and a width, sampling at the pixels' centres.

    The result is float32 on the input's scale, but "nearest" keeps the dtype. `antialias` widens the filter when
    shrinking; "nearest" and "area" ignore it. With `preserve_aspect_ratio`, `size` is a box to fit into. The rank must
    be known.

    >>> tf.image.resize([[[0], [4]]], [1, 4])[0, :, 0].numpy().tolist()
    [0.0, 1.0, 3.0, 4.0]
    """

    def resample(batch: Tensor, size: Tensor) -> Tensor:
        if method == "area":
            return resize_area(batch, size)
        if method in _BY_NAME and not (antialias and method in _ANTIALIASED):
            return _BY_NAME[method](batch, size, half_pixel_centers=True)
        if method not in ("lanczos3", "lanczos5", "gaussian", "mitchellcubic", *_ANTIALIASED):
            raise ValueError(f"Resize method is not implemented: {method}")
        scale = casting.cast(size, dtypes.float32) / _floats(*sizes_of(batch)[1:3])
        return raw.ScaleAndTranslate(batch, size, scale, [0.0, 0.0], _ANTIALIASED.get(method, method), antialias)

    return _resized(images, size, preserve_aspect_ratio, name, resample, False)


def _letterboxed(
    image: TensorLike, target_height: Size, target_width: Size, resample: Callable[[Tensor, Tensor], Tensor]
) -> Tensor:
    with op_scope(None, "resize_image_with_pad", [image]):
        image, height, width = one_or_batch(image)
        image = checked(
            image, [(target_width > 0, "target_width must be > 0."), (target_height > 0, "target_height must be > 0.")]
        )
        current, target = _floats(height, width), _floats(target_height, target_width)
        fitted = current / raw.Max(current / target, 0)
        margins = raw.Maximum(casting.cast(raw.Floor((target - fitted) / 2), dtypes.int32), 0)
        resized = resample(image, casting.cast(raw.Floor(fitted), dtypes.int32))
        return pad_to_bounding_box(resized, margins[0], margins[1], target_height, target_width)


def resize_with_pad(
    image: TensorLike,
    target_height: Size,
    target_width: Size,
    method: str = ResizeMethod.BILINEAR,
    antialias: bool = False,
) -> Tensor:
    """Scales an image or a batch by `resize` to fit the target undistorted, and centres it on zeros."""
    return _letterboxed(image, target_height, target_width, lambda x, size: resize(x, size, method, False, antialias))


def resize_with_pad_v1(
    image: TensorLike,
    target_height: Size,
    target_width: Size,
    method: int | str = ResizeMethodV1.BILINEAR,
    align_corners: bool = False,
) -> Tensor:
    """Scales an image or a batch to fit the target undistorted, and centres it on zeros.

    It samples as TensorFlow 1's `resize_images` does.
    """
    return _letterboxed(image, target_height, target_width, lambda x, size: resize_v1(x, size, method, align_corners))


def crop_and_resize(
    image: TensorLike,
    boxes: TensorLike,
    box_indices: TensorLike,
    crop_size: TensorLike,
    method: str = "bilinear",
    extrapolation_value: float = 0.0,
    name: str | None = None,
) -> Tensor:
    """Cuts `boxes` out of the NHWC images that `box_indices` name, and resizes each to `crop_size`.

    A box is [y1, x1, y2, x2], where 0 and 1 are the first and the last pixel; reversed corners flip the crop. Points
    outside the image get `extrapolation_value`. `method` is "bilinear" or "nearest", and the result is float32.
    """
    return raw.CropAndResize(
        image, boxes, box_indices, crop_size, method=method, extrapolation_value=extrapolation_value, name=name
    )


def crop_and_resize_v1(
    image: TensorLike,
    boxes: TensorLike,
    box_ind: TensorLike | None = None,
    crop_size: TensorLike | None = None,
    method: str = "bilinear",
    extrapolation_value: float = 0,
    name: str | None = None,
    box_indices: TensorLike | None = None,
) -> Tensor:
    """Cuts `boxes` out of the NHWC images that `box_ind` (or `box_indices`) names, each at `crop_size`.

    A box is [y1, x1, y2, x2], where 0 and 1 are the first and the last pixel. Points outside the image get
    `extrapolation_value`. `method` is "bilinear" or "nearest", and the result is float32.
    """
    box_indices = deprecated_argument_lookup("box_indices", box_indices, "box_ind", box_ind)
    return crop_and_resize(image, boxes, not_none(box_indices), not_none(crop_size), method, extrapolation_value, name)
