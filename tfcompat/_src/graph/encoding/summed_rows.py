"""Writes a sparse optimizer step that sums its repeated rows in the ops that TensorFlow uses for that."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfcompat._src.graph import op_table
from tfcompat._src.graph.signature import SUM_DUPLICATES
from tfcompat._src.protos import messages
from tfcompat._src.types import dtypes

if TYPE_CHECKING:
    from google.protobuf.internal.containers import RepeatedCompositeFieldContainer
    from google.protobuf.message import Message


def spell_out(nodes: RepeatedCompositeFieldContainer[Message], in_function: bool = False) -> None:
    """Rewrites a GraphDef's or a FunctionDef's nodes in place: our attribute becomes Unique and a segment sum."""
    for position in reversed(range(len(nodes))):
        node = nodes[position]
        if SUM_DUPLICATES in node.attr:
            sums = node.attr[SUM_DUPLICATES].b
            del node.attr[SUM_DUPLICATES]
            for added in reversed(_summing_nodes(node, in_function) if sums else ()):
                nodes.insert(position, added)


def _summing_nodes(node: Message, in_function: bool) -> list[Message]:
    def new(op: str, inputs: list[str], **types: int) -> Message:
        attrs = {name: {"type": dtype} for name, dtype in types.items()}
        return messages.NodeDef(name=f"{node.name}/Repeats{op}", op=op, input=inputs, device=node.device, attr=attrs)

    def output(source: Message, name: str, index: int = 0) -> str:
        return f"{source.name}:{name}:0" if in_function else f"{source.name}:{index}"

    at = [arg.name for arg in op_table.all_ops()[node.op].inputs].index("grad")
    values, index, int32 = node.attr["T"].type, node.attr["Tindices"].type, dtypes.int32.as_datatype_enum
    unique = new("Unique", [node.input[at + 1]], T=index, out_idx=int32)
    count = new("Size", [output(unique, "y")], T=index, out_type=int32)
    inputs = [node.input[at], output(unique, "idx", 1), output(count, "output")]
    summed = new("UnsortedSegmentSum", inputs, T=values, Tindices=int32, Tnumsegments=int32)
    node.input[at : at + 2] = [output(summed, "output"), output(unique, "y")]
    return [unique, count, summed]
