"""Distributed datasets and their iterators, whose elements have a part for each replica."""

from __future__ import annotations

import dataclasses
import enum
import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.tensor_spec import type_spec_from_value
from tfcompat._src.composites.type_spec import TypeSpec
from tfcompat._src.data import iterators
from tfcompat._src.data.dataset import DatasetV2
from tfcompat._src.data.optional import Optional
from tfcompat._src.distribute import batches, values
from tfcompat._src.functions.autograph.builtins import register_builtin
from tfcompat._src.functions.autograph.loops import graph_loop, register_for_loop
from tfcompat._src.functions.autograph.state import State
from tfcompat._src.graph import context, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import control_dependencies, device_v1
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.control_flow import group
from tfcompat._src.ops.control_flow.cond import cond
from tfcompat._src.runtime.devices.kernels import collectives
from tfcompat._src.types import dtypes, errors, nest
from tfcompat._src.types.nest import Nest

if TYPE_CHECKING:
    from tfcompat._src.distribute.strategy import Strategy
    from tfcompat._src.graph.operation import Operation


class InputReplicationMode(enum.Enum):
    """How often a dataset function is called: once PER_WORKER. PER_REPLICA is refused here."""

    PER_WORKER = "PER_WORKER"
    PER_REPLICA = "PER_REPLICA"


@dataclasses.dataclass(frozen=True)
class InputOptions:
    """A batch goes to its device when a program takes it, so only the replication mode matters here."""

    experimental_fetch_to_device: bool | None = None
    experimental_replication_mode: InputReplicationMode = InputReplicationMode.PER_WORKER
    experimental_place_dataset_on_device: bool = False
    experimental_per_replica_buffer_size: int = 1


@dataclasses.dataclass(frozen=True)
class InputContext:
    """What a dataset function is told: how many workers read input, which this is, and how many replicas there are."""

    num_input_pipelines: int = 1
    input_pipeline_id: int = 0
    num_replicas_in_sync: int = 1

    def get_per_replica_batch_size(self, global_batch_size: int) -> int:
        """The global batch size over the number of replicas; a ValueError unless it divides."""
        if global_batch_size % self.num_replicas_in_sync:
            raise ValueError(
                f"The `global_batch_size` {global_batch_size} is not divisible by `num_replicas_in_sync` "
                f"{self.num_replicas_in_sync}"
            )
        return global_batch_size // self.num_replicas_in_sync


def _on_device(element: object, place: str | None) -> object:
    if place is None:
        return element
    with device_v1(place):
        return nest.map_structure(lambda part: raw.Identity(part) if isinstance(part, Tensor) else part, element)


@dataclasses.dataclass(frozen=True)
class _Feed:
    """How the elements of an ordinary dataset become a step's. With `is_split` one element holds every part."""

    places: tuple[str | None, ...]
    workers: int
    is_split: bool

    @staticmethod
    def of(strategy: Strategy, is_split: bool) -> _Feed:
        return _Feed(strategy.extended._places, strategy.extended._workers, is_split)

    @property
    def elements_per_step(self) -> int:
        return 1 if self.is_split else len(self.places)

    def parts(self, elements: Sequence[Any]) -> Sequence[Any]:
        return elements[0] if self.is_split else elements  # type: ignore[no-any-return]

    def step(self, elements: Sequence[Any]) -> Any:
        parts = [_on_device(part, place) for part, place in zip(self.parts(elements), self.places)]
        return parts[0] if len(parts) * self.workers == 1 else values.regroup(parts, always_wrap=True)

    def step_spec(self, spec: Nest[TypeSpec]) -> Nest[TypeSpec]:
        parts = self.parts([spec] * self.elements_per_step)
        return parts[0] if len(parts) * self.workers == 1 else nest.map_structure(values.PerReplicaSpec, *parts)


