"""Ops that exchange values between worker processes. Every worker must run the same ones in the same order."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import same_shape
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types import errors
from tfcompat._src.types.arrays import Array, Dims


class Group(Protocol):
    """A WorkerGroup, as the kernels see it."""

    def sums(self, values: Sequence[np.ndarray]) -> list[np.ndarray]: ...
    def everyones(self, value: np.ndarray) -> list[np.ndarray]: ...


group: Group | None = None  # once this process has joined one


def _group() -> Group:
    if group is None:
        raise errors.FailedPreconditionError(None, None, "This process has not joined a group of workers.")
    return group


def _same_shapes(values: Sequence[Tensor]) -> list[Dims]:
    return [value.dims for value in values]


@op(inputs="values: T", outputs="sums: T", attrs="T: list(type)", shape=_same_shapes, host=True, stateful=True)
def WorkersSum(values: Sequence[Array]) -> list[Array]:
    return _group().sums(values)


def _joined_shape(value: Tensor, *, axis: int) -> Dims:
    if value.dims is None:
        return None
    if not -len(value.dims) <= axis < len(value.dims):
        raise ValueError(f"Cannot gather a tensor of rank {len(value.dims)} along axis {axis}")
    return tuple(None if index == axis % len(value.dims) else size for index, size in enumerate(value.dims))


@op(inputs="value: T", outputs="joined: T", shape=_joined_shape, host=True, stateful=True)
def WorkersConcat(value: Array, *, axis: int) -> Array:
    return np.concatenate(_group().everyones(value), axis)


@op(inputs="value: T", outputs="first: T", shape=same_shape, host=True, stateful=True)
def WorkersBroadcast(value: Array) -> Array:
    return _group().everyones(value)[0]
