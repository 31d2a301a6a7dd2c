"""What `core` needs from later layers. Each hook is imported when it is first used."""

import importlib
from typing import Any

_PROVIDERS = {
    "execute": "runtime.eager",  # (binding, tensors) -> tensors
    "fold": "runtime.eager",  # (binding, arrays) -> arrays
    "GraphRunner": "runtime.functions",  # (function graph) -> a callable on arrays
    "recordable": "autodiff.function_gradients",  # (function graph, inputs) -> one that also gives what tapes need
    "converted": "tracing.autograph.conversion",  # (function) -> it, rewritten by AutoGraph while one is traced
    "pfor": "ops.vectorizing",  # (function of an index, count) -> stacked results
    "OPERATORS": "ops.operators",  # {"__add__": function, ...}
    "getitem": "ops.slicing",  # (tensor, key) -> tensor
    "graph_to_proto": "saving.graph_export",  # (graph, from_version, add_shapes) -> GraphDef
    "node_to_proto": "saving.graph_export",  # (operation) -> NodeDef
    "op_to_proto": "saving.graph_export",  # (op) -> OpDef
    "attr_from_proto": "saving.graph_import",  # (AttrValue) -> Python value
}


def __getattr__(name: str) -> Any:
    if name not in _PROVIDERS:
        raise AttributeError(name)
    provided = globals()[name] = getattr(importlib.import_module(f"tfcompat.{_PROVIDERS[name]}"), name)
    return provided
