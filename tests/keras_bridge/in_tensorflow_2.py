"""Keras under the launcher. test_programs.py runs these in a process of their own."""

import pickle

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorflow.keras import layers

import tfcompat

RNG = np.random.RandomState(0)
X = RNG.normal(size=(16, 3)).astype("float32")
Y = X @ np.array([[1], [2], [3]], "float32")


def line(optimizer=None, **options):
    model = keras.Sequential([keras.Input((3,)), layers.Dense(1, use_bias=False, kernel_initializer="zeros")])
    model.compile(optimizer or keras.optimizers.SGD(0.1), "mse", **options)
    return model


def descended(steps, batch=16):
    weights = np.zeros((3, 1))
    for step in range(steps):
        x, y = (each[step * batch % 16 :][:batch] for each in (X, Y))
        weights -= 0.1 * 2 * x.T @ (x @ weights - y) / batch
    return weights


def assert_weights(model, expected):
    np.testing.assert_allclose(model.get_weights()[0], expected, rtol=1e-5)


def xla_calls_in_last_steps(model, *data, **options):
    counts = []

    class Count(keras.callbacks.Callback):
        def on_train_batch_end(self, batch, logs):
            counts.append(tfcompat.stats()["xla_calls"])

    model.fit(*data, verbose=0, callbacks=[Count()], **options)
    return np.diff(counts[-6:]).tolist()


def test_every_spelling_of_an_import_gives_the_same_object():
    import tensorflow.keras.datasets.mnist
    from tensorflow.compat.v1.keras.layers import Dense
    from tensorflow.keras.layers import Rescaling
    from tensorflow.python.keras.models import Model

    assert (Dense, Rescaling, Model) == (keras.layers.Dense, keras.layers.Rescaling, keras.Model)
    assert tensorflow.keras.datasets.mnist is keras.datasets.mnist
    assert keras.datasets.mnist.__spec__.name == "keras.datasets.mnist"
    assert (tf.optimizers.Adam, tf.metrics.Mean) == (keras.optimizers.Adam, keras.metrics.Mean)
    assert tf.keras.__version__ == keras.__version__ and not hasattr(tf.keras, "no_such_name")


def test_tensors_still_pickle_under_tensorflows_class_names():
    assert pickle.loads(pickle.dumps(tf.constant([1, 2]))).numpy().tolist() == [1, 2]
    for cls in (tf.Tensor, tf.SparseTensor, tf.RaggedTensor, tf.data.Dataset, tf.distribute.DistributedDataset):
        assert pickle.loads(pickle.dumps(cls)) is cls


@pytest.mark.parametrize("source", ["arrays", "tensors", "dataset", "generator"])
@pytest.mark.parametrize("steps_per_execution", [1, 2])
def test_fit_is_gradient_descent(source, steps_per_execution):
    model = line(steps_per_execution=steps_per_execution)
    if source == "dataset":
        model.fit(tf.data.Dataset.from_tensor_slices((X, Y)).batch(4), verbose=0, shuffle=False)
    elif source == "generator":
        model.fit(((X[i : i + 4], Y[i : i + 4]) for i in range(0, 16, 4)), steps_per_epoch=4, verbose=0)
    else:
        model.fit(*map(tf.constant if source == "tensors" else np.array, (X, Y)), 4, shuffle=False, verbose=0)
    assert_weights(model, descended(4, batch=4))
    np.testing.assert_allclose(model.predict(X, verbose=0), X @ descended(4, batch=4), rtol=1e-4)


@pytest.mark.parametrize(
    ("shape", "body"),
    [
        ((8,), lambda: [layers.Dense(8, "relu"), layers.Dropout(0.1)]),
        ((6, 6, 1), lambda: [layers.Conv2D(2, 3), layers.BatchNormalization(), layers.MaxPool2D(), layers.Flatten()]),
        ((5, 2), lambda: [layers.LSTM(4)]),
    ],
)
def test_a_fit_step_is_one_xla_call(shape, body):
    model = keras.Sequential([keras.Input(shape), *body(), layers.Dense(3, "softmax")])
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    batches = tf.data.Dataset.from_tensor_slices((RNG.normal(size=(80, *shape)), RNG.randint(3, size=80))).batch(4)
    assert xla_calls_in_last_steps(model, batches, shuffle=False) == [1] * 5


