"""Conditionals that a program builds by hand from `switch` and `merge`."""

import numpy as np
import tensorflow as tf
from tensorflow.python.ops import control_flow_ops

from conformance import harness

v1 = tf.compat.v1
switch, merge = control_flow_ops.switch, control_flow_ops.merge


class SwitchMergeTest(harness.Suite):
    def test_only_the_selected_case_runs(self):
        with tf.Graph().as_default(), v1.Session() as session:
            x, selector, count = tf.constant([1.0, 2.0]), v1.placeholder(tf.int32, []), v1.Variable(0.0)
            functions = [tf.square, lambda y: tf.gather(y, [0, 9 - 8 * selector]), lambda y: y * count.assign_add(y[1])]
            result = merge([f(switch(x, tf.equal(selector, i))[1]) for i, f in enumerate(functions)])
            session.run(count.initializer)
            for index, (expected, counted) in enumerate([([1, 4], 0), ([1, 2], 0), ([2, 4], 2)]):
                self.assertAllClose(list(session.run(result, {selector: index})), [np.float32(expected), index])
                self.assertEqual(session.run(count), counted)
            with self.assertRaises(tf.errors.InvalidArgumentError):
                session.run(result[0], {selector: 3})

    def test_nested_switches(self):
        with tf.Graph().as_default(), v1.Session() as session:
            x = v1.placeholder(tf.float32, [])
            negative, positive = switch(x, x > 0)
            small, large = switch(positive * 2, positive > 5)
            flat = merge([small + 1, large * large, -negative])[0]
            nested = merge([merge([small + 1, large * large])[0], -negative])[0]
            for value, expected in ((-3, 3), (2, 5), (6, 144)):
                self.assertAllEqual(session.run([flat, nested], {x: value}), [expected] * 2)

    def test_gradient(self):
        with tf.Graph().as_default(), v1.Session() as session:
            x = v1.placeholder(tf.float32, [])
            negative, positive = switch(x, x > 0)
            (slope,) = tf.gradients(merge([negative * 3, positive * positive])[0], x)
            self.assertAllEqual([session.run(slope, {x: value}) for value in (-1, 4)], [3, 8])

    def test_the_side_without_a_value_cannot_be_fetched(self):
        with tf.Graph().as_default(), v1.Session() as session:
            off, on = switch(tf.constant(7), v1.placeholder_with_default(True, []))
            self.assertEqual(session.run(on), 7)
            with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "does not have value"):
                session.run(off)
