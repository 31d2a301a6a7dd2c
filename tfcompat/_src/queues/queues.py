"""Queues that pass tuples of tensors between the steps of a session, or between threads."""

from __future__ import annotations

import contextlib
import functools
import hashlib
from collections.abc import Sequence
from typing import Any, TypeAlias, cast

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import Op
from tfcompat._src.graph.scopes import device, init_scope, op_scope
from tfcompat._src.graph.shape_rules import common_dims, known_int, merge_dim, with_rank_at_least
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor, TensorLike
from tfcompat._src.ops.control_flow import cond
from tfcompat._src.ops.random import random_seed
from tfcompat._src.types import dtypes as dtype_tools
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import ShapeLike, TensorShape
from tfcompat._src.util.text import as_bytes

Element: TypeAlias = TensorLike | dict[str, TensorLike]  # one tensor, a list of them, or each by its name


def _type_list(types: DTypeLike | Sequence[DTypeLike]) -> list[DType]:
    listed = types if isinstance(types, (list, tuple)) else [cast(DTypeLike, types)]
    return [dtype_tools.as_dtype(each) for each in listed]


def _shape_list(shapes: Any, allow_unknown_sizes: bool = False) -> list[TensorShape] | None:
    if allow_unknown_sizes:
        listed = isinstance(shapes, Sequence) and shapes
        if not listed or any(shape is None or isinstance(shape, int) for shape in shapes):
            raise ValueError("When providing partial shapes, a list of shapes must be provided.")
    if shapes is None:
        return None
    if isinstance(shapes, TensorShape) or all(size is None or isinstance(size, (int, np.integer)) for size in shapes):
        shapes = [shapes]
    shapes = [TensorShape(shape) for shape in shapes]
    if not (allow_unknown_sizes or all(shape.is_fully_defined() for shape in shapes)):
        raise ValueError(f"All shapes must be fully defined: {shapes}")
    if any(shape.rank is None for shape in shapes):
        raise ValueError(f"All shapes must have a defined rank: {shapes}")
    return shapes


def _make(
    op: Op,
    types: list[DType],
    shapes: list[TensorShape] | None,
    shared_name: str | None,
    name: str | None,
    **attrs: int,
) -> Tensor:
    with init_scope(), device("CPU") if op is raw.FIFOQueueV2 else contextlib.nullcontext():
        # An eager queue belongs to its Python object, whatever it is called.
        shared_name = "" if executing_eagerly() else shared_name or ""
        return op(component_types=types, shapes=shapes or [], shared_name=shared_name, name=name, **attrs)


