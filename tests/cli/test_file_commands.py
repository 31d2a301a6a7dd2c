"""`tfcompat inspect` and `tfcompat convert`."""

import json
import os
import pathlib
import sys
import zipfile

import h5py
import pytest

from tfcompat._src.cli.main import main
from tfcompat._src.formats.checkpoint import checkpoints

FILES = pathlib.Path(__file__).parents[1] / "saving" / "tensorflow_1_15"


@pytest.mark.parametrize(
    "path, words",
    [
        ("", ["TensorFlow V2 checkpoint", "w/Adam_1", "[3, 3]"]),
        ("v1-?????-of-00002", ["TensorFlow V1 checkpoint, 13 tensors", "[200, 2]"]),
        ("saved_model", ["tags serve", "signature serving_default", "[None, None, 3]", "x:0"]),
        ("frozen.pb", ["input  x  float32", "Switch"]),
        ("records.gz", ["3 records, GZIP"]),
    ],
)
def test_inspect(capsys, path, words):
    assert main(["inspect", str(FILES / path)]) == 0
    printed = capsys.readouterr().out
    assert [each for each in words if each not in printed] == []


def test_inspect_says_what_is_wrong(capsys):
    assert main(["inspect", str(FILES / "nothing")]) == main(["inspect", str(FILES / "expected.json")]) == 1
    assert "Pass a checkpoint's prefix" in capsys.readouterr().err


def test_convert_there_and_back(tmp_path, capsys):
    assert main(["convert", str(FILES / "v2"), str(tmp_path / "o"), "--to", "orbax"]) == 0
    assert main(["convert", str(tmp_path / "o"), str(tmp_path / "t"), "--to", "tensorflow"]) == 0
    original, middle, back = (checkpoints.open_reader(path) for path in (FILES / "v2", tmp_path / "o", tmp_path / "t"))
    assert (middle.format, back.format, back.entries.keys()) == ("orbax", "tensorflow", original.entries.keys())
    assert all(back.read(name).tolist() == original.read(name).tolist() for name in original.entries)
    assert main(["convert", str(tmp_path / "o"), str(tmp_path / "t"), "--to", "orbax"]) == 1
    assert "--overwrite" in capsys.readouterr().err


def test_convert_into_a_folder_brings_the_meta_graph_and_the_state(tmp_path):
    assert main(["convert", str(FILES), f"{tmp_path}/new/", "--to", "tensorflow"]) == 0
    assert (tmp_path / "new/model.meta").read_bytes() == (FILES / "model.meta").read_bytes()
    assert 'model_checkpoint_path: "model"' in (tmp_path / "new/checkpoint").read_text()


@pytest.fixture
def keras_files(tmp_path):
    config = json.dumps({"config": {"layers": [{"class_name": "Dense", "config": {"name": "head"}}]}})
    with h5py.File(tmp_path / "model.h5", "w") as file:
        file.attrs.update(keras_version=b"2.2.4", model_config=config)
        file["model_weights/head/kernel:0"] = [[1.5, 2.5]]
    with zipfile.ZipFile(tmp_path / "model.keras", "w") as archive:
        archive.writestr("config.json", config)
        archive.writestr("metadata.json", '{"keras_version": "3.12.0"}')
        archive.write(tmp_path / "model.h5", "model.weights.h5")
    return str(tmp_path / "model.h5"), str(tmp_path / "model.keras")


def test_inspect_names_keras_files(keras_files, capsys):
    for path, words in zip(keras_files, ("Keras's .h5, from Keras 2.2.4", ".keras format, from Keras 3.12.0")):
        assert main(["inspect", path]) == main(["inspect", path, "--tensor", "model_weights/head/kernel:0"]) == 0
        printed = capsys.readouterr().out
        assert [each for each in (words, "head  Dense", "float64  [1, 2]", "[[1.5 2.5]]") if each not in printed] == []


def test_inspect_names_a_keras_file_without_h5py(keras_files, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    assert main(["inspect", keras_files[0]]) == 0
    assert "Install h5py" in capsys.readouterr().out


def test_a_cut_keras_file_is_named_as_one(keras_files, capsys):
    os.truncate(keras_files[0], 100)
    assert main(["inspect", keras_files[0]]) == 1
    assert "Keras's .h5, but cannot be read" in capsys.readouterr().err


def test_convert_and_compare_say_what_to_do_with_a_keras_file(keras_files, tmp_path, capsys):
    for path in keras_files:
        assert main(["convert", path, str(tmp_path / "out"), "--to", "orbax"]) == 1
        assert "not a checkpoint. Keras opens it" in capsys.readouterr().err
        assert main(["compare", path, "--tensorflow", sys.executable]) == 2
        assert "model.export" in capsys.readouterr().err
