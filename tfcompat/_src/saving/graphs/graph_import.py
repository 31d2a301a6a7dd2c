"""`import_graph_def`, and the functions of a stored library as function graphs."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph import attributes, context, raw
from tfcompat._src.graph.binding import Binding
from tfcompat._src.graph.control_flow_ops import BRANCH_OPS, CALL_OPS, LOOP_OPS
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.flow_nodes import allow_nesting
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.protos import messages
from tfcompat._src.saving.graphs import absent_ops, frames, node_import, stored_lists, stored_nodes
from tfcompat._src.saving.graphs.absent_ops import can_import
from tfcompat._src.saving.graphs.graph_builder import GraphBuilder, Scope
from tfcompat._src.saving.graphs.renamed_ops import find_op
from tfcompat._src.saving.graphs.stored_nodes import CONTROL, Node, Ref
from tfcompat._src.types import dtypes, errors
from tfcompat._src.types.cell import Handle
from tfcompat._src.types.device_spec import DeviceSpecV2
from tfcompat._src.util import versions
from tfcompat._src.util.text import as_str

if TYPE_CHECKING:
    from tfcompat._src.graph.tensor import TensorLike

__all__ = ["Functions", "Importer", "can_import", "import_graph_def"]

MAX_CALL_DEPTH = 200


class Functions:
    """The functions of a `FunctionDefLibrary`, each built when it is first asked for."""

    def __init__(
        self, graph_def: messages.GraphDef, producer_op_list: messages.OpList | None = None, clear_devices: bool = False
    ) -> None:
        self.stored = {function.signature.name: function for function in graph_def.library.function}
        self._gradients = {each.function_name: each.gradient_func for each in graph_def.library.gradient}
        self._defaults = node_import.producer_defaults(producer_op_list)
        self._definitions = {op.name: op for op in producer_op_list.op} if producer_op_list is not None else {}
        self._producer, self._clear_devices = graph_def.versions.producer, clear_devices
        self._built: dict[Any, FuncGraph] = {}
        self._open: list[str] = []

    def ops_used(self, protos: Iterable[Any]) -> set[str]:
        """The op types of the nodes and of the functions that they reach."""
        used, waiting, unread = set(), list(protos), dict(self.stored)
        while waiting:
            proto = waiting.pop()
            used.add(proto.op)
            values = [value for name, value in proto.attr.items() if name[:1] != "_"] if unread else ()
            for name in (proto.op, *(each.name for value in values for each in (value.func, *value.list.func))):
                waiting += unread.pop(name).node_def if name in unread else ()
        return used - self.stored.keys()

    def _absent_lengths(self, proto: messages.NodeDef) -> dict[str, int] | None:
        if proto.op in self.stored or can_import(proto.op):
            return None
        definition = self._definitions.get(proto.op)
        outputs = absent_ops.declared_outputs(proto, definition) if definition else {}
        return {name: len(types) for name, types in outputs.items()}

    def graph(self, name: str, inputs: Sequence[Any] = (), shapes: Sequence[Any] | None = None) -> FuncGraph:
        """A function, with every input as an argument. Its arguments take what `inputs` hold, and `shapes`."""
        if name not in self.stored:
            raise errors.NotFoundError(None, None, f"Function {name} is not defined in the graph's library.")
        arguments = _arguments(self.stored[name], inputs, shapes)
        if (key := (name, tuple(arguments))) not in self._built:
            if name in self._open or len(self._open) >= MAX_CALL_DEPTH:
                raise ValueError(f"The function {name} calls itself, or calls are nested over {MAX_CALL_DEPTH} deep.")
            self._open.append(name)
            allow_nesting(len(self._open))
            try:
                self._built[key] = self._build(self.stored[name], arguments)
            finally:
                self._open.pop()
        return self._built[key]

    def _build(self, function: messages.FunctionDef, arguments: list[tuple[Any, ...]]) -> FuncGraph:
        graph = FuncGraph(function.signature.name, collections={}, ordered=False)
        nodes, results = stored_nodes.of_function(function, self.stored, self._absent_lengths)
        types = [dtypes.BY_ENUM.get(arg.type) for arg in function.signature.output_arg]
        given: dict[Ref, Any] = {}
        for index, (arg, (dtype, dims, held)) in enumerate(zip(function.signature.input_arg, arguments)):
            tensor = given[Ref(arg.name)] = graph.add_argument(dtype, dims, arg.name)
            tensor.handle_data, given[Ref(arg.name, CONTROL)] = held, tensor.op
            if index in function.arg_attr:
                node_import.copy_private_attrs(function.arg_attr[index], tensor.op)
        effects = [Ref(name, CONTROL) for _, name in sorted(function.control_ret.items())]
        with graph.as_default():
            scope, wanted = self.build_nodes(nodes, given, results + effects, graph.unique_name, types)
        found = [scope.tensor(ref, Node(graph.name, "", None, [], [])) for ref in wanted]
        graph.outputs, graph.control_outputs = found[: len(results)], found[len(results) :]
        return graph

    def build_nodes(
        self,
        nodes: dict[str, Node],
        given: dict[Ref, Any],
        wanted: list[Ref],
        claim_name: Callable[[str], str],
        wanted_types: Sequence[dtypes.DType | None] = (),
    ) -> tuple[Scope, list[Ref]]:
        """Adds nodes to the default graph. Returns what was built, and where to find the wanted values in it."""
        for node in nodes.values():
            for text, ref in zip(sorted(node.proto.input, key=lambda text: text[:1] == "^"), node.needs()):
                if ref.node not in nodes and ref not in given:
                    raise ValueError(f"Node '{node.name}': Unknown input node '{text}'")
        absent_ops.find_outputs(nodes, itertools.zip_longest(wanted, wanted_types), self._definitions, self.stored)
        resources = stored_lists.Resources(nodes)
        ordered, wanted = frames.structured(nodes, wanted)
        scope = Scope(collections.ChainMap(dict(given)), {})
        GraphBuilder(self._make_op, self.graph, resources, claim_name).build(ordered, scope, wanted)
        return scope, wanted

    def _make_op(self, node: Node, inputs: list[Any], name: str) -> Operation:
        proto, graph = node.proto, context.get_default_graph()
        binding = self._bind(node, inputs, name)
        own = () if self._clear_devices or not proto.device else (DeviceSpecV2.from_string(proto.device),)
        with graph.scopes.setting(devices=graph.scopes.devices + own):
            made = graph.add_node(binding, inputs, name)
        node_import.copy_private_attrs(proto, made)
        if node.absent_outputs is not None:
            absent_ops.copy_attrs(proto, made)
        node_import.apply_stored_shapes(proto, made.outputs)
        if node.op in self._gradients:
            made.custom_gradient = self._stored_gradient(self._gradients[node.op])
        return made

    def _bind(self, node: Node, inputs: list[Any], name: str) -> Binding:
        if node.op in self.stored:
            called = self.graph(node.op, inputs, [tensor.dims for tensor in inputs])
            attrs = {"f": called, "Tout": [each.dtype for each in called.outputs]}
            return node_import.bind(node.proto, name, raw.StatefulPartitionedCall, inputs, attrs)
        if (op := find_op(node.op)) is None:
            return absent_ops.bind(node, inputs, self.stored, self.graph)
        attrs = node_import.read_attrs(
            node.proto, op, self._defaults, self._producer, lambda f: self._called(f, node, inputs)
        )
        return node_import.bind(node.proto, name, op, inputs, attrs)

    def _called(self, name: str, node: Node, inputs: list[Any]) -> FuncGraph:
        if node.op in CALL_OPS:
            return self.graph(name, inputs, [tensor.dims for tensor in inputs])
        if node.op in LOOP_OPS:
            declared = node.proto.attr["output_shapes"].list.shape if "output_shapes" in node.proto.attr else ()
            return self.graph(name, inputs, [attributes.dims_of(shape) for shape in declared] or None)
        return self.graph(name, inputs[1:] if node.op in BRANCH_OPS else ())

    def _stored_gradient(self, name: str) -> Callable[..., Any]:
        def gradient(node: Operation, *grads: Tensor | None) -> Any:
            filled = [raw.ZerosLike(out) if grad is None else convert(grad) for out, grad in zip(node.outputs, grads)]
            called = self.graph(name)
            return raw.StatefulPartitionedCall(
                [*node.inputs, *filled], Tout=[each.dtype for each in called.outputs], f=called
            )

        return gradient


def _arguments(
    function: messages.FunctionDef, inputs: Sequence[Any], shapes: Sequence[Any] | None
) -> list[tuple[Any, ...]]:
    """The dtype, dims and handle data of each argument: what the file declares, else what the caller knows."""
    args, name = function.signature.input_arg, function.signature.name
    if inputs and len(inputs) != len(args):
        raise ValueError(f"The function {name} takes {len(args)} inputs, but is given {len(inputs)}.")
    listed = function.attr["_input_shapes"].list.shape if "_input_shapes" in function.attr else ()
    arguments = []
    for index, arg in enumerate(args):
        if arg.type not in dtypes.BY_ENUM:
            raise ValueError(f"The argument {arg.name} of the function {name} has no fixed type.")
        dtype = dtypes.BY_ENUM[arg.type]
        declared = [attributes.dims_of(shape) for shape in listed[index : index + 1]]
        declared += node_import.stored_shapes(function.arg_attr.get(index))
        declared += list(shapes or ())[index : index + 1]
        dims = (
            ()
            if not dtype.is_numpy_compatible and not declared
            else next((each for each in declared if each is not None), None)
        )
        held = next(
            (Handle(dtypes.as_dtype(each.dtype), attributes.dims_of(each.shape)) for each in arg.handle_data), None
        )
        if inputs:
            if inputs[index].dtype.base_dtype is not dtype.base_dtype:
                raise ValueError(
                    f"The function {name} takes {dtype.name} as {arg.name}, not {inputs[index].dtype.name}."
                )
            dtype, held = inputs[index].dtype, inputs[index].handle_data or held
        arguments.append((dtype, dims, held))
    return arguments


class Importer:
    """Adds a `GraphDef`'s nodes to the default graph."""

    def __init__(
        self, graph_def: messages.GraphDef, producer_op_list: messages.OpList | None = None, clear_devices: bool = False
    ) -> None:
        if not isinstance(graph_def, messages.GraphDef):
            if type(graph_def).__name__ != "GraphDef":
                raise TypeError("Argument `graph_def` must be a GraphDef proto.")
            graph_def = messages.GraphDef.FromString(graph_def.SerializeToString())
        _check_versions(graph_def.versions)
        self._graph_def = graph_def
        self.functions = Functions(graph_def, producer_op_list, clear_devices)

    def add_to_graph(
        self,
        input_map: Mapping[str, TensorLike] | None = None,
        return_elements: Sequence[str] | None = None,
        name: str | None = None,
    ) -> list[Any] | None:
        """Returns the tensors and operations that `return_elements` names, or None."""
        if not isinstance(input_map or {}, Mapping):
            raise TypeError(f"Argument `input_map` must be a dictionary. Obtained {type(input_map).__name__}")
        wanted = _references(return_elements or (), "Argument `return_elements` must be a list of strings.", CONTROL)
        keys = _references(input_map or (), "All keys for argument `input_map` must be strings.", 0)
        nodes = stored_nodes.of_graph(self._graph_def)
        for ref in wanted:
            if ref.node not in nodes:
                kind = f"node '{ref.node}'" if ref.port == CONTROL else f"tensor '{ref.node}:{ref.port}'"
                raise ValueError(f"Requested return {kind} not found in graph def")
        graph = context.get_default_graph()
        with graph.as_default(), context.stop_recording():
            with graph.name_scope("import" if name is None else name) as prefix:
                mapped = _as_inputs(dict(zip(keys, (input_map or {}).values())), prefix)
            used = _redirect(nodes, mapped)
            given = {_stand_in(ref): value for ref, value in mapped.items()}
            with graph.scopes.setting(name="", control_inputs=(), colocated_with=()):
                names = _Names(graph, prefix, nodes)
                scope, located = self.functions.build_nodes(nodes, given, wanted, names.claim)
        if missing := [f"{ref.node}:{ref.port}" for ref in mapped if ref not in used and ref not in scope.built]:
            raise ValueError(f"Attempted to map inputs that were not found in graph_def: [{', '.join(missing)}]")
        _colocate(nodes, scope, graph)
        if return_elements is None:
            return None
        return [
            mapped[ref] if ref in mapped and ref.port != CONTROL else _element(scope, found)
            for ref, found in zip(wanted, located)
        ]


