"""Sessions: fetches, feeds, variables and failures."""

import collections
import contextlib

import numpy as np
import tensorflow as tf
from absl.testing import parameterized
from tensorflow.core.protobuf import config_pb2

from conformance import backend

v1 = tf.compat.v1
Pair = collections.namedtuple("Pair", "first second")
both_tiers = parameterized.named_parameters(("numpy", contextlib.nullcontext), ("xla", backend.xla_always))


class SessionTest(tf.test.TestCase, parameterized.TestCase):
    def setUp(self):
        super().setUp()
        self.enter_context(tf.Graph().as_default())
        self.sess = self.enter_context(v1.Session())

    def test_fetches_keep_their_structure(self):
        one = tf.constant(1, name="one")
        result = self.sess.run({"pair": Pair(one, [one + 1, tf.no_op()]), "named": ("one:0", "one")})
        self.assertEqual(result, {"pair": Pair(1, [2, None]), "named": (1, None)})

    @both_tiers
    def test_identities_of_a_reference_variable_see_later_writes(self, tier):
        weight = v1.Variable([1.0, 2.0], use_resource=False)
        aliases, copy = [tf.identity(weight), tf.stop_gradient(tf.identity(weight))], weight + 0
        with tf.control_dependencies([*aliases, copy]):
            updated = weight.assign_add([5.0, 5.0])
        self.sess.run(weight.initializer)
        with tier():
            self.assertAllEqual(self.sess.run([updated - each for each in (*aliases, copy)]), [[0, 0], [0, 0], [5, 5]])

    @both_tiers
    def test_views_of_a_whole_reference_variable_see_later_writes(self, tier):
        weight = v1.Variable(np.ones([2, 3], np.float32), use_resource=False)
        views = [
            tf.reshape(weight, [-1]),
            tf.identity(tf.squeeze(weight[None])),
            tf.identity_n([weight + 0, weight])[1],
            tf.slice(weight, [0, 0], [-1, -1]),
            tf.transpose(tf.stack([weight]), [1, 0, 2]),
        ]
        copies = [weight[::-1], weight[:, 1], tf.transpose(weight), tf.tile(weight, [2, 1]), views[0] * 3 - 2]
        with tf.control_dependencies(views + copies):
            update = weight.assign(weight * 7)
        with tf.control_dependencies([update]):
            later = [tf.reduce_max(each) for each in views + copies]
        for fetches in [later, [*views, *copies]] * 2:
            self.sess.run(weight.initializer)
            with tier():
                self.assertEqual(list(map(np.max, self.sess.run([fetches, update])[0])), [7] * 5 + [1] * 5)

    @both_tiers
    def test_checked_numbers_of_a_reference_variable_show_a_later_write_unchecked(self, tier):
        weight = v1.Variable([1.0], use_resource=False)
        checked = tf.debugging.check_numerics(weight, "weight")
        with tf.control_dependencies([checked]):
            update = weight.assign_add([np.inf])
        self.sess.run(weight.initializer)
        with tier():
            self.assertAllEqual(self.sess.run([checked, update]), [[np.inf]] * 2)
            with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "Inf"):
                self.sess.run([checked, update])

    def test_a_view_keeps_its_value_when_the_variable_gets_another_shape(self):
        weight = v1.Variable([1.0, 2.0], use_resource=False)
        view = tf.reshape(weight, [2, 1])
        with tf.control_dependencies([view]):
            update = v1.assign(weight, [3.0, 4.0, 5.0], validate_shape=False)
        self.sess.run(weight.initializer)
        self.assertAllEqual(self.sess.run([view, update])[0], [[1], [2]])

    def test_nested_and_sparse_feeds(self):
        a, b, sparse = v1.placeholder(tf.int32), v1.placeholder(tf.int32), v1.sparse_placeholder(tf.int32)
        total = a + b + tf.reduce_sum(sparse.values)
        self.assertEqual(self.sess.run(total, {(a, b): (1, 2), sparse: ([[0], [4]], [10, 20], [5])}), 33)

    @both_tiers
    def test_feeding_an_inner_tensor_skips_what_makes_it(self, tier):
        inner = v1.placeholder(tf.float32, []) + 1
        with tier():
            self.assertEqual(self.sess.run(inner * 2, {inner: 4}), 8)

    @both_tiers
    def test_a_fed_size_decides_a_shape(self, tier):
        count = v1.placeholder(tf.int32, [])
        ones = tf.ones([count + 1, 2])
        with tier():
            self.assertEqual([self.sess.run(ones, {count: n}).shape for n in (1, 2, 1)], [(2, 2), (3, 2), (2, 2)])

    @parameterized.product(resource=[False, True], tier=[contextlib.nullcontext, backend.xla_always])
    def test_a_fetched_value_and_a_fed_buffer_are_the_callers_own(self, resource, tier):
        weights, fed = v1.Variable([0.0, 0.0], use_resource=resource), v1.placeholder(tf.float32, [2])
        bump, buffer = weights.assign_add([1.0, 1.0]), np.array([1, 2], np.float32)
        with tier():
            self.sess.run(weights.assign(fed), {fed: buffer})
            before = self.sess.run(weights)
            for _ in range(6):
                self.sess.run(bump)
            self.assertAllEqual([buffer, before, self.sess.run(weights)], [[1, 2], [1, 2], [7, 8]])

    @both_tiers
    def test_a_failed_sparse_step_writes_nothing(self, tier):
        table, ids = v1.Variable(tf.ones([3, 2])), v1.placeholder(tf.int32, [2])
        train = v1.train.GradientDescentOptimizer(1.0).minimize(tf.reduce_sum(tf.square(tf.gather(table, ids))))
        self.sess.run(table.initializer)
        with tier(), self.assertRaisesRegex(tf.errors.InvalidArgumentError, r"indices\[1\] = 3 is not in \[0, 3\)"):
            self.sess.run(train, {ids: [0, 3]})
        self.assertAllEqual(self.sess.run(table), np.ones([3, 2]))

    @both_tiers
    def test_errors_name_the_op(self, tier):
        x = v1.placeholder(tf.float32, name="features")
        product = tf.matmul(x, x, name="product")
        with tier():
            with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "must feed a value.*'features'"):
                self.sess.run(product)
            with self.assertRaises(tf.errors.InvalidArgumentError) as caught:
                self.sess.run(product, {x: np.ones([2, 3])})
            self.assertIs(caught.exception.op, product.op)
            with self.assertRaisesRegex(tf.errors.FailedPreconditionError, "bias"):
                self.sess.run(v1.Variable(1.0, name="bias") + 1)

    def test_a_partial_run_computes_each_op_once(self):
        count, a, b = v1.Variable(0.0), v1.placeholder(tf.float32, []), v1.placeholder(tf.float32, [])
        first = count.assign_add(a) + 0
        second = first * b
        self.sess.run(count.initializer)
        handle = self.sess.partial_run_setup([first, second], [a, b])
        results = self.sess.partial_run(handle, first, {a: 2}), self.sess.partial_run(handle, second, {b: 5})
        self.assertEqual((*results, self.sess.run(count)), (2, 10, 2))

    @both_tiers
    def test_a_callable_from_options_connects_tensors_within_one_step(self, tier):
        count, x, y = v1.Variable(0.0), v1.placeholder(tf.float32), v1.placeholder(tf.float32, [None, None])
        drawn = count.assign_add(1.0) * 10
        options = config_pb2.CallableOptions(feed=[y.name], fetch=[(x + y).name, drawn.name], target=[drawn.op.name])
        options.tensor_connection.add(from_tensor=drawn.name, to_tensor=x.name)
        step = self.sess._make_callable_from_options(options)
        self.sess.run(count.initializer)
        with tier():
            for total in (10, 20, 30):
                summed, connected = step(np.float32([1, 2]))  # not of the placeholder's rank
                self.assertAllEqual(summed, [total + 1, total + 2])
                self.assertEqual(connected, total)
        with self.assertRaises(tf.errors.InvalidArgumentError):
            step()
        options.feed.append(x.name)
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "more than once"):
            self.sess._make_callable_from_options(options)

    def test_a_graph_tells_its_open_device_blocks(self):
        class Probe:
            device = None

            def _set_device(self, device):
                self.device = device if isinstance(device, str) else device.to_string()

            _set_device_from_string = _set_device

        probe = Probe()
        with tf.device("/job:a/cpu:0"), tf.device("/gpu:1"):
            self.sess.graph._apply_device_functions(probe)
        self.assertEqual(probe.device, "/job:a/device:GPU:1")

    def test_an_op_knows_which_ops_wait_for_it(self):
        first, late = tf.no_op(), tf.no_op()
        self.assertEqual(first._control_outputs, [])
        waiting = tf.group(first)
        self.assertEqual(first._control_outputs, [waiting])
        late._add_control_input(first)
        self.assertCountEqual(first._control_outputs, [waiting, late])

    def test_a_closed_session_refuses(self):
        one = tf.constant(1)
        self.sess.close()
        with self.assertRaisesRegex(RuntimeError, "closed Session"):
            self.sess.run(one)
