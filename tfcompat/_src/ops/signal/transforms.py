"""Fourier and cosine transforms."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import known_value, partial_values, with_rank_at_least
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.math import casting, ranges
from tfcompat._src.ops.shared.wrappers import described
from tfcompat._src.ops.signal.kernels.fft import SUFFIXES, complex_dtype, resized
from tfcompat._src.types import dtypes

Function = Callable[..., Tensor]

_AXES = {1: "last axis", 2: "last two axes", 3: "last three axes"}
_SCALING_HELP = "As in NumPy, only the inverse transform divides by the number of points."
_REAL_HELP = """The discrete Fourier transform of a float32 or float64 tensor's {axes}.

`fft_length` lists a size for each such axis, to which it is cut or padded with zeros. Of the last one's n
frequencies only the first `n // 2 + 1` are kept; the others are their conjugates."""
_INVERSE_REAL_HELP = """The real signal whose spectrum, without its negative frequencies, is in the {axes}.

`fft_length` lists the signal's size on each such axis. By default m frequencies give a last size of `2 * (m - 1)`,
so an odd length must be given."""
_GENERAL_HELP = """What `numpy.fft.{}` gives, over `axes` or else all of them. TensorFlow has it only on GPUs.

`fft_length` lists a size for each such axis, and `norm` is "backward", "ortho" or "forward"."""
_POWERS = {None: 0, "backward": 0, "ortho": 0.5, "forward": 1}  # of the count that divides a forward transform


def last_size(x: Tensor) -> int | Tensor:
    """The size of the last axis: an int if it is known, or else a tensor."""
    return x.dims[-1] if x.dims and x.dims[-1] is not None else raw.Shape(x)[-1]


def with_inner_sizes(x: Tensor, sizes: Sequence[TensorLike]) -> Tensor:
    """`x` with its last axes cut, or padded with zeros, to `sizes`."""
    wanted, count = convert(sizes, dtypes.int32), len(sizes)
    known = partial_values(wanted) or (None,) * count
    if (dims := with_rank_at_least(x.dims, count)) is not None and None not in known and dims[-count:] == known:
        return x
    result = resized(x, raw.ConcatV2([raw.Shape(x)[:-count], wanted], 0))
    if x.dims is not None:
        result.set_shape(x.dims[:-count] + known)
    return result


def _complex_transform(rank: int, is_forward: bool) -> Function:
    op = getattr(raw, f"{'' if is_forward else 'I'}FFT{SUFFIXES[rank]}")

    def transform(input: TensorLike, name: str | None = None) -> Tensor:
        return op(input, name=name)

    doc = f"The {'' if is_forward else 'inverse '}discrete Fourier transform of a complex tensor's {_AXES[rank]}."
    return described(transform, op.name.lower(), doc, _SCALING_HELP)


def _real_transform(rank: int, is_forward: bool) -> Function:
    op_name = f"{'R' if is_forward else 'IR'}FFT{SUFFIXES[rank]}"

    def transform(input_tensor: TensorLike, fft_length: TensorLike | None = None, name: str | None = None) -> Tensor:
        with op_scope(name, op_name.lower(), [input_tensor, fft_length]) as name:
            x = convert(input_tensor)
            if not hasattr(input_tensor, "dtype"):
                x = convert(input_tensor, hint=dtypes.float32 if is_forward else dtypes.complex64)
            if (
                x.dtype.real_dtype.base_dtype not in (dtypes.float32, dtypes.float64)
                or x.dtype.is_complex == is_forward
            ):
                kinds = "tf.float32 or tf.float64" if is_forward else "tf.complex64 or tf.complex128"
                raise ValueError(f"{op_name} requires {kinds} inputs, got: {x}")
            with_rank_at_least(x.dims, rank)
            if fft_length is None:
                shape = raw.Shape(x)
                fft_length = [shape[axis] for axis in range(-rank, 0)]
                fft_length[-1] = fft_length[-1] if is_forward else raw.Maximum(2 * (fft_length[-1] - 1), 0)
            lengths = convert(fft_length, dtypes.int32)
            types = {"Tcomplex": complex_dtype(x.dtype), "Treal": x.dtype.real_dtype}
            op = getattr(raw, op_name)
            op.shape(x, lengths)  # refuses a bad length before it is used for padding
            if x.dims is None or 0 not in x.dims:
                sizes = [lengths[axis] for axis in range(rank)]
                x = with_inner_sizes(x, sizes if is_forward else [*sizes[:-1], sizes[-1] // 2 + 1])
            return op(x, lengths, name=name, **types)

    doc = (_REAL_HELP if is_forward else _INVERSE_REAL_HELP).format(axes=_AXES[rank])
    return described(transform, op_name.lower(), doc, _SCALING_HELP)


fft, fft2d, fft3d = (_complex_transform(rank, is_forward=True) for rank in SUFFIXES)
ifft, ifft2d, ifft3d = (_complex_transform(rank, is_forward=False) for rank in SUFFIXES)
rfft, rfft2d, rfft3d = (_real_transform(rank, is_forward=True) for rank in SUFFIXES)
irfft, irfft2d, irfft3d = (_real_transform(rank, is_forward=False) for rank in SUFFIXES)


def _along(x: Tensor, axis: int, transform: Callable[[Tensor], Tensor]) -> Tensor:
    order = list(range(len(x.shape)))
    order[axis], order[-1] = order[-1], order[axis]
    return raw.Transpose(transform(raw.Transpose(x, order)), order)


def _general_transform(is_real: bool, is_forward: bool) -> Function:
    def transform(
        input_tensor: TensorLike,
        fft_length: TensorLike | None = None,
        axes: TensorLike | None = None,
        norm: str | None = None,
        name: str | None = None,
    ) -> Tensor:
        with op_scope(name, title, [input_tensor]):
            x = convert(input_tensor, hint=dtypes.float32 if is_real and is_forward else dtypes.complex64)
            chosen = (
                None if x.dims is None else known_value(convert(list(range(len(x.dims))) if axes is None else axes))
            )
            if chosen is None or norm not in _POWERS:
                raise ValueError(f"{title} needs a known rank, known `axes`, and a `norm` among {list(_POWERS)}.")
            *outer, last = chosen = chosen.tolist()
            sizes = [x.shape[axis] or raw.Shape(x)[axis] for axis in chosen]
            if fft_length is not None:
                sizes = raw.Unpack(convert(fft_length, dtypes.int32), num=len(chosen))
            elif is_real and not is_forward:
                sizes[-1] = 2 * (sizes[-1] - 1)
            step = raw.FFT if is_forward else raw.IFFT
            if is_real and is_forward:
                x = _along(x, last, lambda rows: rfft(rows, [sizes[-1]]))
            for axis, size in zip(outer if is_real else chosen, sizes):
                x = _along(x, axis, lambda rows, size=size: step(with_inner_sizes(rows, [size])))  # type: ignore[misc]
            if is_real and not is_forward:
                x = _along(x, last, lambda rows: irfft(rows, [sizes[-1]]))
            if not (power := _POWERS[norm]):
                return x
            count = casting.cast(raw.Prod(raw.Pack(sizes), 0), x.dtype.real_dtype)
            return x * casting.cast(count ** (-power if is_forward else power), x.dtype)

    title = f"{'' if is_forward else 'i'}{'r' * is_real}fftnd"
    return described(transform, title, _GENERAL_HELP.format(title.removesuffix("d")))


fftnd, ifftnd = _general_transform(False, True), _general_transform(False, False)
rfftnd, irfftnd = _general_transform(True, True), _general_transform(True, False)


def _shifted(x: TensorLike, axes: TensorLike | None, direction: int) -> Tensor:
    x = convert(x)
    rank = raw.Rank(x)
    axes = ranges.range(rank) if axes is None else raw.Reshape(convert(axes, dtypes.int32), [-1]) % rank
    return raw.Roll(x, direction * (raw.GatherV2(raw.Shape(x), axes, 0) // 2), axes)


def fftshift(x: TensorLike, axes: TensorLike | None = None, name: str | None = None) -> Tensor:
    """Rolls each of `axes`, by default all, by half its size, which centres a spectrum's zero frequency."""
    with op_scope(name, "fftshift", [x]):
        return _shifted(x, axes, 1)


