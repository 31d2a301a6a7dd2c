"""Tensors as text, printing, and the clock."""

import math
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import scalar_shape, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import dtypes, switches
from tfcompat._src.types.arrays import Array, Opaque
from tfcompat._src.types.cell import Cell
from tfcompat._src.types.checks import invalid
from tfcompat._src.util import logs

_ESCAPES = {code: f"\\{code:03o}" for code in (*range(32), 127)} | {
    ord(letter): f"\\{shown}" for letter, shown in zip("\n\r\t\"'\\", "nrt\"'\\")
}
_LOG_LEVELS = {"log(info)": 20, "log(warning)": 30, "log(error)": 40}


def _float_texts(values: Array) -> list[str]:
    """Short, unless that reads back as another number."""
    exact, short, long = (np.float64, "%.15g", "%.17g") if values.dtype == np.float64 else (np.float32, "%.6g", "%.9g")
    numbers = values.astype(exact).tolist()
    texts = list(map(short.__mod__, numbers))
    read_back = np.fromiter(map(float, texts), exact, len(texts)).tolist()
    return [text if read == number else long % number for text, read, number in zip(texts, read_back, numbers)]


def _element_texts(values: Array, quoted: bool) -> list[str]:
    """For a vector."""
    if values.dtype == object:
        texts = [value.decode(errors="surrogateescape").translate(_ESCAPES) for value in values.tolist()]
        return [f'"{text}"' for text in texts] if quoted else texts
    if values.dtype.kind in "biu":
        return list(map("%d".__mod__, values.tolist()))
    return ["?"] * len(values) if values.dtype.kind == "c" else _float_texts(values)


def _nested_text(array: Array, edge: int) -> str:
    """As NumPy lays an array out, with `edge` items at either end of each dimension."""
    shortened = [0 <= edge and 2 * edge < size for size in array.shape]
    for axis, size in enumerate(array.shape):
        if shortened[axis]:
            index: Any = (*[slice(None)] * axis, [*range(edge), *range(size - edge, size)])
            array = array[index]  # `take` would first copy all of a strided array
    texts = _element_texts(array.ravel(), True)
    for axis in reversed(range(array.ndim)):
        size, inner = array.shape[axis], array.ndim - 1 - axis
        gap = "\n" * inner + " " * (axis + 1) if inner else " "
        rows = [texts[row * size : (row + 1) * size] for row in range(math.prod(array.shape[:axis]))]
        if shortened[axis]:
            for row in rows:
                row.insert(edge, "...")
        texts = [f"[{gap.join(row)}]" for row in rows]
    return texts[0]


def summarized(array: Array, edge: int) -> str:
    if isinstance(array, Opaque):
        return repr(array)
    if array.dtype.kind == "c":  # TensorFlow knows no text for them, nor their layout
        shown = array.size if edge < 0 else min(edge, array.size)
        text = " ".join("?" * shown) + "..." * (shown < array.size)
        return f"[{text}]" if array.ndim or switches.tf1_dialect else text
    if array.size and edge:
        return _nested_text(array, edge)
    if array.dtype == bool and not switches.tf1_dialect:
        return ""
    if not array.ndim:
        return "..."
    return "[" + "\n" * (array.ndim - 1) + " ...]" if len(array) else "[]"


def _first_elements(array: Array, limit: int) -> str:
    """TensorFlow 1's summary: the first `limit` elements, on one line."""
    if isinstance(array, Opaque):
        return repr(array)
    remaining = array.size if limit < 0 else limit

    def pieces(part: Array, outermost: bool) -> Iterator[str]:
        nonlocal remaining
        if part.ndim <= 1:
            shown = part.ravel()[:remaining]
            remaining -= len(shown)
            yield " ".join(_element_texts(shown, False))
            yield "..." if len(shown) < part.size and not outermost else ""
            return
        for row in part:
            if remaining:
                yield from ("[", *pieces(row, False), "]")

    return "".join(pieces(array, True)) + ("..." if 0 <= limit < array.size else "")


def _format_shape(inputs: list[Tensor], *, template: str, placeholder: str) -> tuple[()]:
    if (count := template.count(placeholder)) != len(inputs):
        raise ValueError(f"num placeholders in template and num inputs must match: {count} vs. {len(inputs)}")
    return ()


@op(inputs="inputs: T", outputs="output: string", attrs="T: list(type)", shape=_format_shape, host=True)
def StringFormat(inputs: list[Array], *, template: str = "%s", placeholder: str = "%s", summarize: int = 3) -> Array:
    first, *rest = template.split(placeholder)
    text = first + "".join(summarized(array, summarize) + after for array, after in zip(inputs, rest))
    return np.array(text.encode(errors="surrogateescape"), object)


def _write(stream: Any, text: bytes) -> None:
    stream.write(text.decode(errors="backslashreplace"))
    stream.flush()


@op(inputs="input: string", shape=lambda text: with_rank(text.dims, 0), host=True, stateful=True)
def PrintV2(input: Array, *, output_stream: str = "stderr", end: str = "\n") -> None:
    text = input.item() + end.encode()
    if output_stream in ("stdout", "stderr"):
        _write(getattr(sys, output_stream), text)
    elif output_stream in _LOG_LEVELS:
        logs.get_logger().log(_LOG_LEVELS[output_stream], "%s", input.item().decode(errors="backslashreplace"))
    elif output_stream.startswith("file://"):
        with open(output_stream.removeprefix("file://"), "ab") as file:
            file.write(text)
    else:
        raise invalid(f"Unknown output stream: {output_stream}. Valid streams are stdout, stderr, log(...) and file://")


@op(
    inputs="input: T, data: U",
    outputs="output: T",
    attrs="U: list(type)",
    shape=lambda input, data: input.dims,
    host=True,
    stateful=True,
    exact=True,
    state=lambda: Cell(dtypes.int64, (), value=np.array(0)),
)
def Print(
    calls: Cell, input: Array, data: list[Array], *, message: str = "", first_n: int = -1, summarize: int = 3
) -> Array:
    calls.write(calls.peek() + 1)
    if first_n < 0 or calls.peek() <= first_n:
        text = message + "".join(f"[{_first_elements(array, summarize)}]" for array in data)
        _write(sys.stderr, f"{text}\n".encode(errors="surrogateescape"))
    return input


@Print.gradient(keeps_slices=True)
def _(node: Operation, grad: Any) -> Grads:
    return [grad] + [None] * (len(node.inputs) - 1)


@op(outputs="ts: float64", shape=scalar_shape, host=True, stateful=True)
def Timestamp() -> Array:
    return np.array(time.time())


Timestamp.no_gradient()