def _check_versions(stored: messages.VersionDef) -> None:
    ours = f"TensorFlow {versions.VERSION}"
    if stored.producer < versions.GRAPH_DEF_VERSION_MIN_PRODUCER:
        limit = f"min producer {versions.GRAPH_DEF_VERSION_MIN_PRODUCER} supported by {ours}"
        raise ValueError(f"GraphDef producer version {stored.producer} below {limit}.  Please regenerate your graph.")
    if stored.min_consumer > versions.GRAPH_DEF_VERSION:
        limit = f"current version {versions.GRAPH_DEF_VERSION} for {ours}"
        raise ValueError(
            f"GraphDef min consumer version {stored.min_consumer} above {limit}.  Please upgrade TensorFlow."
        )


def _references(names: Iterable[Any], refusal: str, bare_port: int) -> list[Ref]:
    refs = []
    for name in names:
        if not isinstance(name, str | bytes):
            raise TypeError(refusal)
        ref = stored_nodes.parse_ref(text := as_str(name))
        if ":" in ref.node:
            raise ValueError(f"Cannot convert '{text}' to a tensor name.")
        refs.append(Ref(text, bare_port) if ref.node == text else ref)
    return refs


def _as_inputs(mapped: dict[Ref, Any], prefix: str) -> dict[Ref, Any]:
    graph = context.get_default_graph()
    if not all(isinstance(value, Tensor | Operation) for value in mapped.values()):
        if not prefix:
            raise ValueError(
                "tf.import_graph_def() requires a non-empty `name` if `input_map` contains non-Tensor values. "
                "Try calling tf.convert_to_tensor() on `input_map` values first."
            )
        with graph.name_scope("_inputs"):
            mapped = {ref: value if isinstance(value, Operation) else convert(value) for ref, value in mapped.items()}
    return {ref: getattr(value, "op", value) if ref.port == CONTROL else value for ref, value in mapped.items()}


