"""The devices that programs list and configure. Listing CPUs does not start JAX's backend."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import jax

from tfcompat._src.runtime.devices import backend

if TYPE_CHECKING:
    from google.protobuf.message import Message

_TASK = "/job:localhost/replica:0/task:0"


class PhysicalDevice(NamedTuple):
    """The CPU or an accelerator of this machine, with a name like "/physical_device:GPU:0"."""

    name: str
    device_type: str


class LogicalDevice(NamedTuple):
    """A device that ops can be placed on, with a name like "/device:CPU:1" that `tf.device` takes."""

    name: str
    device_type: str


class LogicalDeviceConfiguration(NamedTuple):
    """One logical device for `set_logical_device_configuration`. For a CPU its fields must be None; for an
    accelerator they have no effect.
    """

    memory_limit: float | None = None
    experimental_priority: int | None = None
    experimental_device_ordinal: int | None = None


@dataclasses.dataclass(frozen=True)
class DeviceAttributes:
    name: str
    device_type: str
    memory_limit_bytes: int = 0
    incarnation: int = 0
    physical_device_desc: str = ""

    @property
    def memory_limit(self) -> int:
        return self.memory_limit_bytes


_memory_growth: dict[PhysicalDevice, bool] = {}
_accelerator_limits: dict[PhysicalDevice, list[LogicalDeviceConfiguration]] = {}


def _accelerators(
    device_type: str | None, listing: Callable[[], Sequence[jax.Device]] = backend.accelerators
) -> list[tuple[str, int]]:
    found = listing() if device_type != "CPU" else []
    return [(backend.kind_of(device), index) for index, device in enumerate(found)]


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The one CPU and every accelerator that JAX finds, or only those of a type such as "GPU".

    Listing CPUs does not start JAX, so they can still be split afterwards.

    >>> tf.config.list_physical_devices("CPU")
    [PhysicalDevice(name='/physical_device:CPU:0', device_type='CPU')]
    """
    kinds = [("CPU", 0), *_accelerators(device_type, backend.all_accelerators)]
    return [PhysicalDevice(f"/physical_device:{kind}:{i}", kind) for kind, i in kinds if device_type in (None, kind)]


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    """The devices that ops can be placed on: the parts of the CPU, and the visible accelerators."""
    kinds = [*(("CPU", index) for index in range(backend.cpu_count or 1)), *_accelerators(device_type)]
    return [LogicalDevice(f"/device:{kind}:{i}", kind) for kind, i in kinds if device_type in (None, kind)]


def _require_known(device: PhysicalDevice) -> None:
    if device not in list_physical_devices(getattr(device, "device_type", "CPU")):
        raise ValueError(f"Unrecognized device: {device!r}. The devices are {list_physical_devices()}.")


def _index(device: PhysicalDevice) -> int:
    return int(device.name.rpartition(":")[2])


def get_visible_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The physical devices in use: the CPU, and the accelerators that `set_visible_devices` has left."""
    chosen = backend.visible
    listed = list_physical_devices(device_type)
    return [device for device in listed if device.device_type == "CPU" or chosen is None or _index(device) in chosen]


def set_visible_devices(devices: PhysicalDevice | Iterable[PhysicalDevice], device_type: str | None = None) -> None:
    """Chooses the accelerators to use. The CPU always stays visible."""
    chosen = [devices] if isinstance(devices, PhysicalDevice) else list(devices)
    for device in chosen:
        _require_known(device)
        if device_type not in (None, device.device_type):
            raise ValueError(f"Unrecognized device: {device!r} is not a {device_type}.")
    if device_type == "CPU" or not _accelerators(device_type, backend.all_accelerators):
        return
    if device_type not in (None, backend.kind_of(backend.all_accelerators()[0])):
        return
    indices = [_index(device) for device in chosen if device.device_type != "CPU"]
    if backend.default_device.cache_info().currsize and indices != [*map(_index, get_visible_devices()[1:])]:
        raise RuntimeError("Visible devices cannot be modified after being initialized")
    backend.visible = indices
    backend.device_named.cache_clear()


def get_memory_growth(device: PhysicalDevice) -> bool | None:
    """What `set_memory_growth` was last given for this device, or None."""
    _require_known(device)
    return _memory_growth.get(device)


def set_memory_growth(device: PhysicalDevice, enable: bool) -> None:
    """Only remembered: JAX chose its allocator when the devices were listed, from XLA_PYTHON_CLIENT_PREALLOCATE."""
    _require_known(device)
    if device.device_type != "GPU":
        raise ValueError("Cannot set memory growth on non-GPU and non-Pluggable devices")
    _memory_growth[device] = enable


def get_device_details(device: PhysicalDevice) -> dict[str, Any]:
    """An accelerator's "device_name" and, if it has one, its "compute_capability". For the CPU, an empty dictionary."""
    _require_known(device)
    if device.device_type == "CPU":
        return {}
    found = backend.all_accelerators()[_index(device)]
    details = {"device_name": found.device_kind}
    if str(capability := getattr(found, "compute_capability", "")).replace(".", "").isdecimal():
        details["compute_capability"] = tuple(map(int, capability.split(".")))
    return details


def get_memory_info(device: str) -> dict[str, int]:
    """The "current" and "peak" bytes in use on a device such as "GPU:0". A ValueError if XLA keeps no count for it."""
    found = backend.device_named(device)
    if found is None:
        raise ValueError(f"No matching devices found for '{device}'. The devices are {list_logical_devices()}.")
    if not (usage := found.memory_stats()):
        raise ValueError(f"Allocator stats not available for device '{device}'")
    return {"current": usage["bytes_in_use"], "peak": usage["peak_bytes_in_use"]}


def get_memory_usage(device: str) -> int:
    """The bytes in use on a device such as "GPU:0"; see `get_memory_info`."""
    return get_memory_info(device)["current"]


def set_logical_device_configuration(
    device: PhysicalDevice, logical_devices: Sequence[LogicalDeviceConfiguration]
) -> None:
    """Splits the CPU into that many XLA devices."""
    _require_known(device)
    if device.device_type != "CPU":
        if len(logical_devices) != 1:
            raise ValueError("Only the CPU can be split into logical devices; XLA does not split an accelerator.")
        _accelerator_limits[device] = list(logical_devices)
        return
    if any(each != LogicalDeviceConfiguration() for each in logical_devices):
        raise ValueError(
            "Setting a memory limit, priority or ordinal on CPU virtual devices is currently not supported"
        )
    backend.set_cpu_count(len(logical_devices))


def get_logical_device_configuration(device: PhysicalDevice) -> list[LogicalDeviceConfiguration] | None:
    """What `set_logical_device_configuration` was given for this device, or None."""
    return (
        [LogicalDeviceConfiguration()] * backend.cpu_count
        if device.device_type == "CPU" and backend.cpu_count
        else _accelerator_limits.get(device)
    )


def session_devices(config: Message | None) -> list[DeviceAttributes]:
    counts = dict(config.device_count) if config is not None else {}
    kinds = [("CPU", index) for index in range(counts.get("CPU", backend.cpu_count or 1))]
    kinds += [(kind, index) for kind, index in _accelerators(None) if index < counts.get(kind, index + 1)]
    return [DeviceAttributes(f"{_TASK}/device:{kind}:{index}", kind) for kind, index in kinds]


def list_local_devices(session_config: Message | None = None) -> list[DeviceAttributes]:
    found = session_devices(session_config)
    return [dataclasses.replace(device, name=device.name.removeprefix(_TASK)) for device in found]
