"""Short-time transforms, and the mel scale."""

from __future__ import annotations

import math
from collections.abc import Callable

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.shape_rules import known_int, known_value, with_rank_at_least
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.math import casting, ranges
from tfcompat._src.ops.shared.matrices import as_column
from tfcompat._src.ops.signal.framing import frame, int_scalar, overlap_and_add
from tfcompat._src.ops.signal.transforms import dct, irfft, last_size, rfft, with_inner_sizes
from tfcompat._src.ops.signal.windows import hann_window, vorbis_window
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike

WindowFn = Callable[..., Tensor]  # called as `(length, dtype=...)`


def _fft_length(fft_length: TensorLike | None, frame_length: Tensor) -> Tensor:
    """By default, the least power of two that holds a frame."""
    if fft_length is not None:
        return raw.Reshape(casting.cast(fft_length, dtypes.int32), [1])
    powers = convert([2**bit for bit in range(31)])
    return raw.Min(raw.SelectV2(powers >= frame_length, powers, 2**30), 0, keep_dims=True)


def stft(
    signals: TensorLike,
    frame_length: TensorLike,
    frame_step: TensorLike,
    fft_length: TensorLike | None = None,
    window_fn: WindowFn | None = hann_window,
    pad_end: bool = False,
    name: str | None = None,
) -> Tensor:
    """The spectra of frames of the last axis, as [..., frames, fft_length // 2 + 1].

    Each frame is first multiplied by `window_fn(frame_length, dtype=...)`, unless that is None. `fft_length` is by
    default the least power of two that holds a frame. A last frame that is not full is dropped, or with `pad_end`
    filled up with zeros.
    """
    with op_scope(name, "stft", [signals, frame_length, frame_step]):
        length = int_scalar(frame_length, "frame_length")
        frames = frame(signals, length, frame_step, pad_end)
        if window_fn is not None:
            frames *= window_fn(length, dtype=frames.dtype)
        return rfft(frames, _fft_length(fft_length, length))


def inverse_stft_window_fn(
    frame_step: TensorLike, forward_window_fn: WindowFn = hann_window, name: str | None = None
) -> WindowFn:
    """A window function with which `inverse_stft` undoes an `stft` that used `forward_window_fn`."""

    def inverse_window(frame_length: TensorLike, dtype: DTypeLike) -> Tensor:
        with op_scope(name, "inverse_stft_window_fn", [frame_step]):
            length, step = int_scalar(frame_length, "frame_length"), int_scalar(frame_step, "frame_step")
            window, phase = forward_window_fn(length, dtype=dtype), ranges.range(length) % step
            return window / raw.GatherV2(raw.UnsortedSegmentSum(raw.Square(window), phase, step), phase, 0)

    return inverse_window


def inverse_stft(
    stfts: TensorLike,
    frame_length: TensorLike,
    frame_step: TensorLike,
    fft_length: TensorLike | None = None,
    window_fn: WindowFn | None = hann_window,
    name: str | None = None,
) -> Tensor:
    """Turns spectra back into frames, windows them, and adds them up `frame_step` apart.

    To get back the signal that `stft` took, pass `window_fn=inverse_stft_window_fn(frame_step)`.
    """
    with op_scope(name, "inverse_stft", [stfts]):
        spectra, length = convert(stfts, name="stfts"), int_scalar(frame_length, "frame_length")
        with_rank_at_least(spectra.dims, 2)
        frames = with_inner_sizes(irfft(spectra, _fft_length(fft_length, length)), [length])
        if window_fn is not None:
            frames *= window_fn(length, dtype=frames.dtype)
        return overlap_and_add(frames, frame_step)


def _mdct_window(window_fn: WindowFn | None, length: Tensor, dtype: DTypeLike) -> Tensor | float:
    return math.sqrt(0.5) if window_fn is None else window_fn(length, dtype=dtype)


