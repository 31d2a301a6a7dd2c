"""Random ops that keep a stream of their own, started from the attributes `seed` and `seed2`."""

import math
from functools import partial
from typing import Any

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import (
    ShapeError,
    bracketed,
    known_int,
    known_value,
    same_shape,
    shape_value,
    with_rank,
)
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.ops.shared import philox
from tfcompat._src.ops.shared.accumulating import running
from tfcompat._src.ops.shared.all_cores import by_rows
from tfcompat._src.ops.shared.ordering import stable_order
from tfcompat._src.ops.shared.philox import BLOCKS_PER_OUTPUT, stream_cell
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, ArrayModule, Dims, array_dtype, set_at
from tfcompat._src.types.cell import Cell
from tfcompat._src.types.checks import require
from tfcompat._src.types.dtypes import DType

SEEDS = "seed: int = 0; seed2: int = 0"
DRAW_WEIGHT = 6  # below NumPy's true cost, since Philox also takes long to compile
_FEWEST_BISECTED, _FEWEST_FOR_A_THREAD, _FEWEST_FOR_LAPACK = 512, 2**18, 2**17


def requested_shape(shape: Tensor, *_: object) -> Dims:
    if shape.dims is not None and len(shape.dims) != 1:
        with_rank(shape.dims, 1, f"shape must be a vector of {{int32,int64}}, got shape {bracketed(shape.dims)}")
    value = known_value(shape)
    if value is None:
        return shape_value(shape)
    dims = tuple(value.tolist())
    if any(size < 0 for size in dims):
        raise ShapeError(f"Dimension {min(dims)} must be >= 0")
    return dims


def _reserve(xp: ArrayModule, state: Cell, shape: Array) -> tuple[Array, tuple[int, ...]]:
    dims = tuple(shape.tolist())
    return philox.take(xp, state, math.prod(dims) * BLOCKS_PER_OUTPUT), dims


_FILL: dict[str, Any] = {
    "inputs": "shape: T",
    "outputs": "output: dtype",
    "attrs": f"{SEEDS}; dtype: floating; T: index",
    "static": "shape",
    "shape": requested_shape,
    "state": stream_cell,
    "weight": DRAW_WEIGHT,
}


@op(**_FILL)
def RandomUniform(xp: ArrayModule, state: Cell, shape: Array, *, dtype: DType) -> Array:
    return philox.uniform(xp, *_reserve(xp, state, shape), dtype)


@op(**_FILL)
def RandomStandardNormal(xp: ArrayModule, state: Cell, shape: Array, *, dtype: DType) -> Array:
    return philox.normal(xp, *_reserve(xp, state, shape), dtype)


@op(**_FILL)
def TruncatedNormal(xp: ArrayModule, state: Cell, shape: Array, *, dtype: DType) -> Array:
    return philox.truncated_normal(xp, *_reserve(xp, state, shape), dtype)


def bounded_shape(shape: Tensor, *rest: Tensor) -> Dims:
    """The last two inputs are scalar bounds."""
    for name, bound in zip(("minval", "maxval"), rest[-2:]):
        if bound.dims:
            message = f"{name} must be a scalar; got a tensor of shape {bracketed(bound.dims)}"
            raise ShapeError(f"{message}. Shape must be rank 0 but is rank {len(bound.dims)}", message)
    return requested_shape(shape)


def integers(
    xp: ArrayModule, stream: Array, dims: tuple[int, ...], dtype: DType, minval: Array, maxval: Array
) -> Array:
    if math.prod(dims):
        require(minval < maxval, "Need minval < maxval, got {} >= {}", minval, maxval)
    return between(philox.random_bits(xp, stream, dims, dtype), dtype, minval, maxval)


def between(bits: Array, dtype: DType, minval: Array, maxval: Array) -> Array:
    """Integers in a range, from unsigned ones of the same width."""
    low = minval.astype(bits.dtype)
    return (low + bits % (maxval.astype(bits.dtype) - low)).astype(array_dtype(dtype))


@op(
    inputs="shape: T, minval: Tout, maxval: Tout",
    outputs="output: Tout",
    attrs=f"{SEEDS}; Tout: index; T: index",
    static="shape",
    shape=bounded_shape,
    weight=DRAW_WEIGHT,
    state=stream_cell,
)
def RandomUniformInt(xp: ArrayModule, state: Cell, shape: Array, minval: Array, maxval: Array, *, Tout: DType) -> Array:
    return integers(xp, *_reserve(xp, state, shape), Tout, minval, maxval)


def shuffle_blocks(value: Array) -> int:
    """How many blocks a shuffle of `value` reads."""
    return (len(value) + 2) // 4 if value.size > 1 else 0


