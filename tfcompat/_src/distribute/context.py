"""Where a thread stands: under which strategy, and in a replica, in an update, or across the replicas."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias, Union, cast

from tfcompat._src.functions.function import trace_contexts
from tfcompat._src.graph.context import executing_eagerly, get_default_graph, state
from tfcompat._src.graph.tensor import DEFAULT_DEVICE
from tfcompat._src.types.device_spec import DeviceSpecV2

if TYPE_CHECKING:
    from tfcompat._src.distribute.replicas import ReplicaContext
    from tfcompat._src.distribute.strategy import Strategy
    from tfcompat._src.runtime.devices.devices import LogicalDevice

Device: TypeAlias = Union[str, "LogicalDevice"]


class _Place(threading.local):
    strategy: Any = None  # None under the default strategy
    replica: Any = None  # a ReplicaContext, inside `run`
    updating: int | None = None  # which copy `extended.update` is at
    merging = False  # inside the default strategy's `merge_call`
    first_copies = False
    reads_all = False  # a replica's read of a sync-on-read variable aggregates the copies


here = _Place()
inherited: list[threading.local] = []  # later layers' thread state that a replica starts with


@contextlib.contextmanager
def standing(strategy: Strategy, replica: ReplicaContext | None = None, updating: int | None = None) -> Iterator[None]:
    before = here.strategy, here.replica, here.updating, here.merging
    is_default = getattr(strategy, "_is_default", False)
    here.strategy, here.replica, here.updating = None if is_default else strategy, replica, updating
    here.merging = is_default and replica is None
    try:
        yield
    finally:
        here.strategy, here.replica, here.updating, here.merging = before


@contextlib.contextmanager
def first_copies_only() -> Iterator[None]:
    """Makes each distributed variable act as its first copy, for a SavedModel, which holds only one."""
    before, here.first_copies = here.first_copies, True
    try:
        yield
    finally:
        here.first_copies = before


@contextlib.contextmanager
def variable_sync_on_read_context() -> Iterator[None]:
    """Makes a replica's read of a sync-on-read variable give the aggregate of all copies, and not its own."""
    before, here.reads_all = here.reads_all, True
    try:
        yield
    finally:
        here.reads_all = before


def has_strategy() -> bool:
    """Whether this thread is in the scope of a strategy other than the default one."""
    return here.strategy is not None


def outside_strategies() -> bool:
    """Whether the thread is in the default strategy's one replica without having entered it."""
    return here.replica is None and here.strategy is None and not here.merging


def in_cross_replica_context() -> bool:
    """Whether this thread acts for all replicas: in a scope but outside `run`, or in a `merge_call`."""
    return here.replica is None and (here.strategy is not None or here.merging)


def get_update_replica_id() -> int | None:
    return here.updating


def local_index() -> int | None:
    """Which of this process's replicas the thread acts for; None if for all of them."""
    if here.strategy is None:
        return None
    return here.updating if here.replica is None else here.replica._local_index


_chosen_scopes: list[Any] = []


def experimental_set_strategy(strategy: Strategy | None) -> None:
    """Enters a strategy's scope until the next call; None leaves it."""
    while _chosen_scopes:
        _chosen_scopes.pop().__exit__(None, None, None)
    if has_strategy():
        raise RuntimeError("Must not be called inside a `tf.distribute.Strategy` scope.")
    if strategy is not None:
        _chosen_scopes.append(strategy.scope())
        _chosen_scopes[0].__enter__()


def canonicalize(d: Device | None, default: str | None = None) -> str:
    """A device's full name, with the open parts taken from `default` and then from the first CPU."""
    spec = DeviceSpecV2.from_string(DEFAULT_DEVICE)
    for name in (default, cast(str | None, getattr(d, "name", d))):
        spec = spec.make_merged_spec(DeviceSpecV2.from_string(name))
    return spec.to_string()


def current_device(of_caller: bool = True) -> str:
    """What the open `tf.device` blocks say, with or without those around the eager call that is being traced."""
    if executing_eagerly():
        return state.device
    graph: Any = get_default_graph()
    entries = list(graph.scopes.devices)
    while graph.building_function and not graph.made_eagerly:
        graph = graph.outer_graph
        entries[:0] = graph.scopes.devices
    spec = DeviceSpecV2.from_string(state.device if graph.building_function and of_caller else "")
    for entry in entries:
        if not callable(entry):
            spec = DeviceSpecV2() if entry is None else spec.make_merged_spec(entry)
    return spec.to_string()


def resolve(d: Device | None) -> str:
    return canonicalize(d, current_device())


def _trace_context() -> Hashable:
    """A function captures its own replica's copy of a variable, so each replica needs its own trace."""
    if here.strategy is None or here.first_copies:
        return here.first_copies or None
    return weakref.ref(here.strategy), here.replica is None, local_index()


trace_contexts.append(_trace_context)
