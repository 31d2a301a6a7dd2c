"""Every element-wise op gives the same on both tiers for every pair of awkward values."""

import ml_dtypes
import numpy as np
import pytest

import tfcompat as tf
from tests.tiers.comparing import differences
from tests.tiers.programs import Generated
from tests.tiers.recipes_math import BINARY, UNARY
from tfcompat._src.graph import raw


def _edges(dtype):
    if dtype.is_integer:
        return np.array([0, 1, 2, 3, 7, 41, dtype.max, dtype.max - 1, dtype.min, -1, -7], object).astype(int)
    limits = ml_dtypes.finfo(dtype.as_numpy_dtype)
    sizes = [0, 1e-8, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 10.0625, 41, 88.5, 89.2, 110, 710, 1e4, 2**31, 1e10, np.inf]
    sizes += [float(each) for each in (limits.max, limits.tiny, limits.tiny / 4, 1 - limits.epsneg)]
    return np.array([*sizes, *np.negative(sizes), np.nan])


@pytest.mark.parametrize(
    "dtype", [tf.float32, tf.float64, tf.float16, tf.bfloat16, tf.int32, tf.int8, tf.uint8], ids=repr
)
@pytest.mark.filterwarnings("ignore:overflow")
def test_tiers_agree_on_awkward_values(dtype):
    edges = _edges(dtype).astype(dtype.as_numpy_dtype)
    values = np.meshgrid(edges, edges[edges > 0] if dtype.is_integer else edges)
    ops = [getattr(raw, name) for name in f"{UNARY} {BINARY}".split()]
    ops = [op for op in ops if not (dtype.is_integer and op.name in ("Reciprocal", "Inv"))]  # which refuse zero
    with tf.Graph().as_default() as graph:
        x, y = (tf.compat.v1.placeholder(dtype, each.shape) for each in values)
        outputs = [op(*(x, y)[: len(op.inputs)]) for op in ops if dtype in (op.attrs["T"].allowed or [dtype])]
        outputs += [tf.cast(x, to) for to in "float16 bfloat16 float32 float64 int8 uint8 int32 int64 bool".split()]
        tiny = tf.compat.v1.placeholder(dtype, [3])  # too few for a vector, so the C library gets them
        outputs += [
            op(*[tiny] * len(op.inputs)) for op in ops if dtype.is_floating and dtype in (op.attrs["T"].allowed or ())
        ]
    feeds = {x: values[0], y: values[1], tiny: edges[np.argsort(np.abs(edges.astype(float)))[1:4]]}
    assert differences(Generated(graph, feeds, [], outputs)) == []
