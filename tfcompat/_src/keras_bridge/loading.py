"""Imports Keras, so that the TensorFlow it finds is tfcompat's TensorFlow 2 API."""

import contextlib
import importlib.metadata
import importlib.util
import re
import sys
from collections.abc import Iterator
from types import ModuleType

from tfcompat._src.names import importer
from tfcompat._src.process.quiet_imports import draws_diverted, import_quietly

OLDEST, FIRST_UNSUPPORTED = (3, 12), (4, 0)  # pyproject.toml's extra says the same
_INSTALL = 'pip install "tfcompat[keras]"'


def check_version(version: str) -> None:
    numbers = tuple(int(part) for part in re.findall(r"\d+", version)[:2])
    if not OLDEST <= numbers < FIRST_UNSUPPORTED:
        supported = "keras>={}.{},<{}.{}".format(*OLDEST, *FIRST_UNSUPPORTED)
        raise ImportError(f"Keras {version} is installed, but tfcompat supports {supported}. Run: {_INSTALL}")


def _check_installed_version() -> None:
    """Keras 2 would fail somewhere inside its own import, so this comes first."""
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):  # a source tree, checked once imported
        check_version(importlib.metadata.version("keras"))


def _bind_to(tensorflow: ModuleType) -> None:
    """Keras looks TensorFlow up again on first use, when a 1.15 program has its own dialect back."""
    lazy = sys.modules["keras.src.utils.module_utils"].tensorflow
    lazy.module = tensorflow


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """Surrounds the import of Keras: checks its version before, and adapts it afterwards."""
    _check_installed_version()
    with draws_diverted(), importer.tensorflow_2() as tensorflow:
        yield
        if "keras.src" not in sys.modules and not hasattr(sys.modules["keras"], "__version__"):
            return  # a program's own module of that name
        check_version(sys.modules["keras"].__version__)
        _bind_to(tensorflow)
        from tfcompat._src.keras_bridge import adapting

        adapting.adapt()


def load() -> ModuleType:
    """The module that `tf.keras` stands for."""
    if sys.modules.get("keras") is None and importlib.util.find_spec("keras") is None:
        raise ModuleNotFoundError(f"tf.keras needs Keras 3, which is not installed. Run: {_INSTALL}", name="keras")
    with importing():
        import_quietly("keras")
    return import_quietly("keras._tf_keras.keras")
