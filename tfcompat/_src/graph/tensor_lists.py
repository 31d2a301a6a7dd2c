"""The values of TensorList tensors. They are immutable; an element that was never set counts as zeros."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeAlias, cast

import jax
import jax.numpy as jnp
import numpy as np

from tfcompat._src.types.arrays import (
    Array,
    ArrayModule,
    Dims,
    NotCompilable,
    Opaque,
    Shape,
    aligned_empty,
    array_dtype,
    to_host,
)
from tfcompat._src.types.cell import Handle
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

Length: TypeAlias = int | np.int32 | jax.Array  # traced in a compiled loop
Item: TypeAlias = "Array | TensorList"


def is_fixed(length: Length) -> bool:
    """Whether a trace knows it: as a number, or as a formula in its open sizes."""
    return isinstance(length, int) or jax.export.is_symbolic_dim(length)


class AllIndices(Opaque):
    """`range(count)` for an open size, in a trace. Unlike a traced array, it shows that it names every element."""

    def __init__(self, count: int) -> None:
        self.shape, self.ndim, self.size = (count,), 1, count


def zeros(xp: ArrayModule, dims: Shape, dtype: DType) -> Array:
    if dtype.name == "variant":
        return ItemList(dtype, None, [])
    return np.full(dims, b"", object) if dtype.name == "string" else xp.zeros(dims, array_dtype(dtype))


def _sum(a: Item | None, b: Item | None) -> Item | None:
    if a is None or b is None:
        return b if a is None else a
    if isinstance(a, TensorList):
        return a.plus(cast(TensorList, b), np)
    return np.asarray(np.add(a, cast(Array, b)))


class TensorList(Opaque):
    """`dims` is what was declared of the elements' shape. A push may not pass `limit`, unless that is negative."""

    __slots__ = ("dims", "dtype", "length", "limit")
    dims: Dims
    dtype: DType
    length: Length
    limit: int

    @property
    def handle_data(self) -> Handle:  # type: ignore[override]
        return Handle(self.dtype, self.dims)

    def items(self) -> list[Any]:
        """The elements, with None for the unset ones."""
        raise NotImplementedError

    def stacked(self) -> StackedList:
        raise NotImplementedError

    def with_items(self, store: list[Any], length: int | None = None) -> ItemList:
        """A list with this one's declarations and other elements."""
        return ItemList(self.dtype, self.dims, store, length, self.limit)

    def zeros_like(self) -> TensorList:
        if isinstance(self, StackedList) and (buffer := self.stacked().buffer) is not None:
            if not is_fixed(self.length):
                cleared = jnp.zeros_like(buffer) if isinstance(buffer, jax.core.Tracer) else np.zeros_like(buffer)
                result = StackedList(self.dtype, self.dims, cleared, self.length, self.has_room)
                result.is_cleared = True
                return result
            return StackedList(self.dtype, buffer.shape[1:], None, self.length)
        if isinstance(self, StackedList) and is_fixed(self.length) and self.dtype.name != "variant":
            return StackedList(self.dtype, self.dims, None, self.length)
        shapes = {item.shape for item in self.items() if item is not None}
        if self.dtype.name != "variant" and len(shapes) <= 1:
            return StackedList(self.dtype, next(iter(shapes), self.dims), None, self.length)
        blank = [
            item
            if item is None
            else item.zeros_like()
            if isinstance(item, TensorList)
            else np.zeros(item.shape, item.dtype)
            for item in self.items()
        ]
        return ItemList(self.dtype, self.dims, blank)

    def plus(self, other: TensorList, xp: ArrayModule) -> TensorList:
        """The sum of two gradients of one list."""
        if xp is np:
            if int(self.length) != int(other.length):
                raise invalid(f"Trying to add two lists of different lengths: {self.length} and {other.length}.")
            return ItemList(self.dtype, self.dims, [_sum(a, b) for a, b in zip(self.items(), other.items())])
        first, second = (other, self) if getattr(self, "only", None) else (self, other)
        packed = first.stacked()
        if packed.buffer is None:
            return second
        if only := getattr(second, "only", None):
            return packed.with_buffer(jnp.asarray(packed.buffer).at[only[0]].add(only[1]))
        if (addend := second.stacked().buffer) is None:
            return packed
        rows = min(addend.shape[0], packed.buffer.shape[0])
        return packed.with_buffer(packed.buffer[:rows] + addend[:rows])

    def for_program(self) -> StackedList | None:
        """The list as it enters an XLA program, or None if it cannot."""
        try:
            packed = self.stacked()
        except NotCompilable:
            return None
        return packed if isinstance(packed.length, int) else packed.with_length(int(packed.length))

    def shape_of_first(self) -> Dims:
        """The shape of the first element that is set, if any is."""
        return next((item.shape for item in self.items() if item is not None), None)

    def padded(self, rows: int, has_room: bool) -> StackedList:
        """The list in a buffer of `rows`, with a length that enters a program as an argument."""
        packed, length = self.stacked(), int(self.length)
        if (buffer := packed.buffer) is None and has_room:
            raise NotCompilable("a list of unknown elements grows")
        if buffer is not None and len(buffer) != rows:
            buffer = aligned_empty((rows, *buffer.shape[1:]), buffer.dtype)
            buffer[:length] = to_host.call(packed.buffer)[:length]
        return StackedList(self.dtype, self.dims, buffer, np.int32(length), has_room, self.limit)

    def __repr__(self) -> str:
        return "<TensorList>"


