"""An iterator's position as a string tensor, for checkpoints."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfcompat._src.data.options import ExternalStatePolicy
from tfcompat._src.graph import raw
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import dtypes

if TYPE_CHECKING:
    from tfcompat._src.graph.graph import Operation
    from tfcompat._src.graph.tensor import TensorLike


def serialized(iterator_resource: Tensor, policy: ExternalStatePolicy | None = None) -> Tensor:
    # The ragged ops are the ones that move a plain tensor into and out of a variant.
    packed = raw.SerializeIterator(iterator_resource, external_state_policy=(policy or ExternalStatePolicy.FAIL).value)
    return raw.RaggedTensorFromVariant(packed, input_ragged_rank=0, output_ragged_rank=0, Tvalues=dtypes.string)[1]


def restore(iterator_resource: Tensor, position: TensorLike) -> Operation:
    return raw.DeserializeIterator(iterator_resource, raw.RaggedTensorToVariant([], position, batched_input=False))
