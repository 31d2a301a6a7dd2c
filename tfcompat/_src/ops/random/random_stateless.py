"""`tf.random.stateless_*`: samplers whose result depends only on their arguments."""

from __future__ import annotations

import enum
from typing import cast

from tfcompat._src.graph import raw
from tfcompat._src.graph.conversion import convert
from tfcompat._src.graph.scopes import op_scope
from tfcompat._src.graph.tensor import Tensor, TensorLike, TensorOperators
from tfcompat._src.ops.random import jit_draws
from tfcompat._src.ops.random.random import (
    FLOATS,
    accepted_dtype,
    index_dtype,
    rescaled_gamma,
    scaled_draw,
    shape_tensor,
)
from tfcompat._src.types import dtypes
from tfcompat._src.types.dtypes import DType, DTypeLike

INTEGERS = (dtypes.int32, dtypes.int64, dtypes.uint32, dtypes.uint64)
_FIRST_KEY = 498247692  # TensorFlow puts it before the two numbers of an index shuffle's seed


class Algorithm(enum.Enum):
    """Only Philox draws numbers, as on TensorFlow's CPU kernels. AUTO_SELECT picks it."""

    PHILOX = 1
    THREEFRY = 2
    AUTO_SELECT = 3


AlgorithmLike = Algorithm | str | int | TensorOperators | None
_ALGORITHM_IDS = {each.name.lower().replace("_", ""): each.value for each in Algorithm}


def convert_alg_to_int(alg: AlgorithmLike) -> int | TensorOperators:
    if isinstance(alg, (int, TensorOperators)):
        return alg
    if isinstance(alg, Algorithm):
        return alg.value
    if not isinstance(alg, str):
        raise TypeError(f"Can't convert argument `alg` (of value {alg} and type {type(alg)}) to int.")
    plain = alg.strip().lower().replace("-", "").replace("_", "")
    if plain not in _ALGORITHM_IDS:
        raise ValueError(f"Argument `alg` got unsupported value {alg}. Use 'philox', 'threefry' or 'auto_select'.")
    return _ALGORITHM_IDS[plain]


def _key_counter_alg(seed: TensorLike, alg: AlgorithmLike) -> tuple[TensorLike, ...]:
    alg = convert_alg_to_int("auto_select" if alg is None else alg)
    if isinstance(alg, int) and alg not in _ALGORITHM_IDS.values():
        raise ValueError(f"Argument `alg` got unsupported value {alg}. Use 1 (Philox), 2 (ThreeFry) or 3 (automatic).")
    return *raw.StatelessRandomGetKeyCounter(seed), alg


def _sample(
    op_name: str, shape: TensorLike, seed: TensorLike, alg: AlgorithmLike, *bounds: Tensor, **attrs: object
) -> Tensor:
    """The op that takes the seed itself gives the same numbers as the pair of newer ones, in one step."""
    seed = convert(seed, None, "seed", dtypes.int32)
    if seed.dtype in (dtypes.uint32, dtypes.uint64):
        seed = raw.Cast(seed, DstT=dtypes.int64)
    if isinstance(alg, str) and alg in ("auto_select", "philox"):
        if jit_draws.applies():
            seed = jit_draws.narrowed(seed)
            if op_name in jit_draws.BY_OP and (dtype := attrs["dtype"]) in jit_draws.FLOATS:
                return jit_draws.BY_OP[op_name](shape, seed, cast(DType, dtype))
        return getattr(raw, op_name)(shape, seed, *bounds, **attrs)
    return getattr(raw, f"{op_name}V2")(shape, *_key_counter_alg(seed, alg), *bounds, **attrs)


