"""Writes object-based checkpoints and SavedModels with one TensorFlow, or checks them with another.

    python object_crossing.py write FOLDER
    python object_crossing.py check FOLDER

It runs on TensorFlow 2.21 and tfcompat. `objects_2_21.zip` beside it holds a folder that 2.21 wrote this way.
"""

import json
import os
import sys
import tempfile

import numpy as np
import tensorflow as tf

X = np.linspace(-1, 1, 6, dtype=np.float32).reshape(2, 3)


class Tally(tf.__internal__.tracking.AutoTrackable):
    """State that is saved under names of its own."""

    def __init__(self, count):
        self.count = tf.Variable(count)

    def _serialize_to_tensors(self):
        return {"count": self.count.read_value(), "label": tf.constant("text")}

    def _restore_from_tensors(self, restored_tensors):
        return self.count.assign(restored_tensors["count"])


@tf.custom_gradient
def steep_square(x):
    slope = 10 * x
    return x * x, lambda upstream: upstream * slope


class Model(tf.Module):
    def __init__(self, scale=1.0):
        super().__init__()
        self.kernel = tf.Variable(scale * np.arange(9, dtype=np.float32).reshape(3, 3) / 9, name="kernel")
        self.biases = [tf.Variable([scale] * 3, name="bias"), "not saved", tf.Variable([0.5 * scale] * 3)]
        self.counts = {"calls.made": tf.Variable(int(scale), trainable=False)}
        self.offset = tf.constant([0.25, 0.5, 0.75])

    @tf.function
    def __call__(self, x, training=False, *, gain=1.0):
        for _ in tf.range(2):
            x = tf.tanh(x @ self.kernel + self.biases[0])
        if tf.reduce_sum(x) > 0:
            x = x + self.biases[2]
        if training:
            self.counts["calls.made"].assign_add(1)
            x = steep_square(x)
        return x * gain + self.offset

    @tf.function(input_signature=[tf.TensorSpec([None, 3])])
    def serve(self, x):
        return {"y": self(x), "total": tf.reduce_sum(x)}

    @tf.function(input_signature=[tf.RaggedTensorSpec([None, None], tf.float32)])
    def double(self, rows):
        return rows * 2, None


def train(model, optimizer, variables):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(model(tf.constant(X), True))
    optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables))
    return [each.numpy().tolist() for each in variables]


def trained(model):
    return [model.kernel, model.biases[0], model.biases[2]]


def training_state(scale):
    optimizer = tf.compat.v1.train.AdamOptimizer(0.1)
    return tf.train.Checkpoint(model=Model(scale), optimizer=optimizer, tally=Tally(int(scale)))


def write_checkpoints(folder):
    state = training_state(1.0)
    train(state.model, state.optimizer, trained(state.model))
    small = tf.train.CheckpointOptions(experimental_sharding_callback=tf.train.experimental.MaxShardSizePolicy(32))
    state.write(os.path.join(folder, "sharded"), small)
    return state, tf.train.CheckpointManager(state, folder, 1).save()


def vocabulary_model():
    model = tf.Module()
    with tempfile.NamedTemporaryFile("w", suffix=".txt", delete=False) as file:
        file.write("alpha\nbeta\n")
    lines = tf.lookup.TextFileIndex
    words = tf.lookup.TextFileInitializer(file.name, tf.string, lines.WHOLE_LINE, tf.int64, lines.LINE_NUMBER)
    model.words = tf.lookup.StaticHashTable(words, -1)
    model.learned = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, 0)
    model.learned.insert(["beta"], tf.constant([40], tf.int64))
    model.find = tf.function(
        lambda keys: model.words.lookup(keys) + model.learned.lookup(keys), [tf.TensorSpec([None], tf.string)]
    )
    return model, file.name


