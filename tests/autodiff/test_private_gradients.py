"""The private ways to a custom gradient, which libraries for recomputation use."""

import tfcompat as tf
from tfcompat.tensorflow.python.eager import tape as recording
from tfcompat.tensorflow.python.ops import custom_gradient


def scaled(x, by):
    return x * by, lambda grad: 7 * grad


def test_record_operation_gives_the_gradient():
    x, y = tf.constant(1.0), tf.constant(2.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        recording.record_operation("own", [y], [x], lambda grad: [5 * grad])
    assert float(tape.gradient(y, x)) == 5


def test_the_decorators_take_a_tuple_and_a_dict():
    x = tf.constant(1.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = custom_gradient._eager_mode_decorator(scaled, (x,), {"by": 3})
    assert (float(y), float(tape.gradient(y, x))) == (3, 7)


def test_in_1_15_they_take_the_arguments_themselves(tf1):
    x = tf1.constant(1.0)
    y = custom_gradient._graph_mode_decorator(scaled, x, by=3)
    with tf1.Session() as session:
        assert session.run([y, *tf1.gradients(y, x)]) == [3, 7]
