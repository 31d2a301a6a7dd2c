"""The part of `tf.experimental.numpy` that Keras calls."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike


def finfo(dtype: DTypeLike) -> np.finfo:
    """NumPy's record of a float dtype's limits (`eps`, `max`, `tiny` and so on). It knows bfloat16 too."""
    return ml_dtypes.finfo(dtypes.as_dtype(dtype).as_numpy_dtype)


def select(condlist: Sequence[TensorLike], choicelist: Sequence[TensorLike], default: TensorLike = 0) -> Tensor:
    """For each element, the choice of the first condition that holds. Dtypes are promoted as NumPy does."""
    if len(condlist) != len(choicelist):
        raise ValueError(f"condlist must have length equal to choicelist ({len(condlist)} vs {len(choicelist)})")
    if not len(condlist):
        raise ValueError("condlist must be non-empty")
    values: list[Any] = [
        each if type(each) in (bool, int, float) else convert(each if is_tensor(each) else np.asarray(each))
        for each in (*choicelist, default)
    ]
    dtype = dtypes.as_dtype(
        np.result_type(*[each.dtype.as_numpy_dtype if is_tensor(each) else each for each in values])
    )
    *choices, result = (cast(each if is_tensor(each) else np.asarray(each), dtype) for each in values)
    for condition, choice in reversed(list(zip(condlist, choices))):
        result = raw.SelectV2(cast(condition, dtypes.bool), choice, result)
    return result
