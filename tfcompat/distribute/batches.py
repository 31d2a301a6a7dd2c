"""Splits global batches among replicas. As in TensorFlow, each gets the rounded-up share while any is left."""

import functools
from typing import Any

import numpy as np

from tfcompat.core import dtypes, nest, raw
from tfcompat.core.conversion import convert
from tfcompat.core.sparse_tensor import SparseTensor, SparseTensorSpec
from tfcompat.core.tensor import Tensor
from tfcompat.core.tensor_spec import TensorSpec
from tfcompat.data.dataset import DatasetV2
from tfcompat.data.options import AutoShardPolicy
from tfcompat.ops.ragged.tensor import RaggedTensor


def _share(batch: Any, first: int, count: int, replicas: int) -> Any:
    """The rows of `count` replicas, from the replica `first` on."""
    if batch.shape.rank == 0:
        raise ValueError(
            "Cannot split a scalar among the replicas: call `batch` on the dataset before distributing it, "
            "or use `distribute_datasets_from_function`."
        )
    if isinstance(batch, Tensor):
        rows = batch.dims[0] if batch.dims and batch.dims[0] is not None else raw.Shape(batch)[0]
    else:
        rows = batch.dense_shape[0] if isinstance(batch, SparseTensor) else batch.nrows()
    size = (rows + replicas - 1) // replicas
    if not isinstance(batch, SparseTensor):
        return batch[first * size : (first + count) * size]
    rest = batch.dense_shape[1:]
    start, extent = (raw.ConcatV2([[a], b], 0) for a, b in ((first * size, rest * 0), (count * size, rest)))
    return SparseTensor(*raw.SparseSlice(batch.indices, batch.values, batch.dense_shape, start, extent))


def _shares(dataset: Any, firsts: range, count: int, replicas: int) -> Any:
    """A function from an element of `dataset`, as `map` passes it, to a tuple of shares."""
    is_unpacked = type(dataset.element_spec) is tuple

    def shares(*parts: Any) -> tuple[Any, ...]:
        element = parts if is_unpacked else parts[0]
        return tuple(
            nest.map_structure(functools.partial(_share, first=first, count=count, replicas=replicas), element)
            for first in firsts
        )

    return shares


def split(dataset: Any, local: int, workers: int, worker: int) -> Any:
    """A dataset of tuples, with a part for each of this worker's `local` replicas."""
    policy = dataset.options().experimental_distribute.auto_shard_policy if workers > 1 else AutoShardPolicy.DATA
    if policy in (AutoShardPolicy.FILE, AutoShardPolicy.HINT):
        raise NotImplementedError(
            f"{policy!r} is not supported. Use DATA, or shard the files in `distribute_datasets_from_function`."
        )
    if policy is AutoShardPolicy.OFF:  # every worker takes all of each batch, a worker's share at a time
        shares = _shares(dataset, range(0, local * workers, local), local, local * workers)
        dataset = dataset.flat_map(
            lambda *parts: functools.reduce(DatasetV2.concatenate, map(DatasetV2.from_tensors, shares(*parts)))
        )
        workers, worker = 1, 0
    return dataset.map(_shares(dataset, range(worker * local, (worker + 1) * local), 1, local * workers))


def empty(spec: Any) -> Any:
    """A batch of no rows, for a replica whose input has ended before the others'."""
    dims = [0, *(size or 0 for size in (spec.shape.static or ())[1:])] if spec.shape.rank != 0 else []
    if isinstance(spec, TensorSpec):
        return convert(np.full(dims, b"" if spec.dtype is dtypes.string else 0, spec.dtype.numpy), spec.dtype)
    if isinstance(spec, SparseTensorSpec):
        return SparseTensor(np.zeros((0, len(dims)), np.int64), empty(TensorSpec([None], spec.dtype)), dims)
    flat = empty(TensorSpec([None, *dims[spec.ragged_rank + 1 :]], spec.dtype))
    return RaggedTensor.from_nested_row_splits(flat, [convert([0], spec.row_splits_dtype)] * spec.ragged_rank)
