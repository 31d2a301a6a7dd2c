"""TensorFlow's process-wide switches. Read them as `switches.eager`; each can be flipped at any time."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from google.protobuf.message import Message

eager = True
v2_shapes = True
resource_variables = True
tensor_equality = True
control_flow_v2 = True
tf2 = True
tf1_dialect = False
# Of `tf.experimental.numpy`.
numpy_promotion = numpy_indexing = numpy_methods = prefer_float32 = False
allow_float64 = True

_V2_BEHAVIOR = ("eager", "v2_shapes", "resource_variables", "tensor_equality", "control_flow_v2", "tf2")
_NUMPY_BEHAVIOR = ("numpy_promotion", "numpy_indexing", "numpy_methods", "prefer_float32", "allow_float64")
_ALL = (*_V2_BEHAVIOR, *_NUMPY_BEHAVIOR, "tf1_dialect")


def assign(**values: bool) -> None:
    """Sets switches by name."""
    unknown = sorted(values.keys() - set(_ALL))
    if unknown:
        raise TypeError(f"Unknown switch {unknown[0]!r}; the switches are {', '.join(_ALL)}.")
    globals().update(values)


@contextlib.contextmanager
def scoped(**values: bool) -> Iterator[None]:
    """Sets switches for a block, then puts every switch back, also those that the block flipped."""
    before = {name: globals()[name] for name in _ALL}
    assign(**values)
    try:
        yield
    finally:
        assign(**before)


def v2_behavior(on: bool) -> dict[str, bool]:
    """The values that `enable_v2_behavior` or `disable_v2_behavior` sets, to pass to `scoped`."""
    return dict.fromkeys(_V2_BEHAVIOR, on)


def enable_v2_behavior() -> None:
    """Turns on eager execution and TensorFlow 2's shapes, variables, tensor equality and control flow.

    It holds for the whole process, and may be called at any time.
    """
    assign(**v2_behavior(True))


def disable_v2_behavior() -> None:
    """Turns on graph mode and TensorFlow 1's shapes, variables, tensor equality and control flow.

    It holds for the whole process, and may be called at any time.
    """
    assign(**v2_behavior(False))


def enable_eager_execution(
    config: Message | None = None, device_policy: int | None = None, execution_mode: int | None = None
) -> None:
    """Turns eager execution on. The arguments tune placement and scheduling, which never change a result."""
    assign(eager=True)


def disable_eager_execution() -> None:
    """Makes ops build the default graph from now on, in the whole process. The other switches stay as they are."""
    assign(eager=False)


def enable_v2_tensorshape() -> None:
    """Makes indexing and iterating a TensorShape give ints and None."""
    assign(v2_shapes=True)


def disable_v2_tensorshape() -> None:
    """Makes indexing and iterating a TensorShape give Dimension objects, which have a `value`."""
    assign(v2_shapes=False)


def enable_resource_variables() -> None:
    """Makes TensorFlow 1's `Variable` and `get_variable` give resource variables, unless told otherwise."""
    assign(resource_variables=True)


def disable_resource_variables() -> None:
    """Makes TensorFlow 1's `Variable` and `get_variable` give reference variables in a graph, unless told otherwise."""
    assign(resource_variables=False)


def resource_variables_enabled() -> bool:
    """Whether TensorFlow 1's `Variable` and `get_variable` give resource variables by default."""
    return resource_variables


def enable_tensor_equality() -> None:
    """Makes `==` compare tensors' elements, eagerly and in functions. There, use `tensor.ref()` as a key."""
    assign(tensor_equality=True)


def disable_tensor_equality() -> None:
    """Makes `==` on tensors ask whether they are the same object, so that they can be keys."""
    assign(tensor_equality=False)


def enable_control_flow_v2() -> None:
    """Gives `cond` and `while_loop` TensorFlow 2's behaviour, such as the form of their gradients."""
    assign(control_flow_v2=True)


def disable_control_flow_v2() -> None:
    """Gives `cond` and `while_loop` TensorFlow 1's behaviour outside functions, such as the form of their gradients.

    Unlike in TensorFlow, the graph still holds If and While nodes, not Switch and Merge.
    """
    assign(control_flow_v2=False)


def control_flow_v2_enabled() -> bool:
    """Whether `cond` and `while_loop` have TensorFlow 2's behaviour."""
    return control_flow_v2


def enable_tf2() -> None:
    assign(tf2=True)


def disable_tf2() -> None:
    assign(tf2=False)


def tf2_enabled() -> bool:
    """Whether TensorFlow 2's behaviour is on as a whole, as `enable_v2_behavior` leaves it."""
    return tf2
