"""Batches of every kind: plain, padded, ragged, sparse and bucketed, and their reverse."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat._src.composites.sparse_tensor import SparseTensorSpec
from tfcompat._src.composites.tensor_spec import TensorSpec
from tfcompat._src.data import stages, structure
from tfcompat._src.data.functions import ElementFunction
from tfcompat._src.data.stages import int64
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.shape_rules import known_int, known_value, shape_value
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.ragged.ragged_tensor import RaggedTensor
from tfcompat._src.ops.ragged.spec import RaggedTensorSpec
from tfcompat._src.types import data_nest, dtypes
from tfcompat._src.types.shapes import TensorShape

if TYPE_CHECKING:
    from tfcompat._src.composites.type_spec import TypeSpec
    from tfcompat._src.data.dataset import DatasetV2
    from tfcompat._src.graph.tensor import TensorLike
    from tfcompat._src.types.dtypes import DTypeLike
    from tfcompat._src.types.nest import Nest
    from tfcompat._src.types.shapes import ShapeLike


def _sizing(batch_size: TensorLike, drop_remainder: TensorLike) -> tuple[Any, Any, int | None]:
    """The two inputs, and the size that every batch is known to have."""
    size, drops = int64(batch_size, "batch_size"), convert(drop_remainder, dtypes.bool, "drop_remainder")
    known = known_int(size) if known_value(drops) and size.dims == () else None
    return size, drops, None if known is None or known < 0 else known


def batch(dataset: DatasetV2, batch_size: TensorLike, drop_remainder: TensorLike, name: str | None) -> DatasetV2:
    size, drops, known = _sizing(batch_size, drop_remainder)
    spec = structure.batched(dataset.element_spec, known)
    result = stages.derive(dataset, raw.BatchDatasetV2, size, drops, spec=spec, name=name)
    result._batch_size, result._drop_remainder = size, drops
    return result


def _padded_shape(given: Any, spec: TensorSpec) -> tuple[Any, TensorShape]:
    """One component's padded shape, as an input and as what is known of it."""
    try:
        shape = TensorShape([None if size == -1 else size for size in given] if isinstance(given, list) else given)
        tensor = int64(np.array([-1 if size is None else size for size in shape.as_list()], np.int64), "padded_shape")
    except (TypeError, ValueError, NotImplementedError) as error:
        if isinstance(given, (list, tuple)):
            given = [-1 if size is None else size for size in given]
        tensor = convert(given, hint=dtypes.int64)
        if tensor.dims is not None and len(tensor.dims) != 1:
            raise ValueError(
                f"Padded shape {given} must be a `tf.int64` vector tensor, but its shape was {tensor.shape}."
            ) from error
        if tensor.dtype is not dtypes.int64:
            raise TypeError(
                f"Padded shape {given} must be a `tf.int64` vector tensor, but its element type was "
                f"{tensor.dtype.name}."
            ) from error
        values = known_value(tensor)
        shape = TensorShape(shape_value(tensor) if values is None else [None if x < 0 else x for x in values.tolist()])
    wanted, own = shape.static, spec.dims
    if wanted is not None and own is not None:
        if len(wanted) != len(own) or any(a is not None and b is not None and a < b for a, b in zip(wanted, own)):
            raise ValueError(
                f"The padded shape {shape} is not compatible with the shape {spec.shape} of the corresponding input "
                "component."
            )
    return tensor, shape


def _padding(given: TensorLike | None, dtype: dtypes.DType) -> Tensor:
    if given is None:
        if dtype is dtypes.variant:
            raise TypeError("Unable to create default padding value for a component of type 'variant'.")
        given = b"" if dtype is dtypes.string else np.zeros((), dtype.numpy)
    value = convert(given, name="padding_value")
    if not value.shape.is_compatible_with([]):
        raise ValueError(f"Invalid `padding_values`. `padding_values` values should be scalars, but got {value.shape}.")
    if value.dtype is not dtype:
        raise TypeError(
            f"Invalid `padding_values`. `padding_values` values type {value.dtype} does not match type {dtype} of the "
            "corresponding input component."
        )
    return value


def _spread(values: Nest[TensorLike | None], layout: Nest[TypeSpec]) -> list[Any]:
    """A value for each leaf of `layout`, where one value may stand for a whole part of it."""
    if not data_nest.is_nested(values):
        return [values] * len(data_nest.flatten(layout))
    parts = zip(data_nest.flatten(values), data_nest.flatten_up_to(values, layout))
    return [value for value, part in parts for _ in data_nest.flatten(part)]


