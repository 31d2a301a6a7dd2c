"""Matching and replacing with RE2's regular expressions."""

import contextlib
import functools
import itertools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import re2

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import bracketed, with_rank
from tfcompat._src.graph.signature import attr_text
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared import string_columns
from tfcompat._src.ops.strings.kernels.basic import PER_STRING, mapped
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.checks import invalid

# One character out of a set, or a run of them, perhaps as a group; and a text with no special character.
_SET = r"\[\^?+\]?+(?:\[:\^?\w+:\]|\\.|[^\]\\])*+\]|\\[dDsSwW\W]|\\[pP]\{\w+\}|[^\\^$.|?*+()\[\]{}]"
_OF_A_SET = re.compile(rf"(\()?(?:{_SET})(?P<run>\+?)(?(1)\))", re.ASCII)
_LITERAL = re.compile(r"[^\\^$.|?*+()\[\]{}]+")
_MAY_LEAVE_ASCII = re.compile(r"\^|\\(?![dswnrt])\w")  # a negation, a class of Unicode's or a character by number
_FEWEST_MATCHED_AT_ONCE, _FEWEST_BYTES_REPLACED_AT_ONCE = 256, 4096


def _text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


@functools.lru_cache(maxsize=256)
def _compiled(pattern: str) -> "re2._Regexp":
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(attr_text(pattern), options)
    except re2.error as error:
        raise invalid(f"Invalid pattern: {pattern}, error: {error.args[0].decode(errors='replace')}") from None


def _by_arrow(function: str, input: Array, *patterns: str) -> Array:
    """Arrow has RE2 too, and runs it without Python between two matches. It compiles the pattern in each call."""
    from pyarrow import compute

    result = getattr(compute, function)(string_columns.to_arrow(input.ravel().tolist()), *map(attr_text, patterns))
    return string_columns.from_arrow(result).reshape(input.shape)


def _may_be_grouped(pattern: str) -> bool:
    return r"\Q" not in pattern  # without its \E, it quotes the closing bracket too


@op(outputs="output: bool", **PER_STRING)
def StaticRegexFullMatch(input: Array, *, pattern: str) -> Array:
    match = _compiled(pattern).fullmatch
    if input.size >= _FEWEST_MATCHED_AT_ONCE and _may_be_grouped(pattern):
        return _by_arrow("match_substring_regex", input, rf"\A(?:{pattern})\z")
    return mapped(functools.cache(lambda data: match(data) is not None), input, np.bool_)  # words repeat


def _replaced(text: bytes, expression: "re2._Regexp", rewrite: list[bytes | int], everywhere: bool) -> bytes:
    """As RE2's own GlobalReplace, which its Python package lacks: an empty match right after a match does not count."""
    pieces, position, last_end = [], 0, -1
    while position <= len(text) and (match := expression.search(text, position)):
        start, end = match.span()
        if end == last_end:
            width = len(attr_text(_text(text[position : position + 4])[:1])) or 1
            pieces.append(text[position : position + width])
            position += width
            continue
        pieces.append(text[position:start])
        pieces += [part if isinstance(part, bytes) else match[part] or b"" for part in rewrite]
        position = last_end = end
        if not everywhere:
            break
    return b"".join(pieces) + text[position:]


@functools.lru_cache(maxsize=256)
def _parsed(rewrite: str) -> tuple[list[bytes | int], int, bool]:
    """A rewrite's texts and group numbers, up to an unknown escape; its highest group; and whether that is all."""
    parts = re.split(rb"\\(.?)", attr_text(rewrite), flags=re.DOTALL)
    known: list[bytes | int] = [parts[0]]
    for escaped, plain in zip(parts[1::2], parts[2::2]):
        if not escaped.isdigit() and escaped != b"\\":
            break
        known += [int(escaped) if escaped.isdigit() else escaped, plain]
    return known, max((int(part) for part in parts[1::2] if part.isdigit()), default=0), len(known) == len(parts)