def stateless_uniform(
    shape: TensorLike,
    seed: TensorLike,
    minval: TensorLike | None = 0,
    maxval: TensorLike | None = None,
    dtype: DTypeLike = dtypes.float32,
    name: str | None = None,
    alg: AlgorithmLike = "auto_select",
) -> Tensor:
    """Numbers in [minval, maxval). With both bounds None, integers take any value of their dtype."""
    dtype = accepted_dtype(dtype, FLOATS + INTEGERS)
    if dtype.is_integer and (minval is None) != (maxval is None):
        raise ValueError(f"For integer `dtype` {dtype}, `minval` and `maxval` must be both None or both not None.")
    if dtype.is_unsigned and minval is not None:
        raise ValueError(f"Argument `dtype` got invalid value {dtype}: unsigned integers cannot have bounds.")
    with op_scope(name, "stateless_random_uniform", [shape, seed, minval, maxval]) as name:
        shape = shape_tensor(shape)
        if dtype.is_integer and minval is None:
            return _sample("StatelessRandomUniformFullInt", shape, seed, alg, dtype=dtype, name=name)
        minval, maxval = convert(minval, dtype, "min"), convert(1 if maxval is None else maxval, dtype, "max")
        if dtype.is_integer:
            return _sample("StatelessRandomUniformInt", shape, seed, alg, minval, maxval, name=name)
        units = _sample("StatelessRandomUniform", shape, seed, alg, dtype=dtype)
        return raw.AddV2(units * (maxval - minval), minval, name=name)


def stateless_normal(
    shape: TensorLike,
    seed: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike = dtypes.float32,
    name: str | None = None,
    alg: AlgorithmLike = "auto_select",
) -> Tensor:
    """Normal numbers that depend only on the arguments. `seed` is two integers; `alg="threefry"` is refused."""

    def draw(shape: TensorLike, dtype: DType) -> Tensor:
        return _sample("StatelessRandomNormal", shape, seed, alg, dtype=dtype)

    with op_scope(name, "stateless_random_normal", [shape, seed, mean, stddev]) as name:
        return scaled_draw(draw, shape, mean, stddev, dtype, name)


def stateless_truncated_normal(
    shape: TensorLike,
    seed: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike = dtypes.float32,
    name: str | None = None,
    alg: AlgorithmLike = "auto_select",
) -> Tensor:
    """Like `stateless_normal`, but what falls over two standard deviations from the mean is drawn again."""

    def draw(shape: TensorLike, dtype: DType) -> Tensor:
        return _sample("StatelessTruncatedNormal", shape, seed, alg, dtype=dtype)

    with op_scope(name, "stateless_truncated_normal", [shape, seed, mean, stddev]) as name:
        return scaled_draw(draw, shape, mean, stddev, dtype, name)


def stateless_parameterized_truncated_normal(
    shape: TensorLike,
    seed: TensorLike,
    means: TensorLike = 0.0,
    stddevs: TensorLike = 1.0,
    minvals: TensorLike = -2.0,
    maxvals: TensorLike = 2.0,
    name: str | None = None,
) -> Tensor:
    """Normal numbers kept between `minvals` and `maxvals`. `shape` ends with the parameters' broadcast shape.

    One `seed` always gives the same numbers, which have TensorFlow's distribution but are not its numbers.
    """
    with op_scope(name, "stateless_parameterized_truncated_normal", [shape, means, stddevs, minvals, maxvals]):
        return raw.StatelessParameterizedTruncatedNormal(shape_tensor(shape), seed, means, stddevs, minvals, maxvals)


def split(seed: TensorLike, num: TensorLike = 2, alg: AlgorithmLike = "auto_select") -> Tensor:
    """`num` new seeds, one a row."""
    seed = convert(seed)
    return stateless_uniform([num, 2], seed, None, None, seed.dtype, alg=alg)


def fold_in(seed: TensorLike, data: TensorLike, alg: AlgorithmLike = "auto_select") -> Tensor:
    """A new seed that depends on `seed` and on the integer `data`."""
    data = convert(data)
    return raw.Pack([stateless_uniform((), seed, None, None, data.dtype, alg=alg), data], name="stack")


def stateless_shuffle(
    value: TensorLike, seed: TensorLike, alg: AlgorithmLike = "auto_select", name: str | None = None
) -> Tensor:
    """The rows of `value` in an order that depends only on their number and on `seed`, two integers."""
    with op_scope(name, "stateless_shuffle", [value, seed]):
        return raw.StatelessShuffle(value, *_key_counter_alg(seed, alg))


