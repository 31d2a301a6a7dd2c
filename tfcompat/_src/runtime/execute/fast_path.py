"""`TFE_Py_FastPathExecute`: an op by name, then its inputs, then attribute names and values in turn."""

from collections.abc import Callable, Sequence
from typing import Any

from tfcompat._src.graph import context, dispatch, op_table, scopes
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import errors, nest


def execute_2018(*args: Any) -> Tensor | list[Tensor] | None:
    """(context handle, device name, op name, name, callbacks, inputs..., attributes...)"""
    _require_length(args, 5)
    return _execute(args, 5, args[1], args[2], args[4] or ())


def execute(*args: Any) -> Tensor | list[Tensor] | None:
    """(context, op name, name, inputs..., attributes...)"""
    _require_length(args, 3)
    return _execute(args, 3, None, args[1], ())


def _require_length(args: Sequence[object], fixed: int) -> None:
    if len(args) < fixed:
        raise ValueError(f"There must be at least {fixed} items in the input tuple.")


def _execute(
    args: Sequence[Any], fixed: int, device: str | None, op_name: object, callbacks: Sequence[Callable[..., object]]
) -> Tensor | list[Tensor] | None:
    if not isinstance(op_name, str):
        raise TypeError(f"expected a string for op_name, got {type(op_name).__name__} instead")
    if (op := op_table.find(op_name)) is None:
        raise errors.NotFoundError(None, None, f"Op type not registered '{op_name}'")
    end = fixed + len(op.inputs)
    if len(args) < end:
        raise ValueError(f"Tuple size smaller than intended. Expected to be at least {end}, was {len(args)}")
    if (len(args) - end) % 2:
        raise ValueError("The attributes must be pairs of a name and a value.")
    inputs, attrs = args[fixed:end], dict(zip(args[end::2], args[end + 1 :: 2]))
    with context.eager_mode(), scopes.device(device or context.state.device or None):
        results = dispatch.apply(op, inputs, attrs)
    for callback in callbacks:
        callback(op_name, nest.flatten(inputs), args[end:], nest.flatten(results), args[fixed - 2])
    return list(results) if isinstance(results, tuple) else results
