"""The counters and gauges that saving and loading a SavedModel move, and its fingerprint."""

import json
import os

import tensorflow as tf
from tensorflow.python.saved_model.pywrap_saved_model import metrics

from conformance import harness


def model_of(weights, name="x"):
    model = tf.Module()
    model.weights = tf.Variable(weights)
    model.apply = tf.function(lambda x: tf.tanh(x * model.weights), [tf.TensorSpec([None], name=name)])
    return model


def counts():
    found = {f"write {version}": metrics.GetWrite(write_version=version) for version in "12"}
    found |= {f"read {version}": metrics.GetRead(write_version=version) for version in "12"}
    found |= {label: metrics.GetWriteApi(label) for label in ("save_v2", "save_v1_builder")}
    return found | {label: metrics.GetReadApi(label) for label in ("load_v2", "load_v1_in_v2", "loader")}


class MetricsTest(harness.Suite):
    def saved(self, model, **options):
        folder = self.create_tempdir().full_path
        tf.saved_model.save(model, folder, options=tf.saved_model.SaveOptions(**options))
        return folder

    def built(self):
        folder = os.path.join(self.create_tempdir().full_path, "model")
        with tf.Graph().as_default(), tf.compat.v1.Session() as sess:
            x = tf.compat.v1.placeholder(tf.float32, [])
            tf.compat.v1.saved_model.simple_save(sess, folder, {"x": x}, {"y": x + 1})
        return folder

    def assertMoves(self, action, *names):
        before = counts()
        action()
        moved = {name: count - before[name] for name, count in counts().items() if count != before[name]}
        self.assertEqual(moved, dict.fromkeys(names, 1))

    def test_each_writer_counts_itself(self):
        self.assertMoves(lambda: self.saved(model_of([1.0])), "save_v2", "write 2")
        self.assertMoves(self.built, "save_v1_builder", "write 1")

    def test_each_reader_counts_itself(self):
        new, old = self.saved(model_of([1.0])), self.built()
        self.assertMoves(lambda: tf.saved_model.load(new), "load_v2", "read 2")
        self.assertMoves(lambda: tf.saved_model.load(old), "load_v1_in_v2", "read 1")
        with tf.Graph().as_default(), tf.compat.v1.Session() as sess:
            self.assertMoves(lambda: tf.compat.v1.saved_model.load(sess, ["serve"], old), "loader", "read 1")

    def test_a_refused_save_is_not_a_write(self):
        self.assertMoves(lambda: self.assertRaises(ValueError, self.saved, "no model"), "save_v2")

    def test_gauges_name_the_last_model(self):
        first, second = self.saved(model_of([1.0])), self.saved(model_of([2.0]))
        tf.saved_model.load(first)
        read, written = map(tf.saved_model.experimental.read_fingerprint, (first, second))
        self.assertEqual((metrics.GetReadPath(), metrics.GetWritePath()), (first, second))
        self.assertEqual(metrics.GetReadPathAndSingleprint(), (first, read.singleprint()))
        self.assertEqual(metrics.GetWritePathAndSingleprint(), (second, written.singleprint()))
        for text, fingerprint in ((metrics.GetReadFingerprint(), read), (metrics.GetWriteFingerprint(), written)):
            self.assertIn(str(fingerprint.checkpoint_hash), map(str, json.loads(text).values()))

    def test_a_model_loads_without_its_fingerprint(self):
        folder = self.saved(model_of([1.0]))
        os.remove(os.path.join(folder, "fingerprint.pb"))
        self.assertAllClose(tf.saved_model.load(folder).weights, [1.0])
        self.assertEqual(metrics.GetFoundFingerprintOnLoad(), metrics.kFingerprintNotFound)
        self.assertRaises(FileNotFoundError, tf.saved_model.experimental.read_fingerprint, folder)

    def test_hashes_follow_the_content(self):
        models = model_of([1.0]), model_of([2.0]), model_of([1.0], name="other")
        base, retrained, renamed = (tf.saved_model.experimental.read_fingerprint(self.saved(each)) for each in models)
        self.assertEqual(base.graph_def_program_hash, retrained.graph_def_program_hash)
        self.assertEqual(base.signature_def_hash, retrained.signature_def_hash)
        self.assertNotEqual(base.checkpoint_hash, retrained.checkpoint_hash)
        self.assertNotEqual(base.signature_def_hash, renamed.signature_def_hash)
        self.assertEqual(base.checkpoint_hash, renamed.checkpoint_hash)

    def test_sharding_is_measured(self):
        policy = tf.train.experimental.MaxShardSizePolicy(4000)
        shards, duration = metrics.GetNumCheckpointShardsWritten(), metrics.GetShardingCallbackDuration()
        folder = self.saved(model_of([1.0] * 3000), experimental_sharding_callback=policy)
        files = tf.io.gfile.glob(os.path.join(folder, "variables", "*.data-*"))
        self.assertGreaterEqual(len(files), 3)
        self.assertGreaterEqual(metrics.GetNumCheckpointShardsWritten() - shards, len(files))
        self.assertGreater(metrics.GetShardingCallbackDuration(), duration)
        self.assertEqual(metrics.GetShardingCallbackDescription(), policy.description)
