"""Copies parts of one graph into another, or evaluates them eagerly."""

from collections.abc import Sequence
from typing import Any, cast

from tfcompat._src.graph import context, dispatch, scopes
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.pruning import Element, Needed
from tfcompat._src.graph.tensor import EagerTensor, Tensor


class UnliftableError(ValueError):
    """The value depends on a placeholder, so it does not exist outside its function."""


def copy_node(
    node: Operation, inputs: Sequence[Tensor], control_inputs: Sequence[Operation] = (), keep_shapes: bool = True
) -> Any:
    """The same op on other inputs, in the default graph; eagerly, its outputs."""
    binding = node.binding
    if context.executing_eagerly():
        return dispatch.execute.call(binding, cast("Sequence[EagerTensor]", inputs))
    graph = context.get_default_graph()
    with graph.control_dependencies(control_inputs):
        copy = graph.add_node(binding, inputs, graph.claim_name(node.name))
    copy.device = copy.device or node.device
    copy.gradient_name, copy.custom_gradient, copy.origin = node.gradient_name, node.custom_gradient, node.origin
    copy.private_attrs = dict(node.private_attrs)
    for original, tensor in zip(node.outputs, copy.outputs):
        if keep_shapes and (tensor.dims is None or original.dims is not None and None not in original.dims):
            tensor.dims = original.dims
        tensor.handle_data = tensor.handle_data or original.handle_data
    return copy


def copy_subgraph(
    sinks: Sequence[Element], mapping: dict[int, Any], with_control_inputs: bool = True, keep_shapes: bool = True
) -> list[Any]:
    """Copies what the tensors and ops in `sinks` need. `mapping`, from id(tensor) to its replacement, is extended."""
    needed = Needed(set(mapping), with_control_inputs).add(sinks)
    copies: dict[Operation, Any] = {}
    for node in needed.in_order():
        if node.type == "Placeholder" and node.outputs[0].captured is not None:
            mapping[id(node.outputs[0])] = _captured(node.outputs[0].captured)
            continue
        if node.type == "Placeholder":
            raise UnliftableError(f"Unable to lift tensor {sinks[0]!r}: it depends on the placeholder {node.name!r}.")
        waits = [copies[other] for other in node.control_inputs if isinstance(copies.get(other), Operation)]
        copy = copies[node] = copy_node(node, [mapping[id(tensor)] for tensor in node.inputs], waits, keep_shapes)
        for original, tensor in zip(node.outputs, getattr(copy, "outputs", copy)):
            mapping.setdefault(id(original), tensor)
    return [copies.get(sink) if isinstance(sink, Operation) else mapping[id(sink)] for sink in sinks]


def _captured(tensor: Tensor) -> Tensor:
    """An outer tensor, itself lifted if it lies in a function that has been left."""
    if type(tensor) is EagerTensor:
        return tensor
    eager = context.executing_eagerly()
    if eager or (tensor.graph.building_function and not scopes.graph_of(()).building_function):
        return copy_subgraph([tensor], {}, with_control_inputs=False)[0]
    return tensor


def lift(tensor: Tensor) -> Tensor:
    """The value of a function's tensor outside every function: eager, or in the outermost graph."""
    with scopes.init_scope():
        return _captured(tensor)
