"""Reads the graphs of SavedModels, meta graphs and GraphDefs for `check` and `compare`."""

import os
from pathlib import Path
from typing import Any

from tfcompat._src.formats.files import gfile
from tfcompat._src.protos import messages
from tfcompat._src.saving.graphs import proto_files
from tfcompat._src.types import errors

SUFFIXES = (".pb", ".pbtxt", ".meta")
_SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")


def is_saved_model(path: Path | str) -> bool:
    return gfile.isdir(path) or os.path.basename(path) in _SAVED_MODEL_FILES


def _parse(path: Path | str) -> list[Any]:
    if gfile.isdir(path):
        choices = [gfile.join(path, name) for name in _SAVED_MODEL_FILES]
        path = next(filter(gfile.exists, choices), choices[0])
    if is_saved_model(path):
        return list(proto_files.read(path, messages.SavedModel).meta_graphs)
    if os.fspath(path).endswith(".meta"):
        return [proto_files.read(path, messages.MetaGraphDef)]
    return [messages.MetaGraphDef(graph_def=proto_files.read(path, messages.GraphDef))]


def read(path: Path | str) -> list[Any]:
    """The model's MetaGraphDefs; a bare GraphDef comes wrapped in one. Raises OpError if it holds no graph."""
    try:
        meta_graphs = _parse(path)
    except OSError as error:
        raise errors.DataLossError(None, None, str(error)) from None
    nodes = [node for each in meta_graphs for node in each.graph_def.node]
    if not nodes or not all(node.op for node in nodes):
        raise errors.DataLossError(None, None, f"{path} holds no graph.")
    return meta_graphs


def missing_ops(meta_graphs: list[Any]) -> dict[str, str]:
    """The ops that cannot be imported, each with the name of one node that uses it."""
    from tfcompat._src.saving.graphs import graph_import

    missing: dict[str, str] = {}
    for graph_def in (each.graph_def for each in meta_graphs):
        functions = {function.signature.name: function for function in graph_def.library.function}
        for node in (*graph_def.node, *(node for function in functions.values() for node in function.node_def)):
            if node.op not in functions and not graph_import.can_import(node.op):
                missing.setdefault(node.op, node.name)
    return missing
