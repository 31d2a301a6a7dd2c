"""A graph's collections as `CollectionDef` messages, and back."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.scopes import prepend_name_scope, strip_name_scope
from tfcompat._src.protos import messages
from tfcompat._src.queues.queue_runner import QueueRunner
from tfcompat._src.util import logs
from tfcompat._src.util.text import as_bytes
from tfcompat._src.variables.variable import Variable

if TYPE_CHECKING:
    from google.protobuf.message import Message

# They describe Switch and Merge frames, which an imported graph no longer has.
_CONTROL_FLOW_KEYS = (GraphKeys.COND_CONTEXT, GraphKeys.WHILE_CONTEXT)
_VARIABLE_KEYS = (*GraphKeys._VARIABLE_COLLECTIONS, GraphKeys.GLOBAL_STEP)
# The message type for each collection of objects.
_STANDARD = {
    **dict.fromkeys(_VARIABLE_KEYS, "VariableDef"),
    GraphKeys.SAVERS: "SaverDef",
    GraphKeys.QUEUE_RUNNERS: "QueueRunnerDef",
}


class Codec(NamedTuple):
    proto_type: Any
    to_proto: Callable[..., Any] | None
    from_proto: Callable[..., Any] | None


_registered: dict[str, Codec] = {}


def register_proto_function(
    collection_name: str,
    proto_type: type[Message] | None = None,
    to_proto: Callable[..., Message | None] | None = None,
    from_proto: Callable[..., object] | None = None,
) -> None:
    """Says how the objects of a collection are written to a meta graph and read from it."""
    if not all(function is None or callable(function) for function in (to_proto, from_proto)):
        raise TypeError("to_proto and from_proto must be callable.")
    _registered[collection_name] = Codec(proto_type, to_proto, from_proto)


def _codec(key: str, from_proto: Callable[..., object] | None = None) -> Codec | None:
    if key in _registered or key not in _STANDARD:
        return _registered.get(key)
    return Codec(getattr(messages, _STANDARD[key]), lambda item, export_scope: item.to_proto(export_scope), from_proto)


def _kind_of(item: object) -> str:
    if isinstance(item, str | bytes):
        return "bytes_list"
    if isinstance(item, int | np.integer):
        return "int64_list"
    if isinstance(item, float):
        return "float_list"
    return "any_list" if hasattr(item, "type_url") else "node_list"


def export_collection(
    meta_graph_def: messages.MetaGraphDef,
    key: object,
    items: list[Any],
    export_scope: str | None,
    encoded: dict[int, bytes | None],
) -> None:
    """Adds the items that lie within the scope. A collection that cannot be written is left out with a warning.

    `encoded` keeps each variable's bytes by its id, since most are in two collections.
    """
    if not items or not isinstance(key, str | bytes):
        return
    proto, codec = messages.CollectionDef(), _codec(key if isinstance(key, str) else key.decode())
    try:
        if codec and codec.to_proto:
            known = {} if key in _registered else encoded
            for item in items:
                if id(item) not in known:
                    part = codec.to_proto(item, export_scope=export_scope)
                    known[id(item)] = None if part is None else part.SerializeToString()
            proto.bytes_list.value.extend([data for item in items if (data := known[id(item)]) is not None])
        elif (kind := _kind_of(items[0])) == "node_list":
            names = [item.name for item in items if not export_scope or item.name.startswith(export_scope)]
            proto.node_list.value.extend(strip_name_scope(name, export_scope) for name in names)
        elif kind == "any_list":
            for item in items:
                proto.any_list.value.add(type_url=item.type_url, value=item.value)
        else:
            getattr(proto, kind).value.extend(map(as_bytes, items) if kind == "bytes_list" else items)
    except (AttributeError, TypeError, ValueError, NotImplementedError) as error:
        logs.warning("Error encountered when serializing the collection %s, which is left out: %s", key, error)
        return
    if (field := proto.WhichOneof("kind")) and getattr(proto, field).value:
        meta_graph_def.collection_def[key].CopyFrom(proto)


def import_collections(
    graph: Graph, collections: dict[str, Any], scope: str, saver_from_proto: Callable[..., object]
) -> None:
    """Fills the graph's collections. A variable that is in several is one object."""
    makers: dict[str, Callable[..., object]] = {
        **dict.fromkeys(_VARIABLE_KEYS, Variable.from_proto),
        GraphKeys.SAVERS: saver_from_proto,
        GraphKeys.QUEUE_RUNNERS: QueueRunner.from_proto,
    }
    variables: dict[bytes, Any] = {}
    for key, proto in sorted(collections.items()):
        kind, codec = proto.WhichOneof("kind"), _codec(key, makers.get(key))
        for value in getattr(proto, kind).value if kind and key not in _CONTROL_FLOW_KEYS else ():
            try:
                if kind == "node_list":
                    value = graph.as_graph_element(prepend_name_scope(value, scope))
                elif kind == "bytes_list" and codec and codec.from_proto:
                    made = variables if key in _VARIABLE_KEYS else {}
                    if value not in made:
                        made[value] = codec.from_proto(codec.proto_type.FromString(value), import_scope=scope or None)
                    value = made[value]
            except KeyError as error:
                if key in _VARIABLE_KEYS:
                    raise
                logs.warning("An item of the collection %s is left out; it may be in a cond or a loop. %s", key, error)
                continue
            graph.add_to_collection(key, value)
