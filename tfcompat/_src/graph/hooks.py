"""What `core` needs from later layers. Each hook is imported when it is first used."""

import importlib
from typing import Any

_PROVIDERS = {
    "execute": "runtime.execute.eager",  # (binding, tensors) -> tensors
    "try_fold": "runtime.compile.folding",  # (binding, arrays) -> arrays or None
    "GraphRunner": "runtime.execute.functions",  # (function graph) -> a callable on arrays
    "recordable": "autodiff.function_gradients",  # (function graph, inputs) -> one that also gives what tapes need
    "converted": "functions.autograph.conversion",  # (function) -> it, rewritten by AutoGraph while one is traced
    "pfor": "ops.control_flow.vectorized_map",  # (function of an index, count) -> stacked results
    "OPERATORS": "ops.math.operators",  # {"__add__": function, ...}
    "getitem": "ops.array.slicing",  # (tensor, key) -> tensor
    "graph_to_proto": "saving.graphs.graph_export",  # (graph, from_version, add_shapes) -> GraphDef
    "node_to_proto": "saving.graphs.graph_export",  # (operation) -> NodeDef
    "op_to_proto": "saving.graphs.graph_export",  # (op) -> OpDef
    "attr_from_proto": "saving.graphs.graph_import",  # (AttrValue) -> Python value
}


def __getattr__(name: str) -> Any:
    if name not in _PROVIDERS:
        raise AttributeError(name)
    provided = globals()[name] = getattr(importlib.import_module(f"tfcompat._src.{_PROVIDERS[name]}"), name)
    return provided
