"""A GraphDef as a function that eager code can call."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfcompat._src.functions.wrap import WrappedFunction, wrap_function
from tfcompat._src.saving.graphs.graph_import import import_graph_def

if TYPE_CHECKING:
    from tfcompat._src.protos import messages
    from tfcompat._src.types.nest import Nest


def function_from_graph_def(graph_def: messages.GraphDef, inputs: Nest[str], outputs: Nest[str]) -> WrappedFunction:
    """The function from the tensors named in `inputs` to those named in `outputs`."""
    return wrap_function(lambda: import_graph_def(graph_def, name=""), []).prune(inputs, outputs)
