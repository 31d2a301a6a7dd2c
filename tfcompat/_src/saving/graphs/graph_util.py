"""Cutting a `GraphDef` down for inference, and comparing two."""

from __future__ import annotations

import collections
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from tfcompat._src.protos import messages
from tfcompat._src.saving.graphs.stored_nodes import parse_ref
from tfcompat._src.types import dtypes
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.util.text import as_str

if TYPE_CHECKING:
    from tfcompat._src.graph.graph import Graph, Operation

_VARIABLE_OPS = (
    "Assign AssignAdd AssignSub Queue ScatterAdd ScatterSub ScatterUpdate TruncatedNormal Variable VariableV2"
)


def _colocated_with(node: messages.NodeDef) -> list[str]:
    groups = node.attr["_class"].list.s if "_class" in node.attr else ()
    return [as_str(group).removeprefix("loc:@") for group in groups]


def _require_graph_def(graph_def: object) -> None:
    if not isinstance(graph_def, messages.GraphDef):
        raise TypeError(f"graph_def must be a graph_pb2.GraphDef proto, but got type {type(graph_def)}.")


def extract_sub_graph(graph_def: messages.GraphDef, dest_nodes: Iterable[str]) -> messages.GraphDef:
    """The part of the graph that the named nodes need."""
    _require_graph_def(graph_def)
    if isinstance(dest_nodes, str):
        raise TypeError(f"dest_nodes must be an iterable of strings, but got type {type(dest_nodes)}.")
    nodes = {node.name: node for node in graph_def.node}
    waiting, kept = list(dest_nodes), set()
    if missing := [name for name in waiting if name not in nodes]:
        raise AssertionError(f"{missing[0]} is not in graph")
    while waiting:
        if (name := waiting.pop()) in nodes and name not in kept:
            kept.add(name)
            waiting += [parse_ref(text).node for text in nodes[name].input] + _colocated_with(nodes[name])
    listed = [node for name, node in nodes.items() if name in kept]
    return messages.GraphDef(node=listed, library=graph_def.library, versions=graph_def.versions)


def remove_training_nodes(
    input_graph: messages.GraphDef, protected_nodes: Iterable[str] | None = None
) -> messages.GraphDef:
    """The graph without its CheckNumerics nodes, and without the Identity nodes that only pass a value on."""
    protected = set(protected_nodes or ())
    result = messages.GraphDef()
    result.CopyFrom(input_graph)
    checks = {
        node.name: node.input[0] for node in result.node if node.op == "CheckNumerics" and node.name not in protected
    }
    for node in result.node:
        node.input[:] = [text for text in node.input if not (text.startswith("^") and text[1:] in checks)]
        protected.update(_colocated_with(node), (text[1:] for text in node.input if text.startswith("^")))
    passed_on = checks | {
        node.name: node.input[0]
        for node in result.node
        if node.op == "Identity" and node.name not in protected and len(node.input) == 1
    }
    kept = [node for node in result.node if node.name not in passed_on]
    for node in kept:
        for index, text in enumerate(node.input):
            for _ in passed_on:
                if (name := parse_ref(text).node) not in passed_on:
                    break
                node.input[index] = text = passed_on[name]
    versions = input_graph.versions if input_graph.HasField("versions") else None
    return messages.GraphDef(node=kept, library=result.library if result.library.function else None, versions=versions)


def must_run_on_cpu(node: Operation | messages.NodeDef, pin_variables_on_cpu: bool = False) -> bool:
    """Whether TensorFlow keeps this op or `NodeDef` on the CPU.

    That holds for string and int32 constants, for casts and stitches of int32, and on request for variables' ops.
    """
    node_def: messages.NodeDef = getattr(node, "node_def", node)
    if node_def.op == "Const":
        return node_def.attr["dtype"].type in (dtypes.string.as_datatype_enum, dtypes.int32.as_datatype_enum)
    if node_def.op in ("DynamicStitch", "ParallelDynamicStitch", "Cast"):
        return node_def.attr["SrcT" if node_def.op == "Cast" else "T"].type == dtypes.int32.as_datatype_enum
    return pin_variables_on_cpu and node_def.op in _VARIABLE_OPS.split()


def tensor_shape_from_node_def_name(graph: Graph, input_name: str) -> TensorShape:
    """The static shape of the tensor with this name. A node's name stands for its first output."""
    return graph.get_tensor_by_name(input_name if ":" in input_name else f"{input_name}:0").shape


def graph_defs_equal(
    graph_def_1: messages.GraphDef, graph_def_2: messages.GraphDef, treat_nan_as_equal: bool = False
) -> bool:
    """Whether two graphs have the same nodes and functions, in whatever order."""
    contents = []
    for graph_def in (graph_def_1, graph_def_2):
        _require_graph_def(graph_def)
        if not treat_nan_as_equal and any(_has_nan(node) for node in graph_def.node):
            return False
        parts = (*graph_def.node, *graph_def.library.function, graph_def.versions)
        contents.append(collections.Counter(part.SerializeToString(deterministic=True) for part in parts))
    return contents[0] == contents[1]


def _has_nan(node: messages.NodeDef) -> bool:
    numbers = (
        [value.f, *value.list.f, *value.tensor.float_val, *value.tensor.double_val] for value in node.attr.values()
    )
    return any(np.isnan(each).any() for each in numbers)
