"""Says which Python a file is written in. Only a file that Python 3 refuses costs a translation."""

import ast
import functools
import warnings

NAMES_OF_PYTHON_2 = """xrange unicode basestring raw_input long reduce reload cPickle cStringIO StringIO urllib2 Queue
    ConfigParser iteritems itervalues iterkeys has_key""".split()
TOO_DEEP = "its expressions nest too deeply"
_ONLY_IN_3 = (
    ast.JoinedStr,
    ast.AnnAssign,
    ast.Nonlocal,
    ast.NamedExpr,
    ast.YieldFrom,
    ast.AsyncFunctionDef,
    ast.MatMult,
)


def needs_python_3(tree: ast.Module) -> bool:
    """Whether a tree has syntax that Python 2 lacks."""
    has_print_function = any(isinstance(node, ast.alias) and node.name == "print_function" for node in ast.walk(tree))
    for node in ast.walk(tree):
        if isinstance(node, _ONLY_IN_3) or any(
            vars(node).get(each) for each in ("annotation", "returns", "kwonlyargs")
        ):
            return True
        if isinstance(node, ast.Call) and (name := getattr(node.func, "id", None)):
            if (name == "super" and not node.args) or (name == "print" and node.keywords and not has_print_function):
                return True
    return False


def parse_or_raise(source: str | bytes) -> ast.Module:
    """Parses Python 3. Whatever stops that is raised as a SyntaxError."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # old code is full of escapes such as "\d"
            return ast.parse(source)
    except (RecursionError, MemoryError):
        raise SyntaxError(TOO_DEEP) from None
    except ValueError as error:
        raise SyntaxError(str(error)) from None


def parse_as_3(source: str | bytes) -> ast.Module | None:
    try:
        return parse_or_raise(source)
    except SyntaxError:
        return None


@functools.cache
def parse_as_2(source: bytes) -> ast.Module | None:
    """None for a file that is not Python 2, such as Python 3 with a slip in it. The tree is shared: copy it."""
    from tfcompat._src.cli.python2 import syntax

    try:
        tree = syntax.parse_python_2(source)
    except (SyntaxError, ValueError, RecursionError):
        return None
    for node in ast.walk(tree):
        if isinstance(node, _ONLY_IN_3) or vars(node).get("annotation"):
            return None
    return tree
