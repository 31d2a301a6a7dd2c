"""The spectrogram and the cepstral coefficients that speech models compute inside their graphs."""

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.checks import invalid

_LEAST_ENERGY = 1e-12


def _fft_length(window_size: int) -> int:
    return 1 << (window_size - 1).bit_length()


def _spectrogram_shape(input: Tensor, *, window_size: int, stride: int) -> Dims:
    samples, channels = with_rank(input.dims, 2, "input must be 2-dimensional")
    if window_size < 2 or stride < 1:
        raise ShapeError(f"window size must be > 1 and stride strictly positive, got {window_size} and {stride}")
    frames = None if samples is None else max(0, 1 + (samples - window_size) // stride)
    return channels, frames, _fft_length(window_size) // 2 + 1


@op(inputs="input: float32", outputs="spectrogram: float32", shape=_spectrogram_shape, host=True)
def AudioSpectrogram(input: Array, *, window_size: int, stride: int, magnitude_squared: bool = False) -> Array:
    """The magnitudes of Hann-windowed frames of [samples, channels] audio, as [channels, frames, bins]."""
    frames = np.arange(0, len(input) - window_size + 1, stride)[:, None] + np.arange(window_size)
    hann = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(window_size) / window_size)
    magnitudes = np.abs(np.fft.rfft(input.T[:, frames] * hann, _fft_length(window_size)))
    return np.square(magnitudes) if magnitude_squared else magnitudes


def _mel(hertz: Array | float) -> Array:
    return 1127 * np.log1p(hertz / 700)


def _mel_filters(bins: int, rate: int, lower: float, upper: float, count: int) -> Array:
    """[bins, count] triangles, each rising from its lower neighbour's peak and falling to its upper one's."""
    hertz_per_bin = 0.5 * rate / (bins - 1)
    first, last = int(1.5 + lower / hertz_per_bin), int(upper / hertz_per_bin)
    if last >= bins:
        raise invalid(f"upper_frequency_limit is {upper:g}, but a sample rate of {rate} reaches only {rate / 2:g}")
    peaks, places = np.linspace(_mel(lower), _mel(upper), count + 2, retstep=True), np.arange(bins)[:, None]
    triangles = np.maximum(1 - np.abs(_mel(places * hertz_per_bin) - peaks[0][1:-1]) / peaks[1], 0)
    return triangles * ((places >= first) & (places <= last))


def _mfcc_shape(spectrogram: Tensor, sample_rate: Tensor, *, dct_coefficient_count: int) -> Dims:
    with_rank(sample_rate.dims, 0, "Input sample_rate should be a scalar tensor")
    return *with_rank(spectrogram.dims, 3, "spectrogram must be 3-dimensional")[:2], dct_coefficient_count


@op(inputs="spectrogram: float32, sample_rate: int32", outputs="output: float32", shape=_mfcc_shape, host=True)
def Mfcc(
    spectrogram: Array,
    sample_rate: Array,
    *,
    upper_frequency_limit: float = 4000.0,
    lower_frequency_limit: float = 20.0,
    filterbank_channel_count: int = 40,
    dct_coefficient_count: int = 13,
) -> Array:
    """Mel-frequency cepstral coefficients, from a spectrogram of squared magnitudes."""
    bins, count = spectrogram.shape[2], filterbank_channel_count
    limits = lower_frequency_limit, upper_frequency_limit
    if not (bins > 1 and sample_rate > 0 and 0 <= limits[0] < limits[1] and 0 < dct_coefficient_count <= count):
        raise invalid(
            f"Mfcc initialization failed for channel count {bins}, sample rate {sample_rate}, limits {limits}, "
            f"filterbank_channel_count {count} and dct_coefficient_count {dct_coefficient_count}"
        )
    with np.errstate(invalid="ignore"):
        energies = np.sqrt(spectrogram, dtype=np.float64) @ _mel_filters(bins, int(sample_rate), *limits, count)
    cosines = np.cos(np.pi / count * np.outer(np.arange(count) + 0.5, np.arange(dct_coefficient_count)))
    return np.log(np.maximum(energies, _LEAST_ENERGY)) @ cosines * np.sqrt(2 / count)


AudioSpectrogram.no_gradient()
Mfcc.no_gradient()
