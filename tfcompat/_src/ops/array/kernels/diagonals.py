"""Diagonals and bands of matrices."""

import math
from typing import Any, NamedTuple

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import (
    ShapeError,
    bracketed,
    known_value,
    merge_dims,
    with_rank,
    with_rank_at_least,
    with_rank_at_most,
)
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array.kernels.shape_checks import ints, is_building, scalar_int, zero_of
from tfcompat._src.ops.shared.shape_util import full_dims
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, Sizes

_ALIGN = "align: 'LEFT_RIGHT'|'RIGHT_LEFT'|'LEFT_LEFT'|'RIGHT_RIGHT' = 'RIGHT_LEFT'"
_MAIN = np.zeros((), np.int32)


class _Band(NamedTuple):
    """The diagonals `low` to `high` of a matrix. Packed, they are rows from the highest down, padded to one length."""

    low: int
    high: int
    rows: Any
    columns: Any

    @property
    def length(self) -> Any:
        if self.rows is None or self.columns is None:
            return None
        return max(min(self.rows + min(self.high, 0), self.columns - max(self.low, 0)), 0)

    @property
    def packed_dims(self) -> tuple[Any, ...]:
        return (self.length,) if self.low == self.high else (self.high - self.low + 1, self.length)

    def check(self) -> "_Band":
        for name, index in (("lower", self.low), ("upper", self.high)):
            if index and None not in (self.rows, self.columns) and not -self.rows < index < self.columns:
                bounds = f"{index}. It must be between {-self.rows} and {self.columns}"
                raise ShapeError(f"{name}_diag_index is out of bound: {bounds}")
        return self

    def padding(self, xp: ArrayModule, diagonal: Array, align: str) -> tuple[Array, Array]:
        """For each diagonal, how much padding comes before it, and its length."""
        length = xp.minimum(self.rows + xp.minimum(diagonal, 0), self.columns - xp.maximum(diagonal, 0))
        on_right = xp.where(diagonal >= 0, align.startswith("RIGHT"), align.endswith("RIGHT"))
        return xp.where(on_right, self.length - length, 0), length


def _limits(k: Array) -> tuple[int, int]:
    if not 1 <= k.size <= 2:
        raise ShapeError(f"diag_index must have one or two elements, received {k.size} elements.")
    low, high = ints(k)[0], ints(k)[-1]
    if low > high:
        raise ShapeError(f"lower_diag_index must not be larger than upper_diag_index: {low} > {high}")
    return low, high


def _known_limits(k: Tensor | None) -> tuple[int, int] | None:
    if k is None:
        return 0, 0
    with_rank_at_most(k.dims, 1, f"diag_index must be a scalar or vector, received shape: {bracketed(k.dims)}")
    value = known_value(k)
    return None if value is None else _limits(value)


def _matrices(input: Tensor) -> Dims:
    return with_rank_at_least(input.dims, 2, f"input must be at least 2-dim, received shape: {bracketed(input.dims)}")


def _unpack(xp: ArrayModule, packed: Array, band: _Band, align: str, outside: Array) -> Array:
    """Matrices that hold the packed diagonals in the band, and `outside` elsewhere."""
    row, column = xp.arange(band.rows)[:, None], xp.arange(band.columns)
    diagonal = column - row
    inside = (diagonal >= band.low) & (diagonal <= band.high)
    if band.low == band.high == 0 and band.rows == band.length:
        return xp.where(inside, packed[..., None], outside)
    flat = packed.reshape((*packed.shape[: -len(band.packed_dims)], math.prod(band.packed_dims)))
    if not flat.shape[-1]:
        return xp.broadcast_to(outside, (*flat.shape[:-1], band.rows, band.columns))
    source = (band.high - diagonal) * band.length + xp.minimum(row, column) + band.padding(xp, diagonal, align)[0]
    return xp.where(inside, xp.take(flat, xp.where(inside, source, 0), -1), outside)


