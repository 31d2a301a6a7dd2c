"""TensorFlow 1's summary ops: each gives a serialized `Summary` for a `FileWriter`."""

import contextlib
import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly, executing_eagerly_outside_functions
from tfcompat._src.graph.conversion import constant, convert
from tfcompat._src.graph.graph_collections import GraphKeys, add_to_collections, get_collection
from tfcompat._src.graph.scopes import name_scope_v1
from tfcompat._src.protos import messages
from tfcompat._src.summary import recording, v2
from tfcompat._src.types import dtypes
from tfcompat._src.util import logs
from tfcompat._src.variables.global_step import get_global_step

_NOT_IN_TAGS = re.compile(r"[^-/\w.]", re.ASCII)


def clean_tag(name: str | None) -> str | None:
    """The name as an op may have it."""
    cleaned = name and _NOT_IN_TAGS.sub("_", name).lstrip("/")
    if cleaned != name:
        logs.info("Summary name %s is illegal; using %s instead.", name, cleaned)
    return cleaned


@contextlib.contextmanager
def summary_scope(name: Any, family: Any = None, default_name: Any = None, values: Any = None) -> Iterator[Any]:
    """Gives the tag and the op's name. TensorBoard groups by a tag's start, so the family comes there too."""
    name, prefix = clean_tag(name), "" if family is None else f"{clean_tag(family)}/"
    with name_scope_v1(f"{prefix}{name}" if prefix else name, default_name, values) as scope:
        yield prefix + scope.rstrip("/"), scope


def collect(val: Any, collections: Any, default_collections: Any) -> None:
    add_to_collections(default_collections if collections is None else collections, val)


def _summary(kind: str, name: Any, value: Any, collections: Any, family: Any, build: Callable[..., Any]) -> Any:
    if not recording.on_first_replica():
        return constant("")
    with summary_scope(name, family, kind, [value]) as (tag, scope):
        summary = build(tag, scope)
    collect(summary, collections, [GraphKeys.SUMMARIES])
    return summary


def _forwarded(write: Callable[..., Any], name: str, family: str | None, data: Any, **options: Any) -> bool:
    """Under eager execution with a default writer and a global step, writes as TensorFlow 2 does."""
    if not executing_eagerly_outside_functions():
        return False
    step = get_global_step()
    if step is None or not recording.has_default_writer():
        cause = "global step not set" if recording.has_default_writer() else "default summary writer not found"
        warnings.warn(f"A TensorFlow 1 summary is not written under eager execution: {cause}.", stacklevel=3)
        return False
    with summary_scope(name, family) as (tag, _):
        pass
    with name_scope_v1(""):
        write(tag, data, step=step, **options)
    return True


def _float_unless_tensor(value: Any) -> Any:
    """TensorFlow gives a NumPy array the op's default type, so even bytes are stretched as floats are."""
    return value.astype(np.float32) if isinstance(value, np.ndarray) else value


def scalar(name: str, tensor: Any, collections: Any = None, family: str | None = None) -> Any:
    if _forwarded(v2.scalar, name, family, tensor):
        return constant(b"")
    return _summary(
        "ScalarSummary", name, tensor, collections, family, lambda tag, op: raw.ScalarSummary(tag, tensor, name=op)
    )


def histogram(name: str, values: Any, collections: Any = None, family: str | None = None) -> Any:
    if _forwarded(v2.histogram, name, family, values):
        return constant(b"")

    def build(tag: str, scope: str) -> Any:
        return raw.HistogramSummary(tag, _float_unless_tensor(values), name=scope)

    return _summary("HistogramSummary", name, values, collections, family, build)


def image(name: str, tensor: Any, max_outputs: int = 3, collections: Any = None, family: str | None = None) -> Any:
    if _forwarded(v2.image, name, family, tensor, max_outputs=max_outputs):
        return constant(b"")

    def build(tag: str, scope: str) -> Any:
        return raw.ImageSummary(tag, _float_unless_tensor(tensor), max_images=max_outputs, name=scope)

    return _summary("ImageSummary", name, tensor, collections, family, build)


def _audio_with_channels(name: str, data: Any, **options: Any) -> Any:
    data = convert(data)
    return v2.audio(name, raw.ExpandDims(data, 2) if len(data.dims or ()) == 2 else data, **options)


def audio(
    name: str, tensor: Any, sample_rate: Any, max_outputs: int = 3, collections: Any = None, family: str | None = None
) -> Any:
    if _forwarded(_audio_with_channels, name, family, tensor, sample_rate=sample_rate, max_outputs=max_outputs):
        return constant(b"")

    def build(tag: str, scope: str) -> Any:
        rate = convert(sample_rate, dtypes.float32, "sample_rate")
        return raw.AudioSummaryV2(tag, tensor, rate, max_outputs=max_outputs, name=scope)

    return _summary("AudioSummary", name, tensor, collections, family, build)


def _tensor_summary(name: str, tensor: Any, metadata: bytes, collections: Any, family: str | None) -> Any:
    def build(tag: str, scope: str) -> Any:
        return raw.TensorSummaryV2(tag, tensor, metadata, name=scope)

    return _summary("TensorSummary", name, tensor, collections, family, build)


def text(name: str, tensor: Any, collections: Any = None) -> Any:
    if tensor.dtype.base_dtype is not dtypes.string:
        raise ValueError(f"Expected tensor {tensor.name} to have dtype string, got {tensor.dtype}")
    if _forwarded(v2.text, name, None, tensor):
        return constant(b"")
    return _tensor_summary(name, tensor, recording.plugin_metadata("text"), collections, None)


def tensor_summary(
    name: str,
    tensor: Any,
    summary_description: str | None = None,
    collections: Any = None,
    summary_metadata: Any = None,
    family: str | None = None,
    display_name: str | None = None,
) -> Any:
    """A summary that holds the whole tensor, for the TensorBoard plugin that the metadata names."""
    metadata = messages.SummaryMetadata(summary_description=summary_description, display_name=display_name)
    given = b"" if summary_metadata is None else summary_metadata.SerializeToString()
    merged = messages.SummaryMetadata.FromString(given + metadata.SerializeToString())
    return _tensor_summary(name, tensor, merged.SerializeToString(), collections, family)


def _refuse_eager() -> None:
    if executing_eagerly():
        raise RuntimeError("Merging tf.summary.* ops is not compatible with eager execution. Use TensorFlow 2's.")


def merge(inputs: Any, collections: Any = None, name: str | None = None) -> Any:
    _refuse_eager()
    if not recording.on_first_replica():
        return constant("")
    name = clean_tag(name)
    with name_scope_v1(name, "Merge", inputs):
        merged = raw.MergeSummary(inputs, name=name)
    collect(merged, collections, [])
    return merged


def merge_all(key: str = GraphKeys.SUMMARIES, scope: str | None = None, name: str | None = None) -> Any:
    """One summary of all those in a collection, or None if it is empty."""
    _refuse_eager()
    found = get_collection(key, scope)
    return merge(found, name=name) if found else None
