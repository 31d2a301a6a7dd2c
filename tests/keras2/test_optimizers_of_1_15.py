"""Keras's optimizers under a head and under loss scaling. The numbers are TensorFlow 1.15's."""

import numpy as np
import pytest

X, Y = np.float32([[1, 2], [3, -1], [0, 1], [2, 2]]), np.int64([0, 1, 2, 1])


def test_a_head_trains_with_a_keras_optimizer(tf1, tmp_path):
    def model_fn(features, labels, mode):
        weights = tf1.get_variable("w", [2, 3], initializer=tf1.zeros_initializer(), use_resource=True)
        optimizer = tf1.keras.optimizers.SGD(0.5)
        optimizer.iterations = tf1.train.get_or_create_global_step()
        logits = tf1.matmul(features["x"], weights)
        return tf1.estimator.MultiClassHead(3).create_estimator_spec(
            features, mode, logits, labels, optimizer, [weights]
        )

    def data():
        return tf1.data.Dataset.from_tensors(({"x": X}, Y)).repeat(3)

    found = tf1.estimator.Estimator(model_fn, tmp_path).train(data).evaluate(data)
    assert (found["global_step"], found["loss"]) == (3, pytest.approx(0.65541506))


@pytest.mark.parametrize(("loss_scale", "first_scale"), [("dynamic", 2**15), (8, 8)])
def test_the_graph_rewrite_scales_a_keras_optimizers_loss(tf1, loss_scale, first_scale):
    mixed = tf1.train.experimental
    optimizer = mixed.enable_mixed_precision_graph_rewrite(tf1.keras.optimizers.SGD(0.01), loss_scale)
    mixed.disable_mixed_precision_graph_rewrite()
    model = tf1.keras.Sequential([tf1.keras.layers.Dense(1, kernel_initializer="ones", input_shape=(2,))])
    model.compile(optimizer, "mse")
    assert model.fit(X, Y, epochs=2, verbose=0, shuffle=False).history["loss"] == pytest.approx([5.0, 4.33265018])
    assert optimizer.initial_scale == first_scale
