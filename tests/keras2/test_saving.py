"""Keras 2's files keep weights, optimizer state, tables and the behaviour of custom layers."""

import numpy as np
import pytest

import tfcompat as tf

keras, columns = tf.keras, tf.feature_column
layers = keras.layers
pytestmark = pytest.mark.filterwarnings("ignore:You are saving your model as an HDF5")
X = np.random.RandomState(0).randn(8, 3).astype("float32")


class Shifted(layers.Layer):
    def build(self, shape):
        self.parts = [tf.Variable(2.0)]

    def call(self, inputs, training=None):
        self.add_loss(tf.reduce_mean(inputs**2))
        return inputs * self.parts[0] + (1.0 if training else 0.0)


def compiled(optimizer):
    model = keras.Sequential([keras.Input([3]), layers.Dense(2), layers.BatchNormalization()])
    model.compile(optimizer(0.1), "mse")
    return model


def reloaded(model, path):
    model.save(str(path))
    return keras.models.load_model(str(path))


@pytest.mark.parametrize("optimizer", [keras.optimizers.Adam, keras.optimizers.legacy.Adam])
@pytest.mark.parametrize("name", ["model.h5", "weights"])
def test_training_goes_on_where_it_stopped(tmp_path, optimizer, name):
    model = compiled(optimizer)
    model.train_on_batch(X, X[:, :2])
    if name == "weights":
        model.save_weights(tmp_path / name)
        (again := compiled(optimizer)).load_weights(tmp_path / name)
    else:
        again = reloaded(model, tmp_path / name)
    for each in (model, again):
        each.train_on_batch(X, X[:, 1:])
    np.testing.assert_allclose(again.get_weights()[0], model.get_weights()[0], atol=1e-5)


def test_a_saved_model_with_slots_gives_its_weights(tmp_path):
    model = compiled(keras.optimizers.legacy.RMSprop)
    model.train_on_batch(X, X[:, :2])
    np.testing.assert_allclose(reloaded(model, tmp_path)(X), model(X), atol=1e-6)
    (fresh := compiled(keras.optimizers.legacy.SGD)).load_weights(tmp_path).expect_partial()
    np.testing.assert_allclose(fresh(X), model(X), atol=1e-6)


def test_a_layer_without_its_class_is_revived_from_traces(tmp_path):
    model = keras.Sequential([keras.Input([3]), Shifted()])
    model.weights[0].assign(3.0)
    again = reloaded(model, tmp_path)
    np.testing.assert_allclose(again(X, training=True), 3 * X + 1, atol=1e-6)
    np.testing.assert_allclose(again.losses, [np.mean(X**2)], rtol=1e-5)
    assert len(again.trainable_weights) == 1
    np.testing.assert_allclose(tf.saved_model.load(tmp_path)(X), 3 * X, atol=1e-6)


@pytest.mark.parametrize("name", ["saved", "model.keras"])
def test_tables_and_columns_come_back(tmp_path, name):
    words = columns.categorical_column_with_vocabulary_list("word", ["a", "b"])
    inputs = {"word": keras.Input([1], dtype="string", name="word")}
    dense = layers.DenseFeatures([columns.indicator_column(words), columns.embedding_column(words, 2)])
    model = keras.Model(inputs, [dense(inputs), layers.StringLookup(vocabulary=["b"])(inputs["word"])])
    found, ids = reloaded(model, tmp_path / name)({"word": tf.constant([["b"], ["z"]])})
    np.testing.assert_allclose(found, [[*dense.get_weights()[0][1], 0, 1], [0, 0, 0, 0]], atol=1e-6)
    assert ids.numpy().tolist() == [[1], [0]]


def test_sequence_features_are_padded():
    steps = tf.ragged.constant([[2, 0], [], [1]]).to_sparse()
    ids = columns.indicator_column(columns.sequence_categorical_column_with_identity("id", 3))
    layer = keras.experimental.SequenceFeatures([ids, columns.sequence_numeric_column("x", default_value=-1.0)])
    values, lengths = layer({"id": steps, "x": tf.cast(steps, tf.float32)})
    assert lengths.numpy().tolist() == [2, 0, 1]
    assert values.numpy()[2].tolist() == [[0, 1, 0, 1], [0, 0, 0, -1]]


def test_a_lambda_layer_may_hold_a_tf_function(tmp_path):
    model = keras.Sequential([keras.Input([3]), layers.Lambda(tf.nn.relu)])
    np.testing.assert_array_equal(reloaded(model, tmp_path / "model.h5")(X), np.maximum(X, 0))


def test_a_config_finds_a_name_that_was_never_used():
    stored = {"class_name": "__typespec__", "spec_name": "TensorSpec", "config": [[2], "int32", None]}
    stored |= {"module": "tensorflow.python.framework.tensor", "registered_name": None}
    assert keras.saving.deserialize_keras_object(stored) == tf.TensorSpec([2], tf.int32)


def test_converters_get_a_function_with_named_outputs():
    from tensorflow.python.keras.saving import hdf5_format, saving_utils

    inputs = [keras.Input([3]), keras.Input([3])]
    function = saving_utils.trace_model_call(keras.Model(inputs, layers.Add(name="sum")(inputs)))
    np.testing.assert_array_equal(function.get_concrete_function()([tf.constant(X)] * 2)["sum"], 2 * X)
    assert saving_utils.model_metadata and hdf5_format.load_weights_from_hdf5_group
