"""`tf.signal`, and its former homes."""

from tfcompat._src.names.table import export

_SIGNAL = "tf.signal python.ops.signal.signal"
_FFT = f"{_SIGNAL} python.ops.signal.fft_ops"

export("ops.signal.transforms", "fft fft2d fft3d ifft ifft2d ifft3d", to=f"{_FFT} v1 v1.spectral")
export("ops.signal.transforms", "irfft irfft2d irfft3d rfft rfft2d rfft3d", to=f"{_FFT} v1.spectral")
export("ops.signal.transforms", "fftnd ifftnd irfftnd rfftnd fftshift ifftshift", to=_FFT)
export("ops.signal.transforms", "dct idct", to=f"{_SIGNAL} v1.spectral python.ops.signal.dct_ops")
export(
    "ops.signal.windows",
    "hamming_window hann_window kaiser_bessel_derived_window kaiser_window vorbis_window",
    to=f"{_SIGNAL} python.ops.signal.window_ops",
)
export("ops.signal.framing", "frame", to=f"{_SIGNAL} python.ops.signal.shape_ops")
export("ops.signal.framing", "overlap_and_add", to=f"{_SIGNAL} python.ops.signal.reconstruction_ops")
export(
    "ops.signal.spectra",
    "inverse_mdct inverse_stft inverse_stft_window_fn mdct stft",
    to=f"{_SIGNAL} python.ops.signal.spectral_ops",
)
export("ops.signal.spectra", "linear_to_mel_weight_matrix", to=f"{_SIGNAL} python.ops.signal.mel_ops")
export("ops.signal.spectra", "mfccs_from_log_mel_spectrograms", to=f"{_SIGNAL} python.ops.signal.mfcc_ops")

export("ops.signal.windows", "hamming_window hann_window", to="tf1.contrib.signal")
export("ops.signal.framing", "frame overlap_and_add", to="tf1.contrib.signal")
export(
    "ops.signal.spectra",
    "inverse_stft inverse_stft_window_fn linear_to_mel_weight_matrix mfccs_from_log_mel_spectrograms stft",
    to="tf1.contrib.signal",
)
