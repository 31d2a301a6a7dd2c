"""Builds each model of the `models_*.py` files, and observes what a program could.

To record again, run this file with TensorFlow 1.15. It and the models must stay valid Python 3.7.
"""

import json
import runpy
import zlib
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
RECORDED = HERE / "recorded_1_15.json.gz"


def data(*shape, seed=0):
    return np.random.RandomState(seed + sum(shape)).uniform(-1, 1, shape).astype(np.float32)


def models(tf):
    """Functions by name. Each builds a graph and returns tensors."""
    found = {}
    for file in sorted(HERE.glob("models_*.py")):
        found.update(runpy.run_path(str(file))["models"](tf, lambda *shape, **kw: tf.constant(data(*shape, **kw))))
    return found


def _plain(values):
    return [[list(np.shape(x)), [float(f"{each:.7g}") for each in np.ravel(x).astype(float)]] for x in values]


def observe(tf, build):
    with tf.Graph().as_default(), tf.Session() as session:
        outputs = [tf.convert_to_tensor(x) for x in tf.nest.flatten(build()) if x is not None]
        variables, updates = tf.global_variables() + tf.local_variables(), tf.get_collection("update_ops")
        facts = {
            key: [x.op.name for x in tf.get_collection(key)]
            for key in ("variables", "trainable_variables", "model_variables", "local_variables", "metric_variables")
        }
        facts["shapes"] = [x.shape.as_list() for x in variables]
        facts["dtypes"] = [x.dtype.base_dtype.name for x in outputs + variables]
        facts["updates"] = len(updates)
        losses = tf.get_collection("regularization_losses")
        floats = [x for x in outputs if x.dtype.is_floating]
        gradients = []
        if tf.trainable_variables() and not getattr(build, "inference", False):
            gradients = tf.gradients([tf.reduce_sum(tf.sin(x)) for x in floats], tf.trainable_variables())
            gradients = [tf.convert_to_tensor(x) for x in gradients if x is not None]
        session.run(tf.variables_initializer(variables))
        numbers = {
            "constant starts": [x.flat[0] if np.ptp(x) == 0 else np.nan for x in map(np.array, session.run(variables))]
        }
        for x in tf.trainable_variables():
            x.load(data(*x.shape.as_list(), seed=zlib.crc32(x.op.name.encode()) % 1000) / 2, session)
        numbers["outputs"], numbers["gradients"], numbers["losses"] = session.run([outputs, gradients, losses])
        session.run(updates)
        numbers["state"] = session.run([x for x in variables if x.op.name not in facts["trainable_variables"]])
        static = [x.shape.as_list() if x.shape.ndims is not None else None for x in outputs]
        return {"facts": facts, "static": static, "numbers": {key: _plain(values) for key, values in numbers.items()}}


if __name__ == "__main__":
    import gzip

    import tensorflow

    assert tensorflow.__version__.startswith("1.15") and "tfcompat" not in repr(tensorflow.Session)
    results = {name: observe(tensorflow, build) for name, build in models(tensorflow).items()}
    RECORDED.write_bytes(gzip.compress(json.dumps(results).encode()))
