"""Ops that turn tensors into serialized `Summary` messages, and the WAV encoding that they use."""

from __future__ import annotations

import functools
import io
import sys
import wave
from typing import TYPE_CHECKING, Any

import numpy as np
from google.protobuf.message import DecodeError

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import bracketed, scalar_shape, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.image.kernels import png
from tfcompat._src.protos import messages
from tfcompat._src.types import dtypes, tensor_proto
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

if TYPE_CHECKING:
    from google.protobuf.message import Message

BAD_COLOR = np.array([255, 0, 0, 255], np.uint8)
_LARGEST = sys.float_info.max
_FLAT_IMAGE = 1e-6
_SUMMARY: dict[str, Any] = {"outputs": "summary: string", "shape": scalar_shape, "host": True}


def only(array: Array, what: str) -> Any:
    """The element of a scalar input."""
    if np.ndim(array):
        raise invalid(f"{what} must be a scalar, but has shape {bracketed(array.shape)}")
    return np.asarray(array, object if isinstance(array, bytes) else None).item()


def _as_tag(name: bytes) -> str:
    return name.decode(errors="replace")  # protobuf takes only UTF-8


def _serialized(summary: Message) -> Array:
    return np.array(summary.SerializeToString(), object)


def scalar_summary(tags: Array, values: Array) -> Message:
    if tags.shape != values.shape:
        named = f" (tag '{tags.item().decode(errors='replace')}')" if tags.size == 1 else ""
        shapes = f"{bracketed(tags.shape)} != {bracketed(values.shape)}"
        raise invalid(f"tags and values are not the same shape: {shapes}{named}")
    summary = messages.Summary()
    for tag, value in zip(tags.flat, values.astype(np.float32).ravel().tolist()):
        summary.value.add(tag=_as_tag(tag), simple_value=value)
    return summary


@functools.cache
def _bucket_limits() -> Array:
    """Limits that grow by a tenth from 1e-12 to 1e20, on both sides of zero."""
    positive = [1e-12]
    while positive[-1] * 1.1 < 1e20:
        positive.append(positive[-1] * 1.1)
    side = np.array([*positive, _LARGEST])
    return np.concatenate([-side[::-1], [0.0], side])


def histogram_summary(tag: Array, values: Array) -> Message:
    name, values, limits = only(tag, "tags"), values.astype(np.float64).ravel(), _bucket_limits()
    if not (finite := np.isfinite(values)).all():
        kind = "Nan" if np.isnan(values[~finite][0]) else "Infinity"
        raise invalid(f"{kind} in summary histogram for: {name.decode(errors='replace')}")
    counts = np.diff(np.searchsorted(np.sort(values), limits), prepend=0)
    kept = (counts > 0) | np.append(counts[1:] > 0, True)  # the last of a run of empty buckets stands for the run
    histogram = messages.HistogramProto(
        min=values.min(initial=_LARGEST),
        max=values.max(initial=-_LARGEST),
        num=values.size,
        sum=values.sum(),
        sum_squares=np.square(values).sum(),
        bucket_limit=limits[kept].tolist(),
        bucket=counts[kept].tolist(),
    )
    return messages.Summary(value=[{"tag": _as_tag(name), "histo": histogram}])


def _as_pixels(image: Array, bad_color: Array) -> Array:
    """Stretches floats over 0 to 255; zero stays black, or is mid-grey if any value is negative."""
    if image.dtype == np.uint8:
        return image
    if bad_color.size < image.shape[-1]:
        raise invalid(f"expected depth <= bad_color.size, got depth = {image.shape[-1]}, size = {bad_color.size}")
    good = np.isfinite(image).all(-1, keepdims=True)
    image = np.where(good, image, 0)
    levels, offset = (127, 128) if image.min() < 0 else (255, 0)
    peak = np.float32(np.abs(image).max())
    scaled = image * (levels / peak if peak >= _FLAT_IMAGE else np.float32(0)) + offset
    return np.where(good, scaled.astype(np.uint8), bad_color[: image.shape[-1]])


def _numbered(tag: Array, kind: str, index: int, limit: int) -> str:
    return _as_tag(only(tag, "Tag")) + (f"/{kind}/{index}" if limit > 1 else f"/{kind}")


def image_summary(tag: Array, images: Array, limit: int, bad_color: Array) -> Message:
    if images.ndim != 4 or images.shape[3] not in (1, 3, 4):
        raise invalid(f"Tensor must be 4-D with last dim 1, 3, or 4, not {bracketed(images.shape)}")
    if 0 in images.shape[1:]:
        raise invalid(f"input tensor must have non-zero dims. Found: {bracketed(images.shape)}")
    summary = messages.Summary()
    size = dict(zip(("height", "width", "colorspace"), images.shape[1:]))
    for index, image in enumerate(images[:limit]):
        encoded = png.encode(_as_pixels(image, bad_color), -1)
        summary.value.add(tag=_numbered(tag, "image", index, limit), image={**size, "encoded_image_string": encoded})
    return summary


