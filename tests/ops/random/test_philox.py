"""The generator against its published answers, and NumPy's stream against XLA's."""

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfcompat._src.ops.shared import philox
from tfcompat._src.types import dtypes
from tfcompat._src.types.arrays import narrowed

ONES = 0xFFFFFFFF
streams = st.lists(st.sampled_from([0, 1, ONES - 2, ONES]) | st.integers(0, ONES), min_size=6, max_size=6).map(
    np.uint32
)
on_xla = jax.jit(lambda stream: (philox.blocks(jax.numpy, stream, 9), philox.skipped(jax.numpy, stream, 2**33 + 5)))


@pytest.mark.parametrize("count", [1, 9])
@pytest.mark.parametrize(
    ("word", "expected"),
    [(0, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]), (ONES, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD])],
)
def test_known_answers_of_random123(word, expected, count):
    assert philox.blocks(np, np.full(6, word, np.uint32), count)[0].tolist() == expected


@settings(max_examples=50, deadline=None, derandomize=True)
@given(streams, st.booleans())
def test_xla_gives_numpys_stream_with_or_without_64_bit_types(stream, wide):
    with jax.enable_x64(wide), narrowed(not wide):
        blocks, later = on_xla(stream)
    np.testing.assert_array_equal(blocks, philox.blocks(np, stream, 9))
    np.testing.assert_array_equal(later, philox.skipped(np, stream, 2**33 + 5))
    np.testing.assert_array_equal(blocks[7:], philox.blocks(np, philox.skipped(np, stream, 7), 2))


@pytest.mark.parametrize("dtype", [dtypes.float32, dtypes.float64])
def test_both_redraw_the_same_outliers(dtype):
    stream = philox.seeded_stream(1, 2)
    with jax.enable_x64(True):
        compiled = jax.jit(lambda s: philox.truncated_normal(jax.numpy, s, (3001,), dtype))(stream)
    expected = philox.truncated_normal(np, stream, (3001,), dtype)
    assert np.abs(expected).max() < 2
    np.testing.assert_allclose(compiled, expected, atol=1e-6)
