"""Tells the type checker what it cannot see."""

from typing import TypeVar, cast

_Value = TypeVar("_Value")


def not_none(value: _Value | None) -> _Value:
    """`value` itself, where None is ruled out elsewhere or is for the callee to refuse. Nothing is checked.

    Many required arguments default to None only because they have a second name, or follow one that has.
    """
    return cast(_Value, value)
