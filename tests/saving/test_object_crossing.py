"""Object-based checkpoints and SavedModels that TensorFlow 2.21 wrote. `object_crossing.py` has the checks."""

import pathlib
import runpy
import sys
import zipfile

import pytest

import tfcompat
from tfcompat._src.saving.checkpoint.saver import object_metadata
from tfcompat._src.saving.saved_model import loader

HERE = pathlib.Path(__file__).parent
CHECKS = ["training_goes_on", "keys", "model", "model_saved_again", "model_in_a_session", "tables"]


@pytest.fixture(scope="module")
def crossing():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "tensorflow", tfcompat)
        return runpy.run_path(str(HERE / "object_crossing.py"))


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("données de 2.21")
    with zipfile.ZipFile(HERE / "objects_2_21.zip") as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="module")
def ours(crossing, theirs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ours")
    crossing["write"](str(folder))
    (folder / "expected.json").write_bytes((theirs / "expected.json").read_bytes())
    return folder


@pytest.mark.parametrize("check", CHECKS)
def test_files_from_tensorflow(crossing, theirs, check):
    crossing[f"check_{check}"](str(theirs))


@pytest.mark.parametrize("check", ["training_goes_on", "model", "model_in_a_session", "tables"])
def test_our_files_hold_the_numbers_of_tensorflow(crossing, ours, check):
    crossing[f"check_{check}"](str(ours))


def test_object_graph_is_that_of_tensorflow(ours, theirs):
    graphs = [object_metadata(folder / "ckpt-1") for folder in (ours, theirs)]
    for attribute in (each for graph in graphs for node in graph.nodes for each in node.attributes):
        # A slot's name counts the optimizers that the process has made.
        attribute.full_name = attribute.full_name.rstrip("_0123456789")
    assert graphs[0] == graphs[1]


def test_stored_loops_start_with_a_counter_and_a_limit(ours):
    """Without them TensorFlow's gradient takes the first loop variable for the number of iterations."""
    library = loader.parse_saved_model(ours / "model").meta_graphs[0].graph_def.library
    starts = [
        [
            next(each.attr["value"].tensor for each in function.node_def if f"{each.name}:output:0" == name)
            for name in node.input[:2]
        ]
        for function in library.function
        for node in function.node_def
        if node.op.endswith("While")
    ]
    assert starts
    assert all([tfcompat.make_ndarray(each) for each in pair] == [0, -1] for pair in starts)


@pytest.mark.parametrize("folder", ["tensorflow_1_15", "tensorflow_2_21"])
def test_a_model_of_tensorflow_1_as_an_object(folder):
    path = str(HERE / folder / "saved_model")
    signature = tfcompat.saved_model.load(path).signatures["serving_default"]
    values = {"x": tfcompat.reshape(tfcompat.linspace(-1.0, 1.0, 24), [4, 2, 3]).numpy(), "training": False}
    feeds = {name: values[name] for name in signature.structured_input_signature[1]}
    with tfcompat.Graph().as_default(), tfcompat.compat.v1.Session() as sess:
        tfcompat.compat.v1.saved_model.load(sess, ["serve"], path)
        expected = sess.run("y:0", {f"{name}:0": value for name, value in feeds.items()})
    assert signature(**feeds)["y"].numpy() == pytest.approx(expected, rel=1e-5)
