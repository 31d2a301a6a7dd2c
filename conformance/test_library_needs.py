"""What TensorLy, transformers, Addons, model optimization and TF-GNN ask of TensorFlow, in its own terms."""

import collections
import importlib

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.python.ops import clustering_ops
from tensorflow.python.util import deprecation

from conformance import harness


class LibraryNeedsTest(harness.Suite):
    def test_a_function_is_found_in_the_vars_of_its_module(self):
        module = importlib.import_module(tf.nn.crelu.__module__)
        self.assertIs(vars(module).get(tf.nn.crelu.__name__), tf.nn.crelu)
        self.assertIs(tf.math.__dict__["bessel_i1e"], tf.math.bessel_i1e)
        self.assertNotIn("no_such_function", vars(tf.math))

    def test_a_deprecated_named_tuple_can_be_made(self):
        @deprecation.deprecated(None, "Use a list.")
        class Pair(collections.namedtuple("Pair", "first second")):
            pass

        self.assertEqual(Pair(1, second=2), (1, 2))

    def test_autograph_converts_a_librarys_function_on_request(self):
        def magnitude(x):
            return -x if x < 0 else x

        magnitude.__module__ = "keras.somewhere"
        self.assertEqual(int(tf.function(magnitude)(tf.constant(-2))), 2)

    def test_dynamic_slice_moves_its_block_inside(self):
        block = tf.function(lambda at: xla.dynamic_slice(tf.range(5), [at], [2]), jit_compile=True)
        self.assertAllEqual([block(tf.constant(at, tf.int64)) for at in (-1, 2, 9)], [[0, 1], [2, 3], [3, 4]])

    def test_kmeans_plus_plus_picks_tensorflows_points(self):
        points = np.random.RandomState(0).randn(50, 2).astype(np.float32)
        for seed, retries, rows in [(9, -1, [46, 20, 39, 3]), (3, 0, [9, 45, 34, 12, 14])]:
            centres = clustering_ops.kmeans_plus_plus_initialization(points, len(rows), seed, retries)
            self.assertAllEqual(centres, points[rows])
        with self.assertRaises(tf.errors.InvalidArgumentError):
            clustering_ops.kmeans_plus_plus_initialization(points, 51, 0, 0)

    def test_partitioners(self):
        kinds = tf.distribute.experimental.partitioners
        rules = [kinds.FixedShardsPartitioner(20), kinds.MinSizePartitioner(16, 4), kinds.MaxSizePartitioner(24)]
        self.assertEqual([rule(tf.TensorShape([10, 3]), tf.float32) for rule in rules], [[10, 1], [4, 1], [5, 1]])

    def test_an_op_library_that_cannot_be_loaded_is_not_found(self):
        with self.assertRaisesRegex(tf.errors.NotFoundError, "my_ops.so"):
            tf.load_op_library("my_ops.so")
