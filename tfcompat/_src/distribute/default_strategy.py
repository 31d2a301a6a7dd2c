"""The current strategy and replica context, which outside every scope are the default strategy's."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tfcompat._src.distribute.context import here, in_cross_replica_context, outside_strategies
from tfcompat._src.distribute.strategies import DefaultStrategy

if TYPE_CHECKING:
    from tfcompat._src.distribute.replicas import ReplicaContext
    from tfcompat._src.distribute.strategy import Strategy


@functools.cache
def default_strategy() -> Strategy:
    return DefaultStrategy()


def get_strategy() -> Strategy:
    """The strategy whose scope this thread is in, or else the default one, which has one replica.

    >>> tf.distribute.get_strategy().num_replicas_in_sync
    1
    """
    return here.strategy or default_strategy()


def get_replica_context() -> ReplicaContext | None:
    """The current ReplicaContext, or None in a cross-replica context.

    Outside every scope it is that of the default strategy's one replica.
    """
    return default_strategy().extended._replica_context(0) if outside_strategies() else here.replica


def get_cross_replica_context() -> Strategy | None:
    return get_strategy() if in_cross_replica_context() else None


def get_strategy_and_replica_context() -> tuple[Strategy, ReplicaContext | None]:
    return get_strategy(), get_replica_context()


def maybe_merge_call(fn: Callable[..., Any], strategy: Strategy, *args: object, **kwargs: object) -> Any:
    """Calls `fn(strategy, ...)` across the replicas, from a replica or not."""
    replica = get_replica_context()
    return fn(strategy, *args, **kwargs) if replica is None else replica.merge_call(fn, args, kwargs)
