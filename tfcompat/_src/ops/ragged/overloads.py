"""What ordinary functions do with a ragged tensor."""

import inspect
from collections.abc import Callable
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.ragged import indexing, padded, reductions, shaping
from tfcompat._src.ops.ragged.dynamic_shape import RaggedShape
from tfcompat._src.ops.ragged.elementwise import broadcast_apply, map_flat_values
from tfcompat._src.ops.ragged.ragged_tensor import as_dense_or_ragged, is_ragged
from tfcompat._src.types import dtypes

# Their first argument may be ragged, and they leave its values' leading axis as it is.
_ON_VALUES = frozenset(
    """abs acos acosh angle as_string asin asinh atan atanh bessel_i0 bessel_i0e bessel_i1 bessel_i1e bitcast cast
    ceil check_numerics clip_by_value conj cos cosh decode_base64 digamma dropout elu encode_base64 erf erfc erfcinv
    erfinv exp expm1 floor gelu imag invert is_finite is_inf is_nan leaky_relu length lgamma log log1p log_sigmoid
    logical_not lower ndtri negative ones_like real reciprocal reciprocal_no_nan regex_full_match regex_replace relu
    relu6 rint round rsqrt saturate_cast selu sigmoid sign silu sin sinh softplus softsign sqrt square
    stateless_dropout strip substr swish tan tanh to_hash_bucket to_hash_bucket_fast to_hash_bucket_strong to_number
    unicode_transcode upper zeros_like""".split()
)
_BROADCASTING = frozenset(
    """add atan2 bitwise_and bitwise_or bitwise_xor complex div div_no_nan divide divide_no_nan equal floor_div
    floordiv floormod greater greater_equal left_shift less less_equal logical_and logical_or logical_xor maximum
    minimum mod multiply multiply_no_nan not_equal pow realdiv right_shift scalar_mul squared_difference subtract
    truediv truncatediv truncatemod xdivy xlog1py xlogy""".split()
)
_OLD_NAMES = {"keep_dims": "keepdims", "reduction_indices": "axis", "dim": "axis", "squeeze_dims": "axis"}


def _where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if (x is None) != (y is None):
        raise ValueError("x and y must be either both None or both non-None")
    if x is not None:
        # Plain values take the other branch's dtype, never the condition's.
        x = as_dense_or_ragged(x, None, getattr(y, "dtype", None))
        return broadcast_apply(raw.SelectV2, as_dense_or_ragged(condition), x, as_dense_or_ragged(y, x.dtype))
    marks = as_dense_or_ragged(condition).to_sparse()
    return raw.GatherNd(marks.indices, raw.Where(marks.values))


def _where_v1(condition: Any, x: Any = None, y: Any = None) -> Any:
    """A vector condition picks whole rows."""
    condition = as_dense_or_ragged(condition)
    if x is None or y is None or condition.shape.rank != 1:
        return _where(condition, x, y)
    count = raw.Size(condition)
    return indexing.take_rows(shaping.concat([x, y], 0), raw.Range(0, count, 1) + count * cast(~condition, count.dtype))


def _boolean_mask(tensor: Any, mask: Any, axis: Any = None) -> Any:
    if axis:
        raise ValueError("boolean_mask of a RaggedTensor supports only axis 0; see tf.ragged.boolean_mask.")
    kept, mask = indexing.boolean_mask(tensor, mask), as_dense_or_ragged(mask)
    return shaping.merge_dims(kept, 0, len(mask.dims) - 1)


def _one_hot(function: Callable[..., Any], indices: Any, *args: Any, axis: Any = None, **kwargs: Any) -> Any:
    x = as_dense_or_ragged(indices)
    axis = len(x.dims) if axis is None or axis == -1 else axis
    if axis <= x.ragged_rank:
        raise ValueError(f"axis ({axis}) must be greater than indices.ragged_rank ({x.ragged_rank}).")
    return x.with_flat_values(function(x.flat_values, *args, axis=axis - x.ragged_rank, **kwargs))


def _dynamic_partition(data: Any, partitions: Any, num_partitions: int) -> list[Any]:
    stacked = shaping.stack_dynamic_partitions(data, partitions, num_partitions)
    return [stacked[i] for i in range(num_partitions)]


def _by_segments(op_name: str) -> Callable[..., Any]:
    return lambda data, segment_ids, num_segments: reductions.by_segments(
        getattr(raw, op_name), data, segment_ids, num_segments
    )


_OWN: dict[str, Callable[..., Any]] = {
    **{name: getattr(shaping, name) for name in ("concat", "stack", "tile", "reverse", "expand_dims", "squeeze")},
    **{name: getattr(reductions, name) for name in dir(reductions) if name.startswith("reduce_")},
    **{
        f"unsorted_segment_{kind}": _by_segments(f"UnsortedSegment{kind.title()}")
        for kind in ("sum", "prod", "min", "max")
    },
    "unsorted_segment_mean": reductions.segment_mean,
    "unsorted_segment_sqrt_n": lambda **arguments: reductions.segment_mean(**arguments, sqrt_n=True),
    "softmax": reductions.softmax,
    "gather": indexing.gather,
    "gather_nd": indexing.gather_nd,
    "batch_gather": lambda params, indices: indexing.gather(params, indices, batch_dims=-1),
    "boolean_mask": _boolean_mask,
    "where": _where,
    "where_v1": _where_v1,
    "dynamic_partition": _dynamic_partition,
    "matmul": padded.matmul,
    "cumsum": padded.cumsum,
    "split": shaping.split,
    "add_n": lambda inputs: map_flat_values(raw.AddN, list(inputs)),
    "size": lambda input, out_type=None: raw.Size(input.flat_values, out_type=out_type or dtypes.int32),
    "shape": RaggedShape,
    "rank": lambda input: raw.Rank(input.flat_values) + input.ragged_rank,
}


def overload(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    name = function.__name__ if function.__name__ in _OWN else function.__name__.removesuffix("_v1")
    given = inspect.signature(function).bind(*args, **kwargs).arguments
    scope = given.pop("name", None)
    (first, x), *others = given.items()
    with op_scope(scope, f"Ragged{name.title().replace('_', '')}"):
        if name in _ON_VALUES and not any(is_ragged(value) for _, value in others):
            return map_flat_values(function, **given)
        if name in _BROADCASTING:
            second, y = others[0]
            return broadcast_apply(lambda x, y: function(**given | {first: x, second: y}), x, y)
        if name == "one_hot":
            return _one_hot(function, **given)
        if name not in _OWN:
            return NotImplemented
        kept = {key: value for key, value in given.items() if key != "validate_indices" and value is not None}
        return _OWN[name](**{_OLD_NAMES.get(key, key): value for key, value in kept.items()})
