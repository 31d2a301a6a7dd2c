"""The ops behind `tf.CriticalSection`."""

import threading

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import scalar_shape
from tfcompat._src.types.arrays import Opaque
from tfcompat._src.types.cell import ResourceStore


class Mutex(Opaque):
    """Keeps other threads out. Its holder may take it again, since one step runs its sections on one thread."""

    __slots__ = ("changed", "count", "holder")

    def __init__(self) -> None:
        self.changed, self.holder, self.count = threading.Condition(), 0, 0


class Hold(Opaque):
    """A taken mutex. Dropping this lets go of it too, so a step that fails leaves it free."""

    __slots__ = ("mutex",)

    def __init__(self, mutex: Mutex) -> None:
        self.mutex: Mutex | None = None
        with mutex.changed:
            mutex.changed.wait_for(lambda: not mutex.count or mutex.holder == threading.get_ident())
            mutex.holder, mutex.count, self.mutex = threading.get_ident(), mutex.count + 1, mutex

    def release(self) -> None:
        if (mutex := self.mutex) is not None:
            with mutex.changed:
                mutex.count, self.mutex = mutex.count - 1, None
                mutex.changed.notify_all()

    __del__ = release


@op(outputs="resource: resource", shape=scalar_shape, creates=True)
def MutexV2(store: ResourceStore, node_name: str, *, container: str = "", shared_name: str = "") -> Mutex:
    return store.named(container, shared_name or node_name, Mutex)


@op(inputs="mutex: resource", outputs="mutex_lock: variant", shape=scalar_shape, host=True, stateful=True)
def MutexLock(mutex: Mutex) -> Hold:
    return Hold(mutex)


@op(inputs="mutex_lock: variant", host=True, stateful=True)
def ConsumeMutexLock(mutex_lock: Hold) -> None:
    mutex_lock.release()
