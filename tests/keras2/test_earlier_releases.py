"""The modules, methods and arguments of Keras 2 releases before tf-keras."""

import functools
import importlib
import pkgutil
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras

from tfcompat._src.keras_bridge import earlier_paths, selection
from tfcompat._src.names import moved_names


@pytest.mark.parametrize("root", ["keras", "tensorflow.keras", "tensorflow.python.keras"])
def test_every_spelling_gives_one_module(root):
    for path in ("layers", "engine.base_layer", "layers.core", "utils.np_utils", "optimizer_v2.adam", "datasets.mnist"):
        assert importlib.import_module(f"{root}.{path}") is importlib.import_module(f"keras.{path}")
    assert importlib.import_module(f"{root}.engine.training_v1") is sys.modules["tf_keras.src.engine.training_v1"]
    assert [name for name, module in sys.modules.items() if name == module.__name__ and name.startswith("keras")] == []
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module(f"{root}.engine.absent")


def test_each_api_has_its_own_classes():
    assert tf.optimizers.Adam is keras.optimizers.Adam is tf_keras.optimizers.Adam
    assert tf.compat.v1.keras.optimizers.Adam is tf_keras.optimizers.legacy.Adam
    assert keras.__version__ == tf.keras.__version__ == tf_keras.__version__
    assert not hasattr(keras, "ops") and not hasattr(keras.layers, "Absent")


def test_old_paths():
    for path in [*earlier_paths.MOVED, *earlier_paths.SOURCES]:
        importlib.import_module(f"keras.{path}")
    from keras.backend.tensorflow_backend import set_session
    from keras.engine import InputSpec, Layer
    from keras.engine.topology import Container, get_source_inputs
    from keras.layers.advanced_activations import LeakyReLU
    from keras.layers.convolutional import MaxPooling2D
    from keras.layers.merge import _Merge, concatenate
    from keras.layers.normalization import BatchNormalization
    from keras.preprocessing.image import load_img
    from keras.src.engine.keras_tensor import KerasTensor
    from keras.utils.generic_utils import Progbar, get_custom_objects

    for each in (InputSpec, Layer, LeakyReLU, MaxPooling2D, concatenate, BatchNormalization):
        assert each is getattr(tf_keras.layers, each.__name__)
    for each in (get_source_inputs, load_img, Progbar, get_custom_objects):
        assert each is getattr(tf_keras.utils, each.__name__)
    assert issubclass(Container, keras.Model) and issubclass(keras.layers.Add, _Merge)
    assert set_session is tf.keras.backend.set_session and isinstance(keras.Input([1]), KerasTensor)


def test_lr_and_decay_mean_what_they_meant():
    value = tf.Variable(0.0)
    optimizer = keras.optimizers.SGD(lr=0.5, decay=1.0)
    for _ in range(2):
        optimizer.minimize(lambda: 2 * value, [value])
    assert value.numpy() == -1.5

    class Mine(keras.optimizers.Adam):
        pass

    assert float(Mine(lr=0.5).learning_rate) == float(keras.optimizers.Adam(lr=0.5, epsilon=None).lr) == 0.5
    assert type(keras.optimizers.Adam(0.5)) is keras.optimizers.Adam


def test_a_variable_as_the_rate_is_followed():
    rate, value = tf.Variable(1.0), tf.Variable(0.0)
    optimizer = tf.optimizers.SGD(rate)
    rate.assign(0.25)
    optimizer.minimize(lambda: 2 * value, [value])
    assert value.numpy() == -0.5


def test_a_schedule_gets_the_kind_of_step_that_it_can_take():
    class OfFloats(keras.optimizers.schedules.LearningRateSchedule):
        def __call__(self, step):
            return tf.cond(step >= 1, lambda: 0.25 * step, lambda: 1.0)

    class OfIntegers(keras.optimizers.schedules.LearningRateSchedule):
        def __call__(self, step):
            return tf.gather([1.0, 0.25], step)

    for schedule in (OfFloats(), OfIntegers()):
        value, optimizer = tf.Variable(0.0), keras.optimizers.SGD(schedule)
        step = tf.function(functools.partial(optimizer.apply_gradients, [(tf.constant(1.0), value)]))
        step(), step()
        assert value.numpy() == -1.25


@pytest.mark.parametrize("name", ["Adadelta", "Adagrad", "Adam", "Adamax", "Ftrl", "Nadam", "RMSprop", "SGD"])
def test_training_resumes_from_the_checkpoint_of_an_old_optimizer(name, tmp_path):
    def made(optimizers):
        arguments = {"momentum": 0.5} if name == "SGD" else {}
        return tf.train.Checkpoint(value=tf.Variable(1.0), optimizer=getattr(optimizers, name)(0.1, **arguments))

    def step(state):
        state.optimizer.minimize(lambda: state.value**2, [state.value])
        return state.value.numpy()

    old, new = made(keras.optimizers.legacy), made(keras.optimizers)
    step(old)
    status = new.restore(old.save(tmp_path / "ckpt"))
    assert step(new) == step(old)
    status.assert_consumed()


