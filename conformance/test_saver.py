"""Saver, initializers that read checkpoints, frozen graphs and TensorFlow 1's SavedModel."""

import os

import numpy as np
import tensorflow as tf
from absl.testing import parameterized
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow.python.tools.freeze_graph import freeze_graph

from conformance import harness

v1 = tf.compat.v1
TABLE = np.arange(12, dtype=np.float32).reshape(6, 2)


class SaverTest(harness.Suite):
    def setUp(self):
        super().setUp()
        self.folder = self.create_tempdir().full_path
        self.prefix = os.path.join(self.folder, "model")

    def save_table(self):
        with tf.Graph().as_default(), v1.Session() as session:
            v1.get_variable("old/table", initializer=tf.constant(TABLE), partitioner=v1.fixed_size_partitioner(2))
            session.run(v1.global_variables_initializer())
            return v1.train.Saver().save(session, self.prefix)

    def test_keeps_the_last_checkpoints(self):
        with tf.Graph().as_default(), v1.Session() as session:
            step = v1.Variable(0, name="step")
            saver = v1.train.Saver(max_to_keep=2)
            session.run(step.initializer)
            for _ in range(3):
                session.run(step.assign_add(5))
                saver.save(session, self.prefix, step)
        kept = [f"{self.prefix}-10", f"{self.prefix}-15"]
        self.assertEqual(list(tf.train.get_checkpoint_state(self.folder).all_model_checkpoint_paths), kept)
        self.assertEqual(tf.io.gfile.glob(f"{self.prefix}-5*"), [])
        self.assertEqual(tf.train.load_variable(self.folder, "step"), 15)

    def test_keeps_one_for_good_every_so_often(self):
        with tf.Graph().as_default(), v1.Session() as session:
            session.run(v1.Variable(0).initializer)
            saver = v1.train.Saver(max_to_keep=1, keep_checkpoint_every_n_hours=1e-12)
            first, second = (saver.save(session, self.prefix, step) for step in (1, 2))
        self.assertEqual(saver.last_checkpoints, [second])
        self.assertTrue(v1.train.checkpoint_exists(first))

    def test_reshapes_under_another_name(self):
        self.save_table()
        with tf.Graph().as_default(), v1.Session() as session:
            flat = v1.Variable(tf.zeros(12))
            v1.train.Saver({"old/table": flat}, reshape=True).restore(session, self.prefix)
            self.assertAllEqual(session.run(flat), TABLE.ravel())

    @parameterized.parameters(False, True)
    def test_starts_from_a_checkpoint_that_was_cut_differently(self, by_scope):
        self.save_table()
        with tf.Graph().as_default(), v1.Session() as session:
            table = v1.get_variable("new/table", [6, 2], partitioner=v1.fixed_size_partitioner(3))
            if by_scope:
                v1.train.init_from_checkpoint(self.folder, {"old/": "new/"})
            else:
                v1.train.warm_start(self.folder, var_name_to_prev_var_name={"new/table": "old/table"})
            session.run(v1.global_variables_initializer())
            self.assertAllEqual(session.run(table.as_tensor()), TABLE)

    @parameterized.parameters(False, True)
    def test_frozen_lookup(self, use_resource):
        with tf.Graph().as_default(), v1.Session() as session:
            table = v1.Variable(TABLE, use_resource=use_resource)
            tf.multiply(tf.gather(table, v1.placeholder(tf.int32, [None], "ids")), table[1], name="rows")
            session.run(table.initializer)
            frozen = v1.graph_util.convert_variables_to_constants(session, session.graph_def, ["rows"])
        path = tf.io.write_graph(frozen, self.folder, "frozen.pbtxt")
        self.assertNotIn("VarHandleOp", tf.io.gfile.GFile(path).read())
        with tf.Graph().as_default(), v1.Session() as session:
            (rows,) = tf.import_graph_def(frozen, {"ids": tf.constant([4, 0])}, ["rows:0"])
            self.assertAllEqual(session.run(rows), TABLE[[4, 0]] * TABLE[1])

    def test_a_frozen_function_keeps_the_values_it_had(self):
        table, scale = tf.Variable(TABLE), tf.constant(0.5)
        look_up = tf.function(lambda ids: tf.gather(table, ids), autograph=False)

        def rows(ids):
            return tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, y * scale + table[i]), (0, look_up(ids)))[1]

        traced = tf.function(rows, autograph=False).get_concrete_function(tf.TensorSpec([2], tf.int32))
        frozen = convert_variables_to_constants_v2(traced)
        table.assign(0 * TABLE)
        self.assertAllClose(frozen(tf.constant([4, 0]))[0], (TABLE[[4, 0]] / 2 + TABLE[0]) / 2 + TABLE[1])

    def test_freezes_a_graph_and_a_checkpoint_on_disk(self):
        with tf.Graph().as_default(), v1.Session() as session:
            tf.add(v1.Variable(TABLE, name="table", use_resource=False), 1, name="sum")
            session.run(v1.global_variables_initializer())
            graph = tf.io.write_graph(session.graph, self.folder, "graph.pbtxt")
            v1.train.Saver().save(session, self.prefix)
        with tf.Graph().as_default():
            frozen = freeze_graph(graph, "", False, self.prefix, "sum", "", "", f"{self.prefix}.pb", True, "")
        with tf.Graph().as_default(), v1.Session() as session:
            self.assertAllEqual(session.run(tf.import_graph_def(frozen, return_elements=["sum:0"]))[0], TABLE + 1)

    def test_a_saved_model_finds_its_assets_after_a_move(self):
        asset, export = os.path.join(self.folder, "words.txt"), os.path.join(self.folder, "export")
        tf.io.write_file(asset, "one two")
        with tf.Graph().as_default(), v1.Session() as session:
            path, text = tf.constant(asset), v1.Variable("", name="text")
            session.run(text.initializer)
            builder = v1.saved_model.Builder(export)
            main_op = tf.group(text.assign(tf.io.read_file(path)))
            builder.add_meta_graph_and_variables(session, ["serve"], assets_collection=[path], main_op=main_op)
            builder.save()
        os.remove(asset)
        os.rename(export, self.prefix)
        with tf.Graph().as_default(), v1.Session() as session:
            v1.saved_model.load(session, ["serve"], self.prefix, import_scope="loaded")
            self.assertEqual(session.run(v1.global_variables("loaded/text")), [b"one two"])

    @parameterized.parameters(tf.float16, tf.bfloat16, tf.float64, tf.int8, tf.uint64, tf.bool, tf.complex64)
    def test_tensor_protos(self, dtype):
        values = np.array([[1, 0], [1, 1]]).astype(dtype.as_numpy_dtype)
        self.assertAllEqual(tf.make_ndarray(tf.make_tensor_proto(values)), values)
        self.assertAllEqual(tf.make_ndarray(tf.make_tensor_proto(values[0, :1], shape=[3])), values[1, [0, 0, 0]])
