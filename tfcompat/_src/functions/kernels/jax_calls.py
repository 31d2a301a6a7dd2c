"""The op behind `from_jax`. TensorFlow has no such op, so a graph that holds one cannot be exported to it."""

from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.control_flow.kernels.py_func import callbacks
from tfcompat._src.types.arrays import Array, Dims


def _result_shapes(input: list[Tensor], *, token: str) -> list[Dims]:
    return callbacks[token].result_dims(input)  # type: ignore[no-any-return]


@op(inputs="input: Tin", outputs="output: Tout", attrs="Tin: list(type); Tout: list(type)", shape=_result_shapes)
def JaxFunction(input: list[Array], *, token: str) -> list[Array]:
    return callbacks[token].run(input)  # type: ignore[no-any-return]


@JaxFunction.gradient
def _(node: Operation, *grads: Tensor | None) -> Grads:
    return callbacks[node.attrs["token"]].gradient(node.inputs, node.outputs, grads)  # type: ignore[no-any-return]
