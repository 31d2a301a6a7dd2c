"""The largest elements of rows, and searches in sorted rows."""

import heapq
import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads, shape_of
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, bracketed, merge_dim, with_rank, with_rank_at_least
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array.kernels.gather import dense_gather_gradient
from tfcompat._src.ops.array.kernels.shape_checks import is_building, scalar_int
from tfcompat._src.ops.shared.shape_util import full_dims
from tfcompat._src.types import switches
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, NotCompilable
from tfcompat._src.types.checks import require, tracing

_FEWEST_SELECTED, _FEWEST_SEARCHED = 1024, 32


def _top_shapes(dims: Dims, k: int | None) -> list[Dims]:
    if k is not None and k < 0:
        raise ShapeError(
            f"Dimension size, given by scalar input 1, must be non-negative but is {k}", f"Need k >= 0, got {k}"
        )
    if (dims := with_rank_at_least(dims, 1, "input must be >= 1-D, got shape []")) is None:
        return [None, None]
    if k is not None and dims[-1] is not None and dims[-1] < k:
        at_run = f"input must have at least k columns. Had {dims[-1]}, needed {k}"
        raise ShapeError(f"input must have last dimension >= k = {k} but is {dims[-1]}", at_run)
    return [(*dims[:-1], k)] * 2


def _heap_order(row: np.ndarray, k: int) -> list[int]:
    """The places of the `k` largest values as TensorFlow's CPU leaves them: in a heap that has seen each in turn."""
    heap = [(value, -at) for at, value in enumerate(row[: k + 1].tolist())]
    heapq.heapify(heap)
    heapq.heappop(heap)
    start = k + 1
    while len(part := row[start : 4 * start]):  # the smallest kept value rises, and rules out most of the next part
        places = np.flatnonzero(part > heap[0][0])
        for entry in zip(part[places].tolist(), (-start - places).tolist()):
            if entry < heap[0]:
                continue
            if switches.tf1_dialect:
                heapq.heapreplace(heap, entry)
            else:
                heapq.heappop(heap)
                heapq.heappush(heap, entry)
        start *= 4
    return [-at for _, at in heap]


def _descending(input: Array) -> Array:
    """The order of each row, with the first of equal values first."""
    return input.shape[-1] - 1 - np.argsort(input[..., ::-1], -1, kind="stable")[..., ::-1]


def _largest_places(input: Array, k: int) -> Array | None:
    """The start of `_descending`, by sorting only what reaches each row's `k`th value. None if that does not pay."""
    width = input.shape[-1]
    if input.size < _FEWEST_SELECTED or not 0 < k <= width // 2:
        return None
    rows = input.reshape(-1, width)
    best = np.partition(rows, width - k)[:, width - k :]
    if np.isnan(best).any():
        return None
    least = best[:, :1]
    if len(places := np.flatnonzero(rows >= least)) > best.size:
        is_tied, room = rows == least, (best == least).sum(1, keepdims=True)
        places = np.flatnonzero((rows > least) | (is_tied & (is_tied.cumsum(1) <= room)))
    places = places.reshape(*input.shape[:-1], k)
    return np.take_along_axis(places, _descending(rows.take(places)), -1) % width


def _largest(xp: ArrayModule, input: Array, k: int, sorted: bool) -> tuple[Array, Array]:
    """NaN counts as the largest value, and both zeros as equal."""
    is_heap = not sorted and 1 < k < input.shape[-1]
    if xp is np and is_heap and not np.isnan(input).any():
        rows = [_heap_order(row, k) for row in input.reshape(-1, input.shape[-1])]
        indices = np.array(rows, np.int64).reshape(*input.shape[:-1], k)
    elif xp is np:
        indices = _descending(input)[..., :k] if (places := _largest_places(input, k)) is None else places
    else:
        import jax
        from jax import lax

        is_for_jax = tracing.trace is not None and not tracing.trace.checking
        if is_heap and not is_for_jax and jax.default_backend() == "cpu":
            raise NotCompilable("its unsorted order is that of a heap")
        is_float = xp.issubdtype(input.dtype, xp.floating)
        keys = xp.where(xp.isnan(input), np.nan, xp.where(input == 0, 0, input)) if is_float else input
        indices = lax.top_k(keys, k)[1]
    return xp.take_along_axis(input, indices, -1), indices


def _sorting_cost(input: Tensor, *_: object) -> int:
    shape = full_dims(input)
    return math.prod(shape) * shape[-1].bit_length()


_SORTING: dict[str, Any] = {"cost": _sorting_cost, "one_pass": True}


@op(
    inputs="input: T, k: Tk",
    outputs="values: T, indices: index_type",
    attrs="sorted: bool = True; T: real; Tk: index|int16 = int32; index_type: index|int16 = int32",
    static="k",
    shape=lambda input, k: _top_shapes(input.dims, scalar_int(k, "k")),
    **_SORTING,
)
def TopKV2(xp: ArrayModule, input: Array, k: Array, *, sorted: bool = True) -> tuple[Array, Array]:
    return _largest(xp, input, k.item(), sorted)


@op(
    inputs="input: T",
    outputs="values: T, indices: int32",
    attrs="k: int; sorted: bool = True; T: real",
    shape=lambda input, *, k: _top_shapes(input.dims, k),
    **_SORTING,
)
def TopK(xp: ArrayModule, input: Array, *, k: int, sorted: bool = True) -> tuple[Array, Array]:
    return _largest(xp, input, k, sorted)


