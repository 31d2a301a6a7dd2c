"""The functions of a SavedModel that is being loaded: its library, its traces, and choosing a trace for a call."""

from __future__ import annotations

import functools
import inspect
import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.functions import signature, trace_types
from tfcompat._src.functions.concrete import ConcreteFunction
from tfcompat._src.functions.function import Function
from tfcompat._src.functions.signature import FunctionType
from tfcompat._src.functions.trace import FunctionGraph, trace
from tfcompat._src.graph import op_table, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import init_scope
from tfcompat._src.graph.shape_rules import compatible
from tfcompat._src.graph.tensor import Tensor, TensorOperators
from tfcompat._src.runtime.execute.functions import call_with_captures
from tfcompat._src.saving.graphs import meta_graph
from tfcompat._src.saving.graphs.graph_import import Functions
from tfcompat._src.saving.graphs.stored_nodes import Node
from tfcompat._src.saving.saved_model import copies, function_coding
from tfcompat._src.saving.saved_model.structure_coding import decode_proto

if TYPE_CHECKING:
    from tfcompat._src.graph.graph import Graph
    from tfcompat._src.protos import messages

_loads = itertools.count(1)
_NAMED_BY_NODE = ("Variable", "VariableV2", "VarHandleOp")
_EXACT, _COMPATIBLE, _CONVERTED = range(3)


def separate_resources(graph_def: messages.GraphDef, by_node_name: bool = False) -> None:
    """Renames shared resources, so that two loads of a model share none."""
    suffix = f"_load_{next(_loads)}".encode()
    for node in meta_graph.all_nodes(graph_def):
        if (op := op_table.find(node.op)) is None or "shared_name" not in op.attrs:
            continue
        name = node.attr["shared_name"].s
        shares = "use_node_name_sharing" in node.attr and node.attr["use_node_name_sharing"].b
        if name or shares or by_node_name or node.op in _NAMED_BY_NODE:
            node.attr["shared_name"].s = (name or node.name.encode()) + suffix


class StoredFunctions(Functions):
    """`captured` gives the tensor for a node of the object graph."""

    def __init__(self, meta_graph_def: messages.MetaGraphDef, captured: Callable[[int], Tensor]) -> None:
        graph_def = meta_graph_def.graph_def
        separate_resources(graph_def)
        super().__init__(graph_def, meta_graph_def.meta_info_def.stripped_op_list, clear_devices=True)
        self._objects, self._captured = meta_graph_def.object_graph_def, captured
        self._custom = {each.registered_op_type: each.gradient_func for each in graph_def.library.registered_gradients}
        self._traces: dict[str, ConcreteFunction] = {}

    def _make_op(self, node: Node, inputs: list[Any], name: str) -> Operation:
        made = super()._make_op(node, inputs, name)
        if made.gradient_name in self._custom:
            made.custom_gradient = functools.partial(self._gradient, self._custom[made.gradient_name], made.graph)
        if (made.gradient_name or "").startswith("CustomGradient"):
            made.gradient_name = None
            made.private_attrs.pop("_gradient_op_type", None)
        return made

    def _gradient(self, name: str, forward: Graph, node: Operation, *grads: Any) -> Any:
        def bound(number: int) -> Tensor:
            stored = self._objects.nodes[number]
            is_inner = stored.HasField("captured_tensor")
            return forward.get_tensor_by_name(stored.captured_tensor.name) if is_inner else self._captured(number)

        filled = [raw.ZerosLike(out) if grad is None else convert(grad) for out, grad in zip(node.outputs, grads)]
        return self._call(name, [*filled, *map(bound, self._stored_trace(name).bound_inputs)])

    def _stored_trace(self, name: str) -> messages.SavedConcreteFunction:
        if name not in self._objects.concrete_functions:
            raise ValueError(f"The SavedModel refers to the function {name}, which it does not describe.")
        return self._objects.concrete_functions[name]

    def _call(self, name: str, inputs: Sequence[Any]) -> Any:
        outputs = call_with_captures(self.graph(name, inputs, [each.dims for each in inputs]), inputs)
        structure = decode_proto(self._stored_trace(name).output_signature)
        return trace_types.from_value(structure).from_tensors(iter(outputs))

    def call(self, name: str, arguments: Sequence[Any]) -> Any:
        """Calls a trace from a function that is being traced. In a replica, it captures that replica's variables."""
        captures = [self._captured(number) for number in self._stored_trace(name).bound_inputs]
        return self._call(name, [*arguments, *captures])

    def inputs_of(self, name: str) -> tuple[tuple[Any, ...], dict[str, Any]]:
        described = self._stored_trace(name)
        if (structure := decode_proto(described.canonicalized_input_signature)) is not None:
            return tuple(structure[0]), structure[1]
        # A function that was cut from a graph has only its flat arguments.
        inputs = self.graph(name).inputs
        return tuple(
            TensorSpec(each.shape, each.dtype) for each in inputs[: len(inputs) - len(described.bound_inputs)]
        ), {}

    def concrete(self, name: str, parameters: inspect.Signature | None = None) -> ConcreteFunction:
        """A trace with its captures bound."""
        if name not in self._traces:
            with init_scope():
                self._traces[name] = self.new_concrete(name, parameters)
        return self._traces[name]

    def new_concrete(self, name: str, parameters: inspect.Signature | None) -> ConcreteFunction:
        args, kwargs = self.inputs_of(name)
        function_type = FunctionType.of_structure(args, kwargs)
        if parameters is not None:
            function_type = _with_names(function_type, parameters)
        graph = FunctionGraph(name.removeprefix("__inference_").rstrip("0123456789").removesuffix("_") or name)
        keywords = trace(graph, lambda *_, **__: self.call(name, graph.arguments), function_type)
        return copies.loaded_function(graph, function_type, keywords)


