"""`tf.sparse.bincount`."""

from typing import Any

from tfcompat._src.composites.sparse_tensor import SparseTensor, is_sparse
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import control_dependencies, op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import reshape, sorting
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.types import dtypes


def _is_ragged(value: object) -> bool:
    return hasattr(value, "row_splits")


def _flat(value: Any) -> Tensor:
    return raw.Reshape(value.values if is_sparse(value) else value.flat_values if _is_ragged(value) else value, [-1])


def _rows(values: Any) -> tuple[Tensor, Tensor] | None:
    """The row of each value and the number of rows, or None for a vector."""
    rank = values.shape.rank
    if rank == 1:
        return None
    if rank != 2:
        raise ValueError(f"With axis=-1, `values` must have rank 1 or 2, but its shape is {values.shape}.")
    if is_sparse(values):
        return values.indices[:, 0], values.dense_shape[0]
    if _is_ragged(values):
        return raw.Cast(values.value_rowids(), DstT=dtypes.int64), values.nrows(dtypes.int64)
    size = reshape.shape(values, out_type=dtypes.int64)
    return raw.Range(0, size[0] * size[1], 1) // raw.Maximum(size[1], 1), size[0]


def bincount(
    values: Any,
    weights: Any = None,
    axis: int | None = 0,
    minlength: TensorLike | None = None,
    maxlength: TensorLike | None = None,
    binary_output: bool = False,
    name: str | None = None,
) -> SparseTensor:
    """How often each integer occurs, or the sum of its weights, with only the bins that occur."""
    if weights is not None and binary_output:
        raise ValueError("Arguments `binary_output` and `weights` are mutually exclusive. Please specify only one.")
    if axis not in (None, 0, -1):
        raise ValueError(f"Unsupported value for argument axis={axis}. Only 0 and -1 are currently supported.")
    if weights is not None and (is_sparse(values), _is_ragged(values)) != (is_sparse(weights), _is_ragged(weights)):
        raise ValueError("Argument `weights` must be the same kind of tensor as `values`: dense, sparse or ragged.")
    with op_scope(name, "count"):
        values = values if is_sparse(values) or _is_ragged(values) else convert(values, None, "values")
        bins, rows = raw.Cast(_flat(values), DstT=dtypes.int64), _rows(values) if axis else None
        with control_dependencies([asserts.assert_non_negative(bins, message="Input values must be non-negative")]):
            bins = raw.Identity(bins)
        amounts = raw.OnesLike(_flat(values)) if weights is None else _flat(weights)
        width = raw.Maximum(raw.Max(bins, 0), -1) + 1 if maxlength is None else convert(maxlength, dtypes.int64)
        kept = raw.Reshape(raw.Where(bins < width), [-1])
        if maxlength is None and minlength is not None:
            width = raw.Maximum(width, minlength)
        stride = raw.Maximum(width, 1)
        keys = raw.GatherV2(bins if rows is None else rows[0] * stride + bins, kept, 0)
        order = sorting.argsort(keys, stable=True)
        found, group = raw.Unique(raw.GatherV2(keys, order, 0))
        totals = raw.UnsortedSegmentSum(raw.GatherV2(amounts, raw.GatherV2(kept, order, 0), 0), group, raw.Size(found))
        totals = raw.OnesLike(totals) if binary_output else totals
        if rows is None:
            return SparseTensor(found[:, None], totals, raw.Pack([width]))
        return SparseTensor(raw.Pack([found // stride, found % stride], axis=1), totals, raw.Pack([rows[1], width]))
