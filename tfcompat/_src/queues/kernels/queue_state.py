"""What a queue holds, and the requests that wait on it. Each side's requests are served in order of arrival."""

import collections
import heapq
import itertools
import threading
from collections.abc import Generator, Iterator, Sequence
from typing import Any

import numpy as np

from tfcompat._src.graph.shape_rules import bracketed, compatible
from tfcompat._src.ops.shared import philox
from tfcompat._src.queues.kernels.waiting import acquire
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array, Opaque, Sizes
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

Element = tuple[Any, ...]
Work = Generator[bool, None, Any]  # yields when it has to wait, saying whether it moved any element first
_BLOCKS_AT_ONCE = 256


class _Request:
    __slots__ = ("done", "error", "result", "work")

    def __init__(self, work: Work) -> None:
        self.work = work
        self.result: Any = None
        self.error: errors.OpError | None = None
        self.done = threading.Lock()
        self.done.acquire()


def _cancelled(message: str) -> errors.OpError:
    return errors.CancelledError(None, None, message)


class Queue(Opaque):
    """First in, first out. Whichever thread holds the lock advances everyone's requests."""

    kind = "FIFOQueue"

    def __init__(self, name: str, types: Sequence[DType], shapes: Sequence[Sizes], capacity: int) -> None:
        if shapes and len(shapes) != len(types):
            raise invalid(f"Different number of component types ({len(types)}) and shapes ({len(shapes)}).")
        self.name, self.types, self.shapes = name, tuple(types), tuple(shapes)
        self.capacity = capacity if capacity >= 0 else 2**31 - 1
        self.closed = self._released = False
        self.elements: Any = collections.deque()
        self._lock = threading.Lock()
        self._producers: collections.deque[_Request] = collections.deque()
        self._consumers: collections.deque[_Request] = collections.deque()

    def settings(self) -> dict[str, Any]:
        """What ops that share this queue must agree on."""
        return {
            "type": self.kind,
            "capacity": self.capacity,
            "component types": self.types,
            "component shapes": self.shapes,
        }

    def _put(self, element: Element) -> None:
        self.elements.append(element)

    def _take(self) -> Element:
        return self.elements.popleft()

    def _put_back(self, taken: list[Element]) -> None:
        self.elements.extendleft(reversed(taken))

    def _available(self, wanted: int) -> int:
        return min(wanted, len(self.elements))

    def _advance(self) -> None:
        moved = True
        while moved:
            moved = False
            for line in (self._producers, self._consumers):
                while line:
                    try:
                        moved |= next(line[0].work)
                        break
                    except StopIteration as end:
                        line[0].result = end.value
                    except errors.OpError as error:
                        line[0].error = error
                    line.popleft().done.release()
                    moved = True

    def _serve(self, line: collections.deque[_Request], work: Work) -> Any:
        request = _Request(work)
        try:
            with self._lock:
                if self._released:
                    raise _cancelled(f"The operation was cancelled: the session of queue '{self.name}' is closed.")
                line.append(request)
                self._advance()
            acquire(request.done)
        except BaseException:
            with self._lock:
                if request in line:
                    line.remove(request)
                    work.close()
                elif line is self._consumers and request.result:
                    self._put_back(request.result)
                self._advance()
            raise
        if request.error is not None:
            raise request.error
        return request.result

    def _cancel(self, line: collections.deque[_Request], message: str) -> None:
        while line:
            request = line.popleft()
            request.work.close()
            request.error = _cancelled(message)
            request.done.release()

    def _adding(self, elements: list[Element]) -> Work:
        if self.closed:
            raise _cancelled(f"{self.kind} '{self.name}' is closed.")
        moved = False
        for element in elements:
            while len(self.elements) >= self.capacity:
                yield moved
                moved = False
            self._put(element)
            moved = True

    def _removing(self, count: int, allow_fewer: bool) -> Work:
        taken: list[Element] = []
        try:
            while True:
                left = len(taken) + len(self.elements)
                if self.closed and left < count:
                    if not (allow_fewer and left):
                        message = f"is closed and has insufficient elements (requested {count}, current size {left})"
                        raise errors.OutOfRangeError(None, None, f"{self.kind} '{self.name}' {message}")
                    count = left
                ready = self._available(count - len(taken))
                taken += [self._take() for _ in range(ready)]
                if len(taken) == count:
                    return taken
                yield ready > 0
        except BaseException:
            self._put_back(taken)
            raise

    def _closing(self) -> Work:
        self.closed = True
        yield from ()

    def _check(self, components: list[Array], types: Sequence[DType], batch: tuple[int, ...]) -> None:
        self.check_types(types)
        for position, value in enumerate(components):
            wanted = self.shapes[position] if self.shapes else value.shape[len(batch) :]
            if wanted is not None and not compatible(batch + wanted, value.shape):
                shapes = f"Expected {bracketed(batch + wanted)}, got {bracketed(value.shape)}"
                raise invalid(f"Shape mismatch in tuple component {position}. {shapes}")

    def check_types(self, types: Sequence[DType]) -> None:
        if tuple(types) != self.types:
            held, given = ([dtype.name for dtype in each] for each in (self.types, types))
            raise invalid(f"Type mismatch: queue '{self.name}' holds {held}, but the op has {given}.")

    def enqueue(self, components: list[Array], types: Sequence[DType]) -> None:
        self._check(components, types, ())
        # A fed array is the caller's, who may fill it again.
        element = tuple(value if isinstance(value, Opaque) else value.copy()[()] for value in components)
        self._serve(self._producers, self._adding([element]))

    def enqueue_many(self, components: list[Array], types: Sequence[DType]) -> None:
        if not all(value.ndim for value in components):
            raise invalid("The components of enqueue_many must have at least one dimension.")
        self._check(components, types, components[0].shape[:1])
        if len(components[0]):
            self._serve(self._producers, self._adding(list(zip(*(value.copy() for value in components)))))

    def dequeue(self) -> Element:
        return self._serve(self._consumers, self._removing(1, False))[0]

    def dequeue_many(self, count: int, allow_fewer: bool = False) -> list[Array]:
        if not self.shapes:
            raise invalid(f"{self.kind}'s DequeueMany and DequeueUpTo require the components to have specified shapes.")
        if count < 0:
            raise invalid(f"DequeueManyOp requested {count} < 0 elements")
        taken = self._serve(self._consumers, self._removing(count, allow_fewer)) if count else []
        return [
            _batch([element[position] for element in taken], dtype, dims)
            for position, (dtype, dims) in enumerate(zip(self.types, self.shapes))
        ]

    def close(self, cancel_pending: bool) -> None:
        """Without `cancel_pending`, the enqueues that are waiting finish first."""
        if not cancel_pending:
            self._serve(self._producers, self._closing())
            return
        with self._lock:
            self.closed = True
            self._cancel(self._producers, "Enqueue operation was cancelled")
            self._advance()

    def release(self) -> None:
        with self._lock:
            self._released = True
            self._cancel(self._producers, "Enqueue operation was cancelled")
            self._cancel(self._consumers, "Dequeue operation was cancelled")


