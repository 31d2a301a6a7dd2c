"""Quantizing, and simulating it in floating point."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, merge_dims, with_rank_at_least
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.accumulating import extreme, total
from tfcompat._src.types.arrays import Array, ArrayModule, Dims
from tfcompat._src.types.checks import require
from tfcompat._src.types.dtypes import DType

_MODE = "mode: 'MIN_COMBINED'|'MIN_FIRST'|'SCALED' = 'MIN_COMBINED'"
_ROUNDING = "round_mode: 'HALF_TO_EVEN'|'HALF_UP' = 'HALF_TO_EVEN'"


def _range_dims(input: Tensor, low: Tensor, high: Tensor, axis: int) -> Dims:
    """The limits are scalars, or have an element for each position along `axis`."""
    if not -1 <= axis < 2**31 - 1:
        raise ShapeError(f"axis should be at least -1. Axis cannot be >= kint32max value, got {axis}")
    dims = with_rank_at_least(input.dims, axis + 1)
    wanted = () if axis == -1 else (None if dims is None else dims[axis],)
    return merge_dims(merge_dims(wanted, low.dims), high.dims)


def _ranged_shape(input: Tensor, low: Tensor, high: Tensor, *_: Tensor, axis: int) -> Dims:
    _range_dims(input, low, high, axis)
    return input.dims


def _along(limit: Array, input: Array, axis: int) -> Array:
    return limit if axis == -1 else limit.reshape((-1, *(1,) * (input.ndim - 1 - axis)))


def _round(xp: ArrayModule, x: Array, mode: str) -> Array:
    if mode == "HALF_AWAY_FROM_ZERO":
        almost_half = np.nextafter(x.dtype.type(0.5), x.dtype.type(0))  # with a whole one, the sum could round up
        return xp.trunc(x + xp.copysign(almost_half, x))
    return xp.round(x) if mode == "HALF_TO_EVEN" else xp.floor(x + 0.5)


def _symmetric_scale(xp: ArrayModule, low: Array, high: Array, least: float, most: float) -> tuple[Array, Array]:
    """The largest scale that maps [low, high] into [least, most] and keeps zero, and its inverse."""
    largest = xp.finfo(low.dtype).max
    from_low, from_high = xp.where(least * low > 0, least / low, largest), xp.where(high > 0, most / high, largest)
    return xp.minimum(from_low, from_high), xp.where(from_low < from_high, low / (least or 1), high / (most or 1))


def _simulate(
    xp: ArrayModule,
    input: Array,
    input_min: Array,
    input_max: Array,
    *,
    signed_input: bool = True,
    num_bits: int = 8,
    range_given: bool = False,
    round_mode: str = "HALF_TO_EVEN",
    narrow_range: bool = False,
    axis: int = -1,
) -> Array:
    require(0 < num_bits < 62 + (not signed_input), f"num_bits is out of range: {num_bits}")
    if not input.size:
        return input
    if range_given:
        require(input_min <= input_max, "Invalid range: input_min > input_max")
        low, high = _along(input_min, input, axis), _along(input_max, input, axis)
    else:
        others = tuple(each for each in range(input.ndim) if each != axis)
        low, high = (extreme(xp, input, others, True, largest=largest) for largest in (False, True))
    least, most = (
        (narrow_range - 2.0 ** (num_bits - 1), 2.0 ** (num_bits - 1) - 1) if signed_input else (0.0, 2.0**num_bits - 1)
    )
    scale, step = _symmetric_scale(xp, low, high, least, most)
    if range_given:
        input = xp.maximum(xp.minimum(input, most * step), least * step)
    return _round(xp, input * scale, round_mode) * step


_RANGED = "input: T, input_min: T, input_max: T"
_SIMULATING: dict[str, Any] = {"outputs": "output: T", "shape": _ranged_shape}
_V2, _V4 = (
    op(name=f"QuantizeAndDequantize{version}", inputs=_RANGED, attrs=f"T: floating; {_ROUNDING}", **_SIMULATING)(
        _simulate
    )
    for version in ("V2", "V4")
)


@op(inputs=f"{_RANGED}, num_bits: int32", attrs="T: floating", static="num_bits", **_SIMULATING)
def QuantizeAndDequantizeV3(
    xp: ArrayModule,
    input: Array,
    input_min: Array,
    input_max: Array,
    num_bits: Array,
    *,
    signed_input: bool = True,
    range_given: bool = True,
    narrow_range: bool = False,
    axis: int = -1,
) -> Array:
    options: dict[str, Any] = {"signed_input": signed_input, "range_given": range_given, "narrow_range": narrow_range}
    require(num_bits.size == 1, "Invalid shape. The `num_bits` tensor should be a scalar.")
    return _simulate(xp, input, input_min, input_max, num_bits=num_bits.item(), axis=axis, **options)


def _straight_through(node: Operation, grad: Tensor) -> Grads:
    return [grad] + [None] * (len(node.inputs) - 1)


_V2.gradient(_straight_through)
QuantizeAndDequantizeV3.gradient(_straight_through)


def _gradient_shapes(gradients: Tensor, input: Tensor, low: Tensor, high: Tensor, *, axis: int) -> list[Dims]:
    limits = _range_dims(input, low, high, axis)
    return [merge_dims(gradients.dims, input.dims), limits, limits]


@op(
    inputs=f"gradients: T, {_RANGED}",
    outputs="input_backprop: T, input_min_backprop: T, input_max_backprop: T",
    attrs="T: floating",
    shape=_gradient_shapes,
)
def QuantizeAndDequantizeV4Grad(
    xp: ArrayModule, gradients: Array, input: Array, input_min: Array, input_max: Array, *, axis: int = -1
) -> tuple[Array, ...]:
    inside = (input >= _along(input_min, input, axis)) & (input <= _along(input_max, input, axis))
    return gradients * inside, xp.zeros_like(input_min), xp.zeros_like(input_max)


@_V4.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return list(raw.QuantizeAndDequantizeV4Grad(grad, *node.inputs, axis=node.attrs["axis"]))


@QuantizeAndDequantizeV4Grad.gradient
def _(node: Operation, grad: Tensor, *_: object) -> Grads:
    return [raw.QuantizeAndDequantizeV4Grad(grad, *node.inputs[1:], axis=node.attrs["axis"])[0], None, None, None]


def _nudged_range(xp: ArrayModule, low: Array, high: Array, num_bits: int, narrow_range: bool) -> tuple[Array, ...]:
    """The limits, moved so that zero is one of the levels; the step between levels; and its inverse."""
    require(2 <= num_bits <= 16, "num_bits must be between 2 and 16, inclusive")
    least, most = float(narrow_range), 2.0**num_bits - 1
    step = (high - low) / (most - least)
    zero = _round(xp, xp.clip(least - low / step, least, most), "HALF_AWAY_FROM_ZERO")
    return (least - zero) * step, (most - zero) * step, step, (most - least) / (high - low)


def _fake(
    xp: ArrayModule, inputs: Array, min: Array, max: Array, *, num_bits: int = 8, narrow_range: bool = False
) -> Array:
    """Clips `inputs` to the range from `min` to `max`, and rounds them to one of `2**num_bits` levels, still as floats.

    The limits are tensors: scalars, or in the per-channel form one for each index of the last axis. The range is
    first moved so that zero is a level. `narrow_range` drops one level. Where both limits are zero, so is the result.
    """
    low, high, step, scale = _nudged_range(xp, min, max, num_bits, narrow_range)
    levels = xp.floor((xp.clip(inputs, low, high) - low) * scale - xp.floor(0.5 - low * scale) + 0.5)
    return xp.where((min == 0) & (max == 0), 0, levels * step)


def _fake_gradients(
    xp: ArrayModule,
    gradients: Array,
    inputs: Array,
    min: Array,
    max: Array,
    *,
    num_bits: int = 8,
    narrow_range: bool = False,
) -> tuple[Array, ...]:
    """The gradients of fake quantization for `inputs`, `min` and `max`.

    An element inside the range passes its gradient on. One outside adds it to that of the limit that it passed.
    """
    low, high, _, _ = _nudged_range(xp, min, max, num_bits, narrow_range)
    below, above, others = inputs < low, inputs > high, tuple(range(inputs.ndim - min.ndim))
    return xp.where(below | above, 0, gradients), *(total(xp, gradients * side, others) for side in (below, above))


def _define_fake(name: str, limit_dims: Callable[[Dims], Dims], first_output: str) -> None:
    def shape(inputs: Tensor, low: Tensor, high: Tensor) -> Dims:
        merge_dims(merge_dims(limit_dims(inputs.dims), low.dims), high.dims)
        return inputs.dims

    def gradient(node: Operation, grad: Tensor) -> Grads:
        return list(backward(grad, *node.inputs, **node.attrs))

    inputs = "inputs: float32, min: float32, max: float32"
    op(name=name, inputs=inputs, outputs="outputs: float32", shape=shape)(_fake).gradient(gradient)
    backward = op(
        name=f"{name}Gradient",
        inputs=f"gradients: float32, {inputs}",
        outputs=f"{first_output}: float32, backprop_wrt_min: float32, backprop_wrt_max: float32",
        shape=lambda grad, x, low, high: [merge_dims(grad.dims, shape(x, low, high)), low.dims, high.dims],
    )(_fake_gradients)


_define_fake("FakeQuantWithMinMaxVars", lambda dims: (), "backprops_wrt_input")
_define_fake(
    "FakeQuantWithMinMaxVarsPerChannel",
    lambda dims: (with_rank_at_least(dims, 1) or (None,))[-1:],
    "backprops_wrt_input",
)


def _fixed_limits(min: float, max: float) -> tuple[Array, Array]:
    require(min < max, f"min has to be smaller than max, was: {min} >= {max}")
    return np.float32(min), np.float32(max)


@op(inputs="inputs: float32", outputs="outputs: float32", shape=lambda inputs: inputs.dims)
def FakeQuantWithMinMaxArgs(
    xp: ArrayModule,
    inputs: Array,
    *,
    min: float = -6.0,
    max: float = 6.0,
    num_bits: int = 8,
    narrow_range: bool = False,
) -> Array:
    """Clips `inputs` to a fixed range, and rounds them to one of `2**num_bits` levels, still as floats.

    The range is first moved so that zero is a level. `narrow_range` drops one level. `min` must be below `max`.
    """
    return _fake(xp, inputs, *_fixed_limits(min, max), num_bits=num_bits, narrow_range=narrow_range)


@op(
    inputs="gradients: float32, inputs: float32",
    outputs="backprops: float32",
    shape=lambda g, x: merge_dims(g.dims, x.dims),
)
def FakeQuantWithMinMaxArgsGradient(
    xp: ArrayModule,
    gradients: Array,
    inputs: Array,
    *,
    min: float = -6.0,
    max: float = 6.0,
    num_bits: int = 8,
    narrow_range: bool = False,
) -> Array:
    """The gradient of fake quantization in a fixed range: `gradients` where the input is inside it, else zero."""
    return _fake_gradients(
        xp, gradients, inputs, *_fixed_limits(min, max), num_bits=num_bits, narrow_range=narrow_range
    )[0]


@FakeQuantWithMinMaxArgs.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [raw.FakeQuantWithMinMaxArgsGradient(grad, node.inputs[0], **node.attrs)]


def _quantized_shapes(input: Tensor, low: Tensor, high: Tensor, *, axis: int) -> list[Dims]:
    limits = _range_dims(input, low, high, axis)
    return [input.dims, limits, limits]


@op(
    inputs="input: float32, min_range: float32, max_range: float32",
    outputs="output: T, output_min: float32, output_max: float32",
    attrs=f"T: quantized; {_MODE}; round_mode: 'HALF_AWAY_FROM_ZERO'|'HALF_TO_EVEN' = 'HALF_AWAY_FROM_ZERO'",
    shape=_quantized_shapes,
    weight=4,
)
def QuantizeV2(
    xp: ArrayModule,
    input: Array,
    min_range: Array,
    max_range: Array,
    *,
    T: DType,
    mode: str,
    round_mode: str,
    narrow_range: bool = False,
    axis: int = -1,
    ensure_minimum_range: float = 0.01,
) -> tuple[Array, ...]:
    require(min_range <= max_range, "input_max_range must be larger than input_min_range.")
    require(
        mode == "SCALED" or round_mode != "HALF_TO_EVEN", "Round mode 'HALF_TO_EVEN' only supported for mode 'SCALED'"
    )
    least, most = float(np.iinfo(T.numpy).min), float(np.iinfo(T.numpy).max)
    low, high = _along(min_range, input, axis), _along(max_range, input, axis)
    margin = xp.maximum(1, xp.maximum(xp.abs(low), xp.abs(high))) * ensure_minimum_range
    low = xp.minimum(low, 0)
    high = xp.maximum(0, xp.maximum(high, low + margin))
    scale = (most - least) / (high - low)
    if mode == "SCALED":
        least += narrow_range
        scale = _symmetric_scale(xp, low, high, least, most)[0]
        low, high = least / scale, most / scale
        levels = xp.clip(input, low, high) * scale
    elif mode == "MIN_FIRST":
        levels = _round(xp, input * scale, round_mode) - (_round(xp, low * scale, round_mode) - least)
    else:
        levels = (xp.clip(input, low, high) - low) * scale + least
    highest = np.nextafter(np.float32(most), 0) if T.size == 4 else most  # float32 rounds the largest int32 up
    return (
        xp.clip(_round(xp, levels, round_mode), least, highest),
        low.reshape(min_range.shape),
        high.reshape(max_range.shape),
    )


def _dequantized_shape(input: Tensor, low: Tensor, high: Tensor, *, axis: int) -> Dims:
    if input.dims is not None and axis >= len(input.dims):
        raise ShapeError(f"Axis must be less than input dimension({len(input.dims)}), got {axis}")
    return _ranged_shape(input, low, high, axis=axis)


@op(
    inputs="input: T, min_range: float32, max_range: float32",
    outputs="output: dtype",
    attrs=f"T: quantized; {_MODE}; narrow_range: bool = False; axis: int = -1; dtype: bfloat16|float32 = float32",
    shape=_dequantized_shape,
)
def Dequantize(
    xp: ArrayModule,
    input: Array,
    min_range: Array,
    max_range: Array,
    *,
    T: DType,
    mode: str,
    narrow_range: bool,
    axis: int,
) -> Array:
    least, most, levels = float(np.iinfo(T.numpy).min), float(np.iinfo(T.numpy).max), input.astype(np.float32)
    low, high = _along(min_range, input, axis), _along(max_range, input, axis)
    if mode == "SCALED":
        return levels * (xp.maximum(low / (least + narrow_range), high / most) if least else high / most)
    step = (high - low) / (most - least)
    if mode == "MIN_FIRST":
        low = xp.where(step == 0, low, _round(xp, low / step, "HALF_AWAY_FROM_ZERO") * step)
    return (levels - least) * step + low


QuantizeV2.no_gradient()
Dequantize.no_gradient()