def _pack(xp: ArrayModule, input: Array, k: Array, align: str, padding_value: Array) -> Array:
    low, high = _limits(k)
    if low == high:
        return xp.diagonal(input, low, -2, -1)
    band, diagonal = _Band(low, high, *input.shape[-2:]), np.arange(high, low - 1, -1)[:, None]
    before, length = band.padding(np, diagonal, align)
    step = np.arange(band.length) - before
    inside = (step >= 0) & (step < length)
    row, column = (step - np.minimum(diagonal, 0)) * inside, (step + np.maximum(diagonal, 0)) * inside
    return xp.where(inside, input[..., row, column], padding_value)


def _band_to_fill(dims: Sizes, low: int, high: int, rows: int | None, columns: int | None) -> _Band:
    """The matrix that holds packed diagonals. A size of -1 is made as small as can be, and square if both are."""
    if low != high:
        with_rank_at_least(dims, 2, f"diagonal must be at least 2-dim, received shape: {bracketed(dims)}")
        if dims[-2] not in (None, high - low + 1):
            raise ShapeError(
                "The number of diagonals in the input does not match the lower and upper diagonal indices."
            )
    if dims[-1] is None or rows is None or columns is None:
        return _Band(low, high, None if rows == -1 else rows, None if columns == -1 else columns)
    least_rows, least_columns = dims[-1] - min(high, 0), dims[-1] + max(low, 0)
    if rows == columns == -1:
        rows = columns = max(least_rows, least_columns)
    rows, columns = least_rows if rows == -1 else rows, least_columns if columns == -1 else columns
    if rows < least_rows or columns < least_columns:
        raise ShapeError(f"The number of {'rows' if rows < least_rows else 'columns'} is too small.")
    if rows != least_rows and columns != least_columns:
        raise ShapeError("The number of rows or columns is not consistent with the diagonal indices and the diagonal.")
    return _Band(low, high, rows, columns)


def _scalar_padding(padding_value: Tensor | None) -> None:
    if padding_value is not None and padding_value.dims:
        with_rank(padding_value.dims, 0, "padding_value must be a scalar")


def _diag_shape(diagonal: Tensor, k: Any = None, rows: Any = None, columns: Any = None, padding: Any = None) -> Dims:
    at_run = f"diagonal must be at least 1-dim, received shape: {bracketed(diagonal.dims)}"
    dims, limits = with_rank_at_least(diagonal.dims, 1, at_run), _known_limits(k)
    _scalar_padding(padding)
    if dims is None or limits is None:
        return None
    sizes = (-1, -1) if k is None else (scalar_int(rows, "num_rows"), scalar_int(columns, "num_cols"))
    band = _band_to_fill(dims, *limits, *sizes)
    return (*dims[: -len(band.packed_dims)], band.rows, band.columns)


def _diag_part_shape(input: Tensor, k: Any = None, padding_value: Any = None) -> Dims:
    dims, limits = _matrices(input), _known_limits(k)
    _scalar_padding(padding_value)
    if dims is None or limits is None:
        return None
    return (*dims[:-2], *_Band(*limits, *dims[-2:]).check().packed_dims)


def _set_diag_shape(input: Tensor, diagonal: Tensor, k: Any = None) -> Dims:
    dims, limits = _matrices(input), _known_limits(k)
    with_rank_at_least(diagonal.dims, 1, f"diagonal must be at least 1-dim, received shape: {bracketed(diagonal.dims)}")
    if limits is None or diagonal.dims is None:
        return dims
    packed_rank = 1 if limits[0] == limits[1] else 2
    batch = diagonal.dims[:-packed_rank]
    if dims is None:
        return (*batch, None, None)
    expected = (*dims[:-2], *_Band(*limits, *dims[-2:]).check().packed_dims)
    at_run = (
        "Either first dimensions of diagonal don't match input.shape[:-2], or diagonal.shape[:-1] is not equal to the "
        f"longest diagonal in range [lower_diag_index:upper_diag_index]. Input shape: {bracketed(dims)}, "
        f"diagonal shape: {bracketed(diagonal.dims)}, expected diagonal shape: {bracketed(expected)}"
    )
    return (*merge_dims(expected, diagonal.dims, at_run)[:-packed_rank], *dims[-2:])