def ifftshift(x: TensorLike, axes: TensorLike | None = None, name: str | None = None) -> Tensor:
    """Undoes `fftshift`. The two differ only along axes of odd size."""
    with op_scope(name, "ifftshift", [x]):
        return _shifted(x, axes, -1)


def _turns(fraction: Tensor) -> Tensor:
    """`exp(-2 pi i fraction)`."""
    return casting.complex(raw.Cos(2 * math.pi * fraction), -raw.Sin(2 * math.pi * fraction))


def _cosine_sums(x: Tensor, period: int | Tensor, input_offset: float, output_offset: float) -> Tensor:
    """For each k, the sum over n of `2 x[n] cos(2 pi (n + input_offset) (k + output_offset) / period)`."""
    size = last_size(x)
    index, length = casting.cast(ranges.range(size), x.dtype), casting.cast(period, x.dtype)
    if output_offset:
        twisted = casting.cast(x, complex_dtype(x.dtype)) * _turns(index * output_offset / length)
        spectrum = raw.FFT(with_inner_sizes(twisted, [period]))
    else:
        spectrum = raw.RFFT(with_inner_sizes(x, [period]), [period], Tcomplex=complex_dtype(x.dtype))
    phases = 2 * _turns(input_offset * (index + output_offset) / length)
    return casting.real(with_inner_sizes(spectrum, [size]) * phases)


