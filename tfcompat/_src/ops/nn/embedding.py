"""Looking up rows of embedding tables, which may be cut into shards, for dense, sparse and ragged ids."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.overloads import overloadable
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.graph.tensor_types import underlying
from tfcompat._src.ops.array import gather, reshape
from tfcompat._src.ops.math import clipping
from tfcompat._src.types import dtypes
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.util.narrowing import not_none

Table: TypeAlias = TensorLike | list[TensorLike]  # whole or in shards; a partitioned variable too

_COMBINERS = {"sum": "SparseSegmentSum", "mean": "SparseSegmentMean", "sqrtn": "SparseSegmentSqrtN"}


def _shards(params: Any) -> list[Any]:
    if params is None or (isinstance(params, (list, tuple)) and not params):
        raise ValueError(
            f"Need at least one param: params must be specified, and params should not be empty. Received: {params}"
        )
    if isinstance(params, list) or hasattr(params, "_variable_list"):
        return list(params)
    return [params]


def _as_tables(shards: list[Any]) -> list[Any]:
    """Variables stay as they are, so that only the rows that are looked up get read."""
    shards = [underlying(each) for each in shards]
    if len(shards) == 1 and not isinstance(shards[0], TensorOperators):
        return [convert(shards[0], None, "params_0")]
    return [
        each if isinstance(each, TensorOperators) else convert(each, None, f"params_{i}")
        for i, each in enumerate(shards)
    ]


def _clipped(rows: Tensor, ids: Tensor, max_norm: TensorLike | None) -> Tensor:
    if max_norm is None:
        return rows
    if rows.dims is None or ids.dims is None:
        return clipping.clip_by_norm(rows, max_norm, raw.Range(raw.Rank(ids), raw.Rank(rows), 1))
    return clipping.clip_by_norm(rows, max_norm, list(range(len(ids.dims), len(rows.dims))))


def _locate(ids: Tensor, shards: list[TensorOperators], partition_strategy: str) -> tuple[Tensor, Tensor]:
    """Each id's shard, and its row there."""
    count = len(shards)
    if partition_strategy == "mod":
        return ids % count, ids // count
    if partition_strategy != "div":
        raise ValueError(
            f"Unrecognized partition strategy: {partition_strategy}. Must be one of either `mod` or `div`."
        )
    lengths = [shard.shape.static and shard.shape.static[0] for shard in shards]
    if None in lengths:
        lengths = [raw.Shape(shard, out_type=ids.dtype)[0] for shard in shards]
    total = convert(sum(lengths), ids.dtype)
    short, longer = total // count, total % count  # the first `longer` shards have one row more
    shard = raw.Maximum(ids // (short + 1), (ids - longer) // raw.Maximum(short, 1))
    return shard, ids - shard * short - raw.Minimum(shard, longer)


def lookup_and_transform(
    params: Table,
    ids: Any,
    partition_strategy: str = "mod",
    name: str | None = None,
    max_norm: TensorLike | None = None,
    transform_fn: Callable[[Tensor], Tensor] | None = None,
) -> Any:
    """An embedding lookup that applies `transform_fn` to each shard's rows, after clipping them."""
    if hasattr(ids, "flat_values"):  # ragged
        rows = lookup_and_transform(params, ids.flat_values, partition_strategy, name, max_norm, transform_fn)
        return ids.with_flat_values(rows)
    shards = _shards(params)
    with op_scope(name, "embedding_lookup", [*shards, ids]) as scope:
        shards, ids = _as_tables(shards), convert(ids, None, "ids")

        def fetch(shard: TensorLike, rows: Tensor, name: str | None = None) -> Tensor:
            found = _clipped(gather.gather(shard, rows, name=name), rows, max_norm)
            return found if transform_fn is None else transform_fn(found)

        if len(shards) == 1 and (transform_fn is None or ids.ndim == 1):
            return raw.Identity(fetch(shards[0], ids, scope))
        op_count.add(-5)
        flat = raw.Reshape(ids, [-1])
        shard, row = _locate(flat, shards, partition_strategy)
        shard = raw.Cast(shard, DstT=dtypes.int32)
        rows = raw.DynamicPartition(row, shard, num_partitions=len(shards))
        positions = raw.DynamicPartition(raw.Range(0, reshape.size(flat), 1), shard, num_partitions=len(shards))
        found = raw.ParallelDynamicStitch(positions, [fetch(*pair) for pair in zip(shards, rows)], name=scope)
        return raw.Reshape(found, raw.ConcatV2([reshape.shape(ids), reshape.shape(found)[1:]], 0))


@overloadable
def embedding_lookup_v1(
    params: Table,
    ids: Any,
    partition_strategy: str = "mod",
    name: str | None = None,
    validate_indices: bool = True,
    max_norm: TensorLike | None = None,
) -> Any:
    """The rows of `params` at `ids`, each scaled down to a norm of at most `max_norm`.

    With a list of shards, "mod" deals the ids out in turn, and "div" gives each shard a run of them. An id out of range
    raises InvalidArgumentError, whatever `validate_indices` is. The gradient is an IndexedSlices.
    """
    if hasattr(ids, "with_flat_values"):
        if not ids.dtype.is_integer:
            raise ValueError(f"The values contained by the inputs have type {ids.dtype.name}; ids must be integers.")
        return ids.with_flat_values(lookup_and_transform(params, ids.flat_values, partition_strategy, name, max_norm))
    return lookup_and_transform(params, ids, partition_strategy, name, max_norm)


def embedding_lookup(params: Table, ids: Any, max_norm: TensorLike | None = None, name: str | None = None) -> Any:
    """The rows of `params` at `ids`, each scaled down to a norm of at most `max_norm`.

    `params` is a table, or a list of shards of consecutive rows. The result has the shape of `ids`, which may be
    ragged, followed by that of a row. An id out of range raises InvalidArgumentError. The gradient is an IndexedSlices.

    >>> tf.nn.embedding_lookup(tf.constant([[0, 1], [2, 3], [4, 5]]), [2, 0]).numpy().tolist()
    [[4, 5], [0, 1]]
    """
    return embedding_lookup_v1(params, ids, "div", name, max_norm=max_norm)


def _as_sparse(value: Any, label: str) -> SparseTensor:
    if hasattr(value, "to_sparse"):
        return value.to_sparse()
    if not isinstance(value, SparseTensor):
        raise TypeError(f"{label} must be a SparseTensor or a RaggedTensor, got {type(value)}")
    return value


def _weighted_combination(
    rows: Tensor, weights: Tensor, segment_ids: Tensor, combiner: str, name: str | None
) -> Tensor:
    dtype = rows.dtype
    if dtype in (dtypes.float16, dtypes.bfloat16):
        rows = raw.Cast(rows, DstT=dtypes.float32)
    weights = raw.Reshape(raw.Cast(weights, DstT=rows.dtype), raw.OneHot(0, reshape.rank(rows), -1, 1))
    total = raw.SegmentSum(rows * weights, segment_ids, name=name if combiner == "sum" else None)
    if combiner == "mean":
        total = raw.DivNoNan(total, raw.SegmentSum(weights, segment_ids), name=name)
    elif combiner == "sqrtn":
        total = raw.DivNoNan(total, raw.Sqrt(raw.SegmentSum(raw.Square(weights), segment_ids)), name=name)
    return total if total.dtype is dtype else raw.Cast(total, DstT=dtype)


def embedding_lookup_sparse_v1(
    params: Table,
    sp_ids: CompositeTensor,
    sp_weights: CompositeTensor | None,
    partition_strategy: str = "mod",
    name: str | None = None,
    combiner: str | None = None,
    max_norm: TensorLike | None = None,
    allow_fast_lookup: bool = False,
) -> Tensor:
    """For each row of `sp_ids`, the weighted "sum", "mean" (the default) or "sqrtn" of their embeddings.

    `sp_weights` is None or has the same indices. "sqrtn" divides by the root of the sum of squared weights. Empty rows
    at the end are missing from the result. Weights that sum to 0 give a mean of 0, where 1.15 gives NaN.
    """
    combiner = "mean" if combiner is None else combiner
    if combiner not in _COMBINERS:
        raise ValueError(f"combiner must be one of 'mean', 'sqrtn' or 'sum', got {combiner}")
    shards, sp_ids = _shards(params), _as_sparse(sp_ids, "sp_ids")
    if sp_weights is not None:
        sp_weights = _as_sparse(sp_weights, "sp_weights")
        for part in ("values", "indices", "dense_shape"):
            getattr(sp_ids, part).shape.assert_is_compatible_with(getattr(sp_weights, part).shape)
    with op_scope(name, "embedding_lookup_sparse", [*shards, sp_ids]) as scope:
        op_count.add(1 if sp_weights is None else 5)
        segment_ids = sp_ids.indices[:, 0]
        if allow_fast_lookup and len(shards) == 1 and max_norm is None:
            table, positions = shards[0], sp_ids.values
        else:
            ids, positions = raw.Unique(sp_ids.values)
            table = lookup_and_transform(shards, ids, partition_strategy, None, max_norm)
        if sp_weights is not None:
            return _weighted_combination(
                gather.gather(table, positions), sp_weights.values, segment_ids, combiner, scope
            )
        is_whole = positions is sp_ids.values
        return getattr(raw, _COMBINERS[combiner])(table, positions, segment_ids, sparse_gradient=is_whole, name=scope)


def embedding_lookup_sparse(
    params: Table,
    sp_ids: CompositeTensor,
    sp_weights: CompositeTensor | None,
    combiner: str | None = None,
    max_norm: TensorLike | None = None,
    name: str | None = None,
    allow_fast_lookup: bool = False,
) -> Tensor:
    """For each row of ids, the weighted sum, mean or "sqrtn" of their embeddings."""
    return embedding_lookup_sparse_v1(params, sp_ids, sp_weights, "div", name, combiner, max_norm, allow_fast_lookup)


def _usable_entries(
    ids: SparseTensor, weights: SparseTensor | None, combiner: str
) -> tuple[Tensor, Tensor, Tensor | None]:
    """The indices, ids and weights that are left without negative ids and, unless they are summed, weights up to 0."""
    usable = ids.values >= 0
    if weights is not None and combiner != "sum":
        usable = raw.LogicalAnd(usable, weights.values > 0)
    kept = raw.Reshape(raw.Where(usable), [-1])
    picked_weights = None if weights is None else raw.GatherV2(weights.values, kept, 0)
    return raw.GatherV2(ids.indices, kept, 0), raw.GatherV2(ids.values, kept, 0), picked_weights


def safe_embedding_lookup_sparse_v1(
    embedding_weights: Table,
    sparse_ids: CompositeTensor,
    sparse_weights: CompositeTensor | None = None,
    combiner: str = "mean",
    default_id: int | None = None,
    name: str | None = None,
    partition_strategy: str = "div",
    max_norm: TensorLike | None = None,
    allow_fast_lookup: bool = False,
) -> Tensor:
    """Like `embedding_lookup_sparse`, but skips negative ids, and gives a result for every row.

    Weights up to 0 are skipped too, unless `combiner` is "sum". An empty row gets `default_id`'s embedding or zeros.
    """
    if embedding_weights is None or (isinstance(embedding_weights, list) and not embedding_weights):
        raise ValueError(f"Missing embedding_weights {embedding_weights}.")
    shards, ids = _shards(embedding_weights), _as_sparse(sparse_ids, "sparse_ids")
    weights = None if sparse_weights is None else _as_sparse(sparse_weights, "sparse_weights")
    if weights is not None:
        dtype = weights.dtype
        shards = [each if getattr(each, "dtype", None) is dtype else convert(each, dtype) for each in shards]
    with op_scope(name, "embedding_lookup", [*shards, ids]) as scope:
        indices, values, kept_weights = _usable_entries(ids, weights, combiner)
        op_count.add(12 if ids.shape.rank else 18)
        batch_shape = ids.dense_shape[:-1]
        matrix_shape = raw.Pack([raw.Prod(batch_shape, 0), ids.dense_shape[-1]])
        indices = raw.SparseReshape(indices, ids.dense_shape, matrix_shape)[0]
        filled = raw.SparseFillEmptyRows(indices, values, matrix_shape, 0 if default_id is None else default_id)
        if weights is not None:
            kept_weights = raw.SparseFillEmptyRows(indices, not_none(kept_weights), matrix_shape, 1)[1]
            weights = SparseTensor(filled[0], kept_weights, matrix_shape)
        matrix = SparseTensor(filled[0], filled[1], matrix_shape)
        result = embedding_lookup_sparse_v1(
            shards, matrix, weights, partition_strategy, None, combiner, max_norm, allow_fast_lookup
        )
        if default_id is None:
            result = raw.Select(filled[2], raw.ZerosLike(result), result, name=scope)
        final = raw.Reshape(result, raw.ConcatV2([raw.Cast(batch_shape, DstT=dtypes.int32), raw.Shape(result)[1:]], 0))
        if ids.shape.rank is not None:
            final.set_shape(TensorShape([None] * (ids.shape.rank - 1)).concatenate(result.shape[1:]))
        return final


def safe_embedding_lookup_sparse(
    embedding_weights: Table,
    sparse_ids: CompositeTensor,
    sparse_weights: CompositeTensor | None = None,
    combiner: str = "mean",
    default_id: int | None = None,
    max_norm: TensorLike | None = None,
    name: str | None = None,
    allow_fast_lookup: bool = False,
) -> Tensor:
    """Like `embedding_lookup_sparse`, but skips invalid ids. An empty row gets `default_id`'s embedding or zeros."""
    return safe_embedding_lookup_sparse_v1(
        embedding_weights, sparse_ids, sparse_weights, combiner, default_id, name, "div", max_norm, allow_fast_lookup
    )
