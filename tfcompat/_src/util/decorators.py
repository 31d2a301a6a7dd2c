"""The Python helpers that libraries borrow from TensorFlow: decorators, deprecation and introspection."""

import collections
import contextlib
import functools
import inspect
import re
import types
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from tfcompat._src.util import logs

Function = Callable[..., Any]
Target = TypeVar("Target")
ArgSpec = collections.namedtuple("ArgSpec", "args varargs keywords defaults")

_silenced: list[bool] = []


class TFDecorator:
    """Records that a callable wraps `decorated_target`, so that `unwrap` can find it."""

    def __init__(
        self,
        decorator_name: str,
        target: Function,
        decorator_doc: str = "",
        decorator_argspec: ArgSpec | inspect.FullArgSpec | None = None,
    ) -> None:
        self.decorator_name, self.decorated_target = decorator_name, target
        self.decorator_doc, self.decorator_argspec = decorator_doc, decorator_argspec
        functools.update_wrapper(self, target, updated=())
        self.__doc__ = decorator_doc or self.__doc__

    def __get__(self, instance: object, owner: type | None) -> Function:
        return self.decorated_target.__get__(instance, owner)

    def __call__(self, *args: object, **kwargs: object) -> object:
        return self.decorated_target(*args, **kwargs)


def make_decorator(
    target: Function,
    decorator_func: Function,
    decorator_name: str | None = None,
    decorator_doc: str = "",
    decorator_argspec: ArgSpec | inspect.FullArgSpec | None = None,
) -> Function:
    """Gives `decorator_func` the name, documentation and signature of the `target` that it wraps."""
    record = TFDecorator(decorator_name or "decorator", target, decorator_doc, decorator_argspec)
    functools.update_wrapper(decorator_func, target)
    decorator_func.__doc__, vars(decorator_func)["_tf_decorator"] = record.__doc__, record
    if decorator_argspec is not None:
        vars(decorator_func)["__signature__"] = signature_of(getfullargspec(decorator_func))
    elif "self" in getattr(stated := getattr(target, "__signature__", None), "parameters", ()):
        # An argspec lists the `self` of a bound method, which a caller does not pass.
        if stated and any(inspect.ismethod(each.decorated_target) for each in unwrap(target)[0]):
            vars(decorator_func)["__signature__"] = stated.replace(parameters=list(stated.parameters.values())[1:])
    return decorator_func


def signature_of(spec: inspect.FullArgSpec) -> inspect.Signature:
    """The signature that an argspec describes."""
    kinds = inspect.Parameter
    defaults = dict(zip(reversed(spec.args), reversed(spec.defaults or ()))) | (spec.kwonlydefaults or {})
    groups = (
        (kinds.POSITIONAL_OR_KEYWORD, spec.args),
        (kinds.VAR_POSITIONAL, [spec.varargs]),
        (kinds.KEYWORD_ONLY, spec.kwonlyargs or ()),
        (kinds.VAR_KEYWORD, [spec.varkw]),
    )
    return inspect.Signature(
        [kinds(name, kind, default=defaults.get(name, kinds.empty)) for kind, names in groups for name in names if name]
    )


def argspec_of(signature: inspect.Signature) -> inspect.FullArgSpec:
    """The argspec of a signature, without annotations."""

    def stand_in() -> None: ...

    vars(stand_in)["__signature__"] = signature
    return inspect.getfullargspec(stand_in)._replace(annotations={})


def unwrap(maybe_tf_decorator: Function) -> tuple[list[TFDecorator], Function]:
    """The decorators around a callable, outermost first, and the callable inside them."""
    records, target = [], maybe_tf_decorator
    while isinstance(record := getattr(target, "_tf_decorator", target), TFDecorator):
        records.append(record)
        target = record.decorated_target
    return records, target


def _is_foreign_function(function: Function) -> bool:
    return not getattr(function, "__globals__", {"__name__": "tfcompat"}).get("__name__", "").startswith("tfcompat")


def getfullargspec(obj: Function) -> inspect.FullArgSpec:
    """`inspect.getfullargspec` that looks through TensorFlow's decorators, but not a program's `functools.wraps`."""
    records, target = unwrap(obj)
    for record in records:
        if isinstance(record.decorator_argspec, ArgSpec):
            return inspect.FullArgSpec(*record.decorator_argspec, [], None, {})  # type: ignore[call-arg]
        if record.decorator_argspec is not None:
            return record.decorator_argspec
    return inspect.getfullargspec(
        inspect.unwrap(target, stop=lambda f: _is_foreign_function(f) or hasattr(f, "__signature__"))
    )


