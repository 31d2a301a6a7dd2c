"""A filter as wide as its input, as text classifiers use."""

import numpy as np
import tensorflow as tf

from conformance import harness
from conformance.harness import case, normal


def _in_numpy(x, filters):
    windows = np.lib.stride_tricks.sliding_window_view(x, len(filters), 1)
    return np.einsum("nhwck,kwco->nho", windows, filters)[:, ::2, None]


class FullWidthTest(harness.Suite):
    cases = [
        case(
            f"{channels}_channels",
            lambda x, filters: tf.nn.conv2d(x, filters, 2, "VALID"),
            [normal(2, 6, 3, channels, dtype=np.float64), normal(2, 3, channels, 2, dtype=np.float64)],
            _in_numpy,
            gradient=True,
        )
        for channels in (1, 2)
    ]
