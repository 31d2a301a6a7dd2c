"""Python 2 had one type for text and bytes. Here it is `str` where it is plainly text, and `Bytes` elsewhere."""

from __future__ import annotations

import re
import sys
import weakref
from collections.abc import Iterator
from typing import IO, SupportsIndex

_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\udc80-\udcff]")  # the last range stands for bytes that are not UTF-8


def as_str(value: object) -> object:
    """Bytes as text, without loss. Anything else as it is."""
    return bytes.decode(value, "utf-8", "surrogateescape") if isinstance(value, bytes) else value


def as_bytes(value: object) -> object:
    return value.encode("utf-8", "surrogateescape") if isinstance(value, str) else value


class Bytes(bytes):
    """Bytes that equal the same text, print as it, and are made of characters."""

    def __str__(self) -> str:
        return self.decode("utf-8", "surrogateescape")

    def __format__(self, specification: str) -> str:
        return format(str(self), specification)

    def __eq__(self, other: object) -> bool:
        return bytes.__eq__(self, as_bytes(other))

    def __ne__(self, other: object) -> bool:
        return bytes.__ne__(self, as_bytes(other))

    def __hash__(self) -> int:
        return hash(str(self))

    def __getitem__(self, index: SupportsIndex | slice) -> Bytes:  # type: ignore[override]
        found = bytes.__getitem__(self, index)
        return Bytes([found] if isinstance(found, int) else found)

    def __iter__(self) -> Iterator[Bytes]:  # type: ignore[override]
        return (Bytes([each]) for each in bytes.__iter__(self))

    def __add__(self, other: object) -> Bytes:
        return Bytes(b"".join([self, as_bytes(other)]))  # type: ignore[list-item]

    def __radd__(self, other: object) -> Bytes:
        return Bytes(b"".join([as_bytes(other), self]))  # type: ignore[list-item]


def text_or_bytes(data: bytes) -> str | Bytes:
    text = str(Bytes(data))
    return Bytes(data) if _CONTROL.search(text) else text


class _Float(float):
    def __str__(self) -> str:
        return to_str(float(self))


def for_formatting(value: object) -> object:
    """What `%s` and `{}` print as Python 2 did."""
    return _Float(value) if type(value) is float else as_str(value)


def to_str(value: object = "", *encoding: str, **options: str) -> str:
    """Python 2's `str` and `unicode`. A float has twelve digits."""
    if encoding or options:
        return str(as_bytes(value), *encoding, **options)  # type: ignore[call-overload]
    if isinstance(value, float) and type(value) is float:
        text = f"{value:.12g}"
        return text + ".0" * text.lstrip("-").isdigit()
    return str(as_str(value))


_owed_a_space: weakref.WeakSet[IO[str]] = weakref.WeakSet()


def print_statement(*values: object, end: str = "\n", file: IO[str] | None = None) -> None:
    """`end` is a space if the statement ended in a comma. That space is written only if more follows on the line."""
    file = file or sys.stdout
    for text in map(to_str, values):
        file.write(" " * (file in _owed_a_space) + text)
        (_owed_a_space.discard if text.endswith(("\n", "\t", "\r")) else _owed_a_space.add)(file)
    if end != " ":
        file.write(end)
        _owed_a_space.discard(file)


def print_function(*values: object, **options: object) -> None:
    print(*map(to_str, values), **options)  # type: ignore[call-overload]
