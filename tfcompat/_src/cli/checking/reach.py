"""Which lines of a program can run when it is started from its entry script.

A function or class counts as reached once reached code names it, as a variable, an attribute or a string. That errs
towards "reached", since two things may share a name.
"""

from __future__ import annotations

import ast
import collections
import dataclasses
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tfcompat._src.cli import source_scan

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
# Any other decorator may put its function in a registry, from which it is called by no name.
_PLAIN_DECORATORS = frozenset(
    """abstractmethod add_arg_scope classmethod contextmanager custom_gradient function property setter staticmethod
    wraps""".split()
)


@dataclasses.dataclass(eq=False)
class Block:
    """A module, or a part of it that runs only on some condition."""

    lines: range
    name: str | None = None  # it runs once this is named; None if it runs with the block around it
    is_for_main: bool = False  # under `if __name__ == "__main__"`
    is_class: bool = False  # it stands for the methods alone
    title: str | None = None  # of a method, even one that may be called by no name
    branches: list[range] = dataclasses.field(default_factory=list)  # the lines of its `if` statements and handlers
    mentions: set[str] = dataclasses.field(default_factory=set)
    imports: list[tuple[int, str]] = dataclasses.field(default_factory=list)  # each with its line
    inner: list[Block] = dataclasses.field(default_factory=list)

    def innermost(self, line: int) -> Block:
        found = next((block.innermost(line) for block in self.inner if line in block.lines), self)
        return self if found.is_class else found

    def is_in_branch(self, line: int) -> bool:
        return any(line in branch for branch in self.branches)


def _lines(body: list[ast.stmt]) -> range:
    return range(body[0].lineno, (body[-1].end_lineno or body[-1].lineno) + 1)


def _is_test_for_main(node: ast.AST) -> bool:
    test = node.test if isinstance(node, ast.If) else None
    is_equality = isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Eq)
    return is_equality and test is not None and "'__main__'" in ast.unparse(test)


def _for_another_backend(node: ast.AST) -> list[ast.stmt]:
    """The branch of `if K.backend() == ...` that TensorFlow does not take."""
    match node:
        case ast.If(
            test=ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq() as op], comparators=[ast.Constant(value=name)])
        ):
            if _last_name(left) in ("backend", "_BACKEND") and name in ("tensorflow", "theano", "cntk"):
                return node.orelse if (name == "tensorflow") == isinstance(op, ast.Eq) else node.body
    return []


def _last_name(node: ast.expr) -> str:
    return _last_name(node.func) if isinstance(node, ast.Call) else getattr(node, "attr", getattr(node, "id", ""))


def _needs_naming(definition: _Definition, owner: ast.AST) -> bool:
    """False for what a library or Python itself may call: special methods, overrides, and registered functions."""
    if any(_last_name(decorator) not in _PLAIN_DECORATORS for decorator in definition.decorator_list):
        return False
    if isinstance(owner, ast.ClassDef):
        is_subclass = any(_last_name(base) != "object" for base in owner.bases)
        return not (is_subclass or definition.name.startswith("__"))
    return True


def _mentioned(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute):
        return node.attr
    if isinstance(node, ast.alias):
        return node.name if node.asname else None  # importing a function does not call it, but hides its name
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and len(node.value) < 200:
        return node.value.replace(":", ".").rpartition(".")[2]
    return None


def _labels(definition: _Definition) -> list[ast.Constant]:
    """The defaults that repeat a function's name, as in `def conv(x, name="conv")`. They do not call it."""
    if isinstance(definition, ast.ClassDef):
        return []
    defaults = definition.args.defaults + definition.args.kw_defaults
    return [each for each in defaults if isinstance(each, ast.Constant) and each.value == definition.name]


