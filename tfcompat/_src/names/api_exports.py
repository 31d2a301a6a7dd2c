"""The decorators with which libraries give their own symbols public names, and the look-up of a symbol by name."""

import contextlib
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

from tfcompat._src.names import namespace
from tfcompat._src.util.decorators import unwrap

Symbol = TypeVar("Symbol", bound=Callable[..., object])

KERAS_API_NAME, TENSORFLOW_API_NAME = "keras", "tensorflow"
_ATTRIBUTES = {KERAS_API_NAME: "_keras_api_names", TENSORFLOW_API_NAME: "_tf_api_names"}
_V1 = "compat.v1."

_symbols: dict[str, object] = {}


class api_export:
    """Decorator: records `names` as a symbol's names in version 2 of an API, and `v1` as those in version 1."""

    def __init__(
        self, *names: str, api_name: str = TENSORFLOW_API_NAME, v1: Sequence[str] | None = None, **_checks: bool
    ) -> None:
        self._names, self._names_v1, self._api_name = names, names if v1 is None else v1, api_name

    def __call__(self, symbol: Symbol) -> Symbol:
        inner, attribute = unwrap(symbol)[1], _ATTRIBUTES[self._api_name]
        setattr(inner, attribute, self._names)
        setattr(inner, f"{attribute}_v1", self._names_v1)
        _symbols.update(dict.fromkeys((*self._names, *(_V1 + name for name in self._names_v1)), symbol))
        return symbol

    def export_constant(self, module_name: str, name: str) -> None:
        """Gives the names to a module's variable."""
        value = getattr(sys.modules[module_name], name)
        _symbols.update(dict.fromkeys(self._names, value))


def tf_export(*names: str, v1: Sequence[str] | None = None, **checks: bool) -> api_export:
    """`api_export` for TensorFlow's API. It adds nothing to the `tf` namespace."""
    return api_export(*names, api_name=TENSORFLOW_API_NAME, v1=v1, **checks)


def keras_export(*names: str, v1: Sequence[str] | None = None, **checks: bool) -> api_export:
    """`api_export` for Keras 2's API, whose saved models record these names."""
    return api_export(*names, api_name=KERAS_API_NAME, v1=v1, **checks)


def exported_name(symbol: object, api_name: str, prefix_v1: bool) -> str | None:
    """The first name that a decorator above gave the symbol itself, and not a base class of it."""
    own = getattr(unwrap(symbol)[1], "__dict__", {}) if callable(symbol) else {}
    attribute = _ATTRIBUTES[api_name]
    if names := own.get(attribute):
        return str(names[0])
    names = own.get(f"{attribute}_v1")
    return f"{_V1 if prefix_v1 else ''}{names[0]}" if names else None


def get_symbol_from_name(name: str) -> object:
    """The function or class with this public name, such as `math.add` or `compat.v1.div`; None if there is none."""
    if name in _symbols or name.removeprefix(_V1).startswith("keras."):
        return _symbols.get(name)
    found: object = namespace.Namespace("tensorflow", namespace.V2_PATHS)
    with contextlib.suppress(AttributeError):
        for part in name.split("."):
            found = getattr(found, part) if isinstance(found, namespace.Namespace) and part[:4] != "_tf_" else None
        return found if callable(found) else None
    return None
