"""AutoGraph: a converted function on tensors gives what the Python function gives on numbers."""

import traceback

import tensorflow as tf
from absl.testing import parameterized

from conformance import harness


def sign_of_cube(n):
    if n < 0:
        return -1
    elif n == 0:
        result = 0
    else:
        result = n**3
    return result


def collatz_steps(n):
    steps = 0
    while n > 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


def skipping_sum(n):
    total = 0
    for i in range(n):
        if i % 3 == 0:
            continue
        for j in range(i, 0, -2):
            if not 0 < j < 4 and i > 4:
                break
            total += j
    return total


def logic(n):
    return int((n > 2 and n < 6) or not n >= 0)


def through_helpers(n):
    doubled = [collatz_steps(n + extra) for extra in (1, 2)]
    return doubled[0] + abs(sign_of_cube(n)) + (lambda m: 1 if m > 1 else 2)(n)


def changes_attributes_and_closures(n):
    box, count = type("Box", (), {"value": n * 0})(), 0

    def visit(i):
        nonlocal count
        count += i

    for i in range(n):
        box.value += i * i
    if n > 2:
        count = count + 1
    visit(n)
    return box.value + count


class Base:
    def offset(self, n):
        return 1 if n > 0 else -1


class Derived(Base):
    def __call__(self, n):
        if n > 3:
            n = n + super().offset(n)
        return n


class ControlFlowTest(harness.Suite):
    @parameterized.parameters(
        (function,)
        for function in (
            sign_of_cube,
            collatz_steps,
            skipping_sum,
            logic,
            through_helpers,
            changes_attributes_and_closures,
            Derived(),
        )
    )
    def test_agrees_with_python(self, function):
        converted = tf.function(function)
        for n in (-2, 0, 3, 7):
            self.assertEqual(converted(tf.constant(n)).numpy(), function(n), n)
        self.assertEqual(converted.experimental_get_tracing_count(), 1)

    def test_a_loop_over_rows_has_a_gradient(self):
        @tf.function
        def product(rows):
            result = tf.ones([2])
            for row in rows:
                result *= row
            return result

        rows = tf.constant([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])
        with tf.GradientTape() as tape:
            tape.watch(rows)
            result = product(rows)
        self.assertAllEqual(result, [15, 48])
        self.assertAllEqual(tape.gradient(result, rows), [[15, 24], [5, 12], [3, 8]])

    def test_a_shape_grows_only_with_an_invariant(self):
        def repeated(n, declare):
            values = tf.zeros([0], tf.int32)
            for i in tf.range(n):
                tf.autograph.experimental.set_loop_options(
                    shape_invariants=[(values, tf.TensorShape([None]))] if declare else []
                )
                values = tf.concat([values, [i]], 0)
            return values

        self.assertAllEqual(tf.function(repeated)(3, True), [0, 1, 2])
        with self.assertRaisesRegex(ValueError, "'values' has shape"):
            tf.function(repeated)(3, False)

    def test_a_variable_first_set_in_a_loop_needs_one_iteration(self):
        @tf.function
        def last_square(n):
            for i in tf.range(n):
                square = i * i
            return square

        self.assertEqual(last_square(tf.constant(4)), 9)
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "at least once to initialize square"):
            last_square(tf.constant(0))

    def test_branches_must_agree(self):
        def one_sided(x):
            if x > 0:
                y = x
            return y

        with self.assertRaisesRegex(ValueError, "'y' must also be initialized in the else branch"):
            tf.function(one_sided)(tf.constant(1))
        with self.assertRaisesRegex(TypeError, "dtype int32 in the main branch, but dtype float32"):
            tf.function(lambda x: x if x > 0 else 0.5)(tf.constant(1))

    def test_conversion_can_be_turned_off(self):
        unconverted = tf.autograph.experimental.do_not_convert(logic)
        for function in (tf.function(logic, autograph=False), tf.function(lambda n: unconverted(n))):
            with self.assertRaises(tf.errors.OperatorNotAllowedInGraphError):
                function(tf.constant(1))

    def test_an_error_shows_the_line_that_raised_it(self):
        def faulty(x):
            while x > 0:
                x = x + tf.ones([2]) @ x
            return x

        try:
            tf.function(faulty)(tf.constant(1.0))
        except ValueError:
            self.assertIn("x = x + tf.ones([2]) @ x", traceback.format_exc())
        else:
            self.fail("The product of two vectors was accepted.")
