"""Lets a public function that is written for dense tensors also take ragged, sparse and users' own types."""

import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def overloadable(function: Function) -> Function:
    """Decorator. Dense arguments go straight to `function`; only if it refuses them is an overload looked for.

    A type offers overloads by naming a module in `overloads_module`. That module's `overload(function, args,
    kwargs)` returns the result or NotImplemented. Those in the wrapper's `user_overloads` are asked first.
    """
    user_overloads: list[Callable[..., Any]] = []

    @functools.wraps(function)
    def dispatching(*args: Any, **kwargs: Any) -> Any:
        if user_overloads:
            for candidate in user_overloads:
                if (result := candidate(args, kwargs)) is not NotImplemented:
                    return result
        try:
            return function(*args, **kwargs)
        except (TypeError, ValueError, AttributeError) as error:
            modules = sorted(set(_offered_modules([*args, *kwargs.values()])))
            if not modules:
                raise
            refusal = error
        for module in modules:
            if (result := importlib.import_module(module).overload(dispatching, args, kwargs)) is not NotImplemented:
                return result
        raise refusal

    dispatching.user_overloads = user_overloads  # type: ignore[attr-defined]
    return dispatching  # type: ignore[return-value]


def _offered_modules(values: list[Any]) -> Iterator[str]:
    for value in values:
        for item in value if type(value) in (list, tuple) else (value,):
            if module := getattr(type(item), "overloads_module", None):
                yield module
