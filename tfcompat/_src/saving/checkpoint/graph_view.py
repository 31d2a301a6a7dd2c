"""The graph of objects that a root reaches, and the names that a checkpoint gives them."""

from __future__ import annotations

import copy
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tfcompat._src.util.object_identity import ObjectIdentityDictionary
from tfcompat._src.variables.containers import wrap_or_unwrap
from tfcompat._src.variables.trackable import SaveType, Trackable, TrackableReference

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.variables.variable import Variable

ATTRIBUTES = ".ATTRIBUTES"
_SLOTS = ".OPTIMIZER_SLOT"


def escape_local_name(name: str) -> str:
    return name.replace(".", "..").replace("/", ".S")


def checkpoint_key(object_path: str, local_name: str) -> str:
    return f"{object_path}/{ATTRIBUTES}/{escape_local_name(local_name)}"


def weak(obj: object) -> Callable[[], Any]:
    """A weak reference, or a strong one for what cannot have one, such as a tuple."""
    try:
        return obj if isinstance(obj, weakref.ref) else weakref.ref(obj)
    except TypeError:
        return lambda: obj


def children_of(obj: Any, save_type: str = SaveType.CHECKPOINT, **kwargs: object) -> dict[str, Any]:
    if not isinstance(obj, Trackable):
        return {}  # a function
    obj._maybe_initialize_trackable()
    return {name: wrap_or_unwrap(child) for name, child in obj._trackable_children(save_type, **kwargs).items()}


class Slot(NamedTuple):
    optimizer: int
    variable: int
    name: str
    slot: int


class ObjectGraph:
    """Objects numbered breadth first, then optimizers' slots, with their edges and shortest paths."""

    def __init__(self, root: object, children: Callable[[Any], dict[str, Any]]) -> None:
        self.objects: list[Any] = []
        self.paths: list[str] = []
        self.edges: list[dict[str, int]] = []
        self.slots: list[Slot] = []
        self._numbers: dict[int, int] = {}
        self.add(root, "")
        for number, obj in enumerate(self.objects):
            for name, child in children(obj).items():
                if (found := self.number(child)) is None:
                    found = self.add(child, f"{self.paths[number]}{'/' * bool(number)}{escape_local_name(name)}")
                self.edges[number][name] = found
        self._add_slots()

    def number(self, obj: object) -> int | None:
        return self._numbers.get(id(obj))

    def add(self, obj: object, path: str) -> int:
        self._numbers[id(obj)] = len(self.objects)
        self.objects.append(obj)
        self.paths.append(path)
        self.edges.append({})
        return len(self.objects) - 1

    def _add_slots(self) -> None:
        reached = list(enumerate(self.objects))
        for owner, optimizer in reached:
            for name in optimizer.get_slot_names() if hasattr(type(optimizer), "get_slot_names") else ():
                for number, variable in reached:
                    if (slot := _slot_of(optimizer, variable, name)) is None:
                        continue
                    if self.number(slot) is not None:
                        raise NotImplementedError(
                            f"The slot variable {slot.name} is also a dependency of an object, which cannot be saved."
                        )
                    path = f"{self.paths[number]}/{_SLOTS}/{self.paths[owner]}/{escape_local_name(name)}"
                    self.slots.append(Slot(owner, number, name, self.add(slot, path)))

    def routes(self) -> ObjectIdentityDictionary[object, tuple[TrackableReference, ...]]:
        """The shortest chain of edges from the root to each object that one reaches."""
        found: ObjectIdentityDictionary[object, tuple[TrackableReference, ...]] = ObjectIdentityDictionary()
        found[self.objects[0]] = ()
        for parent, edges in zip(self.objects, self.edges):
            for name, number in edges.items():
                child = self.objects[number]
                found.setdefault(child, (*found[parent], TrackableReference(name, child)))
        return found

    def fill_edges(self, nodes: Any) -> None:
        """Adds a node with its children and slots for each object, to either kind of object graph message."""
        for edges in self.edges:
            node = nodes.add()
            for name, child in edges.items():
                node.children.add(node_id=child, local_name=name)
        for each in self.slots:
            nodes[each.optimizer].slot_variables.add(
                original_variable_node_id=each.variable, slot_name=each.name, slot_variable_node_id=each.slot
            )


