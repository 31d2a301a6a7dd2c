"""Containers of trackable objects that refuse, at once, any change that a checkpoint could not follow."""

from __future__ import annotations

import collections.abc
from collections.abc import Iterable, Iterator
from typing import Any

from tfcompat._src.variables.containers import TrackableDataStructure


class List(TrackableDataStructure, collections.abc.Sequence):  # type: ignore[type-arg]
    """A sequence of trackable objects that can only grow."""

    def __init__(self, *args: Iterable[Any]) -> None:
        self._storage: list[Any] = []
        self.extend(list(*args))

    @property
    def _values(self) -> Iterable[Any]:
        return self._storage

    def append(self, value: object) -> None:
        self._storage.append(self._track_value(value, str(len(self._storage))))

    def extend(self, values: Iterable[Any]) -> None:
        for value in list(values):
            self.append(value)

    def copy(self) -> List:
        return type(self)(self._storage)

    def __getitem__(self, key: int | slice) -> Any:
        return self._storage[key]

    def __len__(self) -> int:
        return len(self._storage)

    def __add__(self, other: list[Any]) -> list[Any]:
        return self._storage + list(other)

    def __radd__(self, other: list[Any]) -> list[Any]:
        return other + self._storage

    def __iadd__(self, values: Iterable[object]) -> List:  # type: ignore[misc]
        self.extend(values)
        return self

    def __mul__(self, count: int) -> list[Any]:
        return self._storage * count

    __rmul__ = __mul__

    def __imul__(self, count: int) -> List:
        if count <= 0:
            raise ValueError(f"List only supports append, and multiplying in place by {count} removes elements.")
        return self.__iadd__(self._storage * (count - 1))

    def __repr__(self) -> str:
        return f"List({self._storage!r})"


class Mapping(TrackableDataStructure, collections.abc.Mapping):  # type: ignore[type-arg]
    """A mapping from strings to trackable objects that can only grow."""

    __hash__, __eq__ = object.__hash__, object.__eq__

    def __init__(self, *args: Iterable[Any], **kwargs: object) -> None:
        self._storage: dict[str, Any] = {}
        self.update(*args, **kwargs)

    @property
    def _values(self) -> Iterable[Any]:
        return [self._storage[key] for key in sorted(self._storage)]

    def __setitem__(self, key: str, value: object) -> None:
        if not isinstance(key, str):
            raise TypeError(f"Mapping accepts only string keys, but got a key {key!r}.")
        if self._storage.get(key, value) is not value:
            raise ValueError(f"Mappings are append-only, and the key '{key}' already has a value.")
        self._storage[key] = self._track_value(value, key)

    def update(self, *args: Iterable[Any], **kwargs: object) -> None:
        for key, value in dict(*args, **kwargs).items():
            self[key] = value

    def __getitem__(self, key: str) -> Any:
        return self._storage[key]

    def __len__(self) -> int:
        return len(self._storage)

    def __iter__(self) -> Iterator[str]:
        return iter(self._storage)

    def __repr__(self) -> str:
        return f"Mapping({self._storage!r})"
