"""Keras 2 trains on tfcompat, with one XLA call for a step."""

import numpy as np
import pytest
import tf_keras as keras

import tfcompat as tf

layers = keras.layers
X = np.random.RandomState(0).randn(32, 3, 2).astype("float32")
Y = X.sum((1, 2))[:, None]


def linear_model(optimizer, **options):
    model = keras.Sequential([keras.Input((3, 2)), layers.Flatten(), layers.Dense(1, None, False, "zeros")])
    model.compile(optimizer, "mse", **options)
    return model


def descended(rate=0.1, momentum=0.5, batch=8):
    weights, velocity = np.zeros((6, 1)), 0
    for x, y in zip(X.reshape(-1, batch, 6), Y.reshape(-1, batch, 1)):
        velocity = momentum * velocity - rate * 2 * x.T @ (x @ weights - y) / batch
        weights = weights + velocity
    return weights


@pytest.mark.parametrize("hidden", [lambda: [layers.Flatten(), layers.Dense(4, "relu")], lambda: [layers.LSTM(4)]])
def test_a_step_of_fit_is_one_xla_call(hidden):
    model = keras.Sequential([keras.Input((3, 2)), *hidden(), layers.Dropout(0.1), layers.Dense(1)])
    model.compile("adam", "mse", ["mae"])
    counts = []
    note = keras.callbacks.LambdaCallback(on_train_batch_end=lambda *_: counts.append(dict(tf.stats())))
    model.fit(X, Y, batch_size=4, verbose=0, callbacks=[note])
    step = {name: count - counts[-2][name] for name, count in counts[-1].items() if count != counts[-2][name]}
    assert step == {"xla_calls": 1, "host_ops": 1}  # the host op takes the next batch


def test_recurrent_dropout_draws_in_the_order_of_the_time_steps():
    """The losses are TensorFlow 2.21's with `parallel_iterations=1`. Five rows make the batch size dynamic."""
    x, losses = np.random.RandomState(0).rand(5, 3, 4).astype("float32"), []
    keras.utils.set_random_seed(1)
    model = keras.Sequential([keras.Input((3, 4)), layers.LSTM(2, dropout=0.5, recurrent_dropout=0.5)])
    model.compile("sgd", "mse")
    note = keras.callbacks.LambdaCallback(on_train_batch_end=lambda _, logs: losses.append(logs["loss"]))
    model.fit(x, x[:, 0, :2], batch_size=2, shuffle=False, verbose=0, callbacks=[note])
    np.testing.assert_allclose(losses, [0.75734, 0.7373, 0.62011], atol=1e-5)


@pytest.mark.parametrize("steps_per_execution", [1, 3])
@pytest.mark.parametrize("kind", [keras.optimizers.SGD, keras.optimizers.legacy.SGD])
def test_fit_is_gradient_descent(kind, steps_per_execution):
    model = linear_model(kind(0.1, 0.5), steps_per_execution=steps_per_execution)
    model.fit(X, Y, batch_size=8, shuffle=False, verbose=0)
    np.testing.assert_allclose(model.get_weights()[0], descended(), rtol=1e-5)


def test_the_optimizer_finds_its_slots_in_the_function_that_it_uses_on_a_gpu():
    optimizer = keras.optimizers.SGD(0.1, 0.5)
    optimizer.jit_compile = True
    model = linear_model(optimizer)
    model.fit(X, Y, batch_size=8, shuffle=False, verbose=0)
    np.testing.assert_allclose(model.get_weights()[0], descended(), rtol=1e-5)


@pytest.fixture
def half_precision():
    keras.mixed_precision.set_global_policy("mixed_float16")
    yield
    keras.mixed_precision.set_global_policy(None)


def test_mirrored_mixed_precision_trains_and_keeps_its_weights(half_precision, tmp_path):
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).scope():
        model = linear_model(keras.mixed_precision.LossScaleOptimizer(keras.optimizers.SGD(0.1, 0.5), initial_scale=8))
    model.fit(X, Y, batch_size=8, shuffle=False, verbose=0)
    model.save_weights(tmp_path / "weights")
    model.set_weights([np.zeros((6, 1))])
    model.load_weights(tmp_path / "weights")
    for copy in model.weights[0].values:
        np.testing.assert_allclose(copy, descended(), atol=5e-3)


def test_in_a_graph_a_function_is_traced_for_each_variable_that_it_is_colocated_with():
    names = []
    note = tf.function(lambda variable: names.append(variable.name))
    with tf.Graph().as_default():
        for variable in tf.Variable(1.0, name="a"), tf.Variable(2.0, name="b"):
            with tf.compat.v1.colocate_with(variable):
                note(variable)
    assert names == ["a:0", "b:0"]


def test_batch_normalization_ignores_a_replica_without_rows():
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "GPU:8"])
    with strategy.scope():
        model = keras.Sequential([keras.Input((2,)), layers.BatchNormalization(momentum=0.5)])
        model.compile("sgd", "mse")
    model.fit(tf.data.Dataset.from_tensor_slices((X[:5, 0], X[:5, 1])).batch(4), verbose=0)
    first, second = X[:2, 0].mean(0) / 4 + X[4, 0] / 2, X[2:4, 0].mean(0) / 2
    np.testing.assert_allclose(model.layers[0].moving_mean.numpy(), (first + second) / 2, rtol=1e-5)
    assert all(np.isfinite(weight).all() for weight in model.get_weights())


def test_a_lone_replica_seeds_its_layers_as_the_first_of_several_does():
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)

    def kernel(devices):
        keras.utils.set_random_seed(1)
        layers.Dense(1).build([1])
        strategy, layer = tf.distribute.MirroredStrategy(devices), layers.Dense(2)
        strategy.run(layer, [tf.ones([1, 2])])
        return layer.kernel.numpy()

    np.testing.assert_array_equal(kernel(["CPU:0"]), kernel(["CPU:0", "CPU:1"]))
