"""VariableScope, the defaults that `get_variable` uses, and each graph's record of the current one."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys, get_collection, get_collection_ref
from tfcompat._src.graph.scopes import name_scope_v1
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
    Synchronization,
)
from tfcompat._src.variables.base import Variable, VariableAggregation, VariableSynchronization
from tfcompat._src.variables.stored import field

if TYPE_CHECKING:
    from tfcompat._src.variables.store import VariableStore

SCOPE_KEY = ("__varscope",)
SETTINGS = ("initializer", "regularizer", "caching_device", "partitioner", "dtype", "use_resource", "constraint")


def _setter(name: str) -> Callable[[VariableScope, object], None]:
    return lambda self, value: setattr(self, name, value)


class VariableScope:
    """A name prefix, a reuse mode, and defaults for the variables made under it."""

    def __init__(
        self,
        reuse: Reuse,
        name: str = "",
        initializer: InitializerLike | None = None,
        regularizer: Regularizer | None = None,
        caching_device: CachingDevice | None = None,
        partitioner: Partitioner | None = None,
        custom_getter: CustomGetter | None = None,
        name_scope: str = "",
        dtype: DTypeLike = dtypes.float32,
        use_resource: bool | None = None,
        constraint: Constraint | None = None,
    ) -> None:
        self._reuse, self._name, self._name_scope, self._dtype = reuse, name, name_scope, dtype
        self._initializer, self._regularizer, self._constraint = initializer, regularizer, constraint
        self._caching_device, self._partitioner, self._custom_getter = caching_device, partitioner, custom_getter
        self._use_resource = True if executing_eagerly() else use_resource

    name, original_name_scope, reuse, dtype = field("_name"), field("_name_scope"), field("_reuse"), field("_dtype")
    initializer, regularizer, constraint = field("_initializer"), field("_regularizer"), field("_constraint")
    caching_device, partitioner = field("_caching_device"), field("_partitioner")
    custom_getter, use_resource = field("_custom_getter"), field("_use_resource")
    set_initializer, set_regularizer, set_dtype = _setter("_initializer"), _setter("_regularizer"), _setter("_dtype")
    set_caching_device, set_partitioner = _setter("_caching_device"), _setter("_partitioner")
    set_custom_getter, set_use_resource = _setter("_custom_getter"), _setter("_use_resource")

    def reuse_variables(self) -> None:
        """From now on `get_variable` in this scope finds existing variables, and makes none."""
        self._reuse = True

    def get_collection(self, name: str) -> list[Any]:
        """The members of the collection `name` whose names lie under this scope."""
        return get_collection(name, re.escape(f"{self._name}/") if self._name else "")

    def trainable_variables(self) -> list[Variable]:
        """The trainable variables whose names lie under this scope."""
        return self.get_collection(GraphKeys.TRAINABLE_VARIABLES)

    def global_variables(self) -> list[Variable]:
        """The global variables whose names lie under this scope."""
        return self.get_collection(GraphKeys.GLOBAL_VARIABLES)

    def local_variables(self) -> list[Variable]:
        """The local variables whose names lie under this scope."""
        return self.get_collection(GraphKeys.LOCAL_VARIABLES)

    def get_variable(
        self,
        var_store: VariableStore,
        name: str,
        shape: ShapeLike = None,
        dtype: DTypeLike | None = None,
        initializer: InitializerLike | None = None,
        regularizer: Regularizer | None = None,
        reuse: Reuse = None,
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
        """`get_variable` from `var_store`, with this scope's name and defaults."""
        options = {key: value for key, value in locals().items() if key not in ("self", "var_store", "name")}
        for key in (*SETTINGS, "custom_getter", "reuse"):
            if options[key] is None:
                options[key] = getattr(self, key)
        if executing_eagerly():
            options.update(reuse=False, use_resource=True)
        with name_scope_v1(None):
            if dtype is not None and initializer is not None and not callable(initializer):
                found = convert(initializer).dtype.base_dtype
                if found is not dtypes.as_dtype(dtype).base_dtype:
                    raise ValueError(f"Initializer type '{found}' and explicit dtype '{dtype}' don't match.")
            return var_store.get_variable(f"{self._name}/{name}" if self._name else name, **options)


class ScopeState(threading.local):
    """The current scope, and how often each name has been opened, which makes default names unique."""

    def __init__(self) -> None:
        self.current_scope = VariableScope(False)
        self.current_scope.set_use_resource(None)
        self.variable_scopes_count: dict[str, int] = {}

    def open_variable_scope(self, scope_name: str) -> None:
        self.variable_scopes_count[scope_name] = self.variable_scope_count(scope_name) + 1

    def close_variable_subscopes(self, scope_name: str | None) -> None:
        prefix = "" if scope_name is None else f"{scope_name}/"
        self.variable_scopes_count = {k: n for k, n in self.variable_scopes_count.items() if not k.startswith(prefix)}

    def variable_scope_count(self, scope_name: str) -> int:
        return self.variable_scopes_count.get(scope_name, 0)


def get_variable_scope_store() -> ScopeState:
    held = get_collection_ref(SCOPE_KEY)
    if not held:
        held.append(ScopeState())
    return held[0]  # type: ignore[no-any-return]


def get_variable_scope() -> VariableScope:
    """The current VariableScope of this thread and the default graph; outside all scopes, the nameless root."""
    return get_variable_scope_store().current_scope
