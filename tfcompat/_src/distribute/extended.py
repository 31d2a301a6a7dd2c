"""`strategy.extended`: the lower-level methods with which optimizers and libraries work across replicas."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.distribute import reductions, values, variables
from tfcompat._src.distribute.context import here, outside_strategies, standing
from tfcompat._src.distribute.replicas import ReplicaContext, call_in_lockstep, reducible_leaves
from tfcompat._src.distribute.values import DistributedValues, Mirrored
from tfcompat._src.functions import function
from tfcompat._src.functions.autograph import conversion
from tfcompat._src.graph import context, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import colocate_with, control_dependencies, device_v1
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.control_flow import group as grouping
from tfcompat._src.types import nest
from tfcompat._src.variables.creators import Creator, variable_creator_scope
from tfcompat._src.variables.stored import field

if TYPE_CHECKING:
    from tfcompat._src.distribute.reductions import CommunicationOptions, ReduceOp
    from tfcompat._src.distribute.strategy import Strategy
    from tfcompat._src.variables.variable import Variable


def _on(place: str | None) -> contextlib.AbstractContextManager[Any]:
    return contextlib.nullcontext() if place is None else device_v1(place)


def _identity(value: Tensor | IndexedSlices) -> Tensor | IndexedSlices:
    if isinstance(value, IndexedSlices):
        return IndexedSlices(raw.Identity(value.values), value.indices, value.dense_shape)
    return raw.Identity(value)


class StrategyExtended:
    """A strategy's lower-level methods, with which optimizers and libraries work across the replicas.

    `places` has this process's device for each replica, where None leaves placement to the program. `mirrors` says
    whether variables get a copy for each replica.
    """

    experimental_between_graph = experimental_require_static_shapes = False
    experimental_should_init = True
    _global_batch_size = True

    def __init__(
        self, strategy: Strategy, places: Sequence[str | None], mirrors: bool, workers: int = 1, worker: int = 0
    ) -> None:
        self._strategy, self._places, self._mirrors = strategy, tuple(places), mirrors
        self._workers, self._worker = workers, worker
        # Tells Keras 2's BatchNormalization that a replica's batch may be empty. As in TensorFlow, not in a Session.
        self.experimental_enable_get_next_as_optional = mirrors and context.executing_eagerly_outside_functions()
        self._default_replica: ReplicaContext | None = None
        self._whole_runs: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()

    @property
    def worker_devices(self) -> tuple[Any, ...]:
        if self._places[0] is None:
            raise RuntimeError("worker_devices() method unsupported by default tf.distribute.Strategy.")
        return self._places

    parameter_devices = field("worker_devices")

    @property
    def should_checkpoint(self) -> bool:
        return self._worker == 0

    should_save_summary = field("should_checkpoint")

    def _container_strategy(self) -> Strategy:
        return self._strategy

    def _in_multi_worker_mode(self) -> bool:
        return self._workers > 1

    def _use_merge_call(self) -> bool:
        return True

    def _current_replica_id(self) -> int | None:
        return here.replica._replica_id if here.strategy is self._strategy and here.replica is not None else None

    def _replica_context(self, index: int) -> ReplicaContext:
        if self._places[0] is not None:
            return ReplicaContext(self._strategy, self._worker * len(self._places) + index)
        self._default_replica = self._default_replica or ReplicaContext(self._strategy, 0)
        return self._default_replica

    @contextlib.contextmanager
    def _scope(self) -> Iterator[Any]:
        strategy = self._strategy
        if here.strategy not in (None, strategy):
            raise RuntimeError(f"Mixing different tf.distribute.Strategy objects: {here.strategy} is not {strategy}")
        if here.strategy is strategy or strategy._is_default:
            yield strategy
            return
        with variable_creator_scope(self._create_variable), standing(strategy):
            with _on(None if self._mirrors else self._places[0]):
                yield strategy

    def _creating_variables(self) -> contextlib.AbstractContextManager[Any]:
        """For use under `init_scope`, which leaves a scope that was entered inside a function."""
        return variable_creator_scope(self._create_variable)

    def _create_variable(self, next_creator: Creator, **kwargs: object) -> Variable:
        if kwargs.get("variable_def") is not None or "distribute_strategy" in kwargs:
            return next_creator(**kwargs)
        kwargs.update(use_resource=True, distribute_strategy=self._strategy)
        if self._mirrors:
            return variables.create_variable(self._strategy, next_creator, **kwargs)
        with _on(self._places[0]):
            return next_creator(**kwargs)

    @contextlib.contextmanager
    def _across_replicas(self) -> Iterator[None]:
        if here.replica is not None and here.strategy is not None:
            raise RuntimeError("Method requires being in cross-replica context, use get_replica_context().merge_call()")
        with self._scope():
            yield

    def variable_created_in_scope(self, v: Variable) -> bool:
        """Whether `v` was made under this strategy."""
        owner = getattr(v, "_distribute_strategy", None)
        return owner is self._strategy if owner else self._strategy._is_default

    def colocate_vars_with(self, colocate_with_variable: Variable) -> contextlib.AbstractContextManager[Any]:
        """A scope in which new variables live where the given one does."""
        if self._places[0] is None:
            return colocate_with(colocate_with_variable)
        if not self.variable_created_in_scope(colocate_with_variable):
            raise ValueError(
                "`colocate_vars_with` must only be passed a variable created in this tf.distribute.Strategy.scope(), "
                f"not: {colocate_with_variable}"
            )
        return self._creating_variables()

    def non_slot_devices(self, var_list: Iterable[Variable]) -> Variable | tuple[str | None, ...]:
        return min(var_list, key=lambda var: var.name) if self._places[0] is None else self._places

    def value_container(self, value: object) -> object:
        return values.value_container(value)

    def read_var(self, v: Variable) -> Tensor:
        with self._across_replicas():
            return raw.Identity(convert(v))

    def call_for_each_replica(
        self, fn: Callable[..., Any], args: Sequence[Any] = (), kwargs: Mapping[str, object] | None = None
    ) -> Any:
        """What `strategy.run` does, from a cross-replica context."""
        args, kwargs = tuple(args), kwargs or {}
        with self._across_replicas():
            if len(self._places) == 1:
                with _on(self._places[0]), self._replica_context(0):
                    return conversion.converted(fn)(*values.select_replica(0, args), **values.select_replica(0, kwargs))
            if isinstance(fn, function.Function) and not function.functions_run_eagerly():
                return self._whole_run(fn)(*args, **kwargs)
            return call_in_lockstep(self._strategy, conversion.converted(fn), args, kwargs)

    def _whole_run(self, fn: function.Function) -> function.Function:
        """One function that holds every replica's call of `fn`, so that they can meet and compile together."""
        owner = getattr(fn, "_instance", fn)  # a method is made afresh at each look-up
        try:
            runs, reference = self._whole_runs.setdefault(owner, {}), weakref.ref(owner)
        except TypeError:
            runs, reference = {}, lambda: owner  # type: ignore[assignment]
        body, is_method, options = fn._python_function, owner is not fn, fn._autograph

        def run(*args: object, **kwargs: object) -> object:
            with conversion.status(options):
                call = conversion.converted(body.__get__(reference()) if is_method else body)
                return call_in_lockstep(self._strategy, call, args, kwargs)

        if id(body) not in runs:
            runs[id(body)] = function.Function(run, fn.name, autograph=False, reduce_retracing=fn._reduce_retracing)
        return runs[id(body)]

    def _reduced(self, reduce_op: ReduceOp | str, parts: Sequence[Any]) -> list[Any]:
        return reductions.reduced(reductions.as_reduce_op(reduce_op), parts, len(self._places), self._workers)

    def _replica_ctx_all_reduce(
        self, reduce_op: ReduceOp | str, value: object, options: CommunicationOptions | None = None
    ) -> Any:
        reduce_op = reductions.as_reduce_op(reduce_op)
        if outside_strategies():
            return nest.pack_sequence_as(value, reducible_leaves(value))
        if here.replica is None:
            raise RuntimeError("Method requires being in a replica context.")
        return here.replica.all_reduce(reduce_op, value)

    def _get_local_replica_id(self, replica_id_in_sync_group: int | Tensor) -> int | Tensor:
        return replica_id_in_sync_group - self._worker * len(self._places)

    def _gathered(self, value: object, axis: int) -> Tensor:
        return reductions.gathered(value, axis, len(self._places), self._workers)

    def _copies(self, results: Sequence[Any]) -> list[Any]:
        """Each result, with a copy for each replica."""
        if not self._mirrors:
            return list(results)
        columns = []
        for place in self._places:
            with _on(place):
                columns.append([_identity(result) for result in results])
        return [Mirrored(row) for row in zip(*columns)]

    def reduce_to(
        self,
        reduce_op: ReduceOp | str,
        value: object,
        destinations: object,
        options: CommunicationOptions | None = None,
    ) -> Any:
        """The sum or mean of `value` over the replicas; mirrored if `destinations` is distributed."""
        return self.batch_reduce_to(reduce_op, [(value, destinations)])[0]

    def batch_reduce_to(
        self,
        reduce_op: ReduceOp | str,
        value_destination_pairs: Iterable[tuple[object, object]],
        options: CommunicationOptions | None = None,
    ) -> list[Any]:
        """`reduce_to` for each pair of a value and its destinations."""
        pairs = list(value_destination_pairs)
        with self._across_replicas():
            if not self._mirrors:
                return [value for value, _ in pairs]
            totals = self._reduced(reduce_op, [value for value, _ in pairs])
            return [
                self._copies([total])[0] if isinstance(destination, DistributedValues) else total
                for total, (_, destination) in zip(totals, pairs)
            ]

    def broadcast_to(self, tensor: TensorLike, destinations: object) -> TensorLike:
        return tensor if isinstance(tensor, int | float) else self._copies([convert(tensor)])[0]

    def update(
        self,
        var: Variable,
        fn: Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, object] | None = None,
        group: bool = True,
    ) -> Any:
        """Calls `fn(copy, *args)` for each copy of `var`, on its device. The arguments must be mirrored."""
        args, kwargs = tuple(args), kwargs or {}
        if here.replica is not None and here.strategy is not None:

            def merge(_: object, var: Variable, args: Sequence[object], kwargs: Mapping[str, object]) -> Any:
                return self.update(var, fn, args, kwargs, group)

            return here.replica.merge_call(merge, (var, args, kwargs))
        if isinstance(var, DistributedValues):
            return self._update(self._places, lambda index: (var.values[index], *args), kwargs, fn, group)
        return self._update((None,), lambda _: (var, *args), kwargs, fn, group)

    def update_non_slot(
        self,
        colocate_with: object,
        fn: Callable[..., Any],
        args: Sequence[object] = (),
        kwargs: Mapping[str, object] | None = None,
        group: bool = True,
    ) -> Any:
        return self._update(self._places, lambda _: tuple(args), kwargs or {}, fn, group)

    def _update(
        self,
        places: Sequence[Any],
        args: Callable[[int], Any],
        kwargs: Mapping[str, object],
        fn: Callable[..., Any],
        group: bool,
    ) -> Any:
        results, fn = [], conversion.converted(fn)
        with self._scope():
            for index, place in enumerate(places):
                with _on(place), standing(self._strategy, updating=None if place is None else index):
                    results.append(
                        fn(*values.select_replica(index, args(index)), **values.select_replica(index, kwargs))
                    )
        if not group:
            return nest.map_structure(lambda *parts: parts, *results)
        return results[0] if len(results) == 1 else nest.map_structure(_grouped, *results)


def _grouped(*results: object) -> object:
    """One result that, in a Session, runs the update of every copy."""
    if all(result is None for result in results):
        return None
    if any(isinstance(result, Operation) for result in results):
        return grouping.group(list(results))
    if context.executing_eagerly_outside_functions() or not all(isinstance(r, TensorOperators) for r in results):
        return values.regroup(results, Mirrored)
    with control_dependencies([grouping.group(list(results))]):
        return Mirrored([raw.Identity(convert(result)) for result in results])
