"""The stand-in `tensorflow` distribution, and what libraries find without it."""

import json
import os
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tfcompat._src.util import versions

ROOT = Path(__file__).parents[2]
STAND_IN = ROOT / "stand-in"


@pytest.fixture
def python(tmp_path):
    """Runs plain Python, which reads the stand-in's .pth file as if it were installed."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(f"import site; site.addsitedir({str(STAND_IN)!r})")

    def run(files, *arguments, **environment):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        environment = os.environ | environment | {"PYTHONPATH": f"{tmp_path / 'site'}{os.pathsep}{ROOT}"}
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    return run


def test_a_script_gets_its_dialect(python):
    script = """
import importlib.util, sys
assert importlib.util.find_spec("tensorflow") and "tfcompat" not in sys.modules
import tensorflow.compat.v1, tensorflow as tf
print(tf.__version__)
if False: tf.Session
"""
    assert python({"run.py": script, "tensorflow/notes.txt": ""}, "run.py") == "1.15.5"
    assert python({}, "run.py", TFCOMPAT_TF="2") == "2.21.0"


def test_keras_may_be_imported_first(python):
    script = "import keras, tensorflow as tf\nprint(keras.__version__[0], keras.Model is tf.keras.Model)\n"
    assert python({"old.py": script + "keras.optimizers.Adam(lr=1.0)"}, "old.py") == "2 True"
    assert python({"new.py": script + "assert keras.ops.is_tensor(tf.ones(1))"}, "new.py") == "3 True"


def test_pytest_and_jupyter(python):
    test = "import tensorflow as tf\ndef test_it():\n    assert tf.placeholder(tf.int32).dtype == tf.int32"
    assert "1 passed" in python({"test_old.py": test}, "-m", "pytest", "-p", "no:cacheprovider", "test_old.py")
    cells = [{"cell_type": "code", "source": text} for text in ("%env A=1\nimport tensorflow as tf", "tf.Session()")]
    first_cell = "import IPython, tensorflow; print(tensorflow.__version__)"
    assert python({"a.ipynb": json.dumps({"cells": cells})}, "-c", first_cell, JPY_SESSION_NAME="a.ipynb") == "1.15.5"


def test_a_real_tensorflow_comes_first(python):
    files = {"site/tensorflow/__init__.py": "IS_REAL = True"}
    assert (
        python(files, "-c", "import sys, tensorflow as tf; print(tf.IS_REAL, 'tfcompat' in sys.modules)")
        == "True False"
    )


@pytest.mark.parametrize(
    "installed, objection",
    [
        (["pip-24.0", "tensorflow_hub-0.16", "tensorflow-2.21.0+tfcompat"], None),
        (["pip-24.0", "tensorflow-2.15.0"], "(tensorflow 2.15.0)"),
        (["pip-24.0", "tensorflow_cpu-2.21.0"], "(tensorflow-cpu 2.21.0)"),
        (["pip-24.0", "tf_nightly-2.22.0"], "(tf-nightly 2.22.0)"),
        (["hatchling-1.27"], "cannot see"),
    ],
)
def test_it_is_not_built_beside_a_real_tensorflow(tmp_path, installed, objection):
    for each in installed:
        (tmp_path / f"{each}.dist-info").mkdir()
        (tmp_path / f"{each}.dist-info/METADATA").write_text("Name: {}\nVersion: {}\n".format(*each.split("-")))
    found = runpy.run_path(str(STAND_IN / "real_tensorflow.py"))["objection"]([str(tmp_path)])
    assert objection in found if objection else found is None


def test_its_version_is_the_apis():
    project = tomllib.loads((STAND_IN / "pyproject.toml").read_text())["project"]
    assert project["version"] in Requirement(f"tensorflow=={versions.VERSION}").specifier


def test_libraries_find_a_distribution_after_install():
    code = """
import importlib.metadata as metadata, importlib.util, tfcompat
for tf in (1, 2):
    tfcompat.install(tf)
    print(metadata.version("tensorflow"), importlib.util.find_spec("tensorflow").name)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.split() == ["1.15.5", "tensorflow", "2.21.0", "tensorflow"], done.stderr