def _check_cosine_arguments(x: Tensor, type: int, n: TensorLike | None, axis: int, norm: str | None) -> None:
    if axis != -1:
        raise NotImplementedError(f"axis must be -1. Got: {axis}")
    if n is not None and (length := known_value(convert(n))) is not None and length < 1:
        raise ValueError("n should be a positive integer or None")
    if type not in (1, 2, 3, 4):
        raise ValueError("Types I, II, III and IV (I)DCT are supported.")
    if norm not in (None, "ortho"):
        raise ValueError(f"Unknown normalization. Expected None or 'ortho', got: {norm}")
    if type == 1 and norm == "ortho":
        raise ValueError("Normalization is not supported for the Type-I DCT.")
    if type == 1 and x.dims and x.dims[-1] in (0, 1):
        raise ValueError("Type-I DCT requires the dimension to be greater than one.")


def dct(
    input: TensorLike,
    type: int = 2,
    n: TensorLike | None = None,
    axis: int = -1,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The cosine transform of `type` 1 to 4, scaled as SciPy's, along the last axis; no other `axis` is taken.

    `n` first cuts that axis or pads it with zeros. `norm="ortho"` makes the transform orthonormal, except for type 1,
    which refuses it.
    """
    with op_scope(name, "dct", [input]):
        x = convert(input)
        _check_cosine_arguments(x, type, n, axis, norm)
        x = x if n is None else with_inner_sizes(x, [n])
        size = last_size(x)
        index, count = ranges.range(size), casting.cast(size, x.dtype)
        is_first = casting.cast(raw.Equal(index, 0), x.dtype)
        if type == 1:
            is_end = is_first + casting.cast(raw.Equal(index, size - 1), x.dtype)
            return _cosine_sums(x * (1 - is_end / 2), 2 * (size - 1), 0, 0)
        first_weight = 1 - is_first * (1 - math.sqrt(0.5) if norm else 0.5)
        if type == 3:
            result = _cosine_sums(x * first_weight, 2 * size, 0, 0.5)
        else:
            result = _cosine_sums(x, 2 * size, 0.5, 0.5 if type == 4 else 0)
            result = result * first_weight if norm and type == 2 else result
        return result * raw.Rsqrt(2 * count) if norm else result


def idct(
    input: TensorLike,
    type: int = 2,
    n: TensorLike | None = None,
    axis: int = -1,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The inverse of `dct`, up to a factor of twice the length unless `norm` is "ortho"."""
    return dct(input, {2: 3, 3: 2}.get(type, type), n, axis, norm, name)
