"""Traces the functions that datasets run on their elements."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.data import structure
from tfcompat._src.functions.autograph import conversion
from tfcompat._src.functions.trace import FunctionGraph, call_time_tensors
from tfcompat._src.graph import raw
from tfcompat._src.types import data_nest, dtypes

if TYPE_CHECKING:
    from tfcompat._src.composites.type_spec import TypeSpec
    from tfcompat._src.types.nest import Nest


class ElementFunction:
    """`function` as a graph from one flat element to another. A plain tuple is passed as several arguments.

    With `encode`, which takes the result and returns a spec and its tensors, the caller chooses the encoding.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        user: str,
        input_spec: Nest[TypeSpec],
        encode: Callable[[Any], Any] | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"The function passed to {user} must be callable, but got {function!r}.")
        name = re.sub(r"\W", "", f"{user}_{getattr(function, '__name__', 'function')}".replace(".", "_"), flags=re.A)
        self.graph = graph = FunctionGraph(name)
        try:
            with graph.as_default(), conversion.status(True):
                specs = structure.get_flat_tensor_specs(input_spec)
                flat = [graph.add_argument(spec.dtype, spec.dims, f"args_{i}") for i, spec in enumerate(specs)]
                element = structure.from_compatible_tensor_list(input_spec, flat)
                result = conversion.converted(function)(*(element if type(element) is tuple else [element]))
                self.spec, tensors = (encode or encoded)(_normalized(result, user))
                graph.outputs = [raw.Identity(tensor) for tensor in tensors]
        finally:
            for callback in graph.exit_callbacks:
                callback()
        self.captured = [*call_time_tensors(graph), *graph.external_captures]

    def require_scalar(self, dtype: dtypes.DType, name: str) -> ElementFunction:
        if not (isinstance(self.spec, TensorSpec) and self.spec.is_compatible_with(TensorSpec([], dtype))):
            raise ValueError(
                f"Invalid `{name}`. `{name}` must return a `tf.{dtype.name}` scalar tensor, "
                f"but its return type is {self.spec}."
            )
        return self


def _normalized(result: object, user: str) -> Any:
    try:
        return structure.normalize_element(tuple(result) if isinstance(result, list) else result)
    except (TypeError, ValueError) as error:
        raise TypeError(f"Unsupported return value from function passed to {user}(): {result}.") from error


def encoded(element: object) -> tuple[Any, list[Any]]:
    spec = structure.type_spec_from_value(element)
    return spec, structure.to_tensor_list(spec, element)


def with_steady_state(
    function: Callable[..., Any],
    user: str,
    state_spec: Nest[TypeSpec],
    element_spec: Nest[TypeSpec],
    state_in: Callable[[Any], Any],
) -> tuple[ElementFunction, Any]:
    """Traces `function(state, element)` with ever looser shapes of the state, until it returns what it is given."""
    while True:
        traced = ElementFunction(function, user, (state_spec, element_spec))
        new_spec = state_in(traced.spec)
        old, new = data_nest.flatten(state_spec), data_nest.flatten(new_spec)
        for what, part in (
            ("classes", lambda spec: spec.value_type),
            ("types", lambda spec: getattr(spec, "dtype", 0)),
        ):
            if list(map(part, old)) != list(map(part, new)):
                raise TypeError(
                    f"The element {what} for the new state must match the initial state. "
                    f"Expected {state_spec}, got {new_spec}."
                )
        looser = structure.common_spec(state_spec, data_nest.pack_sequence_as(state_spec, new))
        if data_nest.flatten(looser) == old:
            return traced, state_spec
        state_spec = looser
