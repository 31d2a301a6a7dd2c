"""A TensorFlow 1 program that uses Keras 3's layers in its graph. test_programs.py runs it."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.keras import layers

assert tf.__version__.startswith("1.15") and __import__("tensorflow") is tf

x = tf.placeholder(tf.float32, [None, 3])
dense = layers.Dense(1, kernel_initializer="zeros")
loss = tf.reduce_mean((dense(x) - 2) ** 2)
step = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
dropped = layers.Dropout(0.5)(tf.ones([200]), training=True)
image = tf.placeholder(tf.float32, [None, 8, 8, 1])
features = tf.keras.Sequential(
    [layers.Conv2D(2, 3), layers.MaxPooling2D(), layers.BatchNormalization(), layers.Flatten()]
)
flat = features(image)
sequence = layers.GRU(2, reset_after=False)(tf.reshape(image, [-1, 8, 8]))

session = tf.Session()
session.run(tf.global_variables_initializer())
session.run(step, {x: np.ones((4, 3))})
np.testing.assert_allclose(session.run(dense(x), {x: np.ones((1, 3))}), [[1.6]], rtol=1e-6)
assert not np.array_equal(session.run(dropped), session.run(dropped))
assert [each.shape for each in session.run([flat, sequence], {image: np.ones((5, 8, 8, 1))})] == [(5, 18), (5, 2)]
with pytest.raises(RuntimeError, match="--keras 2"):
    features.predict(np.ones((1, 8, 8, 1)))
