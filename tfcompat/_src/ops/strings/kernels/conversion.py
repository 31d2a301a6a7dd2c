"""Ops between strings and numbers: formatting, parsing, raw bytes and base64."""

import binascii
import contextlib
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import known_int, same_shape, with_rank
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared import string_columns
from tfcompat._src.ops.strings.kernels.basic import PER_STRING, mapped
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

_INTEGER = re.compile(rb"[+-]?[0-9]+")
_DECIMAL = re.compile(rb"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity|nan)", re.IGNORECASE)
_HEXADECIMAL = re.compile(rb"[+-]?0x([0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)(p[+-]?[0-9]{1,3})?", re.IGNORECASE)
_FEWEST_FORMATTED = 2048
_MOST_EXACT_DECIMALS = 12  # 5**12 and a float32 fit the 53 bits of a float64 together
_PLUS, _SLASH, _EQUALS = b"+/="


def _printf_flags(dtype: DType, precision: int, scientific: bool, shortest: bool, width: int, fill: str) -> str:
    if not (dtype.is_floating or dtype.is_complex):
        if scientific or shortest:
            raise invalid(f"scientific and shortest format not supported for datatype {dtype.name}")
        if precision >= 0:
            raise invalid(f"precision not supported for datatype {dtype.name}")
    if len(fill) > 1:
        raise invalid("Fill string must be one or fewer characters")
    if scientific and shortest:
        raise invalid("Cannot select both scientific and shortest notation")
    if fill not in " +-0#":
        raise invalid(f'Fill argument not supported: "{fill}"')
    return f"%{fill}{width if width > 0 else ''}{f'.{precision}' if precision >= 0 else ''}"


