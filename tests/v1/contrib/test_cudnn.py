"""The cuDNN layers against the cells that TensorFlow documents as computing the same from their checkpoints."""

import numpy as np
import pytest

X = np.random.RandomState(0).randn(4, 2, 3).astype(np.float32)
LENGTHS = [4, 2]


def cells(tf1, kind, direction):
    cudnn, rnn = tf1.contrib.cudnn_rnn, tf1.contrib.rnn
    cell = {"LSTM": cudnn.CudnnCompatibleLSTMCell, "GRU": cudnn.CudnnCompatibleGRUCell}.get(kind, rnn.BasicRNNCell)
    options = {"sequence_length": LENGTHS, "dtype": tf1.float32, "time_major": True}
    with tf1.variable_scope("net"):
        if direction == "unidirectional":
            return tf1.nn.dynamic_rnn(rnn.MultiRNNCell([cell(5), cell(5)]), tf1.constant(X), **options)[0]
        return rnn.stack_bidirectional_dynamic_rnn([cell(5), cell(5)], [cell(5), cell(5)], tf1.constant(X), **options)[
            0
        ]


def layer(tf1, kind, direction):
    bias = tf1.random_normal_initializer()
    made = getattr(tf1.contrib.cudnn_rnn, f"Cudnn{kind}")(2, 5, direction=direction, bias_initializer=bias, name="net")
    return made(tf1.constant(X), sequence_lengths=LENGTHS)[0]


@pytest.mark.parametrize(
    ("kind", "direction"), [("LSTM", "bidirectional"), ("GRU", "unidirectional"), ("RNNTanh", "unidirectional")]
)
def test_checkpoints_go_both_ways(tf1, tmp_path, kind, direction):
    results, path = [], str(tmp_path / "model")
    for build in (layer, cells, layer):
        with tf1.Graph().as_default(), tf1.Session() as session:
            outputs = build(tf1, kind, direction)
            session.run(tf1.global_variables_initializer())
            if results:
                tf1.train.Saver(tf1.get_collection("saveable_objects") or None).restore(session, path)
            results.append(session.run(outputs))
            tf1.train.Saver().save(session, path, write_meta_graph=False)
    np.testing.assert_allclose(results[1:], [results[0]] * 2, atol=1e-5)


def test_dropout_acts_between_layers_and_only_in_training(tf1, tmp_path):
    lstm = tf1.contrib.cudnn_rnn.CudnnLSTM(2, 5, dropout=0.5)
    (plain, (first, _)), (dropped, (second, _)) = (lstm(tf1.constant(X), training=mode) for mode in (False, True))
    step = tf1.train.AdamOptimizer().minimize(tf1.reduce_sum(dropped))
    with tf1.Session() as session:
        session.run(tf1.global_variables_initializer())
        plain, first, dropped, second = session.run([plain, first, dropped, second])
        session.run(step)
        saver = tf1.train.Saver()
        saver.restore(session, saver.save(session, str(tmp_path / "model")))
    np.testing.assert_allclose(first[0], second[0], atol=1e-6)
    assert not np.allclose(plain, dropped)
    assert [each.op.name for each in lstm.trainable_variables] == ["cudnn_lstm/opaque_kernel"]
