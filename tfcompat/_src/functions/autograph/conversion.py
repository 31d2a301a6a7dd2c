"""Which functions AutoGraph rewrites, and how much of each.

A function with no control flow only has its calls routed back here, which is quick and needs no analysis.
"""

from __future__ import annotations

import ast
import functools
import inspect
import os
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any

from tfcompat._src.functions.autograph import source
from tfcompat._src.functions.autograph.options import Feature, Features, Options, current, status
from tfcompat._src.functions.autograph.source import RUNTIME
from tfcompat._src.graph import context
from tfcompat._src.graph.tensor import TensorLike
from tfcompat._src.types.shapes import ShapeLike
from tfcompat._src.util import logs

_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_OURS = frozenset({"tfcompat", "tensorflow"})
_LEFT_ALONE = _OURS | frozenset(
    """tensorflow_probability keras tf_keras numpy scipy pandas matplotlib PIL jax jaxlib
    absl google wrapt mock pytest _pytest ipdb""".split()
)
_CONTROL_FLOW = (ast.If, ast.IfExp, ast.For, ast.While, ast.BoolOp, ast.Not)
_GENERATOR = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class _RouteCalls(ast.NodeTransformer):
    """`f(x)` becomes `ag__.callee(f)(x)`, so that the call still happens in the user's frame."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if not (isinstance(node.func, ast.Attribute) and getattr(node.func.value, "id", None) == RUNTIME):
            callee = ast.Attribute(ast.Name(RUNTIME, ast.Load()), "callee", ast.Load())
            node.func = ast.copy_location(ast.Call(callee, [node.func], []), node.func)
        return node


def _needs_analysis(tree: ast.AST, features: frozenset[str]) -> bool:
    return bool(features) or any(
        isinstance(node, _CONTROL_FLOW) or (isinstance(node, ast.Compare) and len(node.ops) > 1)
        for node in ast.walk(tree)
    )


def rewritten_tree(function: types.FunctionType, found: source.Found, features: frozenset[str]) -> ast.FunctionDef:
    tree = source.bare_copy(found.node)
    # One of our own wrappers around a user's function only has to pass the conversion on.
    if _needs_analysis(tree, features) and not function.__code__.co_filename.startswith(_PACKAGE):
        from tfcompat._src.functions.autograph import malt_adapter

        try:
            tree = malt_adapter.rewrite_control_flow(tree, found.class_name, features)
        except Exception as error:  # malt fails in many ways on syntax that it does not know
            _warn(function, error)
            tree = source.bare_copy(found.node)
    return _RouteCalls().visit(tree)  # type: ignore[no-any-return]


def _warn(function: types.FunctionType, cause: Exception) -> None:
    logs.get_logger().warning(
        f"AutoGraph could not transform {function} and will run its control flow as it is. Cause: {cause}. "
        "To silence this warning, decorate the function with @tf.autograph.experimental.do_not_convert"
    )


_rewritten: dict[tuple[Any, ...], types.CodeType | None] = {}


def _rewritten_code(function: types.FunctionType, features: frozenset[str]) -> types.CodeType | None:
    code = function.__code__
    key = code, code.co_filename, features
    if key not in _rewritten:
        found, result = source.find_definition(code, function.__globals__), None
        if found is not None and any(
            isinstance(each, (ast.Call, ast.Assert, ast.Compare, *_CONTROL_FLOW)) for each in ast.walk(found.node)
        ):
            try:
                result = source.compiled(rewritten_tree(function, found, features), found.class_name, code)
            except SyntaxError as error:
                _warn(function, error)
        _rewritten[key] = result
    return _rewritten[key]


def _is_users(function: types.FunctionType, requested: bool) -> bool:
    """Goes by `__module__`, which a decorator takes over from the function that it wraps."""
    code, root = function.__code__, (function.__module__ or "").partition(".")[0]
    if root in (_OURS if requested else _LEFT_ALONE) or code.co_flags & _GENERATOR or RUNTIME in code.co_freevars:
        return False
    if root in sys.stdlib_module_names and code.co_filename.startswith((_STANDARD_LIBRARY, "<")):
        return False
    return not hasattr(function, "autograph_info__")


@functools.cache
def _runtime() -> types.SimpleNamespace:
    """What rewritten code sees as `ag__`: the operators, and `callee`, which converts what that code calls."""
    from tfcompat._src.functions.autograph import builtins, operators  # they load all of control flow

    def callee(function: Callable[..., Any]) -> Callable[..., Any]:
        if type(function) is types.BuiltinFunctionType or type(function) is type:
            return builtins.overload_of(function)
        options = current.options
        return converted(function) if options is not None and options.recursive else function

    public = {name: value for name, value in vars(operators).items() if not name.startswith("_")}
    return types.SimpleNamespace(**public, callee=callee)


def converted(function: Any, requested: bool = False) -> Callable[..., Any]:
    """What to call in place of `function`: itself, unless it is the user's and conversion is on.

    A library's function counts as the user's if it was `requested`, by being handed to `tf.function`.
    """
    options, kind = current.options, type(function)
    if options is None:
        return function
    if kind is types.FunctionType:
        code = _rewritten_code(function, options.features) if _is_users(function, requested) else None
        if code is None:
            return function
        return source.with_code(function, code, _runtime())
    if kind is types.MethodType:
        inner = converted(function.__func__, requested)
        return function if inner is function.__func__ else types.MethodType(inner, function.__self__)
    if kind is functools.partial:
        return functools.partial(converted(function.func, requested), *function.args, **function.keywords)
    call = next((vars(base)["__call__"] for base in kind.__mro__ if "__call__" in vars(base)), None)
    if type(call) is types.FunctionType and not isinstance(function, type) and (inner := converted(call)) is not call:
        return types.MethodType(inner, function)
    return function


def _running_with(options: Options | bool | None, function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*args: object, **kwargs: object) -> Any:
        with status(options):
            return converted(function)(*args, **kwargs)

    vars(wrapper)["autograph_info__"] = None
    return wrapper


def do_not_convert(func: Callable[..., Any] | None = None) -> Callable[..., Any]:
    """Decorator: the function, and all that it calls, runs as it is written."""
    return do_not_convert if func is None else _running_with(None, func)


def convert(
    recursive: bool = False, optional_features: Features = None, user_requested: bool = True
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Decorator: the function is converted whenever it is called."""
    return functools.partial(_running_with, Options(Feature.as_set(optional_features), recursive))


