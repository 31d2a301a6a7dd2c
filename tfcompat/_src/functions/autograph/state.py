"""The variables that a converted branch or loop body changes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeGuard

from tfcompat._src.composites.composite import is_composite
from tfcompat._src.graph import raw
from tfcompat._src.graph.context import executing_eagerly
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.shape_rules import element_count
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.graph.tensor_types import underlying
from tfcompat._src.types import dtypes, nest


class Undefined:
    """The value of a variable that has not been assigned on this path."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name


class UndefinedReturnValue:
    """The result of a function that has not reached a `return`."""


class State(NamedTuple):
    get: Callable[[], tuple[Any, ...]]
    set: Callable[[Sequence[Any]], None]
    names: Sequence[str]


def is_staged(value: object) -> TypeGuard[TensorLike]:
    """Whether control flow that depends on `value` has to go into the graph."""
    return isinstance(underlying(value), TensorOperators) and not executing_eagerly()


def is_missing(value: object) -> bool:
    return value is None or isinstance(value, (Undefined, UndefinedReturnValue))


def as_condition(value: TensorLike, where: str) -> Tensor:
    condition = convert(value)
    if condition.dtype.base_dtype is not dtypes.bool or element_count(condition.dims) not in (None, 1):
        raise ValueError(
            f"condition of {where} expected to be `tf.bool` scalar, got {condition}; "
            "to use as boolean Tensor, use `tf.cast`; to check for None, use `is not None`"
        )
    return condition if condition.dims == () else raw.Reshape(condition, convert([], dtypes.int32))


def as_tensors(name: str, value: object) -> Any:
    """A variable's value with every leaf a tensor, a composite tensor or None."""

    def as_tensor(leaf: object) -> object:
        if leaf is None or is_composite(leaf):
            return leaf
        try:
            return convert(leaf)
        except (TypeError, ValueError) as error:
            raise TypeError(f"'{name}' changes under tensor control flow, so it must be a tensor: {error}") from None

    return nest.map_structure(as_tensor, value)


def matching_tensors(name: str, first: object, second: object, when: str) -> list[tuple[Any, Any]]:
    """The dense tensors that stand at the same places in two values of a variable."""
    try:
        nest.assert_same_structure(first, second)
    except (TypeError, ValueError) as error:
        raise TypeError(f"'{name}' must have the same nested structure {when}:\n\n{error}") from None
    pairs = zip(nest.flatten(first), nest.flatten(second))
    return [(a, b) for a, b in pairs if isinstance(a, TensorOperators) and isinstance(b, TensorOperators)]
