"""What a program's command-line options are by default, and which branches those defaults do not take."""

import ast
from collections.abc import Iterable, Iterator

_SWITCHES = {"store_true": False, "store_false": True}
_HOLDERS = ("flag", "arg", "opt")  # as in `FLAGS.mode`, `self.args.mode` and `options.mode`


def _declared(tree: ast.Module) -> Iterator[tuple[str, object]]:
    """The options of absl's and argparse's calls. A default that is no constant is given as its node."""
    for call in ast.walk(tree):
        if not isinstance(call, ast.Call):
            continue
        function = getattr(call.func, "attr", getattr(call.func, "id", ""))
        given = [each.value if isinstance(each, ast.Constant) else each for each in call.args]
        named = {
            each.arg: each.value.value if isinstance(each.value, ast.Constant) else each.value for each in call.keywords
        }
        if function.startswith("DEFINE_") and given:
            yield str(given[0]), given[1] if len(given) > 1 else named.get("default", call)
        elif function == "add_argument" and (long := [each for each in map(str, given) if each.startswith("--")]):
            default = named.get("default", _SWITCHES.get(str(named.get("action"))))
            name = str(named.get("dest", long[0][2:].replace("-", "_")))
            yield name, call if named.get("required") else default


def defaults(trees: Iterable[ast.Module]) -> dict[str, object]:
    """Each option that has one constant default in all of these files."""
    found: dict[str, set[object]] = {}
    for tree in trees:
        for name, default in _declared(tree):
            found.setdefault(name, set()).add(default)
    alone = {name: values.pop() for name, values in found.items() if len(values) == 1}
    return {name: default for name, default in alone.items() if not isinstance(default, ast.AST)}


def _outcome(test: ast.expr, options: dict[str, object]) -> bool | None:
    """None where the defaults do not settle it."""
    match test:
        case ast.UnaryOp(ast.Not(), inner):
            return None if (outcome := _outcome(inner, options)) is None else not outcome
        case ast.BoolOp(op, parts):
            decisive = isinstance(op, ast.Or)
            outcomes = {_outcome(part, options) for part in parts}
            return decisive if decisive in outcomes else None if None in outcomes else not decisive
        case ast.Compare(ast.Attribute() as left, [ast.Eq() | ast.NotEq() as op], [ast.Constant(value)]):
            return (options[left.attr] == value) == isinstance(op, ast.Eq) if _is_option(left, options) else None
        case ast.Attribute() if _is_option(test, options):
            return bool(options[test.attr])
    return None


def _is_option(node: ast.Attribute, options: dict[str, object]) -> bool:
    return node.attr in options and any(word in ast.unparse(node.value).lower() for word in _HOLDERS)


def is_off_by_default(tree: ast.Module, line: int, options: dict[str, object]) -> bool:
    """Whether a line is in a branch that only another value of some option takes."""
    for node in ast.walk(tree):
        if isinstance(node, ast.If) and (outcome := _outcome(node.test, options)) is not None:
            skipped = node.orelse if outcome else node.body
            if skipped and skipped[0].lineno <= line <= (skipped[-1].end_lineno or 0):
                return True
    return False
