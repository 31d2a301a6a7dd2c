"""Rewrites the expressions that Python 3 would give another meaning into calls of `runtime`."""

import ast
import copy

from tfcompat._src.cli.python2 import dictionaries, methods

RUNTIME = "_python2_"  # the global by which translated code reaches `runtime`
_ORDERINGS = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"}
_ON_TEXT = {ast.Eq: "eq", ast.NotEq: "ne", ast.In: "is_in", ast.NotIn: "is_not_in"}
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def _runtime(name: str) -> ast.Attribute:
    return ast.Attribute(ast.Name(RUNTIME, ast.Load()), name, ast.Load())


def _call(name: str, arguments: list[ast.expr], place: ast.expr | ast.stmt) -> ast.Call:
    return ast.copy_location(ast.Call(_runtime(name), arguments, []), place)


def _is_literal(node: ast.expr, kinds: type | tuple[type, ...]) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, kinds)


def _names(node: ast.AST) -> list[ast.Name]:
    return [each for each in ast.walk(node) if isinstance(each, ast.Name)]


def _in_order(node: ast.expr) -> ast.expr:
    is_known = isinstance(node, (ast.List, ast.Tuple, ast.ListComp, ast.GeneratorExp, ast.Constant))
    return node if is_known else _call("in_order", [node], node)


def _consumer_name(function: ast.expr) -> str | None:
    """The last name of a function that can be looked up twice."""
    owner = function
    while isinstance(owner, ast.Attribute):
        owner = owner.value
    if not isinstance(owner, (ast.Name, ast.Constant)):
        return None
    return getattr(function, "attr", None) or getattr(function, "id", None)


def _own_nodes(scope: ast.AST) -> list[ast.AST]:
    """The nodes of a function or module, down to the first comprehension, function or class on each path."""
    found = list(ast.iter_child_nodes(scope))
    for node in found:
        if not isinstance(node, (*_COMPREHENSIONS, ast.FunctionDef, ast.Lambda, ast.ClassDef)):
            found += ast.iter_child_nodes(node)
    return found


def _leak_loop_variables(scope: ast.AST) -> None:
    """A list comprehension's variables outlived it. That is kept where the next use of the name reads it."""
    nodes = _own_nodes(scope)
    names = sorted((each for each in nodes if isinstance(each, ast.Name)), key=lambda x: (x.lineno, x.col_offset))
    for node in (each for each in nodes if isinstance(each, ast.ListComp)):
        end = (node.end_lineno or 0, node.end_col_offset or 0)
        inner = (each for each in ast.walk(node) if isinstance(each, _COMPREHENSIONS) and each is not node)
        rebound = {name.id for each in inner for loop in each.generators for name in _names(loop.target)}
        for loop in node.generators:
            for target in _names(loop.target):
                later = (each for each in names if each.id == target.id and (each.lineno, each.col_offset) >= end)
                if target.id not in rebound and isinstance(next(later, target).ctx, ast.Load):
                    own, target.id = target.id, f"{RUNTIME}{target.id}"
                    binding = ast.NamedExpr(ast.Name(own, ast.Store()), ast.Name(target.id, ast.Load()))
                    loop.ifs.insert(0, ast.List([binding], ast.Load()))


def _share_class_variables(cls: ast.ClassDef) -> None:
    """A list comprehension saw the variables of the class around it. Only its first iterable still does."""
    nodes = _own_nodes(cls)
    stores = [each for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)]
    for node in (each for each in nodes if isinstance(each, ast.ListComp)):
        earlier = {each.id for each in stores if each.lineno < node.lineno}
        if shared := sorted(earlier & {each.id for each in _names(node)}):
            targets = ast.Tuple([ast.Name(name, ast.Store()) for name in shared], ast.Store())
            values = ast.Tuple([ast.Name(name, ast.Load()) for name in shared], ast.Load())
            node.generators.insert(0, ast.comprehension(targets, ast.List([values], ast.Load()), [], 0))


