"""Making, reading and replacing the diagonals of matrices."""

from __future__ import annotations

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.overloads import overloadable
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.types import dtypes


def _padding(value: TensorLike, like: TensorLike) -> TensorLike:
    """The default padding, 0, also stands for False and for the empty string."""
    dtype = getattr(like, "dtype", None)
    if type(value) is int and dtype is not None:
        dtype = dtypes.as_dtype(dtype).base_dtype
        return bool(value) if dtype is dtypes.bool else b"" if dtype is dtypes.string and not value else value
    return value


def diag(
    diagonal: TensorLike,
    name: str | None = "diag",
    k: TensorLike = 0,
    num_rows: TensorLike = -1,
    num_cols: TensorLike = -1,
    padding_value: TensorLike = 0,
    align: str = "RIGHT_LEFT",
) -> Tensor:
    """Matrices that hold `diagonal` on the diagonal `k`, or its rows on the diagonals `k[1]` down to `k[0]`."""
    with op_count.counted_as(1):
        return raw.MatrixDiagV3(
            diagonal, k, num_rows, num_cols, _padding(padding_value, diagonal), align=align, name=name
        )


@overloadable
def diag_part(
    input: TensorLike,
    name: str | None = "diag_part",
    k: TensorLike = 0,
    padding_value: TensorLike = 0,
    align: str = "RIGHT_LEFT",
) -> Tensor:
    """The diagonal `k` of each matrix: 0 is the main one, and positive ones lie above it.

    A pair `k` gives the diagonals from `k[1]` down to `k[0]` as rows. Short ones are filled up with `padding_value`;
    `align` says which side those above, and those below, keep to.
    """
    with op_count.counted_as(1):
        return raw.MatrixDiagPartV3(input, k, _padding(padding_value, input), align=align, name=name)


def set_diag(
    input: TensorLike, diagonal: TensorLike, name: str | None = "set_diag", k: TensorLike = 0, align: str = "RIGHT_LEFT"
) -> Tensor:
    """A copy of the matrices with `diagonal` on the diagonal `k`.

    A pair `k` takes rows laid out as `diag_part` gives them.
    """
    with op_count.counted_as(1):
        return raw.MatrixSetDiagV3(input, diagonal, k, align=align, name=name)


def band_part(input: TensorLike, num_lower: TensorLike, num_upper: TensorLike, name: str | None = None) -> Tensor:
    """Zeroes all but `num_lower` diagonals below the main one and `num_upper` above it. A negative count keeps all."""
    return raw.MatrixBandPart(input, num_lower, num_upper, name=name)


def tensor_diag(diagonal: TensorLike, name: str | None = None) -> Tensor:
    """A tensor of twice the rank with `diagonal[i...]` at `[i..., i...]`, and zeros.

    For a batch, use `tf.linalg.diag`.
    """
    return raw.Diag(diagonal, name=name)


def tensor_diag_part(input: TensorLike, name: str | None = None) -> Tensor:
    """The inverse of `tensor_diag`: the elements `[i..., i...]` of a tensor whose shape is two equal halves."""
    return raw.DiagPart(input, name=name)
