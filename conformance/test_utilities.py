"""Exchanging arrays, WAV files, numeric checks, approximate top-k and xla.experimental."""

import io
import wave

import numpy as np
import tensorflow as tf

from conformance import harness
from conformance.harness import case, refusal

SAMPLES = np.array([[0, 16384], [-32768, 32767], [1, -1]], np.int16)
AUDIO = (SAMPLES / 32768).astype(np.float32)


def wav(samples):
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((samples.shape[1], samples.itemsize, 8000, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return buffer.getvalue()


class AudioTest(harness.Suite):
    cases = [
        case("decode", tf.audio.decode_wav, [wav(SAMPLES)], (AUDIO, 8000), xla=False),
        case("cut", lambda x: tf.audio.decode_wav(x, 1, 2).audio, [wav(SAMPLES)], AUDIO[:2, :1], xla=False),
        case(
            "widen",
            lambda x: tf.audio.decode_wav(x, 3, 4).audio,
            [wav(SAMPLES)],
            np.pad(AUDIO[:, [0, 1, 1]], [(0, 1), (0, 0)]),
            xla=False,
        ),
        refusal("not_wav", tf.audio.decode_wav, [b"ID3 and so on"], match="Header mismatch", xla=False),
        refusal("cut_short", tf.audio.decode_wav, [wav(SAMPLES)[:-3]], match="too short", xla=False),
        refusal("eight_bits", tf.audio.decode_wav, [wav(SAMPLES.astype(np.uint8))], match="16-bit", xla=False),
    ]

    def test_encode(self):
        self.assertEqual(tf.audio.encode_wav(AUDIO, 8000).numpy(), wav(SAMPLES))


class ExchangeTest(harness.Suite):
    def test_dlpack_round_trips(self):
        for dtype in (tf.float32, tf.float64, tf.int64, tf.uint8, tf.bfloat16, tf.complex64, tf.bool):
            for value in (1, [[0, 1, 1], [1, 0, 0]], np.zeros((0, 2))):
                tensor = tf.cast(value, dtype)
                back = tf.experimental.dlpack.from_dlpack(tf.experimental.dlpack.to_dlpack(tensor))
                self.assertEqual(back.dtype, dtype)
                self.assertAllEqual(back, tensor)

    def test_a_capsule_is_used_once(self):
        capsule = tf.experimental.dlpack.to_dlpack(tf.ones([2]))
        tf.experimental.dlpack.from_dlpack(capsule)
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "at most once"):
            tf.experimental.dlpack.from_dlpack(capsule)

    def test_numpy_cannot_change_a_tensor(self):
        tensor = tf.constant([1.0, 2.0])
        self.assertFalse(np.asarray(tensor).flags.writeable)
        for copy in (np.array(tensor), np.asarray(tensor, np.float64), tensor.numpy()):
            copy[0] = 9
        self.assertAllEqual(tensor, [1, 2])


class CheckNumericsTest(harness.Suite):
    def setUp(self):
        super().setUp()
        tf.debugging.enable_check_numerics()
        self.addCleanup(tf.debugging.disable_check_numerics)

    def test_the_first_bad_op_is_named(self):
        def bad(x):
            return tf.exp(tf.math.log(-x))

        for function in (bad, tf.function(bad)):
            with self.assertRaisesRegex(tf.errors.InvalidArgumentError, 'Infinity or NaN in output 0 of .* op "Log"'):
                function(tf.constant(1.0))
        tf.debugging.disable_check_numerics()
        self.assertTrue(np.isnan(bad(tf.constant(1.0))))

    def test_gradients_work_and_are_checked(self):
        x = tf.Variable(4.0)

        def slope():
            with tf.GradientTape() as tape:
                y = tf.sqrt(x)
            return tape.gradient(y, x)

        self.assertAllEqual([slope(), tf.function(slope)()], [0.25, 0.25])
        x.assign(0.0)
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "SqrtGrad"):
            slope()


class CompilingTest(harness.Suite):
    def test_approximate_extremes(self):
        rows = tf.constant([[1.0, 5.0, 3.0], [4.0, 2.0, 6.0]])
        largest = tf.function(lambda: tf.math.approx_max_k(rows, 2), jit_compile=True)()
        smallest = tf.function(lambda: tf.math.approx_min_k(rows, 1, 0), jit_compile=True)()
        self.assertAllEqual(largest, [[[5, 3], [6, 4]], [[1, 2], [2, 0]]])
        self.assertAllEqual(smallest, [[[1, 2, 3]], [[0, 1, 0]]])

    def test_compile_returns_a_list_and_keeps_other_structures(self):
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            with tf.xla.experimental.jit_scope():
                three = tf.constant(1.0) + 2
            single = tf.xla.experimental.compile(lambda x: x * 2, [three])
            nested = tf.xla.experimental.compile(lambda x, y: {"sum": x + y}, [three, 1.0])
            self.assertEqual(session.run([single, nested]), [[6], {"sum": 4}])
            self.assertTrue(tf.is_symbolic_tensor(three))
        self.assertFalse(tf.is_symbolic_tensor(tf.constant(1)))


class PatternedOperatorTest(harness.Suite):
    def check(self, operator, matrix):
        rhs = harness.normal(len(matrix), 2, dtype=np.float32)
        self.assertAllClose(operator.to_dense(), matrix, atol=1e-5)
        self.assertAllClose(operator.matmul(rhs), matrix @ rhs, atol=1e-5)
        self.assertAllClose(operator.solve(rhs), np.linalg.solve(matrix, rhs), atol=1e-4)
        self.assertAllClose(operator.determinant(), np.linalg.det(matrix), atol=1e-4)

    def test_householder(self):
        self.check(tf.linalg.LinearOperatorHouseholder([3.0, 4.0]), np.eye(2) - np.outer([3, 4], [3, 4]) / 12.5)

    def test_permutation(self):
        self.check(tf.linalg.LinearOperatorPermutation([2, 0, 1]), np.eye(3)[[2, 0, 1]])

    def test_toeplitz(self):
        operator = tf.linalg.LinearOperatorToeplitz([1.0, 2.0, 3.0], [1.0, 4.0, -1.0])
        self.check(operator, np.array([[1, 4, -1], [2, 1, 4], [3, 2, 1]]))


class BincountTest(harness.Suite):
    def test_ragged_weights_may_keep_their_shape(self):
        counts = tf.raw_ops.RaggedBincount(splits=[0, 2, 4], values=[0, 1, 1, 1], size=2, weights=[[1, 2], [3, 4]])
        self.assertAllEqual(counts, [[1, 2], [0, 7]])

    def test_weighted_values_past_maxlength_are_dropped(self):
        self.assertAllEqual(tf.math.bincount([1, 3, 1], [2.0, 4.0, 8.0], maxlength=2), [0, 10])


class DeterminantTest(harness.Suite):
    def test_a_matrix_with_a_nan_has_no_determinant(self):
        for size in (2, 5):
            matrix = harness.normal(size, size, dtype=np.float32).copy()
            matrix[0, 0] = np.nan
            self.assertTrue(np.isnan(tf.linalg.det(matrix)))
        self.assertTrue(np.isnan(tf.linalg.det([[np.inf, np.inf], [1.0, 1.0]])))
