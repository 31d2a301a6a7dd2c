"""The Philox 4x32-10 generator (Salmon et al., 2011), and the numbers that TensorFlow makes of its bits.

A stream is six uint32 words: two of key, then four of counter, least significant first. Each counter value gives one
block of four words. Everything here gives the same stream on NumPy and on XLA.
"""

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import Array, ArrayModule, array_dtype
from tfcompat._src.types.cell import Cell
from tfcompat._src.types.checks import invalid
from tfcompat._src.types.dtypes import DType

BLOCKS_PER_OUTPUT = 256  # what an op sets aside for each number, so that rejection samplers never overlap
_MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
_KEY_STEPS = 0x9E3779B9, 0xBB67AE85
_ROUNDS = 10
_WORD = 0xFFFFFFFF
_CHUNK = 16384  # blocks that NumPy works on at once, to stay in the cache
_LARGEST_IN_PYTHON = 4  # so few blocks are quicker in Python's integers
_SMALLEST_KEPT_APART = 256
_MANTISSA_BITS = {"float16": 10, "bfloat16": 7, "float32": 23}

seeds_required = False  # while op determinism is on


def seeded_stream(seed: int, seed2: int) -> Array:
    """The stream of an op's two seeds. Two zeros ask for fresh entropy."""
    if seed == 0 and seed2 == 0:
        seed, seed2 = int.from_bytes(os.urandom(8)), int.from_bytes(os.urandom(8))
    return np.array([seed & _WORD, seed >> 32 & _WORD, 0, 0, seed2 & _WORD, seed2 >> 32 & _WORD], np.uint32)


def stream_cell(*, seed: int, seed2: int) -> Cell:
    """The `state` of a stateful random op."""
    if seeds_required and seed == 0 and seed2 == 0:
        raise invalid("When determinism is enabled, random ops must have a seed specified.")
    return Cell(dtypes.uint32, (6,), "random stream", seeded_stream(seed, seed2))


def take(xp: ArrayModule, cell: Cell, blocks: int) -> Array:
    """The stream in `cell`, which moves on by so many blocks."""
    stream = cell.peek()
    cell.write(skipped(xp, stream, blocks))
    return stream


def skipped(xp: ArrayModule, stream: Array, blocks: int) -> Array:
    if isinstance(stream, np.ndarray):
        data = stream.tobytes()
        counter = (int.from_bytes(data[8:], "little") + blocks) % 2**128
        return np.frombuffer(data[:8] + counter.to_bytes(16, "little"), np.uint32)
    high, low = (xp.asarray(half, np.uint32) for half in divmod(blocks, _WORD + 1))
    return xp.stack([stream[0], stream[1], *advanced(stream, low, high)])


def advanced(stream: Array, low: Array, high: Array) -> list[Array]:
    """The four counter words after adding the 64-bit number whose uint32 halves are `low` and `high`."""
    first = stream[2] + low
    partial = stream[3] + high
    second = partial + (first < low).astype(np.uint32)
    carry = ((partial < high) | (second < partial)).astype(np.uint32)
    third = stream[4] + carry
    return [first, second, third, stream[5] + (third < carry).astype(np.uint32)]


def _rounds(key: Sequence[Any], counter: Sequence[Any]) -> tuple[Any, ...]:
    """On Python's integers, or on words held in uint64 arrays."""
    (a, b, c, d), (k0, k1) = counter, key
    for _ in range(_ROUNDS):
        p, q = a * _MULTIPLIERS[0], c * _MULTIPLIERS[1]
        a, b, c, d = (q >> 32) ^ b ^ k0, q & _WORD, (p >> 32) ^ d ^ k1, p & _WORD
        k0, k1 = (k0 + _KEY_STEPS[0]) & _WORD, (k1 + _KEY_STEPS[1]) & _WORD
    return a, b, c, d


