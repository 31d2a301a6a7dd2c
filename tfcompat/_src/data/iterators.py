"""Iterators over datasets: TensorFlow 2's, which owns its resource, and the four kinds of TensorFlow 1."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tfcompat._src.composites import type_spec
from tfcompat._src.composites.composite import CompositeTensor
from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.data import positions, stages, structure
from tfcompat._src.data.optional import Optional
from tfcompat._src.graph import context, op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.graph_collections import add_to_collection
from tfcompat._src.graph.pruning import Needed
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import EagerTensor, Tensor
from tfcompat._src.ops.control_flow.kernels.optionals import OptionalValue
from tfcompat._src.ops.random import random_seed
from tfcompat._src.runtime.execute import lifting
from tfcompat._src.types import data_nest, dtypes, nest
from tfcompat._src.variables.trackable import Trackable

if TYPE_CHECKING:
    from tfcompat._src.composites.type_spec import TypeSpec
    from tfcompat._src.data.dataset import DatasetV2
    from tfcompat._src.graph.graph import Operation
    from tfcompat._src.graph.tensor import TensorLike
    from tfcompat._src.types.dtypes import DTypeLike
    from tfcompat._src.types.nest import Nest
    from tfcompat._src.types.shapes import ShapeLike

GLOBAL_ITERATORS = "iterators"
_MOST_CALLS_IN_GRAPHS = 1000


class IteratorBase(structure.LegacyStructure, Trackable):
    """Gets elements from an iterator resource."""

    _LEGACY_SAVEABLE_NAME = "ITERATOR"
    _iterator_resource: Any
    _element_spec: Any
    _dataset: Any = None

    @property
    def element_spec(self) -> Any:
        """The spec of each part of an element, nested as the element is."""
        return self._element_spec

    def get_next(self, name: str | None = None) -> Any:
        """The next element; an OutOfRangeError at the end."""
        flat = raw.IteratorGetNext(self._iterator_resource, name=name, **structure.flat_attrs(self._element_spec))
        return structure.from_compatible_tensor_list(self._element_spec, flat if isinstance(flat, list) else [])

    def get_next_as_optional(self) -> Optional:
        """The next element as an `Optional`, which is empty at the end."""
        attrs = structure.flat_attrs(self._element_spec)
        return Optional(raw.IteratorGetNextAsOptional(self._iterator_resource, **attrs), self._element_spec)

    def _position(self) -> Tensor:
        policy = self._dataset and self._dataset.options().experimental_external_state_policy
        return positions.serialized(self._iterator_resource, policy)

    def _serialize_to_tensors(self) -> dict[str, Any]:
        return {"_STATE": self._position()}

    def _restore_from_tensors(self, restored_tensors: dict[str, Any]) -> Operation:
        return positions.restore(self._iterator_resource, restored_tensors["_STATE"])


class OwnedIterator(IteratorBase, CompositeTensor):
    """What `iter(dataset)` gives, eagerly and in functions. Its threads and files go when it does."""

    _calls_in_graphs = 0

    def __init__(
        self,
        dataset: DatasetV2 | None = None,
        components: Sequence[Tensor] | None = None,
        element_spec: Nest[TypeSpec] | None = None,
    ) -> None:
        if dataset is None:
            if components is None or element_spec is None:
                raise ValueError(
                    "When `dataset` is not provided, both `components` and `element_spec` must be specified."
                )
            self._element_spec, (self._iterator_resource,) = element_spec, components
        elif components is not None or element_spec is not None:
            raise ValueError("When `dataset` is provided, `element_spec` and `components` must not be specified.")
        else:
            self._dataset, self._element_spec = dataset, dataset.element_spec
            self._iterator_resource = raw.AnonymousIteratorV3(**structure.flat_attrs(self._element_spec))
            raw.MakeIterator(dataset._variant_tensor, self._iterator_resource)
        spec = self._element_spec
        self._types = structure.get_flat_tensor_types(spec)
        self._is_single = type(spec) is TensorSpec
        self._is_dense = all(type(part) is TensorSpec for part in data_nest.flatten(spec))
        self._is_plain_tuple = type(spec) is tuple and all(type(part) is TensorSpec for part in spec)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if not context.executing_eagerly():
            self._calls_in_graphs += 1
            if self._calls_in_graphs > _MOST_CALLS_IN_GRAPHS:
                raise ValueError(
                    "A Python loop over a dataset never ends while a graph is being built. Use a `for` statement in a "
                    "function that AutoGraph converts, or `Dataset.reduce`."
                )
            return self.get_next()
        if (element := self._iterator_resource.array.next()) is None:
            raise StopIteration
        if self._is_single:
            return EagerTensor(element[0], self._types[0])
        tensors = tuple(map(EagerTensor, element, self._types))
        if self._is_dense:
            return tensors if self._is_plain_tuple else data_nest.pack_sequence_as(self._element_spec, tensors)
        return structure.from_compatible_tensor_list(self._element_spec, tensors)

    next = __next__

    def get_next_as_optional(self) -> Optional:
        if not context.executing_eagerly():
            return super().get_next_as_optional()
        value = OptionalValue(self._iterator_resource.array.next())
        return Optional(EagerTensor(value, dtypes.variant), self._element_spec)

    def _next_internal(self) -> Any:
        return self.get_next()

    @property
    def _type_spec(self) -> IteratorSpec:
        return IteratorSpec(self._element_spec)


@type_spec.register("tf.data.IteratorSpec")
class IteratorSpec(type_spec.TypeSpec):
    """The type of an iterator over elements of `element_spec`, as in a function's `input_signature`."""

    def __init__(self, element_spec: Nest[TypeSpec]) -> None:
        self._element_spec = element_spec

    @staticmethod
    def from_value(value: IteratorBase) -> IteratorSpec:
        return IteratorSpec(value.element_spec)

    @property
    def value_type(self) -> type:
        return OwnedIterator

    def _serialize(self) -> tuple[object, ...]:
        return (self._element_spec,)

    @property
    def _component_specs(self) -> tuple[TensorSpec]:
        return (TensorSpec([], dtypes.resource),)

    def _to_components(self, value: OwnedIterator) -> tuple[Tensor]:
        return (value._iterator_resource,)

    def _from_components(self, components: Sequence[Tensor]) -> OwnedIterator:
        return OwnedIterator(components=components, element_spec=self._element_spec)


