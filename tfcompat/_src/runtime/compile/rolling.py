"""Rolls what a Python loop wrote out back into `lax.scan`, so that its body is compiled once.

This works on the traced program, where variables, random counters and checks are plain values. Every operation keeps
its operands, and so every sum its order.
"""

import collections
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.core import ClosedJaxpr, Jaxpr, subjaxprs

from tfcompat._src.runtime.compile import repeats
from tfcompat._src.runtime.compile.listing import FEWEST_REPEATS, Line, Listing, Row
from tfcompat._src.runtime.compile.repeats import FURTHEST_BACK, Fixed, Given, Made, Source, Stretch
from tfcompat._src.types.arrays import Array

SHORTEST_ROLLED = 600  # equations; below this, rolling saves too little to be worth a loop's overhead
_LINES_PER_STACKED_INPUT = 4
_MOST_UNUSED_BYTES = 2**24

Result: TypeAlias = tuple[int, int]  # a line of the body, and which of its outputs
Carried: TypeAlias = tuple[list[list[Array]], list[list[Array]]]  # recent values, for the body and for after the loop


class _Rows(NamedTuple):
    """Evenly spaced rows of one array, which a loop reads where they are."""

    first: Row
    stride: int


def rolled(program: ClosedJaxpr) -> ClosedJaxpr:
    """A program with the same results, in which long repeats are loops."""
    if _length(program.jaxpr) < SHORTEST_ROLLED:
        return program
    return jax.make_jaxpr(_Writer(Listing(program)).run)(*program.in_avals)


def _length(jaxpr: Jaxpr) -> int:
    return len(jaxpr.eqns) + sum(map(_length, subjaxprs(jaxpr)))