def control_status_ctx() -> types.SimpleNamespace:
    """The present setting, to give to `tf_convert` later."""
    return types.SimpleNamespace(options=current.options, forbidden=current.forbidden)


def tf_convert(
    f: Callable[..., Any], ctx: types.SimpleNamespace, convert_by_default: bool = True, user_requested: bool = False
) -> Callable[..., Any]:
    """`f`, converted if conversion was on when `ctx` was taken, or by default if nothing had turned it off."""
    if ctx.options is not None or ctx.forbidden:
        return _running_with(ctx.options, f)
    return _running_with(convert_by_default, f)


def _found(entity: types.FunctionType) -> source.Found:
    found = source.find_definition(entity.__code__, entity.__globals__) if hasattr(entity, "__code__") else None
    if found is None:
        raise ValueError(f"AutoGraph cannot find the source of {entity}. For a tf.function, pass its python_function.")
    return found


def to_graph(
    entity: types.FunctionType, recursive: bool = True, experimental_optional_features: Features = None
) -> Callable[..., Any]:
    """The function with its control flow converted, for use while building a graph."""
    _found(entity)
    return convert(recursive, experimental_optional_features)(getattr(entity, "__func__", entity))


def to_graph_v1(
    entity: types.FunctionType,
    recursive: bool = True,
    arg_values: object = None,
    arg_types: object = None,
    experimental_optional_features: Features = None,
) -> Callable[..., Any]:
    """The function with its control flow converted. `arg_values` and `arg_types` have no effect."""
    return to_graph(entity, recursive, experimental_optional_features)


def to_code_v1(
    entity: types.FunctionType,
    recursive: bool = True,
    arg_values: object = None,
    arg_types: object = None,
    indentation: str = "  ",
    experimental_optional_features: Features = None,
) -> str:
    """The source of the converted function. `arg_values`, `arg_types` and `indentation` have no effect."""
    return to_code(entity, recursive, experimental_optional_features)


def to_code(entity: types.FunctionType, recursive: bool = True, experimental_optional_features: Features = None) -> str:
    """The source of the converted function."""
    tree = rewritten_tree(entity, _found(entity), Feature.as_set(experimental_optional_features))
    tree.name = f"tf__{entity.__name__.strip('<>')}"
    return ast.unparse(ast.fix_missing_locations(tree))


def set_loop_options(
    parallel_iterations: int | None = None,
    swap_memory: bool | None = None,
    maximum_iterations: TensorLike | None = None,
    shape_invariants: Sequence[tuple[object, ShapeLike]] | None = None,
) -> None:
    """As the first statement of a loop, gives `tf.while_loop` these arguments. The rewrite reads the call."""


def trace(*args: object) -> None:
    """Prints its arguments while a function is traced, and not when its graph runs."""
    print(*args)


def set_verbosity(level: int, alsologtostdout: bool = False) -> None:
    """Accepted for TensorFlow's sake: conversion logs nothing but its warnings. `to_code` shows its result."""


context.converted.fill(converted)
