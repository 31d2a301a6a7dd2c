"""The ways in which names and arguments are added to Keras."""

import functools
import importlib
import inspect
import sys
import types
from collections.abc import Callable
from typing import Any, NoReturn

Positional = tuple[Any, ...]
Named = dict[str, Any]
Arguments = tuple[Positional, Named]
Rewrite = Callable[[Any, Positional, Named], Arguments]  # the first argument is the method's `self`


def add(owner: object, **values: object) -> None:
    """Gives a class or module the attributes that it lacks."""
    for name, value in values.items():
        if not hasattr(owner, name):
            setattr(owner, name, value)


def both(name: str) -> list[types.ModuleType]:
    """Keras's module `name`, as `keras` has it and as `tf.keras` has it."""
    roots = (sys.modules["keras"], importlib.import_module("keras._tf_keras.keras"))
    return [functools.reduce(getattr, name.split("."), root) if name else root for root in roots]


def add_names(module: str, **values: object) -> None:
    for each in both(module):
        add(each, **values)
    name_after(module, **values)


def name_after(module: str, **values: object) -> None:
    """Has our own functions and classes bear the name that they have in Keras's `module`, which files record."""
    public = f"tfcompat.keras.{module}"
    for name, value in values.items():
        if isinstance(value, (type, types.FunctionType)) and value.__module__.startswith("tfcompat._src."):
            value.__module__, value.__qualname__ = public, name
            sys.modules.setdefault(public, both(module)[1])  # cloudpickle looks for it there


def add_module(dotted: str, **values: object) -> None:
    """Adds a module that Keras 2 had. `dotted` starts below `keras`."""
    module = types.ModuleType(f"keras.{dotted}", "Names that Keras 2 had here.")
    vars(module).update(values, __path__=[])
    sys.modules.setdefault(module.__name__, module)
    parent, _, name = dotted.rpartition(".")
    add_names(parent, **{name: module})
    name_after(dotted, **values)


def rewrite_arguments(owner: type, method: str, rewrite: Rewrite) -> None:
    """Passes a method's arguments through `rewrite(self, args, kwargs)`."""
    original = getattr(owner, method)

    @functools.wraps(original)
    def rewritten(self: object, *args: object, **kwargs: object) -> object:
        args, kwargs = rewrite(self, args, kwargs)
        return original(self, *args, **kwargs)

    vars(rewritten)["__signature__"] = inspect.signature(original)  # Keras reads it without unwrapping
    setattr(owner, method, rewritten)


def refusal(name: str, advice: str) -> Callable[..., NoReturn]:
    """A function for a Keras 2 name whose meaning Keras 3 cannot keep."""

    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise NotImplementedError(f"Keras 3 has no `{name}`. {advice}")

    return refuse