def test_keras_variables_work_wherever_variables_do():
    weight = keras.Variable(np.array([1.0, 2.0]), dtype="float64")

    @tf.function
    def gradient(variable):
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(variable)
            total = tf.reduce_sum(tf.multiply(3, variable) + tf.stack([variable, variable]) + [variable, [0, 0]])
        return tape.gradient(total, {"w": variable})["w"]

    assert gradient(weight).numpy().tolist() == [9, 9]
    assert tf.gather(weight, 1) == 2 and tf.add_n([weight, weight]).numpy().tolist() == [2, 4]
    assert tf.nn.embedding_lookup(weight, [1]).numpy().tolist() == [2]
    assert tf.range(keras.Variable(np.int64(2), dtype="int64")).dtype == tf.int64
    flag = keras.Variable(False, dtype="bool", trainable=False)

    @tf.function
    def choose():
        if flag:
            return tf.constant(1)
        return tf.constant(2)

    assert choose() == 2
    flag.assign(True)
    assert choose() == 1


def test_files(tmp_path):
    model = line()
    model.train_on_batch(X, Y)
    model.save(tmp_path / "m.keras")
    resumed = keras.models.load_model(tmp_path / "m.keras")
    resumed.train_on_batch(X, Y)
    assert_weights(resumed, descended(2))
    model.save_weights(tmp_path / "m.weights.h5")
    resumed.load_weights(tmp_path / "m.weights.h5")
    assert_weights(resumed, descended(1))
    restored = line()
    tf.train.Checkpoint(model=restored).restore(tf.train.Checkpoint(model=model).save(tmp_path / "c")).expect_partial()
    assert_weights(restored, descended(1))
    model.export(tmp_path / "saved", verbose=False)
    np.testing.assert_allclose(tf.saved_model.load(tmp_path / "saved").serve(X), X @ descended(1), rtol=1e-4)


def test_keras_errors_arrive_unchanged():
    with pytest.raises(ValueError, match="A KerasTensor cannot be used as input to a TensorFlow function"):
        tf.nn.relu(keras.Input((2,)))


def test_keras_3_has_no_keras_2_spellings():
    assert not hasattr(keras.Model, "fit_generator") and not hasattr(tf.keras.layers, "CuDNNLSTM")
    with pytest.raises(ValueError, match="lr"):
        keras.optimizers.SGD(lr=0.1)


def test_batches_of_large_arrays_are_cut_on_the_host():
    model, x, y = line(), np.tile(X, (2**13, 1)), np.tile(Y, (2**13, 1))
    assert xla_calls_in_last_steps(model, x, y, batch_size=32, steps_per_epoch=20) == [1] * 5


def test_a_model_with_a_vocabulary_is_exported(tmp_path):
    words = layers.StringLookup(vocabulary=["a", "b"], mask_token="")
    model = keras.Sequential([keras.Input((2,), dtype="string"), words, layers.Embedding(4, 3)])
    model.export(tmp_path / "model", verbose=False)
    text = tf.constant([["b", "unknown"], ["", "a"]])
    np.testing.assert_array_equal(tf.saved_model.load(tmp_path / "model").serve(text), model(text))


def test_a_traced_function_is_exported_as_an_endpoint(tmp_path):
    model = line()
    model.set_weights([np.ones((3, 1))])
    doubled, archive = tf.function(lambda x: 2 * model(x)), keras.export.ExportArchive()
    doubled(tf.constant(X))
    archive.track(model)
    archive.add_endpoint("doubled", doubled)
    archive.write_out(str(tmp_path / "model"), verbose=False)
    loaded = tf.saved_model.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.doubled(tf.constant(X)), 2 * X.sum(1, keepdims=True), atol=1e-5)
