"""Helpers, which tell a decoder what it produced and what to read next."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.concat import concat
from tfcompat._src.ops.array.creation import zeros, zeros_like
from tfcompat._src.ops.array.gather import where, where_v1
from tfcompat._src.ops.control_flow.tensor_array import TensorArray
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.reductions import argmax, reduce_all
from tfcompat._src.ops.nn.embedding import embedding_lookup_v1
from tfcompat._src.ops.random import random
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.types.shapes import ShapeLike, TensorShape
from tfcompat._src.v1.rnn.base import State
from tfcompat._src.v1.rnn.dynamic_rnn import rows_of, transpose_batch_time

Embedding: TypeAlias = TensorLike | Callable[[Tensor], Tensor]  # a table, or a function of ids


def as_embedder(embedding: Embedding) -> Callable[[Tensor], Tensor]:
    return embedding if callable(embedding) else functools.partial(embedding_lookup_v1, embedding)


def checked_tokens(start_tokens: TensorLike, end_token: TensorLike) -> tuple[Tensor, Tensor]:
    start, end = convert(start_tokens, dtypes.int32, "start_tokens"), convert(end_token, dtypes.int32, "end_token")
    if len(start.dims or ()) != 1:
        raise ValueError("start_tokens must be a vector")
    if end.dims != ():
        raise ValueError("end_token must be a scalar")
    return start, end


class Helper:
    """Subclasses give `initialize`, `sample` and `next_inputs`, and the batch size and kind of their samples."""


class _TokenHelper(Helper):
    _batch_size: Tensor
    _sample_shape: ShapeLike = ()
    _sample_dtype: DTypeLike = dtypes.int32
    batch_size = property(lambda self: self._batch_size)
    sample_ids_shape = property(lambda self: TensorShape(self._sample_shape))
    sample_ids_dtype = property(lambda self: self._sample_dtype)

    def sample(self, time: Tensor, outputs: Tensor, state: State | None = None, name: str | None = None) -> Tensor:
        return argmax(outputs, -1, dtypes.int32)


class CustomHelper(_TokenHelper):
    """A helper made of three functions."""

    def __init__(
        self,
        initialize_fn: Callable[[], tuple[Tensor, Tensor]],
        sample_fn: Callable[..., Tensor],
        next_inputs_fn: Callable[..., tuple[Tensor, Tensor, State]],
        sample_ids_shape: ShapeLike = None,
        sample_ids_dtype: DTypeLike | None = None,
    ) -> None:
        self._initialize_fn, self._sample_fn, self._next_inputs_fn = initialize_fn, sample_fn, next_inputs_fn
        self._sample_shape, self._sample_dtype = sample_ids_shape or [], sample_ids_dtype or dtypes.int32

    def initialize(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        finished, inputs = self._initialize_fn()
        self._batch_size = raw.Size(finished)
        return finished, inputs

    def sample(self, time: Tensor, outputs: Tensor, state: State | None = None, name: str | None = None) -> Tensor:
        return self._sample_fn(time=time, outputs=outputs, state=state)

    def next_inputs(
        self, time: Tensor, outputs: Tensor, state: State, sample_ids: Tensor, name: str | None = None
    ) -> tuple[Tensor, Tensor, State | None]:
        return self._next_inputs_fn(time=time, outputs=outputs, state=state, sample_ids=sample_ids)


def _padded_rows(values: Tensor, time_major: bool) -> TensorArray:
    """Each step's inputs, then zeros, so that the step after the last can be read."""

    def rows(x: TensorLike) -> TensorArray:
        x = convert(x) if time_major else transpose_batch_time(x)
        op_count.add(-2)
        return rows_of(concat([x, zeros_like(x[:1])], 0))

    return nest.map_structure(rows, values)


