"""Gives each worker its own files, by building a pipeline again with a shard in front of its reader.

The rules for where the shard goes are those that TensorFlow's auto-sharding shows.
"""

import re
from collections.abc import Iterable, Sequence

from tfcompat._src.data import stages
from tfcompat._src.data.dataset import DatasetV2
from tfcompat._src.data.kernels.source import SHARD_HINT
from tfcompat._src.graph import context, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.static_values import known_value

_READERS = {"FixedLengthRecord", "TextLine", "TFRecord"}
_FLATTENING = {"FlatMap", "Interleave", "ParallelInterleave"}
_JOINING = {"Concatenate", "Zip"}
_PASSING = {
    "Batch", "Cache", "Filter", "Map", "Options", "PaddedBatch", "ParallelMap", "Prefetch", "Rebatch", "Repeat",
    "Shard", "Shuffle", "ShuffleAndRepeat", "Skip", "Take", "Unbatch", "Window",
}  # fmt: skip


class NotShardable(Exception):
    """Says why a dataset cannot be split by file."""


def _short(op_name: str) -> str:
    return re.sub(r"Dataset(V\d)?$", "", op_name)


def last_stage(dataset: DatasetV2) -> tuple[str, DatasetV2]:
    """The kind of a pipeline's last stage, such as "Map" or "" if unknown, and the stage without any wrapper."""
    while dataset._recipe is None:
        if dataset._file_by_file is not None:
            dataset = dataset._file_by_file()
        elif len(inputs := dataset._inputs()) == 1 and inputs[0]._variant_tensor is dataset._variant_tensor:
            dataset = inputs[0]
        else:
            return "", dataset
    return _short(dataset._recipe.op.name), dataset


def _reads_files(graphs: Iterable[object]) -> bool:
    return any(
        _short(node.type) in _READERS or (_short(node.type) in _FLATTENING and _reads_files(node.bodies))
        for graph in graphs
        if isinstance(graph, FuncGraph)
        for node in graph.nodes
    )


def _flattens_tensors(dataset: DatasetV2) -> bool:
    kind, stage = last_stage(dataset)
    return kind in _FLATTENING and last_stage(stage._inputs()[0])[0] in ("Tensor", "TensorSlice")


def _follows_flattened_tensors(dataset: DatasetV2) -> bool:
    kind, stage = last_stage(dataset)
    return _flattens_tensors(stage) or (kind in _PASSING and _follows_flattened_tensors(stage._inputs()[0]))


def _with_inputs(stage: DatasetV2, inputs: Sequence[DatasetV2], unchanged: DatasetV2) -> DatasetV2:
    """`stage` made again on `inputs`. If those are its own, `unchanged` keeps its caches and counts of epochs."""
    before = stage._inputs()
    if all(new is old for new, old in zip(inputs, before)):
        return unchanged
    swaps = {id(old._variant_tensor): new._variant_tensor for new, old in zip(inputs, before)}

    def swapped(value: object) -> object:
        return list(map(swapped, value)) if isinstance(value, list) else swaps.get(id(value), value)

    assert stage._recipe is not None
    op, given, attrs = stage._recipe
    result: DatasetV2 = stages.make(stage, op, list(map(swapped, given)), stage.element_spec, inputs, **attrs)
    result._own_options = stage._own_options
    return result


def _unshuffled(dataset: DatasetV2, shuffles: list[DatasetV2]) -> DatasetV2:
    """`dataset` without its shuffles, which are added to `shuffles` from the last to the first."""
    kind, stage = last_stage(dataset)
    if kind == "Shuffle":
        shuffles.append(stage)
        return _unshuffled(stage._inputs()[0], shuffles)
    inputs = [_unshuffled(each, shuffles) for each in stage._inputs()] if kind else []
    return _with_inputs(stage, inputs, dataset)


def _own_files(files: DatasetV2, workers: int, worker: int) -> DatasetV2:
    """Workers may shuffle differently, so the shard comes first, and only the earliest shuffle after it."""
    shuffles: list[DatasetV2] = []
    given, files = files, _unshuffled(files, shuffles)
    if workers > 1:
        if context.executing_eagerly() and 0 <= (count := int(files.cardinality())) < workers:
            raise NotShardable(f"it has {count} files for {workers} workers")
        files = stages.derive(files, raw.ShardDataset, workers, worker, require_non_empty=True)
    elif len(shuffles) == 1 and last_stage(given)[1] is shuffles[0]:
        return given
    return _with_inputs(shuffles[-1], [files], shuffles[-1]) if shuffles else files


def sharded(dataset: DatasetV2, workers: int, worker: int, *, before_flattening: bool = False) -> DatasetV2:
    """The part of `dataset` that comes from one worker's files. Raises NotShardable if it reads none."""
    kind, stage = last_stage(dataset)
    inputs = stage._inputs()
    if kind == "AssertCardinality":
        own = sharded(inputs[0], workers, worker)
        return own if workers > 1 else _with_inputs(stage, [own], dataset)
    if kind in _JOINING:
        return _with_inputs(stage, [sharded(each, workers, worker) for each in inputs], dataset)
    if kind not in _FLATTENING | _PASSING:
        raise NotShardable(f"no reader of record files feeds its stage {type(stage).__name__}")
    assert stage._recipe is not None
    before_flattening |= kind in _FLATTENING and _follows_flattened_tensors(inputs[0])
    # What a flat_map makes of a list of tensors counts as file names, if another flat_map follows.
    if _flattens_tensors(inputs[0]) if before_flattening else _reads_files(stage._recipe.attrs.values()):
        return _with_inputs(stage, [_own_files(inputs[0], workers, worker)], dataset)
    return _with_inputs(stage, [sharded(inputs[0], workers, worker, before_flattening=before_flattening)], dataset)


def with_hints_filled(dataset: DatasetV2, workers: int, worker: int) -> DatasetV2:
    """`dataset` with each `shard(SHARD_HINT, ...)` as this worker's shard."""
    kind, stage = last_stage(dataset)
    inputs = [with_hints_filled(each, workers, worker) for each in stage._inputs()] if kind else []
    if kind == "Shard" and stage._recipe and known_value(convert(stage._recipe.inputs[1])) == SHARD_HINT:
        return inputs[0].shard(workers, worker)
    return _with_inputs(stage, inputs, dataset)


def auto_shard_dataset(
    dataset: DatasetV2, num_shards: int, index: int, num_replicas_in_sync: int | None = None
) -> DatasetV2:
    """One worker's share of a dataset: its files if the options allow that, else every `num_shards`-th element."""
    policy = dataset.options().experimental_distribute.auto_shard_policy
    if policy.name == "OFF":
        return dataset
    if policy.name == "HINT":
        return with_hints_filled(dataset, num_shards, index)
    if policy.name != "DATA":
        try:
            return sharded(dataset, num_shards, index)
        except NotShardable:
            if policy.name == "FILE":
                raise
    return dataset.shard(num_shards, index)