def mdct(
    signals: TensorLike,
    frame_length: TensorLike,
    window_fn: WindowFn | None = vorbis_window,
    pad_end: bool = False,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The modified cosine transform of frames that overlap by half, as [..., frames, frame_length // 2].

    `frame_length` must be a multiple of 4. `norm` is None or "ortho".
    """
    with op_scope(name, "mdct", [signals, frame_length]):
        length = int_scalar(frame_length, "frame_length")
        if (known := known_int(length)) is not None and known % 4:
            raise ValueError("The frame length must be a multiple of 4.")
        frames = frame(signals, length, length // 2, pad_end)
        a, b, c, d = raw.Split(-1, frames * _mdct_window(window_fn, length, frames.dtype), num_split=4)
        return dct(raw.ConcatV2([-c[..., ::-1] - d, a - b[..., ::-1]], -1), type=4, norm=norm)


def inverse_mdct(
    mdcts: TensorLike, window_fn: WindowFn | None = vorbis_window, norm: str | None = None, name: str | None = None
) -> Tensor:
    """The signal that `mdct` took, given the same `window_fn` and `norm`, but for half a frame at each end."""
    with op_scope(name, "inverse_mdct", [mdcts]):
        x = convert(mdcts, name="mdcts")
        with_rank_at_least(x.dims, 2)
        half = convert(last_size(x))
        folded = dct(x, type=4, norm=norm)
        first, second = raw.Split(-1, folded if norm else folded / casting.cast(2 * half, x.dtype), num_split=2)
        frames = raw.ConcatV2([second, -second[..., ::-1], -first[..., ::-1], -first], -1)
        return overlap_and_add(frames * _mdct_window(window_fn, 2 * half, x.dtype), half)


def _mel(hertz: Tensor) -> Tensor:
    return 1127.0 * raw.Log(1.0 + hertz / 700.0)


def _check_mel_arguments(
    num_mel_bins: int | Tensor, sample_rate: TensorLike, lower: TensorLike, upper: TensorLike, dtype: DTypeLike
) -> None:
    bins, rate, lower, upper = (known_value(convert(each)) for each in (num_mel_bins, sample_rate, lower, upper))
    if bins is not None and bins <= 0:
        raise ValueError(f"num_mel_bins must be positive. Got: {bins}")
    if lower is not None and lower < 0:
        raise ValueError(f"lower_edge_hertz must be non-negative. Got: {lower}")
    if lower is not None and upper is not None and lower >= upper:
        raise ValueError(f"lower_edge_hertz {lower} >= upper_edge_hertz {upper}")
    if rate is not None and rate <= 0:
        raise ValueError(f"sample_rate must be positive. Got: {rate}")
    if rate is not None and upper is not None and upper > rate / 2:
        raise ValueError(f"upper_edge_hertz must not be larger than the Nyquist frequency. Got {upper} for {rate}")
    if not dtypes.as_dtype(dtype).is_floating:
        raise ValueError(f"dtype must be a floating point type. Got: {dtype}")


def linear_to_mel_weight_matrix(
    num_mel_bins: int | Tensor = 20,
    num_spectrogram_bins: TensorLike = 129,
    sample_rate: TensorLike = 8000,
    lower_edge_hertz: TensorLike = 125.0,
    upper_edge_hertz: TensorLike = 3800.0,
    dtype: DTypeLike = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """Triangular filters, evenly spaced in mels, as the columns of a matrix. The row for 0 Hz is zero."""
    with op_scope(name, "linear_to_mel_weight_matrix") as name:
        _check_mel_arguments(num_mel_bins, sample_rate, lower_edge_hertz, upper_edge_hertz, dtype)
        zero, lower, upper = (convert(each, dtypes.as_dtype(dtype)) for each in (0, lower_edge_hertz, upper_edge_hertz))
        mels = as_column(_mel(ranges.linspace(zero, casting.cast(sample_rate, dtype) / 2, num_spectrogram_bins)[1:]))
        edges = ranges.linspace(_mel(lower), _mel(upper), num_mel_bins + 2)
        left, centre, right = edges[:-2], edges[1:-1], edges[2:]
        weights = raw.Maximum(zero, raw.Minimum((mels - left) / (centre - left), (right - mels) / (right - centre)))
        return raw.Pad(weights, [[1, 0], [0, 0]], name=name)


def mfccs_from_log_mel_spectrograms(log_mel_spectrograms: TensorLike, name: str | None = None) -> Tensor:
    """Cepstral coefficients: the type 2 `dct` of the last axis, over the root of twice its size.

    All of them are kept.
    """
    with op_scope(name, "mfccs_from_log_mel_spectrograms", [log_mel_spectrograms]):
        x = convert(log_mel_spectrograms)
        if x.dims and x.dims[-1] == 0:
            raise ValueError(f"num_mel_bins must be positive. Got: {x}")
        return dct(x) * raw.Rsqrt(2 * casting.cast(last_size(x), x.dtype))
