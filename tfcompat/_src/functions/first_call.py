"""Variables that a function makes while it is traced: allowed on the first trace, and initialised once."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly_outside_functions, inside_function
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import init_scope, name_scope_v1
from tfcompat._src.graph.tensor import SymbolicTensor
from tfcompat._src.types import dtypes
from tfcompat._src.variables import creators
from tfcompat._src.variables.resource import UninitializedVariable
from tfcompat._src.variables.stored import declared_dims
from tfcompat._src.variables.trackable import CheckpointInitialValue
from tfcompat._src.variables.variable import Variable, default_variable_creator_v2

if TYPE_CHECKING:
    from tfcompat._src.variables.creators import Creator

_AFTER_USERS_CREATORS = 50


@contextlib.contextmanager
def creating_with(creator: Creator) -> Iterator[None]:
    """Ends the chain of creators with `creator`, inside every function and under `init_scope` too."""
    with contextlib.ExitStack() as stack:
        with init_scope():
            stack.enter_context(creators.variable_creator_scope(creator, _AFTER_USERS_CREATORS))
        yield


def refuse_variables(next_creator: Creator, **kwargs: object) -> Variable:
    if kwargs.get("experimental_enable_variable_lifting") is False:
        return next_creator(**kwargs)
    raise ValueError(
        "tf.function only supports singleton tf.Variables created on the first call. Make sure the tf.Variable "
        "is only created once or created outside tf.function. "
        "Creating variables on a non-first call is not allowed."
    )


class FirstCallVariables:
    """A variable creator. An initial value is computed at once, unless it needs the call's arguments."""

    def __init__(self, can_defer: bool = True, defer_all: bool = False) -> None:
        self.made_any = False
        self.deferred: list[tuple[Any, Any]] = []  # variables that the first trace assigns, with their values
        self._can_defer, self._defer_all = can_defer, defer_all

    def __call__(self, next_creator: Creator, **kwargs: Any) -> Variable:
        self.made_any = True
        value = kwargs.get("initial_value")
        if value is None or not inside_function() or not executing_eagerly_outside_functions():
            return default_variable_creator_v2(**kwargs)
        # An initializer runs in the graph, as in TensorFlow, because that decides its random seeds.
        with name_scope_v1("Initializer"):
            value = value() if callable(value) else value
            if not isinstance(value, CheckpointInitialValue):
                dtype = kwargs.get("dtype")
                value = convert(value, None if dtype is None else dtypes.as_dtype(dtype).base_dtype, "initial_value")
        kwargs["initial_value"] = value
        if not isinstance(value, SymbolicTensor) or not self._can_defer:
            return default_variable_creator_v2(**kwargs)
        if not self.deferred and not self._defer_all:  # a later value may read a variable that was deferred
            with contextlib.suppress(ValueError):
                return default_variable_creator_v2(**kwargs)
        shape = declared_dims(value, kwargs.get("shape"), kwargs.get("name"))
        kwargs.update(shape=shape, dtype=value.dtype)
        variable = UninitializedVariable(**kwargs)
        raw.AssignVariableOp(variable.handle, value)
        self.deferred.append((variable, value))
        return variable
