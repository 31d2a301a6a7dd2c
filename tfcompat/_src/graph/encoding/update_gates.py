"""Makes an exported optimizer step wait for all its gradients.

Real TensorFlow updates a reference variable in place, under the ops that still read it. Our executor orders that
by itself, so our graphs have no edges that say so.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.operation import Operation

if TYPE_CHECKING:
    from google.protobuf.internal.containers import RepeatedCompositeFieldContainer
    from google.protobuf.message import Message


def _updates_in_place(node: Operation) -> bool:
    return node.type.startswith(("Apply", "SparseApply")) and node.inputs[0].dtype.is_ref


def add(graph: Graph, nodes: RepeatedCompositeFieldContainer[Message]) -> None:
    """Adds to the graph's NodeDefs, for each group of updates, a NoOp that follows their gradients."""
    stored = {proto.name: proto for proto in nodes}
    for group in graph.nodes:
        updates = [node for node in group.control_inputs if _updates_in_place(node)] if group.type == "NoOp" else []
        if len(updates) < 2 or (name := f"{group.name}/gradients_ready") in stored:
            continue
        # What was made before the first update cannot depend on one, so this closes no cycle.
        first = min(node.index for node in updates)
        gradients = {
            tensor.op.name: None
            for node in updates
            for tensor, arg in zip(node.inputs, node.binding.in_args)
            if arg.name in ("grad", "delta") and tensor.op.index < first and tensor.op.type != "Placeholder"
        }
        # A group that users made of separate steps must not tie them together.
        if gradients and all(node.name.startswith(group.name.removesuffix("/update") + "/") for node in updates):
            nodes.add(name=name, op="NoOp", input=[f"^{each}" for each in gradients])
            for node in updates:
                if node.name in stored:
                    stored[node.name].input.append(f"^{name}")
