"""`tf.train.CheckpointView`: a checkpoint's objects, by number, without restoring them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tfcompat._src.saving.checkpoint import graph_view
from tfcompat._src.saving.checkpoint.saver import object_metadata
from tfcompat._src.util import logs
from tfcompat._src.variables.trackable import Trackable

if TYPE_CHECKING:
    from tfcompat._src.formats.files.paths import Path


class CheckpointView:
    """The objects in a checkpoint, by number, without restoring them. The root is number 0."""

    def __init__(self, save_path: Path) -> None:
        self._nodes = object_metadata(save_path).nodes

    def children(self, node_id: int) -> dict[str, int]:
        """The number of each direct dependency of a node, by name."""
        return {child.local_name: child.node_id for child in self._nodes[node_id].children}

    def descendants(self) -> list[int]:
        """The nodes that the root depends on, breadth first."""
        slots = {slot.slot_variable_node_id for node in self._nodes for slot in node.slot_variables}
        return [number for number in graph_view.stored_paths(self._nodes) if number not in slots]

    def match(self, obj: Trackable) -> dict[int, Any]:
        """The object that each node would restore, with `obj` as the root."""
        if not isinstance(obj, Trackable):
            raise ValueError(f"Expected a Trackable, got {obj} of type {type(obj)}.")
        matched, queue = {0: obj}, [0]
        for parent in queue:
            live = graph_view.children_of(matched[parent])
            for name, number in self.children(parent).items():
                if name in live and number not in matched:
                    matched[number] = live[name]
                    queue.append(number)
                elif name in live and matched[number] is not live[name]:
                    logs.warning("Inconsistent references when matching the checkpoint into this object graph.")
        return matched

    def diff(self, obj: Trackable) -> tuple[dict[int, Any], list[int], list[Any]]:
        """What matches, the nodes without an object, and the objects without a node."""
        matched = self.match(obj)
        known = set(map(id, matched.values()))
        only_live = [each for each in graph_view.TrackableView(obj).descendants() if id(each) not in known]
        return matched, [number for number in self.descendants() if number not in matched], only_live
