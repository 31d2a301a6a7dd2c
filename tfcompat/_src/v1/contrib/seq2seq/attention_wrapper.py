"""The cell that attends to a memory at each step."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.operation import Operation
from tfcompat._src.graph.scopes import control_dependencies, op_scope
from tfcompat._src.graph.shape_rules import is_full
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.array.concat import concat
from tfcompat._src.ops.array.reshape import expand_dims, squeeze
from tfcompat._src.ops.control_flow.tensor_array import TensorArray
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.math.matmul import matmul
from tfcompat._src.types import nest
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.v1.contrib.seq2seq.attention import AttentionMechanism
from tfcompat._src.v1.layers.arguments import Ints
from tfcompat._src.v1.layers.base import Layer
from tfcompat._src.v1.layers.dense import Dense
from tfcompat._src.v1.rnn.base import Cell, CellSize, RNNCell, State, assert_like_rnncell, zero_tensors


class AttentionWrapperState(
    collections.namedtuple(
        "AttentionWrapperState", "cell_state attention time alignments alignment_history attention_state"
    )
):
    """The inner cell's state, with the last step's attention."""

    def clone(self, **kwargs: Any) -> Self:
        """A copy with some fields replaced by values of the same shapes."""
        twin = self._replace(**kwargs)
        for old, new in zip(nest.flatten(self), nest.flatten(twin)):
            if is_tensor(old) and is_tensor(new) and not isinstance(new, TensorArray):
                old.shape.assert_is_compatible_with(new.shape)
                op_count.add(16 if not is_full(old.dims) else 20 * (not is_full(new.dims)))  # 1.15 asserts it
        return twin


def compute_attention(
    attention_mechanism: Any, cell_output: Tensor, attention_state: State, attention_layer: Layer | None
) -> tuple[Tensor, Tensor, State]:
    alignments, state = attention_mechanism(cell_output, state=attention_state)
    context = squeeze(matmul(expand_dims(alignments, 1), attention_mechanism.values), [1])
    return context if attention_layer is None else attention_layer(concat([cell_output, context], 1)), alignments, state


def _listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


class AttentionWrapper(RNNCell):
    """Feeds a cell its input and the last attention, then attends with the cell's output as the query."""

    def __init__(
        self,
        cell: Cell,
        attention_mechanism: AttentionMechanism | Sequence[AttentionMechanism],
        attention_layer_size: Ints | None = None,
        alignment_history: bool = False,
        cell_input_fn: Callable[[Tensor, Tensor], Tensor] | None = None,
        output_attention: bool = True,
        initial_cell_state: State | None = None,
        name: str | None = None,
        attention_layer: Layer | Sequence[Layer] | None = None,
        attention_fn: Callable[..., tuple[Tensor, Tensor, State]] | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(name=name, dtype=dtype)
        assert_like_rnncell("cell", cell)
        self._is_multi, mechanisms = isinstance(attention_mechanism, (list, tuple)), _listed(attention_mechanism)
        if not all(isinstance(each, AttentionMechanism) for each in mechanisms):
            raise TypeError(
                f"attention_mechanism must be an AttentionMechanism or a list of them, saw: {attention_mechanism}"
            )
        if attention_layer_size is not None and attention_layer is not None:
            raise ValueError("Only one of attention_layer_size and attention_layer should be set")
        layers = [None] * len(mechanisms) if attention_layer is None else _listed(attention_layer)
        if attention_layer_size is not None:
            layers = [
                Dense(size, use_bias=False, name="attention_layer", dtype=mechanisms[0].dtype)
                for size in _listed(attention_layer_size)
            ]
        if len(layers) != len(mechanisms):
            raise ValueError(
                f"Give exactly one attention layer per attention_mechanism, saw: {len(layers)} vs {len(mechanisms)}"
            )
        self._attention_layer_size = 0
        for layer, mechanism in zip(layers, mechanisms):
            depth = mechanism.values.dims[-1]
            self._attention_layer_size += (
                depth
                if layer is None
                else layer.compute_output_shape(TensorShape([None, cell.output_size + depth])).as_list()[-1]
            )
        self._cell, self._attention_mechanisms, self._attention_layers = cell, mechanisms, layers
        self._cell_input_fn = cell_input_fn or (lambda inputs, attention: concat([inputs, attention], -1))
        self._attention_fn, self._output_attention = attention_fn or compute_attention, output_attention
        self._alignment_history, self._initial_cell_state = alignment_history, initial_cell_state
        if initial_cell_state is not None:
            self._count_checks(nest.flatten(initial_cell_state))

    def _count_checks(self, tensors: Sequence[Tensor]) -> None:
        """1.15 asserts that these have the memory's batch size."""
        rows = (getattr(tensors[-1], "dims", None) or (None,))[0]
        op_count.add(len(tensors) + 5 * (rows is None))
        for each in self._attention_mechanisms:
            constants = (rows is not None) + (not is_tensor(each.batch_size))
            op_count.add(1 if constants == 2 else 12 + constants)
            op_count.use(each.batch_size)

    def _item_or_tuple(self, values: Iterable[object]) -> object:
        values = tuple(values)
        return values if self._is_multi else values[0]

    def _each(self, function: Callable[[Any], object]) -> object:
        return self._item_or_tuple(map(function, self._attention_mechanisms))

    @property
    def output_size(self) -> CellSize:
        return self._attention_layer_size if self._output_attention else self._cell.output_size

    @property
    def state_size(self) -> AttentionWrapperState:
        history = self._each(lambda each: each.alignments_size if self._alignment_history else ())
        return AttentionWrapperState(
            self._cell.state_size,
            self._attention_layer_size,
            TensorShape([]),
            self._each(lambda each: each.alignments_size),
            history,
            self._each(lambda each: each.state_size),
        )

    def _batch_size_checks(self, batch_size: int | Tensor) -> list[Operation | None]:
        message = (
            "Non-matching batch sizes between the memory (encoder output) and the query (decoder output). "
            "For beam search, tile the memory with tf.contrib.seq2seq.tile_batch."
        )
        return [
            asserts.assert_equal(batch_size, each.batch_size, message=message) for each in self._attention_mechanisms
        ]

    def zero_state(self, batch_size: int | Tensor, dtype: DTypeLike) -> AttentionWrapperState:
        """The first `AttentionWrapperState`. Use its `clone(cell_state=...)` to start from an encoder's state.

        `batch_size` must equal the memory's, which for beam search includes the beams.
        """

        def history(mechanism: Any) -> TensorArray | tuple[()]:
            with op_count.hidden():
                shape = mechanism.initial_alignments(batch_size, dtype).shape
            return TensorArray(dtype, 0, True, element_shape=shape) if self._alignment_history else ()

        with op_scope(f"{type(self).__name__}ZeroState", values=[batch_size]):
            inner = (
                self._cell.zero_state(batch_size, dtype)
                if self._initial_cell_state is None
                else self._initial_cell_state
            )
            with control_dependencies(self._batch_size_checks(batch_size)):
                inner = nest.map_structure(raw.Identity, inner)
            return AttentionWrapperState(
                inner,
                zero_tensors(self._attention_layer_size, batch_size, dtype),
                convert(0),
                self._each(lambda each: each.initial_alignments(batch_size, dtype)),
                self._each(history),
                self._each(lambda each: each.initial_state(batch_size, dtype)),
            )

    def call(self, inputs: Tensor, state: AttentionWrapperState) -> tuple[Tensor, AttentionWrapperState]:
        if not isinstance(state, AttentionWrapperState):
            raise TypeError(
                f"Expected state to be instance of AttentionWrapperState. Received type {type(state)} instead."
            )
        output, inner = self._cell(self._cell_input_fn(inputs, state.attention), state.cell_state)
        self._count_checks([output])
        with op_count.counted_as(0):  # its gradient is added up apart
            output = raw.Identity(output, name="checked_cell_output")
        previous, histories = (
            value if self._is_multi else [value] for value in (state.attention_state, state.alignment_history)
        )
        attended = [
            self._attention_fn(mechanism, output, before, layer)
            for mechanism, before, layer in zip(self._attention_mechanisms, previous, self._attention_layers)
        ]
        contexts, alignments, states = zip(*attended)
        if self._alignment_history:
            histories = [array.write(state.time, each) for array, each in zip(histories, alignments)]
        attention = concat(list(contexts), 1)
        after = AttentionWrapperState(
            inner, attention, state.time + 1, *map(self._item_or_tuple, (alignments, histories, states))
        )
        return attention if self._output_attention else output, after
