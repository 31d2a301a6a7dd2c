"""Keras under the launcher. test_programs.py runs these in a process of their own."""

import pickle

import keras
import numpy as np
import pytest
import tensorflow as tf
import tensorflow.keras.backend as K
from tensorflow.keras import layers

import tfcompat

RNG = np.random.RandomState(0)
X = RNG.normal(size=(16, 3)).astype("float32")
Y = X @ np.array([[1], [2], [3]], "float32")


def line(optimizer=None, **options):
    model = keras.Sequential([keras.Input((3,)), layers.Dense(1, use_bias=False, kernel_initializer="zeros")])
    model.compile(optimizer or keras.optimizers.SGD(0.1), "mse", **options)
    return model


def descended(steps, decay=0.0, batch=16):
    weights = np.zeros((3, 1))
    for step in range(steps):
        x, y = (each[step * batch % 16 :][:batch] for each in (X, Y))
        weights -= 0.1 / (1 + decay * step) * 2 * x.T @ (x @ weights - y) / batch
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
    from tensorflow.keras.layers.experimental.preprocessing import Rescaling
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
        model.fit_generator(((X[i : i + 4], Y[i : i + 4]) for i in range(0, 16, 4)), 4, verbose=0, workers=2)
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


def test_lr_and_decay_mean_what_they_meant():
    for optimizer in (keras.optimizers.SGD(lr=0.1, decay=0.5), keras.optimizers.legacy.SGD(0.1, decay=0.5)):
        model = line(optimizer)
        for _ in range(3):
            model.train_on_batch(X, Y)
        assert_weights(model, descended(3, decay=0.5))


def test_a_learning_rate_may_be_a_variable_or_be_set():
    rate, value = tf.Variable(1.0), tf.Variable(0.0)
    optimizer = tf.optimizers.SGD(rate)
    rate.assign(0.25)
    optimizer.minimize(lambda: 2 * value, [value])
    assert value.numpy() == -0.5
    optimizer = tf.optimizers.Adam(lr=1, epsilon=None)
    K.set_value(optimizer.lr, 0.5)
    assert K.get_value(optimizer.learning_rate) == 0.5


@pytest.mark.parametrize(("name", "spread"), [("RMSprop", 0.1 * 4), ("Adagrad", 0.1 + 4)])
def test_legacy_optimizers_add_epsilon_outside_the_root(name, spread):
    value = tf.Variable(0.0)
    getattr(keras.optimizers.legacy, name)(1.0, epsilon=0.5).apply_gradients([(tf.constant(2.0), value)])
    np.testing.assert_allclose(value.numpy(), -2 / (spread**0.5 + 0.5), rtol=1e-6)


def test_old_layer_spellings():
    class Sum(layers.AbstractRNNCell):
        state_size = 2

        def build(self, shape):
            self.scale = self.add_weight("scale", [2], initializer="ones")
            self.unused = self.add_variable("unused", [2, 2])

        def call(self, inputs, states):
            total = states[0] + self.scale * K.in_train_phase(inputs * 0, inputs)
            return total, [total]

    model = keras.Sequential([layers.RNN(Sum(), stateful=True, batch_input_shape=(1, 3, 2))])
    assert model.input_shape == (1, 3, 2) and model.weights[0].name == "scale"
    ones = np.ones((1, 3, 2), "float32")
    assert [model(ones, training=training)[0, 0] for training in (False, False, True)] == [3, 6, 6]
    model.reset_states()
    assert model(ones)[0, 0] == 3
    assert layers.BatchNormalization(fused=True).axis == -1


def test_old_backend_functions():
    normalised, mean, variance = K.normalize_batch_in_training(X, tf.fill([3], 2.0), tf.ones([3]), [0], 0)
    np.testing.assert_allclose(normalised, 2 * (X - X.mean(0)) / X.std(0) + 1, atol=1e-5)
    np.testing.assert_allclose([mean, variance], [X.mean(0), X.var(0)], atol=1e-5)
    assert keras.backend.dot is K.dot and keras.losses.mean_squared_error([1.0], [3.0]) == 4
    with pytest.raises(NotImplementedError, match="training=True"):
        K.set_learning_phase(1)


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
