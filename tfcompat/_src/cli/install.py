"""`tfcompat.install()`."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from tfcompat._src.names import importer
from tfcompat._src.process import jax_settings, old_names
from tfcompat._src.process.import_hooks import around_import, when_imported

DIALECT_VARIABLE = "TFCOMPAT_TF"
_CHILD_START_UP = str(Path(__file__).with_name("child"))


def _importing_keras() -> AbstractContextManager[None]:
    from tfcompat._src.keras_bridge import loading

    return loading.importing()


def install(tf: int = 2) -> None:
    """Makes `import tensorflow` give tfcompat in this process: TensorFlow 2.21's API, or 1.15's with `tf=1`.

    It also restores the NumPy, SciPy and standard-library names that programs of TensorFlow's era use.
    """
    if tf not in (1, 2):
        raise ValueError(f"tf must be 1 (TensorFlow 1.15) or 2 (TensorFlow 2.21), got {tf!r}.")
    importer.serve_tensorflow(tf)
    old_names.restore(ragged_arrays=tf == 1)
    when_imported("jax", jax_settings.log_only_warnings)
    around_import("keras", _importing_keras)


def _other_python_paths() -> list[str]:
    paths = os.environ.get("PYTHONPATH", "")
    return [path for path in paths.split(os.pathsep) if paths and path != _CHILD_START_UP]


def install_in_children(tf: int) -> None:
    """Makes every Python started from here on call `install(tf)` first."""
    os.environ[DIALECT_VARIABLE] = str(tf)
    os.environ["PYTHONPATH"] = os.pathsep.join([_CHILD_START_UP, *_other_python_paths()])


def plain_environment() -> dict[str, str]:
    """The environment for a child that must get real TensorFlow."""
    return {name: value for name, value in os.environ.items() if name != DIALECT_VARIABLE}