class QueueBase:
    """A queue of elements, each a list of tensors, or a dictionary of them if the queue has `names`.

    Make one through a subclass. Unlike in TensorFlow, one `Session.run` does its queue ops one after another, so a
    dequeue cannot wait for a later enqueue of the same run.
    """

    def __init__(
        self,
        dtypes: Sequence[DType],
        shapes: Sequence[ShapeLike] | None,
        names: str | Sequence[str] | None,
        queue_ref: Tensor,
    ) -> None:
        names = [names] if isinstance(names, str) else names
        for what, given in (("shapes", shapes), ("names", names)):
            if given is not None and len(given) != len(dtypes):
                raise ValueError(f"Queue {what} must have the same length as dtypes: {len(given)} and {len(dtypes)}")
        self._dtypes, self._queue_ref = dtypes, queue_ref
        self._names = None if names is None else list(names)
        self._shapes = [TensorShape(shape) for shape in ([None] * len(dtypes) if shapes is None else shapes)]
        self._name = queue_ref.op.name.rpartition("/")[2] if isinstance(queue_ref, SymbolicTensor) else "queue"

    @staticmethod
    def from_list(index: Tensor, queues: list[QueueBase]) -> QueueBase:
        """The queue that `index` picks when the graph runs."""
        if not (isinstance(queues, list) and queues and all(isinstance(queue, QueueBase) for queue in queues)):
            raise TypeError("A list of queues expected")
        first = queues[0]
        if any(queue.dtypes != first.dtypes or queue.names != first.names for queue in queues):
            raise TypeError("Queues do not have matching component dtypes and names.")
        columns = zip(*(queue.shapes for queue in queues))
        shapes = [functools.reduce(common_dims, (shape.static for shape in column)) for column in columns]
        checked = raw.GatherV2(np.arange(len(queues), dtype=np.int32), index, 0)
        chosen = cond.switch_case(checked, [functools.partial(raw.Identity, queue.queue_ref) for queue in queues])
        return QueueBase(first.dtypes, shapes, first.names, chosen)

    queue_ref = property(lambda self: self._queue_ref)
    dtypes = property(lambda self: self._dtypes)
    shapes = property(lambda self: self._shapes)
    names = property(lambda self: self._names)

    @property
    def name(self) -> str:
        return self._queue_ref.op.name if isinstance(self._queue_ref, SymbolicTensor) else self._name

    def _listed(self, vals: Element) -> list[TensorLike]:
        if not isinstance(vals, dict):
            if self._names:
                raise ValueError("You must enqueue a dictionary in a Queue with names")
            return list(vals) if isinstance(vals, (list, tuple)) else [vals]
        if not self._names:
            raise ValueError("Queue must have names to enqueue a dictionary")
        if set(vals) != set(self._names):
            raise ValueError(f"Keys in dictionary to enqueue do not match names of Queue: {list(vals)}, {self._names}")
        return [vals[name] for name in self._names]

    def _converted(self, vals: list[TensorLike]) -> list[Tensor]:
        pairs = enumerate(zip(vals, self._dtypes))
        return [convert(value, dtype, f"component_{position}") for position, (value, dtype) in pairs]

    def enqueue(self, vals: Element, name: str | None = None) -> Operation | None:
        """Adds one element, waiting for room."""
        vals = self._listed(vals)
        with op_scope(name, f"{self._name}_enqueue", vals) as scope:
            vals = self._converted(vals)
            for value, shape in zip(vals, self._shapes):
                value.shape.assert_is_compatible_with(shape)
            return raw.QueueEnqueueV2(self._queue_ref, vals, name=scope)

    def enqueue_many(self, vals: Element, name: str | None = None) -> Operation | None:
        """Adds one element for each row."""
        vals = self._listed(vals)
        with op_scope(name, f"{self._name}_EnqueueMany", vals) as scope:
            vals, rows = self._converted(vals), None
            for value, shape in zip(vals, self._shapes):
                if dims := with_rank_at_least(value.dims, 1):
                    rows = merge_dim(rows, dims[0])
                    shape.assert_is_compatible_with(dims[1:])
            return raw.QueueEnqueueManyV2(self._queue_ref, vals, name=scope)

    def _element(self, tensors: list[Tensor], *batch: int | None) -> Any:
        if not executing_eagerly():
            for tensor, shape in zip(tensors, self._shapes):
                tensor.set_shape(TensorShape(batch).concatenate(shape))
        if self._names:
            return dict(zip(self._names, tensors))
        return tensors[0] if len(tensors) == 1 else list(tensors)

    def dequeue(self, name: str | None = None) -> Any:
        """Removes one element, waiting for it. A queue that is closed and empty raises OutOfRangeError."""
        name = name or f"{self._name}_Dequeue"
        return self._element(raw.QueueDequeueV2(self._queue_ref, component_types=self._dtypes, name=name))

    def dequeue_many(self, n: TensorLike, name: str | None = None) -> Any:
        """Removes `n` elements and stacks them."""
        name = name or f"{self._name}_DequeueMany"
        tensors = raw.QueueDequeueManyV2(self._queue_ref, n, component_types=self._dtypes, name=name)
        return self._element(tensors, None if executing_eagerly() else known_int(tensors[0].op.inputs[1]))

    def dequeue_up_to(self, n: TensorLike, name: str | None = None) -> Any:
        """Like `dequeue_many`, but a closed queue gives what it has left."""
        name = name or f"{self._name}_DequeueUpTo"
        return self._element(raw.QueueDequeueUpToV2(self._queue_ref, n, component_types=self._dtypes, name=name), None)

    def close(self, cancel_pending_enqueues: bool = False, name: str | None = None) -> Operation | None:
        """Refuses further elements; those queued can still be taken. Waiting enqueues fail only on request."""
        name = name or f"{self._name}_Close"
        return raw.QueueCloseV2(self._queue_ref, cancel_pending_enqueues=cancel_pending_enqueues, name=name)

    def is_closed(self, name: str | None = None) -> Tensor:
        """Whether the queue has been closed, as a bool scalar."""
        return raw.QueueIsClosedV2(self._queue_ref, name=name or f"{self._name}_Is_Closed")

    def size(self, name: str | None = None) -> Tensor:
        """The number of elements in the queue, as an int32 scalar."""
        return raw.QueueSizeV2(self._queue_ref, name=name or f"{self._name}_Size")


