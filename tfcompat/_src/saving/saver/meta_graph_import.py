"""Adding a meta graph to a graph: its nodes, its collections and its saver."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.saving.graphs import collection_defs, graph_import
from tfcompat._src.saving.graphs.meta_graph import as_meta_graph, export_scoped_meta_graph, variables_within
from tfcompat._src.saving.saver.saver import Saver

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.protos import messages


class Imported(NamedTuple):
    scope: str
    variables: dict[str, Any]
    elements: Any


def import_into(
    proto: messages.MetaGraphDef,
    clear_devices: bool = False,
    graph: Graph | None = None,
    import_scope: str | None = None,
    input_map: dict[str, Any] | None = None,
    unbound_inputs_col_name: str | None = "unbound_inputs",
    restore_collections_predicate: Callable[[str], bool] = lambda key: True,
    return_elements: Sequence[str] | None = None,
) -> Imported:
    if executing_eagerly() and graph is None:
        raise ValueError("Exporting/importing meta graphs is not supported when eager execution is enabled.")
    collections = dict(proto.collection_def)
    if unbound_inputs_col_name in collections:
        names = [name.decode() for name in collections.pop(unbound_inputs_col_name).bytes_list.value]
        if missing := [name for name in names if name not in (input_map or {})]:
            raise ValueError(f"Graph contains unbound inputs: {','.join(missing)}. Provide them through input_map.")
    graph = graph or get_default_graph()
    with graph.as_default():
        scope = graph.unique_name(import_scope, mark_as_used=False) if import_scope else graph.get_name_scope()
        importer = graph_import.Importer(proto.graph_def, proto.meta_info_def.stripped_op_list, clear_devices)
        elements = importer.add_to_graph(input_map, return_elements, import_scope or (scope and f"{scope}/"))
        wanted = {key: value for key, value in collections.items() if restore_collections_predicate(key)}
        collection_defs.import_collections(graph, wanted, scope.rstrip("/"), Saver.from_proto)
    return Imported(scope.rstrip("/"), variables_within(graph, scope), elements)


def import_scoped_meta_graph(
    meta_graph_or_file: messages.MetaGraphDef | Path, *args: Any, **kwargs: Any
) -> dict[str, Any]:
    """Imports a meta graph as `import_into` does. Returns the variables by their names within the new scope."""
    return import_into(as_meta_graph(meta_graph_or_file), *args, **kwargs).variables


def import_scoped_meta_graph_with_return_elements(
    meta_graph_or_file: messages.MetaGraphDef | Path, *args: Any, **kwargs: Any
) -> tuple[Any, ...]:
    return import_into(as_meta_graph(meta_graph_or_file), *args, **kwargs)[1:]


def copy_scoped_meta_graph(
    from_scope: str, to_scope: str, from_graph: Graph | None = None, to_graph: Graph | None = None
) -> dict[str, Any]:
    from_graph, to_graph = from_graph or get_default_graph(), to_graph or get_default_graph()
    if from_graph is to_graph and from_scope == to_scope:
        raise ValueError("'from_scope' and 'to_scope' need to be different when copying within one graph.")
    proto, _ = export_scoped_meta_graph(export_scope=from_scope, graph=from_graph)
    return import_into(proto, graph=to_graph, import_scope=to_scope).variables


def import_meta_graph(
    meta_graph_or_file: messages.MetaGraphDef | Path,
    clear_devices: bool = False,
    import_scope: str | None = None,
    **kwargs: Any,
) -> Saver | None:
    """Adds a meta graph's nodes and collections to the default graph. Returns its saver, if it has variables."""
    return import_with_return_elements(meta_graph_or_file, clear_devices, import_scope, **kwargs)[0]


def import_with_return_elements(
    meta_graph_or_file: messages.MetaGraphDef | Path,
    clear_devices: bool = False,
    import_scope: str | None = None,
    return_elements: Sequence[str] | None = None,
    **kwargs: Any,
) -> tuple[Saver | None, Any]:
    if executing_eagerly():
        raise RuntimeError("Exporting/importing meta graphs is not supported when eager execution is enabled.")
    proto = as_meta_graph(meta_graph_or_file)
    imported = import_into(proto, clear_devices, import_scope=import_scope, return_elements=return_elements, **kwargs)
    with (kwargs.get("graph") or get_default_graph()).as_default() as graph:
        if proto.HasField("saver_def"):
            return Saver(saver_def=proto.saver_def, name=imported.scope), imported.elements
        keys = (GraphKeys.GLOBAL_VARIABLES, GraphKeys.SAVEABLE_OBJECTS)
        has_variables = any(graph.get_collection(key, import_scope) for key in keys)
        return Saver() if has_variables else None, imported.elements
