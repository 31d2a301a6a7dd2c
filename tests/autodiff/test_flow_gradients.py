"""What TensorFlow cannot check about gradients of branches and loops: where they run, and what it refuses."""

import sys

import pytest

import tfcompat as tf
from tfcompat._src.runtime import tiers

v1 = tf.compat.v1


@tf.custom_gradient
def _odd_square(x):
    @tf.custom_gradient
    def slope(at):
        return 3 * at, lambda upstream: 5 * upstream * x

    return x * x, lambda upstream: upstream * slope(x)


def test_a_nested_custom_gradient_in_a_branch_may_name_forward_tensors():
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [])
        (slope,) = tf.gradients(tf.cond(x > 0, lambda: _odd_square(x + 1), lambda: x), x)
        assert session.run([slope, *tf.gradients(slope, x)], {x: 1}) == [6, 10]


def _curvature(x):
    return tf.gradients(tf.gradients(tf.map_fn(lambda item: item**3, x), x), x)[0]


def _lookup_in_a_branch_in_a_loop(x):
    picked = tf.map_fn(lambda i: tf.cond(x[i] > 1, lambda: tf.gather(x, i) ** 2, lambda: 0.0), tf.range(2), tf.float32)
    return tf.gradients(picked, x)[0]


@pytest.mark.parametrize(("build", "expected"), [(_curvature, [6, 12]), (_lookup_in_a_branch_in_a_loop, [0, 4])])
def test_the_gradient_is_one_program(build, expected):
    with tf.Graph().as_default(), v1.Session() as session, tiers.xla_always():
        x = v1.placeholder(tf.float32, [2])
        result = build(x)
        session.run(result, {x: [1, 2]})
        before = tf.stats()["xla_calls"]
        assert session.run(result, {x: [1, 2]}).tolist() == expected
        assert tf.stats()["xla_calls"] == before + 1


def test_a_long_case_can_be_imported():
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.int32, [], name="x")
        y = tf.case([(x < i, lambda i=i: x * i) for i in range(60)], lambda: x)
    with tf.Graph().as_default(), v1.Session() as session:
        (imported,) = tf.import_graph_def(graph.as_graph_def(), {"x:0": tf.constant(58)}, [y.name])
        assert session.run(imported) == 58 * 59


def test_endless_recursion_through_cond_is_refused(request):
    limit = sys.getrecursionlimit()
    request.addfinalizer(lambda: sys.setrecursionlimit(limit))

    def countdown(n):
        return tf.cond(n > 0, lambda: countdown(n - 1), lambda: n)

    with tf.Graph().as_default(), pytest.raises(RecursionError, match="nested more than"):
        countdown(v1.placeholder(tf.int32, []))
