"""Inference on eight-bit tensors. Each comes with the two floats that its lowest and highest levels stand for."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.registry import Op, op
from tfcompat._src.graph.shape_rules import broadcast_shape, element_count, merge_dims, same_shape, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.checks import ShapeError, invalid
from tfcompat._src.types.dtypes import DType

Ranged = tuple[Array, float, float]
_EIGHT_BITS = "quint8|qint8"
_FRACTION_BITS = 16  # of the fixed-point numbers with which 32 bits are narrowed to 8
_LERP_ONE = 128  # a resize weighs its neighbours in 128ths


def _rounded(x: Array | float) -> Array:
    return np.trunc(x + np.copysign(0.5, x))


class _Scale(NamedTuple):
    """What the levels of a quantized dtype mean."""

    dtype: np.dtype[np.integer]
    low: float
    high: float

    @property
    def step(self) -> float:
        return (self.high - self.low) / (2.0 ** (8 * self.dtype.itemsize) - 1)

    def floats(self, levels: Array) -> Array:
        if not (step := self.step):
            return np.full(levels.shape, self.low, np.float32)
        lowest = _rounded(np.float32(self.low) / np.float32(step)) * np.float32(step)
        return np.float32(lowest + (levels.astype(np.float64) - np.iinfo(self.dtype).min) * step)

    def moved_to(self, other: "_Scale", levels: Array) -> Array:
        """The same values as levels of a wider range. It works in float32, which decides TensorFlow's ties."""
        step, limits = np.float32(self.step), np.iinfo(self.dtype)
        lowest = np.float32(_rounded(np.float32(self.low) / step)) * step if step else np.float32(self.low)
        values = (lowest - limits.min * step) + levels.astype(np.float32) * step
        return np.clip(
            _rounded(np.float64(values * np.float32(1 / other.step))) + other.unclipped(0.0), limits.min, limits.max
        )

    def unclipped(self, x: Array | float) -> Array:
        steps = _rounded(np.float64(x) / self.step) - _rounded(self.low / self.step) if self.step else np.zeros_like(x)
        return steps + np.iinfo(self.dtype).min

    def levels(self, x: Array | float) -> Array:
        return np.clip(self.unclipped(x), np.iinfo(self.dtype).min, np.iinfo(self.dtype).max)

    def centred(self, levels: Array) -> Array:
        """Eight-bit levels counted from the one that stands for zero."""
        zero = self.unclipped(0.0)
        return np.subtract(levels, zero.astype(np.int16)) if abs(zero) < 2**14 else levels - zero


def _scale(like: Array | DType, low: Array | float, high: Array | float) -> _Scale:
    dtype = like.numpy if isinstance(like, DType) else like.dtype
    return _Scale(dtype, np.float32(low).item(), np.float32(high).item())


def _symmetric(limit: float) -> _Scale:
    return _scale(dtypes.qint32, -limit, limit)


def _define(
    inputs: str, output: str, limits: str, shape: Callable[..., Dims], attrs: str, name: str | None = None
) -> Callable[[Callable[..., Ranged]], Op]:
    """Declares an op whose last inputs are floats that give ranges, and whose result comes with its `limits`."""
    tensors, _, ranges = inputs.partition("; ")
    count = tensors.count(":")

    @functools.wraps(shape)
    def rule(*given: Tensor | list[Tensor], **attrs: object) -> list[Dims]:
        for limit in (each for group in given[count:] for each in (group if isinstance(group, list) else [group])):
            if element_count(limit.dims) not in (None, 1):
                raise ShapeError(f"The limits of a range must be scalars, not of shape {limit.dims}")
        return [shape(*given[:count], **attrs), (), ()]

    def floats(names: str) -> str:
        return ", ".join(each if ":" in each else f"{each}: float32" for each in names.split(", "))

    return op(
        name=name,
        inputs=f"{tensors}, {floats(ranges)}",
        outputs=f"{output}, {floats(limits)}",
        attrs=attrs,
        shape=rule,
        host=True,
    )


def _plain_attrs(plain: Op, names: Sequence[str], attrs: dict[str, object]) -> dict[str, object]:
    return {name: attrs.get(name, plain.attrs[name].default) for name in names}


def _shape_as(plain: Op, *tensors: Tensor | list[Tensor], **attrs: object) -> Dims:
    assert plain.shape is not None
    return plain.shape(*tensors, **_plain_attrs(plain, plain.rule_attr_names, attrs))  # type: ignore[no-any-return]


