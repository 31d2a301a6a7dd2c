"""ZerosLike, OnesLike and AddN, which gradients also apply to lists."""

import functools
import operator
from typing import Any

import numpy as np

from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import merged_shape, passed_on, same_shape
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.graph.tensor_lists import zeros
from tfcompat._src.types.arrays import Array, ArrayModule, Opaque, array_dtype
from tfcompat._src.types.checks import ShapeError, invalid
from tfcompat._src.types.dtypes import DType


def _variant_method(value: Any, name: str) -> Any:
    if not hasattr(value, name):
        raise invalid(f"No unary variant {name} function found for {type(value).__name__}")
    return getattr(value, name)


@op(inputs="x: T", outputs="y: T", shape=passed_on, exact=True)
def ZerosLike(xp: ArrayModule, x: Any, *, T: DType) -> Any:
    if T.name == "variant":
        return _variant_method(x, "zeros_like")()
    return zeros(xp, x.shape, T)


@op(inputs="x: T", outputs="y: T", attrs="T: numeric|bool", shape=same_shape, exact=True)
def OnesLike(xp: ArrayModule, x: Array, *, T: DType) -> Array:
    return xp.ones(x.shape, array_dtype(T))


def _summed_shape(inputs: list[Tensor]) -> Any:
    if not inputs:
        raise ValueError("AddN needs at least one input")
    try:
        return next((each.handle_data for each in inputs if each.handle_data), None) or merged_shape(*inputs)
    except ShapeError as error:
        raise ShapeError(str(error), f"Inputs to operation AddN must have the same size and shape. {error}") from None


@op(inputs="inputs: N * T", outputs="sum: T", attrs="T: numeric|quantized|variant", shape=_summed_shape)
def AddN(xp: ArrayModule, inputs: list[Any]) -> Any:
    if isinstance(inputs[0], Opaque):
        return functools.reduce(lambda a, b: _variant_method(a, "plus")(b, xp), inputs)
    return functools.reduce(operator.add, inputs) if len(inputs) > 1 or xp is not np else inputs[0].copy()


@AddN.gradient(keeps_slices=True)
def _(node: Operation, grad: Any) -> Grads:
    return [grad] * len(node.inputs)


ZerosLike.no_gradient()
OnesLike.no_gradient()
