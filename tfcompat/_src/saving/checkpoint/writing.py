"""Writing the values of an object graph, with the graph itself, as a checkpoint."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.formats.checkpoint import checkpoint_writer, checkpoints
from tfcompat._src.formats.checkpoint.contents import Item
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import control_dependencies, device_v1
from tfcompat._src.protos import messages
from tfcompat._src.saving.checkpoint import graph_view, saved_tensors, sharding
from tfcompat._src.saving.checkpoint.graph_view import ObjectGraph
from tfcompat._src.saving.checkpoint.saved_tensors import Piece, SavedValue
from tfcompat._src.types import checks, dtypes
from tfcompat._src.types.device_spec import DeviceSpecV2
from tfcompat._src.variables.trackable import OBJECT_GRAPH_PROTO_KEY, Trackable

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.saving.checkpoint.sharding import ShardingCallback


def saved_values_at(obj: Trackable, path: str) -> list[SavedValue]:
    if not isinstance(obj, Trackable):
        return []
    return saved_tensors.saved_values(obj, functools.partial(graph_view.checkpoint_key, path))


def describe(
    graph: ObjectGraph, saved_values_of: Callable[[Any, str], list[SavedValue]] = saved_values_at
) -> tuple[Any, list[SavedValue]]:
    """The `TrackableObjectGraph` message, and everything to save."""
    proto, everything = messages.TrackableObjectGraph(), []
    graph.fill_edges(proto.nodes)
    for node, obj, path in zip(proto.nodes, graph.objects, graph.paths, strict=True):
        for saved_value in saved_values_of(obj, path):
            everything.append(saved_value)
            for name, key in saved_value.attributes.items():
                node.attributes.add(name=name, full_name=saved_tensors.full_name(obj), checkpoint_key=key)
    _mark_values(proto.nodes)
    return proto, everything


def _mark_values(nodes: Sequence[Message]) -> None:
    """Notes which nodes lead to a value, so that a restore waits only for those."""
    parents: list[list[int]] = [[] for _ in nodes]
    for number, node in enumerate(nodes):
        node.has_checkpoint_values.value = False
        for child in node.children:
            parents[child.node_id].append(number)
    queue = [number for number, node in enumerate(nodes) if node.attributes or node.slot_variables]
    for number in queue:
        if not nodes[number].has_checkpoint_values.value:
            nodes[number].has_checkpoint_values.value = True
            queue += parents[number]


def object_graph_value(proto: messages.TrackableObjectGraph) -> SavedValue:
    piece = Piece(OBJECT_GRAPH_PROTO_KEY, "", dtypes.string, lambda: convert(proto.SerializeToString(), dtypes.string))
    return SavedValue(None, {}, [piece], lambda values: None)


def _shardable(everything: Sequence[SavedValue]) -> list[sharding.ShardableTensor]:
    tensors = []
    for saved_value in everything:
        for piece in saved_value.pieces:
            if (value := piece.read()) is None:
                continue
            tensor = convert(value)
            device = DeviceSpecV2.from_string(tensor.device or "")
            tensors.append(
                sharding.ShardableTensor(
                    piece, tensor, piece.dtype, device, piece.key, tensor.shape, piece.slice_spec, piece.key,
                    saved_value.owner,
                )
            )  # fmt: skip
    return tensors


def format_for(callback: ShardingCallback | None) -> contextlib.AbstractContextManager[None]:
    """A policy is about data files, which only TensorFlow's format has."""
    return contextlib.nullcontext() if callback is None else checkpoints.using_format("tensorflow")


def _flat(shard: sharding.Shard) -> list[tuple[str, str, Any]]:
    return [(key, spec or "", tensor) for key, parts in shard.items() for spec, tensor in parts.items()]


def _shards(everything: Sequence[SavedValue], callback: ShardingCallback | None) -> list[list[tuple[str, str, Any]]]:
    return [_flat(shard) for shard in sharding.divide(_shardable(everything), callback)]


def snapshot(everything: Sequence[SavedValue], callback: ShardingCallback | None) -> list[list[Item]]:
    """The present values, by data file. Nothing is copied: a variable that was read leaves that buffer as it is."""
    checks.raise_unread.call()
    shards = _shards(everything, callback)
    return [[Item(key, value.array, spec, value.dtype) for key, spec, value in shard] for shard in shards]


def write(
    prefix: Any,
    everything: Sequence[SavedValue],
    callback: ShardingCallback | None = None,
    io_device: str | None = None,
) -> Any:
    """Writes now when executing eagerly; otherwise returns the op that does."""
    if executing_eagerly():
        path = os.fsdecode(prefix.numpy()) if hasattr(prefix, "numpy") else prefix
        with format_for(callback):
            return checkpoint_writer.write_shards(path, snapshot(everything, callback))
    shards = _shards(everything, callback)
    with device_v1(io_device or "/cpu:0"):
        if len(shards) == 1:
            return raw.SaveV2(prefix, *map(list, zip(*shards[0])))
        parts = [raw.StringJoin([prefix, f"_temp_part-{number:05d}"]) for number in range(len(shards))]
        with control_dependencies([raw.SaveV2(part, *map(list, zip(*shard))) for part, shard in zip(parts, shards)]):
            return raw.MergeV2Checkpoints(raw.Pack(parts), prefix, delete_old_dirs=False)