@functools.lru_cache(maxsize=256)
def _ascii_replacer(pattern: str, rewrite: str, everywhere: bool) -> Callable[[bytes], bytes] | None:
    """For the simplest patterns, a function of ASCII text that spares the call into RE2 for each match."""
    parts, limit = _parsed(rewrite)[0], 0 if everywhere else 1
    if of_a_set := _OF_A_SET.fullmatch(pattern):
        members = bytes(byte for byte in range(128) if _compiled(pattern).fullmatch(bytes([byte])))
        if everywhere and not rewrite:
            return lambda text: text.translate(None, members)
        simple = members and b"[%s]%s" % (re.escape(members), of_a_set["run"].encode())
    else:
        simple = re.escape(attr_text(pattern)) if _LITERAL.fullmatch(pattern) else b""
    template = b"".join(rb"\g<0>" if isinstance(part, int) else part.replace(b"\\", rb"\\") for part in parts)
    return functools.partial(re.compile(simple).sub, template, count=limit) if simple else None


class _Replacements(dict[int, str]):
    """What each character becomes under a pattern that matches single ones, asked of RE2 when it is first met."""

    def __init__(self, pattern: str, rewrite: str) -> None:
        self._expression, self._parts = _compiled(pattern), _parsed(rewrite)[0]

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, _text(_replaced(chr(code).encode(), self._expression, self._parts, True)))


@functools.lru_cache(maxsize=16)
def _by_character(pattern: str, rewrite: str) -> _Replacements | None:
    """For replacing everywhere, if no character's neighbours matter."""
    of_a_set = _OF_A_SET.fullmatch(pattern)
    return _Replacements(pattern, rewrite) if of_a_set and not (of_a_set["run"] and rewrite) else None


@op(outputs="output: string", **PER_STRING)
def StaticRegexReplace(input: Array, *, pattern: str, rewrite: str, replace_global: bool = True) -> Array:
    expression, (parts, highest_group, is_whole) = _compiled(pattern), _parsed(rewrite)
    if highest_group > expression.groups or not (is_whole or replace_global):
        return input  # RE2 then replaces nothing
    quick = _ascii_replacer(pattern, rewrite, replace_global)
    if quick and pattern.isascii() and not _MAY_LEAVE_ASCII.search(pattern):
        return mapped(quick, input)
    # Arrow replaces a first match without looking at the text around it.
    if replace_global and is_whole and _may_be_grouped(pattern):
        left = itertools.filterfalse(bytes.isascii, input.flat) if quick else input.flat
        if sum(map(len, left)) >= _FEWEST_BYTES_REPLACED_AT_ONCE:
            return _by_arrow("replace_substring_regex", input, pattern, rewrite)
    table = _by_character(pattern, rewrite) if replace_global else None

    def replace(data: bytes) -> bytes:
        if quick and data.isascii():
            return quick(data)
        if table is not None:
            with contextlib.suppress(UnicodeError):
                return data.decode().translate(table).encode()
        return _replaced(data, expression, parts, replace_global)

    return mapped(replace, input)


def _with_scalars(input: Tensor, *scalars: Tensor) -> Dims:
    for name, scalar in zip(("Pattern", "Rewrite"), scalars):
        with_rank(scalar.dims, 0, f"{name} must be scalar, but received {bracketed(scalar.dims)}")
    return input.dims


_DYNAMIC: dict[str, Any] = {"shape": _with_scalars, "host": True}


@op(inputs="input: string, pattern: string", outputs="output: bool", **_DYNAMIC)
def RegexFullMatch(input: Array, pattern: Array) -> Array:
    return StaticRegexFullMatch.kernel(input, pattern=_text(pattern.item()))


@op(inputs="input: string, pattern: string, rewrite: string", outputs="output: string", **_DYNAMIC)
def RegexReplace(input: Array, pattern: Array, rewrite: Array, *, replace_global: bool = True) -> Array:
    texts = {"pattern": _text(pattern.item()), "rewrite": _text(rewrite.item())}
    return StaticRegexReplace.kernel(input, replace_global=replace_global, **texts)
