"""`values_v2.DistributedVariable`: a variable made of one variable for each device."""

import tensorflow as tf
from absl.testing import parameterized
from tensorflow.python.distribute import values_v2

from conformance import backend, harness

DEVICES = ["CPU:0", "CPU:1"]
VARIANTS = [
    (f"{mode}_{'packed' if packed else 'plain'}", wrap, packed)
    for mode, wrap in (("eager", lambda f: f), ("function", tf.function))
    for packed in (False, True)
]


class DeviceVariableTest(harness.Suite):
    def setUp(self):
        super().setUp()
        self.enter_context(backend.two_cpus())

    def make(self, values, packed=False):
        self.copies = []
        for device, value in zip(DEVICES, values):
            with tf.device(device):
                self.copies.append(tf.Variable(value))
        return values_v2.DistributedVariable(self.copies, enable_packed_handle=packed)

    @parameterized.named_parameters(VARIANTS)
    def test_the_device_picks_the_copy(self, wrap, packed):
        v = self.make([10, 20], packed)

        @wrap
        def exchange():
            with tf.device(DEVICES[1]):
                second = v.read_value()
                v.assign_add(1)
            return v.read_value(), second

        self.assertAllEqual(exchange(), [10, 20])
        self.assertAllEqual(self.copies, [10, 21])

    @parameterized.named_parameters(VARIANTS)
    def test_only_a_packed_handle_follows_the_device_that_a_function_is_called_on(self, wrap, packed):
        v = self.make([10, 20], packed)
        read = wrap(lambda: v.read_value())
        for device, expected in zip(DEVICES, [10, 20 if packed or wrap is not tf.function else 10]):
            with tf.device(device):
                self.assertEqual(read().numpy(), expected)

    def test_parts_are_read_and_written(self):
        v = self.make([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
        with tf.device(DEVICES[1]):
            v.scatter_mul(tf.IndexedSlices(tf.constant([10.0]), tf.constant([2])))
            v.scatter_nd_add([[0]], [0.5])
            self.assertAllEqual(v.sparse_read([2, 0]), [60, 4.5])
        v[1].assign(-2.0)
        self.assertAllEqual(v.gather_nd([[1]]), [-2])
        self.assertAllEqual(self.copies, [[1, -2, 3], [4.5, 5, 60]])

    def test_it_acts_as_a_variable(self):
        v = self.make([[3.0], [4.0]])
        self.assertIsInstance(v, tf.Variable)
        self.assertEqual((v.shape, v.dtype, v.trainable), ([1], tf.float32, True))
        self.assertAllEqual(2 * v - v**2, [-3])
        with self.assertRaises(TypeError):
            v.to_proto()

    def test_one_initializer_covers_every_copy(self):
        config = tf.compat.v1.ConfigProto(device_count={"CPU": 2})
        with tf.Graph().as_default(), tf.compat.v1.Session(config=config) as session:
            session.run(self.make([1, 2]).initializer)
            self.assertEqual(session.run(self.copies), [1, 2])
