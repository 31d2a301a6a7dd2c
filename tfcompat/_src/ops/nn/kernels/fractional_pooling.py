"""Pooling over randomly placed cells, which shrinks an image by a fractional ratio (Graham, 2014)."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfcompat._src.graph.gradient_tools import Grads, shape_of
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import Op, op
from tfcompat._src.graph.shape_rules import ShapeError, merge_dims, shape_value, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.nn.kernels.philox_draws import Draws
from tfcompat._src.ops.nn.kernels.windows import unimplemented
from tfcompat._src.ops.random.kernels.stateful import shuffled
from tfcompat._src.ops.shared import philox
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, Dims, combine_at
from tfcompat._src.types.cell import Cell
from tfcompat._src.types.checks import invalid


def _shrunk(size: int, ratio: float) -> int:
    return int(np.float32(size) / np.float32(ratio))


def _pooled_shapes(value: Tensor, *, pooling_ratio: Sequence[float]) -> list[Dims]:
    if len(pooling_ratio) != 4:
        raise ShapeError("pooling_ratio field must specify 4 dimensions")
    if not min(pooling_ratio) >= 1:
        raise ShapeError(f"pooling_ratio cannot be smaller than 1, got: {min(pooling_ratio)}")
    dims = with_rank(value.dims, 4, "tensor_in must be 4-dimensional")
    pooled = tuple(None if size is None else _shrunk(size, ratio) for size, ratio in zip(dims, pooling_ratio))
    return [pooled, (None,), (None,)]


def _boundaries(source: Cell, size: int, count: int, pseudo_random: bool) -> Array:
    """Where each of `count` cells starts, and where the last ends. Their widths differ by at most one."""
    width = size // count
    if not pseudo_random:
        widths = width + (np.arange(count) < size % count)
        return np.concatenate([[0], np.cumsum(shuffled(philox.take(np, source, (count + 3) // 4), widths))])
    ratio = size / count
    room = min((width + 2) / ratio - 1, (size + 1 - width) / ratio - (count - 1))
    phase = Draws(philox.take(np, source, 1)).doubles(1)[0] * room
    return np.array([0, *(math.ceil(ratio * (i + phase)) - 1 for i in range(1, count)), size])


class _Cells(NamedTuple):
    """Where the cells start along one axis, and their widths."""

    starts: Array
    widths: Array

    @staticmethod
    def between(boundaries: Array, size: int, overlapping: bool) -> "_Cells":
        return _Cells(boundaries[:-1], np.minimum(boundaries[1:] + overlapping, size) - boundaries[:-1])

    def members(self) -> Iterator[tuple[Array, Array]]:
        """For each offset into a cell: the cells that are as wide, and the places at that offset."""
        for offset in range(self.widths.max(initial=0)):
            cells = np.flatnonzero(self.widths > offset)
            yield cells, self.starts[cells] + offset

    def reduced(self, ufunc: np.ufunc, value: Array, axis: int) -> Array:
        result = value.take(self.starts, axis)
        for cells, places in itertools.islice(self.members(), 1, None):
            index: Any = (slice(None),) * axis + (cells,)
            result[index] = ufunc(result.take(cells, axis), value.take(places, axis))
        return result

    def spread(self, value: Array, size: int, axis: int) -> Array:
        """The transpose of a sum: each of `size` places gets the values of the cells that hold it, at most two."""
        places, ends, before = np.arange(size), self.starts + self.widths, (slice(None),) * axis
        if not len(ends):
            return np.zeros((*value.shape[:axis], size, *value.shape[axis + 1 :]))
        cells = self.starts.searchsorted(places, "right") - 1
        result = value.take(cells, axis)
        result[(*before, (cells < 0) | (places >= ends[cells]))] = 0
        shared = np.flatnonzero(ends[:-1] > self.starts[1:])
        result[(*before, self.starts[shared + 1])] += value.take(shared, axis)
        return result


def _checked_cells(
    shape: Sequence[int] | Array, grad: Array, rows: Array, cols: Array, overlapping: bool
) -> list[_Cells]:
    for name, boundaries, axis in (("Row", rows, 1), ("Column", cols, 2)):
        if len(boundaries) != grad.shape[axis] + 1:
            raise invalid(f"{name} sequence tensor must have {grad.shape[axis] + 1} elements, got {len(boundaries)}")
        if (boundaries < 0).any():
            raise invalid(f"{name} sequence tensor values must not be negative, got {boundaries}")
        if (np.diff(boundaries) <= 0).any() or (boundaries[:-1] >= shape[axis]).any():
            raise invalid(f"{name} sequence tensor values must rise and lie within the input, got {boundaries}")
    if (shape[0], shape[3]) != (grad.shape[0], grad.shape[3]):
        raise invalid("out_backprop must have the batch size and depth of the input.")
    return [_Cells.between(rows, shape[1], overlapping), _Cells.between(cols, shape[2], overlapping)]


def _areas(rows: _Cells, cols: _Cells) -> Array:
    return np.outer(rows.widths, cols.widths)[..., None]


def _cell_maxima(value: Array, rows: _Cells, cols: _Cells) -> Array:
    return cols.reduced(np.maximum, rows.reduced(np.maximum, value, 1), 2)


def _cell_averages(value: Array, rows: _Cells, cols: _Cells) -> Array:
    value = value.astype(np.int64, copy=False) if value.dtype.kind == "i" else value
    totals = cols.reduced(np.add, rows.reduced(np.add, value, 1), 2)
    return totals / _areas(rows, cols).astype(value.dtype)


def _define(name: str, reduce: Callable[..., Array]) -> Op:
    def kernel(
        state: Cell,
        value: Array,
        *,
        pooling_ratio: Sequence[float],
        pseudo_random: bool = False,
        overlapping: bool = False,
        deterministic: bool = False,
        seed: int = 0,
        seed2: int = 0,
    ) -> tuple[Array, ...]:
        if pooling_ratio[0] != 1 or pooling_ratio[3] != 1:
            raise unimplemented("Fractional pooling is not yet supported on the batch nor channel dimension.")
        if not deterministic and (seed or seed2):
            raise invalid("Both seed and seed2 should be 0 if deterministic is false.")
        for axis, (size, ratio) in enumerate(zip(value.shape, pooling_ratio)):
            if size < ratio:
                raise invalid(f"Pooling ratio is higher than input dimension size for dimension {axis}. Size: {size}")
        source = Cell(dtypes.uint32, (6,), "random stream", state.peek()) if deterministic else state
        sizes = value.shape[1:3]
        edges = [_boundaries(source, n, _shrunk(n, ratio), pseudo_random) for n, ratio in zip(sizes, pooling_ratio[1:])]
        return reduce(value, *(_Cells.between(each, n, overlapping) for each, n in zip(edges, sizes))), *edges

    outputs = "output: T, row_pooling_sequence: int64, col_pooling_sequence: int64"
    options: dict[str, Any] = {"attrs": "T: index|float32|float64", "state": philox.stream_cell, "host": True}
    return op(name=name, inputs="value: T", outputs=outputs, shape=_pooled_shapes, **options)(kernel)


def _check_backprop(grad: Tensor, rows: Tensor, cols: Tensor) -> None:
    with_rank(grad.dims, 4, "out_backprop must be 4-dimensional")
    with_rank(rows.dims, 1, "row_seq_tensor must be a vector")
    with_rank(cols.dims, 1, "col_seq_tensor must be a vector")


def _max_gradient_shape(x: Tensor, pooled: Tensor, grad: Tensor, rows: Tensor, cols: Tensor) -> Dims:
    _check_backprop(grad, rows, cols)
    merge_dims(pooled.dims, grad.dims)
    return with_rank(x.dims, 4, "orig_input should be a tensor of rank 4")


def _average_gradient_shape(sizes: Tensor, grad: Tensor, rows: Tensor, cols: Tensor) -> Dims:
    _check_backprop(grad, rows, cols)
    return with_rank(shape_value(sizes), 4, "original input tensor shape must be 1-dimensional and 4 elements")


_SEQUENCES = "out_backprop: T, row_pooling_sequence: int64, col_pooling_sequence: int64"
_BACKPROP: dict[str, Any] = {"outputs": "output: T", "attrs": "T: index|float32|float64", "host": True}


@op(inputs=f"orig_input: T, orig_output: T, {_SEQUENCES}", shape=_max_gradient_shape, **_BACKPROP)
def FractionalMaxPoolGrad(
    x: Array, pooled: Array, grad: Array, rows: Array, cols: Array, *, overlapping: bool = False
) -> Array:
    down, across = _checked_cells(x.shape, grad, rows, cols, overlapping)
    batch, height, width, depth = x.shape
    y, z = (
        each.starts + np.minimum(np.arange(each.widths.max(initial=1))[:, None], each.widths - 1)
        for each in (down, across)
    )
    places = (y[:, None, :, None] * width + z[:, None]).reshape(len(y) * len(z), -1)  # a narrow cell repeats its last
    pixels = x.reshape(batch, height * width, depth)
    best, chosen = pixels.take(places[0], 1), places[0, :, None]
    for others in places[1:]:
        rival = pixels.take(others, 1)
        chosen = chosen + (~(rival <= best) & (best == best)) * (others[:, None] - chosen)  # the first NaN wins
        best = np.maximum(best, rival)
    targets = (np.arange(batch)[:, None, None] * height * width + chosen) * depth + np.arange(depth)
    return combine_at(np.zeros(x.size, x.dtype), targets.ravel(), grad.ravel()).reshape(x.shape)


@op(inputs=f"orig_input_tensor_shape: int64, {_SEQUENCES}", shape=_average_gradient_shape, **_BACKPROP)
def FractionalAvgPoolGrad(sizes: Array, grad: Array, rows: Array, cols: Array, *, overlapping: bool = False) -> Array:
    if (sizes <= 0).any():
        raise invalid(f"The original input's dimensions must be positive, got {sizes}")
    cells = _checked_cells(sizes, grad, rows, cols, overlapping)
    shares = grad / _areas(*cells).astype(grad.dtype)
    if overlapping:  # as in TensorFlow, shares are added in 64 bits
        shares = shares.astype(np.float64)
    for axis, along in ((2, cells[1]), (1, cells[0])):
        shares = along.spread(shares, sizes[axis], axis)
    return shares


@_define("FractionalMaxPool", _cell_maxima).gradient
def _(node: Operation, grad: Tensor, *_: Tensor | None) -> Grads:
    pooled, rows, cols = node.outputs
    return [FractionalMaxPoolGrad(node.inputs[0], pooled, grad, rows, cols, overlapping=node.attrs["overlapping"])]


@_define("FractionalAvgPool", _cell_averages).gradient
def _(node: Operation, grad: Tensor, *_: Tensor | None) -> Grads:
    sizes = shape_of(node.inputs[0], dtypes.int64)
    return [FractionalAvgPoolGrad(sizes, grad, *node.outputs[1:], overlapping=node.attrs["overlapping"])]
