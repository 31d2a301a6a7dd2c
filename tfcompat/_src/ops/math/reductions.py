"""Reductions, the positions of extremes, and scans."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert, from_array
from tfcompat._src.graph.dispatch import apply
from tfcompat._src.graph.overloads import overloadable
from tfcompat._src.graph.registry import Op
from tfcompat._src.graph.scopes import graph_of, op_scope
from tfcompat._src.graph.tensor import EagerTensor, SymbolicTensor, Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.math import casting, ranges
from tfcompat._src.ops.math.kernels.reductions import AnyOf
from tfcompat._src.ops.shared.wrappers import described
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.util.decorators import deprecated_argument_lookup
from tfcompat._src.util.narrowing import not_none

Function = Callable[..., Tensor]

_AXIS_HELP = "`axis` is one axis, a list, or None for all. `keepdims` leaves each reduced axis in place, with size 1."
_OLD_ARGUMENTS_HELP = "`reduction_indices` and `keep_dims` are older names for `axis` and `keepdims`."
_SCAN_HELP = "`exclusive` leaves each element out of its own result, and `reverse` starts from the end."


def _over_all_axes(op: Op, x: TensorLike, keepdims: bool, name: str | None) -> Tensor:
    if type(x) is EagerTensor:
        return apply(
            op, (x, from_array(np.arange(len(x.dims), dtype=np.int32), dtypes.int32)), {"keep_dims": keepdims}, name
        )
    if not isinstance(x, SymbolicTensor) and op_count.is_on():
        before = op_count.now()
        x = convert(x, None if op.inputs[0].type_attr else dtypes.bool_)
        # 1.15 converts a list or a variable once more to ask its rank, and makes the axes with a Range.
        op_count.add(op_count.now() - before + (0 if x.dims is None else 3))
    if not isinstance(x, TensorOperators):
        x = convert(x, None if op.inputs[0].type_attr else dtypes.bool_)
    elif isinstance(x, SymbolicTensor) and (graph := graph_of([x])) is not graph_of([]):
        with graph.as_default():
            return _over_all_axes(op, x, keepdims, name)
    rank = x.shape.rank
    axes = ranges.range(raw.Rank(x)) if rank is None else convert(np.arange(rank, dtype=np.int32))
    result = op(x, axes, keep_dims=keepdims, name=name)
    if not keepdims:
        result.set_shape(())
    return result


def _reducer(public_name: str, op: Op, doc: str) -> Function:
    def reduce(
        input_tensor: TensorLike, axis: TensorLike | None = None, keepdims: bool = False, name: str | None = None
    ) -> Tensor:
        if axis is None:
            return _over_all_axes(op, input_tensor, bool(keepdims), name)
        return apply(op, (input_tensor, axis), {"keep_dims": bool(keepdims)}, name)

    return overloadable(described(reduce, public_name, doc, _AXIS_HELP))


def _with_old_arguments(reduce: Function) -> Function:
    def reduce_v1(
        input_tensor: TensorLike,
        axis: TensorLike | None = None,
        keepdims: bool | None = None,
        name: str | None = None,
        reduction_indices: TensorLike | None = None,
        keep_dims: bool | None = None,
    ) -> Tensor:
        axis = deprecated_argument_lookup("axis", axis, "reduction_indices", reduction_indices)
        return reduce(
            input_tensor, axis, deprecated_argument_lookup("keepdims", keepdims, "keep_dims", keep_dims), name
        )

    return described(reduce_v1, f"{reduce.__name__}_v1", reduce.__doc__ or "", _OLD_ARGUMENTS_HELP)


reduce_sum = _reducer(
    "reduce_sum",
    raw.Sum,
    doc="""The sum over `axis`, in the input's dtype. The sum of nothing is 0.

    >>> tf.reduce_sum([[1, 2], [3, 4]], axis=1).numpy()
    array([3, 7], dtype=int32)
    """,
)
reduce_mean = _reducer(
    "reduce_mean",
    raw.Mean,
    doc="""The mean over `axis`, in the input's dtype, so the mean of integers loses its fraction.

    The mean of no floats is NaN. Unlike TensorFlow, half precision is summed in float32.

    >>> tf.reduce_mean([[1.0, 2.0], [3.0, 4.0]], axis=0).numpy()
    array([2., 3.], dtype=float32)
    """,
)
reduce_prod = _reducer(
    "reduce_prod", raw.Prod, doc="The product over `axis`, in the input's dtype. The product of nothing is 1."
)
reduce_max = _reducer(
    "reduce_max",
    raw.Max,
    doc="""The largest value over `axis`: NaN if any is, and minus infinity for no floats. Ties share the gradient.

    >>> tf.reduce_max([[1, 5], [3, 4]], axis=1, keepdims=True).numpy()
    array([[5],
           [4]], dtype=int32)
    """,
)
reduce_min = _reducer(
    "reduce_min",
    raw.Min,
    doc="The smallest value over `axis`: NaN if any is, and infinity for no floats. Ties share the gradient.",
)
reduce_all = _reducer(
    "reduce_all", raw.All, doc="Whether every element of a bool tensor is true over `axis`. It is true of no elements."
)
reduce_any = _reducer(
    "reduce_any", AnyOf, doc="Whether some element of a bool tensor is true over `axis`. It is false of no elements."
)
reduce_euclidean_norm = _reducer(
    "reduce_euclidean_norm",
    raw.EuclideanNorm,
    doc="The square root of the sum of squared magnitudes over `axis`, in the input's dtype.",
)


@overloadable
def reduce_logsumexp(
    input_tensor: TensorLike, axis: TensorLike | None = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """`log(sum(exp(x)))` over `axis`, or over all axes.

    The largest value is taken out first, so `exp` cannot overflow.
    """
    with op_scope(name, "ReduceLogSumExp", [input_tensor]):
        x = convert(input_tensor)
        largest = reduce_max(x, axis, keepdims=True)
        shift = raw.StopGradient(raw.SelectV2(raw.IsFinite(largest), largest, 0))
        logs = raw.Log(reduce_sum(raw.Exp(x - shift), axis, keepdims))
        if not keepdims:
            with op_count.counted_as(2, op_count.Backward(2)):  # 1.15 reshapes it
                shift = reduce_sum(shift, axis)
        return logs + shift


reduce_sum_v1 = _with_old_arguments(reduce_sum)
reduce_mean_v1 = _with_old_arguments(reduce_mean)
reduce_prod_v1 = _with_old_arguments(reduce_prod)
reduce_max_v1 = _with_old_arguments(reduce_max)
reduce_min_v1 = _with_old_arguments(reduce_min)
reduce_all_v1 = _with_old_arguments(reduce_all)
reduce_any_v1 = _with_old_arguments(reduce_any)
reduce_logsumexp_v1 = _with_old_arguments(reduce_logsumexp)


@overloadable
def reduce_variance(
    input_tensor: TensorLike, axis: TensorLike | None = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The mean squared distance from the mean over `axis`, or over all axes. It divides by n, not by n - 1.

    Integers are refused, and complex numbers give a real result.
    """
    with op_scope(name, "reduce_variance", [input_tensor]):
        x = convert(input_tensor)
        if x.dtype.is_integer:
            raise TypeError(f"Input must be either real or complex. Received integer type {x.dtype}.")
        deviation = x - reduce_mean(x, axis, keepdims=True)
        squared = casting.real(raw.Conj(deviation) * deviation) if x.dtype.is_complex else raw.Square(deviation)
        return reduce_mean(squared, axis, keepdims)


