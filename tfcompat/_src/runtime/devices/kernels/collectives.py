"""Ops that exchange values between worker processes. Every worker must run the same ones in the same order."""

import functools
from collections.abc import Sequence
from typing import Protocol

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import same_shape
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array, Dims


class Group(Protocol):
    """A WorkerGroup, as the kernels see it."""

    def sums(self, values: Sequence[Array]) -> list[Array]: ...
    def joined(self, value: Array, axis: int) -> Array: ...
    def first(self, value: Array) -> Array: ...


group: Group | None = None  # once this process has joined one


def _group() -> Group:
    if group is None:
        raise errors.FailedPreconditionError(None, None, "This process has not joined a group of workers.")
    return group


# They run between programs, and leave their values on the device.
_collective = functools.partial(op, host=True, only_moves=True, stateful=True)


def _same_shapes(values: Sequence[Tensor]) -> list[Dims]:
    return [value.dims for value in values]


@_collective(inputs="values: T", outputs="sums: T", attrs="T: list(type)", shape=_same_shapes)
def WorkersSum(values: Sequence[Array]) -> list[Array]:
    return _group().sums(values)


def _joined_shape(value: Tensor, *, axis: int) -> Dims:
    if value.dims is None:
        return None
    if not -len(value.dims) <= axis < len(value.dims):
        raise ValueError(f"Cannot gather a tensor of rank {len(value.dims)} along axis {axis}")
    return tuple(None if index == axis % len(value.dims) else size for index, size in enumerate(value.dims))


@_collective(inputs="value: T", outputs="joined: T", shape=_joined_shape)
def WorkersConcat(value: Array, *, axis: int) -> Array:
    return _group().joined(value, axis)


@_collective(inputs="value: T", outputs="first: T", shape=same_shape)
def WorkersBroadcast(value: Array) -> Array:
    return _group().first(value)
