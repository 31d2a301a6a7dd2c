"""Reads WAV files of 16-bit samples."""

import struct

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.checks import invalid

_FORMAT = struct.Struct("<HHIIHH")  # encoding, channels, sample rate, bytes a second, bytes a frame, bits a sample
_PCM = 1
_FULL_SCALE = 2**15


def _chunks(data: bytes) -> dict[bytes, bytes]:
    if data[:4] != b"RIFF" or data[8:12] != b"WAVE":
        raise invalid(f"Header mismatch: Expected RIFF and WAVE but found {data[:12]!r}")
    chunks: dict[bytes, bytes] = {}
    position = 12
    while position + 8 <= len(data):
        name, size = struct.unpack_from("<4sI", data, position)
        if position + 8 + size > len(data):
            raise invalid(f"Data too short when trying to read the WAV chunk {name!r} of {size} bytes")
        chunks.setdefault(name, data[position + 8 : position + 8 + size])
        position += 8 + size + size % 2
    if len(chunks.get(b"fmt ", b"")) < _FORMAT.size or b"data" not in chunks:
        raise invalid("No format or data chunk found in WAV")
    return chunks


def _decoded_shapes(contents: Tensor, *, desired_channels: int, desired_samples: int) -> list[Dims]:
    with_rank(contents.dims, 0, f"contents must be scalar, got shape {list(contents.dims or ())}")
    if min(desired_channels, desired_samples) < -1:
        raise ValueError(f"channels and samples must be non-negative, got {desired_channels} and {desired_samples}")
    return [tuple(None if size == -1 else size for size in (desired_samples, desired_channels)), ()]


@op(inputs="contents: string", outputs="audio: float32, sample_rate: int32", shape=_decoded_shapes, host=True)
def DecodeWav(contents: Array, *, desired_channels: int = -1, desired_samples: int = -1) -> tuple[Array, Array]:
    chunks = _chunks(np.asarray(contents, object).item())
    encoding, channels, rate, _, _, bits = _FORMAT.unpack_from(chunks[b"fmt "])
    if encoding != _PCM or not channels:
        raise invalid(f"Bad audio format for WAV: Expected 1 (PCM), but got {encoding} with {channels} channels")
    if bits != 16:
        raise invalid(f"Can only read 16-bit WAV files, but received {bits}")
    count = len(chunks[b"data"]) // (2 * channels)
    audio = np.frombuffer(chunks[b"data"], "<i2", count * channels).reshape(count, channels) / np.float32(_FULL_SCALE)
    if desired_channels != -1:  # the last channel is repeated
        audio = audio[:, np.minimum(np.arange(desired_channels), channels - 1)]
    if desired_samples != -1:
        audio = np.pad(audio[:desired_samples], [(0, max(desired_samples - count, 0)), (0, 0)])
    return audio, np.array(rate, np.uint32).astype(np.int32)
