"""Running a Python function on placeholders, to record what it does as a graph."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, cast

from tfcompat._src.composites.composite import is_composite
from tfcompat._src.functions import trace_types
from tfcompat._src.functions.signature import FunctionType, as_call
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import get_default_graph, inside_function
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import Reference, Tensor
from tfcompat._src.types import nest

if TYPE_CHECKING:
    from tfcompat._src.composites.tensor_spec import TensorSpec


class FunctionGraph(FuncGraph):
    """The graph of a `tf.function`. Values that are looked up at each call are its last arguments."""

    def __init__(self, name: str, collections: dict[Any, list[Any]] | None = None, ordered: bool = True) -> None:
        super().__init__(name, collections, ordered)
        self.exit_callbacks: list[Callable[[], Any]] = []
        self.call_time_values: dict[Any, tuple[Callable[[], Any], Any, Any]] = {}
        self.function_type: FunctionType | None = None

    @property
    def structured_input_signature(self) -> Any:
        """Made when it is asked for, because it holds the argument objects that a trace must not keep alive."""
        if self._structured_signature is None and self.function_type is not None:
            return self.function_type.structured()
        return self._structured_signature

    @structured_input_signature.setter
    def structured_input_signature(self, value: object) -> None:
        self._structured_signature = value

    def capture_call_time_value(
        self, closure: Callable[[], Any], spec: object, key: Hashable | None = None, default_value: object = None
    ) -> Any:
        """A placeholder for what `closure()` returns when the function is called."""
        key = object() if key is None else key
        if key not in self.call_time_values:
            wanted = trace_types.from_value(spec)
            self.call_time_values[key] = closure, wanted, wanted.placeholder_value(Placeholders(self, "deferred"))
        return self.call_time_values[key][2]


def call_time_tensors(graph: FuncGraph) -> list[Tensor]:
    tensors = []
    caller = get_default_graph() if inside_function() else None
    for key, (closure, wanted, _) in cast(FunctionGraph, graph).call_time_values.items():
        value = caller.capture_call_time_value(closure, wanted, key) if isinstance(caller, FunctionGraph) else closure()
        tensors += wanted.to_tensors(trace_types.cast(wanted, value))
    return tensors


def add_exit_callback_to_default_func_graph(fn: Callable[[], Any]) -> None:
    """Has `fn` called when the function that is being traced returns."""
    graph: Any = get_default_graph()
    while graph.building_function and not isinstance(graph, FunctionGraph):
        graph = graph.outer_graph
    if not graph.building_function:
        raise RuntimeError(f"Cannot add scope exit callbacks when not building a function. Default graph: {graph}")
    graph.exit_callbacks.append(fn)


def node_name(text: str) -> str:
    """A function's or a parameter's name as one that a node may have."""
    name = re.sub(r"[^A-Za-z0-9_./-]", "_", text)
    return name if name[:1].isalnum() else f"arg{name}"


class Placeholders:
    """Makes a graph's arguments for the tensors of a type. `examples` supply handle data."""

    def __init__(self, graph: FuncGraph, name: str, examples: Sequence[Any] = ()) -> None:
        self.context_graph, self.naming_scope, self._examples = graph, name, iter(examples)
        self.keywords: list[str] = []
        self.last_example: Tensor | None = None

    def placeholder(self, spec: TensorSpec) -> Tensor:
        example, name = next(self._examples, None), spec.name or self.naming_scope
        keyword, count = name, 0
        while keyword in self.keywords:
            count += 1
            keyword = f"{name}_{count}"
        self.keywords.append(keyword)
        like = self.last_example = example if isinstance(example, Tensor) else None
        return self.context_graph.add_argument(spec.dtype, spec.dims, node_name(name), like)


def _outline(value: object) -> object:
    """The containers that a function could change, and which objects they hold."""
    if isinstance(value, (list, tuple)):
        return [_outline(item) for item in value]
    return {key: _outline(item) for key, item in value.items()} if isinstance(value, dict) else Reference(value)


def _as_result(value: object, function_name: str) -> object:
    if value is None or isinstance(value, Operation):
        return None
    if is_composite(value):
        return value
    try:
        return convert(value)
    except (TypeError, ValueError) as error:
        raise TypeError(
            "To be compatible with tf.function, Python functions must return zero or more Tensors or ExtensionTypes "
            f"or None values; in compilation of {function_name}, found return value of type {type(value)}, "
            "which is not a Tensor or ExtensionType."
        ) from error


def set_outputs(graph: FuncGraph, result: object) -> None:
    """Makes a function's result the outputs of its graph, which must be the default one."""
    nodes = [leaf for leaf in nest.flatten(result) if isinstance(leaf, Operation) and leaf.graph is graph]
    graph.control_outputs += [node for node in nodes if node not in graph.control_outputs]
    context = trace_types.TracingContext()
    output_type = context.type_of(nest.map_structure(lambda leaf: _as_result(leaf, graph.name), result))
    graph.outputs = [raw.Identity(tensor) for tensor in context.tensors]
    graph.structured_outputs = output_type.from_tensors(iter(graph.outputs))


def call_on_placeholders(
    graph: FuncGraph, function: Callable[..., Any], function_type: FunctionType, examples: Sequence[Any] = ()
) -> tuple[Any, list[str]]:
    """The function's result, and a keyword for each argument that was added to `graph`."""
    placeholders, values = Placeholders(graph, "", examples), []
    for name, parameter in function_type.parameters.items():
        placeholders.naming_scope = name
        values.append(parameter.type_constraint.placeholder_value(placeholders))
    args, kwargs = as_call(function_type.slots, values)
    before = _outline(values)
    result = function(*args, **kwargs)
    if _outline(values) != before:
        raise ValueError(
            f"{graph.name}() should not modify its Python input arguments: that would happen while it is traced, "
            "and never again. Modifying a copy is allowed."
        )
    return result, placeholders.keywords


def trace(
    graph: FuncGraph, function: Callable[..., Any], function_type: FunctionType, examples: Sequence[Any] = ()
) -> list[str]:
    """Fills `graph` with what `function` does on arguments of these types; returns their keywords."""
    try:
        with graph.as_default():
            result, keywords = call_on_placeholders(graph, function, function_type, examples)
            set_outputs(graph, result)
    finally:
        for callback in getattr(graph, "exit_callbacks", ()):
            callback()
    return keywords


def func_graph_from_py_func(
    name: str,
    python_func: Callable[..., Any],
    args: Sequence[object] | None,
    kwargs: dict[str, object] | None,
    signature: Sequence[object] | None = None,
    func_graph: FuncGraph | None = None,
    add_control_dependencies: bool = True,
    collections: dict[Any, list[Any]] | None = None,
) -> FuncGraph:
    """The graph of a function, for arguments like `args` and `kwargs` or of the types in `signature`."""
    graph = FunctionGraph(name, collections, add_control_dependencies) if func_graph is None else func_graph
    function_type = FunctionType.of_structure(*((args or (), kwargs or {}) if signature is None else (signature, {})))
    trace(graph, python_func, function_type)
    graph.structured_input_signature = function_type.structured()
    return graph
