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
from tfcompat._src.graph.tensor_lists import AllIndices, StackedList, TensorList
from tfcompat._src.runtime.compile.kernel_calls import KernelCalls, Value
from tfcompat._src.runtime.compile.open_dims import Dim, holds_open, is_any_open, is_open
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, NotCompilable, array_dtype, is_concrete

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
_ON_LISTS = frozenset(
    """AddN EmptyTensorList Snapshot TensorListElementShape TensorListFromTensor TensorListGather TensorListGetItem
    TensorListLength TensorListPopBack TensorListPushBack TensorListReserve TensorListScatterIntoExistingList
    TensorListScatterV2 TensorListSetItem TensorListStack ZerosLike""".split()
)
# The inputs that a kernel sees on the host and that may be open. An axis may not: it would equal no other in silence.
_SIZE_INPUTS = frozenset(
    """begin depth dims element_shape end filter_sizes indices input_sizes limit max_num_elements multiples num_elements
    num_segments paddings s0 s1 shape size size_splits start""".split()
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


def takes_open_sizes(op: Op, has_lists: bool = False) -> bool:
    if has_lists:
        return op.name in _ON_LISTS
    by_trait = op.elementwise or op.only_moves or op.reshapes or op.multiplies
    return by_trait or op.name in _MOVING or op.name in _OTHERS


def meets_open_sizes(arguments: Sequence[Value]) -> bool:
    return any(map(_is_open, arguments))


def _is_open(value: Value) -> bool:
    if isinstance(value, TensorList):
        held = [value.buffer, value.only] if isinstance(value, StackedList) else value.items()
        return is_any_open([value.length, value.limit, *(value.dims or ())]) or meets_open_sizes(jax.tree.leaves(held))
    return is_any_open(value.shape) if isinstance(value, (jax.Array, AllIndices)) else holds_open(value)


def as_array(value: Value, dtype: dtypes.DType) -> Value:
    """Open sizes on the host become traced numbers."""
    if isinstance(value, AllIndices):
        return jnp.arange(value.size, dtype=array_dtype(dtype))
    if not holds_open(value):
        return value
    return jnp.stack([jnp.asarray(size, array_dtype(dtype)) for size in np.ravel(value)]).reshape(value.shape)


def run(calls: KernelCalls, arguments: list[Value], state: Value | None) -> list[Value]:
    op, binding = calls.op, calls.binding
    if not takes_open_sizes(op, calls.has_lists):
        raise NotCompilable("it needs to know its sizes")
    if not all(is_concrete(x := arguments[i]) or (calls.has_lists and type(x) is AllIndices) for i in binding.static):
        raise NotCompilable("a shape depends on a computed value")
    for declared, given in zip(op.inputs, binding.group(arguments)):
        if declared.name in op.static - _SIZE_INPUTS and meets_open_sizes(given if declared.is_list else [given]):
            raise NotCompilable(f"its {declared.name} changes")
    calls.check_shapes(calls.operands(arguments))
    if op.shape_only and calls.has_lists:
        value = op.kernel(*arguments)
        return [on_host(value, binding.out_dtypes[0]) if is_concrete(value) else value]
    if op.shape_only:
        return [on_host(_OF_SHAPES.get(op.name, tuple)(x.shape), out) for x, out in zip(arguments, binding.out_dtypes)]
    if all(type(x) is np.ndarray for x in arguments) and (results := _folded(calls, arguments)) is not None:
        return list(map(on_host, results, binding.out_dtypes))
    if op.name == "Range" and [x.item() for x in map(np.asarray, arguments[::2])] == [0, 1]:
        return [AllIndices(np.asarray(arguments[1]).item())]
    for position, (value, dtype) in enumerate(zip(arguments, binding.in_dtypes)):
        is_known = position in binding.known and holds_open(value) and value.ndim  # an index is better traced
        if not (is_known or position in binding.static):
            arguments[position] = as_array(value, dtype)
    return calls.on_jax(arguments, state)


def on_host(sizes: object, dtype: dtypes.DType) -> np.ndarray:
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
