"""Comparisons of protocol buffer messages and of graphs."""

from __future__ import annotations

import math
import unittest
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from google.protobuf.descriptor import FieldDescriptor
    from google.protobuf.message import Message

    from tfcompat._src.graph.graph import Graph

_SHARED_NAME_OPS = ("HashTableV2", "MutableHashTableV2")


def _plain_value(field: FieldDescriptor, value: Any) -> object:
    if field.message_type is not None:
        return as_plain(value)
    return float(f"{value:.6g}") if isinstance(value, float) else value


def as_plain(message: Message) -> dict[str, Any]:
    """The fields that are set, as dictionaries and lists, with floats rounded to six digits."""
    fields: dict[str, Any] = {}
    for field, value in message.ListFields():
        if field.message_type is not None and field.message_type.GetOptions().map_entry:
            entry = field.message_type.fields_by_name["value"]
            fields[field.name] = {key: _plain_value(entry, item) for key, item in value.items()}
        elif hasattr(value, "extend"):
            fields[field.name] = [_plain_value(field, item) for item in value]
        else:
            fields[field.name] = _plain_value(field, value)
    return fields


def first_difference(a: object, b: object, tolerance: float = 0.0, path: str = "") -> str | None:
    """Where two results of `as_plain` differ, or None."""
    if isinstance(a, list) and isinstance(b, list):
        a, b = dict(enumerate(a)), dict(enumerate(b))
    if isinstance(a, dict) and isinstance(b, dict):
        found = (first_difference(a.get(key), b.get(key), tolerance, f"{path}/{key}") for key in a | b)
        return next(filter(None, found), None)
    if isinstance(a, float) and isinstance(b, float):
        same = math.isclose(a, b, rel_tol=tolerance) or (math.isnan(a) and math.isnan(b))
    else:
        same = a == b
    return None if same else f"at {path}: expected {a!r}, got {b!r}"


def _comparable_nodes(graph_def: Message, checkpoint_v2: bool, hash_table_shared_name: bool) -> dict[str, Any]:
    nodes = {}
    for node in graph_def.node:
        plain = nodes[node.name] = as_plain(node)
        plain.pop("experimental_debug_info", None)
        plain["input"] = [name.removesuffix(":0") for name in node.input if not name.startswith("^")]
        plain["control"] = sorted(name for name in node.input if name.startswith("^"))
        attrs = plain["attr"] = {name: value for name, value in plain.get("attr", {}).items() if name[0] != "_"}
        if hash_table_shared_name and node.op in _SHARED_NAME_OPS:
            attrs.pop("shared_name", None)
        if checkpoint_v2 and "_temp" in str(attrs.get("value")):  # a sharded save's folder has a random name
            del attrs["value"]
    return nodes


def assert_equal_graph_def_v1(
    actual: Message, expected: Message, checkpoint_v2: bool = False, hash_table_shared_name: bool = False
) -> None:
    """Two GraphDefs have the same nodes, whatever their order, versions and private attributes."""
    for graph_def in (actual, expected):
        if type(graph_def).__name__ != "GraphDef":
            raise TypeError(f"Expected tf.GraphDef, got {type(graph_def).__name__}")
    nodes = (_comparable_nodes(graph_def, checkpoint_v2, hash_table_shared_name) for graph_def in (expected, actual))
    if difference := first_difference(next(nodes), next(nodes)):
        raise AssertionError(f"The graphs differ {difference}")


def assert_equal_graph_def(expected: Message, actual: Message) -> None:
    """Raises AssertionError, naming the first difference, unless two GraphDefs have the same nodes.

    The order of nodes, versions, private attributes, hash tables' shared names and the temporary folders of sharded
    saves do not count.
    """
    assert_equal_graph_def_v1(actual, expected, checkpoint_v2=True, hash_table_shared_name=True)


def assert_meta_graph_protos_equal(tester: unittest.TestCase, a: Message, b: Message) -> None:
    assert_equal_graph_def_v1(a.graph_def, b.graph_def, checkpoint_v2=True)
    rest = [{name: value for name, value in as_plain(each).items() if name != "graph_def"} for each in (a, b)]
    tester.assertIsNone(first_difference(rest[0], rest[1]))


def get_node_def_from_graph(node_name: str, graph_def: Message) -> Message | None:
    return next((node for node in graph_def.node if node.name == node_name), None)


def assert_ops_in_graph(expected_ops: dict[str, str], graph: Graph) -> dict[str, Message]:
    """The NodeDefs of the named nodes, which must exist and have the given op types."""
    nodes = {node.name: node for node in graph.as_graph_def().node if node.name in expected_ops}
    actual = {name: node.op for name, node in nodes.items()}
    if actual != expected_ops:
        raise ValueError(f"Expected the ops {expected_ops}, but the graph has {actual}.")
    return nodes
