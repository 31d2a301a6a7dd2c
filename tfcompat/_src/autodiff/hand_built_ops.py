"""Adds a node from its NodeDef and shows it to the tapes, in the separate steps that Keras 2 takes to copy an op."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tfcompat._src.graph.context import state
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import SymbolicTensor, Tensor

if TYPE_CHECKING:
    from google.protobuf.message import Message


def create_c_op(
    graph: Graph, node_def: Message, inputs: Sequence[Tensor], control_inputs: Sequence[Operation]
) -> Operation:
    """A node of `graph` with exactly the name, type and attributes of `node_def`."""
    node = graph.create_op(node_def.op, inputs, name=f"{node_def.name}/", attrs=dict(node_def.attr))
    if control_inputs:
        node._add_control_inputs(control_inputs)
    return node


def record_gradient(op_name: str, inputs: Sequence[Tensor], attrs: Sequence[object], outputs: Sequence[Tensor]) -> None:
    """Tells the open tapes of the graph node that made `outputs`, which knows its own name and attributes."""
    if not state.recorders or not outputs:
        return
    if not isinstance(outputs[0], SymbolicTensor):
        raise NotImplementedError(f"record_gradient needs the outputs of a graph node, but {op_name} ran eagerly.")
    node = outputs[0].op
    for recorder in state.recorders:
        recorder.record_op(node.binding, node, list(inputs), node.outputs)