class TrainingHelper(_TokenHelper):
    """Reads the inputs from a tensor, whatever the decoder produced."""

    def __init__(
        self, inputs: TensorLike, sequence_length: TensorLike, time_major: bool = False, name: str | None = None
    ) -> None:
        with op_scope(name, "TrainingHelper"):
            self.inputs, self.sequence_length = convert(inputs), convert(sequence_length)
            if len(self.sequence_length.dims or ()) != 1:
                raise ValueError(
                    f"Expected sequence_length to be a vector, but received shape: {self.sequence_length.shape}"
                )
            op_count.add(not is_tensor(sequence_length))
            self._rows, self._batch_size = _padded_rows(self.inputs, time_major), raw.Size(self.sequence_length)

    def _at(self, time: int | Tensor) -> tuple[Tensor, Tensor]:
        return time >= self.sequence_length, self._rows.read(time)

    def initialize(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        branches = op_count.Backward(16 if self.inputs.shape.is_fully_defined() else 44, gates=3)  # this and the loop's
        with op_count.counted_as(14, branches):
            return self._at(0)

    def sample(self, time: Tensor, outputs: Tensor, state: State | None = None, name: str | None = None) -> Tensor:
        op_count.add(1)
        return super().sample(time, outputs, state, name)

    def next_inputs(
        self, time: Tensor, outputs: Tensor, state: State, sample_ids: Tensor | None = None, name: str | None = None
    ) -> tuple[Tensor, Tensor, State | None]:
        with op_count.counted_as(16):  # 1.15 branches, to read nothing past the end
            return *self._at(time + 1), state


def _draw(logits: TensorLike, seed: int | None) -> Tensor:
    op_count.add(24)  # 1.15 works out the shape of the sample with ops
    draws = random.categorical(logits, 1, dtypes.int32, seed)
    with op_count.counted_as(13):
        return draws[:, 0]


class ScheduledEmbeddingTrainingHelper(TrainingHelper):
    """With some probability a row reads the embedding of its own sample. Other rows' sample ids are -1."""

    def __init__(
        self,
        inputs: TensorLike,
        sequence_length: TensorLike,
        embedding: Embedding,
        sampling_probability: TensorLike,
        time_major: bool = False,
        seed: int | None = None,
        scheduling_seed: int | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(inputs, sequence_length, time_major, name)
        self._embedding_fn, self._probability = as_embedder(embedding), convert(sampling_probability)
        self._seed, self._scheduling_seed = seed, scheduling_seed

    def sample(self, time: Tensor, outputs: Tensor, state: State | None = None, name: str | None = None) -> Tensor:
        op_count.use(self._probability)
        op_count.add(15)
        chosen = random.uniform([self.batch_size], seed=self._scheduling_seed) < self._probability
        op_count.add(9)
        drawn = _draw(outputs, self._seed)
        op_count.add(3)
        return where(chosen, drawn, -1)

    def next_inputs(
        self, time: Tensor, outputs: Tensor, state: State, sample_ids: Any = None, name: str | None = None
    ) -> tuple[Tensor, Tensor, State | None]:
        finished, given, _ = super().next_inputs(time, outputs, state)
        op_count.add(19)
        return finished, where_v1(sample_ids > -1, self._embedding_fn(raw.Maximum(sample_ids, 0)), given), state


class ScheduledOutputTrainingHelper(TrainingHelper):
    """With some probability a row reads its own output. The sample ids say which rows did."""

    def __init__(
        self,
        inputs: TensorLike,
        sequence_length: TensorLike,
        sampling_probability: TensorLike,
        time_major: bool = False,
        seed: int | None = None,
        next_inputs_fn: Callable[[Tensor], Tensor] | None = None,
        auxiliary_inputs: TensorLike | None = None,
        name: str | None = None,
    ) -> None:
        self._auxiliary = None if auxiliary_inputs is None else _padded_rows(convert(auxiliary_inputs), time_major)
        joined = inputs if auxiliary_inputs is None else concat([inputs, auxiliary_inputs], -1)
        super().__init__(joined, sequence_length, time_major, name)
        self._probability, self._seed, self._next_inputs_fn = (
            convert(sampling_probability),
            seed,
            next_inputs_fn or convert,
        )

    def sample(self, time: Tensor, outputs: Tensor, state: State | None = None, name: str | None = None) -> Tensor:
        return cast(random.uniform([self.batch_size], seed=self._seed) < self._probability, dtypes.int32)

    def next_inputs(
        self, time: Tensor, outputs: Tensor, state: State, sample_ids: Any = None, name: str | None = None
    ) -> tuple[Tensor, Tensor, State | None]:
        finished, given = self._at(time + 1)
        own = self._next_inputs_fn(outputs)
        own = own if self._auxiliary is None else concat([own, self._auxiliary.read(time + 1)], -1)
        return finished, where_v1(sample_ids > 0, own, given), state


class GreedyEmbeddingHelper(_TokenHelper):
    """Reads the embedding of the likeliest token, until it is the end token."""

    def __init__(self, embedding: Embedding, start_tokens: TensorLike, end_token: TensorLike) -> None:
        self._embedding_fn = as_embedder(embedding)
        self._start_tokens, self._end_token = checked_tokens(start_tokens, end_token)
        op_count.add(not is_tensor(start_tokens))
        self._batch_size, self._start_inputs = raw.Size(self._start_tokens), self._embedding_fn(self._start_tokens)

    def initialize(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        with op_count.counted_as(3):
            return zeros_like(self._start_tokens, dtypes.bool), self._start_inputs

    def next_inputs(
        self, time: Tensor, outputs: Tensor, state: State, sample_ids: Tensor, name: str | None = None
    ) -> tuple[Tensor, Tensor, State | None]:
        finished = raw.Equal(sample_ids, self._end_token)
        op_count.add(7)  # 1.15 branches
        # The end token need not have an embedding.
        return finished, self._embedding_fn(where(reduce_all(finished), self._start_tokens, sample_ids)), state


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    """Draws each token from the outputs, taken as logits."""

    def __init__(
        self,
        embedding: Embedding,
        start_tokens: TensorLike,
        end_token: TensorLike,
        softmax_temperature: TensorLike | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(embedding, start_tokens, end_token)
        self._temperature, self._seed = softmax_temperature, seed

    def sample(self, time: Tensor, outputs: Tensor, state: State | None = None, name: str | None = None) -> Tensor:
        return _draw(outputs if self._temperature is None else outputs / self._temperature, self._seed)


class InferenceHelper(_TokenHelper):
    """Samples with a function of the outputs, and reads a function of the samples."""

    def __init__(
        self,
        sample_fn: Callable[..., Tensor],
        sample_shape: ShapeLike,
        sample_dtype: DTypeLike,
        start_inputs: TensorLike,
        end_fn: Callable[[Tensor], Tensor],
        next_inputs_fn: Callable[[Tensor], Tensor] | None = None,
    ) -> None:
        self._sample_fn, self._end_fn, self._next_inputs_fn = sample_fn, end_fn, next_inputs_fn or convert
        self._sample_shape, self._sample_dtype, self._start_inputs = sample_shape, sample_dtype, convert(start_inputs)
        self._batch_size = raw.Shape(self._start_inputs)[0]

    def initialize(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        with op_count.counted_as(3):
            return zeros([self._batch_size], dtypes.bool), self._start_inputs

    def sample(self, time: Tensor, outputs: Tensor, state: State | None = None, name: str | None = None) -> Tensor:
        return self._sample_fn(outputs)

    def next_inputs(
        self, time: Tensor, outputs: Tensor, state: State, sample_ids: Tensor, name: str | None = None
    ) -> tuple[Tensor, Tensor, State | None]:
        return self._end_fn(sample_ids), self._next_inputs_fn(sample_ids), state
