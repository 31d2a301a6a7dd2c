"""One tensor's values for each of several elements, in whichever of three forms is asked for."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from tfcompat._src.types.arrays import Array, Opaque, aligned_empty

_LARGE_ROW = 2**16  # bytes
shape_of = operator.attrgetter("shape")


class Ragged(NamedTuple):
    """Arrays that differ only in the length of their first axis, joined along it."""

    values: Array
    lengths: Array


class Column:
    """Made from a list of rows, an array with an axis for the rows, or a `Ragged`."""

    __slots__ = ("_ragged", "_rows", "_stack")

    def __init__(self, given: list[Array] | Array | Ragged) -> None:
        self._rows = given if isinstance(given, list) else None
        self._stack = given if isinstance(given, np.ndarray) else None
        self._ragged = given if isinstance(given, Ragged) else None

    @property
    def nbytes(self) -> int:
        """An estimate, from the first row and the first string."""
        whole = self._ragged.values if self._ragged else self._stack
        sample, count = (self.rows()[0], len(self.rows())) if whole is None else (whole, 1)
        if isinstance(sample, Opaque) or not sample.size:
            return 0
        return count * (sample.nbytes + (sample.size * len(x) if isinstance(x := sample.flat[0], bytes) else 0))

    def first(self) -> Array:
        if self._stack is not None:
            return self._stack[0, ...]
        return self._ragged.values[: self._ragged.lengths[0]] if self._ragged else self.rows()[0]

    def rows(self) -> list[Array]:
        """Each has memory of its own: a shuffle or a filter may keep one long after the others."""
        if self._rows is None:
            if self._ragged:
                values, lengths = self._ragged
                self._rows = [values[a:b].copy() for a, b in itertools.pairwise([0, *lengths.cumsum().tolist()])]
            else:
                assert self._stack is not None
                self._rows = rows_of(self._stack)
        return self._rows

    def stack(self) -> Array | None:
        """None if the rows' shapes differ."""
        if self._stack is None:
            if self._ragged:
                values, lengths = self._ragged
                if (lengths == lengths[0]).all():
                    self._stack = values.reshape(len(lengths), lengths[0], *values.shape[1:])
            elif not isinstance((rows := self.rows())[0], Opaque) and len(set(map(shape_of, rows))) == 1:
                self._stack = stack_of(rows)
        return self._stack

    def ragged(self) -> Ragged | None:
        """None if the rows are scalars, or differ in more than their length."""
        if self._ragged is None:
            if (stack := self._stack) is not None:
                if stack.ndim > 1:
                    values = stack.reshape(len(stack) * stack.shape[1], *stack.shape[2:])
                    return Ragged(values, np.full(len(stack), stack.shape[1]))
            elif not isinstance((rows := self.rows())[0], Opaque):
                shapes = set(map(shape_of, rows))
                if () not in shapes and len({shape[1:] for shape in shapes}) == 1:
                    self._ragged = Ragged(np.concatenate(rows), np.fromiter(map(len, rows), np.int64, len(rows)))
        return self._ragged


Operand: TypeAlias = Column | Array  # a plain array, or a table, is the same for all the elements


def by_component(elements: Sequence[list[Array]]) -> list[list[Array]]:
    """Unlike `zip`, this makes no iterator for each element, which would set off the cycle collector."""
    parts, width = list(itertools.chain.from_iterable(elements)), len(elements[0])
    return [parts[place::width] for place in range(width)]


def rows_of(stack: Array) -> list[Array]:
    """An array's rows, as arrays even if they are scalars. They are copies, unless each is a single number."""
    if stack.ndim > 1:
        return list(map(np.ndarray.copy, stack))
    if stack.dtype == object:
        return list(map(np.asarray, stack, itertools.repeat(stack.dtype)))
    numbers = stack.copy()  # it may be a view of much more
    return [numbers[index, ...] for index in range(len(numbers))]


def stack_of(rows: Sequence[Array]) -> Array:
    """Arrays of one shape as one array."""
    if (first := rows[0]).dtype != object:
        if first.nbytes < _LARGE_ROW:
            return np.asarray(rows, first.dtype)
        return np.stack(rows, out=aligned_empty((len(rows), *first.shape), first.dtype))
    return np.stack(rows) if first.ndim else np.fromiter(map(np.ndarray.item, rows), object, len(rows))


def as_rows(operand: Operand, count: int) -> list[Array]:
    return operand.rows() if isinstance(operand, Column) else [operand] * count


def as_stack(operand: Operand, count: int) -> Array | None:
    return operand.stack() if isinstance(operand, Column) else operand[None].repeat(count, 0)
