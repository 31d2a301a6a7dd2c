"""Attention mechanisms, which weigh the steps of a memory for a query."""

from __future__ import annotations

import functools
import math
import typing
from collections.abc import Callable
from typing import Any

import numpy as np

from tfcompat._src.graph import op_count, raw
from tfcompat._src.graph.conversion import convert, is_tensor
from tfcompat._src.graph.scopes import control_dependencies, op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike
from tfcompat._src.ops.array.concat import concat
from tfcompat._src.ops.array.creation import one_hot, ones_like, zeros, zeros_like
from tfcompat._src.ops.array.gather import sequence_mask
from tfcompat._src.ops.array.reshape import expand_dims, sizes_of, squeeze, transpose
from tfcompat._src.ops.control_flow.map_fn import scan
from tfcompat._src.ops.debugging import asserts
from tfcompat._src.ops.math import clipping, reductions
from tfcompat._src.ops.math.arithmetic import sigmoid, tanh
from tfcompat._src.ops.math.casting import cast
from tfcompat._src.ops.math.matmul import matmul
from tfcompat._src.ops.math.reductions import argmax, cumsum, reduce_all, reduce_sum
from tfcompat._src.ops.nn import activations
from tfcompat._src.ops.random import random
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DTypeLike
from tfcompat._src.v1.layers.base import Layer
from tfcompat._src.v1.layers.dense import ONES, ZEROS, Dense
from tfcompat._src.v1.rnn.base import zero_tensors
from tfcompat._src.variables.initializers import initializers
from tfcompat._src.variables.scope import get_variable, variable_scope


def hardmax(logits: TensorLike, name: str | None = None) -> Tensor:
    """One-hot vectors, in the dtype of `logits`, that mark the largest entry of the last axis."""
    logits = convert(logits)
    return one_hot(argmax(logits, -1), sizes_of(logits)[-1], dtype=logits.dtype, name=name)


def safe_cumprod(x: TensorLike, *args: Any, **kwargs: Any) -> Tensor:
    """`cumprod` by logarithms, of values clipped into (0, 1]."""
    x = convert(x)
    return raw.Exp(
        cumsum(raw.Log(clipping.clip_by_value(x, np.finfo(x.dtype.as_numpy_dtype).tiny, 1)), *args, **kwargs)
    )


def monotonic_attention(p_choose_i: TensorLike, previous_attention: TensorLike, mode: str) -> Tensor:
    """Where attention stops, if it starts where it was and stops at each step with the given probability."""
    stop, previous = convert(p_choose_i), convert(previous_attention)
    if mode == "hard":
        stop *= cumsum(previous, 1)
        return stop * reductions.cumprod(1 - stop, 1, exclusive=True)
    if mode == "parallel":
        passed = safe_cumprod(1 - stop, axis=1, exclusive=True)
        return stop * passed * cumsum(previous / clipping.clip_by_value(passed, 1e-10, 1.0), 1)
    if mode != "recursive":
        raise ValueError("mode must be 'recursive', 'parallel', or 'hard'.")
    moves = transpose(concat([ones_like(stop[:, :1]), 1 - stop[:, :-1]], 1))
    reached = scan(lambda here, step: step[0] * here + step[1], (moves, transpose(previous)), zeros_like(stop[:, 0]))
    return stop * transpose(reached)


def size_at(x: Tensor, axis: int) -> int | Tensor:
    """One size: an int if it is known."""
    return (x.dims and x.dims[axis]) or raw.Shape(x)[axis]


def _masked_score(score: Tensor, mask: Tensor, lengths: TensorLike, value: TensorLike | None) -> Tensor:
    op_count.use(lengths)
    op_count.add(28 + 2 * (not is_tensor(lengths)))  # 1.15 makes the mask again at every step
    op_count.add(10 * (getattr(lengths, "dtype", None) is dtypes.int64))  # and asserts these in a branch
    with op_count.hidden():
        message = "All values in memory_sequence_length must greater than zero."
        with control_dependencies([asserts.Assert(reduce_all(convert(lengths) > 0), [message])]):
            mask = raw.Identity(mask)
        filler = (-np.inf if value is None else value) * ones_like(score)
    return raw.Select(mask, score, filler)


class AttentionMechanism:
    """Called with a query and a state, it gives alignments and the next state."""


