"""Where Python 2.7 on a 64-bit machine put the keys of a dictionary or a set, which is the order that they came in."""

import math
import numbers
from collections.abc import Hashable, Iterable

_WORD = 2**64 - 1


def _of_text(codes: bytes | list[int]) -> int:
    value = codes[0] << 7 if codes else 0
    for code in codes:
        value = (value * 1000003 ^ code) & _WORD
    return value ^ len(codes)


def _of_tuple(items: tuple[object, ...]) -> int | None:
    value, factor = 0x345678, 1000003
    for left, item in zip(reversed(range(len(items))), items):
        if (part := old_hash(item)) is None:
            return None
        value, factor = (value ^ part) * factor & _WORD, factor + 82520 + 2 * left
    return value + 97531


def _of_number(number: numbers.Real) -> int | None:
    if isinstance(number, numbers.Integral) or float(number).is_integer():
        return int(math.copysign(1, whole := int(number))) * (abs(whole) % _WORD)  # type: ignore[call-overload]
    if not math.isfinite(number):
        return None
    fraction, exponent = math.frexp(number)
    low, high = math.modf(fraction * 2**31)
    return int(high) + int(low * 2**31) + (exponent << 15)


def old_hash(key: object) -> int | None:
    """Unsigned. None for a key that is not made of text and numbers: most such were hashed by their address."""
    value: int | None = None
    if isinstance(key, str):
        value = _of_text(key.encode() if key.isascii() else list(map(ord, key)))
    elif isinstance(key, bytes):
        value = _of_text(bytes(memoryview(key)))
    elif isinstance(key, tuple):
        value = _of_tuple(key)
    elif isinstance(key, numbers.Real):
        value = _of_number(key)
    return None if value is None else min(value & _WORD, _WORD - 1)  # -1 meant an error


class HashTable:
    """Places its keys only once their order is asked for."""

    def __init__(self, room: int = 0) -> None:
        self.waiting: list[Hashable] = []  # new keys go here
        self.is_arbitrary = False  # whether some key has no known hash
        self._size = max(8, 1 << room.bit_length())
        self._places: dict[Hashable, tuple[int, int]] = {}  # each key's slot and hash
        self._keys: dict[int, Hashable] = {}
        self._vacated: set[int] = set()

    def keys(self) -> list[Hashable]:
        self._settle()
        return list(map(self._keys.__getitem__, sorted(self._keys)))

    def remove(self, key: Hashable) -> None:
        self._settle()
        slot, _ = self._places.pop(key)
        del self._keys[slot]
        self._vacated.add(slot)

    def expect(self, count: int) -> None:
        """Grows ahead of a merge with so many keys."""
        self._settle()
        if self._is_full(count):
            self._resize(2 * (len(self._keys) + count))

    def tidy(self) -> None:
        """Starts anew if many slots are vacated."""
        if len(self._vacated) * 5 >= self._size - 1:
            self._grow()

    def _is_full(self, more: int = 0) -> bool:
        return (len(self._keys) + len(self._vacated) + more) * 3 >= self._size * 2

    def _settle(self) -> None:
        waiting, self.waiting = self.waiting, []
        for key in waiting:
            if (value := old_hash(key)) is None:
                self.is_arbitrary, value = True, hash(key) & _WORD
            self._place(key, value)
            if self._is_full():
                self._grow()

    def _place(self, key: Hashable, value: int) -> None:
        slot, rest = value % self._size, value
        while slot in self._keys:
            slot, rest = (5 * slot + rest + 1) % self._size, rest >> 5
        self._vacated.discard(slot)
        self._keys[slot], self._places[key] = key, (slot, value)

    def _grow(self) -> None:
        self._resize(len(self._keys) * (2 if len(self._keys) > 50_000 else 4))

    def _resize(self, room: int) -> None:
        keys = self.keys()
        self._size, self._keys, self._vacated = max(8, 1 << room.bit_length()), {}, set()
        for key in keys:
            self._place(key, self._places[key][1])


def table_of(keys: Iterable[Hashable], room: int = 0) -> HashTable:
    table = HashTable(room)
    table.waiting += keys
    return table
