"""Parses Python 2 source into a Python 3 syntax tree that has the source's own line numbers."""

import ast
import functools
import io
import tokenize
import warnings

from fissix import pytree, refactor
from fissix.pgen2 import parse, token
from fissix.pgen2.tokenize import TokenError

# Only those that respell. The ones that guess at meaning are left to `meaning.py`, which decides at run time.
_FIXERS = "except exec funcattrs methodattrs ne numliterals paren print raise repr throw tuple_params unicode".split()


@functools.cache
def _tool() -> refactor.RefactoringTool:
    return refactor.RefactoringTool([f"fissix.fixes.fix_{name}" for name in _FIXERS])


def _decode(source: bytes) -> str:
    try:
        text = source.decode(tokenize.detect_encoding(io.BytesIO(source).readline)[0])
    except (SyntaxError, UnicodeError):
        text = source.decode("latin-1")
    return text.replace("\r\n", "\n").replace("\r", "\n") + "\n"


def _expand_tabs(tree: pytree.Node) -> None:
    """In Python 2 a tab indents to the next multiple of eight, and may be mixed with spaces."""
    for leaf in tree.leaves():
        leaf.prefix = leaf.prefix.expandtabs(8)
        if leaf.type == token.INDENT:
            leaf.value = leaf.value.expandtabs(8)


def _original_lines(tree: pytree.Node) -> list[int]:
    """For each line of the respelled source, the line that it came from. A few fixers add one."""
    lines = [0, 1]
    for leaf in tree.leaves():
        for part in (leaf.prefix, None, leaf.value):
            if part is not None:
                lines += range(lines[-1] + 1, lines[-1] + 1 + part.count("\n"))
            elif leaf.lineno and leaf.value.strip():  # a leaf that a fixer made has no line
                lines[-1] = leaf.lineno
    return lines


def parse_python_2(source: bytes) -> ast.Module:
    """Raises SyntaxError if it is not Python 2."""
    try:
        respelled = _tool().refactor_string(_decode(source), "source")
    except (parse.ParseError, TokenError) as error:
        raise SyntaxError(f"not Python 2: {error}") from None
    _expand_tabs(respelled)
    lines = _original_lines(respelled)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(str(respelled))
    for node in ast.walk(tree):
        if "lineno" in (place := vars(node)):
            place["lineno"] = lines[place["lineno"]]
            end = max((lines[place["end_lineno"]], place["end_col_offset"]), (place["lineno"], place["col_offset"]))
            place["end_lineno"], place["end_col_offset"] = end
    return tree