def _batch(values: list[Any], dtype: DType, dims: Sizes) -> Array:
    """Stacks the values, padding each unknown dimension to its largest size."""
    if None not in dims and values:
        return np.array(values, dtype.numpy)
    sizes = [max((v.shape[axis] for v in values), default=0) if n is None else n for axis, n in enumerate(dims)]
    batch = np.full((len(values), *sizes), b"" if dtype.name == "string" else 0, dtype.numpy)
    for row, value in enumerate(values):
        batch[row][tuple(map(slice, value.shape))] = value
    return batch


class PaddingQueue(Queue):
    kind = "PaddingFIFOQueue"


def _random_words(seed: int, seed2: int) -> Iterator[int]:
    stream = philox.seeded_stream(seed, seed2)
    while True:
        yield from philox.blocks(np, stream, _BLOCKS_AT_ONCE).ravel().tolist()
        stream = philox.skipped(np, stream, _BLOCKS_AT_ONCE)


class ShuffleQueue(Queue):
    kind = "RandomShuffleQueue"

    def __init__(self, *arguments: Any, kept: int, seeds: tuple[int, int]) -> None:
        super().__init__(*arguments)
        if not 0 <= kept < self.capacity:
            raise invalid(f"min_after_dequeue {kept} must be at least 0 and less than capacity {self.capacity}")
        self.elements, self._kept, self._seeds, self._words = [], kept, seeds, _random_words(*seeds)

    def settings(self) -> dict[str, Any]:
        seeds = {"random seeds": self._seeds} if any(self._seeds) else {}
        return {**super().settings(), "min_after_dequeue": self._kept, **seeds}

    def _take(self) -> Element:
        elements = self.elements
        chosen = next(self._words) % len(elements)
        elements[chosen], elements[-1] = elements[-1], elements[chosen]
        return elements.pop()

    def _put_back(self, taken: list[Element]) -> None:
        self.elements.extend(reversed(taken))

    def _available(self, wanted: int) -> int:
        return max(0, min(wanted, len(self.elements) - (0 if self.closed else self._kept)))


class PriorityQueue(Queue):
    """The smallest first component comes first. A batch is taken all at once, so that it is sorted."""

    kind = "PriorityQueue"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.elements, self._arrivals = [], itertools.count()

    def _check(self, components: list[Array], types: Sequence[DType], batch: tuple[int, ...]) -> None:
        super()._check(components, types, batch)
        if components[0].shape != batch:
            raise invalid(f"Expected the priority element to be a scalar, but received shape: {components[0].shape}")

    def _put(self, element: Element) -> None:
        heapq.heappush(self.elements, (int(element[0]), next(self._arrivals), element))

    def _take(self) -> Element:
        return heapq.heappop(self.elements)[2]

    def _put_back(self, taken: list[Element]) -> None:
        for element in taken:
            self._put(element)

    def _available(self, wanted: int) -> int:
        return wanted if wanted <= len(self.elements) else 0
