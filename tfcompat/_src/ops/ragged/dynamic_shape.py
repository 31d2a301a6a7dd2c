"""What `tf.shape` returns for a ragged tensor."""

import operator

from tfcompat._src.graph import raw
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.ragged.ragged_tensor import RaggedTensor, rank_of
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike


class RaggedShape:
    """Indexing gives the size of an axis that is not ragged."""

    def __init__(self, input: RaggedTensor, out_type: DTypeLike | None = None) -> None:
        self._tensor, self.dtype = input, dtypes.as_dtype(out_type or dtypes.int32)
        self.rank = input.shape.rank

    def __getitem__(self, index: int) -> Tensor:
        axis, partitions = range(rank_of(self._tensor))[operator.index(index)], self._tensor.partitions
        if axis == 0:
            return self._tensor.nrows(self.dtype)
        if axis > len(partitions):
            return raw.Shape(self._tensor.flat_values, out_type=self.dtype)[axis - len(partitions)]
        if (length := partitions[axis - 1].uniform_row_length()) is None:
            raise ValueError(f"Index {axis} is not uniform: the rows of a ragged axis have no one size.")
        return cast(length, self.dtype)