def _slot_of(optimizer: Any, variable: Variable, name: str) -> Variable | None:
    try:
        return optimizer.get_slot(variable, name)
    except (AttributeError, KeyError):
        return None


class TrackableView:
    """The objects that `root` depends on. It does not keep them alive."""

    def __init__(self, root: object) -> None:
        self._root = weak(root)

    @property
    def root(self) -> Any:
        return self._root()

    @classmethod
    def children(cls, obj: object, save_type: str = SaveType.CHECKPOINT, **kwargs: object) -> dict[str, Any]:
        return children_of(obj, save_type, **kwargs)

    def descendants(self) -> list[Any]:
        graph = ObjectGraph(self.root, self.children)
        return graph.objects[: len(graph.objects) - len(graph.slots)]


class ObjectGraphView(TrackableView):
    """A view in which the root has `attached_dependencies` beside its own."""

    def __init__(self, root: object, attached_dependencies: Iterable[TrackableReference] | None = None) -> None:
        super().__init__(root)
        self.attached_dependencies = list(attached_dependencies or ())

    def __deepcopy__(self, memo: dict[int, Any]) -> ObjectGraphView:
        attached = [type(edge)(edge.name, copy.deepcopy(edge.ref, memo)) for edge in self.attached_dependencies]
        return type(self)(copy.deepcopy(self.root, memo), attached)

    def attached_to(self, obj: object) -> dict[str, Any]:
        return {edge.name: edge.ref for edge in self.attached_dependencies} if obj is self.root else {}

    def children(self, obj: object, save_type: str = SaveType.CHECKPOINT, **kwargs: object) -> dict[str, Any]:  # type: ignore[override]
        return children_of(obj, save_type, **kwargs) | self.attached_to(obj)

    def list_children(
        self, obj: object, save_type: str = SaveType.CHECKPOINT, **kwargs: object
    ) -> list[TrackableReference]:
        return [TrackableReference(*edge) for edge in self.children(obj, save_type, **kwargs).items()]

    def breadth_first_traversal(self) -> tuple[list[Any], Mapping[object, tuple[TrackableReference, ...]]]:
        """The objects without optimizers' slots, and the edges that lead to each."""
        routes = self.graph().routes()
        return list(routes), routes

    def graph(self) -> ObjectGraph:
        return ObjectGraph(self.root, self.children)


def list_objects(root_trackable: Trackable) -> list[Trackable]:
    """Everything that a checkpoint of `root_trackable` would include, with slot variables."""
    return ObjectGraphView(root_trackable).graph().objects


def gather_initializers(root_trackable: Trackable) -> list[Any]:
    found = (getattr(each, "initializer", None) for each in list_objects(root_trackable))
    return [each for each in found if each is not None]


def stored_paths(nodes: Sequence[Message]) -> dict[int, str]:
    """Readable names, such as `(root).dense.kernel`, for the nodes of an object graph message."""
    paths, queue = {0: "(root)"}, [0]
    for number in queue:
        for child in nodes[number].children:
            if child.node_id not in paths:
                paths[child.node_id] = f"{paths[number]}.{child.local_name}"
                queue.append(child.node_id)
    for number in queue:
        for slot in nodes[number].slot_variables:
            variable = paths.get(slot.original_variable_node_id)
            paths[slot.slot_variable_node_id] = f"{paths[number]}'s state '{slot.slot_name}' for {variable}"
    return paths


def has_valid_edges(nodes: Sequence[Message]) -> bool:
    targets = [child.node_id for node in nodes for child in node.children]
    for slot in (slot for node in nodes for slot in node.slot_variables):
        targets += slot.original_variable_node_id, slot.slot_variable_node_id
    return bool(nodes) and all(0 <= each < len(nodes) for each in targets)