class NumpyIterator(Trackable):
    """Gives each element with its tensors as NumPy arrays, which are read-only."""

    def __init__(self, dataset: DatasetV2) -> None:
        self._iterator = OwnedIterator(dataset)
        self._track_trackable(self._iterator, "iterator")

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        def as_numpy(value: Any) -> Any:
            if isinstance(value, SparseTensor):
                zero = b"" if value.dtype is dtypes.string else np.zeros((), value.dtype.numpy)
                value = raw.SparseToDense(value.indices, value.dense_shape, value.values, zero, validate_indices=False)
            if isinstance(value, EagerTensor):
                return np.asarray(value, copy=False)[()]
            return value.numpy() if hasattr(value, "numpy") else value

        return nest.map_structure(as_numpy, next(self._iterator))

    next = __next__

    def save(self) -> Tensor:
        """The position as a tensor, for `restore`."""
        return self._iterator._position()

    def restore(self, state: TensorLike) -> Operation:
        """Goes back to a position that `save` gave."""
        return positions.restore(self._iterator._iterator_resource, state)


class Iterator(IteratorBase):
    """TensorFlow 1's iterator: a resource in a graph, which `get_next` reads in each `Session.run`."""

    def __init__(
        self,
        iterator_resource: Tensor,
        initializer: Operation | None,
        output_types: Any,
        output_shapes: Any,
        output_classes: Any,
    ) -> None:
        if output_types is None or output_shapes is None or output_classes is None:
            raise ValueError("All of `output_types`, `output_shapes`, and `output_classes` must be specified.")
        self._iterator_resource, self._initializer = iterator_resource, initializer
        self._element_spec = structure.convert_legacy_structure(output_types, output_shapes, output_classes)
        self._string_handle = raw.IteratorToStringHandle(iterator_resource)
        add_to_collection(GLOBAL_ITERATORS, iterator_resource)

    @staticmethod
    def _of(resource: Tensor, initializer: Operation | None, spec: Nest[TypeSpec]) -> Iterator:
        return Iterator(resource, initializer, spec, spec, spec)  # a spec may stand for its own class

    @staticmethod
    def from_structure(
        output_types: Nest[DTypeLike],
        output_shapes: Nest[ShapeLike] | None = None,
        shared_name: str | None = None,
        output_classes: Nest[type] | None = None,
    ) -> Iterator:
        """An iterator that `make_initializer` points at any dataset of this structure."""
        spec = structure.convert_legacy_structure(output_types, output_shapes, output_classes)
        resource = raw.IteratorV2(shared_name=shared_name or "", container="", **structure.flat_attrs(spec))
        return Iterator._of(resource, None, spec)

    @staticmethod
    def from_string_handle(
        string_handle: TensorLike,
        output_types: Nest[DTypeLike],
        output_shapes: Nest[ShapeLike] | None = None,
        output_classes: Nest[type] | None = None,
    ) -> Iterator:
        """An iterator that stands for whichever one's `string_handle()` is fed."""
        spec = structure.convert_legacy_structure(output_types, output_shapes, output_classes)
        resource = raw.IteratorFromStringHandleV2(convert(string_handle, dtypes.string), **structure.flat_attrs(spec))
        return Iterator._of(resource, None, spec)

    @property
    def initializer(self) -> Operation:
        """The op that starts a pass. A one-shot iterator has none and raises ValueError."""
        if self._initializer is None:
            raise ValueError(
                "The iterator does not have an initializer. This means it was likely created using "
                "`make_one_shot_iterator()`. For an initializable iterator, use `make_initializable_iterator()`."
            )
        return self._initializer

    def make_initializer(self, dataset: DatasetV2, name: str | None = None) -> Operation:
        """An op that starts this iterator on `dataset`. TypeError if its elements do not fit."""
        types, shapes = structure.get_legacy_output_types(dataset), structure.get_legacy_output_shapes(dataset)
        classes = structure.get_legacy_output_classes(dataset)
        data_nest.assert_same_structure(self.output_types, types)
        if data_nest.flatten(self.output_classes) != data_nest.flatten(classes):
            raise TypeError(
                f"Expected output classes {self.output_classes!r} but got dataset with output classes {classes!r}."
            )
        if data_nest.flatten(self.output_types) != data_nest.flatten(types):
            raise TypeError(f"Expected output types {self.output_types!r} but got dataset with output types {types!r}.")
        if not all(a.is_compatible_with(b) for a, b in zip(*map(data_nest.flatten, (self.output_shapes, shapes)))):
            raise TypeError(
                f"Expected output shapes compatible with {self.output_shapes!r} but got dataset with output shapes "
                f"{shapes!r}."
            )
        with op_scope(name, "make_initializer") as scope:
            return raw.MakeIterator(stages.as_written(dataset), self._iterator_resource, name=scope)

    def string_handle(self, name: str | None = None) -> Tensor:
        """A string tensor whose value, fed to `from_string_handle`, selects this iterator."""
        return self._string_handle if name is None else raw.IteratorToStringHandle(self._iterator_resource, name=name)


