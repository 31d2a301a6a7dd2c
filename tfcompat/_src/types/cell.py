"""Where a variable's value lives, and the store that holds a session's resources."""

import weakref
from collections.abc import Callable, Container, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfcompat._src.types import claims, errors
from tfcompat._src.types.arrays import Array, Dims, Opaque, put_rows, to_host
from tfcompat._src.types.claims import cell_lock
from tfcompat._src.types.dtypes import DType

_EAGER_STATES_KEPT = 2**16


class Handle(NamedTuple):
    """What a resource or variant tensor holds. A shape rule returns it in place of that output's dims."""

    dtype: DType
    dims: Dims


class Cell(Opaque):
    """A mutable array. While `shared`, someone else holds the buffer, so it is neither donated nor changed."""

    __slots__ = ("device", "dims", "dtype", "name", "shared", "value")

    def __init__(self, dtype: DType, dims: Dims = None, name: str = "", value: Array = None) -> None:
        self.dtype, self.dims, self.name = dtype, dims, name
        self.value = value
        self.shared = True
        self.device = ""  # the name of its home, if the program gave one

    @property
    def handle_data(self) -> Handle:  # type: ignore[override]
        return Handle(self.dtype, self.dims)

    @property
    def initialized(self) -> bool:
        return self.value is not None

    def peek(self) -> Array:
        """The value, for a kernel that computes something new from it and returns no view of it."""
        if claims.held:
            claims.wait_for(self, writing=False)
        if self.value is None:
            message = (
                f"Attempting to use uninitialized value {self.name}. Could not find variable {self.name}: "
                "run its initializer first, or it was deleted."
            )
            raise errors.FailedPreconditionError(None, None, message)
        return self.value if isinstance(self.value, Opaque) else to_host.call(self.value)

    def read(self) -> Array:
        """The value, to keep: later writes leave it as it is. It stays on its device."""
        with cell_lock:
            if claims.held:
                claims.wait_for(self, writing=False)
            if self.value is None:
                self.peek()
            self.shared = True
            return self.value

    def write(self, value: Array, shared: bool = False) -> None:
        """Replaces the value. Pass `shared` unless `value` was just computed and nobody else has it."""
        if isinstance(value, (np.ndarray, np.generic)):
            value = np.asarray(value, self.dtype.numpy)
        with cell_lock:
            if claims.held:
                claims.wait_for(self, writing=True)
            self.value, self.shared = value, shared

    def write_rows(self, indices: Array, rows: Array) -> None:
        """Replaces the rows at a vector of `indices`, in place. Indices equal to the length are skipped."""
        value = self.peek()
        if self.shared or not value.flags.writeable:
            value = value.copy()
        if not (kept := indices < len(value)).all():
            indices, rows = indices[kept], rows[kept]
        put_rows(value, indices, rows)
        self.write(value)

    def __repr__(self) -> str:
        return f'<ResourceHandle(name="{self.name}", dtype={self.dtype.name}, shape={self.dims})>'


class ResourceStore:
    """The variables, queues, tables and random streams of one Session, or of eager execution."""

    def __init__(self) -> None:
        self._named: dict[tuple[str, str], Any] = {}
        self._op_states: weakref.WeakKeyDictionary[Any, dict[Any, tuple[Cell, Any]]] = weakref.WeakKeyDictionary()
        self.eager_states: dict[Any, Cell] = {}
        self.accelerators: tuple[int, ...] | None = None  # a Session's own choice of the physical ones
        self.resets = 0  # plans hold resources, so they last only until the next one

    def named(self, container: str, name: str, create: Callable[[], Any]) -> Any:
        """The resource of that name, made on first use. An empty name gives a new one that the store does not hold."""
        if not name:
            return create()
        with cell_lock:
            if (container, name) not in self._named:
                self._named[container, name] = create()
            return self._named[container, name]

    def op_state(self, path: Sequence[Any], create: Callable[[], Cell]) -> Cell:
        """The state of the last node of `path`, after the calls that lead to it: each call site has its own."""
        with cell_lock:
            states, key = self._op_states.setdefault(path[0], {}), tuple(map(id, path[1:]))
            if key not in states:
                states[key] = create(), create
            return states[key][0]

    def keep_eager_state(self, key: Hashable, cell: Cell) -> Cell:
        """With only a global seed every call has a key of its own, so the table drops its older half when full."""
        with cell_lock:
            if len(self.eager_states) >= _EAGER_STATES_KEPT:
                self.eager_states = dict(list(self.eager_states.items())[_EAGER_STATES_KEPT // 2 :])
            return self.eager_states.setdefault(key, cell)

    def restart_op_states(self) -> None:
        """Starts every random stream again, as setting the global seed does."""
        with cell_lock:
            self.eager_states.clear()
            for cell, create in [state for states in self._op_states.values() for state in states.values()]:
                cell.write(create().value, shared=True)

    def clear(self, containers: Container[str]) -> None:
        """Drops resources. One with a `release` method is told, so that it can end its threads and waits."""
        with cell_lock:
            dropped = [self._named.pop(key) for key in list(self._named) if key[0] in containers]
            self.resets += 1
        for resource in dropped:
            if hasattr(resource, "release"):
                resource.release()

    def close(self) -> None:
        self.clear({container for container, _ in list(self._named)})


eager_store = ResourceStore()
