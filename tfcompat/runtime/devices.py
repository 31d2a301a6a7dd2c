"""The devices that programs can list."""

from typing import Any, NamedTuple

from tfcompat.runtime import backend


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    kinds = ["CPU"]
    if device_type != "CPU" and backend.has_accelerator():
        kinds.append(backend.default_device().platform.upper())
    return [PhysicalDevice(f"/physical_device:{kind}:0", kind) for kind in kinds if device_type in (None, kind)]


def session_devices(config: Any) -> list[PhysicalDevice]:
    prefix = "/job:localhost/replica:0/task:0/device"
    return [PhysicalDevice(f"{prefix}:{each.device_type}:0", each.device_type) for each in list_physical_devices()]