def _numpy_blocks(stream: Array, offsets: Array) -> Array:
    words = stream.tolist()
    start = sum(word << 32 * place for place, word in enumerate(words[2:]))
    if len(offsets) <= _LARGEST_IN_PYTHON:
        counters = [start + offset for offset in offsets.tolist()]
        rows = [_rounds(words[:2], [counter >> shift & _WORD for shift in (0, 32, 64, 96)]) for counter in counters]
        return np.array(rows, np.uint32).reshape(-1, 4)
    keys = np.array(words[:2], np.uint32) + np.arange(_ROUNDS, dtype=np.uint32)[:, None] * np.array(
        _KEY_STEPS, np.uint32
    )
    multipliers = np.array(_MULTIPLIERS, np.uint64)[:, None]
    result = np.empty((len(offsets), 4), np.uint32)
    for first in range(0, len(offsets), _CHUNK):
        part = offsets[first : first + _CHUNK]
        counter = np.array(advanced(stream, part.astype(np.uint32), (part >> 32).astype(np.uint32)))
        # All in uint64 and in place, as casts cost more than the arithmetic. Only the low half of `odd` counts.
        even, odd = counter[::2].astype(np.uint64), counter[1::2].astype(np.uint64)
        spare = np.empty_like(even)
        for key in keys.astype(np.uint64)[:, :, None]:
            products = np.multiply(even, multipliers, out=spare)[::-1]
            np.right_shift(products, 32, out=even)
            even ^= odd
            even ^= key
            even &= _WORD
            odd, spare = products, odd
        out = result[first : first + _CHUNK]
        out[:, 0], out[:, 1], out[:, 2], out[:, 3] = even[0], odd[0], even[1], odd[1]
    return result


def _high_product(word: Array, multiplier: int) -> Array:
    if array_dtype(dtypes.uint64) == np.uint64:
        return (word.astype(np.uint64) * np.uint64(multiplier) >> 32).astype(np.uint32)
    low, high, m_low, m_high = word & 0xFFFF, word >> 16, multiplier & 0xFFFF, multiplier >> 16
    middle = high * m_low + (low * m_low >> 16)
    return high * m_high + (middle >> 16) + ((middle & 0xFFFF) + low * m_high >> 16)


def _xla_rounds(stream: Array, low: Array, high: Array) -> tuple[Array, ...]:
    (a, b, c, d), k0, k1 = advanced(stream, low, high), stream[0], stream[1]
    for _ in range(_ROUNDS):
        a, b, c, d = (
            _high_product(c, _MULTIPLIERS[1]) ^ b ^ k0,
            c * np.uint32(_MULTIPLIERS[1]),
            _high_product(a, _MULTIPLIERS[0]) ^ d ^ k1,
            a * np.uint32(_MULTIPLIERS[0]),
        )
        k0, k1 = k0 + np.uint32(_KEY_STEPS[0]), k1 + np.uint32(_KEY_STEPS[1])
    return a, b, c, d


def _xla_blocks(xp: ArrayModule, stream: Array, low: Array, high: Array) -> Array:
    import jax

    if (isinstance(low.size, int) and low.size < _SMALLEST_KEPT_APART) or jax.default_backend() != "cpu":
        return xp.stack(_xla_rounds(stream, low, high), -1)
    # Fused into the interleaving, the rounds are not vectorised on CPU and take ten times as long. XLA fuses
    # through an optimization barrier but not through a branch, and cannot tell that no square is 2 modulo 4.
    always = stream[0] * stream[0] % 4 != 2
    return xp.stack(jax.lax.cond(always, lambda: _xla_rounds(stream, low, high), lambda: (low,) * 4), -1)


def blocks_at(stream: Array, offsets: Array) -> Array:
    """The blocks at a vector of offsets into a NumPy stream, as uint32 of shape [len(offsets), 4]."""
    return _numpy_blocks(stream, offsets.astype(np.uint64, copy=False))


def blocks(xp: ArrayModule, stream: Array, count: int) -> Array:
    """The first blocks of a stream, as uint32 of shape [count, 4]."""
    if xp is np:
        return _numpy_blocks(stream, np.arange(count, dtype=np.uint64))
    return _xla_blocks(xp, xp.asarray(stream), xp.arange(count, dtype=np.uint32), np.uint32(0))


def per_block(dtype: DType) -> int:
    """How many numbers of `dtype` one block gives."""
    return 2 if dtype.size == 8 else 4


def _shaped(values: Array, shape: tuple[int, ...]) -> Array:
    return values.reshape(-1)[: math.prod(shape)].reshape(shape)


