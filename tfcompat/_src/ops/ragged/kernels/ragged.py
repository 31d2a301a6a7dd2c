"""Ops on ragged tensors, which come as flat values and, for each ragged dimension, the positions where rows split."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads, shape_of
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import (
    bracketed,
    known_value,
    merge_dim,
    shape_value,
    with_rank,
    with_rank_at_least,
    with_rank_at_most,
)
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.sparse_tools import objects, positions_in_rows, runs_from, sparse_dims
from tfcompat._src.ops.sparse.kernels import crosses
from tfcompat._src.ops.sparse.kernels.serialization import Packed
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

_SPLITS = "Tsplits: index = int64"


def _splits_of(lengths: Array | Sequence[int]) -> Array:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def _check_splits(nested: Sequence[Array], count: int) -> None:
    for splits, end in zip(nested, [*(inner.size - 1 for inner in nested[1:]), count]):
        if splits.ndim != 1 or not len(splits) or splits[0] or splits[-1] != end or (np.diff(splits) < 0).any():
            raise invalid(f"Invalid row splits: they must rise from 0 to the number of values, {end}.")


def _range_shapes(*bounds: Tensor) -> list[Dims]:
    rows = None
    for name, bound in zip(("starts", "limits", "deltas"), bounds):
        if dims := with_rank_at_most(bound.dims, 1, f"{name} must be a scalar or vector"):
            rows = merge_dim(rows, dims[0], "starts, limits, and deltas must have the same shape")
    rows = 1 if all(bound.dims == () for bound in bounds) else rows
    return [(None if rows is None else rows + 1,), (None,)]


@op(
    inputs="starts: T, limits: T, deltas: T",
    outputs="rt_nested_splits: Tsplits, rt_dense_values: T",
    attrs=f"T: index|bfloat16|float32|float64 = int32; {_SPLITS}",
    shape=_range_shapes,
    host=True,
)
def RaggedRange(*bounds: Array) -> tuple[Array, Array]:
    starts, limits, deltas = np.broadcast_arrays(*map(np.atleast_1d, bounds))
    if not deltas.all():
        raise invalid("Requires delta != 0")
    whole = starts.dtype.kind == "i"
    if not (whole or ((limits - starts) / deltas < 2**63).all()):
        raise invalid("Requires ((limit - start) / delta) <= 9223372036854775807")
    counts = -((starts.astype(np.int64) - limits) // deltas) if whole else np.ceil((limits - starts) / deltas)
    counts = np.maximum(counts, 0).astype(np.int64)
    steps = positions_in_rows(counts).astype(starts.dtype)
    return _splits_of(counts), np.repeat(starts, counts) + steps * np.repeat(deltas, counts)


RaggedRange.no_gradient()


def _sizes(nested: Sequence[Array]) -> list[int]:
    """The number of rows, and the size that each ragged dimension needs."""
    return [len(nested[0]) - 1, *(int(np.diff(splits).max(initial=0)) for splits in nested)]


def _as_sparse_shapes(nested: list[Tensor], values: Tensor) -> list[Dims]:
    dims = with_rank_at_least(values.dims, 1)
    return sparse_dims(None if dims is None else len(nested) + len(dims))


@op(
    inputs="rt_nested_splits: RAGGED_RANK * Tsplits, rt_dense_values: T",
    outputs="sparse_indices: int64, sparse_values: T, sparse_dense_shape: int64",
    attrs=_SPLITS,
    shape=_as_sparse_shapes,
    host=True,
    exact=True,
)
def RaggedTensorToSparse(nested: list[Array], values: Array) -> tuple[Array, ...]:
    _check_splits(nested, len(values))
    columns = [np.arange(len(nested[0]) - 1)]
    for axis, partition in enumerate([*nested, *values.shape[1:]]):
        lengths = np.diff(partition) if axis < len(nested) else np.full(len(columns[0]), partition)
        columns = [*(column.repeat(lengths) for column in columns), positions_in_rows(lengths)]
    return np.stack(columns, 1), values.ravel(), np.array([*_sizes(nested), *values.shape[1:]])


@RaggedTensorToSparse.gradient
def _(node: Operation, _indices: Tensor | None, grad: Tensor, _shape: Tensor | None) -> Grads:
    *nested, values = node.inputs
    return [*[None] * len(nested), raw.Reshape(grad, shape_of(values))]


def _as_splits(partitions: list[Array], kinds: Sequence[str]) -> list[Array]:
    nested, rows = [], None
    for partition, kind in zip(partitions, kinds):
        if kind == "FIRST_DIM_SIZE":
            rows = int(partition)
        elif kind == "ROW_SPLITS":
            nested.append(partition)
        elif kind == "VALUE_ROWIDS" and rows is not None:
            nested.append(np.searchsorted(partition, np.arange(rows + 1)))
        else:
            raise invalid(f"Unsupported row partition type {kind}")
        rows = int(nested[-1][-1]) if nested and nested[-1].size else rows
    return nested


def _padded_shape(
    shape: Tensor, values: Tensor, default: Tensor, _: Sequence[Tensor], *, row_partition_types: Sequence[str]
) -> Dims:
    wanted = shape_value(shape)
    if (dims := with_rank_at_least(values.dims, 1)) is None:
        return wanted
    natural = (None,) * (1 + sum(kind != "FIRST_DIM_SIZE" for kind in row_partition_types)) + dims[1:]
    with_rank_at_most(default.dims, len(dims) - 1, f"default_value.shape={bracketed(default.dims)} is incompatible")
    wanted = with_rank(wanted, len(natural), f"rt_input.shape and shape={bracketed(wanted)} are incompatible")
    certain = shape.dims == () or known_value(shape) is not None
    return tuple(own if size is None and certain else size for size, own in zip(wanted, natural))


@op(
    inputs="shape: Tshape, values: T, default_value: T, row_partition_tensors: num_row_partition_tensors * Tindex",
    outputs="result: T",
    attrs="Tindex: index; Tshape: index",
    shape=_padded_shape,
    host=True,
    exact=True,
)
def RaggedTensorToTensor(
    shape: Array, values: Array, default: Array, partitions: list[Array], *, row_partition_types: Sequence[str]
) -> Array:
    nested = _as_splits(partitions, row_partition_types)
    _check_splits(nested, len(values))
    sizes = _sizes(nested)
    natural = np.array([*sizes, *values.shape[1:]])
    dims = np.where(shape < 0, natural, shape)
    try:
        dense = np.broadcast_to(default, dims).copy()
    except ValueError:
        raise invalid(
            f"default_value.shape={bracketed(default.shape)} is incompatible with the values' shape"
        ) from None
    places = np.arange(sizes[0])  # of each row, and in the end each value, among all that the result has room for
    kept = places < dims[0] if dims[0] < sizes[0] else None
    for splits, size, room in zip(nested, sizes[1:], dims[1:]):
        lengths = np.diff(splits)
        places, kept = runs_from(places * room, lengths), None if kept is None else kept.repeat(lengths)
        if room < size:
            kept = (positions_in_rows(lengths) < room) & (True if kept is None else kept)
    if kept is not None:
        places, values = places[kept], values[kept]
    inner: Any = tuple(slice(size) for size in np.minimum(dims, natural)[len(sizes) :])
    dense.reshape(dims[: len(sizes)].prod(), *dims[len(sizes) :])[(places, *inner)] = values[(slice(None), *inner)]
    return dense


@RaggedTensorToTensor.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    """Pads the values' own numbers in the same way, to learn where each one went."""
    shape, values, _default, *partitions = node.inputs
    numbers = raw.Reshape(raw.Range(0, raw.Size(values), 1), shape_of(values))
    sources = raw.RaggedTensorToTensor(
        shape, numbers, -1, partitions, row_partition_types=node.attrs["row_partition_types"]
    )
    summed = raw.UnsortedSegmentSum(grad, sources, raw.Size(values))
    return [None, raw.Reshape(summed, shape_of(values)), None, *[None] * len(partitions)]


