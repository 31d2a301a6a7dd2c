"""The tensor classes, where Keras looks for them."""

from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.graph.tensor import EagerTensor, SymbolicTensor, Tensor
from tfcompat._src.ops.ragged.ragged_tensor import RaggedTensor

__all__ = ["EagerTensor", "RaggedTensor", "SparseTensor", "SymbolicTensor", "Tensor"]
