"""What the jobs of jobs.py share. Each job has a process to itself, so it draws the same numbers on every run."""

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
rng = np.random.RandomState(1)


def job(build):
    """Marks a function for jobs.py to find. It builds a step, which takes nothing and returns a number."""
    return build


def noise(*shape, dtype=np.float32):
    return rng.standard_normal(shape).astype(dtype)


def kernel(*shape):
    return tf.Variable(noise(*shape) / np.float32(np.sqrt(np.prod(shape[:-1]))))


def with_our_weights(model):
    for variable in model.trainable_weights:
        if len(variable.shape) > 1:
            variable.assign(noise(*variable.shape) / np.sqrt(np.prod(variable.shape[:-1])))
    return model


def started_session():
    session = v1.Session()
    session.run(v1.global_variables_initializer())
    return session


def dense(inputs, outputs):
    weights, biases = kernel(inputs, outputs), tf.Variable(tf.zeros(outputs))
    return lambda x: x @ weights + biases


def cross_entropy(labels, logits):
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))


def normalized(x):
    mean, variance = tf.nn.moments(x, [-1], keepdims=True)
    return (x - mean) * tf.math.rsqrt(variance + 1e-5)


def lstm_cell(inputs, width):
    gates = dense(inputs + width, 4 * width)

    def cell(x, h, c):
        write, forget, read, candidate = tf.split(gates(tf.concat([x, h], 1)), 4, 1)
        c = tf.sigmoid(forget + 1) * c + tf.sigmoid(write) * tf.tanh(candidate)
        return tf.sigmoid(read) * tf.tanh(c), c

    return cell


def transformer_layer(width, heads):
    """A layer that maps `h`, and the keys and values of earlier positions if any, to a new `h` and those of all."""
    project, merge = dense(width, 3 * width), dense(width, width)
    widen, narrow = dense(width, 4 * width), dense(4 * width, width)

    def layer(h, earlier=None):
        batch, length, depth = tf.shape(h)[0], tf.shape(h)[1], width // heads
        parts = tf.transpose(tf.reshape(project(normalized(h)), [batch, length, 3, heads, depth]), [2, 0, 3, 1, 4])
        queries, keys, values = tf.unstack(parts)
        if earlier is not None:
            keys, values = tf.concat([earlier[0], keys], 2), tf.concat([earlier[1], values], 2)
        attention = tf.nn.softmax(tf.matmul(queries, keys, transpose_b=True) / depth**0.5)
        h += merge(tf.reshape(tf.transpose(attention @ values, [0, 2, 1, 3]), [batch, length, width]))
        return h + narrow(tf.nn.gelu(widen(normalized(h)))), (keys, values)

    return layer