def _after_swaps(others: Array) -> Array:
    """The order that swapping each position in turn with `others[position]`, which is not before it, leaves.

    A position gets what the last earlier swap with the same other put there: what that swap's own position held.
    """
    if _FEWEST_FOR_LAPACK <= len(others) < 2**31:  # enough to repay importing SciPy
        from scipy.linalg.lapack import dlaswp

        return dlaswp(np.arange(len(others), dtype=float)[:, None], others, overwrite_a=True)[:, 0].astype(np.int64)
    turns = stable_order(others)
    targets = others.take(turns)
    held = np.arange(len(others))  # what each position holds when its turn comes, once the chains are followed
    np.put(held, targets, turns)  # the last turn counts
    while ((further := held.take(held)) != held).any():
        held = further
    targets[1:] = np.where(targets[1:] == targets[:-1], held.take(turns[:-1]), targets[1:])
    return set_at(turns, turns, targets)


def shuffled(stream: Array, value: Array) -> Array:
    """A Fisher-Yates shuffle of the rows."""
    if not shuffle_blocks(value):
        return value
    size = len(value)
    words = philox.blocks(np, stream, shuffle_blocks(value)).ravel()[: size - 1]
    others = np.append(np.arange(size - 1) + words % np.arange(size, 1, -1, dtype=np.uint32), size - 1)
    return value.take(_after_swaps(others), 0)


@op(inputs="value: T", outputs="output: T", attrs=SEEDS, shape=same_shape, state=stream_cell, host=True, exact=True)
def RandomShuffle(state: Cell, value: Array) -> Array:
    return shuffled(philox.take(np, state, shuffle_blocks(value)), value)


def categorical_shape(logits: Tensor, num_samples: Tensor, *_: Tensor) -> Dims:
    batch, _classes = with_rank(logits.dims, 2, f"logits should be a matrix, got shape {bracketed(logits.dims)}")
    with_rank(num_samples.dims, 0, f"num_samples should be a scalar, got shape {bracketed(num_samples.dims)}")
    count = known_int(num_samples)
    if count is not None and count < 0:
        at_run = f"num_samples should be nonnegative, got {count}"
        raise ShapeError(f"Dimension size, given by scalar input 1, must be non-negative but is {count}", at_run)
    return batch, count


def _inverted(xp: ArrayModule, logits: Array, units: Array) -> Array:
    """The classes at which each row's cumulative distribution passes that row's `units`."""
    if xp is not np or not np.isfinite(logits).all():
        logits = xp.where(xp.isfinite(logits), logits, -np.inf)
    shifted = logits.astype(units.dtype)
    shifted -= xp.max(logits, axis=1, keepdims=True, initial=np.finfo(logits.dtype).min).astype(units.dtype)
    totals = running(xp, np.exp(shifted, shifted) if xp is np else xp.exp(shifted), 1)
    targets = units * totals[:, -1:]
    if units.shape[1] <= 8 and (xp is not np or logits.shape[1] < _FEWEST_BISECTED):
        return xp.sum(totals[:, None, :] <= targets[:, :, None], axis=2)
    if xp is np:
        return np.array([row.searchsorted(wanted, "right") for row, wanted in zip(totals, targets)])

    import jax

    return jax.vmap(lambda row, wanted: xp.searchsorted(row, wanted, side="right"))(totals, targets)


def categories(xp: ArrayModule, stream: Array, logits: Array, count: int, dtype: DType) -> Array:
    """Inverts each row's cumulative distribution. Logits that are not finite are never drawn."""
    batch, classes = logits.shape
    if not batch or not count:
        return xp.zeros((batch, count), array_dtype(dtype))
    require(classes > 0, "num_classes should be positive, got 0")
    wide: type[np.floating] = np.float64 if array_dtype(dtypes.int64) == np.int64 else np.float32
    words = philox.blocks(xp, stream, (batch * count + 1) // 2).reshape(-1, 2)[: batch * count]
    units = (words[:, 0] & 0xFFFFF).astype(wide) * 2.0**-20 + words[:, 1].astype(wide) * 2.0**-52
    inputs = logits if logits.dtype == np.float32 else logits.astype(wide), units.reshape(batch, count)
    return by_rows(partial(_inverted, np), *inputs, fewest=_FEWEST_FOR_A_THREAD) if xp is np else _inverted(xp, *inputs)


@op(
    inputs="logits: T, num_samples: int32",
    outputs="output: output_dtype",
    attrs=f"{SEEDS}; T: real; output_dtype: index = int64",
    static="num_samples",
    shape=categorical_shape,
    one_pass=True,
    state=stream_cell,
)
def Multinomial(xp: ArrayModule, state: Cell, logits: Array, num_samples: Array, *, output_dtype: DType) -> Array:
    count = int(num_samples)
    stream = philox.take(xp, state, len(logits) * (count + 3 & ~3) * 2 * BLOCKS_PER_OUTPUT)
    return categories(xp, stream, logits, count, output_dtype)


for _each in (RandomUniform, RandomStandardNormal, TruncatedNormal, RandomUniformInt, Multinomial):
    _each.no_gradient()