def _computed_as(plain: Op, dtype: np.dtype | type, *arrays: Array, **attrs: object) -> Array:
    """`dtype` must hold the whole numbers on the way exactly."""
    assert plain.numpy_kernel is not None
    wide = [each.astype(dtype, copy=False) for each in arrays]
    return plain.numpy_kernel(np, *wide, **_plain_attrs(plain, plain.kernel_attr_names, attrs))


def _product(multiply: Callable[[Array, Array], Array], a: Array, b: Array, *limits: Array) -> Ranged:
    first, second = _scale(a, *limits[:2]), _scale(b, *limits[2:])
    step = float(np.float32(first.step) * np.float32(second.step))
    return multiply(first.centred(a), second.centred(b)), step * -(2.0**31), step * 2.0**31


def _matmul_shape(a: Tensor, b: Tensor, *, transpose_a: bool, transpose_b: bool) -> Dims:
    return _shape_as(raw.MatMul, a, b, transpose_a=transpose_a, transpose_b=transpose_b)


_PAIR = f"T1: {_EIGHT_BITS}; T2: {_EIGHT_BITS}"
_PAIR_TO_32 = f"{_PAIR}; Toutput: qint32 = qint32"
_WINDOW = "strides: list(int); padding: 'SAME'|'VALID'"


@_define(
    "a: T1, b: T2; min_a, max_a, min_b, max_b",
    "out: Toutput",
    "min_out, max_out",
    _matmul_shape,
    f"{_PAIR_TO_32}; Tactivation: quantized = quint8",
)
def QuantizedMatMul(a: Array, b: Array, *limits: Array, transpose_a: bool = False, transpose_b: bool = False) -> Ranged:
    return _product(
        functools.partial(np.matmul, dtype=np.float64), a.T if transpose_a else a, b.T if transpose_b else b, *limits
    )


def _convolved_shape(input: Tensor, filter: Tensor, *, strides: object, padding: str, dilations: object) -> Dims:
    return _shape_as(raw.Conv2D, input, filter, strides=strides, padding=padding, dilations=dilations)


@_define(
    "input: Tinput, filter: Tfilter; min_input, max_input, min_filter, max_filter",
    "output: out_type",
    "min_output, max_output",
    _convolved_shape,
    f"Tinput: {_EIGHT_BITS}; Tfilter: {_EIGHT_BITS}; out_type: qint32 = qint32; {_WINDOW}",
)
def QuantizedConv2D(
    *inputs: Array, strides: Sequence[int], padding: str, dilations: Sequence[int] = (1, 1, 1, 1)
) -> Ranged:
    """A convolution of eight-bit images and filters: the 32-bit result, and the two ends of its range."""
    convolve = functools.partial(_computed_as, raw.Conv2D, float, strides=strides, padding=padding, dilations=dilations)
    return _product(convolve, *inputs)


_elementwise = _define(
    "x: T1, y: T2; min_x, max_x, min_y, max_y", "z: Toutput", "min_z, max_z", broadcast_shape, _PAIR_TO_32
)


@_elementwise
def QuantizedMul(*inputs: Array) -> Ranged:
    return _product(lambda a, b: a.astype(np.result_type(a, np.int32)) * b, *inputs)


def _sum_scale(headroom: int, limits: Sequence[Array]) -> _Scale:
    return _symmetric(max(abs(limit.item()) for limit in limits) * 2.0**headroom)


@_elementwise
def QuantizedAdd(x: Array, y: Array, *limits: Array) -> Ranged:
    total = _sum_scale(14, limits)

    def widened(levels: Array, low: Array, high: Array) -> Array:
        """As in TensorFlow, one narrow step is a whole number of wide ones."""
        zero, one = total.unclipped(_scale(levels, low, high).floats(np.arange(2)))
        return zero + levels * (one - zero)

    return widened(x, *limits[:2]) + widened(y, *limits[2:]), total.low, total.high


def _biased_shape(input: Tensor, bias: Tensor) -> Dims:
    return _shape_as(raw.BiasAdd, input, bias)


@_define(
    "input: T1, bias: T2; min_input, max_input, min_bias, max_bias",
    "output: out_type",
    "min_out, max_out",
    _biased_shape,
    f"{_PAIR}; out_type: qint32",
)
def QuantizedBiasAdd(input: Array, bias: Array, *limits: Array) -> Ranged:
    total = _sum_scale(17, limits)
    first, second = _scale(input, *limits[:2]).floats(input), _scale(bias, *limits[2:]).floats(bias)
    return total.levels(first) + total.levels(second), total.low, total.high


