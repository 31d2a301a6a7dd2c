"""Sums, means and concatenations over replicas, written in ordinary ops.

The executor turns an AddN of one value from each replica into XLA's all-reduce.
"""

from __future__ import annotations

import contextlib
import dataclasses
import enum
from collections.abc import Callable, Sequence
from typing import Any, cast

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.distribute.values import PerReplica, is_distributed_variable
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import device_v1
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array import concat
from tfcompat._src.ops.math import arithmetic
from tfcompat._src.runtime.devices.kernels import collectives


class ReduceOp(enum.Enum):
    """How the replicas' values are combined: SUM or MEAN. The names are accepted as strings too, in any case."""

    SUM = "SUM"
    MEAN = "MEAN"


def as_reduce_op(reduce_op: ReduceOp | str) -> ReduceOp:
    if isinstance(reduce_op, str):
        return ReduceOp(reduce_op.upper())
    if not isinstance(reduce_op, ReduceOp):
        raise ValueError(f"`reduce_op` must be SUM or MEAN, as a ReduceOp or a string, but it is {reduce_op!r}.")
    return reduce_op


def on_no_replica() -> contextlib.AbstractContextManager[Any]:
    """A scope for the ops that join the replicas."""
    return device_v1(None)


def _parts(value: Any, count: int) -> list[Any]:
    """What each of this process's replicas contributes."""
    has_parts = isinstance(value, PerReplica) or (is_distributed_variable(value) and not value._is_mirrored())
    parts = value.values if has_parts else [value] * count
    return [part if isinstance(part, IndexedSlices) else convert(part) for part in parts]


def _joined(parts: Sequence[Any], axis: int, workers: int) -> Tensor:
    local = parts[0] if len(parts) == 1 else concat.concat(list(parts), axis)
    return local if workers == 1 else collectives.WorkersConcat(local, axis=axis)


def reduced(reduce_op: ReduceOp, values: Sequence[Any], replicas: int, workers: int) -> list[Any]:
    """Each value's sum or mean over the `replicas` of each of the `workers`."""
    with on_no_replica():
        totals: list[Any] = []
        for value in values:
            parts = _parts(value, replicas)
            if all(isinstance(part, IndexedSlices) for part in parts):
                rows, indices = (
                    _joined([getattr(p, name) for p in parts], 0, workers) for name in ("values", "indices")
                )
                totals.append(IndexedSlices(rows, indices, parts[0].dense_shape))
            else:
                totals.append(convert(parts[0]) if len(parts) == 1 else raw.AddN([convert(part) for part in parts]))
        dense = [index for index, total in enumerate(totals) if not isinstance(total, IndexedSlices)]
        if workers > 1 and dense:
            for index, total in zip(dense, collectives.WorkersSum([totals[index] for index in dense])):
                totals[index] = total
        count = replicas * workers
        return [divided(total, count) for total in totals] if reduce_op is ReduceOp.MEAN and count > 1 else totals


def divided(value: Tensor | IndexedSlices, count: int) -> Tensor | IndexedSlices:
    if isinstance(value, IndexedSlices):
        return IndexedSlices(cast(Tensor, divided(value.values, count)), value.indices, value.dense_shape)
    return arithmetic.truediv(value, convert(count, value.dtype.base_dtype))


def gathered(value: object, axis: int, replicas: int, workers: int) -> Tensor:
    with on_no_replica():
        parts = _parts(value, replicas)
        if any(isinstance(part, IndexedSlices) for part in parts):
            raise NotImplementedError("gather/all_gather does not support IndexedSlices")
        return _joined(parts, axis, workers)


def first_replicas(value: object, workers: int) -> Tensor | IndexedSlices:
    """The value that the first replica of the first worker has."""
    first = value.values[0] if isinstance(value, PerReplica) else value
    if isinstance(first, IndexedSlices):
        rows, indices = (cast(Tensor, first_replicas(part, workers)) for part in (first.values, first.indices))
        return IndexedSlices(rows, indices, first.dense_shape)
    with on_no_replica():
        return raw.Snapshot(convert(first)) if workers == 1 else collectives.WorkersBroadcast(convert(first))


class CrossDeviceOps:
    """Names a way to reduce. XLA chooses the algorithm here, so they all give the same result."""


class ReductionToOneDevice(CrossDeviceOps):
    """Asks for sums on one device. XLA chooses the way here, and a custom `accumulation_fn` is refused."""

    def __init__(
        self, reduce_to_device: str | None = None, accumulation_fn: Callable[..., Tensor] | None = None
    ) -> None:
        if accumulation_fn not in (None, arithmetic.add_n):
            raise NotImplementedError("A custom `accumulation_fn` is not supported: replicas' values are added.")
        self.reduce_to_device = reduce_to_device


class NcclAllReduce(CrossDeviceOps):
    """Asks for NCCL's all-reduce. XLA chooses the way here, so it works on any devices and `num_packs` is unused."""

    def __init__(self, num_packs: int = 1) -> None:
        if num_packs < 0:
            raise ValueError(f"An all-reduce requires num_packs >= 0, but {num_packs} is specified")
        self._num_packs = num_packs


class HierarchicalCopyAllReduce(NcclAllReduce):
    """Asks for an all-reduce along a tree of devices. XLA chooses the way here, so it changes nothing."""


class CommunicationImplementation(enum.Enum):
    """Names a library for collectives among workers. XLA chooses here, so all mean the same."""

    AUTO = "AUTO"
    RING = "RING"
    NCCL = "NCCL"


@dataclasses.dataclass
class CommunicationOptions:
    """Only `timeout_seconds` has an effect: XLA packs and routes collectives itself."""

    bytes_per_pack: int = 0
    timeout_seconds: float | None = None
    implementation: CommunicationImplementation = CommunicationImplementation.AUTO

    def __post_init__(self) -> None:
        if self.bytes_per_pack < 0:
            raise ValueError(f"Argument `bytes_per_pack` must be >=0, Received {self.bytes_per_pack}.")


class CollectiveHints:
    """An older way to make `CommunicationOptions`, which is what it returns."""

    def __new__(cls, bytes_per_pack: int = 0, timeout_seconds: float | None = None) -> CommunicationOptions:  # type: ignore[misc]
        return CommunicationOptions(bytes_per_pack, timeout_seconds)
