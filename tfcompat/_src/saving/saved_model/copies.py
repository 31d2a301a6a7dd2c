"""A SavedModel holds one copy of a distributed variable, so its functions must not use several."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.functions.concrete import ConcreteFunction
from tfcompat._src.runtime.execute.functions import call_with_captures
from tfcompat._src.saving.checkpoint import graph_view

if TYPE_CHECKING:
    from tfcompat._src.graph.func_graph import FuncGraph


def _used_twice(concrete: ConcreteFunction) -> Any:
    distributed = [variable for variable in concrete.variables if hasattr(variable, "_as_one_copy")]
    ids = [id(variable) for variable in distributed]
    return next((variable for variable in distributed if ids.count(id(variable)) > 1), None)


def on_one_copy(function: Any, concrete: ConcreteFunction) -> ConcreteFunction:
    """`concrete`, traced again if it writes every copy of a variable or adds them up."""
    if (variable := _used_twice(concrete)) is None:
        return concrete
    args, kwargs = concrete.structured_input_signature
    with variable._as_one_copy():
        return function.get_concrete_function(*args, **kwargs)  # type: ignore[no-any-return]


def one_copy_scope(root: object) -> contextlib.AbstractContextManager[None]:
    """Functions traced in the block use one copy of the object's variables. Keras traces while it is saved."""
    held = graph_view.TrackableView(root).descendants()
    return next((each._as_one_copy() for each in held if hasattr(type(each), "_as_one_copy")), contextlib.nullcontext())


def require_one_copy(concrete: ConcreteFunction) -> None:
    if (variable := _used_twice(concrete)) is not None:
        raise ValueError(
            f"The concrete function {concrete.graph.name} uses several replicas' copies of {variable.name}, so it "
            "cannot be saved. Save the tf.function itself, with an input_signature."
        )


class _OnOwnCopies(ConcreteFunction):
    """Passes the calling replica's copy of each distributed variable."""

    def _call_flat(self, tensors: Sequence[Any]) -> Any:
        owners: list[Any] = [each.owner and each.owner() for each in self.captured_inputs]
        captures = [o.handle if hasattr(o, "_as_one_copy") else each for o, each in zip(owners, self.captured_inputs)]
        return self._output_type.from_tensors(iter(call_with_captures(self.graph, [*tensors, *captures])))


def loaded_function(graph: FuncGraph, function_type: Any, keywords: Sequence[str]) -> ConcreteFunction:
    is_distributed = any(hasattr(variable, "_as_one_copy") for variable in graph.variables)
    return (_OnOwnCopies if is_distributed else ConcreteFunction)(graph, function_type, keywords)