def _blocks_for(xp: ArrayModule, stream: Array, shape: tuple[int, ...], dtype: DType) -> Array:
    return blocks(xp, stream, -(-math.prod(shape) // per_block(dtype)))


def unit_floats(words: Array, dtype: DType) -> Array:
    """Numbers in [0, 1) from rows of words. Half types come as float32 values that they hold exactly."""
    if dtype is dtypes.float64:
        high, low = (words[:, ::2] & 0xFFFFF).astype(array_dtype(dtype)), words[:, 1::2].astype(np.float64)
        return high * 2.0**-20 + low * 2.0**-52
    bits = _MANTISSA_BITS[dtype.name]
    return (words & (2**bits - 1)).astype(np.int32).astype(np.float32) * np.float32(2.0**-bits)


def normal_floats(xp: ArrayModule, words: Array, dtype: DType) -> Array:
    """Standard normal numbers from rows of words, by the Box-Muller transform."""
    units = unit_floats(words, dtype if dtype is dtypes.float64 else dtypes.float32)
    radius = xp.sqrt(-2 * xp.log(xp.maximum(units[:, ::2], 1e-7)))
    wide: type[np.floating] = np.float64 if array_dtype(dtypes.int64) == np.int64 else np.float32
    angle = (units[:, 1::2].astype(wide) * (2 * math.pi)).astype(units.dtype)
    return xp.stack([xp.sin(angle) * radius, xp.cos(angle) * radius], -1).reshape(units.shape)


def uniform(xp: ArrayModule, stream: Array, shape: tuple[int, ...], dtype: DType) -> Array:
    return _shaped(unit_floats(_blocks_for(xp, stream, shape, dtype), dtype), shape)


def normal(xp: ArrayModule, stream: Array, shape: tuple[int, ...], dtype: DType) -> Array:
    return _shaped(normal_floats(xp, _blocks_for(xp, stream, shape, dtype), dtype), shape)


def random_bits(xp: ArrayModule, stream: Array, shape: tuple[int, ...], dtype: DType) -> Array:
    """Unsigned integers as wide as `dtype`."""
    words = _blocks_for(xp, stream, shape, dtype)
    return _shaped(join_words(words) if dtype.size == 8 else words, shape)


def join_words(words: Array) -> Array:
    """Pairs of uint32 along the last axis, low word first, as uint64."""
    if array_dtype(dtypes.uint64) != np.uint64:
        raise TypeError("This computation draws 64-bit random integers. Turn on jax_enable_x64 to run it under JAX.")
    return words[..., ::2].astype(np.uint64) | words[..., 1::2].astype(np.uint64) << 32


def split_words(xp: ArrayModule, numbers: Array) -> Array:
    """A vector of integers, each widened to 64 bits, as pairs of uint32."""
    high = numbers >> 32 if numbers.dtype.itemsize == 8 else numbers >> 31 if numbers.dtype.kind == "i" else numbers * 0
    return xp.stack([numbers.astype(np.uint32), high.astype(np.uint32)], -1).reshape(-1)


def _keep_inliers(xp: ArrayModule, found: Array, counts: Array, words: Array, dtype: DType) -> tuple[Array, Array]:
    candidates = normal_floats(xp, words, dtype)
    for column in range(candidates.shape[1]):
        candidate = candidates[:, column : column + 1]
        inside = xp.abs(candidate) < 2
        found = xp.where(inside & (counts == xp.arange(found.shape[1], dtype=np.int32)), candidate, found)
        counts = counts + inside
    return found, counts


def truncated_normal(xp: ArrayModule, stream: Array, shape: tuple[int, ...], dtype: DType) -> Array:
    """Each block's worth of results has a stretch of the stream to itself, and reads on until it is full."""
    width = per_block(dtype)
    groups, stride = -(-math.prod(shape) // width), width * BLOCKS_PER_OUTPUT // 4
    if xp is np:
        offsets = np.arange(groups, dtype=np.uint64) * stride
        found = normal_floats(np, _numpy_blocks(stream, offsets), dtype)
        rows = np.unique(np.flatnonzero(np.abs(found) >= 2) // width)
        counts, step = np.zeros((len(rows), 1), np.int32), 0
        while len(rows):
            words = _numpy_blocks(stream, offsets[rows] + step)
            found[rows], counts = _keep_inliers(np, found[rows], counts, words, dtype)
            rows, counts, step = rows[counts[:, 0] < width], counts[counts[:, 0] < width], step + 1
        return _shaped(found, shape)

    from jax import lax

    index, stream = xp.arange(groups, dtype=np.uint32), xp.asarray(stream)

    def read_on(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        found, counts, step = carry
        words = _xla_blocks(xp, stream, index * stride + step, index // (2**32 // stride))
        return *_keep_inliers(xp, found, counts, words, dtype), step + 1

    work = array_dtype(dtype) if width == 2 else np.float32
    start = xp.zeros((groups, width), work), xp.zeros((groups, 1), np.int32), np.uint32(0)
    return _shaped(lax.while_loop(lambda carry: xp.any(carry[1] < width), read_on, start)[0], shape)
