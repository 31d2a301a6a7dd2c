"""`tf.print`, `tf.Print`, `tf.strings.format` and `tf.timestamp`."""

from __future__ import annotations

import logging
import pprint
import sys
from collections.abc import Iterable
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.control_flow.py_func import eager_py_func
from tfcompat._src.types import dtypes, nest
from tfcompat._src.util import logs


def string_format(
    template: str, inputs: Any, placeholder: str = "{}", summarize: int = 3, name: str | None = None
) -> Tensor:
    """A scalar string: `template`, with a summary of one tensor in place of each placeholder."""
    inputs = [inputs] if is_tensor(inputs) else list(inputs)
    if (count := template.count(placeholder)) != len(inputs):
        raise ValueError(
            f"The template expects {count} tensors, but the inputs only has {len(inputs)}. "
            "Please ensure the number of placeholders in template matches inputs length."
        )
    return raw.StringFormat(inputs, template=template, placeholder=placeholder, summarize=summarize, name=name)


def _stream_name(stream: object) -> str:
    if isinstance(stream, str) and stream.startswith("file://"):
        return stream
    if stream is None or stream is sys.stderr or stream is sys.__stderr__:
        return "stderr"
    if stream is sys.stdout or stream is sys.__stdout__:
        return "stdout"
    for name, level in (("info", logging.INFO), ("warning", logging.WARNING), ("error", logging.ERROR)):
        if stream is getattr(logs, name) or stream == level:
            return f"log({name})"
    raise ValueError(
        f"Unsupported output stream, logging level, or file: {stream}. Supported streams are sys.stdout, sys.stderr, "
        "tf.logging.info, tf.logging.warning, tf.logging.error and 'file://' followed by a path."
    )


def _ragged_text(ragged: Any, edge: int) -> Tensor:
    def text(rows: object) -> str:
        if not isinstance(rows, list):
            return repr(rows).removeprefix("b")
        shown = [*rows[:edge], None, *rows[len(rows) - edge :]] if 0 <= 2 * edge < len(rows) else rows
        return f"[{', '.join('...' if row is None else text(row) for row in shown)}]"

    return eager_py_func(lambda value: text(value.to_list()), [ragged], dtypes.string)


def print_v2(*inputs: object, **kwargs: Any) -> Operation | None:
    """Prints tensors and Python values when it runs. Takes `output_stream`, `summarize`, `sep`, `end` and `name`."""
    stream, name = _stream_name(kwargs.pop("output_stream", None)), kwargs.pop("name", None)
    summarize, sep, end = kwargs.pop("summarize", 3), kwargs.pop("sep", " "), kwargs.pop("end", "\n")
    if kwargs:
        raise ValueError(f"Unrecognized keyword arguments for tf.print: {kwargs}")
    return raw.PrintV2(_joined(inputs, sep, summarize), output_stream=stream, end=end, name=name)


def _is_sparse(value: object) -> bool:
    return is_tensor(value) and hasattr(value, "dense_shape") and hasattr(value, "indices")


def _joined(inputs: tuple[Any, ...], sep: str, summarize: int) -> Tensor:
    if len(inputs) == 1 and is_tensor(only := inputs[0]) and only.dtype == dtypes.string and only.shape.rank == 0:
        return only
    plain = pprint.pformat([nest.map_structure(lambda leaf: "" if is_tensor(leaf) else leaf, item) for item in inputs])
    marker = "{}"
    while marker in plain + sep:
        marker += "_"
    tensors: list[Any] = []
    unquoted: set[int] = set()

    def stand_in(leaf: Any) -> Any:
        if not is_tensor(leaf):
            return leaf
        if _is_sparse(leaf):
            tensors.extend([leaf.indices, leaf.values, leaf.dense_shape])
            return f"SparseTensor(indices={marker}, values={marker}, shape={marker})"
        if hasattr(leaf, "row_splits"):
            unquoted.add(len(tensors))
        tensors.append(_ragged_text(leaf, summarize) if hasattr(leaf, "row_splits") else convert(leaf))
        return marker

    templates = [
        item if isinstance(item, str) else pprint.pformat(nest.map_structure(stand_in, item)) for item in inputs
    ]
    template = sep.join(templates).replace(f"'{marker}'", marker)
    if not unquoted:
        return string_format(template, tensors, marker, summarize)
    pieces = template.split(marker)
    texts = [x if i in unquoted else string_format("{}", [x], summarize=summarize) for i, x in enumerate(tensors)]
    return raw.StringJoin([pieces[0], *(part for pair in zip(texts, pieces[1:]) for part in pair)])


def Print(
    input_: TensorLike,
    data: Iterable[TensorLike],
    message: str | None = None,
    first_n: int | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`input_` itself; computing it prints `data` to standard error."""
    return raw.Print(input_, list(data), message=message, first_n=first_n, summarize=summarize, name=name)


def timestamp(name: str | None = None) -> Tensor:
    """The seconds since 1970 at the moment when the op runs, as a float64 scalar."""
    return raw.Timestamp(name=name)