class FIFOQueue(QueueBase):
    """Gives elements in the order they came."""

    def __init__(
        self,
        capacity: int,
        dtypes: DTypeLike | Sequence[DTypeLike],
        shapes: ShapeLike | Sequence[ShapeLike] | None = None,
        names: str | Sequence[str] | None = None,
        shared_name: str | None = None,
        name: str | None = "fifo_queue",
    ) -> None:
        dtypes, shapes = _type_list(dtypes), _shape_list(shapes)
        handle = _make(raw.FIFOQueueV2, dtypes, shapes, shared_name, name, capacity=capacity)
        super().__init__(dtypes, shapes, names, handle)


class PaddingFIFOQueue(QueueBase):
    """A FIFO queue whose shapes may have unknown sizes. A batch is padded with zeros or empty strings."""

    def __init__(
        self,
        capacity: int,
        dtypes: DTypeLike | Sequence[DTypeLike],
        shapes: ShapeLike | Sequence[ShapeLike] | None,
        names: str | Sequence[str] | None = None,
        shared_name: str | None = None,
        name: str = "padding_fifo_queue",
    ) -> None:
        dtypes, shapes = _type_list(dtypes), _shape_list(shapes, allow_unknown_sizes=True)
        handle = _make(raw.PaddingFIFOQueueV2, dtypes, shapes, shared_name, name, capacity=capacity)
        super().__init__(dtypes, shapes, names, handle)


class RandomShuffleQueue(QueueBase):
    """Gives elements in random order, and keeps `min_after_dequeue` of them until it is closed."""

    def __init__(
        self,
        capacity: int,
        min_after_dequeue: int,
        dtypes: DTypeLike | Sequence[DTypeLike],
        shapes: ShapeLike | Sequence[ShapeLike] | None = None,
        names: str | Sequence[str] | None = None,
        seed: int | None = None,
        shared_name: str | None = None,
        name: str = "random_shuffle_queue",
    ) -> None:
        dtypes, shapes = _type_list(dtypes), _shape_list(shapes)
        first, second = random_seed.get_seed(seed)
        if first is not None and seed is None and shared_name is not None:
            # Ops that share a queue must agree on its seeds, so the second comes from the name.
            second = int(hashlib.md5(as_bytes(f"{first}{shared_name}")).hexdigest()[:8], 16) & 0x7FFFFFFF
        attrs = {"capacity": capacity, "min_after_dequeue": min_after_dequeue, "seed": first or 0, "seed2": second or 0}
        super().__init__(
            dtypes, shapes, names, _make(raw.RandomShuffleQueueV2, dtypes, shapes, shared_name, name, **attrs)
        )


class PriorityQueue(QueueBase):
    """Each element starts with an int64 scalar, and the smallest comes out first."""

    def __init__(
        self,
        capacity: int,
        types: DTypeLike | Sequence[DTypeLike],
        shapes: ShapeLike | Sequence[ShapeLike] | None = None,
        names: str | Sequence[str] | None = None,
        shared_name: str | None = None,
        name: str = "priority_queue",
    ) -> None:
        types, shapes = _type_list(types), _shape_list(shapes)
        handle = _make(raw.PriorityQueueV2, types, shapes, shared_name, name, capacity=capacity)
        super().__init__([dtype_tools.int64, *types], shapes and [TensorShape(()), *shapes], names, handle)
