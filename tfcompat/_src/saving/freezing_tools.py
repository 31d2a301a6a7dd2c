"""Freezing what users have: a concrete function, or a graph and a checkpoint on disk."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tfcompat._src.formats.checkpoint import checkpoints
from tfcompat._src.graph.context import graph_mode
from tfcompat._src.graph.graph import Graph
from tfcompat._src.protos import messages
from tfcompat._src.runtime.session.session import Session
from tfcompat._src.saving.graphs import freezing, meta_graph, proto_files, simplifying
from tfcompat._src.saving.graphs.wrapped_graph_def import function_from_graph_def
from tfcompat._src.saving.saved_model import loader
from tfcompat._src.saving.saver import saver
from tfcompat._src.saving.saver.meta_graph_import import import_meta_graph
from tfcompat._src.types import dtypes
from tfcompat._src.types.cell import Cell

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.functions.concrete import ConcreteFunction


class FunctionConverterData:
    """A function that is to be frozen."""

    def __init__(
        self, func: ConcreteFunction, lower_control_flow: bool = True, aggressive_inlining: bool = False
    ) -> None:
        self.func = func


def replace_variables_by_constants(converter_data: FunctionConverterData) -> tuple[messages.GraphDef, set[int]]:
    """The function's frozen `GraphDef`, and the positions of the inputs that became constants."""
    graph = converter_data.func.graph
    values = {
        inner.op.name: outer.array.peek() if outer.dtype is dtypes.resource else outer.numpy()
        for outer, inner in graph.captures
        if outer.dtype is not dtypes.resource or isinstance(outer.array, Cell)
    }
    kept = [*(tensor.op for tensor in (*graph.inputs, *graph.outputs)), *graph.control_outputs]
    graph_def = freezing.with_constants(simplifying.simplified(graph, kept, ["function"]), values)
    return graph_def, {index for index, tensor in enumerate(graph.inputs) if tensor.op.name in values}


def convert_variables_to_constants_v2_as_graph(
    func: ConcreteFunction, lower_control_flow: bool = True, aggressive_inlining: bool = False
) -> tuple[Any, Any]:
    """The function with its variables and captured tensors as constants, and its `GraphDef`.

    Calls are inlined and control flow stays functional, whatever the two options say. A table becomes an argument.
    """
    graph, (graph_def, _) = func.graph, replace_variables_by_constants(FunctionConverterData(func))
    open_handles = [
        node.name
        for node in graph_def.node
        if node.op == "Placeholder" and node.attr["dtype"].type == messages.DT_RESOURCE
    ]
    inputs = list(
        dict.fromkeys([*(tensor.name for tensor in graph.arguments), *(f"{name}:0" for name in open_handles)])
    )
    outputs = [tensor.name for tensor in graph.outputs]
    return function_from_graph_def(graph_def, inputs, outputs), graph_def


def convert_variables_to_constants_v2(
    func: ConcreteFunction, lower_control_flow: bool = True, aggressive_inlining: bool = False
) -> ConcreteFunction:
    return convert_variables_to_constants_v2_as_graph(func, lower_control_flow, aggressive_inlining)[0]


def _names(listed: str) -> list[str]:
    return [name for name in listed.replace(" ", "").split(",") if name]


def freeze_graph(
    input_graph: Path,
    input_saver: Path | None,
    input_binary: bool,
    input_checkpoint: Path,
    output_node_names: str,
    restore_op_name: str | None,
    filename_tensor_name: str | None,
    output_graph: Path | None,
    clear_devices: bool,
    initializer_nodes: str,
    variable_names_whitelist: str = "",
    variable_names_denylist: str = "",
    input_meta_graph: Path | None = None,
    input_saved_model_dir: Path | None = None,
    saved_model_tags: str = "serve",
    checkpoint_version: int = 2,
) -> messages.GraphDef:
    """Writes a frozen graph from a GraphDef or a meta graph and its checkpoint, or from a SavedModel.

    As in TensorFlow, `restore_op_name` and `filename_tensor_name` have no effect.
    """
    if not _names(output_node_names):
        raise ValueError("You need to supply the name of a node to --output_node_names.")
    with graph_mode(), Graph().as_default(), Session() as sess:
        if input_saved_model_dir:
            stored = loader.load(sess, _names(saved_model_tags), input_saved_model_dir)
        else:
            stored = (
                meta_graph.read_meta_graph_file(input_meta_graph)
                if input_meta_graph
                else messages.MetaGraphDef(
                    graph_def=proto_files.read(input_graph, messages.GraphDef),
                    saver_def=proto_files.read(input_saver, messages.SaverDef) if input_saver else None,
                )
            )
            restorer = import_meta_graph(stored, clear_devices=True)
            restorer = restorer or saver.Saver(_stored_variables(sess.graph, input_checkpoint), allow_empty=True)
            restorer.restore(sess, input_checkpoint)
        sess.run(_names(initializer_nodes))
        frozen = freezing.convert_variables_to_constants(
            sess,
            stored.graph_def,
            _names(output_node_names),
            _names(variable_names_whitelist) or None,
            _names(variable_names_denylist),
        )
    for node in meta_graph.all_nodes(frozen) if clear_devices else ():
        node.device = ""
    if output_graph:
        proto_files.write(output_graph, frozen, as_text=False)
    return frozen


def _stored_variables(graph: Graph, prefix: Path) -> dict[str, Any]:
    """The graph's variable nodes that the checkpoint has a tensor for."""
    names = checkpoints.open_reader(prefix).entries
    return {node.name: node.outputs[0] for node in graph.nodes if node.name in names and node.binding.op.is_variable}