def write(folder):
    state, _ = write_checkpoints(folder)
    expected = {"next_step": train(state.model, state.optimizer, trained(state.model))}
    model = Model()
    model.source = tf.saved_model.Asset(os.path.join(folder, "checkpoint"))
    for training in (False, True):
        model.__call__.get_concrete_function(tf.TensorSpec([None, 3]), training)
    model.__call__.get_concrete_function(tf.TensorSpec([None, 3]), gain=tf.TensorSpec([]))
    tf.saved_model.save(model, os.path.join(folder, "model"), {"serving_default": model.serve})
    expected["y"], expected["gained"] = model(X).numpy().tolist(), model(X, gain=3.0).numpy().tolist()
    expected["tuned"] = train(model, tf.compat.v1.train.GradientDescentOptimizer(0.1), trained(model))
    with open(os.path.join(folder, "expected.json"), "w") as file:
        json.dump(expected, file)
    model, words = vocabulary_model()
    tf.saved_model.save(model, os.path.join(folder, "tables"))
    os.remove(words)


def compare(folder, name, actual):
    with open(os.path.join(folder, "expected.json")) as file:
        for wanted, found in zip(json.load(file)[name], actual, strict=True):
            np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=1e-6)


def check_training_goes_on(folder):
    for prefix in (tf.train.latest_checkpoint(folder), os.path.join(folder, "sharded")):
        state = training_state(0.0)
        status = state.restore(prefix) if "ckpt" in prefix else state.read(prefix)
        compare(folder, "next_step", train(state.model, state.optimizer, trained(state.model)))
        status.assert_consumed()
        assert state.tally.count == 1


def check_keys(folder):
    with tempfile.TemporaryDirectory() as here:
        ours, theirs = write_checkpoints(here)[1], tf.train.latest_checkpoint(folder)
        assert tf.train.list_variables(ours) == tf.train.list_variables(theirs)


def check_loaded(folder, model):
    compare(folder, "y", model(X))
    compare(folder, "y", model.signatures["serving_default"](x=tf.constant(X))["y"])
    compare(folder, "gained", model(X, gain=tf.constant(3.0)))
    assert model.double(tf.ragged.constant([[1.0], [2.0, 3.0]]))[0].to_list() == [[2.0], [4.0, 6.0]]
    assert b"ckpt-1" in tf.io.read_file(model.source).numpy()
    compare(folder, "tuned", train(model, tf.compat.v1.train.GradientDescentOptimizer(0.1), trained(model)))
    assert model.counts["calls.made"] == 2


def check_model(folder):
    check_loaded(folder, tf.saved_model.load(os.path.join(folder, "model")))
    assert len(tf.saved_model.experimental.read_fingerprint(os.path.join(folder, "model")).singleprint()) > 40


def check_model_saved_again(folder):
    model = tf.saved_model.load(os.path.join(folder, "model"))
    with tempfile.TemporaryDirectory() as again:
        tf.saved_model.save(model, again, model.signatures)
        check_loaded(folder, tf.saved_model.load(again))


def serve(path, output, **inputs):
    with tf.Graph().as_default(), tf.compat.v1.Session() as sess:
        signature = tf.compat.v1.saved_model.load(sess, ["serve"], path).signature_def["serving_default"]
        feeds = {signature.inputs[name].name: value for name, value in inputs.items()}
        return sess.run(signature.outputs[output].name, feeds)


def check_model_in_a_session(folder):
    compare(folder, "y", serve(os.path.join(folder, "model"), "y", x=X))


def check_tables(folder):
    path, keys = os.path.join(folder, "tables"), ["beta", "alpha", "gamma"]
    model = tf.saved_model.load(path)
    assert model.find(keys).numpy().tolist() == serve(path, "output_0", keys=keys).tolist() == [41, 0, -1]
    with tempfile.TemporaryDirectory() as again:
        tf.saved_model.save(model, again)
        assert tf.saved_model.load(again).find(keys).numpy().tolist() == [41, 0, -1]


CHECKS = [check for name, check in list(globals().items()) if name.startswith("check_") and name != "check_loaded"]

if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(sys.argv[2])
    for check in CHECKS if sys.argv[1] == "check" else ():
        check(sys.argv[2])
        print("passed:", check.__name__)
