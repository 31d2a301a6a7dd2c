"""Imports the installed tf_slim as `tfcompat._slim`, with TensorFlow 1.15's names as its `tensorflow`.

So `contrib.slim` works without the launcher and beside real TensorFlow. As in 1.15, a program's own `import tf_slim`
gives other modules, with `arg_scope`s of their own.
"""

import builtins
import importlib.machinery
import importlib.util
import sys
import types
from collections.abc import Mapping, Sequence

from tfcompat._src.graph.registry import RegisterGradient

PACKAGE = "tfcompat._slim"
_REDIRECTED = {"tensorflow": "tfcompat.tensorflow", "tf_slim": PACKAGE}


def _import(
    name: str,
    globals: Mapping[str, object] | None = None,
    locals: Mapping[str, object] | None = None,
    fromlist: Sequence[str] | None = (),
    level: int = 0,
) -> types.ModuleType:
    top, dot, rest = name.partition(".")
    if level or top not in _REDIRECTED:
        return builtins.__import__(name, globals, locals, fromlist or (), level)
    module = builtins.__import__(f"{_REDIRECTED[top]}{dot}{rest}", fromlist=fromlist or ())
    return module if fromlist else sys.modules[_REDIRECTED[top]]


class _Loader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: types.ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import}
        super().exec_module(module)
        if module.__name__ == f"{PACKAGE}.layers.layers":  # tf_slim uses this gradient, and only 1.15 registers it
            RegisterGradient("GDNLowerBound")(module.GDN._lower_bound_grad)


def find_spec(name: str, path: Sequence[str] | None) -> importlib.machinery.ModuleSpec | None:
    """The way to import `PACKAGE` or a module inside it."""
    if name == PACKAGE:  # its `__init__` is left out: that imports every part, and scikit-learn
        installed = importlib.util.find_spec("tf_slim")
        if installed is None:
            raise ImportError("tf.contrib.slim, layers and framework need tf_slim: pip install tf-slim")
        spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = list(installed.submodule_search_locations or ())
        return spec
    found = importlib.machinery.PathFinder.find_spec(name, path)
    if found is not None and found.origin is not None:
        found.loader = _Loader(name, found.origin)
    return found
