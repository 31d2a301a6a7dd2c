"""Wrappers that only `contrib.rnn` has."""

import math
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.ops.array.concat import concat, split
from tfcompat._src.ops.array.reshape import reshape
from tfcompat._src.ops.math.arithmetic import sigmoid, tanh
from tfcompat._src.ops.math.matmul import tensordot
from tfcompat._src.ops.math.reductions import reduce_sum
from tfcompat._src.ops.nn import activations
from tfcompat._src.ops.nn.embedding import embedding_lookup_v1
from tfcompat._src.types import nest
from tfcompat._src.v1.contrib.rnn.cells import linear
from tfcompat._src.v1.rnn.base import RNNCell, assert_like_rnncell
from tfcompat._src.v1.rnn.wrappers import CellWrapper
from tfcompat._src.variables.initializers import initializers
from tfcompat._src.variables.scope import get_variable, get_variable_scope, variable_scope


class OutputProjectionWrapper(CellWrapper):
    """Puts a dense layer after a cell."""

    def __init__(self, cell: Any, output_size: Any, activation: Any = None, reuse: Any = None) -> None:
        super().__init__(cell, _reuse=reuse)
        if output_size < 1:
            raise ValueError(f"Parameter output_size must be > 0: {output_size}.")
        self._output_size, self._activation = output_size, activation or convert

    output_size = property(lambda self: self._output_size)

    def call(self, inputs: Any, state: Any) -> Any:
        output, state = self._cell(inputs, state)
        return self._activation(linear(output, self._output_size, True)), state


class InputProjectionWrapper(CellWrapper):
    """Puts a dense layer before a cell."""

    def __init__(
        self, cell: Any, num_proj: Any, activation: Any = None, input_size: Any = None, reuse: Any = None
    ) -> None:
        super().__init__(cell, _reuse=reuse)
        self._num_proj, self._activation = num_proj, activation or convert

    def call(self, inputs: Any, state: Any) -> Any:
        return self._cell(self._activation(linear(inputs, self._num_proj, True)), state)


class EmbeddingWrapper(CellWrapper):
    """Gives a cell the embeddings of its integer inputs."""

    def __init__(
        self, cell: Any, embedding_classes: Any, embedding_size: Any, initializer: Any = None, reuse: Any = None
    ) -> None:
        super().__init__(cell, _reuse=reuse)
        if embedding_classes <= 0 or embedding_size <= 0:
            raise ValueError(
                f"Both embedding_classes and embedding_size must be > 0: {embedding_classes}, {embedding_size}."
            )
        self._table_shape, self._initializer = (embedding_classes, embedding_size), initializer

    def call(self, inputs: Any, state: Any) -> Any:
        start = (
            self._initializer
            or get_variable_scope().initializer
            or initializers.RandomUniform(-math.sqrt(3), math.sqrt(3))
        )
        table = get_variable("embedding", list(self._table_shape), nest.flatten(state)[0].dtype, start)
        return self._cell(embedding_lookup_v1(table, reshape(inputs, [-1])), state)


class HighwayWrapper(CellWrapper):
    """Mixes a cell's inputs into its outputs through learned gates."""

    def __init__(self, cell: Any, couple_carry_transform_gates: bool = True, carry_bias_init: Any = 1.0) -> None:
        super().__init__(cell)
        self._coupled, self._carry_bias = couple_carry_transform_gates, carry_bias_init

    def _mixed(self, x: Any, y: Any) -> Any:
        def gate(name: Any, start: Any) -> Any:
            kernel = get_variable(f"{name}_w", [x.dims[1]] * 2)
            return sigmoid(
                activations.xw_plus_b(
                    x, kernel, get_variable(f"{name}_b", [x.dims[1]], initializer=initializers.Constant(start))
                )
            )

        carry = gate("carry", self._carry_bias)
        return x * carry + y * (1 - carry if self._coupled else gate("transform", -self._carry_bias))

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        outputs, state = self._cell(inputs, state, scope=scope)
        return nest.map_structure(self._mixed, inputs, outputs), state


class CompiledWrapper(CellWrapper):
    """The cell itself: every cell is compiled here."""

    def __init__(self, cell: Any, compile_stateful: bool = False) -> None:
        super().__init__(cell)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        return self._cell(inputs, state, scope=scope)


class AttentionCellWrapper(RNNCell):
    """Lets a cell attend to its own last `attn_length` outputs."""

    def __init__(
        self,
        cell: Any,
        attn_length: Any,
        attn_size: Any = None,
        attn_vec_size: Any = None,
        input_size: Any = None,
        state_is_tuple: bool = True,
        reuse: Any = None,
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
    def state_size(self) -> Any:
        sizes = (self._cell.state_size, self._size, self._size * self._length)
        return sizes if self._state_is_tuple else sum(sizes)

    def call(self, inputs: Any, state: Any) -> Any:
        if not self._state_is_tuple:
            state = split(state, [self._cell.state_size, self._size, -1], 1)
        inner, context, window = state
        output, inner = self._cell(linear([inputs, context], self._input_size or inputs.dims[1], True), inner)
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
