"""Turns what goes wrong in a kernel into TensorFlow's exception, pointing at the user's line.

Kernels and shape rules refuse bad input on purpose. Any other exception is a fault of ours, and must show as one.
"""

import linecache
import signal
import traceback
import warnings
from typing import Any

from tfcompat._src.graph.operation import Operation
from tfcompat._src.runtime.stats import counts
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import NotCompilable
from tfcompat._src.types.checks import ShapeError

DELIBERATE = (errors.OpError, ShapeError, MemoryError)
fallbacks: dict[str, BaseException] = {}  # the first unplanned one of each op


def located(error: BaseException, op_name: str, node: Operation | None) -> BaseException:
    """`error` as an OpError that names the op. One that already does, from a nested graph, is kept."""
    cause, is_fault = error.__cause__, False
    if isinstance(error, errors.OpError):
        if error.op is not None or getattr(error, "is_located", False):
            return error
        kind, message, is_fault = type(error), error.message, error.is_our_fault
    elif is_from_signal_handler(error):
        return error
    elif isinstance(error, ShapeError):
        kind, message = errors.InvalidArgumentError, error.at_run
    elif isinstance(error, MemoryError) or str(error).startswith("RESOURCE_EXHAUSTED"):  # XLA's may show late
        kind, message = errors.ResourceExhaustedError, str(error)
    else:
        kind, cause, is_fault = errors.InternalError, error, True
        message = f"tfcompat failed to run this op, which is a bug in tfcompat. {type(error).__name__}: {error}"
    if node is None:
        message = f"{message} [Op:{op_name}]"
    else:
        if node.type == "Placeholder":
            message = message.replace("placeholder tensor", f"placeholder tensor '{node.name}'")
        source = linecache.getline(node.origin.filename, node.origin.lineno).strip()
        message = f"{message}\n\t [[{{{{node {node.name}}}}}]]\n\nThe {op_name} op '{node.name}' was made at\n"
        message += f"  {node.origin}\n    {source}"
    result: Any = kind(None, node, message)
    result.is_located, result.is_our_fault = True, is_fault
    result.__cause__, result.__suppress_context__ = cause, True
    return result


def is_from_signal_handler(error: BaseException) -> bool:
    """Whether the program itself raised it, from a handler that happened to run inside a kernel."""
    handlers = (signal.getsignal(number) for number in signal.valid_signals())
    codes = {getattr(getattr(handler, "func", handler), "__code__", None) for handler in handlers}
    return any(frame.f_code in codes for frame, _ in traceback.walk_tb(error.__traceback__))


def pass_on_signal(error: BaseException) -> None:
    if is_from_signal_handler(error):
        raise error


def note_fallback(cause: BaseException, op_name: str) -> None:
    """Called when tracing gave up on an op. Unless that was planned, it is counted, and warned about once."""
    if isinstance(cause, (NotCompilable, *DELIBERATE)):
        return
    pass_on_signal(cause)
    counts["fallbacks"] += 1
    if fallbacks.setdefault(op_name, cause) is cause:
        message = f"tfcompat failed to compile {op_name}, which is a bug in tfcompat, and runs it more slowly."
        warnings.warn(f"{message} {type(cause).__name__}: {cause}", RuntimeWarning, stacklevel=2)
