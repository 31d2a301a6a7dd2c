"""Finds the imported names that Python source uses, through its aliases, without running it."""

from __future__ import annotations

import ast
import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

_ABSENCE_ERRORS = {"AttributeError", "ImportError", "ModuleNotFoundError"}
_VERSION_TESTS = ("version", "hasattr", "tf2", "tf1", "tf_2", "tf_1", "is_v1", "is_v2", "type_checking")
_TENSORFLOW_VERSIONS = ("tensorflow.__version__", "tensorflow.VERSION", "tensorflow.version.VERSION")


class Use(NamedTuple):
    """One use of a dotted name that starts at an imported module."""

    name: str
    line: int
    guarded: bool  # under a version test, probed for, or in a `try` that would catch its absence
    is_called: bool = False
    keywords: tuple[str, ...] = ()  # of that call, unless a handler is ready for their refusal


@dataclasses.dataclass
class Scan:
    uses: list[Use] = dataclasses.field(default_factory=list)
    bare_calls: list[Use] = dataclasses.field(default_factory=list)  # `f()`, whose import is among the uses
    imports: list[str] = dataclasses.field(default_factory=list)  # relative ones keep their leading dots
    versioned: set[str] = dataclasses.field(default_factory=set)  # imports that TensorFlow's version decides on
    aliases: dict[str, str] = dataclasses.field(default_factory=dict)  # at module level
    assigned: set[str] = dataclasses.field(default_factory=set)  # imported names that the source sets itself
    added_paths: list[str] = dataclasses.field(default_factory=list)  # text given to sys.path.insert or append


def scan_tree(tree: ast.Module, aliases: dict[str, str] | None = None) -> Scan:
    """Scans one file or cell, which may start with `aliases` in scope."""
    return _Scanner(aliases or {}).run(tree)


def _caught_by(node: ast.Try) -> set[str]:
    types = [handler.type or ast.Name("Exception") for handler in node.handlers]
    return {each.id for expression in types for each in ast.walk(expression) if isinstance(each, ast.Name)}


def _is_probe(node: ast.Try) -> bool:
    """Whether a `try` is there to find out if a name exists. A broad handler around real work is not."""
    caught = _caught_by(node)
    small = (node.body[-1].end_lineno or 0) - node.body[0].lineno < 5
    return bool(caught & _ABSENCE_ERRORS) or (small and bool(caught & {"Exception", "BaseException"}))


