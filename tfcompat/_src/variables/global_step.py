"""The variable that counts training steps."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly, get_default_graph
from tfcompat._src.graph.graph_collections import GraphKeys
from tfcompat._src.graph.scopes import control_dependencies
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.types import dtypes
from tfcompat._src.util import logs
from tfcompat._src.variables.assignment import assign_add
from tfcompat._src.variables.initializers import initializers
from tfcompat._src.variables.scope import get_variable
from tfcompat._src.variables.variable import Variable, VariableAggregation

if TYPE_CHECKING:
    from tfcompat._src.graph.graph import Graph
    from tfcompat._src.runtime.session.session import Session

GLOBAL_STEP_READ_KEY = "global_step_read_op_cache"


def global_step(sess: Session, global_step_tensor: Variable | Tensor) -> int:
    """The step counter's value as an int. Under eager execution `sess` is not used."""
    return int(global_step_tensor.numpy() if executing_eagerly() else sess.run(global_step_tensor))


def assert_global_step(global_step_tensor: Variable | Tensor) -> None:
    """Raises TypeError unless the argument is an integer variable or tensor that may be a scalar."""
    if not isinstance(global_step_tensor, (Variable, Tensor)):
        raise TypeError(f'Existing "global_step" must be a Variable or Tensor: {global_step_tensor}.')
    if not global_step_tensor.dtype.base_dtype.is_integer:
        raise TypeError(f'Existing "global_step" does not have integer type: {global_step_tensor.dtype}')
    if global_step_tensor.dims and None not in global_step_tensor.dims:
        raise TypeError(f'Existing "global_step" is not scalar: {global_step_tensor.shape}')


def get_global_step(graph: Graph | None = None) -> Variable | Tensor | None:
    """The one in the GLOBAL_STEP collection, or else the tensor named `global_step:0`, or else None."""
    graph = graph or get_default_graph()
    found = graph.get_collection(GraphKeys.GLOBAL_STEP)
    if len(found) > 1:
        logs.get_logger().error("Multiple tensors in global_step collection.")
        return None
    try:
        step = found[0] if found else graph.get_tensor_by_name("global_step:0")
    except KeyError:
        return None
    if step.dtype is dtypes.resource and step.owner is not None:
        step = step.owner()
    assert_global_step(step)
    return step


def _new_step() -> Variable:
    return get_variable(
        GraphKeys.GLOBAL_STEP,
        shape=[],
        dtype=dtypes.int64,
        initializer=initializers.Zeros(),
        trainable=False,
        aggregation=VariableAggregation.ONLY_FIRST_REPLICA,
        collections=[GraphKeys.GLOBAL_VARIABLES, GraphKeys.GLOBAL_STEP],
    )


def create_global_step(graph: Graph | None = None) -> Variable:
    """Makes the graph's step counter: an int64 zero, not trainable. A ValueError if it has one already."""
    graph = graph or get_default_graph()
    if get_global_step(graph) is not None:
        raise ValueError('"global_step" already exists.')
    if executing_eagerly():
        return _new_step()
    with graph.as_default(), graph.name_scope(None):
        return _new_step()


def get_or_create_global_step(graph: Graph | None = None) -> Variable | Tensor:
    """The step counter of the given or default graph, which is made at zero if there is none.

    An optimizer's `minimize(loss, global_step=step)` adds one to it at each step.
    """
    step = get_global_step(graph)
    return create_global_step(graph) if step is None else step


def get_global_step_read(graph: Graph | None = None) -> Tensor | None:
    found = (graph or get_default_graph()).get_collection(GLOBAL_STEP_READ_KEY)
    if len(found) > 1:
        raise RuntimeError(f"There are multiple items in collection {GLOBAL_STEP_READ_KEY}. There should be only one.")
    return found[0] if found else None


def get_or_create_global_step_read(graph: Graph | None = None) -> Tensor | None:
    """A copy of the step that `increment_global_step` waits for, so that hooks see the value before the increment."""
    graph = graph or get_default_graph()
    if get_global_step_read(graph) is None and (step := get_global_step(graph)) is not None:
        with graph.as_default(), graph.name_scope(None), graph.name_scope(f"{step.op.name}/"):
            value = step.initialized_value() if isinstance(step, Variable) else step
            graph.add_to_collection(GLOBAL_STEP_READ_KEY, raw.AddV2(value, 0, name="add"))
    return get_global_step_read(graph)


def increment_global_step(increment: TensorLike, graph: Graph | None = None) -> Variable | Tensor:
    graph = graph or get_default_graph()
    if (step := get_global_step(graph)) is None:
        raise ValueError("Global step tensor should be created by tf.train.get_or_create_global_step first.")
    read = get_or_create_global_step_read(graph)
    with graph.as_default(), graph.name_scope(None), graph.name_scope(f"{step.op.name}/"), control_dependencies([read]):
        return assign_add(step, increment)
