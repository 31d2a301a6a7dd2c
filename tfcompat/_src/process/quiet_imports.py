"""Imports libraries without disturbing the program's own random numbers."""

import contextlib
import functools
import gc
import importlib
import random
import sys
import threading
from collections.abc import Iterator
from types import ModuleType

import numpy as np

from tfcompat._src.process import garbage_collector

owns_process = False  # set by the launcher


@contextlib.contextmanager
def collection_paused() -> Iterator[None]:
    """A large import makes many objects and no garbage, so collecting meanwhile only costs time."""
    with garbage_collector.paused():
        yield
        if owns_process:
            gc.freeze()  # nor need later collections, or the exit, walk through those objects


_spare_generators: dict[ModuleType, object] = {random: random.Random(), np.random: np.random.RandomState()}
_importing_threads: list[int] = []
_lock = threading.Lock()


class _DivertedModule(ModuleType):
    """`random` or `np.random` during an import. Other threads get the module's own functions."""

    def __getattribute__(self, name: str) -> object:
        own = super().__getattribute__(name)
        if name.startswith("_") or threading.get_ident() not in _importing_threads:
            return own
        if not callable(spare := getattr(_spare_generators[self], name, None)):
            return own

        @functools.wraps(own)
        def draw(*args: object, **kwargs: object) -> object:
            # A library may keep this function, and must then draw from the program's generator.
            return (spare if threading.get_ident() in _importing_threads else own)(*args, **kwargs)

        return draw


@contextlib.contextmanager
def draws_diverted() -> Iterator[None]:
    """Gives this thread spare generators in place of the global ones, which other threads go on using.

    JAX and Keras draw from those when imported, by which time the program has often seeded them.
    """
    with _lock:
        _importing_threads.append(threading.get_ident())
        for module in _spare_generators:
            module.__class__ = _DivertedModule
    try:
        yield
    finally:
        with _lock:
            _importing_threads.remove(threading.get_ident())
            if not _importing_threads:
                for module in _spare_generators:
                    module.__class__ = ModuleType


def import_quietly(name: str) -> ModuleType:
    """Imports a large library, leaving `random` and `np.random` as they are."""
    if name in sys.modules:
        return importlib.import_module(name)
    with draws_diverted(), collection_paused():
        return importlib.import_module(name)
