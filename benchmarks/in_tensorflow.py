"""The raced models as a TensorFlow program, which runs on TensorFlow and on tfcompat."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf
from models import HEADS, RATE, inputs_of


def mlp(x: Any, weights: list[Any]) -> Any:
    return tf.nn.relu(tf.nn.relu(x @ weights[0]) @ weights[1]) @ weights[2]


def cnn(x: Any, weights: list[Any]) -> Any:
    for kernel in weights[:2]:
        x = tf.nn.max_pool2d(tf.nn.relu(tf.nn.conv2d(x, kernel, 1, "SAME")), 2, 2, "VALID")
    return tf.reshape(x, [x.shape[0], -1]) @ weights[2]


def lstm(x: Any, weights: list[Any]) -> Any:
    def advance(state: Any, row: Any) -> Any:
        gates = tf.split(tf.concat([row, state[1]], 1) @ weights[0], 4, 1)
        memory = state[0] * tf.sigmoid(gates[0]) + tf.sigmoid(gates[1]) * tf.tanh(gates[2])
        return memory, tf.tanh(memory) * tf.sigmoid(gates[3])

    blank = tf.zeros([x.shape[1], weights[1].shape[0]])
    return tf.foldl(advance, x, (blank, blank))[1] @ weights[1]


def _normalised(x: Any) -> Any:
    centred = x - tf.reduce_mean(x, -1, keepdims=True)
    return centred * tf.math.rsqrt(tf.reduce_mean(centred * centred, -1, keepdims=True) + 1e-5)


def transformer(x: Any, weights: list[Any]) -> Any:
    batch, length, width = x.shape
    for first in range(0, len(weights) - 1, 4):
        mixed = tf.reshape(_normalised(x) @ weights[first], [batch, length, 3, HEADS, width // HEADS])
        query, key, value = tf.unstack(tf.transpose(mixed, [2, 0, 3, 1, 4]))
        shares = tf.nn.softmax(tf.matmul(query, key, transpose_b=True) * (width // HEADS) ** -0.5)
        x += tf.reshape(tf.transpose(shares @ value, [0, 2, 1, 3]), x.shape) @ weights[first + 1]
        x += tf.nn.relu(_normalised(x) @ weights[first + 2]) @ weights[first + 3]
    return x[:, 0] @ weights[-1]


def training_step(name: str) -> Callable[[], Any]:
    batch, labels, initial = inputs_of(name)
    x, y, weights = tf.constant(batch), tf.constant(labels), [tf.Variable(value) for value in initial]

    @tf.function
    def step(x: Any, y: Any) -> Any:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(y, globals()[name](x, weights)))
        for weight, gradient in zip(weights, tape.gradient(loss, weights)):
            weight.assign_sub(RATE * gradient)
        return loss

    return lambda: step(x, y)
