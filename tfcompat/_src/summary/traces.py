"""Records the graphs of the functions that run, for TensorBoard's graph dashboard."""

from typing import Any

from tfcompat._src.functions.concrete import ConcreteFunction
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.protos import messages
from tfcompat._src.summary import recording
from tfcompat._src.util import logs


def _write(name: str, plugin: str, data: Any, step: Any) -> Any:
    with recording.summary_scope(name, f"{plugin}_summary") as (tag, _):
        return recording.write(tag, data.SerializeToString(), step, recording.plugin_metadata(plugin, content=b"1"))


def run_metadata(name: str, data: Any, step: Any = None) -> Any:
    return _write(name, "graph_run_metadata", data, step)


def run_metadata_graphs(name: str, data: Any, step: Any = None) -> Any:
    graphs = messages.RunMetadata(function_graphs=data.function_graphs, partition_graphs=data.partition_graphs)
    return _write(name, "graph_run_metadata_graph", graphs, step)


def trace_on(graph: bool = True, profiler: bool = False, profiler_outdir: Any = None) -> None:
    if not executing_eagerly():
        logs.warning("Must enable trace in eager mode, outside any tf.function.")
        return
    if profiler:
        logs.warning("The trace will hold graphs but no profile. Use jax.profiler to time XLA's work.")
    if ConcreteFunction.called_graphs is None:
        ConcreteFunction.called_graphs = {}


def trace_off() -> None:
    ConcreteFunction.called_graphs = None


def trace_export(name: str, step: Any = None, profiler_outdir: Any = None) -> None:
    """Writes the graphs that ran since `trace_on`, and ends the trace."""
    if not executing_eagerly():
        logs.warning("Can only export trace while executing eagerly, outside any tf.function.")
        return
    if (graphs := ConcreteFunction.called_graphs) is None:
        raise ValueError("Must enable trace before export.")
    trace_off()
    found = [{"pre_optimization_graph": graph.as_graph_def(add_shapes=True)} for graph in graphs]
    run_metadata_graphs(name, messages.RunMetadata(function_graphs=found), step)
