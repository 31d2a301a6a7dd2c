"""Iterator resources, and the ops that consume a dataset."""

import itertools
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfcompat._src.data.kernels.cursors import Cursor, Element, Order, Run
from tfcompat._src.data.kernels.source import ELEMENT_ATTRS, METADATA, Source, as_source, bound, require_fit, scalar
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.registry import op
from tfcompat._src.ops.control_flow.kernels.optionals import OptionalValue
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array, Dims, Opaque
from tfcompat._src.types.cell import ResourceStore
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

_by_handle: weakref.WeakValueDictionary[bytes, "IteratorResource"] = weakref.WeakValueDictionary()
_serial_numbers = itertools.count()


class IteratorResource(Opaque):
    """A position in a dataset. A one-shot iterator has a `factory`, which gives the dataset on first use."""

    def __init__(self, types: Sequence[DType], shapes: Sequence[Dims], factory: Callable[[], Source] | None = None):
        self.types, self.shapes, self._factory = types, shapes, factory
        self.handle = f"iterator_{next(_serial_numbers)}".encode()
        self.source: Source | None = None
        self.run: Run | None = None
        self.lock = threading.RLock()
        self._cursor: Cursor[Element] | None = None

    def require_fit(self, types: Sequence[DType] | None, shapes: Sequence[Dims] | None) -> None:
        require_fit(self.types, self.shapes, types, shapes)

    def new_run(self, source: Source, order: Order | None = None) -> Run:
        return source.new_run(order, is_one_shot=self._factory is not None)

    def start(self, source: Source, order: Order | None = None) -> None:
        self.require_fit(source.types, source.shapes)
        self.release()
        with self.lock:
            run = self.new_run(source, order)
            self.go_on(source, run, source.open(run))

    def go_on(self, source: Source, run: Run, elements: Cursor[Element]) -> None:
        """Takes this pass in place of its own."""
        self.release()
        self.source, self.run, self._cursor = source, run, elements

    def started(self) -> tuple[Source, Run, Cursor[Element]]:
        with self.lock:
            if self.run is None and self._factory is not None:
                self.start(self._factory())
            source, run, elements = self.source, self.run, self._cursor
            if source is None or run is None or elements is None:
                if run is not None:
                    run.check()
                raise errors.FailedPreconditionError(
                    None,
                    None,
                    "GetNext() failed because the iterator has not been initialized. Ensure that you have run the "
                    "initializer operation for this iterator before getting the next element.",
                )
            return source, run, elements

    def next(self) -> Element | None:
        with self.lock:
            return next(self._cursor or self.started()[2], None)

    def release(self) -> None:
        if self.run is not None:
            self.run.cancel()
        self._cursor = None

    def __del__(self) -> None:
        self.release()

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
    found = list(itertools.islice(source.open(source.new_run()), 2))
    if len(found) != 1:
        raise invalid("Dataset had more than one element." if found else "Dataset was empty.")
    return found[0]


@_element_op(
    "input_dataset: variant, initial_state: Tstate, other_arguments: Targuments",
    f"Tstate: list(type); Targuments: list(type); use_inter_op_parallelism: bool = True; {METADATA}",
)
def ReduceDataset(source: Source, total: Element, captured: Element, *, f: FuncGraph) -> Element:
    function, run = bound(f, captured), source.new_run()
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
