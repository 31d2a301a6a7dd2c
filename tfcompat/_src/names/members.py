"""What `vars(tf.nn)` gives: Keras and many programs look a function up there by its name."""

from __future__ import annotations

import types
from collections.abc import Mapping


def stored(module: types.ModuleType) -> dict[str, object]:
    """A module's real dictionary, whatever its class shows as `__dict__`."""
    return vars(types.ModuleType)["__dict__"].__get__(module)


class Members(dict[str, object]):
    """Lists the names that are resolved so far, finds the others when asked, and passes changes on to the module."""

    def __init__(self, module: types.ModuleType) -> None:
        super().__init__(stored(module))
        self._module = module

    def __contains__(self, name: object) -> bool:
        is_public = isinstance(name, str) and not name.startswith("__")
        return name in stored(self._module) or (is_public and hasattr(self._module, str(name)))

    def __missing__(self, name: str) -> object:
        if name not in self:
            raise KeyError(name)
        return getattr(self._module, name)

    def get(self, name: str, default: object = None, /) -> object:
        return self[name] if name in self else default

    def __setitem__(self, name: str, value: object) -> None:
        super().__setitem__(name, value)
        stored(self._module)[name] = value

    def __delitem__(self, name: str) -> None:
        self.pop(name)

    def pop(self, name: str, /, *default: object) -> object:  # type: ignore[override]
        super().pop(name, None)
        return stored(self._module).pop(name, *default)

    def setdefault(self, name: str, default: object = None, /) -> object:
        if name not in self:
            self[name] = default
        return self[name]

    def update(self, *others: Mapping[str, object], **named: object) -> None:  # type: ignore[override]
        for name, value in dict(*others, **named).items():
            self[name] = value