def _gathered_shapes(nested: list[Tensor], values: Tensor, indices: Tensor, *, OUTPUT_RAGGED_RANK: int) -> list[Dims]:
    if values.dims == ():
        raise ValueError("params.rank must be nonzero")
    return [*[(None,)] * OUTPUT_RAGGED_RANK, values.dims and (None, *values.dims[1:])]


@op(
    inputs="params_nested_splits: PARAMS_RAGGED_RANK * Tsplits, params_dense_values: Tvalues, indices: Tindices",
    outputs="output_nested_splits: OUTPUT_RAGGED_RANK * Tsplits, output_dense_values: Tvalues",
    attrs=f"Tindices: index; {_SPLITS}",
    shape=_gathered_shapes,
    host=True,
    exact=True,
)
def RaggedGather(nested: list[Array], values: Array, indices: Array) -> tuple[list[Array], Array]:
    _check_splits(nested, len(values))
    rows, count = indices.ravel(), len(nested[0]) - 1
    if len(bad := np.flatnonzero((rows < 0) | (rows >= count))):
        raise invalid(f"indices[{bad[0]}] = {rows[bad[0]]} is not in [0, {count})")
    shape = indices.shape
    results = [np.arange(np.prod(shape[:axis]) + 1) * shape[axis] for axis in range(1, len(shape))]
    for splits in nested:
        lengths = splits[rows + 1] - splits[rows]
        results.append(_splits_of(lengths))
        rows = runs_from(splits[rows], lengths)
    return results[0 if shape else 1 :], values.take(rows, 0)