def _stand_in(ref: Ref) -> Ref:
    """The name of a mapped input, which no node can have."""
    return Ref(f"{ref.node}:mapped", ref.port)


def _redirect(nodes: dict[str, Node], mapped: dict[Ref, Any]) -> set[Ref]:
    used: set[Ref] = set()
    for node in nodes.values() if mapped else ():
        used.update(ref for ref in node.needs() if ref in mapped)
        node.inputs = [_stand_in(ref) if ref in mapped else ref for ref in node.inputs]
        node.controls = [_stand_in(Ref(name)).node if Ref(name, CONTROL) in mapped else name for name in node.controls]
    return used


class _Names:
    """Keeps each stored name unless a node or a scope of the graph has it already."""

    def __init__(self, graph: Graph, prefix: str, nodes: Iterable[str]) -> None:
        self._graph, self._prefix = graph, prefix
        self._taken = _with_scopes(node.name for node in graph.nodes if node.name.startswith(prefix))
        self._coming = _with_scopes(prefix + name for name in nodes) if self._taken else set()

    def claim(self, stored: str) -> str:
        name = self._prefix + stored
        if name in self._taken:
            numbered = (f"{name}_{count}" for count in itertools.count(1))
            name = next(each for each in numbered if each not in self._taken and each not in self._coming)
        self._taken.add(name)
        with self._graph.scopes.setting(name=""):
            return self._graph.claim_name(f"{name}/")