class _Rewriter(ast.NodeTransformer):
    def __init__(self, tree: ast.Module) -> None:
        imports = (each for each in tree.body if isinstance(each, ast.ImportFrom) and each.module == "__future__")
        self.future = {alias.name for each in imports for alias in each.names}
        self.bound = {name.id for name in _names(tree) if isinstance(name.ctx, ast.Store)}
        self.bound |= {each.name for each in ast.walk(tree) if isinstance(each, ast.FunctionDef)}

    def is_old_division(self, operator: ast.operator) -> bool:
        return isinstance(operator, ast.Div) and "division" not in self.future

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        operands = [node.left, node.right]
        if self.is_old_division(node.op) and not any(_is_literal(each, float) for each in operands):
            return _call("divide", operands, node)
        if isinstance(node.op, ast.Mod) and not _is_literal(node.right, (int, float)):
            return _call("modulo", operands, node)
        if isinstance(node.op, ast.Add) and any(_is_literal(each, (str, bytes)) for each in operands):
            return _call("add", operands, node)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        self.generic_visit(node)
        if not self.is_old_division(node.op) or _is_literal(node.value, float):
            return node
        if isinstance(node.target, ast.Subscript):  # the index is evaluated once
            key = ast.Subscript(_runtime("KEY"), node.target.slice, ast.Load())
            return ast.copy_location(ast.Expr(_call("divide_item", [node.target.value, key, node.value], node)), node)
        old = copy.deepcopy(node.target)
        old.ctx = ast.Load()
        return ast.copy_location(ast.Assign([node.target], _call("divide_in_place", [old, node.value], node)), node)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        match node:
            case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[ast.Call(ast.Attribute(owner, view), [], [])]):
                if view in ("keys", "values"):  # often in a loop, and the order is of no use
                    node.comparators = [_call("members", [owner, ast.Constant(view)], node)]
        self.generic_visit(node)
        operands, kind = [node.left, *node.comparators], type(node.ops[0])
        is_of_numbers = any(_is_literal(each, (int, float)) for each in operands)
        name = _ORDERINGS.get(kind) or (None if is_of_numbers else _ON_TEXT.get(kind))
        return _call(name, operands, node) if name and len(operands) == 2 else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        is_message = node.attr == "message" and isinstance(node.ctx, ast.Load)
        return _call("message_of", [node.value], node) if is_message else node

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        self.generic_visit(node)
        if node.name:  # Python 3 deletes the name after the block
            kept = ast.Assign([ast.Name(node.name, ast.Store())], ast.Name(f"{RUNTIME}error", ast.Load()))
            node.name, node.body = f"{RUNTIME}error", [ast.copy_location(kept, node), *node.body]
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.stmt:
        self.generic_visit(node)
        if any(isinstance(each, ast.Yield) for each in _own_nodes(node)):  # StopIteration from inside ended it
            handler = ast.ExceptHandler(ast.Name("StopIteration", ast.Load()), None, [ast.Return(None)])
            start = int(ast.get_docstring(node) is not None)
            node.body[start:] = [ast.copy_location(ast.Try(node.body[start:], [handler], [], []), node.body[start])]
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        function = node.func
        for at in dictionaries.consumed(_consumer_name(function), len(node.args)):
            if not isinstance(node.args[at], ast.Starred):
                node.args[at] = _call("argument_of", [copy.deepcopy(function), node.args[at]], node.args[at])
        if isinstance(function, ast.Attribute) and function.attr in methods.NAMES:
            node.func = _call("method", [function.value, ast.Constant(function.attr)], function)
        elif isinstance(function, ast.Name) and function.id == "str" and "str" not in self.bound:
            node.func = _runtime("to_str")
        elif isinstance(function, ast.Name) and function.id == "print":
            node.func = _runtime("print_function" if "print_function" in self.future else "print_statement")
        return node

    def visit_For(self, node: ast.For) -> ast.stmt:
        function = getattr(node.iter, "func", None)
        if isinstance(function, ast.Name) and function.id == "range" and not {"range", "xrange"} & self.bound:
            function.id = "xrange"  # the same, but AutoGraph knows it, and no list is made
        self.generic_visit(node)
        node.iter = _in_order(node.iter)
        return node

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        self.generic_visit(node)
        node.iter = _in_order(node.iter)
        return node

    def visit_Starred(self, node: ast.Starred) -> ast.expr:
        self.generic_visit(node)
        node.value = _in_order(node.value)
        return node

    def visit_Dict(self, node: ast.Dict) -> ast.expr:
        self.generic_visit(node)
        return _call("literal", [node], node) if len(node.keys) >= dictionaries.LONG_LITERAL else node

    def visit_Set(self, node: ast.Set) -> ast.expr:
        self.generic_visit(node)
        return _call("OldSet", [ast.List(node.elts, ast.Load())], node)

    def visit_SetComp(self, node: ast.SetComp) -> ast.expr:
        self.generic_visit(node)
        return _call("OldSet", [ast.GeneratorExp(node.elt, node.generators)], node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.stmt:
        self.generic_visit(node)
        _share_class_variables(node)
        for each in node.body:
            if isinstance(each, ast.Assign) and getattr(each.targets[0], "id", None) == "__metaclass__":
                node.keywords = [ast.keyword("metaclass", each.value)]
        node.decorator_list.append(_runtime("with_special_methods"))
        return node


def keep(tree: ast.Module) -> ast.Module:
    """Changes a tree so that Python 3 does with it what Python 2 did."""
    for scope in [tree, *(each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef))]:
        _leak_loop_variables(scope)
    return ast.fix_missing_locations(_Rewriter(tree).visit(tree))
