"""`tf.audio`."""

from typing import Any

from tfcompat._src.graph import raw


def decode_wav(contents: Any, desired_channels: int = -1, desired_samples: int = -1, name: str | None = None) -> Any:
    """The samples of a 16-bit WAV file, in [-1, 1) and of shape [samples, channels], and its sample rate."""
    return raw.DecodeWav(contents, desired_channels=desired_channels, desired_samples=desired_samples, name=name)


def encode_wav(audio: Any, sample_rate: Any, name: str | None = None) -> Any:
    """A 16-bit WAV file of float32 samples of shape [samples, channels]. Values outside [-1, 1] are clipped."""
    return raw.EncodeWav(audio, sample_rate, name=name)
