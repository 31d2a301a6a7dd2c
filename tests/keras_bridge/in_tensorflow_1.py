"""A TensorFlow 1 program that uses Keras's layers in its graph. test_programs.py runs it."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.keras import backend, layers

assert tf.__version__.startswith("1.15") and __import__("tensorflow") is tf

x = tf.placeholder(tf.float32, [None, 3])
dense = layers.Dense(1, kernel_initializer="zeros")
loss = tf.reduce_mean((dense(x) - 2) ** 2)
step = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
dropped = layers.Dropout(0.5)(tf.ones([200]), training=True)
cell = layers.LSTMCell(1, kernel_initializer="ones", recurrent_initializer="zeros", unit_forget_bias=False)
hidden, _ = cell(tf.ones([1, 1]), [tf.zeros([1, 1])] * 2)
image = tf.placeholder(tf.float32, [None, 8, 8, 1])
features = tf.keras.Sequential(
    [layers.Conv2D(2, 3), layers.MaxPooling2D(), layers.BatchNormalization(), layers.Flatten()]
)
flat = features(image)
sequence = layers.GRU(2)(tf.reshape(image, [-1, 8, 8]))

session = backend.get_session()
session.run(step, {x: np.ones((4, 3))})
np.testing.assert_allclose(session.run(dense(x), {x: np.ones((1, 3))}), [[1.6]], rtol=1e-6)
backend.set_value(dense.bias, [5])
assert backend.get_value(dense.bias) == backend.eval(dense(tf.zeros([1, 3]))) == 5
assert not np.array_equal(session.run(dropped), session.run(dropped))
np.testing.assert_allclose(session.run(hidden), [[0.7 * np.tanh(0.7 * np.tanh(1))]], rtol=1e-6)  # 1.15's hard sigmoid
assert [each.shape for each in session.run([flat, sequence], {image: np.ones((5, 8, 8, 1))})] == [(5, 18), (5, 2)]
with pytest.raises(RuntimeError, match="--tf 2"):
    features.predict(np.ones((1, 8, 8, 1)))
