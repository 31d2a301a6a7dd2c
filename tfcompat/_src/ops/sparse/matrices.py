"""`CSRSparseMatrix`: products of sparse matrices, or of batches of them, with each other and with dense ones.

A matrix holds a `SparseTensor` in row-major order, so that the ordinary ops give it gradients and an exported form.
"""

from tfcompat._src.composites.sparse_tensor import SparseTensor
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.gradient_tools import shape_of
from tfcompat._src.graph.scopes import control_dependencies, op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.sparse import layout
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.types.shapes import TensorShape


def _swapped_axes(shape: TensorShape) -> list[int]:
    if shape.rank not in (2, 3):
        raise ValueError(f"A product with a sparse matrix needs operands of rank 2 or 3, but one has shape {shape}.")
    return [1, 0] if shape.rank == 2 else [0, 2, 1]


class CSRSparseMatrix:
    """A sparse matrix or a batch of them, made of a `SparseTensor`, or of a dense tensor's entries at `indices`."""

    def __init__(
        self, value: SparseTensor | TensorLike, indices: TensorLike | None = None, name: str | None = None
    ) -> None:
        if isinstance(value, SparseTensor):
            if indices is not None:
                raise ValueError("indices must be None if value is a SparseTensor.")
        elif indices is None:
            value = layout.from_dense(value)
        else:
            dense, indices = convert(value), convert(indices, dtypes.int64)
            parts = indices, raw.GatherNd(dense, indices), shape_of(dense, dtypes.int64)
            value = layout.with_dims(parts, dense.dims)
        self._entries = layout.reorder(value)

    @property
    def shape(self) -> TensorShape:
        return self._entries.shape

    @property
    def dtype(self) -> DType:
        return self._entries.dtype

    def to_sparse_tensor(self) -> SparseTensor:
        return self._entries

    def to_dense(self) -> Tensor:
        entries = self._entries
        dense = raw.ScatterNd(entries.indices, entries.values, entries.dense_shape)
        dense.set_shape(self.shape)
        return dense

    def sorted_indices(self) -> Tensor:
        return self._entries.indices

    def nnz(self) -> Tensor:
        """How many values each matrix stores, zeros included."""
        indices, count = self._entries.indices, raw.Size(self._entries.values)
        if self.shape.rank == 2:
            return count
        return raw.UnsortedSegmentSum(raw.Fill([count], 1), indices[:, 0], self._entries.dense_shape[0])

    nonzero = nnz

    def conj(self) -> "CSRSparseMatrix":
        entries = self._entries
        return CSRSparseMatrix(entries.with_values(raw.Conj(entries.values))) if self.dtype.is_complex else self

    def transpose(self) -> "CSRSparseMatrix":
        return CSRSparseMatrix(layout.transpose(self._entries, _swapped_axes(self.shape)))

    def hermitian_transpose(self) -> "CSRSparseMatrix":
        return self.conj().transpose()


Matrix = CSRSparseMatrix | Tensor


def _oriented(matrix: Matrix, transpose: bool, adjoint: bool = False) -> Matrix:
    if transpose and adjoint:
        raise ValueError("Only one of an operand's transpose and adjoint flags may be true.")
    if not (transpose or adjoint):
        return matrix
    if isinstance(matrix, CSRSparseMatrix):
        return matrix.hermitian_transpose() if adjoint else matrix.transpose()
    swap = raw.ConjugateTranspose if adjoint and matrix.dtype.is_complex else raw.Transpose
    return swap(matrix, _swapped_axes(matrix.shape))


def _product_shape(a_shape: Tensor, b_shape: Tensor) -> Tensor:
    """The shape of a product, once the batch sizes and the inner sizes are found to agree."""
    needed = raw.ConcatV2([a_shape[:-2], a_shape[-1:]], 0)
    message = "The batch sizes and inner dimensions of a sparse product do not agree."
    with control_dependencies([asserts.assert_equal(needed, b_shape[:-1], message=message)]):
        return raw.ConcatV2([a_shape[:-1], b_shape[-1:]], 0)


def _stacked(matrix: SparseTensor, axis: int) -> Tensor:
    """Each entry's row (-2) or column (-1), counted on through the matrices of a batch."""
    position = matrix.indices[:, axis]
    return position if matrix.shape.rank == 2 else matrix.indices[:, 0] * matrix.dense_shape[axis] + position


