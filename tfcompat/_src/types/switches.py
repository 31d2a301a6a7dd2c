"""TensorFlow's process-wide switches. Read them as `switches.eager`; each can be flipped at any time."""

import contextlib
from collections.abc import Iterator
from typing import Any

eager = True
v2_shapes = True
resource_variables = True
tensor_equality = True
control_flow_v2 = True
tf2 = True
tf1_dialect = False

_V2_BEHAVIOR = ("eager", "v2_shapes", "resource_variables", "tensor_equality", "control_flow_v2", "tf2")
_ALL = (*_V2_BEHAVIOR, "tf1_dialect")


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
    assign(**v2_behavior(True))


def disable_v2_behavior() -> None:
    assign(**v2_behavior(False))


def enable_eager_execution(config: Any = None, device_policy: Any = None, execution_mode: Any = None) -> None:
    """Turns eager execution on. The arguments tune placement and scheduling, which never change a result."""
    assign(eager=True)


def disable_eager_execution() -> None:
    assign(eager=False)


def enable_v2_tensorshape() -> None:
    assign(v2_shapes=True)


def disable_v2_tensorshape() -> None:
    assign(v2_shapes=False)


def enable_resource_variables() -> None:
    assign(resource_variables=True)


def disable_resource_variables() -> None:
    assign(resource_variables=False)


def resource_variables_enabled() -> bool:
    return resource_variables


def enable_tensor_equality() -> None:
    assign(tensor_equality=True)


def disable_tensor_equality() -> None:
    assign(tensor_equality=False)


def enable_control_flow_v2() -> None:
    assign(control_flow_v2=True)


def disable_control_flow_v2() -> None:
    assign(control_flow_v2=False)


def control_flow_v2_enabled() -> bool:
    return control_flow_v2


def enable_tf2() -> None:
    assign(tf2=True)


def disable_tf2() -> None:
    assign(tf2=False)


def tf2_enabled() -> bool:
    return tf2
