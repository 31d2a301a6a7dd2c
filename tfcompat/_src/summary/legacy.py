"""`tf.contrib.summary`: TensorFlow 2's writers with TensorFlow 1's encodings, off until told to record."""

import contextlib
from collections.abc import Callable
from typing import Any

from tfcompat._src.formats.files import gfile
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly, get_default_session
from tfcompat._src.graph.conversion import convert
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.summary import recording, v1, v2, writers
from tfcompat._src.summary.kernels.summaries import BAD_COLOR
from tfcompat._src.types import dtypes
from tfcompat._src.variables.global_step import get_or_create_global_step

Scope = contextlib.AbstractContextManager[None]


def always_record_summaries() -> Scope:
    return recording.record_if(True)


def never_record_summaries() -> Scope:
    return recording.record_if(False)


def record_summaries_every_n_global_steps(n: Any, global_step: Any = None) -> Scope:
    step = get_or_create_global_step() if global_step is None else global_step

    def is_due() -> Any:
        return raw.Equal(step % n, 0)

    return recording.record_if(is_due if executing_eagerly() else is_due())


def _step(step: Any) -> Any:
    return cast(get_or_create_global_step() if step is None else step, dtypes.int64)


def _write(op: Any, name: str, family: Any, step: Any, inputs: Callable[[str], tuple[Any, ...]], **attrs: Any) -> Any:
    if not recording.has_default_writer():
        return raw.NoOp()
    step = _step(step)
    with v1.summary_scope(name, family) as (tag, _):
        return recording.guarded(lambda writer: op(writer, step, *inputs(tag), **attrs), by_default=False)


def scalar(name: str, tensor: Any, family: str | None = None, step: Any = None) -> Any:
    return _write(raw.WriteScalarSummary, name, family, step, lambda tag: (tag, tensor))


def histogram(name: str, tensor: Any, family: str | None = None, step: Any = None) -> Any:
    return _write(raw.WriteHistogramSummary, name, family, step, lambda tag: (tag, tensor))


def image(
    name: str, tensor: Any, bad_color: Any = None, max_images: int = 3, family: str | None = None, step: Any = None
) -> Any:
    color = BAD_COLOR if bad_color is None else bad_color
    return _write(raw.WriteImageSummary, name, family, step, lambda tag: (tag, tensor, color), max_images=max_images)


def audio(name: str, tensor: Any, sample_rate: Any, max_outputs: int, family: Any = None, step: Any = None) -> Any:
    return _write(
        raw.WriteAudioSummary, name, family, step, lambda tag: (tag, tensor, sample_rate), max_outputs=max_outputs
    )


def generic(name: str, tensor: Any, metadata: Any = None, family: str | None = None, step: Any = None) -> Any:
    described = metadata.SerializeToString() if hasattr(metadata, "SerializeToString") else metadata
    described = b"" if described is None else described
    return _write(raw.WriteSummary, name, family, step, lambda tag: (tensor, tag, described))


def graph(param: Any, step: Any = None, name: str | None = None) -> Any:
    """Writes a Graph, a GraphDef or a serialized one."""
    if not recording.has_default_writer():
        return raw.NoOp()
    data = v2.serialized_graph(param)
    data = convert(param if data is None else data, dtypes.string)
    return raw.WriteGraphSummary(recording.state.writer.handle, _step(step), data, name=name)


def import_event(tensor: Any, name: str | None = None) -> Any:
    return raw.ImportEvent(recording.state.writer.handle, tensor, name=name)


def initialize(graph: Any = None, session: Any = None) -> None:
    """Opens the writers of the default graph, and writes `graph` if given."""
    if executing_eagerly():
        return
    if not recording.has_default_writer():
        raise RuntimeError("No default tf.contrib.summary.SummaryWriter found")
    if (session := session or get_default_session()) is None:
        raise ValueError("Argument `session` must be passed if no default session exists")
    session.run(writers.summary_writer_initializer_op())
    if graph is not None:
        session.run(raw.WriteGraphSummary(recording.state.writer.handle, 0, v2.serialized_graph(graph)))


def eval_dir(model_dir: str, name: str | None = None) -> str:
    return gfile.join(model_dir, f"eval_{name}" if name else "eval")
