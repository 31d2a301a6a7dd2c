"""Variables with a copy on each replica's device: kept equal on every write, or combined on a read."""

from __future__ import annotations

import contextlib
import copy
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tfcompat._src.composites.indexed_slices import IndexedSlices
from tfcompat._src.distribute import reductions
from tfcompat._src.distribute.context import first_copies_only, here, local_index, standing
from tfcompat._src.distribute.reductions import ReduceOp
from tfcompat._src.distribute.values import DistributedValues, PerReplica
from tfcompat._src.functions.trace_types import TracingContext, WeakLiteral
from tfcompat._src.graph import context, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.graph_collections import GraphKeys, get_collection_ref
from tfcompat._src.graph.scopes import device_v1, init_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.control_flow import group
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.variables.arguments import InitializerLike, Updated
from tfcompat._src.variables.resource import BaseResourceVariable
from tfcompat._src.variables.stored import StoredVariable, field
from tfcompat._src.variables.trackable import VARIABLE_VALUE_KEY
from tfcompat._src.variables.variable import (
    VariableAggregation,
    VariableSynchronization,
    validate_synchronization_aggregation_trainable,
)

if TYPE_CHECKING:
    from tfcompat._src.distribute.strategy import Strategy
    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.runtime.session.session import Session
    from tfcompat._src.variables.creators import Creator

Write = Callable[[Any, Any], Any]  # (one copy, value) -> what its method returns


class VariableWithCopies(BaseResourceVariable):
    """A resource variable whose handle is that of whichever copy `_copy` chooses."""

    def __init__(self, copies: Sequence[Any]) -> None:
        self._values = tuple(copies)
        first = self._values[0]
        self._configure(first.name, first.trainable, first.constraint, first.synchronization, first.aggregation)
        for name in ("_dtype", "_dims", "_handle_name", "_in_graph_mode", "_graph_key", "_unique_id"):
            setattr(self, name, getattr(first, name))
        self._initial_value, self._graph_element = first._initial_value, first._graph_element
        self.creation_index = first.creation_index
        if self._in_graph_mode and first.initializer is not None:
            with init_scope(), first.graph.as_default():
                self._initializer_op = group.group([each.initializer for each in self._values])

    def _copy(self) -> BaseResourceVariable:
        raise NotImplementedError

    @property
    def _handle(self) -> Tensor:  # type: ignore[override]
        return self._copy().handle

    handle = field("_handle")

    def __tf_tracing_type__(self, tracing: TracingContext) -> WeakLiteral:
        tracing.weak_objects.append(self)
        return WeakLiteral(self)

    def _gather_saveables_for_checkpoint(self) -> dict[str, Any]:
        return {}  # so that savers use `_restore_from_tensors`, which reaches every copy, and not the handle

    def _restore_from_tensors(self, restored_tensors: dict[str, Any]) -> Operation:
        return group.group([each._restore_from_tensors(restored_tensors) for each in self._values])


class DistributedVariable(DistributedValues, VariableWithCopies):
    """What `tf.Variable` makes in the scope of a strategy that has replicas."""

    def __init__(
        self, strategy: Strategy, values: Sequence[Any], aggregation: VariableAggregation, var_policy: object = None
    ) -> None:
        if aggregation is VariableAggregation.MEAN and not values[0].dtype.is_floating:
            raise ValueError(
                "A distributed tf.Variable with aggregation=MEAN and a non-floating dtype is not supported."
            )
        VariableWithCopies.__init__(self, values)
        self._distribute_strategy, self._aggregation = strategy, aggregation
        for each in values:
            each._distributed_container = each.handle.owner = weakref.ref(self)
            each._distribute_strategy = strategy

    distribute_strategy = field("_distribute_strategy")
    _update_op: Operation | None = None  # of the copy that an update returns in a function

    @property
    def op(self) -> Operation:  # type: ignore[override]
        return self._update_op or self._primary.op

    def _is_mirrored(self) -> bool:
        return isinstance(self, MirroredVariable)

    def _as_one_copy(self) -> contextlib.AbstractContextManager[None]:
        return first_copies_only()

    def _index(self) -> int | None:
        if here.first_copies:
            return 0
        if here.strategy not in (None, self._distribute_strategy):
            raise RuntimeError(
                f"Mixing different tf.distribute.Strategy objects: the variable {self.name} was made under "
                f"{self._distribute_strategy}, and is used under {here.strategy}."
            )
        return local_index()

    def _copy(self) -> BaseResourceVariable:
        return self._values[self._index() or 0]

    def _write(self, kind: str, write: Write, value: object, read_value: bool = True) -> Updated:
        raise NotImplementedError

    def _write_all(self, write: Write, value: object, read_value: bool) -> Updated:
        with standing(self._distribute_strategy):
            result = self._distribute_strategy.extended.update(self, write, (value,))
        if not (read_value and context.executing_eagerly_outside_functions()):
            return result
        if context.executing_eagerly():
            return self
        updated = object.__new__(type(self))
        vars(updated).update(vars(self), _update_op=group.no_op())  # a function keeps the order of its effects
        return updated

    def _dense_write(self, kind: str, value: TensorLike, name: str | None, read_value: bool) -> Updated:
        def write(variable: BaseResourceVariable, value: object) -> Updated:
            return getattr(variable, kind)(
                value, name=name if variable is self._primary else None, read_value=read_value
            )

        return self._write(kind, write, convert(value, self._dtype), read_value)

    def assign(
        self, value: TensorLike, use_locking: bool | None = None, name: str | None = None, read_value: bool = True
    ) -> Updated:
        return self._dense_write("assign", value, name, read_value)

    def assign_add(
        self, delta: TensorLike, use_locking: bool | None = None, name: str | None = None, read_value: bool = True
    ) -> Updated:
        return self._dense_write("assign_add", delta, name, read_value)

    def assign_sub(
        self, delta: TensorLike, use_locking: bool | None = None, name: str | None = None, read_value: bool = True
    ) -> Updated:
        return self._dense_write("assign_sub", delta, name, read_value)

    def _update(self, op_name: str, *inputs: TensorLike, **options: object) -> Any:
        if op_name.startswith("Scatter") and "Nd" not in op_name:
            rows = IndexedSlices(convert(inputs[1], self._dtype), convert(inputs[0]))
            return self._write(op_name, lambda v, s: v._update(op_name, s.indices, s.values, **options), rows)
        return self._write(op_name, lambda v, parts: v._update(op_name, *parts, **options), inputs)

    def _serialize_to_tensors(self) -> dict[str, Any]:
        with standing(self._distribute_strategy):
            return {VARIABLE_VALUE_KEY: self.read_value()}

    def load(self, value: TensorLike, session: Session | None = None) -> None:
        for each in self._values:
            each.load(value, session)

    def __deepcopy__(self, memo: dict[Any, Any]) -> DistributedVariable:
        copies = []
        for each in self._values:
            with device_v1(each.device):
                copies.append(copy.deepcopy(each, memo))
        return type(self)(self._distribute_strategy, copies, self._aggregation)