def _with_names(function_type: FunctionType, parameters: inspect.Signature) -> FunctionType:
    """Names the positional slots. The order of the slots, which is that of the graph's inputs, stays."""
    named = [each for each in parameters.parameters.values() if each.kind is each.POSITIONAL_OR_KEYWORD]
    count = sum(kind is not inspect.Parameter.KEYWORD_ONLY for _, kind in function_type.slots)
    if count > len(named):
        return function_type
    slots = [(each.name, each.kind) for each in named[:count]]
    return FunctionType([*slots, *function_type.slots[count:]], function_type.inputs)


def bare_function(functions: StoredFunctions, proto: messages.SavedBareConcreteFunction) -> ConcreteFunction:
    parameters = function_coding.python_signature(proto.function_spec) if proto.HasField("function_spec") else None
    concrete = functions.new_concrete(proto.concrete_function_name, parameters)
    if len(proto.argument_keywords) == len(concrete._arg_keywords):
        concrete._arg_keywords = list(proto.argument_keywords)
    concrete._num_positional_args = proto.allowed_positional_arguments
    return concrete


def _fitted(wanted: Any, value: Any, leniency: int) -> list[Any]:
    """The tensors of `value`, or TypeError or ValueError if it is not of the type `wanted`."""
    if isinstance(wanted, trace_types.Structure):
        parts = zip(wanted.parts, wanted.parts_of(value))
        return [tensor for part, item in parts for tensor in _fitted(part, item, leniency)]
    if isinstance(wanted, trace_types.Literal):
        wanted.cast(value, None)
        return []
    if not isinstance(wanted, TensorSpec):
        if not wanted.is_compatible_with(value):
            raise TypeError
        return wanted.to_tensors(value)  # type: ignore[no-any-return]
    if value is None or (leniency < _CONVERTED and not isinstance(value, TensorOperators)):
        raise TypeError
    tensor = convert(value, wanted.dtype)
    fits = tensor.shape.is_subtype_of(wanted.shape) if leniency == _EXACT else compatible(tensor.dims, wanted.dims)
    if not fits:
        raise TypeError
    return [tensor]


def _known_sizes(wanted: Any) -> int:
    return sum(1 + sum(size is not None for size in spec.dims) for spec in wanted.flatten() if spec.dims is not None)


class RestoredFunction(Function):
    """A `tf.function` without its Python code: a call runs the saved trace that fits it best."""

    def __init__(self, functions: StoredFunctions, proto: messages.SavedFunction) -> None:
        parameters, names = function_coding.python_signature(proto.function_spec), list(proto.concrete_functions)

        def restored_function_body(*args: object, **kwargs: object) -> Any:
            return _call_best_trace(functions, names, parameters, args, kwargs)

        vars(restored_function_body)["__signature__"] = parameters
        spec = proto.function_spec
        declared = decode_proto(spec.input_signature) if spec.HasField("input_signature") else None
        jit_compile = {1: True, 2: False}.get(spec.jit_compile)
        super().__init__(restored_function_body, "restored_function_body", declared, False, jit_compile)
        self._functions, self._trace_names = functions, names
        self._pace = type(self._pace)()  # its own, though all restored functions have the same code
        vars(self).update(__signature__=parameters, __name__=self._name)

    @property
    def concrete_functions(self) -> list[ConcreteFunction]:
        return [self._functions.concrete(name, self._signature) for name in self._trace_names]

    def _list_all_concrete_functions(self) -> list[ConcreteFunction]:
        return self.concrete_functions


def _call_best_trace(
    functions: StoredFunctions, names: list[str], parameters: inspect.Signature, args: Any, kwargs: Any
) -> Any:
    if not names:
        raise ValueError("Found zero restored functions for caller function: it was not traced before it was saved.")
    given = signature.as_call(*signature.bind(parameters, args, kwargs))
    options = {name: trace_types.from_value(functions.inputs_of(name)) for name in names}
    narrowest_first = sorted(names, key=lambda name: -_known_sizes(options[name]))
    for leniency, name in itertools.product((_EXACT, _COMPATIBLE, _CONVERTED), narrowest_first):
        try:
            tensors = _fitted(options[name], given, leniency)
        except (TypeError, ValueError):
            continue
        return functions.call(name, tensors)
    listed = "".join(
        f"\n\nOption {count}:\n{_shown(*functions.inputs_of(name))}" for count, name in enumerate(names, 1)
    )
    raise ValueError(
        f"Could not find matching concrete function to call loaded from the SavedModel. Got:\n{_shown(*given)}\n\n"
        f"Expected these arguments to match one of the following {len(names)} option(s):{listed}"
    )


def _shown(args: Any, kwargs: Any) -> str:
    listed = "".join(f"\n    * {each!r}" for each in args)
    return f"  Positional arguments ({len(args)} total):{listed}\n  Keyword arguments: {kwargs}"
