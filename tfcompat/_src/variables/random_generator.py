"""`tf.random.Generator`: a random stream kept in a variable, so that it can be saved and restored."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import init_scope, op_scope
from tfcompat._src.graph.shape_rules import is_full, shape_value
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.random.random import scaled_draw, shape_tensor
from tfcompat._src.ops.random.random_seed import is_op_determinism_enabled
from tfcompat._src.ops.random.random_stateless import Algorithm, convert_alg_to_int
from tfcompat._src.types import dtypes, nest
from tfcompat._src.types.dtypes import DType, DTypeLike
from tfcompat._src.util.narrowing import not_none
from tfcompat._src.variables.module import AutoTrackable
from tfcompat._src.variables.variable import Variable

if TYPE_CHECKING:
    from tfcompat._src.graph.registry import Op

RNG_ALG_PHILOX, RNG_ALG_THREEFRY = Algorithm.PHILOX.value, Algorithm.THREEFRY.value
PHILOX_STATE_SIZE = 3
STATE_TYPE = dtypes.int64
_STATE_SIZES = {RNG_ALG_PHILOX: PHILOX_STATE_SIZE, RNG_ALG_THREEFRY: 2, Algorithm.AUTO_SELECT.value: 3}


def _algorithm_id(alg: Algorithm | str | int | None) -> int:
    number = RNG_ALG_PHILOX if alg is None else int(convert_alg_to_int(alg))
    if number not in _STATE_SIZES:
        raise ValueError(f"Argument `alg` got unsupported value {alg}. Use 'philox', 'threefry' or 'auto_select'.")
    return number


def _signed(number: int | Tensor) -> int | Tensor:
    return number if isinstance(number, TensorOperators) else (int(number) + 2**63) % 2**64 - 2**63


def _as_state(state: TensorLike) -> Tensor:
    if isinstance(state, (list, tuple)):
        state = nest.map_structure(_signed, state)
    state = convert(state)
    return state if state.dtype is STATE_TYPE else raw.Cast(state, DstT=STATE_TYPE)


def _state_of(numbers: TensorLike) -> Tensor:
    """Python's integers go straight to int64, as large ones fit no other dtype."""
    if isinstance(numbers, (list, tuple)) and not any(isinstance(each, TensorOperators) for each in numbers):
        return convert(np.array(nest.map_structure(_signed, numbers), np.int64))
    return _as_state(numbers)


def create_rng_state(seed: TensorLike, alg: Algorithm | str | int | None) -> Tensor:
    """The state for a seed: an integer of any size, or a vector, which is cut or padded on the left to fit."""
    size = _STATE_SIZES[_algorithm_id(alg)]
    if isinstance(seed, (int, np.integer)):
        seed = [int(seed) >> 64 * place for place in range(size)]
    state = raw.Reshape(_state_of(seed), [-1])[:size]
    return raw.Pad(state, [[size - raw.Size(state), 0]])


def non_deterministic_ints(shape: TensorLike, dtype: DTypeLike = dtypes.int64) -> Tensor:
    return raw.NonDeterministicInts(shape, dtype=dtype)


