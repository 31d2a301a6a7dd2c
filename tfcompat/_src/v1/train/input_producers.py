"""Queues that a thread fills with the rows of a tensor, epoch after epoch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.scopes import control_dependencies, op_scope
from tfcompat._src.ops.array import creation, gather, reshape
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.math import casting, ranges
from tfcompat._src.ops.random import random
from tfcompat._src.queues.queue_runner import QueueRunner, add_queue_runner
from tfcompat._src.queues.queues import FIFOQueue
from tfcompat._src.summary.v1 import scalar
from tfcompat._src.types import dtypes
from tfcompat._src.variables.variable import VariableV1

if TYPE_CHECKING:
    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.types.shapes import ShapeLike
    from tfcompat._src.variables.base import Variable

_Value = TypeVar("_Value", bound="TensorLike")


def require_graph() -> None:
    if executing_eagerly():
        raise RuntimeError(
            "Input pipelines based on Queues are not supported when eager execution is enabled. Use tf.data."
        )


def summarize_fullness(name: str, count: Tensor, room: int) -> None:
    scalar(name, casting.cast(count, dtypes.float32) * (1 / room))


def _local_variable(value: Tensor, name: str | None, **options: Any) -> Variable:
    return VariableV1(value, name=name, trainable=False, collections=[GraphKeys.LOCAL_VARIABLES], **options)


def match_filenames_once(pattern: TensorLike, name: str | None = None) -> Variable:
    """A local variable that holds the names which match when it is initialized."""
    with op_scope(name, "matching_filenames", [pattern]) as scope:
        return _local_variable(raw.MatchingFiles(pattern), scope, validate_shape=False)


def limit_epochs(tensor: _Value, num_epochs: int | None = None, name: str | None = None) -> _Value | Tensor:
    """Gives `tensor` so many times, and then raises OutOfRangeError. The count is a local variable."""
    if num_epochs is None:
        return tensor
    if num_epochs <= 0:
        raise ValueError(f"num_epochs must be > 0 not {num_epochs}.")
    with op_scope(name, "limit_epochs", [tensor]) as scope:
        epochs = _local_variable(convert(0, dtypes.int64), "epochs")
        with control_dependencies([epochs.count_up_to(num_epochs)]):
            return creation.identity(tensor, name=scope)


def input_producer(
    input_tensor: TensorLike,
    element_shape: ShapeLike | None = None,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    summary_name: str | None = None,
    name: str | None = None,
    cancel_op: Operation | None = None,
) -> FIFOQueue:
    """A queue of the rows of `input_tensor`, in a new order each epoch if `shuffle`."""
    require_graph()
    with op_scope(name, "input_producer", [input_tensor]):
        rows = convert(input_tensor, name="input_tensor")
        shape = rows.shape[1:].merge_with(element_shape)
        if not shape.is_fully_defined():
            raise ValueError(
                "Either `input_tensor` must have a fully defined shape or `element_shape` must be specified"
            )
        rows = limit_epochs(random.shuffle(rows, seed=seed) if shuffle else rows, num_epochs)
        queue = FIFOQueue(capacity, [rows.dtype.base_dtype], [shape], shared_name=shared_name, name=name)
        add_queue_runner(QueueRunner(queue, [queue.enqueue_many([rows])], cancel_op=cancel_op))  # type: ignore[list-item]
        if summary_name is not None:
            summarize_fullness(summary_name, queue.size(), capacity)
        return queue


def string_input_producer(
    string_tensor: TensorLike,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
    cancel_op: Operation | None = None,
) -> FIFOQueue:
    """A queue of strings, such as the file names for a reader."""
    empty = "string_input_producer requires a non-null input tensor"
    if isinstance(string_tensor, (list, tuple)) and not string_tensor:
        raise ValueError(empty)
    with op_scope(name, "input_producer", [string_tensor]) as scope:
        strings = convert(string_tensor, dtypes.string)
        with control_dependencies([asserts.Assert(reshape.size(strings) > 0, [empty])]):
            strings = creation.identity(strings)
        summary = f"fraction_of_{capacity}_full"
        return input_producer(strings, [], num_epochs, shuffle, seed, capacity, shared_name, summary, scope, cancel_op)


def range_input_producer(
    limit: TensorLike,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> FIFOQueue:
    """A queue of the integers from 0 up to `limit`."""
    with op_scope(name, "input_producer", [limit]) as scope:
        summary = f"fraction_of_{capacity}_full"
        return input_producer(ranges.range(limit), [], num_epochs, shuffle, seed, capacity, shared_name, summary, scope)


def slice_input_producer(
    tensor_list: Sequence[TensorLike],
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> list[Tensor]:
    """The same row of each tensor, and another row at each run."""
    with op_scope(name, "input_producer", tensor_list):
        tensors = [convert(each) for each in tensor_list]
        if not tensors:
            raise ValueError("Expected at least one tensor in slice_input_producer().")
        queue = range_input_producer(reshape.shape(tensors[0])[0], num_epochs, shuffle, seed, capacity, shared_name)
        row = queue.dequeue()
        return [gather.gather(tensor, row) for tensor in tensors]
