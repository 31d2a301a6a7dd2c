"""Keeps a project's files from being imported in place of a library.

`python -m tfcompat check .` puts the project first on `sys.path`, where its own `tokenize.py` or `keras.py` would be
run. This module is imported before any other, so it uses only what `python -m` has loaded already.
"""

import builtins
import os
import sys
from importlib.machinery import BuiltinImporter, FrozenImporter, ModuleSpec, PathFinder
from types import ModuleType

COMMANDS = ("check", "compare", "inspect", "convert")
_STANDARD_LIBRARY = os.path.dirname(os.__file__)
_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))


def isolate_if_started_as_a_program() -> None:
    """For the package's first line, which runs before `__main__` or the console script has a say."""
    if len(sys.argv) < 2:
        return
    if sys.argv[0] == "-m":  # while Python looks for the module, whose name may be joined to the option
        is_ours = sys.orig_argv[-len(sys.argv)].removesuffix(".__main__").endswith("tfcompat")
    else:
        is_ours = os.path.basename(sys.argv[0]).removesuffix(".exe") == "tfcompat"
    if is_ours and sys.argv[1] in COMMANDS:
        sys.path[:] = safe_path(sys.argv[2:])
    elif is_ours and not sys.flags.safe_path:
        sys.path[0] = _STANDARD_LIBRARY  # until the launcher puts the program's folder there


def safe_path(arguments: list[str]) -> list[str]:
    """`sys.path` without the working folder, and the folders in or above the paths among `arguments`."""
    named = [os.path.realpath(argument) for argument in arguments if os.path.exists(argument)]

    def is_safe(folder: str) -> bool:
        is_near = folder == os.path.realpath("") or any(_holds(folder, path) or _holds(path, folder) for path in named)
        return not is_near or _is_library(folder)

    return [entry for entry in sys.path if is_safe(os.path.realpath(entry))]


def _holds(folder: str, path: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def _is_library(folder: str) -> bool:
    """A virtual environment often lies inside its project."""
    if _holds(os.path.realpath(_STANDARD_LIBRARY), folder):
        return True
    if os.path.basename(folder) in ("site-packages", "dist-packages"):
        return True
    is_listable = folder != os.path.realpath("") and os.path.isdir(folder) and os.access(folder, os.R_OK)
    return is_listable and any(name.endswith(".dist-info") for name in os.listdir(folder))


def separate_standard_modules() -> None:
    """If the program has a `signal.py` or the like, it gets that, and libraries still get Python's.

    TensorFlow uses other standard modules than tfcompat and JAX do, so it may never have noticed the file.
    """
    ahead = sys.path[: sys.path.index(_STANDARD_LIBRARY)] if _STANDARD_LIBRARY in sys.path else []
    folders = [entry for entry in ahead if os.path.isdir(entry or ".") and os.access(entry or ".", os.R_OK)]
    folders = [entry for entry in folders if not _is_library(os.path.realpath(entry))]
    names = {name for folder in folders for name in _standard_names_in(folder or ".")}
    if names and not isinstance(builtins.__import__, _SeparateImport):
        separate = _SeparateImport(names, folders)
        builtins.__import__ = separate  # type: ignore[assignment]
        sys.meta_path.insert(0, separate)


def _standard_names_in(folder: str) -> list[str]:
    """Those that Python would take from the folder: it looks among its built-in and frozen modules first."""
    names = sys.stdlib_module_names & {file.removesuffix(".py") for file in os.listdir(folder)}
    names -= {"encodings", "importlib", "__main__"}
    specs = [PathFinder.find_spec(name, [folder]) for name in names]
    found = [spec.name for spec in specs if spec and spec.origin]
    return [name for name in found if not (BuiltinImporter.find_spec(name) or FrozenImporter.find_spec(name))]


def _is_of_a_library(file: object) -> bool:
    if not isinstance(file, str):
        return False
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(file.split(os.sep))
    return is_installed or _holds(_STANDARD_LIBRARY, file) or _holds(_PACKAGE, file)


class _SeparateImport:
    """An `__import__` that has Python's modules of these names in `sys.modules` only while a library imports."""

    def __init__(self, names: set[str], folders: list[str]) -> None:
        self._import, self._names, self._folders, self._is_swapped = builtins.__import__, names, folders, False
        loaded = self._take()
        self._standard = {name: m for name, m in loaded.items() if _is_of_a_library(getattr(m, "__file__", None))}
        sys.modules.update({name: module for name, module in loaded.items() if name not in self._standard})

    def _take(self) -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in self._names}

    def __call__(
        self,
        name: str,
        globals: dict[str, object] | None = None,
        locals: dict[str, object] | None = None,
        fromlist: tuple[str, ...] | list[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        is_shared = not level and name.partition(".")[0] in self._names
        may_load_extension = globals is locals  # at the top of a module; an extension's imports do not come here
        is_from_c = type(fromlist) is list  # which then looks in `sys.modules` itself
        is_concerned = (is_shared or may_load_extension) and not (self._is_swapped or is_from_c)
        if not is_concerned or not _is_of_a_library((globals or {}).get("__file__")):
            return self._import(name, globals, locals, fromlist, level)
        known = self._standard.get(name) if is_shared else None
        if known and all(hasattr(known, each) for each in fromlist or ()):
            return known if fromlist else self._standard[name.partition(".")[0]]
        own, self._is_swapped = self._take(), True
        sys.modules.update(self._standard)
        try:
            return self._import(name, globals, locals, fromlist, level)
        finally:
            self._standard, self._is_swapped = self._take(), False
            sys.modules.update(own)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not (self._is_swapped and name in self._names):
            return None
        return PathFinder.find_spec(name, [entry for entry in sys.path if entry not in self._folders])