class Generator(AutoTrackable):
    """A stream of random numbers whose state is a variable, so that checkpoints hold it and functions advance it.

    Make one with `from_seed`, `from_state`, `from_key_counter` or `from_non_deterministic_state`. Under the strategy in
    whose scope it was made, each replica draws other numbers.

    >>> first, second = tf.random.Generator.from_seed(1), tf.random.Generator.from_seed(1)
    >>> np.array_equal(first.normal([3]), second.normal([3]))
    True
    """

    def __init__(
        self,
        copy_from: Generator | None = None,
        state: TensorLike | None = None,
        alg: Algorithm | str | int | None = None,
    ) -> None:
        if (copy_from is None) == (state is None or alg is None):
            raise ValueError("A Generator needs either `copy_from`, or both `state` and `alg`.")
        self._alg = _algorithm_id(alg) if copy_from is None else copy_from.algorithm
        if not isinstance(state, Variable):
            initial = _state_of(not_none(state) if copy_from is None else copy_from.state)
            with op_scope(None, "random_generator"):
                state = Variable(initial, dtype=STATE_TYPE, trainable=False, name="StateVar")
        state.shape.assert_is_compatible_with([_STATE_SIZES[self._alg]])
        self._state_var = state

    @classmethod
    def from_state(cls, state: TensorLike, alg: Algorithm | str | int | None) -> Generator:
        """A generator that starts at `state`. If that is a variable, it is shared and not copied."""
        return cls(state=state, alg=alg)

    @classmethod
    def from_seed(cls, seed: TensorLike, alg: Algorithm | str | int | None = None) -> Generator:
        """A generator that starts from an integer of any size, or a vector. `alg` is Philox by default."""
        return cls(state=create_rng_state(seed, alg), alg=_algorithm_id(alg))

    @classmethod
    def from_non_deterministic_state(cls, alg: Algorithm | str | int | None = None) -> Generator:
        """A generator that differs on every run; a RuntimeError if determinism is on."""
        if is_op_determinism_enabled():
            raise RuntimeError('"from_non_deterministic_state" cannot be called when determinism is enabled.')
        return cls(state=non_deterministic_ints([_STATE_SIZES[_algorithm_id(alg)]]), alg=_algorithm_id(alg))

    @classmethod
    def from_key_counter(cls, key: TensorLike, counter: TensorLike, alg: Algorithm | str | int | None) -> Generator:
        """A generator whose state is the vector `counter` followed by the scalar `key`."""
        return cls(state=_joined(key, counter, _algorithm_id(alg)), alg=alg)

    @property
    def state(self) -> Variable:
        return self._state_var

    @property
    def algorithm(self) -> int:
        return self._alg

    @property
    def key(self) -> Tensor:
        return self._state_var[-1]

    def reset(self, state: TensorLike) -> None:
        """Sets the state, to a vector like `state`."""
        self._state_var.assign(_state_of(state))

    def reset_from_seed(self, seed: TensorLike) -> None:
        """Starts again as `from_seed(seed)` would."""
        self.reset(create_rng_state(seed, self._alg))

    def reset_from_key_counter(self, key: TensorLike, counter: TensorLike) -> None:
        """Starts again as `from_key_counter` would."""
        self.reset(_joined(key, counter, self._alg))

    def skip(self, delta: TensorLike) -> Tensor:
        """Moves on as if `delta` numbers were drawn, and returns the state before that."""
        delta = convert(delta, None, None, dtypes.int64)

        def advance(state: Variable) -> Tensor:
            return raw.RngReadAndSkip(state.handle, self._alg, raw.Cast(delta, DstT=dtypes.uint64))

        strategy = getattr(self._state_var, "_distribute_strategy", None)
        if strategy is None or self._replica_id() is not None:
            return advance(self._state_var)
        return convert(strategy.extended.update(self._state_var, advance))

    def _replica_id(self) -> int | None:
        """The replica that is drawing, if this generator was made under its strategy."""
        strategy = getattr(self._state_var, "_distribute_strategy", None)
        return None if strategy is None else strategy.extended._current_replica_id()

    def _draw(self, op: Op, shape: TensorLike, *bounds: TensorLike, **attrs: Any) -> Tensor:
        shape = shape_tensor(shape)
        dims = shape_value(shape)
        state = raw.Cast(self.skip(math.prod(dims) if is_full(dims) else raw.Prod(shape, 0)), DstT=dtypes.uint64)
        key = state[2:]
        if (replica := self._replica_id()) is not None:  # the copies of the state are equal, so the keys must differ
            counter = np.array([replica, 0], np.uint64)
            key = raw.StatelessRandomUniformFullIntV2([1], key, counter, _algorithm_id("philox"), dtype=dtypes.uint64)
        return op(shape, key, state[:2], self._alg, *bounds, **attrs)

    def normal(
        self,
        shape: TensorLike,
        mean: TensorLike = 0.0,
        stddev: TensorLike = 1.0,
        dtype: DTypeLike = dtypes.float32,
        name: str | None = None,
    ) -> Tensor:
        """The next numbers, from a normal distribution."""

        def draw(shape: TensorLike, dtype: DType) -> Tensor:
            return self._draw(raw.StatelessRandomNormalV2, shape, dtype=dtype)

        with op_scope(name, "stateful_normal", [shape, mean, stddev]) as name:
            return scaled_draw(draw, shape, mean, stddev, dtype, name)

    def truncated_normal(
        self,
        shape: TensorLike,
        mean: TensorLike = 0.0,
        stddev: TensorLike = 1.0,
        dtype: DTypeLike = dtypes.float32,
        name: str | None = None,
    ) -> Tensor:
        """The next numbers, from a normal distribution cut off at two `stddev` from the mean."""

        def draw(shape: TensorLike, dtype: DType) -> Tensor:
            return self._draw(raw.StatelessTruncatedNormalV2, shape, dtype=dtype)

        with op_scope(name, "truncated_normal", [shape, mean, stddev]) as name:
            return scaled_draw(draw, shape, mean, stddev, dtype, name)

    def uniform(
        self,
        shape: TensorLike,
        minval: TensorLike | None = 0,
        maxval: TensorLike | None = None,
        dtype: DTypeLike = dtypes.float32,
        name: str | None = None,
    ) -> Tensor:
        """Numbers in [minval, maxval). With both bounds None, integers take any value of their dtype."""
        dtype = dtypes.as_dtype(dtype)
        if dtype.is_integer and (minval is None) != (maxval is None):
            raise ValueError(f"For integer dtype {dtype}, minval and maxval must be both `None` or both non-`None`.")
        if dtype.is_integer and minval is None:
            return self.uniform_full_int(shape, dtype, name)
        with op_scope(name, "stateful_uniform", [shape, minval, maxval]) as name:
            minval, maxval = convert(minval, dtype, "min"), convert(1 if maxval is None else maxval, dtype, "max")
            if dtype.is_integer:
                return self._draw(raw.StatelessRandomUniformIntV2, shape, minval, maxval, name=name)
            units = self._draw(raw.StatelessRandomUniformV2, shape, dtype=dtype)
            return raw.AddV2(units * (maxval - minval), minval, name=name)

    def uniform_full_int(self, shape: TensorLike, dtype: DTypeLike = dtypes.uint64, name: str | None = None) -> Tensor:
        """The next integers, drawn evenly from the whole range of `dtype`."""
        with op_scope(name, "stateful_uniform_full_int", [shape]) as name:
            return self._draw(raw.StatelessRandomUniformFullIntV2, shape, dtype=dtype, name=name)

    def binomial(
        self,
        shape: TensorLike,
        counts: TensorLike,
        probs: TensorLike,
        dtype: DTypeLike = dtypes.int32,
        name: str | None = None,
    ) -> Tensor:
        """The successes in `counts` trials of chance `probs`; both broadcast to the end of `shape`."""
        with op_scope(name, "binomial", [shape, counts, probs]) as name:
            inputs = self._state_var.handle, self._alg, shape_tensor(shape), convert(counts), convert(probs)
            return raw.StatefulRandomBinomial(*inputs, dtype=dtype, name=name)

    def make_seeds(self, count: int = 1) -> Tensor:
        """Seeds for stateless ops, one a column."""
        keys = self.uniform_full_int([count], STATE_TYPE)
        return raw.Pack([keys, raw.ZerosLike(keys)], name="stack")

    def split(self, count: int = 1) -> list[Generator]:
        """New generators that are independent of this one and of each other."""
        keys = raw.Unpack(self.uniform_full_int([count], STATE_TYPE), num=count)
        return [Generator.from_key_counter(key, [0] * (_STATE_SIZES[self._alg] - 1), self._alg) for key in keys]


def _joined(key: TensorLike, counter: TensorLike, alg: int) -> Tensor:
    counter = _state_of(counter)
    counter.shape.assert_is_compatible_with([_STATE_SIZES[alg] - 1])
    key = convert(np.int64(_signed(key))) if isinstance(key, int) else _as_state(key)
    key.shape.assert_is_compatible_with([])
    return raw.ConcatV2([counter, raw.Reshape(key, [1])], 0)


_global_generator: Generator | None = None


def get_global_generator() -> Generator:
    """The process's shared Generator, which unless one was set starts from a non-deterministic state.

    `tf.random.set_seed` does not affect it. With op determinism on, one must have been made or set before.
    """
    global _global_generator
    if _global_generator is None:
        if is_op_determinism_enabled():
            raise RuntimeError(
                '"get_global_generator" cannot be called if determinism is enabled, '
                'unless "set_global_generator" has already been called.'
            )
        with init_scope():
            _global_generator = Generator.from_non_deterministic_state()
    return _global_generator


def set_global_generator(generator: Generator) -> None:
    """Replaces the shared Generator. Functions that were already traced go on using the old one."""
    global _global_generator
    _global_generator = generator
