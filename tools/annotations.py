"""The share of annotations that are `Any`, or a name for it: python tools/annotations.py [FOLDER...]"""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "tfcompat" / "_src"


def _annotations(tree: ast.AST) -> Iterator[ast.expr]:
    for node in ast.walk(tree):
        for field in ("annotation", "returns"):
            if (found := getattr(node, field, None)) is not None:
                yield found


def _is_any(node: ast.expr, aliases: set[str]) -> bool:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value in aliases
    if isinstance(node, ast.BinOp):
        return _is_any(node.left, aliases) or _is_any(node.right, aliases)
    if isinstance(node, ast.Subscript) and ast.unparse(node.value) == "Annotated":
        return _is_any(node.slice.elts[0], aliases)
    return isinstance(node, ast.Name | ast.Attribute) and ast.unparse(node) in aliases


def shares() -> dict[Path, tuple[int, int]]:
    """For each file, how many of its annotations are `Any`, and how many it has."""
    trees = {path.relative_to(SOURCE): ast.parse(path.read_bytes()) for path in SOURCE.rglob("*.py")}
    aliases = {"Any", "typing.Any"}
    for statement in (each for tree in trees.values() for each in tree.body):
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value and _is_any(statement.value, aliases):
            aliases.add(ast.unparse(getattr(statement, "target", None) or statement.targets[0]))
    found = {path: [_is_any(each, aliases) for each in _annotations(tree)] for path, tree in trees.items()}
    return {path: (sum(flags), len(flags)) for path, flags in found.items()}


def share_of(counts: dict[Path, tuple[int, int]], folder: str = "") -> tuple[int, int]:
    inside = [pair for path, pair in counts.items() if path.is_relative_to(folder)]
    return sum(vague for vague, _ in inside), sum(total for _, total in inside)


if __name__ == "__main__":
    counts = shares()
    for folder in sys.argv[1:] or [*sorted({path.parts[0] for path in counts if len(path.parts) > 1}), ""]:
        vague, total = share_of(counts, folder)
        print(f"{folder or 'all':24}{vague:6} of {total:6}  {vague / max(total, 1):6.1%}")