class _Default:
    """A class attribute that a wrapper, which only inherits from the class, lacks. So it asks the variable inside."""

    def __init__(self, name: str, value: object) -> None:
        self._name, self._value = name, value

    def __get__(self, instance: object, owner: type | None = None) -> object:
        if instance is not None and "_values" not in vars(instance):
            raise AttributeError(self._name)
        return self._value


for _base in (StoredVariable, BaseResourceVariable):
    for _name, _value in vars(_base).items():
        if not (_name.startswith(("__", "_abc")) or callable(_value) or hasattr(_value, "__get__")):
            setattr(DistributedVariable, _name, _Default(_name, getattr(DistributedVariable, _name)))


def aggregated(strategy: Strategy, value: object, aggregation: VariableAggregation) -> Tensor | IndexedSlices:
    if aggregation is VariableAggregation.ONLY_FIRST_REPLICA:
        return reductions.first_replicas(value, strategy.extended._workers)
    if aggregation is VariableAggregation.NONE:
        raise ValueError("Could not convert from `tf.VariableAggregation` NONE to a `tf.distribute.ReduceOp`.")
    return strategy.extended._reduced(ReduceOp(aggregation.name), [value])[0]


class MirroredVariable(DistributedVariable):
    """Its copies stay equal: replicas' writes are aggregated, and then made to all of them."""

    def _write(self, kind: str, write: Write, value: object, read_value: bool = True) -> Updated:
        index, aggregation = self._index(), self._aggregation
        if index is None:
            return self._write_all(write, value, read_value)
        if here.replica is None or aggregation is VariableAggregation.NONE:
            return write(self._values[index], value)
        adds = kind.startswith("assign") or kind in ("ScatterAdd", "ScatterSub", "ScatterMul", "ScatterDiv")
        if type(value) is tuple or not (adds or aggregation is VariableAggregation.ONLY_FIRST_REPLICA):
            raise NotImplementedError(
                f"{kind} is not supported in a replica for a mirrored variable with aggregation {aggregation.name}."
            )

        def merge(strategy: Strategy, values: object) -> Updated:
            return self._write_all(write, aggregated(strategy, values, aggregation), read_value)

        return here.replica.merge_call(merge, (value,))


