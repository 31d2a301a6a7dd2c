"""How this folder replaces a function or a method of tf-keras."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar

from tfcompat._src.process.keras_patches import around
from tfcompat._src.types import switches

Original = Callable[..., Any]
_Wrapper = TypeVar("_Wrapper", bound=Callable[..., object])

tf: ModuleType = sys.modules["tfcompat"]  # only the public functions take Keras's symbolic tensors

_ROOTS = ("tf_keras", "tf_keras.src", "tf_keras.api._v1.keras", "tf_keras.api._v2.keras")
_REEXPORTING = ("activations", "backend", "losses", "metrics", "preprocessing.image")


def in_1_15() -> bool:
    return switches.tf1_dialect


def replaces(owner: type | ModuleType, name: str) -> Callable[[_Wrapper], _Wrapper]:
    """In the 1.15 dialect, calls of `owner.name` go to the decorated function, with the original as first argument."""

    def register(wrapper: _Wrapper) -> _Wrapper:
        paths = [f"{root}.{path}" for root in _ROOTS for path in _REEXPORTING] if isinstance(owner, ModuleType) else []
        around([owner, *filter(None, map(sys.modules.get, paths))], name, wrapper, in_1_15)
        return wrapper

    return register