_DIAG: dict[str, Any] = {"outputs": "output: T", "shape": _diag_shape, "exact": True}
_DIAG_PART: dict[str, Any] = {"outputs": "diagonal: T", "shape": _diag_part_shape, "exact": True}
_SET_DIAG: dict[str, Any] = {"outputs": "output: T", "shape": _set_diag_shape, "exact": True}
_BANDED_DIAG = _DIAG | {
    "inputs": "diagonal: T, k: int32, num_rows: int32, num_cols: int32, padding_value: T",
    "static": "k num_rows num_cols",
}
_BANDED_DIAG_PART = _DIAG_PART | {"inputs": "input: T, k: int32, padding_value: T", "static": "k"}
_BANDED_SET_DIAG = _SET_DIAG | {"inputs": "input: T, diagonal: T, k: int32", "static": "k"}


@op(attrs=_ALIGN, **_BANDED_DIAG)
def MatrixDiagV3(
    xp: ArrayModule, diagonal: Array, k: Array, num_rows: Array, num_cols: Array, padding_value: Array, *, align: str
) -> Array:
    band = _band_to_fill(diagonal.shape, *_limits(k), num_rows.item(), num_cols.item())
    return _unpack(xp, diagonal, band, align, padding_value)


@op(**_BANDED_DIAG)
def MatrixDiagV2(
    xp: ArrayModule, diagonal: Array, k: Array, num_rows: Array, num_cols: Array, padding_value: Array
) -> Array:
    return MatrixDiagV3.kernel(xp, diagonal, k, num_rows, num_cols, padding_value, align="LEFT_LEFT")


@op(inputs="diagonal: T", **_DIAG)
def MatrixDiag(xp: ArrayModule, diagonal: Array) -> Array:
    return xp.where(xp.eye(diagonal.shape[-1], dtype=bool), diagonal[..., None], zero_of(diagonal.dtype))


@op(attrs=_ALIGN, **_BANDED_DIAG_PART)
def MatrixDiagPartV3(xp: ArrayModule, input: Array, k: Array, padding_value: Array, *, align: str) -> Array:
    return _pack(xp, input, k, align, padding_value)


@op(**_BANDED_DIAG_PART)
def MatrixDiagPartV2(xp: ArrayModule, input: Array, k: Array, padding_value: Array) -> Array:
    return _pack(xp, input, k, "LEFT_LEFT", padding_value)


@op(inputs="input: T", **_DIAG_PART)
def MatrixDiagPart(xp: ArrayModule, input: Array) -> Array:
    return xp.diagonal(input, 0, -2, -1)


@op(attrs=_ALIGN, **_BANDED_SET_DIAG)
def MatrixSetDiagV3(xp: ArrayModule, input: Array, diagonal: Array, k: Array, *, align: str) -> Array:
    return _unpack(xp, diagonal, _Band(*_limits(k), *input.shape[-2:]), align, input)


@op(**_BANDED_SET_DIAG)
def MatrixSetDiagV2(xp: ArrayModule, input: Array, diagonal: Array, k: Array) -> Array:
    return MatrixSetDiagV3.kernel(xp, input, diagonal, k, align="LEFT_LEFT")


@op(inputs="input: T, diagonal: T", **_SET_DIAG)
def MatrixSetDiag(xp: ArrayModule, input: Array, diagonal: Array) -> Array:
    return MatrixSetDiagV3.kernel(xp, input, diagonal, _MAIN, align="LEFT_LEFT")


def _band_of(node: Operation, position: int) -> tuple[Any, str]:
    """The `k` and the alignment of any generation of these ops."""
    return node.inputs[position] if len(node.inputs) > position else 0, node.attrs.get("align", "LEFT_LEFT")


def _padded(grads: list[Any], node: Operation) -> Grads:
    return grads + [None] * (len(node.inputs) - len(grads))


def _diag_gradient(node: Operation, grad: Tensor) -> Grads:
    k, align = _band_of(node, 1)
    return _padded([raw.MatrixDiagPartV3(grad, k, convert(0, grad.dtype), align=align)], node)


