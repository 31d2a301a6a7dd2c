"""Simpler graphs for converters to other formats: calls inlined, constants folded, plain identities dropped."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tfcompat._src.graph import raw
from tfcompat._src.graph.binding import Binding
from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.graph.control_flow_ops import BRANCH_OPS, CALL_OPS, LOOP_OPS
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.pruning import Element, Needed
from tfcompat._src.graph.static_values import known_value
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.saving.graphs import graph_util
from tfcompat._src.saving.graphs.graph_import import import_graph_def
from tfcompat._src.saving.graphs.meta_graph import strip_default_attrs
from tfcompat._src.saving.graphs.stored_nodes import parse_ref

if TYPE_CHECKING:
    from tfcompat._src.protos import messages

_SWITCHES = {
    "function": "function_optimization",
    "constfold": "constant_folding",
    "dependency": "dependency_optimization",
}


class _Copy(NamedTuple):
    outputs: Sequence[Tensor]
    waits: list[Operation]  # what a node that waited for the original must wait for


class _Simplifier:
    """Copies nodes into the default graph. `passes` has Grappler's names: "function", "constfold", "dependency"."""

    def __init__(self, passes: Container[str]) -> None:
        self._passes = passes
        self._bodies: dict[FuncGraph, FuncGraph] = {}
        self._after_state: set[Operation] = set()  # copies that are stateful, or need one that is

    def copy(
        self,
        sinks: Iterable[Element],
        tensors: dict[int, Tensor],
        kept: Container[Operation] = (),
        prefix: str = "",
        waits: Sequence[Operation] = (),
    ) -> dict[Operation, _Copy]:
        """Extends `tensors`, which is keyed by the originals' ids. Nodes in `kept` remain, under their names."""
        copies: dict[Operation, _Copy] = {}
        for node in Needed(set(tensors)).add(sinks).in_order():
            before = [
                *waits,
                *(each for other in node.control_inputs if other in copies for each in copies[other].waits),
            ]
            if "dependency" in self._passes:
                before = [each for each in before if each in self._after_state]
            inputs = [tensors[id(each)] for each in node.inputs]
            copies[node] = self._node(node, inputs, list(dict.fromkeys(before)), prefix + node.name, node in kept)
            tensors.update(zip(map(id, node.outputs), copies[node].outputs))
        return copies

    def _node(self, node: Operation, inputs: list[Tensor], waits: list[Operation], name: str, is_kept: bool) -> _Copy:
        if node.type in CALL_OPS and "function" in self._passes:
            inlined = self._inlined(node.bodies[0], inputs, waits, name)
            if not is_kept:
                return inlined
            types = [each.dtype for each in inlined.outputs]
            binding = Binding(raw.IdentityN, types, (len(types),), {}) if types else Binding(raw.NoOp, (), None, {})
            made = self._add(binding, inlined.outputs, inlined.waits, name)
            return _Copy(made.outputs, [made])
        if "dependency" in self._passes and not is_kept:
            if node.type == "NoOp":
                return _Copy([], waits)
            if node.type in ("Identity", "IdentityN") and not waits and not any(each.dtype.is_ref for each in inputs):
                return _Copy(inputs, [each.op for each in inputs])
        made = self._add(self._binding(node), inputs, waits, name)
        made.device, made.private_attrs = node.device, dict(node.private_attrs)
        made.gradient_name = node.gradient_name
        for original, tensor in zip(node.outputs, made.outputs):
            tensor.set_shape(original.shape)
            tensor.handle_data = tensor.handle_data or original.handle_data
        return _Copy(made.outputs if is_kept else [self._folded(each) for each in made.outputs], [made])

    def _add(self, binding: Binding, inputs: Sequence[Tensor], waits: Sequence[Operation], name: str) -> Operation:
        graph = get_default_graph()
        made = graph.add_node(binding, inputs, graph.claim_name(name))
        made.control_inputs += waits
        if made.is_stateful or not self._after_state.isdisjoint([*waits, *(each.op for each in inputs)]):
            self._after_state.add(made)
        return made

    def _folded(self, tensor: Tensor) -> Tensor:
        node = tensor.op
        # A converter makes quantized weights from the ops that emulate quantization.
        if "constfold" not in self._passes or not node.inputs or node in self._after_state or "Quant" in node.type:
            return tensor
        value = known_value(tensor)
        return tensor if value is None else tensor.graph.add_constant(value, tensor.dtype, f"{node.name}/folded")

    def _inlined(self, body: FuncGraph, inputs: list[Tensor], waits: list[Operation], name: str) -> _Copy:
        tensors = dict(zip(map(id, body.inputs), inputs))
        copies = self.copy([*body.outputs, *body.control_outputs], tensors, prefix=f"{name}/", waits=waits)
        outputs = [tensors[id(each)] for each in body.outputs]
        effects = [each for node in body.control_outputs for each in copies[node].waits]
        if effects:  # a call's results are there only once its effects have happened
            outputs = [
                self._add(Binding(raw.Identity, [each.dtype], None, {}), [each], effects, f"{name}/result").outputs[0]
                for each in outputs
            ]
        return _Copy(outputs, [*waits, *effects, *(each.op for each in outputs)])

    def _binding(self, node: Operation) -> Binding:
        if node.type not in (*BRANCH_OPS, *LOOP_OPS):
            return node.binding
        attrs = dict(node.attrs)
        for attr in node.binding.op.attrs.values():
            if attr.kind == "func":
                attrs[attr.name] = self._body(attrs[attr.name])
            elif attr.kind == "list(func)":
                attrs[attr.name] = [self._body(each) for each in attrs[attr.name]]
        return Binding(node.binding.op, [each.dtype for each in node.inputs], node.binding.layout, attrs)

    def _body(self, body: FuncGraph) -> FuncGraph:
        if body not in self._bodies:
            with FuncGraph(body.name, {}, ordered=False).as_default() as graph:
                tensors: dict[int, Tensor] = {
                    id(each): graph.add_argument(each.dtype, each.dims, each.op.name, each) for each in body.inputs
                }
                sinks: list[Element] = [*body.outputs, *body.control_outputs]
                copies = self.copy(sinks, tensors, kept={getattr(each, "op", each) for each in sinks})
            graph.outputs = [tensors[id(each)] for each in body.outputs]
            graph.control_outputs = [each for node in body.control_outputs for each in copies[node].waits]
            self._bodies[body] = graph
        return self._bodies[body]


