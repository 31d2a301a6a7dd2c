"""The tables hold only TensorFlow's names, each once, and each leads somewhere."""

import importlib.util
import runpy
from pathlib import Path

import pytest

from tfcompat._src.names import namespace, reference, table

table.load()
FROM_KERAS = ("keras", "initializers", "losses", "metrics", "optimizers")
UNTIL_2_15 = {"v1.estimator", "v2.estimator"}
ROOT = Path(__file__).parents[2]


def test_no_two_tables_disagree():
    assert table.CONFLICTS == []


def test_every_export_resolves():
    broken = []
    for target in {target for names in table.NAMES.values() for target in names.values()}:
        if importlib.util.find_spec(target.module.partition(".")[0]) is None:
            continue  # an optional extra
        try:
            namespace.resolve(target)
        except (AttributeError, ImportError) as error:
            broken.append(f"{target.module}.{target.attribute}: {error}")
    assert not broken, "\n".join(sorted(broken))


def test_no_public_name_that_tensorflow_lacks():
    strays = []
    for path in {*table.NAMES, *table.CHILDREN}:
        root, dot, rest = path.partition(".")
        recorded = path in reference.names() or (root == "tf1" and f"v1{dot}{rest}" in reference.names())
        if recorded:  # not so for tensorflow.python, Keras and contrib's inner modules
            names = {*table.NAMES.get(path, ()), *table.CHILDREN.get(path, ())} - {"python", *FROM_KERAS}
            strays += [f"{path}.{name}" for name in names if not reference.has(root, f"{rest}{dot}{name}")]
    assert set(strays) == UNTIL_2_15, " ".join(sorted(strays))


def test_tensorflow_2_has_no_estimator_name_that_1_15_lacks():
    paths = [path for path in table.NAMES if path.startswith("v2.estimator")]
    names = [f"{path[3:]}.{name}" for path in paths for name in table.NAMES[path]]
    assert names and all(reference.has("tf1", name) for name in names)


def test_a_mistyped_root_is_refused():
    with pytest.raises(ValueError, match="tensorflow.nn"):
        table.export("ops.activations", "relu", to="tensorflow.nn")


def test_generated_files_are_current():
    files = runpy.run_path(str(ROOT / "tools/generate.py"))["files"]()
    stale = [str(path) for path, text in files.items() if not path.exists() or path.read_text("utf-8") != text]
    assert stale == [], "run `make generated`"
