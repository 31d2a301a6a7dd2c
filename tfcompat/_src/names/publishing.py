"""What a function or class gets when it is first reached by one of TensorFlow's names."""

import functools
import inspect
import types

_PACKAGE = "tfcompat."


def hide_annotations(value: object) -> None:
    """Libraries compare our signatures with TensorFlow's, or copy them into code of their own."""
    if isinstance(value, type):
        for base in value.__mro__:
            _hide_in_class(base)
    elif isinstance(value, types.MethodType):
        hide_annotations(value.__func__)
    elif isinstance(value, types.FunctionType) and _is_ours(value):
        _hide_in_function(value)


def _is_ours(value: type | types.FunctionType) -> bool:
    return str(value.__module__).startswith(_PACKAGE)


def _hide_in_function(function: object) -> None:
    if not isinstance(function, types.FunctionType):
        return
    function.__annotations__ = {}
    if isinstance(inner := getattr(function, "__wrapped__", None), types.FunctionType) and _is_ours(inner):
        _hide_in_function(inner)
        if function.__code__.co_flags & inspect.CO_VARARGS:  # getfullargspec does not look inside a decorator
            vars(function)["__signature__"] = inspect.signature(function)


@functools.cache
def _hide_in_class(kind: type) -> None:
    for member in list(vars(kind).values()) if _is_ours(kind) else ():
        if isinstance(member, classmethod | staticmethod):
            member = member.__func__
        _hide_in_function(member.fget if isinstance(member, property) else member)
