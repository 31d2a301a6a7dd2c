"""`variable_scope` and `get_variable`."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.scopes import get_current_name_scope, graph_of, name_scope_v1
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import ShapeLike
from tfcompat._src.variables.arguments import (
    Aggregation,
    CachingDevice,
    CollectionKeys,
    Constraint,
    CustomGetter,
    InitializerLike,
    Partitioner,
    Regularizer,
    Reuse,
    ScopeLike,
    Synchronization,
)
from tfcompat._src.variables.scope_state import SETTINGS, VariableScope, get_variable_scope, get_variable_scope_store
from tfcompat._src.variables.store import AUTO_REUSE, default_store
from tfcompat._src.variables.variable import Variable, VariableAggregation, VariableSynchronization

__all__ = ["AUTO_REUSE", "VariableScope", "get_variable_scope"]


def get_variable(
    name: str,
    shape: ShapeLike = None,
    dtype: DTypeLike | None = None,
    initializer: InitializerLike | None = None,
    regularizer: Regularizer | None = None,
    trainable: bool | None = None,
    collections: CollectionKeys | None = None,
    caching_device: CachingDevice | None = None,
    partitioner: Partitioner | None = None,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    custom_getter: CustomGetter | None = None,
    constraint: Constraint | None = None,
    synchronization: Synchronization = VariableSynchronization.AUTO,
    aggregation: Aggregation = VariableAggregation.NONE,
) -> Any:
    """The variable of that name in the current scope: a new one, or the existing one if the scope reuses.

    It is a ValueError to make a name twice, or to reuse one that does not exist, unless reuse is AUTO_REUSE. Arguments
    left out come from the scope. With no initializer, floats are Glorot-uniform, and integers and booleans zero. An
    `initializer` that is a value gives the shape too, so leave `shape` out. Under eager execution each call makes a new
    variable, except in an EagerVariableStore.

    >>> v1 = tf.compat.v1
    >>> with tf.Graph().as_default(), v1.variable_scope("dense", reuse=v1.AUTO_REUSE):
    ...     kernel = v1.get_variable("kernel", [2, 3])
    ...     print(kernel.name, v1.get_variable("kernel") is kernel)
    dense/kernel:0 True
    """
    arguments = dict(locals())
    return get_variable_scope().get_variable(default_store(), **arguments)


def get_local_variable(
    name: str,
    shape: ShapeLike = None,
    dtype: DTypeLike | None = None,
    initializer: InitializerLike | None = None,
    regularizer: Regularizer | None = None,
    trainable: bool = False,
    collections: CollectionKeys | None = None,
    caching_device: CachingDevice | None = None,
    partitioner: Partitioner | None = None,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    custom_getter: CustomGetter | None = None,
    constraint: Constraint | None = None,
    synchronization: Synchronization = VariableSynchronization.AUTO,
    aggregation: Aggregation = VariableAggregation.NONE,
) -> Any:
    """`get_variable` for the LOCAL_VARIABLES collection; never trainable."""
    trainable, collections = False, [*(collections or ()), GraphKeys.LOCAL_VARIABLES]
    return get_variable(**locals())


def no_regularizer(_: object) -> None:
    """A regularizer that turns off the scope's own."""


def _chained(inner: CustomGetter | None, outer: CustomGetter | None) -> CustomGetter | None:
    """A custom getter whose own getter is the enclosing scope's."""
    if inner is None or outer is None:
        return outer if inner is None else inner
    return lambda getter, *args, **kwargs: inner(functools.partial(outer, getter), *args, **kwargs)


class pure_variable_scope:
    """Enters a variable scope and no name scope."""

    def __init__(
        self,
        name_or_scope: ScopeLike,
        reuse: Reuse = None,
        custom_getter: CustomGetter | None = None,
        old_name_scope: str | None = None,
        **settings: Any,
    ) -> None:
        self._target, self._reuse, self._custom_getter = name_or_scope, reuse, custom_getter
        self._name_scope, self._settings = old_name_scope, settings
        self._state = get_variable_scope_store()
        self._open: list[tuple[VariableScope, VariableScope, Any]] = []

    def __enter__(self) -> VariableScope:
        state, target = self._state, self._target
        outer, jumps, given = state.current_scope, isinstance(target, VariableScope), self._settings
        if isinstance(target, VariableScope):
            base, name, name_scope = target, target.name, target.original_name_scope
        else:
            base, name = outer, f"{outer.name}/{target}" if outer.name else target
            name_scope = target if self._name_scope is None else self._name_scope
        scope = VariableScope(
            self._reuse or base.reuse,
            name,
            custom_getter=_chained(self._custom_getter, base.custom_getter),
            name_scope=name_scope,
            **{key: getattr(base, key) if given.get(key) is None else given[key] for key in SETTINGS},
        )
        state.open_variable_scope(scope.name)
        self._open.append((outer, scope, dict(state.variable_scopes_count) if jumps else None))
        state.current_scope = scope
        return scope

    def __exit__(self, *_: object) -> None:
        state = self._state
        if state.current_scope is not self._open[-1][1]:
            raise RuntimeError("Improper nesting of variable_scope.")
        state.current_scope, scope, counts = self._open.pop()
        if counts is None:
            state.close_variable_subscopes(scope.name)
        else:
            state.variable_scopes_count = counts


