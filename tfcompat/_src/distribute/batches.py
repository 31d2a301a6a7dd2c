"""Splits global batches among replicas and workers, as TensorFlow does under each AutoShardPolicy."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from tfcompat._src.composites.sparse_tensor import SparseTensor, SparseTensorSpec
from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.data.dataset import DatasetV2
from tfcompat._src.data.options import AutoShardPolicy
from tfcompat._src.distribute import file_shards
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.shape_rules import known_int
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.ragged.ragged_tensor import RaggedTensor
from tfcompat._src.types import dtypes, errors, nest

Batch = Tensor | SparseTensor | RaggedTensor
_SIZE_KEEPING = {
    "AssertCardinality", "Cache", "Concatenate", "Filter", "Options", "Prefetch", "Repeat", "Shard", "Shuffle",
    "ShuffleAndRepeat", "Skip", "Take", "Zip",
}  # fmt: skip


def _rows(batch: Batch, start: int | Tensor, stop: int | Tensor) -> Batch:
    if not isinstance(batch, SparseTensor):
        return batch[start:stop]
    rest = batch.dense_shape[1:]
    first, extent = (raw.ConcatV2([[a], b], 0) for a, b in ((start, rest * 0), (stop - start, rest)))
    return SparseTensor(*raw.SparseSlice(batch.indices, batch.values, batch.dense_shape, first, extent))


def _share(batch: Batch, replica: int, replicas: int) -> Batch:
    """Each replica gets the rounded-up share while any is left."""
    if isinstance(batch, Tensor):
        rows = batch.dims[0] if batch.dims and batch.dims[0] is not None else raw.Shape(batch)[0]
    else:
        rows = batch.dense_shape[0] if isinstance(batch, SparseTensor) else batch.nrows()
    size = (rows + replicas - 1) // replicas
    return _rows(batch, replica * size, (replica + 1) * size)


def _shares(dataset: DatasetV2, chosen: range, replicas: int) -> Callable[..., tuple[object, ...]]:
    """A function from an element of `dataset`, as `map` passes it, to the shares of the chosen replicas."""
    is_unpacked = type(dataset.element_spec) is tuple

    def shares(*parts: object) -> tuple[object, ...]:
        element = parts if is_unpacked else parts[0]
        return tuple(
            nest.map_structure(functools.partial(_share, replica=replica, replicas=replicas), element)
            for replica in chosen
        )

    return shares


def _declared_size(dataset: DatasetV2) -> int | None:
    """The size given to `batch`, unless a later stage may have changed it."""
    kind, stage = file_shards.last_stage(dataset)
    if kind in ("Batch", "PaddedBatch") and not stage._batches_in_parallel:
        assert stage._recipe is not None
        return known_int(cast(Tensor, stage._recipe.inputs[1]))
    sizes = set(map(_declared_size, stage._inputs())) if kind in _SIZE_KEEPING else set()
    return sizes.pop() if len(sizes) == 1 else None


def _static_sizes(dataset: DatasetV2) -> set[int | None]:
    return {(spec.shape.static or [None])[0] for spec in nest.flatten(dataset.element_spec)}


def _batch_size(dataset: DatasetV2) -> int | None:
    sizes = _static_sizes(dataset)
    return _declared_size(dataset) if None in sizes else sizes.pop() if len(sizes) == 1 else None


def _cut(element: object, bounds: Sequence[int] | Tensor, count: int) -> tuple[object, ...]:
    return tuple(
        nest.map_structure(functools.partial(_rows, start=bounds[index], stop=bounds[index + 1]), element)
        for index in range(count)
    )


def _over_several_steps(dataset: DatasetV2, size: int | None, local: int, workers: int, worker: int) -> DatasetV2:
    """For a worker whose batches are its own: it takes all of each, in as many steps as there are workers."""
    replicas = local * workers
    if size is None:
        steps = [_shares(dataset, range(first, first + local), replicas) for first in range(0, replicas, local)]

        def each_step(*parts: object) -> DatasetV2:
            return functools.reduce(DatasetV2.concatenate, [DatasetV2.from_tensors(step(*parts)) for step in steps])

        return dataset.map(steps[0]) if workers == 1 else dataset.flat_map(each_step)
    # Workers take the larger shares in turn, so that every step has `size` rows in all.
    shares = size // replicas + (np.arange(replicas) < size % replicas)
    turns = np.roll(shares.reshape(workers, local), -worker, 0)
    bounds = np.pad(turns.cumsum(1), ((0, 0), (1, 0)))
    if workers > 1 or None in _static_sizes(dataset):
        dataset = dataset.rebatch(bounds[:, -1])
    if (bounds != bounds[0]).any():
        return DatasetV2.zip((dataset, DatasetV2.from_tensor_slices(bounds).repeat())).map(
            functools.partial(_cut, count=local)
        )
    is_unpacked = type(dataset.element_spec) is tuple
    return dataset.map(lambda *parts: _cut(parts if is_unpacked else parts[0], bounds[0].tolist(), local))


def own_part(dataset: DatasetV2, workers: int, worker: int) -> tuple[DatasetV2, AutoShardPolicy]:
    """What one worker reads, and the policy that AUTO stands for."""
    policy = dataset.options().experimental_distribute.auto_shard_policy
    if policy is AutoShardPolicy.HINT:
        return file_shards.with_hints_filled(dataset, workers, worker), policy
    if policy is AutoShardPolicy.AUTO or (policy is AutoShardPolicy.FILE and workers > 1):
        try:
            return file_shards.sharded(dataset, workers, worker), AutoShardPolicy.FILE
        except file_shards.NotShardable as reason:
            if policy is AutoShardPolicy.AUTO:
                return dataset, AutoShardPolicy.DATA
            message = f"Could not apply FILE based sharding to the dataset: {reason}. Use DATA or OFF."
            raise errors.NotFoundError(None, None, message) from None
    return dataset, policy


def split(dataset: DatasetV2, local: int, workers: int, worker: int) -> DatasetV2:
    """A dataset of tuples, with a part for each of this worker's `local` replicas."""
    if any(spec.shape.rank == 0 for spec in nest.flatten(dataset.element_spec)):
        raise ValueError(
            "Cannot split a scalar among the replicas: call `batch` on the dataset before distributing it, "
            "or use `distribute_datasets_from_function`."
        )
    size = _batch_size(dataset)
    dataset, policy = own_part(dataset, workers, worker)
    if policy is AutoShardPolicy.DATA:
        return dataset.map(_shares(dataset, range(worker, local * workers, workers), local * workers))
    return _over_several_steps(dataset, size, local, workers, worker)


def empty(spec: Any) -> Batch:
    """A batch of no rows, for a replica whose input has ended before the others'."""
    dims = [0, *(size or 0 for size in (spec.shape.static or ())[1:])] if spec.shape.rank != 0 else []
    if isinstance(spec, TensorSpec):
        return convert(np.full(dims, b"" if spec.dtype is dtypes.string else 0, spec.dtype.numpy), spec.dtype)
    if isinstance(spec, SparseTensorSpec):
        return SparseTensor(
            np.zeros((0, len(dims)), np.int64), cast("Tensor", empty(TensorSpec([None], spec.dtype))), dims
        )
    flat = empty(TensorSpec([None, *dims[spec.ragged_rank + 1 :]], spec.dtype))
    return RaggedTensor.from_nested_row_splits(flat, [convert([0], spec.row_splits_dtype)] * spec.ragged_rank)
