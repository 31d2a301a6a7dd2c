"""A variable too large for the V1 checkpoint format is refused, and the last checkpoint stays."""

import os

import tensorflow as tf
from absl.testing import parameterized

from conformance import harness

v1 = tf.compat.v1


class LargeVariableTest(harness.Suite):
    # The limit is on the encoded size: a bool takes one byte, and an int8 up to ten.
    @parameterized.parameters((tf.bool, 2**31), (tf.int8, 2**28))
    def test_v1_refuses_a_slice_of_two_gigabytes(self, dtype, size):
        path = os.path.join(self.create_tempdir().full_path, "model")
        with tf.Graph().as_default(), v1.Session() as session:
            small = v1.Variable([1, 2], name="small")
            large = v1.Variable(v1.constant(False if dtype == tf.bool else 0, dtype, [size]), use_resource=False)
            session.run(v1.global_variables_initializer())
            v1.train.Saver([small], write_version=1).save(session, path, write_meta_graph=False)
            with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "Tensor slice is too large to serialize"):
                v1.train.Saver([small, large], write_version=1).save(session, path, write_meta_graph=False)
        self.assertEqual(tf.train.list_variables(path), [("small", [2])])
