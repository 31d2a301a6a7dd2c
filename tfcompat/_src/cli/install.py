"""`tfcompat.install()`."""

import os
from pathlib import Path

from tfcompat._src.keras_bridge import plain_import
from tfcompat._src.names import importer
from tfcompat._src.process import isolation, jax_settings, old_names
from tfcompat._src.process.import_hooks import when_imported
from tfcompat._src.util import children

DIALECT_VARIABLE = "TFCOMPAT_TF"
KERAS_VARIABLE = "TFCOMPAT_KERAS"  # `selection` reads it
_CHILD_START_UP = str(Path(__file__).with_name("child"))


def install(tf: int = 2, keras: int | None = None) -> None:
    """Makes `import tensorflow` give tfcompat in this process: TensorFlow 2.21's API, or 1.15's with `tf=1`.

    `keras` is 2 (tf-keras) or 3; by default the program gets the one that it was written for.
    It also restores the NumPy, SciPy and standard-library names that programs of TensorFlow's era use.
    """
    if tf not in (1, 2):
        raise ValueError(f"tf must be 1 (TensorFlow 1.15) or 2 (TensorFlow 2.21), got {tf!r}.")
    if keras not in (None, 2, 3):
        raise ValueError(f"keras must be 2 (tf-keras) or 3, got {keras!r}.")
    isolation.separate_standard_modules()
    if keras:
        from tfcompat._src.keras_bridge import selection

        selection.request(keras, "as asked")
    importer.serve_tensorflow(tf)
    old_names.restore(is_1_15=tf == 1)
    when_imported("jax", jax_settings.log_only_warnings)
    plain_import.serve()
    children.variables.fill(lambda: _child_variables(tf, keras))


def _other_python_paths() -> list[str]:
    paths = os.environ.get("PYTHONPATH", "")
    return [path for path in paths.split(os.pathsep) if paths and path != _CHILD_START_UP]


def _child_variables(tf: int, keras: int | None) -> dict[str, str]:
    paths = os.pathsep.join([_CHILD_START_UP, *_other_python_paths()])
    return {DIALECT_VARIABLE: str(tf), "PYTHONPATH": paths} | ({KERAS_VARIABLE: str(keras)} if keras else {})


def install_in_children(tf: int, keras: int | None) -> None:
    """Makes every Python started from here on call `install(tf)` first, and get that Keras."""
    os.environ.update(_child_variables(tf, keras))


def plain_environment() -> dict[str, str]:
    """The environment for a child that must get real TensorFlow."""
    return {name: value for name, value in os.environ.items() if name != DIALECT_VARIABLE}
