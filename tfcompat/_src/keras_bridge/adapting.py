"""Fits Keras and tfcompat to each other, once Keras is imported."""

import functools
import sys
from typing import Any

from tfcompat._src.keras_bridge import graph_mode, old_backend, old_layers, old_models, old_modules, old_optimizers
from tfcompat._src.keras_bridge.tensorflow.python import data, framework


def _take_tensorflows_class_names() -> None:
    """Keras recognises tensors and datasets by the names of their classes and modules."""
    for module in (framework, data):
        for name in module.__all__:
            cls = getattr(module, name)
            cls.__module__, cls.__name__, cls.__qualname__ = module.__name__, name, name


def _avoid_cudnn() -> None:
    """XLA compiles Keras's own recurrent loops for a GPU, so the layers must not ask for cuDNN's ops."""
    rnn: Any = sys.modules.get("keras.src.backend.tensorflow.rnn")
    if rnn is not None:
        rnn._is_gpu_available = lambda: False


@functools.cache
def adapt() -> None:
    _take_tensorflows_class_names()
    _avoid_cudnn()
    for part in (old_modules, old_backend, old_layers, old_models, old_optimizers, graph_mode):
        part.install()
