"""Stored functions and op signatures, as tools that walk a graph ask for them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tfcompat._src.graph import attributes, op_table
from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.protos import messages
from tfcompat._src.saving.graphs.graph_import import Functions
from tfcompat._src.types.shapes import TensorShape

if TYPE_CHECKING:
    from tfcompat._src.graph.func_graph import FuncGraph
    from tfcompat._src.types.shapes import ShapeLike


def function_def_to_graph(fdef: messages.FunctionDef, input_shapes: Sequence[ShapeLike] | None = None) -> FuncGraph:
    """A stored function as a graph. The functions that it calls must be in the default graph's library."""
    own = messages.FunctionDef()
    own.CopyFrom(fdef)
    if input_shapes is not None:
        if len(input_shapes) != len(own.signature.input_arg):
            raise ValueError(f"Length of `input_shapes` must match the number of `input_arg`s of {own.signature.name}.")
        own.attr.pop("_input_shapes", None)
        for each in own.arg_attr.values():
            each.attr.pop("_output_shapes", None)
    graph = get_default_graph()
    others = [each.definition for each in graph._functions.values()]
    functions = Functions(messages.GraphDef(library={"function": [*others, own]}, versions=graph.graph_def_versions))
    return functions.graph(own.signature.name, shapes=[TensorShape(each).static for each in input_shapes or ()])


class ApiDefMap:
    """The signatures of the registered ops."""

    def get_op_def(self, op_name: str) -> messages.OpDef:
        """The `OpDef` of an op; ValueError if there is no such op."""
        if (op := op_table.find(op_name)) is None:
            raise ValueError(f"No op_def found for op name {op_name}.")
        return attributes.op_to_proto(op)

    def op_names(self) -> list[str]:
        """The name of every op."""
        return list(op_table.all_ops())
