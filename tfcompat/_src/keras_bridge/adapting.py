"""Fits Keras 3 and tfcompat to each other, once Keras is imported."""

import functools
import sys

from tfcompat._src.keras_bridge import graph_mode, stored_classes
from tfcompat._src.names import namespace, public_names, table

_RECOGNISED = {
    "Tensor": "python.framework.tensor",
    "EagerTensor": "python.framework.ops",
    "SymbolicTensor": "python.framework.ops",
    "SparseTensor": "python.framework.sparse_tensor",
    "RaggedTensor": "python.ops.ragged.ragged_tensor",
    "DatasetV2": "python.data.ops.dataset_ops",
    "DistributedDataset": "python.distribute.input_lib",
}


def _take_tensorflows_class_names() -> None:
    """Keras recognises tensors and datasets by their classes' names, and by "tensorflow.python." in their modules'."""
    table.load()
    for name, path in _RECOGNISED.items():
        cls = namespace.resolve(table.NAMES[path][name])
        cls.__name__ = name
        public_names.give(cls, path, name)


def _avoid_cudnn() -> None:
    """XLA compiles Keras's own recurrent loops for a GPU, so the layers must not ask for cuDNN's ops."""
    if (rnn := sys.modules.get("keras.src.backend.tensorflow.rnn")) is not None:
        vars(rnn)["_is_gpu_available"] = lambda: False


@functools.cache
def adapt() -> None:
    _take_tensorflows_class_names()
    _avoid_cudnn()
    stored_classes.register()
    graph_mode.install()
