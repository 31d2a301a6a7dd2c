"""Elements of datasets: nests of tensors and composite tensors, their specs, and their flat encodings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from tfcompat._src.composites import tensor_spec, type_spec
from tfcompat._src.composites.composite import is_composite
from tfcompat._src.composites.sparse_tensor import SparseTensor, SparseTensorSpec, is_sparse
from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorOperators
from tfcompat._src.ops.control_flow.tensor_array import TensorArray, TensorArraySpec
from tfcompat._src.ops.ragged.ragged_tensor import as_dense_or_ragged
from tfcompat._src.ops.ragged.spec import RaggedTensorSpec
from tfcompat._src.ops.ragged.value import RaggedTensorValue
from tfcompat._src.types import data_nest
from tfcompat._src.types.shapes import TensorShape

if TYPE_CHECKING:
    from tfcompat._src.composites.type_spec import TypeSpec
    from tfcompat._src.data.dataset import DatasetV2
    from tfcompat._src.data.iterators import IteratorBase
    from tfcompat._src.types.dtypes import DTypeLike
    from tfcompat._src.types.nest import Nest
    from tfcompat._src.types.shapes import ShapeLike


@type_spec.register("tf.NoneTensorSpec")
class NoneTensorSpec(type_spec.BatchableTypeSpec):
    """The type of a None in an element."""

    @property
    def value_type(self) -> type:
        return type(None)

    def _serialize(self) -> tuple[object, ...]:
        return ()

    @property
    def _component_specs(self) -> list[TensorSpec]:
        return []

    def _to_components(self, value: object) -> list[Tensor]:
        return []

    def _from_components(self, components: object) -> None:
        return None

    def _batch(self, batch_size: int | None = None) -> Self:
        return self

    def _unbatch(self) -> Self:
        return self

    _to_legacy_output_types = _to_legacy_output_shapes = _to_legacy_output_classes = _unbatch  # type: ignore[assignment]


def _composite_spec(value: Any) -> TypeSpec | None:
    """The spec of a leaf that does not become a dense tensor."""
    if value is None:
        return NoneTensorSpec()
    if isinstance(value, TensorArray):
        return TensorArraySpec.from_value(value)
    first = value
    while isinstance(first, list) and first:
        first = first[0]
    is_special = is_composite(first) or is_sparse(first) or isinstance(first, RaggedTensorValue)
    return tensor_spec.type_spec_from_value(value) if is_special else None


def _normalized(value: Any, wanted: TypeSpec | None, name: str) -> Any:
    spec = _composite_spec(value)
    if isinstance(spec, SparseTensorSpec):
        return SparseTensor.from_value(value)
    if isinstance(spec, RaggedTensorSpec) or isinstance(wanted, RaggedTensorSpec):
        return as_dense_or_ragged(value)
    if spec is not None:
        return spec._from_components(spec._to_components(value)) if isinstance(value, list) else value
    tensor = convert(value, getattr(wanted, "dtype", None), name)
    return convert(tensor, tensor.dtype.base_dtype)


def normalize_element(element: object, element_signature: Nest[TypeSpec] | None = None) -> Any:
    """The element with each leaf as a tensor or a composite tensor. A list is a leaf."""
    if element_signature is None:
        leaves = data_nest.flatten(element)
        specs, layout = [None] * len(leaves), element
    else:
        leaves = data_nest.flatten_up_to(element_signature, element)
        specs, layout = data_nest.flatten(element_signature), element_signature
    with op_scope("normalize_element"):
        done = [_normalized(leaf, spec, f"component_{i}") for i, (leaf, spec) in enumerate(zip(leaves, specs))]
    return data_nest.pack_sequence_as(layout, done)


def type_spec_from_value(element: object, use_fallback: bool = True) -> Any:
    def spec_of(leaf: object) -> TypeSpec:
        if isinstance(leaf, TensorOperators):
            return TensorSpec(leaf.shape, leaf.dtype.base_dtype)
        return _composite_spec(leaf) or tensor_spec.type_spec_from_value(leaf)

    return data_nest.map_structure(spec_of, element)


def get_flat_tensor_specs(element_spec: Nest[TypeSpec]) -> list[Any]:
    return [flat for spec in data_nest.flatten(element_spec) for flat in spec._flat_tensor_specs]


def get_flat_tensor_shapes(element_spec: Nest[TypeSpec]) -> list[TensorShape]:
    return [spec.shape for spec in get_flat_tensor_specs(element_spec)]


def get_flat_tensor_types(element_spec: Nest[TypeSpec]) -> list[Any]:
    return [spec.dtype for spec in get_flat_tensor_specs(element_spec)]


def flat_attrs(element_spec: Nest[TypeSpec]) -> dict[str, Any]:
    """The attributes by which an op knows its elements."""
    specs = get_flat_tensor_specs(element_spec)
    return {"output_types": tuple(spec.dtype for spec in specs), "output_shapes": tuple(spec.dims for spec in specs)}


def _encoded(element_spec: Nest[TypeSpec], element: object, method: str) -> list[Any]:
    data_nest.assert_same_structure(element_spec, element)
    pairs = zip(data_nest.flatten(element_spec), data_nest.flatten(element))
    return [tensor for spec, leaf in pairs for tensor in getattr(spec, method)(leaf)]


def to_tensor_list(element_spec: Nest[TypeSpec], element: object) -> list[Any]:
    return _encoded(element_spec, element, "_to_tensor_list")


def to_batched_tensor_list(element_spec: Nest[TypeSpec], element: object) -> list[Any]:
    return _encoded(element_spec, element, "_to_batched_tensor_list")


def _decoded(element_spec: Nest[TypeSpec], tensors: Sequence[Any], method: str) -> Any:
    specs, remaining = data_nest.flatten(element_spec), iter(tensors)
    counts = [len(spec._flat_tensor_specs) for spec in specs]
    if sum(counts) != len(tensors):
        raise ValueError(f"Expected {sum(counts)} tensors but got {len(tensors)}.")
    leaves = [getattr(spec, method)([next(remaining) for _ in range(count)]) for spec, count in zip(specs, counts)]
    return data_nest.pack_sequence_as(element_spec, leaves)


def from_tensor_list(element_spec: Nest[TypeSpec], tensor_list: Sequence[Any]) -> Any:
    return _decoded(element_spec, tensor_list, "_from_tensor_list")


def from_compatible_tensor_list(element_spec: Nest[TypeSpec], tensor_list: Sequence[Any]) -> Any:
    return _decoded(element_spec, tensor_list, "_from_compatible_tensor_list")


def are_compatible(spec1: Nest[TypeSpec], spec2: Nest[TypeSpec]) -> bool:
    try:
        data_nest.assert_same_structure(spec1, spec2)
    except (TypeError, ValueError):
        return False
    pairs = zip(data_nest.flatten(spec1), data_nest.flatten(spec2))
    return all(a.is_compatible_with(b) and b.is_compatible_with(a) for a, b in pairs)


def common_spec(spec1: Nest[TypeSpec], spec2: Nest[TypeSpec]) -> Nest[TypeSpec]:
    """The most specific spec that covers both; TypeError if there is none."""

    def common(a: TypeSpec, b: TypeSpec) -> TypeSpec:
        if (found := a.most_specific_common_supertype([b])) is None:
            raise TypeError(f"No common supertype of {a} and {b}.")
        return found

    try:
        return data_nest.map_structure(common, spec1, spec2)
    except ValueError as error:
        raise TypeError(str(error)) from None


def batched(element_spec: Nest[TypeSpec], size: int | None) -> Nest[TypeSpec]:
    def batch(spec: Any) -> Any:
        if not hasattr(spec, "_batch"):
            raise TypeError(f"Elements of type {spec} cannot be batched.")
        return spec._batch(size)

    return data_nest.map_structure(batch, element_spec)


def unbatched(element_spec: Nest[TypeSpec]) -> Nest[TypeSpec]:
    return data_nest.map_structure(lambda spec: spec._unbatch(), element_spec)


def convert_legacy_structure(
    output_types: Nest[DTypeLike | TypeSpec],
    output_shapes: Nest[ShapeLike | TypeSpec] | None = None,
    output_classes: Nest[type | TypeSpec] | None = None,
) -> Nest[TypeSpec]:
    """The spec that TensorFlow 1's three nests of types, shapes and classes stand for."""
    types = data_nest.flatten(output_types)
    shapes, classes = (
        [default] * len(types) if given is None else data_nest.flatten_up_to(output_types, given)
        for given, default in ((output_shapes, None), (output_classes, Tensor))
    )

    def spec_of(dtype: Any, shape: Any, kind: Any) -> TypeSpec:
        if isinstance(kind, type_spec.TypeSpec):
            return kind
        if issubclass(kind, (SparseTensor, Tensor)):
            return (TensorSpec if issubclass(kind, Tensor) else SparseTensorSpec)(shape, dtype)
        raise TypeError(f"Could not build a structure for output class {kind.__name__}.")

    return data_nest.pack_sequence_as(output_types, list(map(spec_of, types, shapes, classes)))


