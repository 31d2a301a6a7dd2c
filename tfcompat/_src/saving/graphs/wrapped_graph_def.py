"""A GraphDef as a function that eager code can call."""

from typing import Any

from tfcompat._src.functions.wrap import WrappedFunction, wrap_function
from tfcompat._src.saving.graphs.graph_import import import_graph_def


def function_from_graph_def(graph_def: Any, inputs: Any, outputs: Any) -> WrappedFunction:
    """The function from the tensors named in `inputs` to those named in `outputs`."""
    return wrap_function(lambda: import_graph_def(graph_def, name=""), []).prune(inputs, outputs)
