"""Ready-made estimators in pickles."""

import pickle

import cloudpickle
import numpy as np
import pytest

# The head of a LinearClassifier with three classes, as release 2a08c69 pickled it.
RELEASED_HEAD = (
    b"ccopy_reg\n_reconstructor\np0\n(ctfcompat.estimators.canned.heads\nClassificationHead\np1\n"
    b"c__builtin__\nobject\np2\nNtp3\nRp4\n(dp5\nVlogits_dimension\np6\nI3\nsV_reduction\np7\nVweighte"
    b"d_sum\np8\nsV_weight_column\np9\nNsV_count\np10\nI3\nsV_binary\np11\nI00\nsV_vocabulary\np12\nNsb"
    b"."
)


def test_a_released_head_still_builds_a_spec(tf1):
    spec = pickle.loads(RELEASED_HEAD).spec({}, [0, 2], "train", tf1.zeros([2, 3]), lambda loss: tf1.no_op())
    with tf1.Session() as session:
        assert session.run(spec.loss) == pytest.approx(2 * np.log(3))


def test_an_estimator_trains_after_a_round_trip(tf1, tmp_path):
    model = tf1.estimator.LinearRegressor([tf1.feature_column.numeric_column("x")], tmp_path, optimizer="SGD")
    model = pickle.loads(cloudpickle.dumps(model)).train(lambda: ({"x": [[1.0]]}, [[1.0]]), steps=1)
    assert model.get_variable_value("linear/linear_model/bias_weights") == pytest.approx([0.4])
