"""Each thread's mode: eager or graph, the default graph and session, and the tapes that are recording."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Protocol

from tfcompat._src.types import switches
from tfcompat._src.types.cell import ResourceStore, eager_store
from tfcompat._src.util.slots import Slot

if TYPE_CHECKING:
    from tfcompat._src.graph.graph import Graph
    from tfcompat._src.graph.tensor import Feeds


class Runner(Protocol):
    """A Session, as the layers below its class see it."""

    @property
    def graph(self) -> Graph: ...
    def run(self, fetches: object, feed_dict: Feeds | None = None) -> Any: ...


class _ThreadState(threading.local):
    eager: bool | None = None  # None follows the process-wide switch
    graphs: tuple[Graph, ...] = ()
    left_graphs: tuple[Graph, ...] = ()  # the functions that an eager `init_scope` has stepped out of
    sessions: tuple[Runner, ...] = ()
    recorders: tuple[Any, ...] = ()  # tapes and forward accumulators
    name_scope = ""  # while eager; a graph has its own
    device = ""
    in_pipeline = False  # while a function of a dataset runs
    store: ResourceStore = eager_store  # a Session's, while it runs
    deadline: float | None = None  # on time.monotonic(), for blocking ops, when a run has a timeout


state = _ThreadState()
_global_graph: Graph | None = None
new_graph: Slot[Callable[[], Graph]] = Slot("new_graph")
# A user's function as AutoGraph rewrites it while one is traced. Until AutoGraph is imported, none is.
converted: Slot[Callable[[Callable[..., Any]], Callable[..., Any]]] = Slot("converted", lambda function: function)


def executing_eagerly() -> bool:
    """Whether ops run at once on this thread. It is false inside a graph, and while `tf.function` traces.

    >>> tf.executing_eagerly()
    True
    """
    eager = state.eager
    return switches.eager if eager is None else eager


def in_graph_mode() -> bool:
    """Whether this thread's ops go into a graph. Optimizers written for early 1.x releases ask it."""
    return not executing_eagerly()


def get_default_graph() -> Graph:
    """The graph that new ops go to: that of this thread's innermost `as_default` block.

    Outside such blocks it is one global graph, which all threads share.
    """
    global _global_graph
    if graphs := state.graphs:
        return graphs[-1]
    if _global_graph is None:
        _global_graph = new_graph.call()
    return _global_graph


def has_default_graph() -> bool:
    return bool(state.graphs)


def reset_default_graph() -> None:
    """Replaces the global default graph with an empty one. Tensors and sessions of the old one go on using it.

    Inside an `as_default` block it raises AssertionError.
    """
    global _global_graph
    if state.graphs:
        raise AssertionError(
            "Do not use tf.reset_default_graph() to clear nested graphs. "
            "If you need a cleared graph, exit the nesting and create a new graph."
        )
    _global_graph = None


def get_default_session() -> Runner | None:
    """The session of this thread's innermost `with session` or `as_default` block, or None."""
    return state.sessions[-1] if state.sessions else None


def inside_function() -> bool:
    """Whether a function, a branch or a loop body is being traced. Eager code under `init_scope` is outside."""
    return not executing_eagerly() and get_default_graph().building_function


def executing_eagerly_outside_functions() -> bool:
    """Whether execution is eager once every function that is being traced is left."""
    return get_default_graph().outer_is_eager if inside_function() else executing_eagerly()


@contextlib.contextmanager
def setting(**values: object) -> Iterator[None]:
    """Sets fields of this thread's state for the length of a block."""
    before = {name: getattr(state, name) for name in values}
    vars(state).update(values)
    try:
        yield
    finally:
        vars(state).update(before)


def eager_mode() -> contextlib.AbstractContextManager[None]:
    """A block in which this thread runs ops at once, even while a graph is being built."""
    return setting(eager=True)


def graph_mode() -> contextlib.AbstractContextManager[None]:
    return setting(eager=False)


def stop_recording() -> contextlib.AbstractContextManager[None]:
    """Hides the ops of a block from every tape."""
    return setting(recorders=())
