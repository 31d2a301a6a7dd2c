"""Traces one op on arrays of open sizes, or on the host's arithmetic with those sizes, which it keeps in object arrays.

JAX raises on a comparison that may go either way, but takes `size % 2 == 0` for false. So a kernel could follow the
wrong branch in silence, and only the ops below may see an open size. `tests/tiers/test_open_sizes.py` tries each.
"""

import math
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from tfcompat._src.graph.registry import Op
from tfcompat._src.runtime.compile.kernel_calls import KernelCalls, Value
from tfcompat._src.runtime.compile.open_dims import Dim, holds_open, is_any_open, is_open
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, NotCompilable, array_dtype

_MOVING = frozenset(
    """BroadcastArgs BroadcastGradientArgs Concat ConcatOffset ConcatV2 DynamicStitch EnsureShape ExpandDims Fill Gather
    GatherV2 OneHot Pack Reshape ReverseV2 Slice Snapshot Split SplitV Squeeze StridedSlice Tile Unpack""".split()
)
_OTHERS = frozenset(
    """AddN All Any ArgMax ArgMin Assert BiasAdd BiasAddGrad Bitcast BroadcastTo CheckNumerics ClipByValue Conj Conv2D
    Conv2DBackpropFilter Conv2DBackpropInput Cumprod Cumsum Einsum FusedBatchNorm FusedBatchNormGrad
    FusedBatchNormGradV3 FusedBatchNormV3 GatherNd InTopKV2 L2Loss LogSoftmax MatrixBandPart Max Mean Min OnesLike Pad
    PadV2 Prod RandomStandardNormal RandomUniform Range Reciprocal ReciprocalGrad ResourceGather ResourceScatterAdd
    ResourceScatterSub ReverseSequence RsqrtGrad ScatterAdd ScatterNd ScatterSub Select SelectV2 SigmoidGrad Softmax
    SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits SparseTensorDenseMatMul SqrtGrad
    StatelessRandomNormalV2 StatelessRandomUniformV2 StridedSliceGrad Sum TanhGrad TensorScatterAdd TensorScatterUpdate
    Transpose UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentSum ZerosLike""".split()
)
_ARITHMETIC: dict[str, Callable[..., np.ndarray]] = {
    "Add": np.add,
    "AddV2": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Neg": np.negative,
    "FloorDiv": np.floor_divide,
    "FloorMod": np.mod,
    "Maximum": np.maximum,
    "Minimum": np.minimum,
    "Cast": np.asarray,
}
_REDUCTIONS: dict[str, Callable[..., np.ndarray]] = {"Prod": np.prod, "Sum": np.sum}
_OF_SHAPES: dict[str, Callable[[Sequence[Dim]], object]] = {"Size": math.prod, "Rank": len}


def takes_open_sizes(op: Op) -> bool:
    by_trait = op.elementwise or op.only_moves or op.reshapes or op.flips is not None
    return by_trait or op.name in _MOVING or op.name in _OTHERS


def meets_open_sizes(arguments: Sequence[Value]) -> bool:
    return any(is_any_open(x.shape) if isinstance(x, jax.Array) else holds_open(x) for x in arguments)


def as_array(value: Value, dtype: dtypes.DType) -> Value:
    """Open sizes on the host become traced numbers."""
    if not holds_open(value):
        return value
    return jnp.stack([jnp.asarray(size, array_dtype(dtype)) for size in np.ravel(value)]).reshape(value.shape)


def run(calls: KernelCalls, arguments: list[Value], state: Value | None) -> list[Value]:
    op, binding = calls.op, calls.binding
    if calls.has_lists or not takes_open_sizes(op):
        raise NotCompilable("it needs to know its sizes")
    calls.check_shapes(calls.operands(arguments))
    if op.shape_only:
        return [_on_host(_OF_SHAPES.get(op.name, tuple)(x.shape), out) for x, out in zip(arguments, binding.out_dtypes)]
    if all(type(x) is np.ndarray for x in arguments) and (results := _folded(calls, arguments)) is not None:
        return list(map(_on_host, results, binding.out_dtypes))
    as_given = binding.static + binding.known
    return calls.on_jax(
        [x if i in as_given else as_array(x, dtype) for i, (x, dtype) in enumerate(zip(arguments, binding.in_dtypes))],
        state,
    )


def _on_host(sizes: object, dtype: dtypes.DType) -> np.ndarray:
    array = np.array(sizes, object)
    array.flat[:] = [size.item() if isinstance(size, np.ndarray) else size for size in array.flat]
    return array if any(map(is_open, array.flat)) else array.astype(array_dtype(dtype))


def _folded(calls: KernelCalls, arguments: Sequence[Array]) -> Sequence[object] | None:
    """The results as formulas in the sizes, if they can be had."""
    name, binding = calls.op.name, calls.binding
    if not all(dtype in (dtypes.int32, dtypes.int64) for dtype in (*binding.in_dtypes, *binding.out_dtypes)):
        return None
    try:
        if name in _ARITHMETIC:
            return [_ARITHMETIC[name](*(x.astype(object) for x in arguments))]
        if name in _REDUCTIONS:
            return [_REDUCTIONS[name](arguments[0], tuple(arguments[1].flat), keepdims=binding.attrs["keep_dims"])]
        if name in _MOVING and (kernel := calls.bare_kernel()):
            return calls.flat(kernel(*arguments))
    except (TypeError, IndexError, ZeroDivisionError, jax.errors.InconclusiveDimensionOperation):
        pass  # an index or a comparison that only the run can settle
    return None
