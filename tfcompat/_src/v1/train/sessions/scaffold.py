"""The ops that every training graph needs: to initialize, to check readiness, to summarize and to save."""

from collections.abc import Callable
from typing import Any, Self

from tfcompat._src.graph.context import get_default_graph
from tfcompat._src.graph.graph_collections import GraphKeys, add_to_collection, get_collection
from tfcompat._src.ops.array import concat
from tfcompat._src.ops.control_flow import group
from tfcompat._src.saving.saver.saver import Saver
from tfcompat._src.summary.v1 import merge_all
from tfcompat._src.variables import collection, shared_resources


def default_init_op() -> Any:
    resources = shared_resources.initialize_resources(shared_resources.shared_resources())
    return group.group(collection.global_variables_initializer(), resources)


def _not_ready(variables: Any = None, resources: Any = None) -> Any:
    names = collection.report_uninitialized_variables(variables)
    return concat.concat([names, shared_resources.report_uninitialized_resources(resources)], 0)


def default_local_init_op() -> Any:
    return group.group(
        collection.local_variables_initializer(),
        group.group(*get_collection(GraphKeys.TABLE_INITIALIZERS), name="init_all_tables"),
        shared_resources.initialize_resources(shared_resources.local_resources()),
    )


def _default_ready_for_local_init_op() -> Any:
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

    init_op: Any
    init_feed_dict: Any
    ready_op: Any
    ready_for_local_init_op: Any
    local_init_op: Any
    local_init_feed_dict: Any
    summary_op: Any
    saver: Any
    _user_init_fn: Any

    def __init__(
        self,
        init_op: Any = None,
        init_feed_dict: Any = None,
        init_fn: Any = None,
        ready_op: Any = None,
        ready_for_local_init_op: Any = None,
        local_init_op: Any = None,
        summary_op: Any = None,
        saver: Any = None,
        copy_from_scaffold: Any = None,
        local_init_feed_dict: Any = None,
    ) -> None:
        if copy_from_scaffold is not None and not isinstance(copy_from_scaffold, Scaffold):
            raise TypeError("copy_from_scaffold is not a Scaffold instance.")
        given = dict(zip(_DEFAULTS, (init_op, ready_op, ready_for_local_init_op, local_init_op, summary_op, saver)))
        given.update(init_feed_dict=init_feed_dict, local_init_feed_dict=local_init_feed_dict, _user_init_fn=init_fn)
        for name, value in given.items():
            setattr(self, name, getattr(copy_from_scaffold, name, None) if value is None else value)

    @property
    def init_fn(self) -> Any:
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
