"""Recipes for element-wise ops, reductions, products, transforms and linear algebra."""

import numpy as np

import tfcompat as tf
from tests.tiers.recipes import recipe
from tfcompat._src.graph import raw

UNARY = """Neg Abs Sign Square Floor Ceil Rint Round IsNan IsInf IsFinite Invert PopulationCount Exp Expm1 Log Log1p Sin
    Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh Sqrt Tanh Reciprocal Inv Rsqrt Sigmoid Erf Erfc Erfinv Ndtri
    BesselI0 BesselI1 BesselI0e BesselI1e BesselK0 BesselK1 BesselK0e BesselK1e Expint
    Lgamma Digamma Relu Relu6 LeakyRelu Elu Selu Softplus Softsign Conj ZerosLike
    OnesLike Identity Snapshot StopGradient PreventGradient DeepCopy GuaranteeConst L2Loss"""
BINARY = """Add AddV2 Sub Mul Maximum Minimum NextAfter Less LessEqual Greater GreaterEqual Equal NotEqual BitwiseAnd
    BitwiseOr BitwiseXor LeftShift RightShift Atan2 SquaredDifference Div RealDiv TruncateDiv FloorDiv FloorMod Mod
    TruncateMod DivNoNan MulNoNan Xdivy Xlogy Xlog1py Pow Igamma Igammac Zeta"""
# What the compiler is most tempted to merge, and so what surrounds the other ops most often.
EVERYDAY = """AddV2 AddV2 AddV2 Sub Sub Sub Mul Mul Mul RealDiv RealDiv Square Sqrt Neg Exp Log Maximum Floor Cast
    Greater SelectV2 Sum Max Mean Sigmoid Pow Abs Relu""".split()

recipe(UNARY)(lambda b, op: op(b.any()))
recipe(BINARY)(lambda b, op: op(*[b.any(), b.other()][:: b.pick(1, 1, -1)]))
recipe(
    """SqrtGrad RsqrtGrad TanhGrad SigmoidGrad ReciprocalGrad InvGrad ReluGrad Relu6Grad LeakyReluGrad EluGrad SeluGrad
    SoftplusGrad SoftsignGrad ApproximateEqual"""
)(lambda b, op: op(b.any(), b.any()))
recipe("Polygamma")(lambda b, op: op(b.constant(b.upto(4, 0)), b.any()))
recipe("Betainc")(lambda b, op: op(b.between(0, 30, *b.shape), b.between(0, 30, *b.shape), b.any()))
recipe("ClipByValue")(lambda b, op: op(b.any(), b.x(), b.x()))
recipe("AddN")(lambda b, op: op([b.any() for _ in range(b.upto(4))]))
recipe("AccumulateNV2")(lambda b, op: op([b.any() for _ in range(b.upto(4))], shape=b.shape))
recipe("LogicalAnd LogicalOr")(lambda b, op: op(b.any(tf.bool), b.any(tf.bool)))
recipe("LogicalNot")(lambda b, op: op(b.any(tf.bool)))
recipe("Select SelectV2")(lambda b, op: op(b.any(tf.bool), b.any(), b.any()))
recipe("Real Imag Angle ComplexAbs")(lambda b, op: op(b.any(), Tout=b.dtype.real_dtype))
recipe("Complex")(lambda b, op: op(*(b.between(-3, 3, *b.shape, dtype=tf.float32) for _ in "ri")))
recipe("CheckNumerics CheckNumericsV2")(lambda b, op: op(b.any(), message="checked"))
recipe("Bucketize")(lambda b, op: op(b.any(), boundaries=[-1, 0, 0.5, 41]))
recipe("HistogramFixedWidth")(lambda b, op: op(b.any(), b.feed([-2, b.upto(47)]), b.upto(49)))
recipe("Range")(lambda b, op: op(b.constant(1), b.constant(b.upto(120, 2)), b.constant(b.pick(1, 1.1, 3.7))))
recipe("LinSpace")(lambda b, op: op(b.x(), b.x(), b.upto(50)))


@recipe("While If")
def _(b, op):
    """Arithmetic inside a loop or a branch, which XLA compiles apart."""
    b.choose_dtype([tf.float32, tf.float64, tf.float16, tf.bfloat16])
    start, steps = b.any(), [(b.pick(raw.AddV2, raw.Sub, raw.Mul, raw.RealDiv), b.other()) for _ in range(4)]

    def compute(x):
        for step, operand in steps:
            x = step(x, operand)
        return x

    if op.name == "If":
        result = tf.cond(b.x(dtype=tf.bool), lambda: compute(start), lambda: start * start - start)
    else:
        result = tf.while_loop(lambda i, _: i < 3, lambda i, x: (i + 1, compute(x)), [b.indices(3), start])[1]
    return tf.stop_gradient(result)  # the sums in its gradient could not be judged one by one


@recipe("Cast")
def _(b, op):
    target = b.pick(tf.float32, tf.float32, tf.float64, tf.float16, tf.bfloat16, tf.int32, tf.int64, tf.uint8, tf.bool)
    return op(b.any(), DstT=target, Truncate=b.chance(0.1))


