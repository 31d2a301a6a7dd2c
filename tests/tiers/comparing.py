"""Runs a generated program on both tiers, and says where they differ by more than they may.

Most ops must agree exactly. Sums and elementary functions may differ in their last bits, which later ops could blow up
to any size. So the NumPy run is fed what the compiled run computed for each of those, and each is judged by itself.
"""

import contextlib
import re
from unittest import mock

import ml_dtypes
import numpy as np

import tfcompat as tf
from tests.tiers.building import is_inexact
from tfcompat._src.graph import raw
from tfcompat._src.runtime import tiers
from tfcompat._src.runtime.compile.kernel_calls import calls_of

_FUNCTIONS = re.compile(
    "Exp|Expm1|Log|Log1p|A?(Sin|Cos|Tan|sin|cos|tan)h?|Atan2|Pow|Sigmoid|Erf.*|Ndtri|Bessel.*|Lgamma|Digamma|Polygamma"
    "|Expint|Zeta|Igamma.*|Betainc|Xlog.*|Elu|Selu|Softplus(Grad)?|Angle|ComplexAbs|CumulativeLogsumexp"
)
_SUMS = re.compile(
    "Sum|Mean|Prod|EuclideanNorm|L2Loss|BiasAddGrad|.*MatMul.*|Einsum|(Fused.*|Depthwise)?Conv([23].*)?|.*Softmax.*"
    "|FusedBatchNorm.*|LRN.*|AvgPool.*|MaxPool(3D)?Grad(V2|WithArgmax)?|Dilation2DB.*|AdjustContrastv2"
    "|Resize(Bi|Area|.*Grad).*|ScaleAndTranslate.*|CropAndResizeGrad.*|FakeQuant.*Vars.*Gradient|Quantize.*Grad"
    "|.*(LSTM|GRU).*"
)
_DECOMPOSITIONS = re.compile(".*FFT.*|Cholesky.*|Lu|Qr|Svd|SelfAdjointEigV2|.*Solve.*|MatrixInverse|.*Determinant")
# Long series in 64 bits, whose last bits are those of their largest term.
_SERIES = re.compile("Lgamma|Digamma|Polygamma|Zeta|Igammac?|Betainc")
_ROUNDED_UPDATES = re.compile(".*Apply(Ftrl.*|PowerSign)")
# Which of 0 and -0 these give is arbitrary in TensorFlow too, and a later division would show it.
_EITHER_ZERO = re.compile(".*(Max|Min)(imum|V2)?|MaxPool.*|Relu6?|ClipByValue|TopK.*|NthElement|Dilation2D")
_ULPS = 32


def _is_rounded(node):
    complex_arithmetic = any(x.dtype.is_complex for x in node.outputs) and not node.binding.op.exact
    patterns = (_FUNCTIONS, _SUMS, _DECOMPOSITIONS)
    may_be_expm1 = node.type == "Sub" and node.inputs[0].op.type == "Exp"
    return complex_arithmetic or may_be_expm1 or any(pattern.fullmatch(node.type) for pattern in patterns)


def needed_nodes(outputs):
    nodes, waiting = {}, [each.op for each in outputs]
    while waiting:
        if (node := waiting.pop()) not in nodes:
            nodes[node] = None
            waiting += [each.op for each in node.inputs] + list(node.control_inputs)
    return nodes


@contextlib.contextmanager
def _numpy_only():
    with tiers.xla_always(False), mock.patch.object(tiers, "op_is_worth_compiling", lambda *_: False):
        yield


def _run(program, tier, fetches, feeds):
    """The values, or the name of the error."""
    with tf.compat.v1.Session(graph=program.graph) as session:
        with _numpy_only():
            session.run(program.initializers)
        try:
            with tier:
                return session.run(fetches, feeds)
        except tf.errors.OpError as error:
            return type(error).__name__


def _wide(values):
    """In 64 bits, with denormals as the zeros that they are to every op."""
    values = np.asarray(values)
    if not is_inexact(tf.as_dtype(values.dtype)):
        return values
    tiny = ml_dtypes.finfo(values.dtype).tiny if values.dtype != np.float16 else 0
    wide = values.astype(np.complex128 if values.dtype.kind == "c" else np.float64)
    return np.where(np.abs(wide) < float(tiny), 0, wide)


def _equal(a, b):
    if a.dtype.kind == "c":  # which parts of a complex number overflow depends on the formula
        return (a == b) | ~(np.isfinite(a) | np.isfinite(b))
    return (a == b) | ((a != a) & (b != b))


def _nudged(rng, values):
    if not is_inexact(tf.as_dtype(values.dtype)):
        return values
    factor = 1 + float(ml_dtypes.finfo(values.dtype).eps) * rng.choice([-2, -1, 1, 2], values.shape)
    moved = np.asarray(_wide(values) * factor).astype(values.dtype)
    return np.where(np.isfinite(moved), moved, values)


def _may_overflow(node, inputs):
    """Whether partial sums or products can leave the dtype's range, so that their order decides the result."""
    limit = np.log(1e300 if node.outputs[0].dtype.real_dtype == tf.float64 else 1e37)
    sizes = [np.abs(_wide(each)) for each in inputs if is_inexact(tf.as_dtype(each.dtype))]
    logs = [np.log(each[np.isfinite(each) & (each > 0)]) for each in sizes]
    if node.type == "Prod" and logs:
        return np.abs(logs[0]).sum() > limit
    power = 2 if re.match("Euclid|L2|LRN|FusedBatch", node.type) else 1
    return power * sum(each.max(initial=0) + np.log(max(each.size, 1)) for each in logs) > limit


