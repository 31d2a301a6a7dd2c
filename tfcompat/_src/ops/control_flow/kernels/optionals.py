"""Optional values. TensorFlow 2's graphs also pass a branch's intermediate results to its gradient in them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import scalar_shape
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types.arrays import Array, Dims, Opaque
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType


class OptionalValue(Opaque):
    """A list of arrays, or None."""

    __slots__ = ("components",)

    def __init__(self, components: Sequence[Array] | None) -> None:
        self.components = components

    def __repr__(self) -> str:
        return "<Optional>"


_MAKER: dict[str, Any] = {"outputs": "optional: variant", "shape": scalar_shape, "host": True, "exact": True}


@op(inputs="components: Toutput_types", attrs="Toutput_types: list(type)", **_MAKER)
def OptionalFromValue(components: list[Array]) -> OptionalValue:
    return OptionalValue(components)


@op(**_MAKER)
def OptionalNone() -> OptionalValue:
    return OptionalValue(None)


@op(inputs="optional: variant", outputs="has_value: bool", shape=scalar_shape, host=True)
def OptionalHasValue(optional: OptionalValue) -> Array:
    return np.array(optional.components is not None)


@op(
    inputs="optional: variant",
    outputs="components: output_types",
    attrs="output_types: list(type); output_shapes: list(shape)",
    shape=lambda optional, *, output_shapes: list(output_shapes),
    host=True,
    exact=True,
)
def OptionalGetValue(
    optional: OptionalValue, *, output_types: Sequence[DType], output_shapes: Sequence[Dims]
) -> list[Array]:
    if optional.components is None:
        raise invalid("The given optional does not have a value.")
    if len(optional.components) != len(output_types):
        raise invalid(f"The given optional has {len(optional.components)} components, expected {len(output_types)}.")
    return list(optional.components)


@OptionalFromValue.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    types, shapes = [each.dtype for each in node.inputs], [each.dims for each in node.inputs]
    return raw.OptionalGetValue(grad, output_types=types, output_shapes=shapes)


@OptionalGetValue.gradient
def _(node: Operation, *grads: Tensor) -> Grads:
    return [raw.OptionalFromValue([raw.ZerosLike(out) if g is None else g for out, g in zip(node.outputs, grads)])]