def getargspec(obj: Function) -> ArgSpec:
    """`getfullargspec` in the four fields that Python 2 had."""
    return ArgSpec(*getfullargspec(obj)[:4])


def fn_args(fn: Function) -> tuple[str, ...]:
    """The names of the positional parameters that a caller can still give."""
    parameters = inspect.signature(fn).parameters.values()
    if isinstance(fn, functools.partial):
        return tuple(name for name in fn_args(fn.func)[len(fn.args) :] if name not in fn.keywords)
    return tuple(each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD)


def has_kwargs(fn: Function) -> bool:
    """Whether it takes `**kwargs`."""
    return any(each.kind == each.VAR_KEYWORD for each in inspect.signature(fn).parameters.values())


def get_func_name(func: Function) -> str:
    """A function's name, `Class.method` for a bound method, or the type of any other callable."""
    _, func = unwrap(func)
    if not callable(func):
        raise ValueError(f"Argument `func` must be a callable. Received func={func!r}")
    if isinstance(func, types.MethodType):
        return f"{type(func.__self__).__name__}.{func.__name__}"
    return func.__name__ if isinstance(func, types.FunctionType) else str(type(func))


def unchanged(target: Target) -> Target:
    """The decorator for marks that only TensorFlow's documentation and API generators read."""
    return target


def mark(*names: object, **options: object) -> Function:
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


def _warning_when(
    applies: Callable[[dict[str, Any]], bool], date: str | None, instructions: str, once: bool
) -> Function:
    """A decorator that warns about calls whose named arguments satisfy `applies`."""
    if date is not None and not re.match(r"20\d\d-[01]\d-[0-3]\d", date):
        raise ValueError(f"Date must be YYYY-MM-DD, not {date!r}.")
    if not instructions:
        raise ValueError("A deprecation needs instructions that say what to use instead.")

    def decorate(target: Function) -> Function:
        if isinstance(target, type):
            # A named tuple takes its arguments in `__new__`, and `object.__init__` refuses them once it is wrapped.
            is_made_by_new = inspect.isfunction(target.__new__) and not inspect.isfunction(target.__init__)  # type: ignore[misc]
            constructor = "__new__" if is_made_by_new else "__init__"
            setattr(target, constructor, decorate(getattr(target, constructor)))
            return target
        warned = False

        def warn_and_call(*args: object, **kwargs: object) -> object:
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


def deprecated(date: str | None, instructions: str, warn_once: bool = True) -> Function:
    """A decorator that logs a warning when the function or class is called: once, unless told otherwise.

    `date` is YYYY-MM-DD or None. Unlike TensorFlow's, it leaves the docstring as it is.
    """
    return _warning_when(lambda _: True, date, instructions, warn_once)


def deprecated_args(
    date: str | None, instructions: str, *names: str | tuple[str, object], warn_once: bool = True
) -> Function:
    """Warns when one of the named arguments is given. A `(name, value)` pair allows that one value."""
    allowed: dict[str, object] = dict(name if isinstance(name, tuple) else (name, object()) for name in names)
    return _warning_when(
        lambda given: any(name in given and given[name] is not value for name, value in allowed.items()),
        date,
        instructions,
        warn_once,
    )


def deprecated_arg_values(date: str | None, instructions: str, warn_once: bool = True, **values: object) -> Function:
    """A decorator that logs a warning when an argument is given the value that `values` names for it."""
    return _warning_when(
        lambda given: any(name in given and (given[name] == value) is True for name, value in values.items()),
        date,
        instructions,
        warn_once,
    )


def deprecated_alias(deprecated_name: str, name: str, func_or_class: Function, warn_once: bool = True) -> Function:
    """A second name for a function or class, whose use logs a warning."""
    if isinstance(func_or_class, type):
        func_or_class = type(func_or_class.__name__, (func_or_class,), {"__doc__": func_or_class.__doc__})
    return deprecated(None, f"Use {name} in place of {deprecated_name}.", warn_once)(func_or_class)


def deprecated_argument_lookup(new_name: str, new_value: Target, old_name: str, old_value: Target | None) -> Target:
    """The value of an argument that has a new and an old name."""
    if old_value is None:
        return new_value
    if new_value is not None:
        raise ValueError(f"Cannot specify both '{old_name}' and '{new_name}'.")
    return old_value