class _Scanner:
    def __init__(self, aliases: dict[str, str]) -> None:
        self.result = Scan(aliases=dict(aliases))
        self.scope = self.result.aliases
        self.guarded = False
        self.latest_call: ast.Call | None = None
        self.catches_type_errors = False
        self.probed: set[str] = set()  # as with `hasattr`: the source may use these anywhere, having asked
        # A function's body sees the names that its enclosing scope ends up with, so it waits its turn.
        self.waiting: list[tuple[ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, dict[str, str], bool]] = []

    def run(self, tree: ast.Module) -> Scan:
        self.visit_all(tree.body)
        for function, outer, self.guarded in self.waiting:  # noqa: B020
            parameters = {node.arg for node in ast.iter_child_nodes(function.args) if isinstance(node, ast.arg)}
            self.scope = {name: dotted for name, dotted in outer.items() if name not in parameters}
            self.visit_all(function.body if isinstance(function.body, list) else [function.body])
        if prefixes := tuple(f"{name}." for name in self.probed):
            self.result.uses = [
                use._replace(guarded=True) if f"{use.name}.".startswith(prefixes) else use for use in self.result.uses
            ]
        return self.result

    def visit_all(self, nodes: list, guarded: bool = False) -> None:
        before = self.guarded
        self.guarded |= guarded
        for node in nodes:
            self.visit(node)
        self.guarded = before

    def dotted(self, node: ast.AST) -> str | None:
        attributes = []
        while isinstance(node, ast.Attribute):
            attributes.append(node.attr)
            node = node.value
        if isinstance(node, ast.Name) and node.id in self.scope:
            return ".".join([self.scope[node.id], *reversed(attributes)])
        return None

    def use_of(self, name: str, node: ast.expr | ast.alias) -> Use:
        call = self.latest_call if self.latest_call and self.latest_call.func is node else None
        keywords = [each.arg for each in call.keywords if each.arg] if call and not self.catches_type_errors else []
        return Use(name, node.lineno, self.guarded, call is not None, tuple(keywords))

    def visit(self, node: ast.AST) -> None:
        _VISITORS.get(type(node), _Scanner.children)(self, node)

    def children(self, node: ast.AST) -> None:
        for value in vars(node).values():
            for child in value if type(value) is list else (value,):
                if isinstance(child, ast.AST):
                    self.visit(child)

    def name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Store):
            self.scope.pop(node.id, None)
        elif self.latest_call and self.latest_call.func is node and node.id in self.scope:
            self.result.bare_calls.append(self.use_of(self.scope[node.id], node))

    def attribute(self, node: ast.Attribute) -> None:
        if (name := self.dotted(node)) is None:
            self.visit(node.value)
        elif isinstance(node.ctx, ast.Load):
            self.result.uses.append(self.use_of(name, node))
        else:
            self.result.assigned.add(name)

    def call(self, node: ast.Call) -> None:
        if self.dotted(node.func) in ("sys.path.insert", "sys.path.append"):
            constants = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
            texts = [value for value in constants if isinstance(value, str)]
            self.result.added_paths += texts
            if node.args and not isinstance(node.args[-1], ast.Constant):  # guess this folder or its parent
                self.result.added_paths += [f"../{text.lstrip('/')}" for text in texts] or [".", ".."]
        elif (getattr(node.func, "id", None), len(node.args)) in (("hasattr", 2), ("getattr", 3)):
            self.probe(node.args[0], node.args[1])
        self.latest_call = node
        self.visit_all([node.func, *node.args, *node.keywords])

    def comparison(self, node: ast.Compare) -> None:
        """`"name" in dir(tf)` is a probe too, as are its forms with `vars` and `__dict__`."""
        if isinstance(node.ops[0], (ast.In, ast.NotIn)):
            match node.comparators[0]:
                case ast.Call(ast.Name("dir" | "vars"), [holder]) | ast.Attribute(holder, "__dict__"):
                    self.probe(holder, node.left)
        self.children(node)

    def probe(self, holder: ast.expr, name: ast.expr) -> None:
        if (module := self.dotted(holder)) and isinstance(name, ast.Constant) and isinstance(name.value, str):
            self.probed.add(f"{module}.{name.value}")

    def function(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> None:
        self.visit_all([*getattr(node, "decorator_list", ()), node.args])
        self.waiting.append((node, self.scope, self.guarded))
        self.scope.pop(getattr(node, "name", ""), None)

    def branches(self, node: ast.If | ast.IfExp) -> None:
        words = " ".join(getattr(each, "id", "") or getattr(each, "attr", "") for each in ast.walk(node.test)).lower()
        first_import = len(self.result.imports)
        self.visit_all(list(ast.iter_child_nodes(node)), any(word in words for word in _VERSION_TESTS))
        if any(self.dotted(each) in _TENSORFLOW_VERSIONS for each in ast.walk(node.test)):
            self.result.versioned.update(self.result.imports[first_import:])

    def class_body(self, node: ast.ClassDef) -> None:
        """What a class binds is not in scope outside it, nor in its methods."""
        outer, first_method = self.scope, len(self.waiting)
        self.scope = dict(outer)
        self.visit_all(list(ast.iter_child_nodes(node)))
        self.waiting[first_method:] = [(method, outer, guarded) for method, _, guarded in self.waiting[first_method:]]
        self.scope = outer
        outer.pop(node.name, None)

    def try_block(self, node: ast.Try) -> None:
        probe, before = _is_probe(node), self.catches_type_errors
        self.catches_type_errors |= "TypeError" in _caught_by(node)
        self.visit_all(node.body, probe)
        tried = dict(self.scope)
        self.visit_all(node.handlers, probe)
        self.catches_type_errors = before
        self.scope.update(tried)  # the first choice of a name stands, not its fallback
        self.visit_all(node.orelse + node.finalbody)

    def assign(self, node: ast.Assign) -> None:
        name = self.dotted(node.value)
        self.visit_all([node.value, *node.targets])
        for target in node.targets:
            if name and isinstance(target, ast.Name):
                self.scope[target.id] = name

    def imports(self, node: ast.Import | ast.ImportFrom) -> None:
        package = ""
        if isinstance(node, ast.ImportFrom):
            package = "." * node.level + (f"{node.module}." if node.module else "")
        for alias in node.names:
            name = package + alias.name
            self.result.imports.append(name)
            if alias.name == "*":
                self.scope.setdefault("tf", f"{package}tf")  # much code gets `tf` from a star import
            elif package or alias.asname:
                self.scope[alias.asname or alias.name] = name
            else:
                top = name.partition(".")[0]
                self.scope[top] = top
            self.result.uses.append(self.use_of(name.removesuffix(".*") or ".", alias))


_VISITORS: dict[type, Callable[[_Scanner, Any], None]] = {
    ast.Assign: _Scanner.assign,
    ast.Attribute: _Scanner.attribute,
    ast.Call: _Scanner.call,
    ast.ClassDef: _Scanner.class_body,
    ast.Compare: _Scanner.comparison,
    ast.Constant: lambda scanner, node: None,
    ast.Name: _Scanner.name,
    ast.Try: _Scanner.try_block,
    **dict.fromkeys((ast.If, ast.IfExp), _Scanner.branches),
    **dict.fromkeys((ast.Import, ast.ImportFrom), _Scanner.imports),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda), _Scanner.function),
}


def tensorflow_name(name: str) -> str | None:
    """What follows `tensorflow.` in a dotted name, or None if it is not TensorFlow's."""
    top, _, rest = name.partition(".")
    return rest if top == "tensorflow" and rest else None
