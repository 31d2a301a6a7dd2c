"""Reading the arguments that convolutions and pooling share: strides, padding and data formats."""

from __future__ import annotations

from collections.abc import Callable, Sequence, Sized
from typing import Any, TypeAlias

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.shape_rules import is_full
from tfcompat._src.graph.tensor import Tensor

PerAxis: TypeAlias = int | Sequence[int] | None  # one value, one for each spatial axis, or one for every axis
Padding: TypeAlias = str | Sequence[Sequence[int]]  # "SAME", "VALID", or a [before, after] for each axis
Size: TypeAlias = int | Tensor  # a scalar tensor where only the run can tell
Number: TypeAlias = float | Tensor


def per_axis(value: Any, spatial: int, channels_first: bool, name: str) -> Any:
    """An int, or a list for the spatial axes, as a value for every axis."""
    if value is None:
        value = [1]
    elif not isinstance(value, Sized):
        value = [value]
    if len(value) == spatial + 2:
        return tuple(value) if isinstance(value, list) else value
    if len(value) not in (1, spatial):
        raise ValueError(
            f"{name} should be of length 1, {spatial} or {spatial + 2}. Received: {name}={value} of length {len(value)}"
        )
    middle = tuple(value) * (spatial if len(value) == 1 else 1)
    return (1, 1, *middle) if channels_first else (1, *middle, 1)


def is_channels_first(data_format: str | bytes | None) -> bool:
    return data_format is not None and data_format[:2] in ("NC", b"NC")


def padding_attrs(padding: Padding | None, pairs: int = 4) -> dict[str, Any]:
    """The attributes for "SAME", "VALID" or a list of a [before, after] for each axis."""
    if not isinstance(padding, (list, tuple)):
        if padding == "EXPLICIT":
            raise ValueError(
                "'EXPLICIT' is not a valid value for `padding`. To use explicit padding, `padding` must be a list."
            )
        return {"padding": padding}
    for index, pair in enumerate(padding):
        if not isinstance(pair, (list, tuple)) or len(pair) != 2:
            raise ValueError(
                "When `padding` is a list, each element of `padding` must be a list/tuple of size 2. "
                f"Received: padding={padding} with element at index {index} being {pair!r}"
            )
    if len(padding) != pairs:
        raise ValueError(
            f"When padding is a list, it must be of size {pairs}. Received: padding={padding} of size {len(padding)}"
        )
    return {"padding": "EXPLICIT", "explicit_paddings": tuple(size for pair in padding for size in pair)}


def convert_padding(padding: Padding | None, expected_length: int = 4) -> tuple[str, list[int]]:
    attrs = padding_attrs(padding, expected_length)
    return attrs["padding"], list(attrs.get("explicit_paddings", ()))


def sizes_of(x: Tensor, rank: int | None = None) -> list[Size]:
    """Each dimension: an int where it is known, else a scalar tensor."""
    if is_full(x.dims):
        return list(x.dims)
    dims = (None,) * (rank or 0) if x.dims is None else x.dims
    running = raw.Unpack(raw.Shape(x), num=len(dims))
    return [running[axis] if size is None else size for axis, size in enumerate(dims)]


def over_outer_axes(
    function: Callable[[Tensor], Tensor], x: Tensor, inner_rank: int, name: str | None = None
) -> Tensor:
    """Applies a function that takes one batch axis to an `x` with several."""
    sizes = sizes_of(x)
    result = function(raw.Reshape(x, [-1, *sizes[-inner_rank:]]))
    return raw.Reshape(result, convert([*sizes[:-inner_rank], *sizes_of(result)[1:]]), name=name)
