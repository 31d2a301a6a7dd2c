"""`tf.CriticalSection`: code that one thread at a time may run."""

from __future__ import annotations

import threading
import uuid
import weakref
from collections.abc import Callable

from tfcompat._src.graph import context, raw
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import control_dependencies, init_scope, op_scope
from tfcompat._src.graph.tensor import TensorOperators
from tfcompat._src.ops.control_flow.group import group
from tfcompat._src.types import dtypes, nest

# For each graph: a section's name, the ids of the handles that it uses, and whether it wants them for itself.
_claims: weakref.WeakKeyDictionary[Graph, list[tuple[str | None, set[int], bool]]] = weakref.WeakKeyDictionary()


class CriticalSection:
    """A lock for steps that several threads run: no two calls of `execute` on it overlap.

    >>> count, section = tf.Variable(1), tf.CriticalSection()
    >>> int(section.execute(lambda: count.assign(count * 2)))
    2
    """

    def __init__(
        self,
        name: str | None = None,
        shared_name: str | None = None,
        critical_section_def: object = None,
        import_scope: str | None = None,
    ) -> None:
        if critical_section_def:
            raise ValueError("Argument `critical_section_def` is not supported.")
        with op_scope(name, "CriticalSection") as scope, init_scope():
            is_eager = context.executing_eagerly()
            self._name = shared_name or (uuid.uuid4().hex if is_eager else scope)
            self._handle = raw.MutexV2(shared_name=self._name, name=scope)
        self._entered = threading.local()

    @property
    def name(self) -> str:
        """The name of the op that makes the lock, in graph mode."""
        return self._handle.op.name

    def execute(
        self, fn: Callable[[], object], exclusive_resource_access: bool = True, name: str | None = None
    ) -> object:
        """What `fn()` returns, computed under the lock. ValueError if `fn` enters this section again.

        In a graph it is also one if `fn` uses a resource that another section uses, unless neither asks for
        `exclusive_resource_access`.
        """
        if getattr(self._entered, "flag", False):
            raise ValueError("Attempting to lock a CriticalSection in which we are already running. This is illegal.")
        self._entered.flag = True
        try:
            with op_scope(name, "critical_section_execute"):
                if context.executing_eagerly():
                    return self._eagerly(fn)
                return self._in_graph(fn, exclusive_resource_access)
        finally:
            self._entered.flag = False

    def _eagerly(self, fn: Callable[[], object]) -> object:
        hold = raw.MutexLock(self._handle)
        try:
            return nest.map_structure(_settled, fn(), expand_composites=True)
        finally:
            raw.ConsumeMutexLock(hold)

    def _claim(self, graph: Graph, nodes: list[Operation], is_exclusive: bool) -> None:
        used = {id(each): each for node in nodes for each in node.inputs if each.dtype is dtypes.resource}
        for section, others, was_exclusive in (claims := _claims.setdefault(graph, [])):
            if section != self._name and (is_exclusive or was_exclusive) and (both := used.keys() & others):
                raise ValueError(
                    f"This execution would access resources {[used[key] for key in both]} of another CriticalSection, "
                    "and one of them requested exclusive resource access. Pass exclusive_resource_access=False to both."
                )
        claims.append((self._name, set(used), is_exclusive))

    def _in_graph(self, fn: Callable[[], object], is_exclusive: bool) -> object:
        graph, hold = context.get_default_graph(), raw.MutexLock(self._handle)
        before = len(graph.get_operations())
        with control_dependencies([hold]):
            result = nest.map_structure(_settled, fn(), expand_composites=True)
        self._claim(graph, graph.get_operations()[before:], is_exclusive)
        ends = [each for each in nest.flatten(result, expand_composites=True) if each is not None]
        if graph.building_function:  # there, an op with an effect runs though no result needs it
            ends += [node for node in graph.get_operations()[before:] if node.is_stateful]
        with control_dependencies(each for each in ends if isinstance(each, (Operation, TensorOperators))):
            released = raw.ConsumeMutexLock(hold)
        with control_dependencies([released]):
            return nest.map_structure(_settled, result, expand_composites=True)


def _settled(value: object) -> object:
    """A copy of a result that is made now, so a variable is read at this point."""
    if isinstance(value, Operation):
        return group(value)
    return raw.Identity(value) if isinstance(value, (TensorOperators, int, float)) else value
