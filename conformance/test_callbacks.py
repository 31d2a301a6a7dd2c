"""Python functions as ops, and printing."""

import pathlib

import numpy as np
import tensorflow as tf
from absl.testing import parameterized

from conformance import harness
from conformance.harness import case, normal


def cube(x):
    result = tf.py_function(lambda t: t * t * t, [x], x.dtype)
    return tf.ensure_shape(result, x.shape)


def formatted(x):
    return tf.strings.format("<{}>", [x], summarize=2)


class CallbackTest(harness.Suite):
    cases = [
        case("numpy", lambda x: tf.numpy_function(np.sort, [x], tf.float32), [normal(4)], np.sort),
        case("text", lambda x: tf.numpy_function(lambda s: s + b"!", [x], tf.string), [["a", "é"]], ["a!", "é!"]),
        case("eager", cube, [normal(3, dtype=np.float64)], lambda x: x**3, gradient=True),
    ]

    @parameterized.parameters(
        (ValueError, tf.errors.InvalidArgumentError),
        (StopIteration, tf.errors.OutOfRangeError),
        (KeyError, tf.errors.UnknownError),
    )
    def test_an_exception_becomes_an_op_error(self, raised, seen):
        def fail():
            raise raised("the cause")

        with self.assertRaisesRegex(seen, "the cause"):
            tf.function(lambda: tf.numpy_function(fail, [], tf.int32))()

    def test_a_result_of_another_dtype_is_refused(self):
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "is double, but expects float"):
            tf.function(lambda: tf.numpy_function(lambda: 1.0, [], tf.float32))()

    @parameterized.parameters(False, True)
    def test_the_gradient_reaches_inputs_and_not_variables(self, traced):
        weight, x = tf.Variable(2.0), tf.constant(3.0)

        def scaled(x):
            return tf.py_function(lambda a, b: weight * a + b, [x, x], tf.float32)

        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.function(scaled)(x) if traced else scaled(x)
        self.assertEqual(tape.gradient(y, [x, weight]), [3.0, None])

    def test_the_gradient_does_not_call_the_function_again(self):
        calls = []

        def square(x):
            calls.append(None)
            return x * x

        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            x = tf.constant(3.0)
            self.assertEqual(session.run(tf.gradients(tf.py_function(square, [x], tf.float32), x)), [6.0])
        self.assertLen(calls, 1)


class PrintTest(harness.Suite):
    cases = [
        case("floats", formatted, [[1 / 3, 1e-7, 1234567.0]], "<[0.333333343 1e-07 1234567]>", xla=False),
        case("strings", formatted, [["a\n", "é"]], '<["a\\n" "é"]>', xla=False),
        case("complex", formatted, [np.ones([2, 3], np.complex64)], "<[? ?...]>", xla=False),
        case("complex_scalar", formatted, [np.complex64(1)], "<?>", xla=False),
        case("no_bools", formatted, [np.zeros([0], bool)], "<>", xla=False),
        case("no_rows", formatted, [np.zeros([0, 2], np.int32)], "<[]>", xla=False),
        case("empty_rows", formatted, [np.zeros([2, 0], np.int32)], "<[\n ...]>", xla=False),
        case(
            "nothing_shown",
            lambda x: tf.strings.format("{} {} {}", [x, x[0], x[0, 0]], summarize=0),
            [np.ones([2, 3], np.int32)],
            "[\n ...] [ ...] ...",
            xla=False,
        ),
        case(
            "shortened",
            formatted,
            [np.arange(25).reshape(5, 5) % 10],
            "<[[0 1 ... 3 4]\n [5 6 ... 8 9]\n ...\n [5 6 ... 8 9]\n [0 1 ... 3 4]]>",
            xla=False,
        ),
    ]

    def test_prints_structures_in_program_order(self):
        path = pathlib.Path(self.get_temp_dir(), "printed.txt")

        @tf.function
        def report(x):
            tf.print("x {}", x, {"b": x > 1, "a": [None, "s"]}, output_stream=f"file://{path}", end=";")
            tf.print(tf.constant("done"), output_stream=f"file://{path}")

        report(tf.constant([1, 2]))
        self.assertEqual(path.read_text(), "x {} [1 2] {'a': [None, 's'], 'b': [0 1]};done\n")
