"""Making ragged tensors from lists, ranges and crosses of features."""

import builtins
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfcompat._src.composites.sparse_tensor import SparseTensor, convert_to_tensor_or_sparse_tensor, is_sparse
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import constant as dense_constant
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import creation
from tfcompat._src.ops.array.reshape import sizes_of
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.ragged.ragged_tensor import (
    RaggedLike,
    RaggedOrDense,
    RaggedTensor,
    as_dense_or_ragged,
    is_ragged,
    nested_in,
)
from tfcompat._src.ops.ragged.row_partition import RowPartition
from tfcompat._src.ops.ragged.value import RaggedTensorValue, value_of
from tfcompat._src.ops.shared.hashing import DEFAULT_HASH_KEY
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import ShapeLike, TensorShape

_WIDER_RANGE_TYPES = (dtypes.int32, dtypes.int64, dtypes.float32, dtypes.float64)


def _is_row(item: Any) -> bool:
    return isinstance(item, (list, tuple)) or np.ndim(item) > 0


def _levels(pylist: Any) -> list[list[Any]]:
    """The items at each depth, down to the scalars or to nothing."""
    levels = [[pylist]]
    while levels[-1] and any(rows := [*map(_is_row, levels[-1])]):
        if not all(rows):
            raise ValueError("all scalar values must have the same nesting depth")
        levels.append([item for row in levels[-1] for item in row])
    return levels


def _parse(
    pylist: Any, ragged_rank: int | None, inner_shape: Sequence[int] | None
) -> tuple[list[Any], list[int], list[Any]]:
    """The flat values, their shape, and the row splits of each ragged dimension."""
    if is_ragged(pylist):
        raise TypeError("pylist may not be a RaggedTensor or RaggedTensorValue.")
    levels = _levels(pylist)
    depth, has_scalars = len(levels) - 1, bool(levels[-1])
    if not depth and inner_shape:
        raise ValueError(f"Invalid pylist={pylist!r}: incompatible with dim(inner_shape)={len(inner_shape)}")
    if not (has_scalars or ragged_rank) and depth <= len(inner_shape or ()) and inner_shape and 0 in inner_shape:
        return [], list(inner_shape), []  # with no ragged dimension, `inner_shape` is the whole shape
    if inner_shape and not ragged_rank and [{*map(len, level)} for level in levels[:-1]] == [{n} for n in inner_shape]:
        return levels[-1], list(inner_shape), []
    if ragged_rank is None:
        ragged_rank = max(1, depth - 1 - len(inner_shape or ())) if depth > 1 or not has_scalars else 0
        ragged_rank = 0 if depth == 1 and inner_shape is None else ragged_rank
    if ragged_rank < 0:
        raise ValueError(f"Invalid ragged_rank={ragged_rank}: must be nonnegative")
    if not depth and not ragged_rank:
        return pylist, [], []
    if ragged_rank + has_scalars > depth and (has_scalars or ragged_rank + 1 < depth):
        raise ValueError(f"Invalid pylist={pylist!r}: incompatible with ragged_rank={ragged_rank}")
    levels += [[]] * (ragged_rank + 1 - depth)
    sizes = [{len(row) for row in level} for level in levels[ragged_rank + 1 : -1]]
    found = [max(each) for each in sizes]
    inner = found if inner_shape is None else list(inner_shape)
    if any(len(each) > 1 for each in sizes) or found != (inner if has_scalars else inner[: len(found)]):
        raise ValueError("inner values have inconsistent shape")
    nested = [np.cumsum([0, *map(len, level)]) for level in levels[1 : ragged_rank + 1]]
    return levels[-1], [len(levels[ragged_rank + 1]), *inner], nested


def constant(
    pylist: Any,
    dtype: DTypeLike | None = None,
    ragged_rank: int | None = None,
    inner_shape: Sequence[int] | None = None,
    name: str | None = None,
    row_splits_dtype: DTypeLike = dtypes.int64,
) -> RaggedOrDense:
    """From nested lists. Every dimension after the first is ragged, unless `ragged_rank` or `inner_shape` says less.

    All scalars must be nested equally deep.

    >>> tf.ragged.constant([[1, 2], [], [3]]).row_lengths().numpy().tolist()
    [2, 0, 1]
    """
    with op_scope(name, "RaggedConstant"):
        scalars, shape, nested = _parse(pylist, ragged_rank, inner_shape)
        partitions = [RowPartition(dense_constant(splits, row_splits_dtype)) for splits in nested]
        return nested_in(dense_constant(scalars, dtype, shape, "values"), partitions)


def constant_value(
    pylist: Any,
    dtype: DType | np.dtype | type | str | None = None,
    ragged_rank: int | None = None,
    inner_shape: Sequence[int] | None = None,
    row_splits_dtype: DTypeLike = "int64",
) -> RaggedTensorValue | np.ndarray:
    """Like `tf.ragged.constant`, but gives a RaggedTensorValue of NumPy arrays, to feed to a Session."""
    scalars, shape, nested = _parse(pylist, ragged_rank, inner_shape)
    flat = np.array(scalars, dtype.numpy if isinstance(dtype, DType) else dtype).reshape(shape)
    return value_of(flat, [splits.astype(dtypes.as_dtype(row_splits_dtype).numpy) for splits in nested])


