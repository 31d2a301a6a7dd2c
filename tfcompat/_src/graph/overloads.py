"""Dispatch on type: lets a public function that is written for dense tensors also take other types.

A function offers itself with `@overloadable`, and may join `Family`s. A type calls `register` for one function or for
a whole family. The arguments' types are looked at before the call; a handler that declines leaves it to the next, and
at last to the dense function.
"""

import enum
import functools
import inspect
import threading
import types
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from tfcompat._src.graph.tensor import TensorOperators
from tfcompat._src.types.dtypes import DType
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.util.decorators import make_decorator

Api = Callable[..., Any]
Function = TypeVar("Function", bound=Api)

_ORDINARY = (TensorOperators, np.ndarray, np.generic, int, float, complex, str, bytes, type(None), DType, TensorShape)
_MOST_PLAIN_TYPES = 256  # so that classes which a program makes in a loop are not kept


class Family(enum.Enum):
    """Functions that one handler can serve alike."""

    EVERY = enum.auto()
    UNARY = enum.auto()  # works on each element of its first argument
    BINARY = enum.auto()  # the same on its first two, which broadcast
    BINARY_ASSERT = enum.auto()  # compares its first two, element by element
    KEEPS_ZERO = enum.auto()  # unary, and maps zero to zero


class Priority(enum.IntEnum):
    """The order in which handlers are asked."""

    OP_DISPATCHER = 0  # as the next, for one function
    SYMBOLIC = 1  # a stand-in for a tensor must see the call before anything tries to convert it
    USER = 2
    BUILT_IN = 3


class OwnOperators:
    """Base of the types whose reflected operators serve `tensor + value` and the like."""

    __slots__ = ()


class Call(NamedTuple):
    """A call of `api`: required arguments by position, and by name those that differ from their defaults."""

    api: Api
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @property
    def arguments(self) -> dict[str, Any]:
        """All of them by name, in the order of the parameters."""
        api = inspect.unwrap(self.api) if self.api.__code__.co_flags & inspect.CO_VARARGS else self.api
        return dict(zip(api.__code__.co_varnames, self.args)) | self.kwargs


class Overload(NamedTuple):
    """See `register`."""

    target: Api | Family
    classes: tuple[type, ...] | None
    handler: Callable[[Call], object]
    priority: Priority


class _Dispatcher:
    """The overloads of one function."""

    api: Api

    def __init__(self) -> None:
        self.families = {Family.EVERY}
        # The function's wrapper holds these two, so they are changed in place.
        self.overloads: list[Overload] = []
        self.plain: set[type] = set()  # types met so far that no overload wants

    def refresh(self) -> None:
        mine = [each for each in _registered if each.target is self.api or each.target in self.families]
        self.overloads[:] = sorted(mine, key=lambda each: each.priority)
        self.plain.clear()

    def is_plain(self, value: object) -> bool:
        """A quick test that no overload wants `value`. Where it fails, `dispatch` looks closely."""
        kind = type(value)
        if kind is list or kind is tuple:
            items = cast("Iterable[object]", value)
            if self.plain.issuperset(map(type, items)):
                return True
            if all(each.classes is not None for each in self.overloads):  # none looks deeper than one level
                return all(isinstance(item, (list, tuple)) or self.is_plain(item) for item in items)
            return all(map(self.is_plain, items))
        if isinstance(value, (list, tuple, dict)) or any(_wants(each, value) for each in self.overloads):
            return False
        if len(self.plain) < _MOST_PLAIN_TYPES:
            self.plain.add(kind)
        return True

    def dispatch(self, args: tuple[object, ...], kwargs: dict[str, object]) -> object:
        code, defaults = self.api.__code__, self.api.__defaults__ or ()
        if not code.co_flags & inspect.CO_VARARGS:
            required = code.co_argcount - len(defaults)
            optional = zip(code.co_varnames[required:], args[required:], defaults)
            args, kwargs = args[:required], {name: v for name, v, default in optional if v is not default} | kwargs
        usual = self.api.__kwdefaults__ or {}
        call = Call(
            self.api, args, {name: v for name, v in kwargs.items() if name not in usual or v is not usual[name]}
        )
        return _first_answer(tuple(self.overloads), call)


def _first_answer(overloads: Iterable[Overload], call: Call) -> object:
    for overload in overloads:
        wanted = any(_wants(overload, value) for value in (*call.args, *call.kwargs.values()))
        if wanted and (result := overload.handler(call)) is not NotImplemented:
            return result
    return NotImplemented


_dispatchers: dict[Api, _Dispatcher] = {}
_registered: list[Overload] = []
_lock = threading.RLock()


def _wants(overload: Overload, value: object) -> bool:
    if overload.classes is not None:
        items = value if isinstance(value, (list, tuple)) else ()
        return isinstance(value, overload.classes) or any(isinstance(item, overload.classes) for item in items)
    if isinstance(value, (list, tuple, dict)):
        return any(_wants(overload, item) for item in (value.values() if isinstance(value, dict) else value))
    return not isinstance(value, _ORDINARY)


_WRAPPER = """
def wrapper({parameters}):
    try:
        _any = _overloads
    except NameError:  # a Lambda layer of Keras 2 stored this code, and loaded it without its globals
        return __import__("pkgutil").resolve_name("<public name>")({call})
    if _any and not ({all_plain}):
        _result = _dispatch(({args}), {{{kwargs}}})
        if _result is not NotImplemented:
            return _result
    return _function({call})
"""