def _define_clipping(name: str, most: float) -> None:
    @_define(
        "features: Tinput; min_features, max_features",
        "activations: out_type",
        "min_activations, max_activations",
        same_shape,
        "Tinput: quantized; out_type: quantized = quint8",
        name,
    )
    def clip(features: Array, low: Array, high: Array) -> Ranged:
        return QuantizedReluX.kernel(features, np.array(most), low, high)  # type: ignore[no-any-return]


_define_clipping("QuantizedRelu", np.inf)
_define_clipping("QuantizedRelu6", 6)


@_define(
    "features: Tinput; max_value, min_features, max_features",
    "activations: out_type",
    "min_activations, max_activations",
    same_shape,
    "Tinput: quantized; out_type: quantized = quint8",
)
def QuantizedReluX(features: Array, max_value: Array, low: Array, high: Array) -> Ranged:
    """Clips quantized values to [0, `max_value`]: the result, and the two ends of its range, which are the input's."""
    scale = _scale(features, low, high)
    most = scale.levels(min(max_value.item(), scale.high + 1))
    return features.clip(*np.array([scale.levels(0.0), most]).astype(features.dtype)), scale.low, scale.high


def _define_pool(plain: str) -> None:
    def shape(input: Tensor, *, ksize: object, strides: object, padding: str) -> Dims:
        return _shape_as(getattr(raw, plain), input, ksize=ksize, strides=strides, padding=padding)

    inputs, limits = "input: T; min_input, max_input", "min_output, max_output"

    @_define(inputs, "output: T", limits, shape, f"T: {_EIGHT_BITS}; {_WINDOW}", f"Quantized{plain}")
    def pool(
        input: Array, low: Array, high: Array, *, ksize: Sequence[int], strides: Sequence[int], padding: str
    ) -> Ranged:
        """Pools eight-bit images: the result, and the two ends of its range, which are the input's."""
        dtype = input.dtype if plain == "MaxPool" else np.float32 if math.prod(ksize) < 2**15 else np.float64
        pooled = _computed_as(getattr(raw, plain), dtype, input, ksize=ksize, strides=strides, padding=padding)
        return pooled, low.item(), high.item()


_define_pool("MaxPool")
_define_pool("AvgPool")


@_define(
    "tensor: T, shape: Tshape; input_min, input_max",
    "output: T",
    "output_min, output_max",
    lambda tensor, shape: _shape_as(raw.Reshape, tensor, shape),
    "Tshape: index = int32",
)
def QuantizedReshape(tensor: Array, shape: Array, low: Array, high: Array) -> Ranged:
    return tensor.reshape(shape.tolist()), low.item(), high.item()


@_define(
    "concat_dim: int32, values: N * T; input_mins: N * float32, input_maxes: N * float32",
    "output: T",
    "output_min, output_max",
    lambda axis, values: _shape_as(raw.ConcatV2, values, axis),
    "T: quantized",
)
def QuantizedConcat(axis: Array, values: list[Array], lows: list[Array], highs: list[Array]) -> Ranged:
    """Joins quantized tensors along an axis: the result, in a range that covers theirs, and that range's ends."""
    scales = list(map(_scale, values, lows, highs))
    low, high = min(0, *(each.low for each in scales)), max(each.high for each in scales)
    if values[0].dtype.kind == "i":
        low, high = -max(-low, high), max(-low, high)
    joint = _scale(values[0], low, high)
    parts = [part if own == joint else own.moved_to(joint, part) for part, own in zip(values, scales)]
    return np.concatenate(parts, int(axis)), low, high


def _neighbours(size: int, wanted: int, align_corners: bool, half_pixel_centers: bool) -> tuple[Array, Array, Array]:
    step = np.float32((size - 1) / (wanted - 1) if align_corners and wanted > 1 else size / wanted)
    offset = np.float32(0.5 * half_pixel_centers)
    places = (np.arange(wanted, dtype=np.float32) + offset) * step - offset
    after = np.minimum(np.ceil(places), size - 1).astype(int)
    return np.clip(np.floor(places).astype(int), 0, after), after, (places % 1 * _LERP_ONE).astype(int)


