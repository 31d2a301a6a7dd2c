"""The closest non-increasing sequence."""

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads, shape_of
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import with_rank_at_least
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types.arrays import Array


@op(
    inputs="input: T",
    outputs="output: output_dtype, segments: int32",
    attrs="T: real; output_dtype: floating = float32",
    shape=lambda x: [with_rank_at_least(x.dims, 1)] * 2,
    host=True,
)
def IsotonicRegression(input: Array) -> tuple[Array, Array]:
    """Pools adjacent violators. Equal neighbours stay in segments of their own."""
    fitted, segments = np.empty(input.shape), np.empty(input.shape, np.int32)
    for row in np.ndindex(input.shape[:-1]):
        totals: list[float] = []
        counts: list[int] = []
        for total in input[row].tolist():
            count = 1
            while totals and totals[-1] / counts[-1] < total / count:
                total, count = total + totals.pop(), count + counts.pop()
            totals.append(total)
            counts.append(count)
        segments[row] = np.repeat(np.arange(len(counts)), counts)
        fitted[row] = np.divide(totals, counts)[segments[row]]
    return fitted, segments


@IsotonicRegression.gradient
def _(node: Operation, grad: Tensor, _: Tensor) -> Grads:
    shape, size = shape_of(grad), raw.Size(grad)
    row_starts = raw.Reshape(raw.Range(0, size, 1) // shape[-1] * shape[-1], shape)
    ids = node.outputs[1] + row_starts
    totals, counts = (raw.UnsortedSegmentSum(each, ids, size) for each in (grad, raw.OnesLike(grad)))
    return [raw.Cast(raw.GatherV2(raw.DivNoNan(totals, counts), ids, 0), DstT=node.inputs[0].dtype)]