def _times_dense(a: SparseTensor, b: Tensor) -> Tensor:
    """A batch is one block-diagonal matrix."""
    b_shape = shape_of(b, dtypes.int64)
    shape = _product_shape(a.dense_shape, b_shape)
    rows, inner = raw.Prod(shape[:-1], 0), raw.Prod(b_shape[:-1], 0)
    indices = raw.Pack([_stacked(a, -2), _stacked(a, -1)], axis=1)
    factors = raw.Reshape(b, raw.Pack([inner, shape[-1]]))
    return raw.Reshape(raw.SparseTensorDenseMatMul(indices, a.values, raw.Pack([rows, inner]), factors), shape)


def _times_sparse(a: SparseTensor, b: SparseTensor) -> SparseTensor:
    """Pairs each entry of `a` with those in the matching row of `b`, and sums the pairs of each position."""
    shape = _product_shape(a.dense_shape, b.dense_shape)
    rows, wanted = _stacked(b, -2)[None], _stacked(a, -1)[None]
    first, end = (bound(rows, wanted, out_type=dtypes.int64)[0] for bound in (raw.LowerBound, raw.UpperBound))
    splits, of_b = raw.RaggedRange(first, end, convert(1, dtypes.int64))
    pairs = raw.Range(convert(0, dtypes.int64), splits[-1], convert(1, dtypes.int64))
    of_a = raw.UpperBound(splits[None, 1:], pairs[None])[0]
    columns = raw.GatherV2(b.indices, of_b, 0)[:, -1:]
    keys, groups = raw.Unique(raw.GatherV2(_stacked(a, -2), of_a, 0) * shape[-1] + columns[:, 0])
    terms = raw.GatherV2(a.values, of_a, 0) * raw.GatherV2(b.values, of_b, 0)
    positions = raw.ConcatV2([raw.GatherV2(a.indices, of_a, 0)[:, :-1], columns], 1)
    count = raw.Size(keys)
    indices = raw.UnsortedSegmentMax(positions, groups, count)
    return SparseTensor(indices, raw.UnsortedSegmentSum(terms, groups, count), shape)


def matmul(
    a: CSRSparseMatrix | TensorLike,
    b: CSRSparseMatrix | TensorLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    name: str | None = None,
) -> Matrix:
    """The product of two matrices or batches of them. It is sparse if both are."""
    with op_scope(name, "SparseMatrixMatMul", []):
        left = _oriented(a if isinstance(a, CSRSparseMatrix) else convert(a), transpose_a, adjoint_a)
        right = _oriented(b if isinstance(b, CSRSparseMatrix) else convert(b), transpose_b, adjoint_b)
        if not isinstance(left, CSRSparseMatrix):
            if not isinstance(right, CSRSparseMatrix):
                return raw.BatchMatMulV2(left, right)
            return _oriented(matmul(right, left, transpose_a=True, transpose_b=True), transpose=True)
        if len(_swapped_axes(left.shape)) != len(_swapped_axes(right.shape)):
            raise ValueError(f"Ranks of a and b must match, but their shapes are {left.shape} and {right.shape}.")
        entries, shape = left.to_sparse_tensor(), left.shape[:-1].concatenate(right.shape[-1:])
        if isinstance(right, CSRSparseMatrix):
            sparse = _times_sparse(entries, right.to_sparse_tensor())
            sparse.set_shape(shape)
            return CSRSparseMatrix(sparse)
        dense = _times_dense(entries, right)
        dense.set_shape(shape)
        return dense


def from_parts(
    indices: TensorLike, values: TensorLike, dense_shape: TensorLike, name: str | None = None
) -> CSRSparseMatrix:
    """The matrix with a sparse tensor's entries."""
    return CSRSparseMatrix(SparseTensor(indices, values, dense_shape))


def to_parts(sparse_matrix: CSRSparseMatrix, type: DTypeLike, name: str | None = None) -> SparseTensor:
    """A matrix's `indices`, `values` and `dense_shape`."""
    return sparse_matrix.to_sparse_tensor()


def sparse_product(
    a: CSRSparseMatrix,
    b: CSRSparseMatrix,
    type: DTypeLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    name: str | None = None,
) -> Matrix:
    """`matmul` of two sparse matrices."""
    return matmul(a, b, transpose_a, transpose_b, adjoint_a, adjoint_b, name)
