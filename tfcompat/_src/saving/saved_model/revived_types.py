"""Classes that libraries register, so that their objects come back from a SavedModel as themselves."""

from __future__ import annotations

from collections.abc import Callable, KeysView, Sequence
from typing import Any, TypeAlias

from tfcompat._src.protos import messages

Setter: TypeAlias = Callable[[Any, str, Any], object]


class VersionedTypeRegistration:
    """One version of a class: `object_factory` makes an object from its message, and `setter` gives it a child."""

    def __init__(
        self,
        object_factory: Callable[[messages.SavedUserObject], object],
        version: int,
        min_producer_version: int,
        min_consumer_version: int,
        bad_consumers: Sequence[int] | None = None,
        setter: Setter = setattr,
    ) -> None:
        self.from_proto, self.version, self.setter = object_factory, version, setter
        self.identifier: str | None = None
        self._oldest_writer = min_producer_version
        self._written = {"producer": version, "min_consumer": min_consumer_version, "bad_consumers": bad_consumers}

    def to_proto(self) -> messages.SavedUserObject:
        return messages.SavedUserObject(identifier=self.identifier, version=self._written)

    def should_load(self, proto: messages.SavedUserObject) -> bool:
        stored = proto.version
        may_read = self.version >= stored.min_consumer and self.version not in stored.bad_consumers
        return may_read and proto.identifier == self.identifier and stored.producer >= self._oldest_writer


_registered: dict[str, tuple[Callable[[object], bool], list[VersionedTypeRegistration]]] = {}


def register_revived_type(
    identifier: str, predicate: Callable[[object], bool], versions: Sequence[VersionedTypeRegistration]
) -> None:
    """Objects that satisfy `predicate` are saved under `identifier`, and loaded by the newest version that can."""
    if not versions or len({each.version for each in versions}) < len(versions):
        raise AssertionError(f"The type {identifier} needs at least one registration, and at most one per version.")
    for each in versions:
        each.identifier = identifier
    _registered[identifier] = predicate, sorted(versions, key=lambda each: -each.version)


def registered_identifiers() -> KeysView[str]:
    """The identifiers of the registered classes."""
    return _registered.keys()


def _reader_of(proto: messages.SavedUserObject) -> VersionedTypeRegistration | None:
    _, versions = _registered.get(proto.identifier, (None, []))
    return next((each for each in versions if each.should_load(proto)), None)


def get_setter(proto: messages.SavedUserObject) -> Setter | None:
    """What gives a stored object of a registered class its children; None for other objects."""
    return None if (reader := _reader_of(proto)) is None else reader.setter


def serialize(obj: object) -> messages.SavedUserObject | None:
    """The message for an object of a registered class, or None."""
    return next((versions[0].to_proto() for fits, versions in _registered.values() if fits(obj)), None)


def deserialize(proto: messages.SavedUserObject) -> tuple[object, Setter] | None:
    """A new object of a registered class with its setter, or None."""
    return None if (reader := _reader_of(proto)) is None else (reader.from_proto(proto), reader.setter)
