"""Translates RE2's regular expressions into those of Python's `re`, and refuses what has no equivalent."""

import functools
import itertools
import re
import sys
import unicodedata

_LARGEST_REPEAT = 1000
_PERL_CLASSES = {"d": "09", "s": "\t\n\f\r  ", "w": "09AZ__az"}  # each pair of characters is a range
_POSIX_CLASSES = {
    "alnum": "09AZaz",
    "alpha": "AZaz",
    "ascii": "\0\x7f",
    "blank": "\t\t  ",
    "cntrl": "\0\x1f\x7f\x7f",
    "digit": "09",
    "graph": "!~",
    "lower": "az",
    "print": " ~",
    "punct": "!/:@[`{~",
    "space": "\t\r  ",
    "upper": "AZ",
    "word": _PERL_CLASSES["w"],
    "xdigit": "09AFaf",
}
_CONTROL_ESCAPES = dict(zip("aftnrv", "\a\f\t\n\r\v"))
_ANCHORS = {"A": r"\A", "z": r"\Z", "b": r"(?a:\b)", "B": r"(?a:(?!\b))"}
_MALFORMED = r"\udc80-\udcff"  # how bytes that are not UTF-8 reach `re`; nothing matches them
_REPEAT = r"([*+?]|\{(\d+)(?:,(\d*))?\})(\??)"

Ranges = list[tuple[int, int]]


class BadPattern(ValueError):
    """A pattern that RE2 rejects, or that cannot be translated."""


def _pairs(text: str) -> Ranges:
    return [(ord(low), ord(high)) for low, high in zip(text[::2], text[1::2])]


@functools.cache
def _category(name: str) -> Ranges:
    ranges, start = [], 0
    categories = (unicodedata.category(chr(code)) for code in range(sys.maxunicode + 1))
    for inside, run in itertools.groupby(
        name == "Any" or name in (each, each[0]) and each != "Cn" for each in categories
    ):
        end = start + sum(1 for _ in run)
        ranges += [(start, end - 1)] if inside else []
        start = end
    if not ranges:
        raise BadPattern(f"\\p{{{name}}} is not a Unicode general category, and script names are not supported")
    return ranges


def _class_body(ranges: Ranges, negated: bool) -> str:
    if negated:
        ranges = sorted([*ranges, (0xDC80, 0xDCFF)])
        starts, ends = [0, *(high + 1 for _, high in ranges)], [*(low - 1 for low, _ in ranges), sys.maxunicode]
        ranges = [(low, high) for low, high in zip(starts, ends) if low <= high]
    return "".join(f"\\U{low:08x}-\\U{high:08x}" for low, high in ranges)


class _Translator:
    """Flags are applied to each atom, as `re` takes them only at the start of a pattern or for a group."""

    def __init__(self, pattern: str) -> None:
        self._pattern, self._position = pattern, 0
        self._flags: list[set[str]] = [set()]

    def _take(self, expression: str) -> re.Match[str] | None:
        match = re.compile(expression, re.DOTALL | re.ASCII).match(self._pattern, self._position)
        self._position = match.end() if match else self._position
        return match

    def translate(self) -> str:
        pieces, repeated = [], False
        while self._position < len(self._pattern):
            repeat = self._take(_REPEAT)
            if repeat and (repeated or any(int(n or 0) > _LARGEST_REPEAT for n in repeat.group(2, 3))):
                raise BadPattern(f"bad repetition operator: {repeat[0]}")
            lazy = repeat and bool(repeat[4]) != ("U" in self._flags[-1])
            pieces.append(repeat[1] + "?" * bool(lazy) if repeat else self._piece())
            repeated = bool(repeat)
        return "".join(pieces)

    def _piece(self) -> str:
        flags = self._flags[-1]
        if self._take(r"\("):
            return self._open_group()
        if self._take(r"\)"):
            if len(self._flags) == 1:
                raise BadPattern("unexpected )")
            self._flags.pop()
            return ")"
        if anchor := self._take(r"\\([AzbB])"):
            return f"(?:{_ANCHORS[anchor[1]]})"
        if quoted := self._take(r"\\Q(.*?)(?:\\E|\Z)"):
            return "".join(self._cased(re.escape(each)) for each in quoted[1])
        if special := self._take(r"[|.^$]"):
            start, end = ("(?m:^)", "(?m:$)") if "m" in flags else (r"(?:\A)", r"(?:\Z)")
            return {"|": "|", ".": f"[^{_MALFORMED}]" if "s" in flags else f"[^\n{_MALFORMED}]", "^": start, "$": end}[
                special[0]
            ]
        if self._take(r"\["):
            return self._cased(self._bracketed())
        named = self._named_class()
        return self._cased(re.escape(self._literal()) if named is None else f"[{named}]")

    def _cased(self, atom: str) -> str:
        return f"(?i:{atom})" if "i" in self._flags[-1] else atom

    def _open_group(self) -> str:
        if change := self._take(r"\?([imsU]*)(?:-([imsU]+))?([:)])"):
            flags = (self._flags[-1] | set(change[1])) - set(change[2] or "")
            if change[3] == ")":
                self._flags[-1] = flags
                return ""
            self._flags.append(flags)
            return "(?:"
        if not self._take(r"\?P?<\w+>") and self._take(r"\?"):
            raise BadPattern("invalid perl operator: RE2 has no look-around, comments or atomic groups")
        self._flags.append(self._flags[-1])
        return "("

    def _named_class(self) -> str | None:
        if perl := self._take(r"\\([dswDSW])"):
            return _class_body(_pairs(_PERL_CLASSES[perl[1].lower()]), perl[1].isupper())
        if named := self._take(r"\\([pP])(?:\{(\^?)(\w+)\}|(\w))"):
            return _class_body(_category(named[3] or named[4]), (named[1] == "P") != bool(named[2]))
        return None

    def _bracketed(self) -> str:
        negated, body = self._take(r"\^"), ""
        while not (body and self._take(r"\]")):
            if posix := self._take(r"\[:(\^?)(\w+):\]"):
                if posix[2] not in _POSIX_CLASSES:
                    raise BadPattern(f"invalid character class: {posix[0]}")
                body += _class_body(_pairs(_POSIX_CLASSES[posix[2]]), bool(posix[1]))
            elif (named := self._named_class()) is not None:
                body += named
            else:
                low = self._literal()
                body += _class_body(_pairs(low + (self._literal() if self._take(r"-(?!\])") else low)), False)
        return f"[^{body}{_MALFORMED}]" if negated else f"[{body}]"

    def _literal(self) -> str:
        if number := self._take(r"\\(?:x([0-9a-fA-F]{2})|x\{([0-9a-fA-F]{1,6})\}|(0[0-7]{0,2}|[1-7][0-7]{1,2}))"):
            return chr(int(number[3], 8) if number[3] else int(number[1] or number[2], 16))
        if escape := self._take(r"\\(.?)"):
            if escape[1] in _CONTROL_ESCAPES:
                return _CONTROL_ESCAPES[escape[1]]
            if not escape[1] or escape[1].isalnum() or not escape[1].isascii():
                raise BadPattern(f"invalid escape sequence: {escape[0]}")
            return escape[1]
        if (plain := self._take(".")) is None:
            raise BadPattern("missing ]")
        return plain[0]


@functools.lru_cache(maxsize=256)
def compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(_Translator(pattern).translate())
    except (re.error, ValueError, RecursionError) as error:
        raise BadPattern(getattr(error, "msg", str(error))) from None
