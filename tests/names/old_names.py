"""Calls names of TensorFlow 1.15 as the `old_names_*.py` tables say, and observes what a program could.

A table maps dotted names to a function that is handed the object of each name in turn, in a fresh graph, session and
folder. To record again, run this file with TensorFlow 1.15. It and the tables must stay valid Python 3.7.
"""

import enum
import functools
import importlib
import json
import os
import runpy
import tempfile
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
RECORDED = HERE / "old_names_1_15.json"


class Tools:
    """What the tables share."""

    def __init__(self, tf):
        self.tf = tf

    def x(self, *shape):
        return self.tf.constant(np.random.RandomState(sum(shape)).uniform(-1, 1, shape).astype(np.float32))

    def find(self, name):
        return _find(self.tf, name)

    def sparse(self, shift=0):
        return self.tf.SparseTensor([[0, shift], [0, 2], [1, 1]], [1.5, -2.0 + shift, 3.0], [2, 3])

    def file(self, name, text="a\nb\nc\n"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
        return name

    def start(self, value=None):
        """Initializes everything built so far, and returns `value`."""
        tf = self.tf
        self.run([tf.global_variables_initializer(), tf.local_variables_initializer(), tf.tables_initializer()])
        return value

    def run(self, fetches, feed=None):
        return self.tf.get_default_session().run(fetches, feed)

    def inside(self, manager, function):
        with manager:
            return function()

    def raises(self, function):
        try:
            self.plain(function())
        except Exception as error:
            return type(error).__name__
        return "nothing raised"

    def plain(self, value):
        """`value` as JSON. Tensors are run, in order."""
        tf = self.tf
        if isinstance(value, tf.SparseTensor):
            return self.plain(list(self.run(value)))
        if isinstance(value, (tf.Tensor, tf.Variable)):
            return [value.dtype.base_dtype.name, self.plain(value.shape), self.plain(self.run(value))]
        if isinstance(value, tf.Operation):
            return self.run(value)
        if isinstance(value, tf.TensorShape):
            return None if value.ndims is None else value.as_list()
        if isinstance(value, (tf.DType, enum.Enum)):
            return value.name
        if isinstance(value, (np.ndarray, np.generic)):
            return self.plain(value.tolist())
        if isinstance(value, dict):
            return {str(key): self.plain(value[key]) for key in sorted(value)}
        if isinstance(value, (list, tuple)):
            return [self.plain(each) for each in value]
        if isinstance(value, bytes):
            return "bytes " + value.decode("latin-1")
        if isinstance(value, complex):
            return self.plain([value.real, value.imag])
        if isinstance(value, float):
            return float(f"{value:.7g}") if np.isfinite(value) else str(value)
        assert value is None or isinstance(value, (int, str)), type(value)
        return value


def cases(tf):
    found = {}
    for file in sorted(HERE.glob("old_names_*.py")):
        for names, use in runpy.run_path(str(file))["cases"](tf, Tools(tf)).items():
            assert not found.keys() & set(names.split()), names
            found.update(dict.fromkeys(names.split(), use))
    return found


def _find(tf, name):
    parts = name.split(".")
    for count in range(len(parts)):
        try:
            module = importlib.import_module(".".join([tf.__name__, *parts[:count]])) if count else tf
            return functools.reduce(getattr, parts[count:], module)
        except (AttributeError, ImportError):
            continue  # some modules appear only once imported
    raise AttributeError(name)


def observe(tf, name, use):
    before = os.getcwd()
    with tempfile.TemporaryDirectory() as folder, tf.Graph().as_default(), tf.Session():
        os.chdir(folder)
        try:
            tf.set_random_seed(7)
            return Tools(tf).plain(use(_find(tf, name)))
        finally:
            os.chdir(before)


if __name__ == "__main__":
    import tensorflow

    assert tensorflow.__version__.startswith("1.15") and "tfcompat" not in repr(tensorflow.Session)
    results = {name: observe(tensorflow, name, use) for name, use in cases(tensorflow).items()}
    lines = [f"{json.dumps(name)}:{json.dumps(results[name], separators=(',', ':'))}" for name in sorted(results)]
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
