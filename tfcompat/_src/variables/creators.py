"""Variable creators: the functions that stand between `tf.Variable(...)` and the class that it makes."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from tfcompat._src.graph.context import executing_eagerly_outside_functions, get_default_graph, state

if TYPE_CHECKING:
    from tfcompat._src.graph.graph import Graph
    from tfcompat._src.variables.base import Variable

Creator = Callable[..., Any]  # (next_creator, **kwargs), or (**kwargs) for the next creator


class _Entry(NamedTuple):
    priority: int
    serial: int
    creator: Creator


_serials = itertools.count()


def _own_creators(graph: Graph) -> tuple[_Entry, ...]:
    return getattr(graph.scopes, "variable_creators", ())


def any_in_force() -> bool:
    """Whether the default graph has creators, as it does in a distribution strategy's scope."""
    return bool(_own_creators(get_default_graph()))


def variable_creator_scope(variable_creator: Creator, priority: int = 100) -> contextlib.AbstractContextManager[None]:
    """Sends variable creation through `variable_creator(next_creator, **kwargs)` for the length of a block.

    Creators belong to the default graph and the thread, and a function's graph inherits them. `init_scope` leaves
    those that were added inside a function, unless it returns to eager execution. High priorities are called first,
    then inner before outer.
    """
    return _creator_scope(variable_creator, priority)


@contextlib.contextmanager
def _creator_scope(creator: Creator, priority: int) -> Iterator[None]:
    graph: Any = get_default_graph()
    before = _own_creators(graph)
    graph.scopes.variable_creators = mine = (*before, _Entry(priority, next(_serials), creator))
    try:
        yield
    finally:
        if graph.scopes.variable_creators is not mine:
            raise RuntimeError("Exiting variable_creator_scope without proper nesting.")
        graph.scopes.variable_creators = before


def create_variable(default: Creator, /, **kwargs: object) -> Variable:
    """Runs the creators in force, which end in `default`."""
    graphs: list[Any] = [get_default_graph()]
    while graphs[-1].building_function:
        graphs.append(graphs[-1].outer_graph)
    if executing_eagerly_outside_functions():
        graphs += state.left_graphs
    entries = {entry.serial: entry for graph in graphs for entry in _own_creators(graph)}
    create = default
    for entry in sorted(entries.values()):
        create = functools.partial(entry.creator, create)
    return create(**kwargs)
