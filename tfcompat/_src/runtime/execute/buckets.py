"""Learns which of a program's sizes change, and pads its inputs so that one program serves a range of them."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple, cast

import jax
import numpy as np

from tfcompat._src.graph.tensor_lists import StackedList, TensorList
from tfcompat._src.runtime.compile import open_dims
from tfcompat._src.runtime.compile.kernel_calls import Value
from tfcompat._src.runtime.compile.open_dims import Dim
from tfcompat._src.runtime.compile.padded_calls import PaddedCall
from tfcompat._src.runtime.compile.steps import Slots
from tfcompat._src.types.arrays import Array, Shape, aligned_empty, to_host


class _Formula(NamedTuple):
    size: int | None  # which of the open ones; None for a number that has never changed
    factor: int
    offset: int


class Formulas(NamedTuple):
    """The numbers that describe a call, in terms of a few open sizes."""

    each: tuple[_Formula, ...]
    leaders: tuple[int, ...]  # for each open size, the position of a number that is it

    def sizes(self, numbers: Sequence[int]) -> list[int]:
        return [numbers[position] for position in self.leaders]

    def numbers(self, sizes: Sequence[Dim]) -> list[Dim]:
        return [offset if size is None else factor * sizes[size] + offset for size, factor, offset in self.each]


class Changes:
    """Finds the fewest open sizes that give all the numbers which have described some calls.

    A number follows another if it has always been a multiple of it, as a batch's rows are, or more by a constant, as
    a decoder's labels are.
    """

    def __init__(self, numbers: Sequence[int]) -> None:
        self._calls = [numbers]  # those that showed something new
        self._formulas = _learnt(self._calls)

    def formulas_for(self, numbers: list[int]) -> Formulas:
        """Formulas that hold for this call, whatever another thread's does to them, and for the earlier ones."""
        formulas = self._formulas
        if formulas.numbers(formulas.sizes(numbers)) != numbers:
            calls = self._calls = [*self._calls, numbers]
            formulas = self._formulas = _learnt(calls)
        return formulas


def _learnt(calls: Sequence[Sequence[int]]) -> Formulas:
    histories, leaders = list(zip(*calls)), list[int]()
    found = {history: _Formula(None, 0, history[0]) for history in histories if len(set(history)) == 1}
    for history in sorted(set(histories).difference(found), key=lambda each: (min(each) < 0, each)):
        following = (_following(history, *other) for other in found.items() if other[1].size is not None)
        if (formula := next(filter(None, following), None)) is None:
            formula = _Formula(len(leaders), 1, 0)
            leaders.append(histories.index(history))
        found[history] = formula
    return Formulas(tuple(found[history] for history in histories), tuple(leaders))


def _following(history: Sequence[int], other: Sequence[int], formula: _Formula) -> _Formula | None:
    if len({a - b for a, b in zip(history, other)}) == 1:
        return formula._replace(offset=formula.offset + history[0] - other[0])
    times = history[0] // other[0] if other[0] else 0
    if all(a == times * b for a, b in zip(history, other)):
        return _Formula(formula.size, times * formula.factor, times * formula.offset)
    return None


def numbers_of(value: Value) -> Sequence[int]:
    """What may change about an input: an array's shape, or a list's limit and the shape of its elements together."""
    if isinstance(value, StackedList):
        return value.limit, value.static_length(), *np.shape(value.buffer)[1:]
    return value.shape


def regrouped(numbers: Sequence[Dim], lengths: Sequence[int]) -> list[tuple[Dim, ...]]:
    rest = iter(numbers)
    return [tuple(next(rest) for _ in range(length)) for length in lengths]


def _example(value: Value, numbers: Sequence[Dim]) -> Value:
    """A value like this one with other numbers, and no data."""
    if not isinstance(value, StackedList):
        return jax.ShapeDtypeStruct(numbers, cast(Array, value).dtype)
    buffer = None if value.buffer is None else jax.ShapeDtypeStruct(numbers[1:], value.buffer.dtype)
    return StackedList(value.dtype, value.dims, buffer, numbers[1], limit=numbers[0])


@dataclasses.dataclass
class Bucket:
    """A range of the open sizes."""

    call: PaddedCall
    largest: dict[int, Value]  # by slot, an example of each input that is padded

    @classmethod
    def of(cls, formulas: Formulas, inputs: dict[int, Value], least: Sequence[int], most: Sequence[int]) -> "Bucket":
        """For `inputs`, by slot, whose numbers are the first that `formulas` has."""
        symbols, lengths = open_dims.symbols(least, most), [len(numbers_of(value)) for value in inputs.values()]
        bucket = cls(PaddedCall(symbols, least, most, {}), {})
        parts = zip(inputs, *(regrouped(formulas.numbers(sizes), lengths) for sizes in (symbols, most)))
        for position, (slot, numbers, largest) in enumerate(parts, 1):
            if open_dims.is_any_open(numbers):
                bucket.call.examples[position] = _example(inputs[slot], numbers)
                bucket.largest[slot] = _example(inputs[slot], largest)
        return bucket

    def holds(self, sizes: Sequence[int]) -> bool:
        return all(low <= size <= high for low, size, high in zip(self.call.least, sizes, self.call.most))

    def padded(self, values: Slots, sizes: Sequence[int]) -> Slots:
        """A program's slots, with one more for the sizes."""
        slots = [*values, np.array(sizes, np.int32)]
        for slot, largest in self.largest.items():
            if not isinstance(largest, StackedList):
                slots[slot] = padded(values[slot], largest.shape)
            elif (buffer := cast(StackedList, values[slot]).buffer) is None:
                slots[slot] = largest
            else:
                slots[slot] = largest.with_buffer(padded(buffer, largest.buffer.shape))
        return slots


def growth(sizes: Sequence[int], most: Sequence[int]) -> float:
    """About how many times as much work the padding makes."""
    ratios = [high / size for size, high in zip(sizes, most)]
    return math.sqrt(max(ratios) * math.prod(ratios))


def padded(x: Array, shape: Shape) -> Array:
    if x.shape == shape:
        return x
    buffer = aligned_empty(shape, x.dtype)
    corner = tuple(slice(min(sizes)) for sizes in zip(x.shape, shape))
    buffer[corner] = to_host.call(x)[corner]
    for axis, size in enumerate(x.shape):  # any value would do, but a denormal or a NaN may be slow
        buffer[(*corner[:axis], slice(size, None))] = 0
    return buffer


def cropped(value: Value, example: Value, sizes: Sequence[int]) -> Value:
    """A program's result without its padding. A list keeps its spare rows, for the next program."""
    named = open_dims.by_name(sizes)

    def number(dim: Dim) -> int:
        return open_dims.evaluated(dim, named) if open_dims.is_open(dim) else dim

    def corner(x: Array, dims: Sequence[Dim]) -> Array:
        return to_host.call(x)[tuple(slice(number(dim)) for dim in dims)] if open_dims.is_any_open(dims) else x

    if not isinstance(value, TensorList):
        return corner(value, example.shape)
    if isinstance(value, StackedList) and value.buffer is not None:
        dims = cast(StackedList, example).buffer.shape
        result: TensorList = value.with_buffer(corner(value.buffer, (len(value.buffer), *dims[1:])))
    else:
        result = jax.tree.map(lambda x, like: corner(x, like.shape), value, example)
    result.dims = value.dims and tuple(size and number(size) for size in value.dims)
    result.length, result.limit = number(value.length), number(value.limit)  # type: ignore[arg-type]
    return result