def get_structure(dataset_or_iterator: DatasetV2 | IteratorBase) -> Any:
    """The `element_spec` of a dataset or an iterator. TypeError for anything that has none."""
    try:
        return dataset_or_iterator.element_spec
    except AttributeError:
        raise TypeError(f"Expected a dataset or an iterator, but got {type(dataset_or_iterator)}.") from None


def _legacy(holder: DatasetV2 | IteratorBase, what: str) -> Any:
    return data_nest.map_structure(lambda spec: getattr(spec, f"_to_legacy_output_{what}")(), get_structure(holder))


def get_legacy_output_types(dataset_or_iterator: DatasetV2 | IteratorBase) -> Any:
    """The dtype of each part of an element, nested as the element is."""
    return _legacy(dataset_or_iterator, "types")


def get_legacy_output_shapes(dataset_or_iterator: DatasetV2 | IteratorBase) -> Any:
    """The static shape of each part of an element, nested as the element is."""
    return _legacy(dataset_or_iterator, "shapes")


def get_legacy_output_classes(dataset_or_iterator: DatasetV2 | IteratorBase) -> Any:
    """The class of each part of an element, such as `Tensor` or `SparseTensor`, nested as the element is."""
    return _legacy(dataset_or_iterator, "classes")


class LegacyStructure:
    """TensorFlow 1's view of `element_spec`."""

    output_types = property(get_legacy_output_types)
    output_shapes = property(get_legacy_output_shapes)
    output_classes = property(get_legacy_output_classes)
