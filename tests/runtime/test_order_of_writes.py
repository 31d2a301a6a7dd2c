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
