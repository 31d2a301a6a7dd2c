"""Recipes for ops that move, pick, sort, count and quantize values, and for sparse tensors."""

import numpy as np

import tfcompat as tf
from tests.tiers.recipes import recipe, through_gradient
from tfcompat._src.graph import raw


def _like(b, x, dtype=None):
    return b.x(*x.shape, dtype=dtype)


def _pads(b, x):
    return [[b.upto(min(size - 1, 2), 0) for _ in "ab"] for size in x.shape]


recipe("Const")(lambda b, op: b.constant(b.start(*b.shape)))
recipe("NoOp Assert")(lambda b, op: _after(b, op() if op.name == "NoOp" else op(b.x(dtype=tf.bool), [b.x()])))
recipe("PlaceholderWithDefault EnsureShape")(lambda b, op: op(b.any(), shape=b.shape))
recipe("IdentityN")(lambda b, op: op([b.any(), b.any()]))
recipe("FakeParam")(lambda b, op: raw.ZerosLike(op(dtype=b.dtype, shape=b.shape)))
recipe("BroadcastArgs BroadcastGradientArgs")(lambda b, op: op([2, 1, b.upto(4)], [3, 1]))
recipe("Pad")(lambda b, op: op(x := b.ranked(), _pads(b, x)))
recipe("PadV2")(lambda b, op: op(x := b.ranked(), _pads(b, x), b.x()))
recipe("MirrorPad")(lambda b, op: op(x := b.ranked(), _pads(b, x), mode=b.pick("REFLECT", "SYMMETRIC")))
through_gradient("MirrorPad", "MirrorPadGrad")
recipe("ReverseV2")(lambda b, op: op(x := b.ranked(), [b.axis(x)]))
recipe("Reverse")(lambda b, op: op(x := b.ranked(), [b.flag() for _ in x.shape]))
recipe("ReverseSequence")(lambda b, op: op(x := b.ranked(2), b.indices(x.shape[1] + 1, x.shape[0]), seq_dim=1))
recipe("Roll")(lambda b, op: op(x := b.ranked(), b.feed(b.upto(9, -9), tf.int32), b.axis(x)))
recipe("SpaceToBatchND BatchToSpaceND")(lambda b, op: op(b.x(4, 4, 6, 2), [2, 2], [[1, 1], [0, 2]]))
recipe("SpaceToBatch BatchToSpace")(lambda b, op: op(b.x(4, 4, 6, 2), [[1, 1], [0, 2]], block_size=2))
recipe("SpaceToDepth DepthToSpace")(lambda b, op: op(b.x(2, 4, 6, 4), block_size=2))
recipe("Pack")(lambda b, op: op([b.any(), b.any()], axis=b.pick(0, -1)))
recipe("ParallelConcat")(lambda b, op: op([b.x(1, 3), b.x(1, 3)], shape=[2, 3]))
recipe("Unpack")(lambda b, op: op(b.x(3, *b.shape), num=3))
recipe("ConcatV2")(lambda b, op: op([x := b.ranked(), _like(b, x)], b.axis(x)))
recipe("Concat")(lambda b, op: op(0, [x := b.ranked(), _like(b, x)]))
recipe("ConcatOffset")(lambda b, op: op(0, [[2, 3], [b.upto(5), 3]]))
recipe("Split")(lambda b, op: op(0, b.x(4, *b.shape), num_split=2))
recipe("SplitV")(lambda b, op: op(b.x(4, *b.shape), [1, -1], 0, num_split=2))
recipe("Tile")(lambda b, op: op(x := b.ranked(), [b.upto(2) for _ in x.shape]))
recipe("Reshape")(lambda b, op: op(b.any(), [-1]))
recipe("ExpandDims")(lambda b, op: op(b.any(), b.pick(0, -1)))
recipe("Squeeze")(lambda b, op: op(b.x(1, *b.shape)))
recipe("Transpose ConjugateTranspose")(lambda b, op: op(x := b.ranked(), b.rng.permutation(len(x.shape))))
recipe("InvertPermutation")(lambda b, op: op(b.feed(b.rng.permutation(7), tf.int32)))
recipe("Fill")(lambda b, op: op(np.int32(b.shape), b.x()))
recipe("Empty")(lambda b, op: op(np.int32(b.shape), dtype=b.dtype, init=True))
recipe("BroadcastTo")(lambda b, op: op(b.any(), [2, *b.shape]))
recipe("Bitcast")(lambda b, op: op(b.fresh(*b.shape, dtype=tf.float32), type=b.pick(tf.int32, tf.uint8)))
recipe("UnravelIndex")(lambda b, op: op(b.indices(24, 9), [2, 3, 4]))
recipe("DataFormatDimMap")(lambda b, op: op(b.indices(4, 5)))
recipe("DataFormatVecPermute")(lambda b, op: op(b.indices(9, 4)))
recipe("Slice")(lambda b, op: op(b.x(5, 4), b.indices(3, 2), [2, 2]))
recipe("StridedSlice")(lambda b, op: op(b.ranked(), [0], [0], [b.pick(1, 2, -1, -3)], begin_mask=1, end_mask=1))
through_gradient("StridedSlice", "StridedSliceGrad")
recipe("TensorStridedSliceUpdate")(lambda b, op: op(b.x(6, 3), [1], [5], [2], b.x(2, 3)))
recipe("XlaDynamicUpdateSlice")(lambda b, op: op(b.x(6, 3), b.x(2, 2), b.indices(7, 2)))
recipe("MatrixDiag Diag")(lambda b, op: op(b.x(2, b.upto(4))))
recipe("MatrixDiagV2 MatrixDiagV3")(lambda b, op: op(b.x(2, 3), b.upto(1, -1), -1, -1, b.x()))
recipe("MatrixDiagPart DiagPart")(lambda b, op: op(b.x(3, 3)))
recipe("MatrixDiagPartV2 MatrixDiagPartV3")(lambda b, op: op(b.x(2, 3, 4), [-1, 1], b.x()))
recipe("MatrixSetDiag")(lambda b, op: op(b.x(2, 3, 4), b.x(2, 3)))
recipe("MatrixSetDiagV2 MatrixSetDiagV3")(lambda b, op: op(b.x(2, 3, 4), b.x(2, 3), 1))
recipe("MatrixBandPart")(lambda b, op: op(b.x(2, 3, 4), b.upto(2, -1), b.upto(2, -1)))
recipe("Gather")(lambda b, op: op(x := b.ranked(), b.indices(x.shape[0] + b.chance(0.1), 7)))
recipe("GatherV2")(lambda b, op: op(x := b.ranked(), b.indices(x.shape[-1] + b.chance(0.1), 2, 3), -1))
recipe("GatherNd")(lambda b, op: op(b.x(4, 4, 3), b.indices(4 + b.chance(0.1), 7, b.upto(2))))
recipe("OneHot")(lambda b, op: op(b.indices(6, 9), 5, b.x(), b.x()))
recipe("ScatterNd")(lambda b, op: op(b.indices(5, 9, 1), b.x(9, 3), [5, 3]))
recipe("TensorScatterUpdate TensorScatterAdd TensorScatterSub TensorScatterMin TensorScatterMax")(
    updated := lambda b, op: op(b.x(5, 3), b.indices(5, 9, 1), b.x(9, 3))
)
recipe("ScatterNdNonAliasingAdd")(updated)
recipe("InplaceUpdate InplaceAdd InplaceSub")(lambda b, op: op(b.x(5, 3), b.indices(5, 4), b.x(4, 3)))
recipe("DynamicPartition")(lambda b, op: op(b.x(9, 2), b.sorted_ids(9) % 3, num_partitions=3))
recipe("DynamicStitch ParallelDynamicStitch")(lambda b, op: op([[3, 0], [1, 2]], [b.x(2, 3), b.x(2, 3)]))
recipe("TopKV2")(lambda b, op: op(x := b.ranked(), b.upto(x.shape[-1])))
recipe("TopK")(lambda b, op: op(x := b.ranked(), k=b.upto(x.shape[-1])))
recipe("NthElement")(lambda b, op: op(x := b.ranked(), b.upto(x.shape[-1] - 1, 0), reverse=b.flag()))


