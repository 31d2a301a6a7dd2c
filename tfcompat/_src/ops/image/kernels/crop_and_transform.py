"""Sampling images at computed points: resized crops, projective transforms and glimpses."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads, shape_of
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, merge_dim, shape_value, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.image.kernels.resize import PIXELS, check_volume, target_size
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, combine_at
from tfcompat._src.types.checks import invalid, require


def _rounded(xp: ArrayModule, x: Array) -> Array:
    """To the nearest integer, with halves going away from zero."""
    whole = xp.trunc(x)
    return whole + xp.trunc(2 * (x - whole))


class _Samples(NamedTuple):
    """Where crops sample one axis. Each array broadcasts to boxes, rows, columns."""

    low: Array
    high: Array
    fraction: Array
    inside: Array
    progress: Array  # from 0 at a box's first edge to 1 at its second


def _samples(xp: ArrayModule, boxes: Array, axis: int, size: int, count: int, method: str) -> _Samples:
    steps: Array
    at: Array
    progress: Array
    start, end, steps = boxes[:, axis, None], boxes[:, axis + 2, None], np.arange(count, dtype=np.float32)[None]
    if count > 1:
        at, progress = start * (size - 1) + steps * ((end - start) * (size - 1) / (count - 1)), steps / (count - 1)
    else:
        at, progress = 0.5 * (start + end) * (size - 1), steps + 0.5
    inside = (at >= 0) & (at <= size - 1)
    at = xp.where(inside, _rounded(xp, at) if method == "nearest" else at, 0)
    parts = xp.floor(at).astype(np.int32), xp.ceil(at).astype(np.int32), at - xp.floor(at), inside, progress
    return _Samples(*(xp.expand_dims(part, 2 - axis) for part in parts))


def _grid(
    xp: ArrayModule,
    shape: Sequence[int] | Array,
    boxes: Array,
    box_ind: Array,
    size: Sequence[int] | Array,
    method: str,
) -> tuple[Array, _Samples, _Samples]:
    if min(shape[1:3]) <= 0 or min(size) <= 0:
        raise invalid("image and crop dimensions must be positive")
    check_volume([len(boxes), *map(int, size), shape[3]])
    require(xp.isfinite(boxes), "Boxes contains at least one element that is not finite")
    require(
        (box_ind >= 0) & (box_ind < shape[0]),
        "box_index has values outside [0, batch_size)",
        error=errors.OutOfRangeError,
    )
    rows, columns = (_samples(xp, boxes, axis, shape[axis + 1], int(size[axis]), method) for axis in (0, 1))
    return box_ind[:, None, None], rows, columns


def _corners(image: Array, which: Array, rows: _Samples, columns: _Samples) -> list[Array]:
    return [image[which, y, x].astype(np.float32) for y in rows[:2] for x in columns[:2]]


def _box_count(boxes: Tensor, box_ind: Tensor) -> int | None:
    count, width = with_rank(boxes.dims, 2, "boxes must be 2-D")
    merge_dim(width, 4, "boxes must have 4 columns")
    return merge_dim(
        count, with_rank(box_ind.dims, 1, "box_index must be rank 1")[0], "box_index has incompatible shape"
    )


def _crops_shape(image: Tensor, boxes: Tensor, box_ind: Tensor, crop_size: Tensor) -> Dims:
    depth = with_rank(image.dims, 4, "input image must be 4-D")[3]
    return _box_count(boxes, box_ind), *target_size(crop_size, "crop_size"), depth


_METHOD = "method: 'bilinear'|'nearest' = 'bilinear'"


@op(
    inputs="image: T, boxes: float32, box_ind: int32, crop_size: int32",
    outputs="crops: float32",
    attrs=f"T: {PIXELS}; {_METHOD}",
    static="crop_size",
    shape=_crops_shape,
    weight=12,
)
def CropAndResize(
    xp: ArrayModule,
    image: Array,
    boxes: Array,
    box_ind: Array,
    crop_size: Array,
    *,
    method: str,
    extrapolation_value: float = 0.0,
) -> Array:
    which, rows, columns = _grid(xp, image.shape, boxes, box_ind, crop_size, method)
    a, b, c, d = _corners(image, which, rows, columns)
    top, bottom = a + (b - a) * columns.fraction[..., None], c + (d - c) * columns.fraction[..., None]
    blended = a if method == "nearest" else top + (bottom - top) * rows.fraction[..., None]
    return xp.where((rows.inside & columns.inside)[..., None], blended, extrapolation_value)


def _image_gradient_shape(grads: Tensor, boxes: Tensor, box_ind: Tensor, image_size: Tensor) -> Dims:
    merge_dim(with_rank(grads.dims, 4, "grads image must be 4-D")[0], _box_count(boxes, box_ind))
    return with_rank(shape_value(image_size), 4, "image_size must have 4 elements")


@op(
    inputs="grads: float32, boxes: float32, box_ind: int32, image_size: int32",
    outputs="output: T",
    attrs=f"T: floating; {_METHOD}",
    static="image_size",
    shape=_image_gradient_shape,
    weight=16,
)
def CropAndResizeGradImage(
    xp: ArrayModule, grads: Array, boxes: Array, box_ind: Array, image_size: Array, *, method: str
) -> Array:
    shape = tuple(image_size.tolist())
    which, rows, columns = _grid(xp, shape, boxes, box_ind, grads.shape[1:3], method)
    result = xp.zeros(shape, grads.dtype)
    ends = [((each.low, (1 - each.fraction) * each.inside), (each.high, each.fraction)) for each in (rows, columns)]
    for (y, y_weight), (x, x_weight) in itertools.product(*ends):
        result = combine_at(result, (which, y, x), grads * (y_weight * x_weight)[..., None])
    return result


def _boxes_gradient_shape(grads: Tensor, image: Tensor, boxes: Tensor, box_ind: Tensor) -> Dims:
    with_rank(image.dims, 4, "input image must be 4-D")
    return merge_dim(with_rank(grads.dims, 4, "grads image must be 4-D")[0], _box_count(boxes, box_ind)), 4


@op(
    inputs="grads: float32, image: T, boxes: float32, box_ind: int32",
    outputs="output: float32",
    attrs=f"T: {PIXELS}; method: 'bilinear' = 'bilinear'",
    shape=_boxes_gradient_shape,
)
def CropAndResizeGradBoxes(xp: ArrayModule, grads: Array, image: Array, boxes: Array, box_ind: Array) -> Array:
    which, rows, columns = _grid(xp, image.shape, boxes, box_ind, grads.shape[1:3], "bilinear")
    a, b, c, d = _corners(image, which, rows, columns)
    across, down, inside = columns.fraction[..., None], rows.fraction[..., None], rows.inside & columns.inside
    by_y = (grads * ((1 - across) * (c - a) + across * (d - b))).sum(3) * inside * (image.shape[1] - 1)
    by_x = (grads * ((1 - down) * (b - a) + down * (d - c))).sum(3) * inside * (image.shape[2] - 1)
    edges = by_y * (1 - rows.progress), by_x * (1 - columns.progress), by_y * rows.progress, by_x * columns.progress
    return xp.stack([each.sum((1, 2)) for each in edges], 1)


@CropAndResize.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    image, boxes, box_ind, _ = node.inputs
    image_grad = None
    if node.needs(0) and image.dtype.is_floating:
        image_grad = CropAndResizeGradImage(
            grad, boxes, box_ind, shape_of(image), T=image.dtype, method=node.attrs["method"]
        )
    return image_grad, CropAndResizeGradBoxes(grad, image, boxes, box_ind) if node.needs(1) else None, None, None


def _folded_in(xp: ArrayModule, at: Array, size: int, fill_mode: str) -> Array:
    """A coordinate outside the image, brought back into it."""
    if fill_mode == "REFLECT":
        cycle = xp.abs(at + 0.5) % (2 * size)
        mirrored = xp.where(cycle < size, cycle, 2 * size - cycle) - 0.5
        at = xp.where((at < 0) | (at > size - 1), mirrored, at)
    elif fill_mode == "WRAP" and size > 1:
        laps = xp.where(at < 0, -xp.trunc(-at / (size - 1)) - 1, xp.where(at > size - 1, xp.trunc(at / (size - 1)), 0))
        at = at - size * laps
    return at if fill_mode == "CONSTANT" else xp.clip(at, 0, size - 1)


def _transformed_shape(images: Tensor, transforms: Tensor, output_shape: Tensor, *_: Tensor) -> Dims:
    batch, _h, _w, depth = with_rank(images.dims, 4, "Input images must have rank 4")
    count, width = with_rank(transforms.dims, 2, "Input transform should be a matrix")
    if width not in (8, None) or (None not in (count, batch) and count not in (1, batch)):
        raise ShapeError("Input transform should be num_images x 8 or 1 x 8")
    return batch, *target_size(output_shape, "output shape"), depth


def _project(
    xp: ArrayModule,
    images: Array,
    transforms: Array,
    size: Array,
    fill_value: Array | float = 0,
    *,
    interpolation: str,
    fill_mode: str = "CONSTANT",
) -> Array:
    if interpolation not in ("NEAREST", "BILINEAR") or fill_mode not in ("CONSTANT", "REFLECT", "WRAP", "NEAREST"):
        raise invalid(f"Invalid interpolation {interpolation} or fill_mode {fill_mode}")
    if size.min() <= 0:
        raise invalid("output dimensions must be positive")
    batch, height, width, depth = images.shape
    check_volume([batch, *size.tolist(), depth])
    t = transforms.T[:, :, None, None]
    row, column = np.arange(size[0], dtype=np.float32)[:, None], np.arange(size[1], dtype=np.float32)
    distance = t[6] * column + t[7] * row + 1
    x = _folded_in(xp, (t[0] * column + t[1] * row + t[2]) / distance, width, fill_mode)
    y = _folded_in(xp, (t[3] * column + t[4] * row + t[5]) / distance, height, fill_mode)
    fill = xp.asarray(fill_value).astype(images.dtype)

    def pixel(y: Array, x: Array) -> Array:
        inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
        index = (xp.where(inside, each, 0).astype(np.int32) for each in (y, x))
        return xp.where(inside[..., None], images[(np.arange(batch)[:, None, None], *index)], fill)

    if interpolation == "NEAREST":
        result = pixel(_rounded(xp, y), _rounded(xp, x))
    else:
        top, left = xp.floor(y), xp.floor(x)
        blended = np.float64 if images.dtype == np.float64 else np.float32
        corners = [[pixel(at, side).astype(blended) for side in (left, left + 1)] for at in (top, top + 1)]
        lines = [(left + 1 - x)[..., None] * first + (x - left)[..., None] * second for first, second in corners]
        result = (top + 1 - y)[..., None] * lines[0] + (y - top)[..., None] * lines[1]
        if images.dtype.kind in "iu":  # beyond the range, NumPy wraps and XLA saturates
            limits = np.iinfo(images.dtype)
            highest = np.nextafter(np.float32(limits.max + 1), np.float32(0))
            result = xp.clip(result, np.float32(limits.min), highest).astype(images.dtype)
    return xp.where((distance == 0)[..., None], fill, result)


def _inverse_projection(node: Operation, grad: Tensor) -> Grads:
    """As in TensorFlow, an approximation: the gradient image, warped back."""
    images, transforms, _, *fill_value = node.inputs
    inverse = raw.Reshape(
        raw.MatrixInverse(raw.Reshape(raw.PadV2(transforms, [[0, 0], [0, 1]], 1.0), [-1, 3, 3])), [-1, 9]
    )
    back = getattr(raw, node.type)(
        grad, inverse[:, :8] / inverse[:, 8:], shape_of(images)[1:3], *fill_value, **node.attrs
    )
    return back, *[None] * (len(node.inputs) - 1)


for _version, _extra in (("V2", ""), ("V3", ", fill_value: float32")):
    op(
        name=f"ImageProjectiveTransform{_version}",
        inputs=f"images: dtype, transforms: float32, output_shape: int32{_extra}",
        outputs="transformed_images: dtype",
        weight=16,
        attrs="dtype: floating|index|uint8",
        static="output_shape",
        shape=_transformed_shape,
    )(_project).gradient(_inverse_projection)


def _glimpse_shape(input: Tensor, size: Tensor, offsets: Tensor) -> Dims:
    batch, _h, _w, depth = with_rank(input.dims, 4, "input must be 4-dimensional (batch_size, height, width, depth)")
    count, width = with_rank(offsets.dims, 2, "offsets must be a matrix")
    merge_dim(width, 2, "second dimension of offsets should be of size 2 (y,x)")
    return merge_dim(batch, count, "first dimension of offsets should be batch"), *target_size(size), depth


def _noise(image: Array, shape: tuple[int, ...], kind: str) -> Array:
    generator = np.random.default_rng()
    if kind == "zero" or not image.size:
        return np.zeros(shape)
    if kind == "uniform":
        return image.min() + (image.max() - image.min()) * generator.random(shape)
    pixels = image.reshape(-1, shape[-1])
    return generator.normal(pixels.mean(0), pixels.std(0), shape).clip(pixels.min(0), pixels.max(0))


def _define_glimpse(name: str, always_from_centre: bool) -> None:
    def kernel(
        input: Array,
        size: Array,
        offsets: Array,
        *,
        centered: bool = True,
        normalized: bool = True,
        uniform_noise: bool = True,
        noise: str = "uniform",
    ) -> Array:
        noise = noise or ("uniform" if uniform_noise else "gaussian")
        if noise not in ("uniform", "gaussian", "zero") or (uniform_noise and noise != "uniform"):
            raise invalid(f"noise must be uniform, gaussian or zero, and agree with uniform_noise; got {noise}")
        if size.min() < 0:
            raise invalid(f"size must not be negative, got {size}")
        extent = np.array(input.shape[1:3], np.float32)
        at = offsets * extent if normalized else offsets
        if centered:
            at = (at / 2 if normalized or always_from_centre else at) + extent / 2
        corners = (at - np.float32(size) / 2 if (centered and normalized) or always_from_centre else at).astype(int)
        result = np.empty((len(input), *size, input.shape[3]), np.float32)
        for image, glimpse, corner in zip(input, result, corners):
            first, last = (np.clip(edge, 0, input.shape[1:3]) for edge in (corner, corner + size))
            if (last - first != size).any():
                glimpse[:] = _noise(image, glimpse.shape, noise)
            if (last > first).all():
                glimpse[tuple(map(slice, first - corner, last - corner))] = image[tuple(map(slice, first, last))]
        return result

    inputs = "input: float32, size: int32, offsets: float32"
    op(name=name, inputs=inputs, outputs="glimpse: float32", shape=_glimpse_shape, host=True)(kernel).no_gradient()


_define_glimpse("ExtractGlimpse", True)
_define_glimpse("ExtractGlimpseV2", False)
