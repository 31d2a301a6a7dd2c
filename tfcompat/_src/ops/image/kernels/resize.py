"""Resizing batches of images, and the transposes that are their gradients."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads, shape_of
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import Op, op
from tfcompat._src.graph.shape_rules import ShapeError, element_count, merge_dim, partial_values, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.image.kernels import bilinear, resampling
from tfcompat._src.ops.image.kernels.resampling import Taps
from tfcompat._src.ops.nn.kernels.convolution import layout_of
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, Sizes
from tfcompat._src.types.checks import invalid

PIXELS = "floating|signed|uint16|uint8"
_BLENDS_COST = 64  # for each of the result's samples, in multiply-adds inside BLAS


def target_size(size: Tensor, name: str = "size") -> Sizes:
    """The height and width that a size input holds, as far as they are known."""
    (length,) = with_rank(size.dims, 1, f"{name} must be 1-dimensional")
    if length not in (2, None):
        raise ShapeError(f"Dimension must be 2 but is {length}", f"{name} must have two elements")
    sizes = partial_values(size) or (None, None)
    return tuple(None if each is None or each < 0 else each for each in sizes)


def check_volume(shape: Sequence[int]) -> None:
    total = 1
    for size in shape:
        if total * size >= 2**61:
            raise invalid(f"Encountered overflow when multiplying {total} with {size}")
        total *= size


def _resized_shape(images: Tensor, size: Tensor, *_: Tensor) -> Sizes:
    batch, _h, _w, channels = with_rank(images.dims, 4, "input must be 4-dimensional")
    return batch, *target_size(size), channels


def _original_shape(grads: Tensor, original: Tensor, *_: Tensor) -> Dims:
    with_rank(grads.dims, 4, "input_grad must be 4-dimensional")
    return with_rank(original.dims, 4, "original_image must be 4-dimensional")


def _taps(plan: Callable[..., Taps], shape: Sequence[int], size: Sequence[int] | Array, *options: bool) -> list[Taps]:
    if options == (True, True):
        raise invalid("If half_pixel_centers is True, align_corners must be False.")
    _check_sizes(shape, size)
    return [plan(int(old), int(new), *options) for old, new in zip(shape[1:3], size)]


def _check_sizes(shape: Sequence[int], size: Sequence[int] | Array) -> None:
    if min(size) <= 0:
        raise invalid("output dimensions must be positive")
    if min(shape[1:]) <= 0:
        raise invalid("input image must be of non-zero size, with at least one channel")
    check_volume([shape[0], *map(int, size), shape[3]])
    check_volume([int(each) for each in shape])


def _resample(xp: ArrayModule, x: Array, taps: Sequence[Taps]) -> Array:
    return taps[1].apply(xp, taps[0].apply(xp, x, 1), 2)


def _resample_back(xp: ArrayModule, grads: Array, taps: Sequence[Taps]) -> Array:
    return _resample(xp, grads, [each.transposed() for each in taps])


_RESIZE: dict[str, Any] = {
    "inputs": "images: T, size: int32",
    "attrs": f"T: {PIXELS}",
    "static": "size",
    "shape": _resized_shape,
}


def _blending_cost(images: Tensor, size: Tensor) -> int:
    return _BLENDS_COST * (element_count(_resized_shape(images, size)) or 0)


@op(outputs="resized_images: float32", cost=_blending_cost, **_RESIZE)
def ResizeBilinear(
    xp: ArrayModule, images: Array, size: Array, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Array:
    rows, columns = _taps(resampling.bilinear, images.shape, size, align_corners, half_pixel_centers)
    if images.shape[1:3] == tuple(size):
        return images

    def blend(x: Array, taps: Taps, axis: int) -> Array:
        low, high = (xp.take(x, taps.sources[:, tap], axis, mode="clip") for tap in (0, 1))
        return bilinear.blend(low, high, taps.weights[:, 1].reshape(-1, *(1,) * (3 - axis)))

    return blend(blend(images, columns, 2), rows, 1)


@ResizeBilinear.numpy
def _(images: Array, size: Array, *, align_corners: bool = False, half_pixel_centers: bool = False) -> Array:
    taps = _taps(resampling.bilinear, images.shape, size, align_corners, half_pixel_centers)
    return images if images.shape[1:3] == tuple(size) else bilinear.resized(images, *taps)


def _corners(images: Array, size: Array, **attrs: Any) -> tuple[Array, ...]:
    """What `bilinear.blended` takes."""
    images, rows, columns, stays = _batch_and_taps(images, size, **attrs)
    return *bilinear.corners(images, rows, columns), stays


def _corner_words(images: Array, size: Array, *, has_filler: bool, **attrs: Any) -> tuple[Array, ...]:
    """The same for bytes, by way of `bilinear.from_words`."""
    images, rows, columns, stays = _batch_and_taps(images, size, **attrs)
    if (channels := images.shape[3]) > 4:
        raise invalid(f"The images were said to have 3 channels, but have {channels}.")
    words, *weights = bilinear.corners(bilinear.as_words(images), rows, columns)
    return words, np.zeros(3 if has_filler else channels, np.uint8), *weights, stays


def _batch_and_taps(
    images: Array,
    size: Array,
    *,
    is_single: bool,
    is_padded: bool,
    kept: Sequence[int],
    align_corners: bool,
    half_pixel_centers: bool,
    **_: object,
) -> tuple[Array, Taps, Taps, Array]:
    """With them, whether the size stays. A view that is flipped would be slow to read, so its taps are flipped."""
    images, sizes = images[None] if is_single else images, tuple(size.tolist())
    with_rank(images.shape, 4, "input must be 4-dimensional")
    rows, columns = _taps(resampling.bilinear, images.shape, sizes, align_corners, half_pixel_centers)
    if is_padded:
        rows, columns = rows.padded(), columns.padded()
    elif kept:
        rows, columns = rows.only(*kept[:3]), columns.only(*kept[3:])
    if images.strides[2] < 0:
        images, columns = images[:, :, ::-1], columns._replace(sources=columns.size - 1 - columns.sources)
    return images, rows, columns, np.array(images.shape[1:3] == sizes)


_WEIGHTS, _WORDS = "across: float32, down: float32, stays: bool", "words: uint32, pixel: uint8"
_PICKING: dict[str, Any] = {
    "inputs": _RESIZE["inputs"],
    "attrs": "is_single: bool; is_padded: bool; kept: list(int); align_corners: bool; half_pixel_centers: bool",
    "every_attr": True,
    "host": True,
}
_BLEND = Op(bilinear.blended, inputs=f"corners: T, {_WEIGHTS}", outputs="resized_images: float32")
_ANY_STAGES = Op(_corners, outputs=f"corners: T, {_WEIGHTS}", **_PICKING), _BLEND
_RGB_STAGES = (
    Op(_corner_words, outputs=f"{_WORDS}, {_WEIGHTS}", **_PICKING),
    Op(bilinear.from_words, inputs=_WORDS, outputs="corners: uint8"),
    _BLEND,
)
ResizeBilinear.stages = lambda dtype, dims: (
    _RGB_STAGES if dtype is dtypes.uint8 and dims and dims[-1] == 3 else _ANY_STAGES
)


@op(outputs="resized_images: float32", weight=3, **_RESIZE)
def ResizeBicubic(
    xp: ArrayModule, images: Array, size: Array, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Array:
    taps = _taps(resampling.bicubic, images.shape, size, align_corners, half_pixel_centers)
    return _resample(xp, images.astype(np.float32), taps)


@op(outputs="resized_images: float32", weight=3, **_RESIZE)
def ResizeArea(xp: ArrayModule, images: Array, size: Array, *, align_corners: bool = False) -> Array:
    return _resample(xp, images.astype(np.float32), _taps(resampling.area, images.shape, size, align_corners))


@op(outputs="resized_images: T", **_RESIZE)
def ResizeNearestNeighbor(
    xp: ArrayModule, images: Array, size: Array, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Array:
    for axis, taps in enumerate(_taps(resampling.nearest, images.shape, size, align_corners, half_pixel_centers), 1):
        images = xp.take(images, taps.sources[:, 0], axis, mode="clip")
    return images


@op(
    inputs="grads: T, size: int32",
    outputs="output: T",
    attrs="T: floating|int32|int8|uint8",
    static="size",
    shape=_resized_shape,
)
def ResizeNearestNeighborGrad(
    xp: ArrayModule, grads: Array, size: Array, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Array:
    shape = (len(grads), *size.tolist(), grads.shape[3])
    return _resample_back(
        xp, grads, _taps(resampling.nearest, shape, grads.shape[1:3], align_corners, half_pixel_centers)
    )


def _nearest_gradient(transpose: Op) -> Callable[[Operation, Tensor], Grads]:
    return lambda node, grad: [transpose(grad, shape_of(node.inputs[0])[1:3], **node.attrs), None]


ResizeNearestNeighbor.gradient(_nearest_gradient(ResizeNearestNeighborGrad))
ResizeNearestNeighborGrad.gradient(_nearest_gradient(ResizeNearestNeighbor))


def _define_gradient(forward: Op, plan: Callable[..., Taps], types: str) -> None:
    def kernel(
        xp: ArrayModule, grads: Array, original: Array, *, align_corners: bool = False, half_pixel_centers: bool = False
    ) -> Array:
        return _resample_back(
            xp, grads, _taps(plan, original.shape, grads.shape[1:3], align_corners, half_pixel_centers)
        )

    inputs = "grads: float32, original_image: T"
    backward = op(
        name=f"{forward.name}Grad",
        inputs=inputs,
        outputs="output: T",
        attrs=f"T: {types}",
        shape=_original_shape,
        weight=4,
    )(kernel)

    @forward.gradient
    def _(node: Operation, grad: Tensor) -> Grads:
        return backward(grad, node.inputs[0], **node.attrs) if node.attrs["T"] in backward.attrs[
            "T"
        ].allowed else None, None  # type: ignore[operator]

    backward.gradient(lambda node, grad: [forward(grad, shape_of(node.inputs[0])[1:3], **node.attrs), None])


_define_gradient(ResizeBilinear, resampling.bilinear, "floating")
_define_gradient(ResizeBicubic, resampling.bicubic, "float32|float64")


def _filter_taps(
    shape: Sequence[int], size: Sequence[int] | Array, scale: Array, translation: Array, kind: str, antialias: bool
) -> list[Taps]:
    _check_sizes(shape, size)
    if kind.lower() not in resampling.FILTERS:
        raise invalid(f"Unrecognized kernel type: {kind}")
    if scale.shape != (2,) or translation.shape != (2,):
        raise invalid("scale and translation must have two elements")
    if not (scale > 0).all():
        raise invalid("Scale must be greater than zero.")
    per_axis = zip(shape[1:3], size, scale, translation)
    return [
        resampling.filtered(old, int(new), factor, shift, kind.lower(), antialias)
        for old, new, factor, shift in per_axis
    ]


@op(
    inputs="images: T, size: int32, scale: float32, translation: float32",
    outputs="resized_images: float32",
    attrs=f"T: {PIXELS}",
    static="size scale translation",
    shape=_resized_shape,
    weight=5,
)
def ScaleAndTranslate(
    xp: ArrayModule,
    images: Array,
    size: Array,
    scale: Array,
    translation: Array,
    *,
    kernel_type: str = "lanczos3",
    antialias: bool = True,
) -> Array:
    taps = _filter_taps(images.shape, size, scale, translation, kernel_type, antialias)
    return _resample(xp, images.astype(np.float32), taps)


@op(
    inputs="grads: T, original_image: T, scale: float32, translation: float32",
    outputs="output: T",
    attrs="T: float32",
    static="scale translation",
    shape=_original_shape,
)
def ScaleAndTranslateGrad(
    xp: ArrayModule,
    grads: Array,
    original: Array,
    scale: Array,
    translation: Array,
    *,
    kernel_type: str = "lanczos3",
    antialias: bool = True,
) -> Array:
    return _resample_back(
        xp, grads, _filter_taps(original.shape, grads.shape[1:3], scale, translation, kernel_type, antialias)
    )


@ScaleAndTranslate.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    images, _, scale, translation = node.inputs
    options = node.attrs["kernel_type"], node.attrs["antialias"]
    result = ScaleAndTranslateGrad(grad, raw.Cast(images, DstT=dtypes.float32), scale, translation, *options)
    return raw.Cast(result, DstT=images.dtype), None, None, None


@ScaleAndTranslateGrad.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return ScaleAndTranslate(grad, shape_of(node.inputs[0])[1:3], *node.inputs[2:], **node.attrs), None, None, None


def _fused_shape(input: Tensor, *rest: Tensor, strides: Sequence[int], padding: str) -> Dims:
    *size, paddings, filters = rest
    dims = _resized_shape(input, *size) if size else with_rank(input.dims, 4)
    for length, expected in zip(with_rank(paddings.dims, 2), (4, 2)):
        merge_dim(length, expected)
    amounts: Any = partial_values(paddings) or (None,) * 8
    padded = tuple(
        None if n is None or None in pair else n + sum(pair) for n, *pair in zip(dims, amounts[::2], amounts[1::2])
    )
    return layout_of(4, False, strides, padding, (), "NHWC", (1,) * 4).output_dims(padded, filters.dims)


_FUSED = "T: floating; mode: 'REFLECT'|'SYMMETRIC'; strides: list(int); padding: 'SAME'|'VALID'"


@op(
    inputs="input: T, paddings: int32, filter: T",
    outputs="output: T",
    attrs=_FUSED,
    static="paddings",
    shape=_fused_shape,
)
def FusedPadConv2D(
    xp: ArrayModule, input: Array, paddings: Array, filter: Array, *, mode: str, strides: Sequence[int], padding: str
) -> Array:
    """This and the next are what TensorFlow's inference optimizer leaves in a frozen graph."""
    if (paddings < 0).any() or (paddings.max(1) > np.array(input.shape) - (mode == "REFLECT")).any():
        raise invalid(f"paddings must be non-negative and less than the dimension size, got {paddings.tolist()}")
    padded = xp.pad(input, paddings.tolist(), mode.lower())
    return layout_of(4, False, strides, padding, (), "NHWC", (1,) * 4).forward(xp, padded, filter)


@op(
    inputs="input: T, size: int32, paddings: int32, filter: T",
    outputs="output: T",
    attrs=_FUSED,
    static="size paddings",
    shape=_fused_shape,
)
def FusedResizeAndPadConv2D(
    xp: ArrayModule,
    input: Array,
    size: Array,
    paddings: Array,
    filter: Array,
    *,
    resize_align_corners: bool = False,
    mode: str,
    strides: Sequence[int],
    padding: str,
) -> Array:
    resized = _resample(xp, input, _taps(resampling.bilinear, input.shape, size, resize_align_corners, False))
    return FusedPadConv2D.kernel(xp, resized, paddings, filter, mode=mode, strides=strides, padding=padding)
