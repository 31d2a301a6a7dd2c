"""Rectangular parts of a tensor: their text form, their messages and their table keys."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from tfcompat._src.types import errors

if TYPE_CHECKING:
    from tfcompat._src.protos import messages

Shape = tuple[int, ...]
# A start and a length for each axis. A length of -1 is the whole axis, which files spell differently from its size.
Extents = tuple[tuple[int, int], ...]
WHOLE_AXIS = (0, -1)


def whole(shape: Shape) -> Extents:
    return (WHOLE_AXIS,) * len(shape)


def resolve(extents: Extents, shape: Shape) -> Extents:
    """The extents with every length spelled out. Raises ValueError if they do not lie within the shape."""
    if len(extents) == len(shape):
        box = tuple((0, size) if extent[1] == -1 else extent for extent, size in zip(extents, shape, strict=True))
        if all(0 <= start <= start + length <= size for (start, length), size in zip(box, shape, strict=True)):
            return box
    raise ValueError(f"the slice {list(extents)} does not lie within the shape {list(shape)}")


def lengths(box: Extents) -> Shape:
    return tuple(length for _, length in box)


def volume(box: Extents) -> int:
    return math.prod(lengths(box))


def overlap(first: Extents, second: Extents) -> Extents:
    """What two resolved slices share; its volume is 0 if they share nothing."""
    return tuple(
        (max(a, b), max(min(a + m, b + n) - max(a, b), 0)) for (a, m), (b, n) in zip(first, second, strict=True)
    )


def index_within(part: Extents, box: Extents) -> tuple[Any, ...]:
    """The NumPy index of `part` in an array that holds `box`."""
    return (*(slice(a - b, a - b + length) for (a, length), (b, _) in zip(part, box, strict=True)), ...)


def parse_spec(spec: str) -> tuple[Shape, Extents]:
    """The full shape and the extents in a text such as "10 3 0,5:-"."""
    try:
        *sizes, ranges = spec.split()
        shape = tuple(int(size) for size in sizes)
        pairs = [WHOLE_AXIS if part == "-" else part.split(",") for part in ranges.split(":")]
        extents = tuple((int(start), int(length)) for start, length in pairs)  # type: ignore[call-overload]
        resolve(extents, shape)
    except ValueError as error:
        raise errors.InvalidArgumentError(None, None, f"Bad shape_and_slice spec {spec!r}: {error}") from None
    return shape, extents


def format_spec(shape: Shape, extents: Extents) -> str:
    ranges = ":".join("-" if length == -1 else f"{start},{length}" for start, length in extents)
    return f"{' '.join(map(str, shape))} {ranges}"


def from_proto(proto: messages.TensorSliceProto) -> Extents:
    return tuple((each.start, each.length) if each.HasField("length") else WHOLE_AXIS for each in proto.extent)


def fill_proto(proto: messages.TensorSliceProto, extents: Extents) -> None:
    proto.SetInParent()
    for start, length in extents:
        proto.extent.add(**({} if length == -1 else {"start": start, "length": length}))


def table_key(name: str, extents: Extents) -> bytes:
    """The key of a slice, in the order-preserving code that both checkpoint formats use."""
    escaped = b"".join({0: b"\x00\xff", 255: b"\xff\x00"}.get(byte, bytes([byte])) for byte in encode_name(name))
    rank = bytes([1, len(extents)]) if extents else b"\0"
    return b"\0" + escaped + b"\0\1" + rank + b"".join(_ordered(number) for extent in extents for number in extent)


def encode_name(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def _ordered(number: int) -> bytes:
    """Two's complement in n bytes, with the first n bits flipped."""
    width = (~number if number < 0 else number).bit_length() // 7 + 1
    return ((number % 256**width) ^ ((2**width - 1) << 7 * width)).to_bytes(width, "big")
