"""What ordinary functions do with a sparse tensor."""

import inspect
from collections.abc import Callable
from typing import Any

from tfcompat._src.composites.sparse_tensor import SparseTensor

# Each maps zero to zero, so it is enough to apply it to the values.
_KEEP_ZERO = frozenset(
    "abs negative sign sqrt square tanh erf cast saturate_cast to_float to_double to_int32 to_int64 to_bfloat16".split()
)


def overload(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if function.__name__ not in _KEEP_ZERO:
        return NotImplemented
    call = inspect.signature(function).bind(*args, **kwargs)
    x, *rest = call.args
    return x.with_values(function(x.values, *rest, **call.kwargs)) if isinstance(x, SparseTensor) else NotImplemented
