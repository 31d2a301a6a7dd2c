"""Variables of both kinds, their scopes, partitions, initializers and templates."""

import copy
import pickle

import numpy as np
import tensorflow as tf
from absl.testing import parameterized

from conformance import backend, harness

v1 = tf.compat.v1
both_kinds = parameterized.named_parameters(("resource", True), ("reference", False))


class EagerVariableTest(harness.Suite):
    def test_a_value_that_was_read_never_changes(self):
        source = np.zeros((3, 2), np.float32)
        v = tf.Variable(source)
        v.assign_add(np.ones((3, 2)))
        before = v.read_value()
        v.scatter_add(tf.IndexedSlices(tf.ones([2, 2]), [1, 1]))
        v[0, 1].assign(7.0)
        self.assertAllEqual(before, np.ones((3, 2)))
        self.assertAllEqual(source, np.zeros((3, 2)))
        self.assertAllEqual(v, [[1, 7], [3, 3], [1, 1]])

    def test_updates_chain(self):
        v = tf.Variable(1)
        self.assertEqual(int(v.assign_add(2).assign_sub(5)), -2)
        self.assertEqual(int(v), -2)

    def test_a_refused_assignment_keeps_the_value(self):
        v = tf.Variable([1.0, 2.0])
        with self.assertRaisesRegex(ValueError, "Shape mismatch"):
            v.assign([1.0])
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "is not in"):
            v.scatter_update(tf.IndexedSlices([5.0], [2]))
        self.assertAllEqual(v, [1, 2])

    def test_an_open_shape_may_change(self):
        v = tf.Variable([1], shape=[None])
        self.assertAllEqual(v.assign([1, 2, 3]), [1, 2, 3])

    def test_copies_have_their_own_storage(self):
        v = tf.Variable([1.0], name="w", trainable=False)
        for twin in copy.deepcopy(v), pickle.loads(pickle.dumps(v)):
            twin.assign_add([1.0])
            self.assertEqual((twin.name, twin.trainable, twin.numpy()[0], v.numpy()[0]), ("w:0", False, 2, 1))

    def test_repr(self):
        self.assertEqual(repr(tf.Variable(3, name="n")), "<tf.Variable 'n:0' shape=() dtype=int32, numpy=3>")

    def test_creators_run_from_the_inside_out(self):
        def suffix(text):
            return tf.variable_creator_scope(lambda create, name, **rest: create(name=name + text, **rest))

        with suffix("_outer"), suffix("_inner"):
            self.assertEqual(tf.Variable(0, name="v").name, "v_inner_outer:0")

    def test_a_gather_has_a_sparse_gradient(self):
        v = tf.Variable(np.ones((4, 2)))
        with tf.GradientTape() as tape:
            total = tf.reduce_sum(tf.gather(v, [[1, 3], [1, 0]]))
        grad = tape.gradient(total, v)
        self.assertIsInstance(grad, tf.IndexedSlices)
        self.assertAllEqual(tf.convert_to_tensor(grad), [[1, 1], [2, 2], [0, 0], [1, 1]])

    def test_a_template_shares_its_variables(self):
        template = v1.make_template("shared", lambda: v1.get_variable("w", []))
        self.assertIs(template(), template())
        self.assertLen(template.trainable_variables, 1)


class GraphVariableTest(harness.Suite):
    def setUp(self):
        super().setUp()
        self.enter_context(tf.Graph().as_default())
        self.sess = self.enter_context(v1.Session())

    @both_kinds
    def test_names_and_collections(self, use_resource):
        with v1.variable_scope("outer", use_resource=use_resource), tf.name_scope("ops"):
            made = [v1.Variable(0), v1.Variable(0, trainable=False), v1.get_variable("w", [])]
        names = ["outer/ops/Variable:0", "outer/ops/Variable_1:0", "outer/w:0"]
        self.assertEqual([v.name for v in v1.global_variables()], names)
        self.assertEqual([v.name for v in v1.trainable_variables()], names[::2])
        self.assertEqual(made[2].initializer.name, "outer/w/Assign")

    @both_kinds
    def test_reading_needs_the_initializer(self, use_resource):
        v = v1.Variable(1.0, name="v", use_resource=use_resource)
        self.assertEqual(list(self.sess.run(v1.report_uninitialized_variables())), [b"v"])
        with self.assertRaises(tf.errors.FailedPreconditionError):
            self.sess.run(v)
        v.load(4.0, self.sess)
        self.assertEqual(self.sess.run(type(v).from_proto(v.to_proto()).assign_add(1.0)), 5)

    @backend.needs_tensorflow("1.15")
    def test_an_initializer_may_read_an_uninitialized_reference_variable(self):
        first = v1.Variable(2.0, use_resource=False)
        second = v1.Variable(first * 3 + 1, use_resource=False)
        self.sess.run(second.initializer)
        self.assertEqual(self.sess.run(second), 7)

    @both_kinds
    def test_scatters_count_every_repeat(self, use_resource):
        v = v1.Variable([8.0, 8.0, 8.0], use_resource=use_resource)
        updates = [v1.scatter_div(v, [0, 0], [2.0, 2.0]), v1.scatter_nd_sub(v, [[2], [2]], [1.0, 2.0])]
        self.sess.run(v.initializer)
        with backend.xla_always():
            self.assertAllEqual([self.sess.run(update) for update in updates], [[2, 8, 8], [2, 8, 5]])

    def test_reuse(self):
        with v1.variable_scope("a") as scope:
            first = v1.get_variable("w", [2])
            with self.assertRaisesRegex(ValueError, "a/w already exists"):
                v1.get_variable("w", [2])
        with v1.variable_scope("b"), v1.variable_scope(scope, reuse=True):
            self.assertIs(v1.get_variable("w"), first)
            with self.assertRaisesRegex(ValueError, "does not exist"):
                v1.get_variable("other", [2])

    def test_default_names_restart_when_a_scope_is_opened_again(self):
        names = []
        for _ in range(2):
            with v1.variable_scope("net", reuse=v1.AUTO_REUSE):
                for _ in range(2):
                    with v1.variable_scope(None, "layer"):
                        names.append(v1.get_variable("w", []).name)
        self.assertEqual(names, ["net/layer/w:0", "net/layer_1/w:0"] * 2)

    def test_a_regularizer_follows_its_variable(self):
        w = v1.get_variable("w", initializer=3.0, regularizer=tf.square)
        self.sess.run(w.assign(4.0))
        self.assertEqual(self.sess.run(v1.losses.get_regularization_loss()), 16)

    def test_partitions(self):
        values = np.arange(10, dtype=np.float32).reshape(5, 2)
        whole = v1.get_variable("p", [5, 2], initializer=values, partitioner=v1.fixed_size_partitioner(2))
        self.assertEqual([part._save_slice_info.spec for part in whole], ["5 2 0,3:0,2", "5 2 3,2:0,2"])
        self.sess.run(v1.global_variables_initializer())
        self.assertAllEqual(self.sess.run(tf.convert_to_tensor(whole)), values)

    @parameterized.parameters(
        ("glorot_uniform", [-0.2769653, -0.3428643, 1.1681117]),
        ("he_normal", [1.7068816, -1.4125297, 0.1798619]),
        ("orthogonal", [0.767882, -0.6354606, 0.0809152]),
        ("uniform_unit_scaling", [-0.3916881, -0.4848833, 1.6519593]),
    )
    def test_seeded_initializers(self, name, recorded):
        self.assertAllClose(self.sess.run(getattr(v1.initializers, name)(seed=3)([1, 3]))[0], recorded)
