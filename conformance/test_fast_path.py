"""The eager fast path, with today's argument list and with that of 2018."""

import numpy as np
import tensorflow as tf
from absl.testing import parameterized
from tensorflow.python import pywrap_tfe
from tensorflow.python.eager import context
from tensorflow.python.framework import test_util

from conformance import backend
from conformance.harness import normal


def today(op_name, *rest):
    context.ensure_initialized()
    return pywrap_tfe.TFE_Py_FastPathExecute(context.context(), op_name, None, *rest)


def in_2018(op_name, *rest, callbacks=None):
    from tensorflow.python import pywrap_tensorflow

    state = context.context()
    return pywrap_tensorflow.TFE_Py_FastPathExecute(state._handle, state.device_name, op_name, None, callbacks, *rest)


class FastPathTest(tf.test.TestCase, parameterized.TestCase):
    execute, fixed = staticmethod(today), 3

    @parameterized.product(flip_a=[False, True], flip_b=[False, True], size=[2, 90])
    def test_attributes_reach_the_kernel(self, flip_a, flip_b, size):
        a, b = normal(size, size, seed=1), normal(size, size, seed=2)
        product = self.execute("MatMul", tf.constant(a), tf.constant(b), "transpose_a", flip_a, "transpose_b", flip_b)
        self.assertAllClose(product, (a.T if flip_a else a) @ (b.T if flip_b else b), atol=1e-4)

    def test_a_variable_is_read(self):
        value = normal(3, 3)
        self.assertAllClose(self.execute("Mul", tf.Variable(value), tf.constant(value)), value**2)

    @parameterized.parameters(tf.constant, tf.Variable)
    def test_a_tape_sees_the_op(self, make):
        x = make([[1.0, 2.0], [3.0, 4.0]])
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = self.execute("MatMul", x, x, "transpose_a", False, "transpose_b", False)
        self.assertAllEqual(tape.gradient(y, x), [[7.0, 11.0], [9.0, 13.0]])

    def test_a_list_of_one_dtype(self):
        x, y = tf.constant([1.0, 2.0]), tf.constant([10.0, 20.0])
        with tf.GradientTape() as tape:
            tape.watch([x, y])
            total = self.execute("AddN", [x, y, x])
        self.assertAllEqual(total, [12.0, 24.0])
        self.assertAllEqual(tape.gradient(total, [x, y]), [[2.0, 2.0], [1.0, 1.0]])

    def test_a_list_of_mixed_dtypes(self):
        x, counts = tf.constant([1.5]), tf.constant([7, 8])
        with tf.GradientTape() as tape:
            tape.watch(x)
            same_x, same_counts = self.execute("IdentityN", [x, counts])
        self.assertAllEqual(same_counts, [7, 8])
        self.assertAllEqual(tape.gradient(same_x, x), [1.0])

    def test_plain_values_take_the_dtype_of_the_tensor(self):
        self.assertEqual(self.execute("AddV2", tf.constant(1.0, tf.float64), 2).dtype, tf.float64)

    def test_a_kernel_error_is_an_op_error(self):
        with self.assertRaises(Exception) as caught:
            self.execute("MatMul", tf.ones([2, 3]), tf.ones([2, 3]))
        self.assertIn("Matrix size-incompatible", caught.exception.message)

    def test_a_missing_input_is_counted(self):
        with self.assertRaisesRegex(ValueError, f"Expected to be at least {self.fixed + 2}, was {self.fixed + 1}"):
            self.execute("MatMul", tf.ones([1, 1]))

    def test_the_op_name_must_be_text(self):
        with self.assertRaisesRegex(TypeError, "expected a string for op_name"):
            self.execute(3, tf.ones([1]))

    @test_util.assert_no_new_tensors
    @test_util.assert_no_garbage_created
    def test_nothing_leaks_and_no_cycle_is_made(self):
        x = tf.constant(np.ones([2, 2], np.float32))
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(x)
            y = self.execute("AddN", [x, self.execute("MatMul", x, x, "transpose_a", False, "transpose_b", False)])
        self.assertAllEqual(tape.gradient(y, x), np.full([2, 2], 5.0))

    def test_too_few_arguments(self):
        with self.assertRaisesRegex(ValueError, "at least 3 items in the input tuple"):
            pywrap_tfe.TFE_Py_FastPathExecute(context.context(), "Identity")


@backend.needs_tensorflow("1.7")
class FastPathOf2018Test(FastPathTest):
    execute, fixed = staticmethod(in_2018), 5

    def test_too_few_arguments(self):
        from tensorflow.python import pywrap_tensorflow

        with self.assertRaisesRegex(ValueError, "at least 5 items in the input tuple"):
            pywrap_tensorflow.TFE_Py_FastPathExecute(context.context()._handle, "", "Identity")

    def test_callbacks_hear_of_the_op(self):
        heard = []
        in_2018(
            "Neg", tf.constant(2.0), callbacks=[lambda op, inputs, attrs, outputs, name: heard.append((op, outputs))]
        )
        self.assertEqual([(op, float(outputs[0])) for op, outputs in heard], [("Neg", -2.0)])
