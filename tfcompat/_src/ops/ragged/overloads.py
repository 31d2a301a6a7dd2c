"""What ordinary functions do with a ragged tensor. Loaded when the first one is made."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.overloads import Api, Call, Family, register
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array import concat, creation, gather, reshape
from tfcompat._src.ops.control_flow.map_fn import map_fn
from tfcompat._src.ops.image import resize
from tfcompat._src.ops.math import arithmetic, matmul, segments
from tfcompat._src.ops.math import reductions as dense
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.nn import activations
from tfcompat._src.ops.ragged import conversions, dynamic_shape, factories, indexing, padded, reductions, shaping
from tfcompat._src.ops.ragged.elementwise import broadcast_apply, compare, map_flat_values
from tfcompat._src.ops.ragged.ragged_tensor import (
    Methods,
    RaggedLike,
    RaggedOrDense,
    RaggedTensor,
    as_dense_or_ragged,
    is_ragged,
    known_dense,
    rank_of,
)
from tfcompat._src.ops.ragged.spec import RaggedTensorSpec
from tfcompat._src.ops.ragged.value import Ragged, ragged_methods
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.util.narrowing import not_none

_METHODS = Methods(
    from_tensor=conversions.from_tensor,
    from_sparse=conversions.from_sparse,
    to_tensor=conversions.to_tensor,
    constant_value=factories.constant_value,
    merge_dims=shaping.merge_dims,
    getitem=indexing.getitem,
    compare=compare,
    broadcast_apply=broadcast_apply,
    spec_of=RaggedTensorSpec.from_value,
    spec=RaggedTensorSpec,
)
ragged_methods.fill(lambda: _METHODS)
_OLD_NAMES = {"dim": "axis", "squeeze_dims": "axis"}


def _scope(call: Call) -> AbstractContextManager[object]:
    title = call.api.__name__.removesuffix("_v1").title().replace("_", "")
    return op_scope(call.kwargs.get("name"), f"Ragged{title}")


def _operands(call: Call) -> dict[str, Any]:
    return {key: value for key, value in call.arguments.items() if key != "name"}


def _on_values(call: Call) -> object:
    """For functions that leave the leading axis of their first argument as it is."""
    given = _operands(call)
    _, *others = given.values()
    if any(map(is_ragged, others)):
        return NotImplemented
    with _scope(call):
        return map_flat_values(call.api, **given)


def _broadcasting(call: Call) -> object:
    given = _operands(call)
    first, second = call.api.__code__.co_varnames[:2]
    if not (is_ragged(given.get(first)) or is_ragged(given.get(second))):
        return NotImplemented
    with _scope(call):
        return broadcast_apply(lambda x, y: call.api(**given | {first: x, second: y}), given[first], given[second])


def _instead(function: Api, call: Call) -> object:
    given = {key: value for key, value in _operands(call).items() if key != "validate_indices" and value is not None}
    with _scope(call):
        return function(**{_OLD_NAMES.get(key, key): value for key, value in given.items()})


def _where(condition: RaggedLike, x: RaggedLike | None = None, y: RaggedLike | None = None) -> RaggedOrDense:
    if (x is None) != (y is None):
        raise ValueError("x and y must be either both None or both non-None")
    if x is not None:
        # Plain values take the other branch's dtype, never the condition's.
        x = as_dense_or_ragged(x, None, getattr(y, "dtype", None))
        return broadcast_apply(raw.SelectV2, as_dense_or_ragged(condition), x, as_dense_or_ragged(not_none(y), x.dtype))
    marks = as_dense_or_ragged(condition).to_sparse()
    return raw.GatherNd(marks.indices, raw.Where(marks.values))


def _where_v1(condition: RaggedLike, x: RaggedLike | None = None, y: RaggedLike | None = None) -> RaggedOrDense:
    """A vector condition picks whole rows."""
    condition = as_dense_or_ragged(condition)
    if x is None or y is None or condition.shape.rank != 1:
        return _where(condition, x, y)
    condition = known_dense(condition)
    count = raw.Size(condition)
    return indexing.take_rows(shaping.concat([x, y], 0), raw.Range(0, count, 1) + count * cast(~condition, count.dtype))


def _boolean_mask(tensor: RaggedLike, mask: RaggedLike, axis: int | None = None) -> RaggedOrDense:
    if axis:
        raise ValueError("boolean_mask of a RaggedTensor supports only axis 0; see tf.ragged.boolean_mask.")
    kept, mask = indexing.boolean_mask(tensor, mask), as_dense_or_ragged(mask)
    return shaping.merge_dims(kept, 0, rank_of(mask) - 1)


def _one_hot(indices: RaggedLike, *, axis: int | None = None, **kwargs: Any) -> RaggedOrDense:
    x = as_dense_or_ragged(indices)
    axis = rank_of(x) if axis is None or axis == -1 else axis
    if axis <= x.ragged_rank:
        raise ValueError(f"axis ({axis}) must be greater than indices.ragged_rank ({x.ragged_rank}).")
    return x.with_flat_values(creation.one_hot(x.flat_values, axis=axis - x.ragged_rank, **kwargs))


def _dynamic_partition(data: RaggedLike, partitions: RaggedLike, num_partitions: int) -> list[RaggedOrDense]:
    stacked = shaping.stack_dynamic_partitions(data, partitions, num_partitions)
    return [stacked[i] for i in range(num_partitions)]


def _by_segments(combine: Api) -> Callable[..., Any]:
    return lambda data, segment_ids, num_segments: reductions.by_segments(combine, data, segment_ids, num_segments)


def _resized(resize: Api) -> Api:
    def each_image(images: RaggedTensor, size: TensorLike, **options: object) -> Tensor:
        if images.shape.rank != 4:
            raise ValueError(f"Only a ragged batch of images can be resized, and this has rank {images.shape.rank}.")

        def one(image: RaggedOrDense) -> Tensor:
            return resize(image.to_tensor() if isinstance(image, RaggedTensor) else image, size, **options)

        is_nearest = options.get("method") in ("nearest", 1)
        return map_fn(one, images, fn_output_signature=images.dtype if is_nearest else dtypes.float32)

    return each_image


def _size(input: RaggedTensor, out_type: DTypeLike | None = None) -> Tensor:
    return raw.Size(input.flat_values, out_type=out_type or dtypes.int32)


_RAGGED_VERSIONS: dict[Api, Api] = {
    concat.concat: shaping.concat,
    concat.stack: shaping.stack,
    concat.tile: shaping.tile,
    concat.reverse: shaping.reverse,
    concat.split: shaping.split,
    creation.one_hot: _one_hot,
    reshape.expand_dims: shaping.expand_dims,
    reshape.expand_dims_v1: shaping.expand_dims,
    reshape.squeeze: shaping.squeeze,
    reshape.squeeze_v1: shaping.squeeze,
    reshape.size: _size,
    reshape.size_v1: _size,
    reshape.shape: dynamic_shape.shape_of,
    reshape.shape_v1: dynamic_shape.shape_of,
    reshape.rank: lambda input: raw.Rank(input.flat_values) + input.ragged_rank,
    gather.gather: indexing.gather,
    gather.gather_v1: indexing.gather,
    gather.gather_nd: indexing.gather_nd,
    gather.batch_gather: lambda params, indices: indexing.gather(params, indices, batch_dims=-1),
    gather.boolean_mask: _boolean_mask,
    gather.where: _where,
    gather.where_v1: _where_v1,
    gather.dynamic_partition: _dynamic_partition,
    dense.reduce_sum: reductions.reduce_sum,
    dense.reduce_prod: reductions.reduce_prod,
    dense.reduce_min: reductions.reduce_min,
    dense.reduce_max: reductions.reduce_max,
    dense.reduce_mean: reductions.reduce_mean,
    dense.reduce_variance: reductions.reduce_variance,
    dense.reduce_std: reductions.reduce_std,
    dense.reduce_all: reductions.reduce_all,
    dense.reduce_any: reductions.reduce_any,
    dense.cumsum: padded.cumsum,
    segments.unsorted_segment_sum: _by_segments(raw.UnsortedSegmentSum),
    segments.unsorted_segment_prod: _by_segments(raw.UnsortedSegmentProd),
    segments.unsorted_segment_min: _by_segments(raw.UnsortedSegmentMin),
    segments.unsorted_segment_max: _by_segments(raw.UnsortedSegmentMax),
    segments.unsorted_segment_mean: reductions.segment_mean,
    segments.unsorted_segment_sqrt_n: functools.partial(reductions.segment_mean, sqrt_n=True),
    activations.softmax: reductions.softmax,
    activations.softmax_v1: reductions.softmax,
    resize.resize: _resized(resize.resize),
    resize.resize_v1: _resized(resize.resize_v1),
    matmul.matmul: padded.matmul,
    arithmetic.add_n: lambda inputs: map_flat_values(raw.AddN, list(inputs)),
}

register(Family.UNARY, (Ragged,), _on_values)
register(reshape.bitcast, (Ragged,), _on_values)
register(Family.BINARY, (Ragged,), _broadcasting)
for _api, _version in _RAGGED_VERSIONS.items():
    register(_api, (Ragged,), functools.partial(_instead, _version))

_TAKING_SHAPES: dict[Api, Api] = {
    reshape.reshape: dynamic_shape.reshape,
    reshape.broadcast_to: dynamic_shape.broadcast_to,
    reshape.broadcast_dynamic_shape: dynamic_shape.broadcast_shapes,
    creation.fill: dynamic_shape.fill,
    creation.ones: functools.partial(dynamic_shape.made_in, creation.ones),
    creation.zeros: functools.partial(dynamic_shape.made_in, creation.zeros),
}
for _api, _version in _TAKING_SHAPES.items():
    register(_api, (Ragged, dynamic_shape.DynamicRaggedShape), functools.partial(_instead, _version))
