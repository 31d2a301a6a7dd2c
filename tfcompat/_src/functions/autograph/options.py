"""Whether AutoGraph is on in this thread, and with which optional rewrites."""

from __future__ import annotations

import contextlib
import enum
import threading
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias


class Feature(enum.Enum):
    """Optional rewrites. LISTS, NAME_SCOPES and AUTO_CONTROL_DEPS are not supported."""

    ALL = "ALL"
    ASSERT_STATEMENTS = "ASSERT_STATEMENTS"
    BUILTIN_FUNCTIONS = "BUILTIN_FUNCTIONS"
    EQUALITY_OPERATORS = "EQUALITY_OPERATORS"

    @classmethod
    def all(cls) -> tuple[Feature, ...]:
        return tuple(cls)

    @classmethod
    def all_but(cls, exclude: Feature | Iterable[Feature]) -> tuple[Feature, ...]:
        excluded = exclude if isinstance(exclude, (list, tuple, set)) else (exclude,)
        return tuple(each for each in cls if each is not cls.ALL and each not in excluded)

    @classmethod
    def as_set(cls, features: Features) -> frozenset[str]:
        chosen = () if features is None else (features,) if isinstance(features, Feature) else tuple(features)
        return frozenset(each.name for each in (cls if cls.ALL in chosen else chosen))


Features: TypeAlias = Feature | Iterable[Feature] | None


class Options(NamedTuple):
    features: frozenset[str] = frozenset()
    recursive: bool = True


class _Status(threading.local):
    options: Options | None = None  # None while conversion is off
    forbidden = False  # inside `do_not_convert`, as opposed to nobody having asked for it


current = _Status()


@contextlib.contextmanager
def status(options: Options | bool | None) -> Iterator[None]:
    """Turns conversion on or off for the length of a block. None is off even for `tf_convert`."""
    before = current.options, current.forbidden
    current.options = Options() if options is True else options or None
    current.forbidden = options is None or (options is False and current.forbidden)
    try:
        yield
    finally:
        current.options, current.forbidden = before
