"""Counts a `dynamic_rnn` as the loop that TensorFlow 1.15 builds, so that the weights in and after it get its seeds."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from tfcompat._src.graph import op_count
from tfcompat._src.graph.tensor import TensorOperators
from tfcompat._src.types import dtypes, nest

_TRANSPOSE, _SIZE = 8, 5  # ops to swap batch and time, and to read one size of a shape
_Result = TypeVar("_Result")


class LoopCount:
    """Made before the loop's first op, and told of each stage. The first state and the cell count as they are built."""

    def __init__(self, inputs: object, outputs: object, time_major: bool, lengths: object) -> None:
        self._ops, self._has_lengths = op_count.now(), lengths is not None
        if isinstance(lengths, TensorOperators):  # a cast, and two reductions that have to ask for the rank
            self._ops += (lengths.dtype.base_dtype is not dtypes.int32) + 6 * (lengths.shape.rank is None)
        else:
            self._ops += self._has_lengths + (getattr(lengths, "dtype", np.int32) != np.int32)
        self._inputs, self._outputs = len(nest.flatten(inputs)), len(nest.flatten(outputs))
        self._turn = 0 if time_major else _TRANSPOSE
        self._knows_steps, self._knows_batch, self._states = False, False, 0

    def before_state(self, knows_steps: bool, knows_batch: bool) -> None:
        self._knows_steps, self._knows_batch = knows_steps, knows_batch
        op_count.move_to(self._ops + self._inputs * self._turn + _SIZE * (not knows_batch) + self._has_lengths)

    def counted(self, cell: Callable[[object, object], _Result], state: object) -> Callable[[object, object], _Result]:
        """`cell`, to be called as the body of the loop that starts from `state`."""
        self._states = len(nest.flatten(state))
        sizes = _SIZE * (1 if self._knows_batch else 2)
        arrays = self._outputs * (7 if self._knows_batch else 8) + self._inputs * 13
        self._ops = op_count.now() + sizes + arrays + 13 + 4 * self._variables + 17 * self._has_lengths

        def step(inputs: object, state: object) -> _Result:
            op_count.move_to(self._ops)
            result = cell(inputs, state)
            self._ops = op_count.now()
            return result

        return step

    def finish(self) -> None:
        masks = (2 * self._outputs + self._states) * self._has_lengths
        stacks = self._outputs * (8 + (self._knows_batch and self._knows_steps) + self._turn)
        op_count.move_to(self._ops + masks + 2 + 2 * self._variables + stacks)

    @property
    def _variables(self) -> int:
        return 2 + self._outputs + self._states
