"""Window functions."""

from __future__ import annotations

import math

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.math import casting, ranges
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike


def _positions(window_length: TensorLike, dtype: DTypeLike) -> tuple[Tensor, Tensor]:
    """The length as an int32 scalar, and the sample numbers in `dtype`."""
    if not dtypes.as_dtype(dtype).is_floating:
        raise ValueError(f"dtype must be a floating point type. Found {dtype}")
    length = convert(window_length, dtypes.int32, "window_length")
    length.shape.assert_has_rank(0)
    return length, casting.cast(ranges.range(length), dtype)


def _raised_cosine(window_length: TensorLike, periodic: TensorLike, dtype: DTypeLike, mean: float) -> Tensor:
    length, index = _positions(window_length, dtype)
    # TensorFlow makes only windows of even length periodic.
    period = length - 1 + casting.cast(convert(periodic, dtypes.bool_), dtypes.int32) * (1 - length % 2)
    window = mean - (1 - mean) * raw.Cos(2 * math.pi * index / casting.cast(raw.Maximum(period, 1), dtype))
    return raw.SelectV2(raw.Equal(length, 1), 1, window)


def hann_window(
    window_length: TensorLike, periodic: TensorLike = True, dtype: DTypeLike = dtypes.float32, name: str | None = None
) -> Tensor:
    """A raised cosine that starts at 0.

    `periodic` drops the last point of a window one longer, for even lengths only.
    """
    with op_scope(name, "hann_window", [window_length, periodic]):
        return _raised_cosine(window_length, periodic, dtype, 0.5)


def hamming_window(
    window_length: TensorLike, periodic: TensorLike = True, dtype: DTypeLike = dtypes.float32, name: str | None = None
) -> Tensor:
    """A raised cosine that starts at 0.08.

    `periodic` drops the last point of a window one longer, for even lengths only.
    """
    with op_scope(name, "hamming_window", [window_length, periodic]):
        return _raised_cosine(window_length, periodic, dtype, 0.54)


def kaiser_window(
    window_length: TensorLike, beta: TensorLike = 12.0, dtype: DTypeLike = dtypes.float32, name: str | None = None
) -> Tensor:
    """A symmetric window made from `bessel_i0`. It is flat for `beta=0`, and narrows as `beta` grows."""
    with op_scope(name, "kaiser_window", [window_length]):
        length, index = _positions(window_length, dtype)
        half, beta = casting.cast(length - 1, dtype) / 2, casting.cast(convert(beta, hint=dtype), dtype)
        height = beta * raw.Sqrt(raw.Maximum(1 - raw.Square(raw.DivNoNan(index - half, half)), 0))
        return raw.Exp(height - beta) * raw.BesselI0e(height) / raw.BesselI0e(beta)


def kaiser_bessel_derived_window(
    window_length: TensorLike, beta: TensorLike = 12.0, dtype: DTypeLike = dtypes.float32, name: str | None = None
) -> Tensor:
    """A window for `mdct`, from running sums of a Kaiser window. An odd `window_length` is rounded down."""
    with op_scope(name, "kaiser_bessel_derived_window", [window_length]):
        totals = raw.Cumsum(kaiser_window(_positions(window_length, dtype)[0] // 2 + 1, beta, dtype), 0)
        rising = raw.Sqrt(totals[:-1] / totals[-1])
        return raw.ConcatV2([rising, rising[::-1]], 0)


def vorbis_window(window_length: TensorLike, dtype: DTypeLike = dtypes.float32, name: str | None = None) -> Tensor:
    """`sin(pi / 2 * sin(pi * (n + 0.5) / window_length) ** 2)` for each sample n: the default window of `mdct`."""
    with op_scope(name, "vorbis_window", [window_length]):
        length, index = _positions(window_length, dtype)
        return raw.Sin(math.pi / 2 * raw.Square(raw.Sin(math.pi / casting.cast(length, dtype) * (index + 0.5))))
