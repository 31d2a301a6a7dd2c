"""A program that pins an earlier release gets its random numbers. The values are those of the releases."""

import numpy as np
import pytest
import tensorflow as tf
from packaging.version import Version

from tfcompat._src.keras_bridge import selection


def twice(layer):
    return [layer(tf.ones([2, 3, 4]), training=True) for _ in range(2)]


DRAWS = {
    "unseeded": lambda: [draw([3, 3]) for draw in [tf.keras.initializers.GlorotUniform()] * 2],
    "seeded": lambda: [draw([3, 3]) for draw in [tf.keras.initializers.GlorotUniform(3)] * 2],
    "gru": lambda: twice(tf.keras.layers.GRU(2, dropout=0.5)),
    "dropout": lambda: twice(tf.keras.layers.Dropout(0.5, seed=4)),
    "after_rate_0": lambda: twice(tf.keras.layers.Dropout(0.0)) + twice(tf.keras.layers.Dropout(0.5)),
    "noise": lambda: twice(tf.keras.layers.GaussianNoise(0.5)),
}
WEIGHTED_SUMS = {
    "2.1": {
        "unseeded": [9.332, 3.163],
        "seeded": [-14.082, -14.082],
        "gru": [1.09, -0.423],
        "dropout": [314.0, 212.0],
        "after_rate_0": [300.0, 300.0, 324.0, 374.0],
        "noise": [353.132, 295.581],
    },
    "2.4": {
        "unseeded": [9.332, 3.163],
        "seeded": [-14.082, -14.082],
        "gru": [1.09, -0.423],
        "dropout": [314.0, 212.0],
        "after_rate_0": [300.0, 300.0, 324.0, 214.0],
        "noise": [353.132, 295.581],
    },
    "2.9": {
        "unseeded": [9.332, 3.163],
        "seeded": [6.581, 6.161],
        "gru": [-1.193, -1.36],
        "dropout": [314.0, 320.0],
        "after_rate_0": [300.0, 300.0, 324.0, 214.0],
        "noise": [320.968, 297.428],
    },
}


@pytest.mark.parametrize("name", DRAWS)
@pytest.mark.parametrize("pinned", WEIGHTED_SUMS)
def test_seeds_give_the_numbers_of_the_pinned_release(monkeypatch, pinned, name):
    monkeypatch.setattr(selection.is_pinned_before, "call", lambda release: Version(pinned) < Version(release))
    tf.random.set_seed(1)
    np.random.seed(2)
    sums = [np.ravel(each) @ np.arange(1, np.size(each) + 1) for each in DRAWS[name]()]
    np.testing.assert_allclose(sums, WEIGHTED_SUMS[pinned][name], atol=1e-3)
