"""Ops that call back into the program's Python functions."""

import itertools
import weakref
from collections.abc import Sequence
from typing import Any

from tfcompat._src.graph.gradient_tools import Grads
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.registry import Op, op
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array
from tfcompat._src.types.dtypes import DType

# A node names its function by a token. The node's binding keeps the function alive.
callbacks: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
_serial_numbers = itertools.count()
_REPORTED_AS = (
    ((ValueError, TypeError), errors.InvalidArgumentError),
    (StopIteration, errors.OutOfRangeError),
    (MemoryError, errors.ResourceExhaustedError),
    (NotImplementedError, errors.UnimplementedError),
)


def register(callback: object) -> str:
    token = f"pyfunc_{next(_serial_numbers)}"
    callbacks[token] = callback
    return token


def as_op_error(error: Exception) -> errors.OpError:
    """What TensorFlow raises when a callback raises `error`."""
    if isinstance(error, errors.OpError):
        return error
    kind = next((kind for causes, kind in _REPORTED_AS if isinstance(error, causes)), errors.UnknownError)
    reported = kind(None, None, f"{type(error).__name__}: {error}")
    reported.__cause__ = error
    return reported


def _call(input: list[Array], *, token: str, Tout: Sequence[DType]) -> list[Array]:
    try:
        if (callback := callbacks.get(token)) is None:
            raise ValueError(f"Could not find callback with key={token}: a saved graph does not hold Python functions.")
        return callback(input)  # type: ignore[no-any-return]
    except Exception as error:
        raise as_op_error(error)  # noqa: B904 - it sets the cause


def _define(name: str, more_attrs: str = "", stateful: bool = True) -> Op:
    attrs = f"Tin: list(type); Tout: list(type){more_attrs}"
    return op(
        name=name,
        inputs="input: Tin",
        outputs="output: Tout",
        attrs=attrs,
        host=True,
        stateful=stateful,
        exact=True,
        calls_python=True,
    )(_call)


PyFunc = _define("PyFunc").no_gradient()
PyFuncStateless = _define("PyFuncStateless", stateful=False).no_gradient()
EagerPyFunc = _define("EagerPyFunc", "; is_async: bool = False")


@EagerPyFunc.gradient
def _(node: Operation, *grads: Tensor | None) -> Grads:
    return callbacks[node.attrs["token"]].gradient(node, grads)  # type: ignore[no-any-return]
