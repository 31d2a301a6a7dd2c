"""Iterator resources, and the ops that consume a dataset."""

import itertools
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfcompat.core import errors
from tfcompat.core.arrays import Array, Dims, Opaque
from tfcompat.core.binding import c_name
from tfcompat.core.cell import ResourceStore
from tfcompat.core.checks import invalid
from tfcompat.core.dtypes import DType
from tfcompat.core.func_graph import FuncGraph
from tfcompat.core.registry import op
from tfcompat.core.shape_rules import bracketed
from tfcompat.core.shapes import TensorShape
from tfcompat.kernels.data.source import ELEMENT_ATTRS, METADATA, Cursor, Element, Run, Source, as_source, bound, scalar
from tfcompat.kernels.optionals import OptionalValue

_by_handle: weakref.WeakValueDictionary[bytes, "IteratorResource"] = weakref.WeakValueDictionary()
_serial_numbers = itertools.count()


class IteratorResource(Opaque):
    """A position in a dataset. A one-shot iterator has a `factory`, which gives the dataset on first use."""

    def __init__(self, types: Sequence[DType], shapes: Sequence[Dims], factory: Callable[[], Source] | None = None):
        self.types, self.shapes, self._factory = types, shapes, factory
        self.handle = f"iterator_{next(_serial_numbers)}".encode()
        self.source: Source | None = None
        self.taken, self.ended = 0, False
        self.first_seeds: list[tuple[Array, int]] = []  # each seeder's stream and passes when this pass began
        self._cursor: Cursor | None = None
        self._run, self._lock = Run(), threading.RLock()

    def require_fit(self, types: Sequence[DType] | None, shapes: Sequence[Dims] | None) -> None:
        if types and len(types) != len(self.types):
            raise invalid(
                f"Number of components does not match: expected {len(self.types)} types but got {len(types)}."
            )
        for number, (ours, theirs) in enumerate(zip(self.types, types or ())):
            if ours is not theirs:
                found = f"expected {c_name(ours)} but got {c_name(theirs)}"
                raise invalid(f"Data type mismatch at component {number}: {found}.")
        for number, (dims, other) in enumerate(zip(self.shapes, shapes or ())):
            if not TensorShape.of(dims).is_compatible_with(TensorShape.of(other)):
                found = f"expected {bracketed(dims)} but got {bracketed(other)}"
                raise invalid(f"Incompatible shapes at component {number}: {found}.")

    def start(self, source: Source) -> None:
        self.require_fit(source.types, source.shapes)
        self.release()
        with self._lock:
            self.first_seeds = [(seeder.stream, seeder.passes) for seeder in source.seeders]
            self.source, self.taken, self.ended, self._run = source, 0, False, Run(source.deterministic)
            self._cursor = source.open(self._run)

    def started(self) -> Cursor:
        with self._lock:
            if self._cursor is None and self._factory is not None and not self._run.cancelled:
                self.start(self._factory())
            if (elements := self._cursor) is None:
                self._run.check()
                raise errors.FailedPreconditionError(
                    None,
                    None,
                    "GetNext() failed because the iterator has not been initialized. Ensure that you have run the "
                    "initializer operation for this iterator before getting the next element.",
                )
            return elements

    def next(self) -> Element | None:
        with self._lock:
            elements = self._cursor or self.started()
            self.taken += 1
            if (element := next(elements, None)) is None:
                self._cursor, self.taken, self.ended = iter(()), self.taken - 1, True
            return element

    def release(self) -> None:
        self._run.cancelled, self._cursor = True, None

    def __del__(self) -> None:
        self._run.cancelled = True

    def __repr__(self) -> str:
        return f"<{self.handle.decode()}>"


_HANDLE: dict[str, Any] = {"outputs": "handle: resource", "attrs": ELEMENT_ATTRS, "shape": lambda: ()}
_HOST: dict[str, Any] = {"host": True, "exact": True}


def _named_iterator(
    store: ResourceStore, node_name: str, *, shared_name: str, container: str, output_types: Any, output_shapes: Any
) -> Any:
    found = store.named(container, shared_name or node_name, lambda: IteratorResource(output_types, output_shapes))
    found.require_fit(output_types, output_shapes)
    return found


for _name in ("Iterator", "IteratorV2"):
    op(name=_name, creates=True, **_HANDLE)(_named_iterator)


