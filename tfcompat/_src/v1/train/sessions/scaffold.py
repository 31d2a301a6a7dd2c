"""The ops that every training graph needs: to initialize, to check readiness, to summarize and to save."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.graph.graph_collections import GraphKeys, add_to_collection, get_collection
from tfcompat._src.ops.array import concat
from tfcompat._src.ops.control_flow import group
from tfcompat._src.saving.saver.saver import Saver
from tfcompat._src.summary.v1 import merge_all
from tfcompat._src.variables import collection, shared_resources

if TYPE_CHECKING:
    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.graph.tensor import Feeds, Tensor
    from tfcompat._src.runtime.session.session import Session
    from tfcompat._src.v1.train.arguments import Fetches
    from tfcompat._src.variables.base import Variable


def default_init_op() -> Operation | None:
    resources = shared_resources.initialize_resources(shared_resources.shared_resources())
    return group.group(collection.global_variables_initializer(), resources)


def _not_ready(variables: list[Variable] | None = None, resources: Any = None) -> Tensor:
    names = collection.report_uninitialized_variables(variables)
    return concat.concat([names, shared_resources.report_uninitialized_resources(resources)], 0)


def default_local_init_op() -> Operation | None:
    return group.group(
        collection.local_variables_initializer(),
        group.group(*get_collection(GraphKeys.TABLE_INITIALIZERS), name="init_all_tables"),
        shared_resources.initialize_resources(shared_resources.local_resources()),
    )


def _default_ready_for_local_init_op() -> Tensor:
    return _not_ready(collection.global_variables(), shared_resources.shared_resources())


_DEFAULTS: dict[str, tuple[str, Callable[[], Any]]] = {
    "init_op": (GraphKeys.INIT_OP, default_init_op),
    "ready_op": (GraphKeys.READY_OP, _not_ready),
    "ready_for_local_init_op": (GraphKeys.READY_FOR_LOCAL_INIT_OP, _default_ready_for_local_init_op),
    "local_init_op": (GraphKeys.LOCAL_INIT_OP, default_local_init_op),
    "summary_op": (GraphKeys.SUMMARY_OP, merge_all),
    "saver": (GraphKeys.SAVERS, lambda: Saver(sharded=True, allow_empty=True)),
}


class Scaffold:
    """What is not given is taken from the graph's collections, or made, by `finalize`."""

    init_op: Fetches
    init_feed_dict: Feeds | None
    ready_op: Fetches
    ready_for_local_init_op: Fetches
    local_init_op: Fetches
    local_init_feed_dict: Feeds | None
    summary_op: Fetches
    saver: Saver | None
    _user_init_fn: Any

    def __init__(
        self,
        init_op: Fetches | None = None,
        init_feed_dict: Feeds | None = None,
        init_fn: Callable[[Scaffold, Session], object] | None = None,
        ready_op: Fetches | None = None,
        ready_for_local_init_op: Fetches | None = None,
        local_init_op: Fetches | None = None,
        summary_op: Fetches | None = None,
        saver: Saver | None = None,
        copy_from_scaffold: Scaffold | None = None,
        local_init_feed_dict: Feeds | None = None,
    ) -> None:
        if copy_from_scaffold is not None and not isinstance(copy_from_scaffold, Scaffold):
            raise TypeError("copy_from_scaffold is not a Scaffold instance.")
        given: dict[str, object] = dict(
            zip(_DEFAULTS, (init_op, ready_op, ready_for_local_init_op, local_init_op, summary_op, saver))
        )
        given.update(init_feed_dict=init_feed_dict, local_init_feed_dict=local_init_feed_dict, _user_init_fn=init_fn)
        for name, value in given.items():
            setattr(self, name, getattr(copy_from_scaffold, name, None) if value is None else value)

    @property
    def init_fn(self) -> Callable[[Session], object] | None:
        return self._user_init_fn and (lambda session: self._user_init_fn(self, session))

    def finalize(self) -> Self:
        """Fills in the defaults, and closes the graph to new ops."""
        for name, (key, make) in _DEFAULTS.items():
            if getattr(self, name) is None:
                setattr(self, name, self.get_or_default(name, key, make))
        if isinstance(self.saver, Saver):
            self.saver.build()
        get_default_graph().finalize()
        return self

    @staticmethod
    def get_or_default(arg_name: str, collection_key: str, default_constructor: Callable[[], Any]) -> Any:
        """The one item of a collection, which is made and added if there is none."""
        found = get_collection(collection_key)
        if len(found) > 1:
            raise RuntimeError(
                f'More than one item in the collection "{collection_key}". Choose one with Scaffold({arg_name}=...).'
            )
        if not found and (made := default_constructor()) is not None:
            add_to_collection(collection_key, made)
            return made
        return found[0] if found else None

    default_local_init_op = staticmethod(default_local_init_op)
