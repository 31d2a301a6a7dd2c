"""Replica contexts, and calling a function once for each replica so that they meet at `merge_call`."""

from __future__ import annotations

import contextlib
import copy
import functools
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.autodiff.tape import record_custom
from tfcompat._src.distribute.context import here, inherited, outside_strategies, standing
from tfcompat._src.distribute.reductions import CommunicationOptions, ReduceOp, as_reduce_op
from tfcompat._src.distribute.values import PerReplica, regroup, select_replica
from tfcompat._src.functions.autograph import conversion
from tfcompat._src.graph import context, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import control_dependencies, device_v1, get_current_name_scope, name_scope_v1
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import dtypes, nest
from tfcompat._src.variables.creators import Creator, variable_creator_scope
from tfcompat._src.variables.scope_state import get_variable_scope_store

if TYPE_CHECKING:
    from tfcompat._src.distribute.strategy import Strategy
    from tfcompat._src.variables.variable import Variable

_BEFORE_THE_STRATEGY = 150


def reducible_leaves(value: object) -> list[Any]:
    """A nest's leaves as tensors; composite ones stay whole."""
    return [part if hasattr(type(part), "_type_spec") else convert(part) for part in nest.flatten(value)]


class ReplicaContext:
    """What a function given to `strategy.run` knows of its replica."""

    def __init__(self, strategy: Strategy, replica_id_in_sync_group: int) -> None:
        self._strategy, self._replica_id = strategy, replica_id_in_sync_group
        self._local_index = replica_id_in_sync_group % len(strategy.extended._places)
        self._thread: _ReplicaThread | None = None
        self._entered: list[Any] = []

    def __enter__(self) -> ReplicaContext:
        self._entered.append(standing(self._strategy, self))
        self._entered[-1].__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._entered.pop().__exit__(None, None, None)

    @property
    def strategy(self) -> Strategy:
        return self._strategy

    @property
    def num_replicas_in_sync(self) -> int:
        return self._strategy.num_replicas_in_sync  # type: ignore[no-any-return]

    @property
    def replica_id_in_sync_group(self) -> Tensor:
        """This replica's number among those of all workers, as an int32 scalar."""
        return convert(self._replica_id, dtypes.int32, "replica_id_in_sync_group")

    @property
    def devices(self) -> tuple[str, ...]:
        return (self._strategy.extended._places[self._local_index] or "",)

    def merge_call(
        self, merge_fn: Callable[..., Any], args: Sequence[Any] = (), kwargs: Mapping[str, object] | None = None
    ) -> Any:
        """Waits for the other replicas, and calls `merge_fn(strategy, *args)` once with all their arguments."""
        current = self._strategy.extended._default_replica if outside_strategies() else here.replica
        if current is not self:
            raise RuntimeError("Method requires being in this replica's context.")
        merge_fn = conversion.converted(merge_fn)
        if self._thread is not None:
            return self._thread.meet(merge_fn, tuple(args), kwargs or {})
        with standing(self._strategy):
            return select_replica(0, merge_fn(self._strategy, *args, **(kwargs or {})))

    def all_reduce(self, reduce_op: ReduceOp | str, value: object, options: CommunicationOptions | None = None) -> Any:
        """The sum or mean of `value` over all replicas. Its gradient is the same reduction of the gradients."""
        reduce_op, flat = as_reduce_op(reduce_op), reducible_leaves(value)

        def merge(strategy: Strategy, *values: object) -> list[Any]:
            return strategy.extended._copies(strategy.extended._reduced(reduce_op, values))

        if self.num_replicas_in_sync > 1 and flat:
            flat = self._joined(merge, flat, lambda *grads: self.all_reduce(reduce_op, grads))
        return nest.pack_sequence_as(value, flat)

    def _update(
        self,
        var: Variable,
        fn: Callable[..., Any],
        args: Sequence[object] = (),
        kwargs: Mapping[str, object] | None = None,
        group: bool = True,
    ) -> Any:
        return self._strategy.extended.update(var, fn, args, kwargs, group)

    def all_gather(self, value: object, axis: int, options: CommunicationOptions | None = None) -> Any:
        """Every replica's `value`, concatenated along `axis`."""

        def merge(strategy: Strategy, *values: object) -> list[Any]:
            return strategy.extended._copies([strategy.extended._gathered(each, axis) for each in values])

        def own_part(given: Tensor, grad: Tensor) -> Tensor:
            size = raw.Shape(given)[axis]
            start = raw.Sum(self.all_gather(raw.Pack([size]), 0)[: self._replica_id], 0)
            return raw.GatherV2(self.all_reduce("SUM", grad), raw.Range(start, start + size, 1), axis)

        if any(hasattr(part, "indices") for part in nest.flatten(value)):
            raise NotImplementedError("all_gather does not support IndexedSlices")
        flat = [convert(part) for part in nest.flatten(value)]
        if self.num_replicas_in_sync == 1:
            return nest.pack_sequence_as(value, flat)
        return nest.pack_sequence_as(value, self._joined(merge, flat, lambda *grads: map(own_part, flat, grads)))

    def _joined(self, merge: Callable[..., Any], inputs: list[Any], backward: Callable[..., Any]) -> list[Any]:
        with context.stop_recording():
            outputs = list(self.merge_call(merge, inputs))
        if not all(isinstance(tensor, Tensor) for tensor in (*inputs, *outputs)):
            return outputs

        def gradients(*grads: Tensor | None) -> list[Any]:
            filled = [raw.ZerosLike(out) if grad is None else convert(grad) for out, grad in zip(outputs, grads)]
            return list(backward(*filled))

        if context.executing_eagerly():
            record_custom(inputs, outputs, gradients)
            return outputs
        count = len(outputs)
        passed = raw.IdentityN([*outputs, *inputs])
        passed[0].op.custom_gradient = lambda _, *grads: [None] * count + gradients(*grads[:count])
        return passed[:count]  # type: ignore[no-any-return]


