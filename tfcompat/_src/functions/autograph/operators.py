"""What rewritten code calls, as `ag__.NAME`. Each operator does what Python does unless it meets a tensor."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

from tfcompat._src.functions.autograph import options
from tfcompat._src.functions.autograph.branches import and_, if_exp, if_stmt, not_, or_
from tfcompat._src.functions.autograph.loops import for_stmt, while_stmt
from tfcompat._src.functions.autograph.state import Undefined, UndefinedReturnValue
from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import is_tensor
from tfcompat._src.graph.tensor import TensorLike

if TYPE_CHECKING:
    from tfcompat._src.graph.operation import Operation

__all__ = ["Undefined", "UndefinedReturnValue", "and_", "for_stmt", "if_exp", "if_stmt", "not_", "or_", "while_stmt"]

# The rewrite passes its options around; ours are in `options.current`.
STD = None
Feature = options.Feature
ConversionOptions = dict


class FunctionScope(contextlib.nullcontext[Any]):
    def __init__(self, *_: object) -> None:
        super().__init__(self)

    def ret(self, value: object, did_return: object) -> object:
        return None if isinstance(value, UndefinedReturnValue) else value


def autograph_artifact(function: object) -> object:
    return function


def caught() -> BaseException | None:
    return sys.exception()


def ld(value: object) -> object:
    if type(value) is Undefined:
        raise UnboundLocalError(f"'{value.name}' is used before assignment")
    return value


def ldu(load: Callable[[], Any], name: str) -> object:
    try:
        return load()
    except (KeyError, AttributeError, NameError):
        return Undefined(name)


def eq(a: object, b: object) -> object:
    return raw.Equal(cast("TensorLike", a), cast("TensorLike", b)) if is_tensor(a) or is_tensor(b) else a == b


def not_eq(a: object, b: object) -> object:
    return not_(eq(a, b))


def assert_stmt(test: object, message: Callable[[], Any]) -> Operation | None:
    if is_tensor(test):
        from tfcompat._src.ops.debugging.asserts import Assert

        data = message()
        return Assert(cast("TensorLike", test), data if isinstance(data, list) else [data])
    assert test, message()
    return None
