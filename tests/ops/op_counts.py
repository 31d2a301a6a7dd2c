"""Measures how far an expression moves the seeds of later random ops.

Run on TensorFlow 1.15, this records each expression in `op_counts_1_15.json` again, and adds those given as arguments.
It also records `draws_1_15.json` again: the values of expressions that draw in the middle of their work.
"""

import json
import sys
from pathlib import Path

import numpy as np

RECORD = Path(__file__).with_name("op_counts_1_15.json")
DRAWS = Path(__file__).with_name("draws_1_15.json")
_FLOATS = {"x": [None, 4], "y": [None, 4], "k": [3, 4], "u": None, "p": [], "seq": [None, 5, 4]}
_IMAGES = {"img": [None, 8, 8, 4], "pic": [8, 8, 3]}
_VARIABLES = {"w": [3, 4], "m": [4, 4], "b": [4], "f": [2, 2, 4, 4]}


def _operands(tf):
    names = {name: tf.placeholder(tf.float32, shape) for name, shape in {**_FLOATS, **_IMAGES}.items()}
    names.update({name: tf.Variable(np.ones(shape, "f")) for name, shape in _VARIABLES.items()})
    names.update(ids=tf.placeholder(tf.int32, [None]), flag=tf.placeholder(tf.bool, []), step=tf.Variable(0))
    names.update(words=tf.placeholder(tf.int32, [None, None]), hid=tf.placeholder(tf.float32, [None, None, 4]))
    names.update(raw=tf.placeholder(tf.uint8, [None, None, 3]), n=tf.placeholder(tf.int32, []))
    names.update(lines=tf.placeholder(tf.string, [None]), spi=tf.sparse_placeholder(tf.int32))
    return dict(names, text=tf.placeholder(tf.string, []), sp=tf.sparse_placeholder(tf.float32), tf=tf, np=np)


def measure(tf, expression, with_gradient=True):
    """The ops counted for the expression and, if it has one, for its gradient."""
    with tf.Graph().as_default():
        tf.set_random_seed(1)
        names = _operands(tf)
        marks = [tf.get_seed(None)[1]]
        result = eval(expression, names)
        marks.append(tf.get_seed(None)[1])
        if with_gradient and isinstance(result, tf.Tensor) and result.dtype.is_floating:
            weights = [each for each in tf.trainable_variables() if each.dtype.is_floating]
            sources = [names[name] for name in ("x", "k", "u", "seq", "img", "hid")] + weights
            if any(grad is not None for grad in tf.gradients(result, sources, gate_gradients=True)):
                marks.append(tf.get_seed(None)[1])
    return np.diff(marks).tolist()


def draw(tf, expression):
    """The expression's first value under a graph seed."""
    with tf.Graph().as_default():
        tf.set_random_seed(1)
        k = tf.constant([[1.0, 2.0, 3.0]])
        names = {"k": k, "x": tf.placeholder_with_default(k, [None, 3]), "p": tf.placeholder_with_default(0.5, [])}
        result = eval(expression, dict(names, tf=tf, rnn=tf.contrib.rnn, seq2seq=tf.contrib.seq2seq))
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            return sess.run(result).astype(float).ravel().round(5).tolist()


def _write(path, results):
    lines = ",\n".join(f" {json.dumps(each)}: {found}" for each, found in results.items())
    path.write_text("{\n" + lines + "\n}\n")


if __name__ == "__main__":
    import tensorflow

    known = json.loads(RECORD.read_text())
    counts = {each: measure(tensorflow, each, len(old) > 1) for each, old in known.items()}
    counts.update({each: measure(tensorflow, each) for each in sys.argv[1:]})
    _write(RECORD, counts)
    _write(DRAWS, {each: draw(tensorflow, each) for each in json.loads(DRAWS.read_text())})