class BaseAttentionMechanism(AttentionMechanism):
    """Holds a memory as keys and values, and turns scores into alignments that ignore its padding."""

    def __init__(
        self,
        query_layer: Layer | None,
        memory: TensorLike,
        probability_fn: Callable[[Tensor, Tensor], Tensor],
        memory_sequence_length: TensorLike | None = None,
        memory_layer: Layer | None = None,
        check_inner_dims_defined: bool = True,
        score_mask_value: TensorLike | None = None,
        custom_key_value_fn: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]] | None = None,
        name: str | None = None,
    ) -> None:
        self._query_layer, self._memory_layer, self._name = query_layer, memory_layer, name
        with op_scope(name, "BaseAttentionMechanismInit"):
            values = convert(memory)
            if check_inner_dims_defined and not values.shape[2:].is_fully_defined():
                raise ValueError(f"Expected memory to have fully defined inner dims, but saw shape: {values.shape}")
            if memory_sequence_length is not None:
                mask = sequence_mask(memory_sequence_length, raw.Shape(values)[1])
                op_count.add(3)
                values *= cast(mask, values.dtype)[(..., *[None] * (len(values.shape) - 2))]
            self._values, self._keys = values, memory_layer(values) if memory_layer else values
            if custom_key_value_fn is not None:
                self._keys, self._values = custom_key_value_fn(self._keys, self._values)
            self._batch_size, self._alignments_size = (size_at(self._keys, axis) for axis in (0, 1))
        self.dtype = self._keys.dtype.base_dtype

        def probabilities(score: Tensor, previous: Tensor) -> Tensor:
            if memory_sequence_length is not None:
                score = _masked_score(score, mask, memory_sequence_length, score_mask_value)
            return probability_fn(score, previous)

        self._probability_fn = probabilities

    memory_layer, query_layer = property(lambda self: self._memory_layer), property(lambda self: self._query_layer)
    values, keys = property(lambda self: self._values), property(lambda self: self._keys)
    batch_size = property(lambda self: self._batch_size)
    alignments_size = state_size = property(lambda self: self._alignments_size)

    def initial_alignments(self, batch_size: int | Tensor, dtype: DTypeLike) -> Tensor:
        """The [batch, memory steps] alignments before the first step."""
        return typing.cast(Tensor, zero_tensors(self._alignments_size, batch_size, dtype))

    def initial_state(self, batch_size: int | Tensor, dtype: DTypeLike) -> Tensor:
        """The state before the first step, which is the initial alignments."""
        return self.initial_alignments(batch_size, dtype)


def luong_score(query: Tensor, keys: Tensor, scale: bool) -> Tensor:
    if query.shape.as_list()[-1] != keys.shape.as_list()[-1]:
        raise ValueError(
            f"Incompatible or unknown inner dimensions between query and keys: {query.shape} and {keys.shape}. "
            "Perhaps you need to set num_units to the cell's output size?"
        )
    score = squeeze(matmul(expand_dims(query, 1), keys, transpose_b=True), [1])
    return get_variable("attention_g", (), query.dtype, ONES) * score if scale else score


def bahdanau_score(processed_query: Tensor, keys: Tensor, normalize: bool) -> Tensor:
    units, dtype = keys.shape.as_list()[2], keys.dtype
    v, summed = get_variable("attention_v", [units], dtype), keys + expand_dims(processed_query, 1)
    if normalize:
        length = get_variable("attention_g", (), dtype, initializers.Constant(math.sqrt(1 / units)))
        summed += get_variable("attention_b", [units], dtype, ZEROS)
        v = length * v * raw.Rsqrt(reduce_sum(raw.Square(v)))
    return reduce_sum(v * tanh(summed), 2)


