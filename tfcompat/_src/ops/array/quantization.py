"""`tf.quantization`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike


def _axis_attribute(input: TensorLike, axis: int | None) -> int:
    """The ops use -1 for "no axis", so a negative one is counted from the front here."""
    if axis is None or axis >= 0:
        return -1 if axis is None else axis
    if (rank := convert(input).ndim) is None:
        raise ValueError("input should have known rank to use negative axis.")
    return axis % int(rank)


def _simulating(op_name: str) -> Callable[..., Tensor]:
    def quantize_and_dequantize(
        input: TensorLike,
        input_min: TensorLike,
        input_max: TensorLike,
        signed_input: bool = True,
        num_bits: int = 8,
        range_given: bool = False,
        round_mode: str = "HALF_TO_EVEN",
        name: str | None = None,
        narrow_range: bool = False,
        axis: int | None = None,
    ) -> Tensor:
        """Rounds to the values that `num_bits` bits can hold."""
        attrs = {
            "signed_input": signed_input,
            "num_bits": num_bits,
            "range_given": range_given,
            "round_mode": round_mode,
        }
        attrs |= {"narrow_range": narrow_range, "axis": _axis_attribute(input, axis)}
        return getattr(raw, op_name)(input, input_min, input_max, name=name, **attrs)

    return quantize_and_dequantize


quantize_and_dequantize = _simulating("QuantizeAndDequantizeV2")
quantize_and_dequantize_v2 = _simulating("QuantizeAndDequantizeV4")  # its gradient is zero outside the range


def quantize(
    input: TensorLike,
    min_range: TensorLike,
    max_range: TensorLike,
    T: DTypeLike,
    mode: str = "MIN_COMBINED",
    round_mode: str = "HALF_AWAY_FROM_ZERO",
    name: str | None = None,
    narrow_range: bool = False,
    axis: int | None = None,
    ensure_minimum_range: float = 0.01,
) -> tuple[Tensor, Tensor, Tensor]:
    """The levels, and the range that they really cover."""
    attrs: dict[str, Any] = {"T": T, "mode": mode, "round_mode": round_mode, "narrow_range": narrow_range}
    attrs |= {"axis": _axis_attribute(input, axis), "ensure_minimum_range": ensure_minimum_range}
    return raw.QuantizeV2(input, min_range, max_range, name=name, **attrs)


def quantize_v2(
    input: TensorLike,
    min_range: TensorLike,
    max_range: TensorLike,
    T: DTypeLike,
    mode: str = "MIN_COMBINED",
    name: str | None = None,
    round_mode: str = "HALF_AWAY_FROM_ZERO",
    narrow_range: bool = False,
    axis: int | None = None,
    ensure_minimum_range: float = 0.01,
) -> tuple[Tensor, Tensor, Tensor]:
    """`tf.quantization.quantize`, with `name` before `round_mode`: the levels, and the range that they really cover."""
    return quantize(input, min_range, max_range, T, mode, round_mode, name, narrow_range, axis, ensure_minimum_range)


def dequantize(
    input: TensorLike,
    min_range: TensorLike,
    max_range: TensorLike,
    mode: str = "MIN_COMBINED",
    name: str | None = None,
    axis: int | None = None,
    narrow_range: bool = False,
    dtype: DTypeLike = dtypes.float32,
) -> Tensor:
    """The floats that quantized levels stand for. Give it the `mode` and the range that `quantize` used and returned.

    With `axis`, each slice along it has a range of its own.
    """
    attrs = {"mode": mode, "narrow_range": narrow_range, "axis": _axis_attribute(input, axis), "dtype": dtype}
    return raw.Dequantize(input, min_range, max_range, name=name, **attrs)
