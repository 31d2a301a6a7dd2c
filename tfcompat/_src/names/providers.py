"""The modules that register themselves with earlier layers, each imported when it is first needed.

They fill a `util.slots.Slot` of that name, or add ops and gradients to the registry.
"""

import functools
import importlib
from pathlib import Path

PROVIDERS = {
    "new_graph": "graph.graph",
    "graph_to_proto": "graph.encoding.graph_export",
    "node_to_proto": "graph.encoding.graph_export",
    "try_fold": "runtime.compile.folding",
    "execute": "runtime.execute.eager",
    "device_of_value": "runtime.placement",
    "recordable": "autodiff.function_gradients",
    "function_gradients": "autodiff.function_gradients",
    "operator_named": "ops.math.operators",
    "getitem": "ops.array.slicing",
    "ragged_methods": "ops.ragged.overloads",
    "has_plain_keras_only": "cli.running_program",
    "is_pinned_before": "cli.running_program",
    "keras_of_program": "cli.running_program",
    "encode_element_spec": "saving.datasets",
    "decode_element_spec": "saving.datasets",
    "drain_with_checkpoints": "saving.datasets",
    "keras_metric": "keras_bridge.head_metrics",
    "pfor": "ops.control_flow.vectorized_map",
}


@functools.cache
def _kernel_modules() -> list[str]:
    """Every file in a `kernels/` folder, so that a new one needs no line here."""
    source = Path(__file__).parents[1]
    files = sorted(source.glob("**/kernels/[!_]*.py"))
    return ["graph.control_flow_ops", *(".".join(file.relative_to(source).with_suffix("").parts) for file in files)]


def load(name: str) -> None:
    """Imports the provider of `name`, or for "kernels" every module that defines ops."""
    for module in _kernel_modules() if name == "kernels" else [PROVIDERS[name]]:
        importlib.import_module(f"tfcompat._src.{module}")