def outline(trees: list[ast.Module]) -> Block:
    """The blocks of a module, or of a notebook's cells. Headers and class bodies run in the block around them."""
    module = Block(range(0))
    labels: set[ast.expr] = set()
    # Each node, the block that it runs in, the block that its definitions join, and the definition that owns it.
    pending: list[tuple[ast.AST, Block, Block, ast.AST]] = [(tree, module, module, tree) for tree in trees]
    while pending:
        node, block, holder, owner = pending.pop()
        if (name := _mentioned(node)) and node not in labels:
            block.mentions.add(name)
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            block.imports += [(node.lineno, each) for each in source_scan.scan_tree(ast.Module([node], [])).imports]
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, _Definition):
            inner = Block(_lines(node.body), node.name if _needs_naming(node, owner) else None)
            holder.inner.append(inner)
            labels.update(_labels(node))
            inner.title = node.name if isinstance(owner, ast.ClassDef) else None
            inner.is_class = isinstance(node, ast.ClassDef)
            runs_in = block if inner.is_class else inner
            pending += [(child, runs_in, inner, node) for child in node.body]
            children = [child for child in children if not isinstance(child, ast.stmt)]
        elif isinstance(node, ast.If) and _is_test_for_main(node):
            inner = Block(_lines(node.body), is_for_main=True)
            holder.inner.append(inner)
            pending += [(child, inner, inner, owner) for child in node.body]
            children = list(node.orelse)
        elif skipped := _for_another_backend(node):
            holder.inner.append(Block(_lines(skipped), "<another backend>"))
            children = [child for child in children if child not in skipped]
        elif isinstance(node, (ast.If, ast.ExceptHandler)):
            block.branches.append(_lines(node.body + getattr(node, "orelse", [])))
            if isinstance(node.body[-1], ast.Return):  # the rest of the function is its other branch
                block.branches.append(range(node.body[-1].lineno + 1, block.lines.stop))
        pending += [(child, block, holder, owner) for child in children]
    return module


class Reach:
    """The blocks that can run, of the entry files and of all that reached code imports."""

    def __init__(
        self, outlines: Callable[[Path], Block | None], imports: Callable[[Path, str], Iterable[Path]]
    ) -> None:
        self._outline_of, self._imported_in = outlines, imports
        self._reached: set[Block] = set()
        self._named: set[str] = set()
        self._needs: dict[Path, set[Path]] = collections.defaultdict(set)  # what each file imports outside any branch
        self._needed: set[Path] = set()
        self._waiting: dict[str, list[tuple[Path, Block]]] = collections.defaultdict(list)

    def start_at(self, entry: Path) -> None:
        """All of an entry file counts, since it may as well be a module that the user is asking about."""
        pending = [(entry, block) for block in filter(None, [self._outline_of(entry)])]
        for _, block in pending:
            pending += [(entry, inner) for inner in block.inner]
        while pending:
            file, block = pending.pop()
            if block not in self._reached:
                self._reached.add(block)
                pending += self._opened_by(file, block)
        needed = [entry]
        for file in needed:
            needed += self._needs.pop(file, ())
        self._needed.update(needed)

    def _opened_by(self, file: Path, block: Block) -> Iterator[tuple[Path, Block]]:
        for name in block.mentions - self._named:
            self._named.add(name)
            yield from self._waiting.pop(name, ())
        for inner in block.inner:
            if inner.name is not None and inner.name not in self._named:
                self._waiting[inner.name].append((file, inner))
            elif not inner.is_for_main:
                yield file, inner
        for line, name in block.imports:
            for imported in self._imported_in(file, name):
                if not block.is_in_branch(line):
                    self._needs[file].add(imported)
                if module := self._outline_of(imported):
                    yield imported, module

    def includes(self, file: Path, line: int) -> bool:
        module = self._outline_of(file)
        return module is None or module.innermost(line) in self._reached

    def is_optional(self, file: Path) -> bool:
        """Whether a file is imported only by way of a branch, as one of several models or backends is."""
        return file not in self._needed

    def may_skip(self, file: Path, line: int) -> bool:
        """Whether a line is in a branch, or in a method that reached code never names."""
        if (module := self._outline_of(file)) is None:
            return False
        block = module.innermost(line)
        is_unnamed = block.title is not None and block.title not in self._named and not block.title.startswith("__")
        return is_unnamed or block.is_in_branch(line)
