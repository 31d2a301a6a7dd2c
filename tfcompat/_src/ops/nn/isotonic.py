"""`tf.nn.isotonic_regression`."""

from __future__ import annotations

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.nn.activations import along_axis
from tfcompat._src.types import dtypes


def isotonic_regression(inputs: TensorLike, decreasing: bool = True, axis: int | Tensor = -1) -> tuple[Tensor, ...]:
    """The closest monotonic sequences along `axis`, and the number of the flat stretch that each element is in."""
    inputs = convert(inputs)
    own = inputs.dtype.base_dtype
    dtype = own if own.is_floating else dtypes.float32 if own.size <= 2 and not own.is_unsigned else dtypes.float64

    def fit(rows: Tensor, name: str | None) -> tuple[Tensor, ...]:
        if decreasing:
            return tuple(raw.IsotonicRegression(rows, output_dtype=dtype))
        fitted, segments = raw.IsotonicRegression(-raw.Cast(rows, DstT=dtype), output_dtype=dtype)
        return -fitted, segments

    return along_axis(fit, inputs, axis, None)
