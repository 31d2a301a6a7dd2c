"""Keras 2 keeps things by default graph. In TensorFlow 1 a branch or a loop body is part of the graph around it.

Here it is a graph of its own. Keras would draw a recurrent layer's dropout masks anew at each step, and standalone
Keras would make a second learning phase, which nothing feeds.
"""

import sys
from collections.abc import Callable
from typing import NoReturn

from tfcompat._src.graph.context import executing_eagerly, executing_eagerly_outside_functions, get_default_graph
from tfcompat._src.graph.func_graph import FuncGraph
from tfcompat._src.graph.graph import Graph
from tfcompat._src.process.keras_patches import around
from tfcompat._src.types import switches


def _is_part_of_outer(graph: Graph) -> bool:
    return isinstance(graph, FuncGraph) and graph.is_control_flow_graph and (graph.is_v1_flow or switches.tf1_dialect)


def _in_body() -> bool:
    return not executing_eagerly() and _is_part_of_outer(get_default_graph())


def _outside_bodies(function: Callable[..., object], *args: object, **kwargs: object) -> object:
    graph = get_default_graph()
    while isinstance(graph, FuncGraph) and _is_part_of_outer(graph):
        graph = graph.outer_graph
    with graph.as_default():
        return function(*args, **kwargs)


def adapt_tf_keras() -> None:
    """Has tf-keras keep masks, names and the learning phase under the outer graph."""
    backend = sys.modules["tf_keras.src.backend"]
    owners = [backend, *(sys.modules[f"tf_keras.api._v{api}.keras.backend"] for api in (1, 2))]
    around([backend.ContextValueCache], "_key", _outside_bodies, _in_body)
    for name in ("get_default_graph_uid_map", "get_uid", "learning_phase"):
        around(owners, name, _outside_bodies, _in_body)


def _refuse_eager(placeholder: Callable[..., object], *args: object, **kwargs: object) -> NoReturn:
    raise RuntimeError(
        "Standalone Keras builds models only in a TensorFlow 1 graph, but execution is eager. Run the program with "
        "`--tf 1`, or uninstall the `keras` package so that `import keras` gives tf-keras."
    )


def adapt_standalone() -> None:
    """The same for Keras 2.3 and older, which has no other mode than graphs."""
    owners = [sys.modules[f"keras.backend{part}"] for part in (".tensorflow_backend", "")]
    for name in ("get_uid", "learning_phase"):
        around(owners, name, _outside_bodies, _in_body)
    around(owners, "placeholder", _refuse_eager, executing_eagerly_outside_functions)
