"""Makes the public functions that are exactly one op."""

from collections.abc import Callable
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.dispatch import apply
from tfcompat._src.graph.overloads import overloadable

Function = Callable[..., Any]


def _named(function: Function, name: str, op_name: str) -> Function:
    function.__name__ = function.__qualname__ = name
    return overloadable(function)


def of_x(public_name: str, op_name: str) -> Function:
    op = getattr(raw, op_name)

    def function(x: Any, name: str | None = None) -> Any:
        return apply(op, (x,), {}, name)

    return _named(function, public_name, op_name)


def of_x_and_y(public_name: str, op_name: str, default_name: str | None = None) -> Function:
    op = getattr(raw, op_name)

    def function(x: Any, y: Any, name: str | None = None) -> Any:
        return apply(op, (x, y), {}, name or default_name)

    return _named(function, public_name, op_name)