class _Abandoned(BaseException):
    """Unwinds a replica that is waiting for one that has failed."""


def _graphs_in_use() -> list[Any]:
    graphs: list[Any] = [context.get_default_graph()]
    while graphs[-1].building_function:
        graphs.append(graphs[-1].outer_graph)
    return graphs


class _ReplicaThread(threading.Thread):
    """Holds one replica's Python stack while it waits. Only one thread runs at a time, so runs repeat."""

    def __init__(self, replica: ReplicaContext, call: Callable[[], Any], made: dict[str, list[Any]]) -> None:
        super().__init__(daemon=True)
        self.replica, self._call, self._made = replica, call, made
        self._turn, self._paused = threading.Semaphore(0), threading.Semaphore(0)
        self._graph = context.get_default_graph()
        locals_ = [context.state, conversion.current, *inherited, *(graph.scopes for graph in _graphs_in_use())]
        self._inherited = [(local, dict(vars(local))) for local in locals_]
        self._variable_scope = copy.copy(get_variable_scope_store().current_scope)
        self._scope_counts = dict(get_variable_scope_store().variable_scopes_count)
        self._taken: dict[str, int] = {}
        self.request: Any = None
        self.value: object = None  # a merge's result on the way in, and the function's on the way out
        self.error: BaseException | None = None
        self.done = self.abandoned = False

    def advance(self) -> None:
        """Lets the replica run until its next `merge_call` or its end."""
        self._turn.release()
        self._paused.acquire()

    def meet(self, merge_fn: Callable[..., Any], args: Sequence[object], kwargs: Mapping[str, object]) -> object:
        if context.get_default_graph() is not self._graph:
            raise RuntimeError(
                "`merge_call` called while defining a new graph or a tf.function. Replicas cannot meet (to "
                "aggregate gradients, say) inside a nested tf.function, a cond or a loop. Move that part into "
                "the function given to `strategy.run`, or put the whole `strategy.run` in the tf.function."
            )
        waits_for = () if context.executing_eagerly() else self._graph.scopes.control_inputs
        scopes = get_current_name_scope(), get_variable_scope_store().current_scope, waits_for
        self.request = merge_fn, (args, kwargs), scopes
        self._paused.release()
        self._turn.acquire()
        if self.abandoned:
            raise _Abandoned
        return self.value

    def run(self) -> None:
        self._turn.acquire()
        try:
            if not self.abandoned:
                self.value = self._in_scopes()
        except BaseException as error:
            self.error = error
        finally:
            self.done = True
            self._paused.release()

    def _in_scopes(self) -> object:
        for local, values in self._inherited:
            vars(local).update(values)
        context.state.recorders = ()
        index, store = self.replica._local_index, get_variable_scope_store()
        store.current_scope, store.variable_scopes_count = self._variable_scope, self._scope_counts
        if index:
            store.current_scope.reuse_variables()
        outer = get_current_name_scope()
        with (
            name_scope_v1(f"{outer}{'/' * bool(outer)}replica_{index}/") if index else contextlib.nullcontext(),
            device_v1(self.replica.devices[0]),
            variable_creator_scope(self._shared_variable, _BEFORE_THE_STRATEGY),
            self.replica,
        ):
            return self._call()

    def _shared_variable(self, next_creator: Creator, **kwargs: Any) -> Variable:
        """The first replica makes each variable, and the others get it when they ask under the same name."""
        if here.replica is None:
            return next_creator(**kwargs)
        name = re.sub(r"_\d+(?=/|$)", "", kwargs.get("name") or "Variable")
        made = self._made.setdefault(name, [])
        if not self.replica._local_index:
            made.append(next_creator(**kwargs))
            return made[-1]
        position = self._taken[name] = self._taken.get(name, -1) + 1
        if position >= len(made):
            raise RuntimeError(f"Tried to create variable {name} on a replica, but the first replica did not.")
        return made[position]


