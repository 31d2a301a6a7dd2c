"""The 1.15 dialect gives TensorFlow 1.15's own numbers. Every expected value was recorded there."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

from tfcompat._src.graph import op_count

counting = runpy.run_path(str(Path(__file__).with_name("op_counts.py")))
RECORDED = json.loads(counting["RECORD"].read_text())
DRAWN = json.loads(counting["DRAWS"].read_text())


@pytest.mark.parametrize("expression", RECORDED)
def test_counts_ops_as_1_15_does(tf1, expression):
    assert counting["measure"](tf1, expression, len(RECORDED[expression]) > 1) == RECORDED[expression]


@pytest.mark.parametrize("expression", DRAWN)
def test_draws_inside_a_function_as_1_15_does(tf1, expression):
    np.testing.assert_allclose(counting["draw"](tf1, expression), DRAWN[expression], atol=1e-4)


def seeded_model(tf):
    tf.set_random_seed(7)
    training = tf.placeholder_with_default(True, [])
    images = tf.placeholder_with_default(tf.ones([2, 4, 4, 1]), [None, 4, 4, 1])
    hidden = tf.layers.batch_normalization(tf.layers.conv2d(images, 2, 3), training=training)
    mask = tf.layers.dropout(tf.ones([6]), training=training)
    loss = tf.losses.sparse_softmax_cross_entropy([0, 1], tf.layers.dense(tf.layers.flatten(hidden), 2))
    tf.train.AdamOptimizer().minimize(loss)
    late = tf.Variable(tf.truncated_normal([1]))
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        firsts = [sess.run(each).flat[0] for each in tf.trainable_variables() if "kernel" in each.name]
        return [*firsts, *sess.run(late), *sess.run(mask), *sess.run(tf.random_uniform([1]))]


def test_a_graph_seed_gives_the_same_weights_and_masks(tf1):
    np.testing.assert_allclose(
        seeded_model(tf1), [-0.2015766, -0.0752237, 0.3989972, 0.0, 0.0, 2.0, 0.0, 0.0, 2.0, 0.3482563], rtol=1e-5
    )


def test_a_flip_in_a_datasets_function_counts_its_branch_as_one_op(tf1):
    tf1.set_random_seed(1)
    counts = []

    def flip(image):
        counts.append(tf1.get_seed(None)[1])
        image = tf1.image.random_flip_left_right(image)
        counts.append(tf1.get_seed(None)[1])
        return image

    tf1.data.Dataset.from_tensors(tf1.placeholder(tf1.float32)).map(flip)
    assert counts[1] - counts[0] == 34


def test_a_tpu_estimator_counts_steps_in_a_resource_variable(tf1, tmp_path):
    counts = []

    def model_fn(features, mode):
        counts.append((tf1.get_seed(None)[1], type(tf1.train.get_global_step()).__name__))
        return tf1.estimator.EstimatorSpec(mode, predictions=features)

    config = tf1.estimator.tpu.RunConfig(model_dir=str(tmp_path), tf_random_seed=1)
    estimator = tf1.estimator.tpu.TPUEstimator(model_fn, config=config, use_tpu=False, predict_batch_size=2)
    list(estimator.predict(lambda params: tf1.data.Dataset.range(4).batch(2)))
    assert counts == [(19, "ResourceVariable")]


def test_a_wrong_count_never_repeats_a_seed(tf1):
    tf1.set_random_seed(1)
    with op_count.counted_as(0):
        first = tf1.random_normal([3])
    with tf1.Session() as sess:
        assert not np.array_equal(*sess.run([first, tf1.random_normal([3])]))


def test_dropout_multiplies_by_its_mask(tf1):
    with tf1.Session() as sess:
        dropped = sess.run(tf1.nn.dropout(tf1.fill([50], np.inf), rate=0.5, seed=1))
    assert np.isnan(dropped).any() and (dropped != 0).all()


def test_an_overlap_at_the_threshold_suppresses(tf1):
    boxes, scores = [[0, 0, 1, 1], [0, 0, 1, 0.5], [-3, -3, -1, -1]], [0.9, 0.8, 0.7]
    padded = tf1.image.non_max_suppression_padded(boxes, scores, 3, pad_to_max_output_size=True)[0]
    with tf1.Session() as sess:
        assert sess.run(tf1.image.non_max_suppression(boxes, scores, 3)).tolist() == [0, 2]
        assert sess.run(padded).tolist() == [0, 2, 0]


def test_batch_norm_keeps_its_shape_under_a_flag_without_one(tf1):
    result = tf1.layers.batch_normalization(tf1.ones([2, 3, 3, 3]), training=tf1.placeholder(tf1.bool))
    assert result.shape.as_list() == [2, 3, 3, 3]


def test_fused_batch_norm_has_a_floor_on_epsilon(tf1):
    x = np.float32([0, 1e-3]).reshape(2, 1, 1, 1)
    with tf1.Session() as sess:
        result = sess.run(tf1.nn.fused_batch_norm(x, [1.0], [0.0], epsilon=1e-9)[0])
    np.testing.assert_allclose(result.ravel(), [-0.156098, 0.156098], rtol=1e-4)


def test_sizes_of_unknown_rank_give_a_shape_its_rank(tf1):
    x, size = tf1.placeholder(tf1.float32, [None, 4]), tf1.placeholder(tf1.int32)
    assert tf1.reshape(x, [size * 2]).shape.as_list() == [None]
    assert tf1.reshape(x, tf1.concat([[size], [2]], 0)).shape.as_list() == [None, 2]


def test_unsorted_top_k_has_the_order_of_its_own_heap(tf1):
    indices = tf1.nn.top_k([3.0, 1, 5, 4, 2, 9, 5, 0, 7, 8, 4, 6], 5, sorted=False).indices
    with tf1.Session() as sess:
        assert sess.run(indices).tolist() == [2, 8, 11, 9, 5]


def test_one_size_of_a_partly_known_shape_stays_unknown(tf1):
    x = tf1.placeholder(tf1.float32, [None, 5, 4])
    sizes = tf1.shape(x)
    assert tf1.reshape(x, [sizes[0], sizes[1], 2, 2]).shape.as_list() == [None, None, 2, 2]
    assert tf1.reshape(x, tf1.concat([sizes[:2], [2, 2]], 0)).shape.as_list() == [None, 5, 2, 2]
