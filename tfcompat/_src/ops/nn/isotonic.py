"""`tf.nn.isotonic_regression`."""

from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.ops.nn.activations import along_axis
from tfcompat._src.types import dtypes


def isotonic_regression(inputs: Any, decreasing: bool = True, axis: Any = -1) -> Any:
    """The closest monotonic sequences along `axis`, and the number of the flat stretch that each element is in."""
    inputs = convert(inputs)
    own = inputs.dtype.base_dtype
    dtype = own if own.is_floating else dtypes.float32 if own.size <= 2 and not own.is_unsigned else dtypes.float64

    def fit(rows: Any, name: str | None) -> Any:
        if decreasing:
            return tuple(raw.IsotonicRegression(rows, output_dtype=dtype))
        fitted, segments = raw.IsotonicRegression(-raw.Cast(rows, DstT=dtype), output_dtype=dtype)
        return -fitted, segments

    return along_axis(fit, inputs, axis, None)
