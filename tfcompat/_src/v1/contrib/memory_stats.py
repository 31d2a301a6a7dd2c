"""`contrib.memory_stats`: ops that read the allocator of the device that they are placed on."""

from __future__ import annotations

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.control_flow.py_func import py_func
from tfcompat._src.runtime.devices import backend
from tfcompat._src.types import dtypes


def _reading(key: str, name: str) -> Tensor:
    place = raw.Identity(0).device or "/GPU:0"

    def read() -> np.int64:
        device = backend.device_named(place)
        return np.int64(((device and device.memory_stats()) or {}).get(key, 0))

    count = py_func(read, [], dtypes.int64, name=name)
    count.set_shape([])
    return count


def BytesInUse() -> Tensor:
    """The bytes in use on the device now. It is 0 on a CPU, where XLA keeps no count."""
    return _reading("bytes_in_use", "BytesInUse")


def BytesLimit() -> Tensor:
    """The most bytes that the device's allocator may use; 0 on a CPU."""
    return _reading("bytes_limit", "BytesLimit")


def MaxBytesInUse() -> Tensor:
    """The most bytes that were ever in use on the device; 0 on a CPU."""
    return _reading("peak_bytes_in_use", "MaxBytesInUse")
