"""Imports libraries without disturbing the program's own random numbers."""

import contextlib
import gc
import importlib
import random
import sys
from collections.abc import Iterator
from types import ModuleType

import numpy as np

from tfcompat.core import collector

owns_process = False  # set by the launcher


@contextlib.contextmanager
def collection_paused() -> Iterator[None]:
    """A large import makes many objects and no garbage, so collecting meanwhile only costs time."""
    with collector.paused():
        yield
        if owns_process:
            gc.freeze()  # nor need later collections, or the exit, walk through those objects


def import_quietly(name: str) -> ModuleType:
    """Importing JAX draws from NumPy's global generator, which by then the program has often seeded."""
    if name in sys.modules:
        return importlib.import_module(name)
    numpy_state, python_state = np.random.get_state(), random.getstate()
    try:
        with collection_paused():
            return importlib.import_module(name)
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)
