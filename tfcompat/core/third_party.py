"""Imports libraries without disturbing the program's own random numbers."""

import importlib
import random
import sys
from types import ModuleType

import numpy as np


def import_quietly(name: str) -> ModuleType:
    """Importing JAX draws from NumPy's global generator, which by then the program has often seeded."""
    if name in sys.modules:
        return importlib.import_module(name)
    numpy_state, python_state = np.random.get_state(), random.getstate()
    try:
        return importlib.import_module(name)
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)