def test_no_workers_means_no_reading_ahead_and_no_epochs_no_training():
    drawn = []

    def batches():
        while True:
            drawn.append(1)
            yield np.ones([1, 1]), np.ones([1, 1])

    model = keras.Sequential([keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    model.fit(batches(), steps_per_epoch=3, workers=0, max_queue_size=0, verbose=0)
    assert len(drawn) == 3
    assert model.fit(np.ones([1, 1]), np.ones([1, 1]), epochs=0).history == {}
    with pytest.raises(ValueError, match="workers"):
        model.fit(batches(), steps_per_epoch=3, workers=-1)


def test_masked_steps_count_in_the_loss_of_a_program_that_only_old_releases_run():
    class Mine(keras.optimizers.Optimizer):
        def _resource_apply_dense(self, grad, var):
            return var.assign_sub(grad)

    def loss(optimizer):
        model = keras.Sequential([keras.layers.Masking(input_shape=[4, 1])])
        model.compile(optimizer, "mse")
        return model.evaluate(np.float32([[[2], [0], [0], [0]]]), np.zeros([1, 4, 1]), verbose=0)

    assert loss(Mine("mine")) == loss(keras.optimizers.SGD(decay=0.1)) == 1
    assert loss(keras.optimizers.SGD(lr=0.1)) == loss(keras.optimizers.legacy.SGD(decay=0.1)) == 4


@pytest.mark.parametrize("pin, loss", [("tensorflow==2.4.1", "1.0"), ("tensorflow>=2.4,<2.16", "4.0")])
def test_masked_steps_count_in_the_loss_of_a_program_that_pins_an_old_release(tmp_path, pin, loss):
    (tmp_path / "requirements.txt").write_text(pin)
    (tmp_path / "run.py").write_text("""import numpy as np, tensorflow as tf
model = tf.keras.Sequential([tf.keras.layers.Masking(input_shape=[4, 1])])
model.compile("sgd", "mse")
print(model.evaluate(np.float32([[[2], [0], [0], [0]]]), np.zeros([1, 4, 1]), verbose=0))
""")
    done = subprocess.run([sys.executable, "-m", "tfcompat", tmp_path / "run.py"], capture_output=True, text=True)
    assert done.stdout.split() == [loss], done.stderr


def test_predict_classes():
    model = keras.Sequential([keras.layers.Dense(2, kernel_initializer="identity", input_shape=[2])])
    rows = np.array([[1, 0], [0, 1]], "float32")
    assert model.predict_classes(rows).tolist() == [0, 1] and model.predict_proba(rows).tolist() == rows.tolist()


def test_functions_that_the_release_pickled_by_name_resolve():
    for module, moved in moved_names.modules().items():
        for name, place in moved.names.items():
            if place.startswith("tfcompat.keras."):
                assert callable(pkgutil.resolve_name(f"{module}:{name}"))


@pytest.mark.parametrize(
    "pinned, count, second, last", [("2.1", 93, "conv1_pad", "act_softmax"), ("2.6", 92, "conv1", "predictions")]
)
def test_an_application_has_the_layers_of_the_pinned_release(monkeypatch, pinned, count, second, last):
    monkeypatch.setattr(selection.is_pinned_before, "call", lambda release: pinned < release)
    layers = keras.applications.MobileNet((33, 33, 3), alpha=0.125, weights=None, classes=2).layers
    assert (len(layers), layers[1].name, layers[-5].name, layers[-1].name) == (count, second, "reshape_1", last)
    assert layers[2].output_shape[1] == (16 if pinned == "2.1" else 17)


def test_a_program_that_pins_2_10_or_older_gets_its_optimizers(monkeypatch, tmp_path):
    weight, later = tf.Variable(1.0), tf.Variable(1.0)
    new = keras.optimizers.Adam(0.5)
    new.apply_gradients([(tf.constant(1.0), weight)])
    path = tf.train.Checkpoint(optimizer=new).save(tmp_path / "new")

    monkeypatch.setattr(selection.is_pinned_before, "call", lambda release: release == "2.11")
    optimizer = keras.optimizers.SGD(keras.optimizers.schedules.ExponentialDecay(1.0, 1, 0.5))
    for each in (weight, later):
        optimizer.apply_gradients([(tf.constant(1.0), each)])
    assert (float(optimizer.lr(2)), float(later)) == (0.25, 0.5)

    resumed = keras.optimizers.Adam(0.5)
    tf.train.Checkpoint(optimizer=resumed).restore(path)
    resumed.build([weight])
    np.testing.assert_array_equal(resumed.variables, new.variables)
