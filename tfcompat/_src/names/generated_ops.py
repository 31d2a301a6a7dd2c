"""TensorFlow's generated function for each op: in `tf.raw_ops`, in its `gen_*` module, and wherever that is passed on.

The records list all of TensorFlow's ops, so a new kernel appears in the right modules by itself.
"""

from __future__ import annotations

import functools
import keyword
import operator
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from tfcompat._src.names import records, table

if TYPE_CHECKING:
    import inspect

    from tfcompat._src.graph.registry import Op

_RAW_OPS = ("v2.raw_ops", "v1.raw_ops")


def modules() -> dict[str, list[str]]:
    """The generated names of each private module, by table path."""
    return records.read("generated_ops.txt")


def _folded(name: str) -> str:
    """The same for an op and its function: `MatMul` and `mat_mul`, `Abs` and `_abs`."""
    return name.lower().replace("_", "")


@functools.cache
def _ops() -> dict[str, Op]:
    from tfcompat._src.graph import op_table  # slow, and most programs never need it

    return {_folded(name): op for name, op in op_table.all_ops().items()}


def find(path: str, name: str) -> Callable[..., object] | None:
    """The generated function `name` of the namespace at `path`, if TensorFlow has it there and we have its op."""
    names = modules().get(path, [])
    if not names and path not in _RAW_OPS:
        return None
    # Before TensorFlow 1.7 many functions of the gen_* modules began with an underscore.
    is_listed = name in names or (".gen_" in path and name.removeprefix("_") in names)
    if not (is_listed or name[0].isupper()) or (op := _ops().get(_folded(name))) is None:
        return None
    if is_listed or (op.name == name and (path in _RAW_OPS or _folded(name) in map(_folded, names))):
        return function_of(op)
    return None


def names_in(path: str) -> list[str]:
    return [name for name in modules().get(path, []) if _folded(name) in _ops()] if ".gen_" in path else []


@functools.cache
def function_of(op: Op) -> Callable[..., object]:
    """`op` with the parameters of TensorFlow's function for it. Most ops have them, and are returned themselves."""
    import inspect  # slow for `import tfcompat`

    recorded = records.read("generated_parameters.txt").get(op.name)
    listed = recorded or [name for name in op.parameter_names[:-1] if not name.startswith("_")]
    ours = {each.partition("=")[0]: each.rpartition("=")[2] for each in listed} | {"name": "name"}

    def function(*args: object, **kwargs: object) -> object:
        given = dict(zip(ours.values(), args))
        named = {ours.get(key, key): value for key, value in kwargs.items()}
        if len(args) > len(ours) or given.keys() & named.keys():
            raise TypeError(f"{op.name}() takes each of these arguments once: {', '.join(ours)}")
        return op(**given, **named)  # type: ignore[arg-type]

    _name_after(op, function)
    shown = function if recorded else op
    parameters = [_parameter(op, *pair) for pair in ours.items()]
    required = max((i for i, each in enumerate(parameters) if each.default is each.empty), default=0)
    parameters[:required] = [each.replace(default=each.empty) for each in parameters[:required]]
    vars(shown)["__signature__"] = signature = inspect.Signature(parameters)
    public = records.read("dispatching_ops.txt").get(op.name)
    return _dispatching(shown, op, signature, public[0]) if public else shown


def _dispatching(
    plain: Callable[..., object], op: Op, signature: inspect.Signature, public: str
) -> Callable[..., object]:
    """In TensorFlow this op's function is the public one, so what it refuses goes to that one's overloads."""
    from tfcompat._src.graph import overloads  # loaded with `op`

    table.load()
    path, _, name = f"v2.{public}".rpartition(".")
    if (target := table.NAMES.get(path, {}).get(name)) is None:
        return plain
    is_the_public_one = target.module == "tfcompat._src.graph.raw"

    def function(*args: object, **kwargs: object) -> object:
        try:
            return plain(*args, **kwargs)
        except (TypeError, ValueError):
            if is_the_public_one:
                raise
            given, api = signature.bind(*args, **kwargs), operator.attrgetter(public)(sys.modules["tfcompat"])
            if (result := overloads.ask(api, *given.args, **given.kwargs)) is NotImplemented:
                raise
            return result

    _name_after(op, function)
    vars(function).update(__signature__=signature, _tf_api_names=(public,) * is_the_public_one)
    return overloads.overloadable_on_failure(function) if is_the_public_one else function


def unpickled(name: str) -> Callable[..., object]:
    """What a pickle of release 2a08c69 means by an op's name: `tf.raw_ops` held the bare ops then."""
    op = _ops()[_folded(name)]
    return function_of(op) if name in records.read("dispatching_ops.txt") else op


def _name_after(op: Op, function: Callable[..., object]) -> None:
    function.__name__, function.__doc__ = op.name, op.__doc__
    function.__module__, function.__qualname__ = "tfcompat.raw_ops", op.name  # for pickles


def _parameter(op: Op, shown: str, ours: str) -> inspect.Parameter:
    import inspect

    from tfcompat._src.graph.signature import REQUIRED  # loaded with `op`

    default = None if ours == "name" else op.attrs[ours].default if ours in op.attrs else REQUIRED
    return inspect.Parameter(
        shown + "_" * keyword.iskeyword(shown),
        inspect.Parameter.POSITIONAL_OR_KEYWORD,
        default=inspect.Parameter.empty if default is REQUIRED else default,
    )
