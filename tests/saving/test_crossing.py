"""Files that real TensorFlow wrote give its numbers here, and so do our own. `crossing.py` has the checks."""

import pathlib
import runpy
import sys

import pytest

import tfcompat.compat.v1 as v1
from tfcompat._src.graph import raw
from tfcompat._src.protos import messages
from tfcompat._src.saving.graphs import node_import
from tfcompat._src.types import switches

HERE = pathlib.Path(__file__).parent
CHECKS = ["check_checkpoints", "check_records", "check_meta_graph", "check_frozen_graph", "check_saved_model"]


@pytest.fixture
def crossing(monkeypatch):
    import tfcompat

    for name, module in (
        ("tensorflow", tfcompat),
        ("tensorflow.compat", tfcompat.compat),
        ("tensorflow.compat.v1", v1),
    ):
        monkeypatch.setitem(sys.modules, name, module)
    return runpy.run_path(str(HERE / "crossing.py"))


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("folder", ["tensorflow_1_15", "tensorflow_2_21"])
def test_files_from_tensorflow(crossing, folder, check):
    crossing[check](str(HERE / folder))


def test_our_files_hold_the_numbers_of_tensorflow_1_15(crossing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with switches.scoped(**switches.v2_behavior(False)):
        crossing["write"]("ours")
    (tmp_path / "ours/expected.json").write_bytes((HERE / "tensorflow_1_15/expected.json").read_bytes())
    for check in CHECKS:
        crossing[check](str(tmp_path / "ours"))
    # TensorFlow's functions cannot update a reference variable.
    graph_def = messages.MetaGraphDef.FromString((tmp_path / "ours/model.meta").read_bytes()).graph_def
    assert {"RefSwitch", "RefEnter"} <= {node.op for node in graph_def.node}
    assert not any(node.op == "Assign" for function in graph_def.library.function for node in function.node_def)
    assert (tmp_path / "ours/model.data-00000-of-00001").is_file()
    assert (tmp_path / "ours/saved_model/variables/variables.data-00000-of-00001").is_file()


def test_attributes_are_read_in_their_declared_order():
    branches = {name: messages.AttrValue(func={"name": name}) for name in ("else_branch", "then_branch")}
    proto = messages.NodeDef(op="If", attr=branches)
    assert list(node_import.read_attrs(proto, raw.If, {}, 0, str)) == ["then_branch", "else_branch"]


def test_exported_updates_wait_for_every_gradient(tf1):
    product = tf1.Variable(2.0) * tf1.Variable(3.0)
    tf1.train.GradientDescentOptimizer(0.1).minimize(product, tf1.train.get_or_create_global_step(), name="step")
    nodes = {node.name: node for node in tf1.get_default_graph().as_graph_def().node}
    updates = [node for node in nodes.values() if node.op == "ApplyGradientDescent"]
    assert [node.input[-1] for node in updates] == ["^step/update/gradients_ready"] * 2
    assert set(nodes["step/update/gradients_ready"].input) == {f"^{node.input[2]}" for node in updates}
