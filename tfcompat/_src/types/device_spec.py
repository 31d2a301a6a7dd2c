"""Device names such as `/job:worker/task:0/device:GPU:1`, whole or in part."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from tfcompat._src.types import switches

if TYPE_CHECKING:
    from google.protobuf.message import Message

_FIELDS = ("job", "replica", "task", "device_type", "device_index")
_SHORT_TYPES = ("CPU", "GPU", "TPU", "CUSTOM", "EPU")


@functools.lru_cache(maxsize=1024)
def _parse(spec: str) -> tuple[Any, ...]:
    fields: dict[str, Any] = dict.fromkeys(_FIELDS)
    for part in filter(None, spec.split("/")):
        key, *values = part.split(":")
        if key in ("job", "replica", "task") and len(values) == 1:
            fields[key] = values[0]
            continue
        if key == "device" and len(values) in (1, 2):
            key, *values = values
        elif key.upper() not in _SHORT_TYPES or len(values) > 1:
            raise ValueError(f"Unknown attribute '{key}' is encountered while parsing the device spec: '{spec}'.")
        elif key.upper() in _SHORT_TYPES:
            key = key.upper()
        if fields["device_type"] is not None:
            raise ValueError(f"Multiple device types are not allowed while parsing the device spec: {spec}.")
        fields["device_type"] = key
        fields["device_index"] = int(values[0]) if values and values[0] != "*" else None
    return tuple(fields.values())


def _normalize(field: str, value: str | int | None) -> str | int | None:
    if value is None:
        return None
    if field == "device_type":
        return value.upper() if value in ("cpu", "gpu") else str(value)
    return str(value) if field == "job" else int(value)


class DeviceSpecV2:
    """An immutable device name in which any part may be left open."""

    job: str | None
    replica: int | None
    task: int | None
    device_type: str | None
    device_index: int | None

    def __init__(
        self,
        job: str | None = None,
        replica: int | str | None = None,
        task: int | str | None = None,
        device_type: str | None = None,
        device_index: int | str | None = None,
    ) -> None:
        self._assign((job, replica, task, device_type, device_index))

    def _assign(self, values: tuple[Any, ...]) -> None:
        vars(self).update((field, _normalize(field, value)) for field, value in zip(_FIELDS, values, strict=True))

    def _merged(self, other: DeviceSpecV2) -> tuple[Any, ...]:
        return tuple(getattr(self if getattr(other, field) is None else other, field) for field in _FIELDS)

    @classmethod
    def from_string(cls, spec: str | None) -> Self:
        return cls(*_parse(spec or ""))

    def parse_from_string(self, spec: str) -> Self:
        return self.from_string(spec)

    def make_merged_spec(self, dev: DeviceSpecV2) -> Self:
        """A new spec with the parts of `dev`, and this one's where `dev` leaves them open."""
        return type(self)(*self._merged(dev))

    def replace(self, **kwargs: Any) -> Self:
        return type(self)(**{field: getattr(self, field) for field in _FIELDS} | kwargs)

    def to_string(self) -> str:
        text = "".join(f"/{field}:{getattr(self, field)}" for field in _FIELDS[:3] if getattr(self, field) is not None)
        if self.device_type is not None:
            text += f"/device:{self.device_type}:{'*' if self.device_index is None else self.device_index}"
        return text

    def __setattr__(self, name: str, value: str | int | None) -> None:
        raise AttributeError(f"A DeviceSpec cannot be changed; use spec.replace({name}=...).")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.to_string() == other.to_string()

    def __hash__(self) -> int:
        return hash(self.to_string())

    def __repr__(self) -> str:
        return f"<DeviceSpec({', '.join(f'{field}={getattr(self, field)}' for field in _FIELDS)})>"


class DeviceSpecV1(DeviceSpecV2):
    """TensorFlow 1's device name, which can be changed in place."""

    def __setattr__(self, name: str, value: str | int | None) -> None:
        vars(self)[name] = _normalize(name, value) if name in _FIELDS else value

    def parse_from_string(self, spec: str) -> Self:
        self._assign(_parse(spec or ""))
        return self

    def merge_from(self, dev: DeviceSpecV2) -> None:
        self._assign(self._merged(dev))


def canonical_name(device: str | DeviceSpecV2 | None) -> str:
    """The standard spelling of a device name."""
    return (device if isinstance(device, DeviceSpecV2) else DeviceSpecV2.from_string(device)).to_string()


def is_device_spec(obj: object) -> bool:
    return isinstance(obj, DeviceSpecV2)


def check_valid(spec: str) -> None:
    DeviceSpecV2.from_string(spec)


def merge_device(spec: str | DeviceSpecV2 | None) -> Callable[[Any], DeviceSpecV2]:
    """A device function that fills the open parts of an op's device from `spec`."""
    outer = DeviceSpecV2.from_string(canonical_name(spec))

    def merge(node_def: Message) -> DeviceSpecV2:
        kind = DeviceSpecV2 if switches.tf2 else DeviceSpecV1
        return kind(*outer._merged(DeviceSpecV2.from_string(node_def.device)))

    return merge
