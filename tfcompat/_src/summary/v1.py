"""TensorFlow 1's summary ops: each gives a serialized `Summary` for a `FileWriter`."""

from __future__ import annotations

import contextlib
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.variables.arguments import CollectionKeys

_NOT_IN_TAGS = re.compile(r"[^-/\w.]", re.ASCII)


def clean_tag(name: str | None) -> str | None:
    """The name as an op may have it."""
    cleaned = name and _NOT_IN_TAGS.sub("_", name).lstrip("/")
    if cleaned != name:
        logs.info("Summary name %s is illegal; using %s instead.", name, cleaned)
    return cleaned


@contextlib.contextmanager
def summary_scope(
    name: str | None, family: str | None = None, default_name: str | None = None, values: Sequence[object] | None = None
) -> Iterator[tuple[str, str]]:
    """Gives the tag and the op's name. TensorBoard groups by a tag's start, so the family comes there too."""
    name, prefix = clean_tag(name), "" if family is None else f"{clean_tag(family)}/"
    with name_scope_v1(f"{prefix}{name}" if prefix else name, default_name, values) as scope:
        yield prefix + scope.rstrip("/"), scope


def collect(val: Tensor, collections: CollectionKeys | None, default_collections: CollectionKeys) -> None:
    add_to_collections(default_collections if collections is None else collections, val)


def _summary(
    kind: str,
    name: str | None,
    value: TensorLike,
    collections: CollectionKeys | None,
    family: str | None,
    build: Callable[[str, str], Tensor],
) -> Tensor:
    if not recording.on_first_replica():
        return constant("")
    with summary_scope(name, family, kind, [value]) as (tag, scope):
        summary = build(tag, scope)
    collect(summary, collections, [GraphKeys.SUMMARIES])
    return summary


def _forwarded(
    write: Callable[..., Tensor], name: str, family: str | None, data: TensorLike, **options: object
) -> bool:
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


def _float_unless_tensor(value: TensorLike) -> TensorLike:
    """TensorFlow gives a NumPy array the op's default type, so even bytes are stretched as floats are."""
    return value.astype(np.float32) if isinstance(value, np.ndarray) else value


def scalar(
    name: str, tensor: TensorLike, collections: CollectionKeys | None = None, family: str | None = None
) -> Tensor:
    """A string tensor that holds a `Summary` of one number, for `FileWriter.add_summary`.

    It joins the collection that `merge_all` reads, unless `collections` names others. The tag is the name under the
    current name scope, made unique, with `_` for each illegal character. Eagerly it writes to the default writer, at
    the global step, and warns if either is missing.

    >>> with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    ...     data = session.run(tf.compat.v1.summary.scalar("loss", 0.5))
    >>> [(value.tag, value.simple_value) for value in tf.compat.v1.Summary.FromString(data).value]
    [('loss', 0.5)]
    """
    if _forwarded(v2.scalar, name, family, tensor):
        return constant(b"")
    return _summary(
        "ScalarSummary", name, tensor, collections, family, lambda tag, op: raw.ScalarSummary(tag, tensor, name=op)
    )


def histogram(
    name: str, values: TensorLike, collections: CollectionKeys | None = None, family: str | None = None
) -> Tensor:
    """A string tensor that holds a `Summary` of the distribution of `values`, which may have any shape.

    Each bucket is a tenth wider than the one nearer zero. Running it on a NaN or an infinity raises
    InvalidArgumentError. It is tagged and collected as `scalar` is.
    """
    if _forwarded(v2.histogram, name, family, values):
        return constant(b"")

    def build(tag: str, scope: str) -> Tensor:
        return raw.HistogramSummary(tag, _float_unless_tensor(values), name=scope)

    return _summary("HistogramSummary", name, values, collections, family, build)


def image(
    name: str,
    tensor: TensorLike,
    max_outputs: int = 3,
    collections: CollectionKeys | None = None,
    family: str | None = None,
) -> Tensor:
    """A string tensor that holds a `Summary` of the first `max_outputs` images of `[batch, height, width,
    channels]`.

    There are 1, 3 or 4 channels. uint8 is kept as it is. Each float image is stretched on its own: zero is black, or
    mid-grey if any value is negative. Pixels that are not finite turn red.
    """
    if _forwarded(v2.image, name, family, tensor, max_outputs=max_outputs):
        return constant(b"")

    def build(tag: str, scope: str) -> Tensor:
        return raw.ImageSummary(tag, _float_unless_tensor(tensor), max_images=max_outputs, name=scope)

    return _summary("ImageSummary", name, tensor, collections, family, build)


