"""A seeded permutation that is never held in memory: the Simon cipher, applied until its result is in range."""

import math

import numpy as np

from tfcompat._src.graph.registry import op
from tfcompat._src.graph.shape_rules import ShapeError, bracketed
from tfcompat._src.graph.tensor import Tensor
from tfcompat._src.types.arrays import Array, Dims
from tfcompat._src.types.checks import invalid

_SMALLEST_WORD_BITS = 8
_KEY_CONSTANT, _KEY_BITS = 0xFFFFFFFC, 0x7369F885192C0EF5


def _rotated(words: Array, count: int, bits: int) -> Array:
    return (words << count | words >> (bits - count)) & (2**bits - 1)


def _round_keys(seed: list[int], rounds: int, bits: int) -> list[int]:
    mask = 2**bits - 1
    keys = [part & mask for part in seed]
    for index in range(rounds - len(seed)):
        mixed = _rotated(keys[-1], bits - 3, bits) ^ _rotated(keys[-1], bits - 4, bits)
        keys.append((_KEY_CONSTANT ^ (_KEY_BITS & mask) >> index & 1 ^ keys[-3] ^ mixed) & mask)
    return keys


def _encrypted(values: Array, keys: list[int], bits: int) -> Array:
    left, right = values >> bits, values & (2**bits - 1)
    for key in keys:
        mixed = _rotated(right, 1, bits) & _rotated(right, 8, bits) ^ _rotated(right, 2, bits)
        left, right = right, left ^ mixed ^ key
    return left << bits | right


def _places(indices: Array, seed: list[int], largest: int, rounds: int) -> Array:
    bits = max((math.ceil(math.log2(max(largest, 1))) + 1) // 2, _SMALLEST_WORD_BITS)
    keys = _round_keys(seed, rounds, bits)
    if bits == _SMALLEST_WORD_BITS and largest < 2**16:  # most results may be out of range, so jump by doubling
        every = np.arange(2**16, dtype=np.uint64)
        step = _encrypted(every, keys, bits)
        onward = np.where(every <= largest, every, step)
        for _ in range(16):
            onward = onward[onward]
        return onward[step[indices]]
    places = _encrypted(indices & (4**bits - 1), keys, bits)
    while (outside := places > largest).any():
        places[outside] = _encrypted(places[outside], keys, bits)
    return places


def _shape(index: Tensor, seed: Tensor, max_index: Tensor) -> Dims:
    if index.dims is None or seed.dims is None or max_index.dims is None:
        return None
    if len(index.dims) > 1 or len(max_index.dims) > 1 or len(seed.dims) not in (1, 2) or seed.dims[-1] not in (3, None):
        raise ShapeError(
            f"Expected scalars or vectors, and seeds of three numbers. The seed is {bracketed(seed.dims)}."
        )
    counts = [dims[0] for dims in (index.dims, seed.dims[:-1], max_index.dims) if dims]
    if len(set(counts) - {1, None}) > 1:
        raise ShapeError(f"The indices, seeds and largest indices have different lengths: {counts}.")
    return (None if None in counts else next((count for count in counts if count != 1), 1),) if counts else ()


@op(
    inputs="index: dtype, seed: Tseed, max_index: dtype",
    outputs="output: dtype",
    attrs="dtype: int32|uint32|int64|uint64; Tseed: int32|uint32|int64|uint64",
    shape=_shape,
    host=True,
)
def RandomIndexShuffle(index: Array, seed: Array, max_index: Array, *, rounds: int = 4) -> Array:
    if rounds < 4 or rounds % 2:
        raise invalid(f"rounds must be even and at least 4, but is {rounds}.")
    if np.any((index < 0) | (index > max_index)):
        raise invalid("Each index must be between 0 and max_index.")
    *columns, indices = np.broadcast_arrays(*np.moveaxis(seed.astype(np.uint32), -1, 0), max_index, index)
    settings, groups = np.unique(
        np.stack([each.ravel().astype(np.uint64) for each in columns], 1), return_inverse=True, axis=0
    )
    result = indices.astype(np.uint64).ravel()
    for number, (*own_seed, largest) in enumerate(settings.tolist()):
        members = groups.ravel() == number
        result[members] = _places(result[members], own_seed, largest, rounds)
    return result.reshape(indices.shape).astype(index.dtype)


RandomIndexShuffle.no_gradient()
