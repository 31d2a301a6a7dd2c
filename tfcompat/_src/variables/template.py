"""`make_template`: a function that makes its variables on the first call and reuses them afterwards."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.graph_collections import GraphKeys, get_collection, get_collection_ref
from tfcompat._src.util import logs
from tfcompat._src.variables.arguments import CustomGetter
from tfcompat._src.variables.creators import Creator, variable_creator_scope
from tfcompat._src.variables.scope import pure_variable_scope, unique_variable_scope, variable_scope
from tfcompat._src.variables.store import EagerVariableStore, default_store
from tfcompat._src.variables.trackable import Trackable

if TYPE_CHECKING:
    from tfcompat._src.variables.variable import Variable


def make_template(
    name_: str,
    func_: Callable[..., Any],
    create_scope_now_: bool = False,
    unique_name_: str | None = None,
    custom_getter_: CustomGetter | None = None,
    **kwargs: object,
) -> Template:
    """Wraps `func_` so that its first call makes its `get_variable` variables, and later calls share them.

    They live in a scope made unique from `name_`, or named exactly `unique_name_`, which opens at the first call, or
    now with `create_scope_now_`. `kwargs` are passed on every call. In a graph, a later call that makes a trainable
    variable raises ValueError.
    """
    if unique_name_ is not None and executing_eagerly():
        raise ValueError("unique_name_ cannot be used when eager execution is enabled.")
    func = functools.partial(func_, **kwargs) if kwargs else func_
    return Template(name_, func, create_scope_now_, unique_name_, custom_getter_)


class Template(Trackable):
    """Wraps a function so that its `get_variable` calls share variables. Eagerly it has a store of its own."""

    def __init__(
        self,
        name: str,
        func: Callable[..., Any],
        create_scope_now: bool = False,
        unique_name: str | None = None,
        custom_getter: CustomGetter | None = None,
    ) -> None:
        if name is None:
            raise ValueError("name cannot be None.")
        self.name, self.func, self._unique_name, self._custom_getter = name, func, unique_name, custom_getter
        self.variable_scope: Any = None
        self._called = self._variables_created = False
        self._store: EagerVariableStore | None = None
        if executing_eagerly():
            self._store = EagerVariableStore(default_store() if default_store()._store_eager_variables else None)
        if create_scope_now:
            with pure_variable_scope(unique_name or unique_variable_scope(name), custom_getter=custom_getter) as scope:
                self.variable_scope = scope

    def __call__(self, *args: object, **kwargs: object) -> Any:
        if self.variable_scope is None:
            opening = variable_scope(self._unique_name, self.name, custom_getter=self._custom_getter)
        else:
            opening = variable_scope(self.variable_scope, reuse=self._called)
        with opening as scope, self._store.as_default() if self._store else contextlib.nullcontext():
            self.variable_scope = self.variable_scope or scope
            if self._variables_created:
                return self._call_again(args, kwargs)
            self._called = True
            try:
                with variable_creator_scope(self._track_new_variable):
                    result = self.func(*args, **kwargs)
            except BaseException:
                self._called = False
                raise
            self._variables_created = True
            return result

    def _call_again(self, args: Sequence[object], kwargs: Mapping[str, object]) -> Any:
        trainable, everything = map(get_collection_ref, (GraphKeys.TRAINABLE_VARIABLES, GraphKeys.GLOBAL_VARIABLES))
        trainable_before, before = len(trainable), len(everything)
        result = self.func(*args, **kwargs)
        if len(trainable) > trainable_before:
            raise ValueError(
                "Trainable variable created when calling a template after the first time, perhaps you used "
                f"tf.Variable when you meant tf.get_variable: {trainable[trainable_before:]}"
            )
        if len(everything) > before:
            logs.get_logger().info("A template made new variables after its first call: %s", everything[before:])
        return result

    def _track_new_variable(self, next_creator: Creator, **kwargs: Any) -> Variable:
        """Makes each variable a dependency, named from this template's scope, so that checkpoints find it."""
        inner, kwargs["template"] = kwargs.get("template"), self
        variable = next_creator(**kwargs)
        child, name = (variable, kwargs.get("name") or "") if inner is None else (inner, inner.variable_scope.name)
        if name.startswith(self.variable_scope_name) and isinstance(child, Trackable):
            self._track_trackable(child, name.removeprefix(self.variable_scope_name), overwrite=True)
        return variable

    @property
    def variable_scope_name(self) -> Any:
        if self.variable_scope is None:
            return None
        name = self.variable_scope.name
        return name if not name or name.endswith("/") else f"{name}/"

    var_scope = property(lambda self: self.variable_scope)

    def _own(self, key: str) -> list[Variable]:
        if not self._variables_created:
            return []
        if self._store is None:
            return get_collection(key, self.variable_scope_name)
        mine = [each for each in self._store.variables() if each.name.startswith(self.variable_scope_name)]
        if key == GraphKeys.LOCAL_VARIABLES:
            return []
        return [each for each in mine if each.trainable or key != GraphKeys.TRAINABLE_VARIABLES]

    @property
    def global_variables(self) -> list[Variable]:
        return self._own(GraphKeys.GLOBAL_VARIABLES)

    @property
    def local_variables(self) -> list[Variable]:
        return self._own(GraphKeys.LOCAL_VARIABLES)

    @property
    def trainable_variables(self) -> list[Variable]:
        return self._own(GraphKeys.TRAINABLE_VARIABLES)

    @property
    def variables(self) -> list[Variable]:
        return self.global_variables + self.local_variables

    @property
    def non_trainable_variables(self) -> list[Variable]:
        trainable = set(map(id, self.trainable_variables))
        return [each for each in self.global_variables if id(each) not in trainable]

    weights, trainable_weights, non_trainable_weights = variables, trainable_variables, non_trainable_variables
