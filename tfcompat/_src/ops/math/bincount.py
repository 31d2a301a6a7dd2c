"""`bincount`."""

from __future__ import annotations

from typing import Any

import numpy as np

from tfcompat._src.composites.sparse_tensor import is_sparse
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.overloads import overloadable
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike


def _bin_count(values: Tensor, minlength: TensorLike | None, maxlength: TensorLike | None) -> Tensor:
    size = raw.Maximum(raw.Max(values, 0), -1) + 1
    if minlength is not None:
        size = raw.Maximum(convert(minlength, values.dtype, "minlength"), size)
    return size if maxlength is None else raw.Minimum(convert(maxlength, values.dtype, "maxlength"), size)


def _flat_values(arr: Any) -> Tensor:
    if is_sparse(arr):
        return arr.values
    return raw.Reshape(arr.flat_values if hasattr(arr, "flat_values") else arr, [-1])


@overloadable
def bincount(
    arr: Any,
    weights: Any = None,
    minlength: TensorLike | None = None,
    maxlength: TensorLike | None = None,
    dtype: DTypeLike = dtypes.int32,
    name: str | None = None,
    axis: int | None = None,
    binary_output: bool = False,
) -> Tensor:
    """How often each integer occurs, or the sum of its weights: in all of `arr`, or with `axis=-1` in each row."""
    if weights is not None and binary_output:
        raise ValueError("Arguments `binary_output` and `weights` are mutually exclusive. Please specify only one.")
    if axis not in (None, 0, -1):
        raise ValueError(f"Unsupported value for argument axis={axis}. Only 0 and -1 are currently supported.")
    with op_scope(name, "bincount", [arr]):
        sparse, ragged = is_sparse(arr), hasattr(arr, "row_splits")
        if weights is not None and (sparse, ragged) != (is_sparse(weights), hasattr(weights, "row_splits")):
            raise ValueError("Argument `weights` must be the same kind of tensor as `arr`: dense, sparse or ragged.")
        if not sparse and not ragged:
            arr = convert(arr, None, "arr")
        values = _flat_values(arr)
        if not values.dtype.is_integer or values.dtype.size < 4:
            values = raw.Cast(values, DstT=dtypes.int32)
        size = _bin_count(values, minlength, maxlength)
        if weights is not None and not axis and not sparse and not ragged:
            # Unlike DenseBincount this takes any dtype, and has a gradient.
            bins = raw.Cast(arr, DstT=values.dtype)
            kept = bins if maxlength is None else raw.SelectV2(bins < size, bins, -1)
            return raw.UnsortedSegmentSum(weights, kept, size)
        counted = convert(np.zeros(0), dtypes.as_dtype(dtype)) if weights is None else _flat_values(weights)
        if not axis:
            return raw.DenseBincount(values, size, counted, binary_output=binary_output)
        if sparse:
            return raw.SparseBincount(arr.indices, values, arr.dense_shape, size, counted, binary_output=binary_output)
        if ragged:
            splits = raw.Cast(arr.row_splits, DstT=dtypes.int64)
            return raw.RaggedBincount(splits, values, size, counted, binary_output=binary_output)
        rows = raw.Cast(arr, DstT=values.dtype)
        return raw.DenseBincount(rows, size, counted if weights is None else weights, binary_output=binary_output)


def bincount_v1(
    arr: Any,
    weights: Any = None,
    minlength: TensorLike | None = None,
    maxlength: TensorLike | None = None,
    dtype: DTypeLike = dtypes.int32,
) -> Tensor:
    """How often each integer from 0 up occurs in `arr`, or the sum of its `weights`.

    The result has at least `minlength` bins and at most `maxlength`; larger values are not counted.
    """
    return bincount(arr, weights, minlength, maxlength, dtype)
