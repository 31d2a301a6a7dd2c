"""The devices that programs list and configure. Listing CPUs does not start JAX's backend."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

from tfcompat.runtime import backend

_TASK = "/job:localhost/replica:0/task:0"


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


class LogicalDevice(NamedTuple):
    name: str
    device_type: str


class LogicalDeviceConfiguration(NamedTuple):
    memory_limit: float | None = None
    experimental_priority: int | None = None
    experimental_device_ordinal: int | None = None


@dataclasses.dataclass(frozen=True)
class DeviceAttributes:
    name: str
    device_type: str
    memory_limit_bytes: int = 0
    incarnation: int = 0


def _accelerators(device_type: str | None) -> list[tuple[str, int]]:
    found = backend.accelerators() if device_type != "CPU" else []
    return [(device.platform.upper(), index) for index, device in enumerate(found)]


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    kinds = [("CPU", 0), *_accelerators(device_type)]
    return [PhysicalDevice(f"/physical_device:{kind}:{i}", kind) for kind, i in kinds if device_type in (None, kind)]


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    kinds = [*(("CPU", index) for index in range(backend.cpu_count or 1)), *_accelerators(device_type)]
    return [LogicalDevice(f"/device:{kind}:{i}", kind) for kind, i in kinds if device_type in (None, kind)]


def _require_cpu(device: PhysicalDevice) -> None:
    if device not in list_physical_devices(getattr(device, "device_type", "CPU")):
        raise ValueError(f"Unrecognized device: {device!r}. The devices are {list_physical_devices()}.")
    if device.device_type != "CPU":
        raise ValueError("Only the CPU can be split into logical devices; XLA does not split an accelerator.")


def set_logical_device_configuration(
    device: PhysicalDevice, logical_devices: Sequence[LogicalDeviceConfiguration]
) -> None:
    """Splits the CPU into that many XLA devices."""
    _require_cpu(device)
    if any(each != LogicalDeviceConfiguration() for each in logical_devices):
        raise ValueError(
            "Setting a memory limit, priority or ordinal on CPU virtual devices is currently not supported"
        )
    backend.set_cpu_count(len(logical_devices))


def get_logical_device_configuration(device: PhysicalDevice) -> list[LogicalDeviceConfiguration] | None:
    return (
        [LogicalDeviceConfiguration()] * backend.cpu_count
        if device.device_type == "CPU" and backend.cpu_count
        else None
    )


def session_devices(config: Any) -> list[DeviceAttributes]:
    counts = dict(config.device_count) if config is not None else {}
    kinds = [("CPU", index) for index in range(counts.get("CPU", backend.cpu_count or 1))]
    kinds += [(kind, index) for kind, index in _accelerators(None) if index < counts.get(kind, index + 1)]
    return [DeviceAttributes(f"{_TASK}/device:{kind}:{index}", kind) for kind, index in kinds]
