"""Python 2's operators, which translated code calls."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tfcompat._src.cli.python2.dictionaries import argument_of, in_order, literal
from tfcompat._src.cli.python2.methods import method
from tfcompat._src.cli.python2.ordering import cmp
from tfcompat._src.cli.python2.sets import OldSet
from tfcompat._src.cli.python2.text import (
    Bytes,
    as_str,
    for_formatting,
    print_function,
    print_statement,
    text_or_bytes,
    to_str,
)

__all__ = ["OldSet", "argument_of", "in_order", "literal", "method", "print_function", "print_statement", "to_str"]

KEY = np.s_  # gives back what it is indexed with

Operator = Callable[[Any, Any], Any]


def _is_whole(value: object) -> bool:
    if isinstance(value, (np.ndarray, np.generic, list, tuple)):
        return np.asarray(value).dtype.kind in "biu"
    return isinstance(value, int)


def divide(left: Any, right: Any) -> Any:
    """`/` floors integers, NumPy's too. Tensors, dimensions and the program's classes have `__div__`."""
    for owner, other, name in ((left, right, "__div__"), (right, left, "__rdiv__")):
        if hasattr(type(owner), name) and (result := getattr(owner, name)(other)) is not NotImplemented:
            return result
    return left // right if _is_whole(left) and _is_whole(right) else left / right


def divide_in_place(left: Any, right: Any) -> Any:
    if hasattr(type(left), "__idiv__"):
        return left.__idiv__(right)
    if hasattr(type(left), "__div__") or hasattr(type(right), "__rdiv__"):
        return divide(left, right)
    return (operator.ifloordiv if _is_whole(left) and _is_whole(right) else operator.itruediv)(left, right)


def divide_item(holder: Any, key: object, right: object) -> None:
    holder[key] = divide_in_place(holder[key], right)


def modulo(left: Any, right: Any) -> Any:
    if isinstance(left, str):
        right = tuple(map(for_formatting, right)) if isinstance(right, tuple) else for_formatting(right)
    return left % right


def add(left: Any, right: Any) -> Any:
    if isinstance(left, bytes) and isinstance(right, str):
        left = text_or_bytes(left)
    elif isinstance(left, str) and isinstance(right, bytes):
        right = text_or_bytes(right)
    return left + right


def _ordering(compare: Operator) -> Operator:
    def ordered(left: object, right: object) -> object:
        try:
            return compare(left, right)
        except TypeError:
            return compare(cmp(left, right), 0)

    return ordered


def _on_text(compare: Operator) -> Operator:
    def compared(left: object, right: object) -> object:
        if isinstance(left, (str, bytes)) and isinstance(right, (str, bytes)):
            return compare(as_str(left), as_str(right))
        return compare(left, right)

    return compared


lt, le, gt, ge = map(_ordering, (operator.lt, operator.le, operator.gt, operator.ge))
eq, ne = map(_on_text, (operator.eq, operator.ne))


def is_in(item: object, holder: Any) -> bool:
    if isinstance(item, (str, bytes)) and isinstance(holder, (str, bytes)):
        return as_str(item) in as_str(holder)  # type: ignore[operator]
    return item in holder or (type(item) is bytes and Bytes(item) in holder)


def members(owner: object, view: str) -> object:
    return list(getattr(owner, view)()) if isinstance(owner, dict) else method(owner, view)()


def is_not_in(item: object, holder: object) -> bool:
    return not is_in(item, holder)


def message_of(owner: Any) -> object:
    if isinstance(owner, BaseException) and not hasattr(owner, "message"):
        return owner.args[0] if len(owner.args) == 1 else ""
    return owner.message


def with_special_methods(cls: type) -> type:
    """Gives a class the special methods under the names that Python 3 looks for."""
    own = dict(vars(cls))
    for old, new in (("next", "__next__"), ("__nonzero__", "__bool__")):
        if callable(own.get(old)) and new not in own:
            setattr(cls, new, own[old] if old == "next" else lambda self: bool(self.__nonzero__()))
    for name in ("lt", "le", "gt", "ge", "eq") if "__cmp__" in own else ():
        if f"__{name}__" not in own:
            test = getattr(operator, name)
            setattr(cls, f"__{name}__", lambda self, other, test=test: test(self.__cmp__(other), 0))
    if "__eq__" in own and own.get("__hash__", 0) is None:  # Python 3 takes it from a class that has `__eq__`
        cls.__hash__ = cls.__mro__[1].__hash__  # type: ignore[method-assign]
    return cls
