"""`if`, conditional expressions, `and`, `or` and `not`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tfcompat._src.functions.autograph.state import (
    Undefined,
    UndefinedReturnValue,
    as_condition,
    as_tensors,
    is_staged,
    matching_tensors,
)
from tfcompat._src.graph import raw
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.control_flow.cond import cond

Thunk = Callable[[], Any]


def _branch_result(name: str, value: object, branch: str) -> object:
    if isinstance(value, Undefined):
        raise ValueError(f"'{name}' must also be initialized in the {branch} branch")
    if isinstance(value, UndefinedReturnValue):
        raise ValueError(f"the {branch} branch must also have a return statement.")
    return as_tensors(name, value)


def _require_alike(name: str, main: object, other: object) -> None:
    if (main is None) != (other is None):
        raise ValueError(f"'{name}' is None at the end of the {'main' if main is None else 'else'} branch.")
    for a, b in matching_tensors(name, main, other, "in the main and else branches"):
        if a.dtype.base_dtype is not b.dtype.base_dtype:
            raise TypeError(
                f"'{name}' has dtype {a.dtype.name} in the main branch, but dtype {b.dtype.name} in the else branch"
            )


def _choose(condition: Tensor, main: Thunk, other: Thunk, names: Sequence[str]) -> list[Any]:
    """A `cond` on two functions that each give a value for every name."""
    results: dict[str, list[Any]] = {}

    def checked(branch: str, compute: Thunk) -> list[Any]:
        results[branch] = [_branch_result(name, value, branch) for name, value in zip(names, compute())]
        if len(results) == 2:
            for triple in zip(names, results["main"], results["else"]):
                _require_alike(*triple)
        return [value for value in results[branch] if value is not None]

    chosen = cond(condition, lambda: checked("main", main), lambda: checked("else", other))
    remaining = iter(chosen if isinstance(chosen, list) else ())
    return [None if value is None else next(remaining) for value in results["main"]]


def if_stmt(
    test: object,
    body: Thunk,
    orelse: Thunk,
    get_state: Thunk,
    set_state: Callable[[Sequence[object]], None],
    names: Sequence[str],
    outputs: int,
) -> None:
    """Only the first `outputs` of the changed variables are used after the statement."""
    if not is_staged(test):
        body() if test else orelse()
        return
    before = get_state()

    def after(block: Thunk) -> Sequence[object]:
        set_state(before)
        block()
        return get_state()

    chosen = _choose(as_condition(test, "if statement"), lambda: after(body), lambda: after(orelse), names[:outputs])
    set_state((*chosen, *before[outputs:]))


def if_exp(test: object, if_true: Thunk, if_false: Thunk, text: str) -> object:
    if not is_staged(test):
        return if_true() if test else if_false()
    return _choose(as_condition(test, "if expression"), lambda: [if_true()], lambda: [if_false()], [text])[0]


def and_(left: Thunk, right: Thunk) -> object:
    first = left()
    return if_exp(first, right, lambda: first, "and") if is_staged(first) else first and right()


def or_(left: Thunk, right: Thunk) -> object:
    first = left()
    return if_exp(first, lambda: first, right, "or") if is_staged(first) else first or right()


def not_(value: object) -> object:
    return raw.LogicalNot(value) if is_staged(value) else not value