class SyncOnReadVariable(DistributedVariable):
    """Each replica writes its own copy, and a read outside the replicas aggregates them."""

    def __init__(
        self, strategy: Strategy, values: Sequence[Any], aggregation: VariableAggregation, var_policy: object = None
    ) -> None:
        super().__init__(strategy, values, aggregation)
        if self._in_graph_mode and aggregation is not VariableAggregation.NONE:
            with init_scope(), standing(strategy):
                self._graph_element = self._read_variable_op()

    def _read_variable_op(self) -> Tensor:
        if self._index() is not None and not (here.reads_all and here.replica):
            return super()._read_variable_op()
        if self._index() is not None and self._aggregation is not VariableAggregation.ONLY_FIRST_REPLICA:
            return here.replica.all_reduce(self._aggregation.name, super()._read_variable_op())
        if self._aggregation is VariableAggregation.ONLY_FIRST_REPLICA:
            return self._primary.read_value()
        reads = []
        for each in self._values:
            with device_v1(each.device):
                reads.append(each.read_value())
        return aggregated(self._distribute_strategy, PerReplica(reads), self._aggregation)  # type: ignore[return-value]

    def _get(self) -> Tensor | BaseResourceVariable:
        return self.read_value() if self._index() is None or here.reads_all else self._copy()

    def sparse_read(self, indices: TensorLike, name: str | None = None) -> Tensor:
        return raw.GatherV2(self.read_value(), indices, 0, name=name)

    def gather_nd(self, indices: TensorLike, name: str | None = None) -> Tensor:
        return raw.GatherNd(self.read_value(), indices, name=name)

    def _share(self, total: Tensor) -> Tensor:
        """What each copy must hold for a read to give `total`."""
        if self._aggregation is not VariableAggregation.SUM:
            return total
        return cast(reductions.divided(total, self._distribute_strategy.num_replicas_in_sync), self._dtype)

    def _write(self, kind: str, write: Write, value: object, read_value: bool = True) -> Updated:
        if not kind.startswith("assign"):
            raise NotImplementedError(f"Variables with `synchronization=ON_READ` don't support {kind}.")
        if (index := self._index()) is not None:
            return write(self._values[index], value)
        if kind != "assign" and self._aggregation is VariableAggregation.SUM:
            raise ValueError(
                f"SyncOnReadVariable does not support `{kind}` in cross-replica context when aggregation is set "
                "to `tf.VariableAggregation.SUM`."
            )
        return self._write_all(write, self._share(value), read_value)  # type: ignore[arg-type]

    def _restore_from_tensors(self, restored_tensors: dict[str, Any]) -> Operation:
        return super()._restore_from_tensors({VARIABLE_VALUE_KEY: self._share(restored_tensors[VARIABLE_VALUE_KEY])})


def is_mirrored(val: object) -> bool:
    return isinstance(val, MirroredVariable)


def is_sync_on_read(val: object) -> bool:
    return isinstance(val, SyncOnReadVariable)


def _start_of_copy(first: BaseResourceVariable) -> InitializerLike | None:
    """The initial value that makes another copy equal to the first."""
    if first._in_graph_mode:
        return first._initial_value
    with init_scope():
        if first.is_initialized():
            return first.read_value()
    return first.read_value  # the first call of the function that is being traced assigns it


def _agree_on_start(first: BaseResourceVariable, workers: int) -> None:
    if first._in_graph_mode:
        raise NotImplementedError("Several workers need eager execution or tf.function; a Session is not supported.")
    with init_scope():
        is_ready = bool(first.is_initialized())
    with init_scope() if is_ready else contextlib.nullcontext():
        first.assign(reductions.first_replicas(first, workers))


def create_variable(strategy: Strategy, next_creator: Creator, **kwargs: Any) -> DistributedVariable:
    """A variable creator that makes a copy on each of the strategy's devices."""
    modes = [kwargs.get(key) for key in ("synchronization", "aggregation", "trainable", "name")]
    synchronization, aggregation, trainable = validate_synchronization_aggregation_trainable(*modes)
    if synchronization is VariableSynchronization.NONE:
        raise ValueError(
            "`NONE` variable synchronization mode is not supported with tf.distribute strategy. "
            f"Please change the `synchronization` for variable: {kwargs.get('name')}"
        )
    if synchronization is VariableSynchronization.AUTO:
        kwargs["synchronization"] = VariableSynchronization.ON_WRITE
    keys = kwargs.get("collections")
    keys = [GraphKeys.GLOBAL_VARIABLES] if keys is None else list(keys)
    kwargs.update(collections=[], use_resource=True, caching_device=None)
    copies: list[Any] = []
    with context.stop_recording():
        for index, place in enumerate(strategy.extended._places):
            if index:
                kwargs.update(
                    name=f"{copies[0]._shared_name}/replica_{index}/", initial_value=_start_of_copy(copies[0])
                )
            with device_v1(place):
                copies.append(next_creator(**kwargs))
                if not index and strategy.extended._workers > 1:
                    _agree_on_start(copies[0], strategy.extended._workers)
    kind = SyncOnReadVariable if synchronization is VariableSynchronization.ON_READ else MirroredVariable
    variable = kind(strategy, copies, aggregation)
    if (restored := getattr(copies[0], "_update_uid", -1)) >= 0:
        variable._maybe_initialize_trackable()
        variable._update_uid = restored
        if kind is SyncOnReadVariable:
            with init_scope():
                variable._restore_from_tensors({VARIABLE_VALUE_KEY: copies[0].read_value()})
    with init_scope():
        if variable._in_graph_mode:
            if trainable:
                listed = get_collection_ref(GraphKeys.TRAINABLE_VARIABLES)
                listed[:] = [other for other in listed if not any(other is each for each in copies)]
                keys = list(dict.fromkeys([*keys, GraphKeys.TRAINABLE_VARIABLES]))
            context.get_default_graph().add_to_collections(keys, variable)
        elif GraphKeys.GLOBAL_STEP in keys:
            context.get_default_graph().add_to_collection(GraphKeys.GLOBAL_STEP, variable)
    return variable
