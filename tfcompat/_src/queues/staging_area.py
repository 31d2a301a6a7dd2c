"""`StagingArea`: hands tensors from one step to a later one."""

from __future__ import annotations

from collections.abc import Sequence

from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.queues.queues import Element, FIFOQueue
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import ShapeLike


class StagingArea:
    """First in, first out. A `capacity` of 0 is unbounded."""

    def __init__(
        self,
        dtypes: DTypeLike | Sequence[DTypeLike],
        shapes: Sequence[ShapeLike] | None = None,
        names: str | Sequence[str] | None = None,
        shared_name: str | None = None,
        capacity: int = 0,
        memory_limit: int = 0,
    ) -> None:
        if memory_limit:
            raise NotImplementedError("A StagingArea cannot be bounded by memory_limit; use capacity.")
        self._queue = FIFOQueue(capacity or -1, dtypes, None, names, shared_name, "staging_area")
        self.dtypes, self.names, self.capacity = self._queue.dtypes, self._queue.names, capacity
        self.shapes = self._queue.shapes if shapes is None else list(shapes)
        if len(self.shapes) != len(self.dtypes):
            raise ValueError("StagingArea shapes must be the same length as dtypes")

    def put(self, values: Element, name: str | None = None) -> Operation | None:
        """An op that adds one element, waiting for room."""
        return self._queue.enqueue(values, name)

    def get(self, name: str | None = None) -> list[Tensor] | dict[str, Tensor]:
        """A list of tensors, or a dictionary if the area has `names`."""
        element = self._queue.dequeue(name)
        if not (self.names or isinstance(element, list)):
            element = [element]
        for key, shape in zip(self.names or range(len(element)), self.shapes):
            element[key].set_shape(shape)
        return element

    def size(self, name: str | None = None) -> Tensor:
        """The number of elements held, as an int32 scalar."""
        return self._queue.size(name)
