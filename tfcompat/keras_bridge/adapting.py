"""Fits Keras and tfcompat to each other, once Keras is imported."""

import functools
import sys
from typing import Any

from tfcompat.core.sparse_tensor import SparseTensor
from tfcompat.core.tensor import EagerTensor, SymbolicTensor, Tensor
from tfcompat.data.dataset import DatasetV2
from tfcompat.distribute.inputs import DistributedDataset
from tfcompat.keras_bridge import graph_mode, old_backend, old_layers, old_models, old_modules, old_optimizers
from tfcompat.ops.ragged.tensor import RaggedTensor


def _known_as(cls: Any, dotted: str) -> None:
    module, _, name = dotted.rpartition(".")
    cls.__module__, cls.__name__, cls.__qualname__ = f"tensorflow.python.{module}", name, name


def _take_tensorflows_class_names() -> None:
    """Keras recognises tensors and datasets by the names of their classes and modules."""
    _known_as(Tensor, "framework.tensor.Tensor")
    _known_as(EagerTensor, "framework.ops.EagerTensor")
    _known_as(SymbolicTensor, "framework.ops.SymbolicTensor")
    _known_as(SparseTensor, "framework.sparse_tensor.SparseTensor")
    _known_as(RaggedTensor, "ops.ragged.ragged_tensor.RaggedTensor")
    _known_as(DatasetV2, "data.ops.dataset_ops.DatasetV2")
    _known_as(DistributedDataset, "distribute.input_lib.DistributedDataset")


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