def padded_batch(
    dataset: DatasetV2,
    batch_size: TensorLike,
    shapes: Nest[ShapeLike | TensorLike] | None,
    values: Nest[TensorLike | None],
    drop_remainder: TensorLike,
    name: str | None,
) -> DatasetV2:
    layout, specs = dataset.element_spec, data_nest.flatten(dataset.element_spec)
    for index, spec in enumerate(specs):
        if hasattr(spec, "element_spec"):
            raise TypeError("`padded_batch` is not supported for datasets of datasets")
        if not isinstance(spec, TensorSpec):
            raise TypeError(
                "`padded_batch` is only supported for datasets that produce tensor elements but type spec of elements "
                f"in the input dataset is not a subclass of TensorSpec: `{spec}`."
            )
        if shapes is None and spec.dims is None:
            raise ValueError(f"You must provide `padded_shapes` argument because component {index} has unknown rank.")
    given = [spec.shape for spec in specs] if shapes is None else data_nest.flatten_up_to(layout, shapes)
    padded = list(map(_padded_shape, given, specs))
    fill = _spread(values, layout)
    paddings = [_padding(value, spec.dtype) for value, spec in zip(fill, specs)]
    size, drops, known = _sizing(batch_size, drop_remainder)
    leaves = [TensorSpec(shape, spec.dtype)._batch(known) for (_, shape), spec in zip(padded, specs)]
    inputs = size, [tensor for tensor, _ in padded], paddings, drops
    spec = data_nest.pack_sequence_as(layout, leaves)
    result = stages.derive(dataset, raw.PaddedBatchDatasetV2, *inputs, spec=spec, name=name)
    result._batch_size, result._drop_remainder = size, drops
    return result


def _recoded(dataset: DatasetV2, spec: Nest[TypeSpec], encode: Callable[[Any, Any], list[Any]]) -> DatasetV2:
    """The same elements, in the flat form that `encode` gives them for `spec`."""
    function = ElementFunction(
        lambda *parts: parts if type(dataset.element_spec) is tuple else parts[0],
        "Dataset.map",
        dataset.element_spec,
        lambda element: (spec, encode(spec, element)),
    )
    return stages.derive(
        dataset, raw.MapDataset, function.captured, spec=spec, f=function.graph, preserve_cardinality=True
    )


def _is_dense(dataset: DatasetV2) -> bool:
    return all(isinstance(spec, TensorSpec) for spec in data_nest.flatten(dataset.element_spec))


def ragged_batch(
    dataset: DatasetV2,
    batch_size: TensorLike,
    drop_remainder: TensorLike,
    row_splits_dtype: DTypeLike,
    name: str | None,
) -> DatasetV2:
    def as_row(spec: TypeSpec) -> TypeSpec:
        if not isinstance(spec, TensorSpec) or spec.dims is None or None not in spec.dims:
            return spec
        depth = max(axis for axis, size in enumerate(spec.dims) if size is None)
        return RaggedTensorSpec(spec.shape, spec.dtype, depth, row_splits_dtype)

    def as_ragged(spec: TypeSpec, value: object) -> object:
        if not (isinstance(spec, RaggedTensorSpec) and spec.ragged_rank and isinstance(value, Tensor)):
            return value
        return RaggedTensor.from_tensor(value, ragged_rank=spec.ragged_rank, row_splits_dtype=row_splits_dtype)

    def encode(spec: Nest[TypeSpec], element: object) -> list[Any]:
        return structure.to_tensor_list(spec, data_nest.map_structure(as_ragged, spec, element))

    rows = _recoded(dataset, data_nest.map_structure(as_row, dataset.element_spec), encode)
    return batch(rows, batch_size, drop_remainder, name)


def sparse_batch(dataset: DatasetV2, batch_size: TensorLike, row_shape: Any, name: str | None) -> DatasetV2:
    if not isinstance(dataset.element_spec, TensorSpec):
        raise TypeError(f"`sparse_batch` requires elements of a single component, but got {dataset.element_spec}.")
    if not isinstance(row_shape, Tensor):
        row_shape = [-1 if size is None else int(size) for size in getattr(row_shape, "static", row_shape)]
    sizes = int64(row_shape, "row_shape")
    values = known_value(sizes)
    dims = None if values is None else [None, *(None if size == -1 else size for size in values.ravel().tolist())]
    spec = SparseTensorSpec(dims, dataset.element_spec.dtype)
    return stages.derive(
        dataset, raw.DenseToSparseBatchDataset, int64(batch_size, "batch_size"), sizes, spec=spec, name=name
    )


