"""Heads, replicas and loss scaling give what TensorFlow 1.15 gave."""

import json
import runpy
from pathlib import Path

import pytest

_HERE = Path(__file__).parent
scenarios = runpy.run_path(str(_HERE / "scenarios.py"))
RECORDED = json.loads((_HERE / "recorded_1_15.json").read_text())


def leaves(value, path=""):
    if not isinstance(value, dict | list) or not value:
        return {path: value if value not in ([], {}) else "empty"}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {place: leaf for key, item in items for place, leaf in leaves(item, f"{path}[{key}]").items()}


@pytest.mark.parametrize("name", scenarios["SCENARIOS"])
def test_scenario(name, tf1, tmp_path):
    found, recorded = leaves(scenarios["run"](tf1, name, str(tmp_path))), leaves(RECORDED[name])
    assert sorted(found) == sorted(recorded)
    for place, value in recorded.items():
        assert found[place] == (pytest.approx(value, 1e-5, 2e-6) if isinstance(value, float) else value), place


@pytest.mark.parametrize("kind", ["LinearClassifier", "DNNClassifier"])
def test_two_replicas_of_a_ready_made_model_take_a_double_batch(kind, tf1, tmp_path):
    def train(config, size, **options):
        columns = [tf1.feature_column.numeric_column("x", 3)]
        model = getattr(tf1.estimator, kind)(feature_columns=columns, config=config, **options)
        return model.train(scenarios["batches"](tf1, scenarios["HOT"][:, 0], size))

    options = {"hidden_units": [2]} if kind == "DNNClassifier" else {}
    options["warm_start_from"] = train(tf1.estimator.RunConfig(tmp_path / "start"), 10, **options).model_dir
    one = train(tf1.estimator.RunConfig(tmp_path / "one"), 6, **options)
    two = train(scenarios["mirrored"](tf1, tmp_path / "two"), 3, **options)
    assert two.get_variable_names() == one.get_variable_names()
    for name in one.get_variable_names():
        assert two.get_variable_value(name) == pytest.approx(one.get_variable_value(name), 1e-5, 1e-6), name
