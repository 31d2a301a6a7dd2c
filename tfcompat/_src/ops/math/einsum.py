"""`einsum`: completes the equation, and contracts many operands two at a time."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.math.arithmetic import dtype_of
from tfcompat._src.ops.math.einsum_count import ops_in_1_15
from tfcompat._src.ops.math.kernels.einsum import REST, distinct, equation_text

_FORM = re.compile(r"([a-zA-Z,*]*)(?:->([a-zA-Z*]*))?")
_ASSUMED_SIZE = 32  # for choosing an order when a size is unknown


def _subscripts(equation: str, operands: list[Tensor]) -> tuple[list[str], str]:
    match = _FORM.fullmatch("".join(equation.split()).replace("...", REST))
    if match is None or REST in equation:
        raise ValueError(f"Subscripts have incorrect format: {equation}")
    left, output = match.groups()
    inputs = left.split(",")
    if len(inputs) != len(operands):
        raise ValueError(f"Got {len(operands)} inputs for equation '{equation}', expecting {len(inputs)}")
    if output is None:
        output = REST * (REST in left) + "".join(sorted(x for x in set(left) if x.isalpha() and left.count(x) == 1))
    if any(subscript.count(REST) > 1 for subscript in (*inputs, output)):
        raise ValueError(f"Too many ellipses in one subscript of: {equation}")
    if distinct(output) != output:
        raise ValueError(f"Output subscripts contain a label appearing more than once: {equation}")
    if set(output) - set(left) - {REST}:
        raise ValueError(f"Output subscripts contain a label that no input has: {equation}")
    return inputs, output


def _order(inputs: list[str], output: str, operands: list[Tensor], strategy: str) -> list[tuple[int, ...]]:
    """Groups of positions to contract, each result going to the end of the list."""
    named, sizes = [subscript.replace(REST, "") for subscript in inputs], {}
    for subscript, operand in zip(inputs, operands):
        before, _, after = subscript.partition(REST)
        dims = operand.dims or ()
        found = [*zip(before, dims), *zip(after[::-1], dims[::-1])]
        sizes.update({label: size for label, size in found if size is not None})
    stand_ins = [np.broadcast_to(0.0, [sizes.get(label, _ASSUMED_SIZE) for label in each]) for each in named]
    search = ("optimal" if strategy == "optimal" else "greedy", 2**62)
    return np.einsum_path(equation_text(named, output.replace(REST, "")), *stand_ins, optimize=search)[0][1:]


def _contracted(subscripts: list[str], output: str, operands: list[Tensor], strategy: str) -> Tensor:
    if len(operands) <= 2:
        return raw.Einsum(operands, equation=equation_text(subscripts, output))
    waiting = list(zip(subscripts, operands))
    for group in _order(subscripts, output, operands, strategy):
        taken = [waiting.pop(position) for position in sorted(group, reverse=True)]
        while len(taken) > 1:
            (left, a), (right, b), *taken = taken
            needed = REST + output + "".join(subscript for subscript, _ in (*taken, *waiting))
            result = distinct(label for label in left + right if label in needed) if taken or waiting else output
            taken.append((result, raw.Einsum([a, b], equation=equation_text([left, right], result))))
        waiting += taken
    return waiting[0][1]


def einsum(equation: str, *inputs: TensorLike, **kwargs: Any) -> Tensor:
    """Sums products of `inputs` as an equation such as "bij,bjk->bik" says; `...` stands for the other axes.

    Without "->", the result has the labels that occur once, in sorted order. Three or more inputs are contracted in
    pairs, in an order that `optimize` ("greedy" or "optimal") searches for. It also takes `name`.

    >>> tf.einsum("ij,j->i", [[1, 2], [3, 4]], [1, 10]).numpy()
    array([21, 43], dtype=int32)
    """
    name, strategy = kwargs.pop("name", None), kwargs.pop("optimize", "greedy")
    if kwargs:
        raise TypeError(f"Invalid keyword arguments for einsum: {', '.join(kwargs)}. Valid arguments: name, optimize.")
    with op_scope(name, "einsum", inputs):
        operands = [convert(each, hint=dtype_of(*inputs)) for each in inputs]
        subscripts, output = _subscripts(equation, operands)
        ops, backward = ops_in_1_15(subscripts, output, operands) if op_count.is_on() else (0, None)
        with op_count.counted_as(ops, backward):
            return _contracted(subscripts, output, operands, strategy)
