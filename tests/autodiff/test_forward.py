"""Forward-over-reverse differentiation through calls, branches and loops."""

import pytest

import tfcompat as tf


def plain_cube(x):
    return tf.exp(3 * tf.math.log(x))


def cube_in_a_branch(x):
    return plain_cube(x) if x > 0 else x


def cube_in_a_loop(x):
    y = x
    for _ in tf.range(2):
        y = tf.exp(tf.math.log(y)) * x
    return y


@pytest.mark.parametrize("cube", [tf.function(plain_cube), cube_in_a_branch, cube_in_a_loop])
def test_second_derivative_inside_a_function(cube):
    @tf.function
    def curvature(x):
        with tf.autodiff.ForwardAccumulator(x, 1.0) as accumulator:
            with tf.GradientTape() as tape:
                tape.watch(x)
                y = cube(x)
            slope = tape.gradient(y, x)
        return accumulator.jvp(slope)

    assert curvature(tf.constant(2.0)).numpy() == pytest.approx(12, rel=1e-5)
