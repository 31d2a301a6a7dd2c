"""Gives tf-keras the modules and names of earlier Keras 2 releases. Each only turns an error into the old result."""

import functools
import importlib
import importlib.util
import sys
from collections.abc import Iterator
from types import ModuleType

from tfcompat._src.keras_bridge import (
    earlier_applications,
    earlier_calls,
    earlier_optimizers,
    earlier_seeds,
    flow_bodies,
    replica_seeds,
)
from tfcompat._src.keras_bridge.earlier_paths import MOVED, REMOVED, RENAMED, SOURCES
from tfcompat._src.keras_bridge.standalone_era import (
    arguments,
    batch_norm,
    keywords,
    seeds,
    shuffling,
    sparse_inputs,
    weighted_losses,
)
from tfcompat._src.names import importer
from tfcompat._src.process.keras_patches import answer_missing
from tfcompat._src.types import switches

_SOURCE = "tf_keras.src"
_APIS = {1: "tf_keras.api._v1.keras", 2: "tf_keras.api._v2.keras"}


def _in_package(root: str, path: str) -> ModuleType | None:
    """The module of tf-keras at `path`, if there is one."""
    module = sys.modules[root]
    for part in filter(None, path.split(".")):
        name = f"{module.__name__}.{part}"
        if name not in sys.modules and not ("__path__" in vars(module) and importlib.util.find_spec(name)):
            return None
        module = sys.modules.get(name) or importlib.import_module(name)
    return module


def _real_modules(path: str) -> Iterator[ModuleType]:
    """tf-keras's modules at a path: the dialect's public one, the private one, and the other public one."""
    if path.startswith("src."):
        places = [(_SOURCE, path.removeprefix("src."))]
    else:
        api = 1 if switches.tf1_dialect else 2
        places = [(_APIS[api], path), (_SOURCE, path), (_APIS[3 - api], path)]
    return filter(None, (_in_package(*place) for place in places))


@functools.cache
def _made_module(path: str) -> ModuleType:
    module = ModuleType(f"tf_keras.earlier.{path}", "What Keras 2 once had in this module.")
    vars(module)["__path__"] = []
    for source in reversed(SOURCES[path].split()):  # for `import *`
        names = vars(_module(source)).items()
        vars(module).update((name, value) for name, value in names if not name.startswith("_"))
    answer_missing(module, functools.partial(_find, path))
    return module


def _module(path: str) -> ModuleType:
    return next(_real_modules(path), None) or _made_module(path)


def _removed(name: str) -> object:
    """Our own stand-in for what tf-keras dropped. Pickles and model files name it by its place in Keras."""
    from tfcompat._src.keras_bridge.removed import classes, estimator, functions, models, scikit_learn

    modules = classes, estimator, functions, models, scikit_learn
    found = next(vars(module)[name] for module in modules if name in vars(module))
    path = next(path for path, names in REMOVED.items() if name in names.split())
    found.__module__ = f"tfcompat.keras.{path}"
    return found


def _find(path: str, name: str) -> object:
    """What `keras.<path>.<name>` was, or None."""
    dotted = f"{path}.{name}".lstrip(".")
    if name in REMOVED.get(path, "").split():
        return _removed(name)
    if path == "legacy.interfaces" and name in keywords.DECORATORS:
        return keywords.DECORATORS[name]
    if dotted in MOVED:
        return _module(MOVED[dotted])
    if dotted in RENAMED:
        place, _, new_name = RENAMED[dotted].rpartition(".")
        return getattr(_module(place), new_name)
    if dotted == "backend.tf":
        return sys.modules.get("tensorflow") or importer.tensorflow_root(1 if switches.tf1_dialect else 2)
    if dotted in ("src", "__version__"):
        return getattr(sys.modules["tf_keras"], name)
    if dotted in SOURCES:
        return _module(dotted)
    for module in _real_modules(path):
        if name in vars(module):
            return vars(module)[name]
    if child := next(_real_modules(dotted), None):
        return child
    sources = (getattr(_module(source), name, None) for source in SOURCES.get(path, "").split())
    return next((found for found in sources if found is not None), None)


@functools.cache
def restore() -> None:
    """Call it once both of tf-keras's public APIs are imported."""
    for name, module in list(sys.modules.items()):
        for root in _APIS.values():
            if f"{name}.".startswith(f"{root}."):
                answer_missing(module, functools.partial(_find, name.removeprefix(root).lstrip(".")))
    for path in [*SOURCES, "optimizers.legacy"]:
        if private := _in_package(_SOURCE, path):
            answer_missing(private, functools.partial(_find, path))
    earlier_applications.restore()
    earlier_seeds.restore()
    earlier_calls.restore()
    earlier_optimizers.restore()
    replica_seeds.install()
    arguments.restore()
    seeds.restore()
    shuffling.restore()
    batch_norm.restore()
    sparse_inputs.restore()
    for root in _APIS.values():  # tf-keras's own two only raise
        vars(sys.modules[f"{root}.models"])["model_from_yaml"] = earlier_calls.model_from_yaml
        vars(sys.modules[f"{root}.estimator"]).pop("model_to_estimator")
    flow_bodies.adapt_tf_keras()
    from tfcompat._src.keras_bridge.as_in_1_15 import formulas, layers, op_counts, training  # noqa: F401 - they patch

    weighted_losses.restore()  # after those, since it overrides one of them
