"""Dictionaries stay today's own. When one is gone through, Python 2's order is worked out from that of insertion."""

import collections
import operator
import sys
from collections.abc import Hashable, Iterator
from typing import TypeGuard

from tfcompat._src.cli.python2.hash_table import HashTable, old_hash, table_of

Dict = dict[Hashable, object]

# Which arguments each function goes through, and the modules that it may come from. A bound method has none.
_CONSUMERS = {
    **dict.fromkeys("zip izip izip_longest chain product".split(), slice(None)),
    **dict.fromkeys("map imap".split(), slice(1, None)),
    **dict.fromkeys("filter ifilter reduce nlargest nsmallest".split(), slice(1, 2)),
    **dict.fromkeys("list tuple iter enumerate sorted min max sum cycle islice join extend deque".split(), slice(1)),
    **dict.fromkeys("combinations permutations OrderedDict iterkeys itervalues iteritems".split(), slice(1)),
}
_HOMES = (None, "builtins", "itertools", "functools", "_functools", "heapq", "collections", "six", "future.utils")
LONG_LITERAL = 8  # from so many keys on, a literal's table began larger than another's would grow
_LARGE, _MOST_REMEMBERED = 64, 8

_literals: dict[tuple[Hashable, ...], set[tuple[Hashable, ...]]] = {}  # their keys, by the first of them
_remembered: collections.OrderedDict[int, tuple[list[Hashable], HashTable, list[Hashable]]] = collections.OrderedDict()


def is_plain(value: object) -> TypeGuard[Dict]:
    """Whether it is a dictionary with no order of its own."""
    return getattr(type(value), "__iter__", None) is dict.__iter__


def literal(made: Dict) -> Dict:
    """Notes the keys of a long literal."""
    if all(type(key) in (str, int, float) for key in made):
        keys = tuple(made)
        _literals.setdefault(keys[:LONG_LITERAL], set()).add(keys)
    return made


def _literal_length(keys: list[Hashable]) -> int:
    candidates = _literals.get(tuple(keys[:LONG_LITERAL]), ())
    return max((len(each) for each in candidates if each == tuple(keys[: len(each)])), default=0)


def keys_of(owner: Dict) -> list[Hashable]:
    keys = list(owner)
    if len(keys) < 2 or old_hash(keys[0]) is None:
        return keys
    known, table, order = _remembered.pop(id(owner), ([], None, []))
    if table is None or len(known) > len(keys) or not all(map(operator.is_, known, keys)):
        known, table = [], HashTable(_literal_length(keys))
    if len(known) < len(keys):
        table.waiting += keys[len(known) :]
        order = table.keys()
    if len(keys) > _LARGE:
        _remembered[id(owner)] = keys, table, order
        if len(_remembered) > _MOST_REMEMBERED:
            _remembered.popitem(last=False)
    return list(keys if table.is_arbitrary else order)


def view(name: str, owner: Dict) -> Iterator[object]:
    """Its "keys", "values" or "items". A value is read when its turn comes."""
    keys = keys_of(owner)
    values = map(dict.__getitem__.__get__(owner), keys)
    return iter(keys) if name == "keys" else values if name == "values" else zip(keys, values)


def in_order(value: object) -> object:
    """A copy in Python 2's order of a dictionary, or of a set that a library made. Anything else as it is."""
    if is_plain(value):
        return dict(view("items", value))  # type: ignore[arg-type]
    if type(value) in (set, frozenset):  # its history is unknown, but any fixed one gives the same order in every run
        return table_of(sorted(value, key=lambda key: old_hash(key) or 0)).keys()  # type: ignore[call-overload]
    return value


def consumed(name: str | None, count: int) -> range:
    """The positions, among so many arguments, that a function of this name goes through."""
    if name not in _CONSUMERS or (name in ("min", "max") and count > 1):
        return range(0)
    return range(count)[_CONSUMERS[name]]


def argument_of(function: object, value: object) -> object:
    """`in_order`, unless the function only shares its name with one of `_CONSUMERS`."""
    home = getattr(function, "__module__", None)
    is_consumer = home in _HOMES or getattr(sys.modules.get(home or ""), "__package__", None) == __package__
    return in_order(value) if is_consumer else value
