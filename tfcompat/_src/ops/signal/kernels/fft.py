"""Discrete Fourier transforms over the innermost axes, or over chosen ones."""

from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import (
    ShapeError,
    bracketed,
    merge_dims,
    partial_values,
    with_rank,
    with_rank_at_least,
)
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, ArrayModule, Dims

SUFFIXES = {1: "", 2: "2D", 3: "3D"}
_WEIGHT = 8
_COMPLEX = "Tcomplex: complex = complex64"
_REAL_AND_COMPLEX = f"Treal: float32|float64 = float32; {_COMPLEX}"


def complex_dtype(dtype: dtypes.DType) -> dtypes.DType:
    return dtypes.complex128 if dtype.real_dtype.base_dtype is dtypes.float64 else dtypes.complex64


def resized(x: Tensor, shape: Tensor) -> Tensor:
    """`x`, cut or padded with zeros at the end of each axis."""
    zeros = raw.ZerosLike(shape)
    padding = raw.Pack([zeros, raw.Maximum(shape - raw.Shape(x), 0)], axis=1)
    return raw.Slice(raw.Pad(x, padding), zeros, shape)


def _count(lengths: Tensor, like: Tensor) -> Tensor:
    return raw.Cast(raw.Prod(lengths, 0), DstT=like.dtype)


def _transformable(input: Tensor, rank: int) -> Dims:
    at_run = f"Input must have rank of at least {rank} but got: {bracketed(input.dims)}"
    return with_rank_at_least(input.dims, rank, at_run)


def _define_complex(rank: int, suffix: str) -> None:
    axes = tuple(range(-rank, 0))
    signature: dict[str, Any] = {
        "inputs": "input: Tcomplex",
        "outputs": "output: Tcomplex",
        "attrs": _COMPLEX,
        "weight": _WEIGHT,
    }

    @op(name=f"FFT{suffix}", shape=lambda input: _transformable(input, rank), **signature)
    def forward(xp: ArrayModule, input: Array) -> Array:
        return xp.fft.fftn(input, axes=axes) if input.size else input

    @op(name=f"IFFT{suffix}", shape=lambda input: _transformable(input, rank), **signature)
    def inverse(xp: ArrayModule, input: Array) -> Array:
        return xp.fft.ifftn(input, axes=axes) if input.size else input

    forward.gradient(lambda node, grad: [inverse(grad) * _count(raw.Shape(grad)[-rank:], grad)])
    inverse.gradient(lambda node, grad: [forward(grad) / _count(raw.Shape(grad)[-rank:], grad)])


def _spectrum_sizes(lengths: Any) -> tuple[Any, ...]:
    """A real signal's spectrum keeps only the non-negative frequencies of the last axis."""
    return (*lengths[:-1], lengths[-1] and lengths[-1] // 2 + 1)


def _real_dims(input: Tensor, fft_length: Tensor, rank: int, is_forward: bool) -> Dims:
    dims = _transformable(input, rank)
    at_run = f"fft_length must have shape [{rank}]"
    merge_dims(with_rank(fft_length.dims, 1, at_run), (rank,), at_run)
    lengths = partial_values(fft_length) or (None,) * rank
    if any(length is not None and length < 0 for length in lengths):
        raise ShapeError(f"fft_length must be >= 0, but got: {list(lengths)}")
    return None if dims is None else dims[:-rank] + (_spectrum_sizes(lengths) if is_forward else lengths)


def _real_transform(xp: ArrayModule, function: Any, input: Array, lengths: Any, needed: Any, made: Any) -> Array:
    rank = len(lengths)
    for axis, (size, least) in enumerate(zip(input.shape[-rank:], needed), input.ndim - rank):
        if 0 < size < least:
            raise ShapeError(f"Input dimension {axis} must have length of at least {least} but got: {size}")
    if input.size == 0 or 0 in lengths:
        return xp.zeros((*input.shape[:-rank], *made), input.real.dtype)
    return function(input, lengths, tuple(range(-rank, 0)))


def _define_real(rank: int, suffix: str) -> None:
    @op(
        name=f"RFFT{suffix}",
        inputs="input: Treal, fft_length: int32",
        outputs="output: Tcomplex",
        attrs=_REAL_AND_COMPLEX,
        static="fft_length",
        weight=_WEIGHT,
        shape=lambda input, fft_length: _real_dims(input, fft_length, rank, True),
    )
    def forward(xp: ArrayModule, input: Array, fft_length: Array) -> Array:
        lengths = fft_length.tolist()
        return _real_transform(xp, xp.fft.rfftn, input, lengths, lengths, _spectrum_sizes(lengths))

    @op(
        name=f"IRFFT{suffix}",
        inputs="input: Tcomplex, fft_length: int32",
        outputs="output: Treal",
        attrs=_REAL_AND_COMPLEX,
        static="fft_length",
        weight=_WEIGHT,
        shape=lambda input, fft_length: _real_dims(input, fft_length, rank, False),
    )
    def inverse(xp: ArrayModule, input: Array, fft_length: Array) -> Array:
        lengths = fft_length.tolist()
        return _real_transform(xp, xp.fft.irfftn, input, lengths, _spectrum_sizes(lengths), lengths)

    @forward.gradient
    def _(node: Operation, grad: Tensor) -> Grads:
        x, lengths = node.inputs
        whole = resized(grad, raw.ConcatV2([raw.Shape(grad)[:-rank], lengths], 0))
        signal = raw.Real(getattr(raw, f"IFFT{suffix}")(whole), Tout=x.dtype) * _count(lengths, x)
        return [resized(signal, raw.Shape(x)), None]

    @inverse.gradient
    def _(node: Operation, grad: Tensor) -> Grads:
        x, lengths = node.inputs
        frequency = raw.Range(0, lengths[-1] // 2 + 1, 1)
        has_mirror = (frequency > 0) & (2 * frequency < lengths[-1])
        weights = (1 + raw.Cast(has_mirror, DstT=grad.dtype)) / _count(lengths, grad)
        spectrum = forward(grad, lengths, Tcomplex=x.dtype) * raw.Cast(weights, DstT=x.dtype)
        return [resized(spectrum, raw.Shape(x)), None]


for _rank, _suffix in SUFFIXES.items():
    _define_complex(_rank, _suffix)
    _define_real(_rank, _suffix)
