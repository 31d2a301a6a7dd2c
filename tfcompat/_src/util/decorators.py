"""The Python helpers that libraries borrow from TensorFlow: decorators, deprecation and introspection."""

import collections
import contextlib
import functools
import inspect
import re
import types
from collections.abc import Callable, Iterator
from typing import Any

from tfcompat._src.util import logs

Function = Callable[..., Any]
ArgSpec = collections.namedtuple("ArgSpec", "args varargs keywords defaults")

_silenced: list[bool] = []


class TFDecorator:
    """Records that a callable wraps `decorated_target`, so that `unwrap` can find it."""

    def __init__(
        self, decorator_name: str, target: Any, decorator_doc: str = "", decorator_argspec: Any = None
    ) -> None:
        self.decorator_name, self.decorated_target = decorator_name, target
        self.decorator_doc, self.decorator_argspec = decorator_doc, decorator_argspec
        functools.update_wrapper(self, target, updated=())
        self.__doc__ = decorator_doc or self.__doc__

    def __get__(self, instance: Any, owner: Any) -> Any:
        return self.decorated_target.__get__(instance, owner)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.decorated_target(*args, **kwargs)


def make_decorator(
    target: Any,
    decorator_func: Any,
    decorator_name: str | None = None,
    decorator_doc: str = "",
    decorator_argspec: Any = None,
) -> Any:
    """Gives `decorator_func` the name, documentation and signature of the `target` that it wraps."""
    record = TFDecorator(decorator_name or "decorator", target, decorator_doc, decorator_argspec)
    functools.update_wrapper(decorator_func, target)
    decorator_func.__doc__, decorator_func._tf_decorator = record.__doc__, record
    return decorator_func


def unwrap(maybe_tf_decorator: Any) -> tuple[list[TFDecorator], Any]:
    """The decorators around a callable, outermost first, and the callable inside them."""
    records, target = [], maybe_tf_decorator
    while isinstance(record := getattr(target, "_tf_decorator", target), TFDecorator):
        records.append(record)
        target = record.decorated_target
    return records, target


def getfullargspec(obj: Any) -> inspect.FullArgSpec:
    """`inspect.getfullargspec` that looks through decorators."""
    records, target = unwrap(obj)
    for record in records:
        if isinstance(record.decorator_argspec, ArgSpec):
            return inspect.FullArgSpec(*record.decorator_argspec, [], None, {})  # type: ignore[call-arg]
        if record.decorator_argspec is not None:
            return record.decorator_argspec
    return inspect.getfullargspec(inspect.unwrap(target))


def getargspec(obj: Any) -> ArgSpec:
    return ArgSpec(*getfullargspec(obj)[:4])


def fn_args(fn: Function) -> tuple[str, ...]:
    """The names of the positional parameters that a caller can still give."""
    parameters = inspect.signature(fn).parameters.values()
    if isinstance(fn, functools.partial):
        return tuple(name for name in fn_args(fn.func)[len(fn.args) :] if name not in fn.keywords)
    return tuple(each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD)


def has_kwargs(fn: Function) -> bool:
    return any(each.kind == each.VAR_KEYWORD for each in inspect.signature(fn).parameters.values())


def get_func_name(func: Any) -> str:
    _, func = unwrap(func)
    if not callable(func):
        raise ValueError(f"Argument `func` must be a callable. Received func={func!r}")
    if isinstance(func, types.MethodType):
        return f"{type(func.__self__).__name__}.{func.__name__}"
    return func.__name__ if isinstance(func, types.FunctionType) else str(type(func))


def unchanged(target: Any) -> Any:
    """The decorator for marks that only TensorFlow's documentation and API generators read."""
    return target


def mark(*names: Any, **options: Any) -> Function:
    """`unchanged`, for decorators that take arguments."""
    return unchanged


@contextlib.contextmanager
def silence() -> Iterator[None]:
    """Holds back deprecation warnings."""
    _silenced.append(True)
    try:
        yield
    finally:
        _silenced.pop()


def _warning_when(applies: Callable[[dict[str, Any]], bool], date: Any, instructions: str, once: bool) -> Function:
    """A decorator that warns about calls whose named arguments satisfy `applies`."""
    if date is not None and not re.match(r"20\d\d-[01]\d-[0-3]\d", date):
        raise ValueError(f"Date must be YYYY-MM-DD, not {date!r}.")
    if not instructions:
        raise ValueError("A deprecation needs instructions that say what to use instead.")

    def decorate(target: Any) -> Any:
        if isinstance(target, type):
            target.__init__ = decorate(target.__init__)  # type: ignore[misc]
            return target
        warned = False

        def warn_and_call(*args: Any, **kwargs: Any) -> Any:
            nonlocal warned
            if not (_silenced or (once and warned)) and applies(dict(zip(fn_args(target), args)) | kwargs):
                warned = True
                when = f"after {date}" if date else "in a future version"
                logs.warning(
                    "This use of %s is deprecated and will be removed %s. %s", target.__name__, when, instructions
                )
            return target(*args, **kwargs)

        return make_decorator(target, warn_and_call, "deprecated")

    return decorate


def deprecated(date: Any, instructions: str, warn_once: bool = True) -> Function:
    return _warning_when(lambda _: True, date, instructions, warn_once)


def deprecated_args(date: Any, instructions: str, *names: Any, warn_once: bool = True) -> Function:
    """Warns when one of the named arguments is given. A `(name, value)` pair allows that one value."""
    allowed: dict[str, Any] = dict(name if isinstance(name, tuple) else (name, object()) for name in names)
    return _warning_when(
        lambda given: any(name in given and given[name] is not value for name, value in allowed.items()),
        date,
        instructions,
        warn_once,
    )


def deprecated_arg_values(date: Any, instructions: str, warn_once: bool = True, **values: Any) -> Function:
    return _warning_when(
        lambda given: any(name in given and (given[name] == value) is True for name, value in values.items()),
        date,
        instructions,
        warn_once,
    )


def deprecated_alias(deprecated_name: str, name: str, func_or_class: Any, warn_once: bool = True) -> Any:
    if isinstance(func_or_class, type):
        func_or_class = type(func_or_class.__name__, (func_or_class,), {"__doc__": func_or_class.__doc__})
    return deprecated(None, f"Use {name} in place of {deprecated_name}.", warn_once)(func_or_class)


def deprecated_argument_lookup(new_name: str, new_value: Any, old_name: str, old_value: Any) -> Any:
    """The value of an argument that has a new and an old name."""
    if old_value is None:
        return new_value
    if new_value is not None:
        raise ValueError(f"Cannot specify both '{old_name}' and '{new_name}'.")
    return old_value
