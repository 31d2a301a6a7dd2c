"""Makes the namespaces importable: as `tfcompat.*` always, and as `tensorflow.*` after `install()`."""

from __future__ import annotations

import contextlib
import importlib.machinery
import importlib.util
import sys
import types
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.names import moved_names, namespace, providers, public_names, table
from tfcompat._src.names.namespace import Namespace
from tfcompat._src.process.import_hooks import Loader
from tfcompat._src.types import switches
from tfcompat._src.util import slots, versions

if TYPE_CHECKING:
    from importlib.metadata import Distribution, DistributionFinder


class _Alias(Loader):
    """Imports another library's module under one of TensorFlow's names, and leaves the module as it is."""

    def exec_module(self, module: Any) -> None:
        sys.modules[module.__name__] = module.__spec__.loader_state


def keras_alias(name: str) -> importlib.machinery.ModuleSpec | None:
    """The way to import one of Keras's modules under another dotted name, without running it a second time."""
    parent_name, _, child = name.rpartition(".")
    if "keras" not in parent_name.split(".") and parent_name.rpartition(".")[2] != "optimizers":
        return None
    parent = sys.modules.get(parent_name)
    found = getattr(parent, child, None)
    if parent and not isinstance(found, types.ModuleType) and parent.__name__.startswith("tf_keras.src"):
        own_name = f"{parent.__name__}.{child}"
        found = importlib.import_module(own_name) if importlib.util.find_spec(own_name) else None
    if isinstance(found, types.ModuleType) and found.__name__.startswith(("keras.", "tf_keras.")):
        return importlib.machinery.ModuleSpec(name, _Alias(), loader_state=found)
    return None


class _Finder(Loader):
    """Finds the namespaces under `tfcompat`, and `tensorflow` once it has a root for that."""

    tensorflow: Namespace | None = None

    def _find(self, name: str) -> Namespace | None:
        if name == "tensorflow":
            return self.tensorflow
        if name == "tfcompat.v1":
            return _TF1
        if name == namespace.NEUTRAL.__name__:
            return namespace.NEUTRAL
        if name == namespace.PICKLED.__name__:
            return namespace.PICKLED
        parent_name, _, child = name.rpartition(".")
        parent = sys.modules.get(parent_name)
        return namespace.find_child(parent, child) if isinstance(parent, Namespace) else None

    def find_spec(
        self, fullname: str, path: Sequence[str] | None = None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        if fullname.startswith("tfcompat._slim"):
            from tfcompat._src.names import slim_copy

            return slim_copy.find_spec(fullname, path)
        if not fullname.startswith(("tensorflow", "tfcompat.")) or fullname.startswith("tfcompat._"):
            return None
        if (found := self._find(fullname)) is None:
            if alias := keras_alias(fullname):
                return alias
            return moved_names.find_spec(fullname) if fullname.startswith("tfcompat.") else None
        # Loading the tables may have put it in `sys.modules`, and then Python goes by the module's own spec.
        found.__spec__ = importlib.machinery.ModuleSpec(fullname, self, loader_state=found, is_package=True)
        return found.__spec__

    def find_distributions(self, context: DistributionFinder.Context) -> Sequence[Distribution]:
        if self.tensorflow is None:
            return ()
        from tfcompat._src.process import distribution

        is_tf1 = "tf1" in self.tensorflow._tf_paths
        return distribution.distributions(versions.TF1_VERSION if is_tf1 else versions.VERSION, context)

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> types.ModuleType:
        return spec.loader_state

    def exec_module(self, module: types.ModuleType) -> None:
        if module is _TF1:
            _set_dialect(1)


_FINDER = _Finder()
_TF1 = Namespace("tfcompat.v1", ("own", *namespace.TF1_PATHS), namespace.TF1_PATHS)


def _set_dialect(tf: int) -> None:
    switches.assign(tf1_dialect=tf == 1, **switches.v2_behavior(tf == 2))


def adopt_package() -> None:
    """Turns the `tfcompat` module into the TensorFlow 2.21 namespace."""
    slots.load = providers.load
    package = sys.modules["tfcompat"]
    vars(package).update(_tf_paths=("own", "v2"), _tf_v1_paths=namespace.V1_PATHS, _tf_children={})
    package.__class__ = Namespace
    table.AFTER_LOADING.append(public_names.give_on_import)
    sys.meta_path.insert(0, _FINDER)


def tensorflow_root(tf: int) -> Namespace:
    """A fresh top module of TensorFlow 1.15 or 2.21."""
    v1_paths = namespace.TF1_PATHS if tf == 1 else namespace.V1_PATHS
    root = Namespace("tensorflow", v1_paths if tf == 1 else namespace.V2_PATHS, v1_paths)
    root.__file__ = sys.modules["tfcompat"].__file__
    return root


def is_serving() -> bool:
    """Whether `import tensorflow` gives tfcompat."""
    return _FINDER.tensorflow is not None


def serve_tensorflow(tf: int) -> None:
    """From now on `import tensorflow` gives tfcompat, in the dialect of TensorFlow 1.15 or 2.21."""
    if not isinstance(sys.modules.get("tensorflow", _TF1), Namespace):
        raise RuntimeError("Real TensorFlow is already imported. Call tfcompat.install() first, in a new process.")
    served = _FINDER.tensorflow
    if served is not None and ("tf1" in served._tf_paths) == (tf == 1):
        return
    _take_tensorflow_modules()
    _FINDER.tensorflow = tensorflow_root(tf)
    if tf == 1 or served is not None:
        _set_dialect(tf)


def _take_tensorflow_modules() -> dict[str, types.ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == "tensorflow"}


@contextlib.contextmanager
def tensorflow_2() -> Iterator[Namespace]:
    """A block in which `import tensorflow` gives the 2.21 API, for a library that a 1.15 program imports."""
    if _FINDER.tensorflow is None:
        serve_tensorflow(2)
    served = _FINDER.tensorflow
    if served is not None and "tf1" not in served._tf_paths:
        yield served
        return
    programs = _take_tensorflow_modules()
    _FINDER.tensorflow = tensorflow_root(2)
    try:
        yield _FINDER.tensorflow
    finally:
        _take_tensorflow_modules()
        sys.modules.update(programs)
        _FINDER.tensorflow = served
