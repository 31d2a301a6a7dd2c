"""Answers for the modules that a released version had, which the pickles that it wrote still name."""

import functools
import importlib
import importlib.machinery
import pkgutil
import types
from typing import NamedTuple

from tfcompat._src.process.import_hooks import Loader


class Moved(NamedTuple):
    """One line of `moved_names.txt`."""

    successor: str | None  # the module that took over its other names, which only code that is pickled by value uses
    names: dict[str, str]  # each as `module:name`, in public terms


@functools.cache
def modules() -> dict[str, Moved]:
    """The whole table, by the old module's name."""
    text = (pkgutil.get_data(__package__, "moved_names.txt") or b"").decode()
    found = {}
    for module, successor, *names in (line.split() for line in text.splitlines() if not line.startswith("#")):
        places = {}
        for old, _, new in (name.partition("=") for name in names):
            path, _, name = new.rpartition(".")
            places[old] = f"tfcompat.{path}".rstrip(".") + f":{name or old}"
        found[f"tfcompat.{module}"] = Moved(None if successor == "-" else f"tfcompat._src.{successor}", places)
    return found


def find(module: str, name: str) -> object | None:
    """What the table lists for a name of an old module."""
    moved = modules().get(module)
    return pkgutil.resolve_name(moved.names[name]) if moved and name in moved.names else None


class MovedModule(types.ModuleType):
    """An old module. It is importable, but never an attribute of a public namespace."""

    def __getattr__(self, name: str) -> object:
        if (found := find(self.__name__, name)) is not None:
            return found
        if (successor := modules()[self.__name__].successor) and not name.startswith("__"):
            return getattr(importlib.import_module(successor), name)
        raise AttributeError(f"module {self.__name__!r}, which is kept for old pickles, has no attribute {name!r}")


class _Loader(Loader):
    def create_module(self, spec: importlib.machinery.ModuleSpec) -> types.ModuleType:
        return MovedModule(spec.name)

    def exec_module(self, module: types.ModuleType) -> None:
        pass


def find_spec(name: str) -> importlib.machinery.ModuleSpec | None:
    """The way to import an old module, or None if there was none of that name."""
    return importlib.machinery.ModuleSpec(name, _Loader(), is_package=True) if name in modules() else None