@overloadable
def reduce_std(
    input_tensor: TensorLike, axis: TensorLike | None = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The square root of `reduce_variance`, which divides by n and not by n - 1. Integers are refused."""
    with op_scope(name, "reduce_std", [input_tensor]):
        return raw.Sqrt(reduce_variance(input_tensor, axis, keepdims))


@overloadable
def count_nonzero(
    input: TensorLike,
    axis: TensorLike | None = None,
    keepdims: bool | None = None,
    dtype: DTypeLike = dtypes.int64,
    name: str | None = None,
) -> Tensor:
    """How many elements over `axis`, or over all axes, are not 0, False or the empty string. NaN counts."""
    with op_scope(name, "count_nonzero", [input]):
        x = convert(input, name="input")
        if not x.dtype.is_bool:
            x = raw.NotEqual(x, "" if x.dtype.base_dtype is dtypes.string else 0)
        return casting.cast(reduce_sum(casting.cast(x, dtypes.int64), axis, keepdims), dtype)


def count_nonzero_v1(
    input_tensor: TensorLike | None = None,
    axis: TensorLike | None = None,
    keepdims: bool | None = None,
    dtype: DTypeLike = dtypes.int64,
    name: str | None = None,
    reduction_indices: TensorLike | None = None,
    keep_dims: bool | None = None,
    input: TensorLike | None = None,
) -> Tensor:
    """How many elements over `axis`, or over all axes, are not 0, False or the empty string. NaN counts.

    `input_tensor`, `reduction_indices` and `keep_dims` are older names for `input`, `axis` and `keepdims`.
    """
    return count_nonzero(
        not_none(deprecated_argument_lookup("input", input, "input_tensor", input_tensor)),
        deprecated_argument_lookup("axis", axis, "reduction_indices", reduction_indices),
        deprecated_argument_lookup("keepdims", keepdims, "keep_dims", keep_dims),
        dtype,
        name,
    )


def argmax(
    input: TensorLike, axis: TensorLike | None = None, output_type: DTypeLike = dtypes.int64, name: str | None = None
) -> Tensor:
    """The index of the largest value along `axis`; of equal ones, the first. `axis=None` means 0: nothing is flattened.

    >>> tf.argmax([[1, 9, 9], [7, 2, 3]], axis=1).numpy()
    array([1, 0])
    """
    return raw.ArgMax(input, 0 if axis is None else axis, output_type=output_type, name=name)


def argmin(
    input: TensorLike, axis: TensorLike | None = None, output_type: DTypeLike = dtypes.int64, name: str | None = None
) -> Tensor:
    """The index of the smallest value along `axis`; of equal ones, the first.

    `axis=None` means 0: nothing is flattened.
    """
    return raw.ArgMin(input, 0 if axis is None else axis, output_type=output_type, name=name)


def argmax_v1(
    input: TensorLike,
    axis: TensorLike | None = None,
    name: str | None = None,
    dimension: TensorLike | None = None,
    output_type: DTypeLike = dtypes.int64,
) -> Tensor:
    """The index of the first largest value along `axis`, by default 0. `dimension` is an older name for `axis`."""
    return argmax(input, deprecated_argument_lookup("axis", axis, "dimension", dimension), output_type, name)


def argmin_v1(
    input: TensorLike,
    axis: TensorLike | None = None,
    name: str | None = None,
    dimension: TensorLike | None = None,
    output_type: DTypeLike = dtypes.int64,
) -> Tensor:
    """The index of the first smallest value along `axis`, by default 0. `dimension` is an older name for `axis`."""
    return argmin(input, deprecated_argument_lookup("axis", axis, "dimension", dimension), output_type, name)


def arg_max(
    input: TensorLike, dimension: TensorLike, output_type: DTypeLike = dtypes.int64, name: str | None = None
) -> Tensor:
    """The older spelling of `argmax`: the index of the first largest value along the axis `dimension`."""
    return argmax(input, dimension, output_type, name)


def arg_min(
    input: TensorLike, dimension: TensorLike, output_type: DTypeLike = dtypes.int64, name: str | None = None
) -> Tensor:
    """The older spelling of `argmin`: the index of the first smallest value along the axis `dimension`."""
    return argmin(input, dimension, output_type, name)


def _scanner(public_name: str, op: Op, doc: str) -> Function:
    def scan(
        x: TensorLike, axis: TensorLike = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
    ) -> Tensor:
        return op(x, axis, exclusive=exclusive, reverse=reverse, name=name)

    return overloadable(described(scan, public_name, doc, _SCAN_HELP))


cumsum = _scanner(
    "cumsum",
    raw.Cumsum,
    doc="""Running sums along `axis`. Unlike TensorFlow, half precision is summed in float32.

    >>> tf.cumsum([1, 2, 3], exclusive=True).numpy()
    array([0, 1, 3], dtype=int32)
    """,
)
cumprod = _scanner("cumprod", raw.Cumprod, doc="Running products along `axis`.")
cumulative_logsumexp = _scanner(
    "cumulative_logsumexp",
    raw.CumulativeLogsumexp,
    doc="`log(cumsum(exp(x)))` along `axis`, without overflow. It passes NaN on, which TensorFlow drops.",
)
