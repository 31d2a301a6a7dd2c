"""Traces the loop of a `vectorized_map` or a Jacobian for many rows at once, since no row depends on another."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import jax
import numpy as np
from jax.extend.core import Jaxpr, JaxprEqn, jaxprs_in_params

from tfcompat._src.graph.tensor_lists import StackedList
from tfcompat._src.runtime.compile.kernel_calls import Value
from tfcompat._src.runtime.compile.steps import Step
from tfcompat._src.runtime.compile.trip_count import Changes, TripCount, list_changes, moving_positions

Row = TypeVar("Row")

_MOST_ELEMENTS = 2**19  # of any array, over the rows that run together: it should stay in the cache
# With rows, a convolution becomes a grouped one, which is slow on a CPU, and every row would take every branch.
_BEST_ONE_BY_ONE = frozenset(("conv_general_dilated", "cond", "while", "fft", "custom_call", "ffi_call"))


def fills_lists_by_row(step: Step, arguments: Sequence[Value], counted: TripCount) -> bool:
    """Whether it is such a loop still: its gradient adds stacks to it."""
    if not (getattr(step.node.attrs["body"], "is_vectorized", False) and counted.exact and counted.trips):
        return False
    if step.writes or step.own_written_cells():
        return False
    changes = list_changes(step.bodies[1])
    for position in moving_positions(step.bodies[1]):
        value = arguments[position]
        if isinstance(value, StackedList):
            is_blank = value.length == counted.trips and value.stacked().buffer is None
            if not (is_blank and changes.get(position) == Changes(sets=1)):
                return False
        elif position not in counted.final_values or counted.final_values[position] != counted.trips or value != 0:
            return False
    return True


def mapped(row: Callable[[jax.Array], Row], count: int) -> Row:
    """Stacks `row(i)` for each i below `count`. It is traced once."""
    traced_once = jax.jit(row, inline=True)
    equations = list(_equations(traced_once.trace(np.int32(0)).jaxpr.jaxpr))
    largest = max((getattr(x.aval, "size", 0) for each in equations for x in each.outvars), default=0)
    most = _MOST_ELEMENTS // max(largest, 1)
    if any(each.primitive.name in _BEST_ONE_BY_ONE for each in equations):
        most = 1
    together = max((n for n in range(1, min(most, count) + 1) if count % n == 0), default=1)
    together = together if 2 * together >= min(most, count) else most  # a remainder is compiled apart
    return jax.lax.map(traced_once, np.arange(count, dtype=np.int32), batch_size=together if together > 1 else None)


def _equations(jaxpr: Jaxpr) -> Iterator[JaxprEqn]:
    for equation in jaxpr.eqns:
        yield equation
        for inner in jaxprs_in_params(equation.params):
            yield from _equations(inner)
