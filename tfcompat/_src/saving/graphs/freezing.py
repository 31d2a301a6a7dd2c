"""Frozen graphs: a `GraphDef` with constants in place of its variables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.control_flow_ops import BRANCH_OPS, CALL_OPS, LOOP_OPS
from tfcompat._src.protos import messages
from tfcompat._src.saving.graphs import graph_util
from tfcompat._src.saving.graphs.stored_nodes import parse_ref
from tfcompat._src.types import dtypes, tensor_proto
from tfcompat._src.types.dtypes import DType

if TYPE_CHECKING:
    from tfcompat._src.graph.context import Runner
    from tfcompat._src.graph.graph import Operation
    from tfcompat._src.graph.tensor import Tensor

VARIABLE_OPS = ("Variable", "VariableV2", "VarHandleOp")
_PASSING_ON = ("Identity", "Enter", "RefEnter", "Switch", "RefSwitch", "RefIdentity")


def convert_variables_to_constants(
    sess: Runner,
    input_graph_def: messages.GraphDef,
    output_node_names: Iterable[str],
    variable_names_whitelist: Iterable[str] | None = None,
    variable_names_blacklist: Iterable[str] | None = None,
) -> messages.GraphDef:
    """What the outputs need of the graph, with the variables' values in the session as constants."""
    graph_def = graph_util.extract_sub_graph(input_graph_def, output_node_names)
    names = [node.name for node in graph_def.node if node.op in VARIABLE_OPS]
    allowed = set(names if variable_names_whitelist is None else variable_names_whitelist)
    names = [name for name in names if name in allowed.difference(variable_names_blacklist or ())]
    values = sess.run([_reader(sess.graph.get_operation_by_name(name)) for name in names])
    return with_constants(graph_def, dict(zip(names, values)))


def _reader(variable: Operation) -> Tensor:
    if variable.type != "VarHandleOp":
        return variable.outputs[0]
    reads = [node for node in variable.users if node.type == "ReadVariableOp" and not node.control_inputs]
    if reads:
        return reads[0].outputs[0]
    return raw.ReadVariableOp(variable.outputs[0], dtype=variable.attrs["dtype"])


def with_constants(graph_def: messages.GraphDef, values: Mapping[str, Any]) -> messages.GraphDef:
    """Turns the named variable or placeholder nodes into constants, in place, with all that reads them."""
    frozen = {}
    for node in graph_def.node:
        if node.name in values:
            stored = dtypes.as_dtype(node.attr["dtype"].type)
            value = np.asarray(values[node.name], None if stored is dtypes.resource else stored.numpy)
            dtype = frozen[node.name, 0] = dtypes.as_dtype(value.dtype) if stored is dtypes.resource else stored
            node.op = "Const"
            node.ClearField("attr")
            node.attr["dtype"].type = dtype.as_datatype_enum
            tensor_proto.to_proto(value, dtype, into=node.attr["value"].tensor)
    _Freezer(graph_def.library).follow(graph_def.node, frozen, in_function=False)
    return graph_def


