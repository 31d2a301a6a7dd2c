"""`MetaGraphDef`: a graph, or one name scope of it, with its collections and saver."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.formats.files import gfile, paths
from tfcompat._src.graph import attributes, op_table
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.scopes import strip_name_scope
from tfcompat._src.protos import messages
from tfcompat._src.saving.graphs import collection_defs, graph_import, proto_files
from tfcompat._src.types import switches
from tfcompat._src.util import versions

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.formats.files.paths import Path

_UNBOUND = "$unbound_inputs_"


def all_nodes(graph_def: messages.GraphDef) -> Iterator[Any]:
    """The nodes of a graph and of its functions."""
    yield from graph_def.node
    for function in graph_def.library.function:
        yield from function.node_def


def ops_used_by_graph_def(graph_def: messages.GraphDef) -> list[str]:
    """The op types in a graph and in the functions that it reaches."""
    return sorted(graph_import.Functions(graph_def).ops_used(graph_def.node))


def stripped_op_list_for_graph(graph_def: messages.GraphDef) -> messages.OpList:
    known = filter(None, map(op_table.find, ops_used_by_graph_def(graph_def)))
    return messages.OpList(op=[attributes.op_to_proto(op) for op in known])


def _attrs_with_defaults(graph_def: messages.GraphDef) -> Iterator[tuple[Any, Any]]:
    listed = stripped_op_list_for_graph(graph_def).op
    defaults = {op.name: [attr for attr in op.attr if attr.HasField("default_value")] for op in listed}
    return ((node, attr) for node in all_nodes(graph_def) for attr in defaults.get(node.op, ()))


def strip_default_attrs(graph_def: messages.GraphDef) -> None:
    for node, attr in _attrs_with_defaults(graph_def):
        if attr.name in node.attr and node.attr[attr.name] == attr.default_value:
            del node.attr[attr.name]


def strip_graph_default_valued_attrs(meta_graph_def: messages.MetaGraphDef) -> None:
    strip_default_attrs(meta_graph_def.graph_def)
    meta_graph_def.meta_info_def.stripped_default_attrs = True


def add_default_attrs(graph_def: messages.GraphDef) -> None:
    for node, attr in _attrs_with_defaults(graph_def):
        if attr.name not in node.attr:
            node.attr[attr.name].CopyFrom(attr.default_value)


def add_collection_def(
    meta_graph_def: messages.MetaGraphDef, key: str, graph: Graph | None = None, export_scope: str | None = None,
    exclude_nodes: Collection[str] | None = None, override_contents: Sequence[Any] | None = None,
) -> None:  # fmt: skip
    items = override_contents or (graph or get_default_graph()).get_collection(key)
    collection_defs.export_collection(meta_graph_def, key, _without(items, exclude_nodes), export_scope, {})


def _without(items: Sequence[object], nodes: Collection[str] | None) -> list[object]:
    if not nodes:
        return list(items)
    return [item for item in items if str(getattr(item, "name", "")).partition(":")[0] not in nodes]


def create_meta_graph_def(
    meta_info_def: Message | None = None,
    graph_def: messages.GraphDef | None = None,
    saver_def: messages.SaverDef | None = None,
    collection_list: Sequence[str] | None = None,
    graph: Graph | None = None,
    export_scope: str | None = None,
    exclude_nodes: Collection[str] | None = None,
    clear_extraneous_savers: bool = False,
    strip_default_attrs: bool = False,
) -> messages.MetaGraphDef:
    given = {"meta_info_def": meta_info_def, "graph_def": graph_def, "saver_def": saver_def}
    graph = graph or get_default_graph()
    proto = messages.MetaGraphDef(**given)
    if graph_def is None:
        proto.graph_def.CopyFrom(graph.as_graph_def(add_shapes=True))
    info = proto.meta_info_def
    info.tensorflow_version = versions.TF1_VERSION if switches.tf1_dialect else versions.VERSION
    info.tensorflow_git_version = versions.GIT_VERSION
    if not info.stripped_op_list.op:
        info.stripped_op_list.CopyFrom(stripped_op_list_for_graph(proto.graph_def))
    if strip_default_attrs:
        strip_graph_default_valued_attrs(proto)
    encoded: dict[int, bytes | None] = {}
    for key in graph.get_all_collection_keys() if collection_list is None else collection_list:
        if clear_extraneous_savers and key == GraphKeys.SAVERS:
            proto.collection_def[key].bytes_list.value.extend([saver_def.SerializeToString()] if saver_def else [])
        else:
            items = _without(graph.get_collection(key), exclude_nodes)
            collection_defs.export_collection(proto, key, items, export_scope, encoded)
    return proto


def _other_savers(graph_def: messages.GraphDef, saver_def: messages.SaverDef) -> set[str]:
    """The nodes in the name scopes of every saver but this one."""
    kept = saver_def and saver_def.restore_op_name.rpartition("/")[0] + "/"
    scopes = {node.name.rpartition("/")[0] + "/" for node in graph_def.node if node.op in ("SaveV2", "SaveSlices")}
    others = tuple(scopes - {kept})
    return {node.name for node in graph_def.node if node.name.startswith(others)}


def _within(graph_def: messages.GraphDef, export_scope: str | None, excluded: set[str]) -> tuple[Any, list[str]]:
    """The nodes of a scope, without its name, and the inputs that they take from outside it."""
    prefix = f"{export_scope.rstrip('/')}/" if export_scope else ""
    part, unbound = messages.GraphDef(versions=graph_def.versions, library=graph_def.library), {}
    for original in graph_def.node:
        if original.name in excluded or not original.name.startswith(prefix):
            continue
        node = part.node.add()
        node.CopyFrom(original)
        node.name = strip_name_scope(node.name, export_scope)
        for index, name in enumerate(node.input):
            marker, bare = ("^", name[1:]) if name.startswith("^") else ("", name)
            node.input[index] = marker + (bare[len(prefix) :] if bare.startswith(prefix) else _UNBOUND + bare)
            if not bare.startswith(prefix):
                unbound[node.input[index]] = True
        if "_class" in node.attr:
            groups, inside = node.attr["_class"].list.s, f"loc:@{prefix}".encode()
            groups[:] = [b"loc:@" + group[len(inside) :] for group in groups if group.startswith(inside)]
    return part, list(unbound)


def export_scoped_meta_graph(
    filename: Path | None = None,
    graph_def: messages.GraphDef | None = None,
    graph: Graph | None = None,
    export_scope: str | None = None,
    as_text: bool = False,
    unbound_inputs_col_name: str | None = "unbound_inputs",
    clear_devices: bool = False,
    saver_def: messages.SaverDef | None = None,
    clear_extraneous_savers: bool = False,
    strip_default_attrs: bool = False,
    save_debug_info: bool = False,
    **kwargs: Any,
) -> tuple[Any, dict[str, Any]]:
    """The meta graph, and the scope's variables by their names within it."""
    if executing_eagerly() and graph is None:
        raise ValueError("Exporting/importing meta graphs is not supported when Eager Execution is enabled.")
    graph = graph or get_default_graph()
    graph_def = graph.as_graph_def(add_shapes=True) if graph_def is None else graph_def
    excluded = _other_savers(graph_def, saver_def) if clear_extraneous_savers else set()
    unbound: list[str] = []
    if export_scope or excluded:
        graph_def, unbound = _within(graph_def, export_scope, excluded)
    if unbound_inputs_col_name and (unbound or graph.get_collection(unbound_inputs_col_name)):
        graph.get_collection_ref(unbound_inputs_col_name)[:] = unbound
    proto = create_meta_graph_def(
        graph_def=graph_def, saver_def=saver_def, graph=graph, export_scope=export_scope, exclude_nodes=excluded,
        clear_extraneous_savers=clear_extraneous_savers, strip_default_attrs=strip_default_attrs, **kwargs,
    )  # fmt: skip
    if clear_devices:
        _clear_devices(proto.graph_def)
    if filename:
        folder, name = os.path.split(paths.as_text(filename))
        proto_files.write_graph(proto, folder, name, as_text)
        if save_debug_info:
            proto_files.write(gfile.join(folder, f"{os.path.splitext(name)[0]}.debug"), debug_info(graph), as_text)
    return proto, variables_within(graph, export_scope)


