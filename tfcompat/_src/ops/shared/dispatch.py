"""`tf.experimental.dispatch_for_api`: users' own overloads of public functions, chosen by argument types."""

import inspect
import types
import typing
from collections.abc import Callable
from typing import Any


def _matches(value: Any, annotation: Any) -> bool:
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        return any(_matches(value, part) for part in parts)
    if origin is list:
        return isinstance(value, (list, tuple)) and bool(value) and all(_matches(item, parts[0]) for item in value)
    return isinstance(value, annotation)


def dispatch_for_api(api: Any, *signatures: dict[Any, Any]) -> Callable[[Any], Any]:
    """Decorator: calls to `api` go to the function when their arguments have the types of a signature.

    A signature maps parameter names or positions to types. By default it is the function's own annotations.
    """
    if not hasattr(api, "user_overloads"):
        raise ValueError(f"{api} does not support dispatch.")
    parameters = inspect.signature(api)
    names = list(parameters.parameters)

    def register(target: Any) -> Any:
        own = list(inspect.signature(target).parameters)
        if own not in (names, [name for name in names if name != "name"]):
            raise ValueError(f"Dispatch function's signature {own} does not match API's signature {names}.")
        hints = {name: hint for name, hint in typing.get_type_hints(target).items() if name != "return"}
        choices = [
            {names[k] if isinstance(k, int) else k: v for k, v in each.items()} for each in signatures or [hints]
        ]
        if not all(choices) or any(name not in names for each in choices for name in each):
            raise ValueError(f"A dispatch signature must give types for some of the parameters {names}.")

        def overload(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            given = parameters.bind(*args, **kwargs).arguments
            if not any(all(_matches(given.get(name), kind) for name, kind in each.items()) for each in choices):
                return NotImplemented
            return target(**{name: value for name, value in given.items() if name in own})

        api.user_overloads.append(overload)
        _registered.setdefault(target, []).append((api, overload))
        return target

    return register


_registered: dict[Any, list[tuple[Any, Any]]] = {}


def unregister_dispatch_for(dispatch_target: Any) -> None:
    if dispatch_target not in _registered:
        raise ValueError(f"Function {dispatch_target} was not registered using a `@dispatch_for_*` decorator.")
    for api, overload in _registered.pop(dispatch_target):
        api.user_overloads.remove(overload)
