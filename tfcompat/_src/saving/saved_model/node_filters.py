"""Which objects `load_partial` makes, and which ones its caller has made already."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from tfcompat._src.variables.containers import TrackableDataStructure
from tfcompat._src.variables.trackable import Trackable

if TYPE_CHECKING:
    from tfcompat._src.protos import messages
    from tfcompat._src.saving.saved_model.revived_types import Setter

Filters: TypeAlias = "Iterable[str] | Mapping[str, Trackable | tuple[Trackable, Setter] | None]"
_FUNCTIONS = ("function", "bare_concrete_function")


def children(node: messages.SavedObject) -> Sequence[messages.TrackableObjectGraph.TrackableObject.ObjectReference]:
    """The edges to follow. A function's lead to its traces, which it builds for itself."""
    return () if node.WhichOneof("kind") in _FUNCTIONS else node.children


def _leave_alone(obj: object, name: str, child: object) -> None:
    """The setter of a container that the caller's object has filled."""


class Selection:
    """`numbers` has the node of each path, `reached` all nodes under those, and `given` the caller's objects."""

    def __init__(self, nodes: Sequence[messages.SavedObject], filters: Filters) -> None:
        self._nodes = nodes
        self.numbers = {path: self._find(path) for path in filters}
        self.given: dict[int, tuple[Any, Setter]] = {}
        for path, value in filters.items() if isinstance(filters, Mapping) else ():
            obj, setter = value if type(value) is tuple else (value, setattr)
            if isinstance(obj, Trackable):
                self.given[self.numbers[path]] = obj, setter
            elif obj is not None:
                raise TypeError(f"Object at {path} is expected to be a checkpointable (trackable) object: {obj!r}.")
        self.reached = list(dict.fromkeys(self.numbers.values()))
        seen = set(self.reached)
        for number in self.reached:
            for edge in children(nodes[number]):
                self._keep_container(number, edge.local_name, edge.node_id)
                if edge.node_id not in seen:
                    seen.add(edge.node_id)
                    self.reached.append(edge.node_id)

    def _find(self, path: str) -> int:
        if not isinstance(path, str):
            raise TypeError(f"Elements in node_filters must be strings. Got {path!r}.")
        first, *names = path.split(".")
        if first != "root":
            raise ValueError(f"In node_filters, the first name must be root. Received {first}.")
        number = 0
        for name in names:
            found = [edge.node_id for edge in self._nodes[number].children if edge.local_name == name]
            if not found:
                raise ValueError(f"Unable to find node {path}: the SavedModel has nothing under {name!r}.")
            number = found[0]
        return number

    def _keep_container(self, parent: int, name: str, number: int) -> None:
        if parent in self.given and number not in self.given:
            held = self.given[parent][0]._lookup_dependency(name)
            if isinstance(held, TrackableDataStructure):
                self.given[number] = held, _leave_alone
