"""The ops that make, fill and drain queues."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import is_full, scalar_shape, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.queues.kernels.queue_state import PaddingQueue, PriorityQueue, Queue, ShuffleQueue
from tfcompat._src.types import dtypes, errors
from tfcompat._src.types.arrays import Array, Dims, Sizes
from tfcompat._src.types.cell import ResourceStore
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

_MAKER: dict[str, Any] = {"outputs": "handle: resource", "shape": scalar_shape, "creates": True}
_USER: dict[str, Any] = {"host": True, "stateful": True}


def _shared(store: ResourceStore, container: str, name: str, wanted: Queue) -> Queue:
    if not all((dims is not None if type(wanted) is PaddingQueue else is_full(dims)) for dims in wanted.shapes):
        raise invalid(f"The shapes of {wanted.kind} '{name}' are not defined well enough: {wanted.shapes}")
    queue = store.named(container, name, lambda: wanted)
    held = queue.settings() if isinstance(queue, Queue) else {"type": type(queue).__name__}
    for what, value in wanted.settings().items():
        if held.get(what) != value:
            raise invalid(f"Shared queue '{name}' has {what} {held.get(what)} but requested {what} was {value}")
    return queue


def _register_in_order(name: str, kind: type[Queue]) -> None:
    @op(name=name, **_MAKER)
    def make(
        store: ResourceStore,
        node_name: str,
        *,
        component_types: Sequence[DType],
        shapes: Sequence[Dims] = (),
        capacity: int = -1,
        container: str = "",
        shared_name: str = "",
    ) -> Queue:
        key = shared_name or node_name
        if kind is PriorityQueue:
            component_types, shapes = (dtypes.int64, *component_types), shapes and ((), *shapes)
        return _shared(store, container, key, kind(key, component_types, cast("Sequence[Sizes]", shapes), capacity))


_register_in_order("FIFOQueueV2", Queue)
_register_in_order("PaddingFIFOQueueV2", PaddingQueue)
_register_in_order("PriorityQueueV2", PriorityQueue)


@op(**_MAKER)
def RandomShuffleQueueV2(
    store: ResourceStore,
    node_name: str,
    *,
    component_types: Sequence[DType],
    shapes: Sequence[Dims] = (),
    capacity: int = -1,
    min_after_dequeue: int = 0,
    seed: int = 0,
    seed2: int = 0,
    container: str = "",
    shared_name: str = "",
) -> Queue:
    key = shared_name or node_name
    queue = ShuffleQueue(key, component_types, shapes, capacity, kept=min_after_dequeue, seeds=(seed, seed2))
    return _shared(store, container, key, queue)


def _refuse_timeout(timeout_ms: int) -> None:
    if timeout_ms != -1:
        raise errors.InvalidArgumentError(None, None, "Timeout not supported yet. Use the run's timeout_in_ms.")


@op(inputs="handle: resource, components: Tcomponents", attrs="Tcomponents: list(type)", **_USER)
def QueueEnqueueV2(handle: Queue, components: list[Array], *, Tcomponents: Any, timeout_ms: int = -1) -> None:
    _refuse_timeout(timeout_ms)
    handle.enqueue(components, Tcomponents)


@op(inputs="handle: resource, components: Tcomponents", attrs="Tcomponents: list(type)", **_USER)
def QueueEnqueueManyV2(handle: Queue, components: list[Array], *, Tcomponents: Any, timeout_ms: int = -1) -> None:
    _refuse_timeout(timeout_ms)
    handle.enqueue_many(components, Tcomponents)


def _dequeued_shapes(handle: Tensor, *count: Tensor, component_types: Sequence[DType]) -> list[Dims]:
    for n in count:
        with_rank(n.dims, 0)
    return [None] * len(component_types)


_DEQUEUE: dict[str, Any] = {"outputs": "components: component_types", "shape": _dequeued_shapes, **_USER}


@op(inputs="handle: resource", attrs="component_types: list(type)", **_DEQUEUE)
def QueueDequeueV2(handle: Queue, *, component_types: Sequence[DType], timeout_ms: int = -1) -> Sequence[Array]:
    _refuse_timeout(timeout_ms)
    handle.check_types(component_types)
    return handle.dequeue()


def _register_batched(name: str, allow_fewer: bool) -> None:
    @op(name=name, inputs="handle: resource, n: int32", attrs="component_types: list(type)", **_DEQUEUE)
    def dequeue(handle: Queue, n: Array, *, component_types: Sequence[DType], timeout_ms: int = -1) -> list[Array]:
        _refuse_timeout(timeout_ms)
        handle.check_types(component_types)
        return handle.dequeue_many(int(n), allow_fewer)

    dequeue.no_gradient()


QueueDequeueV2.no_gradient()
_register_batched("QueueDequeueManyV2", False)
_register_batched("QueueDequeueUpToV2", True)


@op(inputs="handle: resource", **_USER)
def QueueCloseV2(handle: Queue, *, cancel_pending_enqueues: bool = False) -> None:
    handle.close(cancel_pending_enqueues)


@op(inputs="handle: resource", outputs="is_closed: bool", shape=scalar_shape, **_USER)
def QueueIsClosedV2(handle: Queue) -> Array:
    return np.array(handle.closed)


@op(inputs="handle: resource", outputs="size: int32", shape=scalar_shape, **_USER)
def QueueSizeV2(handle: Queue) -> Array:
    return np.array(len(handle.elements), np.int32)
