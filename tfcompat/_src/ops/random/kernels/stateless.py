"""Random ops whose stream comes from a seed, from a key and a counter, or from a generator's variable."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, bracketed, compatible, same_shape
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.random.kernels.stateful import (
    DRAW_WEIGHT,
    bounded_shape,
    categorical_shape,
    categories,
    integers,
    requested_shape,
    shuffled,
)
from tfcompat._src.ops.shared import philox
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, array_dtype
from tfcompat._src.types.cell import Cell
from tfcompat._src.types.checks import invalid, require
from tfcompat._src.types.dtypes import DType

PHILOX, THREEFRY, AUTO_SELECT = 1, 2, 3
_SCRAMBLING_KEY = np.array([0x3EC8F720, 0x02461E29], np.uint32)


def check_seed(seed: Tensor) -> None:
    if not compatible(seed.dims, (2,)):
        raise ShapeError(f"seed must have shape [2], not {bracketed(seed.dims)}")


def stream_of_seed(xp: ArrayModule, seed: Array) -> Array:
    """One round of the generator spreads a small seed over the key and the upper half of the counter."""
    mixed = philox.blocks(xp, xp.concatenate([_SCRAMBLING_KEY, philox.split_words(xp, seed)]), 1)[0]
    return xp.concatenate([mixed[:2], np.zeros(2, np.uint32), mixed[2:]])


def _require_philox(algorithm: Array) -> None:
    if algorithm.ndim:
        raise invalid(f"algorithm must have shape [], not {bracketed(algorithm.shape)}")
    require((algorithm == PHILOX) | (algorithm == AUTO_SELECT), "Unsupported algorithm id: {}", algorithm)


def stream_of_key(xp: ArrayModule, key: Array, counter: Array, algorithm: Array) -> Array:
    _require_philox(algorithm)
    if key.shape != (1,):
        raise invalid(f"key must have shape [1], not {bracketed(key.shape)}")
    if counter.ndim != 1 or len(counter) < 2:
        raise invalid(f"counter must be a vector with length at least 2; got shape: {bracketed(counter.shape)}")
    return philox.split_words(xp, xp.concatenate([key, counter[:2]]))


def take_from_variable(xp: ArrayModule, variable: Cell, algorithm: Array, blocks: Array) -> Array:
    """The stream in a generator's variable (two int64 of counter, one of key), which moves on by so many blocks."""
    _require_philox(algorithm)
    state = variable.peek()
    if variable.dtype is not dtypes.int64:
        raise invalid(f"dtype of RNG state variable must be int64, not {variable.dtype.name}")
    if state.ndim != 1:
        raise invalid(f"RNG state must have one and only one dimension, not {state.ndim}")
    if len(state) < 3:
        raise invalid(f"For the Philox algorithm, the size of state must be at least 3; got {len(state)}")
    stream = philox.split_words(xp, xp.concatenate([state[2:3], state[:2]]))
    low, high = philox.split_words(xp, xp.reshape(blocks, 1))
    counter = philox.join_words(xp.stack(philox.advanced(stream, low, high)))
    variable.write(xp.concatenate([counter.astype(np.int64), state[2:]]))
    return stream


def _seeded_shape(shape: Tensor, seed: Tensor, *bounds: Tensor) -> Dims:
    check_seed(seed)
    return bounded_shape(shape, *bounds)


def _keyed_shape(shape: Tensor, key: Tensor, counter: Tensor, alg: Tensor, *bounds: Tensor) -> Dims:
    return bounded_shape(shape, *bounds)


def _generator_shape(resource: Tensor, algorithm: Tensor, shape: Tensor, *bounds: Tensor) -> Dims:
    return bounded_shape(shape, *bounds)


def _define(names: tuple[str, str, str], sampler: Callable[..., Array], dtype: str, bounds: str = "") -> None:
    """Registers a sampler three times: by seed, by key and counter, and on a generator's variable."""

    def by_seed(xp: ArrayModule, shape: Array, seed: Array, *bounds: Array, dtype: DType) -> Array:
        return sampler(xp, stream_of_seed(xp, seed), tuple(shape.tolist()), dtype, *bounds)

    def by_key(xp: ArrayModule, shape: Array, *rest: Array, dtype: DType) -> Array:
        return sampler(xp, stream_of_key(xp, *rest[:3]), tuple(shape.tolist()), dtype, *rest[3:])

    def by_variable(xp: ArrayModule, variable: Cell, alg: Array, shape: Array, *bounds: Array, dtype: DType) -> Array:
        dims = tuple(shape.tolist())
        stream = take_from_variable(xp, variable, alg, np.uint64(math.prod(dims) * philox.BLOCKS_PER_OUTPUT))
        return sampler(xp, stream, dims, dtype, *bounds)

    seed_types = "index|uint32|uint64" if sampler is _any_integers else "index"
    forms: list[tuple[Any, str, str, Any]] = [
        (by_seed, "shape: T, seed: Tseed", f"T: index = int32; Tseed: {seed_types} = int64", _seeded_shape),
        (by_key, "shape: Tshape, key: uint64, counter: uint64, alg: int32", "Tshape: index = int32", _keyed_shape),
        (
            by_variable,
            "resource: resource, algorithm: int64, shape: shape_dtype",
            "shape_dtype: index = int64",
            _generator_shape,
        ),
    ]
    for name, (kernel, inputs, attrs, rule) in zip(names, forms):
        op(
            name=name,
            inputs=inputs + bounds,
            outputs="output: dtype",
            attrs=f"dtype: {dtype}; {attrs}",
            static="shape",
            shape=rule,
            weight=DRAW_WEIGHT,
            writes="resource" if kernel is by_variable else "",
        )(kernel).no_gradient()


