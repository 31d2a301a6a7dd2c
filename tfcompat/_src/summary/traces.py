"""Records the graphs of the functions that run, for TensorBoard's graph dashboard."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfcompat._src.functions.concrete import ConcreteFunction
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.protos import messages
from tfcompat._src.summary import recording
from tfcompat._src.util import logs

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from tfcompat._src.formats.files.paths import Path
    from tfcompat._src.graph.tensor import Tensor
    from tfcompat._src.summary.recording import Step


def _write(name: str, plugin: str, data: Message, step: Step | None) -> Tensor:
    with recording.summary_scope(name, f"{plugin}_summary") as (tag, _):
        return recording.write(tag, data.SerializeToString(), step, recording.plugin_metadata(plugin, content=b"1"))


def run_metadata(name: str, data: Message, step: Step | None = None) -> Tensor:
    return _write(name, "graph_run_metadata", data, step)


def run_metadata_graphs(name: str, data: Message, step: Step | None = None) -> Tensor:
    graphs = messages.RunMetadata(function_graphs=data.function_graphs, partition_graphs=data.partition_graphs)
    return _write(name, "graph_run_metadata_graph", graphs, step)


def trace_on(graph: bool = True, profiler: bool = False, profiler_outdir: Path | None = None) -> None:
    """Starts to collect the graphs of the `tf.function`s that run, for `trace_export`.

    Unlike TensorFlow, it keeps the graphs from before optimization and takes no profile: `profiler=True` only logs a
    warning. It does nothing outside eager execution.
    """
    if not executing_eagerly():
        logs.warning("Must enable trace in eager mode, outside any tf.function.")
        return
    if profiler:
        logs.warning("The trace will hold graphs but no profile. Use jax.profiler to time XLA's work.")
    if ConcreteFunction.called_graphs is None:
        ConcreteFunction.called_graphs = {}


def trace_off() -> None:
    """Ends the trace that `trace_on` started, and drops what it collected."""
    ConcreteFunction.called_graphs = None


def trace_export(name: str, step: Step | None = None, profiler_outdir: Path | None = None) -> None:
    """Writes the graphs that ran since `trace_on`, and ends the trace."""
    if not executing_eagerly():
        logs.warning("Can only export trace while executing eagerly, outside any tf.function.")
        return
    if (graphs := ConcreteFunction.called_graphs) is None:
        raise ValueError("Must enable trace before export.")
    trace_off()
    found = [{"pre_optimization_graph": graph.as_graph_def(add_shapes=True)} for graph in graphs]
    run_metadata_graphs(name, messages.RunMetadata(function_graphs=found), step)