def stateless_categorical(
    logits: TensorLike,
    num_samples: TensorLike,
    seed: TensorLike,
    dtype: DTypeLike = dtypes.int64,
    name: str | None = None,
) -> Tensor:
    """Class indices [batch, num_samples] from unnormalised `logits` [batch, classes], fixed by `seed`, two integers."""
    with op_scope(name, "stateless_categorical", [logits, seed]):
        logits = convert(logits, None, "logits")
        if jit_draws.applies() and logits.dtype in jit_draws.FLOATS:
            return jit_draws.categorical(logits, num_samples, jit_draws.narrowed(convert(seed)), index_dtype(dtype))
        return raw.StatelessMultinomial(logits, num_samples, seed, output_dtype=index_dtype(dtype))


def stateless_multinomial(
    logits: TensorLike,
    num_samples: TensorLike,
    seed: TensorLike,
    output_dtype: DTypeLike = dtypes.int64,
    name: str | None = None,
) -> Tensor:
    """The older name of `stateless_categorical`, in which `dtype` is called `output_dtype`."""
    return stateless_categorical(logits, num_samples, seed, output_dtype, name or "stateless_multinomial")


def stateless_gamma(
    shape: TensorLike,
    seed: TensorLike,
    alpha: TensorLike,
    beta: TensorLike | None = None,
    dtype: DTypeLike = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """Unlike `gamma`'s, this `shape` is the whole result's: it ends with that of the parameters."""
    dtype = dtypes.as_dtype(dtype)
    with op_scope(name, "stateless_random_gamma", [shape, seed, alpha, beta]):
        alpha, beta = convert(alpha, dtype, "alpha"), convert(1 if beta is None else beta, dtype, "beta")
        alphas = raw.BroadcastTo(alpha, raw.BroadcastArgs(raw.Shape(alpha), raw.Shape(beta)))
        return rescaled_gamma(raw.StatelessRandomGammaV2(shape_tensor(shape), seed, alphas), beta)


def stateless_poisson(
    shape: TensorLike, seed: TensorLike, lam: TensorLike, dtype: DTypeLike = dtypes.int32, name: str | None = None
) -> Tensor:
    """Poisson counts at the rates `lam`, fixed by `seed`.

    `shape` is the whole result's, and ends with that of `lam`.
    """
    with op_scope(name, "stateless_random_poisson", [shape, seed, lam]):
        return raw.StatelessRandomPoisson(shape_tensor(shape), seed, lam, dtype=dtype)


def stateless_binomial(
    shape: TensorLike,
    seed: TensorLike,
    counts: TensorLike,
    probs: TensorLike,
    output_dtype: DTypeLike = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """The successes in `counts` trials of chance `probs`, fixed by `seed`. `shape` ends with their broadcast shape."""
    with op_scope(name, "stateless_random_binomial", [shape, seed, counts, probs]):
        probs = convert(probs, None, "probs", dtypes.float32)
        counts = convert(counts, None, "counts", probs.dtype)
        return raw.StatelessRandomBinomial(shape_tensor(shape), seed, counts, probs, dtype=output_dtype)


def index_shuffle(index: TensorLike, seed: TensorLike, max_index: TensorLike) -> Tensor:
    """Where `index` goes in a permutation of 0 to `max_index`, which the pair `seed` chooses. No table is made.

    >>> tf.random.experimental.index_shuffle([0, 1, 2, 3], [1, 2], 9).numpy().tolist()
    [5, 0, 1, 4]
    """
    seed = convert(seed)
    widened = raw.PadV2(seed, [[1, 0]] + [[0, 0]] * ((seed.shape.rank or 1) - 1), convert(_FIRST_KEY, seed.dtype))
    return raw.RandomIndexShuffle(index, widened, max_index)


def random_index_shuffle(
    index: TensorLike, seed: TensorLike, max_index: TensorLike, rounds: int = 4, name: str | None = None
) -> Tensor:
    """`tf.random.experimental.index_shuffle` with a seed of three numbers, and an even number of cipher rounds."""
    return raw.RandomIndexShuffle(index, seed, max_index, rounds=rounds, name=name)
