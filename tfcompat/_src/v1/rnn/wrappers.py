"""Cells made of other cells."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.graph import DeviceLike
from tfcompat._src.graph.scopes import device_v1, op_scope
from tfcompat._src.graph.static_values import constant_value
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array.concat import concat, split
from tfcompat._src.ops.control_flow.tensor_array import TensorArray
from tfcompat._src.ops.nn.dropout import dropout_v1
from tfcompat._src.ops.random import random
from tfcompat._src.types import nest
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.nest import Nest
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.v1.layers.arguments import salted_seed
from tfcompat._src.v1.rnn.base import Cell, CellSize, LSTMStateTuple, RNNCell, State, assert_like_rnncell
from tfcompat._src.variables.arguments import ScopeLike
from tfcompat._src.variables.module import Module
from tfcompat._src.variables.scope import variable_scope
from tfcompat._src.variables.variable import Variable

_Nested = TypeVar("_Nested", bound=State)


class MultiRNNCell(RNNCell):
    """A stack of cells, each fed the output of the one before.

    The state is a tuple with one entry for each cell. A cell that is listed twice shares its weights.

    >>> cells = tf.compat.v1.nn.rnn_cell
    >>> stacked = cells.MultiRNNCell([cells.GRUCell(8), cells.GRUCell(4)])
    >>> stacked.state_size, stacked.output_size
    ((8, 4), 4)
    """

    def __init__(self, cells: Sequence[Cell], state_is_tuple: bool = True) -> None:
        super().__init__()
        if not cells:
            raise ValueError("Must specify at least one cell for MultiRNNCell.")
        if not nest.is_nested(cells):
            raise TypeError(f"cells must be a list or tuple, but saw: {cells}.")
        if not state_is_tuple and any(nest.is_nested(cell.state_size) for cell in cells):
            raise ValueError("Some cells return tuples of states, but the flag state_is_tuple is not set.")
        self._cells, self._state_is_tuple = cells, state_is_tuple
        for number, cell in enumerate(cells):
            if isinstance(cell, Module):
                self._track_trackable(cell, f"cell-{number}")

    @property
    def state_size(self) -> CellSize:
        sizes = tuple(cell.state_size for cell in self._cells)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> CellSize:
        return self._cells[-1].output_size

    def _weights_of_cells(self, kind: str) -> list[Any]:
        return [weight for cell in self._cells for weight in getattr(cell, kind, ())]

    @property
    def trainable_weights(self) -> list[Variable]:
        return self._weights_of_cells("trainable_weights") if self.trainable else []

    @property
    def non_trainable_weights(self) -> list[Variable]:
        return self._weights_of_cells("non_trainable_weights" if self.trainable else "weights")

    def zero_state(self, batch_size: int | Tensor, dtype: DTypeLike) -> State:
        if not self._state_is_tuple:
            return super().zero_state(batch_size, dtype)
        with op_scope(f"{type(self).__name__}ZeroState", values=[batch_size]):
            return tuple(cell.zero_state(batch_size, dtype) for cell in self._cells)

    def call(self, inputs: Nest[Tensor], state: Any) -> tuple[Nest[Tensor], State]:
        if not self._state_is_tuple:
            with op_count.counted_as(0):
                state = split(state, [cell.state_size for cell in self._cells], 1)
        elif not nest.is_nested(state):
            raise ValueError(f"Expected state to be a tuple of length {len(self._cells)}, but received: {state}")
        states = []
        for number, cell in enumerate(self._cells):
            op_count.add(3 * (not self._state_is_tuple))  # 1.15 slices each state off in its turn
            with variable_scope(f"cell_{number}"):
                inputs, after = cell(inputs, state[number])
            states.append(after)
        return inputs, tuple(states) if self._state_is_tuple else concat(states, 1)


class CellWrapper(RNNCell):
    """Has the sizes and the zero state of the cell inside it."""

    def __init__(self, cell: Cell, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        assert_like_rnncell("cell", cell)
        self._cell = self.cell = cell
        if isinstance(cell, Module):
            self._track_trackable(cell, "cell")

    @property
    def state_size(self) -> CellSize:
        return self._cell.state_size

    @property
    def output_size(self) -> CellSize:
        return self._cell.output_size

    def zero_state(self, batch_size: int | Tensor, dtype: DTypeLike) -> State:
        with op_scope(f"{type(self).__name__}ZeroState", values=[batch_size]):
            return self._cell.zero_state(batch_size, dtype)


def _spare_memory(substate: State) -> Nest[bool]:
    return (
        LSTMStateTuple(False, True) if isinstance(substate, LSTMStateTuple) else not isinstance(substate, TensorArray)
    )


def _checked_probability(name: str, value: float | Tensor) -> float | Tensor:
    known = constant_value(value) if is_tensor(value) else value
    if known is None:
        return convert(value)
    if not 0 <= known <= 1:
        raise ValueError(f"Parameter {name}_keep_prob must be between 0 and 1. Received {known}")
    return float(known)


class DropoutWrapper(CellWrapper):
    """Drops out a cell's inputs, outputs and state; with `variational_recurrent`, by one mask for all steps.

    The arguments are probabilities of keeping. They always apply, so feed 1 when evaluating. An LSTM's memory `c` is
    spared unless `dropout_state_filter_visitor` says otherwise.
    """

    def __init__(
        self,
        cell: Cell,
        input_keep_prob: float | Tensor = 1.0,
        output_keep_prob: float | Tensor = 1.0,
        state_keep_prob: float | Tensor = 1.0,
        variational_recurrent: bool = False,
        input_size: CellSize | None = None,
        dtype: DTypeLike | None = None,
        seed: int | None = None,
        dropout_state_filter_visitor: Callable[[State], Nest[bool]] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(cell, dtype=dtype, **kwargs)
        if dropout_state_filter_visitor is not None and not callable(dropout_state_filter_visitor):
            raise TypeError("dropout_state_filter_visitor must be callable")
        self._state_filter, self._seed = dropout_state_filter_visitor or _spare_memory, seed
        self._input_keep_prob = _checked_probability("input", input_keep_prob)
        self._state_keep_prob = _checked_probability("state", state_keep_prob)
        self._output_keep_prob = _checked_probability("output", output_keep_prob)
        op_count.add(sum(not is_tensor(each) for each in (input_keep_prob, state_keep_prob, output_keep_prob)))
        noise = {}
        if variational_recurrent:
            if dtype is None:
                raise ValueError("When variational_recurrent=True, dtype must be provided")
            if self._drops("input") and input_size is None:
                raise ValueError(
                    "When variational_recurrent=True and input_keep_prob < 1.0, input_size must be provided"
                )
            for role in filter(self._drops, ("input", "state", "output")):
                sizes = nest.flatten(input_size if role == "input" else getattr(cell, f"{role}_size"))
                noise[role] = [
                    random.uniform(
                        concat([[1], TensorShape(size).as_list()], 0), dtype=dtype, seed=self._seed_for(role, index)
                    )
                    for index, size in enumerate(sizes)
                ]
        self._noise = noise

    @property
    def wrapped_cell(self) -> Cell:
        return self._cell

    def _drops(self, role: str) -> bool:
        keep = getattr(self, f"_{role}_keep_prob")
        return not isinstance(keep, float) or keep < 1

    def _seed_for(self, role: str, index: int) -> int | None:
        return salted_seed(self._seed, f"{role}_{index}")

    def _dropped(self, role: str, values: _Nested) -> _Nested:
        if not self._drops(role):
            return values
        keep, positions = getattr(self, f"_{role}_keep_prob"), itertools.count()

        def drop(wanted: bool, value: Tensor) -> Tensor:
            index = next(positions)
            if not wanted:
                return value
            if role in self._noise:
                return value / keep * raw.Floor(keep + self._noise[role][index])
            return dropout_v1(value, keep, seed=self._seed_for(role, index))

        chosen = nest.get_traverse_shallow_structure(self._state_filter if role == "state" else lambda _: True, values)
        return nest.map_structure_up_to(chosen, drop, chosen, values)

    def __call__(
        self, inputs: Nest[Tensor], state: State, scope: ScopeLike | None = None
    ) -> tuple[Nest[Tensor], State]:
        output, state = self._cell(self._dropped("input", inputs), state, scope=scope)
        state = self._dropped("state", state)
        return self._dropped("output", output), state


def _added(inputs: Nest[Tensor], outputs: Nest[Tensor]) -> Nest[Tensor]:
    def add(x: Tensor, y: Tensor) -> Tensor:
        x.shape.assert_is_compatible_with(y.shape)
        return x + y

    return nest.map_structure(add, inputs, outputs)


class ResidualWrapper(CellWrapper):
    """Adds a cell's inputs to its outputs."""

    def __init__(self, cell: Cell, residual_fn: Callable[..., Nest[Tensor]] | None = None, **kwargs: Any) -> None:
        super().__init__(cell, **kwargs)
        self._residual_fn = residual_fn or _added

    def __call__(
        self, inputs: Nest[Tensor], state: State, scope: ScopeLike | None = None
    ) -> tuple[Nest[Tensor], State]:
        outputs, state = self._cell(inputs, state, scope=scope)
        return self._residual_fn(inputs, outputs), state


class DeviceWrapper(CellWrapper):
    """Runs a cell on a device."""

    def __init__(self, cell: Cell, device: DeviceLike, **kwargs: Any) -> None:
        super().__init__(cell, **kwargs)
        self._device = device

    def zero_state(self, batch_size: int | Tensor, dtype: DTypeLike) -> State:
        with device_v1(self._device):
            return super().zero_state(batch_size, dtype)

    def __call__(
        self, inputs: Nest[Tensor], state: State, scope: ScopeLike | None = None
    ) -> tuple[Nest[Tensor], State]:
        with device_v1(self._device):
            return self._cell(inputs, state, scope=scope)