def _wav(frames: Array, rate: int) -> bytes:
    scaled = frames.astype(np.float64) * 2**15
    samples = np.clip(np.trunc(scaled + np.copysign(0.5, scaled)), -(2**15), 2**15 - 1).astype(np.int16)
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((frames.shape[1], 2, rate, len(frames), "NONE", ""))
        file.writeframes(samples.tobytes())
    return buffer.getvalue()


def audio_summary(tag: Array, clips: Array, sample_rate: Array, limit: int) -> Message:
    if clips.ndim not in (2, 3) or 0 in clips.shape[2:]:
        raise invalid(f"Tensor must be 3-D or 2-D, got: {bracketed(clips.shape)}")
    if not 0 < (rate := only(sample_rate, "sample_rate")) < 2**31:
        raise invalid("sample_rate must be > 0")
    summary = messages.Summary()
    for index, clip in enumerate(np.atleast_3d(clips)[:limit]):
        audio = summary.value.add(tag=_numbered(tag, "audio", index, limit)).audio
        audio.sample_rate, audio.content_type = rate, "audio/wav"
        audio.length_frames, audio.num_channels = clip.shape
        audio.encoded_audio_string = _wav(clip, max(round(rate), 1))
    return summary


def tensor_summary(tag: Array, tensor: Array, dtype: DType, metadata: Array) -> Message:
    summary = messages.Summary()
    value = summary.value.add(tag=_as_tag(only(tag, "tag")))
    tensor_proto.to_proto(tensor, dtype, into=value.tensor)
    if dtype is not dtypes.string and tensor.size:  # readers expect numbers in `tensor_content`, even one
        value.tensor.CopyFrom(messages.TensorProto(dtype=value.tensor.dtype, tensor_shape=value.tensor.tensor_shape))
        value.tensor.tensor_content = tensor.tobytes()
    if described := only(metadata, "summary_metadata"):
        try:
            value.metadata.ParseFromString(described)
        except DecodeError:
            raise invalid("Could not parse the summary's metadata") from None
    return summary


def parsed_summary(data: bytes) -> Message | None:
    """The message, or None if `data` is not one."""
    try:
        return messages.Summary.FromString(data)
    except DecodeError:
        return None


@op(inputs="tags: string, values: T", attrs="T: real", **_SUMMARY)
def ScalarSummary(tags: Array, values: Array) -> Array:
    return _serialized(scalar_summary(tags, values))


@op(inputs="tag: string, values: T", attrs="T: real = float32", **_SUMMARY)
def HistogramSummary(tag: Array, values: Array) -> Array:
    return _serialized(histogram_summary(tag, values))


@op(
    inputs="tag: string, tensor: T",
    attrs="max_images: int = 3; T: float16|float32|float64|uint8 = float32",
    **_SUMMARY,
)
def ImageSummary(tag: Array, tensor: Array, *, max_images: int, bad_color: Array = BAD_COLOR) -> Array:
    return _serialized(image_summary(tag, tensor, max_images, bad_color))


@op(inputs="tag: string, tensor: float32", **_SUMMARY)
def AudioSummary(tag: Array, tensor: Array, *, sample_rate: float, max_outputs: int = 3) -> Array:
    return _serialized(audio_summary(tag, tensor, np.array(sample_rate), max_outputs))


@op(inputs="tag: string, tensor: float32, sample_rate: float32", **_SUMMARY)
def AudioSummaryV2(tag: Array, tensor: Array, sample_rate: Array, *, max_outputs: int = 3) -> Array:
    return _serialized(audio_summary(tag, tensor, sample_rate, max_outputs))


@op(inputs="tag: string, tensor: T, serialized_summary_metadata: string", exact=True, **_SUMMARY)
def TensorSummaryV2(tag: Array, tensor: Array, serialized_summary_metadata: Array, *, T: DType) -> Array:
    return _serialized(tensor_summary(tag, tensor, T, serialized_summary_metadata))


@op(inputs="inputs: N * string", **_SUMMARY)
def MergeSummary(inputs: list[Array]) -> Array:
    merged, seen = messages.Summary(), set()
    for data in (data for array in inputs for data in array.flat):
        if (summary := parsed_summary(data)) is None:
            raise invalid("Could not parse one of the summary inputs")
        merged.MergeFrom(summary)
    for value in merged.value:
        if value.tag and value.tag in seen:
            raise invalid(f"Duplicate tag {value.tag} found in summary inputs")
        seen.add(value.tag)
    return _serialized(merged)


def _wav_shape(audio: Tensor, sample_rate: Tensor) -> Dims:
    with_rank(audio.dims, 2)
    return with_rank(sample_rate.dims, 0)


@op(inputs="audio: float32, sample_rate: int32", outputs="contents: string", shape=_wav_shape, host=True)
def EncodeWav(audio: Array, sample_rate: Array) -> Array:
    if sample_rate <= 0 or not audio.shape[1]:
        raise invalid(f"WAV needs a positive sample rate and a channel; got {sample_rate} and {audio.shape[1]}")
    return np.array(_wav(audio, int(sample_rate)), object)


for _summary in (ScalarSummary, HistogramSummary, ImageSummary, AudioSummary, AudioSummaryV2, TensorSummaryV2):
    _summary.no_gradient()
