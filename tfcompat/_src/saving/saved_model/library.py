"""The function library of a SavedModel that is being written, with custom gradients."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.functions.concrete import ConcreteFunction
from tfcompat._src.graph.encoding.frame_export import used_nodes
from tfcompat._src.graph.encoding.graph_export import Library
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import SymbolicTensor
from tfcompat._src.saving.saved_model.signatures import traced

if TYPE_CHECKING:
    from tfcompat._src.protos import messages


class CapturedTensor(NamedTuple):
    """A tensor inside a stored function, which the gradient of one of its nodes uses."""

    name: str
    concrete_function: str


def _gradient_of(node: Operation) -> ConcreteFunction:
    specs = [TensorSpec(tensor.shape, tensor.dtype.base_dtype) for tensor in node.outputs]
    gradient = cast("Callable[..., Any]", node.custom_gradient)
    try:
        with node.graph.as_default():
            return traced("internal_grad_fn", lambda _, *grads: list(gradient(node, *grads)), None, *specs)
    except Exception as error:
        raise ValueError(
            f"Error when tracing gradients for SavedModel, at the custom gradient of {node.name}: {error}\n"
            "To save without custom gradients, pass tf.saved_model.SaveOptions(experimental_custom_gradients=False)."
        ) from error


class ModelLibrary(Library):
    """Names functions as their concrete functions are named, and traces custom gradients."""

    def __init__(self, with_gradients: bool) -> None:
        super().__init__(add_shapes=True)
        self.preferred: dict[FuncGraph, str] = {}
        self.gradients: list[tuple[ConcreteFunction, dict[int, CapturedTensor]]] = []
        self._with_gradients = with_gradients

    def add(self, graph: FuncGraph, name: str | None = None) -> str:
        return super().add(graph, name or self.preferred.get(graph))

    def _fill_function(self, function: messages.FunctionDef, graph: FuncGraph) -> None:
        custom = [node for node in used_nodes(graph) if node.custom_gradient] if self._with_gradients else []
        gradients = {node.name: _gradient_of(node) for node in custom}
        captured = [tensor for each in gradients.values() for tensor in each.captured_inputs]
        inner = [each for each in captured if isinstance(each, SymbolicTensor) and each.graph is graph.base]
        positions = {id(tensor): index for index, tensor in enumerate(graph.inputs)}
        if inner:
            graph = graph.variant("kept")  # nodes that only a gradient uses must stay
            graph.control_outputs = graph.control_outputs + [each.op for each in inner if id(each) not in positions]
        super()._fill_function(function, graph)
        arguments, name = function.signature.input_arg, function.signature.name
        stored = {
            id(each): CapturedTensor(
                f"{arguments[positions[id(each)]].name}:0" if id(each) in positions else each.name, name
            )
            for each in inner
        }
        for node in function.node_def:
            if (gradient := gradients.get(node.name)) is not None:
                self.gradients.append((gradient, stored))
                registered = f"CustomGradient-{len(self.gradients)}"
                node.attr["_gradient_op_type"].s = registered.encode()
                self.proto.registered_gradients.add(
                    gradient_func=self.add(gradient.graph, gradient.name.decode()), registered_op_type=registered
                )
