"""`arg_scope`: default keyword arguments for chosen functions."""

from __future__ import annotations

import contextlib
import functools
import inspect
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias, TypeVar

Defaults: TypeAlias = dict[str, dict[str, object]]  # keyword arguments, by `arg_scope_func_key`
_Result = TypeVar("_Result")


class _Scopes(threading.local):
    def __init__(self) -> None:
        self.current: Defaults = {}


_scopes = _Scopes()


def current_arg_scope() -> Defaults:
    """This thread's defaults: a dict from `arg_scope_func_key(function)` to keyword arguments."""
    return _scopes.current


def arg_scope_func_key(op: object) -> str:
    """The key under which `current_arg_scope()` holds a function's defaults."""
    return getattr(op, "_key_op", str(op))


def has_arg_scope(func: object) -> bool:
    """Whether `add_arg_scope` made this function, so that `arg_scope` accepts it."""
    return hasattr(func, "_key_op")


def arg_scoped_arguments(func: Callable[..., object]) -> tuple[str, ...]:
    """The names of the function's parameters that have defaults."""
    return tuple(name for name, each in inspect.signature(func).parameters.items() if each.default is not each.empty)


def add_arg_scope(func: Callable[..., _Result]) -> Callable[..., _Result]:
    """Lets `arg_scope` give defaults to `func`."""
    key = arg_scope_func_key(func)

    @functools.wraps(func)
    def with_defaults(*args: object, **kwargs: object) -> _Result:
        return func(*args, **{**_scopes.current.get(key, {}), **kwargs})

    vars(with_defaults)["_key_op"] = key
    return with_defaults


@contextlib.contextmanager
def arg_scope(list_ops_or_scope: Defaults | Sequence[Callable[..., object]], **kwargs: object) -> Iterator[Defaults]:
    """Adds defaults for a list of functions, or returns to the scope that an earlier `arg_scope` yielded.

    Inner scopes override outer ones, and a keyword in the call overrides both. Each function must have been decorated
    with `add_arg_scope`. Each thread has its own scopes.

    >>> slim = tf.contrib.slim
    >>> with slim.arg_scope([slim.conv2d, slim.max_pool2d], padding="VALID", stride=1):
    ...     print(slim.max_pool2d(slim.conv2d(tf.ones([1, 8, 8, 3]), 4, 3), 2).shape)
    (1, 5, 5, 4)
    """
    outer = _scopes.current
    if isinstance(list_ops_or_scope, dict):
        if kwargs:
            raise ValueError("When attempting to re-use a scope by suppling a dictionary, kwargs must be empty.")
        inner = dict(list_ops_or_scope)
    elif isinstance(list_ops_or_scope, (list, tuple)):
        inner = dict(outer)
        for function in list_ops_or_scope:
            if not has_arg_scope(function):
                raise ValueError(f"{function} is not decorated with @add_arg_scope")
            inner[function._key_op] = {**inner.get(function._key_op, {}), **kwargs}
    else:
        raise TypeError("list_ops_or_scope must either be a list/tuple or reused scope (i.e. dict)")
    _scopes.current = inner
    try:
        yield inner
    finally:
        _scopes.current = outer