def placeholder(
    dtype: DTypeLike, ragged_rank: int, value_shape: ShapeLike | None = None, name: str | None = None
) -> RaggedOrDense:
    """A ragged tensor to feed with a RaggedTensorValue. With a `ragged_rank` of 0 it is a dense placeholder.

    `value_shape` is the shape of each flat value.
    """
    if ragged_rank == 0:
        return creation.placeholder(dtype, value_shape, name)
    with op_scope(name, "RaggedPlaceholder", []):
        result = creation.placeholder(dtype, TensorShape([None]).concatenate(TensorShape(value_shape)), "flat_values")
        for level in reversed(builtins.range(ragged_rank)):
            result = nested_in(
                result, [RowPartition(creation.placeholder(dtypes.int64, [None], f"row_splits_{level}"))]
            )
        return result


def range(
    starts: TensorLike,
    limits: TensorLike | None = None,
    deltas: TensorLike = 1,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    row_splits_dtype: DTypeLike = dtypes.int64,
) -> RaggedTensor:
    """One row for each start, limit and step."""
    starts, limits = (0, starts) if limits is None else (starts, limits)
    with op_scope(name, "RaggedRange", [starts, limits, deltas]) as name:
        bounds = [convert(each, dtypes.as_dtype(dtype) if dtype else None) for each in (starts, limits, deltas)]
        if dtype is None:
            widest = max((each.dtype for each in bounds), key=_WIDER_RANGE_TYPES.index)
            bounds = [cast(each, widest) for each in bounds]
        splits, values = raw.RaggedRange(*bounds, Tsplits=row_splits_dtype, name=name)
        return nested_in(values, [RowPartition(splits)])


def as_rows(x: RaggedOrDense, dtype: DType) -> RaggedTensor:
    """`x` with at least its second dimension partitioned."""
    if isinstance(x, RaggedTensor):
        return x if x.partition.dtype is dtype else x.with_row_splits_dtype(dtype)
    flat_shape: TensorLike
    if x.dims is None:
        shape = raw.Shape(x)
        rows, length, flat_shape = shape[0], shape[1], raw.ConcatV2([[shape[0] * shape[1]], shape[2:]], 0)
    else:
        x.shape.with_rank_at_least(2)
        rows, length, *inner = sizes_of(x)
        flat_shape = [rows * length, *inner]
    partition = RowPartition.from_uniform_row_length(cast(length, dtype), None, rows, False)
    return RaggedTensor(raw.Reshape(x, flat_shape), partition, True)


def _cross(
    inputs: Sequence[RaggedLike | SparseTensor], name: str | None, value_type: DType, **hashing: int
) -> RaggedTensor:
    if not isinstance(inputs, (list, tuple)):
        raise TypeError("inputs must be a list or tuple.")

    def features(values: Tensor) -> Tensor:
        if values.dtype is not dtypes.string and not values.dtype.is_integer:
            raise ValueError(f"Unexpected dtype for inputs: {values.dtype.name}")
        return values if values.dtype is dtypes.string else cast(values, dtypes.int64)

    def prepared(x: Any) -> Any:
        convert_one: Callable[[Any], Any] = as_dense_or_ragged if is_ragged(x) else convert_to_tensor_or_sparse_tensor
        x = convert_one(x)
        x.shape.assert_has_rank(2)
        return x

    inputs = [*map(prepared, inputs)]
    order = "".join("R" if is_ragged(x) else "S" if is_sparse(x) else "D" for x in inputs)
    ragged, sparse, dense = ([x for x, kind in zip(inputs, order) if kind == wanted] for wanted in "RSD")
    narrow = ragged and all(x.partition.dtype is dtypes.int32 for x in ragged)
    values, splits = raw.RaggedCross(
        [features(x.values) for x in ragged],
        [x.row_splits for x in ragged],
        [x.indices for x in sparse],
        [features(x.values) for x in sparse],
        [x.dense_shape for x in sparse],
        [*map(features, dense)],
        input_order=order,
        out_values_type=value_type,
        out_row_splits_type=dtypes.int32 if narrow else dtypes.int64,
        name=name,
        **hashing,
    )
    return nested_in(values, [RowPartition(splits)])


def cross(inputs: Sequence[RaggedLike | SparseTensor], name: str | None = None) -> RaggedTensor:
    """Every combination of one feature from each input's row, as text."""
    return _cross(inputs, name, dtypes.string, hashed_output=False, num_buckets=0, hash_key=0)


def cross_hashed(
    inputs: Sequence[RaggedLike | SparseTensor],
    num_buckets: int = 0,
    hash_key: int | None = None,
    name: str | None = None,
) -> RaggedTensor:
    """Like `tf.ragged.cross`, but each combination is hashed to an int64, below `num_buckets` unless that is 0."""
    key = DEFAULT_HASH_KEY if hash_key is None else hash_key
    return _cross(inputs, name, dtypes.int64, hashed_output=True, num_buckets=num_buckets or 0, hash_key=key)
