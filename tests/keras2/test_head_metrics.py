"""A head's Keras metrics, which cover every batch."""

import numpy as np
import pytest

import tfcompat as tf

LOGITS, LABELS, WEIGHTS = np.float32([[2], [-1], [1], [-3]]), np.int64([[1], [1], [0], [0]]), np.float32([1, 2, 3, 4])


def results(head, logits, labels, penalties=None):
    metrics = head.metrics(penalties)
    for rows in (slice(3), slice(3, 4)):
        batch = tf.nest.map_structure(lambda each, rows=rows: each[rows], ({"w": WEIGHTS}, logits, labels))
        metrics = head.update_metrics(metrics, *batch, penalties)
    return {key: float(metric.result()) for key, metric in metrics.items()}


def test_two_classes():
    found = results(tf.estimator.BinaryClassHead("w", [0.8]), LOGITS, LABELS, [tf.constant(1.0), tf.constant(2.0)])
    expected = {"accuracy": 0.5, "precision": 1 / 4, "recall": 1 / 3, "label/mean": 0.3, "accuracy_baseline": 0.7}
    expected |= {"auc": 15 / 21, "accuracy/positive_threshold_0.8": 0.8, "regularization_loss": 3}
    assert {key: found[key] for key in expected} == pytest.approx(expected)


def test_several_heads():
    head = tf.estimator.MultiHead(
        [tf.estimator.RegressionHead(1, "w", name="a"), tf.estimator.MultiClassHead(3, name="b")]
    )
    found = results(head, {"a": LOGITS, "b": np.eye(4, 3, dtype="f")}, {"a": LABELS, "b": np.int64([0, 1, 0, 0])})
    assert found["average_loss/a"] == pytest.approx((1 + 2 * 4 + 3 + 4 * 9) / 10)
    assert (found["loss/a"], found["accuracy/b"]) == pytest.approx(((12 / 3 + 36) / 2, 0.75))
