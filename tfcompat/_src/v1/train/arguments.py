"""The types of the arguments that optimizers, hooks, monitored sessions and input queues share."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.types.nest import Nest
from tfcompat._src.variables.base import Variable

# One thing that a session can run, or its name.
Fetch: TypeAlias = Operation | TensorOperators | CompositeTensor | str
Fetches: TypeAlias = Nest[Fetch | None]
Scalar: TypeAlias = float | Tensor | Variable
# A function is called again for each `apply_gradients`.
Hyperparameter: TypeAlias = TensorLike | Callable[[], TensorLike]
# A tensor in a graph; eagerly, a function that computes it from the step's current value.
Schedule: TypeAlias = Tensor | Callable[[], Tensor]
Gradient: TypeAlias = Tensor | IndexedSlices
# The tensors of one example, as `train.batch` takes them, and the batch that it gives.
Example: TypeAlias = Sequence[TensorLike | SparseTensor] | Mapping[str, TensorLike | SparseTensor]
Batch: TypeAlias = Nest[Tensor | SparseTensor]
