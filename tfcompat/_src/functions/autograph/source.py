"""Finding a function's syntax tree, and making a function from a changed one."""

from __future__ import annotations
import __future__

import ast
import copy
import functools
import linecache
import types
from typing import Any, NamedTuple

from tfcompat._src.process import own_code

RUNTIME = "ag__"  # the name by which rewritten code reaches its operators
Definition = ast.FunctionDef | ast.Lambda


class Found(NamedTuple):
    node: Definition
    class_name: str | None  # the class that it stands in, which decides how private names are mangled


@functools.lru_cache(maxsize=32)
def _definitions(text: str | ast.Module) -> dict[tuple[str, int], list[Found]]:
    """Every function in a file, by the name and first line that its code object has."""
    found: dict[tuple[str, int], list[Found]] = {}
    waiting: list[tuple[ast.AST, str | None]] = [(ast.parse(text) if isinstance(text, str) else text, None)]
    while waiting:
        node, class_name = waiting.pop()
        if isinstance(node, ast.FunctionDef):
            first_line = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            found.setdefault((node.name, first_line), []).append(Found(node, class_name))
        elif isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append(Found(node, class_name))
        elif isinstance(node, ast.ClassDef):
            class_name = node.name
        waiting += [(child, class_name) for child in ast.iter_child_nodes(node)]
    return found


def _fits(node: ast.FunctionDef | ast.Lambda, code: types.CodeType) -> bool:
    given = [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    if len(given) != len(names) or not all(name.endswith(arg.arg) for name, arg in zip(names, given)):
        return False
    if isinstance(node, ast.FunctionDef):
        return True
    start, end = (node.body.lineno, node.body.col_offset), (node.body.end_lineno, node.body.end_col_offset)
    spans = [span for span in code.co_positions() if None not in span and span[2] != span[3]]
    return all(start <= (span[0], span[2]) and (span[1], span[3]) <= end for span in spans)  # type: ignore[operator]


def find_definition(code: types.CodeType, namespace: dict[str, Any]) -> Found | None:
    """The definition that `code` was compiled from, if its source can be had. The tree is shared: copy it."""
    text = own_code.translated.get(code.co_filename) or "".join(linecache.getlines(code.co_filename, namespace))
    try:
        candidates = _definitions(text).get((code.co_name, code.co_firstlineno), [])
    except (SyntaxError, ValueError):
        return None
    fitting = [each for each in candidates if _fits(each.node, code)]
    return max(fitting, key=lambda each: each.node.col_offset, default=None)  # the innermost of nested lambdas


def bare_copy(node: ast.FunctionDef | ast.Lambda) -> ast.FunctionDef:
    """A copy as a `def`, without what was evaluated when the function was defined."""
    node = copy.deepcopy(node)
    body = node.body if isinstance(node, ast.FunctionDef) else [ast.copy_location(ast.Return(node.body), node.body)]
    args = node.args
    args.defaults, args.kw_defaults = [], [None] * len(args.kwonlyargs)
    for arg in filter(None, [*args.posonlyargs, *args.args, *args.kwonlyargs, args.vararg, args.kwarg]):
        arg.annotation = None
    bare: Any = ast.parse(f"def {RUNTIME}function(): pass").body[0]
    bare.args, bare.body = args, body
    return ast.copy_location(bare, node)  # type: ignore[no-any-return]


def compiled(node: ast.FunctionDef, class_name: str | None, original: types.CodeType) -> types.CodeType:
    """The code of `node`, with the free variables, file and name of `original`."""
    module: Any = ast.parse(f"def factory({', '.join([RUNTIME, *original.co_freevars])}): pass")
    factory = module.body[0]
    factory.body = [node]
    if class_name is not None:
        holder: Any = ast.parse(f"class {class_name}: pass").body[0]
        holder.body, module.body = [factory], [holder]
    flags = original.co_flags & __future__.annotations.compiler_flag
    code = compile(ast.fix_missing_locations(module), original.co_filename, "exec", flags, dont_inherit=True)
    while code.co_name != node.name:
        code = next(each for each in code.co_consts if isinstance(each, types.CodeType))
    return code.replace(co_name=original.co_name, co_qualname=original.co_qualname)


def with_code(function: types.FunctionType, code: types.CodeType, runtime: object) -> types.FunctionType:
    """A function that runs `code` on the globals, closure and defaults of `function`."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
    cells[RUNTIME] = types.CellType(runtime)
    closure = tuple(cells.get(name) or types.CellType() for name in code.co_freevars)
    twin = types.FunctionType(code, function.__globals__, function.__name__, function.__defaults__, closure)
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin
