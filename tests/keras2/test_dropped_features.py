"""What programs for TensorFlow 2.0 to 2.12 use, and tf-keras 2.21 dropped."""

import pickle
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import tfcompat as tf


def line(name=None):
    return tf.keras.Sequential([tf.keras.layers.Dense(1, None, False, "ones", input_shape=(1,), name=name)])


def after_a_step(optimizer):
    model = line()
    model.compile(optimizer, "mse")
    model.train_on_batch(np.ones((1, 1)), np.zeros((1, 1)))
    return model.get_weights()[0].item()


def test_a_subclass_with_the_old_methods_gets_the_old_base():
    class Sign(tf.keras.optimizers.Optimizer):
        def __init__(self, learning_rate):
            super().__init__("Sign")
            self._set_hyper("learning_rate", learning_rate)

        def _resource_apply_dense(self, grad, var):
            return var.assign_sub(self._decayed_lr(var.dtype) * tf.sign(grad))

    assert after_a_step(Sign(0.25)) == 0.75


def test_lr_beside_a_new_argument_is_still_the_rate():
    assert after_a_step(tf.keras.optimizers.SGD(lr=0.25, use_ema=False)) == 0.5


def test_an_optimizer_trains_in_a_graph():
    with tf.Graph().as_default():
        assert after_a_step(tf.keras.optimizers.SGD(0.25)) == 0.5


def test_a_new_optimizer_tells_its_rate_and_state():
    optimizer = tf.keras.optimizers.SGD(tf.keras.optimizers.schedules.InverseTimeDecay(0.5, 1, 1))
    after_a_step(optimizer)
    assert (float(optimizer._decayed_lr(tf.float32)), optimizer.get_weights()[0]) == (0.25, 1)


@pytest.mark.parametrize("scale, expected", [("dynamic", 2**15), (8, 8)])
def test_a_loss_scale_as_second_argument(scale, expected):
    wrap = tf.keras.mixed_precision.experimental.LossScaleOptimizer
    assert float(wrap(tf.keras.optimizers.SGD(), scale).loss_scale) == expected


def test_by_name_and_include_optimizer_keep_their_places(tmp_path):
    path, model, other = str(tmp_path / "model.h5"), line("a"), line("b")
    model.set_weights([np.float32([[5]])])
    model.compile("sgd", "mse")
    model.save(path, True, False)
    with h5py.File(path) as file:
        assert "training_config" not in file.attrs
    other.load_weights(path, True)
    assert other.get_weights()[0] == 1


def test_yaml_describes_a_model_and_runs_nothing():
    assert tf.keras.models.model_from_yaml(line("a").to_yaml()).layers[0].name == "a"
    with pytest.raises(Exception, match="could not determine a constructor"):
        tf.keras.models.model_from_yaml("!!python/object/apply:print [1]")


def test_hdf5_matrix_is_a_window_of_rows(tmp_path):
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file["x"] = np.arange(6.0)[:, None]
    matrix = tf.keras.utils.HDF5Matrix(tmp_path / "data.h5", "x", 2, 5, normalizer=np.negative)
    assert (matrix.shape, matrix[[2, 0, 2]].tolist(), matrix[1].tolist()) == ((3, 1), [[-4], [-2], [-4]], [-3])
    assert line().predict(matrix, verbose=0).tolist() == [[-2], [-3], [-4]]


def test_a_wrapper_for_scikit_learn_pickles_and_checks_its_parameters():
    from tensorflow.keras.wrappers.scikit_learn import KerasRegressor

    assert pickle.loads(pickle.dumps(KerasRegressor(epochs=1, build_fn=tf.keras.models.load_model))).sk_params == {
        "epochs": 1
    }
    with pytest.raises(ValueError, match="depth is not a legal parameter"):
        KerasRegressor(line, depth=2)


def test_an_eager_model_becomes_an_estimator(tmp_path):
    model = line()
    model.compile(tf.keras.optimizers.SGD(0.25), "mse")
    estimator = tf.keras.estimator.model_to_estimator(model, model_dir=tmp_path)
    estimator.train(lambda: (tf.ones([1, 1]), tf.zeros([1, 1])), steps=1)
    assert estimator.get_variable_value("dense/kernel") == 0.5


def test_a_loop_of_tensorflow_1_keeps_one_dropout_mask():
    tf.compat.v1.disable_v2_behavior()
    layer = tf.compat.v1.keras.layers.SimpleRNN(1, None, False, "ones", "zeros", dropout=0.5, return_sequences=True)
    steps = tf.compat.v1.keras.backend.eval(layer(tf.ones([1, 8, 50]), training=True))
    assert len(np.unique(steps)) == 1


def test_a_program_for_standalone_keras():
    program = Path(__file__).with_name("standalone_program.py")
    done = subprocess.run([sys.executable, "-m", "tfcompat", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_keras_1_keywords_leave_todays_calls_alone():
    assert tf.keras.layers.Conv2D(1, 2, 3).strides == (3, 3)
    assert tf.keras.layers.Conv2D(1, 2, 3, border_mode="same").kernel_size == (2, 3)
    with pytest.raises(TypeError, match="old name of `rate`"):
        tf.keras.layers.Dropout(p=0.1, rate=0.2)


def test_multi_gpu_model_splits_the_batch_and_shares_the_weights(monkeypatch):
    model = tf.keras.Sequential([tf.keras.layers.Dense(2, input_shape=(3,), name="y")])
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda kind: [0, 1])
    with pytest.raises(ValueError, match="two or more GPUs"):
        tf.keras.utils.multi_gpu_model(model, 3)
    parallel, x = tf.keras.utils.multi_gpu_model(model, 2), np.arange(15.0).reshape(5, 3)
    np.testing.assert_allclose(parallel(x), model(x), rtol=1e-5)
    assert (parallel.output_names, len(parallel.weights)) == (["y"], 2)