class _Spec(TypeSpec):
    """The type of any of this module's composites, which each wrap some of tf.data's."""

    def __init__(self, kind: type[_Wrapper], feed: _Feed, *inner: TypeSpec) -> None:
        self._kind, self._feed, self._inner = kind, feed, inner

    @property
    def value_type(self) -> type[_Wrapper]:
        return self._kind

    def _serialize(self) -> tuple[object, ...]:
        return self._kind, self._feed, *self._inner

    @property
    def _component_specs(self) -> tuple[TypeSpec, ...]:
        return self._inner

    def _to_components(self, value: _Wrapper) -> tuple[object, ...]:
        return value._inner

    def _from_components(self, components: Sequence[object]) -> _Wrapper:
        return self._kind(self._feed, *components)


class _Wrapper(CompositeTensor):
    def __init__(self, feed: _Feed, *inner: Any) -> None:
        self._feed, self._inner = feed, inner

    @property
    def _type_spec(self) -> _Spec:
        return _Spec(type(self), self._feed, *map(type_spec_from_value, self._inner))

    @property
    def element_spec(self) -> Nest[TypeSpec]:
        return self._feed.step_spec(self._inner[0].element_spec)


class DistributedOptional(_Wrapper):
    """A step's elements. It has a value while any replica of any worker has one; the others get empty batches."""

    def has_value(self) -> Tensor:
        present = self._inner[0].has_value()
        if self._feed.workers == 1:
            return present
        return collectives.WorkersSum([raw.Cast(present, DstT=dtypes.int32)])[0] > 0

    def get_value(self) -> Any:
        def filled(optional: Optional) -> object:
            spec = optional.element_spec
            return cond(optional.has_value(), optional.get_value, lambda: nest.map_structure(batches.empty, spec))

        first, *others = self._inner
        return self._feed.step([first.get_value() if self._feed.workers == 1 else filled(first), *map(filled, others)])


class _Steps:
    """Takes steps from the one ordinary iterator in `_inner`."""

    _feed: _Feed
    _inner: tuple[Any, ...]

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        try:
            return self.get_next()
        except errors.OutOfRangeError:
            raise StopIteration from None

    def get_next_as_optional(self) -> DistributedOptional:
        """The next step's elements as an optional, which has no value at the end."""
        optionals: list[Any] = []
        for _ in range(self._feed.elements_per_step):
            with control_dependencies([each._variant_tensor for each in optionals[-1:]]):
                optionals.append(self._inner[0].get_next_as_optional())
        return DistributedOptional(self._feed, *optionals)

    def get_next(self, name: str | None = None) -> Any:
        """The next step's elements; an OutOfRangeError at the end."""
        if self._feed.workers == self._feed.elements_per_step == 1:
            return self._feed.step([self._inner[0].get_next()])
        optional = self.get_next_as_optional()
        # At the end the ordinary iterator is used up too, so asking it again raises the error.
        return cond(optional.has_value(), optional.get_value, self._past_the_end)

    def _past_the_end(self) -> object:
        return self._feed.step([self._inner[0].get_next()] * self._feed.elements_per_step)


class DistributedIterator(_Steps, _Wrapper):
    """What `iter` gives for a distributed dataset."""


class DistributedIteratorV1(_Steps):
    """TensorFlow 1's iterator, which starts again when it is initialised."""

    def __init__(self, dataset: DistributedDataset) -> None:
        self._feed, (self._source,) = dataset._feed, dataset._inner
        if callable(self._source):
            self._inner, self._initializer = (_Called(self._source),), []  # type: ignore[var-annotated]
        elif context.executing_eagerly():
            self._inner = (iter(self._source),)
        else:
            self._inner = (iterators.make_initializable_iterator(self._source),)
            self._initializer = group.group(self._inner[0].initializer)

    def get_next(self, name: str | None = None) -> Any:
        """In a Session, as in TensorFlow, the input ends once there is no element for one of the replicas."""
        if context.executing_eagerly_outside_functions():
            return super().get_next(name)
        elements: list[Any] = []
        for _ in range(self._feed.elements_per_step):
            with control_dependencies(nest.flatten(elements[-1:], expand_composites=True)):
                elements.append(self._inner[0].get_next())
        with control_dependencies(nest.flatten(elements[-1:], expand_composites=True)):  # no replica starts alone
            return self._feed.step(elements)

    def initialize(self) -> Operation | list[Operation]:
        if context.executing_eagerly() and not callable(self._source):
            self._inner = (iter(self._source),)
            return []
        return self._initializer

    initializer = property(initialize)

    @property
    def element_spec(self) -> Nest[TypeSpec]:
        return self._feed.step_spec(self._inner[0].element_spec)


