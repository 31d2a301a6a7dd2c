"""Stateless draws under `jit_compile`. TensorFlow makes other numbers from the same random bits there."""

import math

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.func_graph import in_xla_context
from tfcompat._src.graph.shape_rules import shape_value
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType

_PHILOX = 1


def applies() -> bool:
    """Whether the graph being built is compiled by request."""
    return not executing_eagerly() and in_xla_context(get_default_graph())


def narrowed(seed: Tensor) -> Tensor:
    """Only the low 32 bits of each half of a seed count."""
    return raw.BitwiseAnd(raw.Cast(seed, DstT=dtypes.int64), 2**32 - 1)


def uniform(shape: TensorLike, seed: Tensor, dtype: DType) -> Tensor:
    """The mantissa comes from the high bits."""
    words, mantissa = dtypes.uint64 if dtype.size == 8 else dtypes.uint32, np.finfo(dtype.numpy).nmant
    bits = raw.StatelessRandomUniformFullIntV2(shape, *raw.StatelessRandomGetKeyCounter(seed), _PHILOX, dtype=words)
    return raw.Cast(raw.RightShift(bits, convert(8 * dtype.size - mantissa, words)), DstT=dtype) * 2.0**-mantissa


def normal(shape: TensorLike, seed: Tensor, dtype: DType) -> Tensor:
    """Box and Muller's pairs are neighbours along the first axis of even size, or else along the longest."""
    shape = convert(shape)
    sizes = raw.ConcatV2([raw.Cast(shape, DstT=dtypes.int64), [1]], 0)
    axis = raw.ArgMax(raw.SelectV2(raw.Equal(sizes % 2, 0), raw.Max(sizes, 0) + 1, sizes), 0)
    outer, length, inner = raw.Prod(sizes[:axis], 0), sizes[axis], raw.Prod(sizes[axis + 1 :], 0)
    half = (length + 1) // 2
    first, second = raw.Unpack(uniform(raw.Pack([outer, half, 2, inner]), seed, dtype), num=2, axis=2)
    radius, angle = raw.Sqrt(-2 * raw.Log(raw.Maximum(first, 1e-7))), 2 * math.pi * second
    pairs = raw.Pack([raw.Sin(angle) * radius, raw.Cos(angle) * radius], axis=2)
    result = raw.Reshape(raw.Reshape(pairs, raw.Pack([outer, 2 * half, inner]))[:, :length], shape)
    result.set_shape(shape_value(shape))
    return result


def _positive_uniform(shape: TensorLike, seed: Tensor, dtype: DType) -> Tensor:
    return uniform(shape, seed, dtype) + np.finfo(dtype.numpy).tiny


def truncated_normal(shape: TensorLike, seed: Tensor, dtype: DType) -> Tensor:
    """The quantiles of uniform numbers."""
    return math.sqrt(2) * raw.Erfinv((2 * _positive_uniform(shape, seed, dtype) - 1) * math.erf(math.sqrt(2)))


def categorical(logits: Tensor, count: TensorLike, seed: Tensor, dtype: DType) -> Tensor:
    """The largest logit after Gumbel noise is added."""
    rows, classes = raw.Unpack(raw.Shape(logits), num=2)
    units = _positive_uniform(raw.Pack([rows, count, classes]), seed, logits.dtype)
    return raw.ArgMax(raw.ExpandDims(logits, 1) - raw.Log(-raw.Log(units)), 2, output_type=dtype)


FLOATS = (dtypes.float32, dtypes.float64)
BY_OP = {
    "StatelessRandomUniform": uniform,
    "StatelessRandomNormal": normal,
    "StatelessTruncatedNormal": truncated_normal,
}