def simplified(source: Graph, kept: Collection[Operation], passes: Container[str]) -> messages.GraphDef:
    """What the nodes in `kept` need of a graph. Only they are sure to keep their names."""
    with Graph().as_default() as graph:
        _Simplifier(passes).copy(kept, {}, set(kept))
    return graph_util.extract_sub_graph(graph.as_graph_def(add_shapes=True), [node.name for node in kept])


def optimize_graph(
    config_proto: messages.ConfigProto,
    metagraph: messages.MetaGraphDef,
    verbose: bool = True,
    graph_id: bytes = b"graph_to_optimize",
    cluster: object = None,
    strip_default_attributes: bool = False,
) -> messages.GraphDef:
    """A graph that gives the same values for the nodes in the collection "train_op" and in the signatures.

    Of Grappler's passes it has "function", "constfold" and "dependency". The others only make a graph run faster.
    """
    options = config_proto.graph_options.rewrite_options
    passes = list(options.optimizers) or [name for name, on in _SWITCHES.items() if getattr(options, on) != options.OFF]
    if "auto_mixed_precision" in passes or options.auto_mixed_precision == options.ON:
        raise NotImplementedError("tfcompat cannot rewrite a graph to mixed precision.")
    with Graph().as_default() as source:
        import_graph_def(metagraph.graph_def, name="")
    names = list(metagraph.collection_def["train_op"].node_list.value) if "train_op" in metagraph.collection_def else []
    names += [
        info.name
        for each in metagraph.signature_def.values()
        for info in (*each.inputs.values(), *each.outputs.values())
    ]
    kept = [source.get_operation_by_name(parse_ref(name).node) for name in names if name] or source.nodes
    result = simplified(source, kept, () if options.disable_meta_optimizer else passes)
    if strip_default_attributes:
        strip_default_attrs(result)
    return result
