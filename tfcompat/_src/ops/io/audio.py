"""`tf.audio`."""

from __future__ import annotations

from tfcompat._src.graph import raw
from tfcompat._src.graph.tensor import Tensor, TensorLike


def decode_wav(
    contents: TensorLike, desired_channels: int = -1, desired_samples: int = -1, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The samples of a 16-bit WAV file, in [-1, 1) and of shape [samples, channels], and its sample rate."""
    return raw.DecodeWav(contents, desired_channels=desired_channels, desired_samples=desired_samples, name=name)


def encode_wav(audio: TensorLike, sample_rate: TensorLike, name: str | None = None) -> Tensor:
    """A 16-bit WAV file of float32 samples of shape [samples, channels]. Values outside [-1, 1] are clipped."""
    return raw.EncodeWav(audio, sample_rate, name=name)
