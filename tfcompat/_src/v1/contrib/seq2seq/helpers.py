"""Helpers, which tell a decoder what it produced and what to read next."""

import functools
from typing import Any

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.ops.array.concat import concat
from tfcompat._src.ops.array.creation import zeros, zeros_like
from tfcompat._src.ops.array.gather import where, where_v1
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.reductions import argmax, reduce_all
from tfcompat._src.ops.nn.embedding import embedding_lookup_v1
from tfcompat._src.ops.random import random
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.shapes import TensorShape
from tfcompat._src.v1.rnn.dynamic import rows_of, transpose_batch_time


def as_embedder(embedding: Any) -> Any:
    return embedding if callable(embedding) else functools.partial(embedding_lookup_v1, embedding)


def checked_tokens(start_tokens: Any, end_token: Any) -> Any:
    start, end = convert(start_tokens, dtypes.int32, "start_tokens"), convert(end_token, dtypes.int32, "end_token")
    if len(start.dims or ()) != 1:
        raise ValueError("start_tokens must be a vector")
    if end.dims != ():
        raise ValueError("end_token must be a scalar")
    return start, end


class Helper:
    """Subclasses give `initialize`, `sample` and `next_inputs`, and the batch size and kind of their samples."""


class _TokenHelper(Helper):
    _batch_size: Any
    _sample_shape: Any = ()
    _sample_dtype: Any = dtypes.int32
    batch_size = property(lambda self: self._batch_size)
    sample_ids_shape = property(lambda self: TensorShape(self._sample_shape))
    sample_ids_dtype = property(lambda self: self._sample_dtype)

    def sample(self, time: Any, outputs: Any, state: Any = None, name: Any = None) -> Any:
        return argmax(outputs, -1, dtypes.int32)


class CustomHelper(_TokenHelper):
    """A helper made of three functions."""

    def __init__(
        self,
        initialize_fn: Any,
        sample_fn: Any,
        next_inputs_fn: Any,
        sample_ids_shape: Any = None,
        sample_ids_dtype: Any = None,
    ) -> None:
        self._initialize_fn, self._sample_fn, self._next_inputs_fn = initialize_fn, sample_fn, next_inputs_fn
        self._sample_shape, self._sample_dtype = sample_ids_shape or [], sample_ids_dtype or dtypes.int32

    def initialize(self, name: Any = None) -> Any:
        finished, inputs = self._initialize_fn()
        self._batch_size = raw.Size(finished)
        return finished, inputs

    def sample(self, time: Any, outputs: Any, state: Any = None, name: Any = None) -> Any:
        return self._sample_fn(time=time, outputs=outputs, state=state)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: Any = None) -> Any:
        return self._next_inputs_fn(time=time, outputs=outputs, state=state, sample_ids=sample_ids)


def _padded_rows(values: Any, time_major: Any) -> Any:
    """Each step's inputs, then zeros, so that the step after the last can be read."""

    def rows(x: Any) -> Any:
        x = convert(x) if time_major else transpose_batch_time(x)
        return rows_of(concat([x, zeros_like(x[:1])], 0))

    return nest.map_structure(rows, values)


class TrainingHelper(_TokenHelper):
    """Reads the inputs from a tensor, whatever the decoder produced."""

    def __init__(self, inputs: Any, sequence_length: Any, time_major: bool = False, name: Any = None) -> None:
        with op_scope(name, "TrainingHelper"):
            self.inputs, self.sequence_length = convert(inputs), convert(sequence_length)
            if len(self.sequence_length.dims or ()) != 1:
                raise ValueError(
                    f"Expected sequence_length to be a vector, but received shape: {self.sequence_length.shape}"
                )
            self._rows, self._batch_size = _padded_rows(self.inputs, time_major), raw.Size(self.sequence_length)

    def _at(self, time: Any) -> Any:
        return time >= self.sequence_length, self._rows.read(time)

    def initialize(self, name: Any = None) -> Any:
        return self._at(0)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: Any = None) -> Any:
        return *self._at(time + 1), state


def _draw(logits: Any, seed: Any) -> Any:
    return random.categorical(logits, 1, dtypes.int32, seed)[:, 0]


