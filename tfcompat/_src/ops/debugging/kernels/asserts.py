"""Ops that fail a run when values are wrong."""

from typing import Any

import numpy as np

from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import Op, op
from tfcompat._src.graph.shape_rules import bracketed, same_shape
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types.arrays import Array, ArrayModule, is_concrete
from tfcompat._src.types.checks import invalid, require

_DETAIL_WORDS = 32  # what compiled code can hand back with a failure


def _element_text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if np.iscomplexobj(value):
        return f"({value.real:g},{value.imag:g})"
    if value.dtype.kind in "iub":
        return str(int(value))
    short = f"{float(value):g}"
    return short if value.dtype.type(float(short)) == value else f"{float(value):.{17 if value.itemsize > 4 else 9}g}"


def _summary(shown: Array, shape: tuple[int, ...]) -> str:
    """The first elements of an array of `shape`, with its rows in brackets."""
    words = [_element_text(value) for value in shown]
    is_cut = len(words) < np.prod(shape)
    for width in np.cumprod(shape[:0:-1], dtype=int) if words else ():
        for start in range(0, len(words), width):
            words[start] = f"[{words[start]}"
            last = min(start + width, len(words)) - 1
            words[last] += "..." * bool(width == shape[-1] and start + width > len(words)) + "]"
    return " ".join(words).replace("] [", "][") + "..." * bool(is_cut)


@op(inputs="condition: bool, data: T", attrs="T: list(type)", known="data", stateful=True, shape=lambda *_: [])
def Assert(xp: ArrayModule, condition: Array, data: list[Array], *, summarize: int = 3) -> tuple[()]:
    if condition.shape not in ((), (1,)):
        raise invalid(f"In[0] should be a scalar: {bracketed(condition.shape)}")
    if is_concrete(condition) and condition:
        return ()
    shapes = [each.shape for each in data]
    heads: list[Any] = []
    traced, room = [], _DETAIL_WORDS
    for each in data:
        count = each.size if summarize < 0 else min(each.size, summarize)
        if is_concrete(each):
            heads.append(np.ravel(each)[:count])
        else:
            words = -(-each.dtype.itemsize // 4)
            traced.append(xp.ravel(each)[: min(count, room // words)])
            room -= traced[-1].size * words
            heads.append(None)

    def message(*details: Array) -> str:
        computed = iter(details)
        parts = [_summary(next(computed) if head is None else head, shape) for head, shape in zip(heads, shapes)]
        return "assertion failed: " + " ".join(f"[{part}]" for part in parts)

    require(condition, message, *traced)
    return ()


def _numerics_check(name: str, kinds: list[str]) -> Op:
    @op(
        name=name,
        inputs="tensor: T",
        outputs="output: T",
        attrs="T: floating",
        stateful=True,
        shape=same_shape,
        passes_nan=True,
    )
    def check(xp: ArrayModule, tensor: Array, *, message: str) -> Array:
        tests = {"Inf": xp.isinf, "-Inf": xp.isneginf, "+Inf": xp.isposinf, "NaN": xp.isnan}
        found = xp.stack([xp.any(tests[kind](tensor)) for kind in kinds])

        def describe(flags: Array) -> str:
            names = [kind for kind, flag in zip(kinds, flags) if flag]
            listed = " and ".join(names) if len(names) < 3 else "{}, {}, and {}".format(*names)
            return f"{message} : Tensor had {listed} values"

        require(~xp.any(found), describe, found)
        return tensor

    @check.gradient
    def _(node: Operation, grad: Tensor) -> Grads:
        reason = f"Not a number (NaN) or infinity (Inf) values detected in gradient. {node.attrs['message']}"
        return [check(grad, message=reason)]

    return check


CheckNumerics = _numerics_check("CheckNumerics", ["Inf", "NaN"])
CheckNumericsV2 = _numerics_check("CheckNumericsV2", ["-Inf", "+Inf", "NaN"])