def _top_gradient(node: Operation, grad: Tensor, _: object) -> Grads:
    input = node.inputs[0]
    last = (raw.Rank(input) if input.dims is None else len(input.dims)) - 1
    return [dense_gather_gradient(grad, node.outputs[1], shape_of(input), last, last), None][: len(node.inputs)]


TopK.gradient(_top_gradient)
TopKV2.gradient(_top_gradient)


def _nth_shape(input: Tensor, n: Tensor) -> Dims:
    dims, position = with_rank_at_least(input.dims, 1, "Input must be >= 1-D, got shape []"), scalar_int(n, "N")
    if position is not None and position < 0:
        raise ShapeError(f"n must be non-negative but is {position}", f"Need n >= 0, got {position}")
    if dims is not None and position is not None and dims[-1] is not None and dims[-1] <= position:
        raise ShapeError(f"Input must have last dimension > n = {position} but is {dims[-1]}")
    return dims and dims[:-1]


@op(inputs="input: T, n: int32", outputs="values: T", attrs="T: real", static="n", shape=_nth_shape, **_SORTING)
def NthElement(xp: ArrayModule, input: Array, n: Array, *, reverse: bool = False) -> Array:
    return xp.sort(input, -1)[..., -1 - n.item() if reverse else n.item()]


@NthElement.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    chosen = raw.Cast(raw.Equal(node.inputs[0], raw.ExpandDims(node.outputs[0], -1)), DstT=grad.dtype)
    return [chosen / raw.Sum(chosen, -1, keep_dims=True) * raw.ExpandDims(grad, -1), None]


def _search_shape(sorted_inputs: Tensor, values: Tensor) -> Dims:
    rows = with_rank(sorted_inputs.dims, 2, f"Shape must be rank 2 but is rank {sorted_inputs.ndim} for sorted_inputs")
    dims = with_rank(values.dims, 2, f"Shape must be rank 2 but is rank {values.ndim} for values")
    if not is_building(values):
        merge_dim(rows[0], dims[0], "Leading dim_size of both tensors must match.")
    return dims


def _is_searchable(rows: Array, values: Array) -> bool:
    """Whether any way of searching gives the same places."""
    is_sorted = values.size and values.dtype.kind in "iuf" and (rows[:, 1:] >= rows[:, :-1]).all()
    return bool(is_sorted and not np.isnan(values).any() and not np.isnan(rows[:, :1]).any())


def _search_kernel(side: Literal["left", "right"]) -> Callable[..., Array]:
    def search(xp: ArrayModule, sorted_inputs: Array, values: Array) -> Array:
        """A bisection of all rows at once, whose comparisons treat NaN as TensorFlow's do."""
        if (
            xp is np
            and values.shape[1] >= max(_FEWEST_SEARCHED, sorted_inputs.shape[1] // 64)
            and _is_searchable(sorted_inputs, values)
        ):
            return np.array([row.searchsorted(wanted, side) for row, wanted in zip(sorted_inputs, values)])
        low, high = xp.zeros(values.shape, np.int32), xp.full(values.shape, sorted_inputs.shape[1], np.int32)
        for _ in range(sorted_inputs.shape[1].bit_length()):
            middle = low + (high - low) // 2
            probe = xp.take_along_axis(sorted_inputs, xp.minimum(middle, sorted_inputs.shape[1] - 1), 1)
            beyond = (probe < values if side == "left" else ~(values < probe)) & (low < high)
            low, high = xp.where(beyond, middle + 1, low), xp.where(beyond, high, middle)
        return low

    return search


for _name, _kernel in (("LowerBound", _search_kernel("left")), ("UpperBound", _search_kernel("right"))):
    _inputs, _attrs = "sorted_inputs: T, values: T", "out_type: index = int32"
    op(name=_name, inputs=_inputs, outputs="output: out_type", attrs=_attrs, shape=_search_shape, weight=16)(_kernel)


def _unraveled_shape(indices: Tensor, dims: Tensor) -> Dims:
    if indices.dims is not None and len(indices.dims) > 1:
        raise ShapeError(f'The indices can only be scalar or vector, got "{bracketed(indices.dims)}"')
    count = with_rank(dims.dims, 1, f'The dims can only be 1-D, got "{bracketed(dims.dims)}"')
    return None if indices.dims is None else (*count, *indices.dims)


@op(
    inputs="indices: Tidx, dims: Tidx",
    outputs="output: Tidx",
    attrs="Tidx: index = int32",
    static="dims",
    shape=_unraveled_shape,
)
def UnravelIndex(xp: ArrayModule, indices: Array, dims: Array) -> Array:
    sizes = dims.tolist()
    require(0 not in sizes, "Input dims cannot contain a dim of zero")
    require(min(sizes, default=0) >= 0, "Input dims cannot be negative")
    require(math.prod(sizes) <= np.iinfo(dims.dtype).max, "Input dims product is causing integer overflow")
    require(indices < math.prod(sizes), "index is out of bound as with dims")
    column = (len(sizes), *(1,) * indices.ndim)
    steps = np.array([math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))], dims.dtype).reshape(column)
    return xp.floor_divide(indices, steps) % dims.reshape(column)
