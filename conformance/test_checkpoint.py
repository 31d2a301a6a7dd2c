"""`tf.train.Checkpoint` and its manager."""

import os

import tensorflow as tf

from conformance import harness

v1 = tf.compat.v1


class Notes(tf.train.experimental.PythonState):
    def __init__(self, text):
        self.text = text

    def serialize(self):
        return self.text

    def deserialize(self, string_value):
        self.text = string_value


class CheckpointTest(harness.Suite):
    def setUp(self):
        super().setUp()
        self.folder = self.create_tempdir().full_path
        self.prefix = os.path.join(self.folder, "ckpt")

    def test_late_objects_get_their_values(self):
        path = tf.train.Checkpoint(layers=[{"w": tf.Variable(3.0)}], notes=Notes("kept")).save(self.prefix)
        state = tf.train.Checkpoint(layers=[], notes=Notes(""))
        status = state.restore(path).assert_existing_objects_matched()
        self.assertRaisesRegex(AssertionError, "Unresolved", status.assert_consumed)
        state.layers.append({"w": tf.Variable(0.0)})
        status.assert_consumed()
        self.assertEqual((state.layers[0]["w"].numpy(), state.notes.text), (3.0, b"kept"))
        state.extra = tf.Variable(0.0)
        self.assertRaisesRegex(AssertionError, "not bound", status.assert_existing_objects_matched)

    def test_a_session_restores_slots_and_adds_no_ops_the_second_time(self):
        with tf.Graph().as_default() as graph, v1.Session() as sess:
            weight, optimizer = tf.Variable(1.0), v1.train.MomentumOptimizer(0.1, 0.5)
            step = optimizer.minimize(weight * weight)
            state = v1.train.Checkpoint(weight=weight, optimizer=optimizer)
            state.restore(None).initialize_or_restore()
            sess.run(step)
            path = state.save(self.prefix)
            state.restore(path).assert_consumed().run_restore_ops()
            count = len(graph.get_operations())
            sess.run(step)
            state.save(self.prefix)
            state.restore(path).run_restore_ops()
            self.assertAllClose(sess.run([weight, optimizer.get_slot(weight, "momentum")]), [0.8, 2.0])
            self.assertLen(graph.get_operations(), count)

    def test_a_savers_checkpoint_is_matched_by_name(self):
        v1.train.Saver([tf.Variable(4.0, name="w"), tf.Variable(5.0, name="b")]).save(None, self.prefix)
        state = tf.train.Checkpoint(anything=tf.Variable(0.0, name="w"))
        state.restore(self.prefix).assert_consumed()
        state.later = tf.Variable(0.0, name="b")
        self.assertAllEqual([state.anything, state.later], [4.0, 5.0])

    def test_a_new_manager_carries_on(self):
        for _ in range(2):
            state = tf.train.Checkpoint(step=tf.Variable(0))
            manager = tf.train.CheckpointManager(state, self.folder, max_to_keep=3)
            manager.restore_or_initialize()
            for _ in range(2):
                state.step.assign_add(10)
                manager.save()
        self.assertEqual(manager.checkpoints, [f"{self.prefix}-{number}" for number in (2, 3, 4)])
        self.assertEqual(int(state.step), 40)
        self.assertEmpty(tf.io.gfile.glob(f"{self.prefix}-1*"))
