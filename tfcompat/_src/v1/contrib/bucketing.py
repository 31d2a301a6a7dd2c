"""`contrib.training`'s queues that batch examples of one kind, such as of similar length."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence

from tfcompat._src.graph import op_count
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.static_values import constant_value
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.control_flow.cond import smart_cond
from tfcompat._src.ops.control_flow.group import group, no_op
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.reductions import reduce_sum
from tfcompat._src.queues.queue_runner import QueueRunner, add_queue_runner
from tfcompat._src.queues.queues import FIFOQueue, PaddingFIFOQueue, QueueBase
from tfcompat._src.types import dtypes, errors, nest
from tfcompat._src.types.shapes import ShapeLike, TensorShape
from tfcompat._src.util.narrowing import not_none

_Tensors = Sequence[TensorLike] | Mapping[str, TensorLike]
_Batch = list[Tensor] | dict[str, Tensor]
_ENDED = (errors.OutOfRangeError, errors.CancelledError)


def _listed(tensors: _Tensors) -> list[TensorLike]:
    return [tensors[key] for key in sorted(tensors, key=str)] if isinstance(tensors, Mapping) else list(tensors)


def _like(tensors: _Tensors, values: Sequence[Tensor]) -> _Batch:
    return dict(zip(sorted(tensors, key=str), values)) if isinstance(tensors, Mapping) else list(values)


def _per_bucket(value: int | Sequence[int], count: int, what: str) -> list[int]:
    values = list(value) if isinstance(value, Sequence) else [value] * count
    if len(values) != count:
        raise ValueError(f"If {what} is a list it must have num_buckets ({count}) elements")
    return values


def _ops_of_1_15(buckets: int, example: list[Tensor], keep_input: TensorLike) -> int:
    """It has a branch and summaries for each bucket, and each branch takes in every tensor."""
    distinct = len(set(map(id, example)))
    is_fed = isinstance(keep_input, Tensor) and constant_value(keep_input) is None
    return 14 + buckets * (24 + distinct) + is_fed * (8 + buckets + distinct)


def bucket(
    tensors: _Tensors,
    which_bucket: TensorLike,
    batch_size: int | Sequence[int],
    num_buckets: int,
    num_threads: int = 1,
    capacity: int = 32,
    bucket_capacities: Sequence[int] | None = None,
    shapes: Sequence[ShapeLike] | None = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    keep_input: TensorLike = True,
    shared_name: str | None = None,
    name: str | None = None,
) -> tuple[Tensor, _Batch | Tensor]:
    """A bucket's number, and a batch of the dense examples that went into that bucket. It adds queue runners."""
    sizes = _per_bucket(batch_size, num_buckets, "batch_size")
    rooms = _per_bucket(bucket_capacities or capacity, num_buckets, "bucket_capacities")
    with op_scope(name, "bucket"):
        example = [convert(each) for each in _listed(tensors)]
        which = convert(which_bucket, dtypes.int32)
        count = op_count.now() + _ops_of_1_15(num_buckets, example, keep_input)
        types, shapes = [each.dtype.base_dtype for each in example], shapes or [each.shape for each in example]
        kind = PaddingFIFOQueue if dynamic_pad else FIFOQueue
        queues = [
            kind(room, types, shapes, shared_name=shared_name and f"{shared_name}_{i}", name=f"bucket_queue_{i}")
            for i, room in enumerate(rooms)
        ]
        rows = (
            None if allow_smaller_final_batch or isinstance(batch_size, Sequence) else constant_value(convert(sizes[0]))
        )
        batched = [TensorShape([]), *(TensorShape([rows]).concatenate(shape) for shape in shapes)]
        top = PaddingFIFOQueue(capacity, [dtypes.int32, *types], batched, shared_name=shared_name, name="top_queue")
        chosen = QueueBase.from_list(which, list(queues))
        sort = smart_cond(keep_input, lambda: chosen.enqueue(example), no_op)
        forward = [
            top.enqueue(
                [i, *nest.flatten((queue.dequeue_up_to if allow_smaller_final_batch else queue.dequeue_many)(size))]
            )
            for i, (queue, size) in enumerate(zip(queues, sizes))
        ]
        for closed, ops in (([top], forward), (queues, [sort] * num_threads)):
            close, cancel = (group([queue.close(cancels) for queue in closed]) for cancels in (False, True))
            add_queue_runner(QueueRunner(closed[0], list(map(not_none, ops)), close, cancel, _ENDED))
        number, *batch = top.dequeue(name="dequeue_top")
        op_count.move_to(count)
        return number, batch[0] if len(batch) == 1 and not isinstance(tensors, Mapping) else _like(tensors, batch)


def bucket_by_sequence_length(
    input_length: TensorLike,
    tensors: _Tensors,
    batch_size: int | Sequence[int],
    bucket_boundaries: Sequence[int],
    num_threads: int = 1,
    capacity: int = 32,
    bucket_capacities: Sequence[int] | None = None,
    shapes: Sequence[ShapeLike] | None = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    keep_input: TensorLike = True,
    shared_name: str | None = None,
    name: str | None = None,
) -> tuple[Tensor, _Batch]:
    """The lengths and the tensors of a batch whose lengths lie between the same two boundaries."""
    if not bucket_boundaries or any(low >= high for low, high in itertools.pairwise(bucket_boundaries)):
        raise ValueError(f"bucket_boundaries must be increasing and not empty, but are {bucket_boundaries}")
    with op_scope(name, "bucket_by_sequence_length"):
        length = convert(input_length, dtypes.int32)
        with op_count.counted_as(9):
            which = reduce_sum(cast(length >= list(bucket_boundaries), dtypes.int32))
        _, batch = bucket(
            [length, *_listed(tensors)],
            which,
            batch_size,
            len(bucket_boundaries) + 1,
            num_threads,
            capacity,
            bucket_capacities,
            shapes and [[], *shapes],
            dynamic_pad,
            allow_smaller_final_batch,
            keep_input,
            shared_name,
        )
        lengths, *values = batch
        return convert(lengths), _like(tensors, list(map(convert, values)))
