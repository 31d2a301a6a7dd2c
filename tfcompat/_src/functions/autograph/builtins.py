"""Python's built-in functions on tensors, in converted code. Datasets add theirs with `register_builtin`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from tfcompat._src.functions.autograph.options import current
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.control_flow.tensor_array import TensorArray
from tfcompat._src.types import dtypes

_overloads: dict[Any, list[tuple[type, Callable[..., Any]]]] = {}


def register_builtin(builtin: Callable[..., Any], kind: type, overload: Callable[..., Any]) -> None:
    """In a graph, `overload` is called in place of `builtin` when a positional argument is a `kind`."""
    _overloads.setdefault(builtin, []).insert(0, (kind, overload))


def _dispatch(builtin: Callable[..., Any], /, *args: object, **kwargs: object) -> object:
    for kind, overload in _overloads[builtin]:
        if any(isinstance(arg, kind) for arg in args):
            return overload(*args, **kwargs)
    return builtin(*args, **kwargs)


def overload_of(builtin: Callable[..., Any]) -> Callable[..., Any]:
    options = current.options
    if builtin is print and not (options and "BUILTIN_FUNCTIONS" in options.features):
        return builtin
    return functools.partial(_dispatch, builtin) if builtin in _overloads and not executing_eagerly() else builtin


def _number(dtype: dtypes.DType, x: TensorLike, base: int = 10) -> Tensor:
    if base != 10:
        raise NotImplementedError(f"base {base} is not supported for a tensor")
    tensor = convert(x)
    if tensor.dtype is dtypes.string:
        return raw.StringToNumber(tensor, out_type=dtype)
    return tensor if tensor.dtype is dtype else raw.Cast(tensor, DstT=dtype)


def _length(x: TensorLike) -> int | Tensor:
    tensor = convert(x)
    if tensor.dims == ():
        raise ValueError(f"len requires a non-scalar tensor, got one of shape {tensor.shape}")
    return tensor.dims[0] if tensor.dims and tensor.dims[0] is not None else raw.Shape(tensor)[0]


def _range(start_or_stop: TensorLike, stop: TensorLike | None = None, step: TensorLike | None = None) -> Tensor:
    from tfcompat._src.ops.math import arithmetic, ranges

    if step is not None:
        return ranges.range(start_or_stop, stop, step)
    # Where Python's range is empty, TensorFlow's would fail.
    start, stop = (0, start_or_stop) if stop is None else (start_or_stop, stop)
    return ranges.range(start, arithmetic.maximum(start, stop))


def _extreme(pairwise: str, reduction: str, *args: Tensor, **kwargs: object) -> Tensor:
    if kwargs:
        raise ValueError(f"These keyword arguments are not supported for tensors: {sorted(kwargs)}")
    if len(args) == 1:
        return getattr(raw, reduction)(args[0], 0)
    return functools.reduce(getattr(raw, pairwise), args)


def _sorted(iterable: Tensor, key: Callable[[Tensor], Tensor] | None = None, reverse: bool = False) -> Tensor:
    from tfcompat._src.ops.array import sorting
    from tfcompat._src.ops.control_flow import map_fn

    keys = iterable if key is None else map_fn.map_fn(key, iterable)
    if keys.dims is not None and len(keys.dims) != 1:
        raise ValueError("sorted only supports 1D tensors")
    order = sorting.argsort(keys, direction="DESCENDING" if reverse else "ASCENDING", stable=True)
    return raw.GatherV2(iterable, order, 0)


def _print(*objects: object, **options: Any) -> object:
    from tfcompat._src.ops.control_flow.py_func import eager_py_func

    options.setdefault("flush", True)

    def show(*tensors: Tensor) -> None:
        values = (tensor.numpy() for tensor in tensors)
        shown = [next(values) if isinstance(item, TensorOperators) else item for item in objects]
        print(*[item.decode() if isinstance(item, bytes) else item for item in shown], **options)

    return eager_py_func(show, [item for item in objects if isinstance(item, TensorOperators)], [])


register_builtin(int, TensorOperators, functools.partial(_number, dtypes.int32))
register_builtin(float, TensorOperators, functools.partial(_number, dtypes.float32))
register_builtin(len, TensorOperators, _length)
register_builtin(len, TensorArray, lambda array: array.size())
register_builtin(range, TensorOperators, _range)
register_builtin(max, TensorOperators, functools.partial(_extreme, "Maximum", "Max"))
register_builtin(min, TensorOperators, functools.partial(_extreme, "Minimum", "Min"))
register_builtin(sorted, TensorOperators, _sorted)
register_builtin(print, TensorOperators, _print)
