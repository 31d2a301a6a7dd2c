"""Seeded random numbers, against those recorded from TensorFlow 2.21."""

import numpy as np
import tensorflow as tf
from absl.testing import parameterized

from conformance import harness
from conformance.harness import case, refusal

random = tf.random
LOGITS = [[0.0, 1, 2], [3, 1, 0]]


def seeded(name, function, expected, xla=False):
    return case(name, function, [[1, 2]], expected, tolerance=2e-5, xla=xla)


class RandomTest(harness.Suite):
    cases = [
        seeded("uniform", lambda s: random.stateless_uniform([3], s), [0.84406, 0.19205, 0.99622], xla=True),
        seeded("integers", lambda s: random.stateless_uniform([3], s * [-1, 1], 0, 10, tf.int32), [6, 0, 1], xla=True),
        seeded("fold_in", lambda s: random.fold_in(s, 3), [1105988140, 3]),
        seeded(
            "categorical", lambda s: random.stateless_categorical(LOGITS, 5, s), [[2, 2, 1, 2, 2], [0] * 5], xla=True
        ),
        seeded("shuffle", lambda s: random.experimental.stateless_shuffle(range(9), s), [1, 2, 7, 6, 3, 4, 5, 0, 8]),
        seeded(
            "gamma",
            lambda s: random.stateless_gamma([3, 2], s, [0.5, 3.0]),
            [[0.06695, 3.35038], [0.62824, 3.40351], [0.18137, 2.44797]],
        ),
        seeded(
            "poisson",
            lambda s: random.stateless_poisson([5, 2], s, [0.5, 30.0]),
            [[3, 35], [2, 30], [1, 29], [3, 23], [0, 33]],
        ),
        seeded(
            "binomial",
            lambda s: random.stateless_binomial([6, 4], s, [10.0, 100, 100, 7], [0.2, 0.4, 0.8, 0.9])[:2],
            [[3, 40, 87, 6], [2, 39, 76, 7]],
        ),
        refusal("empty_range", lambda top: random.uniform([1], 0, top, tf.int32), [0], match="Need minval < maxval"),
    ]

    @parameterized.named_parameters(
        ("half", lambda: random.uniform([2], dtype=tf.float16, seed=1), [0.94238, 0.32324]),
        ("bfloat16", lambda: random.uniform([2], dtype=tf.bfloat16, seed=1), [0.53906, 0.58594]),
        ("double", lambda: random.truncated_normal([2], dtype=tf.float64, seed=1), [0.00318, 1.72837]),
        ("widest", lambda: random.uniform([1], -(2**31), 2**31 - 1, tf.int32, seed=1), [-1268541499]),
        ("second_call", lambda: [random.categorical(LOGITS, 5, seed=1) for _ in "12"][1][0], [0, 1, 2, 2, 2]),
        ("gamma", lambda: random.gamma([2], 2.0, dtype=tf.float64, seed=2), [1.42386, 0.35742]),
    )
    def test_stream_of_a_global_and_an_op_seed(self, draw, expected):
        random.set_seed(3)
        self.addCleanup(random.set_seed, None)
        np.testing.assert_allclose(draw().numpy().astype(np.float64), expected, rtol=0, atol=1e-5)

    def test_a_generator_goes_on_inside_a_function(self):
        generator = random.Generator.from_seed(2**70 + 5)
        self.assertAllClose(generator.normal([3]), [0.63881, -1.23599, -1.43887], atol=1e-5)
        self.assertAllClose(tf.function(lambda: generator.uniform([2]))(), [0.63237, 0.32185], atol=1e-5)
        self.assertAllEqual(generator.state, [5 + 5 * 256, 64, 0])

    def test_a_truncated_normal_far_in_the_tail(self):
        draws = random.stateless_parameterized_truncated_normal([4000], [1, 2], 0.0, 1.0, 10.0, 20.0).numpy()
        self.assertGreaterEqual(draws.min(), 10)
        self.assertAlmostEqual(draws.mean(), 10.098, delta=0.01)  # scipy.stats.truncnorm(10, 20).mean()