def _row_by_row(dataset: DatasetV2) -> DatasetV2:
    return dataset if _is_dense(dataset) else _recoded(dataset, dataset.element_spec, structure.to_batched_tensor_list)


def _leading_sizes(dataset: DatasetV2) -> set[int]:
    shapes = [getattr(spec, "shape", TensorShape(None)).static for spec in data_nest.flatten(dataset.element_spec)]
    if () in shapes:
        raise ValueError("Cannot unbatch an input with scalar components: it is only supported for rank >= 1.")
    sizes = {dims[0] for dims in shapes if dims and dims[0] is not None}
    if len(sizes) > 1:
        raise ValueError(f"`unbatch()` is only supported if all components have the same batch size, not {sizes}.")
    return sizes


def unbatch(dataset: DatasetV2, name: str | None) -> DatasetV2:
    _leading_sizes(dataset)
    return stages.derive(
        _row_by_row(dataset), raw.UnbatchDataset, spec=structure.unbatched(dataset.element_spec), name=name
    )


def rebatch(dataset: DatasetV2, batch_size: TensorLike, drop_remainder: TensorLike, name: str | None) -> DatasetV2:
    sizes, drops = int64(batch_size, "batch_sizes"), convert(drop_remainder, dtypes.bool, "drop_remainder")
    if sizes.dims is not None and len(sizes.dims) > 1:
        raise ValueError(f"Invalid `batch_size`. Expected `batch_size` to be a scalar or a vector, not {batch_size!s}.")
    values, before, known = known_value(sizes), _leading_sizes(dataset), None
    if values is not None and len(distinct := set(values.ravel().tolist())) == 1 and (size := distinct.pop()) > 0:
        known = size if known_value(drops) or any(old % size == 0 for old in before) else None
    spec = structure.batched(structure.unbatched(dataset.element_spec), known)
    result = stages.derive(_row_by_row(dataset), raw.RebatchDatasetV2, sizes, drops, spec=spec, name=name)
    result._batch_size, result._drop_remainder = sizes, drops
    return result


def bucketed(
    dataset: DatasetV2,
    length_of: Callable[..., Any],
    boundaries: Sequence[int],
    batch_sizes: Sequence[int],
    to_boundary: bool,
    make_batch: Callable[[Any, Any, Any], Any],
    padded_shapes: Nest[ShapeLike | TensorLike] | None,
    name: str | None,
) -> DatasetV2:
    """Groups elements by length. `make_batch(window, size, padded_shapes)` batches each group."""
    if len(batch_sizes) != len(boundaries) + 1:
        raise ValueError(
            f"`len(bucket_batch_sizes)` must equal `len(bucket_boundaries) + 1` but `len(bucket_batch_sizes)="
            f"{len(batch_sizes)}` and `len(bucket_boundaries)={len(boundaries)}`."
        )
    layout = dataset.element_spec

    def bucket_of(*element: object) -> Tensor:
        length = raw.Cast(convert(length_of(*element)), DstT=dtypes.int64)
        return raw.Sum(raw.Cast(int64(list(boundaries), "boundaries") <= length, DstT=dtypes.int64), 0)

    def size_of(bucket: Tensor) -> Tensor:
        return raw.GatherV2(int64(list(batch_sizes), "batch_sizes"), bucket, 0)

    def reduce(bucket: Tensor, window: DatasetV2) -> DatasetV2:
        if not to_boundary:
            return make_batch(window, size_of(bucket), padded_shapes)
        message = "When pad_to_bucket_boundary=True, elements must have length < max(bucket_boundaries)."
        raw.Assert(bucket < len(boundaries), [message])
        filler = raw.GatherV2(int64([*boundaries, 1], "boundaries"), bucket, 0) - 1
        shapes = structure.get_legacy_output_shapes(window) if padded_shapes is None else padded_shapes
        filled = [
            [filler if size is None else size for size in TensorShape(shape).as_list()]
            for shape in data_nest.flatten_up_to(layout, shapes)
        ]
        return make_batch(window, size_of(bucket), data_nest.pack_sequence_as(layout, filled))

    return dataset.group_by_window(bucket_of, reduce, window_size_func=size_of, name=name)
