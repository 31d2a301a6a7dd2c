"""The current strategy and replica context, which outside every scope are the default strategy's."""

import functools
from collections.abc import Callable
from typing import Any

from tfcompat._src.distribute.context import here, in_cross_replica_context, outside_strategies
from tfcompat._src.distribute.strategies import DefaultStrategy


@functools.cache
def default_strategy() -> Any:
    return DefaultStrategy()


def get_strategy() -> Any:
    return here.strategy or default_strategy()


def get_replica_context() -> Any:
    """The current ReplicaContext, or None in a cross-replica context."""
    return default_strategy().extended._replica_context(0) if outside_strategies() else here.replica


def get_cross_replica_context() -> Any:
    return get_strategy() if in_cross_replica_context() else None


def get_strategy_and_replica_context() -> tuple[Any, Any]:
    return get_strategy(), get_replica_context()


def maybe_merge_call(fn: Callable[..., Any], strategy: Any, *args: Any, **kwargs: Any) -> Any:
    """Calls `fn(strategy, ...)` across the replicas, from a replica or not."""
    replica = get_replica_context()
    return fn(strategy, *args, **kwargs) if replica is None else replica.merge_call(fn, args, kwargs)
