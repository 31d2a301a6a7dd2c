"""Small functions of tensors from `contrib.framework`, `nn`, `sparsemax` and `distributions`."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import control_dependencies, op_scope
from tfcompat._src.graph.static_values import constant_value
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.gather import gather
from tfcompat._src.ops.array.reshape import ensure_shape, reshape, sizes_of, transpose
from tfcompat._src.ops.debugging.asserts import assert_equal
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.clipping import clip_by_value
from tfcompat._src.ops.math.reductions import cumsum, reduce_max, reduce_sum
from tfcompat._src.ops.random import random
from tfcompat._src.types import dtypes, nest


def with_shape(expected_shape: TensorLike, tensor: TensorLike) -> Tensor:
    """`tensor`, after a check that it has the shape; while building if both are known, and else when it runs."""
    tensor = convert(tensor)
    if (known := constant_value(convert(expected_shape, dtypes.int32))) is not None:
        return ensure_shape(tensor, np.ravel(known).tolist())
    with control_dependencies([assert_equal(raw.Shape(tensor), cast(expected_shape, dtypes.int32))]):
        return raw.Identity(tensor)


def with_same_shape(expected_tensor: TensorLike, tensor: TensorLike) -> Tensor:
    """`tensor`, after a check that it has the shape of `expected_tensor`."""
    return with_shape(raw.Shape(expected_tensor), tensor)


def reduce_sum_n(tensors: Sequence[TensorLike], name: str | None = None) -> Tensor:
    """The sum of all elements of all the tensors."""
    if not tensors:
        raise ValueError("No tensors provided.")
    return raw.AddN([reduce_sum(each) for each in tensors], name=name)


def alpha_dropout(
    x: TensorLike,
    keep_prob: TensorLike,
    noise_shape: TensorLike | None = None,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Dropout for SELU: dropped values become its lower limit, and the mean and the variance stay."""
    with op_scope(name, "alpha_dropout"):
        x = convert(x)
        if isinstance(keep_prob, (int, float)) and not 0 < keep_prob <= 1:
            raise ValueError(f"keep_prob must be a scalar tensor or a float in the range (0, 1], got {keep_prob:g}")
        share, floor = convert(keep_prob, x.dtype), -1.7580993408473766
        draws = random.uniform(raw.Shape(x) if noise_shape is None else noise_shape, seed=seed, dtype=x.dtype)
        kept = cast(draws < share, x.dtype)
        scale = raw.Rsqrt(share + share * (1 - share) * floor**2)
        return scale * (x * kept + floor * (1 - kept)) - scale * floor * (1 - share)


def scaled_softplus(
    x: TensorLike, alpha: TensorLike, clip: TensorLike | None = None, name: str | None = None
) -> Tensor:
    """`alpha * softplus(x / alpha)`, which nears ReLU as `alpha` shrinks; at most `clip`."""
    with op_scope(name, "scaled_softplus"):
        result = raw.Softplus(convert(x) / alpha) * alpha
        return result if clip is None else raw.Minimum(result, clip)


def sparsemax(logits: TensorLike, name: str | None = None) -> Tensor:
    """For each row, the nearest vector of probabilities. Unlike softmax it has exact zeros."""
    with op_scope(name, "sparsemax"):
        logits = convert(logits)
        width = raw.Shape(logits)[1]
        excess = cumsum(raw.TopKV2(logits, width)[0], 1) - 1
        threshold = reduce_max(excess / cast(raw.Range(1, width + 1, 1), logits.dtype), 1, keepdims=True)
        return raw.Relu(logits - threshold)


def softplus_inverse(x: TensorLike, name: str | None = None) -> Tensor:
    """The number whose softplus is `x`, which must be positive."""
    with op_scope(name, "softplus_inverse"):
        x = convert(x)
        return x + raw.Log(-raw.Expm1(-x))


def fill_triangular(x: TensorLike, upper: bool = False, name: str | None = None) -> Tensor:
    """Triangular matrices from the `n (n + 1) / 2` values of the last axis, laid in a clockwise spiral."""
    with op_scope(name, "fill_triangular"):
        x = convert(x)
        count = x.shape.as_list()[-1]
        if count is None or (side := math.isqrt(2 * count)) * (side + 1) != 2 * count:
            raise ValueError(f"Input right-most shape ({count}) does not correspond to a triangular matrix.")
        places = np.arange(count)
        order = np.concatenate([places, places[side:][::-1]] if upper else [places[side:], places[::-1]])
        return raw.MatrixBandPart(gather(x, order.reshape(side, side), axis=-1), *((0, -1) if upper else (-1, 0)))


def percentile(
    x: TensorLike,
    q: TensorLike,
    axis: int | Sequence[int] | None = None,
    interpolation: str | None = None,
    keep_dims: bool = False,
    validate_args: bool = False,
    name: str | None = None,
) -> Tensor:
    """The element of `x` that lies `q` percent of the way up, rounding its place "lower", "higher" or "nearest"."""
    rounding = {"lower": raw.Ceil, "higher": raw.Floor, "nearest": raw.Round}.get(interpolation or "nearest")
    if rounding is None:
        raise ValueError(f"Argument 'interpolation' must be lower, higher or nearest. Found {interpolation}")
    with op_scope(name, "percentile"):
        x, q = convert(x), cast(q, dtypes.float64)
        if validate_args:
            with control_dependencies([assert_equal((q >= 0) & (q <= 100), True, message="q must be in [0, 100].")]):
                q = raw.Identity(q)
        sizes, rank = sizes_of(x), len(x.shape)
        over = list(range(rank)) if axis is None else [each % rank for each in nest.flatten(axis)]
        rest = [each for each in range(rank) if each not in over]
        rows = reshape(transpose(x, rest + over), [*(sizes[each] for each in rest), -1])
        count = raw.Shape(rows)[-1]
        place = rounding(cast(count - 1, dtypes.float64) * (1 - q / 100))
        found = gather(raw.TopKV2(rows, count)[0], clip_by_value(cast(place, dtypes.int32), 0, count - 1), axis=-1)
        return reshape(found, [1 if i in over else size for i, size in enumerate(sizes)]) if keep_dims else found