@op(creates=True, **_HANDLE)
def OneShotIterator(
    store: ResourceStore,
    node_name: str,
    *,
    dataset_factory: FuncGraph,
    output_types: Any,
    output_shapes: Any,
    container: str = "",
    shared_name: str = "",
) -> Any:
    def factory() -> Source:
        return as_source(bound(dataset_factory, [])([]), "dataset_factory")

    return store.named(
        container, shared_name or node_name, lambda: IteratorResource(output_types, output_shapes, factory)
    )


def _anonymous_iterator(*, output_types: Any, output_shapes: Any) -> IteratorResource:
    return IteratorResource(output_types, output_shapes)


for _name in ("AnonymousIterator", "AnonymousIteratorV3"):
    op(name=_name, stateful=True, **_HANDLE, **_HOST)(_anonymous_iterator)


@op(inputs="dataset: variant, iterator: resource", **_HOST)
def MakeIterator(dataset: Source, iterator: IteratorResource) -> None:
    iterator.start(dataset)


def _element_op(inputs: str, attrs: str = "", **more: Any) -> Any:
    """Declares an op that gives the components of one element, and has no gradient."""
    declare = op(
        inputs=inputs,
        outputs="components: output_types",
        attrs=f"{ELEMENT_ATTRS}; {attrs}",
        shape=lambda *_, output_shapes: list(output_shapes),
        stateful=True,
        **_HOST,
        **more,
    )
    return lambda kernel: declare(kernel).no_gradient()


def _get_next(iterator: IteratorResource) -> Element:
    if (element := iterator.next()) is None:
        raise errors.OutOfRangeError(None, None, "End of sequence")
    return element


for _name in ("IteratorGetNext", "IteratorGetNextSync"):
    _element_op("iterator: resource", name=_name)(_get_next)


@op(inputs="iterator: resource", outputs="optional: variant", attrs=ELEMENT_ATTRS, shape=lambda _: (), **_HOST)
def IteratorGetNextAsOptional(iterator: IteratorResource) -> OptionalValue:
    return OptionalValue(iterator.next())


IteratorGetNextAsOptional.no_gradient()


@op(inputs="resource_handle: resource", outputs="string_handle: string", shape=lambda _: (), **_HOST)
def IteratorToStringHandle(iterator: IteratorResource) -> Array:
    _by_handle[iterator.handle] = iterator
    return np.array(iterator.handle, object)


def _from_string_handle(handle: Array, *, output_types: Any, output_shapes: Any) -> IteratorResource:
    if (iterator := _by_handle.get(scalar(handle, "string_handle"))) is None:
        raise invalid(f"Could not parse {handle.item()!r} as the handle of an iterator: use its string_handle().")
    iterator.require_fit(output_types, output_shapes)
    return iterator


for _name in ("IteratorFromStringHandle", "IteratorFromStringHandleV2"):
    op(
        name=_name,
        inputs="string_handle: string",
        outputs="resource_handle: resource",
        attrs="output_types: list(type) = []; output_shapes: list(shape) = []",
        shape=lambda _: (),
        stateful=True,
        **_HOST,
    )(_from_string_handle)


@op(
    inputs="input_dataset: variant",
    outputs="cardinality: int64",
    attrs="cardinality_options: string = ''",
    shape=lambda _: (),
    **_HOST,
)
def DatasetCardinality(source: Source) -> Array:
    return np.array(source.count, np.int64)


@_element_op("dataset: variant", METADATA)
def DatasetToSingleElement(source: Source) -> Element:
    found = list(itertools.islice(source.open(Run()), 2))
    if len(found) != 1:
        raise invalid("Dataset had more than one element." if found else "Dataset was empty.")
    return found[0]


@_element_op(
    "input_dataset: variant, initial_state: Tstate, other_arguments: Targuments",
    f"Tstate: list(type); Targuments: list(type); use_inter_op_parallelism: bool = True; {METADATA}",
)
def ReduceDataset(source: Source, total: Element, captured: Element, *, f: FuncGraph) -> Element:
    function, run = bound(f, captured), Run()
    for element in source.open(run):
        run.check()
        total = function([*total, *element])
    return total


@_element_op("dataset: variant, index: int64")
def GetElementAtIndex(source: Source, index: Array) -> Element:
    place = scalar(index, "index")
    if source.at is None or source.count < -1:
        raise errors.FailedPreconditionError(None, None, "This dataset does not support random access.")
    if place < 0 or 0 <= source.count <= place:
        raise errors.OutOfRangeError(None, None, f"Index out of range [0, {source.count}):{place}")
    return source.at(place)