def _after(b, node):
    with tf.control_dependencies([node]):
        return raw.Snapshot(b.any())


@recipe("LowerBound UpperBound")
def _(b, op):
    b.choose_dtype(raw.Less.attrs["T"].allowed)
    return op(b.feed(np.sort(b.rng.integers(0, 5, (2, 9)))), b.x(2, 7))


@recipe(" ".join(f"{a}Segment{how}{z}" for how in "Sum Prod Min Max".split() for a, z in (("", ""), ("", "V2"))))
@recipe("SegmentMean UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMin UnsortedSegmentMax")
def _(b, op):
    x = b.ranked()
    if op.name.startswith("Unsorted"):
        return op(x, b.feed(b.rng.integers(-1, 5, x.shape[0]), tf.int32), 6)
    return op(x, b.feed(b.sorted_ids(x.shape[0]), tf.int32), 6) if "V2" in op.name else op(x, b.sorted_ids(x.shape[0]))


for _how in ("Sum", "Mean", "SqrtN"):
    recipe(f"SparseSegment{_how}")(lambda b, op: op(b.x(6, 3), b.indices(6, 9), b.sorted_ids(9)))
    recipe(f"SparseSegment{_how}WithNumSegments")(lambda b, op: op(b.x(6, 3), b.indices(6, 9), b.sorted_ids(9), 6))
    recipe(f"SparseSegment{_how}Grad")(lambda b, op: op(b.x(5, 3), b.indices(6, 9), b.sorted_ids(9), 6))


