"""`tfcompat compare`. A second tfcompat process stands in for real TensorFlow."""

import shlex
import sys

import numpy as np
import pytest

import tfcompat.compat.v1 as tf
from tfcompat._src.cli import compare, main
from tfcompat._src.graph import raw


@pytest.fixture
def run(tmp_path, capsys):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m tfcompat --tf 2 "$@"\n')
    python.chmod(0o755)

    def run_compare(model, *options):
        code = main.main(["compare", str(model), "--tensorflow", str(python), *options])
        return code, "".join(capsys.readouterr())

    return run_compare


def network(weights):
    x = tf.placeholder(tf.float32, [None, 2], name="x")
    return x, tf.negative(tf.atan(tf.matmul(x, weights), name="squash"), name="y")


@pytest.fixture
def frozen_graph(tmp_path):
    with tf.Graph().as_default() as graph:
        network(tf.constant([[1.0], [2.0]]))
    return tf.io.write_graph(graph, str(tmp_path), "my graph.pbtxt")


def test_a_saved_model_agrees_on_a_given_input(run, tmp_path):
    with tf.Session(graph=tf.Graph()) as session:
        x, y = network(tf.Variable([[1.0], [2.0]]))
        session.run(tf.global_variables_initializer())
        tf.saved_model.simple_save(session, str(tmp_path / "model"), {"points": x}, {"score": y})
    np.save(tmp_path / "x.npy", np.ones((5, 2)))
    code, output = run(tmp_path / "model", "--input", f"points={tmp_path / 'x.npy'}")
    assert code == 0 and "output score [5, 1]: largest difference 0\n" in output, output


def image_of_unknown_rank():
    image, keep = tf.placeholder(tf.float32, name="image"), tf.placeholder(tf.float32, name="keep")
    features = tf.nn.conv2d(image, tf.ones([40, 40, 7, 1]), 1, "VALID")
    tf.identity(features * tf.floor(keep + tf.random_uniform(tf.shape(features))), name="y")


def encoded_strings():
    features = {"size": tf.io.FixedLenFeature([3], tf.int64), "word": tf.io.VarLenFeature(tf.string)}
    tf.identity(tf.io.parse_example(tf.placeholder(tf.string, [None], "examples"), features)["size"], name="y")
    tf.identity(tf.function(tf.io.decode_png)(tf.placeholder(tf.string, [], "png")), name="pixels")
    tf.identity(tf.audio.decode_wav(tf.placeholder(tf.string, [], "wav"))[0], name="sound")


@pytest.mark.parametrize(
    "build, said",
    [
        (image_of_unknown_rank, ["input  keep []", ", 7] float32: generated"]),
        (encoded_strings, ["output y [2, 3]", "output pixels [64, 64, 3]", "output sound [16000, 1]"]),
    ],
)
def test_usable_inputs_are_found(run, tmp_path, build, said):
    with tf.Graph().as_default() as graph:
        build()
    code, output = run(tf.io.write_graph(graph, str(tmp_path), "graph.pb", as_text=False))
    assert code == 0 and all(each in output for each in said) and "empty" not in output, output


def test_a_model_that_takes_no_guess_gets_tensorflows_reason(run, tmp_path):
    with tf.Graph().as_default() as graph:
        tf.reshape(tf.placeholder(tf.float32, [None]), [5, 7])
    code, output = run(tf.io.write_graph(graph, str(tmp_path), "graph.pbtxt"), "--size", "3")
    assert code == 2 and "--input" in output and "35" in output, output


def test_a_wrong_kernel_is_named(run, frozen_graph, monkeypatch):
    for kernel in ("kernel", "numpy_kernel"):
        monkeypatch.setattr(raw.Atan, kernel, getattr(raw.Tanh, kernel))
    monkeypatch.setattr(raw.Atan, "bindings", {})
    code, output = run(frozen_graph)
    assert code == 1 and "The first op that diverges is Atan (squash:0)" in output, output


@pytest.mark.parametrize(
    "options, message",
    [
        (["--output", "z"], "no node for one of ['z']"),
        (["--input", "x"], "NAME=FILE.npy"),
        (["--input", "x=absent.npy"], "cannot read 'absent.npy'"),
        (["--tensorflow", "/absent/python"], "cannot run '/absent/python'"),
    ],
)
def test_bad_options_get_a_message(run, frozen_graph, options, message):
    code, output = run(frozen_graph, *options)
    assert code == 2 and message in output


def test_a_file_that_is_no_model_gets_a_message(run):
    code, output = run(__file__)
    assert code == 2 and __file__ in output


@pytest.mark.parametrize(
    "ours, theirs, expected",
    [
        ([np.nan, np.inf], [np.nan, np.inf], (0, True)),
        ([np.nan], [1.0], (np.inf, False)),
        ([1.0], [[1.0]], (np.inf, False)),
        ([100_000.0], [100_001.0], (1, True)),
        ([100_000], [100_001], (1, False)),
        (np.array([b"a"], object), [b"ab"], (np.inf, False)),
    ],
)
def test_difference(ours, theirs, expected):
    assert compare.difference(ours, np.array(theirs), rtol=1e-4, atol=1e-5) == expected


def test_a_tensorflow_2_model_agrees(run, tmp_path):
    module = tf.Module()
    module.weights = tf.compat.v2.Variable([[1.0], [2.0]])
    serve = tf.function(lambda x: tf.atan(x @ module.weights), input_signature=[tf.TensorSpec([None, 2])])
    tf.saved_model.save(module, str(tmp_path / "model"), serve)
    code, output = run(tmp_path / "model")
    assert code == 0 and "output output_0 [2, 1]: largest difference 0\n" in output, output
