"""The example that moves a model to JAX. TensorFlow 1.15 wrote `spirals_1_15`, running train_classifier.py."""

import runpy
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as ocp
import pytest

import tfcompat as tf

PREFIX = str(Path(__file__).with_name("spirals_1_15") / "model")


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / "fine_tune_in_jax.py"))


def eager_loss(weights, points, labels):
    """The same network, written again without the stored graph."""
    x = tf.constant(points, tf.float32)
    for layer in ("hidden1", "hidden2", "logits"):
        logits = x @ weights[f"{layer}/weights"] + weights[f"{layer}/biases"]
        x = tf.nn.relu(logits)
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))


def test_gradients_match_the_tapes(example):
    batch = example["turned_spirals"](32, np.random.default_rng(1))
    loss, params = example["restore"](PREFIX)
    value, grads = jax.jit(jax.value_and_grad(loss))(params, *batch)
    weights = {name: tf.Variable(tf.train.load_variable(PREFIX, name)) for name, _ in tf.train.list_variables(PREFIX)}
    with tf.GradientTape() as tape:
        expected = eager_loss(weights, *batch)
    np.testing.assert_allclose(value, expected, rtol=1e-5)
    assert grads.keys() == weights.keys()
    for name, gradient in tape.gradient(expected, weights).items():
        assert np.any(gradient)
        np.testing.assert_allclose(grads[name], gradient, rtol=1e-4, atol=1e-5)


def test_the_saved_model_has_learnt_the_new_task(example, tmp_path):
    example["main"]([PREFIX, str(tmp_path / "tuned"), "--steps=150"])
    tuned = ocp.PyTreeCheckpointer().restore(tmp_path / "tuned")
    batch = example["turned_spirals"](500, np.random.default_rng(1))
    assert eager_loss(example["restore"](PREFIX)[1], *batch) > 1
    assert eager_loss(tuned, *batch) < 0.1