def _weights(b, count):
    return b.x(count) if b.flag() else b.constant([])


def _positions(b):
    """Of seven entries in a sparse matrix of 4 by 5."""
    return np.stack(np.divmod(np.sort(b.rng.permutation(20)[:7]), 5), 1)


def _sparse(b):
    return b.feed(_positions(b), tf.int64), b.x(7), np.int64([4, 5])


recipe("Bincount DenseBincount")(lambda b, op: op(b.indices(7, 30), 6, _weights(b, 30)))
recipe("SparseBincount")(lambda b, op: op(_positions(b), b.indices(7, 7), np.int64([4, 5]), 6, _weights(b, 7)))
recipe("RaggedBincount")(lambda b, op: op(np.int64([0, 2, 2, 7]), b.indices(7, 7), 6, _weights(b, 7)))
recipe("SparseToDense")(lambda b, op: op(b.feed(_positions(b), tf.int64), np.int64([4, 5]), b.x(7), b.x()))
recipe("SparseTensorDenseAdd SparseDenseCwiseAdd SparseDenseCwiseMul SparseDenseCwiseDiv")(
    lambda b, op: op(*_sparse(b), b.x(4, 5))
)


@recipe("SparseTensorDenseMatMul")
def _(b, op):
    b.choose_dtype([tf.float32, tf.float64, tf.float16, tf.bfloat16, tf.complex64])
    return op(*_sparse(b), b.x(5, 3))


def _range(b, *shape, dtype=None):
    return b.between(-3, 0.5, *shape, dtype=dtype), b.between(1, 6, *shape, dtype=dtype)


_F = tf.float32
recipe("QuantizeAndDequantizeV2 QuantizeAndDequantizeV4")(
    lambda b, op: op(b.any(), *_range(b), range_given=b.flag(), round_mode=b.pick("HALF_UP", "HALF_TO_EVEN"))
)
recipe("QuantizeAndDequantizeV3")(lambda b, op: op(b.any(), *_range(b), b.upto(8, 2), range_given=b.flag()))
recipe("QuantizeAndDequantizeV4Grad")(lambda b, op: op(b.any(), b.any(), *_range(b)))
recipe("FakeQuantWithMinMaxArgs")(lambda b, op: op(b.any(_F), min=-b.upto(5), max=b.upto(7), narrow_range=b.flag()))
recipe("FakeQuantWithMinMaxVars")(lambda b, op: op(b.any(_F), *_range(b, dtype=_F), num_bits=b.upto(8, 2)))
recipe("FakeQuantWithMinMaxVarsPerChannel")(lambda b, op: op(b.x(9, 3, dtype=_F), *_range(b, 3, dtype=_F)))
for _kind in ("Args", "Vars", "VarsPerChannel"):
    through_gradient(f"FakeQuantWithMinMax{_kind}", f"FakeQuantWithMinMax{_kind}Gradient")


@recipe("QuantizeV2 Dequantize")
def _(b, op):
    mode, x = b.pick("MIN_COMBINED", "MIN_FIRST", "SCALED"), b.between(-7, 7, *b.shape, dtype=_F)
    return raw.Dequantize(*raw.QuantizeV2(x, *_range(b, dtype=_F), T=b.pick(tf.qint8, tf.quint8), mode=mode), mode=mode)