def _any_integers(xp: ArrayModule, stream: Array, dims: tuple[int, ...], dtype: DType) -> Array:
    return philox.random_bits(xp, stream, dims, dtype).astype(array_dtype(dtype))


def _names(stateless: str, stateful: str) -> tuple[str, str, str]:
    return f"Stateless{stateless}", f"Stateless{stateless}V2", f"Stateful{stateful}"


_INTEGERS = "index|uint32|uint64"
_define(_names("RandomUniform", "Uniform"), philox.uniform, "floating = float32")
_define(_names("RandomNormal", "StandardNormalV2"), philox.normal, "floating = float32")
_define(_names("TruncatedNormal", "TruncatedNormal"), philox.truncated_normal, "floating = float32")
_define(_names("RandomUniformFullInt", "UniformFullInt"), _any_integers, f"{_INTEGERS} = uint64")
_define(_names("RandomUniformInt", "UniformInt"), integers, f"{_INTEGERS} = int64", ", minval: dtype, maxval: dtype")


def _key_counter_shapes(seed: Tensor) -> list[Dims]:
    check_seed(seed)
    return [(1,), (2,)]


_KEY_COUNTER: dict[str, Any] = {"inputs": "seed: Tseed", "attrs": "Tseed: index = int64"}


@op(outputs="key: uint64, counter: uint64", shape=_key_counter_shapes, **_KEY_COUNTER)
def StatelessRandomGetKeyCounter(xp: ArrayModule, seed: Array) -> tuple[Array, Array]:
    words = philox.join_words(stream_of_seed(xp, seed))
    return words[:1], words[1:]


@op(outputs="key: uint64, counter: uint64, alg: int32", shape=lambda s: [*_key_counter_shapes(s), ()], **_KEY_COUNTER)
def StatelessRandomGetKeyCounterAlg(xp: ArrayModule, seed: Array) -> tuple[Array, ...]:
    return *StatelessRandomGetKeyCounter.kernel(xp, seed), np.array(PHILOX, np.int32)


@op(outputs="alg: int32", shape=lambda: ())
def StatelessRandomGetAlg(xp: ArrayModule) -> Array:
    return np.array(PHILOX, np.int32)


def _seeded_categorical_shape(logits: Tensor, num_samples: Tensor, seed: Tensor) -> Dims:
    check_seed(seed)
    return categorical_shape(logits, num_samples)


@op(
    inputs="logits: T, num_samples: int32, seed: Tseed",
    outputs="output: output_dtype",
    attrs="T: real; Tseed: index = int64; output_dtype: index = int64",
    static="num_samples",
    shape=_seeded_categorical_shape,
    one_pass=True,
)
def StatelessMultinomial(xp: ArrayModule, logits: Array, count: Array, seed: Array, *, output_dtype: DType) -> Array:
    return categories(xp, stream_of_seed(xp, seed), logits, int(count), output_dtype)


@op(
    inputs="value: T, key: uint64, counter: uint64, alg: int32",
    outputs="output: T",
    shape=same_shape,
    host=True,
    exact=True,
)
def StatelessShuffle(value: Array, key: Array, counter: Array, alg: Array) -> Array:
    return shuffled(stream_of_key(np, key, counter, alg), value)


def _skip(xp: ArrayModule, variable: Cell, algorithm: Array, delta: Array) -> Array:
    if delta.ndim:
        raise invalid(f"delta must have shape [], not {bracketed(delta.shape)}")
    stream = take_from_variable(xp, variable, algorithm, delta.astype(np.uint64) * np.uint64(philox.BLOCKS_PER_OUTPUT))
    return xp.roll(philox.join_words(stream), -1).astype(np.int64)


op(
    name="RngReadAndSkip",
    inputs="resource: resource, alg: int32, delta: uint64",
    outputs="value: int64",
    writes="resource",
    shape=lambda *_: (3,),
)(_skip)


@op(inputs="resource: resource, algorithm: int64, delta: int64", writes="resource")
def RngSkip(xp: ArrayModule, resource: Cell, algorithm: Array, delta: Array) -> None:
    _skip(xp, resource, algorithm, delta)


@op(
    inputs="shape: shape_dtype",
    outputs="output: dtype",
    attrs=f"dtype: {_INTEGERS} = int64; shape_dtype: index = int64",
    shape=requested_shape,
    host=True,
    stateful=True,
)
def NonDeterministicInts(shape: Array, *, dtype: DType) -> Array:
    return _any_integers(np, philox.seeded_stream(0, 0), tuple(shape.tolist()), dtype)
