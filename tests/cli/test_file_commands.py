"""`tfcompat inspect` and `tfcompat convert`."""

import pathlib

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