class _Freezer:
    """Makes nodes that took a variable's handle take its value. A function that is passed one gets a new copy."""

    def __init__(self, library: messages.FunctionDefLibrary) -> None:
        self._library = library
        self._functions = {function.signature.name: function for function in library.function}
        self._copies: dict[Any, str] = {}

    def follow(self, nodes: Any, frozen: dict[tuple[str, int], DType], in_function: bool) -> None:
        users: dict[str, list[Any]] = {}
        for node in nodes:
            for text in node.input:
                users.setdefault(text.partition(":")[0], []).append(node)
        waiting = [name for name, _ in frozen]
        while waiting:
            for node in list(users.get(waiting.pop(), ())):
                taken = {i: frozen[key] for i, text in enumerate(node.input) if (key := _source(text)) in frozen}
                fresh = {
                    key: dtype
                    for key, dtype in self._rewrite(node, taken, nodes, in_function).items()
                    if key not in frozen
                }
                frozen.update(fresh)
                waiting += [node.name] if fresh else []

    def _rewrite(
        self, node: messages.NodeDef, taken: dict[int, DType], nodes: Any, in_function: bool
    ) -> dict[tuple[str, int], DType]:
        """Returns those of the node's outputs that were handles or references and are now values."""
        if not taken:
            return {}
        if node.op in (*CALL_OPS, *BRANCH_OPS, *LOOP_OPS):
            return self._rewrite_call(node, taken)
        dtype = taken.get(0)
        if dtype is None:
            return {}
        if node.op in _PASSING_ON and (
            node.op.startswith("Ref") or node.attr["T"].type == dtypes.resource.as_datatype_enum
        ):
            node.op, node.attr["T"].type = node.op.removeprefix("Ref"), dtype.as_datatype_enum
            node.attr.pop("_output_shapes", None)
            return {(node.name, port): dtype for port in range(2 if node.op == "Switch" else 1)}
        if node.op in ("ReadVariableOp", "VariableShape", "ResourceGather", "ResourceGatherNd"):
            _read_from_value(node, dtype, nodes, in_function)
        return {}

    def _rewrite_call(self, node: messages.NodeDef, taken: dict[int, DType]) -> dict[tuple[str, int], DType]:
        is_loop, skipped = node.op in LOOP_OPS, int(node.op in BRANCH_OPS)
        types = node.attr["T" if is_loop else "Tin"].list.type
        handles = {
            i - skipped: d
            for i, d in taken.items()
            if i >= skipped and types[i - skipped] == dtypes.resource.as_datatype_enum
        }
        if not handles:
            return {}
        for index, dtype in handles.items():
            types[index] = dtype.as_datatype_enum
            if is_loop and node.attr["output_shapes"].list.shape:
                node.attr["output_shapes"].list.shape[index].CopyFrom(messages.TensorShapeProto(unknown_rank=True))
        for name in ("_read_only_resource_inputs", "_output_shapes"):
            node.attr.pop(name, None)
        for name, value in node.attr.items():
            for called in [value.func] if value.HasField("func") else value.list.func:
                called.name = self._copy(called.name, handles, is_body=is_loop and name == "body")
        return {(node.name, index): dtype for index, dtype in handles.items()} if is_loop else {}

    def _copy(self, name: str, handles: dict[int, DType], is_body: bool) -> str:
        if (key := (name, tuple(handles.items()))) not in self._copies:
            function = self._library.function.add()
            function.CopyFrom(self._functions[name])
            function.signature.name = self._copies[key] = f"{name}_frozen_{len(self._copies)}"
            self._functions[function.signature.name] = function
            frozen = {}
            for index, dtype in handles.items():
                for arg in [
                    function.signature.input_arg[index],
                    *function.signature.output_arg[index : index + is_body],
                ]:
                    arg.type = dtype.as_datatype_enum
                    arg.ClearField("handle_data")
                function.arg_attr.pop(index, None)
                if "_input_shapes" in function.attr:
                    function.attr["_input_shapes"].list.shape[index].CopyFrom(
                        messages.TensorShapeProto(unknown_rank=True)
                    )
                frozen[function.signature.input_arg[index].name, 0] = dtype
            reads = {node.name for node in function.node_def if node.op == "ReadVariableOp"}
            self.follow(function.node_def, frozen, in_function=True)
            _rename_outputs(
                function, {node.name for node in function.node_def if node.name in reads and node.op == "Identity"}
            )
        return self._copies[key]


def _source(text: str) -> tuple[str, int]:
    name, *rest = text.split(":")
    return (name, int(rest[1]) + (rest[0] == "output_true")) if len(rest) == 2 else parse_ref(text)


def _read_from_value(node: messages.NodeDef, dtype: DType, nodes: Any, in_function: bool) -> None:
    kept = {
        name: node.attr[name].SerializeToString()
        for name in ("Tindices", "batch_dims", "out_type")
        if name in node.attr
    }
    node.op = {"ReadVariableOp": "Identity", "VariableShape": "Shape", "ResourceGather": "GatherV2"}.get(
        node.op, "GatherNd"
    )
    node.ClearField("attr")
    for name, value in kept.items():
        node.attr[name].ParseFromString(value)
    node.attr["Tparams" if "Gather" in node.op else "T"].type = dtype.as_datatype_enum
    if node.op == "GatherV2":
        # The control input keeps the constant in the same loop as the values.
        axis = nodes.add(
            name=f"{node.name}/axis", op="Const", input=[] if in_function else [f"^{parse_ref(node.input[0]).node}"]
        )
        axis.attr["dtype"].type = node.attr["Taxis"].type = dtypes.int32.as_datatype_enum
        batch_dims = node.attr["batch_dims"].i if "batch_dims" in node.attr else 0
        tensor_proto.to_proto(np.int32(batch_dims), dtypes.int32, into=axis.attr["value"].tensor)
        node.input.insert(2, f"{axis.name}:output:0" if in_function else axis.name)


def _rename_outputs(function: messages.FunctionDef, reads: set[str]) -> None:
    """Within a function an output goes by its name, and an Identity's is not a ReadVariableOp's."""

    def renamed(text: str) -> str:
        return text.replace(":value:", ":output:") if text.partition(":")[0] in reads else text

    for node in function.node_def:
        node.input[:] = map(renamed, list(node.input))
    function.ret.update({name: renamed(text) for name, text in function.ret.items()})