class _Called:
    """Acts as an iterator for a function that gives the next element."""

    def __init__(self, function: Callable[[], Any]) -> None:
        self.get_next = function

    def get_next_as_optional(self) -> Optional:
        return Optional.from_value(self.get_next())


class DistributedDataset(_Wrapper):
    """A dataset whose elements hold a part for each replica, to be passed to `strategy.run`.

    A strategy makes it. Iterate over it eagerly or in a `tf.function`; it has none of tf.data's transformations. A
    replica whose input ends before the others' gets empty batches.
    """

    _counted: DatasetV2 | None = None  # one with an element for each step, which may know its length better

    def __iter__(self) -> DistributedIterator:
        return DistributedIterator(self._feed, iter(self._inner[0]))

    def make_initializable_iterator(self, shared_name: str | None = None) -> DistributedIteratorV1:
        return DistributedIteratorV1(self)

    @functools.cached_property
    def cardinality(self) -> int:
        """The number of steps, or tf.data's constant for an unknown or infinite number."""
        count = int((self._counted or self._inner[0]).cardinality())
        return count if count < 0 else -(-count // self._feed.elements_per_step)


def _require_per_worker(mode: InputReplicationMode | None) -> None:
    if mode is InputReplicationMode.PER_REPLICA:
        raise NotImplementedError("InputReplicationMode.PER_REPLICA is not supported: use PER_WORKER.")


def from_global_batches(
    strategy: Strategy, dataset: DatasetV2, mode: InputReplicationMode | None = None
) -> DistributedDataset:
    _require_per_worker(mode)
    if not isinstance(dataset, DatasetV2):
        raise TypeError(f"Only a tf.data.Dataset can be distributed, not {type(dataset).__name__}.")
    extended = strategy.extended
    if strategy.num_replicas_in_sync == 1:
        return DistributedDataset(_Feed.of(strategy, False), batches.own_part(dataset, 1, 0)[0])
    split = batches.split(dataset, len(extended._places), extended._workers, extended._worker)
    distributed = DistributedDataset(_Feed.of(strategy, True), split)
    distributed._counted = dataset if extended._workers == 1 else None
    return distributed


def from_function(
    strategy: Strategy, dataset_fn: Callable[[InputContext], Any], mode: InputReplicationMode | None
) -> DistributedDataset:
    _require_per_worker(mode)
    extended = strategy.extended
    source = dataset_fn(InputContext(extended._workers, extended._worker, strategy.num_replicas_in_sync))
    return DistributedDataset(_Feed.of(strategy, False), source)


def _for_steps(
    iterable: DistributedDataset | DistributedIterator,
    extra_test: Callable[[], TensorLike] | None,
    body: Callable[[Any], None],
    state: State,
    options: dict[str, Any],
) -> None:
    iterator = iter(iterable)
    feed, spec = iterator._feed, iterator._inner[0].element_spec

    def fetch() -> list[Any]:
        optional = iterator.get_next_as_optional()
        return [optional.has_value(), *(each._variant_tensor for each in optional._inner)]

    def nothing() -> list[Any]:
        return [convert(False), *[raw.OptionalNone()] * feed.elements_per_step]

    def fetch_unless_done() -> list[Any]:
        return fetch() if extra_test is None else cond(convert(extra_test()), fetch, nothing)  # type: ignore[no-any-return]

    def step(_: Tensor, *variants: Tensor) -> list[Any]:
        body(DistributedOptional(feed, *(Optional(variant, spec) for variant in variants)).get_value())
        return fetch_unless_done()

    graph_loop(lambda present, *_: present, step, fetch_unless_done(), state, options)


def _next(iterator: DistributedIterator, *default: object) -> object:
    if not default:
        return next(iterator)
    optional = iterator.get_next_as_optional()
    return cond(optional.has_value(), optional.get_value, lambda: default[0])


register_for_loop(DistributedDataset, _for_steps)
register_for_loop(DistributedIterator, _for_steps)
register_builtin(next, DistributedIterator, _next)
