"""Wrappers that only `contrib.rnn` has."""

from __future__ import annotations

import math
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import device_v1
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array.concat import concat, split
from tfcompat._src.ops.array.reshape import reshape
from tfcompat._src.ops.math.arithmetic import sigmoid, tanh
from tfcompat._src.ops.math.matmul import tensordot
from tfcompat._src.ops.math.reductions import reduce_sum
from tfcompat._src.ops.nn import activations
from tfcompat._src.ops.nn.embedding import embedding_lookup_v1
from tfcompat._src.types import nest
from tfcompat._src.v1.contrib.rnn.cells import linear
from tfcompat._src.v1.layers.arguments import Activation
from tfcompat._src.v1.rnn.base import Cell, CellSize, RNNCell, State, assert_like_rnncell
from tfcompat._src.v1.rnn.wrappers import CellWrapper
from tfcompat._src.variables.arguments import InitializerLike, Reuse, ScopeLike
from tfcompat._src.variables.initializers import initializers
from tfcompat._src.variables.scope import get_variable, get_variable_scope, variable_scope


class OutputProjectionWrapper(CellWrapper):
    """Puts a dense layer after a cell."""

    def __init__(self, cell: Cell, output_size: int, activation: Activation | None = None, reuse: Reuse = None) -> None:
        super().__init__(cell, _reuse=reuse)
        if output_size < 1:
            raise ValueError(f"Parameter output_size must be > 0: {output_size}.")
        self._output_size, self._activation = output_size, activation or convert

    output_size = property(lambda self: self._output_size)

    def call(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        output, state = self._cell(inputs, state)
        return self._activation(linear(output, self._output_size, True)), state


class InputProjectionWrapper(CellWrapper):
    """Puts a dense layer before a cell."""

    def __init__(
        self,
        cell: Cell,
        num_proj: int,
        activation: Activation | None = None,
        input_size: int | None = None,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(cell, _reuse=reuse)
        self._num_proj, self._activation = num_proj, activation or convert

    def call(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        return self._cell(self._activation(linear(inputs, self._num_proj, True)), state)


class EmbeddingWrapper(CellWrapper):
    """Gives a cell the embeddings of its integer inputs."""

    def __init__(
        self,
        cell: Cell,
        embedding_classes: int,
        embedding_size: int,
        initializer: InitializerLike | None = None,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(cell, _reuse=reuse)
        if embedding_classes <= 0 or embedding_size <= 0:
            raise ValueError(
                f"Both embedding_classes and embedding_size must be > 0: {embedding_classes}, {embedding_size}."
            )
        self._table_shape, self._initializer = (embedding_classes, embedding_size), initializer

    def call(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        start = (
            self._initializer
            or get_variable_scope().initializer
            or initializers.RandomUniform(-math.sqrt(3), math.sqrt(3))
        )
        with device_v1("/cpu:0"):
            table = get_variable("embedding", list(self._table_shape), nest.flatten(state)[0].dtype, start)
            embedded = embedding_lookup_v1(table, reshape(inputs, [-1]))
        return self._cell(embedded, state)


class HighwayWrapper(CellWrapper):
    """Mixes a cell's inputs into its outputs through learned gates."""

    def __init__(self, cell: Cell, couple_carry_transform_gates: bool = True, carry_bias_init: float = 1.0) -> None:
        super().__init__(cell)
        self._coupled, self._carry_bias = couple_carry_transform_gates, carry_bias_init

    def _mixed(self, x: Tensor, y: Tensor) -> Tensor:
        def gate(name: str, start: float) -> Tensor:
            kernel = get_variable(f"{name}_w", [x.shape.as_list()[1]] * 2)
            return sigmoid(
                activations.xw_plus_b(
                    x,
                    kernel,
                    get_variable(f"{name}_b", [x.shape.as_list()[1]], initializer=initializers.Constant(start)),
                )
            )

        carry = gate("carry", self._carry_bias)
        return x * carry + y * (1 - carry if self._coupled else gate("transform", -self._carry_bias))

    def __call__(self, inputs: Tensor, state: State, scope: ScopeLike | None = None) -> tuple[Tensor, State]:
        outputs, state = self._cell(inputs, state, scope=scope)
        return nest.map_structure(self._mixed, inputs, outputs), state


class CompiledWrapper(CellWrapper):
    """The cell itself: every cell is compiled here."""

    def __init__(self, cell: Cell, compile_stateful: bool = False) -> None:
        super().__init__(cell)

    def __call__(self, inputs: Tensor, state: State, scope: ScopeLike | None = None) -> tuple[Tensor, State]:
        return self._cell(inputs, state, scope=scope)


class AttentionCellWrapper(RNNCell):
    """Lets a cell attend to its own last `attn_length` outputs."""

    def __init__(
        self,
        cell: Cell,
        attn_length: int,
        attn_size: int | None = None,
        attn_vec_size: int | None = None,
        input_size: int | None = None,
        state_is_tuple: bool = True,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        assert_like_rnncell("cell", cell)
        if nest.is_nested(cell.state_size) and not state_is_tuple:
            raise ValueError("Cell returns tuple of states, but the flag state_is_tuple is not set.")
        if attn_length <= 0:
            raise ValueError(f"attn_length should be greater than zero, got {attn_length}")
        self._cell, self._length, self._size = cell, attn_length, attn_size or cell.output_size
        self._width, self._input_size, self._state_is_tuple = attn_vec_size or self._size, input_size, state_is_tuple

    output_size = property(lambda self: self._size)

    @property
    def state_size(self) -> CellSize:
        sizes = (self._cell.state_size, self._size, self._size * self._length)
        return sizes if self._state_is_tuple else sum(sizes)

    def call(self, inputs: Tensor, state: Any) -> tuple[Tensor, State]:
        if not self._state_is_tuple:
            state = split(state, [self._cell.state_size, self._size, -1], 1)
        inner, context, window = state
        output, inner = self._cell(
            linear([inputs, context], self._input_size or inputs.shape.as_list()[1], True), inner
        )
        past = reshape(window, [-1, self._length, self._size])
        with variable_scope("attention"):
            kernel, v = get_variable("attn_w", [1, 1, self._size, self._width]), get_variable("attn_v", [self._width])
            keys = tensordot(past, reshape(kernel, [self._size, self._width]), 1)
            scores = reduce_sum(v * tanh(keys + linear(inner, self._width, True)[:, None]), 2)
            context = reduce_sum(raw.Softmax(scores)[:, :, None] * past, 1)
        with variable_scope("attn_output_projection"):
            output = linear([output, context], self._size, True)
        state = (inner, context, concat([window[:, self._size :], output], 1))
        return output, state if self._state_is_tuple else concat(list(state), 1)