def _fixed_point(numbers: Array, decimals: int) -> Array | None:
    """As `%d` or `%.{decimals}f`, a digit of all numbers at a time. None unless scaling them in float64 is exact."""
    if numbers.size < _FEWEST_FORMATTED or decimals > _MOST_EXACT_DECIMALS or numbers.dtype == np.float64:
        return None
    wide = numbers.ravel().astype(np.float64)
    if not (highest := (scaled := np.rint(np.abs(wide) * 10**decimals)).max()) < 2**53:
        return None
    digits, left = max(len(str(int(highest))), decimals + 1), scaled.astype(np.int64)
    signs = np.where(np.signbit(wide), np.uint8(ord("-")), np.uint8(0))
    columns = [np.full(len(wide), ord("\n"), np.uint8)]
    for place in range(digits):
        if place == decimals > 0:
            columns.append(np.full(len(wide), ord("."), np.uint8))
        digit = (left - (rest := left // 10) * 10).astype(np.uint8) + ord("0")
        columns.append(digit if place <= decimals else digit * (left > 0))
        left = rest
    lines = np.stack([signs, *columns[::-1]], 1).tobytes().translate(None, b"\0").split(b"\n")
    return np.fromiter(lines, object, numbers.size).reshape(numbers.shape)


@op(
    inputs="input: T",
    outputs="output: string",
    attrs="T: numeric|bool|string",
    shape=same_shape,
    host=True,
)
def AsString(
    input: Array,
    *,
    T: DType,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: str = "",
) -> Array:
    flags = _printf_flags(T, precision, scientific, shortest, width, fill).encode()
    if T is dtypes.bool:
        return mapped(lambda flag: b"true" if flag else b"false", input)
    if (T.is_integer or T.is_floating) and not (fill or width > 0 or scientific or shortest):
        if (texts := _fixed_point(input, 0 if T.is_integer else 6 if precision < 0 else precision)) is not None:
            return texts
    if T is dtypes.string or T.is_integer:
        return mapped((flags + (b"d" if T.is_integer else b"s")).__mod__, input)
    template = flags + (b"g" if shortest else b"e" if scientific else b"f")

    def text(number: float) -> bytes:
        return (template if math.isfinite(number) else template.replace(b"%0", b"%")) % number

    if not T.is_complex and fill != "0":
        return mapped(template.__mod__, input)
    return mapped((lambda z: b"(%s,%s)" % (text(z.real), text(z.imag))) if T.is_complex else text, input)


def parse_number(text: bytes, dtype: DType) -> int | float | None:
    """The number that `text` spells, with spaces around it allowed; None if it is none that `dtype` holds."""
    text = text.strip()
    if dtype.is_integer:
        spelled = len(text) < 1000 and _INTEGER.fullmatch(text)
        return int(text) if spelled and dtype.min <= int(text) <= dtype.max else None
    if _DECIMAL.fullmatch(text):
        return float(text)
    return float.fromhex(text.decode()) if _HEXADECIMAL.fullmatch(text) else None


def plain_numbers(texts: Sequence[bytes], dtype: DType) -> Array | None:
    """All the numbers at once. None unless each is in plain decimal notation, where Python's syntax is TensorFlow's."""
    convert, allowed = (int, b"+-0123456789 ") if dtype.is_integer else (float, b"+-0123456789 .eE")
    if not b"".join(texts).translate(None, allowed) and (convert is float or max(map(len, texts), default=0) < 1000):
        if convert is float and len(texts) >= string_columns.FEWEST_FOR_ARROW:
            with contextlib.suppress(ValueError), np.errstate(over="ignore"):  # Arrow allows no spaces
                return string_columns.from_arrow(string_columns.to_arrow(texts).cast("float64")).astype(dtype.numpy)
        with contextlib.suppress(ValueError, OverflowError), np.errstate(over="ignore"):
            return np.fromiter(map(convert, texts), dtype.numpy, len(texts))
    return None


@op(
    inputs="string_tensor: string",
    outputs="output: out_type",
    attrs="out_type: index|float32|float64|uint32|uint64 = float32",
    shape=same_shape,
    host=True,
)
def StringToNumber(input: Array, *, out_type: DType) -> Array:
    def number(text: bytes) -> Any:
        if (value := parse_number(text, out_type)) is None:
            raise invalid(f"StringToNumberOp could not correctly convert string: {text.decode(errors='replace')}")
        return value

    if input.size > 1 and (numbers := plain_numbers(input.ravel().tolist(), out_type)) is not None:
        return numbers.reshape(input.shape)
    return mapped(number, input, out_type.numpy)


def _numbers(data: bytes, dtype: DType, little_endian: bool) -> Array:
    values = np.frombuffer(data, np.uint8).view(dtype.numpy)
    return values if little_endian else values.byteswap()


def _raw_shape(input: Tensor) -> Dims:
    return None if input.dims is None else (*input.dims, None)


_RAW_TYPES = "out_type: numeric|bool"


@op(inputs="bytes: string", outputs="output: out_type", attrs=_RAW_TYPES, shape=_raw_shape, host=True, exact=True)
def DecodeRaw(input: Array, *, out_type: DType, little_endian: bool = True) -> Array:
    texts = input.ravel().tolist()
    length = len(texts[0]) if texts else 0
    for index, text in enumerate(texts):
        if len(text) != length:
            problem = f"element {index} has size {length} != {len(text)}"
            raise invalid(f"DecodeRaw requires input strings to all be the same size, but {problem}")
    if length % out_type.size:
        unit = f"{out_type.size}, the size of {out_type.name}"
        raise invalid(f"Input to DecodeRaw has length {length} that is not a multiple of {unit}")
    return _numbers(b"".join(texts), out_type, little_endian).reshape(*input.shape, length // out_type.size)


def _padded_shape(input: Tensor, fixed_length: Tensor, *, out_type: DType) -> Dims:
    with_rank(fixed_length.dims, 0, "fixed_length must be a scalar")
    length = known_int(fixed_length)
    return None if input.dims is None else (*input.dims, None if length is None else max(length, 0) // out_type.size)


@op(
    inputs="input_bytes: string, fixed_length: int32",
    outputs="output: out_type",
    attrs=_RAW_TYPES,
    shape=_padded_shape,
    host=True,
    exact=True,
)
def DecodePaddedRaw(input: Array, fixed_length: Array, *, out_type: DType, little_endian: bool = True) -> Array:
    length = int(fixed_length)
    if length <= 0 or length % out_type.size:
        raise invalid(f"fixed_length ({length}) must be a multiple of the size of out_type ({out_type.size}), above 0")
    data = input.astype(f"S{length}").tobytes()  # cuts, and pads with zeros
    return _numbers(data, out_type, little_endian).reshape(*input.shape, length // out_type.size)


@op(outputs="output: string", **PER_STRING)
def EncodeBase64(input: Array, *, pad: bool = False) -> Array:
    from pybase64 import urlsafe_b64encode

    return mapped(urlsafe_b64encode if pad else lambda data: urlsafe_b64encode(data).rstrip(b"="), input)


@op(outputs="output: string", **PER_STRING)
def DecodeBase64(input: Array) -> Array:
    from pybase64 import b64decode

    def decoded(text: bytes) -> bytes:
        if (missing := -len(text) % 4) == 3:
            raise invalid("Base64 string length cannot be 1 modulo 4.")
        # The library would take the other alphabet too, and padding that is only begun.
        if _PLUS in text or _SLASH in text or (missing and text[-1] == _EQUALS):
            raise binascii.Error
        return b64decode(text + b"=" * missing if missing else text, b"-_", True)

    try:
        return mapped(decoded, input)
    except binascii.Error:
        raise invalid("Invalid character found in base64.") from None
