"""Ops between encoded strings and Unicode code points."""

import codecs
import itertools
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import element_count, same_shape, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared.sparse_tools import objects
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.checks import invalid

_ERRORS = "errors: 'strict'|'replace'|'ignore' = 'replace'; replacement_char: int = 65533"
_DECODING = f"input_encoding: string; {_ERRORS}; replace_control_characters: bool = False"
_OUTPUT_ENCODING = "output_encoding: 'UTF-8'|'UTF-16-BE'|'UTF-32-BE'"
_MALFORMED = -1
_LONGEST_CHARACTER = 4


def _codec(name: str) -> str:
    try:
        b"\0\0\0\0".decode(name)
    except LookupError:
        raise invalid(f"Could not create converter for input encoding: {name}") from None
    return codecs.lookup(name).name


def _with_byte_order(data: bytes, codec: str) -> tuple[str, int]:
    """The codec with the order that a leading mark gives, or else big-endian, and the length of the mark."""
    if codec not in ("utf-16", "utf-32"):
        return codec, 0
    for ordered in (f"{codec}-le", f"{codec}-be"):
        if data.startswith(mark := "\ufeff".encode(ordered)):
            return ordered, len(mark)
    return f"{codec}-be", 0


def _characters(data: bytes, codec: str) -> Iterator[tuple[int, int]]:
    """Each character's code point, or _MALFORMED, and its offset."""
    codec, offset = _with_byte_order(data, codec)
    view, window = memoryview(data), len(data)
    while offset < len(data):
        chunk, skipped = view[offset : offset + window], 0
        try:
            text = str(chunk, codec)
        except UnicodeDecodeError as error:
            # After a fault, decode in small windows, so that many faults do not take quadratic time.
            cut_short = offset + window < len(data) and error.start > len(chunk) - _LONGEST_CHARACTER
            text, skipped, window = str(chunk[: error.start], codec), 0 if cut_short else error.end - error.start, 64
        for character in text:
            yield ord(character), offset
            offset += len(character.encode(codec))
        if skipped:
            yield _MALFORMED, offset
            offset += skipped


def _sound_utf8(texts: list[bytes]) -> tuple[Array, Array, Array] | None:
    """All the texts' characters at once, or None if any is malformed."""
    data, edges = b"".join(texts), np.cumsum([0, *map(len, texts)])
    try:
        codes = np.frombuffer(data.decode().encode("utf-32-le"), "<i4")
    except UnicodeDecodeError:
        return None
    starts = np.flatnonzero(np.frombuffer(data + b"\0", np.uint8) & 0xC0 != 0x80)
    splits = starts.searchsorted(edges)
    if (starts[splits] != edges).any():  # a character goes from one text into the next
        return None
    return splits, codes, starts[:-1] - edges[:-1].repeat(np.diff(splits))


def _without(dropped: Array, splits: Array, *arrays: Array) -> tuple[Array, ...]:
    return splits - np.flatnonzero(dropped).searchsorted(splits), *(each[~dropped] for each in arrays)


def _decode_all(
    input: Array, encoding: str, errors: str, replacement: int, replace_controls: bool
) -> tuple[Array, ...]:
    """Where the rows split, the code points, and their offsets in their rows."""
    if not 0 <= replacement <= sys.maxunicode:
        raise invalid("replacement_char out of unicode codepoint range")
    codec, texts = _codec(encoding), input.ravel().tolist()
    if (found := _sound_utf8(texts) if codec == "utf-8" else None) is None:
        rows = [list(_characters(data, codec)) for data in texts]
        pairs = np.array([pair for row in rows for pair in row], np.int64).reshape(-1, 2)
        found = np.cumsum([0, *map(len, rows)]), pairs[:, 0], pairs[:, 1]
    splits, codes, offsets = found
    if errors == "strict" and (codes == _MALFORMED).any():
        raise invalid("Invalid formatting on input string")
    bad = codes < (0x20 if replace_controls else 0)
    return _without(bad, *found) if errors == "ignore" else (splits, np.where(bad, replacement, codes), offsets)


def _decoded_shapes(input: Tensor) -> list[Dims]:
    count = element_count(input.dims)
    return [(None if count is None else count + 1,), (None,), (None,)]


_DECODES: dict[str, Any] = {"inputs": "input: string", "attrs": f"{_DECODING}; Tsplits: index = int64", "host": True}


@op(outputs="row_splits: Tsplits, char_values: int32, char_to_byte_starts: int64", shape=_decoded_shapes, **_DECODES)
def UnicodeDecodeWithOffsets(
    input: Array, *, input_encoding: str, errors: str, replacement_char: int, replace_control_characters: bool
) -> tuple[Array, ...]:
    return _decode_all(input, input_encoding, errors, replacement_char, replace_control_characters)


@op(outputs="row_splits: Tsplits, char_values: int32", shape=lambda input: _decoded_shapes(input)[:2], **_DECODES)
def UnicodeDecode(
    input: Array, *, input_encoding: str, errors: str, replacement_char: int, replace_control_characters: bool
) -> tuple[Array, ...]:
    options = {"errors": errors, "replacement_char": replacement_char, "input_encoding": input_encoding}
    results = UnicodeDecodeWithOffsets.kernel(input, replace_control_characters=replace_control_characters, **options)
    return tuple(results[:2])


def _encoded(splits: Array, codes: Array, encoding: str) -> Array:
    text = codes.astype("<i4").tobytes().decode("utf-32-le", "surrogatepass")
    rows = [text[start:end] for start, end in itertools.pairwise(splits.tolist())]
    return objects([*map(str.encode, rows, itertools.repeat(encoding), itertools.repeat("surrogatepass"))])


@op(
    inputs="input: string",
    outputs="output: string",
    attrs=f"{_OUTPUT_ENCODING}; {_DECODING}",
    shape=same_shape,
    host=True,
)
def UnicodeTranscode(
    input: Array,
    *,
    input_encoding: str,
    output_encoding: str,
    errors: str,
    replacement_char: int,
    replace_control_characters: bool,
) -> Array:
    splits, codes, _ = _decode_all(input, input_encoding, errors, replacement_char, replace_control_characters)
    return _encoded(splits, codes, output_encoding).reshape(input.shape)


def _encoded_shape(values: Tensor, splits: Tensor) -> Dims:
    with_rank(values.dims, 1, "Both the input_tensor and input_splits should be of rank 1.")
    (count,) = with_rank(splits.dims, 1, "Both the input_tensor and input_splits should be of rank 1.")
    return (count - 1 if count else None,)


@op(
    inputs="input_values: int32, input_splits: Tsplits",
    outputs="output: string",
    attrs=f"{_OUTPUT_ENCODING}; {_ERRORS}; Tsplits: index = int64",
    shape=_encoded_shape,
    host=True,
)
def UnicodeEncode(codes: Array, splits: Array, *, output_encoding: str, errors: str, replacement_char: int) -> Array:
    if not len(splits) or splits[0] or splits[-1] != len(codes) or (np.diff(splits) < 0).any():
        raise invalid(f"input_splits must rise from 0 to the number of values, {len(codes)}.")
    bad = (codes < 0) | (codes > sys.maxunicode) | (codes >= 0xD800) & (codes <= 0xDFFF)
    if errors == "strict" and bad.any():
        raise invalid("Code point is out of range for Unicode, or a surrogate.")
    splits, codes = (
        _without(bad, splits, codes) if errors == "ignore" else (splits, np.where(bad, replacement_char, codes))
    )
    return _encoded(splits, codes, output_encoding)
