"""`tf` ops and Python's operators on a Keras 2 `Input` become layers, under the names that TensorFlow gives them."""

import numpy as np
import pytest
import tf_keras as keras

import tfcompat as tf

X = np.array([[1.0, -2.0, 3.0], [0.5, 4.0, -1.0]], "float32")


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda x: x + 1, "tf.__operators__.add"),
        (lambda x: 2 - x, "tf.math.subtract"),
        (lambda x: np.ones(3) * x, "tf.math.multiply"),
        (lambda x: tf.constant(2.0) / x, "tf.math.truediv"),
        (lambda x: x**2, "tf.math.pow"),
        (lambda x: -x, "tf.math.negative"),
        (lambda x: ~(x > 0), "tf.math.logical_not"),
        (lambda x: x[:, 1:], "tf.__operators__.getitem"),
        (lambda x: x[: tf.shape(x)[0] - 1], "tf.__operators__.getitem_1"),
        (lambda x: tf.tanh(x), "tf.math.tanh"),
        (lambda x: tf.cast(x, "int32"), "tf.cast"),
        (lambda x: tf.concat([x, x], -1), "tf.concat"),
        (lambda x: tf.raw_ops.Maximum(x=x, y=0.0), "tf.math.maximum"),
        (lambda x: tf.raw_ops.Relu(features=x), "tf.nn.relu"),
        (
            lambda x: tf.quantization.fake_quant_with_min_max_args(x, -1, 1, num_bits=2),
            "tf.quantization.fake_quant_with_min_max_args",
        ),
        (lambda x: keras.backend.sum(x, 1), "tf.math.reduce_sum"),
        (lambda x: tf.RaggedTensor.from_tensor(x).flat_values, "input.flat_values"),
    ],
)
def test_an_op_becomes_a_layer_that_its_config_rebuilds(function, name):
    x = keras.Input((3,))
    model = keras.Model(x, function(x))
    assert model.layers[-1].name == name
    rebuilt = keras.models.model_from_json(model.to_json())
    np.testing.assert_allclose(rebuilt(X), function(tf.constant(X)))


def test_a_raw_op_that_is_no_public_function_refuses_an_input():
    with pytest.raises(TypeError, match="KerasTensor"):
        tf.raw_ops.AddV2(x=keras.Input((3,)), y=1.0)


def test_control_flow_in_a_layer_is_converted_while_a_model_is_built():
    class Flip(keras.layers.Layer):
        def call(self, x):
            return x if tf.reduce_sum(x) < 0 else -x

    x = keras.Input((3,))
    np.testing.assert_array_equal(keras.Model(x, Flip()(x))(X), -X)


def test_a_loss_takes_ragged_tensors():
    truth, guess = tf.ragged.constant([[1.0, 2.0], [3.0]]), tf.ragged.constant([[2.0, 4.0], [3.0]])
    np.testing.assert_allclose(keras.losses.mean_squared_error(truth, guess), [2.5, 0.0])
