"""Run with TensorFlow 1.15 to record `frames.zip`: graphs with Switch and Merge nodes, and what they compute.

Each graph takes "x" and "flag". The meta graph's collection "results" has its output and the gradient of that.
"""

import json
import os
import zipfile

import numpy as np
import tensorflow as tf

X = np.linspace(-1, 2, 12, dtype=np.float32).reshape(3, 4)


def conditional(x, flag):
    return tf.cond(flag, lambda: tf.exp(x) * x, lambda: tf.sin(x))


def nested_conditionals(x, flag):
    inner = lambda: tf.cond(flag, lambda: tf.cond(x[0, 0] > 0, lambda: x * x, lambda: tf.tanh(x)), lambda: x)  # noqa: E731
    first = tf.cond(flag, inner, lambda: tf.cos(x))
    return tf.cond(flag, lambda: first * x, lambda: tf.constant(2.0) + first)


def untaken_branch_would_fail(x, flag):
    index = tf.where(flag, 1, 7)
    return tf.cond(flag, lambda: tf.gather(x, index), lambda: x[0])


def random_branch_shares_its_draw_with_its_gradient(x, flag):
    y = tf.cond(flag, lambda: x * tf.random.uniform(tf.shape(x), 1, 2), lambda: x)
    return tf.stop_gradient(y - x * tf.gradients(y, x)[0]) + x


def loop(x, flag):
    return tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, tf.sin(y) * x), [0, x])[1]


def loop_on_values(x, flag):
    return tf.while_loop(lambda y: tf.reduce_sum(y) < 50, lambda y: y * 1.5 + x * x, [x])


def growing_loop(x, flag):
    body = lambda i, y: (i + 1, tf.concat([y * y, x], 0))  # noqa: E731
    return tf.while_loop(lambda i, y: i < 2, body, [0, x], [tf.TensorShape([]), tf.TensorShape([None, 4])])[1]


def nested_loops(x, flag):
    inner = lambda i, y: tf.while_loop(lambda j, z: j < i, lambda j, z: (j + 1, tf.sin(z) + y), [0, x])[1]  # noqa: E731
    return tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, inner(i, y) * y), [0, x])[1]


def conditional_in_loop(x, flag):
    def body(i, y):
        y = tf.cond(i < 2, lambda: tf.sin(y) * x, lambda: conditional(y, flag))
        return i + 1, y

    return tf.while_loop(lambda i, y: i < 4, body, [0, x])[1]


def loop_in_conditional(x, flag):
    return tf.cond(flag, lambda: loop(x, flag), lambda: tf.map_fn(tf.square, x))


def nested_maps(x, flag):
    return tf.map_fn(lambda row: tf.map_fn(lambda value: value * row[0], row), x)


def arrays(x, flag):
    array = tf.TensorArray(tf.float32, 0, dynamic_size=True, clear_after_read=False).write(0, x).write(1, x * x)
    pieces = tf.TensorArray(tf.float32, 2, infer_shape=False).split(array.concat(), [2, 4])
    return tf.reduce_sum(pieces.read(1), 0) * array.read(0) * array.read(0) + array.gather([1])[0]


def recurrent(x, flag):
    cell = tf.nn.rnn_cell.LSTMCell(2, initializer=tf.constant_initializer(np.linspace(-1, 1, 24)))
    return tf.nn.dynamic_rnn(cell, x[:, :, None], sequence_length=[4, 2, 3], dtype=tf.float32)[0]


def batch_normalization(x, flag):
    return tf.sin(tf.layers.batch_normalization(tf.reshape(x, [-1, 2, 1, 2]), training=flag))


CASES = [
    conditional, nested_conditionals, untaken_branch_would_fail, random_branch_shares_its_draw_with_its_gradient,
    loop, loop_on_values, growing_loop, nested_loops, conditional_in_loop, loop_in_conditional, nested_maps, arrays,
    recurrent, batch_normalization,
]  # fmt: skip

with zipfile.ZipFile(os.path.join(os.path.dirname(__file__), "frames.zip"), "w", zipfile.ZIP_DEFLATED) as archive:
    for case in CASES:
        with tf.Graph().as_default(), tf.Session() as sess:
            x = tf.placeholder(tf.float32, [None, 4], name="x")
            flag = tf.placeholder(tf.bool, [], name="flag")
            y = case(x, flag)
            results = [y, tf.convert_to_tensor(tf.gradients(y * y, x)[0])]
            for result in results:
                tf.add_to_collection("results", result)
            sess.run(tf.global_variables_initializer())
            values = [[each.tolist() for each in sess.run(results, {x: X, flag: value})] for value in (False, True)]
            archive.writestr(f"{case.__name__}.meta", tf.train.export_meta_graph().SerializeToString())
            archive.writestr(f"{case.__name__}.json", json.dumps(values))