@RaggedGather.gradient
def _(node: Operation, *grads: Any) -> Grads:
    *nested, values, indices = node.inputs
    count = raw.Shape(values)[0]
    _, sources = raw.RaggedGather(nested, raw.Range(0, count, 1), indices, OUTPUT_RAGGED_RANK=len(grads) - 1)
    return [*[None] * len(nested), raw.UnsortedSegmentSum(grads[-1], sources, count), None]


def _rows(nested: Sequence[Array], values: Array) -> list[list[Array]]:
    """Each inner partition, and then the values, cut into the outermost rows."""
    bounds, parts = nested[0], []
    for splits in nested[1:]:
        parts.append([splits[start : end + 1] - splits[start] for start, end in itertools.pairwise(bounds.tolist())])
        bounds = splits[bounds]
    return [*parts, [values[start:end] for start, end in itertools.pairwise(bounds.tolist())]]


def _encoded_shape(nested: list[Tensor], values: Tensor, *, batched_input: bool) -> Dims:
    if not batched_input:
        return ()
    count = with_rank(nested[0].dims, 1)[0] if nested else None
    return (count - 1 if count else None,)


@op(
    inputs="rt_nested_splits: RAGGED_RANK * Tsplits, rt_dense_values: Tvalues",
    outputs="encoded_ragged: variant",
    attrs=_SPLITS,
    shape=_encoded_shape,
    host=True,
    exact=True,
)
def RaggedTensorToVariant(nested: list[Array], values: Array, *, Tvalues: DType, batched_input: bool) -> Any:
    if not batched_input:
        return Packed(Tvalues, *nested, values)
    if not values.ndim:
        raise invalid("A batch of ragged tensors needs values of at least rank 1.")
    if not nested:
        return objects([Packed(Tvalues, values[index, ...]) for index in range(len(values))])
    _check_splits(nested, len(values))
    return objects([*map(functools.partial(Packed, Tvalues), *_rows(nested, values))])


@op(
    inputs="encoded_ragged: variant",
    outputs="output_nested_splits: output_ragged_rank * Tsplits, output_dense_values: Tvalues",
    attrs=f"input_ragged_rank: int; {_SPLITS}",
    shape=lambda encoded, *, output_ragged_rank: [*[(None,)] * output_ragged_rank, None],
    host=True,
    exact=True,
)
def RaggedTensorFromVariant(encoded: Array, *, output_ragged_rank: int, Tvalues: DType) -> tuple[list[Array], Array]:
    items = [encoded] if isinstance(encoded, Packed) else encoded.ravel().tolist()
    shape, depth = encoded.shape, output_ragged_rank - encoded.ndim
    if not all(isinstance(x, Packed) and x.dtype is Tvalues and len(x.arrays) == depth + 1 for x in items):
        raise invalid(f"Expected encoded ragged tensors of {Tvalues.name} with a ragged rank of {depth}.")
    if not shape:
        return list(items[0].arrays[:-1]), items[0].arrays[-1]
    nested = [np.arange(np.prod(shape[:axis]) + 1) * shape[axis] for axis in range(1, len(shape))]
    nested.append(_splits_of([len(x.arrays[0]) - (depth > 0) for x in items]))
    for level in range(depth):
        nested.append(_splits_of([length for x in items for length in np.diff(x.arrays[level])]))
    return nested, np.concatenate([x.arrays[-1] for x in items]) if items else np.empty(0, Tvalues.numpy)


@op(
    inputs="ragged_values: ragged_values_types, ragged_row_splits: ragged_splits_types, "
    "sparse_indices: Nsparse * int64, sparse_values: sparse_values_types, sparse_shape: Nsparse * int64, "
    "dense_inputs: dense_types",
    outputs="output_values: out_values_type, output_row_splits: out_row_splits_type",
    attrs="input_order: string; hashed_output: bool; num_buckets: int; hash_key: int; "
    "ragged_values_types: list(type); ragged_splits_types: list(type); sparse_values_types: list(type); "
    "dense_types: list(type); out_values_type: int64|string; out_row_splits_type: index",
    shape=lambda *_: [(None,), (None,)],
    host=True,
)
def RaggedCross(
    *inputs: Any, input_order: str, hashed_output: bool, num_buckets: int, hash_key: int
) -> tuple[Array, Array]:
    def ragged_column(values: Array, splits: Array) -> crosses.Features:
        _check_splits([splits], len(values))
        return crosses.Features(values, np.diff(splits).astype(np.int64))

    by_kind = {
        "R": map(ragged_column, *inputs[:2]),
        "S": map(crosses.sparse_column, *inputs[2:5]),
        "D": map(crosses.dense_column, inputs[5]),
    }
    columns = [next(by_kind[kind]) for kind in input_order]
    if len({len(column.lengths) for column in columns}) > 1:
        raise invalid("inputs must all have the same batch dimension size.")
    values, lengths = (
        crosses.crossed_hashes(columns, hash_key, num_buckets)
        if hashed_output
        else crosses.crossed_text(columns, b"_X_")
    )
    return values, _splits_of(lengths)
