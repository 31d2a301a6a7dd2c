"""`assert_shapes`: checks sizes against numbers, and against each other by name."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import control_dependencies, op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.types.shapes import TensorShape


def _entries(label: str, shape: Any, lead: str) -> tuple[list[Any], bool]:
    """The sizes and names in a specification, and whether any number of axes may come before them."""
    if not (hasattr(shape, "__iter__") or hasattr(shape, "__getitem__")):
        raise ValueError(
            f"{lead}Tensor {label}.  Specified shape must be an iterable.  An iterable has the attribute `__iter__` "
            f"or `__getitem__`.  Received specified shape: {shape}"
        )
    entries = shape.as_list() if isinstance(shape, TensorShape) else list(shape)
    open_ended = [
        i for i, entry in enumerate(entries) if entry is Ellipsis or (isinstance(entry, str) and entry == "*")
    ]
    if open_ended and open_ended[-1] > 0:
        raise ValueError(
            f"{lead}Tensor {label} specified shape index {open_ended[-1]}.  Symbol `...` or `*` for a variable number "
            "of unspecified dimensions is only allowed as the first entry"
        )
    return entries[len(open_ended) :], bool(open_ended)


def _as_number(entry: Any) -> int | None:
    try:
        return int(entry)
    except (TypeError, ValueError):
        return None


def _rank_check(x: Any, count: int, is_open: bool, *options: Any) -> Operation | None:
    """A scalar passes for one axis of size 1."""
    if is_open:
        return asserts.assert_rank_at_least(x, count if count > 1 else 0, *options)
    return asserts.assert_rank_in(x, (0, 1), *options) if count <= 1 else asserts.assert_rank(x, count, *options)


def _shape_tensor(x: Any) -> Tensor:
    return raw.Cast(x.dense_shape, DstT="int32") if hasattr(x, "dense_shape") else raw.Shape(x)


def _size(x: Any, axis: int) -> int | Tensor:
    """An int if it is known. A scalar counts as having size 1."""
    dims = x.shape.static
    if dims is not None and (size := (dims or (1,))[axis]) is not None:
        return size
    return raw.ConcatV2([[1], _shape_tensor(x)] if axis < 0 else [_shape_tensor(x), [1]], 0)[axis]


def assert_shapes(
    shapes: Iterable[tuple[Any, Any]],
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: asserts.Message = None,
    name: str | None = None,
) -> Operation | None:
    """Checks pairs of a tensor and a specification, as `tf.debugging.assert_shapes` describes.

    In a graph it returns the op that checks the sizes that are not yet known.
    """
    pairs, lead = list(shapes.items() if isinstance(shapes, dict) else shapes), asserts.prefix(message)
    with op_scope(name, "assert_shapes", [x for x, _ in pairs]):
        specified, checks = [], []
        for x, shape in pairs:
            if shape is not None:
                x = x if hasattr(x, "dense_shape") else convert(x)
                label = asserts.name_of(x)
                entries, is_open = _entries(label, shape, lead)
                checks.append(_rank_check(x, len(entries), is_open, data, summarize, message))
                specified.append((x, label, entries if entries or is_open else [1], is_open))
        named: dict[Any, tuple[Any, str]] = {}
        with control_dependencies(checks):
            for x, label, entries, is_open in specified:
                for axis, entry in enumerate(entries, -len(entries) if is_open else 0):
                    if entry is None or (isinstance(entry, str) and entry == "."):
                        continue
                    size = _size(x, axis)
                    if (number := _as_number(entry)) is not None:
                        wanted, source = number, "Specified explicitly"
                    else:
                        wanted, source = named.setdefault(
                            entry, (size, f"Specified by tensor {label} dimension {axis}")
                        )
                    checks += _size_check(x, label, axis, size, wanted, (lead, source, data, summarize))
        with control_dependencies(checks):
            return raw.NoOp(name="group_deps")


def _size_check(
    x: Any, label: str, axis: int, size: int | Tensor, wanted: int | Tensor, wording: tuple[Any, ...]
) -> list[Operation | None]:
    lead, source, data, summarize = wording
    if size is wanted:
        return []
    if executing_eagerly() or (isinstance(size, int) and isinstance(wanted, int)):
        if int(size) == int(wanted):
            return []
        raise ValueError(
            f"{lead}{source}.  Tensor {label} dimension {axis} must have size {int(wanted)}.  "
            f"Received size {int(size)}, shape {x.shape}"
        )
    shape = _shape_tensor(x)
    described = [lead, source, f"Tensor {label} dimension", axis, "must have size", wanted, "Received shape: ", shape]
    return [asserts.Assert(raw.Equal(size, wanted), described if data is None else data, summarize)]


def assert_shapes_v2(
    shapes: Iterable[tuple[Any, Any]],
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: asserts.Message = None,
    name: str | None = None,
) -> None:
    """Checks pairs of a tensor and a specification, such as `[(x, ("N", 3)), (y, ("N",))]`.

    A number is a size, and a name must have the same size wherever it stands. None or "." takes any size, and a first
    entry of `...` or "*" any leading axes. Known sizes raise ValueError at once, others InvalidArgumentError when they
    run.
    """
    assert_shapes(shapes, data, summarize, message, name)