@jax.tree_util.register_pytree_node_class
class ItemList(TensorList):
    """Separate elements of any shapes. Lists made by appending share one store, so appending costs O(1)."""

    __slots__ = ("_store",)

    def __init__(self, dtype: DType, dims: Dims, store: list[Any], length: int | None = None, limit: int = -1) -> None:
        self.dtype, self.dims, self._store, self.limit = dtype, dims, store, limit
        self.length = len(store) if length is None else length

    def items(self) -> list[Any]:
        return self._store[: self.length]

    def at(self, index: int) -> Item | None:
        return self._store[index]

    def with_length(self, length: int) -> ItemList:
        return self.with_items(self._store, length)

    def appended(self, item: Item) -> ItemList:
        store = self._store
        if len(store) == self.length > 0 and not isinstance(item, jax.core.Tracer):
            store.append(item)
        if len(store) <= self.length or store[self.length] is not item:  # another list got there first
            store = [*store[: self.length], item]
        return self.with_items(store, int(self.length) + 1)

    def stacked(self) -> StackedList:
        items = self.items()
        present = [item for item in items if item is not None]
        if not present:
            return StackedList(self.dtype, self.dims, None, self.length, limit=self.limit)
        if self.dtype.numpy.kind == "O" or len({item.shape for item in present}) > 1:
            raise NotCompilable("a list holds elements that do not stack")
        xp = jnp if any(isinstance(item, jax.core.Tracer) for item in present) else np
        filled = [zeros(np, present[0].shape, self.dtype) if item is None else item for item in items]
        return StackedList(self.dtype, self.dims, xp.stack(filled), self.length, limit=self.limit)

    def tree_flatten(self) -> tuple[list[Any], Any]:
        return self.items(), (self.dtype, self.dims, self.limit)

    @classmethod
    def tree_unflatten(cls, kind: tuple[Any, ...], items: Iterable[Item | None]) -> ItemList:
        return cls(kind[0], kind[1], list(items), limit=kind[2])


class _Note:
    """Carries the declared dims through JAX without making lists that differ only in them unlike."""

    def __init__(self, dims: Dims) -> None:
        self.dims = dims

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Note)

    def __hash__(self) -> int:
        return 0


@jax.tree_util.register_pytree_node_class
class StackedList(TensorList):
    """Elements of one shape, as the first `length` rows of `buffer`, which is None while all are unset.

    In a compiled loop `length` may be traced. `only` is the one set element, (index, item), of a list with no
    buffer or one that `is_cleared`: adding such a gradient to a sum then costs one row, not the whole list.
    `has_room` marks a buffer that a compiled loop made long enough for all that it appends.
    """

    __slots__ = ("buffer", "has_room", "is_cleared", "only")

    def __init__(
        self, dtype: DType, dims: Dims, buffer: Array, length: Length, has_room: bool = False, limit: int = -1
    ) -> None:
        self.dtype, self.dims, self.buffer, self.length, self.has_room = dtype, dims, buffer, length, has_room
        self.limit, self.is_cleared = limit, False
        self.only: tuple[Length, Array] | None = None

    def static_length(self) -> int:
        if isinstance(self.length, jax.core.Tracer):
            raise NotCompilable("a list's length depends on computed values")
        return cast(int, self.length) if is_fixed(self.length) else int(self.length)

    def items(self) -> list[Any]:
        buffer, length = self.stacked().buffer, self.static_length()
        if buffer is None:
            return [None] * length
        buffer = buffer if isinstance(buffer, jax.core.Tracer) else to_host.call(buffer)
        return [buffer[index, ...] for index in range(length)]

    def stacked(self) -> StackedList:
        if self.only is None:
            return self
        index, item = self.only
        blank = jnp.zeros((self.static_length(), *item.shape), item.dtype) if self.buffer is None else self.buffer
        return self.with_buffer(jnp.asarray(blank).at[index].set(item))

    def shape_of_first(self) -> Dims:
        return None if self.buffer is None else self.buffer.shape[1:]

    def with_buffer(self, buffer: Array) -> StackedList:
        return StackedList(self.dtype, self.dims, buffer, self.length, self.has_room, self.limit)

    def with_length(self, length: Length, has_room: bool | None = None) -> StackedList:
        room = self.has_room if has_room is None else has_room
        return StackedList(self.dtype, self.dims, self.stacked().buffer, length, room, self.limit)

    def signature(self) -> Hashable:
        return self.dtype.name, self.dims, self.length, self.limit, None if self.buffer is None else self.buffer.shape

    def tree_flatten(self) -> tuple[list[Any], Any]:
        fixed = is_fixed(self.length)
        children = [self.stacked().buffer, None if fixed else self.length]
        return children, (self.dtype, _Note(self.dims), self.length if fixed else None, self.has_room, self.limit)

    @classmethod
    def tree_unflatten(cls, kind: tuple[Any, ...], children: Sequence[Any]) -> StackedList:
        return cls(kind[0], kind[1].dims, children[0], children[1] if kind[2] is None else kind[2], *kind[3:])
