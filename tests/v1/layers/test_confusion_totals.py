"""The running confusion matrix that metric libraries import from `metrics_impl`."""

from tfcompat._src.names import importer


def test_weighted_batches_add_up(tf1):
    metrics = importer.tensorflow_root(1).python.ops.metrics_impl
    labels, predictions = tf1.constant([[0, 1], [2, 1]]), tf1.constant([[0, 2], [2, 1]])
    mask = tf1.constant([[True, True], [False, True]])
    matrix, update = metrics._streaming_confusion_matrix(labels, predictions, 3, mask)
    assert matrix.name == "total_confusion_matrix:0"
    with tf1.Session() as session:
        session.run(tf1.local_variables_initializer())
        assert session.run(update).tolist() == [[1, 0, 0], [0, 1, 1], [0, 0, 0]]
        session.run(update)
        assert session.run(matrix).tolist() == [[2, 0, 0], [0, 2, 2], [0, 0, 0]]