def _with_scopes(names: Iterable[str]) -> set[str]:
    found = set()
    for name in names:
        while name and name not in found:
            found.add(name)
            name = name.rpartition("/")[0]
    return found


def _colocate(nodes: dict[str, Node], scope: Scope, graph: Graph) -> None:
    """A node in a group goes where the first of the group that has a device is."""
    for node in nodes.values():
        if "_class" not in node.proto.attr or node.op in frames.OPS:
            continue
        names = [each[5:].decode() for each in node.proto.attr["_class"].list.s if each.startswith(b"loc:@")]
        if unknown := [name for name in names if name not in nodes]:
            raise ValueError(f"Node '{node.name}' expects to be colocated with unknown node '{unknown[0]}'")
        made, *group = (
            scope.built.get(Ref(name, CONTROL)) if not nodes[name].path else None for name in (node.name, *names)
        )
        if made is not None and (kept := tuple(filter(None, group))):
            made.colocated_with = kept
            made.device = next((other.device for other in kept if other.device), "")


def _element(scope: Scope, ref: Ref) -> Tensor | Operation:
    if ref in scope.built:
        return scope.built[ref]
    if (op := scope.built.get(Ref(ref.node, CONTROL))) is None:
        raise ValueError(f"Requested return node '{ref.node}' is inside a loop, and cannot be returned.")
    raise ValueError(f"Invalid return output {ref.port} of node '{ref.node}', which has {len(op.outputs)} output(s)")


def import_graph_def(
    graph_def: messages.GraphDef,
    input_map: Mapping[str, TensorLike] | None = None,
    return_elements: Sequence[str] | None = None,
    name: str | None = None,
    op_dict: object = None,
    producer_op_list: messages.OpList | None = None,
) -> list[Any] | None:
    """Adds a `GraphDef`'s nodes to the default graph under the scope `name`, "import" by default."""
    return Importer(graph_def, producer_op_list).add_to_graph(input_map, return_elements, name)
