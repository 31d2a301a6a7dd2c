"""In the 1.15 dialect, tf.keras gives what TensorFlow 1.15's did."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import tfcompat as tf

PROGRAMS = runpy.run_path(str(Path(__file__).with_name("programs_1_15.py")))
RECORDED = json.loads(Path(PROGRAMS["RECORD"]).read_text())


@pytest.mark.parametrize("name", PROGRAMS["CASES"])
def test_result_is_the_recorded_one(tf1, name):
    assert PROGRAMS["run"](tf1, name) == {
        path: pytest.approx(value, rel=1e-4, abs=1e-6) if isinstance(value, float) else value
        for path, value in RECORDED[name].items()
    }


def test_eagerly_the_loss_decides_what_accuracy_is(tf1):
    tf1.enable_eager_execution()
    model = tf1.keras.Sequential([tf1.keras.layers.Activation("linear", input_shape=(2,))])
    model.compile("sgd", "binary_crossentropy", ["accuracy"])
    assert model.evaluate(np.array([[0.9, 0.8]]), np.array([[1.0, 0.0]]), verbose=0, return_dict=True)["acc"] == 0.5


def test_eagerly_checkpoints_count_samples_and_weighted_metrics_say_so(tf1, tmp_path):
    tf1.enable_eager_execution()
    model = tf1.keras.Sequential([tf1.keras.layers.Dense(1)])
    model.compile("sgd", "mse", weighted_metrics=["accuracy"])
    save = tf1.keras.callbacks.ModelCheckpoint(str(tmp_path / "{epoch}.h5"), save_freq=8)
    history = model.fit(np.ones((4, 1)), np.ones((4, 1)), 2, 3, verbose=0, callbacks=[save]).history
    assert (list(history), [path.name for path in tmp_path.iterdir()]) == (["loss", "weighted_acc"], ["2.h5"])


def test_a_csv_log_has_no_columns_for_a_validation_that_never_runs(tf1, tmp_path):
    model = tf1.keras.Sequential([tf1.keras.layers.Activation("linear", input_shape=(1,))])
    model.compile("sgd", "mse")
    log = tf1.keras.callbacks.CSVLogger(tmp_path / "log.csv")
    model.fit(np.ones((1, 1)), np.zeros((1, 1)), verbose=0, callbacks=[log])
    assert (tmp_path / "log.csv").read_text().split() == ["epoch,loss", "0,1.0"]


def test_an_estimator_starts_from_the_moving_statistics_too(tf1, tmp_path):
    model = tf1.keras.Sequential([tf1.keras.layers.BatchNormalization(epsilon=0, input_shape=(1,), name="y")])
    model.set_weights([np.float32([value]) for value in (1, 0, 3, 4)])
    model.compile("sgd", "mse")
    estimator = tf1.keras.estimator.model_to_estimator(model, model_dir=tmp_path)
    assert next(estimator.predict(lambda: tf1.constant([[7.0]])))["y"] == pytest.approx([2])


def test_the_other_dialect_keeps_todays_formulas():
    assert float(tf.keras.losses.cosine_similarity([1.0], [1.0])) == -1
    assert type(tf.keras.regularizers.l2(0.1)).__name__ == "L2"


@pytest.mark.parametrize("name, gates, states", [("LSTM", 4, 2), ("GRU", 3, 1)])
def test_the_cudnn_functions_of_standalone_keras_match_the_layers(tf1, name, gates, states):
    x, start = tf1.ones([1, 3, 1]), [tf1.fill([1, 1], 0.3)] * states
    half = tf1.constant_initializer(0.5)
    options = dict(kernel_initializer=half, recurrent_initializer=half, use_bias=False, recurrent_activation="sigmoid")
    layer = getattr(tf1.keras.layers, name)(1, return_state=True, **options)
    network = getattr(tf1.contrib.cudnn_rnn.python.ops.cudnn_rnn_ops, f"Cudnn{name}")(1, 1, 1)
    params = tf1.repeat([0.5, 0.0], 2 * gates)
    results = [layer(x, start)[1:], network(tf1.transpose(x, [1, 0, 2]), *(each[None] for each in start), params)[1:]]
    (expected, found), size = tf1.keras.backend.get_session().run([results, network.params_size()])
    assert np.ravel(found) == pytest.approx(np.ravel(expected))
    assert size == 4 * gates


def test_eagerly_the_old_formulas_take_an_input(tf1):
    tf1.enable_eager_execution()
    x = tf1.keras.Input((2, 2, 2))
    model = tf1.keras.Model(x, tf1.keras.activations.softmax(tf1.keras.backend.batch_dot(x, x)))
    assert model.predict(np.ones((1, 2, 2, 2))).tolist() == np.full((1, 2, 2, 2), 0.5).tolist()
