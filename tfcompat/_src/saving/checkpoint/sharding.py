"""Policies that divide a checkpoint's tensors among its data files."""

from __future__ import annotations

import abc
import dataclasses
import math
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from tfcompat._src.formats.checkpoint import slices
from tfcompat._src.graph import raw
from tfcompat._src.graph.tensor import EagerTensor
from tfcompat._src.saving import metrics
from tfcompat._src.types import dtypes
from tfcompat._src.util import logs

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Tensor

Shard = dict[str, dict[str, Any]]  # checkpoint key -> slice spec -> tensor


@dataclasses.dataclass(frozen=True)
class ShardableTensor:
    """A tensor to be saved, with what a policy needs to place it."""

    _tensor_save_spec: Any
    tensor: Any
    dtype: Any
    device: Any
    name: str
    shape: Any
    slice_spec: Any
    checkpoint_key: str
    trackable: Any

    def __hash__(self) -> int:
        return hash((self.name, self.dtype, str(self.device), self.checkpoint_key))


class ShardingCallback(abc.ABC):
    """Subclasses map a list of `ShardableTensor` to shards, each `{checkpoint_key: {slice_spec: tensor}}`."""

    @property
    @abc.abstractmethod
    def description(self) -> str:
        """One line about the policy."""

    @abc.abstractmethod
    def __call__(self, shardable_tensors: Sequence[ShardableTensor]) -> Sequence[Shard]:
        """The shards."""


def checked_callback(callback: object) -> ShardingCallback | None:
    if callback is not None and not isinstance(callback, ShardingCallback):
        raise ValueError(f"experimental_sharding_callback must be of type ShardingCallback, not {type(callback)}.")
    return callback


def _task(tensor: ShardableTensor) -> tuple[Any, ...]:
    device = tensor.device
    return device.job or "localhost", device.replica or 0, device.task or 0


class ShardByTaskPolicy(ShardingCallback):
    """One shard for each task that holds tensors."""

    @property
    def description(self) -> str:
        return "Split tensors into shards based on their device spec task."

    def __call__(self, shardable_tensors: Sequence[ShardableTensor]) -> Sequence[Shard]:
        shards: dict[Any, Shard] = {}
        for each in shardable_tensors:
            shards.setdefault(_task(each), {}).setdefault(each.checkpoint_key, {})[each.slice_spec] = each.tensor
        return list(shards.values())


class MaxShardSizePolicy(ShardingCallback):
    """Shards of at most `max_shard_size` bytes, cutting tensors where needed. Scalars and strings stay whole."""

    def __init__(self, max_shard_size: int) -> None:
        self.max_shard_size = max_shard_size

    @property
    def description(self) -> str:
        return "Split tensors into shards with a max shard size."

    def __call__(self, shardable_tensors: Sequence[ShardableTensor]) -> Sequence[Shard]:
        shards: list[Shard] = []
        room = 0
        for each in shardable_tensors:
            for slice_spec, tensor, size in self._parts(each):
                if size > self.max_shard_size and each.trackable is not None:
                    logs.warning("%s cannot be cut to fit %d bytes.", each.checkpoint_key, self.max_shard_size)
                if not shards or size > room:
                    shards.append({})
                    room = self.max_shard_size
                shards[-1].setdefault(each.checkpoint_key, {})[slice_spec] = tensor
                room -= size
        return shards

    def _parts(self, each: ShardableTensor) -> Iterator[tuple[str, Any, int]]:
        tensor, dims = each.tensor, each.tensor.dims
        if each.dtype is dtypes.string or dims is None or None in dims:
            is_known = each.dtype is dtypes.string and type(tensor) is EagerTensor
            yield each.slice_spec, tensor, sum(map(len, tensor.array.flat)) if is_known else 0
            return
        if not dims or math.prod(dims) * each.dtype.size <= self.max_shard_size:
            yield each.slice_spec, tensor, math.prod(dims) * each.dtype.size
            return
        full, extents = slices.parse_spec(each.slice_spec) if each.slice_spec else (dims, slices.whole(dims))
        origin = [start for start, _ in slices.resolve(extents, full)]
        for starts, sizes in _boxes(dims, max(self.max_shard_size // each.dtype.size, 1)):
            placed = tuple((base + start, size) for base, start, size in zip(origin, starts, sizes))
            yield slices.format_spec(full, placed), _cut(tensor, starts, sizes), math.prod(sizes) * each.dtype.size


def _boxes(dims: tuple[int, ...], limit: int) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    """Starts and sizes of contiguous blocks of at most `limit` elements."""
    axis = next(axis for axis in range(len(dims)) if math.prod(dims[axis + 1 :]) <= limit)
    inner = dims[axis + 1 :]
    step = limit // math.prod(inner)
    for outer in np.ndindex(*dims[:axis]):
        for start in range(0, dims[axis], step):
            yield (*outer, start, *[0] * len(inner)), (*[1] * axis, min(step, dims[axis] - start), *inner)


def _cut(tensor: Tensor, starts: tuple[int, ...], sizes: tuple[int, ...]) -> Tensor:
    if type(tensor) is not EagerTensor:
        return raw.Slice(tensor, list(starts), list(sizes))
    view = tensor.host_array()[tuple(slice(start, start + size) for start, size in zip(starts, sizes))]
    return EagerTensor(view, tensor.dtype)


def divide(tensors: Sequence[ShardableTensor], callback: ShardingCallback | None) -> list[Shard]:
    """Runs a policy, records its metrics, and checks that it lost and changed nothing."""
    policy = callback or ShardByTaskPolicy()
    started = time.perf_counter()
    shards = [shard for shard in policy(tensors) if shard]
    metrics.AddShardingCallbackDuration(math.ceil((time.perf_counter() - started) * 1e6))
    if callback is not None:
        validate_shards(shards, tensors, policy.description)
    metrics.AddNumCheckpointShardsWritten(len(shards))
    metrics.SetShardingCallbackDescription(policy.description)
    return shards


def _size(tensor: Tensor) -> float:
    return math.nan if tensor.dims is None or None in tensor.dims else math.prod(cast("tuple[int, ...]", tensor.dims))


def validate_shards(
    shards: Sequence[Shard], shardable_tensors: Sequence[ShardableTensor], callback_description: str
) -> None:
    given = {each.checkpoint_key: each for each in shardable_tensors}
    left = dict.fromkeys(given, 0.0)
    for each in shardable_tensors:
        left[each.checkpoint_key] += _size(each.tensor)

    def refuse(fault: str, key: str) -> RuntimeError:
        return RuntimeError(f"After the sharding callback {callback_description!r}, {fault}: {key}")

    seen: set[tuple[str, str]] = set()
    for key, spec, tensor in ((name, *part) for shard in shards for name in shard for part in shard[name].items()):
        if key not in given:
            raise refuse("a tensor not originally in the object graph was found in the shards", key)
        if (key, spec) in seen:
            raise refuse("multiple tensors with the same checkpoint key and slice spec were found", key)
        if tensor.dtype != given[key].dtype:
            raise refuse("a tensor was found with an altered dtype", key)
        if not spec and tensor.dims != given[key].tensor.dims:
            raise refuse("a tensor was found with an altered shape", key)
        seen.add((key, spec))
        left[key] -= _size(tensor)
    kept = {key for key, _ in seen}
    if lost := [key for key in given if key not in kept or left[key] > 0]:
        raise refuse("tensors in the object graph were not found in the shards", ", ".join(lost))
