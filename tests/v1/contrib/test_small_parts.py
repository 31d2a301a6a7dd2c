"""Bucketing, and the saver and metrics of eager code."""

import numpy as np
import pytest

import tfcompat


def test_batches_hold_similar_lengths_and_every_example(tf1):
    length = tf1.train.input_producer([1, 5, 2, 6, 9], num_epochs=1, shuffle=False).dequeue()
    options = {"dynamic_pad": True, "allow_smaller_final_batch": True}
    lengths, batch = tf1.contrib.training.bucket_by_sequence_length(
        length, {"x": tf1.range(length)}, 2, [5, 9], **options
    )
    found = []
    with tf1.train.MonitoredSession() as session:
        while True:
            sizes, rows = session.run([lengths, batch["x"]])
            assert rows.shape == (len(sizes), max(sizes))
            found.append(sizes.tolist())
    assert sorted(found) == [[1, 2], [5, 6], [9]]


def test_eager_metrics_and_saver(tf1, tmp_path):
    tfe = tf1.contrib.eager
    with tfcompat.__internal__.eager_context.eager_mode():
        mean, accuracy = tfe.metrics.Mean(), tfe.metrics.Accuracy()
        mean([1.0, 2.0]), mean([6.0], [2.0]), accuracy([0, 1, 2, 3], [0, 1, 2, 0])
        assert (float(mean.result()), float(accuracy.result())) == (3.75, 0.75)
        path = tfe.Saver(mean.variables).save(str(tmp_path / "mean"))
        mean.init_variables()
        assert np.isnan(mean.result())
        tfe.Saver(mean.variables).restore(path)
        assert float(mean.result()) == 3.75
        with pytest.raises(tf1.errors.InvalidArgumentError, match="unequal"):
            accuracy([[0], [1]], [0, 1])


def test_eager_metric_in_a_graph(tf1):
    mean = tf1.contrib.eager.metrics.Mean()
    update = mean(tf1.constant([1.0, 2.0]))
    with tf1.Session() as session:
        session.run(mean.init_variables())
        session.run(update)
        assert session.run(mean.result()) == 1.5
