"""The one place that uses diastatic-malt: it turns control flow into calls of functions that we supply."""

from __future__ import annotations

import ast
import importlib.util  # noqa: F401 - malt uses it without importing it
from collections.abc import Iterator
from typing import Any, NoReturn, TypeVar

from malt.converters import (
    asserts,
    break_statements,
    conditional_expressions,
    continue_statements,
    control_flow,
    functions,
    logical_expressions,
    return_statements,
    variables,
)
from malt.core import converter
from malt.lang import directives
from malt.pyct import anno, cfg, naming, qual_names, transformer
from malt.pyct.static_analysis import activity, reaching_definitions

from tfcompat._src.functions.autograph.source import RUNTIME

_Node = TypeVar("_Node", bound=ast.AST)
_LOOP_OPTIONS = ("parallel_iterations", "swap_memory", "maximum_iterations", "shape_invariants")
_PASSES = (
    break_statements,
    continue_statements,
    return_statements,
    control_flow,
    conditional_expressions,
    logical_expressions,
    variables,
)


class Unsupported(Exception):
    """Syntax whose meaning the rewrite would change."""


class _Prepare(ast.NodeTransformer):
    """Replaces what malt mishandles with syntax that means the same."""

    def __init__(self, self_name: str | None) -> None:
        self._self_name = self_name

    def _refuse(self, node: ast.stmt | ast.expr) -> NoReturn:
        raise Unsupported(f"{type(node).__name__} on line {node.lineno} is not supported")

    visit_Match = visit_NamedExpr = visit_Yield = visit_YieldFrom = visit_TryStar = visit_AsyncFunctionDef = _refuse

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        if node.name is not None:
            binding = ast.parse(f"{node.name} = {RUNTIME}.caught()").body[0]
            node.name, node.body = None, [_at_line(binding, node.lineno), *node.body]
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        plain = ast.Pass() if node.value is None else ast.Assign([node.target], node.value)
        return self.generic_visit(ast.copy_location(plain, node))

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        if any(isinstance(inner, (ast.AnnAssign, ast.FunctionDef)) for inner in node.body):
            self._refuse(node)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Name) and node.func.id == "super" and not node.args and self._self_name:
            node.args = [_at_line(ast.Name(name, ast.Load()), node.lineno) for name in ("__class__", self._self_name)]
        return self.generic_visit(node)

    def visit_For(self, node: ast.For | ast.While) -> ast.AST:
        if node.orelse:
            raise Unsupported(f"the loop on line {node.lineno} has an else block")
        call = getattr(node.body[0], "value", None)
        if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("set_loop_options"):
            options = dict(zip(_LOOP_OPTIONS, call.args)) | {given.arg: given.value for given in call.keywords}
            node.body[0] = ast.copy_location(ast.Pass(), call)
            if options:
                anno.setanno(node, anno.Basic.DIRECTIVES, {directives.set_loop_options: options})
        return self.generic_visit(node)

    visit_While = visit_For


def _at_line(tree: _Node, line: int) -> _Node:
    for node in ast.walk(tree):
        if "lineno" in node._attributes:
            vars(node).update(lineno=line, end_lineno=line, col_offset=-1, end_col_offset=-1)
    return tree


def _statements(node: ast.AST, line: int) -> Iterator[tuple[ast.stmt, int]]:
    """Every statement, outer ones first, with the user's line that it came from."""
    if isinstance(node, ast.stmt):
        line = anno.getanno(node, anno.Basic.ORIGIN, default=line)
        yield node, line
    for block in ("body", "handlers", "orelse", "finalbody"):
        for child in getattr(node, block, ()):
            yield from _statements(child, line)


def _repeat_globals(node: ast.AST, inherited: list[str]) -> None:
    """malt moves blocks into functions of their own, and declares there only the globals that are read later."""
    if isinstance(node, ast.FunctionDef):
        if not node.name.startswith(("if_body", "else_body", "loop_body")):
            inherited = []
        inherited = sorted({*inherited, *_declared_globals(node)})
        if inherited:
            node.body.insert(0, _at_line(ast.Global(inherited), node.lineno))
    for child in ast.iter_child_nodes(node):
        _repeat_globals(child, inherited)


def _declared_globals(node: ast.AST) -> Iterator[str]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Global):
            yield from child.names
        elif not isinstance(child, (ast.FunctionDef, ast.expr)):
            yield from _declared_globals(child)


def rewrite_control_flow(node: ast.FunctionDef, class_name: str | None, features: frozenset[str]) -> ast.FunctionDef:
    """The definition with its control flow as calls of `ag__` operators, on the same lines."""
    first_line, positional = node.lineno, [*node.args.posonlyargs, *node.args.args]
    tree = _Prepare(positional[0].arg if class_name and positional else None).visit(node)
    for each in ast.walk(tree):
        if isinstance(each, ast.stmt):
            anno.setanno(each, anno.Basic.ORIGIN, each.lineno)
    taken = {each.id: None for each in ast.walk(tree) if isinstance(each, ast.Name)}
    known = tuple(converter.Feature[name] for name in features & {"EQUALITY_OPERATORS"})
    program = converter.ProgramContext(converter.ConversionOptions(recursive=True, optional_features=known))
    info = transformer.EntityInfo(node.name, "", "", (), {})
    context = transformer.Context(info, naming.Namer(taken), program)
    graphs = cfg.build(tree)
    tree = activity.resolve(qual_names.resolve(tree), context, None)
    tree = reaching_definitions.resolve(tree, context, graphs)
    anno.dup(tree, {anno.Static.DEFINITIONS: anno.Static.ORIG_DEFINITIONS})
    for each_pass in (functions, *([asserts] if "ASSERT_STATEMENTS" in features else []), *_PASSES):
        tree = each_pass.transform(tree, context)
    # malt's trees are only good for printing, so parse the text and put the user's lines back.
    result: Any = ast.parse(ast.unparse(ast.fix_missing_locations(tree))).body[0]
    for (statement, _), (_, line) in zip(_statements(result, 0), _statements(tree, first_line), strict=True):
        _at_line(statement, line)
    _repeat_globals(result, [])
    return result  # type: ignore[no-any-return]