def _merge(strategy: Strategy, threads: list[_ReplicaThread]) -> None:
    merge_fn, _, (name, variable_scope, _) = threads[0].request
    args, kwargs = regroup([thread.request[1] for thread in threads])
    store = get_variable_scope_store()
    before, store.current_scope = store.current_scope, variable_scope
    try:
        with (
            name_scope_v1(name and f"{name}/"),
            control_dependencies([node for thread in threads for node in thread.request[2][2]]),
        ):
            result = merge_fn(strategy, *args, **kwargs)
    finally:
        store.current_scope = before
    for index, thread in enumerate(threads):
        thread.value = select_replica(index, result)


def call_in_lockstep(
    strategy: Strategy, fn: Callable[..., Any], args: Sequence[object], kwargs: Mapping[str, object]
) -> Any:
    """Calls `fn` for each of this process's replicas, and regroups the results."""
    count = len(strategy.extended._places)
    for leaf in nest.flatten((args, kwargs)):
        if isinstance(leaf, PerReplica) and len(leaf.values) != count:
            raise ValueError(f"A PerReplica value has {len(leaf.values)} parts, but there are {count} local replicas.")
    made: dict[str, list[Any]] = {}
    threads = []
    for index in range(count):
        call = functools.partial(fn, *select_replica(index, args), **select_replica(index, kwargs))
        replica = strategy.extended._replica_context(index)
        replica._thread = _ReplicaThread(replica, call, made)
        threads.append(replica._thread)
        threads[-1].start()
    try:
        while True:
            for thread in threads:
                thread.advance()
                if thread.error is not None:
                    raise thread.error
            if all(thread.done for thread in threads):
                return regroup([thread.value for thread in threads])
            if any(thread.done for thread in threads):
                raise RuntimeError("Some replicas made a different number of replica_context().merge_call() calls.")
            _merge(strategy, threads)
    finally:
        for thread in threads:
            thread.replica._thread, thread.abandoned = None, True
            if not thread.done:
                thread.advance()


def strategy_supports_no_merge_call() -> bool:
    """Whether an optimizer may skip `merge_call`: here, only under the default strategy."""
    return here.strategy is None
