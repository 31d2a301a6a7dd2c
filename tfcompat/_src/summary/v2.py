"""TensorFlow 2's summaries: tensors laid out as TensorBoard's dashboards expect them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import constant, convert
from tfcompat._src.graph.graph import Graph
from tfcompat._src.graph.shape_rules import with_rank
from tfcompat._src.ops.array import concat, creation, gather, reshape
from tfcompat._src.ops.control_flow.map_fn import map_fn
from tfcompat._src.ops.image import colour
from tfcompat._src.ops.math import arithmetic, ranges, reductions
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.summary import recording
from tfcompat._src.types import dtypes

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.summary.recording import Step

_WAV_ENCODING = b"\x10\x0b"  # TensorBoard's AudioPluginData(encoding=WAV)


def _write(
    name: str,
    plugin: str,
    step: Step | None,
    description: str | None,
    tensor: Callable[[], Tensor],
    content: bytes = b"",
) -> Tensor:
    with recording.summary_scope(name, f"{plugin}_summary") as (tag, _):
        return recording.write(tag, tensor, step, recording.plugin_metadata(plugin, description, content))


def scalar(name: str, data: TensorLike, step: Step | None = None, description: str | None = None) -> Tensor:
    """Writes one number, as float32, to the default writer. Gives a bool tensor: whether it was written.

    With no default writer it does nothing. With one, it needs `step`, or a default from `set_step` or `as_default`.

    >>> with tf.summary.create_file_writer("logs").as_default():
    ...     bool(tf.summary.scalar("loss", 0.5, step=1))
    True
    >>> bool(tf.summary.scalar("loss", 0.5, step=2))
    False
    """
    data = convert(data)
    if data.dims:
        raise ValueError(f"Expected scalar shape for the summary {name!r}, saw shape: {data.shape}.")
    return _write(name, "scalars", step, description, lambda: cast(data, dtypes.float32))


def _buckets(data: TensorLike, count: TensorLike) -> Tensor:
    """Rows of left edge, right edge and count. Equal values all go in the last row; no values give zeros."""
    values = cast(reshape.reshape(data, [-1]), dtypes.float64)
    count = arithmetic.maximum(cast(count, dtypes.int32), 0)
    parts = cast(count, dtypes.float64)
    zero, any_values = constant(0, dtypes.float64), reshape.size(values) > 0
    low = gather.where(any_values, reductions.reduce_min(values), zero)
    high = gather.where(any_values, reductions.reduce_max(values), zero)
    width = (high - low) / parts
    places = gather.where(width > 0, arithmetic.floor((values - low) / width), parts)
    rows = cast(arithmetic.minimum(places, parts - 1), dtypes.int32)
    counts = raw.UnsortedSegmentSum(creation.ones_like(values), rows, count)
    edges = concat.concat([low + width * cast(ranges.range(count), dtypes.float64), [high]], 0)
    return concat.stack([edges[:-1], edges[1:], counts], 1)


def histogram(
    name: str,
    data: TensorLike,
    step: Step | None = None,
    buckets: TensorLike | None = None,
    description: str | None = None,
) -> Tensor:
    """Writes the counts of `data`'s values in `buckets` (by default 30) equal parts of their range.

    If all the values are equal, they go in the last bucket. Gives whether it was written, as `scalar` does.
    """
    return _write(name, "histograms", step, description, lambda: _buckets(data, 30 if buckets is None else buckets))


def _first(data: TensorLike, rank: int, max_outputs: int | Tensor) -> Tensor:
    data = convert(data)
    with_rank(data.dims, rank)
    if isinstance(max_outputs, int) and max_outputs < 0:
        raise ValueError(f"max_outputs must not be negative, got {max_outputs}")
    return data[:max_outputs]


def _each_encoded(encode: Callable[[Tensor], Tensor], items: Tensor) -> Tensor:
    return map_fn(encode, items, fn_output_signature=dtypes.string)


def image(
    name: str, data: TensorLike, step: Step | None = None, max_outputs: int | Tensor = 3, description: str | None = None
) -> Tensor:
    """Writes images of shape `[k, height, width, channels]`; floats are taken to lie in [0, 1]."""

    def sizes_and_files() -> Tensor:
        images = colour.convert_image_dtype(_first(data, 4, max_outputs), dtypes.uint8, saturate=True)
        width_and_height = raw.AsString(reshape.shape(images)[2:0:-1])
        return concat.concat([width_and_height, _each_encoded(raw.EncodePng, images)], 0)

    return _write(name, "images", step, description, sizes_and_files)


def audio(
    name: str,
    data: TensorLike,
    sample_rate: TensorLike,
    step: Step | None = None,
    max_outputs: int | Tensor = 3,
    encoding: str | None = None,
    description: str | None = None,
) -> Tensor:
    """Writes clips of shape `[k, frames, channels]`, with values in [-1, 1]."""
    if encoding not in (None, "wav"):
        raise ValueError(f"Unknown encoding: {encoding!r}")

    def files_and_labels() -> Tensor:
        rate = cast(sample_rate, dtypes.int32)
        files = _each_encoded(lambda clip: raw.EncodeWav(clip, rate), _first(data, 3, max_outputs))
        return concat.stack([files, creation.fill(reshape.shape(files), "")], 1)

    return _write(name, "audio", step, description, files_and_labels, _WAV_ENCODING)


def text(name: str, data: TensorLike, step: Step | None = None, description: str | None = None) -> Tensor:
    """Writes a string tensor for TensorBoard's text dashboard. Gives whether it was written, as `scalar` does."""
    data = convert(data)
    if data.dtype.base_dtype is not dtypes.string:
        raise TypeError(f"The text summary {name!r} must be of type string, not {data.dtype.name}.")
    return _write(name, "text", step, description, lambda: data)


def serialized_graph(graph: Graph | Message) -> bytes | None:
    """A Graph or a GraphDef as bytes; None for anything else."""
    if isinstance(graph, Graph):
        graph = graph.as_graph_def(add_shapes=True)
    return graph.SerializeToString() if type(graph).__name__ == "GraphDef" else None


def graph(graph_data: Graph | Message) -> bool:
    """Writes a Graph or GraphDef to the default writer."""
    if not executing_eagerly():
        raise ValueError("graph() cannot be invoked inside a graph context.")
    if not recording.should_record_summaries():
        return False
    if (data := serialized_graph(graph_data)) is None:
        raise ValueError(f"Argument 'graph_data' is not tf.Graph or tf.compat.v1.GraphDef. Received {graph_data!r}.")
    raw.WriteGraphSummary(recording.state.writer.handle, 0, data)
    return True