class _Scored(BaseAttentionMechanism):
    _scope_name: str
    _additive: bool

    def _prepare(
        self, given: dict[str, Any], rescale: bool, probability_fn: Callable[[Tensor, Tensor], Tensor]
    ) -> None:
        self._num_units, self._rescale = given["num_units"], rescale
        layer = functools.partial(Dense, self._num_units, use_bias=False, dtype=given["dtype"] or dtypes.float32)
        options: dict[str, Any] = {
            key: given.get(key) for key in ("memory_sequence_length", "score_mask_value", "custom_key_value_fn", "name")
        }
        query_layer = layer(name="query_layer") if self._additive else None
        BaseAttentionMechanism.__init__(
            self, query_layer, given["memory"], probability_fn, memory_layer=layer(name="memory_layer"), **options
        )

    def _score(self, query: Tensor) -> Tensor:
        if self._additive and self._query_layer is not None:
            return bahdanau_score(self._query_layer(query), self._keys, self._rescale)
        return luong_score(query, self._keys, self._rescale)

    def __call__(self, query: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        with variable_scope(None, self._scope_name, [query]):
            score = self._score(query)
        alignments = self._probability_fn(score, state)
        return alignments, alignments


class LuongAttention(_Scored):
    """Scores by the dot product of the query and each key."""

    _scope_name, _additive = "luong_attention", False

    def __init__(
        self,
        num_units: int,
        memory: TensorLike,
        memory_sequence_length: TensorLike | None = None,
        scale: bool = False,
        probability_fn: Callable[[Tensor], Tensor] | None = None,
        score_mask_value: TensorLike | None = None,
        dtype: DTypeLike | None = None,
        custom_key_value_fn: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]] | None = None,
        name: str = "LuongAttention",
    ) -> None:
        self._prepare(locals(), scale, lambda score, _: (probability_fn or activations.softmax)(score))


class BahdanauAttention(_Scored):
    """Scores by a small network over the sum of the projected query and each key."""

    _scope_name, _additive = "bahdanau_attention", True

    def __init__(
        self,
        num_units: int,
        memory: TensorLike,
        memory_sequence_length: TensorLike | None = None,
        normalize: bool = False,
        probability_fn: Callable[[Tensor], Tensor] | None = None,
        score_mask_value: TensorLike | None = None,
        dtype: DTypeLike | None = None,
        custom_key_value_fn: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]] | None = None,
        name: str = "BahdanauAttention",
    ) -> None:
        self._prepare(locals(), normalize, lambda score, _: (probability_fn or activations.softmax)(score))


class _Monotonic(_Scored):
    def _prepare_monotonic(self, given: dict[str, Any], rescale: bool) -> None:
        def probabilities(score: Tensor, previous: Tensor) -> Tensor:
            if given["sigmoid_noise"] > 0:
                score += given["sigmoid_noise"] * random.normal(
                    raw.Shape(score), dtype=score.dtype, seed=given["sigmoid_noise_seed"]
                )
            stop = cast(score > 0, score.dtype) if given["mode"] == "hard" else sigmoid(score)
            return monotonic_attention(stop, previous, given["mode"])

        self._bias_start = given["score_bias_init"]
        self._prepare(given, rescale, probabilities)

    def _score(self, query: Tensor) -> Tensor:
        score = super()._score(query)
        return score + get_variable("attention_score_bias", (), score.dtype, initializers.Constant(self._bias_start))

    def initial_alignments(self, batch_size: int | Tensor, dtype: DTypeLike) -> Tensor:
        return one_hot(zeros([batch_size], dtypes.int32), self._alignments_size, dtype=dtype)


class LuongMonotonicAttention(_Monotonic):
    """Luong's scores, for attention that only moves forward."""

    _scope_name, _additive = "luong_monotonic_attention", False

    def __init__(
        self,
        num_units: int,
        memory: TensorLike,
        memory_sequence_length: TensorLike | None = None,
        scale: bool = False,
        score_mask_value: TensorLike | None = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: int | None = None,
        score_bias_init: float = 0.0,
        mode: str = "parallel",
        dtype: DTypeLike | None = None,
        name: str = "LuongMonotonicAttention",
    ) -> None:
        self._prepare_monotonic(locals(), scale)


class BahdanauMonotonicAttention(_Monotonic):
    """Bahdanau's scores, for attention that only moves forward."""

    _scope_name, _additive = "bahdanau_monotonic_attention", True

    def __init__(
        self,
        num_units: int,
        memory: TensorLike,
        memory_sequence_length: TensorLike | None = None,
        normalize: bool = False,
        score_mask_value: TensorLike | None = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: int | None = None,
        score_bias_init: float = 0.0,
        mode: str = "parallel",
        dtype: DTypeLike | None = None,
        name: str = "BahdanauMonotonicAttention",
    ) -> None:
        self._prepare_monotonic(locals(), normalize)
