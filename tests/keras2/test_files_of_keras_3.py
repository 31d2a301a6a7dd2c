"""What release 2a08c69 stored for a Keras 2 program opens whole, now that the program gets Keras 2."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

HERE = Path(__file__).parent
PROGRAM = runpy.run_path(str(HERE / "released_models.py"))


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(HERE / "stored_2a08c69.zip", folder)
    return folder


def assert_continues(model, stored, name):
    np.testing.assert_allclose(PROGRAM["predictions"](model), np.load(stored / f"{name}.npy"), atol=1e-4)


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
@pytest.mark.parametrize("name", ["sequential", "functional"])
def test_models(stored, name, suffix):
    assert_continues(tf.keras.models.load_model(stored / (name + suffix)), stored, name)


@pytest.mark.parametrize("name", ["sequential", "functional", "subclassed"])
def test_checkpoints(stored, name):
    model = PROGRAM[name]()
    tf.train.Checkpoint(model=model, optimizer=model.optimizer).read(str(stored / name))
    assert_continues(model, stored, name)


def test_keras_2s_own_files_are_left_to_it(tmp_path):
    model = PROGRAM["functional"]()
    for name in ("model.keras", "model.h5"):
        model.save(tmp_path / name)
        np.testing.assert_allclose(tf.keras.models.load_model(tmp_path / name)(PROGRAM["X"]), model(PROGRAM["X"]))
