"""Importing Keras changes the process, so these tests run programs in processes of their own."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tfcompat._src.keras_bridge import installed

HERE = Path(__file__).parent


@pytest.fixture
def python(tmp_path):
    def run(*arguments):
        environment = os.environ | {"KERAS_HOME": str(tmp_path), "KERAS_BACKEND": "tensorflow"}
        done = subprocess.run([sys.executable, *map(str, arguments)], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def test_keras_in_tensorflow_2(python):
    python(
        "-m",
        "tfcompat",
        "--tf",
        "2",
        "--keras",
        "3",
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        HERE / "in_tensorflow_2.py",
    )


def test_keras_in_a_tensorflow_1_graph(python):
    python("-m", "tfcompat", "--tf", "1", "--keras", "3", HERE / "in_tensorflow_1.py")


def test_keras_is_imported_only_when_used(python):
    python(
        "-c",
        """
import sys, tfcompat as tf
tf.keras, tf.optimizers
assert "keras" not in sys.modules
assert isinstance(tf.keras.layers.Dense(2)(tf.ones([1, 3])), tf.Tensor)
""",
    )


@pytest.mark.parametrize("version", ["3.0.5", "4.0.0.dev1"])
def test_an_unsupported_keras_is_named_with_the_range_of_the_extra(version):
    extras = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    with pytest.raises(ImportError, match=f"Keras {version} is installed, but tfcompat supports {extras['keras'][0]}"):
        installed.check_version(version)