def _is_close(node, index, inputs, expected, actual):
    """For each element, whether NumPy could give it for inputs that differ in their last bits."""
    want, got, rng = _wide(expected), _wide(actual), np.random.default_rng(0)
    limits = ml_dtypes.finfo(expected.dtype)
    ulps = _ULPS if limits.nmant > 10 else 2
    close = _equal(want, got) | (np.abs(got - want) <= ulps * float(limits.eps) * np.abs(want)) & np.isfinite(want)
    if close.all():
        return close
    spread = np.zeros(want.shape)
    for _ in range(6):
        other = _wide(calls_of(node.binding).on_numpy([_nudged(rng, each) for each in inputs])[index])
        close |= _equal(other, got)
        spread = np.fmax(spread, np.where(np.isfinite(other - want), np.abs(other - want), 0))
    if _DECOMPOSITIONS.fullmatch(node.type) or want.dtype.kind == "c":
        spread = np.fmax(spread, spread.max())
    smallest = float(limits.smallest_subnormal if expected.dtype == np.float16 else limits.tiny)
    close |= np.abs(got - want) <= ulps * (spread + smallest)
    if re.fullmatch("LogSoftmax|.*CrossEntropy.*", node.type):  # the logarithm of a sum near 1
        close |= np.abs(got - want) <= 4 * float(limits.eps)
    if _SERIES.fullmatch(node.type):
        close |= np.abs(got - want) <= 1e-13 + 1e-10 * np.abs(np.nan_to_num(want, posinf=0, neginf=0))
    return close | bool((_SUMS.fullmatch(node.type) or "FFT" in node.type) and _may_overflow(node, inputs))


def _described(tensor, fine, expected, actual, inputs=()):
    at = tuple(np.argwhere(~np.asarray(fine))[0].tolist())
    operands = [np.broadcast_to(x, expected.shape)[at] for x in inputs if x.shape in ((), expected.shape)]
    where = f"{tensor.op.type} '{tensor.name}' {tensor.dtype.name}{list(expected.shape)} at {at} of {operands}"
    return f"{where}: NumPy gives {expected[at]!r}, XLA {actual[at]!r}"


def _twin(node):
    results = node.binding.op(*node.binding.group(list(node.inputs)), **node.attrs)
    return tf.nest.flatten(results)


def _is_drawn_or_updated(tensor):
    """Whether it is rounded, and has a state: so it cannot be computed a second time in the same run."""
    node = tensor.op
    return "Normal" in node.type or any(_ROUNDED_UPDATES.fullmatch(each.type) for each in node.control_inputs)


def _compare(tensor, expected, actual, inputs=None):
    """`inputs` are given for a result that is judged by itself."""
    expected, actual = np.asarray(expected), np.asarray(actual)
    if (expected.shape, expected.dtype) != (actual.shape, actual.dtype):
        return [f"{tensor.name}: NumPy gives {expected.dtype}{expected.shape}, XLA {actual.dtype}{actual.shape}"]
    want, got, operands = _wide(expected), _wide(actual), [np.asarray(each) for each in inputs or ()]
    fine = _equal(want, got)
    if inputs is not None and is_inexact(tensor.dtype) and _is_drawn_or_updated(tensor):
        scale = np.abs(want[np.isfinite(want)]).max(initial=1) * float(ml_dtypes.finfo(actual.dtype).eps)
        fine = fine | (np.abs(got - want) <= _ULPS * scale)
    elif inputs is not None and is_inexact(tensor.dtype) and _is_rounded(tensor.op):
        fine = _is_close(tensor.op, tensor.value_index, operands, expected, actual)
    return [] if np.all(fine) else [_described(tensor, fine, expected, actual, operands)]


@np.errstate(all="ignore")
def differences(program):
    """A line for each result on which the tiers disagree."""
    nodes = needed_nodes(program.outputs)
    pure = [node for node in nodes if node.inputs and not node.binding.op.is_stateful]
    free = [node for node in pure if _is_rounded(node) or _EITHER_ZERO.fullmatch(node.type)]
    taps = [tensor for node in free for tensor in node.outputs]
    stateful = [tensor for node in nodes for tensor in node.outputs if _is_drawn_or_updated(tensor)]
    with program.graph.as_default():
        twins = [tensor for node in free for tensor in _twin(node)]
        inputs = [[raw.Snapshot(each) for each in tensor.op.inputs] for tensor in taps]
    compiled = _run(program, tiers.xla_always(), [program.outputs, taps, stateful], program.feeds)
    if isinstance(compiled, str):
        plain = _run(program, _numpy_only(), program.outputs, program.feeds)
        error = plain if isinstance(plain, str) else "nothing"
        return [] if error == compiled != "InternalError" else [f"XLA raises {compiled}, NumPy {error}"]
    feeds = program.feeds | dict(zip(taps + stateful, compiled[1] + compiled[2]))
    plain = _run(program, _numpy_only(), [program.outputs, twins, inputs], feeds)
    if isinstance(plain, str):
        return [f"NumPy raises {plain}, XLA nothing"]
    found = [
        *map(_compare, taps, plain[1], compiled[1], plain[2]),
        *map(_compare, program.outputs, plain[0], compiled[0]),
    ]
    for tensor, actual in zip(stateful, compiled[2]):
        others = {each: value for each, value in feeds.items() if each is not tensor}
        found.append(_compare(tensor, _run(program, _numpy_only(), tensor, others), actual, ()))
    return sum(found, [])
