"""Imports the chosen Keras, so that the TensorFlow it finds is tfcompat's TensorFlow 2 API."""

import contextlib
import functools
import sys
from collections.abc import Iterator
from types import ModuleType

from tfcompat._src.keras_bridge import installed, selection
from tfcompat._src.names import importer
from tfcompat._src.process import standalone_keras
from tfcompat._src.process.keras_patches import add
from tfcompat._src.process.quiet_imports import draws_diverted, import_quietly
from tfcompat._src.types import switches


def _bind_to(tensorflow: ModuleType) -> None:
    """Keras looks TensorFlow up again on first use, when a 1.15 program has its own dialect back."""
    lazy = sys.modules["keras.src.utils.module_utils"].tensorflow
    lazy.module = tensorflow


@contextlib.contextmanager
def importing_keras() -> Iterator[None]:
    """Surrounds the import of the installed `keras` package: checks Keras 3's version, and adapts it afterwards."""
    if installed.is_standalone():
        with draws_diverted():
            yield
        if "keras.backend.tensorflow_backend" in sys.modules:  # and not a program's own module of that name
            from tfcompat._src.keras_bridge import flow_bodies
            from tfcompat._src.keras_bridge.standalone_era import tensors

            flow_bodies.adapt_standalone()
            standalone_keras.restore()
            tensors.restore()
        return
    if version := installed.keras_version():  # a source tree is checked once it is imported
        installed.check_version(version)
    selection.settle(selection.current())
    with draws_diverted(), importer.tensorflow_2() as tensorflow:
        yield
        installed.check_version(sys.modules["keras"].__version__)
        _bind_to(tensorflow)
        from tfcompat._src.keras_bridge import adapting

        adapting.adapt()


def missing(choice: selection.Choice) -> ModuleNotFoundError:
    """The error for a Keras that is not installed."""
    message = f"This program gets Keras {choice.keras} ({choice.reason}), which is not installed."
    message += f" Run: {installed.COMMANDS[choice.keras]}"
    if not installed.has(2) and choice.keras == 3:
        message += f"\nIf it was written for TensorFlow 2.15 or older, run instead: {installed.COMMANDS[2]}"
    return ModuleNotFoundError(message, name="keras")


@functools.cache
def keras_2(api: int) -> ModuleType:
    """tf-keras's names for TensorFlow 1 or 2, with those of earlier Keras 2 releases behind them."""
    with importer.tensorflow_2():
        for each in (1, 2):
            import_quietly(f"tf_keras.api._v{each}.keras")
        from tfcompat._src.keras_bridge import earlier_names, keras_3_checkpoints, keras_3_models, stored_names

        earlier_names.restore()
        stored_names.install()
        if selection.current().keras == 2:
            keras_3_checkpoints.install()
            keras_3_models.install()
    return sys.modules[f"tf_keras.api._v{api}.keras"]


@functools.cache
def _keras_3() -> ModuleType:
    with importing_keras():
        keras = import_quietly("keras")
    for_tensorflow = import_quietly("keras._tf_keras.keras")
    add(for_tensorflow, saving=keras.saving)
    return for_tensorflow


def load(api: int | None = None) -> ModuleType:
    """The module that `tf.keras` stands for in TensorFlow 1's API or 2's; by default, in the dialect's."""
    if selection.settled is None:
        choice = selection.current()
        if not installed.has(choice.keras):
            raise missing(choice)
        selection.settle(choice)
    try:
        return _keras_3() if selection.current().keras == 3 else keras_2(api or (1 if switches.tf1_dialect else 2))
    except AttributeError as error:  # it would pass for "no such name"
        raise ImportError(f"Importing Keras failed: {error}") from error
