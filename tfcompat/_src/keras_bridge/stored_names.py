"""Lets Keras 2 find the TensorFlow classes and functions that a `.keras` file names."""

import contextlib
import functools
import importlib
from collections.abc import Callable

from tf_keras.src.saving import serialization_lib

from tfcompat._src.process.keras_patches import around


def _after_resolving(
    retrieve: Callable[..., object], name: str, registered_name: str | None, module: str | None, **options: object
) -> object:
    """Keras looks in a module's `vars`, where our namespaces have only the names that were used."""
    if module and module.partition(".")[0] in ("tensorflow", "tfcompat"):
        with contextlib.suppress(ImportError):  # Keras reports it
            getattr(importlib.import_module(module), name, None)
    return retrieve(name, registered_name, module, **options)


@functools.cache
def install() -> None:
    around([serialization_lib], "_retrieve_class_or_fn", _after_resolving, lambda: True)
