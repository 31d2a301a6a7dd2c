"""`train.batch` and its relatives: threads put examples into a queue, and batches come out."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import common_dims, merge_dims, with_rank_at_least
from tfcompat._src.graph.static_values import known_value
from tfcompat._src.ops.array import gather
from tfcompat._src.ops.control_flow import cond, group
from tfcompat._src.ops.math import arithmetic
from tfcompat._src.ops.sparse import layout
from tfcompat._src.queues import queues
from tfcompat._src.queues.queue_runner import QueueRunner, add_queue_runner
from tfcompat._src.types import dtypes
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.v1.train.input_producers import require_graph, summarize_fullness

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.types.shapes import ShapeLike
    from tfcompat._src.v1.train.arguments import Batch, Example


def _listed(tensors: Example) -> list[Any]:
    return [tensors[key] for key in sorted(tensors, key=str)] if isinstance(tensors, dict) else list(tensors)


def _condition(keep_input: TensorLike, enqueue_many: bool) -> Tensor:
    keep = convert(keep_input, dtypes.bool)
    if keep.dims is None:
        raise ValueError("`keep_input` dimensions must be known at graph construction.")
    if len(keep.dims) > 1:
        raise ValueError("`keep_input` must be 0 or 1 dimensions.")
    if keep.dims and not enqueue_many:
        raise ValueError("`keep_input` cannot be a vector when `enqueue_many=False`.")
    return keep


class _Sources:
    """Lists or dictionaries of tensors with one structure, as a queue holds them: sparse ones are serialized."""

    def __init__(
        self,
        sources: Sequence[Example],
        keep_input: TensorLike,
        enqueue_many: bool,
        shapes: Sequence[ShapeLike] | None,
        padded: bool = False,
    ) -> None:
        if not sources or not all(map(len, sources)):
            raise ValueError("Expected at least one tensor in batch().")
        self._first, self._many, self._padded = sources[0], enqueue_many, padded
        for other in sources:
            if isinstance(self._first, dict) and set(other) != set(self._first):
                raise ValueError("All dictionaries in tensors_list must have the same keys")
        self._keep = _condition(keep_input, enqueue_many)
        self._sparse = {at: each for at, each in enumerate(_listed(self._first)) if isinstance(each, SparseTensor)}
        self._rows = [[self._stored(each) for each in _listed(source)] for source in sources]
        self.types = [tensor.dtype.base_dtype for tensor in self._rows[0]]
        for row in self._rows:
            if (types := [tensor.dtype.base_dtype for tensor in row]) != self.types:
                raise TypeError(f"Expected types to be consistent: {self.types} vs. {types}.")
        self.shapes = [self._shape(column) for column in zip(*self._rows)] if shapes is None else shapes

    def _stored(self, value: TensorLike | SparseTensor) -> Tensor:
        if isinstance(value, SparseTensor):
            return (layout.serialize_many_sparse if self._many else layout.serialize_sparse)(value)
        return convert(value)

    def _shape(self, column: Any) -> TensorShape:
        for tensor in column:
            if tensor.dims is None:
                raise ValueError(f"Cannot infer Tensor's rank: {tensor}")
        skipped = int(self._many)
        each = (with_rank_at_least(tensor.dims, skipped)[skipped:] for tensor in column)
        return TensorShape(functools.reduce(common_dims if self._padded else merge_dims, each))

    def _enqueue(self, queue: queues.QueueBase, row: list[Tensor]) -> Any:
        if self._keep.dims:
            return queue.enqueue_many([gather.boolean_mask(tensor, self._keep) for tensor in row])
        enqueue = functools.partial(queue.enqueue_many if self._many else queue.enqueue, row)
        return enqueue() if known_value(self._keep) else cond.cond(self._keep, enqueue, group.no_op)

    def feed(self, queue: queues.QueueBase, threads: int) -> None:
        add_queue_runner(QueueRunner(queue, [self._enqueue(queue, row) for row in self._rows] * threads))

    def batch(self, queue: queues.QueueBase, size: TensorLike, allow_smaller: bool, name: str | None) -> Batch:
        taken = (queue.dequeue_up_to if allow_smaller else queue.dequeue_many)(size, name=name)
        values = taken if isinstance(taken, list) else [taken]
        for at, sparse in self._sparse.items():
            (rank,) = sparse.dense_shape.dims or (None,)
            values[at] = layout.deserialize_many_sparse(values[at], sparse.dtype, rank and rank + (not self._many))
        if isinstance(self._first, dict):
            return dict(zip(sorted(self._first, key=str), values))
        return values[0] if len(values) == 1 else values


def _in_order(
    sources: Sequence[Example],
    keep_input: TensorLike,
    batch_size: TensorLike,
    threads: int,
    capacity: int,
    *options: Any,
    name: str | None,
) -> Batch:
    enqueue_many, shapes, dynamic_pad, allow_smaller, shared_name = options
    require_graph()
    with op_scope(name, "", [each for source in sources for each in _listed(source)]) as scope:
        examples = _Sources(sources, keep_input, enqueue_many, shapes, dynamic_pad)
        kind = queues.PaddingFIFOQueue if dynamic_pad else queues.FIFOQueue
        queue = kind(capacity, examples.types, examples.shapes, shared_name=shared_name)
        examples.feed(queue, threads)
        summarize_fullness(f"fraction_of_{capacity}_full", queue.size(), capacity)
        return examples.batch(queue, batch_size, allow_smaller, scope)


def _shuffled(
    sources: Sequence[Example],
    keep_input: TensorLike,
    batch_size: TensorLike,
    threads: int,
    capacity: int,
    *options: Any,
    name: str | None,
) -> Batch:
    kept, seed, enqueue_many, shapes, allow_smaller, shared_name = options
    require_graph()
    if capacity <= kept:
        raise ValueError(f"capacity {capacity} must be bigger than min_after_dequeue {kept}.")
    with op_scope(name, "", [each for source in sources for each in _listed(source)]) as scope:
        examples = _Sources(sources, keep_input, enqueue_many, shapes)
        queue = queues.RandomShuffleQueue(capacity, kept, examples.types, examples.shapes, None, seed, shared_name)
        examples.feed(queue, threads)
        spare = arithmetic.maximum(0, queue.size() - kept)
        summarize_fullness(f"fraction_over_{kept}_of_{capacity - kept}_full", spare, capacity - kept)
        return examples.batch(queue, batch_size, allow_smaller, scope)


def batch(
    tensors: Example,
    batch_size: TensorLike,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Sequence[ShapeLike] | None = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Batch:
    """Batches of `tensors`, a list or dictionary. With `enqueue_many`, each row is an example."""
    options = enqueue_many, shapes, dynamic_pad, allow_smaller_final_batch, shared_name
    return _in_order([tensors], True, batch_size, num_threads, capacity, *options, name=name or "batch")


def maybe_batch(
    tensors: Example,
    keep_input: TensorLike,
    batch_size: TensorLike,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Sequence[ShapeLike] | None = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Batch:
    """Like `batch`, for the examples where `keep_input` is true."""
    options = enqueue_many, shapes, dynamic_pad, allow_smaller_final_batch, shared_name
    return _in_order([tensors], keep_input, batch_size, num_threads, capacity, *options, name=name or "batch")


def batch_join(
    tensors_list: Sequence[Example],
    batch_size: TensorLike,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Sequence[ShapeLike] | None = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Batch:
    """Like `batch`, with one thread for each list or dictionary in `tensors_list`."""
    options = enqueue_many, shapes, dynamic_pad, allow_smaller_final_batch, shared_name
    return _in_order(tensors_list, True, batch_size, 1, capacity, *options, name=name or "batch_join")


def maybe_batch_join(
    tensors_list: Sequence[Example],
    keep_input: TensorLike,
    batch_size: TensorLike,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Sequence[ShapeLike] | None = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Batch:
    """Like `batch_join`, for the examples where `keep_input` is true."""
    options = enqueue_many, shapes, dynamic_pad, allow_smaller_final_batch, shared_name
    return _in_order(tensors_list, keep_input, batch_size, 1, capacity, *options, name=name or "batch_join")


def shuffle_batch(
    tensors: Example,
    batch_size: TensorLike,
    capacity: int,
    min_after_dequeue: int,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Sequence[ShapeLike] | None = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Batch:
    """Like `batch`, drawing at random from a pool of at least `min_after_dequeue` examples."""
    options = min_after_dequeue, seed, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    return _shuffled([tensors], True, batch_size, num_threads, capacity, *options, name=name or "shuffle_batch")


def maybe_shuffle_batch(
    tensors: Example,
    batch_size: TensorLike,
    capacity: int,
    min_after_dequeue: int,
    keep_input: TensorLike,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Sequence[ShapeLike] | None = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Batch:
    """Like `shuffle_batch`, for the examples where `keep_input` is true."""
    options = min_after_dequeue, seed, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    return _shuffled([tensors], keep_input, batch_size, num_threads, capacity, *options, name=name or "shuffle_batch")


def shuffle_batch_join(
    tensors_list: Sequence[Example],
    batch_size: TensorLike,
    capacity: int,
    min_after_dequeue: int,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Sequence[ShapeLike] | None = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Batch:
    """Like `shuffle_batch`, with one thread for each list or dictionary in `tensors_list`."""
    options = min_after_dequeue, seed, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    return _shuffled(tensors_list, True, batch_size, 1, capacity, *options, name=name or "shuffle_batch_join")


def maybe_shuffle_batch_join(
    tensors_list: Sequence[Example],
    batch_size: TensorLike,
    capacity: int,
    min_after_dequeue: int,
    keep_input: TensorLike,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Sequence[ShapeLike] | None = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Batch:
    """Like `shuffle_batch_join`, for the examples where `keep_input` is true."""
    options = min_after_dequeue, seed, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    return _shuffled(tensors_list, keep_input, batch_size, 1, capacity, *options, name=name or "shuffle_batch_join")
