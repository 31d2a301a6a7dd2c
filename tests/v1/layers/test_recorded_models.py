"""Variable names, collections, values and gradients, against those recorded from TensorFlow 1.15."""

import gzip
import json
import runpy
from pathlib import Path

import numpy as np
import pytest

observing = runpy.run_path(str(Path(__file__).with_name("observing.py")))
RECORDED = json.loads(gzip.decompress(observing["RECORDED"].read_bytes()))


def test_every_model_is_recorded(tf1):
    assert observing["models"](tf1).keys() == RECORDED.keys()


@pytest.mark.parametrize("name", RECORDED)
def test_model(tf1, name):
    ours, theirs = observing["observe"](tf1, observing["models"](tf1)[name]), RECORDED[name]
    for key, expected in theirs["facts"].items():
        assert ours["facts"][key] == expected, key
    for key, arrays in theirs["numbers"].items():
        assert [shape for shape, _ in ours["numbers"][key]] == [shape for shape, _ in arrays], key
        for index, ((_, found), (_, expected)) in enumerate(zip(ours["numbers"][key], arrays)):
            np.testing.assert_allclose(found, expected, rtol=5e-4, atol=1e-4, err_msg=f"{key} {index}")
    for index, (found, expected) in enumerate(zip(ours["static"], theirs["static"])):
        # Knowing more of a shape than TensorFlow does is harmless.
        assert expected is None or (found is not None and all(b in (None, a) for a, b in zip(found, expected))), index
