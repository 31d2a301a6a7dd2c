"""TensorFlow 1.15's loops and conditionals, with their gradients, give its numbers after import."""

import json
import pathlib
import zipfile

import numpy as np
import pytest

import tfcompat.compat.v1 as tf

ARCHIVE = zipfile.ZipFile(pathlib.Path(__file__).with_name("frames.zip"))
CASES = [name.removesuffix(".meta") for name in ARCHIVE.namelist() if name.endswith(".meta")]
X = np.linspace(-1, 2, 12, dtype=np.float32).reshape(3, 4)


def stored(case):
    return tf.MetaGraphDef.FromString(ARCHIVE.read(f"{case}.meta"))


def check(case, results):
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for flag, expected in enumerate(json.loads(ARCHIVE.read(f"{case}.json"))):
            for value, wanted in zip(sess.run(results, {"x:0": X, "flag:0": bool(flag)}), expected, strict=True):
                np.testing.assert_allclose(value, wanted, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("case", CASES)
def test_values_and_stored_gradients(case):
    with tf.Graph().as_default() as graph:
        tf.train.import_meta_graph(stored(case))
        assert not {node.type for node in graph.get_operations()} & {"Switch", "Merge", "Enter", "TensorArrayV3"}
        check(case, tf.get_collection("results"))


@pytest.mark.parametrize("case", ["nested_conditionals", "growing_loop", "recurrent"])
def test_new_gradients_without_stored_shapes(case):
    meta_graph = stored(case)
    for node in meta_graph.graph_def.node:
        node.attr.pop("_output_shapes", None)
    with tf.Graph().as_default() as graph:
        tf.train.import_meta_graph(meta_graph)
        y = tf.get_collection("results")[0]
        check(case, [y, tf.convert_to_tensor(tf.gradients(y * y, graph.get_tensor_by_name("x:0"))[0])])
