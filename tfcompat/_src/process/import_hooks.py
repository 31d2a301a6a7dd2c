"""Runs a function on a module as soon as it is imported, so that patching one costs nothing until then."""

import contextlib
import importlib.machinery
import sys
import types
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from importlib.abc import Loader
else:

    class Loader:
        """Stands in for `importlib.abc.Loader`, whose module would double the time of `import tfcompat`."""

        def create_module(self, spec):
            return None


Patch = Callable[[types.ModuleType], None]
Scope = Callable[[], contextlib.AbstractContextManager[object]]


class _PatchingLoader(Loader):
    """Loads a module with its own loader, if it has one, and then patches it."""

    def __init__(self, loader: Loader | None, patches: list[Patch], scope: Scope) -> None:
        self._loader, self._patches, self._scope = loader, patches, scope

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> types.ModuleType | None:
        return self._loader.create_module(spec) if self._loader else None

    def exec_module(self, module: types.ModuleType) -> None:
        if self._loader:
            cast(importlib.machinery.ModuleSpec, module.__spec__).loader = module.__loader__ = self._loader
            with self._scope():
                self._loader.exec_module(module)
        for patch in self._patches:
            patch(module)

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)


class _Finder:
    def __init__(self) -> None:
        self.patches: dict[str, list[Patch]] = {}
        self.revived: set[str] = set()
        self.scopes: dict[str, Scope] = {}

    def find_spec(
        self, fullname: str, path: Sequence[str] | None = None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if fullname not in self.patches:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(fullname, path, target) for finder in others)), None)
        if spec is None and fullname in self.revived:
            spec = importlib.machinery.ModuleSpec(fullname, None, is_package=True)
        if spec is not None:
            scope = self.scopes.get(fullname, contextlib.nullcontext)
            spec.loader = _PatchingLoader(spec.loader, self.patches[fullname], scope)
        return spec


_FINDER = _Finder()


def when_imported(name: str, patch: Patch, revive: bool = False) -> None:
    """Calls `patch(module)` now or on import. With `revive`, a module that no longer exists starts out empty."""
    if name in sys.modules:
        patch(sys.modules[name])
        return
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    _FINDER.patches.setdefault(name, []).append(patch)
    if revive:
        _FINDER.revived.add(name)


def around_import(name: str, scope: Scope) -> None:
    """Has a module that is not imported yet run inside `with scope():`."""
    if name not in sys.modules and name not in _FINDER.scopes:
        _FINDER.scopes[name] = scope
        when_imported(name, lambda module: None)
