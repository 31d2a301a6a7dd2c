"""`fftnd` and its kin against NumPy, since TensorFlow has no CPU kernel for them."""

import numpy as np
import pytest

import tfcompat as tf


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn"])
@pytest.mark.parametrize(
    ("lengths", "axes", "norm"),
    [(None, None, None), ([3, 7], [2, 0], "ortho"), ([4], [-2], "forward"), (None, [0, 1], "backward")],
)
def test_it_is_numpys(name, lengths, axes, norm):
    real, imaginary = np.random.default_rng(0).normal(size=(2, 4, 3, 5))
    x = real if name == "rfftn" else real + 1j * imaginary
    transform, wanted = getattr(tf.signal, f"{name}d"), getattr(np.fft, name)(x, lengths, axes, norm)
    traced = tf.function(
        lambda x: transform(x, lengths, axes, norm), input_signature=[tf.TensorSpec([None] * 3, x.dtype)]
    )
    np.testing.assert_allclose(transform(tf.constant(x), lengths, axes, norm), wanted, atol=1e-12)
    np.testing.assert_allclose(traced(x), wanted, atol=1e-12)
