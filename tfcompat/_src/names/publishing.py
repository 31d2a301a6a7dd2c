"""What a function or class gets when it is first reached by one of TensorFlow's names."""

import functools
import sys
import types
from typing import TYPE_CHECKING, cast

from tfcompat._src.names import generated_ops, records, table

if TYPE_CHECKING:
    from tfcompat._src.graph.registry import Op

_done: set[type] = set()


def published(value: object, target: table.Target) -> object:
    """What programs get for `value`, which was found at `target`."""
    if target.module == "tfcompat._src.graph.raw":
        return generated_ops.function_of(cast("Op", value))
    if isinstance(value, types.FunctionType) and is_ours(value) and target in _dispatching_targets():
        value = _overloadable(value)
        setattr(sys.modules[target.module], target.attribute, value)  # pickle and the other names look there
    hide_annotations(value)
    return value


@functools.cache
def _dispatching_targets() -> set[table.Target]:
    """The functions that TensorFlow lets other types take over. Most have no overload here until a user adds one."""
    table.load()
    recorded = records.read("dispatching_names.txt").items()
    found = (table.NAMES.get(path, {}).get(name) for path, names in recorded for name in names)
    return {target for target in found if target and "." not in target.attribute}


@functools.cache
def _overloadable(function: types.FunctionType) -> types.FunctionType:
    from tfcompat._src.graph import overloads  # slow for a program that has used no op

    wrapper = function if overloads.is_overloadable(function) else overloads.overloadable(function)
    overloads.state_name(wrapper)
    return wrapper


def hide_annotations(value: object) -> None:
    """Libraries compare our signatures with TensorFlow's, or copy them into code of their own."""
    if isinstance(value, type):
        for base in value.__mro__:
            _hide_in_class(base)
    elif isinstance(value, types.MethodType):
        hide_annotations(value.__func__)
    elif isinstance(value, types.FunctionType) and is_ours(value):
        _hide_in_function(value)
    elif hasattr(type(value), "cache_info") and is_ours(vars(value)["__wrapped__"]):  # of functools.cache
        import inspect  # slow, as below

        hide_annotations(inner := vars(value)["__wrapped__"])
        vars(value).update(__annotations__={}, __signature__=inspect.signature(inner))


def is_ours(value: object) -> bool:
    return str(value.__module__).partition(".")[0] == "tfcompat"


def _hide_in_function(function: object) -> None:
    import inspect  # it would add a fifth to the time of `import tfcompat`

    if not isinstance(function, types.FunctionType):
        return
    function.__annotations__ = {}
    if (signature := vars(function).get("__signature__")) is not None:
        bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
        vars(function)["__signature__"] = inspect.Signature(bare)
    if isinstance(inner := getattr(function, "__wrapped__", None), types.FunctionType) and is_ours(inner):
        _hide_in_function(inner)
        if function.__code__.co_flags & inspect.CO_VARARGS:  # getfullargspec does not look inside a decorator
            vars(function)["__signature__"] = inspect.signature(function)


def _hide_in_class(kind: type) -> None:
    if kind in _done or not is_ours(kind):
        return
    _done.add(kind)
    for member in list(vars(kind).values()):
        if isinstance(member, type):
            hide_annotations(member)
        if isinstance(member, classmethod | staticmethod):
            member = member.__func__
        _hide_in_function(member.fget if isinstance(member, property) else member)
