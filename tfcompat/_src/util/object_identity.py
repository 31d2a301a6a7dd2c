"""A dictionary and a set that tell their keys apart with `is`, so that tensors and variables can be keys."""

from collections.abc import Iterable, Iterator, MutableMapping, MutableSet, Set
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class ObjectIdentityDictionary(MutableMapping[Key, Value]):
    """A dictionary whose keys match only themselves, and need no hash."""

    def __init__(self) -> None:
        self._pairs: dict[int, tuple[Key, Value]] = {}

    def __getitem__(self, key: Key) -> Value:
        if id(key) not in self._pairs:
            raise KeyError(key)
        return self._pairs[id(key)][1]

    def __setitem__(self, key: Key, value: Value) -> None:
        self._pairs[id(key)] = key, value

    def __delitem__(self, key: Key) -> None:
        if self._pairs.pop(id(key), None) is None:
            raise KeyError(key)

    def __iter__(self) -> Iterator[Key]:
        return (key for key, _ in self._pairs.values())

    def __len__(self) -> int:
        return len(self._pairs)


class ObjectIdentitySet(MutableSet[Key]):
    """A set whose items match only themselves, and need no hash."""

    def __init__(self, items: Iterable[Key] = ()) -> None:
        self._items = {id(item): item for item in items}

    def __contains__(self, item: object) -> bool:
        return id(item) in self._items

    def __iter__(self) -> Iterator[Key]:
        return iter(list(self._items.values()))

    def __len__(self) -> int:
        return len(self._items)

    def add(self, value: Key) -> None:
        self._items[id(value)] = value

    def discard(self, value: Key) -> None:
        self._items.pop(id(value), None)

    def update(self, items: Iterable[Key]) -> None:
        self._items.update((id(item), item) for item in items)

    def intersection(self, items: Iterable[Key]) -> Set[Key]:
        return self & ObjectIdentitySet(items)

    def difference(self, items: Iterable[Key]) -> Set[Key]:
        return self - ObjectIdentitySet(items)
