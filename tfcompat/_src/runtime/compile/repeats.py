"""Finds the stretches of a listing that a Python loop wrote out, and how each iteration gets its inputs."""

import bisect
import collections
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from tfcompat._src.runtime.compile.listing import FEWEST_REPEATS, Listing

FURTHEST_BACK = 4  # iterations that a value may be carried over
_FEWEST_LINES = 32
_MOST_READINGS = 100  # of the whole listing, after which the search ends


class Stretch(NamedTuple):
    """`trips` iterations of `period` lines each."""

    start: int
    period: int
    trips: int

    @property
    def end(self) -> int:
        return self.start + self.period * self.trips

    def trimmed(self, first: int, last: int) -> "Stretch":
        return Stretch(self.start + first * self.period, self.period, self.trips - first - last)


class Fixed(NamedTuple):
    """The same value in every iteration."""

    value: int


class Given(NamedTuple):
    """A value from before the loop for each iteration."""

    values: tuple[int, ...]


class Made(NamedTuple):
    """A result of the body, from as many iterations ago as there are values in `first`, which stand in until then."""

    line: int
    output: int
    first: tuple[int, ...]


Source: TypeAlias = Fixed | Given | Made


def find(listing: Listing) -> list[Stretch]:
    """Stretches that can be loops, in order, with no line in two of them."""
    taken = np.zeros(len(listing.lines), bool)
    found, allowance = [], _MOST_READINGS * len(listing.lines)
    for rest in sorted(_alike(listing), key=lambda each: -each.period * (each.trips - 1)):
        while rest.trips >= FEWEST_REPEATS and allowance > 0:
            trips = 0
            if not taken[rest.start : rest.start + FEWEST_REPEATS * rest.period].any():
                trips = _regular_trips(listing, rest, taken)
                allowance -= rest.period * max(trips, FEWEST_REPEATS)
            if trips:
                found.append(rest._replace(trips=trips))
                taken[rest.start : found[-1].end] = True
            rest = rest.trimmed(trips or 1, 0)
    return sorted(found)


def _regular_trips(listing: Listing, stretch: Stretch, taken: np.ndarray) -> int:
    """How many of its first iterations can be one loop. Two loops in a row, such as an RNN's directions, look alike."""

    def fails(trips: int) -> bool:
        part = stretch._replace(trips=trips)
        return bool(taken[part.start : part.end].any()) or sources_of(listing, part) is None

    good = FEWEST_REPEATS
    if fails(good):
        return 0
    while good < stretch.trips and not fails(more := min(2 * good, stretch.trips)):
        good = more
    return good + bisect.bisect(range(good + 1, min(2 * good, stretch.trips)), False, key=fails)


def _alike(listing: Listing) -> Iterator[Stretch]:
    """Where the kinds of the lines repeat, however they are connected."""
    earlier: dict[int, list[int]] = collections.defaultdict(list)
    gaps: collections.Counter[int] = collections.Counter()
    for position, line in enumerate(listing.lines):
        gaps.update([position - before for before in earlier[line.kind][-FURTHEST_BACK:]])
        earlier[line.kind].append(position)
    kinds = np.array([line.kind for line in listing.lines])
    for period in sorted(gap for gap, count in gaps.items() if count >= FEWEST_REPEATS - 1):
        edges = np.flatnonzero(np.diff(kinds[:-period] == kinds[period:], prepend=False, append=False))
        starts, trips = edges[::2], (edges[1::2] - edges[::2]) // period + 1
        long = (trips >= FEWEST_REPEATS) & (trips * period >= _FEWEST_LINES)
        yield from (Stretch(int(start), period, int(count)) for start, count in zip(starts[long], trips[long]))


def sources_of(listing: Listing, stretch: Stretch) -> list[list[Source]] | None:
    """Where each input of each line of the body comes from, or None if the iterations do not agree on that."""
    body = []
    for start in range(stretch.start, stretch.start + stretch.period):
        sources = []
        for values in zip(*(line.inputs for line in listing.lines[start : stretch.end : stretch.period])):
            if (source := _source(listing, stretch, values)) is None:
                return None
            sources.append(source)
        body.append(sources)
    return body


def _source(listing: Listing, stretch: Stretch, values: tuple[int, ...]) -> Source | None:
    def is_ready(value: int) -> bool:
        while value not in listing.makers and value in listing.rows:
            value = listing.rows[value].whole
        return value not in listing.makers or listing.makers[value][0] < stretch.start

    if is_ready(values[-1]):
        if len(set(values)) == 1:
            return Fixed(values[0])
        return Given(values) if all(map(is_ready, values)) else None
    if values[-1] not in listing.makers:
        return None
    position, output = listing.makers[values[-1]]
    trip, line = divmod(position - stretch.start, stretch.period)
    back = stretch.trips - 1 - trip
    makers = listing.lines[stretch.start + line : position + 1 : stretch.period]
    if back > FURTHEST_BACK or values[back:] != tuple(maker.outputs[output] for maker in makers):
        return None
    return Made(line, output, values[:back]) if all(map(is_ready, values[:back])) else None
