"""Python 2's `set`, which had the same order in every run. Programs numbered their vocabularies by it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator
from collections.abc import Set as AbstractSet
from typing import Self

from tfcompat._src.cli.python2 import dictionaries
from tfcompat._src.cli.python2.hash_table import HashTable

Keys = Iterable[Hashable]


def _in_order(keys: Keys) -> Keys:
    return dictionaries.in_order(keys)  # type: ignore[return-value]


def _operator(method: Callable[[OldSet, Keys], OldSet | None], is_reflected: bool = False) -> Callable[..., OldSet]:
    def apply(self: OldSet, other: object) -> OldSet:
        if not isinstance(other, (set, frozenset)):
            return NotImplemented
        result = method(OldSet(other), self) if is_reflected else method(self, other)
        return self if result is None else result

    return apply


class _AnySet(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, set) if cls is OldSet else super().__instancecheck__(value)


class OldSet(set[Hashable], metaclass=_AnySet):
    """A set that also keeps Python 2's table, and is gone through in its order."""

    __slots__ = ("_table", "_to_pop")
    _table: HashTable
    _to_pop: list[Hashable]

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        made = super().__new__(cls)
        made._table, made._to_pop = HashTable(), []
        return made

    def __init__(self, keys: Keys = ()) -> None:
        OldSet.update(self, keys)

    def __iter__(self) -> Iterator[Hashable]:
        keys = self._table.keys()
        return iter(keys) if len(keys) == len(self) else super().__iter__()  # a library went past our methods

    def __repr__(self) -> str:
        return f"{'set' if type(self) is OldSet else type(self).__name__}({list(self)})"

    def __reduce__(self) -> tuple[object, ...]:
        return set if type(self) is OldSet else type(self), (list(self),), getattr(self, "__dict__", None)

    def copy(self) -> OldSet:
        made = OldSet.__new__(type(self))
        OldSet.update(made, self)
        return made

    def add(self, key: Hashable) -> None:
        if key not in self:
            super().add(key)
            self._table.waiting.append(key)

    def discard(self, key: object) -> None:
        if key in self:
            OldSet.remove(self, key)

    def remove(self, key: Hashable) -> None:
        super().remove(key)
        self._table.remove(frozenset(key) if isinstance(key, set) else key)

    def pop(self) -> Hashable:
        while self:
            self._to_pop = self._to_pop or self._table.keys()[::-1]
            if (key := self._to_pop.pop()) in self:
                OldSet.remove(self, key)
                return key
        return super().pop()

    def clear(self) -> None:
        super().clear()
        self._table = HashTable()

    def update(self, *others: Keys) -> None:
        for other in others:
            if isinstance(other, (set, frozenset)) or type(other) is dict:
                self._table.expect(len(other))
            new = list(itertools.filterfalse(self.__contains__, dict.fromkeys(_in_order(other))))
            super().update(new)
            self._table.waiting += new

    def difference_update(self, *others: Iterable[object]) -> None:
        for other in others:
            for key in set(other):
                OldSet.discard(self, key)
            self._table.tidy()

    def intersection_update(self, *others: Keys) -> None:  # type: ignore[override]
        kept = self.intersection(*others)
        super().intersection_update(kept)
        self._table = kept._table

    def symmetric_difference_update(self, other: Keys) -> None:
        for key in list(_in_order(other if isinstance(other, (set, frozenset, dict)) else OldSet(other))):
            (OldSet.remove if key in self else OldSet.add)(self, key)

    def union(self, *others: Keys) -> OldSet:  # type: ignore[override]
        made = self.copy()
        made.update(*others)
        return made

    def intersection(self, *others: Keys) -> OldSet:  # type: ignore[override]
        made = self if others else self.copy()
        for other in others:
            if isinstance(other, AbstractSet) and len(other) > len(made):
                made = OldSet(filter(other.__contains__, made))
            else:
                made = OldSet(filter(made.__contains__, _in_order(other)))
        return made

    def difference(self, *others: Iterable[object]) -> OldSet:
        if others and isinstance(first := others[0], (set, frozenset, dict)):
            made, others = OldSet(itertools.filterfalse(first.__contains__, self)), others[1:]
        else:
            made = self.copy()
        made.difference_update(*others)
        return made

    def symmetric_difference(self, other: Keys) -> OldSet:  # type: ignore[override]
        made = OldSet(other)
        made.symmetric_difference_update(self)
        return made

    __or__, __ror__ = _operator(union), _operator(union, True)  # type: ignore[assignment]
    __and__, __rand__ = _operator(intersection), _operator(intersection, True)  # type: ignore[assignment]
    __sub__, __rsub__ = _operator(difference), _operator(difference, True)  # type: ignore[assignment]
    __xor__, __rxor__ = _operator(symmetric_difference), _operator(symmetric_difference, True)  # type: ignore[assignment]
    __ior__ = _operator(update)
    __iand__ = _operator(intersection_update)
    __isub__ = _operator(difference_update)
    __ixor__ = _operator(symmetric_difference_update)