def unique_variable_scope(prefix: str) -> str:
    """`prefix`, or `prefix_N`, whichever has not yet been opened in the current scope."""
    state = get_variable_scope_store()
    outer = f"{state.current_scope.name}/" if state.current_scope.name else ""
    candidates = (f"{prefix}_{number}" if number else prefix for number in itertools.count())
    return next(name for name in candidates if not state.variable_scope_count(outer + name))


class variable_scope:
    """A block in which `get_variable` puts a prefix before names, and takes defaults from these arguments.

    A name nests under the current scope; a VariableScope is entered again under its own full name; with None,
    `default_name` is made unique. Inner scopes inherit the defaults, and `reuse` too: `reuse=False` does not turn it
    off. A name scope opens with it, unless `auxiliary_name_scope` is false.

    >>> with tf.Graph().as_default(), tf.compat.v1.variable_scope("outer"):
    ...     with tf.compat.v1.variable_scope("inner") as scope:
    ...         print(scope.name)
    outer/inner
    """

    def __init__(
        self,
        name_or_scope: ScopeLike | None,
        default_name: str | None = None,
        values: Iterable[object] | None = None,
        initializer: InitializerLike | None = None,
        regularizer: Regularizer | None = None,
        caching_device: CachingDevice | None = None,
        partitioner: Partitioner | None = None,
        custom_getter: CustomGetter | None = None,
        reuse: Reuse = None,
        dtype: DTypeLike | None = None,
        use_resource: bool | None = None,
        constraint: Constraint | None = None,
        auxiliary_name_scope: bool = True,
    ) -> None:
        arguments = locals()
        self._settings = {key: arguments[key] for key in (*SETTINGS, "custom_getter", "reuse")}
        del arguments
        if default_name is None and name_or_scope is None:
            raise TypeError("If default_name is None then name_or_scope is required")
        if not any(reuse is mode for mode in (None, False, True, AUTO_REUSE)):
            raise ValueError("The reuse parameter must be True or False or None.")
        if not isinstance(auxiliary_name_scope, bool):
            raise TypeError(f"The auxiliary_name_scope must be `True` or `False`, while get {auxiliary_name_scope}")
        self._target, self._default_name, self._auxiliary = name_or_scope, default_name, auxiliary_name_scope
        self._graph = None if executing_eagerly() or not values else graph_of(list(values))
        self._pure: pure_variable_scope | None = None
        self._open: list[contextlib.ExitStack] = []

    def _enter_name_scope(self, stack: contextlib.ExitStack) -> str | None:
        target = self._default_name if self._target is None else self._target
        if not isinstance(target, (str, VariableScope)):
            raise TypeError("VariableScope: name_or_scope must be a string or VariableScope.")
        if not self._auxiliary:
            current = get_current_name_scope()
            return f"{current}/" if current else ""
        name = target if isinstance(target, str) else target.name.split("/")[-1]
        return stack.enter_context(name_scope_v1(name)) if name else None

    def __enter__(self) -> VariableScope:
        if self._target is None and self._settings["reuse"]:
            raise ValueError("reuse=True cannot be used without a name_or_scope")
        with contextlib.ExitStack() as stack:
            if self._graph is not None:
                stack.enter_context(self._graph.as_default())
            name_scope = self._enter_name_scope(stack)
            if self._pure is None:
                target = unique_variable_scope(self._default_name or "") if self._target is None else self._target
                self._pure = pure_variable_scope(target, old_name_scope=name_scope, **self._settings)
            scope = self._pure.__enter__()
            self._open.append(stack.pop_all())
        return scope

    def __exit__(self, *_: object) -> None:
        assert self._pure is not None
        self._pure.__exit__()
        self._open.pop().close()


def variable_op_scope(
    values: Iterable[object],
    name_or_scope: ScopeLike | None,
    default_name: str | None = None,
    initializer: InitializerLike | None = None,
    regularizer: Regularizer | None = None,
    caching_device: CachingDevice | None = None,
    partitioner: Partitioner | None = None,
    custom_getter: CustomGetter | None = None,
    reuse: Reuse = None,
    dtype: DTypeLike | None = None,
    use_resource: bool | None = None,
    constraint: Constraint | None = None,
) -> variable_scope:
    """An older spelling of `variable_scope`, with `values` first."""
    defaults = initializer, regularizer, caching_device, partitioner, custom_getter
    return variable_scope(name_or_scope, default_name, values, *defaults, reuse, dtype, use_resource, constraint)


def create_partitioned_variables(
    shape: Sequence[int],
    slicing: Sequence[int],
    initializer: InitializerLike,
    dtype: DTypeLike = dtypes.float32,
    trainable: bool = True,
    collections: CollectionKeys | None = None,
    name: str | None = None,
    reuse: Reuse = None,
) -> list[Variable]:
    """The parts, as a list, of a new variable that is cut into `slicing[i]` along each axis i.

    Only one axis may be cut, and the first parts take the remainder. A Saver stores them as one variable.
    """
    if len(shape) != len(slicing):
        raise ValueError(
            f"The 'shape' and 'slicing' of a partitioned Variable must have one length: {shape}, {slicing}"
        )
    with variable_scope(name, "PartitionedVariable", reuse=reuse) as scope, name_scope_v1(None):
        whole = default_store().get_variable(
            scope.name, shape, dtype, initializer, scope.regularizer, scope.reuse, trainable, collections,
            partitioner=lambda **_: slicing, use_resource=scope.use_resource,
        )  # fmt: skip
    return list(whole)