def _audio_with_channels(name: str, data: TensorLike, **options: Any) -> Tensor:
    data = convert(data)
    return v2.audio(name, raw.ExpandDims(data, 2) if len(data.dims or ()) == 2 else data, **options)


def audio(
    name: str,
    tensor: TensorLike,
    sample_rate: TensorLike,
    max_outputs: int = 3,
    collections: CollectionKeys | None = None,
    family: str | None = None,
) -> Tensor:
    """A string tensor that holds a `Summary` of the first `max_outputs` clips, as 16-bit WAV.

    `tensor` is `[batch, frames]` or `[batch, frames, channels]`; values outside [-1, 1] are clipped.
    """
    if _forwarded(_audio_with_channels, name, family, tensor, sample_rate=sample_rate, max_outputs=max_outputs):
        return constant(b"")

    def build(tag: str, scope: str) -> Tensor:
        rate = convert(sample_rate, dtypes.float32, "sample_rate")
        return raw.AudioSummaryV2(tag, tensor, rate, max_outputs=max_outputs, name=scope)

    return _summary("AudioSummary", name, tensor, collections, family, build)


def _tensor_summary(
    name: str, tensor: TensorLike, metadata: bytes, collections: CollectionKeys | None, family: str | None
) -> Tensor:
    def build(tag: str, scope: str) -> Tensor:
        return raw.TensorSummaryV2(tag, tensor, metadata, name=scope)

    return _summary("TensorSummary", name, tensor, collections, family, build)


def text(name: str, tensor: Tensor, collections: CollectionKeys | None = None) -> Tensor:
    """A string tensor that holds a `Summary` for TensorBoard's text dashboard. `tensor` must be a string tensor."""
    if tensor.dtype.base_dtype is not dtypes.string:
        raise ValueError(f"Expected tensor {tensor.name} to have dtype string, got {tensor.dtype}")
    if _forwarded(v2.text, name, None, tensor):
        return constant(b"")
    return _tensor_summary(name, tensor, recording.plugin_metadata("text"), collections, None)


def tensor_summary(
    name: str,
    tensor: TensorLike,
    summary_description: str | None = None,
    collections: CollectionKeys | None = None,
    summary_metadata: Message | None = None,
    family: str | None = None,
    display_name: str | None = None,
) -> Tensor:
    """A summary that holds the whole tensor, for the TensorBoard plugin that the metadata names."""
    metadata = messages.SummaryMetadata(summary_description=summary_description, display_name=display_name)
    given = b"" if summary_metadata is None else summary_metadata.SerializeToString()
    merged = messages.SummaryMetadata.FromString(given + metadata.SerializeToString())
    return _tensor_summary(name, tensor, merged.SerializeToString(), collections, family)


def _refuse_eager() -> None:
    if executing_eagerly():
        raise RuntimeError("Merging tf.summary.* ops is not compatible with eager execution. Use TensorFlow 2's.")


def merge(inputs: Sequence[TensorLike], collections: CollectionKeys | None = None, name: str | None = None) -> Tensor:
    """One summary with the values of all `inputs`.

    Two values with one tag raise InvalidArgumentError when it runs. It joins no collection by default, and is
    refused under eager execution.
    """
    _refuse_eager()
    if not recording.on_first_replica():
        return constant("")
    name = clean_tag(name)
    with name_scope_v1(name, "Merge", inputs):
        merged = raw.MergeSummary(inputs, name=name)
    collect(merged, collections, [])
    return merged


def merge_all(key: str = GraphKeys.SUMMARIES, scope: str | None = None, name: str | None = None) -> Tensor | None:
    """One summary of all those in a collection, or None if it is empty.

    `scope` keeps those whose names start with a match of it. It is refused under eager execution.

    >>> with tf.Graph().as_default():
    ...     print(tf.compat.v1.summary.merge_all())
    None
    """
    _refuse_eager()
    found = get_collection(key, scope)
    return merge(found, name=name) if found else None
