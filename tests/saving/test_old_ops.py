"""Graphs of ops that programs no longer build give TensorFlow 1.15's results."""

import json
import pathlib
import zipfile

import numpy as np
import pytest

import tfcompat.compat.v1 as tf

pytestmark = pytest.mark.usefixtures("tf1")
ARCHIVE = zipfile.ZipFile(pathlib.Path(__file__).with_name("old_ops.zip"))
CASES = [name.removesuffix(".meta") for name in ARCHIVE.namelist() if name.endswith(".meta")]
X = np.linspace(-1, 2, 12, dtype=np.float32).reshape(3, 4)


def stored(case):
    return tf.MetaGraphDef.FromString(ARCHIVE.read(f"{case}.meta"))


def check(case, results):
    for flag, expected in enumerate(json.loads(ARCHIVE.read(f"{case}.json"))):
        feeds = {"x:0": X, "flag:0": bool(flag)}
        with tf.Session() as sess:
            for step in [tf.global_variables_initializer(), *tf.get_collection("steps")]:
                sess.run(step, feeds)
            for value, wanted in zip(sess.run(results, feeds), expected, strict=True):
                np.testing.assert_allclose(value, wanted, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("case", CASES)
def test_results_after_import_export_and_import(case):
    with tf.Graph().as_default():
        tf.train.import_meta_graph(stored(case))
        check(case, tf.get_collection("results"))
        again = tf.train.export_meta_graph()
    with tf.Graph().as_default():
        tf.train.import_meta_graph(again)
        check(case, tf.get_collection("results"))


def test_new_gradients_of_block_cells_equal_the_stored_ones():
    with tf.Graph().as_default() as graph:
        tf.train.import_meta_graph(stored("block_cells"))
        (y,) = tf.get_collection("differentiated")
        check("block_cells", [y, *tf.gradients(y * y, [graph.get_tensor_by_name("x:0"), *tf.trainable_variables()])])
