"""Names that libraries import, though TensorFlow 2.21 has dropped them or tfcompat lacks their hardware."""

import pytest

import tfcompat as tf
from tfcompat.tensorflow.python.distribute import ps_values


def test_an_estimator_trains_while_eager_execution_is_on(tmp_path):
    def model(features, mode):
        weight = tf.Variable(1.0, name="weight")
        loss, train = (weight * features - 6) ** 2, tf.compat.v1.train
        step = train.GradientDescentOptimizer(0.0625).minimize(loss, train.get_global_step())
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step)

    estimator = tf.estimator.Estimator(model, str(tmp_path)).train(lambda: tf.data.Dataset.from_tensors(2.0).repeat(2))
    assert estimator.get_variable_value("weight") == 2.5
    assert tf.executing_eagerly()


def test_ready_made_estimators_are_only_tensorflow_1s():
    assert tf.compat.v1.estimator.Estimator is tf.estimator.Estimator
    assert hasattr(tf.compat.v1.estimator, "DNNClassifier") and not hasattr(tf.estimator, "DNNClassifier")


def test_classes_of_absent_hardware_refuse_to_be_made():
    assert not isinstance(tf.Variable(1.0), ps_values.AggregatingVariable)
    assert tf.tpu.experimental.HardwareFeature.EmbeddingFeature.V1.value == "V1"
    with pytest.raises(NotImplementedError, match="no TPU embeddings, which TableConfig"):
        tf.tpu.experimental.embedding.TableConfig(10, 2)


def test_the_private_packages_of_tf_data_hold_its_public_names():
    from tfcompat.tensorflow.python.data import Dataset, make_one_shot_iterator
    from tfcompat.tensorflow.python.data.experimental import AUTOTUNE, CsvDataset

    assert (Dataset, AUTOTUNE, CsvDataset) == (tf.data.Dataset, tf.data.AUTOTUNE, tf.data.experimental.CsvDataset)
    assert make_one_shot_iterator is tf.compat.v1.data.make_one_shot_iterator
