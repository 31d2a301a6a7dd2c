"""Graphs as `GraphDef`, and function graphs as `FunctionDef`."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from tfcompat._src.graph import attributes, operation
from tfcompat._src.graph import graph as graph_module
from tfcompat._src.graph.binding import regroup
from tfcompat._src.graph.encoding import frame_export, summed_rows, update_gates
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.static_values import known_value
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.protos import messages
from tfcompat._src.types import switches
from tfcompat._src.util import versions

if TYPE_CHECKING:
    from google.protobuf.message import Message

# TensorFlow 1.15 refuses attributes that came later. These are hints, and are always left out.
LATER_HINTS = frozenset({"grad_a", "grad_b", "grad_x", "grad_y", "debug_name"})
OWN_ATTR_PREFIX = "_tfcompat_"  # of attributes that are never stored
# These are left out of the ops that the pattern matches when they have their default, which later versions fill in.
_LATER_ATTRS = {
    "allow_missing_files allowed_devices bad_indices_policy blank_index exponential_avg_factor metadata "
    "multiply_linear_by_lr resize_if_index_out_of_bounds sparse_gradient Tsegmentids Tk shape_type "
    "force_synchronous replicate_on_split is_files buffer_size_min ensure_minimum_range perturb_singular": "",
    "explicit_paddings": "MaxPool|Depthwise",
    "index_type": "TopKV2",
    "Tshape": "TensorListGetItem",
    "Treal Tcomplex": "I?RFFT",
    "axis narrow_range dtype": "Dequantize|QuantizeV2|QuantizeAndDequantizeV[23]",
    "offset": "InitializeTableFromTextFile",
}
_LATER_OPS = {name: re.compile(pattern) for names, pattern in _LATER_ATTRS.items() for name in names.split()}
_PLAIN_KINDS = frozenset({"type", "bool", "int", "string", "shape"})  # equal values have equal encodings


def _tensor_name(tensor: Tensor) -> str:
    return tensor.name if tensor.value_index else tensor.op.name


class Library:
    """Fills a `FunctionDefLibrary`, giving each function graph one name of its own."""

    def __init__(self, proto: Message | None = None, add_shapes: bool = False) -> None:
        self.proto = messages.FunctionDefLibrary() if proto is None else proto
        self.add_shapes = add_shapes
        self._names: dict[FuncGraph, str] = {}
        self._encoded: dict[tuple[object, ...], bytes] = {}
        self._taken = {function.signature.name for function in self.proto.function}

    def add(self, graph: FuncGraph, name: str | None = None) -> str:
        """Adds the function and those it calls, unless it is there already. Returns its name."""
        if graph not in self._names:
            self._names[graph] = _claim(re.sub(r"[^A-Za-z0-9_]", "_", name or graph.name), self._taken)
            function = messages.FunctionDef(signature={"name": self._names[graph], "is_stateful": graph.is_stateful})
            self._fill_function(function, graph)
            self.proto.function.append(function)
        return self._names[graph]

    def _fill_function(self, function: Message, graph: FuncGraph) -> None:
        inputs = {tensor.op for tensor in graph.inputs}
        nodes = frame_export.used_nodes(graph)
        taken = {node.name for node in nodes}
        names: dict[int, str] = {}
        for index, tensor in enumerate(graph.inputs):
            names[id(tensor)] = _claim(_argument_name(tensor.op.name), taken)
            _describe(function.signature.input_arg.add(name=names[id(tensor)]), tensor)
            attributes.fill_shape(function.attr["_input_shapes"].list.shape.add(), tensor.dims)
            attributes.fill_shape(function.arg_attr[index].attr["_output_shapes"].list.shape.add(), tensor.dims)
            if given := tensor.op.private_attrs.get("_user_specified_name"):
                attributes.fill_untyped(function.arg_attr[index].attr["_user_specified_name"], given)
        for node in nodes:
            for arg, group in zip(node.binding.op.outputs, regroup(node.outputs, node.binding.out_layout)):
                for position, tensor in enumerate(group if arg.is_list else [group]):
                    names[id(tensor)] = f"{node.name}:{arg.name}:{position}"
        for node in nodes:
            proto = function.node_def.add()
            self.fill_node(proto, node, lambda tensor: names[id(tensor)])
            proto.input.extend(f"^{other.name}" for other in node.control_inputs if other not in inputs)
        summed_rows.spell_out(function.node_def, in_function=True)
        for result in graph.outputs:
            name = _claim(_argument_name(result.op.name), taken)
            _describe(function.signature.output_arg.add(name=name), result)
            function.ret[name] = names[id(result)]
        for node in dict.fromkeys(graph.control_outputs):
            function.signature.control_output.append(node.name)
            function.control_ret[node.name] = node.name

    def fill_node(self, proto: Message, node: Operation, input_name: Callable[[Tensor], str]) -> None:
        """Everything but the control inputs."""
        proto.name, proto.op, proto.device = node.name, node.type, node.device
        proto.input.extend(map(input_name, node.inputs))
        self._fill_attrs(proto, node)
        for name, value in node.private_attrs.items():
            attributes.fill_untyped(proto.attr[name], value)
        if switches.tf1_dialect and (older := _older_op(node)):
            proto.op = older
            proto.attr.pop("align", None)
        if node.colocated_with:
            proto.attr["_class"].list.s[:] = node.colocation_groups()
        if node.gradient_name:
            proto.attr["_gradient_op_type"].s = node.gradient_name.encode()
        if self.add_shapes and node.outputs:
            if (key := tuple([each.dims for each in node.outputs])) not in self._encoded:
                attributes.fill(shapes := messages.AttrValue(), "list(shape)", key, str)
                self._encoded[key] = shapes.SerializeToString()
            proto.attr["_output_shapes"].ParseFromString(self._encoded[key])

    def _fill_attrs(self, proto: Message, node: Operation) -> None:
        """Many nodes have the same few types, flags and shapes, so those are encoded once."""
        declared = node.binding.op.attrs
        plain = [pair for pair in node.attrs.items() if declared[pair[0]].kind in _PLAIN_KINDS]
        if (key := (node.type, *plain)) not in self._encoded:
            self._encode_attrs(alone := messages.NodeDef(), node, plain)
            self._encoded[key] = alone.SerializeToString()
        proto.MergeFromString(self._encoded[key])
        if len(plain) < len(node.attrs):
            others = [pair for pair in node.attrs.items() if declared[pair[0]].kind not in _PLAIN_KINDS]
            self._encode_attrs(proto, node, others)

    def _encode_attrs(self, proto: Message, node: Operation, attrs: list[tuple[str, object]]) -> None:
        for name, value in attrs:
            if name.startswith(OWN_ATTR_PREFIX):
                continue
            attr = node.binding.op.attrs[name]
            is_later = name in _LATER_OPS and _LATER_OPS[name].match(node.type) and value == attr.default
            is_later = is_later or (name == "validate_shape" and node.type == "AssignVariableOp")  # only a check
            if not (is_later or name in LATER_HINTS or (value is None and attr.kind != "shape")):
                dtype = node.attrs.get("dtype") if attr.kind == "tensor" else None
                attributes.fill(proto.attr[name], attr.kind, value, self.add, dtype)


def _older_op(node: Operation) -> str | None:
    """The op of TensorFlow 1.15 that does the same, for one that came later."""
    if node.type in ("MatrixDiagV3", "MatrixDiagPartV3", "MatrixSetDiagV3"):
        band = known_value(node.inputs[2 if node.type == "MatrixSetDiagV3" else 1])
        # Alignment matters only between several diagonals.
        return node.type.replace("V3", "V2") if band is not None and band.size == 1 else None
    return "Case" if node.type == "StatelessCase" else None


def _claim(name: str, taken: set[str]) -> str:
    unique, count = name, 0
    while unique in taken:
        count += 1
        unique = f"{name}_{count}"
    taken.add(unique)
    return unique


def _argument_name(name: str) -> str:
    name = re.sub(r"[^a-z0-9_]", "_", name.lower())
    return name if name[0].isalpha() else f"arg{name}"


def _describe(arg: Message, tensor: Tensor) -> None:
    arg.type = tensor.dtype.base_dtype.as_datatype_enum
    if (held := tensor.handle_data) is not None:
        attributes.fill_shape(arg.handle_data.add(dtype=held.dtype.as_datatype_enum).shape, held.dims)


def _control_names(node: Operation) -> list[str]:
    return sorted(f"^{other.name}" for other in node.control_inputs)


def node_to_proto(node: Operation) -> Message:
    proto = messages.NodeDef()
    _NamesOnly().fill_node(proto, node, _tensor_name)
    proto.input.extend(_control_names(node))
    return proto


class _NamesOnly(Library):
    def add(self, graph: FuncGraph, name: str | None = None) -> str:
        return graph.name


def graph_to_proto(
    graph: Graph, from_version: int | None = None, add_shapes: bool = False, library: Library | None = None
) -> Message:
    """The nodes from position `from_version` on, with every function that they call or that `library` has."""
    proto = messages.GraphDef()
    library = library or Library(add_shapes=add_shapes)
    framed = set(filter(frame_export.needs_frames, graph.nodes))

    def input_name(tensor: Tensor) -> str:
        return (
            frame_export.output_name(tensor.op.name, tensor.value_index)
            if tensor.op in framed
            else _tensor_name(tensor)
        )

    for node in graph.nodes[from_version or 0 :]:
        if node in framed:
            writer = frame_export.FrameWriter(proto.node, library.fill_node)
            writer.write(node, node.name, list(map(input_name, node.inputs)), _control_names(node))
        else:
            library.fill_node(stored := proto.node.add(), node, input_name)
            stored.input.extend(_control_names(node))
    summed_rows.spell_out(proto.node)
    update_gates.add(graph, proto.node)
    proto.versions.producer = versions.TF1_GRAPH_DEF_VERSION if switches.tf1_dialect else versions.GRAPH_DEF_VERSION
    if library.proto.function:
        proto.library.CopyFrom(library.proto)
        proto.versions.min_consumer = 12
    return proto


operation.node_to_proto.fill(node_to_proto)
graph_module.graph_to_proto.fill(graph_to_proto)
