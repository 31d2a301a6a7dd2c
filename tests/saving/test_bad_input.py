"""Wrong paths, moved folders and broken graphs get what they need: a result, or a message that names the cause."""

import os
import shutil

import numpy as np
import pytest
from google.protobuf import text_format

import tfcompat.compat.v1 as tf
from tfcompat._src.formats.checkpoint import checkpoints
from tfcompat._src.saving.graphs import frames, graph_import
from tfcompat._src.saving.saved_model import loader


@pytest.fixture(autouse=True)
def graph_mode():
    with tf.Graph().as_default(), checkpoints.using_format("tensorflow"):
        yield


def save(folder, **values):
    with tf.Graph().as_default(), tf.Session() as sess:
        for name, value in values.items():
            tf.Variable(value, name=name)
        sess.run(tf.global_variables_initializer())
        return tf.train.Saver().save(sess, folder / "model", global_step=7)


def graph_def(text):
    return text_format.Parse(text, tf.GraphDef())


@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize(
    "second, error, words",
    [
        ({"c": [0.0, 0.0]}, tf.errors.NotFoundError, "Key c not found"),
        ({"b": [0.0]}, tf.errors.InvalidArgumentError, "the variable b"),
        ({"b": [0, 0]}, tf.errors.InvalidArgumentError, "tensor_name = b; expected dtype int32"),
        ({"b": [0.0, 0.0]}, tf.errors.DataLossError, r"model-7\.data"),
    ],
)
def test_a_failed_restore_changes_nothing(tmp_path, use_resource, second, error, words):
    prefix = save(tmp_path, a=1.0, b=[2.0, 3.0])
    if error is tf.errors.DataLossError:
        os.truncate(f"{prefix}.data-00000-of-00001", 8)
    variables = [
        tf.Variable(value, name=name, use_resource=use_resource) for name, value in {"a": 0.0, **second}.items()
    ]
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        with pytest.raises(error, match=words):
            tf.train.Saver().restore(sess, prefix)
        assert not any(np.any(value) for value in sess.run(variables))


def test_a_failed_eager_restore_changes_nothing(tmp_path):
    from tfcompat._src.graph import context

    prefix = save(tmp_path, a=1.0, b=[2.0, 3.0])
    with context.eager_mode():
        a, b = tf.Variable(0.0, name="a"), tf.Variable([0.0], name="b")
        with pytest.raises(ValueError, match="name b"):
            tf.train.Saver([a, b]).restore(None, prefix)
        assert a.numpy() == 0


def test_a_moved_folder_and_a_state_file_from_windows(tmp_path):
    save(tmp_path / "old", a=1.0)
    moved = shutil.move(tmp_path / "old", tmp_path / "déjà vu")
    assert tf.train.latest_checkpoint(moved) == str(moved / "model-7")
    (moved / "checkpoint").write_bytes(b'\xef\xbb\xbfmodel_checkpoint_path: "C:\\\\runs\\\\model-7"\r\n')
    assert tf.train.load_variable(moved, "a:0") == 1


def test_paths_to_a_part_restore_and_a_folder_gets_advice(tmp_path):
    prefix = save(tmp_path, a=1.0)
    a, saver = tf.Variable(0.0, name="a"), tf.train.Saver()
    for suffix in (".index", ".data-00000-of-00001", ".meta"):
        with tf.Session() as sess:
            saver.restore(sess, prefix + suffix)
            assert sess.run(a) == 1
    with tf.Session() as sess, pytest.raises(ValueError, match="Pass a checkpoint's prefix, such as .*model-7"):
        saver.restore(sess, tmp_path)
    with pytest.raises(OSError, match=r"Pass the meta graph, .*model-7\.meta"):
        tf.train.import_meta_graph(prefix)


def test_a_failed_save_keeps_the_last_checkpoint_listed(tmp_path):
    a, saver = tf.Variable(1.0, name="a"), tf.train.Saver(max_to_keep=1)
    with tf.Session() as sess:
        sess.run(a.initializer)
        good = saver.save(sess, tmp_path / "model", 1)
    with tf.Session() as sess, pytest.raises(tf.errors.FailedPreconditionError):
        saver.save(sess, tmp_path / "model", 2)
    assert tf.train.latest_checkpoint(tmp_path) == good


@pytest.mark.parametrize(
    "text, words",
    [
        ("node { name: 'a' op: 'NoOp' input: '^b' } node { name: 'b' op: 'NoOp' input: '^a' }", "cycle"),
        ("node { name: 'a' op: 'NoOp' attr { key: 'mode' value { i: 1 } } }", "no attribute 'mode'"),
        ("node { name: 'a' op: 'Switch' }", "Switch node 'a'"),
        (
            "node { name: 'a' op: 'f' } "
            "library { function { signature { name: 'f' } node_def { name: 'b' op: 'f' } } }",
            "calls itself",
        ),
    ],
)
def test_broken_graphs(text, words):
    with pytest.raises(ValueError, match=words):
        tf.import_graph_def(graph_def(text))


def test_nesting_has_a_limit_but_length_has_none():
    calls = graph_def("node { name: 'a' op: 'f0' }")
    for depth in range(graph_import.MAX_CALL_DEPTH + 1):
        calls.library.function.add(signature={"name": f"f{depth}"}, node_def=[{"name": "a", "op": f"f{depth + 1}"}])
    calls.library.function[-1].node_def[0].op = "NoOp"
    with pytest.raises(ValueError, match="nested over"):
        tf.import_graph_def(calls)
    switches = graph_def("node { name: 's0' op: 'Placeholder' attr { key: 'dtype' value { type: DT_BOOL } } }")
    for depth in range(frames.MAX_DEPTH + 2):
        switches.node.add(name=f"s{depth + 1}", op="Switch", input=[f"s{depth}"] * 2)
    with pytest.raises(ValueError, match="may be nested"):
        tf.import_graph_def(switches)
    chain = tf.GraphDef(node=[{"name": f"n{i}", "op": "NoOp", "input": [f"^n{i + 1}"]} for i in range(3000)])
    chain.node[-1].ClearField("input")
    assert tf.import_graph_def(chain, return_elements=["n0"])[0].control_inputs[0].name.endswith("/n1")


def test_an_asset_cannot_lead_out_of_the_model(tmp_path):
    for name in ("../../secret", "/etc/hosts", "a\\..\\..\\b"):
        with pytest.raises(ValueError, match="outside its folder"):
            loader.get_asset_tensors(tmp_path, tf.MetaGraphDef(asset_file_def=[{"filename": name}]))