@functools.cache
def _wrapper_code(
    positional: tuple[str, ...], varargs: str | None, keywords: tuple[str, ...], varkw: str | None
) -> types.CodeType:
    """The wrapper is compiled with the function's own parameters: programs read them, and no tuple is packed."""
    rest, more = [f"*{varargs}"] if varargs else [], [f"**{varkw}"] if varkw else []
    names = filter(None, (*positional, varargs, *keywords, varkw))
    source = _WRAPPER.format(
        parameters=", ".join((*positional, *(rest or ["*"] * bool(keywords)), *keywords, *more)),
        all_plain=" and ".join(f"(_type({name}) in _plain or _is_plain({name}))" for name in names) or "True",
        args="".join(f"{name}, " for name in (*positional, *rest)),
        kwargs=", ".join((*(f"{name!r}: {name}" for name in keywords), *more)),
        call=", ".join((*positional, *rest, *(f"{name}={name}" for name in keywords), *more)),
    )
    made: dict[str, types.FunctionType] = {}
    # The file name lies in the package, so that the search for the user's line skips the frame.
    exec(compile(source, f"{__file__} (wrapper)", "exec"), globals(), made)
    return made["wrapper"].__code__


def overloadable(function: Function) -> Function:
    """Decorator: other types may take over calls of `function`. Its parameters stay as they are."""
    code, dispatcher = function.__code__, _Dispatcher()
    count, names = code.co_argcount + code.co_kwonlyargcount, code.co_varnames
    starred = iter(names[count:])
    varargs = next(starred) if code.co_flags & inspect.CO_VARARGS else None
    varkw = next(starred) if code.co_flags & inspect.CO_VARKEYWORDS else None
    own = _wrapper_code(names[: code.co_argcount], varargs, names[code.co_argcount : count], varkw)
    # Globals, not a closure: Keras 2 writes the closure of a Lambda layer's function into JSON.
    scope = {"_overloads": dispatcher.overloads, "_plain": dispatcher.plain, "_is_plain": dispatcher.is_plain}
    uses = {"__name__": __name__, "_function": function, "_dispatch": dispatcher.dispatch, "_type": type}
    wrapper = types.FunctionType(own.replace(co_name=function.__name__), {**scope, **uses})
    wrapper.__defaults__, wrapper.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    dispatcher.api = functools.update_wrapper(wrapper, function)
    with _lock:
        _dispatchers[wrapper] = dispatcher
        dispatcher.refresh()
    return cast("Function", wrapper)


def state_name(wrapper: types.FunctionType) -> None:
    """Writes a published function's name into its wrapper's code, for a copy of that code to find it by."""
    name = f"{wrapper.__module__}:{wrapper.__qualname__}"
    constants = tuple(name if each == "<public name>" else each for each in wrapper.__code__.co_consts)
    wrapper.__code__ = wrapper.__code__.replace(co_consts=constants)


def overloadable_on_failure(function: Api) -> Api:
    """`overloadable` for a library's function: stand-ins for tensors get the call only once it has refused them.

    So the ops inside it are dispatched one by one where they can be, which decides the names of Keras 2's layers.
    """

    def wrapper(*args: object, **kwargs: object) -> object:
        call, overloads = Call(wrapper, args, kwargs), _dispatchers[wrapper].overloads
        by_type = [each for each in overloads if each.priority > Priority.SYMBOLIC]
        if by_type and (result := _first_answer(by_type, call)) is not NotImplemented:
            return result
        try:
            return function(*args, **kwargs)
        except (TypeError, ValueError):
            others = [each for each in overloads if each.priority <= Priority.SYMBOLIC]
            if (result := _first_answer(others, call)) is NotImplemented:
                raise
            return result

    dispatcher = _Dispatcher()
    dispatcher.api = make_decorator(function, wrapper)
    with _lock:
        _dispatchers[wrapper] = dispatcher
        dispatcher.refresh()
    return wrapper


def ask(api: Api, /, *args: object, **kwargs: object) -> object:
    """What an overload of `api` gives for these arguments, or NotImplemented."""
    return _dispatchers[api].dispatch(args, kwargs)


def is_overloadable(function: object) -> bool:
    return isinstance(function, types.FunctionType) and function in _dispatchers


def add_to_family(family: Family, *functions: Api) -> None:
    """Makes overloadable functions members of `family`."""
    with _lock:
        for function in functions:
            _dispatchers[function].families.add(family)
            _dispatchers[function].refresh()


def register(
    target: Api | Family,
    classes: tuple[type, ...] | None,
    handler: Callable[[Call], object],
    priority: Priority = Priority.BUILT_IN,
) -> Overload:
    """Has `handler` asked about each call of `target` with an instance of `classes` as an argument, or in a list.

    With None for `classes` it is asked whenever an argument holds, at any depth, something that is neither a dense
    tensor nor a plain value. It returns the result, or NotImplemented.
    """
    if not isinstance(target, Family) and not is_overloadable(target):
        raise ValueError(f"{target} does not support dispatch.")
    overload = Overload(target, classes, handler, priority)
    with _lock:
        _registered.append(overload)
        _refresh(target)
    return overload


def unregister(overload: Overload) -> None:
    with _lock:
        _registered.remove(overload)
        _refresh(overload.target)


def _refresh(target: Api | Family) -> None:
    for dispatcher in list(_dispatchers.values()) if isinstance(target, Family) else [_dispatchers[target]]:
        dispatcher.refresh()
