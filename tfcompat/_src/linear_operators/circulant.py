"""Circulant operators: periodic convolutions in one, two or three dimensions, given by their spectrum."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.linear_operators.base import LinearOperator, batch_broadcast, reshape_inner
from tfcompat._src.linear_operators.composite import built_in
from tfcompat._src.linear_operators.simple import with_axes
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.math import casting
from tfcompat._src.ops.shared import matrices
from tfcompat._src.ops.shared.elementwise import conj
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import ShapeLike


class _Circulant(LinearOperator):
    block_depth: ClassVar[int]
    _composite_tensor_fields = ("spectrum", "input_output_dtype")

    def __init__(
        self,
        spectrum: TensorLike,
        input_output_dtype: DTypeLike = dtypes.complex64,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = True,
        name: str | None = None,
    ) -> None:
        self._spectrum = with_axes(spectrum, "spectrum", self.block_depth)
        if not self._spectrum.dtype.is_complex:
            if is_self_adjoint is False:
                raise ValueError("A real spectrum always corresponds to a self-adjoint operator.")
            is_self_adjoint = True
        if is_square is False:
            raise ValueError("A [[nested] block] circulant operator is always square.")
        super().__init__(input_output_dtype, None, is_non_singular, is_self_adjoint, is_positive_definite, True, name)

    spectrum = property(lambda self: self._spectrum)
    block_shape = property(lambda self: self._spectrum.shape[-self.block_depth :])
    _experimental_parameter_ndims_to_matrix_ndims = property(lambda self: {"spectrum": self.block_depth})

    def block_shape_tensor(self) -> Tensor:
        """The sizes of the periodic grid, as an int32 vector."""
        return raw.Shape(self._spectrum)[-self.block_depth :]

    def _shape(self) -> ShapeLike:
        return self._spectrum.shape[: -self.block_depth].concatenate([self.block_shape.num_elements()] * 2)

    def _shape_tensor(self) -> Tensor:
        shape = raw.Shape(self._flat_spectrum())
        return raw.ConcatV2([shape, shape[-1:]], 0)

    def _complex(self, x: TensorLike) -> Tensor:
        is_double = self._spectrum.dtype.real_dtype is dtypes.float64
        return casting.cast(convert(x), dtypes.complex128 if is_double else dtypes.complex64)

    def _flat_spectrum(self) -> Tensor:
        return reshape_inner(self._complex(self._spectrum), self.block_depth, [raw.Prod(self.block_shape_tensor(), 0)])

    def _transform(self, x: Tensor, inverse: bool) -> Tensor:
        forward, backward = [(raw.FFT, raw.IFFT), (raw.FFT2D, raw.IFFT2D), (raw.FFT3D, raw.IFFT3D)][
            self.block_depth - 1
        ]
        return backward(x) if inverse else forward(x)

    def _filtered(
        self, x: Tensor, apply: Callable[[Tensor, Tensor], Tensor], adjoint: bool, adjoint_arg: bool
    ) -> Tensor:
        rows = self._complex(conj(x) if adjoint_arg else matrices.transposed(x))
        spectrum = raw.ExpandDims(self._complex(self._spectrum), -self.block_depth - 1)
        waves = self._transform(reshape_inner(rows, 1, self.block_shape_tensor()), False)
        grids = self._transform(apply(waves, conj(spectrum) if adjoint else spectrum), True)
        rows = reshape_inner(grids, self.block_depth, [self.range_dimension_tensor()])
        return casting.cast(matrices.transposed(rows), self.dtype)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._filtered(x, raw.Mul, adjoint, adjoint_arg)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._filtered(rhs, raw.RealDiv, adjoint, adjoint_arg)

    def _determinant(self) -> Tensor:
        return casting.cast(raw.Prod(self._flat_spectrum(), -1), self.dtype)

    def _log_abs_determinant(self) -> Tensor:
        return casting.cast(raw.Sum(raw.Log(abs(self._flat_spectrum())), -1), self.dtype)

    def _diag_part(self) -> Tensor:
        flat = self._flat_spectrum()
        return casting.cast(raw.Mean(flat, -1, keep_dims=True) * raw.OnesLike(flat), self.dtype)

    def _eigvals(self) -> Tensor:
        flat = casting.cast(self._flat_spectrum(), self._spectrum.dtype.base_dtype)
        return batch_broadcast(flat, self.batch_shape_tensor(), 1)

    def _assert_non_singular(self) -> Operation | None:
        message = "Singular operator:  Spectrum contained zero values."
        return asserts.assert_positive(abs(self._flat_spectrum()), message=message)

    def _linop_adjoint(self) -> LinearOperator:
        return type(self)(conj(convert(self._spectrum)), self.dtype, *self._hints)

    def _linop_inverse(self) -> LinearOperator:
        return type(self)(1 / self._spectrum, self.dtype, *self._hints)

    def convolution_kernel(self, name: str = "convolution_kernel") -> Tensor:
        """What the operator convolves with: the inverse Fourier transform of the spectrum."""
        with self._name_scope(name):
            return casting.cast(self._transform(self._complex(self._spectrum), True), self.dtype)

    def assert_hermitian_spectrum(self, name: str = "assert_hermitian_spectrum") -> Operation | None:
        """Checks that the convolution kernel is real, but for rounding. In a graph it returns the op that checks."""
        imaginary = abs(casting.imag(self.convolution_kernel()))
        allowed = asserts.epsilon(imaginary.dtype) * casting.cast(self.domain_dimension_tensor(), imaginary.dtype)
        return asserts.assert_less(imaginary, allowed, message="Spectrum was not Hermitian", name=name)


@built_in
class LinearOperatorCirculant(_Circulant):
    """The periodic convolution whose Fourier transform is `spectrum`, [..., n]. Products and solves use the FFT.

    Operands and results have `input_output_dtype`; a real one drops the results' imaginary parts.
    """

    block_depth = 1


@built_in
class LinearOperatorCirculant2D(_Circulant):
    """Like `LinearOperatorCirculant` on a flattened grid of two axes, the last two of `spectrum`."""

    block_depth = 2


@built_in
class LinearOperatorCirculant3D(_Circulant):
    """Like `LinearOperatorCirculant` on a flattened grid of three axes, the last three of `spectrum`."""

    block_depth = 3
