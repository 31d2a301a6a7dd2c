"""JAX code saves and restores TensorFlow's checkpoints with Orbax's own classes."""

import os
import pathlib
import socket
import subprocess
import sys

import jax
import numpy as np
import orbax.checkpoint as ocp
import pytest

import tfcompat as tf

STORED = pathlib.Path(__file__).parents[1] / "saving" / "tensorflow_1_15"
MATRIX = np.arange(24, dtype=np.float32).reshape(4, 6)
ON_EACH_HOST = """
import sys, jax, numpy as np, orbax.checkpoint as ocp, tfcompat as tf
address, index, folder = sys.argv[1:]
jax.distributed.initialize(address, 2, int(index), cluster_detection_method="deactivate")
rows = jax.NamedSharding(jax.sharding.Mesh(jax.devices(), "hosts"), jax.P("hosts"))
matrix = np.arange(24, dtype=np.float32).reshape(4, 6)
tree = {"w": jax.make_array_from_callback(matrix.shape, rows, matrix.__getitem__), "step": 7}
with ocp.AsyncCheckpointer(tf.TensorFlowCheckpointHandler()) as checkpointer:
    checkpointer.save(folder + "/together", args=tf.TensorFlowSave(tree))
if index == "1":
    tf.train.Checkpoint(v=tf.Variable(5)).write(folder + "/alone")
"""


@pytest.fixture
def checkpointer():
    return ocp.Checkpointer(tf.TensorFlowCheckpointHandler())


@pytest.mark.parametrize("name, prefix", [("v2", "v2"), ("v1-*", "v1-*"), (None, "saved_model/variables/variables")])
def test_what_tensorflow_wrote_comes_as_a_tree(checkpointer, name, prefix):
    tree = checkpointer.restore(STORED if name else STORED / "saved_model", args=tf.TensorFlowRestore(name=name))
    reader = tf.train.load_checkpoint(STORED / prefix)
    assert tree and tree.keys() == reader.get_variable_to_shape_map().keys()
    for key, value in tree.items():
        np.testing.assert_array_equal(value, reader.get_tensor(key))


def test_a_folder_gives_its_latest_checkpoint(checkpointer, tmp_path):
    state = tf.train.Checkpoint()
    state.save(tmp_path / "c"), state.save(tmp_path / "c")
    assert checkpointer.restore(tmp_path)["save_counter/.ATTRIBUTES/VARIABLE_VALUE"] == 2
    os.remove(tmp_path / "checkpoint")
    with pytest.raises(ValueError, match="holds 2 checkpoints"):
        checkpointer.restore(tmp_path)


def test_a_target_gives_its_structure_and_shardings(checkpointer, tmp_path):
    checkpointer.save(tmp_path / "c", args=tf.TensorFlowSave({"layers": [{"w": jax.numpy.asarray(MATRIX)}], "s": "é"}))
    rows = jax.NamedSharding(jax.sharding.Mesh(jax.devices()[:2], "x"), jax.P("x"))
    like = {"layers": [{"w": jax.ShapeDtypeStruct((4, 6), np.float32, sharding=rows)}]}
    restored = checkpointer.restore(tmp_path / "c", args=tf.TensorFlowRestore(like))["layers"][0]["w"]
    assert (restored.sharding, restored.tolist()) == (rows, MATRIX.tolist())
    assert checkpointer.metadata(tmp_path / "c").item_metadata["layers/0/w"].shape == (4, 6)
    with pytest.raises(ValueError, match="layers/0/w"):
        checkpointer.restore(tmp_path / "c", args=tf.TensorFlowRestore({"layers": [{"w": MATRIX.T}]}))


def test_orbaxs_manager_saves_in_the_background(tmp_path):
    weights = MATRIX.copy()
    with ocp.CheckpointManager(tmp_path, options=ocp.CheckpointManagerOptions(max_to_keep=1)) as manager:
        for step in range(2):
            manager.save(step, args=tf.TensorFlowSave({"w": weights}))
            weights += 1
        manager.wait_until_finished()
        np.testing.assert_array_equal(manager.restore(1, args=tf.TensorFlowRestore())["w"], MATRIX + 1)
    np.testing.assert_array_equal(tf.train.load_variable(tmp_path / "1/default/model", "w"), MATRIX + 1)


def test_two_hosts_write_one_checkpoint_and_one_may_save_alone(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    hosts = [subprocess.Popen([sys.executable, "-c", ON_EACH_HOST, address, index, tmp_path]) for index in "01"]
    try:
        assert [host.wait(120) for host in hosts] == [0, 0]
    finally:
        for host in hosts:
            host.kill()
    files = sorted(path.name for path in tmp_path.glob("together/model*"))
    assert files == ["model.data-00000-of-00002", "model.data-00001-of-00002", "model.index"]
    np.testing.assert_array_equal(tf.train.load_variable(tmp_path / "together/model", "w"), MATRIX)
    assert tf.train.load_variable(tmp_path / "together/model", "step") == 7
    assert tf.train.load_variable(tmp_path / "alone", "v/.ATTRIBUTES/VARIABLE_VALUE") == 5