def debug_info(graph: Graph) -> messages.GraphDebugInfo:
    """A `GraphDebugInfo` with the line of the program that made each node."""
    proto, files = messages.GraphDebugInfo(), {}  # type: ignore[var-annotated]
    for node in graph.nodes:
        index = files.setdefault(node.origin.filename, len(files))
        proto.traces[f"{node.name}@"].file_line_cols.add(
            file_index=index, line=node.origin.lineno, func=node.origin.function
        )
    proto.files.extend(files)
    return proto


def variables_within(graph: Graph, scope: str | None) -> dict[str, Any]:
    prefix = f"{scope.rstrip('/')}/" if scope else ""
    listed = graph.get_collection(GraphKeys.GLOBAL_VARIABLES)
    return {each.name[len(prefix) :]: each for each in listed if each.name.startswith(prefix)}


def _clear_devices(graph_def: messages.GraphDef) -> None:
    for node in all_nodes(graph_def):
        node.device = ""


def read_meta_graph_file(filename: Path) -> messages.MetaGraphDef:
    if not gfile.exists(filename) and gfile.exists(beside := f"{paths.as_text(filename)}.meta"):
        raise OSError(f"File does not exist. Received: {paths.as_text(filename)}. Pass the meta graph, {beside}.")
    return proto_files.read(filename, messages.MetaGraphDef)


def as_meta_graph(meta_graph_or_file: messages.MetaGraphDef | Path) -> messages.MetaGraphDef:
    is_proto = isinstance(meta_graph_or_file, messages.MetaGraphDef)
    return meta_graph_or_file if is_proto else read_meta_graph_file(meta_graph_or_file)
