"""Matching and replacing with RE2's regular expressions."""

import re
from typing import Any

import numpy as np

from tfcompat.core.arrays import Array, Dims
from tfcompat.core.checks import invalid
from tfcompat.core.registry import op
from tfcompat.core.shape_rules import bracketed, with_rank
from tfcompat.core.signature import attr_text
from tfcompat.core.tensor import Tensor
from tfcompat.kernels import re2
from tfcompat.kernels.string_basic import PER_STRING, mapped


def _text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re2.compiled(pattern)
    except re2.BadPattern as error:
        raise invalid(f"Invalid pattern: {pattern}, error: {error}") from None


@op(outputs="output: bool", **PER_STRING)
def StaticRegexFullMatch(input: Array, *, pattern: str) -> Array:
    match = _compiled(pattern).fullmatch
    return mapped(lambda data: match(_text(data)) is not None, input, np.bool_)


def _replaced(text: str, expression: re.Pattern[str], rewrite: list[str], everywhere: bool) -> str:
    """`rewrite` alternates plain text and escaped characters. An empty match right after a match does not count."""
    pieces, position, last_end = [], 0, -1
    while position <= len(text) and (match := expression.search(text, position)):
        pieces.append(text[position : match.start()])
        if match.end() == last_end:
            pieces.append(text[position : position + 1])
            position += 1
            continue
        pieces += [match[int(part)] or "" if i % 2 and part != "\\" else part for i, part in enumerate(rewrite)]
        position = last_end = match.end()
        if not everywhere:
            break
    return "".join(pieces) + text[position:]


@op(outputs="output: string", **PER_STRING)
def StaticRegexReplace(input: Array, *, pattern: str, rewrite: str, replace_global: bool = True) -> Array:
    expression, parts = _compiled(pattern), re.split(r"\\(.?)", rewrite, flags=re.DOTALL)
    if any(part.isdigit() and int(part) > expression.groups for part in parts[1::2]):
        return input  # RE2 replaces nothing when the rewrite names a group that the pattern lacks
    # It also ends a rewrite at an escape that it does not know.
    parts = parts[: next((i for i in range(1, len(parts), 2) if parts[i] not in [*"0123456789\\"]), len(parts))]
    return mapped(lambda data: attr_text(_replaced(_text(data), expression, parts, replace_global)), input)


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
