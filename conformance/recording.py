"""Cases whose expected values were recorded from TensorFlow.

To record a suite again, run `python -m conformance.recording SUITE` with TensorFlow 2.21 installed.
"""

import functools
import importlib
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

from conformance import harness

_FOLDER = Path(__file__).with_name("recorded")


def with_gradients(function, order=1):
    """`function`'s results, followed by the gradients of a fixed, uneven sum of them in each floating input."""

    def extended(*inputs):
        sources = [each for each in inputs if each.dtype.is_floating]
        with tf.GradientTape() as tape:
            tape.watch(sources)
            results = tf.nest.flatten(function(*inputs))
            floats = [tf.reshape(each, [-1]) for each in results if each.dtype.is_floating]
            total = sum(tf.reduce_sum(x * tf.cast(tf.range(tf.size(x)) % 7 - 2, x.dtype)) for x in floats)
        return results + [each for each in tape.gradient(total, sources) if each is not None]

    return extended if order == 1 else with_gradients(lambda *xs: [y * y for y in extended(*xs)], order - 1)


class Recording:
    """The recorded results of one suite."""

    def __init__(self, suite):
        self.path, self.cases = _FOLDER / f"{suite}.npz", []

    @functools.cached_property
    def _arrays(self):
        with np.load(self.path) as stored:
            return dict(stored)

    def case(self, name, function, inputs, order=0, **options):
        """Like `harness.case`. `order` is how many orders of gradient to compare too."""

        def expected(*_):
            return tuple(array for key, array in self._arrays.items() if key.rpartition(".")[0] == name)

        function = with_gradients(function, order) if order else function
        self.cases.append(harness.case(name, function, inputs, expected, **options))
        return self.cases[-1]

    def record(self):
        arrays = {}
        for case in self.cases:
            results = tf.nest.flatten(case.function(*map(tf.constant, case.inputs)), expand_composites=True)
            arrays |= {f"{case.name}.{index}": result.numpy() for index, result in enumerate(results)}
        self.path.parent.mkdir(exist_ok=True)
        np.savez_compressed(self.path, **arrays)


if __name__ == "__main__":
    if "tfcompat" in sys.modules:
        sys.exit("Record with TensorFlow itself, not with tfcompat.")
    for suite in sys.argv[1:]:
        importlib.import_module(f"conformance.test_{suite}").recording.record()
