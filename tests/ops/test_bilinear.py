"""NumPy has a bilinear kernel of its own, which must round as the one for XLA does."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tfcompat._src.ops.image.kernels.resize import ResizeBilinear

sizes = st.integers(1, 20)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.tuples(st.integers(0, 2), sizes, sizes, st.integers(1, 4)),
    st.tuples(sizes, sizes),
    st.sampled_from(["uint8", "float32", "float64"]),
    st.sampled_from([{}, {"align_corners": True}, {"half_pixel_centers": True}]),
)
def test_both_kernels_give_the_same_bits(shape, size, dtype, options):
    images = (np.random.RandomState(0).rand(*shape) * 255).astype(dtype)
    found = ResizeBilinear.numpy_kernel(images, np.array(size), **options)
    np.testing.assert_array_equal(found, ResizeBilinear.kernel(np, images, np.array(size), **options), strict=True)
