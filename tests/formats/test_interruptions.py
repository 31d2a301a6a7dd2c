"""A killed save or a full disk leaves a whole checkpoint."""

import json
import pathlib
import subprocess
import sys

import pytest


@pytest.mark.parametrize("format, data", [("tensorflow", "model.data-00000-of-00001"), ("orbax", "model.orbax")])
def test_a_whole_checkpoint_survives(tmp_path, format, data):
    script = pathlib.Path(__file__).with_name("interrupted_saves.py")
    done = subprocess.run([sys.executable, script, tmp_path, format], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    survivors, failure, after_failure, files = json.loads(done.stdout)
    assert len(survivors) > 5 and survivors == sorted(survivors)
    assert {tuple(values) for values in survivors} == {(0,), (1,)}
    assert (failure, after_failure, files) == ("ResourceExhaustedError", [1], sorted(["model.index", data]))
