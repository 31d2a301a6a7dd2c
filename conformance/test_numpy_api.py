"""`tf.experimental.numpy` against NumPy itself, eagerly and traced with an unknown first dimension."""

import numpy as np
import tensorflow as tf
from absl.testing import parameterized

from conformance import harness

tnp = tf.experimental.numpy
RANDOM = np.random.RandomState(0)
X, Y = RANDOM.uniform(0.1, 0.9, (2, 3, 4))
COUNTS = RANDOM.randint(1, 20, (3, 4)).astype(np.int32)
CALLS = [
    *[(name, [X], ()) for name in "arcsin cbrt deg2rad exp2 fix log2 sinc signbit isfinite ravel atleast_3d".split()],
    *[(name, [X, Y], ()) for name in "hypot logaddexp logaddexp2 heaviside inner outer vdot kron isclose".split()],
    *[(name, [COUNTS, X], ()) for name in "add floor_divide maximum less power append".split()],
    *[(name, [COUNTS], (1,)) for name in "sum prod mean var cumsum argmax ptp flip roll diagonal diff sort".split()],
    ("lcm", [COUNTS, COUNTS[::-1]], ()),
    ("dot", [X, Y.T], ()),
    ("cross", [X[:, :3], Y[:, :3]], ()),
    ("take_along_axis", [X, COUNTS % 4 - 2], (1,)),
    ("tile", [X], ((2, 1, 2),)),
    ("moveaxis", [X[None]], (0, -1)),
    ("rot90", [X], (3,)),
    ("reshape", [X], ((2, -1), "F")),
    ("pad", [X], ([[1, 0], [0, 2]], "reflect")),
    ("vander", [X[0]], (3,)),
    ("clip", [X], (0.3, 0.6)),
]


class NumpyApiTest(harness.Suite):
    def assert_same(self, result, expected):
        self.assertEqual(result.dtype, np.asarray(expected).dtype)
        self.assertAllClose(result, expected)

    @parameterized.named_parameters((call[0], *call) for call in CALLS)
    def test_function(self, name, arrays, options):
        def call(*tensors):
            return getattr(tnp, name)(*tensors, *options)

        specs = [tf.TensorSpec([None, *each.shape[1:]], each.dtype) for each in arrays]
        for mode in (call, tf.function(call, specs, autograph=False)):
            self.assert_same(mode(*map(tf.constant, arrays)), getattr(np, name)(*arrays, *options))

    @parameterized.parameters(
        ("arange", 5, 1, -2), ("arange", 3, 1), ("eye", 3, 4, 1), ("tri", 3, 2, -1), ("full", (2,), 7), ("zeros", 2),
        ("linspace", 0, 1, 4, False), ("geomspace", -1, -8, 4), ("array", [1, 2.5]), ("diag", [1, 2], 1),
    )  # fmt: skip
    def test_creation(self, name, *arguments):
        self.assert_same(getattr(tnp, name)(*arguments), getattr(np, name)(*arguments))

    def test_python_numbers_yield_to_tensors(self):
        self.assertEqual(tnp.add(tf.constant(1, tf.float16), 2.5).dtype, tf.float16)
        self.assertEqual(tnp.add(tf.constant(1, tf.int8), 2.5).dtype, tf.float64)
        self.assertEqual(tnp.add(tf.constant(1, tf.int8), tf.constant(1, tf.uint8)).dtype, tf.int16)

    def test_gradient(self):
        x = tf.constant([-1.0, 0.0, 2.0])
        with tf.GradientTape() as tape:
            tape.watch(x)
            total = tnp.sum(tnp.maximum(x, 0)) + tnp.dot(x, [1, 2, 3])
        self.assertAllEqual(tape.gradient(total, x), [1, 2, 4])

    def test_seeded_draws_are_tensorflows(self):
        tnp.random.seed(3)
        drawn = tnp.random.rand(2)
        tf.random.set_seed(3)
        self.assertAllEqual(drawn, tf.random.uniform([2], dtype=tf.float64))
