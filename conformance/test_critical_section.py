"""`tf.CriticalSection`."""

import threading
import time

import numpy as np
import tensorflow as tf
from absl.testing import parameterized

from conformance import harness


def slowly(value):
    time.sleep(0.002)
    return value


class CriticalSectionTest(harness.Suite):
    @parameterized.parameters("eager", "function", "session")
    def test_threads_lose_no_update(self, mode):
        with tf.Graph().as_default() if mode == "session" else tf.name_scope("eager"):
            count, section = tf.Variable(0), tf.CriticalSection()

            def step():
                return section.execute(lambda: count.assign(tf.numpy_function(slowly, [count], tf.int32) + 1))

            read = count.numpy
            if mode == "function":
                step = tf.function(step).get_concrete_function()
            elif mode == "session":
                session = tf.compat.v1.Session()
                session.run(count.initializer)
                step, read = session.make_callable(step()), session.make_callable(count)
        threads = [threading.Thread(target=lambda: [step() for _ in range(5)]) for _ in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(read(), 15)

    def test_two_uses_in_one_step_follow_each_other(self):
        count, section = tf.Variable(1), tf.CriticalSection()
        twice = tf.function(lambda: [section.execute(lambda: count.assign(count * 2)) for _ in range(2)])
        np.testing.assert_array_equal(twice(), [2, 4])

    def test_a_failed_step_leaves_it_free(self):
        section, results = tf.CriticalSection(), []
        pick = tf.function(lambda index: section.execute(lambda: tf.gather([7], index)))
        with self.assertRaises(tf.errors.InvalidArgumentError):
            pick(tf.constant(3))
        other = threading.Thread(target=lambda: results.append(int(pick(tf.constant(0)))), daemon=True)
        other.start()
        other.join(20)
        self.assertEqual(results, [7])

    def test_entering_it_again_is_refused(self):
        section = tf.CriticalSection()
        with self.assertRaisesRegex(ValueError, "already running"):
            section.execute(lambda: section.execute(lambda: 1))
