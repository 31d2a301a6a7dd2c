"""Importing Keras changes the process, so these tests run programs in processes of their own."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tfcompat._src.keras_bridge import loading

HERE = Path(__file__).parent


@pytest.fixture
def python(tmp_path):
    def run(*arguments):
        environment = os.environ | {"KERAS_HOME": str(tmp_path), "KERAS_BACKEND": "tensorflow"}
        done = subprocess.run([sys.executable, *map(str, arguments)], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def test_keras_in_tensorflow_2(python):
    python("-m", "tfcompat", "--tf", "2", "-m", "pytest", "-q", "-p", "no:cacheprovider", HERE / "in_tensorflow_2.py")


def test_keras_in_a_tensorflow_1_graph(python):
    python("-m", "tfcompat", "--tf", "1", HERE / "in_tensorflow_1.py")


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


def test_a_missing_keras_gives_the_install_command(monkeypatch):
    monkeypatch.setattr(loading.importlib.util, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r'not installed. Run: pip install "tfcompat\[keras\]"'):
        loading.load()


@pytest.mark.parametrize("version", ["2.15.0", "3.0.5", "4.0.0.dev1"])
def test_an_unsupported_keras_is_named_with_the_range_of_the_extra(monkeypatch, version):
    (extra,) = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text())["project"]["optional-dependencies"][
        "keras"
    ]
    monkeypatch.setattr(loading.importlib.metadata, "version", lambda name: version)
    with pytest.raises(ImportError, match=f"Keras {version} is installed, but tfcompat supports {extra}"):
        loading.load()
