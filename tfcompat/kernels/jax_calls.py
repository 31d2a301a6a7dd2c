"""The op behind `from_jax`. TensorFlow has no such op, so a graph that holds one cannot be exported to it."""

from typing import Any

from tfcompat.core.arrays import Array
from tfcompat.core.operation import Operation
from tfcompat.core.registry import op
from tfcompat.core.tensor import Tensor
from tfcompat.kernels.callbacks import callbacks
from tfcompat.kernels.gradient_tools import Grads


def _result_shapes(input: list[Tensor], *, token: str) -> list[Any]:
    return callbacks[token].result_dims(input)  # type: ignore[no-any-return]


@op(inputs="input: Tin", outputs="output: Tout", attrs="Tin: list(type); Tout: list(type)", shape=_result_shapes)
def JaxFunction(input: list[Array], *, token: str) -> list[Array]:
    return callbacks[token].run(input)  # type: ignore[no-any-return]


@JaxFunction.gradient
def _(node: Operation, *grads: Any) -> Grads:
    return callbacks[node.attrs["token"]].gradient(node.inputs, node.outputs, grads)  # type: ignore[no-any-return]