class _Writer:
    """Traces a listing again."""

    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self.values: dict[int, Array] = dict(listing.constants)
        self.last_use = {value: i for i, line in enumerate(listing.lines) for value in line.inputs}
        lasting = [*listing.outputs, *(row.whole for row in listing.rows.values())]
        self.last_use |= dict.fromkeys(lasting, len(listing.lines))

    def run(self, *arguments: Array) -> list[Array]:
        self.values |= zip(self.listing.inputs, arguments)
        done = 0
        for found in repeats.find(self.listing):
            self._write_lines(done, found.start)
            stretch, done = self._within_rows(found), found.start
            sources = repeats.sources_of(self.listing, stretch)
            if sources is not None and self._pays(stretch, sources):
                self._write_lines(done, stretch.start)
                self._write_loop(stretch, sources)
                done = stretch.end
        self._write_lines(done, len(self.listing.lines))
        return [self._read(value) for value in self.listing.outputs]

    def _read(self, value: int) -> Array:
        if value not in self.values:
            row = self.listing.rows[value]
            self.values[value] = _row(self._read(row.whole), _hidden(np.int64(row.number)), row)
        return self.values[value]

    def _write_lines(self, start: int, end: int) -> None:
        for line in self.listing.lines[start:end]:
            inputs = [self._read(value) for value in line.inputs]
            count = len(line.equation.invars)
            self.values |= zip(line.outputs, _apply(line, [*inputs[:count], *map(_hidden, inputs[count:])]))

    def _as_rows(self, values: Sequence[int]) -> _Rows | None:
        first, second = (self.listing.rows.get(value) for value in values[:2])
        if first is None or second is None:
            return None
        stride = second.number - first.number
        expected = (first._replace(number=first.number + i * stride) for i in range(len(values)))
        is_even = all(self.listing.rows.get(value) == row for value, row in zip(values, expected))
        return _Rows(first, stride) if is_even else None

    def _within_rows(self, stretch: Stretch) -> Stretch:
        """Without the iterations at its ends that read what an earlier loop left to the lines around it."""
        first = last = 0
        margins = [(i, j) for i in range(FURTHEST_BACK) for j in range(FURTHEST_BACK)]
        for source in _given(repeats.sources_of(self.listing, stretch) or []):
            fitting = (each for each in margins if self._as_rows(source.values[each[0] : stretch.trips - each[1]]))
            before, after = next(fitting, (0, 0))
            first, last = max(first, before), max(last, after)
        return stretch.trimmed(first, last) if stretch.trips - first - last >= FEWEST_REPEATS // 2 else stretch

    def _used_later(self, stretch: Stretch) -> dict[Result, dict[int, int]]:
        """The body's results that outlast the loop, as their values by iteration."""
        used: dict[Result, dict[int, int]] = collections.defaultdict(dict)
        for offset, line in enumerate(self.listing.lines[stretch.start : stretch.end]):
            trip, position = divmod(offset, stretch.period)
            for output, value in enumerate(line.outputs):
                if self.last_use.get(value, 0) >= stretch.end:
                    used[position, output][trip] = value
        return used

    def _pays(self, stretch: Stretch, sources: list[list[Source]]) -> bool:
        """Not if it mostly copies its inputs together, or would keep far more than is wanted afterwards."""
        loose = [x for x in _given(sources) if not (self._as_rows(x.values) or self._are_known(x.values))]
        if len(loose) * _LINES_PER_STACKED_INPUT > stretch.period:
            return False
        used = self._used_later(stretch).values()
        has_rows = any(self._as_rows(x.values) for x in _given(sources)) or not all(
            _is_recent(x, stretch) for x in used
        )
        if not has_rows and stretch.end - stretch.start < SHORTEST_ROLLED // 2:
            return False  # such as the rounds inside one kernel, which XLA makes a single pass of
        for values in used:
            like, unused = self.listing.types[values[min(values)]], stretch.trips - len(values)
            is_sparse = unused > len(values) and not _is_recent(values, stretch)
            if is_sparse and unused * math.prod(like.shape) * like.dtype.itemsize > _MOST_UNUSED_BYTES:
                return False
        return True

    def _are_known(self, values: Sequence[int]) -> bool:
        return all(isinstance(self.listing.constants.get(value), np.ndarray) for value in values)

    def _gathered(self, values: Sequence[int]) -> tuple[Array, Row, int]:
        """An array that holds `values`, the first one's place in it, and the stride."""
        if rows := self._as_rows(values):
            return self._read(rows.first.whole), rows.first, rows.stride
        stack = np.stack if self._are_known(values) else jnp.stack
        return stack([self._read(value) for value in values]), Row(whole=-1, axis=0, number=0), 1

    def _write_loop(self, stretch: Stretch, sources: list[list[Source]]) -> None:
        listing, lines = self.listing, self.listing.lines[stretch.start : stretch.start + stretch.period]
        flat = [source for inputs in sources for source in inputs]
        fixed = {x.value: self._read(x.value) for x in flat if isinstance(x, Fixed)}
        given = {x.values: self._gathered(x.values) for x in _given(sources)}
        carried = list(dict.fromkeys(x for x in flat if isinstance(x, Made) and x.first))
        used = self._used_later(stretch)
        recent = [result for result, values in used.items() if _is_recent(values, stretch)]
        stacked = [result for result, values in used.items() if not _is_recent(values, stretch)]

        def body(state: Carried, trip: Array) -> tuple[Carried, list[Array]]:
            rows = {
                values: _row(whole, first.number + trip * stride, first)
                for values, (whole, first, stride) in given.items()
            }
            oldest = {source: queue[0] for source, queue in zip(carried, state[0])}
            made: list[Sequence[Array]] = []

            def read(source: Source) -> Array:
                if isinstance(source, Made):
                    return oldest[source] if source.first else made[source.line][source.output]
                return fixed[source.value] if isinstance(source, Fixed) else rows[source.values]

            for line, inputs in zip(lines, sources):
                made.append(_apply(line, [read(source) for source in inputs]))
            following = (
                [[*queue[1:], made[x.line][x.output]] for x, queue in zip(carried, state[0])],
                [[*queue[1:], made[line][output]] for (line, output), queue in zip(recent, state[1])],
            )
            return following, [made[line][output] for line, output in stacked]

        def blanks(values: dict[int, int]) -> list[Array]:
            like = listing.types[values[min(values)]]
            return [jnp.zeros(like.shape, like.dtype)] * (stretch.trips - min(values))

        start = [[self._read(value) for value in x.first] for x in carried], [blanks(used[x]) for x in recent]
        (_, queues), wholes = lax.scan(body, start, np.arange(stretch.trips, dtype=np.int64))
        for result, queue in zip(recent, queues):
            self.values |= {value: queue[trip - stretch.trips] for trip, value in used[result].items()}
        for result, whole in zip(stacked, wholes):
            number = listing.new_value(jax.ShapeDtypeStruct(whole.shape, whole.dtype))
            self.values[number] = whole
            listing.rows |= {value: Row(number, 0, trip) for trip, value in used[result].items()}


def _given(sources: list[list[Source]]) -> list[Given]:
    return list(dict.fromkeys(source for inputs in sources for source in inputs if isinstance(source, Given)))


def _is_recent(values: dict[int, int], stretch: Stretch) -> bool:
    return min(values) >= stretch.trips - FURTHEST_BACK


def _row(whole: Array, number: Array, like: Row) -> Array:
    if like.width is None:
        return lax.dynamic_index_in_dim(whole, number, like.axis, keepdims=False, allow_negative_indices=False)
    return lax.dynamic_slice_in_dim(whole, number * like.width, like.width, like.axis, allow_negative_indices=False)


def _hidden(index: Array) -> Array:
    """With their indices out of sight, slices of one shape share one compiled kernel."""
    return lax.optimization_barrier(index) if index else index


def _apply(line: Line, inputs: list[Array]) -> Sequence[Array]:
    equation = line.equation
    if len(inputs) > len(equation.invars):
        shape = equation.outvars[0].aval.shape
        if equation.primitive.name == "slice":
            return [lax.dynamic_slice(inputs[0], inputs[1:], shape, allow_negative_indices=False)]
        blank = lax.broadcast(inputs[1], shape)
        return [lax.dynamic_update_slice(blank, inputs[0], inputs[2:], allow_negative_indices=False)]
    with equation.ctx.manager:
        results = equation.primitive.bind(*inputs, **equation.primitive.get_bind_params(equation.params))
    return results if equation.primitive.multiple_results else [results]
