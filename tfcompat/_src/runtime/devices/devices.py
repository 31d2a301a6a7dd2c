"""The devices that programs list and configure. Listing CPUs does not start JAX's backend."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tfcompat._src.process import accelerators as machine
from tfcompat._src.runtime.devices import backend
from tfcompat._src.types.checks import invalid

if TYPE_CHECKING:
    from google.protobuf.message import Message

_MEGABYTE = 2**20


class PhysicalDevice(NamedTuple):
    """The CPU or an accelerator of this machine, with a name like "/physical_device:GPU:0"."""

    name: str
    device_type: str


class LogicalDevice(NamedTuple):
    """A device that ops can be placed on, with a name like "/device:CPU:1" that `tf.device` takes."""

    name: str
    device_type: str


class LogicalDeviceConfiguration(NamedTuple):
    """One logical device for `set_logical_device_configuration`. For a CPU its fields must be None. For a
    GPU, `memory_limit` is in megabytes, and the others have no effect.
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


_memory_fraction = 1.0  # the smallest that the program has asked for
_memory_growth: dict[PhysicalDevice, bool] = {}
_accelerator_limits: dict[PhysicalDevice, list[LogicalDeviceConfiguration]] = {}


def _accelerators(device_type: str | None, chosen: backend.Chosen = None) -> list[tuple[str, int]]:
    """The kind and the logical index of each that is in use."""
    if device_type == "CPU":
        return []
    return [(backend.physical_kinds()[position], index) for index, position in enumerate(backend.positions(chosen))]


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The one CPU and every accelerator that JAX finds, or only those of a type such as "GPU".

    Listing CPUs or NVIDIA's GPUs does not start JAX, so they can still be configured afterwards.

    >>> tf.config.list_physical_devices("CPU")
    [PhysicalDevice(name='/physical_device:CPU:0', device_type='CPU')]
    """
    found = backend.physical_kinds() if device_type != "CPU" else []
    kinds = [("CPU", 0), *((kind, i) for i, kind in enumerate(found))]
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
    if device_type == "CPU" or not (kinds := backend.physical_kinds()) or device_type not in (None, kinds[0]):
        return
    indices = tuple(_index(device) for device in chosen if device.device_type != "CPU")
    if backend.has_started() and indices != backend.positions():
        raise RuntimeError("Visible devices cannot be modified after being initialized")
    backend.set_visible(indices)


def get_memory_growth(device: PhysicalDevice) -> bool | None:
    """What `set_memory_growth` was last given for this device, or None."""
    _require_known(device)
    return _memory_growth.get(device)


def set_memory_growth(device: PhysicalDevice, enable: bool) -> None:
    """Only remembered: a GPU's memory is always taken as it is needed, unless XLA_PYTHON_CLIENT_PREALLOCATE is set."""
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
    """Splits the CPU into that many XLA devices, or limits a GPU's memory. The smallest limit holds for every GPU."""
    _require_known(device)
    if device.device_type != "CPU":
        if len(logical_devices) != 1:
            raise ValueError("Only the CPU can be split into logical devices; XLA does not split an accelerator.")
        if backend.has_started() and _accelerator_limits.get(device) != list(logical_devices):
            raise RuntimeError("Virtual devices cannot be modified after being initialized")
        _accelerator_limits[device] = list(logical_devices)
        if (megabytes := logical_devices[0].memory_limit) and (sizes := machine.card_sizes()):
            _limit_memory(megabytes * _MEGABYTE / sizes[_index(device)])
        return
    if any(each != LogicalDeviceConfiguration() for each in logical_devices):
        raise ValueError(
            "Setting a memory limit, priority or ordinal on CPU virtual devices is currently not supported"
        )
    backend.set_cpu_count(len(logical_devices))


def _limit_memory(fraction: float) -> None:
    global _memory_fraction
    if fraction >= _memory_fraction:
        return
    _memory_fraction = fraction
    if not backend.has_started():
        machine.limit_memory(fraction)
    elif backend.all_accelerators():
        message = "The limit on GPU memory has no effect, since it comes after the first op. Set it earlier."
        warnings.warn(message, RuntimeWarning, stacklevel=5)


def get_logical_device_configuration(device: PhysicalDevice) -> list[LogicalDeviceConfiguration] | None:
    """What `set_logical_device_configuration` was given for this device, or None."""
    return (
        [LogicalDeviceConfiguration()] * backend.cpu_count
        if device.device_type == "CPU" and backend.cpu_count
        else _accelerator_limits.get(device)
    )


def configure_for_session(config: Message) -> backend.Chosen:
    """Applies a ConfigProto's limit on memory, and returns the accelerators that its Session may use."""
    if config.gpu_options.per_process_gpu_memory_fraction > 0 and backend.may_accelerate:
        _limit_memory(config.gpu_options.per_process_gpu_memory_fraction)
    return _chosen_by(config)


def _chosen_by(config: Message | None) -> backend.Chosen:
    if config is None or not (kinds := backend.physical_kinds()):
        return None
    chosen = backend.positions()
    if listed := config.gpu_options.visible_device_list:
        parts = [part.strip() for part in listed.split(",")]
        if len(set(parts)) < len(parts) or not all(part.isdecimal() and int(part) < len(kinds) for part in parts):
            raise invalid(
                f"visible_device_list is {listed!r}, but must name each of the {len(kinds)} GPUs at most once."
            )
        chosen = tuple(map(int, parts))
    return chosen[: dict(config.device_count).get(kinds[0])]


def session_devices(config: Message | None) -> list[DeviceAttributes]:
    counts = dict(config.device_count) if config is not None else {}
    kinds = [("CPU", index) for index in range(counts.get("CPU", backend.cpu_count or 1))]
    kinds += _accelerators(None, _chosen_by(config))
    return [DeviceAttributes(f"{backend.TASK}/device:{kind}:{index}", kind) for kind, index in kinds]


def list_local_devices(session_config: Message | None = None) -> list[DeviceAttributes]:
    found = session_devices(session_config)
    return [dataclasses.replace(device, name=device.name.removeprefix(backend.TASK)) for device in found]
