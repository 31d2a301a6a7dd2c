"""Bucketing, embeddings, and the saver and metrics of eager code."""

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


def test_bag_of_words_and_unique_lookups_as_on_1_15(tf1):
    layers, table = tf1.contrib.layers, tf1.constant_initializer(np.arange(8).reshape(4, 2))
    ids = tf1.constant([[1, 1, 0], [0, 0, 0], [3, 2, 1]], tf1.int64)
    bags = [layers.bow_encoder(ids, 4, 2, is_sparse, table) for is_sparse in (True, False)]
    rows = [layers.embed_sequence(ids, 4, 2, unique, table) for unique in (True, False)]
    norms = [tf1.global_norm(tf1.gradients(y, weights)) for y, weights in zip(bags + rows, tf1.model_variables())]
    with tf1.train.MonitoredSession() as session:
        bags, rows, norms = session.run([bags, rows, norms])
    assert bags[0].tolist() == [[2, 3], [0, 1], [4, 5]] and bags[1][0] == pytest.approx([4 / 3, 7 / 3])
    assert rows[0].tolist() == rows[1].tolist()
    assert norms == pytest.approx([2.4495, 1.4142, 7.3485, 4.2426], abs=1e-4)
