"""Learns which of a program's sizes change, and pads its inputs so that one program serves a range of them."""

import dataclasses
import math
from collections.abc import Hashable, Sequence

import numpy as np

from tfcompat._src.runtime.compile import open_dims
from tfcompat._src.runtime.compile.open_dims import Dim
from tfcompat._src.runtime.compile.padded_calls import PaddedCall
from tfcompat._src.runtime.compile.steps import Slots
from tfcompat._src.types.arrays import Array, Shape, aligned_empty, to_host


class Changes:
    """Sorts the numbers that describe a call into groups. Those in one have so far changed by the same amounts.

    A group is one open size: the least of its numbers. So a decoder's input and its labels, one longer, share theirs.
    """

    def __init__(self, numbers: Sequence[int]) -> None:
        self._first = numbers
        self.groups: tuple[tuple[int, ...], ...] = ()  # of positions, each led by that of its least number

    def sizes(self, numbers: Sequence[int]) -> list[int]:
        """The open sizes of this call, whose numbers may split the groups further."""
        old = {position: group for group in self.groups for position in group[1:]} | {g[0]: g for g in self.groups}
        groups: dict[Hashable, list[int]] = {}
        for position, (first, number) in enumerate(zip(self._first, numbers)):
            if position in old or number != first:
                groups.setdefault((old.get(position, (-1,))[0], number - first), []).append(position)
        self.groups = tuple(tuple(sorted(group, key=self._first.__getitem__)) for group in groups.values())
        return [numbers[group[0]] for group in self.groups]

    def numbers(self, sizes: Sequence[Dim]) -> list[Dim]:
        numbers = list(self._first)
        for group, size in zip(self.groups, sizes):
            for position in group:
                numbers[position] = size + (self._first[position] - self._first[group[0]])
        return numbers


def regrouped(numbers: Sequence[Dim], lengths: Sequence[int]) -> list[tuple[Dim, ...]]:
    rest = iter(numbers)
    return [tuple(next(rest) for _ in range(length)) for length in lengths]


@dataclasses.dataclass
class Bucket:
    """A range of the open sizes, for inputs of `ranks` whose dimensions are the first of `changes`' numbers."""

    call: PaddedCall
    numbers: list[Dim]
    buffers: dict[int, Shape]  # of the inputs that are padded, by position

    @classmethod
    def of(cls, changes: Changes, ranks: Sequence[int], least: Sequence[int], most: Sequence[int]) -> "Bucket":
        symbols = open_dims.symbols(least, most)
        numbers, largest = changes.numbers(symbols), regrouped(changes.numbers(most), ranks)
        shapes = {i: dims for i, dims in enumerate(regrouped(numbers, ranks)) if open_dims.is_any_open(dims)}
        call = PaddedCall(symbols, least, most, {i + 1: dims for i, dims in shapes.items()})
        return cls(call, numbers, {i: largest[i] for i in shapes})

    def holds(self, sizes: Sequence[int]) -> bool:
        return all(low <= size <= high for low, size, high in zip(self.call.least, sizes, self.call.most))

    def padded(self, values: Slots, inputs: Sequence[int], sizes: Sequence[int]) -> Slots:
        """A program's slots, with one more for the sizes."""
        slots = [*values, np.array(sizes, np.int32)]
        for position, shape in self.buffers.items():
            slots[inputs[position]] = padded(values[inputs[position]], shape)
        return slots


def growth(sizes: Sequence[int], most: Sequence[int]) -> float:
    """About how many times as much work the padding makes."""
    ratios = [high / size for size, high in zip(sizes, most)]
    return math.sqrt(max(ratios) * math.prod(ratios))


def padded(x: Array, shape: Shape) -> np.ndarray:
    buffer = aligned_empty(shape, x.dtype)
    buffer[tuple(map(slice, x.shape))] = to_host.call(x)
    for axis, size in enumerate(x.shape):  # any value would do, but a denormal or a NaN may be slow
        buffer[(*map(slice, x.shape[:axis]), slice(size, None))] = 0
    return buffer


def cropped(x: Array, dims: Sequence[Dim], sizes: Sequence[int]) -> Array:
    if not open_dims.is_any_open(dims):
        return x
    named = open_dims.by_name(sizes)
    return to_host.call(x)[tuple(slice(open_dims.evaluated(dim, named)) for dim in dims)]
