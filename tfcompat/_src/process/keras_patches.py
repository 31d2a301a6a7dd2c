"""The ways in which names and arguments are added to Keras."""

import contextlib
import functools
import inspect
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any

Positional = tuple[Any, ...]
Named = dict[str, Any]
Arguments = tuple[Positional, Named]
Rewrite = Callable[[Any, Positional, Named], Arguments]  # the first argument is the method's `self`


def add(owner: object, **values: object) -> None:
    """Gives a class or module the attributes that it lacks."""
    for name, value in values.items():
        if not hasattr(owner, name):
            setattr(owner, name, value)


def answer_missing(module: types.ModuleType, find: Callable[[str], object]) -> None:
    """Has `find(name)`, which gives None if it has no answer, supply the attributes that a module lacks."""

    def missing(name: str) -> object:
        if (name.startswith("__") and name != "__version__") or (found := find(name)) is None:
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        return found

    vars(module).setdefault("__getattr__", missing)


def divert_construction(owner: type, other: Callable[..., object], applies: Callable[..., bool]) -> None:
    """Has a call of `owner` itself make an `other`, if its arguments ask for that."""
    allocate: Callable[..., object] = owner.__new__

    def new(cls: type, *args: object, **kwargs: object) -> object:
        return other(*args, **kwargs) if cls is owner and applies(args, kwargs) else allocate(cls)

    vars(new)["__signature__"] = inspect.signature(owner.__init__)  # type: ignore[misc]
    owner.__new__ = staticmethod(new)  # type: ignore[assignment,method-assign]


def around(owners: Iterable[object], name: str, wrapper: Callable[..., object], when: Callable[[], bool]) -> None:
    """While `when()` holds, a call of a function or method goes to `wrapper(original, *args, **kwargs)`.

    The first owner defines it. The others are modules that may have imported it, under any name.
    """
    home, *others = owners
    original = getattr(home, name)

    @functools.wraps(original)
    def chosen(*args: object, **kwargs: object) -> object:
        return wrapper(original, *args, **kwargs) if when() else original(*args, **kwargs)

    vars(chosen)["__signature__"] = inspect.signature(original)  # Keras reads it without unwrapping
    setattr(home, name, chosen)
    for module in (home, *others):
        for alias in [alias for alias, value in vars(module).items() if value is original]:
            setattr(module, alias, chosen)


def rewrite_arguments(owner: type, method: str, rewrite: Rewrite) -> None:
    """Passes a method's arguments through `rewrite(self, args, kwargs)`."""
    original = getattr(owner, method)

    @functools.wraps(original)
    def rewritten(self: object, *args: object, **kwargs: object) -> object:
        args, kwargs = rewrite(self, args, kwargs)
        return original(self, *args, **kwargs)

    vars(rewritten)["__signature__"] = inspect.signature(original)  # Keras reads it without unwrapping
    setattr(owner, method, rewritten)


@contextlib.contextmanager
def holding(owner: object, name: str, value: object) -> Iterator[None]:
    """A block in which an attribute has another value. Keras, which tracks what is assigned, does not notice."""
    before = getattr(owner, name)
    object.__setattr__(owner, name, value)
    try:
        yield
    finally:
        object.__setattr__(owner, name, before)