def _require_default_graph(dataset: DatasetV2) -> None:
    graph = getattr(dataset._variant_tensor, "graph", None)
    if graph is not context.get_default_graph() and not context.inside_function():
        raise ValueError(
            f"The graph {context.get_default_graph()} of the iterator is different from the graph {graph} the dataset: "
            f"{dataset._variant_tensor} was created in. Make the iterator in the graph that the dataset was made in."
        )


def make_initializable_iterator(dataset: DatasetV2, shared_name: str | None = None) -> Iterator:
    """An iterator that starts over whenever its `initializer` is run, which is when placeholders are fed.

    It raises RuntimeError under eager execution.
    """
    if context.executing_eagerly():
        raise RuntimeError(
            "`make_initializable_iterator()` is not supported in eager mode. Use Python-style iteration."
        )
    _require_default_graph(dataset)
    spec = dataset.element_spec
    resource = raw.IteratorV2(shared_name=shared_name or "", container="", **structure.flat_attrs(spec))
    op_count.add(3)  # 1.15 applies the options with ops
    return Iterator._of(resource, raw.MakeIterator(dataset._variant_tensor, resource), spec)


def make_one_shot_iterator(dataset: DatasetV2) -> Iterator | OwnedIterator:
    """An iterator that needs no initializer, over a dataset that depends on no placeholder or variable."""
    if context.executing_eagerly() or context.executing_eagerly_outside_functions():
        return OwnedIterator(dataset)
    _require_default_graph(dataset)
    for node in Needed((), with_control_inputs=False).add([dataset._variant_tensor]).nodes:
        if node.binding.op.is_variable or node.type == "Placeholder":
            raise ValueError(
                f"Cannot capture a {'placeholder' if node.type == 'Placeholder' else 'stateful node'} "
                f"(name:{node.name}, type:{node.type}) by value: `make_one_shot_iterator()` does not support datasets "
                "that capture stateful objects or placeholders. Use `make_initializable_iterator()` instead."
            )
    random_seed.get_seed(None)  # TensorFlow uses one up here, which shifts the seeds of later random ops
    factory = FuncGraph("_make_dataset", ordered=False)
    with factory.as_default():
        factory.outputs = lifting.copy_subgraph([dataset._variant_tensor], {})
    resource = raw.OneShotIterator(dataset_factory=factory, **structure.flat_attrs(dataset.element_spec))
    return Iterator._of(resource, None, dataset.element_spec)


def get_next_as_optional(iterator: IteratorBase) -> Optional:
    """The iterator's next element as an `Optional`, which is empty at the end."""
    return iterator.get_next_as_optional()  # type: ignore[no-any-return]


class EagerIterator(OwnedIterator):
    """`tf.contrib.eager.Iterator`."""

    def __init__(self, dataset: DatasetV2) -> None:
        if not context.executing_eagerly():
            raise RuntimeError("This iterator needs eager execution. In a graph, use make_one_shot_iterator().")
        super().__init__(dataset)