class ScheduledEmbeddingTrainingHelper(TrainingHelper):
    """With some probability a row reads the embedding of its own sample. Other rows' sample ids are -1."""

    def __init__(
        self,
        inputs: Any,
        sequence_length: Any,
        embedding: Any,
        sampling_probability: Any,
        time_major: bool = False,
        seed: Any = None,
        scheduling_seed: Any = None,
        name: Any = None,
    ) -> None:
        super().__init__(inputs, sequence_length, time_major, name)
        self._embedding_fn, self._probability = as_embedder(embedding), convert(sampling_probability)
        self._seed, self._scheduling_seed = seed, scheduling_seed

    def sample(self, time: Any, outputs: Any, state: Any = None, name: Any = None) -> Any:
        chosen = random.uniform([self.batch_size], seed=self._scheduling_seed) < self._probability
        return where(chosen, _draw(outputs, self._seed), -1)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: Any = None) -> Any:
        finished, given = self._at(time + 1)
        return finished, where_v1(sample_ids > -1, self._embedding_fn(raw.Maximum(sample_ids, 0)), given), state


class ScheduledOutputTrainingHelper(TrainingHelper):
    """With some probability a row reads its own output. The sample ids say which rows did."""

    def __init__(
        self,
        inputs: Any,
        sequence_length: Any,
        sampling_probability: Any,
        time_major: bool = False,
        seed: Any = None,
        next_inputs_fn: Any = None,
        auxiliary_inputs: Any = None,
        name: Any = None,
    ) -> None:
        self._auxiliary = None if auxiliary_inputs is None else _padded_rows(convert(auxiliary_inputs), time_major)
        joined = inputs if auxiliary_inputs is None else concat([inputs, auxiliary_inputs], -1)
        super().__init__(joined, sequence_length, time_major, name)
        self._probability, self._seed, self._next_inputs_fn = (
            convert(sampling_probability),
            seed,
            next_inputs_fn or convert,
        )

    def sample(self, time: Any, outputs: Any, state: Any = None, name: Any = None) -> Any:
        return cast(random.uniform([self.batch_size], seed=self._seed) < self._probability, dtypes.int32)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: Any = None) -> Any:
        finished, given = self._at(time + 1)
        own = self._next_inputs_fn(outputs)
        own = own if self._auxiliary is None else concat([own, self._auxiliary.read(time + 1)], -1)
        return finished, where_v1(sample_ids > 0, own, given), state


class GreedyEmbeddingHelper(_TokenHelper):
    """Reads the embedding of the likeliest token, until it is the end token."""

    def __init__(self, embedding: Any, start_tokens: Any, end_token: Any) -> None:
        self._embedding_fn = as_embedder(embedding)
        self._start_tokens, self._end_token = checked_tokens(start_tokens, end_token)
        self._batch_size, self._start_inputs = raw.Size(self._start_tokens), self._embedding_fn(self._start_tokens)

    def initialize(self, name: Any = None) -> Any:
        return zeros_like(self._start_tokens, dtypes.bool), self._start_inputs

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: Any = None) -> Any:
        finished = raw.Equal(sample_ids, self._end_token)
        # The end token need not have an embedding.
        return finished, self._embedding_fn(where(reduce_all(finished), self._start_tokens, sample_ids)), state


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    """Draws each token from the outputs, taken as logits."""

    def __init__(
        self, embedding: Any, start_tokens: Any, end_token: Any, softmax_temperature: Any = None, seed: Any = None
    ) -> None:
        super().__init__(embedding, start_tokens, end_token)
        self._temperature, self._seed = softmax_temperature, seed

    def sample(self, time: Any, outputs: Any, state: Any = None, name: Any = None) -> Any:
        return _draw(outputs if self._temperature is None else outputs / self._temperature, self._seed)


class InferenceHelper(_TokenHelper):
    """Samples with a function of the outputs, and reads a function of the samples."""

    def __init__(
        self,
        sample_fn: Any,
        sample_shape: Any,
        sample_dtype: Any,
        start_inputs: Any,
        end_fn: Any,
        next_inputs_fn: Any = None,
    ) -> None:
        self._sample_fn, self._end_fn, self._next_inputs_fn = sample_fn, end_fn, next_inputs_fn or convert
        self._sample_shape, self._sample_dtype, self._start_inputs = sample_shape, sample_dtype, convert(start_inputs)
        self._batch_size = raw.Shape(self._start_inputs)[0]

    def initialize(self, name: Any = None) -> Any:
        return zeros([self._batch_size], dtypes.bool), self._start_inputs

    def sample(self, time: Any, outputs: Any, state: Any = None, name: Any = None) -> Any:
        return self._sample_fn(outputs)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: Any = None) -> Any:
        return self._end_fn(sample_ids), self._next_inputs_fn(sample_ids), state
