"""A killed save or a full disk leaves a whole checkpoint."""

import json
import pathlib
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "kind, kept",
    [
        ("tensorflow", ["model.data-00000-of-00001", "model.index"]),
        ("orbax", ["model.index", "model.orbax"]),
        ("saver", ["checkpoint", "model-1.data-00000-of-00001", "model-1.index"]),
        ("saved_model", ["assets", "fingerprint.pb", "saved_model.pb", "variables"]),
    ],
)
def test_a_whole_checkpoint_survives(tmp_path, kind, kept):
    script = pathlib.Path(__file__).with_name("interrupted_saves.py")
    done = subprocess.run([sys.executable, script, tmp_path / "run", kind], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    survivors, failure, after_failure, files = json.loads(done.stdout)
    assert len(survivors) > 5 and survivors == sorted(survivors)
    assert {tuple(values) for values in survivors} == {(0,), (1,)}
    # A kill can leave a temporary state file, which nothing reads.
    files = [name for name in files if not name.startswith("checkpoint.tempstate")]
    assert (failure, after_failure, files) == ("ResourceExhaustedError", [1], kept)
