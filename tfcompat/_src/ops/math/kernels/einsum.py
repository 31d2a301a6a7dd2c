"""Einsum of one or two operands."""

import functools
import math
import string
from typing import Any, NamedTuple

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.gradient_tools import Grads, unbroadcast
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, broadcast_dims, merge_dim
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.elementwise import conj, scalar_like
from tfcompat._src.types.arrays import Array, ArrayModule, Dims

REST = "*"  # an ellipsis, as one character
_WORTH_PLANNING = 2**16  # below this product of sizes, NumPy's plain loop beats its search for a matrix product


class _Equation(NamedTuple):
    inputs: tuple[str, ...]
    output: str


def equation_text(inputs: Any, output: str) -> str:
    return f"{','.join(inputs)}->{output}".replace(REST, "...")


def distinct(labels: Any) -> str:
    return "".join(dict.fromkeys(labels))


@functools.lru_cache(maxsize=1024)
def _parse(equation: str) -> _Equation:
    """The subscripts, with their labels renamed to letters."""
    if equation.count("->") != 1:
        raise ShapeError(f"Expecting exactly one '->' in einsum equation: {equation}")
    text = equation.replace("...", REST)
    labels = distinct(label for label in text.replace("->", "") if label not in f",.{REST}")
    left, output = text.translate(dict(zip(map(ord, labels), string.ascii_letters))).split("->")
    inputs = tuple(left.split(","))
    if len(inputs) > 2:
        raise ShapeError(f"Expecting 1 or 2 input subscripts in equation '{equation}' but got: {len(inputs)}")
    if "." in text or any(subscript.count(REST) > 1 for subscript in (*inputs, output)):
        raise ShapeError(f"Periods found outside of ellipsis, or more than one ellipsis, in equation: {equation}")
    if set(output) - set(left) - {REST}:
        raise ShapeError(f"Einsum output subscripts for equation '{equation}' contain a label that no input has.")
    return _Equation(inputs, output)


@functools.lru_cache(maxsize=4096)
def _sizes(equation: str, shapes: tuple[Dims, ...]) -> dict[str, Any]:
    """The size of each label, and for the ellipsis its dims."""
    parsed = _parse(equation)
    if len(parsed.inputs) != len(shapes):
        raise ShapeError(f"Expected {len(parsed.inputs)} inputs for equation {equation} but got: {len(shapes)}")
    sizes: dict[str, Any] = {REST: ()}
    for index, (subscript, dims) in enumerate(zip(parsed.inputs, shapes)):
        before, rest, after = subscript.partition(REST)
        if dims is None:
            sizes[REST] = None if rest else sizes[REST]
            continue
        named = len(before + after)
        if len(dims) < named or (len(dims) > named and not rest):
            bound = "at least " if rest else ""
            at_run = f"Expected input {index} to have rank {bound}{named} but got: {len(dims)}"
            raise ShapeError(f"Shape must be {bound}rank {named} but is rank {len(dims)}", at_run)
        end = len(dims) - len(after)
        sizes[REST] = broadcast_dims(sizes[REST], dims[len(before) : end])
        for label, size in zip(before + after, dims[: len(before)] + dims[end:]):
            at_run = f"Expected dimension {sizes.get(label)} of the input shaped {list(dims)} but got dimension {size}"
            sizes[label] = merge_dim(sizes.get(label), size, at_run)
    if sizes[REST] and REST not in parsed.output:
        raise ShapeError(
            f"Output contains {len(sizes[REST])} broadcasting dimension(s) but no ellipsis (...) was found."
        )
    return sizes


def _einsum_shape(inputs: list[Tensor], *, equation: str) -> Dims:
    sizes, output = _sizes(equation, tuple(x.dims for x in inputs)), _parse(equation).output
    if REST in output and sizes[REST] is None:
        return None
    return tuple(size for label in output for size in (sizes[REST] if label == REST else [sizes.get(label)]))


def _einsum_cost(inputs: list[Tensor], *, equation: str) -> int:
    sizes = _sizes(equation, tuple(x.dims for x in inputs))
    return math.prod(math.prod(size) if label == REST else size for label, size in sizes.items())


def _onto_diagonals(xp: ArrayModule, compact: Array, output: str, rest: tuple[int, ...]) -> Array:
    """Gives each repeated output label its further axes, with zeros off the diagonal."""
    labels = [each for label in output for each in (range(len(rest)) if label == REST else [label])]
    for axis, label in enumerate(labels):
        if (first := labels.index(label)) < axis:
            compact = xp.expand_dims(compact, axis)
            size = compact.shape[first]
            shape = [size if position in (first, axis) else 1 for position in range(compact.ndim)]
            compact = xp.where(np.eye(size, dtype=bool).reshape(shape), compact, 0)
    return compact


@op(
    inputs="inputs: N * T",
    outputs="output: T",
    attrs="T: numeric",
    shape=_einsum_shape,
    cost=_einsum_cost,
    tensor_float_32=True,
)
def Einsum(xp: ArrayModule, inputs: list[Array], *, equation: str) -> Array:
    subscripts, output = _parse(equation)
    planned = xp is not np or (len(inputs) == 2 and inputs[0].size * inputs[1].size > _WORTH_PLANNING)
    compact = distinct(output)
    result = xp.einsum(equation_text(subscripts, compact), *inputs, optimize=planned)
    if compact == output:
        return result
    return _onto_diagonals(xp, result, output, _sizes(equation, tuple(x.shape for x in inputs))[REST])


def _rearranged(x: Tensor, source: str, target: str) -> Tensor:
    return x if source == target else Einsum([x], equation=equation_text([source], target))


def _operand_gradient(x: Tensor, own: str, operands: list[Any], subscripts: list[str]) -> Tensor:
    """`operands` are the output's gradient and, if there is one, the other input."""
    elsewhere = "".join(subscripts)
    labels = distinct(own.replace(REST, ""))
    kept = "".join(label for label in labels if label in elsewhere)
    front = REST if REST in subscripts[0] else ""
    grad = Einsum(operands, equation=equation_text(subscripts, front + kept))
    if front and REST in "".join(subscripts[1:]):
        front = REST if REST in own else ""
        grad = unbroadcast(grad, _rearranged(x, own, front + kept))
    if not (summed := "".join(label for label in labels if label not in elsewhere)):
        return _rearranged(grad, front + kept, own)
    shape = raw.Shape(x)
    axes = [own.index(label) - (len(own) if REST in own[: own.index(label)] else 0) for label in summed]
    ones = raw.Fill([shape[axis] for axis in axes], scalar_like(1, grad))
    return Einsum([grad, ones], equation=equation_text([front + kept, summed], own))


@Einsum.gradient
def _(node: Operation, grad: Tensor) -> Grads:
    subscripts, output = _parse(node.attrs["equation"])
    grads: list[Any] = []
    for index, x in enumerate(node.inputs):
        others = [1 - index] if len(subscripts) == 2 else []
        if not node.needs(index):
            grads.append(None)
            continue
        operands = [grad, *(conj(node.inputs[other]) for other in others)]
        grads.append(_operand_gradient(x, subscripts[index], operands, [output, *(subscripts[i] for i in others)]))
    return grads
