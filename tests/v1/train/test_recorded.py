"""Summaries, monitored sessions, estimators and contrib, against what TensorFlow 1.15 computed."""

import json
import runpy
from pathlib import Path

import pytest

_HERE = Path(__file__).parent
scenarios = runpy.run_path(str(_HERE / "scenarios.py"))
RECORDED = json.loads((_HERE / "recorded_1_15.json").read_text())


def assert_same(ours, theirs, where):
    if isinstance(theirs, (dict, list)):
        assert type(ours) is type(theirs), where
        keys = sorted if isinstance(theirs, dict) else lambda items: range(len(items))
        assert keys(ours) == keys(theirs), where
        for key in keys(theirs):
            assert_same(ours[key], theirs[key], f"{where}[{key!r}]")
    else:
        assert ours == (pytest.approx(theirs, rel=2e-5, abs=1e-6) if isinstance(theirs, float) else theirs), where


@pytest.mark.parametrize("name", scenarios["SCENARIOS"])
def test_matches_tensorflow_1_15(tf1, tmp_path, name):
    assert_same(scenarios["run"](tf1, name, str(tmp_path)), RECORDED[name], name)
