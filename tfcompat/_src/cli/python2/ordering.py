"""Python 2 could order any two values: None, then numbers, then the rest by the name of their type."""

import functools
import numbers
from collections.abc import Callable, Iterable
from typing import Any

from tfcompat._src.cli.python2.text import as_str

_PLAIN = (type(None), numbers.Number, str, bytes, list, tuple, dict)

Key = Callable[[Any], object] | None


def _rank(value: object) -> tuple[int, str]:
    return (0, "") if value is None else (1, "") if isinstance(value, numbers.Number) else (2, type(value).__name__)


def cmp(left: Any, right: Any) -> int:
    """-1, 0 or 1. Tensors and arrays keep their own errors."""
    left, right = as_str(left), as_str(right)
    try:
        return int(left > right) - int(left < right)
    except TypeError:
        if not all(isinstance(each, _PLAIN) for each in (left, right)):
            raise
    if _rank(left) != _rank(right) or left is None:
        return cmp(_rank(left), _rank(right))
    if isinstance(left, dict):
        return cmp(len(left), len(right)) or cmp(old_sorted(left.items()), old_sorted(right.items()))
    return next(filter(None, (cmp(a, b) for a, b in zip(left, right) if a != b)), cmp(len(left), len(right)))


def _by_comparison(compare: Callable[[Any, Any], int], key: Key) -> Key:
    wrap = functools.cmp_to_key(compare)
    return (lambda value: wrap(key(value))) if key else wrap


def _in_any_order(choose: Callable[..., Any], values: Iterable[object], key: Key, **options: object) -> Any:
    values = list(values)
    try:
        return choose(values, key=key, **options)
    except TypeError:
        return choose(values, key=_by_comparison(cmp, key), **options)


def old_sorted(
    values: Iterable[object], cmp: Callable[[Any, Any], int] | None = None, key: Key = None, reverse: bool = False
) -> list[object]:
    return _in_any_order(sorted, values, _by_comparison(cmp, key) if cmp else key, reverse=reverse)


def extreme(choose: Callable[..., object], *values: Any, key: Key = None) -> object:
    """`choose` is `min` or `max`."""
    return _in_any_order(choose, values[0] if len(values) == 1 else values, key)
