"""Operators that are made of blocks. Their operands may come as one tensor, or as a list with one for each block."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.linear_operators.base import Combination, LinearOperator, batch_broadcast
from tfcompat._src.linear_operators.composite import built_in
from tfcompat._src.ops.shared import matrices
from tfcompat._src.types import nest
from tfcompat._src.types.shapes import Dimension

Blocks = list[Tensor]


class _Blockwise(Combination):
    """A subclass gives `_diagonal_operators`, `_times_blocks` and `_solve_blocks`."""

    @property
    def _diagonal_operators(self) -> Sequence[LinearOperator]:
        return self.operators

    def _times_blocks(self, blocks: Blocks, adjoint: bool) -> Blocks:
        raise NotImplementedError

    def _solve_blocks(self, blocks: Blocks, adjoint: bool) -> Blocks:
        raise NotImplementedError

    def _block_range_dimensions(self) -> list[Dimension]:
        return [each.range_dimension for each in self._diagonal_operators]

    def _block_domain_dimensions(self) -> list[Dimension]:
        return [each.domain_dimension for each in self._diagonal_operators]

    def _block_range_dimension_tensors(self) -> Blocks:
        return [each.range_dimension_tensor() for each in self._diagonal_operators]

    def _block_domain_dimension_tensors(self) -> Blocks:
        return [each.domain_dimension_tensor() for each in self._diagonal_operators]

    def _sizes(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        on_diagonal = [id(each) for each in self._diagonal_operators]
        return [
            functools.reduce(operator.add, [sizes[list(map(id, self._parts)).index(key)] for key in on_diagonal])
            for sizes in (rows, columns)
        ]

    def _as_blocks(self, x: object, side: int, axis: int) -> Blocks | None:
        """`x` if it is a list of blocks, whose `axis` must fit our `side`; None if it is one operand."""
        if not isinstance(x, list | tuple) or len(x) != len(self._diagonal_operators):
            return None
        blocks = [convert(each, hint=self.dtype) for each in x]
        if any(map(nest.is_nested, x)):  # nested lists may also spell one tensor
            given = [block.dims[axis] if block.dims and len(block.dims) >= -axis else -1 for block in blocks]
            if any(each._size(side) not in (None, size) for each, size in zip(self._diagonal_operators, given)):
                return None
        return blocks

    def _joined(self, blocks: Blocks, inner: int, axis: int) -> Tensor:
        batch = functools.reduce(raw.BroadcastArgs, [raw.Shape(block)[:-inner] for block in blocks])
        blocks = [batch_broadcast(block, batch, inner) for block in blocks]
        return raw.ConcatV2(blocks, axis) if len(blocks) > 1 else blocks[0]

    def _whole(self, method: Callable[[Blocks, bool], Blocks], x: Tensor, side: int, adjoint: bool) -> Tensor:
        sizes = [each.shape_tensor()[side] for each in self._diagonal_operators]
        return self._joined(method(list(raw.SplitV(x, sizes, -2, num_split=len(sizes))), adjoint), 2, -2)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        x = matrices.adjoint_of(x) if adjoint_arg else x
        return self._whole(self._times_blocks, x, -2 if adjoint else -1, adjoint)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._whole(self._solve_blocks, matrices.adjoint_of(rhs) if adjoint_arg else rhs, -1, adjoint)

    def matmul(
        self, x: TensorLike | LinearOperator, adjoint: bool = False, adjoint_arg: bool = False, name: str = "matmul"
    ) -> Any:
        """`self @ x`. A list with a matrix for each block gives such a list."""
        if (blocks := self._as_blocks(x, -2 if adjoint else -1, -1 if adjoint_arg else -2)) is None:
            return super().matmul(x, adjoint, adjoint_arg, name)
        with self._name_scope(name):
            return self._times_blocks([matrices.adjoint_of(b) if adjoint_arg else b for b in blocks], adjoint)

    def solve(
        self, rhs: TensorLike | LinearOperator, adjoint: bool = False, adjoint_arg: bool = False, name: str = "solve"
    ) -> Any:
        """The `x` with `self @ x == rhs`. A list with a matrix for each block gives such a list."""
        if (blocks := self._as_blocks(rhs, -1, -1 if adjoint_arg else -2)) is None:
            return super().solve(rhs, adjoint, adjoint_arg, name)
        self._require_solvable()
        with self._name_scope(name):
            return self._solve_blocks([matrices.adjoint_of(b) if adjoint_arg else b for b in blocks], adjoint)

    def matvec(self, x: TensorLike, adjoint: bool = False, name: str = "matvec") -> Any:
        """The product with vectors. A list with a vector for each block gives such a list."""
        if (blocks := self._as_blocks(x, -2 if adjoint else -1, -1)) is None:
            return super().matvec(x, adjoint, name)
        return [block[..., 0] for block in self.matmul(list(map(matrices.as_column, blocks)), adjoint, name=name)]

    def solvevec(self, rhs: TensorLike, adjoint: bool = False, name: str = "solve") -> Any:
        """`solve` for vectors. A list with a vector for each block gives such a list."""
        if (blocks := self._as_blocks(rhs, -1, -1)) is None:
            return super().solvevec(rhs, adjoint, name)
        return [block[..., 0] for block in self.solve(list(map(matrices.as_column, blocks)), adjoint, name=name)]

    def _determinant(self) -> Tensor:
        return functools.reduce(operator.mul, [each.determinant() for each in self._diagonal_operators])

    def _log_abs_determinant(self) -> Tensor:
        return functools.reduce(operator.add, [each.log_abs_determinant() for each in self._diagonal_operators])

    def _diag_part(self) -> Tensor:
        if not all(each.is_square for each in self._diagonal_operators):
            return super()._diag_part()
        return self._joined([each.diag_part() for each in self._diagonal_operators], 1, -1)


@built_in
class LinearOperatorBlockDiag(_Blockwise):
    """`operators` along the diagonal, and zeros elsewhere. An operand is one tensor, or a list with one a block."""

    _inherited_hints = ("non_singular", "self_adjoint", "positive_definite")

    def _times_blocks(self, blocks: Blocks, adjoint: bool) -> Blocks:
        return [each.matmul(block, adjoint) for each, block in zip(self.operators, blocks)]

    def _solve_blocks(self, blocks: Blocks, adjoint: bool) -> Blocks:
        return [each.solve(block, adjoint) for each, block in zip(self.operators, blocks)]

    def _linop_adjoint(self) -> LinearOperator:
        return LinearOperatorBlockDiag([each.adjoint() for each in self.operators], *self._hints)

    def _linop_inverse(self) -> LinearOperator:
        return LinearOperatorBlockDiag([each.inverse() for each in self.operators], *self._hints)

    def _linop_cholesky(self) -> LinearOperator:
        if not all(each._can_use_cholesky() for each in self.operators):
            return super()._linop_cholesky()
        return LinearOperatorBlockDiag([each.cholesky() for each in self.operators], True)

    def _linop_matmul(self, left_operator: LinearOperator, right_operator: LinearOperator) -> LinearOperator:
        left, right = left_operator, right_operator
        if isinstance(left, LinearOperatorBlockDiag) and isinstance(right, LinearOperatorBlockDiag):
            sizes = [each._size(-1) for each in left.operators]
            if None not in sizes and sizes == [each._size(-2) for each in right.operators]:
                return LinearOperatorBlockDiag([a.matmul(b) for a, b in zip(left.operators, right.operators)])
        return super()._linop_matmul(left, right)


@built_in
class LinearOperatorBlockLowerTriangular(_Blockwise):
    """Rows of blocks: row `i` of `operators` holds `i + 1` of them, the last one square. Zeros fill the rest.

    An operand is one tensor, or a list of one for each block.
    """

    def __init__(
        self,
        operators: Sequence[Sequence[LinearOperator]],
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str = "LinearOperatorBlockLowerTriangular",
    ) -> None:
        rows = [list(row) for row in operators]
        if [len(row) for row in rows] != list(range(1, len(rows) + 1)):
            raise ValueError("The `i`th row-partition of `operators` must contain `i` blocks.")
        diagonal = [row[-1] for row in rows]
        if is_square is False or any(each.is_square is False for each in diagonal):
            raise ValueError("`LinearOperatorBlockLowerTriangular` must be square, and so must its diagonal blocks.")
        for row, last in zip(rows, diagonal):
            for block, above in zip(row, diagonal):
                if not block.shape[-2:].is_compatible_with([last._size(-2), above._size(-1)]):
                    raise ValueError(f"A block of shape {block.shape} does not fit its row and column of `operators`.")
        if any(each.is_non_singular is False for each in diagonal):
            if is_non_singular:
                raise ValueError("A blockwise lower-triangular operator with a singular diagonal block is singular.")
            is_non_singular = False
        super().__init__(rows, is_non_singular, is_self_adjoint, is_positive_definite, True, name)  # type: ignore[arg-type]

    @property
    def _diagonal_operators(self) -> Sequence[LinearOperator]:
        return [row[-1] for row in self.operators]

    @property
    def _deciding(self) -> Sequence[LinearOperator]:
        return self._diagonal_operators

    def _row(self, index: int, adjoint: bool) -> dict[int, LinearOperator]:
        """The blocks of a row by column; for the adjoint, those whose adjoints they are."""
        rows = self.operators
        return {at: rows[at][index] for at in range(index, len(rows))} if adjoint else dict(enumerate(rows[index]))

    def _times_blocks(self, blocks: Blocks, adjoint: bool) -> Blocks:
        rows = [self._row(index, adjoint).items() for index in range(len(blocks))]
        return [functools.reduce(operator.add, [each.matmul(blocks[at], adjoint) for at, each in row]) for row in rows]

    def _solve_blocks(self, blocks: Blocks, adjoint: bool) -> Blocks:
        solved: dict[int, Tensor] = {}
        for index in sorted(range(len(blocks)), reverse=adjoint):
            row = self._row(index, adjoint)
            pivot = row.pop(index)
            known = [each.matmul(solved[at], adjoint) for at, each in row.items()]
            solved[index] = pivot.solve(functools.reduce(operator.sub, known, blocks[index]), adjoint)
        return [solved[index] for index in range(len(blocks))]

    def _determinant(self) -> Tensor:
        return batch_broadcast(super()._determinant()[..., None], self.batch_shape_tensor(), 1)[..., 0]

    def _log_abs_determinant(self) -> Tensor:
        return batch_broadcast(super()._log_abs_determinant()[..., None], self.batch_shape_tensor(), 1)[..., 0]

    def _diag_part(self) -> Tensor:
        return batch_broadcast(super()._diag_part(), self.batch_shape_tensor(), 1)
