"""Which value a reader sees when the same run writes a reference variable, and nothing orders the two."""

import numpy as np
import pytest

import tfcompat.compat.v1 as tf


@pytest.mark.parametrize("depth, seen", [(0, [0, 1, 2, 3, 4, 5]), (3, [1, 2, 3, 4, 5, 6])])
def test_a_fed_assignment_overtakes_readers_that_wait_for_arithmetic(depth, seen):
    with tf.Graph().as_default(), tf.Session() as session:
        scale, fed = tf.Variable(0.0, use_resource=False), tf.placeholder(tf.float32, [])
        h = x = tf.placeholder(tf.float32, [4, 4])
        for _ in range(depth):
            h = h @ x
        fetches = [(h * scale)[0, 0], scale.assign(fed)]
        session.run(scale.initializer)
        assert [session.run(fetches, {x: np.eye(4), fed: step})[0] for step in range(1, 7)] == seen


@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize("is_ordered, seen", [(False, [2, 3, 4]), (True, [1, 2, 3])])
def test_a_counter_is_raised_first_unless_it_waits(use_resource, is_ordered, seen):
    with tf.Graph().as_default(), tf.Session() as session:
        steps = tf.Variable(0, dtype=tf.int64, use_resource=use_resource)
        time = tf.cast(steps, tf.float32) + 1
        with tf.control_dependencies([time] if is_ordered else []):
            raised = tf.assign_add(steps, 1)
        session.run(steps.initializer)
        assert [session.run([time, raised])[0] for _ in range(3)] == seen
