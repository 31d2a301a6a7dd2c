"""Makes plain `import keras` give the Keras that `tf.keras` is."""

import importlib.machinery
import sys
from contextlib import AbstractContextManager
from types import ModuleType

from tfcompat._src.names import importer
from tfcompat._src.process.import_hooks import Loader, around_import


class _Finder(Loader):
    """Answers for `keras` where that means tf-keras, and leaves the installed package to Python."""

    def find_spec(
        self, fullname: str, path: object = None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        if fullname.startswith("keras."):
            parent = sys.modules.get(fullname.rpartition(".")[0])
            return importer.keras_alias(fullname) if getattr(parent, "__name__", "").startswith("tf_keras") else None
        if fullname != "keras":
            return None
        from tfcompat._src.keras_bridge import installed, selection

        if installed.is_standalone() or (selection.current().keras == 3 and installed.has(3)):
            return None
        return importlib.machinery.ModuleSpec(fullname, self, is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        from tfcompat._src.keras_bridge import loading

        sys.modules["keras"] = loading.load()


_FINDER = _Finder()


def _importing_keras() -> AbstractContextManager[None]:
    from tfcompat._src.keras_bridge import loading

    return loading.importing_keras()


def serve() -> None:
    """From now on `import keras` gives the chosen Keras."""
    around_import("keras", _importing_keras)
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
