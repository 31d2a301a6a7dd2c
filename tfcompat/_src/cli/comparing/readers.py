"""Following a model's input to the op that shows what it must hold."""

from collections.abc import Container
from typing import Any, NamedTuple

_CALLS = {"PartitionedCall": "f", "StatefulPartitionedCall": "f", "While": "body", "StatelessWhile": "body"}


class Reader(NamedTuple):
    """A node that an input leads to, with the nodes of its graph or function by name."""

    node: Any
    neighbours: dict[str, Any]


def node_name(tensor_name: str) -> str:
    return tensor_name.lstrip("^").partition(":")[0]


def reader_of(graph_def: Any, tensor_name: str, ops: Container[str]) -> Reader | None:
    """The nearest node of those ops that an input leads to, inside called functions too."""
    functions = {function.signature.name: function for function in graph_def.library.function}
    users: dict[str, dict[str, list[tuple[Any, int]]]] = {}
    waiting = [("", node_name(tensor_name))]
    seen = set(waiting)
    for scope, name in waiting:
        nodes = functions[scope].node_def if scope else graph_def.node
        if scope not in users:
            users[scope] = {}
            for node in nodes:
                for position, source in enumerate(node.input):
                    users[scope].setdefault(node_name(source), []).append((node, position))
        for node, position in users[scope].get(name, ()):
            if node.op in ops:
                return Reader(node, {each.name: each for each in nodes})
            called = node.attr[_CALLS[node.op]].func.name if node.op in _CALLS else node.op
            arguments = functions[called].signature.input_arg if called in functions else ()
            inside = [(called, argument.name) for argument in arguments[position : position + 1]]
            waiting += (found := [each for each in (*inside, (scope, node.name)) if each not in seen])
            seen.update(found)
    return None
