"""Turns what goes wrong in a kernel into TensorFlow's exception, pointing at the user's line."""

import linecache
from typing import Any

from tfcompat.core import errors

KERNEL_FAULTS = (errors.OpError, ValueError, TypeError, IndexError, ArithmeticError, MemoryError)


def located(error: BaseException, op_name: str, node: Any) -> BaseException:
    """`error` as an OpError that names the op. One that already does, from a nested graph, is kept."""
    if isinstance(error, errors.OpError):
        if error.op is not None or getattr(error, "is_located", False):
            return error
        kind, message = type(error), error.message
    else:
        kind = errors.ResourceExhaustedError if isinstance(error, MemoryError) else errors.InvalidArgumentError
        message = getattr(error, "at_run", None) or str(error)
    if node is None:
        message = f"{message} [Op:{op_name}]"
    else:
        if node.type == "Placeholder":
            message = message.replace("placeholder tensor", f"placeholder tensor '{node.name}'")
        source = linecache.getline(node.origin.filename, node.origin.lineno).strip()
        message = f"{message}\n\t [[{{{{node {node.name}}}}}]]\n\nThe {op_name} op '{node.name}' was made at\n"
        message += f"  {node.origin}\n    {source}"
    result: Any = kind(None, node, message)
    result.is_located = True
    result.__cause__ = error.__cause__
    return result  # type: ignore[no-any-return]
