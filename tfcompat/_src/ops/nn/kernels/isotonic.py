"""The closest non-increasing sequence."""

import itertools

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads, shape_of
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import with_rank_at_least
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types.arrays import Array

_FEWEST_POOLED_AT_ONCE = 256


def _pooled_at_once(totals: Array, width: int) -> tuple[Array, Array]:
    """Pools every rising run, again and again while that pays: the pools' totals, and where they start and end."""
    starts = np.arange(len(totals) + 1)
    is_first = np.zeros(len(starts), bool)
    is_first[::width] = True
    while (count := len(totals)) >= _FEWEST_POOLED_AT_ONCE:
        means, stays = totals / np.diff(starts), is_first.copy()
        stays[1:-1] |= ~(means[:-1] < means[1:])
        kept = np.flatnonzero(stays)
        totals = np.bincount(stays[:-1].cumsum(), totals)[1:]
        starts, is_first = starts.take(kept), is_first.take(kept)
        if len(totals) > count - count // 32:
            break
    return totals, starts


def _pooled_in_turn(given: Array, edges: Array, width: int) -> tuple[Array, Array]:
    totals: list[float] = []
    starts: list[int] = []
    for total, (start, end) in zip(given.tolist(), itertools.pairwise(edges.tolist())):
        while start % width and totals[-1] / (start - starts[-1]) < total / (end - start):
            total, start = total + totals.pop(), starts.pop()
        totals.append(total)
        starts.append(start)
    return np.array(totals), np.array([*starts, edges[-1]])


@op(
    inputs="input: T",
    outputs="output: output_dtype, segments: int32",
    attrs="T: real; output_dtype: floating = float32",
    shape=lambda x: [with_rank_at_least(x.dims, 1)] * 2,
    host=True,
)
def IsotonicRegression(input: Array) -> tuple[Array, Array]:
    """Pools adjacent violators. Equal neighbours stay in segments of their own."""
    if not input.size:
        return input, input
    width = input.shape[-1]
    totals, starts = _pooled_in_turn(*_pooled_at_once(input.astype(np.float64).ravel(), width), width)
    counts, numbers = np.diff(starts), np.arange(len(totals), dtype=np.int32)
    numbers -= np.maximum.accumulate(numbers * (starts[:-1] % width == 0))
    return (totals / counts).repeat(counts).reshape(input.shape), numbers.repeat(counts).reshape(input.shape)


@IsotonicRegression.gradient
def _(node: Operation, grad: Tensor, _: Tensor) -> Grads:
    shape, size = shape_of(grad), raw.Size(grad)
    row_starts = raw.Reshape(raw.Range(0, size, 1) // shape[-1] * shape[-1], shape)
    ids = node.outputs[1] + row_starts
    totals, counts = (raw.UnsortedSegmentSum(each, ids, size) for each in (grad, raw.OnesLike(grad)))
    return [raw.Cast(raw.GatherV2(raw.DivNoNan(totals, counts), ids, 0), DstT=node.inputs[0].dtype)]
