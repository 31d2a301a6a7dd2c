"""Counters and gauges of what this process has saved and loaded."""

from __future__ import annotations

import collections
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path

kFingerprintFound, kFingerprintNotFound, kFingerprintError = "FOUND", "NOT_FOUND", "ERROR"

_counts: collections.Counter[tuple[Any, ...]] = collections.Counter()
_gauges: dict[str, Any] = {}
_durations: dict[tuple[str, str], list[float]] = collections.defaultdict(list)


class MetricException(Exception):
    """A value that a metric cannot hold."""


def _counter(name: str) -> tuple[Callable[..., None], Callable[..., int]]:
    """A count for each label, which is given by position or by keyword."""

    def increment(*label: Any, **named: Any) -> None:
        _counts[name, *label, *named.values()] += 1

    return increment, lambda *label, **named: _counts[name, *label, *named.values()]


def _total(name: str) -> tuple[Callable[..., None], Callable[..., int]]:
    """A sum for each `api_label`."""

    def add(*amount: int, api_label: str = "", **named: int) -> None:
        _counts[name, api_label] += sum((*amount, *named.values()))

    return add, lambda api_label="": _counts[name, api_label]


def _gauge(name: str, empty: Any = "") -> tuple[Callable[..., None], Callable[[], Any]]:
    def set_to(*value: Any, **named: Any) -> None:
        values = (*value, *named.values())
        _gauges[name] = values if len(values) > 1 else values[0]

    return set_to, lambda: _gauges.get(name, empty)


def _histogram(name: str) -> tuple[Callable[..., None], Callable[..., bytes]]:
    """Durations for each API, read back as a serialized `HistogramProto` of one bucket."""

    def add(*, api_label: str, microseconds: float) -> None:
        seen = _durations[name, api_label]
        count, total, squares, low, high = seen or (0, 0, 0, microseconds, microseconds)
        seen[:] = (
            count + 1,
            total + microseconds,
            squares + microseconds**2,
            min(low, microseconds),
            max(high, microseconds),
        )

    def get(*, api_label: str) -> bytes:
        from tfcompat._src.protos import messages

        count, total, squares, low, high = _durations[name, api_label] or (0,) * 5
        fields = {"num": count, "sum": total, "sum_squares": squares, "min": low, "max": high}
        return messages.HistogramProto(bucket_limit=[high], bucket=[count], **fields).SerializeToString()

    return add, get


IncrementRead, GetRead = _counter("read")
IncrementWrite, GetWrite = _counter("write")
IncrementReadApi, GetReadApi = _counter("read api")
IncrementWriteApi, GetWriteApi = _counter("write api")
RecordCheckpointSize, GetCheckpointSize = _counter("checkpoint size")
AddNumCheckpointShardsWritten, GetNumCheckpointShardsWritten = _total("shards")
AddShardingCallbackDuration, GetShardingCallbackDuration = _total("sharding time")
AddTrainingTimeSaved, GetTrainingTimeSaved = _total("training time saved")
SetReadPath, GetReadPath = _gauge("read path")
SetWritePath, GetWritePath = _gauge("write path")
SetReadFingerprint, GetReadFingerprint = _gauge("read fingerprint")
SetWriteFingerprint, GetWriteFingerprint = _gauge("write fingerprint")
SetReadPathAndSingleprint, GetReadPathAndSingleprint = _gauge("read path and singleprint", ("", ""))
SetWritePathAndSingleprint, GetWritePathAndSingleprint = _gauge("write path and singleprint", ("", ""))
SetFoundFingerprintOnLoad, GetFoundFingerprintOnLoad = _gauge("found fingerprint")
SetShardingCallbackDescription, GetShardingCallbackDescription = _gauge("sharding description")
AddCheckpointReadDuration, GetCheckpointReadDurations = _histogram("checkpoint read")
AddCheckpointWriteDuration, GetCheckpointWriteDurations = _histogram("checkpoint write")
AddAsyncCheckpointWriteDuration, GetAsyncCheckpointWriteDurations = _histogram("async checkpoint write")


def CalculateFileSize(filename: Path) -> int:
    """A file's size in megabytes, rounded down to a multiple of 100; -1 if it is missing."""
    return os.path.getsize(filename) // 10**8 * 100 if os.path.isfile(filename) else -1
