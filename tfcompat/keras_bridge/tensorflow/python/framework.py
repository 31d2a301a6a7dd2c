"""The tensor classes, where Keras looks for them."""

from tfcompat.core.sparse_tensor import SparseTensor
from tfcompat.core.tensor import EagerTensor, SymbolicTensor, Tensor
from tfcompat.ops.ragged.tensor import RaggedTensor

__all__ = ["EagerTensor", "RaggedTensor", "SparseTensor", "SymbolicTensor", "Tensor"]