@_define(
    "images: T, size: int32; min, max",
    "resized_images: T",
    "out_min, out_max",
    lambda images, size: _shape_as(raw.ResizeBilinear, images, size),
    "T: quint8",
)
def QuantizedResizeBilinear(
    images: Array,
    size: Array,
    low: Array,
    high: Array,
    *,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
) -> Ranged:
    (top, bottom, down), (left, right, across) = (
        _neighbours(images.shape[1 + axis], int(size[axis]), align_corners, half_pixel_centers) for axis in (0, 1)
    )
    levels = images.astype(np.int32)
    rows = levels[:, :, left] * _LERP_ONE + (levels[:, :, right] - levels[:, :, left]) * across[:, None]
    mixed = rows[:, top] + np.trunc((rows[:, bottom] - rows[:, top]) / _LERP_ONE) * down[:, None, None]
    return (mixed + _LERP_ONE // 2) // _LERP_ONE, low.item(), high.item()


def _normalized_shapes(*inputs: Tensor) -> list[Dims]:
    dims = with_rank(inputs[0].dims, 4, "input must be 4-dimensional")
    for vector in inputs[3::3]:
        merge_dims(vector.dims, dims[3:], "The statistics must have one element for each channel")
    return [dims, (), ()]


@op(
    inputs=", ".join(f"{x}: Tinput, {x}_min: float32, {x}_max: float32" for x in ("t", "m", "v", "beta", "gamma")),
    outputs="result: out_type, result_min: float32, result_max: float32",
    attrs="Tinput: quint8; out_type: qint32",
    shape=_normalized_shapes,
    host=True,
)
def QuantizedBatchNormWithGlobalNormalization(
    *inputs: Array, variance_epsilon: float, scale_after_normalization: bool
) -> Ranged:
    x, mean, variance, beta, gamma = (_scale(*inputs[i : i + 3]).floats(inputs[i]) for i in range(0, 15, 3))
    result, factor = (
        _symmetric(2.0**20),
        (gamma if scale_after_normalization else 1) / np.sqrt(variance + variance_epsilon),
    )
    scaled = np.trunc(result.levels(x) * result.levels(factor) / result.levels(1.0))
    return scaled + result.levels(beta - mean * factor), result.low, result.high


def _used_range(input: Array, low: Array, high: Array) -> tuple[float, float]:
    if not input.size:
        raise invalid("input must have at least one element")
    least, most = _scale(input, low, high).floats(np.array([input.min(), input.max()]))
    return min(0.0, least), most


@op(
    inputs="input: Tinput, input_min: float32, input_max: float32",
    outputs="output_min: float32, output_max: float32",
    attrs="Tinput: qint32",
    shape=lambda _, low, high: [with_rank(low.dims, 0), with_rank(high.dims, 0)],
    host=True,
)
def RequantizationRange(input: Array, low: Array, high: Array) -> tuple[float, float]:
    return _used_range(input, low, high)


def _narrowed(input: Array, wide: _Scale, narrow: _Scale) -> Ranged:
    """32-bit levels as 8-bit ones, rounded as TensorFlow's fixed-point arithmetic does."""
    one, span = 1 << _FRACTION_BITS, float(np.float32(narrow.high - narrow.low))
    if not span:
        return np.zeros(input.shape), narrow.low, narrow.high
    gain = int(255.0 * one * float(np.float32(wide.high - wide.low)) / span)
    middle = int(np.float32((wide.low + wide.high) / 2) * np.float32(255 / span) * one)
    fixed = np.asarray(np.multiply(input, gain, dtype=np.int64))
    fixed >>= 32
    fixed += middle - int(one * narrow.low * 255 / span) + one // 2
    fixed >>= _FRACTION_BITS
    return fixed.clip(0, 255, fixed), narrow.low, narrow.high


_NARROWING = "output: out_type", "output_min, output_max", same_shape, "Tinput: qint32; out_type: quint8"


@_define("input: Tinput; input_min, input_max, requested_output_min, requested_output_max", *_NARROWING)
def Requantize(input: Array, *limits: Array) -> Ranged:
    narrow = _scale(dtypes.quint8, *limits[2:])
    if narrow.low > 0 or narrow.high < narrow.low:
        raise invalid(f"requested_output_min must be <= 0 and <= requested_output_max, but got {narrow[1:]}")
    return _narrowed(input, _scale(input, *limits[:2]), narrow)


@_define("input: Tinput; input_min, input_max", *_NARROWING)
def QuantizeDownAndShrinkRange(input: Array, low: Array, high: Array) -> Ranged:
    return _narrowed(input, _scale(input, low, high), _scale(dtypes.quint8, *_used_range(input, low, high)))
