"""How a layer calls a function that only a later layer can write, without importing that layer."""

from collections.abc import Callable
from typing import Generic, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., object])


def load(name: str) -> None:
    """Imports the modules that provide `name`. Importing the package puts `names.providers.load` in its place."""
    raise ImportError(f"'{name}' is needed before tfcompat has been imported.")


class Slot(Generic[Function]):
    """A function that a later module `fill`s in when it is imported. Use it as `slot.call(...)`.

    The first call of an empty slot has that module imported. A slot with a `default` uses that instead.
    """

    def __init__(self, name: str, default: Function | None = None) -> None:
        self.name = name
        self.call = default or cast(Function, self._load_then_call)

    def fill(self, function: Function) -> None:
        self.call = function

    def _load_then_call(self, *args: object, **kwargs: object) -> object:
        load(self.name)
        if self.call == self._load_then_call:
            raise ImportError(f"Nothing has provided '{self.name}': its module is missing or still being imported.")
        return self.call(*args, **kwargs)
