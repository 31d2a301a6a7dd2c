"""`tf.contrib.summary`: TensorFlow 2's writers with TensorFlow 1's encodings, off until told to record."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING

from tfcompat._src.formats.files import gfile
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly, get_default_session
from tfcompat._src.graph.conversion import convert
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.summary import recording, v1, v2, writers
from tfcompat._src.summary.kernels.summaries import BAD_COLOR
from tfcompat._src.types import dtypes
from tfcompat._src.util.narrowing import not_none
from tfcompat._src.variables.global_step import get_or_create_global_step

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.graph.context import Runner
    from tfcompat._src.graph.graph import Graph
    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.graph.tensor import Tensor, TensorLike
    from tfcompat._src.summary.recording import Step
    from tfcompat._src.variables.base import Variable

Scope = contextlib.AbstractContextManager[None]


def always_record_summaries() -> Scope:
    """A block in which `contrib.summary`'s ops write to the default writer. Outside one they write nothing."""
    return recording.record_if(True)


def never_record_summaries() -> Scope:
    """A block in which summaries are not written, whatever the enclosing block says."""
    return recording.record_if(False)


def record_summaries_every_n_global_steps(n: int | Tensor, global_step: Tensor | Variable | None = None) -> Scope:
    """A block in which summaries are written when the step is a multiple of `n`.

    The step defaults to the global step, which is made if there is none.
    """
    step = get_or_create_global_step() if global_step is None else global_step

    def is_due() -> Tensor:
        return raw.Equal(step % n, 0)

    return recording.record_if(is_due if executing_eagerly() else is_due())


def _step(step: Step | None) -> Tensor:
    return cast(get_or_create_global_step() if step is None else step, dtypes.int64)


def _write(
    op: Callable[..., Operation | None],
    name: str,
    family: str | None,
    step: Step | None,
    inputs: Callable[[str], tuple[TensorLike, ...]],
    **attrs: int,
) -> Tensor | Operation | None:
    if not recording.has_default_writer():
        return raw.NoOp()
    step = _step(step)
    with v1.summary_scope(name, family) as (tag, _):
        return recording.guarded(lambda writer: op(writer, step, *inputs(tag), **attrs), by_default=False)


def scalar(
    name: str, tensor: TensorLike, family: str | None = None, step: Step | None = None
) -> Tensor | Operation | None:
    """Writes one number as float32, if recording is on. `step` defaults to the global step."""
    return _write(raw.WriteScalarSummary, name, family, step, lambda tag: (tag, tensor))


def histogram(
    name: str, tensor: TensorLike, family: str | None = None, step: Step | None = None
) -> Tensor | Operation | None:
    """Writes the distribution of `tensor`'s values, if recording is on. A NaN or an infinity is an error."""
    return _write(raw.WriteHistogramSummary, name, family, step, lambda tag: (tag, tensor))


def image(
    name: str,
    tensor: TensorLike,
    bad_color: TensorLike | None = None,
    max_images: int = 3,
    family: str | None = None,
    step: Step | None = None,
) -> Tensor | Operation | None:
    """Writes up to `max_images` of a `[batch, height, width, channels]` tensor as PNG, if recording is on.

    Floats are stretched to fill the range of a byte, and pixels that are not finite get `bad_color`.
    """
    color = BAD_COLOR if bad_color is None else bad_color
    return _write(raw.WriteImageSummary, name, family, step, lambda tag: (tag, tensor, color), max_images=max_images)


def audio(
    name: str,
    tensor: TensorLike,
    sample_rate: TensorLike,
    max_outputs: int,
    family: str | None = None,
    step: Step | None = None,
) -> Tensor | Operation | None:
    """Writes up to `max_outputs` clips with values in [-1, 1] as WAV, if recording is on."""
    return _write(
        raw.WriteAudioSummary, name, family, step, lambda tag: (tag, tensor, sample_rate), max_outputs=max_outputs
    )


def generic(
    name: str,
    tensor: TensorLike,
    metadata: Message | bytes | None = None,
    family: str | None = None,
    step: Step | None = None,
) -> Tensor | Operation | None:
    """Writes any tensor, if recording is on. `metadata` is a `SummaryMetadata` or its bytes."""
    described = recording.serialized_metadata(metadata)
    return _write(raw.WriteSummary, name, family, step, lambda tag: (tensor, tag, described))


def graph(
    param: Graph | Message | TensorLike, step: Step | None = None, name: str | None = None
) -> Tensor | Operation | None:
    """Writes a Graph, a GraphDef or a serialized one."""
    if not recording.has_default_writer():
        return raw.NoOp()
    data = v2.serialized_graph(param)
    tensor = convert(param if data is None else data, dtypes.string)
    return raw.WriteGraphSummary(recording.state.writer.handle, _step(step), tensor, name=name)


def import_event(tensor: TensorLike, name: str | None = None) -> Tensor | Operation | None:
    """Adds a serialized `Event` to the default writer's file as it is, whether recording is on or not."""
    return raw.ImportEvent(recording.state.writer.handle, tensor, name=name)


def initialize(graph: Graph | Message | None = None, session: Runner | None = None) -> None:
    """Opens the writers of the default graph, and writes `graph` if given."""
    if executing_eagerly():
        return
    if not recording.has_default_writer():
        raise RuntimeError("No default tf.contrib.summary.SummaryWriter found")
    if (session := session or get_default_session()) is None:
        raise ValueError("Argument `session` must be passed if no default session exists")
    session.run(writers.summary_writer_initializer_op())
    if graph is not None:
        session.run(raw.WriteGraphSummary(recording.state.writer.handle, 0, not_none(v2.serialized_graph(graph))))


def eval_dir(model_dir: str, name: str | None = None) -> str:
    """The folder for an evaluation's events: `model_dir/eval`, or `model_dir/eval_NAME`."""
    return gfile.join(model_dir, f"eval_{name}" if name else "eval")