def _diag_part_gradient(node: Operation, grad: Tensor) -> Grads:
    k, align = _band_of(node, 1)
    return _padded([raw.MatrixSetDiagV3(raw.ZerosLike(node.inputs[0]), grad, k, align=align)], node)


def _set_diag_gradient(node: Operation, grad: Tensor) -> Grads:
    k, align = _band_of(node, 2)
    inside = raw.MatrixDiagPartV3(grad, k, convert(0, grad.dtype), align=align)
    return _padded([raw.MatrixSetDiagV3(grad, raw.ZerosLike(inside), k, align=align), inside], node)


for _each in (MatrixDiag, MatrixDiagV2, MatrixDiagV3):
    _each.gradient(_diag_gradient)
for _each in (MatrixDiagPart, MatrixDiagPartV2, MatrixDiagPartV3):
    _each.gradient(_diag_part_gradient)
for _each in (MatrixSetDiag, MatrixSetDiagV2, MatrixSetDiagV3):
    _each.gradient(_set_diag_gradient)


def _reach(xp: ArrayModule, count: Array, most: int) -> Array:
    """How many diagonals to keep on one side. A negative count means all."""
    return xp.minimum(count.astype(f"u{count.dtype.itemsize}"), most).astype(np.int32)


def _band_part_shape(input: Tensor, num_lower: Tensor, num_upper: Tensor) -> Dims:
    if not is_building(input):
        _matrices(input)
        rows, columns = full_dims(input)[-2:]
        for name, tensor, limit in (("num_lower", num_lower, rows), ("num_upper", num_upper, columns)):
            if (count := scalar_int(tensor, name)) is not None and count > limit:
                raise ShapeError(
                    f"{name} must be negative or less or equal to the matrix's size ({limit}) got: {count}"
                )
    return input.dims


@op(
    inputs="input: T, num_lower: Tindex, num_upper: Tindex",
    outputs="band: T",
    attrs="Tindex: index = int64",
    known="num_lower num_upper",
    shape=_band_part_shape,
    exact=True,
)
def MatrixBandPart(xp: ArrayModule, input: Array, num_lower: Array, num_upper: Array) -> Array:
    height, width = input.shape[-2:]
    below, above = _reach(xp, num_lower, height), _reach(xp, num_upper, width)
    rows, columns = xp.arange(height, dtype=np.int32)[:, None], xp.arange(width, dtype=np.int32)
    return xp.where((rows <= columns + below) & (columns - above <= rows), input, zero_of(input.dtype))


@MatrixBandPart.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [raw.MatrixBandPart(grad, *node.inputs[1:]), None, None]


def _doubled_shape(diagonal: Tensor) -> Dims:
    dims = with_rank_at_least(diagonal.dims, 1, "Input must be at least rank 1, got 0")
    return dims and dims + dims


@op(inputs="diagonal: T", outputs="output: T", attrs="T: inexact|index", shape=_doubled_shape)
def Diag(xp: ArrayModule, diagonal: Array) -> Array:
    return xp.diag(diagonal.reshape(-1)).reshape(diagonal.shape * 2)


def _halved_shape(input: Tensor) -> Dims:
    if (dims := input.dims) is None:
        return None
    if not dims or len(dims) % 2:
        raise ShapeError(f"Input must have even and non-zero rank, input rank is {len(dims)}")
    return merge_dims(
        dims[: len(dims) // 2], dims[len(dims) // 2 :], f"Invalid shape {bracketed(dims)}: its halves differ"
    )


@op(inputs="input: T", outputs="diagonal: T", attrs="T: inexact|index", shape=_halved_shape)
def DiagPart(xp: ArrayModule, input: Array) -> Array:
    dims = input.shape[: input.ndim // 2]
    return xp.diagonal(input.reshape(math.prod(dims), math.prod(dims))).reshape(dims)


@Diag.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [raw.DiagPart(grad)]


@DiagPart.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    return [raw.Diag(grad)]
