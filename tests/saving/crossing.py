"""Writes files with one TensorFlow, or checks them with another. It runs on 1.15, 2.21 and tfcompat.

    python crossing.py write FOLDER
    python crossing.py check FOLDER

The folders `tensorflow_1_15` and `tensorflow_2_21` beside it were written this way. In 2.21 the loops and conditionals
are functions; in 1.15 they are Switch and Merge nodes.
"""

import json
import os
import sys

import numpy as np
import tensorflow.compat.v1 as tf

FEED = {"x:0": np.linspace(-1, 1, 24).reshape(4, 2, 3), "training:0": True}
TENSORS = {
    name: np.arange(6).reshape(2, 3).astype(name)
    for name in "bool int8 uint8 int16 int32 int64 float16 float32 float64 complex64 complex128".split()
}
TENSORS["string"] = np.array([b"", b"caf\xc3\xa9", b"\0" * 200], object)
PARTITIONED = np.arange(400, dtype=np.float32).reshape(200, 2)
RECORDS = [b"", b"one", b"\xff" * 300]


def build_model():
    """A recurrent loop, a conditional, and one of each that updates a variable, under Adam."""
    x = tf.placeholder(tf.float32, [None, None, 3], name="x")
    training = tf.placeholder_with_default(False, [], name="training")
    w = tf.Variable(np.linspace(-0.5, 0.7, 9, dtype=np.float32).reshape(3, 3), name="w", use_resource=False)
    b = tf.Variable([0.1, -0.2, 0.3], name="b", use_resource=True)
    mean = tf.Variable(0.5, name="mean", trainable=False)
    count = tf.Variable(0.0, name="count", trainable=False)
    states = tf.scan(lambda state, row: tf.tanh(tf.matmul(state, w) + row + b), x, tf.zeros_like(x[0]))

    y = tf.identity(tf.cond(training, lambda: tf.square(states - mean), lambda: states * mean), name="y")

    def averaged():
        with tf.control_dependencies([tf.assign(mean, 0.5 * mean + 0.5 * tf.reduce_mean(y))]):
            return tf.reduce_mean(tf.square(y))

    def counted(step):
        with tf.control_dependencies([tf.assign_add(count, step)]):
            return step + 1

    with tf.control_dependencies([tf.while_loop(lambda step: step < 3, counted, [0.0])]):
        loss = tf.identity(tf.cond(training, averaged, lambda: tf.reduce_sum(y)), name="loss")
    tf.add_to_collection("train_op", tf.train.AdamOptimizer(0.1).minimize(loss))
    return x, y


def predict(sess):
    return sess.run("y:0", {"x:0": FEED["x:0"]}).ravel().tolist()


def train(sess):
    losses = [float(sess.run([tf.get_collection("train_op")[0], "loss:0"], FEED)[1]) for _ in range(3)]
    return losses + predict(sess) + [float(sess.run(tf.global_variables("count")[0]))]


def write(folder):
    os.makedirs(folder)
    os.chdir(folder)
    with tf.Graph().as_default(), tf.Session(config=tf.ConfigProto(device_count={"CPU": 2})) as sess:
        for name, value in TENSORS.items():
            tf.Variable(value, name=name, use_resource=False)
        with tf.device("/cpu:1"):
            tf.get_variable("parts", initializer=tf.constant(PARTITIONED), partitioner=tf.fixed_size_partitioner(3))
        sess.run(tf.global_variables_initializer())
        for version in (1, 2):
            saver = tf.train.Saver(write_version=version, sharded=True)
            saver.save(sess, f"./v{version}", write_meta_graph=False, write_state=False)
    with tf.Graph().as_default(), tf.Session() as sess:
        x, y = build_model()
        sess.run(tf.global_variables_initializer())
        train(sess)
        tf.train.Saver(save_relative_paths=True).save(sess, "./model")
        frozen = tf.graph_util.convert_variables_to_constants(sess, sess.graph.as_graph_def(), ["y"])
        tf.train.write_graph(frozen, ".", "frozen.pb", as_text=False)
        tf.saved_model.simple_save(sess, "saved_model", {"x": x}, {"y": y})
        expected = {"prediction": predict(sess), "training": train(sess)}
    with tf.io.TFRecordWriter("records.gz", "GZIP") as writer:
        for record in RECORDS:
            writer.write(record)
    with open("expected.json", "w") as file:
        json.dump(expected, file)


def compare(folder, key, values):
    with open(os.path.join(folder, "expected.json")) as file:
        np.testing.assert_allclose(values, json.load(file)[key], rtol=1e-4, atol=1e-5)


def check_checkpoints(folder):
    for pattern in ("v1-?????-of-?????", "v2"):
        with tf.Graph().as_default(), tf.Session() as sess:
            stored = dict(TENSORS, parts=PARTITIONED)
            variables = {name: tf.Variable(value[::-1], use_resource=False) for name, value in stored.items()}
            tf.train.Saver(variables).restore(sess, os.path.join(folder, pattern))
            for name, value in sess.run(variables).items():
                np.testing.assert_array_equal(value, stored[name])


def check_meta_graph(folder):
    with tf.Graph().as_default(), tf.Session() as sess:
        prefix = tf.train.latest_checkpoint(folder)
        tf.train.import_meta_graph(prefix + ".meta").restore(sess, prefix)
        compare(folder, "training", train(sess))


def check_frozen_graph(folder):
    with tf.Graph().as_default(), tf.Session() as sess, open(os.path.join(folder, "frozen.pb"), "rb") as file:
        tf.import_graph_def(tf.GraphDef.FromString(file.read()), name="")
        compare(folder, "prediction", predict(sess))


def check_saved_model(folder):
    with tf.Graph().as_default(), tf.Session() as sess:
        loaded = tf.saved_model.load(sess, ["serve"], os.path.join(folder, "saved_model"))
        assert loaded.signature_def["serving_default"].outputs["y"].name == "y:0"
        compare(folder, "prediction", predict(sess))


def check_records(folder):
    assert list(tf.io.tf_record_iterator(os.path.join(folder, "records.gz"), "GZIP")) == RECORDS


CHECKS = [check_checkpoints, check_records, check_meta_graph, check_frozen_graph, check_saved_model]

if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(sys.argv[2])
    for check in CHECKS if sys.argv[1] == "check" else ():
        check(sys.argv[2])
        print("passed:", check.__name__)
