"""Makes the public functions that are exactly one op."""

import inspect
from collections.abc import Callable
from typing import TypeVar

from tfcompat._src.graph import raw
from tfcompat._src.graph.dispatch import apply
from tfcompat._src.graph.overloads import Family, add_to_family, overloadable
from tfcompat._src.graph.tensor import Tensor, TensorLike

Function = Callable[..., Tensor]
Made = TypeVar("Made", bound=Callable[..., object])


def described(function: Made, name: str, *paragraphs: str) -> Made:
    """Gives a function that a factory made its public name and its help."""
    function.__name__ = function.__qualname__ = name
    function.__doc__ = "\n\n".join(map(inspect.cleandoc, paragraphs))
    return function


def of_x(public_name: str, op_name: str, *, doc: str = "") -> Function:
    """The elementwise function `public_name(x, name=None)`, with `doc` as its help."""
    op = getattr(raw, op_name)

    def function(x: TensorLike, name: str | None = None) -> Tensor:
        return apply(op, (x,), {}, name)

    add_to_family(Family.UNARY, public := overloadable(described(function, public_name, doc)))
    return public


def of_x_and_y(public_name: str, op_name: str, default_name: str | None = None, *, doc: str = "") -> Function:
    """The elementwise function `public_name(x, y, name=None)`, with `doc` as its help."""
    op = getattr(raw, op_name)

    def function(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
        return apply(op, (x, y), {}, name or default_name)

    add_to_family(Family.BINARY, public := overloadable(described(function, public_name, doc)))
    return public