@recipe("Sum Mean Prod EuclideanNorm Max Min All Any")
def _(b, op):
    x = b.any(tf.bool if op.name in ("All", "Any") else None)
    return op(x, np.int32([axis for axis in range(len(x.shape)) if b.chance(0.7)]), keep_dims=b.flag())


@recipe("ArgMax ArgMin")
def _(b, op):
    return op(x := b.ranked(), b.axis(x))


@recipe("Cumsum Cumprod CumulativeLogsumexp")
def _(b, op):
    return op(x := b.ranked(), b.axis(x), exclusive=b.flag(), reverse=b.flag())


def _factors(b, batch, flip_a, flip_b):
    rows, inner, columns = (b.pick(1, b.upto(70 if b.is_large else 5), b.upto(70 if b.is_large else 5)) for _ in "abc")
    return b.x(*batch, *[rows, inner][:: 1 - 2 * flip_a]), b.x(*batch, *[inner, columns][:: 1 - 2 * flip_b])


@recipe("MatMul SparseMatMul")
def _(b, op):
    b.dtype = tf.float32 if op.name == "SparseMatMul" else b.dtype
    flips = b.flag(), b.flag()
    return op(*_factors(b, [], *flips), transpose_a=flips[0], transpose_b=flips[1])


@recipe("BatchMatMul BatchMatMulV2 BatchMatMulV3")
def _(b, op):
    b.choose_dtype([tf.float32, tf.float64, tf.float16, tf.bfloat16, tf.int32, tf.complex64])
    flips, extra = (b.flag(), b.flag()), {"Tout": b.dtype} if op.name.endswith("V3") else {}
    return op(*_factors(b, [b.upto(3)], *flips), adj_x=flips[0], adj_y=flips[1], **extra)


@recipe("Einsum")
def _(b, op):
    b.choose_dtype(raw.MatMul.attrs["T"].allowed)
    equation = b.pick("bij,bjk->bik", "bij,bjk->ki", "bij,bjk->bijk")
    return op(list(_factors(b, [2], False, False)), equation=equation)


recipe("Cross")(lambda b, op: op(b.x(5, 3), b.x(5, 3)))


@recipe(" ".join(f"{kind}FFT{rank}" for kind in ("", "I", "R", "IR") for rank in ("", "2D", "3D")))
def _(b, op):
    rank = int(op.name[-2]) if op.name.endswith("D") else 1
    lengths = [b.upto(12, 2) for _ in range(rank)]
    if op.name.startswith("R"):
        return op(b.between(-3, 3, 2, *lengths, dtype=tf.float32), lengths)
    x = b.fresh(2, *lengths, dtype=tf.complex64)
    return op(x, lengths) if op.name.startswith("IR") else op(x)


def _matrices(b, positive=False):
    """Well-conditioned ones, with distinct eigenvalues: the others have no last bits to agree on."""
    size = b.upto(20 if b.is_large else 5)
    values = b.rng.uniform(-0.3, 0.3, (b.upto(2), size, size)) / size + np.diag(np.arange(size) + 2.0)
    return b.feed(values + values.swapaxes(1, 2) if positive else values)


recipe("Lu MatrixDeterminant LogMatrixDeterminant")(lambda b, op: op(_matrices(b)))
recipe("Cholesky")(lambda b, op: op(_matrices(b, positive=True)))
recipe("CholeskyGrad")(lambda b, op: op(m := _matrices(b), b.between(-1, 1, *m.shape)))
recipe("Qr")(lambda b, op: op(_matrices(b), full_matrices=b.flag()))
recipe("SelfAdjointEigV2")(lambda b, op: op(_matrices(b, positive=True)))
recipe("Svd")(lambda b, op: op(_matrices(b)))
recipe("MatrixInverse")(lambda b, op: op(_matrices(b), adjoint=b.flag()))


@recipe("MatrixSolve MatrixTriangularSolve BandedTriangularSolve MatrixSolveLs")
def _(b, op):
    matrix = _matrices(b)
    batch, size, _ = matrix.shape
    rhs = b.between(-2, 2, batch, size, b.upto(3))
    if op.name == "MatrixSolveLs":
        return op(matrix, rhs, np.float64(b.pick(0, 0.1)), fast=b.flag())
    if op.name == "BandedTriangularSolve":
        return op(b.feed(b.rng.uniform(1, 2, (batch, min(size, 2), size))[:, ::-1] * [[4], [1]][: min(size, 2)]), rhs)
    return op(matrix, rhs, adjoint=b.flag())


recipe("TridiagonalMatMul")(lambda b, op: op(*(b.x(2, 1, 5) for _ in "abc"), b.x(2, 5, 3)))
recipe("TridiagonalSolve")(
    lambda b, op: op(b.feed(b.rng.uniform(1, 2, (2, 3, 6)) * [[1], [5], [1]]), b.between(-2, 2, 2, 6, 3))
)
