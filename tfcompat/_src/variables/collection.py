"""The default graph's variables, and the ops that initialise and check them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.graph_collections import GraphKeys, get_collection
from tfcompat._src.graph.scopes import colocate_with, op_scope
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.control_flow.group import group
from tfcompat._src.variables.assignment import is_variable_initialized
from tfcompat._src.variables.shared_resources import names_not_ready

if TYPE_CHECKING:
    from tfcompat._src.graph.operation import Operation
    from tfcompat._src.variables.variable import Variable


def global_variables(scope: str | None = None) -> list[Variable]:
    """The default graph's GLOBAL_VARIABLES, in the order of their making: what a Saver saves by default.

    `scope` is a regular expression that must match the start of a name. An eager `tf.Variable` is not listed.
    """
    return get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def all_variables() -> list[Variable]:
    """An older name of `global_variables()`."""
    return global_variables()


def all_saveable_objects(scope: str | None = None) -> list[Any]:
    return global_variables(scope) + get_collection(GraphKeys.SAVEABLE_OBJECTS, scope)


def local_variables(scope: str | None = None) -> list[Variable]:
    """The default graph's LOCAL_VARIABLES, such as metrics' totals, which a Saver leaves out by default.

    `scope` is a regular expression that must match the start of a name.
    """
    return get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def model_variables(scope: str | None = None) -> list[Variable]:
    """The default graph's MODEL_VARIABLES; with `scope`, those whose names start with a match of it."""
    return get_collection(GraphKeys.MODEL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[Variable]:
    """The default graph's variables that an optimizer updates by default, in the order of their making.

    `scope` is a regular expression that must match the start of a name. An eager `tf.Variable` is not listed.

    >>> with tf.Graph().as_default():
    ...     weight, step = tf.Variable(1.0, name="weight"), tf.Variable(0, trainable=False)
    ...     print([each.name for each in tf.compat.v1.trainable_variables()])
    ['weight:0']
    """
    return get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def moving_average_variables(scope: str | None = None) -> list[Variable]:
    """The variables that an ExponentialMovingAverage follows; `scope` filters them by name."""
    return get_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, scope)


def variables_initializer(var_list: Iterable[Variable], name: str = "init") -> Operation | None:
    """An op that gives each variable in `var_list` its initial value; None under eager execution."""
    if executing_eagerly():
        return None
    initializers = [variable.initializer for variable in var_list or ()]
    initializers = [each for each in initializers if each is not None]
    return group(*initializers, name=name) if initializers else raw.NoOp(name=name)


def global_variables_initializer() -> Operation | None:
    """An op that initialises the global variables made so far; None under eager execution.

    Running it again starts them afresh. Make it after the optimizer's ops, which add variables.

    >>> with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    ...     v = tf.Variable(3)
    ...     session.run(tf.compat.v1.global_variables_initializer())
    ...     print(session.run(v))
    3
    """
    return variables_initializer(global_variables())


def local_variables_initializer() -> Operation | None:
    """An op that initialises the local variables made so far, and so resets metrics; eagerly None."""
    return variables_initializer(local_variables())


def assert_variables_initialized(var_list: Iterable[Variable] | None = None) -> Tensor | None:
    """An op that fails with FailedPreconditionError unless every variable has a value; None for no variables."""
    ranks = []
    for variable in global_variables() + local_variables() if var_list is None else var_list:
        with colocate_with(variable):
            ranks.append(raw.Rank(variable))
    return raw.Pack(ranks) if len(ranks) > 1 else ranks[0] if ranks else None


def report_uninitialized_variables(
    var_list: Iterable[Variable] | None = None, name: str = "report_uninitialized_variables"
) -> Tensor:
    """A vector of the names of the variables that have no value."""
    variables = global_variables() + local_variables() if var_list is None else list(var_list)
    with op_scope(name):
        return names_not_ready([each._shared_name for each in variables], [*map(is_variable_initialized, variables)])
