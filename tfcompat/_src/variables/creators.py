"""Variable creators: the functions that stand between `tf.Variable(...)` and the class that it makes."""

import contextlib
import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from tfcompat._src.graph.context import executing_eagerly_outside_functions, get_default_graph, state
from tfcompat._src.types import switches

Creator = Callable[..., Any]


class _Entry(NamedTuple):
    priority: int
    serial: int
    creator: Creator


_serials = itertools.count()


def _own_creators(graph: Any) -> tuple[_Entry, ...]:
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
def _creator_scope(creator: Creator, priority: int) -> Any:
    graph: Any = get_default_graph()
    before = _own_creators(graph)
    graph.scopes.variable_creators = mine = (*before, _Entry(priority, next(_serials), creator))
    try:
        yield
    finally:
        if graph.scopes.variable_creators is not mine:
            raise RuntimeError("Exiting variable_creator_scope without proper nesting.")
        graph.scopes.variable_creators = before


def create_variable(default: Creator, /, **kwargs: Any) -> Any:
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


_COMMON_ARGUMENTS = (
    "initial_value", "trainable", "collections", "validate_shape", "caching_device", "name", "dtype",
    "variable_def", "import_scope", "constraint", "synchronization", "aggregation", "shape",
)  # fmt: skip


def _picked(kwargs: dict[str, Any], *more: str) -> dict[str, Any]:
    """Creators may add keywords for each other; the last one takes those it knows."""
    return {name: kwargs[name] for name in (*_COMMON_ARGUMENTS, *more) if name in kwargs}


def default_variable_creator_v2(next_creator: None = None, **kwargs: Any) -> Any:
    from tfcompat._src.variables.resource import ResourceVariable

    return ResourceVariable(**_picked(kwargs, "distribute_strategy", "experimental_enable_variable_lifting"))


def default_variable_creator(next_creator: None = None, **kwargs: Any) -> Any:
    from tfcompat._src.variables.reference import RefVariable
    from tfcompat._src.variables.scope_state import get_variable_scope

    use_resource = kwargs.get("use_resource")
    if use_resource is None:
        use_resource = get_variable_scope().use_resource
    if use_resource is None:
        use_resource = switches.resource_variables
    if use_resource or executing_eagerly_outside_functions():
        return default_variable_creator_v2(**kwargs)
    return RefVariable(**_picked(kwargs, "expected_shape"))
